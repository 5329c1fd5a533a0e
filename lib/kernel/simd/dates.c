/* The parts of dates. */
#include "kernel/civil_date.h"
#include "kernel/simd/functions.h"

SPECIALISED void take_each(date_part part, const int64_t *restrict days, size_t count,
                           int64_t *restrict parts)
{
    for (size_t i = 0; i < count; i++) {
        civil_date date = calendar_date(days[i]);
        parts[i] = part == PART_YEAR      ? date.year
                   : part == PART_QUARTER ? (date.month + 2) / 3
                   : part == PART_MONTH   ? date.month
                   : part == PART_DAY     ? date.day
                                          : calendar_day_of_year(date);
    }
}

void KERNEL(take_date_parts)(date_part part, const int64_t *days, size_t count, int64_t *parts)
{
    if (part == PART_YEAR)
        take_each(PART_YEAR, days, count, parts);
    else if (part == PART_QUARTER)
        take_each(PART_QUARTER, days, count, parts);
    else if (part == PART_MONTH)
        take_each(PART_MONTH, days, count, parts);
    else if (part == PART_DAY)
        take_each(PART_DAY, days, count, parts);
    else
        take_each(PART_DAY_OF_YEAR, days, count, parts);
}
