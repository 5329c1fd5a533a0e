/* The periods and parts of the calendar, by their SQL names. */
#ifndef EXPR_DATE_UNITS_H
#define EXPR_DATE_UNITS_H

#include "column/calendar.h"
#include "expr/function.h"

typedef enum date_unit {
    UNIT_MILLENNIUM,
    UNIT_CENTURY,
    UNIT_DECADE,
    UNIT_YEAR,
    UNIT_QUARTER,
    UNIT_MONTH,
    UNIT_WEEK,
    UNIT_DAY,
    UNIT_HOUR,
    UNIT_MINUTE,
    UNIT_SECOND,
    UNIT_MILLISECOND,
    UNIT_MICROSECOND,
    UNIT_ISO_YEAR, /* a period, but not of one length */
    /* These are parts of a date, but no periods. */
    UNIT_DAY_OF_WEEK,
    UNIT_ISO_DAY_OF_WEEK,
    UNIT_DAY_OF_YEAR,
    UNIT_YEAR_AND_WEEK,
    UNIT_EPOCH
} date_unit;

typedef struct unit_entry {
    const char *name;
    const char *other_names; /* each between spaces */
    int64_t months;
    int64_t microseconds; /* if it has no months */
} unit_entry;

extern const unit_entry date_units[];

/* Takes any unit up to `last`, in any case, also in the plural or after ODBC's SQL_TSI_. */
cube_status unit_find(const char *name, date_unit last, int *unit, cube_error *error);

/* Moves a call's first argument, which names a unit, to its option. */
cube_status unit_take(workspace *work, expr *call, date_unit last);

/* ISO 8601: a week belongs to the year of its Thursday. */
static inline int64_t thursday_of(int64_t days)
{
    return days - calendar_weekday(days) + 3;
}

static inline int64_t first_day_of_year(int64_t days)
{
    return calendar_days((civil_date){calendar_date(days).year, 1, 1});
}

/* The first day of the period that holds a day, for any period but a month. */
static inline int64_t unit_first_day(date_unit unit, int64_t days)
{
    if (unit == UNIT_ISO_YEAR)
        return thursday_of(first_day_of_year(thursday_of(days)) + 3) - 3;
    if (unit >= UNIT_WEEK)
        return unit == UNIT_WEEK ? days - calendar_weekday(days) : days;
    civil_date date = calendar_date(days);
    if (unit < UNIT_YEAR)
        date.year -= date.year % (int32_t)(date_units[unit].months / 12);
    return calendar_days(
        (civil_date){date.year, unit == UNIT_QUARTER ? date.month - (date.month - 1) % 3 : 1, 1});
}

static inline int64_t week_of_year(int64_t days)
{
    return (thursday_of(days) - first_day_of_year(thursday_of(days))) / 7 + 1;
}

/* Centuries and millennia count from the year 1, and there is none numbered 0. */
static inline int64_t count_ages(int64_t year, int64_t length)
{
    return year > 0 ? (year - 1) / length + 1 : year / length - 1;
}

/* For the parts that are no date_part of the kernel. 0 for a unit that is less than a day. */
SPECIALISED int64_t unit_part_of_day(date_unit unit, int64_t days)
{
    switch (unit) {
    case UNIT_MILLENNIUM:
    case UNIT_CENTURY:
        return count_ages(calendar_date(days).year, date_units[unit].months / 12);
    case UNIT_DECADE:
        return calendar_date(days).year / 10;
    case UNIT_WEEK:
        return week_of_year(days);
    case UNIT_ISO_YEAR:
        return calendar_date(thursday_of(days)).year;
    case UNIT_DAY_OF_WEEK:
        return calendar_weekday(days + 1);
    case UNIT_ISO_DAY_OF_WEEK:
        return calendar_weekday(days) + 1;
    case UNIT_YEAR_AND_WEEK: {
        int64_t year = calendar_date(thursday_of(days)).year;
        return year * 100 + (year > 0 ? 1 : -1) * week_of_year(days);
    }
    default:
        return 0;
    }
}

/* The whole units, of a day or less, since 1970. The usual ones are constants, which spares a division. */
static inline int64_t unit_count(date_unit unit, int64_t moment)
{
    switch (unit) {
    case UNIT_DAY:
        return divide_down(moment, MICROSECONDS_PER_DAY);
    case UNIT_HOUR:
        return divide_down(moment, 3600 * MICROSECONDS_PER_SECOND);
    case UNIT_MINUTE:
        return divide_down(moment, 60 * MICROSECONDS_PER_SECOND);
    case UNIT_SECOND:
        return divide_down(moment, MICROSECONDS_PER_SECOND);
    default:
        return divide_down(moment, date_units[unit].microseconds);
    }
}

#endif
