/* The proleptic Gregorian calendar, on days since 1970-01-01. */
#ifndef COLUMN_CALENDAR_H
#define COLUMN_CALENDAR_H

#include "kernel/civil_date.h"

#define MICROSECONDS_PER_SECOND INT64_C(1000000)
#define MICROSECONDS_PER_DAY (86400 * MICROSECONDS_PER_SECOND)

extern const char *const calendar_day_names[7]; /* from Monday */
extern const char *const calendar_month_names[12];

static inline int64_t days_before_year(uint32_t year_of_era)
{
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100;
}

/* For any day that fits 32 bits. */
static inline int64_t calendar_days(civil_date date)
{
    int64_t year = (int64_t)date.year - (date.month <= 2);
    int64_t era = divide_down(year, 400);
    uint32_t month = (uint32_t)(date.month - 3 + 12 * (date.month <= 2));
    return era * DAYS_PER_ERA + days_before_year((uint32_t)(year - era * 400)) + days_before_month(month) +
           date.day - 1 - DAYS_BEFORE_1970;
}

static inline int32_t calendar_month_length(int32_t year, int32_t month)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] + (month == 2 && is_leap_year(year));
}

/* 0 for Monday to 6 for Sunday. */
static inline int32_t calendar_weekday(int64_t days)
{
    return (int32_t)(days + 3 - 7 * divide_down(days + 3, 7));
}

/* Reads all of `text` by a format of %Y %y %m %d %b %B %H %I %p %M %S %f %z %% and literal characters, into
 * microseconds. Parts that the format lacks are the start of the period. False if it does not match. */
bool calendar_parse(span text, const char *format, int64_t *microseconds);

/* Reads all of `text` as an ISO 8601 date, with or without a time and an offset. The midnight of a date past
 * what microseconds can count is no match. */
bool calendar_parse_iso(span text, int64_t *microseconds);

/* Reads all of `text` as Z, UTC, or an offset from it such as +05:30. */
bool calendar_parse_offset(span text, int32_t *minutes);

/* False if the format has a directive that calendar_parse does not know, or no year. */
bool calendar_format_is_valid(const char *format);

#endif
