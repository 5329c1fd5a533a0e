/* Numbers as they are written in decimal, and their exact or correctly rounded values. */
#ifndef COLUMN_NUMERAL_H
#define COLUMN_NUMERAL_H

#include "column/type.h"

/* The number whole.fraction times 10^exponent. Both spans hold only digits, and one may be empty. */
typedef struct numeral {
    span whole;
    span fraction;
    uint64_t digits; /* of both, as one number, unless there are more than NARROW_DIGITS */
    int32_t exponent;
    bool negative;
    bool has_exponent;
} numeral;

/* Whether it is just `digits`, with a sign and a point. */
static inline bool numeral_is_short(const numeral *written)
{
    return written->whole.length + written->fraction.length <= NARROW_DIGITS && written->exponent == 0;
}

/* Reads all of `text`, such as -12, .5, 3. or 1.5e-7. */
bool numeral_parse(span text, numeral *written);

/* The number times 10^scale. False if that is not a whole number of at most WIDE_DIGITS digits. */
bool numeral_to_exact(const numeral *written, unsigned scale, int128 *number);

/* The same, but it rounds to a whole number, with halves away from zero. */
bool numeral_round(const numeral *written, unsigned scale, int128 *number);

/* The nearest double, which is infinite past the largest. */
double numeral_to_float(const numeral *written);

/* The double nearest to digits times 10^exponent. */
double float_from_digits(uint128 digits, int exponent);

/* The fewest digits, with their exponent, that float_from_digits reads back as `real`, which is finite and
 * not negative. */
uint64_t float_shortest_digits(double real, int *exponent);

enum {
    MOST_DIGITS = 39 /* of a 128-bit number */
};

/* 1 for 0. */
size_t digits_count(uint64_t number);

/* These write no NUL, and return the end. This one writes the last `count` digits, with leading zeros. */
static inline char *digits_write_exactly(char *out, uint64_t number, size_t count)
{
    char *next = out + count;
    for (; next - out >= 2; number /= 100) {
        unsigned pair = (unsigned)(number % 100);
        *--next = (char)('0' + pair % 10);
        *--next = (char)('0' + pair / 10);
    }
    if (next > out)
        *out = (char)('0' + number % 10);
    return out + count;
}

/* All the digits, and leading zeros until there are `fewest`. */
char *digits_write(char *out, uint128 number, size_t fewest);

#endif
