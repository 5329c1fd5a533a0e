/* Arithmetic. Exact numbers are computed in 64 bits where their magnitudes prove that they fit, and else row
 * by row in 128, with checks. */
#include "column/value.h"
#include "expr/cast.h"
#include "expr/rows.h"

#include <math.h>

enum {
    QUOTIENT = ARITHMETIC_DIVIDE + 1,
    REMAINDER
};

static cube_status type_product(workspace *work, expr *call)
{
    data_type a = decimal_type_of(call->arguments[0]);
    data_type b = decimal_type_of(call->arguments[1]);
    if (a.scale + b.scale > WIDE_DIGITS)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "the product would have more than %d digits after the point; CAST a factor to fewer",
                    WIDE_DIGITS);
    call->type = type_decimal((unsigned)MIN(a.precision + b.precision, WIDE_DIGITS), a.scale + b.scale);
    return CUBE_OK;
}

static cube_status resolve_dates(workspace *work, expr *call, const expr **replacement)
{
    int operation = call->function->variant;
    bool swapped = operation == ARITHMETIC_ADD && call->arguments[1]->type.kind == CUBE_DATE;
    const expr *date = call->arguments[swapped];
    const expr *other = call->arguments[!swapped];
    if (operation == ARITHMETIC_SUBTRACT && type_is_temporal(date->type) && type_is_temporal(other->type) &&
        (date->type.kind == CUBE_TIMESTAMP || other->type.kind == CUBE_TIMESTAMP))
        return FAIL(
            work->error, CUBE_ERROR_QUERY,
            "the time between two timestamps needs a unit; write extract(epoch FROM a - b) for seconds, "
            "extract(day FROM a - b), or timestampdiff(unit, b, a)");
    if (date->type.kind != CUBE_DATE || operation > ARITHMETIC_SUBTRACT)
        return function_mismatch(call, work->error);
    call->type = type_of(CUBE_INT);
    if (operation == ARITHMETIC_SUBTRACT && other->type.kind == CUBE_DATE)
        return CUBE_OK;
    if (other->type.kind != CUBE_INT && other->type.kind != CUBE_NULL)
        return function_mismatch(call, work->error);
    if (operation == ARITHMETIC_SUBTRACT)
        TRY(expr_unary(work, "negate", other, &other));
    return expr_binary(work, "add days", date, other, replacement);
}

static cube_status resolve_binary(workspace *work, expr *call, const expr **replacement)
{
    int operation = call->function->variant;
    const expr **arguments = call->arguments;
    if (!expr_is_number(arguments[0]) || !expr_is_number(arguments[1]))
        return resolve_dates(work, call, replacement);
    (void)common_type(arguments[0]->type, arguments[1]->type, &call->type);
    if (operation == QUOTIENT && call->type.kind != CUBE_INT)
        return expr_binary(work, "/", arguments[0], arguments[1], replacement);
    if (operation == ARITHMETIC_DIVIDE || call->type.kind == CUBE_NULL)
        call->type = type_of(operation == ARITHMETIC_DIVIDE ? CUBE_FLOAT : CUBE_INT);
    if (call->type.kind == CUBE_DECIMAL && operation == ARITHMETIC_MULTIPLY)
        return type_product(work, call);
    if (call->type.kind == CUBE_DECIMAL) {
        (void)common_type(decimal_type_of(arguments[0]), decimal_type_of(arguments[1]), &call->type);
        call->type.precision = (uint8_t)MIN(call->type.precision + 1, WIDE_DIGITS);
    }
    TRY(expr_promote(work, &arguments[0], call->type));
    return expr_promote(work, &arguments[1], call->type);
}

/* fmod, which takes a step for each bit of the quotient. A quotient that was rounded up leaves a rest below
 * zero, which is exact too. */
static double float_remainder(double a, double b)
{
    double quotient = trunc(fabs(a / b));
    if (!(quotient < 0x1p53) || isinf(b))
        return fmod(a, b);
    double rest = fma(-quotient, fabs(b), fabs(a));
    return copysign(rest < 0 ? rest + fabs(b) : rest, a);
}

static cube_status binary_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                              cube_value *result)
{
    int operation = call->function->variant;
    int128 a = value_exact(&arguments[0]);
    int128 b = value_exact(&arguments[1]);
    int128 number = 0;
    bool overflowed = false;
    if (operation >= QUOTIENT && b == 0 && arguments[1].real == 0)
        result->type = CUBE_NULL;
    else if (call->type.kind == CUBE_FLOAT)
        result->real = float_remainder(arguments[0].real, arguments[1].real);
    else if (operation == ARITHMETIC_ADD)
        overflowed = __builtin_add_overflow(a, b, &number);
    else if (operation == ARITHMETIC_SUBTRACT)
        overflowed = __builtin_sub_overflow(a, b, &number);
    else if (operation == ARITHMETIC_MULTIPLY || (operation == QUOTIENT && b == -1))
        overflowed = __builtin_mul_overflow(a, b, &number);
    else if (b != -1 && b != 0)
        number = operation == QUOTIENT ? a / b : a % b;
    if (overflowed || !value_set_exact(result, number, call->type))
        return function_overflow(call, arguments, evaluator->error);
    return CUBE_OK;
}

/* A bound on the result's magnitude. */
static unsigned result_magnitude(int operation, const vector *operands, size_t count)
{
    unsigned enough = operation == ARITHMETIC_MULTIPLY ? 31 : 62;
    unsigned a = vector_magnitude(&operands[0], count, enough);
    unsigned b = vector_magnitude(&operands[1], count, enough);
    return (operation == ARITHMETIC_MULTIPLY ? a + b : MAX(a, b)) + 1;
}

/* Dividing by zero gives NULL. */
static cube_status flag_zero_divisors(const expr *call, vector *divisors, evaluator *evaluator)
{
    const int64_t *words = divisors->words;
    uint8_t *zeros;
    ALLOCATE(zeros, evaluator->scratch, evaluator->count);
    if (call->type.kind == CUBE_FLOAT) {
        int64_t *ordered;
        ALLOCATE(ordered, evaluator->scratch, evaluator->count);
        kernels()->order_floats(words, evaluator->count, ordered);
        words = ordered;
    }
    divisors->nulls = kernels()->flag_zeros(words, evaluator->count, zeros) ? zeros : NULL;
    return CUBE_OK;
}

__attribute__((flatten)) static cube_status binary_rows(const expr *call, const vector *operands,
                                                        evaluator *evaluator, vector *result)
{
    return each_row(call, binary_row, 2, operands, evaluator, result);
}

static cube_status compute_binary(const expr *call, evaluator *evaluator, vector *result)
{
    int operation = call->function->variant;
    bool is_float = call->type.kind == CUBE_FLOAT;
    size_t count = evaluator->count;
    vector operands[2];
    TRY(expr_evaluate_arguments(call, evaluator, operands));
    unsigned magnitude = is_float ? 0 : result_magnitude(operation, operands, count);
    if (operands[0].seconds || operands[1].seconds || magnitude > 63 || (is_float && operation == REMAINDER))
        return binary_rows(call, operands, evaluator, result);
    if (operation >= ARITHMETIC_DIVIDE)
        TRY(flag_zero_divisors(call, &operands[1], evaluator));
    const int64_t *a = operands[0].words;
    const int64_t *b = operands[1].words;
    int64_t *words;
    ALLOCATE(words, evaluator->scratch, count);
    if (is_float)
        kernels()->compute_floats(operation, (const double *)a, (const double *)b, count, (double *)words);
    else if (operation >= QUOTIENT)
        kernels()->divide_integers(operation == REMAINDER, a, b, magnitude, count, words);
    else
        kernels()->compute_integers(operation, a, b, count, words);
    *result = (vector){.words = words, .magnitude = magnitude};
    TRY(vectors_nulls(operands, 2, count, evaluator->scratch, &result->nulls));
    if (result->nulls)
        kernels()->zero_flagged(words, result->nulls, count);
    return CUBE_OK;
}

static cube_status resolve_negate(workspace *work, expr *call, const expr **replacement)
{
    const expr *minus_one;
    if (!expr_is_number(call->arguments[0]))
        return function_mismatch(call, work->error);
    TRY(expr_integer(work, -1, &minus_one));
    return expr_binary(work, "*", call->arguments[0], minus_one, replacement);
}

#define BINARY(name, operation, ...)                                                               \
    {                                                                                              \
        name, 2, 2, resolve_binary, .compute = compute_binary, .variant = (operation), __VA_ARGS__ \
    }

const function arithmetic_functions[] = {
    BINARY("+", ARITHMETIC_ADD, .commutes = true),
    BINARY("-", ARITHMETIC_SUBTRACT, .commutes = false),
    BINARY("*", ARITHMETIC_MULTIPLY, .commutes = true),
    BINARY("/", ARITHMETIC_DIVIDE, .nulls = NULL_SOMETIMES),
    BINARY("//", QUOTIENT, .nulls = NULL_SOMETIMES, .costly = true),
    BINARY("%", REMAINDER, .nulls = NULL_SOMETIMES, .costly = true),
    {"negate", 1, 1, .resolve = resolve_negate},
    {0},
};
