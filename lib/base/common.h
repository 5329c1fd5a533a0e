/* Small things that every folder uses. */
#ifndef BASE_COMMON_H
#define BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For a loop that is written once and compiled for each constant that its callers pass. */
#define SPECIALISED static inline __attribute__((always_inline))

/* Bytes that need not end in a NUL. Print with "%.*s" and SPAN_ARGUMENTS. */
typedef struct span {
    const char *data;
    size_t length;
} span;

#define SPAN_ARGUMENTS(text) (int)MIN((text).length, 200), (text).data

/* How many bits hold `value`: 0 for 0. */
static inline unsigned bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t low_bits(unsigned count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

static inline size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

#endif
