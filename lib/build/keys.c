#include "build/keys.h"

#include "build/digest.h"
#include "column/order.h"
#include "exec/collect.h"
#include "exec/output.h"
#include "exec/scans.h"

enum {
    DROPPED_BITS = 24 /* of a digest, since they would cost room and rarely spare a row */
};

/* A single number stands for itself, so that rising ids take little room, and rule out whole segments. */
static cube_status order_words(const vector *keys, const data_type *types, size_t key_count, size_t count,
                               arena *arena, vector *words, uint32_t **order)
{
    vector own = keys[0];
    if (key_count == 1 && types->kind != CUBE_TEXT && types->kind != CUBE_FLOAT) {
        TRY(vector_decode(&own, count, arena));
    } else {
        uint64_t *digests;
        ALLOCATE_ZEROED(digests, arena, count);
        for (size_t i = 0; i < key_count; i++)
            TRY(digests_add(&keys[i], types[i], count, arena, digests));
        for (size_t i = 0; i < count; i++)
            digests[i] >>= DROPPED_BITS;
        own.words = (const int64_t *)digests;
    }
    sort_key key = {{.words = own.words}, .type = type_of(CUBE_INT)};
    TRY(order_rows(&key, 1, count, SIZE_MAX, arena, order));
    return vector_gather(&key.values, *order, count, arena, words);
}

cube_status keys_to_words(const vector *keys, const data_type *types, size_t key_count, size_t count,
                          arena *arena, const int64_t **words)
{
    vector sorted;
    uint32_t *order;
    TRY(order_words(keys, types, key_count, count, arena, &sorted, &order));
    *words = sorted.words;
    return CUBE_OK;
}

static cube_status write_index(workspace *work, const pipeline *rows, const expr_list *keys,
                               segment_writer *segment)
{
    pipeline input = *rows;
    frame values;
    data_type *types;
    TRY(pipeline_set_outputs(work, &input, keys->items, keys->count));
    TRY(collect_frame(work, &input, false, &values));
    ALLOCATE(types, work->arena, keys->count);
    for (size_t i = 0; i < keys->count; i++)
        types[i] = keys->items[i]->type;

    vector columns[2];
    uint32_t *order;
    int64_t *numbers;
    TRY(order_words(values.columns, types, keys->count, values.rows, work->arena, &columns[0], &order));
    ALLOCATE(numbers, work->arena, values.rows);
    kernels()->widen(order, sizeof *order, false, values.rows, numbers);
    columns[1] = (vector){.words = numbers};

    column_facts facts[] = {{.type = type_of(CUBE_INT)}, {.type = type_of(CUBE_INT)}};
    scan *scan;
    const stored_table *table;
    TRY(frame_scan_open(work, &(frame){columns, values.rows}, NULL, facts, COUNT_OF(facts), &scan));
    TRY(pipeline_open_whole(work, scan, &input));
    return output_to_segment(work, &input, segment, (table_entry){.kind = TABLE_KEYS}, (uint32_t[]){0, 1},
                             &table);
}

cube_status keys_store(workspace *work, const pipeline *rows, const expr_list *keys, segment_writer *segment)
{
    arena scratch = {.budget = work->arena->budget};
    cube_status status =
        write_index(&(workspace){&scratch, work->runtime, .error = work->error}, rows, keys, segment);
    arena_free(&scratch);
    return status;
}

/* The first place from `start` on whose word is at least `wanted`. It costs less the nearer that is. */
static size_t gallop(const int64_t *words, size_t start, size_t count, int64_t wanted)
{
    size_t end = start;
    for (size_t step = 1; end < count && words[end] < wanted; step *= 2) {
        start = end + 1;
        end += step;
    }
    for (end = MIN(end, count); start < end;) {
        size_t middle = start + (end - start) / 2;
        if (words[middle] < wanted)
            start = middle + 1;
        else
            end = middle;
    }
    return start;
}

typedef struct key_search {
    workspace *work;
    const stored_table *index;
    const int64_t *words;
    size_t count;
    size_t next; /* the first word that a later block can hold */
    arena scratch;
    uint32_t *found;
    size_t found_count;
} key_search;

static cube_status search_block(key_search *search, size_t block, size_t rows)
{
    vector stored;
    uint32_t *places;
    size_t count = 0;
    arena_reset(&search->scratch);
    ALLOCATE_ZEROED(places, &search->scratch, rows + PACK_LANES);
    TRY(stored_column_read(&search->index->columns[0], block, NULL, 0, &search->scratch, &stored,
                           search->work->error));
    for (size_t row = 0, next = search->next; row < rows && next < search->count;) {
        if (stored.words[row] < search->words[next])
            row = gallop(stored.words, row, rows, search->words[next]);
        else if (stored.words[row] > search->words[next])
            next = gallop(search->words, next, search->count, stored.words[row]);
        else
            places[count++] = (uint32_t)row++;
    }
    if (count)
        TRY(stored_column_read(&search->index->columns[1], block, places, count, &search->scratch, &stored,
                               search->work->error));
    for (size_t i = 0; i < count; i++)
        APPEND(search->found, search->found_count, search->work->arena, (uint32_t)stored.words[i]);
    return CUBE_OK;
}

static cube_status search_blocks(key_search *search)
{
    const stored_table *index = search->index;
    bounds range = index->columns->entry->range;
    search->next = gallop(search->words, 0, search->count, range.min);
    if (search->next == search->count || search->words[search->next] > range.max)
        return CUBE_OK;
    const block_entry *blocks;
    TRY(stored_column_blocks(&index->columns[1], &blocks, search->work->error));
    TRY(stored_column_blocks(&index->columns[0], &blocks, search->work->error));
    for (size_t block = 0; block < index->entry->block_count && search->next < search->count; block++) {
        search->next = gallop(search->words, search->next, search->count, blocks[block].range.min);
        if (search->next < search->count && search->words[search->next] <= blocks[block].range.max)
            TRY(search_block(search, block, blocks[block].rows));
    }
    return CUBE_OK;
}

cube_status keys_find(workspace *work, held_file *file, const int64_t *words, size_t count,
                      picked_rows *found)
{
    if (!file->keys)
        return segment_damaged(&file->segment.file, "it has no index of its keys", work->error);
    key_search search = {work, file->keys, words, count, .scratch.budget = work->arena->budget};
    cube_status status = search_blocks(&search);
    arena_free(&search.scratch);
    sort_rows_ascending(search.found, search.found_count);
    *found = (picked_rows){file, search.found, search.found_count};
    return status;
}
