/* Taking dates and timestamps apart, and putting them together. */
#include "column/calendar.h"
#include "expr/cast.h"
#include "expr/date_units.h"
#include "expr/rows.h"

#include <inttypes.h>
#include <math.h>

enum {
    PART,
    TRUNCATION
};

static cube_status resolve_with_unit(workspace *work, expr *call, const expr **replacement)
{
    bool truncates = call->function->variant == TRUNCATION;
    TRY(function_take_moment(work, call, 1));
    TRY(unit_take(work, call, truncates ? UNIT_ISO_YEAR : UNIT_EPOCH));
    call->type = truncates ? call->arguments[0]->type : type_of(CUBE_INT);
    return call->option == UNIT_EPOCH ? expr_unary(work, "epoch", call->arguments[0], replacement) : CUBE_OK;
}

static cube_status resolve_named_part(workspace *work, expr *call, const expr **replacement)
{
    TRY(function_take_moment(work, call, 0));
    TRY(expr_text(work, date_units[call->function->variant].name, replacement));
    return expr_binary(work, "date_part", *replacement, call->arguments[0], replacement);
}

/* As in DuckDB, milliseconds and microseconds count from the start of the minute. */
static void take_times(bool truncates, date_unit unit, const int64_t *moments, size_t count, int64_t *words)
{
    date_unit cycle = MIN(unit - 1, UNIT_MINUTE);
    uint64_t length = (uint64_t)date_units[unit].microseconds;
    uint64_t per_cycle = (uint64_t)date_units[cycle].microseconds / length;
    for (size_t i = 0; i < count; i++) {
        uint64_t units = (uint64_t)unit_count(unit, moments[i]);
        words[i] = (int64_t)(truncates ? units * length
                                       : units - (uint64_t)unit_count(cycle, moments[i]) * per_cycle);
    }
}

static void take_parts(date_unit unit, const int64_t *days, size_t count, int64_t *parts)
{
    static const date_part by_unit[UNIT_EPOCH] = {[UNIT_YEAR] = PART_YEAR,
                                                  [UNIT_QUARTER] = PART_QUARTER,
                                                  [UNIT_MONTH] = PART_MONTH,
                                                  [UNIT_DAY] = PART_DAY,
                                                  [UNIT_DAY_OF_YEAR] = PART_DAY_OF_YEAR};
    if (by_unit[unit])
        kernels()->take_date_parts(by_unit[unit], days, count, parts);
    else
        for (size_t i = 0; i < count; i++)
            parts[i] = unit_part_of_day(unit, days[i]);
}

static void take_first_days(date_unit unit, const int64_t *days, size_t count, int64_t *firsts)
{
    bool is_counted_back = unit == UNIT_MONTH || unit == UNIT_YEAR;
    if (is_counted_back)
        take_parts(unit == UNIT_MONTH ? UNIT_DAY : UNIT_DAY_OF_YEAR, days, count, firsts);
    for (size_t i = 0; i < count; i++)
        firsts[i] = is_counted_back ? days[i] - firsts[i] + 1 : unit_first_day(unit, days[i]);
}

/* A start that is too early for its type wraps around. */
static void apply_unit(const expr *call, const int64_t *moments, size_t count, int64_t *words)
{
    bool truncates = call->function->variant == TRUNCATION;
    bool is_timestamp = call->arguments[0]->type.kind == CUBE_TIMESTAMP;
    date_unit unit = (date_unit)call->option;
    if (is_timestamp && unit >= UNIT_HOUR && unit <= UNIT_MICROSECOND) {
        take_times(truncates, unit, moments, count, words);
        return;
    }
    int64_t days[BATCH_ROWS];
    for (size_t i = 0; is_timestamp && i < count; i++)
        days[i] = divide_down(moments[i], MICROSECONDS_PER_DAY);
    (truncates ? take_first_days : take_parts)(unit, is_timestamp ? days : moments, count, words);
    for (size_t i = 0; truncates && i < count; i++)
        words[i] = is_timestamp ? (int64_t)((uint64_t)words[i] * MICROSECONDS_PER_DAY) : (int32_t)words[i];
}

static cube_status compute_with_unit(const expr *call, evaluator *evaluator, vector *result)
{
    size_t count = evaluator->count;
    vector moments;
    int64_t *words;
    TRY(expr_evaluate(call->arguments[0], evaluator, &moments));
    ALLOCATE(words, evaluator->scratch, count);
    apply_unit(call, moments.words, count, words);
    for (size_t i = 0; call->function->variant == TRUNCATION && i < count; i++)
        if (UNLIKELY((moments.words[i] < 0) & (words[i] > 0)) && (!evaluator->active || evaluator->active[i]))
            return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                        "overflow: date_trunc passes the first date there is");
    if (moments.nulls)
        kernels()->zero_flagged(words, moments.nulls, count);
    *result = (vector){.words = words, .nulls = moments.nulls};
    return CUBE_OK;
}

/* The start of the next period, unless the moment starts one. */
static cube_status resolve_ceiling(workspace *work, expr *call, const expr **replacement)
{
    const expr *start;
    const expr *is_start;
    const expr *next;
    TRY(function_take_moment(work, call, 1));
    TRY(expr_binary(work, "date_trunc", call->arguments[0], call->arguments[1], &start));
    TRY(expr_binary(work, "=", start, call->arguments[1], &is_start));
    TRY(expr_integer(work, 1, &next));
    TRY(expr_ternary(work, "timestampadd", call->arguments[0], next, start, &next));
    return expr_ternary(work, "case", is_start, start, next, replacement);
}

static cube_status set_moment(const expr *call, int128 moment, evaluator *evaluator, cube_value *result)
{
    result->integer = call->type.kind == CUBE_DATE ? (int32_t)moment : (int64_t)moment;
    if (result->integer != moment)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "overflow: %s passes the range of a %s",
                    call->function->name, cube_type_name(call->type.kind));
    return CUBE_OK;
}

static cube_status last_day_row(const expr *call, const cube_value *day, evaluator *evaluator,
                                cube_value *result)
{
    civil_date date = calendar_date(day->integer);
    return set_moment(call, day->integer + calendar_month_length(date.year, date.month) - date.day, evaluator,
                      result);
}

BY_ROWS(last_day, 1)

static bool is_within(int64_t number, int64_t least, int64_t greatest)
{
    return number >= least && number <= greatest;
}

/* Takes a year, a month and a day and, for a timestamp, hours, minutes and seconds. */
static cube_status make_row(const expr *call, const cube_value *parts, evaluator *evaluator,
                            cube_value *result)
{
    civil_date date = {(int32_t)parts[0].integer, (int32_t)parts[1].integer, (int32_t)parts[2].integer};
    if (date.year != parts[0].integer || !is_within(parts[1].integer, 1, 12) ||
        !is_within(parts[2].integer, 1, calendar_month_length(date.year, date.month)))
        return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                    "%s: there is no date %" PRId64 "-%" PRId64 "-%" PRId64, call->function->name,
                    parts[0].integer, parts[1].integer, parts[2].integer);
    int128 days = calendar_days(date);
    if (call->type.kind == CUBE_DATE)
        return set_moment(call, days, evaluator, result);
    if (!is_within(parts[3].integer, 0, 23) || !is_within(parts[4].integer, 0, 59) ||
        !(parts[5].real >= 0 && parts[5].real <= 60))
        return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                    "make_timestamp takes 0 to 23 hours, 0 to 59 minutes and 0 to 60 seconds");
    int128 minutes = (days * 24 + parts[3].integer) * 60 + parts[4].integer;
    return set_moment(call, minutes * 60 * MICROSECONDS_PER_SECOND + llround(parts[5].real * 1e6), evaluator,
                      result);
}

BY_ROWS(make, 6)

/* The variant is the microseconds in what is counted. A half goes away from 1970. */
static cube_status epoch_row(const expr *call, const cube_value *value, evaluator *evaluator,
                             cube_value *result)
{
    int64_t unit = call->function->variant;
    if (call->type.kind == CUBE_FLOAT)
        result->real = (double)value->integer / (double)unit;
    else if (call->type.kind == CUBE_INT)
        result->integer = value->integer / unit + 2 * (value->integer % unit) / unit;
    else if (value->type == CUBE_INT)
        return set_moment(call, (int128)value->integer * unit, evaluator, result);
    else
        return set_moment(call,
                          fabs(value->real) < 0x1p64 ? (int128)nearbyint(value->real * (double)unit)
                                                     : (int128)1 << 64,
                          evaluator, result);
    return CUBE_OK;
}

BY_ROWS(epoch, 1)

/* Of a number it makes a timestamp, and of a timestamp a number. */
static cube_status resolve_epoch(workspace *work, expr *call, const expr **replacement)
{
    if (call->arguments[0]->type.kind != CUBE_INT)
        return resolve_by_signature(work, call, replacement);
    call->type = type_of(CUBE_TIMESTAMP);
    return function_take(work, call, 0, CUBE_INT);
}

#define NAMED_PART(name, unit)                            \
    {                                                     \
        name, 1, 1, resolve_named_part, .variant = (unit) \
    }
#define EPOCH(name, unit)                                                                               \
    {                                                                                                   \
        name, 1, 1, resolve_epoch, .compute = epoch_rows, .variant = (unit), .takes = {CUBE_TIMESTAMP}, \
                                   .gives = CUBE_INT                                                    \
    }

const function date_functions[] = {
    {"date_part", 2, 2, resolve_with_unit, .compute = compute_with_unit, .variant = PART, .costly = true},
    {"date_trunc", 2, 2, resolve_with_unit, .compute = compute_with_unit, .variant = TRUNCATION,
     .costly = true},
    {"date_ceil", 2, 2, .resolve = resolve_ceiling},
    NAMED_PART("year", UNIT_YEAR),
    NAMED_PART("quarter", UNIT_QUARTER),
    NAMED_PART("month", UNIT_MONTH),
    NAMED_PART("week", UNIT_WEEK),
    NAMED_PART("day", UNIT_DAY),
    NAMED_PART("hour", UNIT_HOUR),
    NAMED_PART("minute", UNIT_MINUTE),
    NAMED_PART("second", UNIT_SECOND),
    NAMED_PART("millisecond", UNIT_MILLISECOND),
    NAMED_PART("microsecond", UNIT_MICROSECOND),
    NAMED_PART("dayofweek", UNIT_DAY_OF_WEEK),
    NAMED_PART("isodow", UNIT_ISO_DAY_OF_WEEK),
    NAMED_PART("dayofyear", UNIT_DAY_OF_YEAR),
    NAMED_PART("isoyear", UNIT_ISO_YEAR),
    NAMED_PART("yearweek", UNIT_YEAR_AND_WEEK),
    NAMED_PART("decade", UNIT_DECADE),
    NAMED_PART("century", UNIT_CENTURY),
    NAMED_PART("millennium", UNIT_MILLENNIUM),
    ROW_FUNCTION("last_day", 1, 1, last_day_rows, 0, CUBE_DATE, CUBE_DATE),
    ROW_FUNCTION("make_date", 3, 3, make_rows, 0, CUBE_DATE, CUBE_INT),
    ROW_FUNCTION("make_timestamp", 6, 6, make_rows, 0, CUBE_TIMESTAMP, CUBE_INT, CUBE_INT, CUBE_INT, CUBE_INT,
                 CUBE_INT, CUBE_FLOAT),
    ROW_FUNCTION("epoch", 1, 1, epoch_rows, MICROSECONDS_PER_SECOND, CUBE_FLOAT, CUBE_TIMESTAMP),
    ROW_FUNCTION("timestamp_seconds", 1, 1, epoch_rows, MICROSECONDS_PER_SECOND, CUBE_TIMESTAMP, CUBE_FLOAT),
    EPOCH("epoch_ms", 1000),
    EPOCH("epoch_us", 1),
    {0},
};
