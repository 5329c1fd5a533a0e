#include "expr/rows.h"

cube_status rows_skipped(const vector *arguments, size_t argument_count, evaluator *evaluator,
                         const uint8_t **skipped)
{
    size_t count = evaluator->count;
    const uint8_t *active = evaluator->active;
    TRY(vectors_nulls(arguments, argument_count, count, evaluator->scratch, skipped));
    if (!active)
        return CUBE_OK;
    uint8_t *flags;
    ALLOCATE(flags, evaluator->scratch, count);
    for (size_t i = 0; i < count; i++)
        flags[i] = !active[i];
    if (*skipped)
        kernels()->combine_truths(true, flags, *skipped, count);
    *skipped = flags;
    return CUBE_OK;
}

cube_status compute_rows(const expr *call, row_function row, const vector *arguments, evaluator *evaluator,
                         vector *result)
{
    return call->argument_count == 1 ? each_row(call, row, 1, arguments, evaluator, result)
           : call->argument_count == 2
               ? each_row(call, row, 2, arguments, evaluator, result)
               : each_row(call, row, MOST_ROW_ARGUMENTS, arguments, evaluator, result);
}

cube_status text_check_length(const expr *call, int128 length, cube_error *error)
{
    if (length > MAX_TEXT_LENGTH)
        return FAIL(error, CUBE_ERROR_QUERY, "%s would pass the limit of %d bytes in a text",
                    call->function->name, MAX_TEXT_LENGTH);
    return CUBE_OK;
}
