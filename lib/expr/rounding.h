/* Dropping digits. */
#ifndef EXPR_ROUNDING_H
#define EXPR_ROUNDING_H

#include "column/vector.h"

#include <math.h>

typedef enum rounding {
    ROUND_NEAREST, /* halves go away from zero */
    ROUND_TO_ZERO,
    ROUND_DOWN,
    ROUND_UP
} rounding;

/* Divides by 10^digits. */
int128 drop_digits(int128 number, unsigned digits, rounding direction);

/* The same for a batch. False if its numbers are too large for that. */
bool words_drop_digits(const vector *numbers, unsigned digits, rounding direction, size_t count,
                       int64_t *words);

/* Cutting this toward zero rounds the number. What is added is the last double below a half. */
static inline double float_with_half(double number)
{
    return number + copysign(0x1.fffffffffffffp-2, number);
}

/* C's round, without its branches. */
static inline double float_round(double number)
{
    return trunc(float_with_half(number));
}

#endif
