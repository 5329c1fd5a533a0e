/* The thin layer: with states.h and texts.h, all that differs between instruction sets. Loops that a compiler
 * vectorises well are left to it; these are the steps that it does not find. */
#ifndef KERNEL_SIMD_VECTOR_H
#define KERNEL_SIMD_VECTOR_H

#include "kernel/simd/functions.h"

#include <string.h>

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

#endif
