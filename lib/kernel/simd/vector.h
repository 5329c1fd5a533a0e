/* The thin layer: all that differs between instruction sets. Loops that a compiler vectorises well are left
 * to it; these are the steps that it does not find. */
#ifndef KERNEL_SIMD_VECTOR_H
#define KERNEL_SIMD_VECTOR_H

#include "kernel/simd/functions.h"
#include "kernel/text.h"

#include <string.h>
#include <xxhash.h>

#if defined(KERNEL_AVX512) || defined(KERNEL_AVX2)
#include <immintrin.h>
#elif defined(KERNEL_NEON)
#include <arm_neon.h>
#endif

#if defined(KERNEL_AVX512)
#define VECTOR_WORDS 8
#elif defined(KERNEL_AVX2)
#define VECTOR_WORDS 4
#elif defined(KERNEL_NEON)
#define VECTOR_WORDS 2
#else
#define VECTOR_WORDS 1
#endif

/* Words side by side, at any address. C's operators work on each. */
typedef uint64_t words_vector __attribute__((vector_size(8 * VECTOR_WORDS), aligned(8)));
typedef uint8_t bytes_vector __attribute__((vector_size(8 * VECTOR_WORDS), aligned(8)));
typedef double floats_vector __attribute__((vector_size(8 * VECTOR_WORDS), aligned(8)));

static inline uint64_t load_word(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline words_vector widen_halves(const int32_t *halves)
{
#if defined(KERNEL_AVX512)
    return (words_vector)_mm512_cvtepi32_epi64(_mm256_loadu_si256((const void *)halves));
#elif defined(KERNEL_AVX2)
    return (words_vector)_mm256_cvtepi32_epi64(_mm_loadu_si128((const void *)halves));
#else
    words_vector words = {0};
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        words[i] = (uint64_t)halves[i];
    return words;
#endif
}

/* The 64 bits from `shift` on, of each lane's high and low word taken together. */
static inline words_vector funnel_right(words_vector low, words_vector high, uint64_t shift)
{
#if defined(KERNEL_AVX512)
    return (words_vector)_mm512_shrdv_epi64((__m512i)low, (__m512i)high, _mm512_set1_epi64((int64_t)shift));
#else
    return low >> shift | high << 1 << (63 - shift);
#endif
}

/* The full products of the lanes' low halves. */
static inline words_vector multiply_halves(words_vector a, uint32_t b)
{
#if defined(KERNEL_AVX512)
    return (words_vector)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64(b));
#elif defined(KERNEL_AVX2)
    return (words_vector)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x(b));
#else
    return (a & UINT32_MAX) * b;
#endif
}

static inline words_vector pick_byte(words_vector words, unsigned place)
{
#if defined(KERNEL_AVX512)
    return (words_vector)_mm512_maskz_multishift_epi64_epi8(
        0x0101010101010101, _mm512_set1_epi8((char)(8 * place)), (__m512i)words);
#else
    return words >> 8 * place & UINT8_MAX;
#endif
}

static inline words_vector gather_words(const uint64_t *words, words_vector places)
{
#if defined(KERNEL_AVX512)
    return (words_vector)_mm512_i64gather_epi64((__m512i)places, words, sizeof *words);
#else
    words_vector gathered = {0};
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        gathered[i] = words[places[i]];
    return gathered;
#endif
}

static inline bool any_bit(words_vector lanes)
{
#if defined(KERNEL_AVX512)
    return _mm512_test_epi64_mask((__m512i)lanes, (__m512i)lanes);
#else
    uint64_t bits = 0;
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        bits |= lanes[i];
    return bits != 0;
#endif
}

/* Bit i is set where (slots[i] ^ tag) <= limit, for a bucket's 16 slots. */
static inline unsigned bucket_match(const uint32_t *slots, uint32_t tag, uint32_t limit)
{
#if defined(KERNEL_AVX512)
    __m512i rest = _mm512_xor_si512(_mm512_load_si512(slots), _mm512_set1_epi32((int)tag));
    __mmask16 matches = _mm512_cmple_epu32_mask(rest, _mm512_set1_epi32((int)limit));
    __asm__("" : "+k"(matches)); /* else GCC 12 may spill 16 bits of the widened mask, and read back 32 */
    return matches;
#elif defined(KERNEL_AVX2)
    unsigned matches = 0;
    for (size_t half = 0; half < 2; half++) {
        __m256i tags = _mm256_andnot_si256(_mm256_set1_epi32((int)limit),
                                           _mm256_load_si256((const __m256i *)slots + half));
        __m256i equal = _mm256_cmpeq_epi32(tags, _mm256_set1_epi32((int)tag));
        matches |= (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(equal)) << 8 * half;
    }
    return matches;
#elif defined(KERNEL_NEON)
    uint32x4_t matches = vdupq_n_u32(0);
    for (size_t quarter = 0; quarter < 4; quarter++) {
        uint32x4_t rest = veorq_u32(vld1q_u32(slots + 4 * quarter), vdupq_n_u32(tag));
        uint32x4_t bits = (uint32x4_t){1, 2, 4, 8} << (uint32_t)(4 * quarter);
        matches = vorrq_u32(matches, vandq_u32(vcleq_u32(rest, vdupq_n_u32(limit)), bits));
    }
    return vaddvq_u32(matches);
#else
    unsigned matches = 0;
    for (unsigned slot = 0; slot < 16; slot++)
        matches |= (unsigned)((slots[slot] ^ tag) <= limit) << slot;
    return matches;
#endif
}

/* Bit i is set where truths[i] is TRUTH_TRUE, for 64 of them. */
static inline uint64_t true_bits(const uint8_t *truths)
{
#if defined(KERNEL_AVX512)
    return _mm512_test_epi8_mask(_mm512_loadu_si512(truths), _mm512_set1_epi8(TRUTH_TRUE));
#elif defined(KERNEL_AVX2)
    uint32_t low =
        (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(_mm256_loadu_si256((const void *)truths), 6));
    uint32_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(_mm256_loadu_si256((const void *)(truths + 32)), 6));
    return (uint64_t)high << 32 | low;
#else
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8)
        bits |=
            ((load_word(truths + i) >> 1 & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080)) >>
            56 << i;
    return bits;
#endif
}

/* Sets flags[i] to bit i, for 64 of them. */
static inline void spread_bits(uint64_t bits, uint8_t *flags)
{
#if defined(KERNEL_AVX512)
    _mm512_storeu_si512(flags, _mm512_maskz_set1_epi8(bits, 1));
#else
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t own = (bits >> i & 0xff) * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);
        uint64_t ones = (own + UINT64_C(0x7f7f7f7f7f7f7f7f)) >> 7 & UINT64_C(0x0101010101010101);
        memcpy(flags + i, &ones, sizeof ones);
    }
#endif
}

/* Writes first + i for each set bit i, and perhaps 16 numbers more. Returns how many bits were set. */
static inline size_t list_bits(uint64_t bits, uint32_t first, uint32_t *rows)
{
    size_t count = 0;
#if defined(KERNEL_AVX512)
    __m512i numbers =
        _mm512_add_epi32(_mm512_set1_epi32((int)first),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    for (unsigned quarter = 0; quarter < 4; quarter++, bits >>= 16) {
        _mm512_storeu_si512(rows + count, _mm512_maskz_compress_epi32((__mmask16)bits, numbers));
        count += (size_t)__builtin_popcount((uint16_t)bits);
        numbers = _mm512_add_epi32(numbers, _mm512_set1_epi32(16));
    }
#else
    for (; bits; bits &= bits - 1)
        rows[count++] = first + (uint32_t)__builtin_ctzll(bits);
#endif
    return count;
}

/* Copies the words whose bits are set, of `count` up to 64, and may write 8 more. */
static inline void compress_words(const int64_t *words, uint64_t bits, size_t count, int64_t *kept)
{
#if defined(KERNEL_AVX512)
    for (size_t i = 0; i < count; i += 8, bits >>= 8) {
        _mm512_storeu_si512(kept, _mm512_maskz_compress_epi64((__mmask8)bits, _mm512_loadu_si512(words + i)));
        kept += __builtin_popcount((uint8_t)bits);
    }
#else
    for (size_t i = 0; i < count; i++, bits >>= 1) {
        *kept = words[i];
        kept += bits & 1;
    }
#endif
}

/* The same for 64 bytes, and may write as many. */
static inline void compress_bytes(const uint8_t *bytes, uint64_t bits, uint8_t *kept)
{
#if defined(KERNEL_AVX512)
    _mm512_storeu_si512(kept, _mm512_maskz_compress_epi8(bits, _mm512_loadu_si512(bytes)));
#else
    for (size_t i = 0; i < 64; i++, bits >>= 1) {
        *kept = bytes[i];
        kept += bits & 1;
    }
#endif
}

/* Sets truths[i] from the lanes of a vector comparison, which are all ones or all zeros. */
static inline void store_truths(words_vector lanes, uint8_t *truths)
{
#if defined(KERNEL_AVX512)
    _mm_storel_epi64((void *)truths, _mm_maskz_set1_epi8(_mm512_movepi64_mask((__m512i)lanes), TRUTH_TRUE));
#elif defined(KERNEL_AVX2)
    uint32_t bytes = ((uint32_t)_mm256_movemask_pd((__m256d)lanes) * 0x204081U & 0x01010101U) * TRUTH_TRUE;
    memcpy(truths, &bytes, sizeof bytes);
#else
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        truths[i] = (uint8_t)(lanes[i] & TRUTH_TRUE);
#endif
}

/* All ones in each lane whose flag is 0. */
static inline words_vector unflagged_lanes(const uint8_t *flags)
{
#if defined(KERNEL_AVX512)
    return (words_vector)_mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)flags)) - 1;
#elif defined(KERNEL_AVX2)
    return (words_vector)_mm256_cvtepu8_epi64(_mm_loadu_si32(flags)) - 1;
#else
    words_vector lanes = {0};
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        lanes[i] = flags[i];
    return lanes - 1;
#endif
}

/* Replaces each number by the sum up to and with it. May touch 16 numbers more. */
static inline void running_sum(uint32_t *numbers, size_t count)
{
#if defined(KERNEL_AVX512)
    __m512i zero = _mm512_setzero_si512();
    __m512i total = zero;
    for (size_t i = 0; i < count; i += 16) {
        __m512i sums = _mm512_loadu_si512(numbers + i);
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 15));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 14));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 12));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 8));
        _mm512_storeu_si512(numbers + i, _mm512_add_epi32(sums, total));
        total = _mm512_add_epi32(total, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), sums));
    }
#else
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        numbers[i] = total += numbers[i];
#endif
}

/* The long form, or else the two words. Short and long texts often mix, so it takes no branch. */
static inline text choose_text(const char *bytes, uint64_t length, uint64_t first, uint64_t second)
{
    uint64_t is_long = -(uint64_t)(length > TEXT_INLINE);
    return (text){(int64_t)(((uintptr_t)bytes & is_long) | (first & ~is_long)),
                  (int64_t)(((TEXT_LONG | length) & is_long) | (second & ~is_long))};
}

/* Lists the rows of a batch whose texts are long, and returns how many there are. */
static inline size_t list_long_texts(const int64_t *second, size_t count, uint32_t *rows)
{
    _Alignas(64) uint8_t truths[BATCH_ROWS];
    KERNEL(compare_range)(second, (bounds){TEXT_LONG, INT64_MAX}, count, truths);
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
/* Bytes 64 * half on, of `length` up to 128, and then zeros. */
static inline __m512i load_text_half(const char *bytes, size_t length, size_t half)
{
    size_t skipped = half * ((length - 1) & 64); /* even an empty load would fetch its cache line */
    size_t own = half ? (length - 64) & -(skipped / 64) : length;
    return _mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)own), bytes + skipped);
}
#endif

/* Lengths vary from row to row, so where they can, these two take no branch on them. */
SPECIALISED uint32_t hash_long_bytes(const char *bytes, size_t length)
{
#if defined(KERNEL_AVX512)
    if (length <= 128) {
        __m512i sum = _mm512_setzero_si512();
        for (size_t half = 0; half < 2; half++) {
            __m512i keyed = _mm512_xor_si512(load_text_half(bytes, length, half),
                                             _mm512_loadu_si512(XXH3_kSecret + 64 * half));
            sum = _mm512_add_epi64(
                _mm512_rol_epi64(sum, 23),
                _mm512_add_epi64(keyed, _mm512_mul_epu32(keyed, _mm512_srli_epi64(keyed, 32))));
        }
        words_vector total = (words_vector)sum;
        total += (words_vector)_mm512_alignr_epi64(sum, sum, 4);
        total += (words_vector)_mm512_alignr_epi64((__m512i)total, (__m512i)total, 2);
        return (uint32_t)((total[0] + total[1]) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    }
#endif
    return (uint32_t)XXH3_64bits(bytes, length);
}

static inline bool long_bytes_equal(const char *a, const char *b, size_t length)
{
#if defined(KERNEL_AVX512)
    if (length <= 128) {
        __m512i early = _mm512_xor_si512(load_text_half(a, length, 0), load_text_half(b, length, 0));
        __m512i any = _mm512_or_si512(
            early, _mm512_xor_si512(load_text_half(a, length, 1), load_text_half(b, length, 1)));
        return !_mm512_test_epi64_mask(any, any);
    }
#endif
    return memcmp(a, b, length) == 0;
}

#endif
