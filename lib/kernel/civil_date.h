/* From days since 1970-01-01 to the proleptic Gregorian calendar, with no branch and only 32-bit products, so
 * that loops vectorise. */
#ifndef KERNEL_CIVIL_DATE_H
#define KERNEL_CIVIL_DATE_H

#include "base/common.h"

typedef struct civil_date {
    int32_t year;
    int32_t month; /* 1 to 12 */
    int32_t day;   /* from 1 */
} civil_date;

/* The arithmetic starts each year in March, which puts the leap day last, and works in eras of 400 years. */
enum {
    DAYS_PER_ERA = 146097,
    DAYS_BEFORE_1970 = 719468 /* from 0000-03-01 */
};

/* From March, each five months hold 153 days. */
static inline uint32_t days_before_month(uint32_t months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

static inline bool is_leap_year(int32_t year)
{
    return (year & (year % 25 ? 3 : 15)) == 0;
}

/* For any day within 2^32 of 1970. */
static inline civil_date calendar_date(int64_t days)
{
    enum {
        ADDED_ERAS = 1 << 15, /* so that no number is negative */
        QUARTERS_PER_YEAR = 1461
    };
    uint64_t count = (uint64_t)days + DAYS_BEFORE_1970 + (uint64_t)ADDED_ERAS * DAYS_PER_ERA;
    uint32_t eras = (uint32_t)(count / 4) / (DAYS_PER_ERA / 4 + 1); /* or a few too few */
    /* Counted in quarters of a day, centuries and their years each have one length. */
    uint32_t quarters = 4 * ((uint32_t)count - eras * DAYS_PER_ERA) + 3;
    int32_t century = (int32_t)(4 * eras + quarters / DAYS_PER_ERA) - 4 * ADDED_ERAS;
    uint32_t of_century = quarters % DAYS_PER_ERA | 3;
    uint32_t day = of_century % QUARTERS_PER_YEAR / 4;
    uint32_t month = (5 * day + 2) / 153;
    int32_t is_next_year = month >= 10;
    return (civil_date){.year = 100 * century + (int32_t)(of_century / QUARTERS_PER_YEAR) + is_next_year,
                        .month = (int32_t)month + 3 - 12 * is_next_year,
                        .day = (int32_t)(day - days_before_month(month) + 1)};
}

/* From 1. */
static inline int32_t calendar_day_of_year(civil_date date)
{
    int32_t from_march =
        (int32_t)days_before_month((uint32_t)date.month - 3) + 31 + 28 + is_leap_year(date.year);
    return date.day + (date.month <= 2 ? 31 * (date.month - 1) : from_march);
}

#endif
