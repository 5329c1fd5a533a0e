/* Functions of floats. Outside its domain a function gives NaN or an infinity, as IEEE 754 says. */
#include "expr/rows.h"

#include <math.h>

typedef struct float_function {
    double (*of_one)(double);
    double (*of_two)(double, double);
} float_function;

/* Adding 0 turns -0 into 0, which equals it and so must give the same. */
static cube_status compute_floats(const expr *call, evaluator *evaluator, vector *result)
{
    const float_function *function = call->function->detail;
    size_t count = evaluator->count;
    vector operands[2];
    double *numbers;
    TRY(expr_evaluate_arguments(call, evaluator, operands));
    ALLOCATE(numbers, evaluator->scratch, count);
    const double *a = (const double *)operands[0].words;
    const double *b = call->argument_count == 2 ? (const double *)operands[1].words : NULL;
    const uint8_t *active = evaluator->active;
    for (size_t i = 0; i < count; i++)
        numbers[i] = active && !active[i] ? 0
                     : b                  ? function->of_two(a[i] + 0.0, b[i] + 0.0)
                                          : function->of_one(a[i] + 0.0);
    *result = (vector){.words = (int64_t *)numbers};
    TRY(vectors_nulls(operands, call->argument_count, count, evaluator->scratch, &result->nulls));
    if (result->nulls)
        kernels()->zero_flagged((int64_t *)numbers, result->nulls, count);
    return CUBE_OK;
}

static double log_to_base(double base, double number)
{
    return log10(number) / log10(base);
}

static double cotangent(double angle)
{
    return 1 / tan(angle);
}

static double to_degrees(double angle)
{
    return angle * (180 / M_PI);
}

static double to_radians(double angle)
{
    return angle * (M_PI / 180);
}

/* The logarithm of a constant base is taken once. That of 1 is left out, as "/" would make NULL of it. */
static cube_status resolve_logarithm(workspace *work, expr *call, const expr **replacement)
{
    TRY(resolve_by_signature(work, call, replacement));
    const expr **given = call->arguments;
    if (call->argument_count == 1 || given[0]->kind != EXPR_CONSTANT || given[0]->value->real == 1)
        return CUBE_OK;
    for (size_t i = 0; i < 2; i++)
        TRY(expr_unary(work, "log10", given[i], &given[i]));
    return expr_binary(work, "/", given[1], given[0], replacement);
}

static cube_status resolve_pi(workspace *work, expr *call, const expr **replacement)
{
    (void)call;
    return expr_constant(work, &(cube_value){.type = CUBE_FLOAT, .real = M_PI}, type_of(CUBE_FLOAT),
                         replacement);
}

enum {
    SIGN,
    IS_NAN,
    IS_INFINITE,
    IS_FINITE
};

static cube_status classify_row(const expr *call, const cube_value *value, evaluator *evaluator,
                                cube_value *result)
{
    (void)evaluator;
    double number = value->real;
    int variant = call->function->variant;
    result->integer = variant == SIGN          ? (number > 0) - (number < 0)
                      : variant == IS_NAN      ? isnan(number) != 0
                      : variant == IS_INFINITE ? isinf(number) != 0
                                               : isfinite(number) != 0;
    return CUBE_OK;
}

BY_ROWS(classify, 1)

#define OF_FLOATS(name, fewest, most, resolve, ...)                                                    \
    {                                                                                                  \
        name, fewest, most, resolve, .compute = compute_floats, .costly = true, .takes = {CUBE_FLOAT}, \
                                     .gives = CUBE_FLOAT, .detail = &(const float_function)            \
        {                                                                                              \
            __VA_ARGS__                                                                                \
        }                                                                                              \
    }
#define OF_ONE(name, function) OF_FLOATS(name, 1, 1, resolve_by_signature, .of_one = (function))

const function math_functions[] = {
    OF_FLOATS("power", 2, 2, resolve_by_signature, .of_two = pow),
    OF_ONE("sqrt", sqrt),
    OF_ONE("cbrt", cbrt),
    OF_ONE("exp", exp),
    OF_ONE("ln", log),
    OF_FLOATS("log", 1, 2, resolve_logarithm, log10, log_to_base),
    OF_ONE("log10", log10),
    OF_ONE("log2", log2),
    OF_ONE("sin", sin),
    OF_ONE("cos", cos),
    OF_ONE("tan", tan),
    OF_ONE("cot", cotangent),
    OF_ONE("asin", asin),
    OF_ONE("acos", acos),
    OF_ONE("atan", atan),
    OF_FLOATS("atan2", 2, 2, resolve_by_signature, .of_two = atan2),
    OF_ONE("sinh", sinh),
    OF_ONE("cosh", cosh),
    OF_ONE("tanh", tanh),
    OF_ONE("degrees", to_degrees),
    OF_ONE("radians", to_radians),
    {"pi", 0, 0, .resolve = resolve_pi},
    ROW_FUNCTION("sign", 1, 1, classify_rows, SIGN, CUBE_INT, CUBE_FLOAT),
    ROW_FUNCTION("isnan", 1, 1, classify_rows, IS_NAN, CUBE_BOOL, CUBE_FLOAT),
    ROW_FUNCTION("isinf", 1, 1, classify_rows, IS_INFINITE, CUBE_BOOL, CUBE_FLOAT),
    ROW_FUNCTION("isfinite", 1, 1, classify_rows, IS_FINITE, CUBE_BOOL, CUBE_FLOAT),
    {0},
};
