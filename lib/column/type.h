/* SQL types. */
#ifndef COLUMN_TYPE_H
#define COLUMN_TYPE_H

#include "base/common.h"
#include "base/error.h"

enum {
    NARROW_DIGITS = 18, /* any number of this many digits fits 64 bits */
    WIDE_DIGITS = 38,
    TYPE_NAME_SIZE = 24,
    MAX_TEXT_LENGTH = (1 << 24) - 1
};

typedef struct data_type {
    uint8_t kind; /* a cube_type */
    uint8_t
        precision; /* a decimal's digits; for an int 0, or WIDE_DIGITS if it may pass 64 bits, as sums do */
    uint8_t scale;
} data_type;

typedef struct field {
    const char *name;
    data_type type;
} field;

static inline data_type type_of(cube_type kind)
{
    return (data_type){.kind = (uint8_t)kind};
}

static inline data_type type_decimal(unsigned precision, unsigned scale)
{
    return (data_type){CUBE_DECIMAL, (uint8_t)precision, (uint8_t)scale};
}

static inline bool type_equal(data_type a, data_type b)
{
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale;
}

static inline bool type_is_exact(data_type type)
{
    return type.kind == CUBE_INT || type.kind == CUBE_DECIMAL;
}

static inline bool type_is_numeric(data_type type)
{
    return type_is_exact(type) || type.kind == CUBE_FLOAT;
}

static inline bool type_is_temporal(data_type type)
{
    return type.kind == CUBE_DATE || type.kind == CUBE_TIMESTAMP;
}

static inline bool type_may_be_wide(data_type type)
{
    return type.precision > NARROW_DIGITS;
}

/* Reads `int`, `decimal(19,4)`, `varchar(20)`, `double precision` and SQL's other usual names, in any case.
 * Fails with `status`, and suggests the nearest name. */
cube_status type_parse(span name, cube_status status, data_type *type, cube_error *error);

/* Writes the name that type_parse reads back, and returns `buffer`. */
const char *type_format(data_type type, char buffer[TYPE_NAME_SIZE]);

#endif
