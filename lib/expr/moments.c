/* An exact number enters as its digits, without the point: the nearest float is its origin, and what that
 * leaves is its deviation. So no digit is lost, however large the number. */
#include "expr/moments.h"

#include "column/value.h"
#include "expr/aggregates.h"
#include "expr/cast.h"
#include "kernel/moments.h"

#include <math.h>

enum {
    FLOAT_BITS = 53
};

/* The option says which of the two is wanted: MOMENT_ORIGIN or MOMENT_SUM. */
static cube_status compute_share(const expr *call, evaluator *evaluator, vector *result)
{
    size_t count = evaluator->count;
    vector value;
    TRY(expr_evaluate(call->arguments[0], evaluator, &value));
    bool fits = !value.seconds && vector_magnitude(&value, count, FLOAT_BITS) <= FLOAT_BITS;
    *result = (vector){.words = zero_words};
    if (fits && call->option == MOMENT_SUM)
        return CUBE_OK;
    int64_t *words;
    ALLOCATE(words, evaluator->scratch, count);
    result->words = words;
    if (fits)
        kernels()->integers_to_floats(value.words, 1, count, (double *)words);
    for (size_t i = 0; !fits && i < count; i++) {
        int128 number = wide_join(value.words[i], value.seconds ? value.seconds[i] : 0);
        double origin = (double)number;
        double rest = origin < 0x1p127 ? (double)(number - (int128)origin) : 0;
        words[i] = word_of(call->option == MOMENT_ORIGIN ? origin : rest);
    }
    return CUBE_OK;
}

static cube_status compute_product(const expr *call, evaluator *evaluator, vector *result)
{
    vector factors[2];
    TRY(expr_evaluate_arguments(call, evaluator, factors));
    *result = (vector){.words = zero_words};
    if (factors[0].words == zero_words || factors[1].words == zero_words)
        return CUBE_OK;
    int64_t *words;
    ALLOCATE(words, evaluator->scratch, evaluator->count);
    kernels()->compute_floats(ARITHMETIC_MULTIPLY, (const double *)factors[0].words,
                              (const double *)factors[1].words, evaluator->count, (double *)words);
    result->words = words;
    return CUBE_OK;
}

static cube_status float_zero(workspace *work, const expr **zero)
{
    return expr_constant(work, &(cube_value){.type = CUBE_FLOAT}, type_of(CUBE_FLOAT), zero);
}

static cube_status share_of(workspace *work, const expr *value, int word, const expr **share)
{
    static const function entry = {"float share", .compute = compute_share, .nulls = NULL_NEVER};
    *share = value;
    if (value->type.kind == CUBE_FLOAT)
        return word == MOMENT_ORIGIN ? CUBE_OK : float_zero(work, share);
    return expr_of_entry(work, &entry, type_of(CUBE_FLOAT), word, &value, 1, share);
}

static cube_status product_of(workspace *work, const expr *a, const expr *b, const expr **product)
{
    static const function entry = {"deviation product", .compute = compute_product, .nulls = NULL_NEVER};
    const expr *factors[2];
    if (a->type.kind == CUBE_FLOAT || b->type.kind == CUBE_FLOAT)
        return float_zero(work, product);
    TRY(share_of(work, a, MOMENT_SUM, &factors[0]));
    TRY(share_of(work, b, MOMENT_SUM, &factors[1]));
    return expr_of_entry(work, &entry, type_of(CUBE_FLOAT), 0, factors, 2, product);
}

cube_status moment_argument(workspace *work, const expr *call, const expr **argument)
{
    const expr *x = call->arguments[0];
    const expr *y = call->arguments[call->argument_count - 1];
    int word = call->function->variant;
    switch (word) {
    case MOMENT_COUNT:
        if (call->argument_count > 1)
            TRY(expr_masked(work, x, y, &x));
        return expr_unary(work, "is present", x, argument);
    case MOMENT_ORIGIN:
    case MOMENT_SUM:
        return share_of(work, x, word, argument);
    case MOMENT_OTHER_ORIGIN:
    case MOMENT_OTHER_SUM:
        return share_of(work, y, word == MOMENT_OTHER_SUM ? MOMENT_SUM : MOMENT_ORIGIN, argument);
    default:
        return product_of(work, word == MOMENT_OTHER_SQUARES ? y : x, word == MOMENT_SQUARES ? x : y,
                          argument);
    }
}

/* The sum of the products of two variables' deviations from their means. */
static double centred(const vector *state, size_t row, int products, int a_sum, int b_sum)
{
    double mean = float_of(state[b_sum].words[row]) / (double)state[MOMENT_COUNT].words[row];
    double sum = float_of(state[products].words[row]) - float_of(state[a_sum].words[row]) * mean;
    return sum < 0 && a_sum == b_sum ? 0 : sum;
}

/* False for NULL. `unit` is what the digits of the variables' product are divided by. */
static bool find_statistic(const expr *call, const vector *state, size_t row, double unit, double *found)
{
    statistic wanted = (statistic)call->function->variant;
    int64_t rows = state[MOMENT_COUNT].words[row] - (wanted == SAMPLE_VARIANCE || wanted == SAMPLE_DEVIATION);
    if (rows <= 0)
        return false;
    double squares = centred(state, row, MOMENT_SQUARES, MOMENT_SUM, MOMENT_SUM);
    double products = call->argument_count == MOMENTS_OF_ONE
                          ? squares
                          : centred(state, row, MOMENT_PRODUCTS, MOMENT_SUM, MOMENT_OTHER_SUM);
    if (wanted != CORRELATION) {
        double variance = products / (double)rows / unit;
        *found = wanted >= POPULATION_DEVIATION ? sqrt(variance) : variance;
        return true;
    }
    double others = centred(state, row, MOMENT_OTHER_SQUARES, MOMENT_OTHER_SUM, MOMENT_OTHER_SUM);
    if (squares == 0 || others == 0)
        return false;
    double spread = isnormal(squares * others) ? sqrt(squares * others) : sqrt(squares) * sqrt(others);
    *found = fabs(products) > spread ? copysign(1, products) : products / spread;
    return true;
}

/* The option is the number of digits after the point in the variables' product. */
static cube_status compute_statistic(const expr *call, evaluator *evaluator, vector *result)
{
    vector state[MOMENTS_OF_TWO];
    vector_buffer buffer;
    TRY(expr_evaluate_arguments(call, evaluator, state));
    TRY(buffer_allocate(&buffer, evaluator->count, false, true, evaluator->scratch));
    unsigned digits = (unsigned)call->option;
    double unit = (double)power_of_ten(digits / 2) * (double)power_of_ten(digits - digits / 2);
    for (size_t i = 0; i < evaluator->count; i++) {
        double found = 0;
        buffer.nulls[i] = !find_statistic(call, state, i, unit, &found);
        buffer.words[i] = word_of(found);
    }
    *result = buffer_finish(&buffer, call->type, evaluator->count);
    return CUBE_OK;
}

#define WORD(number)                                                 \
    {                                                                \
        "moment", .variant = (number), .aggregate = AGGREGATE_MOMENT \
    }
#define STATISTIC(which)                                                                       \
    {                                                                                          \
        "statistic", .compute = compute_statistic, .variant = (which), .nulls = NULL_SOMETIMES \
    }

cube_status resolve_statistic(workspace *work, expr *call, const expr **replacement)
{
    static const function words[MOMENTS_OF_TWO] = {WORD(0), WORD(1), WORD(2), WORD(3),
                                                   WORD(4), WORD(5), WORD(6), WORD(7)};
    static const function statistics[] = {STATISTIC(POPULATION_VARIANCE), STATISTIC(SAMPLE_VARIANCE),
                                          STATISTIC(POPULATION_DEVIATION), STATISTIC(SAMPLE_DEVIATION),
                                          STATISTIC(CORRELATION)};
    const expr **values = call->arguments;
    size_t count = call->argument_count;
    for (size_t i = 0; i < count; i++) {
        if (values[i]->type.kind == CUBE_NULL)
            TRY(expr_promote(work, &values[i], type_of(CUBE_FLOAT)));
        if (!type_is_numeric(values[i]->type))
            return function_mismatch(call, work->error);
    }
    const expr *state[MOMENTS_OF_TWO];
    size_t word_count = count == 1 ? MOMENTS_OF_ONE : MOMENTS_OF_TWO;
    for (size_t w = 0; w < word_count; w++)
        TRY(expr_of_entry(work, &words[w], type_of(w == MOMENT_COUNT ? CUBE_INT : CUBE_FLOAT), call->option,
                          values, count, &state[w]));
    return expr_of_entry(work, &statistics[call->function->variant], type_of(CUBE_FLOAT),
                         values[0]->type.scale + values[count - 1]->type.scale, state, word_count,
                         replacement);
}
