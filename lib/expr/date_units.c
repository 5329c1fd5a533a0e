#include "expr/date_units.h"

#include "column/calendar.h"
#include "column/scanner.h"

#include <strings.h>

const unit_entry date_units[] = {
    [UNIT_MILLENNIUM] = {"millennium", " millennia ", 12000, 0},
    [UNIT_CENTURY] = {"century", " centuries ", 1200, 0},
    [UNIT_DECADE] = {"decade", "", 120, 0},
    [UNIT_YEAR] = {"year", " y yr yy yyyy ", 12, 0},
    [UNIT_QUARTER] = {"quarter", " q qq ", 3, 0},
    [UNIT_MONTH] = {"month", " mon mm ", 1, 0},
    [UNIT_WEEK] = {"week", " w wk weekofyear ", 0, 7 * MICROSECONDS_PER_DAY},
    [UNIT_DAY] = {"day", " d dd dayofmonth ", 0, MICROSECONDS_PER_DAY},
    [UNIT_HOUR] = {"hour", " h hh hr ", 0, 3600 * MICROSECONDS_PER_SECOND},
    [UNIT_MINUTE] = {"minute", " mi min ", 0, 60 * MICROSECONDS_PER_SECOND},
    [UNIT_SECOND] = {"second", " s ss sec ", 0, MICROSECONDS_PER_SECOND},
    [UNIT_MILLISECOND] = {"millisecond", " ms msec ", 0, 1000},
    [UNIT_MICROSECOND] = {"microsecond", " us usec ", 0, 1},
    [UNIT_ISO_YEAR] = {"isoyear", "", 0, 0},
    [UNIT_DAY_OF_WEEK] = {"dow", " dayofweek weekday ", 0, 0},
    [UNIT_ISO_DAY_OF_WEEK] = {"isodow", "", 0, 0},
    [UNIT_DAY_OF_YEAR] = {"doy", " dayofyear ", 0, 0},
    [UNIT_YEAR_AND_WEEK] = {"yearweek", "", 0, 0},
    [UNIT_EPOCH] = {"epoch", "", 0, 0},
};

static bool is_other_name(span name, const char *others)
{
    for (size_t length; *others && others[1]; others += length + 1) {
        length = strcspn(others + 1, " ");
        if (length == name.length && strncasecmp(others + 1, name.data, length) == 0)
            return true;
    }
    return false;
}

cube_status unit_find(const char *name, date_unit last, int *unit, cube_error *error)
{
    scanner input = scanner_over(span_of(name));
    span word = span_of(scan_word(&input, "sql_tsi_") ? input.next : name);
    span singular = {word.data,
                     word.length - (word.length > 2 && ascii_lower(word.data[word.length - 1]) == 's')};
    for (*unit = 0; *unit <= (int)last; ++*unit)
        if (span_is_word(singular, date_units[*unit].name))
            return CUBE_OK;
    for (*unit = 0; *unit <= (int)last; ++*unit)
        if (is_other_name(word, date_units[*unit].other_names) ||
            is_other_name(singular, date_units[*unit].other_names))
            return CUBE_OK;
    error_set(error, CUBE_ERROR_QUERY, "\"%.40s\" is none of", name);
    for (size_t i = 0; i <= last; i++)
        error_append(error, "%s %s", i ? "," : "", date_units[i].name);
    return CUBE_ERROR_QUERY;
}

cube_status unit_take(workspace *work, expr *call, date_unit last)
{
    const char *name;
    TRY(function_take_word(work, call, 0, "unit, such as 'month',", &name));
    call->arguments++;
    call->argument_count--;
    return unit_find(name, last, &call->option, work->error);
}

/* ISO 8601: a week belongs to the year of its Thursday. */
static int64_t thursday_of(int64_t days)
{
    return days - calendar_weekday(days) + 3;
}

int64_t unit_first_day(date_unit unit, int64_t days)
{
    if (unit == UNIT_ISO_YEAR)
        return unit_first_day(UNIT_WEEK, unit_first_day(UNIT_YEAR, thursday_of(days)) + 3);
    if (unit >= UNIT_WEEK)
        return unit == UNIT_WEEK ? days - calendar_weekday(days) : days;
    civil_date date = calendar_date(days);
    int32_t months = (int32_t)date_units[unit].months;
    if (unit < UNIT_YEAR)
        date.year -= date.year % (months / 12);
    return calendar_days((civil_date){date.year, date.month - (date.month - 1) % months, 1});
}

/* Centuries and millennia count from the year 1, and there is none numbered 0. */
static int64_t count_ages(int64_t year, int64_t length)
{
    return year > 0 ? (year - 1) / length + 1 : year / length - 1;
}

int64_t unit_part_of_day(date_unit unit, int64_t days)
{
    switch (unit) {
    case UNIT_MILLENNIUM:
    case UNIT_CENTURY:
        return count_ages(calendar_date(days).year, date_units[unit].months / 12);
    case UNIT_DECADE:
        return calendar_date(days).year / 10;
    case UNIT_YEAR:
        return calendar_date(days).year;
    case UNIT_QUARTER:
        return (calendar_date(days).month + 2) / 3;
    case UNIT_MONTH:
        return calendar_date(days).month;
    case UNIT_WEEK:
        return (unit_part_of_day(UNIT_DAY_OF_YEAR, thursday_of(days)) + 6) / 7;
    case UNIT_DAY:
        return calendar_date(days).day;
    case UNIT_ISO_YEAR:
        return calendar_date(thursday_of(days)).year;
    case UNIT_DAY_OF_WEEK:
        return (calendar_weekday(days) + 1) % 7;
    case UNIT_ISO_DAY_OF_WEEK:
        return calendar_weekday(days) + 1;
    case UNIT_DAY_OF_YEAR:
        return days - unit_first_day(UNIT_YEAR, days) + 1;
    case UNIT_YEAR_AND_WEEK: {
        int64_t year = unit_part_of_day(UNIT_ISO_YEAR, days);
        return year * 100 + (year > 0 ? 1 : -1) * unit_part_of_day(UNIT_WEEK, days);
    }
    default:
        return 0;
    }
}
