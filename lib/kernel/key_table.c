#include "kernel/key_table.h"

#include "kernel/text.h"

#include <string.h>

enum {
    BUCKET_LOAD = 10, /* on average at most, so that few buckets overflow */
    QUICK_GROWTH_BELOW = 1024,
    RUN_KEY_WORDS = 3
};

static cube_status grow_entries(key_table *table, size_t needed)
{
    /* Offsets are 32 bits. Room that is never touched costs nothing, and copying does. */
    if (needed >= KEY_ABSENT)
        return CUBE_ERROR_MEMORY;
    size_t room = MIN(MAX(needed, 4 * table->entry_room), KEY_ABSENT - 1);
    int64_t *entries = memory_acquire(table->budget, room * sizeof *entries, false);
    TRY_MEMORY(entries);
    if (table->count)
        memcpy(entries, table->entries, table->count * table->stride * sizeof *entries);
    memory_release(table->entries);
    table->entries = entries;
    table->entry_room = room;
    return CUBE_OK;
}

static cube_status index_entries(key_table *table, arena *scratch)
{
    const int64_t **words;
    int64_t *columns;
    _Alignas(64) uint64_t hashes[BATCH_ROWS];
    ALLOCATE(words, scratch, table->key_words);
    ALLOCATE(columns, scratch, table->key_words * BATCH_ROWS);
    for (size_t first = 0; first < table->count; first += BATCH_ROWS) {
        size_t count = MIN(table->count - first, BATCH_ROWS);
        for (size_t w = 0; w < table->key_words; w++) {
            words[w] = columns + w * BATCH_ROWS;
            kernels()->gather_strided(table->entries + first * table->stride + w, table->stride, count,
                                      columns + w * BATCH_ROWS);
        }
        kernels()->hash_keys(words, table->key_words, table->text_count, count, hashes);
        kernels()->place_keys(table, hashes, first, count);
    }
    return CUBE_OK;
}

static cube_status grow_index(key_table *table, size_t needed)
{
    size_t buckets = (size_t)1 << bit_width(divide_up(needed, BUCKET_LOAD) - 1);
    if (table->count && buckets < QUICK_GROWTH_BELOW)
        buckets *= 2;
    if (buckets * BUCKET_SLOTS > INT32_MAX)
        return CUBE_ERROR_MEMORY;
    size_t size = buckets * (BUCKET_SLOTS * sizeof *table->slots + sizeof *table->fills);
    if (buckets > table->bucket_room) {
        uint32_t *slots = memory_acquire(table->budget, size, true);
        TRY_MEMORY(slots);
        memory_release(table->slots);
        table->slots = slots;
        table->bucket_room = buckets;
    } else {
        memset(table->slots, 0, size);
    }
    table->fills = (uint8_t *)(table->slots + buckets * BUCKET_SLOTS);
    table->bucket_mask = (uint32_t)buckets - 1;
    table->number_mask = (uint32_t)(buckets * BUCKET_SLOTS) - 1;
    arena scratch = {.budget = table->budget};
    cube_status status = table->count ? index_entries(table, &scratch) : CUBE_OK;
    arena_free(&scratch);
    return status;
}

cube_status key_table_reserve(key_table *table, size_t more)
{
    size_t needed = table->count + more;
    if (needed * table->stride > table->entry_room)
        TRY(grow_entries(table, needed * table->stride));
    if (needed > (table->number_mask + (size_t)1) / BUCKET_SLOTS * BUCKET_LOAD)
        TRY(grow_index(table, needed));
    return CUBE_OK;
}

static cube_status copy_long_texts(key_table *table, size_t first_entry, arena *texts)
{
    for (size_t entry = first_entry; entry < table->count; entry++) {
        int64_t *words = table->entries + entry * table->stride;
        for (size_t w = 0; w < 2 * table->text_count; w += 2) {
            if (!text_is_long(words[w + 1]))
                continue;
            char *copy = arena_copy_text(texts, text_pointer(words[w]), text_length(words[w + 1]));
            TRY_MEMORY(copy);
            words[w] = (int64_t)(uintptr_t)copy;
        }
    }
    return CUBE_OK;
}

static bool comes_in_runs(const uint64_t *hashes, size_t count)
{
    enum {
        SAMPLED = 64
    };
    size_t repeats = 0;
    for (size_t i = 0; count > SAMPLED && i < SAMPLED; i++)
        repeats += hashes[i] == hashes[i + 1];
    return repeats > SAMPLED * 2 / 3;
}

/* Looks up only the first key of each run, and returns how many that is. */
static size_t insert_runs(key_table *table, const int64_t *const *words, uint64_t *hashes, size_t count,
                          uint32_t *offsets)
{
    _Alignas(64) uint8_t starts[BATCH_ROWS + 128];
    _Alignas(64) uint8_t differs[BATCH_ROWS + 64];
    _Alignas(64) int64_t heads[RUN_KEY_WORDS][BATCH_ROWS + PACK_LANES];
    _Alignas(64) uint32_t found[BATCH_ROWS + 16];
    const int64_t *columns[RUN_KEY_WORDS];
    size_t whole = (count - 1) / PACK_LANES * PACK_LANES;
    memset(starts, TRUTH_FALSE, count);
    starts[0] = TRUTH_TRUE;
    memset(starts + 1 + whole, TRUTH_TRUE, count - 1 - whole);
    for (size_t w = 0; w < table->key_words; w++) {
        kernels()->compare(IF_LESS | IF_GREATER, words[w], words[w] + 1, whole, differs);
        kernels()->combine_truths(true, starts + 1, differs, whole);
    }
    size_t runs = kernels()->select_true(starts, count, found);
    for (size_t w = 0; w < table->key_words; w++) {
        kernels()->gather(words[w], found, runs, heads[w]);
        columns[w] = heads[w];
    }
    kernels()->gather((int64_t *)hashes, found, runs, (int64_t *)hashes);
    kernels()->find_keys(table, columns, hashes, runs, true, found);
    kernels()->repeat_runs(found, starts, count, offsets);
    return runs;
}

cube_status key_table_insert(key_table *table, const int64_t *const *words, size_t count, arena *texts,
                             uint32_t *offsets)
{
    _Alignas(64) uint64_t hashes[BATCH_ROWS];
    size_t before = table->count;
    TRY(key_table_reserve(table, count));
    kernels()->hash_keys(words, table->key_words, table->text_count, count, hashes);
    if (table->key_words <= RUN_KEY_WORDS && comes_in_runs(hashes, count))
        count = insert_runs(table, words, hashes, count, offsets);
    else
        kernels()->find_keys(table, words, hashes, count, true, offsets);
    table->mostly_new = 2 * (table->count - before) > count;
    return texts && table->text_count ? copy_long_texts(table, before, texts) : CUBE_OK;
}

void key_table_find(const key_table *table, const int64_t *const *words, size_t count, uint32_t *offsets)
{
    _Alignas(64) uint64_t hashes[BATCH_ROWS];
    if (table->count == 0) {
        memset(offsets, 0xff, count * sizeof *offsets);
        return;
    }
    key_table unchanged = *table;
    unchanged.mostly_new = false;
    kernels()->hash_keys(words, table->key_words, table->text_count, count, hashes);
    kernels()->find_keys(&unchanged, words, hashes, count, false, offsets);
}

void key_table_freeze(key_table *table, arena *arena)
{
    arena_own(arena, table->entries);
    arena_own(arena, table->slots);
}

void key_table_clear(key_table *table)
{
    table->count = 0;
    table->number_mask = 0;
}

void key_table_free(key_table *table)
{
    memory_release(table->entries);
    memory_release(table->slots);
    *table = (key_table){table->budget, table->key_words, table->text_count, table->stride, .count = 0};
}
