#include "source/spelling.h"

#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"

#include <math.h>

enum {
    LONGEST_UNIT = 3,
    SERIAL_OF_1970 = 25569,
    FIRST_SERIAL = 61,       /* spreadsheets disagree on the days before March 1900 */
    END_OF_SERIALS = 2958466 /* the year 10000 */
};

static bool drop_prefix(span *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->data, prefix, length) != 0)
        return false;
    *text = (span){text->data + length, text->length - length};
    return true;
}

static bool drop_suffix(span *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (text->length < length || memcmp(text->data + text->length - length, suffix, length) != 0)
        return false;
    text->length -= length;
    return true;
}

static const char *const spaces[] = {" ", "\u00A0", "\u202F"};

static bool drop_space(span *text, bool (*drop)(span *text, const char *affix))
{
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (drop(text, spaces[i]))
            return true;
    return false;
}

static bool drop_beside(span *text, const char *unit, bool (*drop)(span *text, const char *affix))
{
    if (!drop(text, unit))
        return false;
    drop_space(text, drop);
    return true;
}

static bool drop_unit(span *text, const text_list *units)
{
    for (size_t i = 0; i < units->count; i++)
        if (drop_beside(text, units->items[i], drop_prefix) ||
            drop_beside(text, units->items[i], drop_suffix))
            return true;
    return false;
}

/* Takes -7, the same with a typographic minus, and the 7- and (7) of accounts. */
static bool drop_minus(span *text)
{
    span inner = *text;
    if (drop_prefix(&inner, "(") && drop_suffix(&inner, ")")) {
        *text = inner;
        return true;
    }
    return drop_prefix(text, "-") || drop_prefix(text, "\u2212") || drop_suffix(text, "-");
}

static size_t count_digits(span text)
{
    size_t count = 0;
    while (count < text.length && ascii_is_digit(text.data[count]))
        count++;
    return count;
}

static bool drop_separator(span *text, char thousands)
{
    if (thousands == ' ')
        return drop_space(text, drop_prefix);
    bool starts_so = text->length && text->data[0] == thousands;
    *text = (span){text->data + starts_so, text->length - starts_so};
    return starts_so;
}

/* A separator stands before a group of three or, as in India, an inner group of two. */
static bool drop_thousands(span *text, char thousands)
{
    span rest = *text;
    if (!thousands || !drop_separator(&rest, thousands))
        return false;
    size_t group = count_digits(rest);
    if (group != 3 && !(group == 2 && drop_separator(&(span){rest.data + 2, rest.length - 2}, thousands)))
        return false;
    *text = rest;
    return true;
}

span spelling_plain_number(span text, const csv_options *options, char buffer[LONGEST_RESPELLED])
{
    bool has_separators = options->decimal == ',' || options->thousands;
    if (text.length >= LONGEST_RESPELLED)
        return has_separators ? span_of("") : text;
    bool had_unit = drop_unit(&text, &options->units);
    size_t length = 0;
    if (drop_minus(&text))
        buffer[length++] = '-';
    if (!had_unit)
        drop_unit(&text, &options->units);
    bool in_fraction = false;
    for (; text.length; text = (span){text.data + 1, text.length - 1}) {
        if (!ascii_is_digit(text.data[0]) && !in_fraction && length && ascii_is_digit(buffer[length - 1]))
            drop_thousands(&text, options->thousands);
        if (options->decimal == ',' && text.data[0] == '.')
            return span_of("");
        buffer[length] = (char)(options->decimal == ',' && text.data[0] == ',' ? '.' : text.data[0]);
        in_fraction |= buffer[length++] == '.';
    }
    return (span){buffer, length};
}

static bool is_number(span text, const csv_options *options)
{
    char buffer[LONGEST_RESPELLED];
    numeral written;
    return numeral_parse(spelling_plain_number(text, options, buffer), &written);
}

static bool is_number_with(span text, const csv_options *options, char decimal, char thousands)
{
    return is_number(text,
                     &(csv_options){.units = options->units, .decimal = decimal, .thousands = thousands});
}

const char *spelling_foreign_separators(span text, const csv_options *options)
{
    static const struct {
        char decimal;
        char thousands;
        const char *options;
    } styles[] = {
        {',', 0, "\"decimal\": \",\""},
        {'.', ',', "\"thousands\": \",\""},
        {'.', ' ', "\"thousands\": \" \""},
        {'.', '\'', "\"thousands\": \"'\""},
        {',', '.', "\"decimal\": \",\" and \"thousands\": \".\""},
        {',', ' ', "\"decimal\": \",\" and \"thousands\": \" \""},
    };
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        if (is_number_with(text, options, styles[i].decimal, styles[i].thousands))
            return styles[i].options;
    return NULL;
}

static bool is_letter(char character)
{
    return ascii_lower(character) >= 'a' && ascii_lower(character) <= 'z';
}

/* The letters after a last space, as in 12 kg. */
static span find_unit_word(span text)
{
    size_t length = 0;
    while (length < MIN(text.length, LONGEST_UNIT) && is_letter(text.data[text.length - length - 1]))
        length++;
    span before = {text.data, text.length - length};
    return (span){text.data + before.length, drop_space(&before, drop_suffix) ? length : 0};
}

static bool is_number_beside(span text, const char *unit, const csv_options *options)
{
    csv_options with_unit = *options;
    with_unit.units = (text_list){&unit, 1};
    return memmem(text.data, text.length, unit, strlen(unit)) &&
           spelling_foreign_separators(text, &with_unit);
}

span spelling_find_unit(span text, const csv_options *options)
{
    static const char *const signs[] = {"$", "%", "\u20AC", "\u00A3", "\u00A5", "\u20B9"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (is_number_beside(text, signs[i], options))
            return span_of(signs[i]);
    span word = find_unit_word(text);
    char unit[LONGEST_UNIT + 1] = {0};
    memcpy(unit, word.data, word.length);
    return word.length && is_number_beside(text, unit, options) ? word : span_of("");
}

bool spelling_suggest_for_number(span text, const csv_options *options, cube_error *error)
{
    if (is_number_with(text, options, '.', 0) && is_number_with(text, options, ',', '.') &&
        memchr(text.data, '.', text.length)) {
        error_append(error,
                     "; if its point marks thousands, set \"decimal\": \",\" and \"thousands\": \".\"");
        return true;
    }
    if (is_number(text, options) || is_number_with(text, options, '.', 0))
        return false;
    const char *separators = spelling_foreign_separators(text, options);
    span unit = separators ? span_of("") : spelling_find_unit(text, options);
    if (unit.length)
        error_append(error, "; to read the number alone, set \"unit\": \"%.*s\"", SPAN_ARGUMENTS(unit));
    if (separators)
        error_append(error, "; if the file writes numbers so, set %s", separators);
    if (is_number_with(text, options, ',', 0) && is_number_with(text, options, '.', ','))
        error_append(error, " or \"thousands\": \",\"");
    return separators || unit.length;
}

static const char *const usual_formats[] = {"%d-%b-%Y", "%d %b %Y", "%b %d, %Y",
                                            "%Y-%m-%d", "%Y/%m/%d", NULL};
static const char *const local_formats[2][4] = {{"%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"},
                                                {"%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"}};

static bool parse_by_any(span text, const char *const *formats, int64_t *microseconds)
{
    for (; *formats; formats++)
        if (calendar_parse(text, *formats, microseconds))
            return true;
    return false;
}

static bool parse_time(span text, int64_t *microseconds)
{
    static const char *const twelve_hours[] = {"%I:%M %p", "%I:%M:%S %p", "%I:%M:%S.%f %p", NULL};
    static const char epoch[] = "1970-01-01 ";
    char iso[LONGEST_RESPELLED];
    if (text.length > sizeof iso - sizeof epoch)
        return false;
    memcpy(mempcpy(iso, epoch, strlen(epoch)), text.data, text.length);
    return calendar_parse_iso((span){iso, strlen(epoch) + text.length}, microseconds) ||
           parse_by_any(text, twelve_hours, microseconds);
}

/* Reads a date in one of the formats, and any time of day after it. */
static bool parse_date_and_time(span text, const char *const *formats, int64_t *microseconds)
{
    const char *colon = memchr(text.data, ':', text.length);
    if (!colon)
        return parse_by_any(text, formats, microseconds);
    span date = {text.data, (size_t)(colon - text.data)};
    while (date.length && ascii_is_digit(date.data[date.length - 1]))
        date.length--;
    int64_t time;
    if (!parse_time((span){text.data + date.length, text.length - date.length}, &time) ||
        !(drop_suffix(&date, " ") || drop_suffix(&date, "T") || drop_suffix(&date, "t")) ||
        !parse_by_any(span_trim(date), formats, microseconds))
        return false;
    *microseconds += time;
    return true;
}

bool spelling_parse_date(span text, const csv_options *options, int64_t *microseconds)
{
    const char *format = options->date_format;
    if (!format)
        return calendar_parse_iso(text, microseconds) ||
               parse_date_and_time(text, usual_formats, microseconds);
    bool contradicts_iso = strstr(format, "%Y-%d") || strstr(format, "%Y/%d");
    return calendar_parse(text, format, microseconds) ||
           parse_date_and_time(text, (const char *[]){format, NULL}, microseconds) ||
           (!contradicts_iso && calendar_parse_iso(text, microseconds));
}

bool spelling_parse_local_date(span text, bool month_first, int64_t *microseconds)
{
    return parse_date_and_time(text, local_formats[month_first], microseconds);
}

static const char *find_format(span text, const char *const *formats)
{
    int64_t microseconds;
    while (*formats && !spelling_parse_in_format(text, *formats, &microseconds))
        formats++;
    return *formats;
}

const char *spelling_find_date_format(span text, const csv_options *options, bool has_order, bool month_first)
{
    if (options->date_format)
        return options->date_format;
    const char *format = find_format(text, usual_formats);
    return format || !has_order ? format : find_format(text, local_formats[month_first]);
}

bool spelling_parse_in_format(span text, const char *format, int64_t *microseconds)
{
    return strchr(format, ':') ? calendar_parse(text, format, microseconds)
                               : parse_date_and_time(text, (const char *[]){format, NULL}, microseconds);
}

bool spelling_parse_serial_date(span text, const csv_options *options, int64_t *microseconds)
{
    char buffer[LONGEST_RESPELLED];
    numeral written;
    if (!numeral_parse(spelling_plain_number(text, options, buffer), &written))
        return false;
    double days = numeral_to_float(&written);
    if (days < FIRST_SERIAL || days >= END_OF_SERIALS)
        return false;
    *microseconds = llround((days - SERIAL_OF_1970) * 86400) * MICROSECONDS_PER_SECOND;
    return true;
}

bool spelling_has_short_year(span text)
{
    static const char *const formats[] = {"%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y", NULL};
    int64_t microseconds;
    return parse_date_and_time(text, formats, &microseconds);
}
