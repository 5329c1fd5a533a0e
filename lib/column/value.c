#include "column/value.h"

#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A float is written without an exponent while that would be in this range. */
enum {
    LOWEST_PLAIN_EXPONENT = -4,
    HIGHEST_PLAIN_EXPONENT = 15
};

int128 power_of_ten(unsigned exponent)
{
    static const uint64_t powers[] = {1U,
                                      10U,
                                      100U,
                                      1000U,
                                      10000U,
                                      100000U,
                                      1000000U,
                                      10000000U,
                                      100000000U,
                                      1000000000U,
                                      10000000000U,
                                      100000000000U,
                                      1000000000000U,
                                      10000000000000U,
                                      100000000000000U,
                                      1000000000000000U,
                                      10000000000000000U,
                                      100000000000000000U,
                                      1000000000000000000U,
                                      10000000000000000000U};
    const unsigned last = COUNT_OF(powers) - 1;
    return exponent <= last ? (int128)powers[exponent] : (int128)powers[last] * powers[exponent - last];
}

static uint128 magnitude_of(int128 number)
{
    return number < 0 ? -(uint128)number : (uint128)number;
}

double decimal_to_float(int128 number, unsigned scale)
{
    double magnitude = float_from_digits(magnitude_of(number), -(int)scale);
    return number < 0 ? -magnitude : magnitude;
}

static bool parse_bool(span text, int64_t *truth)
{
    static const char *const spellings[][2] = {
        {"false", "true"}, {"f", "t"}, {"0", "1"}, {"no", "yes"}, {"n", "y"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        for (*truth = 0; *truth <= 1; (*truth)++)
            if (span_is_word(text, spellings[i][*truth]))
                return true;
    return false;
}

static bool take_exact(const numeral *written, data_type type, cube_value *value)
{
    int128 number;
    if (!numeral_to_exact(written, type.scale, &number))
        return false;
    *value = (cube_value){.type = (cube_type)type.kind,
                          .scale = type.scale,
                          .integer = (int64_t)number,
                          .carry = wide_carry(number)};
    return type.precision ? magnitude_of(number) < (uint128)power_of_ten(type.precision) : value->carry == 0;
}

static bool parse_float(span text, double *real)
{
    numeral written;
    if (numeral_parse(text, &written)) {
        *real = numeral_to_float(&written);
        return isfinite(*real);
    }
    scanner input = scanner_over(text);
    bool negative = !scan_character(&input, '+') && scan_character(&input, '-');
    if (scan_word(&input, "nan"))
        *real = NAN;
    else if (scan_word(&input, "infinity") || scan_word(&input, "inf"))
        *real = negative ? -INFINITY : INFINITY;
    else
        return false;
    return scan_done(&input);
}

static bool parse_date(span text, int64_t *days)
{
    int64_t microseconds;
    if (!calendar_parse_iso(text, &microseconds))
        return false;
    *days = microseconds / MICROSECONDS_PER_DAY;
    return microseconds % MICROSECONDS_PER_DAY == 0;
}

bool value_parse(span text, data_type type, cube_value *value)
{
    *value = (cube_value){.type = (cube_type)type.kind};
    numeral written;
    switch (value->type) {
    case CUBE_BOOL:
        return parse_bool(span_trim(text), &value->integer);
    case CUBE_INT:
    case CUBE_DECIMAL:
        return numeral_parse(span_trim(text), &written) && take_exact(&written, type, value);
    case CUBE_FLOAT:
        return parse_float(span_trim(text), &value->real);
    case CUBE_DATE:
        return parse_date(span_trim(text), &value->integer);
    case CUBE_TIMESTAMP:
        return calendar_parse_iso(span_trim(text), &value->integer);
    case CUBE_TEXT:
        value->text = text.data;
        value->length = text.length;
        return true;
    default:
        return false;
    }
}

bool value_parse_decimal(span text, cube_value *value)
{
    numeral written;
    if (!numeral_parse(span_trim(text), &written) || written.has_exponent ||
        written.fraction.length > WIDE_DIGITS)
        return false;
    return take_exact(&written, type_decimal(WIDE_DIGITS, (unsigned)written.fraction.length), value);
}

/* The writers below return the end of what they wrote. */

static char *write_decimal(char *out, uint128 magnitude, size_t scale)
{
    char digits[MOST_DIGITS];
    size_t count = digits_write(magnitude, digits);
    for (size_t place = MAX(count, scale + 1); place > 0; place--) {
        if (place == scale)
            *out++ = '.';
        *out++ = (char)(place > count ? '0' : digits[count - place]);
    }
    return out;
}

static char *write_exact(char *out, int128 number, int32_t scale)
{
    if (number < 0)
        *out++ = '-';
    return write_decimal(out, magnitude_of(number), (size_t)MIN(MAX(scale, 0), WIDE_DIGITS));
}

static char *write_float(char *out, double real)
{
    if (isnan(real))
        return stpcpy(out, "nan");
    if (signbit(real))
        *out++ = '-';
    if (isinf(real))
        return stpcpy(out, "inf");
    int exponent;
    uint64_t digits = float_shortest_digits(fabs(real), &exponent);
    char scratch[MOST_DIGITS];
    size_t after_first = digits_write(digits, scratch) - 1;
    int leading = exponent + (int)after_first;
    if (leading < LOWEST_PLAIN_EXPONENT || leading > HIGHEST_PLAIN_EXPONENT) {
        out = write_decimal(out, digits, after_first);
        return out + snprintf(out, sizeof "e+308", "e%+03d", leading % 1000);
    }
    if (exponent < 0)
        return write_decimal(out, digits, (size_t)-exponent);
    return write_decimal(out, digits * (uint128)power_of_ten((unsigned)exponent + 1), 1);
}

static char *write_date(char *out, int64_t days)
{
    civil_date date = calendar_date((int32_t)days);
    bool common_era = date.year > 0;
    return out + snprintf(out, VALUE_TEXT_SIZE, "%04" PRId32 "-%02" PRId32 "-%02" PRId32 "%s",
                          common_era ? date.year : 1 - date.year, date.month, date.day,
                          common_era ? "" : " (BC)");
}

static char *write_timestamp(char *out, int64_t microseconds)
{
    out = write_date(out, divide_down(microseconds, MICROSECONDS_PER_DAY));
    uint64_t time =
        (uint64_t)(microseconds % MICROSECONDS_PER_DAY + MICROSECONDS_PER_DAY) % MICROSECONDS_PER_DAY;
    unsigned seconds = (unsigned)(time / MICROSECONDS_PER_SECOND);
    out += snprintf(out, sizeof " 00:00:00.000000", " %02u:%02u:%02u.%06u", seconds / 3600, seconds / 60 % 60,
                    seconds % 60, (unsigned)(time % MICROSECONDS_PER_SECOND));
    while (out[-1] == '0')
        out--;
    return out[-1] == '.' ? out - 1 : out;
}

static char *write_value(char *out, const cube_value *value)
{
    switch (value->type) {
    case CUBE_BOOL:
        return stpcpy(out, value->integer ? "true" : "false");
    case CUBE_INT:
        return write_exact(out, wide_join(value->integer, value->carry), 0);
    case CUBE_DECIMAL:
        return write_exact(out, wide_join(value->integer, value->carry), value->scale);
    case CUBE_FLOAT:
        return write_float(out, value->real);
    case CUBE_DATE:
        return write_date(out, value->integer);
    case CUBE_TIMESTAMP:
        return write_timestamp(out, value->integer);
    default:
        return out;
    }
}

span value_format(const cube_value *value, char buffer[VALUE_TEXT_SIZE])
{
    if (value->type == CUBE_TEXT)
        return (span){value->length ? value->text : "", value->length};
    char *end = write_value(buffer, value);
    *end = '\0';
    return (span){buffer, (size_t)(end - buffer)};
}

size_t cube_value_format(const cube_value *value, char *buffer, size_t size)
{
    char scratch[VALUE_TEXT_SIZE];
    span text = value_format(value, scratch);
    if (size > 0) {
        size_t kept = MIN(text.length, size - 1);
        memcpy(buffer, text.data, kept);
        buffer[kept] = '\0';
    }
    return text.length;
}
