#include "exec/matches.h"

#include "exec/collect.h"

enum {
    MOST_PRESENCE_BITS = 1 << 27,
    PRESENCE_BITS_PER_ROW = 1 << 12,
    ALWAYS_PRESENCE_BITS = 1 << 20
};

static cube_status chain_rows(workspace *work, match_table *table)
{
    size_t count = table->rows.rows - 1;
    uint32_t *next = NULL;
    for (uint32_t row = (uint32_t)count; row > 0; row--) {
        uint32_t first = table->index ? table->index->firsts[row - 1] : 1;
        table->distinct += first == row;
        if (!first || first == row)
            continue;
        if (!next)
            ALLOCATE_ZEROED(next, work->arena, count + 1);
        next[row] = next[first];
        next[first] = row;
    }
    table->next = next;
    return CUBE_OK;
}

/* Keys that are too sparse for an array have mostly been filtered, so most probes miss. A bit tells that
 * sooner than a hash table does. */
static cube_status note_presence(workspace *work, match_table *table, const vector *key, size_t count)
{
    const key_index *index = table->index;
    data_type type = index->types[0];
    if (index->dense || index->key_count > 1 || key->dictionary || type.kind == CUBE_TEXT ||
        type.kind == CUBE_FLOAT || type_may_be_wide(type) || index->range.min > index->range.max ||
        bounds_spread(index->range) >=
            MIN(count * PRESENCE_BITS_PER_ROW + ALWAYS_PRESENCE_BITS, MOST_PRESENCE_BITS))
        return CUBE_OK;
    uint64_t *present;
    ALLOCATE_ZEROED(present, work->arena, (bounds_spread(index->range) + 1) / 64 + 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)key->words[i] - (uint64_t)index->range.min;
        if (!vector_is_null(key, i))
            present[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    table->present = present;
    return CUBE_OK;
}

cube_status match_table_build(workspace *work, const pipeline *rows, const data_type *key_types,
                              size_t key_count, match_table *table)
{
    *table = (match_table){.key_count = key_count};
    TRY(collect_frame(work, rows, true, &table->rows));
    size_t count = table->rows.rows - 1;
    if (count >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    vector *keys;
    ALLOCATE(keys, work->arena, key_count);
    for (size_t i = 0; i < key_count; i++)
        keys[i] = vector_from(&table->rows.columns[i], 1);
    if (key_count) {
        TRY(key_index_build(keys, key_types, key_count, count, work->arena, &table->index));
        TRY(note_presence(work, table, keys, count));
    }
    return chain_rows(work, table);
}

static cube_status find_present(const match_table *table, vector key, evaluator *left, uint32_t *firsts)
{
    uint64_t first = (uint64_t)table->index->range.min;
    uint64_t beyond = bounds_spread(table->index->range) + 1;
    uint32_t *rows;
    uint32_t *found;
    size_t count = 0;
    ALLOCATE(rows, left->scratch, left->count);
    for (uint32_t i = 0, end = (uint32_t)left->count; i < end; i++) {
        uint64_t bit = MIN((uint64_t)key.words[i] - first, beyond);
        rows[count] = i;
        count += table->present[bit / 64] >> bit % 64 & 1;
    }
    memset(firsts, 0, left->count * sizeof *firsts);
    if (count == 0)
        return CUBE_OK;
    ALLOCATE(found, left->scratch, count);
    TRY(vector_gather(&key, rows, count, left->scratch, &key));
    TRY(key_index_find(table->index, &key, count, left->scratch, found));
    for (size_t i = 0; i < count; i++)
        firsts[rows[i]] = found[i];
    return CUBE_OK;
}

cube_status match_table_find(const match_table *table, const expr *const *keys, evaluator *left,
                             uint32_t **firsts)
{
    ALLOCATE(*firsts, left->scratch, left->count);
    if (!table->index || !table->distinct) {
        for (size_t i = 0; i < left->count; i++)
            (*firsts)[i] = table->distinct > 0;
        return CUBE_OK;
    }
    vector *values;
    ALLOCATE(values, left->scratch, table->key_count);
    for (size_t i = 0; i < table->key_count; i++)
        TRY(expr_evaluate(keys[i], left, &values[i]));
    return table->present ? find_present(table, values[0], left, *firsts)
                          : key_index_find(table->index, values, left->count, left->scratch, *firsts);
}

column_facts match_facts(column_facts facts, bool or_null)
{
    facts.fleeting = false;
    facts.nullable |= or_null;
    if (facts.dictionary && or_null)
        facts.range.min = 0;
    return facts;
}

cube_status pairs_read(evaluator *evaluator, size_t column, vector *values)
{
    pairs *own = (pairs *)evaluator;
    if (column >= own->left_count)
        return vector_gather(&own->table->rows.columns[column - own->left_count], own->right_rows,
                             evaluator->count, evaluator->scratch, values);
    if (!own->left_vectors[column].words)
        TRY(expr_evaluate_coded(own->left_values[column], own->left, &own->left_vectors[column]));
    *values = own->left_vectors[column];
    return own->left_rows
               ? vector_gather(values, own->left_rows, evaluator->count, evaluator->scratch, values)
               : CUBE_OK;
}

cube_status pairs_start(pairs *pairs, evaluator *left, uint32_t *firsts)
{
    pairs->left = left;
    pairs->pending = pairs->right_rows = firsts;
    pairs->position = 0;
    pairs->left_rows = NULL;
    ALLOCATE_ZEROED(pairs->left_vectors, left->scratch, pairs->left_count);
    evaluator_advance(&pairs->evaluator, left->count);
    return CUBE_OK;
}

static size_t list_pairs(pairs *pairs)
{
    const uint32_t *next = pairs->table->next;
    size_t count = 0;
    for (; pairs->position < pairs->left->count; pairs->position++) {
        uint32_t row = pairs->pending[pairs->position];
        for (; row && count < BATCH_ROWS; row = next ? next[row] : 0) {
            pairs->left_rows[count] = (uint32_t)pairs->position;
            pairs->right_rows[count++] = row;
        }
        pairs->pending[pairs->position] = row;
        if (row)
            break;
    }
    return count;
}

cube_status pairs_advance(pairs *pairs, const expr *condition, bool *more)
{
    if (!pairs->left_rows) {
        ALLOCATE(pairs->left_rows, pairs->left->scratch, BATCH_ROWS);
        ALLOCATE(pairs->right_rows, pairs->left->scratch, BATCH_ROWS);
    }
    size_t count = list_pairs(pairs);
    *more = pairs->position < pairs->left->count;
    evaluator_advance(&pairs->evaluator, count);
    if (!condition || count == 0)
        return CUBE_OK;
    uint8_t *truths;
    size_t kept = 0;
    TRY(expr_test(condition, &pairs->evaluator, &truths));
    for (size_t i = 0; i < count; i++) {
        pairs->left_rows[kept] = pairs->left_rows[i];
        pairs->right_rows[kept] = pairs->right_rows[i];
        kept += truths[i] == TRUTH_TRUE;
    }
    evaluator_advance(&pairs->evaluator, kept);
    return CUBE_OK;
}
