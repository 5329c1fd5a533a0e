/* The state behind variances and covariances: sums of deviations from an origin that follows the mean. Large
 * values thus cancel before they are squared, and equal ones cancel exactly. */
#ifndef KERNEL_MOMENTS_H
#define KERNEL_MOMENTS_H

#include "kernel/kernel.h"

/* A state's words. The count is an integer and the others are floats. Zeros are a state of no rows. */
enum {
    MOMENT_COUNT,
    MOMENT_ORIGIN,
    MOMENT_SUM,
    MOMENT_SQUARES,
    MOMENT_OTHER_ORIGIN, /* from here on, only with a second variable */
    MOMENT_OTHER_SUM,
    MOMENT_OTHER_SQUARES,
    MOMENT_PRODUCTS,
    MOMENTS_OF_ONE = MOMENT_OTHER_ORIGIN,
    MOMENTS_OF_TWO = MOMENT_PRODUCTS + 1
};

/* The kernel's merge_moments, for a caller that reads nothing ahead. */
static inline void moments_merge(int64_t *states, size_t step, size_t word_count,
                                 const int64_t *const *inputs, const uint32_t *offsets, size_t count)
{
    kernels()->merge_moments(states, step, word_count, inputs, offsets, count, NULL);
}

#endif
