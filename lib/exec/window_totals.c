#include "exec/window_totals.h"

#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/join.h"
#include "exec/scans.h"
#include "expr/aggregates.h"
#include "expr/lookup.h"

bool window_call_is_total(const window_call *call)
{
    return call->aggregate && call->kind != WINDOW_COUNT_DISTINCT && window_frame_is_whole(&call->frame);
}

static cube_status add_key(workspace *work, const pipeline *input, const expr *key, expr_list *keys)
{
    return expr_facts(key, input->columns).nullable ? join_add_nullable_key(work, key, keys)
                                                    : expr_list_append(work, keys, key);
}

/* Gives the keys and then the calls, after a row of NULLs. A quantile comes alone. */
static cube_status group_rows(workspace *work, const pipeline *input, const expr_list *keys,
                              const expr_list *calls, frame *groups)
{
    bool is_quantile = calls->items[0]->function->aggregate == AGGREGATE_QUANTILE;
    size_t call_count = calls->count + is_quantile;
    aggregate_call *kinds;
    const expr **outputs;
    ALLOCATE(kinds, work->arena, call_count);
    ALLOCATE(outputs, work->arena, keys->count + call_count);
    for (size_t i = 0; i < keys->count; i++)
        outputs[i] = keys->items[i];
    const expr **arguments = outputs + keys->count;
    for (size_t i = 0; i < calls->count; i++) {
        kinds[i] = aggregate_call_of(calls->items[i]);
        TRY(call_argument(work, calls->items[i], &arguments[i]));
    }
    if (is_quantile) {
        kinds[1] = (aggregate_call){AGGREGATE_COUNT, .type = type_of(CUBE_INT)};
        TRY(count_argument(work, arguments[0], &arguments[1]));
    }
    pipeline rows = *input;
    pipeline whole;
    scan *scan;
    TRY(pipeline_set_outputs(work, &rows, outputs, keys->count + call_count));
    TRY(aggregate(work, &(aggregation){&rows, 1, keys->count, kinds, .call_count = call_count}, &scan));
    TRY(pipeline_open_whole(work, scan, &whole));
    return collect_frame(work, &whole, true, groups);
}

static cube_status find_group(workspace *work, const expr_list *keys, const frame *groups, const expr **row)
{
    const key_index *index;
    vector *values;
    data_type *types;
    ALLOCATE(values, work->arena, keys->count);
    ALLOCATE(types, work->arena, keys->count);
    for (size_t i = 0; i < keys->count; i++) {
        values[i] = vector_from(&groups->columns[i], 1);
        types[i] = keys->items[i]->type;
        TRY(vector_decode(&values[i], groups->rows - 1, work->arena));
    }
    TRY(key_index_build(values, types, keys->count, groups->rows - 1, work->arena, &index));
    return expr_find(work, index, keys->items, row);
}

/* Replaces each call by its value. */
static cube_status look_up_calls(workspace *work, const pipeline *input, const expr_list *keys,
                                 expr_list *calls)
{
    frame groups;
    const expr *row = NULL;
    TRY(group_rows(work, input, keys, calls, &groups));
    if (keys->count && groups.rows > 2)
        TRY(find_group(work, keys, &groups, &row));
    for (size_t i = 0; i < calls->count; i++) {
        const vector *values = &groups.columns[keys->count + i];
        data_type type = calls->items[i]->type;
        if (!row) {
            TRY(constant_at(work, values, groups.rows - 1, type, &calls->items[i]));
            continue;
        }
        vector reached = vector_from(values, 1);
        lookup_column *column;
        ALLOCATE(column, work->arena, 1);
        *column = (lookup_column){*values, facts_of_vector(type, &reached, groups.rows - 1)};
        TRY(expr_fetch(work, column, row, &calls->items[i]));
    }
    return CUBE_OK;
}

cube_status window_totals(workspace *work, const window *window, const expr ***totals)
{
    expr_list keys = {0};
    expr_list shared = {0}; /* the calls of one aggregation */
    size_t *places;
    ALLOCATE_ZEROED(*totals, work->arena, window->call_count);
    ALLOCATE(places, work->arena, window->call_count);
    for (size_t i = 0; i < window->partition_count; i++)
        TRY(add_key(work, window->input, window->partition[i], &keys));
    for (size_t i = 0; i < window->call_count; i++) {
        const window_call *call = &window->calls[i];
        const expr *written;
        places[i] = SIZE_MAX;
        if (!window_call_is_total(call))
            continue;
        TRY(expr_of_entry(work, call->aggregate, call->type, 0, call->arguments, call->argument_count,
                          &written));
        (*totals)[i] = written;
        TRY(call->aggregate->aggregate == AGGREGATE_QUANTILE
                ? look_up_calls(work, window->input, &keys, &(expr_list){*totals + i, 1})
                : expr_list_intern(work, &shared, written, &places[i]));
    }
    if (shared.count)
        TRY(look_up_calls(work, window->input, &keys, &shared));
    for (size_t i = 0; i < window->call_count; i++)
        if (places[i] < shared.count)
            (*totals)[i] = shared.items[places[i]];
    return CUBE_OK;
}
