/* The aggregate functions, as expressions over the few kinds of call that lib/exec computes. */
#include "expr/aggregates.h"

#include "expr/cast.h"
#include "expr/moments.h"
#include "expr/sketches.h"

#include <math.h>

cube_status expr_of_entry(workspace *work, const function *entry, data_type type, int option,
                          const expr *const *arguments, size_t count, const expr **made)
{
    return expr_copy_call(work, (expr){.type = type, .function = entry, .option = option}, arguments, count,
                          made);
}

static cube_status compute_masked(const expr *call, evaluator *evaluator, vector *result)
{
    size_t count = evaluator->count;
    vector sides[2];
    TRY(expr_evaluate(call->arguments[0], evaluator, &sides[0]));
    TRY(expr_evaluate_coded(call->arguments[1], evaluator, &sides[1]));
    TRY(vector_nulls(&sides[1], count, evaluator->scratch, &sides[1].nulls));
    *result = sides[0];
    if (!sides[1].nulls)
        return CUBE_OK;
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, sides[0].seconds, true, evaluator->scratch));
    buffer_write(&buffer, 0, &sides[0], count);
    kernels()->combine_truths(true, buffer.nulls, sides[1].nulls, count);
    kernels()->zero_flagged(buffer.words, buffer.nulls, count);
    if (buffer.seconds)
        kernels()->zero_flagged(buffer.seconds, buffer.nulls, count);
    *result = buffer_finish(&buffer, call->type, count);
    return CUBE_OK;
}

static const function masked = {"masked", .compute = compute_masked};

cube_status expr_masked(workspace *work, const expr *value, const expr *mask, const expr **made)
{
    return expr_of_entry(work, &masked, value->type, 0, (const expr *[]){value, mask}, 2, made);
}

bool expr_is_masked(const expr *node)
{
    return node->function == &masked;
}

static bool is_null(const expr *node)
{
    return node->kind == EXPR_CONSTANT && node->value->type == CUBE_NULL;
}

const expr *take_off_filter(const expr **values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!expr_is_call(values[i], "case") || values[i]->argument_count != 3 ||
            !is_null(values[i]->arguments[2]) ||
            !expr_equal(values[i]->arguments[0], values[0]->arguments[0]))
            return NULL;
    const expr *condition = count ? values[0]->arguments[0] : NULL;
    for (size_t i = 0; i < count; i++)
        values[i] = values[i]->arguments[1];
    return condition;
}

cube_status put_on_filter(workspace *work, const expr *condition, const expr **value)
{
    const expr *parts[3] = {condition, *value};
    if (!condition)
        return CUBE_OK;
    TRY(expr_constant(work, &(cube_value){.type = CUBE_NULL}, (*value)->type, &parts[2]));
    return expr_call(work, "case", 0, parts, COUNT_OF(parts), value);
}

static cube_status refuse_nesting(workspace *work, const expr *call)
{
    for (size_t i = 0; i < call->argument_count; i++)
        if (call->arguments[i]->aggregates)
            return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" cannot take another aggregate",
                        call->function->name);
    return CUBE_OK;
}

static cube_status refuse_distinct(workspace *work, const expr *call)
{
    if (call->option == CALL_DISTINCT)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" takes no DISTINCT", call->function->name);
    return CUBE_OK;
}

static cube_status resolve_count(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    TRY(refuse_nesting(work, call));
    if (call->argument_count > 1 && !call->option)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"count\" takes several arguments only with DISTINCT");
    call->type = type_of(CUBE_INT);
    if (call->argument_count && !call->option && call->arguments[0]->kind == EXPR_CONSTANT &&
        !is_null(call->arguments[0]))
        call->argument_count = 0;
    return CUBE_OK;
}

static cube_status resolve_sum(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    TRY(refuse_nesting(work, call));
    if (call->arguments[0]->type.kind <= CUBE_BOOL)
        TRY(expr_promote(work, &call->arguments[0], type_of(CUBE_INT)));
    call->type = call->arguments[0]->type;
    if (type_is_exact(call->type))
        call->type.precision = WIDE_DIGITS;
    return type_is_numeric(call->type) ? CUBE_OK : function_mismatch(call, work->error);
}

static cube_status resolve_extreme(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    call->type = call->arguments[0]->type;
    call->option = 0;
    return refuse_nesting(work, call);
}

static cube_status resolve_average(workspace *work, expr *call, const expr **replacement)
{
    const expr *sum;
    const expr *count;
    TRY(resolve_sum(work, call, replacement));
    TRY(expr_call(work, "sum", call->option, call->arguments, 1, &sum));
    TRY(expr_call(work, "count", call->option, call->arguments, 1, &count));
    return expr_binary(work, "/", sum, count, replacement);
}

static cube_status require_bool(workspace *work, expr *call)
{
    TRY(refuse_nesting(work, call));
    if (call->arguments[0]->type.kind > CUBE_BOOL)
        return function_mismatch(call, work->error);
    return expr_promote(work, &call->arguments[0], type_of(CUBE_BOOL));
}

static cube_status resolve_count_if(workspace *work, expr *call, const expr **replacement)
{
    TRY(require_bool(work, call));
    const expr *condition = take_off_filter(call->arguments, 1);
    TRY(expr_promote(work, call->arguments, type_of(CUBE_INT)));
    TRY(put_on_filter(work, condition, call->arguments));
    return expr_call(work, "sum", call->option, call->arguments, 1, replacement);
}

static const char *extreme_name(const expr *call)
{
    return call->function->variant == AGGREGATE_MIN ? "min" : "max";
}

static cube_status resolve_every(workspace *work, expr *call, const expr **replacement)
{
    TRY(require_bool(work, call));
    return expr_unary(work, extreme_name(call), call->arguments[0], replacement);
}

/* The least, so that the answer does not depend on how the rows are read. */
static cube_status resolve_any(workspace *work, expr *call, const expr **replacement)
{
    TRY(refuse_nesting(work, call));
    return expr_unary(work, "min", call->arguments[0], replacement);
}

static cube_status resolve_moments(workspace *work, expr *call, const expr **replacement)
{
    TRY(refuse_nesting(work, call));
    return resolve_statistic(work, call, replacement);
}

/* A row with no key counts for nothing. For arg_min and arg_max, neither does one with no value. */
static cube_status resolve_at_extreme(workspace *work, expr *call, const expr **replacement)
{
    static const function entries[2][2] = {
        {{"min at least", .variant = AGGREGATE_MIN, .aggregate = AGGREGATE_MIN_AT},
         {"min at greatest", .variant = AGGREGATE_MAX, .aggregate = AGGREGATE_MIN_AT}},
        {{"sum at least", .variant = AGGREGATE_MIN, .aggregate = AGGREGATE_SUM_AT},
         {"sum at greatest", .variant = AGGREGATE_MAX, .aggregate = AGGREGATE_SUM_AT}}};
    bool sums = call->function->aggregate == AGGREGATE_SUM_AT;
    TRY(sums ? refuse_distinct(work, call) : CUBE_OK);
    TRY(refuse_nesting(work, call));
    const expr *condition = take_off_filter(call->arguments, 2);
    TRY((sums ? resolve_sum : resolve_extreme)(work, call, replacement));
    const expr *arguments[2] = {NULL, call->arguments[1]};
    TRY(expr_masked(work, call->arguments[0], call->arguments[1], &arguments[0]));
    if (!sums)
        TRY(expr_masked(work, call->arguments[1], call->arguments[0], &arguments[1]));
    TRY(put_on_filter(work, condition, &arguments[0]));
    TRY(put_on_filter(work, condition, &arguments[1]));
    const expr *value;
    const expr *extreme;
    TRY(expr_of_entry(work, &entries[sums][call->function->variant == AGGREGATE_MAX], call->type, 0,
                      arguments, 2, &value));
    TRY(expr_unary(work, extreme_name(call), arguments[1], &extreme));
    return expr_masked(work, value, extreme, replacement);
}

static cube_status resolve_approximate_count(workspace *work, expr *call, const expr **replacement)
{
    TRY(refuse_nesting(work, call));
    return expr_approximate_count(work, call->arguments[0], replacement);
}

static cube_status check_fraction(workspace *work, const expr *call)
{
    const expr *fraction = call->arguments[1];
    if (fraction->kind == EXPR_CONSTANT && type_is_numeric(fraction->type) && !is_null(fraction)) {
        TRY(expr_promote(work, &fraction, type_of(CUBE_FLOAT)));
        if (fabs(fraction->value->real) <= 1)
            return CUBE_OK;
    }
    return FAIL(work->error, CUBE_ERROR_QUERY,
                "\"%s\" takes a constant fraction from 0 to 1, or from -1 to count from the top",
                call->function->name);
}

static cube_status make_quantile(workspace *work, const expr *call, quantile_form form, const expr *value,
                                 const expr *fraction, const expr **made)
{
    static const function entries[] = {
        {"quantile_disc", .variant = QUANTILE_DISCRETE, .aggregate = AGGREGATE_QUANTILE},
        {"quantile_cont", .variant = QUANTILE_CONTINUOUS, .aggregate = AGGREGATE_QUANTILE},
        {"approx_quantile", .variant = QUANTILE_OF_BUCKETS, .aggregate = AGGREGATE_QUANTILE},
        {"mode", .variant = QUANTILE_MODE, .aggregate = AGGREGATE_QUANTILE}};
    bool takes_any_type = form == QUANTILE_DISCRETE || form == QUANTILE_MODE;
    TRY(refuse_nesting(work, call));
    bool is_moment = type_is_temporal(value->type) && form == QUANTILE_CONTINUOUS;
    if (!takes_any_type && !is_moment && !type_is_numeric(value->type) && value->type.kind != CUBE_NULL)
        return function_mismatch(call, work->error);
    const expr *condition = take_off_filter(&value, 1);
    if (!takes_any_type)
        TRY(expr_promote(work, &value, type_of(is_moment ? CUBE_TIMESTAMP : CUBE_FLOAT)));
    if (form == QUANTILE_OF_BUCKETS)
        TRY(expr_bucket(work, value, &value));
    TRY(put_on_filter(work, condition, &value));
    return expr_of_entry(work, &entries[form], value->type, call->option, (const expr *[]){value, fraction},
                         2, made);
}

static cube_status resolve_quantile(workspace *work, expr *call, const expr **replacement)
{
    TRY(check_fraction(work, call));
    return make_quantile(work, call, (quantile_form)call->function->variant, call->arguments[0],
                         call->arguments[1], replacement);
}

/* Kylin's third argument asks for an accuracy, which here is fixed. */
static cube_status resolve_approximate_quantile(workspace *work, expr *call, const expr **replacement)
{
    const expr *last = call->arguments[call->argument_count - 1];
    if (call->argument_count == 3 && (last->kind != EXPR_CONSTANT || !type_is_numeric(last->type)))
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" takes a constant number as its accuracy",
                    call->function->name);
    TRY(refuse_distinct(work, call));
    TRY(resolve_quantile(work, call, replacement));
    return expr_bucket_value(work, *replacement, replacement);
}

static cube_status resolve_median(workspace *work, expr *call, const expr **replacement)
{
    const expr *half;
    uint8_t kind = call->arguments[0]->type.kind;
    TRY(expr_constant(work, &(cube_value){.type = CUBE_FLOAT, .real = 0.5}, type_of(CUBE_FLOAT), &half));
    return make_quantile(work, call,
                         kind == CUBE_TEXT || kind == CUBE_BOOL ? QUANTILE_DISCRETE : QUANTILE_CONTINUOUS,
                         call->arguments[0], half, replacement);
}

static cube_status resolve_mode(workspace *work, expr *call, const expr **replacement)
{
    const expr *no_fraction;
    TRY(expr_integer(work, 0, &no_fraction));
    return make_quantile(work, call, QUANTILE_MODE, call->arguments[0], no_fraction, replacement);
}

/* Without ORDER BY the texts are in their own order, so that the answer does not depend on how the rows are
 * read. */
static cube_status resolve_joined(workspace *work, expr *call, const expr **replacement)
{
    static const function entry = {"string_agg", .variant = QUANTILE_JOINED, .aggregate = AGGREGATE_QUANTILE};
    bool is_ordered = call->argument_count == 4;
    const expr *parts[4] = {call->arguments[0], call->arguments[is_ordered ? 2 : 0]};
    TRY(refuse_nesting(work, call));
    if (call->option == CALL_DISTINCT && !expr_equal(parts[0], parts[1]))
        return FAIL(work->error, CUBE_ERROR_QUERY, "with DISTINCT, \"%s\" can be ordered only by its value",
                    call->function->name);
    TRY(expr_constant(work, &(cube_value){.type = CUBE_TEXT, .text = ",", .length = 1}, type_of(CUBE_TEXT),
                      &parts[2]));
    parts[2] = call->argument_count > 1 ? call->arguments[1] : parts[2];
    if (parts[2]->kind != EXPR_CONSTANT || parts[2]->value->type != CUBE_TEXT)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" takes a constant text as its separator",
                    call->function->name);
    TRY(expr_integer(work, 0, &parts[3]));
    parts[3] = is_ordered ? call->arguments[3] : parts[3];
    return expr_of_entry(work, &entry, type_of(CUBE_TEXT), call->option, parts, COUNT_OF(parts), replacement);
}

enum {
    COUNTS_VALUES,
    COUNTS_ROWS /* count(DISTINCT (a, b)): its first argument is NULL only where a FILTER fails */
};

#define STATISTIC(name, count, which)                                                          \
    {                                                                                          \
        name, count, count, resolve_moments, .variant = (which), .aggregate = AGGREGATE_MOMENT \
    }
#define AT_EXTREME(name, kind, extreme)                                           \
    {                                                                             \
        name, 2, 2, resolve_at_extreme, .variant = (extreme), .aggregate = (kind) \
    }
#define QUANTILE(name, most, resolve, form)                                        \
    {                                                                              \
        name, 2, most, resolve, .variant = (form), .aggregate = AGGREGATE_QUANTILE \
    }

const function aggregate_functions[] = {
    {"sum", 1, 1, resolve_sum, .aggregate = AGGREGATE_SUM},
    {"count", 0, SIZE_MAX, resolve_count, .variant = COUNTS_VALUES, .aggregate = AGGREGATE_COUNT},
    {"min", 1, 1, resolve_extreme, .aggregate = AGGREGATE_MIN},
    {"max", 1, 1, resolve_extreme, .aggregate = AGGREGATE_MAX},
    {"avg", 1, 1, resolve_average, .aggregate = AGGREGATE_SUM},
    {"count rows", 2, SIZE_MAX, resolve_count, .variant = COUNTS_ROWS, .aggregate = AGGREGATE_COUNT},
    {"count_if", 1, 1, resolve_count_if, .aggregate = AGGREGATE_SUM},
    {"bool_and", 1, 1, resolve_every, .variant = AGGREGATE_MIN, .aggregate = AGGREGATE_MIN},
    {"bool_or", 1, 1, resolve_every, .variant = AGGREGATE_MAX, .aggregate = AGGREGATE_MAX},
    {"any_value", 1, 1, resolve_any, .aggregate = AGGREGATE_MIN},
    STATISTIC("var_pop", 1, POPULATION_VARIANCE),
    STATISTIC("var_samp", 1, SAMPLE_VARIANCE),
    STATISTIC("variance", 1, SAMPLE_VARIANCE),
    STATISTIC("stddev_pop", 1, POPULATION_DEVIATION),
    STATISTIC("stddev_samp", 1, SAMPLE_DEVIATION),
    STATISTIC("stddev", 1, SAMPLE_DEVIATION),
    STATISTIC("covar_pop", 2, POPULATION_VARIANCE),
    STATISTIC("covar_samp", 2, SAMPLE_VARIANCE),
    STATISTIC("corr", 2, CORRELATION),
    AT_EXTREME("arg_min", AGGREGATE_MIN_AT, AGGREGATE_MIN),
    AT_EXTREME("arg_max", AGGREGATE_MIN_AT, AGGREGATE_MAX),
    AT_EXTREME("min_by", AGGREGATE_MIN_AT, AGGREGATE_MIN),
    AT_EXTREME("max_by", AGGREGATE_MIN_AT, AGGREGATE_MAX),
    AT_EXTREME("first_sum", AGGREGATE_SUM_AT, AGGREGATE_MIN),
    AT_EXTREME("last_sum", AGGREGATE_SUM_AT, AGGREGATE_MAX),
    {"approx_count_distinct", 1, 1, resolve_approximate_count, .aggregate = AGGREGATE_REGISTERS},
    {"median", 1, 1, resolve_median, .aggregate = AGGREGATE_QUANTILE},
    {"string_agg", 1, 4, resolve_joined, .variant = QUANTILE_JOINED, .aggregate = AGGREGATE_QUANTILE},
    {"mode", 1, 1, resolve_mode, .aggregate = AGGREGATE_QUANTILE},
    QUANTILE("quantile", 2, resolve_quantile, QUANTILE_DISCRETE),
    QUANTILE("quantile_disc", 2, resolve_quantile, QUANTILE_DISCRETE),
    QUANTILE("quantile_cont", 2, resolve_quantile, QUANTILE_CONTINUOUS),
    QUANTILE("approx_quantile", 2, resolve_approximate_quantile, QUANTILE_OF_BUCKETS),
    QUANTILE("percentile", 3, resolve_approximate_quantile, QUANTILE_OF_BUCKETS),
    QUANTILE("percentile_approx", 3, resolve_approximate_quantile, QUANTILE_OF_BUCKETS),
    {0},
};

static bool counts_rows(const expr *call)
{
    return call->function->aggregate == AGGREGATE_COUNT && call->function->variant == COUNTS_ROWS;
}

cube_status aggregate_first_step(workspace *work, const expr *call, first_step *step)
{
    *step = (first_step){call->arguments, 1, .is_stored = true};
    if (call->function->aggregate == AGGREGATE_REGISTERS)
        return expr_unary(work, "max", call->arguments[1], &step->call);
    if (call->function->aggregate == AGGREGATE_QUANTILE) {
        step->value_count += call_joins_texts(call) && !expr_equal(call->arguments[0], call->arguments[1]);
        step->is_stored = call->option == CALL_DISTINCT || call->function->variant == QUANTILE_OF_BUCKETS;
        return call->option == CALL_DISTINCT ? CUBE_OK : expr_call(work, "count", 0, NULL, 0, &step->call);
    }
    size_t skipped = counts_rows(call) && call->arguments[0]->kind == EXPR_CONSTANT;
    if (call->option == CALL_DISTINCT)
        *step = (first_step){call->arguments + skipped, call->argument_count - skipped, .is_stored = true};
    else
        *step = (first_step){0};
    return CUBE_OK;
}

cube_status call_argument(workspace *work, const expr *call, const expr **argument)
{
    if (call->argument_count == 0)
        return expr_integer(work, 1, argument);
    *argument = call->arguments[0];
    switch (call->function->aggregate) {
    case AGGREGATE_COUNT:
        for (size_t i = 1; i < call->argument_count && !counts_rows(call); i++)
            TRY(expr_masked(work, *argument, call->arguments[i], argument));
        return expr_unary(work, "is present", *argument, argument);
    case AGGREGATE_MOMENT:
        return moment_argument(work, call, argument);
    case AGGREGATE_REGISTERS:
        TRY(expr_unary(work, "max", call->arguments[1], argument));
        return expr_register_term(work, *argument, argument);
    default:
        return CUBE_OK;
    }
}

cube_status expr_list_aggregates(workspace *work, expr_list *list, const expr *root)
{
    size_t position;
    if (root->aggregates && root->function->aggregate)
        return expr_list_intern(work, list, root, &position);
    for (size_t i = 0; root->aggregates && i < root->argument_count; i++)
        TRY(expr_list_aggregates(work, list, root->arguments[i]));
    return CUBE_OK;
}
