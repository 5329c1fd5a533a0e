#include "expr/sketches.h"

#include "expr/aggregates.h"
#include "kernel/text.h"

#include <math.h>
#include <xxhash.h>

enum {
    REGISTERS = (1 << 14) - 1, /* with NULL, a key of 14 bits; the standard error is 1.04 / sqrt(this) */
    GREATEST_RANK = 33,
    FILLED_SHIFT = 46, /* a sum of terms counts the registers here, and adds their weights below */
    BUCKET_SHIFT = 46, /* the bits of a float that its bucket drops */
    INFINITE_BUCKET = 0x7ff << (52 - BUCKET_SHIFT)
};

/* The finaliser of SplitMix64. */
static uint64_t scramble(uint64_t word)
{
    word += UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

static uint64_t hash_pair(text pair, bool is_text)
{
    if (is_text && text_is_long(pair.second))
        return XXH3_64bits(text_pointer(pair.first), text_length(pair.second));
    uint64_t hash = scramble((uint64_t)pair.first);
    return pair.second ? scramble(hash ^ (uint64_t)pair.second) : hash;
}

/* The result has the argument's NULLs, and words for the caller to fill. */
static cube_status start_mapping(const expr *call, evaluator *evaluator, vector *argument, int64_t **words,
                                 vector *result)
{
    TRY(expr_evaluate(call->arguments[0], evaluator, argument));
    ALLOCATE(*words, evaluator->scratch, evaluator->count);
    *result = (vector){.words = *words, .nulls = argument->nulls};
    return CUBE_OK;
}

static cube_status finish_mapping(const evaluator *evaluator, const vector *argument, int64_t *words)
{
    if (argument->nulls)
        kernels()->zero_flagged(words, argument->nulls, evaluator->count);
    return CUBE_OK;
}

static cube_status compute_hash(const expr *call, evaluator *evaluator, vector *result)
{
    vector value;
    int64_t *words;
    size_t count = evaluator->count;
    uint8_t kind = call->arguments[0]->type.kind;
    TRY(start_mapping(call, evaluator, &value, &words, result));
    if (kind == CUBE_FLOAT) {
        kernels()->order_floats(value.words, count, words);
        value.words = words;
    }
    for (size_t i = 0; value.seconds && i < count; i++)
        words[i] = (int64_t)hash_pair(vector_text(&value, i), kind == CUBE_TEXT);
    for (size_t i = 0; !value.seconds && i < count; i++)
        words[i] = (int64_t)scramble((uint64_t)value.words[i]);
    return finish_mapping(evaluator, &value, words);
}

static int64_t register_of(int64_t hash)
{
    return (int64_t)(((uint64_t)hash >> 32) * REGISTERS >> 32);
}

static int64_t rank_of(int64_t hash)
{
    return __builtin_ctzll((uint64_t)hash | UINT64_C(1) << (GREATEST_RANK - 1)) + 1;
}

static int64_t term_of(int64_t rank)
{
    return (INT64_C(1) << FILLED_SHIFT) + (INT64_C(1) << ((GREATEST_RANK - rank) & 63));
}

static int64_t bucket_of(int64_t bits)
{
    int64_t ordered = order_float(bits);
    int64_t size = ordered < 0 ? ~ordered : ordered;
    int64_t bucket = (size + (INT64_C(1) << (BUCKET_SHIFT - 1))) >> BUCKET_SHIFT;
    bucket -= bucket == INFINITE_BUCKET && size >> BUCKET_SHIFT < INFINITE_BUCKET;
    return ordered < 0 ? -bucket : bucket;
}

static int64_t value_of(int64_t bucket)
{
    return bucket < 0 ? -bucket << BUCKET_SHIFT | INT64_MIN : bucket << BUCKET_SHIFT;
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

SPECIALISED cube_status map_words(const expr *call, evaluator *evaluator, int64_t (*map)(int64_t),
                                  vector *result)
{
    vector value;
    int64_t *words;
    TRY(start_mapping(call, evaluator, &value, &words, result));
    for (size_t i = 0, count = evaluator->count; i < count; i++)
        words[i] = map(value.words[i]);
    return finish_mapping(evaluator, &value, words);
}

#define MAPPING(name)                                                                         \
    static cube_status compute_##name(const expr *call, evaluator *evaluator, vector *result) \
    {                                                                                         \
        return map_words(call, evaluator, name##_of, result);                                 \
    }

MAPPING(register)
MAPPING(rank)
MAPPING(term)
MAPPING(estimate)
MAPPING(bucket)
MAPPING(value)

static column_facts register_facts(const expr *call)
{
    return (column_facts){call->type, .nullable = true, .bounded = true, .range = {0, REGISTERS - 1}};
}

static cube_status map_to_int(workspace *work, const function *entry, const expr *value, const expr **made)
{
    return expr_of_entry(work, entry, type_of(CUBE_INT), 0, &value, 1, made);
}

cube_status expr_approximate_count(workspace *work, const expr *value, const expr **estimate)
{
    static const function hash_entry = {"hash", .compute = compute_hash};
    static const function register_entry = {"register", .compute = compute_register, .facts = register_facts};
    static const function rank_entry = {"rank", .compute = compute_rank};
    static const function registers_entry = {"approx_count_distinct", .aggregate = AGGREGATE_REGISTERS};
    static const function estimate_entry = {"estimate", .compute = compute_estimate};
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
    static const function entry = {"register term", .compute = compute_term};
    return map_to_int(work, &entry, rank, term);
}

cube_status expr_bucket(workspace *work, const expr *value, const expr **bucket)
{
    static const function entry = {"bucket", .compute = compute_bucket};
    return map_to_int(work, &entry, value, bucket);
}

cube_status expr_bucket_value(workspace *work, const expr *bucket, const expr **value)
{
    static const function entry = {"bucket value", .compute = compute_value};
    return expr_of_entry(work, &entry, type_of(CUBE_FLOAT), 0, &bucket, 1, value);
}
