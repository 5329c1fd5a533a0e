#include "source/profile.h"

#include "base/utf8.h"
#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"
#include "column/value.h"
#include "source/spelling.h"

enum {
    LONGEST_SHOWN = 60,
    GROUP_DIGITS = 3,
    MONEY_SCALE = 4,
    SHORTEST_PHONE_NUMBER = 7
};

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

/* (1) may be a footnote and 2- a school's mark, so these signs need a fraction to make a number. */
static bool has_doubtful_sign(span text, span plain)
{
    return text.length && (text.data[0] == '(' || text.data[text.length - 1] == '-') &&
           !memchr(plain.data, '.', plain.length);
}

static unsigned add_number_readings(value_profile *profile, span text, const csv_options *options)
{
    char buffer[LONGEST_RESPELLED];
    span plain = spelling_plain_number(text, options, buffer);
    if (has_doubtful_sign(text, plain))
        return 0;
    if (add_number(profile, plain))
        return READ_NUMBER | READ_FOREIGN_NUMBER;
    bool settled = options->decimal == '.' || options->thousands;
    bool has_separator = memchr(text.data, options->decimal ? '.' : ',', text.length) != NULL;
    if (settled || !has_separator || !spelling_foreign_separators(text, options))
        return 0;
    if (!profile->examples[EXAMPLE_FOREIGN_NUMBER].data)
        profile->examples[EXAMPLE_FOREIGN_NUMBER] = text;
    return READ_FOREIGN_NUMBER;
}

static unsigned add_date_readings(value_profile *profile, span text, const csv_options *options)
{
    int64_t day_first = 0;
    int64_t month_first = 0;
    unsigned readings = spelling_parse_date(text, options, &day_first) ? READ_DATE : 0;
    if (!readings && !options->date_format) {
        readings = (spelling_parse_local_date(text, false, &day_first) ? READ_DAY_FIRST : 0) |
                   (spelling_parse_local_date(text, true, &month_first) ? READ_MONTH_FIRST : 0);
        profile->has_local_date |= readings != 0;
        if (readings == READ_DATE && day_first != month_first &&
            !profile->examples[EXAMPLE_DOUBTFUL_DATE].data)
            profile->examples[EXAMPLE_DOUBTFUL_DATE] = text;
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
    if (profile_is_final(profile) && !profile->examples[EXAMPLE_TEXT].data)
        profile->examples[EXAMPLE_TEXT] = text;
}

static void keep_first(span *kept, span later)
{
    if (!kept->data)
        *kept = later;
}

void profile_weigh_point(value_profile *profile, span text, const csv_options *options)
{
    char buffer[LONGEST_RESPELLED];
    numeral written;
    if (!numeral_parse(spelling_plain_number(text, options, buffer), &written))
        return;
    bool is_small =
        written.whole.length <= GROUP_DIGITS && written.whole.length && written.whole.data[0] != '0';
    if (!memchr(text.data, '.', text.length)) {
        if (is_small)
            profile->point_signs |=
                SIGN_NO_POINT | (written.whole.length == GROUP_DIGITS ? SIGN_HUNDREDS : 0);
    } else if (!is_small || written.has_exponent || written.fraction.length != GROUP_DIGITS) {
        profile->has_decimal_point = true;
    } else {
        keep_first(&profile->examples[EXAMPLE_DOUBTFUL_POINT], text);
        profile->point_signs |= written.fraction.data[GROUP_DIGITS - 1] == '0' ? SIGN_LAST_ZERO : 0;
        profile->point_signs |= profile_may_be_foreign(options) ? SIGN_FOREIGN_FILE : 0;
    }
}

void profile_merge(value_profile *profile, const value_profile *later)
{
    profile->ruled_out |= later->ruled_out;
    profile->whole_digits = MAX(profile->whole_digits, later->whole_digits);
    profile->scale = MAX(profile->scale, later->scale);
    profile->needs_float |= later->needs_float;
    profile->has_time |= later->has_time;
    profile->has_local_date |= later->has_local_date;
    profile->has_blank |= later->has_blank;
    profile->has_decimal_point |= later->has_decimal_point;
    profile->point_signs |= later->point_signs;
    for (size_t i = 0; i < EXAMPLE_KINDS; i++)
        keep_first(&profile->examples[i], later->examples[i]);
}

data_type profile_type(const value_profile *profile)
{
    unsigned open = ~profile->ruled_out;
    if (profile->ruled_out == 0)
        return type_of(profile->has_blank ? CUBE_TEXT : CUBE_NULL);
    if (open & READ_BOOL)
        return type_of(CUBE_BOOL);
    if (open & READ_DATE)
        return type_of(profile->has_time ? CUBE_TIMESTAMP : CUBE_DATE);
    if (!(open & READ_NUMBER))
        return type_of(CUBE_TEXT);
    if (profile->needs_float)
        return type_of(CUBE_FLOAT);
    /* Long fractions are how floats are written. Short ones are money, which must lose no digit. */
    if (profile->scale && profile->whole_digits + profile->scale > NARROW_DIGITS)
        return type_of(profile->scale > MONEY_SCALE ? CUBE_FLOAT : CUBE_TEXT);
    return profile->scale ? type_decimal(NARROW_DIGITS, profile->scale) : type_of(CUBE_INT);
}

static bool points_may_group(const value_profile *profile)
{
    unsigned signs = profile->point_signs;
    return !profile->has_decimal_point && !(profile->ruled_out & READ_NUMBER) &&
           (signs & (SIGN_FOREIGN_FILE | SIGN_HUNDREDS) || (signs & SIGN_NO_POINT && signs & SIGN_LAST_ZERO));
}

cube_status profile_check(const value_profile *profile, const csv_options *options, span *example,
                          cube_error *error)
{
    if (profile->examples[EXAMPLE_DOUBTFUL_DATE].data && !(profile->ruled_out & READ_DATE)) {
        *example = profile->examples[EXAMPLE_DOUBTFUL_DATE];
        char mark = example->data[ascii_is_digit(example->data[1]) ? 2 : 1];
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "\"%.*s\" may have the day or the month first; set \"date_format\", "
                    "such as \"%%d%c%%m%c%%Y\" or \"%%m%c%%d%c%%Y\"",
                    SPAN_ARGUMENTS(*example), mark, mark, mark, mark);
    }
    if (profile->examples[EXAMPLE_FOREIGN_NUMBER].data && !(profile->ruled_out & READ_FOREIGN_NUMBER)) {
        *example = profile->examples[EXAMPLE_FOREIGN_NUMBER];
        error_set(error, CUBE_ERROR_SOURCE, "\"%.*s\" may be a number", SPAN_ARGUMENTS(*example));
        spelling_suggest_for_number(*example, options, error);
        error_append(error, "; if it is text, say so in \"columns\", or set \"decimal\": \".\"");
        return CUBE_ERROR_SOURCE;
    }
    *example = profile->examples[EXAMPLE_DOUBTFUL_POINT];
    if (example->data && points_may_group(profile))
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "the point in \"%.*s\" may mark thousands; if so, set \"decimal\": \",\" and "
                    "\"thousands\": \".\", and if not, set \"decimal\": \".\"",
                    SPAN_ARGUMENTS(*example));
    return CUBE_OK;
}

bool profile_parse(span text, data_type type, bool month_first, const csv_options *options, cube_value *value)
{
    text = span_trim(text);
    char buffer[LONGEST_RESPELLED];
    if (type_is_numeric(type))
        text = spelling_plain_number(text, options, buffer);
    if (!type_is_temporal(type))
        return value_parse(text, type, value) && value->carry == 0;
    int64_t microseconds;
    if (!spelling_parse_date(text, options, &microseconds) &&
        (options->date_format || !spelling_parse_local_date(text, month_first, &microseconds)) &&
        !(options->has_serial_dates && spelling_parse_serial_date(text, options, &microseconds)))
        return false;
    int64_t unit = type.kind == CUBE_DATE ? MICROSECONDS_PER_DAY : 1;
    *value = (cube_value){.type = (cube_type)type.kind, .integer = microseconds / unit};
    return microseconds % unit == 0;
}

/* The text is shown without bytes that a terminal would act on, and a message stays UTF-8. */
void profile_quote(span text, cube_error *error)
{
    span shown = {text.data, MIN(text.length, LONGEST_SHOWN)};
    bool is_utf8 = text_is_utf8(shown);
    char safe[LONGEST_SHOWN];
    for (size_t i = 0; i < shown.length; i++) {
        uint8_t byte = (uint8_t)shown.data[i];
        safe[i] = (char)(byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_utf8) ? '?' : byte);
    }
    error_append(error, "\"%.*s%s\"", (int)shown.length, safe, shown.length < text.length ? "..." : "");
}

void profile_word_misfit(span text, data_type type, cube_error *error)
{
    char name[TYPE_NAME_SIZE];
    error_set(error, CUBE_ERROR_SOURCE, "cannot read ");
    profile_quote(text, error);
    error_append(error, " as %s", type_format(type, name));
}
