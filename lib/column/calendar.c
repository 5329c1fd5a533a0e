#include "column/calendar.h"

#include "column/scanner.h"

const char *const calendar_day_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday"};
const char *const calendar_month_names[12] = {"January",   "February", "March",    "April",
                                              "May",       "June",     "July",     "August",
                                              "September", "October",  "November", "December"};

enum {
    FIRST_SHORT_YEAR = 69 /* as in POSIX, %y runs from 1969 to 2068 */
};

typedef struct civil_time {
    civil_date date;
    int32_t hour;
    int32_t minute;
    int32_t second;
    int32_t microsecond;
    int32_t offset_minutes;
    bool twelve_hour_clock;
    bool afternoon;
} civil_time;

static bool civil_microseconds(const civil_time *time, int64_t *microseconds)
{
    civil_date date = time->date;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        date.day > calendar_month_length(date.year, date.month))
        return false;
    int64_t hour = time->twelve_hour_clock ? time->hour % 12 + (time->afternoon ? 12 : 0) : time->hour;
    if (hour > 23 || time->minute > 59 || time->second > 59 || (time->afternoon && hour < 12))
        return false;
    int64_t seconds =
        calendar_days(date) * 86400 + (hour * 60 + time->minute - time->offset_minutes) * 60 + time->second;
    int128 total = (int128)seconds * MICROSECONDS_PER_SECOND + time->microsecond;
    *microseconds = (int64_t)total;
    return total == *microseconds;
}

/* Digits past the sixth must be zeros, so that nothing is rounded away. */
static bool scan_fraction(scanner *input, int32_t *microsecond)
{
    const char *start = input->next;
    if (!scan_digits(input, 1, 6, microsecond))
        return false;
    for (ptrdiff_t digits = input->next - start; digits < 6; digits++)
        *microsecond *= 10;
    while (scan_character(input, '0'))
        continue;
    return true;
}

static bool scan_offset(scanner *input, int32_t *offset_minutes)
{
    if (scan_word(input, "z") || scan_word(input, "utc"))
        return true;
    bool west = scan_character(input, '-');
    int32_t hours;
    int32_t minutes = 0;
    if (!(west || scan_character(input, '+')) || !scan_digits(input, 2, 2, &hours))
        return false;
    bool has_minutes = scan_character(input, ':') || (!scan_done(input) && ascii_is_digit(*input->next));
    if (has_minutes && !scan_digits(input, 2, 2, &minutes))
        return false;
    *offset_minutes = (west ? -1 : 1) * (hours * 60 + minutes);
    return hours < 24 && minutes < 60;
}

/* Takes the full name or its first three letters. */
static bool scan_month_name(scanner *input, int32_t *month)
{
    for (*month = 1; *month <= 12; (*month)++) {
        const char *name = calendar_month_names[*month - 1];
        if (scan_word(input, (char[]){name[0], name[1], name[2], '\0'})) {
            scan_word(input, name + 3);
            return true;
        }
    }
    return false;
}

static bool scan_short_year(scanner *input, int32_t *year)
{
    if (!scan_digits(input, 2, 2, year))
        return false;
    *year += *year >= FIRST_SHORT_YEAR ? 1900 : 2000;
    return true;
}

/* `fewest` is how many digits a part of up to two must have. */
static bool scan_directive(scanner *input, char directive, unsigned fewest, civil_time *time)
{
    switch (directive) {
    case 'Y':
        return scan_digits(input, 4, 4, &time->date.year);
    case 'y':
        return scan_short_year(input, &time->date.year);
    case 'm':
        return scan_digits(input, fewest, 2, &time->date.month);
    case 'd':
        return scan_digits(input, fewest, 2, &time->date.day);
    case 'b':
    case 'B':
        return scan_month_name(input, &time->date.month);
    case 'H':
        return scan_digits(input, fewest, 2, &time->hour);
    case 'I':
        time->twelve_hour_clock = true;
        return scan_digits(input, fewest, 2, &time->hour) && time->hour >= 1 && time->hour <= 12;
    case 'p':
        time->afternoon = scan_word(input, "pm");
        return time->afternoon || scan_word(input, "am");
    case 'M':
        return scan_digits(input, fewest, 2, &time->minute);
    case 'S':
        return scan_digits(input, fewest, 2, &time->second);
    case 'f':
        return scan_fraction(input, &time->microsecond);
    case 'z':
        return scan_offset(input, &time->offset_minutes);
    default:
        return directive == '%' && scan_character(input, '%');
    }
}

static bool is_numeric_directive(const char *format)
{
    static const bool numeric[UINT8_MAX + 1] = {
        ['Y'] = true, ['y'] = true, ['m'] = true, ['d'] = true, ['H'] = true,
        ['I'] = true, ['M'] = true, ['S'] = true, ['f'] = true};
    return format[0] == '%' && numeric[(uint8_t)format[1]];
}

bool calendar_parse(span text, const char *format, int64_t *microseconds)
{
    scanner input = scanner_over(text);
    civil_time time = {.date = {1970, 1, 1}};
    bool after_number = false;
    while (*format) {
        bool is_directive = format[0] == '%' && format[1];
        /* Numbers that touch need their leading zeros: 2026111 could be in January or in November. */
        unsigned fewest = is_directive && (after_number || is_numeric_directive(format + 2)) ? 2 : 1;
        if (!(is_directive ? scan_directive(&input, format[1], fewest, &time)
                           : scan_character(&input, *format)))
            return false;
        after_number = is_numeric_directive(format);
        format += is_directive ? 2 : 1;
    }
    return scan_done(&input) && civil_microseconds(&time, microseconds);
}

static bool scan_iso_date(scanner *input, civil_date *date)
{
    if (!scan_digits(input, 4, 6, &date->year))
        return false;
    char separator = scan_character(input, '/') ? '/' : '-';
    if ((separator == '-' && !scan_character(input, '-')) || !scan_digits(input, 1, 2, &date->month) ||
        !scan_character(input, separator) || !scan_digits(input, 1, 2, &date->day))
        return false;
    if (!scan_word(input, " (bc)"))
        return true;
    date->year = 1 - date->year;
    return date->year <= 0;
}

static bool scan_iso_time(scanner *input, civil_time *time)
{
    if (!(scan_word(input, "t") || scan_spaces(input)) || !scan_digits(input, 1, 2, &time->hour) ||
        !scan_character(input, ':') || !scan_digits(input, 2, 2, &time->minute))
        return false;
    if (scan_character(input, ':')) {
        if (!scan_digits(input, 2, 2, &time->second))
            return false;
        if (scan_character(input, '.') && !scan_fraction(input, &time->microsecond))
            return false;
    }
    scan_spaces(input);
    return scan_done(input) || scan_offset(input, &time->offset_minutes);
}

bool calendar_parse_iso(span text, int64_t *microseconds)
{
    scanner input = scanner_over(text);
    civil_time time = {0};
    if (!scan_iso_date(&input, &time.date) || !(scan_done(&input) || scan_iso_time(&input, &time)))
        return false;
    return scan_done(&input) && civil_microseconds(&time, microseconds);
}

bool calendar_parse_offset(span text, int32_t *minutes)
{
    scanner input = scanner_over(text);
    *minutes = 0;
    return scan_offset(&input, minutes) && scan_done(&input);
}

bool calendar_format_is_valid(const char *format)
{
    bool has_year = false;
    for (const char *mark = strchr(format, '%'); mark; mark = strchr(mark + 2, '%')) {
        if (!mark[1] || !strchr("YymdbBHIpMSfz%", mark[1]))
            return false;
        has_year |= ascii_lower(mark[1]) == 'y';
    }
    return has_year;
}
