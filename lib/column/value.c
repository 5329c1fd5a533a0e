#include "column/value.h"

#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"

#include <math.h>
#include <stdlib.h>

/* A float is written without an exponent while that would be in this range. */
enum {
    LOWEST_PLAIN_EXPONENT = -4,
    HIGHEST_PLAIN_EXPONENT = 15
};

#define FIVE_POWERS(first) \
    (int128)(first), (int128)(first)*10, (int128)(first)*100, (int128)(first)*1000, (int128)(first)*10000
#define THIRTEEN_POWERS(first)                                                                  \
    FIVE_POWERS(first), FIVE_POWERS((first)*100000), (first)*10000000000, (first)*100000000000, \
        (first)*1000000000000
#define TEN_TO_THE_13 ((int128)10000000000000)

const int128 powers_of_ten[WIDE_DIGITS + 1] = {THIRTEEN_POWERS((int128)1), THIRTEEN_POWERS(TEN_TO_THE_13),
                                               THIRTEEN_POWERS(TEN_TO_THE_13 *TEN_TO_THE_13)};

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
    char *end = digits_write(out, magnitude, scale + 1);
    if (scale == 0)
        return end;
    memmove(end - scale + 1, end - scale, scale);
    *(end - scale) = '.';
    return end + 1;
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
    size_t after_first = digits_count(digits) - 1;
    int leading = exponent + (int)after_first;
    if (leading < LOWEST_PLAIN_EXPONENT || leading > HIGHEST_PLAIN_EXPONENT) {
        out = write_decimal(out, digits, after_first);
        return digits_write(stpcpy(out, leading < 0 ? "e-" : "e+"), (unsigned)abs(leading), 2);
    }
    if (exponent < 0)
        return write_decimal(out, digits, (size_t)-exponent);
    return write_decimal(out, digits * (uint128)power_of_ten((unsigned)exponent + 1), 1);
}

static char *write_part(char *out, char separator, uint64_t number)
{
    *out = separator;
    return digits_write_exactly(out + 1, number, 2);
}

static char *write_date(char *out, int64_t days)
{
    civil_date date = calendar_date((int32_t)days);
    out = digits_write(out, (uint32_t)(date.year > 0 ? date.year : 1 - date.year), 4);
    out = write_part(write_part(out, '-', date.month), '-', date.day);
    return date.year > 0 ? out : stpcpy(out, " (BC)");
}

static char *write_timestamp(char *out, int64_t microseconds)
{
    out = write_date(out, divide_down(microseconds, MICROSECONDS_PER_DAY));
    uint64_t time =
        (uint64_t)(microseconds % MICROSECONDS_PER_DAY + MICROSECONDS_PER_DAY) % MICROSECONDS_PER_DAY;
    uint64_t seconds = time / MICROSECONDS_PER_SECOND;
    out = write_part(write_part(write_part(out, ' ', seconds / 3600), ':', seconds / 60 % 60), ':',
                     seconds % 60);
    if (time % MICROSECONDS_PER_SECOND == 0)
        return out;
    *out = '.';
    out = digits_write_exactly(out + 1, time % MICROSECONDS_PER_SECOND, 6);
    while (out[-1] == '0')
        out--;
    return out;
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
