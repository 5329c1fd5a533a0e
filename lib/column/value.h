/* Single values: exact numbers, and reading and writing them as text, whatever the locale. */
#ifndef COLUMN_VALUE_H
#define COLUMN_VALUE_H

#include "column/type.h"

/* An exact number is a signed low word and a carry, which is 0 whenever the number fits 64 bits. */
static inline int128 wide_join(int64_t low, int64_t carry)
{
    return (int128)(((uint128)(uint64_t)carry << 64) + (uint128)(int128)low);
}

static inline int64_t wide_carry(int128 number)
{
    return (int64_t)(((uint128)number - (uint128)(int128)(int64_t)number) >> 64);
}

extern const int128 powers_of_ten[WIDE_DIGITS + 1];

static inline int128 power_of_ten(unsigned exponent)
{
    return powers_of_ten[exponent];
}

/* The double nearest to number / 10^scale. */
double decimal_to_float(int128 number, unsigned scale);

/* Reads all of `text`, less surrounding spaces, as a value of `type`, in SQL's and ISO 8601's spellings.
 * False if it is none, or does not fit the type exactly. A timestamp with an offset is converted to UTC. A
 * text value points into `text`, spaces and all. */
bool value_parse(span text, data_type type, cube_value *value);

/* Reads a number such as 12, -0.50 or .5 at the scale that it is written with. False past WIDE_DIGITS. */
bool value_parse_decimal(span text, cube_value *value);

enum {
    VALUE_TEXT_SIZE = 64
};

/* The value as DuckDB's cast to text writes it, in `buffer` or, for a text, where it is. NULL is empty. */
span value_format(const cube_value *value, char buffer[VALUE_TEXT_SIZE]);

#endif
