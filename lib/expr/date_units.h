/* The periods and parts of the calendar, by their SQL names. */
#ifndef EXPR_DATE_UNITS_H
#define EXPR_DATE_UNITS_H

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

/* The first day of the period that holds a day. */
int64_t unit_first_day(date_unit unit, int64_t days);

/* 0 for a unit that is less than a day. */
int64_t unit_part_of_day(date_unit unit, int64_t days);

#endif
