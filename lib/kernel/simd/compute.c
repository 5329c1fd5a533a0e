/* Arithmetic and comparisons. Integers wrap: the caller proves by their magnitude that they do not. */
#include "kernel/simd/vector.h"

typedef int64_t signed_vector __attribute__((vector_size(8 * VECTOR_WORDS), aligned(8)));

bounds KERNEL(find_bounds)(const int64_t *words, size_t count)
{
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        min = MIN(min, words[i]);
        max = MAX(max, words[i]);
    }
    return (bounds){min, max};
}

unsigned KERNEL(magnitude)(const int64_t *words, size_t count)
{
    int64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        bits |= words[i] ^ words[i] >> 63;
    return bit_width((uint64_t)bits);
}

void KERNEL(fill)(int64_t *words, int64_t value, size_t count)
{
    for (size_t i = 0; i < count; i += VECTOR_WORDS)
        *(signed_vector *)(words + i) = (signed_vector){0} + value;
}

#define COMPUTE_EACH(vector, ...)                      \
    for (size_t i = 0; i < count; i += VECTOR_WORDS) { \
        vector left = *(const vector *)(a + i);        \
        vector right = *(const vector *)(b + i);       \
        vector result = __VA_ARGS__;                   \
        memcpy(results + i, &result, sizeof result);   \
    }

void KERNEL(compute_integers)(arithmetic operation, const int64_t *a, const int64_t *b, size_t count,
                              int64_t *results)
{
    if (operation == ARITHMETIC_ADD)
        COMPUTE_EACH(words_vector, left + right)
    else if (operation == ARITHMETIC_SUBTRACT)
        COMPUTE_EACH(words_vector, left - right)
    else
        COMPUTE_EACH(words_vector, left * right)
}

/* Below 2^52 a float quotient cannot round up to the next integer, and floats divide side by side. */
void KERNEL(divide_integers)(bool remainder, const int64_t *restrict a, const int64_t *restrict b,
                             unsigned magnitude, size_t count, int64_t *restrict results)
{
    if (magnitude <= 52)
        for (size_t i = 0; i < count; i++)
            results[i] = (int64_t)((double)a[i] / (double)(b[i] | (b[i] == 0)));
    else
        for (size_t i = 0; i < count; i++)
            results[i] = a[i] / (b[i] | (b[i] == 0));
    for (size_t i = 0; remainder && i < count; i++)
        results[i] = a[i] - results[i] * b[i];
}

void KERNEL(compute_floats)(arithmetic operation, const double *a, const double *b, size_t count,
                            double *results)
{
    if (operation == ARITHMETIC_ADD)
        COMPUTE_EACH(floats_vector, left + right)
    else if (operation == ARITHMETIC_SUBTRACT)
        COMPUTE_EACH(floats_vector, left - right)
    else if (operation == ARITHMETIC_MULTIPLY)
        COMPUTE_EACH(floats_vector, left * right)
    else
        COMPUTE_EACH(floats_vector, left / right)
}

void KERNEL(integers_to_floats)(const int64_t *restrict words, double divisor, size_t count,
                                double *restrict floats)
{
    for (size_t i = 0; i < count; i++)
        floats[i] = (double)words[i];
    if (divisor != 1)
        for (size_t i = 0; i < count; i++)
            floats[i] /= divisor;
}

void KERNEL(order_floats)(const int64_t *restrict floats, size_t count, int64_t *restrict ordered)
{
    for (size_t i = 0; i < count; i++)
        ordered[i] = order_float(floats[i]);
}

static inline words_vector signs_of(words_vector words)
{
    return (words_vector)((signed_vector)words >> 63);
}

void KERNEL(take_bits)(const int64_t *words, const int64_t *carries, unsigned shift, int64_t mask,
                       size_t count, int64_t *taken)
{
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector low = *(const words_vector *)(words + i);
        words_vector high =
            signs_of(low) + (carries ? *(const words_vector *)(carries + i) : (words_vector){0});
        words_vector bits =
            shift < 64 ? funnel_right(low, high, shift) : funnel_right(high, signs_of(high), shift - 64);
        *(words_vector *)(taken + i) = bits & (uint64_t)mask;
    }
}

void KERNEL(flip)(const int64_t *words, int64_t mask, const uint8_t *flags, size_t count, int64_t *flipped)
{
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector word = *(const words_vector *)(words + i) ^ (uint64_t)mask;
        *(words_vector *)(flipped + i) = flags ? word & unflagged_lanes(flags + i) : word;
    }
}

void KERNEL(compare)(comparison wanted, const int64_t *a, const int64_t *b, size_t count, uint8_t *truths)
{
    int64_t if_less = wanted & IF_LESS ? -1 : 0;
    int64_t if_equal = wanted & IF_EQUAL ? -1 : 0;
    int64_t if_greater = wanted & IF_GREATER ? -1 : 0;
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        signed_vector left = *(const signed_vector *)(a + i);
        signed_vector right = *(const signed_vector *)(b + i);
        signed_vector holds =
            ((left < right) & if_less) | ((left == right) & if_equal) | ((left > right) & if_greater);
        store_truths((words_vector)holds, truths + i);
    }
}

void KERNEL(compare_range)(const int64_t *words, bounds range, size_t count, uint8_t *truths)
{
    if (range.min > range.max) {
        memset(truths, TRUTH_FALSE, count);
        return;
    }
    uint64_t spread = bounds_spread(range);
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i += VECTOR_WORDS)
        store_truths((words_vector)(*(const words_vector *)(words + i) - (uint64_t)range.min <= spread),
                     truths + i);
}

void KERNEL(compare_float_range)(const int64_t *floats, bounds range, size_t count, uint8_t *truths)
{
    const int64_t infinity = INT64_C(0x7ff0000000000000);
    const int64_t not_a_number = order_float(-1);
    /* No float is ordered as -1, which would undo to -0. A bound past the floats undoes to a NaN, and passes
     * none. */
    int64_t low = unorder_float(MAX(range.min, ~infinity));
    int64_t high = unorder_float(MIN(range.max == -1 ? -2 : range.max, infinity));
    floats_vector lows = (floats_vector)((signed_vector){0} + low);
    floats_vector highs = (floats_vector)((signed_vector){0} + high);
    bool nan_passes = range.min <= not_a_number && not_a_number <= range.max;
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        floats_vector values = *(const floats_vector *)(floats + i);
        signed_vector holds = (values >= lows) & (values <= highs);
        if (nan_passes)
            holds |= (*(const signed_vector *)(floats + i) & INT64_MAX) > infinity;
        store_truths((words_vector)holds, truths + i);
    }
}

void KERNEL(test_members)(const uint8_t *members, bounds range, const int64_t *restrict words, size_t count,
                          uint8_t *restrict truths)
{
    uint64_t outside = bounds_spread(range) + 1;
    if (outside <= 64) {
        uint64_t bits = true_bits(members) & low_bits((unsigned)outside);
        for (size_t i = 0; i < count; i += VECTOR_WORDS) {
            words_vector steps = *(const words_vector *)(words + i) - (uint64_t)range.min;
            store_truths(-(bits >> (steps & 63) & 1) & (words_vector)(steps < 64), truths + i);
        }
        return;
    }
    _Alignas(64) uint32_t places[BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        places[i] = (uint32_t)MIN((uint64_t)words[i] - (uint64_t)range.min, outside);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        truths[i] = members[places[i]];
}

void KERNEL(combine_truths)(bool any, uint8_t *restrict truths, const uint8_t *restrict others, size_t count)
{
    if (any)
        for (size_t i = 0; i < count; i++)
            truths[i] = MAX(truths[i], others[i]);
    else
        for (size_t i = 0; i < count; i++)
            truths[i] = MIN(truths[i], others[i]);
}

void KERNEL(set_flagged)(uint8_t *restrict truths, const uint8_t *restrict flags, uint8_t truth, size_t count)
{
    for (size_t i = 0; i < count; i++)
        truths[i] = flags[i] ? truth : truths[i];
}
