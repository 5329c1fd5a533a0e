#include "expr/sketches.h"

#include "expr/aggregates.h"
#include "kernel/sketch.h"
#include "kernel/text.h"

#include <math.h>
#include <xxhash.h>

static uint64_t hash_pair(text pair, bool is_text)
{
    if (is_text && text_is_long(pair.second))
        return XXH3_64bits(text_pointer(pair.first), text_length(pair.second));
    uint64_t hash = scramble((uint64_t)pair.first);
    return pair.second ? scramble(hash ^ (uint64_t)pair.second) : hash;
}

/* The variant is a word_map. Only a hash takes values that are more than their words. */
static cube_status compute_mapping(const expr *call, evaluator *evaluator, vector *result)
{
    word_map map = (word_map)call->function->variant;
    uint8_t kind = call->arguments[0]->type.kind;
    size_t count = evaluator->count;
    vector value;
    int64_t *words;
    TRY(expr_evaluate(call->arguments[0], evaluator, &value));
    ALLOCATE(words, evaluator->scratch, count);
    if (map == MAP_HASH && kind == CUBE_FLOAT) {
        kernels()->order_floats(value.words, count, words);
        value.words = words;
    }
    for (size_t i = 0; value.seconds && i < count; i++)
        words[i] = (int64_t)hash_pair(vector_text(&value, i), kind == CUBE_TEXT);
    if (!value.seconds)
        kernels()->map_words(map, value.words, count, words);
    if (value.nulls)
        kernels()->zero_flagged(words, value.nulls, count);
    *result = (vector){.words = words, .nulls = value.nulls};
    return CUBE_OK;
}

/* Ertl's correction for the share of the registers that are empty, which is below 1. */
static double empty_weight(double share)
{
    double sum = share;
    double before = -1;
    for (int doublings = 0; sum != before; doublings++) {
        before = sum;
        share *= share;
        sum += ldexp(share, doublings);
    }
    return sum;
}

/* Ertl's improved estimator, which has no bias to correct at any count. */
static int64_t estimate_of(int64_t terms)
{
    int64_t filled = terms >> FILLED_SHIFT;
    if (filled <= 1)
        return filled;
    double weights = ldexp((double)((uint64_t)terms & low_bits(FILLED_SHIFT)), -GREATEST_RANK);
    double empty = REGISTERS * empty_weight((double)(REGISTERS - filled) / REGISTERS);
    return llround((double)REGISTERS * REGISTERS / (2 * M_LN2) / (empty + weights));
}

static cube_status estimate_row(const expr *call, const cube_value *terms, evaluator *evaluator,
                                cube_value *result)
{
    (void)call;
    (void)evaluator;
    result->integer = estimate_of(terms->integer);
    return CUBE_OK;
}

#define MAPPING(name, map) name, .compute = compute_mapping, .variant = (map)

static cube_status map_to_int(workspace *work, const function *entry, const expr *value, const expr **made)
{
    return expr_of_entry(work, entry, type_of(CUBE_INT), 0, &value, 1, made);
}

cube_status expr_approximate_count(workspace *work, const expr *value, const expr **estimate)
{
    static const function hash_entry = {MAPPING("hash", MAP_HASH)};
    static const function register_entry = {MAPPING("register", MAP_REGISTER), .range = {0, REGISTERS - 1}};
    static const function rank_entry = {MAPPING("rank", MAP_RANK), .range = {1, GREATEST_RANK}};
    static const function registers_entry = {"approx_count_distinct", .aggregate = AGGREGATE_REGISTERS};
    static const function estimate_entry = {"estimate", .row = estimate_row};
    const expr *condition = take_off_filter(&value, 1);
    const expr *arguments[2];
    TRY(map_to_int(work, &hash_entry, value, &value));
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        TRY(map_to_int(work, i ? &rank_entry : &register_entry, value, &arguments[i]));
        TRY(put_on_filter(work, condition, &arguments[i]));
    }
    TRY(expr_of_entry(work, &registers_entry, type_of(CUBE_INT), 0, arguments, COUNT_OF(arguments),
                      estimate));
    return map_to_int(work, &estimate_entry, *estimate, estimate);
}

cube_status expr_register_term(workspace *work, const expr *rank, const expr **term)
{
    static const function entry = {MAPPING("register term", MAP_TERM)};
    return map_to_int(work, &entry, rank, term);
}

cube_status expr_bucket(workspace *work, const expr *value, const expr **bucket)
{
    static const function entry = {MAPPING("bucket", MAP_BUCKET)};
    return map_to_int(work, &entry, value, bucket);
}

cube_status expr_bucket_value(workspace *work, const expr *bucket, const expr **value)
{
    static const function entry = {MAPPING("bucket value", MAP_BUCKET_VALUE)};
    return expr_of_entry(work, &entry, type_of(CUBE_FLOAT), 0, &bucket, 1, value);
}
