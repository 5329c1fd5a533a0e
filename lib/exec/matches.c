#include "exec/matches.h"

#include "exec/collect.h"

enum {
    MOST_EXACT_BITS = 1 << 26,
    EXACT_BITS_PER_ROW = 1 << 12,
    HASHED_BITS_PER_ROW = 32,
    MOST_HASHED_ROWS = 1 << 19, /* so that the bits stay in the cache */
    TRIED_ROWS = 32,
    QUOTA_GROWTH = 4
};

static inline uint64_t presence_bit(const presence *presence, int64_t word)
{
    return MIN(((uint64_t)word - presence->first) * presence->factor >> presence->shift, presence->last);
}

/* It takes the key with the widest range of words, as the one that is likely to tell most. */
static cube_status note_presence(workspace *work, const key_index *index, const vector *keys, size_t count,
                                 presence *presence)
{
    uint64_t spread = 0;
    for (size_t i = 0; !index->dense && i < index->key_count; i++) {
        column_facts facts = facts_of_vector(index->types[i], &keys[i], count);
        if (facts.bounded && !facts.dictionary && bounds_spread(facts.range) > spread) {
            spread = bounds_spread(facts.range);
            *presence = (struct presence){NULL, i, (uint64_t)facts.range.min, 1, 0, spread + 1};
        }
    }
    bool is_exact = spread < MIN(count * EXACT_BITS_PER_ROW, MOST_EXACT_BITS);
    if (spread == 0 || (!is_exact && count > MOST_HASHED_ROWS))
        return CUBE_OK;
    if (!is_exact) {
        presence->factor = UINT64_C(0x9e3779b97f4a7c15);
        presence->shift = 63 - bit_width(count * HASHED_BITS_PER_ROW / 2);
        presence->last = UINT64_MAX >> presence->shift;
    }
    uint64_t *bits;
    ALLOCATE_ZEROED(bits, work->arena, presence->last / 64 + 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = presence_bit(presence, keys[presence->key].words[i]);
        bits[bit / 64] |= (uint64_t)!vector_is_null(&keys[presence->key], i) << bit % 64;
    }
    presence->bits = bits;
    return CUBE_OK;
}

/* Keys that one dictionary codes on both sides are matched by their codes. */
static cube_status list_keys(workspace *work, const join *join, match_table *table, vector **keys,
                             data_type **types)
{
    ALLOCATE(*keys, work->arena, join->key_count);
    ALLOCATE(*types, work->arena, join->key_count);
    ALLOCATE(table->by_code, work->arena, join->key_count);
    for (size_t i = 0; i < join->key_count; i++) {
        vector *key = &(*keys)[i];
        *key = vector_from(&table->rows.columns[i], 1);
        table->by_code[i] =
            key->dictionary && join->left && join->left->facts[i].dictionary == key->dictionary;
        (*types)[i] = table->by_code[i] ? type_of(CUBE_INT) : join->key_types[i];
        if (!table->by_code[i])
            continue;
        TRY(vector_nulls(key, table->rows.rows - 1, work->arena, &key->nulls));
        key->dictionary = NULL;
    }
    return CUBE_OK;
}

cube_status match_table_build(workspace *work, const join *join, match_table *table)
{
    size_t key_count = join->key_count;
    *table = (match_table){.key_count = key_count};
    TRY(collect_numbered(work, join->right, "a join", true, &table->rows));
    size_t count = table->rows.rows - 1;
    vector *keys;
    data_type *types;
    TRY(list_keys(work, join, table, &keys, &types));
    if (key_count) {
        TRY(key_index_build(keys, types, key_count, count, work->arena, &table->index));
        TRY(note_presence(work, table->index, keys, count, &table->presence));
    }
    table->distinct = !key_count && count;
    size_t keyed = key_count ? 0 : count;
    for (size_t i = 0; key_count && i < count; i++) {
        table->distinct += table->index->firsts[i] == i + 1;
        keyed += table->index->firsts[i] != 0;
    }
    table->has_repeats = keyed > table->distinct;
    return CUBE_OK;
}

cube_status match_table_list(workspace *work, const join *join, size_t left_count, match_table *table)
{
    if (!table->has_repeats)
        return CUBE_OK;
    TRY(candidates_list(work->arena, table->index ? table->index->firsts : NULL, table->rows.rows - 1,
                        &table->candidates));
    return candidates_order(work, &table->candidates, join->conditions_met, left_count, &table->rows,
                            join->right->output_count);
}

static size_t list_present(presence presence, const int64_t *words, size_t count, uint32_t *rows)
{
    size_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t bit = presence_bit(&presence, words[i]);
        rows[listed] = i;
        listed += presence.bits[bit / 64] >> bit % 64 & 1;
    }
    return listed;
}

static cube_status find_present(const match_table *table, vector *keys, evaluator *left, uint32_t *firsts)
{
    const int64_t *words = keys[table->presence.key].words;
    uint32_t *rows;
    uint32_t *found;
    ALLOCATE(rows, left->scratch, left->count);
    if (list_present(table->presence, words, MIN(left->count, TRIED_ROWS), rows) > TRIED_ROWS * 3 / 4)
        return key_index_find(table->index, keys, left->count, left->scratch, firsts);
    size_t count = list_present(table->presence, words, left->count, rows);
    memset(firsts, 0, left->count * sizeof *firsts);
    if (count == 0)
        return CUBE_OK;
    ALLOCATE(found, left->scratch, count);
    for (size_t i = 0; i < table->key_count; i++)
        TRY(vector_gather(&keys[i], rows, count, left->scratch, &keys[i]));
    TRY(key_index_find(table->index, keys, count, left->scratch, found));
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
    for (size_t i = 0; i < table->key_count; i++) {
        TRY((table->by_code[i] ? expr_evaluate_coded : expr_evaluate)(keys[i], left, &values[i]));
        values[i].dictionary = NULL;
    }
    return table->presence.bits ? find_present(table, values, left, *firsts)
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
    pairs->right_rows = firsts;
    pairs->left_rows = NULL;
    ALLOCATE_ZEROED(pairs->left_vectors, left->scratch, pairs->left_count);
    evaluator_advance(&pairs->evaluator, left->count);
    return CUBE_OK;
}

static cube_status narrow_pending(pairs *pairs)
{
    const candidates *all = &pairs->table->candidates;
    evaluator *left = pairs->left;
    workspace work = {left->scratch, (runtime *)left->runtime, .error = left->error};
    for (size_t i = 0; i < all->left_columns.count; i++)
        TRY(pairs_read(&pairs->evaluator, all->left_columns.items[i]->column, &(vector){0}));
    return candidates_narrow(&work, all, &(frame){pairs->left_vectors, left->count}, pairs->pending);
}

/* Where no keys repeat there is no list, and a row is its own place. */
static cube_status start_listing(pairs *pairs)
{
    const uint32_t *starts = pairs->table->candidates.starts;
    const uint32_t *firsts = pairs->right_rows;
    arena *scratch = pairs->left->scratch;
    ALLOCATE(pairs->pending, scratch, pairs->left->count);
    for (size_t i = 0; i < pairs->left->count; i++)
        pairs->pending[i] = starts ? (stretch){starts[firsts[i]], starts[firsts[i] + 1]}
                                   : (stretch){firsts[i], firsts[i] + (firsts[i] > 0)};
    TRY(narrow_pending(pairs));
    pairs->position = 0;
    pairs->quota = pairs->takes_turns ? 1 : SIZE_MAX;
    pairs->has_next_turn = false;
    ALLOCATE(pairs->left_rows, scratch, BATCH_ROWS);
    ALLOCATE(pairs->right_rows, scratch, BATCH_ROWS);
    return CUBE_OK;
}

/* It may write a pack past the end, as a loop with no tail is quicker for a few rows. */
static inline void write_pairs(uint32_t left, const uint32_t *listed, size_t count,
                               uint32_t *restrict left_rows, uint32_t *restrict right_rows)
{
    for (size_t first = 0; first < count; first += PACK_LANES) {
        for (size_t i = 0; i < PACK_LANES; i++)
            left_rows[first + i] = left;
        memcpy(right_rows + first, listed + first, PACK_LANES * sizeof *listed);
    }
}

static size_t list_pairs(pairs *pairs)
{
    const uint32_t *listed = pairs->table->candidates.rows;
    uint32_t *left_rows = pairs->left_rows;
    uint32_t *right_rows = pairs->right_rows;
    stretch *pending = pairs->pending;
    size_t position = pairs->position;
    size_t count = 0;
    for (size_t end = pairs->left->count, quota = pairs->quota; position < end; position++) {
        stretch own = pending[position];
        if (own.first == own.end)
            continue;
        size_t wanted = MIN(own.end - own.first, quota);
        size_t taken = MIN(wanted, BATCH_ROWS - count);
        if (listed) {
            write_pairs((uint32_t)position, listed + own.first, taken, left_rows + count, right_rows + count);
        } else {
            left_rows[count] = (uint32_t)position;
            right_rows[count] = own.first;
        }
        count += taken;
        pending[position].first += (uint32_t)taken;
        if (taken < wanted)
            break;
        pairs->has_next_turn |= own.first + taken < own.end;
    }
    pairs->position = position;
    return count;
}

cube_status pairs_advance(pairs *pairs, const expr *condition, bool *more)
{
    if (!pairs->left_rows)
        TRY(start_listing(pairs));
    size_t count = list_pairs(pairs);
    if (pairs->position == pairs->left->count && pairs->has_next_turn) {
        pairs->position = 0;
        pairs->quota *= QUOTA_GROWTH;
        pairs->has_next_turn = false;
    }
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
