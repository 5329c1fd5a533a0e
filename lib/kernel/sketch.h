/* The maps behind the approximate aggregates. Cubes store what they give, so they must never change. */
#ifndef KERNEL_SKETCH_H
#define KERNEL_SKETCH_H

#include "base/common.h"

enum {
    REGISTERS = (1 << 14) - 1, /* with NULL, a key of 14 bits; the standard error is 1.04 / sqrt(this) */
    GREATEST_RANK = 33,
    FILLED_SHIFT = 46, /* a sum of terms counts the registers here, and adds their weights below */
    BUCKET_SHIFT = 46, /* the bits of a float that its bucket drops */
    INFINITE_BUCKET = 0x7ff << (52 - BUCKET_SHIFT)
};

/* The finaliser of SplitMix64. */
static inline uint64_t scramble(uint64_t word)
{
    word += UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

#endif
