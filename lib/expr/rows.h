/* Computing a call row by row. */
#ifndef EXPR_ROWS_H
#define EXPR_ROWS_H

#include "expr/function.h"

enum {
    MOST_ROW_ARGUMENTS = 6,
    UNCOUNTED_BYTES = 256 /* in a row: too few to delay a cancellation */
};

/* Flags the rows that have a NULL argument or do not matter, or gives NULL if there can be none. */
cube_status rows_skipped(const vector *arguments, size_t argument_count, evaluator *evaluator,
                         const uint8_t **skipped);

/* `row` reads at most `most` arguments. Where it and `row` are constants, the values stay in registers. */
SPECIALISED cube_status each_row(const expr *call, row_function row, size_t most, const vector *arguments,
                                 evaluator *evaluator, vector *result)
{
    const uint8_t *skipped;
    vector_buffer allocated;
    TRY(rows_skipped(arguments, call->argument_count, evaluator, &skipped));
    TRY(buffer_allocate(&allocated, evaluator->count, true, true, evaluator->scratch));
    const vector_buffer buffer = allocated;
    const data_type type = call->type;
    vector columns[MOST_ROW_ARGUMENTS];
    data_type types[MOST_ROW_ARGUMENTS];
    for (size_t a = 0; a < most; a++) {
        size_t given = a < call->argument_count ? a : 0;
        columns[a] = (vector){.words = arguments[given].words, .seconds = arguments[given].seconds};
        types[a] = call->arguments[given]->type;
    }
    for (size_t i = 0, count = evaluator->count; i < count; i++) {
        if (skipped && skipped[i]) {
            buffer_set(&buffer, i, &(cube_value){.type = CUBE_NULL});
            continue;
        }
        cube_value values[MOST_ROW_ARGUMENTS];
        text rooms[MOST_ROW_ARGUMENTS];
#pragma GCC unroll 6
        for (size_t a = 0; a < most; a++)
            values[a] = vector_value(&columns[a], types[a], i, &rooms[a]);
        cube_value value = {.type = type.kind, .scale = type.scale};
        TRY(row(call, values, evaluator, &value));
        if (UNLIKELY(values[0].length + value.length > UNCOUNTED_BYTES))
            TRY(evaluator_spend(evaluator, values[0].length + value.length));
        buffer_set(&buffer, i, &value);
    }
    *result = buffer_finish(&allocated, type, evaluator->count);
    return CUBE_OK;
}

/* Defines name_rows, a `compute` that has name_row compiled into its loop. */
#define BY_ROWS(name, most)                                                                         \
    __attribute__((flatten)) static cube_status name##_rows(const expr *call, evaluator *evaluator, \
                                                            vector *result)                         \
    {                                                                                               \
        vector arguments[most];                                                                     \
        TRY(expr_evaluate_arguments(call, evaluator, arguments));                                   \
        return each_row(call, name##_row, most, arguments, evaluator, result);                      \
    }

/* The entry of such a function. It ends with the types that it takes. */
#define ROW_FUNCTION(name, fewest, most, rows, which, result, ...)                                       \
    {                                                                                                    \
        name, fewest, most, resolve_by_signature, .compute = (rows), .variant = (which), .costly = true, \
                                                  .gives = (result), .takes = {                          \
                                                      __VA_ARGS__                                        \
                                                  }                                                      \
    }

/* The same loop for any function, where speed matters less than size. */
cube_status compute_rows(const expr *call, row_function row, const vector *arguments, evaluator *evaluator,
                         vector *result);

/* Fails if the call's result would be longer than a text can be. */
cube_status text_check_length(const expr *call, int128 length, cube_error *error);

/* Checks the length, and gives a row function's result room for it. */
static inline cube_status result_reserve_text(const expr *call, evaluator *evaluator, int128 length,
                                              cube_value *result, char **bytes)
{
    TRY(length > MAX_TEXT_LENGTH ? text_check_length(call, length, evaluator->error) : CUBE_OK);
    ALLOCATE(*bytes, evaluator->scratch, (size_t)length);
    result->text = *bytes;
    result->length = (size_t)length;
    return CUBE_OK;
}

#endif
