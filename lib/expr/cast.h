/* Changing a value's type. */
#ifndef EXPR_CAST_H
#define EXPR_CAST_H

#include "column/value.h"
#include "expr/expr.h"

typedef enum cast_mode {
    CAST_ROUNDING, /* as SQL's CAST */
    CAST_EXACT,    /* a value that would change is an error */
    CAST_OR_NULL,  /* as TRY_CAST: a value that CAST would refuse gives NULL */
    CAST_LOSSLESS  /* as CAST_EXACT, and a decimal may not lose digits to a float either */
} cast_mode;

cube_status expr_cast(workspace *work, const expr *value, data_type type, cast_mode mode, const expr **made);

/* An exact cast whose failures name the field. */
cube_status expr_cast_to_field(workspace *work, const expr *value, const field *field, const expr **made);

/* The same for values that are stored, which must read as they did. */
cube_status expr_widen_to_field(workspace *work, const expr *value, const field *field, const expr **made);

/* Casts without changing what the words mean, so a number may keep a type that is narrower than `type`. */
cube_status expr_promote(workspace *work, const expr **value, data_type type);

/* An exact number's type as a decimal. */
data_type decimal_type_of(const expr *number);

/* The type that holds the values of both. False if there is none. */
bool common_type(data_type a, data_type b, data_type *common);

/* Promotes every `step`th expression to their common type, which a text constant takes from the others. */
cube_status expr_unify(workspace *work, const expr **values, size_t count, size_t step, data_type *common);

/* Whether it may stand where a number is wanted. */
static inline bool expr_is_number(const expr *value)
{
    return type_is_numeric(value->type) || value->type.kind == CUBE_NULL;
}

static inline int128 value_exact(const cube_value *value)
{
    return wide_join(value->integer, value->carry);
}

/* Sets an int or a decimal. False if the number does not fit the type. */
static inline bool value_set_exact(cube_value *value, int128 number, data_type type)
{
    value->integer = (int64_t)number;
    value->carry = wide_carry(number);
    if (type.kind == CUBE_DECIMAL)
        return number < power_of_ten(type.precision) && number > -power_of_ten(type.precision);
    /* The greatest 2^63 numbers would need a carry past 64 bits. */
    return value->carry == 0 || (type_may_be_wide(type) && (value->carry > 0) == (number > 0));
}

#endif
