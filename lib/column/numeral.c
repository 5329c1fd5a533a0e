/* The C library rounds correctly, but spells the decimal point as the locale does. So no text that is handed
 * to it has a point, and the point in what it prints is skipped. */
#include "column/numeral.h"

#include "column/scanner.h"
#include "column/value.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LARGEST_EXPONENT = 100000000, /* beyond any double, and beyond the digits of any text */
    EXACT_POWERS = 22,            /* 10^22 is the last that a double holds */
    NARROW_POWERS_OF_FIVE = 27,   /* 5^27 is the last below 2^63 */
    DECIDING_DIGITS = 768,        /* the most that a point halfway between two doubles has */
    EXPONENT_SIZE = 16
};

/* Appends the digits to `*number`, which may wrap around. */
static inline span scan_digit_run(scanner *input, uint64_t *number)
{
    span run = {input->next, 0};
    for (; !scan_done(input) && ascii_is_digit(*input->next); run.length++)
        *number = *number * 10 + (unsigned)(*input->next++ - '0');
    return run;
}

/* True for a minus. */
static bool scan_sign(scanner *input)
{
    return !scan_character(input, '+') && scan_character(input, '-');
}

static bool scan_exponent(scanner *input, int32_t *exponent)
{
    bool negative = scan_sign(input);
    span digits = scan_digit_run(input, &(uint64_t){0});
    for (size_t i = 0; i < digits.length; i++)
        *exponent = MIN(*exponent * 10 + (digits.data[i] - '0'), LARGEST_EXPONENT);
    if (negative)
        *exponent = -*exponent;
    return digits.length > 0;
}

bool numeral_parse(span text, numeral *written)
{
    scanner input = scanner_over(text);
    *written = (numeral){.negative = scan_sign(&input)};
    uint64_t digits = 0;
    written->whole = scan_digit_run(&input, &digits);
    if (scan_character(&input, '.'))
        written->fraction = scan_digit_run(&input, &digits);
    written->digits = digits;
    written->has_exponent = scan_word(&input, "e");
    if (written->has_exponent && !scan_exponent(&input, &written->exponent))
        return false;
    return scan_done(&input) && written->whole.length + written->fraction.length > 0 &&
           text.length <= MAX_TEXT_LENGTH;
}

static char digit_at(const numeral *written, size_t index)
{
    size_t whole = written->whole.length;
    return *(index < whole ? &written->whole.data[index] : &written->fraction.data[index - whole]);
}

/* The digits from the first to the last that is not zero, and the power of ten of the last. */
typedef struct digit_range {
    size_t first;
    size_t count;
    int exponent;
} digit_range;

static digit_range significant_digits(const numeral *written)
{
    size_t first = 0;
    size_t end = written->whole.length + written->fraction.length;
    while (end > 0 && digit_at(written, end - 1) == '0')
        end--;
    while (first < end && digit_at(written, first) == '0')
        first++;
    return (digit_range){first, end - first,
                         end ? written->exponent + (int)written->whole.length - (int)end : 0};
}

static uint128 range_value(const numeral *written, digit_range digits)
{
    uint128 number = 0;
    for (size_t i = 0; i < digits.count; i++)
        number = number * 10 + (unsigned)(digit_at(written, digits.first + i) - '0');
    return number;
}

bool numeral_to_exact(const numeral *written, unsigned scale, int128 *number)
{
    if (numeral_is_short(written) && written->fraction.length <= scale && scale <= NARROW_DIGITS) {
        int64_t digits = (int64_t)written->digits;
        *number =
            (written->negative ? -digits : digits) * power_of_ten(scale - (unsigned)written->fraction.length);
        return true;
    }
    digit_range digits = significant_digits(written);
    int zeros = digits.exponent + (int)scale;
    if (zeros < 0 || digits.count + (size_t)zeros > WIDE_DIGITS)
        return false;
    int128 magnitude = (int128)range_value(written, digits) * power_of_ten((unsigned)zeros);
    *number = written->negative ? -magnitude : magnitude;
    return true;
}

bool numeral_round(const numeral *written, unsigned scale, int128 *number)
{
    digit_range digits = significant_digits(written);
    int dropped = -digits.exponent - (int)scale;
    if (dropped <= 0)
        return numeral_to_exact(written, scale, number);
    *number = 0;
    if ((size_t)dropped > digits.count)
        return true;
    digits.count -= (size_t)dropped;
    if (digits.count > WIDE_DIGITS)
        return false;
    int128 magnitude =
        (int128)range_value(written, digits) + (digit_at(written, digits.first + digits.count) >= '5');
    *number = written->negative ? -magnitude : magnitude;
    return true;
}

/* `digits` has room for the exponent after its `count` digits. */
static double float_from_text(char *digits, size_t count, int exponent)
{
    (void)snprintf(digits + count, EXPONENT_SIZE, "e%d", exponent);
    return strtod(digits, NULL);
}

/* Past DECIDING_DIGITS it only matters that more follow, and one more digit says so. */
static double float_from_many_digits(const numeral *written, digit_range digits)
{
    char text[DECIDING_DIGITS + 1 + EXPONENT_SIZE];
    size_t count = MIN(digits.count, DECIDING_DIGITS);
    for (size_t i = 0; i < count; i++)
        text[i] = digit_at(written, digits.first + i);
    if (count < digits.count)
        text[count++] = '1';
    return float_from_text(text, count, digits.exponent + (int)(digits.count - count));
}

static double magnitude_to_float(const numeral *written)
{
    if (numeral_is_short(written))
        return float_from_digits(written->digits, -(int)written->fraction.length);
    digit_range digits = significant_digits(written);
    return digits.count <= WIDE_DIGITS ? float_from_digits(range_value(written, digits), digits.exponent)
                                       : float_from_many_digits(written, digits);
}

double numeral_to_float(const numeral *written)
{
    return written->negative ? -magnitude_to_float(written) : magnitude_to_float(written);
}

/* Divides by 5^places in integers. The quotient has over 60 bits, and its last one records whether anything
 * was left over, so that converting it is the only rounding. */
static double float_from_quotient(uint128 digits, unsigned places)
{
    uint64_t high = (uint64_t)(digits >> 64);
    unsigned shift = high ? 64 - bit_width(high) : 128 - bit_width((uint64_t)digits);
    uint64_t divisor = (uint64_t)(power_of_ten(places) >> places);
    uint128 dividend = digits << shift;
    uint128 quotient = dividend / divisor;
    return ldexp((double)(quotient | (quotient * divisor != dividend)), -(int)(shift + places));
}

double float_from_digits(uint128 digits, int exponent)
{
    static const double powers[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits == 0)
        return 0;
    if (digits >> DBL_MANT_DIG == 0 && abs(exponent) <= EXACT_POWERS) {
        double exact = (double)(int64_t)digits;
        return exponent < 0 ? exact / powers[-exponent] : exact * powers[exponent];
    }
    if (exponent <= 0 && exponent >= -NARROW_POWERS_OF_FIVE)
        return float_from_quotient(digits, (unsigned)-exponent);
    char text[MOST_DIGITS + EXPONENT_SIZE];
    return float_from_text(text, (size_t)(digits_write(text, digits, 1) - text), exponent);
}

static uint64_t round_to_digits(double real, int count, int *exponent)
{
    char text[64];
    (void)snprintf(text, sizeof text, "%.*e", count - 1, real);
    uint64_t digits = 0;
    const char *mark = strrchr(text, 'e');
    for (const char *next = text; next < mark; next++)
        if (ascii_is_digit(*next))
            digits = digits * 10 + (unsigned)(*next - '0');
    *exponent = (int)strtol(mark + 1, NULL, 10) - (count - 1);
    return digits;
}

/* If fewer than DBL_DIG digits will do, rounding a normal double to that many gives them, and zeros. */
static uint64_t shortest_by_trial(double real, int *exponent)
{
    uint64_t digits = 0;
    for (int count = real < DBL_MIN ? 1 : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
        digits = round_to_digits(real, count, exponent);
        /* Above a power of two the doubles lie twice as far apart, so the farther neighbour may still do. */
        if (float_from_digits(digits, *exponent) == real || float_from_digits(++digits, *exponent) == real)
            break;
    }
    for (; digits && digits % 10 == 0; digits /= 10)
        (*exponent)++;
    return digits;
}

/* The double is mantissa / 2^shift. Times 10^places, the numbers that round to it hold at least seven whole
 * ones, and digits are dropped while one of those is left. All of it is exact in 128 bits. */
static uint64_t shortest_by_interval(uint64_t mantissa, unsigned shift, unsigned places, int *exponent)
{
    uint128 fives = (uint128)power_of_ten(places) >> places;
    uint128 middle = 4 * mantissa * fives;
    unsigned bits = shift + 2 - places;
    bool is_power_of_two = (mantissa & (mantissa - 1)) == 0;
    bool owns_ties = mantissa % 2 == 0;
    uint64_t below = (uint64_t)((middle - (is_power_of_two ? 1 : 2) * fives - owns_ties) >> bits);
    uint64_t last = (uint64_t)((middle + 2 * fives - !owns_ties) >> bits);
    uint64_t unit = 1;
    for (*exponent = -(int)places; last / 10 > below / 10; ++*exponent) {
        last /= 10;
        below /= 10;
        unit *= 10;
    }
    uint64_t digits = (uint64_t)(middle >> bits) / unit;
    uint128 rest = middle - ((uint128)(digits * unit) << bits);
    digits += 2 * rest + digits % 2 > (uint128)unit << bits;
    return MIN(MAX(digits, below + 1), last);
}

uint64_t float_shortest_digits(double real, int *exponent)
{
    int power;
    uint64_t mantissa = (uint64_t)(frexp(real, &power) * 0x1p53);
    int shift = DBL_MANT_DIG - power;
    int places = shift * 30103 / 100000 + 2; /* by the logarithm of 2 */
    *exponent = 0;
    if (mantissa == 0)
        return 0;
    if (shift < 1 || places > NARROW_POWERS_OF_FIVE)
        return shortest_by_trial(real, exponent);
    return shortest_by_interval(mantissa, (unsigned)shift, (unsigned)places, exponent);
}

size_t digits_count(uint64_t number)
{
    unsigned fewer = bit_width(number | 1) * 1233 >> 12; /* by the logarithm of 2 */
    return fewer + ((number | 1) >= (uint64_t)power_of_ten(fewer));
}

char *digits_write(char *out, uint128 number, size_t fewest)
{
    if (number <= UINT64_MAX)
        return digits_write_exactly(out, (uint64_t)number, MAX(digits_count((uint64_t)number), fewest));
    uint128 unit = (uint128)power_of_ten(NARROW_DIGITS);
    out = digits_write(out, number / unit, fewest - MIN(fewest, NARROW_DIGITS));
    return digits_write_exactly(out, (uint64_t)(number % unit), NARROW_DIGITS);
}
