/* The bits of 64-bit integers, in two's complement. */
#include "expr/rows.h"

#include <inttypes.h>

enum {
    BIT_AND,
    BIT_OR,
    BIT_XOR,
    BIT_NOT,
    SHIFT_LEFT,
    SHIFT_RIGHT
};

/* As in DuckDB, a shift to the right by no number of bits that there is gives 0. */
static cube_status bits_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                            cube_value *result)
{
    int operation = call->function->variant;
    int64_t a = arguments[0].integer;
    int64_t b = arguments[1].integer;
    if (operation < SHIFT_LEFT)
        result->integer = operation == BIT_AND   ? a & b
                          : operation == BIT_OR  ? a | b
                          : operation == BIT_XOR ? a ^ b
                                                 : ~a;
    else if (operation == SHIFT_RIGHT)
        result->integer = (uint64_t)b < 64 ? a >> b : 0;
    else if (a < 0 || b < 0 || (a && b > 63 - (int64_t)bit_width((uint64_t)a)))
        return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                    "cannot shift %" PRId64 " left by %" PRId64
                    "; neither may be negative, and the result must fit an int",
                    a, b);
    else
        result->integer = a ? a << b : 0;
    return CUBE_OK;
}

BY_ROWS(bits, 2)

const function bit_functions[] = {
    ROW_FUNCTION("&", 2, 2, bits_rows, BIT_AND, CUBE_INT, CUBE_INT),
    ROW_FUNCTION("|", 2, 2, bits_rows, BIT_OR, CUBE_INT, CUBE_INT),
    ROW_FUNCTION("xor", 2, 2, bits_rows, BIT_XOR, CUBE_INT, CUBE_INT),
    ROW_FUNCTION("~", 1, 1, bits_rows, BIT_NOT, CUBE_INT, CUBE_INT),
    ROW_FUNCTION("<<", 2, 2, bits_rows, SHIFT_LEFT, CUBE_INT, CUBE_INT),
    ROW_FUNCTION(">>", 2, 2, bits_rows, SHIFT_RIGHT, CUBE_INT, CUBE_INT),
    {0},
};
