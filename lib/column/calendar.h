/* The proleptic Gregorian calendar, on days since 1970-01-01. */
#ifndef COLUMN_CALENDAR_H
#define COLUMN_CALENDAR_H

#include "base/common.h"

#define MICROSECONDS_PER_SECOND INT64_C(1000000)
#define MICROSECONDS_PER_DAY (86400 * MICROSECONDS_PER_SECOND)

typedef struct civil_date {
    int32_t year;
    int32_t month; /* 1 to 12 */
    int32_t day;   /* from 1 */
} civil_date;

extern const char *const calendar_day_names[7]; /* from Monday */
extern const char *const calendar_month_names[12];

/* The arithmetic starts each year in March, which puts the leap day last, and works in eras of 400 years. */
enum {
    DAYS_PER_ERA = 146097,
    DAYS_BEFORE_1970 = 719468 /* from 0000-03-01 */
};

static inline int64_t days_before_year(uint32_t year_of_era)
{
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100;
}

/* From March, each five months hold 153 days. */
static inline int64_t days_before_month(uint32_t months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

/* Both work for any day that fits 32 bits. */
static inline civil_date calendar_date(int64_t days)
{
    /* Counted in quarters of a day, centuries and their years each have one length. Whole eras are added so
     * that no number is negative. */
    enum {
        ADDED_ERAS = 1 << 15,
        QUARTERS_PER_YEAR = 1461
    };
    uint64_t quarters = 4 * (uint64_t)(days + DAYS_BEFORE_1970 + (int64_t)ADDED_ERAS * DAYS_PER_ERA) + 3;
    int32_t century = (int32_t)(quarters / DAYS_PER_ERA) - 4 * ADDED_ERAS;
    uint32_t of_century = (uint32_t)(quarters % DAYS_PER_ERA) | 3;
    uint32_t day = of_century % QUARTERS_PER_YEAR / 4;
    uint32_t month = (5 * day + 2) / 153;
    bool is_next_year = day >= days_before_month(10);
    return (civil_date){.year = 100 * century + (int32_t)(of_century / QUARTERS_PER_YEAR) + is_next_year,
                        .month = (int32_t)month + 3 - 12 * is_next_year,
                        .day = (int32_t)(day - days_before_month(month) + 1)};
}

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
    return lengths[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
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
