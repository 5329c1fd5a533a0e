/* Turning key columns into words, and hashing them. */
#include "kernel/simd/vector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

SPECIALISED void add_field(const key_target *target, size_t i, words_vector codes)
{
    words_vector *key = (words_vector *)(target->key + i);
    *key = target->first ? codes << target->shift : *key | codes << target->shift;
}

/* All ones in the lanes of the vector at `i` that are before `count`. */
static words_vector lanes_before(size_t i, size_t count)
{
    words_vector numbers = {0};
    for (size_t lane = 0; lane < VECTOR_WORDS; lane++)
        numbers[lane] = i + lane;
    return (words_vector)(numbers < count);
}

/* Returns the lanes that misfit. */
SPECIALISED words_vector pack_range_at(const int64_t *words, const uint8_t *nulls, bounds range,
                                       unsigned null_codes, size_t i, const key_target *target)
{
    words_vector steps = *(const words_vector *)(words + i) - (uint64_t)range.min;
    words_vector present = nulls ? unflagged_lanes(nulls + i) : ~(words_vector){0};
    add_field(target, i, (steps + null_codes) & present);
    return (words_vector)(steps > bounds_spread(range)) & present;
}

bool KERNEL(pack_range)(const int64_t *words, const uint8_t *nulls, bounds range, unsigned null_codes,
                        size_t count, const key_target *target)
{
    key_target to = *target;
    words_vector outside = {0};
    size_t i = 0;
    for (; i + VECTOR_WORDS <= count; i += VECTOR_WORDS)
        outside |= pack_range_at(words, nulls, range, null_codes, i, &to);
    if (i < count)
        outside |= pack_range_at(words, nulls, range, null_codes, i, &to) & lanes_before(i, count);
    if (!any_bit(outside))
        return false;
    for (i = 0; i < count; i++)
        to.misfits[i] |= (words[i] < range.min || words[i] > range.max) && !(nulls && nulls[i]);
    return true;
}

/* Replaces each slot by its code. Returns whether some value differs from the one that its code stands for.
 */
SPECIALISED bool look_up_codes(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                               const small_dictionary *dictionary, size_t count, int64_t *codes)
{
    int64_t differences = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        int64_t code = dictionary->codes[codes[i]];
        int64_t difference = dictionary->words[0][code] ^ first[i];
        if (second)
            difference |= dictionary->words[1][code] ^ second[i];
        int64_t present = nulls ? (int64_t)nulls[i] - 1 : -1;
        codes[i] = code & present;
        differences |= difference & present;
    }
    return differences != 0;
}

bool KERNEL(pack_dictionary)(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                             const small_dictionary *dictionary, size_t count, const key_target *target)
{
    _Alignas(64) int64_t own_codes[BATCH_ROWS];
    key_target to = *target;
    int64_t *codes = to.first && to.shift == 0 ? to.key : own_codes;
    uint64_t multipliers[2] = {dictionary->multipliers[0], dictionary->multipliers[1]};
    unsigned shift = dictionary->shift;
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector mixed = *(const words_vector *)(first + i) * multipliers[0];
        if (second)
            mixed += *(const words_vector *)(second + i) * multipliers[1];
        *(words_vector *)(codes + i) = mixed >> shift;
    }
    bool any = nulls    ? look_up_codes(first, second, nulls, dictionary, count, codes)
               : second ? look_up_codes(first, second, NULL, dictionary, count, codes)
                        : look_up_codes(first, NULL, NULL, dictionary, count, codes);
    for (size_t i = 0; any && i < count; i++)
        to.misfits[i] |= (dictionary->words[0][codes[i]] != first[i] ||
                          (second && dictionary->words[1][codes[i]] != second[i])) &&
                         !(nulls && nulls[i]);
    for (size_t i = 0; codes != to.key && i < count; i += VECTOR_WORDS)
        add_field(&to, i, *(const words_vector *)(codes + i));
    return any;
}

void KERNEL(unpack_field)(const int64_t *key, unsigned shift, unsigned bits, int64_t base, size_t count,
                          int64_t *words)
{
    uint64_t mask = low_bits(bits);
    for (size_t i = 0; i < count; i += VECTOR_WORDS)
        *(words_vector *)(words + i) = (*(const words_vector *)(key + i) >> shift & mask) + (uint64_t)base;
}

void KERNEL(seal_texts)(const int64_t *first, const int64_t *restrict second, const uint8_t *nulls,
                        size_t count, int64_t *restrict sealed)
{
    int64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        sealed[i] = nulls && nulls[i] ? INT64_MIN : second[i];
        all |= second[i];
    }
    for (size_t i = 0; text_is_long(all) && i < count; i++) {
        if (text_is_long(sealed[i])) {
            size_t length = text_length(sealed[i]);
            int64_t hash = (uint32_t)XXH3_64bits(text_pointer(first[i]), length);
            sealed[i] = TEXT_LONG | hash << TEXT_HASH_SHIFT | (int64_t)length;
        }
    }
}

bool KERNEL(unseal_texts)(const int64_t *restrict sealed, size_t count, int64_t *restrict second,
                          uint8_t *restrict nulls)
{
    const int64_t without_hash = TEXT_LONG | (int64_t)low_bits(TEXT_HASH_SHIFT);
    int64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        second[i] = sealed[i] & (text_is_long(sealed[i]) ? without_hash : INT64_MAX);
        all |= sealed[i];
    }
    for (size_t i = 0; all < 0 && i < count; i++)
        nulls[i] = sealed[i] < 0;
    return all < 0;
}

static inline words_vector stir(words_vector hash)
{
    hash *= UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

void KERNEL(hash_keys)(const int64_t *const *words, size_t word_count, size_t text_count, size_t count,
                       uint64_t *hashes)
{
    for (size_t w = 0; w < word_count; w++) {
        const int64_t *column = words[w];
        const int64_t *seal = w < 2 * text_count && w % 2 == 0 ? words[w + 1] : NULL;
        bool last = w + 1 == word_count;
        for (size_t i = 0; i < count; i += VECTOR_WORDS) {
            words_vector word = *(const words_vector *)(column + i);
            if (seal) /* where a long text lies is no part of its value */
                word &= (words_vector)((*(const words_vector *)(seal + i) & TEXT_LONG) == 0);
            words_vector hash = stir(w ? *(const words_vector *)(hashes + i) + word : word);
            *(words_vector *)(hashes + i) = last ? stir(hash) : hash;
        }
    }
}
