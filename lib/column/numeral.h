/* Numbers as they are written in decimal, and their exact or correctly rounded values. */
#ifndef COLUMN_NUMERAL_H
#define COLUMN_NUMERAL_H

#include "base/common.h"

/* The number whole.fraction times 10^exponent. Both spans hold only digits, and one may be empty. */
typedef struct numeral {
    span whole;
    span fraction;
    int32_t exponent;
    bool negative;
    bool has_exponent;
} numeral;

/* Reads all of `text`, such as -12, .5, 3. or 1.5e-7. */
bool numeral_parse(span text, numeral *written);

/* The number times 10^scale. False if that is not a whole number of at most WIDE_DIGITS digits. */
bool numeral_to_exact(const numeral *written, unsigned scale, int128 *number);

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

/* Writes the digits with no NUL, and returns how many there are. */
size_t digits_write(uint128 number, char digits[MOST_DIGITS]);

#endif
