/* abs, round, trunc, floor and ceil. */
#include "expr/rounding.h"

#include "expr/cast.h"
#include "expr/rows.h"

#include <stdlib.h>

/* An entry's variant is this or a rounding. */
enum {
    ABSOLUTE = ROUND_UP + 1
};

/* What is added to the size of a number before it is divided by the unit. */
static int128 rounding_bias(int128 unit, rounding direction, bool is_negative)
{
    return direction == ROUND_NEAREST                           ? unit / 2
           : direction == (is_negative ? ROUND_DOWN : ROUND_UP) ? unit - 1
                                                                : 0;
}

int128 drop_digits(int128 number, unsigned digits, rounding direction)
{
    if (digits > WIDE_DIGITS)
        return 0;
    int128 unit = power_of_ten(digits);
    uint128 size = (number < 0 ? -(uint128)number : (uint128)number) +
                   (uint128)rounding_bias(unit, direction, number < 0);
    size = (size | (uint128)unit) >> 64 ? size / (uint128)unit : (uint64_t)size / (uint64_t)unit;
    return (int128)(number < 0 ? -size : size);
}

bool words_drop_digits(const vector *numbers, unsigned digits, rounding direction, size_t count,
                       int64_t *words)
{
    if (numbers->seconds || digits > NARROW_DIGITS)
        return false;
    int64_t unit = (int64_t)power_of_ten(digits);
    unsigned magnitude = MAX(vector_magnitude(numbers, count, 32), bit_width((uint64_t)unit)) + 2;
    if (magnitude > 63)
        return false;
    int64_t above = (int64_t)rounding_bias(unit, direction, false);
    int64_t below = (int64_t)rounding_bias(unit, direction, true);
    int64_t units[BATCH_ROWS + MEMORY_PADDING / sizeof(int64_t)];
    const int64_t *given = numbers->words;
    for (size_t i = 0; i < count; i++)
        words[i] = given[i] + above - (given[i] >> 63 & (above + below));
    kernels()->fill(units, unit, count);
    kernels()->divide_integers(false, words, units, magnitude, count, words);
    return true;
}

/* The option is the number of digits to keep after the point. */
static cube_status resolve_unary(workspace *work, expr *call, const expr **replacement)
{
    if (call->function->variant == ROUND_TO_ZERO && call->argument_count == 2 &&
        call->arguments[1]->type.kind == CUBE_TEXT)
        return expr_binary(work, "date_trunc", call->arguments[1], call->arguments[0], replacement);
    if (!expr_is_number(call->arguments[0]))
        return function_mismatch(call, work->error);
    if (call->argument_count == 2) {
        const expr *digits = call->arguments[--call->argument_count];
        if (digits->kind != EXPR_CONSTANT || digits->value->type != CUBE_INT || digits->value->carry ||
            digits->value->integer < -NARROW_DIGITS || digits->value->integer > WIDE_DIGITS)
            return FAIL(work->error, CUBE_ERROR_QUERY, "%s takes a constant number of digits, from -%d to %d",
                        call->function->name, NARROW_DIGITS, WIDE_DIGITS);
        call->option = (int)digits->value->integer;
    }
    call->type = call->arguments[0]->type;
    if (call->type.kind == CUBE_DECIMAL && call->function->variant != ABSOLUTE)
        call->type = type_decimal((unsigned)MIN(call->type.precision + 1, WIDE_DIGITS),
                                  (unsigned)MIN(call->type.scale, MAX(call->option, 0)));
    return CUBE_OK;
}

static inline double whole_float(double number, int variant)
{
    return variant == ROUND_NEAREST   ? float_round(number)
           : variant == ROUND_TO_ZERO ? trunc(number)
           : variant == ROUND_DOWN    ? floor(number)
                                      : ceil(number);
}

static void round_floats(int variant, int digits, const double *numbers, size_t count, double *results)
{
    double unit = pow(10, abs(digits));
    for (size_t i = 0; variant == ABSOLUTE && i < count; i++)
        results[i] = fabs(numbers[i]);
    for (size_t i = 0; variant != ABSOLUTE && digits == 0 && i < count; i++)
        results[i] = whole_float(numbers[i], variant);
    for (size_t i = 0; digits != 0 && i < count; i++) {
        double rounded = digits < 0 ? whole_float(numbers[i] / unit, variant) * unit
                                    : whole_float(numbers[i] * unit, variant) / unit;
        results[i] = isfinite(rounded) ? rounded : numbers[i];
    }
}

static unsigned dropped_digits(const expr *call)
{
    return (unsigned)MAX(call->arguments[0]->type.scale - call->option, 0);
}

/* What puts back the zeros before the point. */
static int64_t whole_unit(const expr *call)
{
    return (int64_t)power_of_ten((unsigned)MAX(-call->option, 0));
}

/* False if the numbers are too large to be done in 64 bits. */
static bool round_words(const expr *call, const vector *numbers, size_t count, int64_t *words)
{
    const int64_t *given = numbers->words;
    if (call->function->variant == ABSOLUTE) {
        if (numbers->seconds || vector_magnitude(numbers, count, 62) > 62)
            return false;
        for (size_t i = 0; i < count; i++)
            words[i] = given[i] < 0 ? -given[i] : given[i];
        return true;
    }
    int64_t unit = whole_unit(call);
    if (!words_drop_digits(numbers, dropped_digits(call), (rounding)call->function->variant, count, words))
        return false;
    for (size_t i = 0; unit > 1 && i < count; i++)
        words[i] *= unit;
    return true;
}

static cube_status round_row(const expr *call, const cube_value *value, evaluator *evaluator,
                             cube_value *result)
{
    int128 number = value_exact(value);
    int128 factor = number < 0 ? -1 : 1;
    if (call->function->variant != ABSOLUTE) {
        number = drop_digits(number, dropped_digits(call), (rounding)call->function->variant);
        factor = whole_unit(call);
    }
    if (__builtin_mul_overflow(number, factor, &number) || !value_set_exact(result, number, call->type))
        return function_overflow(call, value, evaluator->error);
    return CUBE_OK;
}

static cube_status compute_unary(const expr *call, evaluator *evaluator, vector *result)
{
    vector numbers;
    int64_t *words;
    TRY(expr_evaluate(call->arguments[0], evaluator, &numbers));
    ALLOCATE(words, evaluator->scratch, evaluator->count);
    *result = (vector){.words = words, .nulls = numbers.nulls};
    if (call->type.kind == CUBE_FLOAT)
        round_floats(call->function->variant, call->option, (const double *)numbers.words, evaluator->count,
                     (double *)words);
    else if (!round_words(call, &numbers, evaluator->count, words))
        return compute_rows(call, round_row, &numbers, evaluator, result);
    return CUBE_OK;
}

#define UNARY(name, most, which)                                                                   \
    {                                                                                              \
        name, 1, most, resolve_unary, .compute = compute_unary, .variant = (which), .costly = true \
    }

const function rounding_functions[] = {
    UNARY("abs", 1, ABSOLUTE),
    UNARY("round", 2, ROUND_NEAREST),
    UNARY("trunc", 2, ROUND_TO_ZERO),
    UNARY("floor", 1, ROUND_DOWN),
    UNARY("ceil", 1, ROUND_UP),
    UNARY("ceiling", 1, ROUND_UP),
    {0},
};
