/* The thin layer for texts: loading them as words, and hashing and comparing long ones. */
#ifndef KERNEL_SIMD_TEXTS_H
#define KERNEL_SIMD_TEXTS_H

#include "kernel/simd/vector.h"
#include "kernel/text.h"

#include <xxhash.h>

/* The long form, or else the two words. Short and long texts often mix, so it takes no branch. */
static inline text choose_text(const char *bytes, uint64_t length, uint64_t first, uint64_t second)
{
    uint64_t is_long = -(uint64_t)(length > TEXT_INLINE);
    return (text){(int64_t)(((uintptr_t)bytes & is_long) | (first & ~is_long)),
                  (int64_t)(((TEXT_LONG | length) & is_long) | (second & ~is_long))};
}

static inline size_t long_text_length(int64_t second)
{
    return (size_t)second & low_bits(TEXT_HASH_SHIFT);
}

enum {
    ONE_VECTOR_TEXT = 64 /* bytes */
};

/* Lists the rows of a batch whose texts are long, and do or do not fit one vector. The loops over each list
 * then take no branch on a length. `skipped` may be NULL. */
SPECIALISED size_t list_long_texts(const int64_t *second, const uint8_t *skipped, size_t count,
                                   bool in_one_vector, uint32_t *rows)
{
    _Alignas(64) uint8_t truths[BATCH_ROWS];
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector words = *(const words_vector *)(second + i);
        words_vector fits = (words_vector)((words & low_bits(TEXT_HASH_SHIFT)) <= ONE_VECTOR_TEXT);
        store_truths((words_vector)((words & TEXT_LONG) != 0) & (in_one_vector ? fits : ~fits), truths + i);
    }
    for (size_t i = 0; skipped && i < count; i++)
        truths[i] &= ~skipped[i];
    return KERNEL(select_true)(truths, count, rows);
}

/* A text whose first 16 bytes may be read, however short it is. */
static inline text load_padded_text(const char *bytes, uint64_t length)
{
    static const uint64_t masks[TEXT_INLINE + 1][2] = {
#define KEEP(count) ((UINT64_C(1) << 8 * (count)) - 1)
        {0, 0},           {KEEP(1), 0},     {KEEP(2), 0},     {KEEP(3), 0},
        {KEEP(4), 0},     {KEEP(5), 0},     {KEEP(6), 0},     {KEEP(7), 0},
        {~0ULL, 0},       {~0ULL, KEEP(1)}, {~0ULL, KEEP(2)}, {~0ULL, KEEP(3)},
        {~0ULL, KEEP(4)}, {~0ULL, KEEP(5)}, {~0ULL, KEEP(6)}, {~0ULL, KEEP(7)},
#undef KEEP
    };
    uint64_t first = load_word(bytes) & masks[length & TEXT_INLINE][0];
    uint64_t second = (load_word(bytes + 8) & masks[length & TEXT_INLINE][1]) | length << TEXT_LENGTH_SHIFT;
    return choose_text(bytes, length, first, second);
}

enum {
    TEXTS_AT_ONCE = 8,
    TEXTS_OVERREAD = 128 /* bytes that may be read from the start of the last text */
};

/* Texts that all have this length, up to TEXT_INLINE. `count` is a multiple of TEXTS_AT_ONCE. */
static inline void load_even_texts(const char *bytes, uint64_t length, size_t count, int64_t *first,
                                   int64_t *second)
{
#if defined(KERNEL_AVX512)
    words_vector from =
        (words_vector){0, 1, 2, 3, 4, 5, 6, 7} * (length * 0x0101010101010101) + 0x0706050403020100;
    __mmask64 early = low_bits((unsigned)MIN(length, 8)) * 0x0101010101010101;
    __mmask64 late = low_bits((unsigned)MAX(length, 8) - 8) * 0x0101010101010101;
    words_vector lengths = (words_vector){0} + (length << TEXT_LENGTH_SHIFT);
    for (size_t i = 0; i < count; i += TEXTS_AT_ONCE, bytes += TEXTS_AT_ONCE * length) {
        __m512i low = _mm512_loadu_si512(bytes);
        __m512i high = late ? _mm512_loadu_si512(bytes + 64) : low;
        _mm512_storeu_si512(first + i, _mm512_maskz_permutex2var_epi8(early, low, (__m512i)from, high));
        *(words_vector *)(second + i) =
            late ? lengths | (words_vector)_mm512_maskz_permutex2var_epi8(
                                 late, low, (__m512i)(from + 0x0808080808080808), high)
                 : lengths;
    }
#else
    uint64_t early = low_bits(8 * (unsigned)length);
    uint64_t late = low_bits(8 * ((unsigned)MAX(length, 8) - 8));
    for (size_t i = 0; i < count; i++, bytes += length) {
        first[i] = (int64_t)(load_word(bytes) & early);
        second[i] = (int64_t)((load_word(bytes + 8) & late) | length << TEXT_LENGTH_SHIFT);
    }
#endif
}

/* Of 4 or 8 bytes, and not negative. */
SPECIALISED int64_t offset_at(const void *offsets, unsigned size, size_t index)
{
    int64_t offset = 0;
    memcpy(&offset, (const char *)offsets + index * size, size);
    return offset;
}

SPECIALISED void load_padded_texts(const char *offsets, unsigned size, const char *bytes, int64_t *first,
                                   int64_t *second)
{
#if defined(KERNEL_AVX512)
    /* Eight short texts lie within two vectors, from which one byte shuffle picks each word. */
    __m512i starts =
        size == 8 ? _mm512_loadu_si512(offsets) : _mm512_cvtepu32_epi64(_mm256_loadu_epi32(offsets));
    __m512i ends =
        size == 8 ? _mm512_loadu_si512(offsets + 8) : _mm512_cvtepu32_epi64(_mm256_loadu_epi32(offsets + 4));
    __m512i lengths = _mm512_sub_epi64(ends, starts);
    int64_t start = offset_at(offsets, size, 0);
    __mmask8 are_long = _mm512_cmpgt_epu64_mask(lengths, _mm512_set1_epi64(TEXT_INLINE));
    if (are_long == 0xff) {
        _mm512_storeu_si512(first, _mm512_add_epi64(starts, _mm512_set1_epi64((int64_t)(uintptr_t)bytes)));
        _mm512_storeu_si512(second, _mm512_or_si512(lengths, _mm512_set1_epi64(TEXT_LONG)));
        return;
    }
    if (!are_long) {
        __m512i low = _mm512_loadu_si512(bytes + start);
        __m512i high = _mm512_loadu_si512(bytes + start + 64);
        __m512i lowest_byte = _mm512_set4_epi64(0x0808080808080808, 0, 0x0808080808080808, 0);
        __m512i from = _mm512_shuffle_epi8(_mm512_sub_epi64(starts, _mm512_set1_epi64(start)), lowest_byte);
        __m512i length = _mm512_shuffle_epi8(lengths, lowest_byte);
        __m512i early = _mm512_set1_epi64(0x0706050403020100);
        __m512i late = _mm512_set1_epi64(0x0f0e0d0c0b0a0908);
        _mm512_storeu_si512(first, _mm512_maskz_permutex2var_epi8(_mm512_cmplt_epu8_mask(early, length), low,
                                                                  _mm512_add_epi8(from, early), high));
        __m512i tails = _mm512_maskz_permutex2var_epi8(_mm512_cmplt_epu8_mask(late, length), low,
                                                       _mm512_add_epi8(from, late), high);
        _mm512_storeu_si512(second, _mm512_or_si512(tails, _mm512_slli_epi64(lengths, TEXT_LENGTH_SHIFT)));
        return;
    }
#endif
    for (size_t i = 0; i < TEXTS_AT_ONCE; i++) {
        int64_t from = offset_at(offsets, size, i);
        text loaded = load_padded_text(bytes + from, (uint64_t)(offset_at(offsets, size, i + 1) - from));
        first[i] = loaded.first;
        second[i] = loaded.second;
    }
}

#if defined(KERNEL_AVX512)
static inline __m512i load_bytes(const char *bytes, size_t length)
{
    return _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)length), bytes);
}

static inline __m512i mix_bytes(__m512i bytes, size_t half)
{
    __m512i keyed = _mm512_xor_si512(bytes, _mm512_loadu_si512(XXH3_kSecret + 64 * half));
    return _mm512_add_epi64(keyed, _mm512_mul_epu32(keyed, _mm512_srli_epi64(keyed, 32)));
}
#endif

SPECIALISED uint32_t hash_long_bytes(const char *bytes, size_t length, bool in_one_vector)
{
#if defined(KERNEL_AVX512)
    if (in_one_vector || length <= 2 * ONE_VECTOR_TEXT) {
        __m512i sum = mix_bytes(in_one_vector ? load_bytes(bytes, length) : _mm512_loadu_si512(bytes), 0);
        if (!in_one_vector)
            sum = _mm512_add_epi64(_mm512_rol_epi64(sum, 23),
                                   mix_bytes(_mm512_loadu_si512(bytes + length - ONE_VECTOR_TEXT), 1));
        __m256i four = _mm256_add_epi64(_mm512_castsi512_si256(sum), _mm512_extracti64x4_epi64(sum, 1));
        __m128i two = _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
        return (uint32_t)(((uint64_t)two[0] + (uint64_t)two[1]) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    }
#endif
    (void)in_one_vector;
    return (uint32_t)XXH3_64bits(bytes, length);
}

SPECIALISED bool long_bytes_equal(const char *a, const char *b, size_t length, bool in_one_vector)
{
#if defined(KERNEL_AVX512)
    if (in_one_vector)
        return !_mm512_cmpneq_epi64_mask(load_bytes(a, length), load_bytes(b, length));
    if (length <= 2 * ONE_VECTOR_TEXT) {
        size_t last = length - ONE_VECTOR_TEXT;
        __m512i any =
            _mm512_or_si512(_mm512_xor_si512(_mm512_loadu_si512(a), _mm512_loadu_si512(b)),
                            _mm512_xor_si512(_mm512_loadu_si512(a + last), _mm512_loadu_si512(b + last)));
        return !_mm512_test_epi64_mask(any, any);
    }
#endif
    (void)in_one_vector;
    return memcmp(a, b, length) == 0;
}

#endif
