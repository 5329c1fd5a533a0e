#include "build/keys.h"

#include "build/digest.h"
#include "build/sorting.h"
#include "exec/collect.h"
#include "exec/output.h"
#include "exec/scans.h"

#include <string.h>

enum {
    DROPPED_BITS = 24 /* of a digest, since they would cost room and rarely spare a row */
};

/* A single number stands for itself, so that rising ids take little room, and rule out whole segments. */
static bool is_own_word(const data_type *types, size_t key_count)
{
    return key_count == 1 && types->kind != CUBE_TEXT && types->kind != CUBE_FLOAT;
}

/* `keys` are over the pipeline's scan. */
static cube_status sort_keys(workspace *work, const pipeline *rows, const expr_list *keys,
                             unsigned dropped_bits, sorted_words *sorted)
{
    const expr *word = keys->items[0];
    pipeline input = *rows;
    frame all;
    if (!is_own_word(&word->type, keys->count))
        TRY(expr_digest(work, keys->items, keys->count, &word));
    TRY(pipeline_set_outputs(work, &input, &word, 1));
    TRY(collect_frame(work, &input, false, &all));
    TRY(vector_decode(all.columns, all.rows, work->arena));
    uint64_t *words = (uint64_t *)all.columns->words;
    for (size_t i = 0; word != keys->items[0] && i < all.rows; i++)
        words[i] >>= dropped_bits;
    return words_sort(work, all.columns->words, all.rows, sorted);
}

static cube_status sort_given_keys(workspace *work, const vector *keys, const data_type *types,
                                   size_t key_count, size_t count, unsigned dropped_bits,
                                   sorted_words *sorted)
{
    if (is_own_word(types, key_count))
        return words_sort(work, keys->words, count, sorted);
    column_facts *facts;
    scan *scan;
    pipeline rows;
    ALLOCATE(facts, work->arena, key_count);
    for (size_t i = 0; i < key_count; i++)
        facts[i] = facts_of_type(types[i]);
    TRY(frame_scan_open(work, &(frame){(vector *)keys, count}, NULL, facts, key_count, &scan));
    TRY(pipeline_open_whole(work, scan, &rows));
    return sort_keys(work, &rows, &(expr_list){rows.outputs, key_count}, dropped_bits, sorted);
}

cube_status keys_to_words(workspace *work, const vector *keys, const data_type *types, size_t key_count,
                          size_t count, const int64_t **words)
{
    sorted_words sorted;
    TRY(sort_given_keys(work, keys, types, key_count, count, DROPPED_BITS, &sorted));
    *words = sorted.words;
    return CUBE_OK;
}

cube_status keys_prove_distinct(workspace *work, const vector *keys, const data_type *types, size_t key_count,
                                size_t count, bool *are_distinct)
{
    *are_distinct = true;
    for (size_t i = 0; i < key_count; i++)
        *are_distinct &= !keys[i].nulls || !memchr(keys[i].nulls, 1, count);
    if (!*are_distinct)
        return CUBE_OK;
    arena scratch = {.budget = work->arena->budget};
    sorted_words sorted;
    cube_status status = sort_given_keys(&(workspace){&scratch, work->runtime, .error = work->error}, keys,
                                         types, key_count, count, 0, &sorted);
    for (size_t i = 1; status == CUBE_OK && *are_distinct && i < count; i++)
        *are_distinct = sorted.words[i] != sorted.words[i - 1];
    arena_free(&scratch);
    return status;
}

static cube_status write_index(workspace *work, const pipeline *rows, const expr_list *keys,
                               segment_writer *segment)
{
    sorted_words sorted;
    int64_t *numbers;
    TRY(sort_keys(work, rows, keys, DROPPED_BITS, &sorted));
    ALLOCATE(numbers, work->arena, sorted.count);
    for (size_t i = 0; i < sorted.count; i++)
        numbers[i] = sorted.rows ? sorted.rows[i] : (int64_t)i;
    vector columns[] = {{.words = sorted.words}, {.words = numbers}};
    column_facts facts[] = {{.type = type_of(CUBE_INT)}, {.type = type_of(CUBE_INT)}};
    scan *scan;
    pipeline input;
    const stored_table *table;
    TRY(frame_scan_open(work, &(frame){columns, sorted.count}, NULL, facts, COUNT_OF(facts), &scan));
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
    int64_t *found;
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
        APPEND(search->found, search->found_count, search->work->arena, stored.words[i]);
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
    TRY(status);
    sorted_words sorted;
    uint32_t *rows;
    TRY(words_sort(work, search.found, search.found_count, &sorted));
    ALLOCATE(rows, work->arena, sorted.count);
    kernels()->narrow(sorted.words, 1, sorted.count, rows);
    *found = (picked_rows){file, rows, sorted.count};
    return CUBE_OK;
}
