/* Adding periods to dates and timestamps, and counting those between two. */
#include "column/calendar.h"
#include "expr/cast.h"
#include "expr/date_units.h"
#include "expr/dates.h"
#include "expr/rows.h"

static cube_status resolve_addition(workspace *work, expr *call, const expr **replacement)
{
    (void)work;
    (void)replacement;
    call->type = call->arguments[0]->type;
    return CUBE_OK;
}

static int64_t months_since_year_zero(civil_date date)
{
    return date.year * INT64_C(12) + date.month - 1;
}

/* A day that the month lacks becomes its last. */
static int128 add_months(int64_t moment, int64_t months)
{
    int64_t days = divide_down(moment, MICROSECONDS_PER_DAY);
    civil_date date = calendar_date(days);
    months += months_since_year_zero(date);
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
    int128 months = is_date ? 0 : amount * date_units[call->option].months;
    bool fits = !arguments[1].carry && months > -MOST_MONTHS && months < MOST_MONTHS;
    int128 moment = arguments[0].integer + amount * (is_date ? 1 : date_units[call->option].microseconds);
    if (fits && months)
        moment = add_months(arguments[0].integer, (int64_t)months);
    result->integer = is_date ? (int32_t)moment : (int64_t)moment;
    if (!fits || result->integer != moment)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "overflow: the sum is past the range of a %s",
                    cube_type_name(call->type.kind));
    return CUBE_OK;
}

BY_ROWS(addition, 2)

cube_status expr_add_interval(workspace *work, const expr *moment, bool subtract, const expr *amount,
                              const char *unit, const expr **made)
{
    int option;
    if (!type_is_temporal(moment->type) && moment->type.kind != CUBE_NULL)
        return FAIL(work->error, CUBE_ERROR_QUERY, "an interval can be added only to a date or timestamp");
    TRY(unit_find(unit, UNIT_MICROSECOND, &option, work->error));
    TRY(expr_promote(work, &moment, type_of(CUBE_TIMESTAMP)));
    TRY(expr_cast(work, amount, type_of(CUBE_INT), CAST_EXACT, &amount));
    if (subtract)
        TRY(expr_unary(work, "negate", amount, &amount));
    return expr_call(work, "add interval", option, (const expr *[]){moment, amount}, 2, made);
}

/* Unlike an interval, whole days leave a date a date. */
static cube_status add_units(workspace *work, const expr *moment, bool subtract, const expr *amount,
                             date_unit unit, const expr **made)
{
    TRY(expr_add_interval(work, moment, subtract, amount, date_units[unit].name, made));
    return unit <= UNIT_DAY ? expr_promote(work, made, moment->type) : CUBE_OK;
}

static cube_status resolve_timestampadd(workspace *work, expr *call, const expr **replacement)
{
    TRY(function_take_moment(work, call, 2));
    TRY(unit_take(work, call, UNIT_MICROSECOND));
    return add_units(work, call->arguments[1], false, call->arguments[0], (date_unit)call->option,
                     replacement);
}

/* A moment and a number of the variant's unit. With three arguments, date_add is timestampadd. */
static cube_status resolve_shift(workspace *work, expr *call, const expr **replacement)
{
    if (call->argument_count == 3)
        return resolve_timestampadd(work, call, replacement);
    TRY(function_take_moment(work, call, 0));
    return add_units(work, call->arguments[0], false, call->arguments[1], (date_unit)call->function->variant,
                     replacement);
}

static cube_status resolve_difference(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    call->type = type_of(CUBE_INT);
    TRY(function_take(work, call, 1, CUBE_TIMESTAMP));
    TRY(function_take(work, call, 2, CUBE_TIMESTAMP));
    return unit_take(work, call, (date_unit)call->function->variant);
}

/* With two arguments it is Kylin's: the days from the second to the first. */
static cube_status resolve_date_diff(workspace *work, expr *call, const expr **replacement)
{
    if (call->argument_count == 3)
        return resolve_difference(work, call, replacement);
    TRY(function_take(work, call, 0, CUBE_DATE));
    TRY(function_take(work, call, 1, CUBE_DATE));
    return expr_binary(work, "-", call->arguments[0], call->arguments[1], replacement);
}

/* With three arguments it is DuckDB's, and with two Kylin's, which takes days away. */
static cube_status resolve_date_sub(workspace *work, expr *call, const expr **replacement)
{
    if (call->argument_count == 3)
        return expr_call(work, "timestampdiff", 0, call->arguments, 3, replacement);
    TRY(function_take_moment(work, call, 0));
    return add_units(work, call->arguments[0], true, call->arguments[1], UNIT_DAY, replacement);
}

static cube_status set_difference(int128 count, evaluator *evaluator, cube_value *result)
{
    if (!value_set_exact(result, count, type_of(CUBE_INT)))
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "overflow: the difference does not fit an int");
    return CUBE_OK;
}

/* Numbers the periods in turn. For weeks it numbers days, since DuckDB counts whole weeks of them. */
static int64_t period_number(date_unit unit, int64_t moment)
{
    if (unit >= UNIT_WEEK && unit <= UNIT_MICROSECOND)
        return unit_count(MAX(unit, UNIT_DAY), moment);
    int64_t days = divide_down(moment, MICROSECONDS_PER_DAY);
    civil_date date = calendar_date(unit == UNIT_ISO_YEAR ? thursday_of(days) : days);
    if (unit == UNIT_MONTH || unit == UNIT_QUARTER)
        return unit == UNIT_MONTH ? months_since_year_zero(date)
                                  : divide_down(months_since_year_zero(date), 3);
    return unit < UNIT_YEAR ? date.year / (date_units[unit].months / 12) : date.year;
}

static cube_status boundaries_row(const expr *call, const cube_value *moments, evaluator *evaluator,
                                  cube_value *result)
{
    date_unit unit = (date_unit)call->option;
    int128 count = (int128)period_number(unit, moments[1].integer) - period_number(unit, moments[0].integer);
    return set_difference(unit == UNIT_WEEK ? count / 7 : count, evaluator, result);
}

BY_ROWS(boundaries, 2)

static int64_t whole_months(int64_t from, int64_t to)
{
    int64_t first = MIN(from, to);
    int64_t last = MAX(from, to);
    int64_t months = period_number(UNIT_MONTH, last) - period_number(UNIT_MONTH, first);
    months -= add_months(first, months) > last;
    return from > to ? -months : months;
}

static cube_status whole_periods_row(const expr *call, const cube_value *moments, evaluator *evaluator,
                                     cube_value *result)
{
    const unit_entry *unit = &date_units[call->option];
    int64_t from = moments[0].integer;
    int64_t to = moments[1].integer;
    int64_t between;
    if (unit->months || !__builtin_sub_overflow(to, from, &between))
        return set_difference(unit->months ? whole_months(from, to) / unit->months
                                           : between / unit->microseconds,
                              evaluator, result);
    return set_difference(((int128)to - from) / unit->microseconds, evaluator, result);
}

BY_ROWS(whole_periods, 2)

const function date_arithmetic_functions[] = {
    {"add days", 2, 2, resolve_addition, .compute = addition_rows, .costly = true},
    {"add interval", 2, 2, resolve_addition, .compute = addition_rows, .costly = true},
    {"timestampadd", 3, 3, .resolve = resolve_timestampadd},
    {"date_add", 2, 3, resolve_shift, .variant = UNIT_DAY},
    {"add_months", 2, 2, resolve_shift, .variant = UNIT_MONTH},
    {"date_sub", 2, 3, .resolve = resolve_date_sub},
    {"date_diff", 2, 3, resolve_date_diff, .compute = boundaries_rows, .variant = UNIT_ISO_YEAR,
     .costly = true},
    {"timestampdiff", 3, 3, resolve_difference, .compute = whole_periods_rows, .variant = UNIT_MICROSECOND,
     .costly = true},
    {0},
};
