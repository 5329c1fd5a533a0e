/* The thin layer for a group's state: several lanes of one row, in one vector. */
#ifndef KERNEL_SIMD_STATES_H
#define KERNEL_SIMD_STATES_H

#include "kernel/simd/vector.h"

#if VECTOR_WORDS > 4
#define STATE_WORDS 4
#else
#define STATE_WORDS VECTOR_WORDS
#endif

typedef uint64_t state_vector __attribute__((vector_size(8 * STATE_WORDS), aligned(8)));
typedef double state_floats __attribute__((vector_size(8 * STATE_WORDS), aligned(8)));

/* These two touch no word past the lanes, which may be another thread's. */
SPECIALISED state_vector load_state(const int64_t *state, size_t lanes)
{
#if STATE_WORDS == 4
    if (lanes < 4) {
        __m256i pair = _mm256_zextsi128_si256(_mm_loadu_si128((const void *)state));
        return (state_vector)(lanes == 2 ? pair
                                         : _mm256_blend_epi32(pair, _mm256_set1_epi64x(state[2]), 0x30));
    }
#endif
    (void)lanes;
    return *(const state_vector *)state;
}

SPECIALISED void store_state(int64_t *state, size_t lanes, state_vector words)
{
#if STATE_WORDS == 4
    if (lanes < 4) {
        _mm_storeu_si128((void *)state, _mm256_castsi256_si128((__m256i)words));
        if (lanes == 3)
            _mm_storel_epi64((void *)(state + 2), _mm256_extracti128_si256((__m256i)words, 1));
        return;
    }
#endif
    (void)lanes;
    *(state_vector *)state = words;
}

static inline state_vector load_halves(const int32_t *halves)
{
#if defined(KERNEL_AVX512)
    return (state_vector)_mm256_cvtepi32_epi64(_mm_loadu_si128((const void *)halves));
#else
    return widen_halves(halves);
#endif
}

/* From a vector for each lane to one for each row. Words past the lanes are left as they fall. */
SPECIALISED void transpose(state_vector *vectors, size_t lanes)
{
#if STATE_WORDS == 4
    __m256i *own = (__m256i *)vectors;
    __m256i even = _mm256_unpacklo_epi64(own[0], own[1]);
    __m256i odd = _mm256_unpackhi_epi64(own[0], own[1]);
    __m256i later_even = lanes == 2 ? even : lanes == 3 ? own[2] : _mm256_unpacklo_epi64(own[2], own[3]);
    __m256i later_odd = lanes == 2 ? odd : _mm256_unpackhi_epi64(own[2], own[lanes - 1]);
    own[0] = lanes == 2 ? even : _mm256_inserti128_si256(even, _mm256_castsi256_si128(later_even), 1);
    own[1] = lanes == 2 ? odd : _mm256_inserti128_si256(odd, _mm256_castsi256_si128(later_odd), 1);
    own[2] = _mm256_permute2x128_si256(even, later_even, 0x31);
    own[3] = _mm256_permute2x128_si256(odd, later_odd, 0x31);
#elif STATE_WORDS == 2
    state_vector first = {vectors[0][0], vectors[1][0]};
    vectors[1] = (state_vector){vectors[0][1], vectors[1][1]};
    vectors[0] = first;
#endif
    (void)vectors;
    (void)lanes;
}

/* These two compute in the lanes of the mask, and give `other` in the rest. */
#if defined(KERNEL_AVX512)
typedef __mmask8 lane_mask;

static inline lane_mask mask_of_lanes(unsigned bits)
{
    return (lane_mask)bits;
}

static inline state_vector add_floats_in(lane_mask mask, state_vector a, state_vector b, state_vector other)
{
    return (state_vector)_mm256_mask_add_pd((__m256d)other, mask, (__m256d)a, (__m256d)b);
}

static inline state_vector take_greater_in(lane_mask mask, state_vector a, state_vector b, state_vector other)
{
    return (state_vector)_mm256_mask_max_epu64((__m256i)other, mask, (__m256i)a, (__m256i)b);
}
#else
typedef state_vector lane_mask;

static inline lane_mask mask_of_lanes(unsigned bits)
{
    lane_mask mask = {0};
    for (size_t lane = 0; lane < STATE_WORDS; lane++)
        mask[lane] = -(uint64_t)(bits >> lane & 1);
    return mask;
}

static inline state_vector choose_lanes(lane_mask mask, state_vector chosen, state_vector other)
{
#if defined(KERNEL_AVX2)
    return (state_vector)_mm256_blendv_pd((__m256d)other, (__m256d)chosen, (__m256d)mask);
#else
    return (chosen & mask) | (other & ~mask);
#endif
}

/* The other lanes are cleared first: read as floats they may be subnormal, which some processors add slowly.
 */
static inline state_vector add_floats_in(lane_mask mask, state_vector a, state_vector b, state_vector other)
{
    return choose_lanes(mask, (state_vector)((state_floats)(a & mask) + (state_floats)(b & mask)), other);
}

static inline state_vector take_greater_in(lane_mask mask, state_vector a, state_vector b, state_vector other)
{
    return choose_lanes(mask, choose_lanes((lane_mask)(a > b), a, b), other);
}
#endif

#endif
