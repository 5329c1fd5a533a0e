/* SQL's functions and operators. Each is one entry in the table of its file. */
#ifndef EXPR_FUNCTION_H
#define EXPR_FUNCTION_H

#include "expr/evaluate.h"

typedef enum null_rule {
    NULL_IF_ANY, /* just where an argument is */
    NULL_NEVER,
    NULL_SOMETIMES
} null_rule;

typedef enum aggregate_kind {
    NOT_AGGREGATE,
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    /* These need other calls beside them, or more than one step: see aggregates.h. */
    AGGREGATE_MOMENT,
    AGGREGATE_SUM_AT,
    AGGREGATE_MIN_AT,
    AGGREGATE_REGISTERS,
    AGGREGATE_QUANTILE
} aggregate_kind;

/* The option of an aggregate call. */
enum {
    CALL_DISTINCT = 1
};

/* Computes one row from arguments that are not NULL. `result` comes with the call's type and scale. A text
 * argument has 16 bytes that may be read, and those past its end are ASCII. */
typedef cube_status (*row_function)(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                    cube_value *result);

struct function {
    const char *name;
    size_t fewest; /* arguments */
    size_t most;
    /* Casts the arguments and sets the type, or else puts a simpler expression in `*replacement`. */
    cube_status (*resolve)(workspace *work, expr *call, const expr **replacement);
    /* It is computed by the first of these that it has. */
    cube_status (*test)(const expr *call, evaluator *evaluator, uint8_t **truths);
    cube_status (*compute)(const expr *call, evaluator *evaluator, vector *result);
    row_function row;
    column_facts (*facts)(const expr *call); /* if it knows more than its type and `nulls` tell */
    int variant;                             /* tells apart the entries that share these */
    null_rule nulls;
    aggregate_kind aggregate;
    bool commutes;
    bool costly;  /* worth computing once for each distinct value */
    bounds range; /* of its words, if min < max */

    /* For resolve_by_signature. Arguments past those listed have the last type. */
    uint8_t takes[6];
    uint8_t gives;
    const void *detail; /* what the entry's own functions make of it */
};

/* Each ends with an entry that has no name. */
extern const function aggregate_functions[];
extern const function arithmetic_functions[];
extern const function bit_functions[];
extern const function choice_functions[];
extern const function comparison_functions[];
extern const function date_functions[];
extern const function date_arithmetic_functions[];
extern const function date_format_functions[];
extern const function like_functions[];
extern const function logic_functions[];
extern const function math_functions[];
extern const function regexp_functions[];
extern const function rounding_functions[];
extern const function surroundings_functions[];
extern const function text_functions[];
extern const function text_edit_functions[];

/* `name` is in lower case, and may be another name of the function. */
cube_status function_find(const char *name, const function **found, cube_error *error);

/* expr_finish_call, with a copy of these arguments. */
cube_status expr_copy_call(workspace *work, expr call, const expr *const *arguments, size_t count,
                           const expr **made);

bool is_aggregate_name(const char *name);

/* Makes a bool of every `step`th of the first `count` arguments. */
cube_status function_take_conditions(workspace *work, expr *call, size_t count, size_t step);

/* Fails with a message that names the function and its arguments' types. */
cube_status function_mismatch(const expr *call, cube_error *error);

/* Fails with a message that shows the arguments for which the result does not fit its type. */
cube_status function_overflow(const expr *call, const cube_value *arguments, cube_error *error);

/* Casts an argument that is NULL, a number that is wanted as a float, a date or timestamp that is wanted as
 * the other, or a text constant that is wanted as either. Any other type than `wanted` is a mismatch. */
cube_status function_take(workspace *work, expr *call, size_t argument, cube_type wanted);

/* The same, for an argument that may be a date or a timestamp. */
cube_status function_take_moment(workspace *work, expr *call, size_t argument);

/* Gives an argument that must be a text constant, such as a unit or a format; `role` says which. */
cube_status function_take_word(workspace *work, const expr *call, size_t argument, const char *role,
                               const char **word);

/* The `resolve` of a function whose entry has `takes` and `gives`. */
cube_status resolve_by_signature(workspace *work, expr *call, const expr **replacement);

static inline span value_span(const cube_value *value)
{
    return (span){value->text, value->length};
}

#endif
