#include "exec/window_leaders.h"

#include "exec/collect.h"
#include "expr/lookup.h"

enum {
    SAMPLED_FROM_ROWS = 32 * BATCH_ROWS,
    ROWS_PER_SAMPLED_BLOCK = 32 * BATCH_ROWS,
    MOST_SAMPLED_BLOCKS = 64,
    SAMPLED_PER_WANTED = 4 /* rows; with fewer, too many would pass */
};

/* Gives the partition's keys and then this key of the order, none of them coded. */
static cube_status take_sample(workspace *work, const window *window, const window_key *key, frame *sample)
{
    pipeline keys = *window->input;
    expr_list outputs = {0};
    for (size_t i = 0; i <= window->partition_count; i++)
        TRY(expr_list_append(work, &outputs,
                             i < window->partition_count ? window->partition[i] : key->value));
    TRY(pipeline_set_outputs(work, &keys, outputs.items, outputs.count));
    TRY(collect_sample(work, &keys, MIN(keys.rows / ROWS_PER_SAMPLED_BLOCK + 1, MOST_SAMPLED_BLOCKS),
                       sample));
    for (size_t i = 0; i < outputs.count; i++)
        TRY(vector_decode(&sample->columns[i], sample->rows, work->arena));
    return CUBE_OK;
}

/* For each partition's first row in the sample, the key of its last wanted row, or NULL if it has too few. */
static cube_status find_limits(workspace *work, sort_key key, const uint32_t *firsts, size_t count,
                               size_t wanted, lookup_column *limits)
{
    uint32_t *order;
    uint32_t *seen;
    uint32_t *lasts;
    TRY(order_rows(&key, 1, count, count, work->arena, &order));
    ALLOCATE_ZEROED(seen, work->arena, count + 1);
    ALLOCATE_ZEROED(lasts, work->arena, count + 1);
    for (size_t i = 0; i < count; i++) {
        uint32_t first = firsts[order[i]];
        if (first && ++seen[first] == wanted)
            lasts[first] = order[i] + 1;
    }
    TRY(vector_concatenate(key.type, &key.values, &count, 1, true, work->arena, &limits->values));
    TRY(vector_gather(&limits->values, lasts, count + 1, work->arena, &limits->values));
    limits->facts = facts_of_vector(key.type, &limits->values, count + 1);
    return CUBE_OK;
}

/* A NULL limit rules out nothing. */
static cube_status make_condition(workspace *work, const window_key *key, const expr *limit,
                                  const expr **condition)
{
    const expr *is_null;
    TRY(expr_binary(work, key->descending ? ">=" : "<=", key->value, limit, condition));
    TRY(expr_unary(work, "is null", limit, &is_null));
    TRY(expr_binary(work, "or", *condition, is_null, condition));
    if (!key->nulls_first)
        return CUBE_OK;
    TRY(expr_unary(work, "is null", key->value, &is_null));
    return expr_binary(work, "or", *condition, is_null, condition);
}

static cube_status index_partitions(workspace *work, const window *window, const frame *sample,
                                    const key_index **index, size_t *count)
{
    data_type *types;
    ALLOCATE(types, work->arena, window->partition_count);
    for (size_t i = 0; i < window->partition_count; i++)
        types[i] = window->partition[i]->type;
    TRY(key_index_build(sample->columns, types, window->partition_count, sample->rows, work->arena, index));
    *count = 0;
    for (size_t i = 0; i < sample->rows; i++)
        *count += (*index)->firsts[i] == i + 1;
    return CUBE_OK;
}

/* The first key of the order that is not the same in a whole partition, or NULL. */
static const window_key *find_leading_key(const window *window)
{
    expr_list partition = {(const expr **)window->partition, window->partition_count};
    for (size_t i = 0; i < window->order_count; i++)
        if (expr_list_find(&partition, window->order[i].value) == partition.count)
            return &window->order[i];
    return NULL;
}

cube_status window_keep_leaders(workspace *work, const window *window, size_t wanted, pipeline *input)
{
    const window_key *key = find_leading_key(window);
    if (work->dry || !window->partition_count || !key || input->rows < SAMPLED_FROM_ROWS ||
        !input->scan->kind->sparse_below)
        return CUBE_OK;
    frame sample;
    const key_index *index;
    size_t partitions;
    TRY(take_sample(work, window, key, &sample));
    TRY(index_partitions(work, window, &sample, &index, &partitions));
    if (partitions == 0 || sample.rows / partitions / SAMPLED_PER_WANTED < wanted)
        return CUBE_OK;

    sort_key sampled = {sample.columns[window->partition_count], key->value->type, key->descending,
                        key->nulls_first};
    lookup_column *limits;
    const expr *limit;
    const expr *condition;
    ALLOCATE(limits, work->arena, 1);
    TRY(find_limits(work, sampled, index->firsts, sample.rows, wanted, limits));
    TRY(expr_find(work, index, window->partition, &limit));
    TRY(expr_fetch(work, limits, limit, &limit));
    TRY(make_condition(work, key, limit, &condition));
    input->rows = (size_t)((double)input->rows * (double)(partitions * wanted) / (double)sample.rows) * 2;
    return pipeline_add_condition(work, input, condition);
}
