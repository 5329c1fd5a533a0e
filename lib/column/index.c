#include "column/index.h"

enum {
    DENSE_SLOTS_PER_ROW = 32, /* dates written as 20270104 take 27 */
    ALWAYS_DENSE = 1 << 10,
    MOST_DENSE = 1 << 24 /* unless most slots are used */
};

static size_t word_count_of(data_type type)
{
    return type.kind == CUBE_TEXT || type_may_be_wide(type) ? 2 : 1;
}

cube_status key_words_of(const vector *values, data_type type, size_t count, arena *scratch,
                         const int64_t *words[2])
{
    words[0] = values->words;
    words[1] = values->seconds;
    int64_t *made;
    if (type.kind == CUBE_TEXT) {
        ALLOCATE(made, scratch, count);
        kernels()->seal_texts(values->words, values->seconds, values->nulls, count, made);
        words[1] = made;
    } else if (type.kind == CUBE_FLOAT) {
        ALLOCATE(made, scratch, count);
        kernels()->order_floats(values->words, count, made);
        words[0] = made;
    } else if (type_may_be_wide(type) && !values->seconds) {
        ALLOCATE_ZEROED(made, scratch, count);
        words[1] = made;
    }
    return CUBE_OK;
}

cube_status key_words_to_vector(const int64_t *const words[2], data_type type, size_t count, arena *scratch,
                                vector *values)
{
    *values = (vector){.words = words[0], .seconds = words[1]};
    int64_t *made;
    if (type.kind == CUBE_TEXT) {
        uint8_t *nulls;
        ALLOCATE(made, scratch, count);
        ALLOCATE(nulls, scratch, count);
        values->nulls = kernels()->unseal_texts(words[1], count, made, nulls) ? nulls : NULL;
        values->seconds = made;
    } else if (type.kind == CUBE_FLOAT) {
        ALLOCATE(made, scratch, count);
        for (size_t i = 0; i < count; i++)
            made[i] = unorder_float(words[0][i]);
        values->words = made;
    }
    return CUBE_OK;
}

/* A batch of keys as the table takes them, texts first. */
typedef struct key_batch {
    const int64_t **words;
    const uint8_t *nulls;
} key_batch;

static cube_status prepare_batch(const key_index *index, const vector *keys, size_t first_row, size_t count,
                                 arena *scratch, key_batch *batch)
{
    vector *plain;
    ALLOCATE(plain, scratch, index->key_count);
    ALLOCATE(batch->words, scratch, 2 * index->key_count);
    size_t next_text = 0;
    size_t next_other = 2 * index->table.text_count;
    for (size_t i = 0; i < index->key_count; i++) {
        const int64_t *words[2];
        plain[i] = vector_from(&keys[i], first_row);
        TRY(vector_decode(&plain[i], count, scratch));
        TRY(key_words_of(&plain[i], index->types[i], count, scratch, words));
        for (size_t w = 0; w < word_count_of(index->types[i]); w++)
            batch->words[index->types[i].kind == CUBE_TEXT ? next_text++ : next_other++] = words[w];
    }
    return vectors_nulls(plain, index->key_count, count, scratch, &batch->nulls);
}

static cube_status insert_keys(key_index *index, const vector *keys, size_t count, arena *scratch,
                               uint32_t *firsts)
{
    key_table *table = &index->table;
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        size_t rows = MIN(count - first, BATCH_ROWS);
        key_batch batch;
        arena_reset(scratch);
        TRY(prepare_batch(index, keys, first, rows, scratch, &batch));
        TRY(key_table_insert(table, batch.words, rows, NULL, firsts + first));
        for (size_t i = 0; i < rows; i++) {
            int64_t *row = &table->entries[firsts[first + i] + table->key_words];
            bool is_null = batch.nulls && batch.nulls[i];
            if (!*row && !is_null)
                *row = (int64_t)(first + i + 1);
            firsts[first + i] = is_null ? 0 : (uint32_t)*row;
        }
    }
    return CUBE_OK;
}

static cube_status build_hashed(key_index *index, const vector *keys, size_t count, arena *arena,
                                uint32_t *firsts)
{
    key_table *table = &index->table;
    table->budget = arena->budget;
    for (size_t i = 0; i < index->key_count; i++) {
        table->key_words += word_count_of(index->types[i]);
        table->text_count += index->types[i].kind == CUBE_TEXT;
    }
    table->stride = table->key_words + 1;
    struct arena scratch = {.budget = arena->budget};
    cube_status status = insert_keys(index, keys, count, &scratch, firsts);
    arena_free(&scratch);
    key_table_freeze(table, arena);
    return status;
}

static cube_status build_dense(key_index *index, const vector *key, size_t count, arena *arena,
                               uint32_t *firsts)
{
    uint32_t *dense;
    ALLOCATE_ZEROED(dense, arena, bounds_spread(index->range) + 2);
    for (size_t i = 0; i < count; i++) {
        firsts[i] = 0;
        if (vector_is_null(key, i))
            continue;
        uint32_t *row = &dense[key->words[i] - index->range.min];
        firsts[i] = *row = *row ? *row : (uint32_t)i + 1;
    }
    index->dense = dense;
    return CUBE_OK;
}

cube_status key_index_build(const vector *keys, const data_type *types, size_t key_count, size_t count,
                            arena *arena, const key_index **built)
{
    if (count >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    key_index *index;
    uint32_t *firsts;
    ALLOCATE(index, arena, 1);
    ALLOCATE(firsts, arena, count);
    *index = (key_index){.types = types, .key_count = key_count, .firsts = firsts};
    *built = index;
    column_facts facts = facts_of_vector(types[0], keys, count);
    size_t most_slots =
        MAX(MIN(count * DENSE_SLOTS_PER_ROW + ALWAYS_DENSE, MOST_DENSE), MIN(2 * count, INT32_MAX));
    index->range = facts.range;
    if (key_count == 1 && !facts.dictionary && facts.bounded && bounds_spread(facts.range) < most_slots)
        return build_dense(index, keys, count, arena, firsts);
    return build_hashed(index, keys, count, arena, firsts);
}

cube_status key_index_find(const key_index *index, const vector *keys, size_t count, arena *scratch,
                           uint32_t *rows)
{
    key_batch batch;
    TRY(prepare_batch(index, keys, 0, count, scratch, &batch));
    if (index->dense) {
        kernels()->find_dense(index->dense, index->range, batch.words[0], count, rows);
        for (size_t i = 0; type_may_be_wide(index->types[0]) && i < count; i++)
            rows[i] = batch.words[1][i] ? 0 : rows[i];
    } else {
        const key_table *table = &index->table;
        key_table_find(table, batch.words, count, rows);
        for (size_t i = 0; i < count; i++)
            rows[i] = rows[i] == KEY_ABSENT ? 0 : (uint32_t)table->entries[rows[i] + table->key_words];
    }
    for (size_t i = 0; batch.nulls && i < count; i++)
        rows[i] = batch.nulls[i] ? 0 : rows[i];
    return CUBE_OK;
}

static cube_status find_batch(const key_index *index, const vector *keys, size_t first, size_t count,
                              arena *scratch, uint32_t *rows)
{
    vector *batch;
    arena_reset(scratch);
    ALLOCATE(batch, scratch, index->key_count);
    for (size_t i = 0; i < index->key_count; i++)
        batch[i] = vector_from(&keys[i], first);
    return key_index_find(index, batch, count, scratch, rows + first);
}

cube_status key_index_find_all(const key_index *index, const vector *keys, size_t count, arena *arena,
                               uint32_t **rows)
{
    ALLOCATE(*rows, arena, count);
    struct arena scratch = {.budget = arena->budget};
    cube_status status = CUBE_OK;
    for (size_t first = 0; first < count && status == CUBE_OK; first += BATCH_ROWS)
        status = find_batch(index, keys, first, MIN(count - first, BATCH_ROWS), &scratch, *rows);
    arena_free(&scratch);
    return status;
}
