#include "expr/dates.h"

#include "base/name.h"
#include "column/calendar.h"
#include "expr/cast.h"
#include "expr/function.h"

typedef enum date_unit {
    UNIT_YEAR,
    UNIT_QUARTER,
    UNIT_MONTH,
    UNIT_WEEK,
    UNIT_DAY,
    UNIT_HOUR,
    UNIT_MINUTE,
    UNIT_SECOND,
    /* These are parts of a date, but no periods. */
    UNIT_DAY_OF_WEEK,
    UNIT_ISO_DAY_OF_WEEK,
    UNIT_DAY_OF_YEAR
} date_unit;

static const struct {
    const char *name;
    int64_t months;
    int64_t seconds;
} units[] = {
    {"year", 12, 0},   {"quarter", 3, 0}, {"month", 1, 0},   {"week", 0, 604800},
    {"day", 0, 86400}, {"hour", 0, 3600}, {"minute", 0, 60}, {"second", 0, 1},
    {"dow", 0, 0},     {"isodow", 0, 0},  {"doy", 0, 0},
};

static cube_status find_unit(const char *name, date_unit last, int *unit, cube_error *error)
{
    for (*unit = 0; *unit <= (int)last; ++*unit)
        if (name_equal(name, units[*unit].name))
            return CUBE_OK;
    error_set(error, CUBE_ERROR_QUERY, "\"%.40s\" is none of", name);
    for (size_t i = 0; i <= last; i++)
        error_append(error, "%s %s", i ? "," : "", units[i].name);
    return CUBE_ERROR_QUERY;
}

enum {
    PART,
    TRUNCATION
};

/* The unit moves from the arguments to the option. */
static cube_status resolve_with_unit(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    bool truncates = call->function->variant == TRUNCATION;
    const expr *unit = call->arguments[0];
    const expr **moment = &call->arguments[1];
    if ((*moment)->type.kind == CUBE_NULL)
        TRY(expr_promote(work, moment, type_of(CUBE_DATE)));
    if (unit->kind != EXPR_CONSTANT || unit->value->type != CUBE_TEXT || !type_is_temporal((*moment)->type))
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "\"%s\" takes a unit, such as 'month', and a date or timestamp", call->function->name);
    TRY(find_unit(unit->value->text, truncates ? UNIT_SECOND : UNIT_DAY_OF_YEAR, &call->option, work->error));
    call->type = truncates ? (*moment)->type : type_of(CUBE_INT);
    call->arguments = moment;
    call->argument_count = 1;
    return CUBE_OK;
}

static cube_status resolve_named_part(workspace *work, expr *call, const expr **replacement)
{
    const char *name = units[call->function->variant].name;
    cube_value value = {.type = CUBE_TEXT, .text = name, .length = strlen(name)};
    const expr *unit;
    if (!type_is_temporal(call->arguments[0]->type) && call->arguments[0]->type.kind != CUBE_NULL)
        return function_mismatch(call, work->error);
    TRY(expr_constant(work, &value, type_of(CUBE_TEXT), &unit));
    return expr_binary(work, "date_part", unit, call->arguments[0], replacement);
}

static int64_t first_day(date_unit unit, int64_t days)
{
    if (unit >= UNIT_WEEK)
        return unit == UNIT_WEEK ? days - calendar_weekday(days) : days;
    civil_date date = calendar_date(days);
    return calendar_days(
        (civil_date){date.year, date.month - (date.month - 1) % (int32_t)units[unit].months, 1});
}

static int64_t part_of_day(date_unit unit, int64_t days)
{
    switch (unit) {
    case UNIT_YEAR:
        return calendar_date(days).year;
    case UNIT_QUARTER:
        return (calendar_date(days).month + 2) / 3;
    case UNIT_MONTH:
        return calendar_date(days).month;
    case UNIT_WEEK: /* ISO 8601: a week belongs to the year of its Thursday */
        return (part_of_day(UNIT_DAY_OF_YEAR, first_day(UNIT_WEEK, days) + 3) + 6) / 7;
    case UNIT_DAY:
        return calendar_date(days).day;
    case UNIT_DAY_OF_WEEK:
        return (calendar_weekday(days) + 1) % 7;
    case UNIT_ISO_DAY_OF_WEEK:
        return calendar_weekday(days) + 1;
    case UNIT_DAY_OF_YEAR:
        return days - first_day(UNIT_YEAR, days) + 1;
    default:
        return 0;
    }
}

static int64_t apply_unit(bool truncates, date_unit unit, bool is_timestamp, int64_t moment)
{
    if (is_timestamp && unit >= UNIT_HOUR && unit <= UNIT_SECOND) {
        int64_t length = units[unit].seconds * MICROSECONDS_PER_SECOND;
        int64_t periods = divide_down(moment, length);
        int64_t cycle = unit == UNIT_HOUR ? 24 : 60;
        return truncates ? (int64_t)((uint64_t)periods * (uint64_t)length)
                         : periods - divide_down(periods, cycle) * cycle;
    }
    int64_t days = is_timestamp ? divide_down(moment, MICROSECONDS_PER_DAY) : moment;
    if (!truncates)
        return part_of_day(unit, days);
    return (int64_t)((uint64_t)first_day(unit, days) * (is_timestamp ? MICROSECONDS_PER_DAY : 1));
}

static cube_status compute_with_unit(const expr *call, evaluator *evaluator, vector *result)
{
    bool truncates = call->function->variant == TRUNCATION;
    bool is_timestamp = call->arguments[0]->type.kind == CUBE_TIMESTAMP;
    vector moments;
    int64_t *words;
    TRY(expr_evaluate(call->arguments[0], evaluator, &moments));
    ALLOCATE(words, evaluator->scratch, evaluator->count);
    for (size_t i = 0; i < evaluator->count; i++) {
        words[i] = apply_unit(truncates, (date_unit)call->option, is_timestamp, moments.words[i]);
        bool wrapped = words[i] > moments.words[i] || (!is_timestamp && words[i] < INT32_MIN);
        if (truncates && wrapped && (!evaluator->active || evaluator->active[i]))
            return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                        "overflow: date_trunc passes the first date there is");
    }
    if (moments.nulls)
        kernels()->zero_flagged(words, moments.nulls, evaluator->count);
    *result = (vector){.words = words, .nulls = moments.nulls};
    return CUBE_OK;
}

static cube_status resolve_addition(workspace *work, expr *call, const expr **replacement)
{
    (void)work;
    (void)replacement;
    call->type = call->arguments[0]->type;
    return CUBE_OK;
}

/* A day that the month lacks becomes its last. */
static int128 add_months(int64_t moment, int64_t months)
{
    int64_t days = divide_down(moment, MICROSECONDS_PER_DAY);
    civil_date date = calendar_date(days);
    months += date.year * INT64_C(12) + date.month - 1;
    date.year = (int32_t)divide_down(months, 12);
    date.month = (int32_t)(months - date.year * INT64_C(12)) + 1;
    date.day = MIN(date.day, calendar_month_length(date.year, date.month));
    return moment + (int128)(calendar_days(date) - days) * MICROSECONDS_PER_DAY;
}

static cube_status addition_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                cube_value *result)
{
    enum {
        MOST_MONTHS = 12 * 1000 * 1000
    };
    bool is_date = call->type.kind == CUBE_DATE;
    int128 amount = arguments[1].integer;
    int128 months = is_date ? 0 : amount * units[call->option].months;
    bool fits = !arguments[1].carry && months > -MOST_MONTHS && months < MOST_MONTHS;
    int128 moment =
        arguments[0].integer + amount * (is_date ? 1 : units[call->option].seconds * MICROSECONDS_PER_SECOND);
    if (fits && months)
        moment = add_months(arguments[0].integer, (int64_t)months);
    result->integer = is_date ? (int32_t)moment : (int64_t)moment;
    if (!fits || result->integer != moment)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "overflow: the sum is past the range of a %s",
                    cube_type_name(call->type.kind));
    return CUBE_OK;
}

cube_status expr_add_interval(workspace *work, const expr *moment, bool subtract, const expr *amount,
                              const char *unit, const expr **made)
{
    int option;
    if (!type_is_temporal(moment->type) && moment->type.kind != CUBE_NULL)
        return FAIL(work->error, CUBE_ERROR_QUERY, "an interval can be added only to a date or timestamp");
    TRY(find_unit(unit, UNIT_SECOND, &option, work->error));
    TRY(expr_promote(work, &moment, type_of(CUBE_TIMESTAMP)));
    TRY(expr_cast(work, amount, type_of(CUBE_INT), CAST_EXACT, &amount));
    if (subtract)
        TRY(expr_unary(work, "negate", amount, &amount));
    return expr_call(work, "add interval", option, (const expr *[]){moment, amount}, 2, made);
}

#define NAMED_PART(name, unit)                            \
    {                                                     \
        name, 1, 1, resolve_named_part, .variant = (unit) \
    }

const function date_functions[] = {
    {"date_part", 2, 2, resolve_with_unit, .compute = compute_with_unit, .variant = PART, .costly = true},
    {"date_trunc", 2, 2, resolve_with_unit, .compute = compute_with_unit, .variant = TRUNCATION,
     .costly = true},
    {"add days", 2, 2, resolve_addition, .row = addition_row, .costly = true},
    {"add interval", 2, 2, resolve_addition, .row = addition_row, .costly = true},
    NAMED_PART("year", UNIT_YEAR),
    NAMED_PART("quarter", UNIT_QUARTER),
    NAMED_PART("month", UNIT_MONTH),
    NAMED_PART("week", UNIT_WEEK),
    NAMED_PART("day", UNIT_DAY),
    NAMED_PART("hour", UNIT_HOUR),
    NAMED_PART("minute", UNIT_MINUTE),
    NAMED_PART("second", UNIT_SECOND),
    NAMED_PART("dayofweek", UNIT_DAY_OF_WEEK),
    NAMED_PART("isodow", UNIT_ISO_DAY_OF_WEEK),
    NAMED_PART("dayofyear", UNIT_DAY_OF_YEAR),
    {0},
};
