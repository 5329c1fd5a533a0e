#include "exec/quantiles.h"

#include "column/index.h"
#include "column/order.h"
#include "column/value.h"
#include "expr/aggregates.h"
#include "kernel/selection.h"
#include "kernel/sort.h"

#include <float.h>
#include <math.h>

enum {
    CHECKED_EVERY = 1 << 16 /* values; in a larger group, the time is checked after each quantile */
};

static const accumulator *accumulator_of(const kept_rows *kept, size_t call)
{
    return &kept->lanes->accumulators[kept->lanes->of_call[call]];
}

static size_t weight_lane(const kept_rows *kept)
{
    return accumulator_of(kept, kept->aggregation->call_count - 1)->first_lane;
}

static cube_status make_room(kept_rows *kept)
{
    if (kept->room >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    ALLOCATE(kept->groups, kept->arena, kept->room);
    for (size_t w = 0; w < accumulator_of(kept, 0)->lane_count; w++)
        ALLOCATE(kept->words[w], kept->arena, kept->room);
    return CUBE_OK;
}

static cube_status keep_weights(kept_rows *kept, const int64_t *weights, size_t count)
{
    if (!kept->weights && weights != kept->lanes->ones) {
        ALLOCATE(kept->weights, kept->arena, kept->room);
        kernels()->fill(kept->weights, 1, kept->count);
    }
    if (kept->weights)
        memcpy(kept->weights + kept->count, weights, count * sizeof *weights);
    return CUBE_OK;
}

cube_status kept_rows_add(kept_rows *kept, const int64_t *const *words, size_t count)
{
    _Alignas(64) uint32_t offsets[BATCH_ROWS];
    const int64_t *const *inputs = words + kept->table->key_words;
    const accumulator *values = accumulator_of(kept, 0);
    if (!kept->groups)
        TRY(make_room(kept));
    TRY(key_table_insert(kept->table, words, count, NULL, offsets));
    /* An offset is a multiple of the stride, so this product has the quotient in its upper half. */
    uint64_t reciprocal = divide_up((size_t)1 << 32, kept->table->stride);
    uint32_t *groups = kept->groups + kept->count;
    for (size_t i = 0; i < count; i++)
        groups[i] = (uint32_t)(offsets[i] * reciprocal >> 32);
    for (size_t w = 0; w < values->lane_count; w++)
        memcpy(kept->words[w] + kept->count, inputs[values->first_lane + w], count * sizeof(int64_t));
    TRY(keep_weights(kept, inputs[weight_lane(kept)], count));
    kept->count += count;
    return CUBE_OK;
}

/* The values of a partition's groups. */
typedef struct listing {
    weighted_words all;
    uint32_t *ends;
    vector pairs; /* values of two words, whose positions `all` then has; or else empty */
    data_type pair_type;
} listing;

static bool has_mode(const aggregation *aggregation)
{
    bool has = false;
    for (size_t i = 0; i + 1 < aggregation->call_count; i++)
        has |= aggregation->calls[i].written->function->variant == QUANTILE_MODE;
    return has;
}

/* Gives each row its position as its word or, for a mode, that of the first row with its value. */
static cube_status replace_pairs(kept_rows *kept, listing *listing)
{
    bool is_wide = kept->lanes->operations[accumulator_of(kept, 0)->first_lane] == LANE_MAX_WIDE;
    int64_t first_flip = is_wide ? INT64_MIN : 0;
    int64_t *firsts;
    int64_t *seconds;
    ALLOCATE(firsts, kept->arena, kept->count);
    ALLOCATE(seconds, kept->arena, kept->count);
    /* In lanes, a number's words order without their signs, and a text has its top bit set. A NULL
     * weighs nothing, so any value will do. */
    for (size_t i = 0; i < kept->count; i++) {
        text pair = {kept->words[0][i], kept->words[1][i]};
        firsts[i] = is_wide || pair.second ? pair.first ^ first_flip : 0;
        seconds[i] = is_wide ? pair.second ^ INT64_MIN : pair.second & INT64_MAX;
    }
    listing->pairs = (vector){.words = firsts, .seconds = seconds};
    listing->pair_type = kept->aggregation->calls[0].type;
    const key_index *index = NULL;
    if (has_mode(kept->aggregation))
        TRY(key_index_build(&listing->pairs, &listing->pair_type, 1, kept->count, kept->arena, &index));
    for (size_t i = 0; i < kept->count; i++)
        kept->words[0][i] = (int64_t)(index ? index->firsts[i] - 1 : i) ^ INT64_MIN;
    return CUBE_OK;
}

/* Puts each group's values side by side, as words that order with their signs, and leaves out those that
 * weigh nothing. Group g ends at ends[g]. */
static cube_status list_by_group(const kept_rows *kept, weighted_words *listed, uint32_t **ends)
{
    const uint32_t *groups = kept->groups;
    const int64_t *words = kept->words[0];
    const int64_t *weights = kept->weights;
    size_t count = kept->count;
    uint32_t *next;
    *listed = (weighted_words){0};
    ALLOCATE(listed->words, kept->arena, count);
    ALLOCATE_ZEROED(next, kept->arena, kept->table->count + 1);
    *ends = next;
    if (kept->table->count == 1 && !weights) {
        kernels()->flip(words, INT64_MIN, NULL, count, listed->words);
        next[0] = (uint32_t)count;
        return CUBE_OK;
    }
    if (weights && kernels()->find_bounds(weights, count).max > 1)
        ALLOCATE(listed->weights, kept->arena, count);
    for (size_t i = 0; i < count; i++)
        next[groups[i] + 1] += !weights || weights[i] > 0;
    for (size_t group = 1; group < kept->table->count; group++)
        next[group] += next[group - 1];
    for (size_t i = 0; i < count; i++) {
        if (weights && weights[i] <= 0)
            continue;
        uint32_t place = next[groups[i]]++;
        listed->words[place] = words[i] ^ INT64_MIN;
        if (listed->weights)
            listed->weights[place] = weights[i];
    }
    return CUBE_OK;
}

static double fraction_of(const cube_value *fraction)
{
    return fraction->type == CUBE_FLOAT
               ? fraction->real
               : decimal_to_float(wide_join(fraction->integer, fraction->carry), (unsigned)fraction->scale);
}

bounds quantile_ranks(const expr *call, int64_t total, double *share)
{
    double fraction = fraction_of(call->arguments[1]->value);
    if (call->function->variant != QUANTILE_CONTINUOUS) {
        /* 0.07 of 100 values is 7 of them, though the floats' product is a little more. */
        int64_t reached = MAX((int64_t)ceil((double)total * fabs(fraction) * (1 - 2 * DBL_EPSILON)), 1);
        int64_t rank = fraction < 0 ? total - reached : reached - 1;
        return (bounds){rank, rank};
    }
    double place = (double)(total - 1) * (fraction < 0 ? 1 + fraction : fraction);
    int64_t rank = (int64_t)place;
    if (share)
        *share = place - (double)rank;
    return (bounds){rank, rank + (place > (double)rank)};
}

static int64_t interpolate(data_type type, int64_t lower, int64_t upper, double share)
{
    if (lower == upper)
        return lower;
    if (type.kind != CUBE_FLOAT)
        return (int64_t)MIN(lower + (int128)nearbyint((double)((int128)upper - lower) * share),
                            (int128)upper);
    double low = float_of(unorder_float(lower));
    double high = float_of(unorder_float(upper));
    return order_float(
        word_of(isfinite(high - low) ? low + (high - low) * share : low * (1 - share) + high * share));
}

static int64_t find_quantile(const expr *call, weighted_words values, int64_t total, weighted_words room)
{
    double share = 0;
    int64_t upper;
    bounds ranks = quantile_ranks(call, total, &share);
    if (ranks.min == ranks.max)
        return select_rank(values, ranks.min, room, NULL);
    int64_t lower = select_rank(values, ranks.min, room, &upper);
    return interpolate(call->type, lower, upper, share);
}

static int64_t pair_digit(const listing *listing, int64_t position, size_t step)
{
    const vector *pairs = &listing->pairs;
    if (listing->pair_type.kind == CUBE_TEXT)
        return (int64_t)text_digit(vector_text(pairs, position), step * BYTES_AT_ONCE) ^ INT64_MIN;
    return step ? pairs->words[position] : pairs->seconds[position];
}

static void swap_words(int64_t *words, size_t a, size_t b)
{
    int64_t word = words[a];
    words[a] = words[b];
    words[b] = word;
}

/* Selects digit by digit, and each time moves the values that are left to the front. */
static int64_t select_pair(const listing *listing, weighted_words values, int64_t rank, weighted_words room,
                           int64_t *digits)
{
    for (size_t step = 0; values.count > 1; step++) {
        for (size_t i = 0; i < values.count; i++)
            digits[i] = pair_digit(listing, values.words[i], step);
        int64_t digit = select_rank((weighted_words){digits, values.weights, values.count}, rank, room, NULL);
        size_t count = 0;
        for (size_t i = 0; i < values.count; i++) {
            rank -= digits[i] >= digit ? 0 : values.weights ? values.weights[i] : 1;
            if (digits[i] != digit)
                continue;
            if (values.weights)
                swap_words(values.weights, count, i);
            swap_words(values.words, count++, i);
        }
        bool is_last = listing->pair_type.kind == CUBE_TEXT ? (digit & UINT8_MAX) < BYTES_AT_ONCE : step == 1;
        values.count = is_last ? 1 : count;
    }
    return values.words[0];
}

/* The least of the values that weigh most. `keys` and `rows` have room for them all twice. */
static int64_t find_mode(const listing *listing, weighted_words values, uint64_t *keys, uint32_t *rows)
{
    const vector *pairs = &listing->pairs;
    int64_t mode = 0;
    int64_t most = 0;
    int64_t weight = 0;
    for (uint32_t i = 0; i < values.count; i++) {
        keys[i] = (uint64_t)(values.words[i] ^ INT64_MIN);
        rows[i] = i;
    }
    sort_words(keys, rows, values.count, keys + values.count, rows + values.count);
    for (size_t i = 0; i < values.count; i++) {
        weight = (i && keys[i] == keys[i - 1] ? weight : 0) + (values.weights ? values.weights[rows[i]] : 1);
        int64_t word = values.words[rows[i]];
        if (weight > most || (weight == most && pairs->words &&
                              vector_compare(listing->pair_type, pairs, word, pairs, mode) < 0))
            mode = word;
        most = MAX(most, weight);
    }
    return mode;
}

static void set_lanes(const listing *listing, int64_t found, int64_t *lanes)
{
    const vector *pairs = &listing->pairs;
    lanes[0] =
        (pairs->words ? pairs->words[found] : found) ^ (listing->pair_type.kind == CUBE_TEXT ? 0 : INT64_MIN);
    if (pairs->words)
        lanes[1] = pairs->seconds[found] ^ INT64_MIN;
}

static cube_status settle_call(const kept_rows *kept, const listing *listing, size_t call,
                               const cursor *cursor)
{
    const key_table *table = kept->table;
    const expr *written = kept->aggregation->calls[call].written;

    size_t lane = accumulator_of(kept, call)->first_lane;
    uint64_t *keys = NULL;
    uint32_t *rows = NULL;
    if (written->function->variant == QUANTILE_MODE) {
        ALLOCATE(keys, kept->arena, 2 * kept->count);
        ALLOCATE(rows, kept->arena, 2 * kept->count);
    }
    weighted_words room = {kept->words[0], kept->weights, .count = 0};
    for (size_t group = 0, start = 0; group < table->count; start = listing->ends[group++]) {
        const int64_t *weights = listing->all.weights;
        weighted_words values = {listing->all.words + start, weights ? listing->all.weights + start : NULL,
                                 listing->ends[group] - start};
        int64_t total = weights ? 0 : (int64_t)values.count;
        for (size_t i = 0; weights && i < values.count; i++)
            total += values.weights[i];
        if (total == 0)
            continue;
        int64_t *lanes = table->entries + group * table->stride + table->key_words;
        int64_t found =
            keys ? find_mode(listing, values, keys, rows)
            : listing->pairs.words
                ? select_pair(listing, values, quantile_ranks(written, total, NULL).min, room, kept->words[1])
                : find_quantile(written, values, total, room);
        lanes[weight_lane(kept)] = total;
        set_lanes(listing, found, lanes + lane);
        if (values.count >= CHECKED_EVERY)
            TRY(runtime_check(cursor->runtime, cursor->evaluator.error));
    }
    return CUBE_OK;
}

cube_status kept_rows_settle(kept_rows *kept, const cursor *cursor)
{
    listing listing = {0};
    if (kept->words[1])
        TRY(replace_pairs(kept, &listing));
    TRY(list_by_group(kept, &listing.all, &listing.ends));
    for (size_t call = 0; call + 1 < kept->aggregation->call_count; call++)
        TRY(settle_call(kept, &listing, call, cursor));
    return CUBE_OK;
}
