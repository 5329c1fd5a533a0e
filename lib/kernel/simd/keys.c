/* Turning key columns into words, and hashing them. */
#include "kernel/simd/texts.h"
#include "kernel/small_dictionary.h"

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

bool KERNEL(pack_halves)(const int32_t *halves, bounds range, unsigned null_codes, size_t count,
                         const key_target *target)
{
    key_target to = *target;
    words_vector outside = {0};
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector steps = widen_halves(halves + i) - (uint64_t)range.min;
        add_field(&to, i, steps + null_codes);
        outside |= (words_vector)(steps > bounds_spread(range));
    }
    for (size_t i = 0; any_bit(outside) && i < count; i++)
        to.misfits[i] |= halves[i] < range.min || halves[i] > range.max;
    return any_bit(outside);
}

/* Gives the codes, with one of 0 or past the last where the value is not in the dictionary. */
SPECIALISED words_vector look_up_codes(const small_dictionary *dictionary, const int64_t *first,
                                       const int64_t *second, bool folds, size_t i)
{
    words_vector word = *(const words_vector *)(first + i);
    words_vector tail = second ? *(const words_vector *)(second + i) : (words_vector){0};
    words_vector hash = (word + (folds ? tail : tail * SECOND_WORD_FACTOR)) * dictionary->multiplier;
    words_vector codes = gather_words(dictionary->entries, hash >> (64 - dictionary->slot_bits)) ^
                         hash << dictionary->slot_bits;
    if (folds)
        return codes | (tail & ~low_bits(TEXT_LENGTH_SHIFT + 3));
    return second
               ? codes & (words_vector)(gather_words(dictionary->seconds, codes % DICTIONARY_CODES) == tail)
               : codes;
}

SPECIALISED bool pack_codes(const int64_t *first, const int64_t *second, bool folds, const uint8_t *nulls,
                            const small_dictionary *shared, size_t count, key_target to)
{
    const small_dictionary *restrict dictionary = shared;
    words_vector outside = {0};
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector codes = look_up_codes(dictionary, first, second, folds, i);
        words_vector present = nulls ? unflagged_lanes(nulls + i) : ~(words_vector){0};
        add_field(&to, i, codes & present);
        if (i + VECTOR_WORDS > count)
            present &= lanes_before(i, count);
        outside |= (codes | (codes - 1)) & present;
    }
    if (!any_bit(outside / DICTIONARY_CODES))
        return false;
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector codes = look_up_codes(dictionary, first, second, folds, i);
        for (size_t lane = 0; lane < VECTOR_WORDS; lane++)
            to.misfits[i + lane] |= codes[lane] - 1 >= DICTIONARY_CODES - 1 && !(nulls && nulls[i + lane]);
    }
    return true;
}

bool KERNEL(pack_dictionary)(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                             const small_dictionary *dictionary, size_t count, const key_target *target)
{
    if (!second)
        return pack_codes(first, NULL, false, nulls, dictionary, count, *target);
    return dictionary->folds ? pack_codes(first, second, true, nulls, dictionary, count, *target)
                             : pack_codes(first, second, false, nulls, dictionary, count, *target);
}

enum {
    PATTERN_VECTORS = 4 /* at once, so that a digit's constants are set up less often and its steps overlap */
};

/* Each byte less the least of its place. Sets `outside` in the lanes where one is past its range. */
static inline words_vector pattern_steps(const int64_t *words, const text_pattern *pattern, size_t which,
                                         words_vector *outside)
{
    bytes_vector steps =
        *(const bytes_vector *)words - (bytes_vector)((words_vector){0} + pattern->least[which]);
    *outside |= (words_vector)(steps > (bytes_vector)((words_vector){0} + pattern->spreads[which]));
    return (words_vector)steps;
}

/* Returns whether any of the `vectors` from row `i` on misfits. */
SPECIALISED bool pack_pattern_at(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                                 const text_pattern *restrict pattern, unsigned null_codes, size_t i,
                                 size_t vectors, size_t count, const key_target *to)
{
    words_vector steps[2][PATTERN_VECTORS];
    words_vector codes[PATTERN_VECTORS] = {0};
    words_vector outside[PATTERN_VECTORS] = {0};
    for (size_t v = 0; v < vectors; v++) {
        steps[0][v] = pattern_steps(first + i + v * VECTOR_WORDS, pattern, 0, &outside[v]);
        steps[1][v] = pattern_steps(second + i + v * VECTOR_WORDS, pattern, 1, &outside[v]);
    }
    const pattern_digit *digit = pattern->digits;
#pragma GCC unroll 2
    for (size_t word = 0; word < 2; word++)
        for (; digit < pattern->digits + pattern->digit_count && digit->place / 8 == word; digit++)
            for (size_t v = 0; v < vectors; v++)
                codes[v] =
                    multiply_halves(codes[v], digit->radix) + pick_byte(steps[word][v], digit->place % 8);
    words_vector any = {0};
    for (size_t v = 0, at = i; v < vectors; v++, at += VECTOR_WORDS) {
        words_vector present = nulls ? unflagged_lanes(nulls + at) : ~(words_vector){0};
        add_field(to, at, (codes[v] + null_codes) & present);
        any |= outside[v] &= vectors == 1 ? present & lanes_before(at, count) : present;
    }
    if (!UNLIKELY(any_bit(any)))
        return false;
    for (size_t v = 0; v < vectors; v++)
        for (size_t lane = 0; lane < VECTOR_WORDS; lane++)
            to->misfits[i + v * VECTOR_WORDS + lane] |= outside[v][lane] != 0;
    return true;
}

bool KERNEL(pack_pattern)(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                          const text_pattern *pattern, unsigned null_codes, size_t count,
                          const key_target *target)
{
    key_target to = *target;
    bool any = false;
    size_t i = 0;
    for (; i + PATTERN_VECTORS * VECTOR_WORDS <= count; i += PATTERN_VECTORS * VECTOR_WORDS) {
        any |=
            nulls ? pack_pattern_at(first, second, nulls, pattern, null_codes, i, PATTERN_VECTORS, count, &to)
                  : pack_pattern_at(first, second, NULL, pattern, null_codes, i, PATTERN_VECTORS, count, &to);
    }
    for (; i < count; i += VECTOR_WORDS)
        any |= pack_pattern_at(first, second, nulls, pattern, null_codes, i, 1, count, &to);
    return any;
}

/* A number below 2^31 is divided exactly by multiplying by a reciprocal of 32 bits that is rounded up. */
void KERNEL(unpack_pattern)(const text_pattern *pattern, size_t count, int64_t *first, int64_t *second)
{
    _Alignas(64) int64_t numbers[BATCH_ROWS];
    memcpy(numbers, first, round_up(count, VECTOR_WORDS) * sizeof *first);
    KERNEL(fill)(first, (int64_t)pattern->least[0], count);
    KERNEL(fill)(second, (int64_t)pattern->least[1], count);
    for (size_t d = pattern->digit_count; d-- > 0;) {
        pattern_digit digit = pattern->digits[d];
        unsigned shift = PATTERN_BITS + bit_width(digit.radix - 1);
        uint32_t reciprocal = (uint32_t)divide_up((size_t)1 << shift, digit.radix);
        int64_t *words = digit.place < 8 ? first : second;
        for (size_t i = 0; i < count; i += VECTOR_WORDS) {
            words_vector number = *(words_vector *)(numbers + i);
            words_vector quotient = multiply_halves(number, reciprocal) >> shift;
            *(words_vector *)(words + i) += (number - multiply_halves(quotient, digit.radix))
                                            << digit.place % 8 * 8;
            *(words_vector *)(numbers + i) = quotient;
        }
    }
}

void KERNEL(unpack_field)(const int64_t *key, unsigned shift, unsigned bits, int64_t base, size_t count,
                          int64_t *words)
{
    uint64_t mask = low_bits(bits);
    for (size_t i = 0; i < count; i += VECTOR_WORDS)
        *(words_vector *)(words + i) = (*(const words_vector *)(key + i) >> shift & mask) + (uint64_t)base;
}

enum {
    TEXTS_AHEAD = 32
};

SPECIALISED void hash_long_texts(const int64_t *first, size_t count, bool in_one_vector, int64_t *sealed)
{
    uint32_t rows[BATCH_ROWS + 16 + TEXTS_AHEAD];
    size_t listed = list_long_texts(sealed, NULL, count, in_one_vector, rows);
    memset(rows + listed, 0, TEXTS_AHEAD * sizeof *rows);
    for (size_t i = 0; i < listed; i++) {
        size_t row = rows[i];
        __builtin_prefetch(text_pointer(first[rows[i + TEXTS_AHEAD]]));
        sealed[row] |=
            (int64_t)hash_long_bytes(text_pointer(first[row]), long_text_length(sealed[row]), in_one_vector)
            << TEXT_HASH_SHIFT;
    }
}

void KERNEL(seal_texts)(const int64_t *first, const int64_t *restrict second, const uint8_t *nulls,
                        size_t count, int64_t *restrict sealed)
{
    int64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        sealed[i] = nulls && nulls[i] ? INT64_MIN : second[i];
        all |= second[i];
    }
    for (size_t start = 0; text_is_long(all) && start < count; start += BATCH_ROWS) {
        hash_long_texts(first + start, MIN(count - start, BATCH_ROWS), true, sealed + start);
        hash_long_texts(first + start, MIN(count - start, BATCH_ROWS), false, sealed + start);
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
        bool starts_text = w < 2 * text_count && w % 2 == 0;
        const int64_t *seal = words[w + starts_text];
        bool last = w + 1 == word_count;
        for (size_t i = 0; i < count; i += VECTOR_WORDS) {
            words_vector word = *(const words_vector *)(column + i);
            if (starts_text) /* where a long text lies is no part of its value */
                word &= (words_vector)((*(const words_vector *)(seal + i) & TEXT_LONG) == 0);
            words_vector hash = stir(w ? *(const words_vector *)(hashes + i) + word : word);
            *(words_vector *)(hashes + i) = last ? stir(hash) : hash;
        }
    }
}
