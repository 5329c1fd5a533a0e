#include "source/profile.h"

#include "base/utf8.h"
#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"
#include "column/value.h"

#include <stdio.h>

enum {
    LONGEST_RESPELLED = 128,
    LONGEST_SHOWN = 60,
    SHORTEST_PHONE_NUMBER = 7
};

/* How many digits start the text at `index`. */
static size_t digits_from(span text, size_t index)
{
    size_t end = index;
    while (end < text.length && ascii_is_digit(text.data[end]))
        end++;
    return end - index;
}

/* A separator stands between digits, before a group of three or, as in India, an inner group of two. */
static bool separates_thousands(span text, size_t index)
{
    size_t group = digits_from(text, index + 1);
    size_t next = index + 1 + group;
    bool inner = next < text.length && text.data[next] == text.data[index];
    return index > 0 && ascii_is_digit(text.data[index - 1]) && (group == 3 || (group == 2 && inner));
}

/* Rewrites a number with a point and no groups. Gives an empty span if the separators stand wrongly. */
static span respell_number(span text, char decimal, char thousands, char buffer[LONGEST_RESPELLED])
{
    const span none = {"", 0};
    if (decimal != ',' && !thousands)
        return text;
    if (text.length > LONGEST_RESPELLED)
        return none;
    size_t length = 0;
    bool in_fraction = false;
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        if (thousands && character == thousands && !in_fraction && separates_thousands(text, i))
            continue;
        if (decimal == ',' && character == '.')
            return none;
        buffer[length] = (char)(decimal == ',' && character == ',' ? '.' : character);
        in_fraction |= buffer[length++] == '.';
    }
    return (span){buffer, length};
}

/* The options under which the text is a number, or NULL. */
static const char *foreign_separators(span text)
{
    static const struct {
        char decimal;
        char thousands;
        const char *options;
    } styles[] = {
        {',', 0, "\"decimal\": \",\""},
        {'.', ',', "\"thousands\": \",\""},
        {',', '.', "\"decimal\": \",\" and \"thousands\": \".\""},
        {',', ' ', "\"decimal\": \",\" and \"thousands\": \" \""},
    };
    char buffer[LONGEST_RESPELLED];
    numeral written;
    for (size_t i = 0; i < COUNT_OF(styles); i++)
        if (numeral_parse(respell_number(text, styles[i].decimal, styles[i].thousands, buffer), &written))
            return styles[i].options;
    return NULL;
}

bool profile_suggest_separators(span text, cube_error *error)
{
    numeral written;
    text = span_trim(text);
    const char *options = numeral_parse(text, &written) ? NULL : foreign_separators(text);
    char buffer[LONGEST_RESPELLED];
    if (options)
        error_append(error, "; if the file writes numbers so, set %s", options);
    if (options && numeral_parse(respell_number(text, ',', 0, buffer), &written) &&
        numeral_parse(respell_number(text, '.', ',', buffer), &written))
        error_append(error, " or \"thousands\": \",\"");
    return options != NULL;
}

/* Codes such as 00123 and +4930123456, and ids past 64 bits, would lose something as numbers. */
static bool is_code(span text, const numeral *written)
{
    if (written->whole.length > 1 && written->whole.data[0] == '0')
        return true;
    if (written->has_exponent || written->fraction.length)
        return false;
    cube_value value;
    return (text.data[0] == '+' && written->whole.length >= SHORTEST_PHONE_NUMBER) ||
           (written->whole.length > NARROW_DIGITS && !value_parse(text, type_of(CUBE_INT), &value));
}

static bool add_number(value_profile *profile, span text)
{
    numeral written;
    cube_value value;
    if (!numeral_parse(text, &written))
        written = (numeral){.has_exponent = true}; /* nan and inf are floats too */
    if (is_code(text, &written) || (written.has_exponent && !value_parse(text, type_of(CUBE_FLOAT), &value)))
        return false;
    bool below_one = written.whole.length == 1 && written.whole.data[0] == '0';
    profile->whole_digits = MAX(profile->whole_digits, (unsigned)written.whole.length - below_one);
    profile->scale = MAX(profile->scale, (unsigned)written.fraction.length);
    profile->needs_float |= written.has_exponent;
    return true;
}

static unsigned add_number_readings(value_profile *profile, span text, const csv_options *options)
{
    char buffer[LONGEST_RESPELLED];
    if (add_number(profile, respell_number(text, options->decimal, options->thousands, buffer)))
        return READ_NUMBER | READ_FOREIGN_NUMBER;
    bool settled = options->decimal == '.' || options->thousands;
    if (settled || !memchr(text.data, options->decimal ? '.' : ',', text.length) || !foreign_separators(text))
        return 0;
    if (!profile->foreign_number.data)
        profile->foreign_number = text;
    return READ_FOREIGN_NUMBER;
}

/* Reads the spellings that do not depend on the order of day and month. */
static bool parse_plain_date(span text, const csv_options *options, int64_t *microseconds)
{
    static const char *const with_month_names[] = {"%d-%b-%Y", "%d %b %Y", "%b %d, %Y"};
    const char *format = options->date_format;
    if (format && calendar_parse(text, format, microseconds))
        return true;
    bool contradicts_iso = format && (strstr(format, "%Y-%d") || strstr(format, "%Y/%d"));
    if (!contradicts_iso && calendar_parse_iso(text, microseconds))
        return true;
    for (size_t i = 0; !format && i < COUNT_OF(with_month_names); i++)
        if (calendar_parse(text, with_month_names[i], microseconds))
            return true;
    return false;
}

/* Reads 1/2/2026, 01.02.2026 or 01-02-2026, and any time after it, by putting the year first. */
static bool parse_local_date(span text, bool month_first, int64_t *microseconds)
{
    scanner input = scanner_over(text);
    int32_t parts[2];
    int32_t year;
    if (text.length > LONGEST_RESPELLED / 2 || !scan_digits(&input, 1, 2, &parts[0]) || scan_done(&input))
        return false;
    char separator = *input.next++;
    if ((separator != '/' && separator != '.' && separator != '-') || !scan_digits(&input, 1, 2, &parts[1]) ||
        !scan_character(&input, separator) || !scan_digits(&input, 4, 4, &year))
        return false;
    char iso[LONGEST_RESPELLED];
    size_t length =
        (size_t)snprintf(iso, sizeof iso, "%04d-%02d-%02d", year, parts[!month_first], parts[month_first]);
    size_t rest = (size_t)(input.end - input.next);
    memcpy(iso + length, input.next, rest);
    return calendar_parse_iso((span){iso, length + rest}, microseconds);
}

static unsigned add_date_readings(value_profile *profile, span text, const csv_options *options)
{
    int64_t day_first = 0;
    int64_t month_first = 0;
    unsigned readings = parse_plain_date(text, options, &day_first) ? READ_DATE : 0;
    if (!readings && !options->date_format) {
        readings = (parse_local_date(text, false, &day_first) ? READ_DAY_FIRST : 0) |
                   (parse_local_date(text, true, &month_first) ? READ_MONTH_FIRST : 0);
        profile->has_local_date |= readings != 0;
        if (readings == READ_DATE && day_first != month_first && !profile->doubtful_date.data)
            profile->doubtful_date = text;
    }
    if (readings)
        profile->has_time |= memchr(text.data, ':', text.length) || day_first % MICROSECONDS_PER_DAY != 0;
    return readings;
}

void profile_add(value_profile *profile, span text, const csv_options *options)
{
    text = span_trim(text);
    unsigned open = ~profile->ruled_out;
    unsigned readings = 0;
    if (open & READ_BOOL && (span_is_word(text, "true") || span_is_word(text, "false")))
        readings |= READ_BOOL;
    if (open & READ_DATE)
        readings |= add_date_readings(profile, text, options);
    if (open & READ_FOREIGN_NUMBER)
        readings |= add_number_readings(profile, text, options);
    profile->ruled_out |= READ_ANY & ~readings;
}

void profile_merge(value_profile *profile, const value_profile *later)
{
    profile->ruled_out |= later->ruled_out;
    profile->whole_digits = MAX(profile->whole_digits, later->whole_digits);
    profile->scale = MAX(profile->scale, later->scale);
    profile->needs_float |= later->needs_float;
    profile->has_time |= later->has_time;
    profile->has_local_date |= later->has_local_date;
    if (!profile->doubtful_date.data)
        profile->doubtful_date = later->doubtful_date;
    if (!profile->foreign_number.data)
        profile->foreign_number = later->foreign_number;
}

data_type profile_type(const value_profile *profile)
{
    unsigned open = ~profile->ruled_out;
    if (profile->ruled_out == 0)
        return type_of(CUBE_NULL);
    if (open & READ_BOOL)
        return type_of(CUBE_BOOL);
    if (open & READ_DATE)
        return type_of(profile->has_time ? CUBE_TIMESTAMP : CUBE_DATE);
    if (!(open & READ_NUMBER))
        return type_of(CUBE_TEXT);
    if (profile->needs_float || (profile->scale && profile->whole_digits + profile->scale > NARROW_DIGITS))
        return type_of(CUBE_FLOAT);
    return profile->scale ? type_decimal(NARROW_DIGITS, profile->scale) : type_of(CUBE_INT);
}

cube_status profile_check(const value_profile *profile, span *example, cube_error *error)
{
    if (profile->doubtful_date.data && !(profile->ruled_out & READ_DATE)) {
        *example = profile->doubtful_date;
        char mark = example->data[digits_from(*example, 0)];
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "\"%.*s\" may have the day or the month first; set \"date_format\", "
                    "such as \"%%d%c%%m%c%%Y\" or \"%%m%c%%d%c%%Y\"",
                    SPAN_ARGUMENTS(*example), mark, mark, mark, mark);
    }
    if (profile->foreign_number.data && !(profile->ruled_out & READ_FOREIGN_NUMBER)) {
        *example = profile->foreign_number;
        error_set(error, CUBE_ERROR_SOURCE, "\"%.*s\" may be a number", SPAN_ARGUMENTS(*example));
        if (!profile_suggest_separators(*example, error))
            error_append(error, "; if its point marks thousands, set \"thousands\": \".\"");
        error_append(error, "; if it is text, say so in \"columns\", or set \"decimal\": \".\"");
        return CUBE_ERROR_SOURCE;
    }
    return CUBE_OK;
}

bool profile_parse(span text, data_type type, bool month_first, const csv_options *options, cube_value *value)
{
    text = span_trim(text);
    char buffer[LONGEST_RESPELLED];
    if (type_is_numeric(type))
        text = respell_number(text, options->decimal, options->thousands, buffer);
    if (!type_is_temporal(type))
        return value_parse(text, type, value) && value->carry == 0;
    int64_t microseconds;
    if (!parse_plain_date(text, options, &microseconds) &&
        (options->date_format || !parse_local_date(text, month_first, &microseconds)))
        return false;
    int64_t unit = type.kind == CUBE_DATE ? MICROSECONDS_PER_DAY : 1;
    *value = (cube_value){.type = (cube_type)type.kind, .integer = microseconds / unit};
    return microseconds % unit == 0;
}

/* The text is shown without bytes that a terminal would act on, and a message stays UTF-8. */
void profile_word_misfit(span text, data_type type, cube_error *error)
{
    span shown = {text.data, MIN(text.length, LONGEST_SHOWN)};
    bool is_utf8 = text_is_utf8(shown);
    char safe[LONGEST_SHOWN];
    for (size_t i = 0; i < shown.length; i++) {
        uint8_t byte = (uint8_t)shown.data[i];
        safe[i] = (char)(byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_utf8) ? '?' : byte);
    }
    char name[TYPE_NAME_SIZE];
    error_set(error, CUBE_ERROR_SOURCE, "cannot read \"%.*s%s\" as %s", (int)shown.length, safe,
              shown.length < text.length ? "..." : "", type_format(type, name));
}
