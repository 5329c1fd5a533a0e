#include "source/csv_usual.h"

#include "column/calendar.h"
#include "column/numeral.h"
#include "column/value.h"
#include "source/spelling.h"

enum {
    WORD = 8,
    OVERREAD = 4 * WORD, /* how far past a number's end reading it may look */
    ISO_DATE_LENGTH = 10,
    MOST_PLAIN_DIGITS = 19, /* fit 64 unsigned bits */
    LARGEST_EXPONENT = 250  /* leaves those digits within the range of a float */
};

/* What a loop needs, in one place so that it can stay in registers. */
typedef struct usual_state {
    void *values;
    char point;
    size_t scale;
    size_t most_whole_digits;
    size_t whole_digits_seen;
} usual_state;

static inline uint64_t load_word(const char *bytes)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first byte must be the lowest");
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static const uint64_t each_byte = UINT64_C(0x0101010101010101);
static const uint32_t word_powers[WORD + 1] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

/* Appends the digits at `*next` to `number`, a word at a time, and returns how many there were. It stops past
 * MOST_PLAIN_DIGITS, and may read a word beyond the last. */
static inline size_t take_digits(const char **next, uint64_t *number)
{
    size_t total = 0;
    unsigned count;
    do {
        uint64_t word = load_word(*next + total) ^ '0' * each_byte;
        uint64_t others = ((word + (0x80 - 10) * each_byte) | word) & 0x80 * each_byte;
        count = others ? (unsigned)__builtin_ctzll(others) / 8 : WORD;
        word = count ? word << 8 * (WORD - count) : 0;
        word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
        word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
        *number = *number * word_powers[count] + (uint32_t)(word * 10000 + (word >> 32));
        total += count;
    } while (count == WORD && total <= MOST_PLAIN_DIGITS);
    *next += total;
    return total;
}

typedef struct plain_number {
    uint64_t digits;
    size_t whole_digits;
    size_t scale;
    bool negative;
} plain_number;

/* Reads -12.50 and the like, with no leading zero, and returns where it ends; or NULL. */
SPECIALISED const char *read_plain_number(span text, char point, bool is_float, plain_number *number)
{
    const char *end = text.data + text.length;
    *number = (plain_number){.negative = text.data[0] == '-'};
    const char *next = text.data + number->negative;
    bool from_zero = *next == '0';
    size_t whole = take_digits(&next, &number->digits);
    size_t zeros = 0;
    if (next < end && *next == point) {
        for (next++; is_float && from_zero && next < end && *next == '0' && zeros < WORD; next++)
            zeros++;
        number->scale = zeros + take_digits(&next, &number->digits);
    }
    number->whole_digits = whole - from_zero;
    bool fits = number->whole_digits + number->scale - zeros <= MOST_PLAIN_DIGITS;
    return whole > 0 && !(from_zero && whole > 1) && fits ? next : NULL;
}

static inline bool read_exponent(scanner input, int32_t *exponent)
{
    if (input.next > input.end || !scan_word(&input, "e"))
        return false;
    bool negative = !scan_character(&input, '+') && scan_character(&input, '-');
    bool fits = scan_digits(&input, 1, 3, exponent) && scan_done(&input) && *exponent <= LARGEST_EXPONENT;
    *exponent = negative ? -*exponent : *exponent;
    return fits;
}

SPECIALISED bool read_float(const usual_state *state, span text, char point, size_t row)
{
    plain_number number;
    int32_t exponent = 0;
    scanner rest = {read_plain_number(text, point, true, &number), text.data + text.length};
    if (!rest.next || number.whole_digits > state->most_whole_digits ||
        !(scan_done(&rest) || read_exponent(rest, &exponent)))
        return false;
    double magnitude = float_from_digits(number.digits, exponent - (int)number.scale);
    ((double *)state->values)[row] = number.negative ? -magnitude : magnitude;
    return true;
}

SPECIALISED bool read_exact(usual_state *state, span text, char point, size_t row)
{
    plain_number number;
    if (read_plain_number(text, point, false, &number) != text.data + text.length ||
        number.whole_digits > state->most_whole_digits || number.scale > state->scale)
        return false;
    state->whole_digits_seen = MAX(state->whole_digits_seen, number.whole_digits);
    size_t zeros = state->scale - number.scale;
    int64_t magnitude = (int64_t)number.digits *
                        (zeros <= WORD ? word_powers[zeros] : (int64_t)power_of_ten((unsigned)zeros));
    ((int64_t *)state->values)[row] = number.negative ? -magnitude : magnitude;
    return true;
}

SPECIALISED bool read_number(usual_state *state, cube_type kind, span text, char point, size_t row)
{
    return kind == CUBE_FLOAT ? read_float(state, text, point, row) : read_exact(state, text, point, row);
}

static inline bool read_bool(const usual_state *state, span text, size_t row)
{
    bool is_true = span_is_word(text, "true");
    ((uint8_t *)state->values)[row / 8] |= (uint8_t)(is_true << row % 8);
    return is_true || span_is_word(text, "false");
}

static inline bool read_iso_date(span text, int32_t *days)
{
    scanner input = {text.data, text.data + ISO_DATE_LENGTH};
    civil_date date;
    if (text.length != ISO_DATE_LENGTH || !scan_digits(&input, 4, 4, &date.year) ||
        !scan_character(&input, '-') || !scan_digits(&input, 2, 2, &date.month) ||
        !scan_character(&input, '-') || !scan_digits(&input, 2, 2, &date.day))
        return false;
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        (date.day > 28 && date.day > calendar_month_length(date.year, date.month)))
        return false;
    *days = (int32_t)calendar_days(date);
    return true;
}

/* A time of day would make a column of dates one of timestamps. */
static bool read_formatted(const usual_state *state, cube_type kind, span text, const char *format,
                           size_t row)
{
    int64_t microseconds;
    if (!format || (kind == CUBE_DATE && memchr(text.data, ':', text.length)) ||
        !spelling_parse_in_format(text, format, &microseconds))
        return false;
    if (kind == CUBE_TIMESTAMP)
        ((int64_t *)state->values)[row] = microseconds;
    else
        ((int32_t *)state->values)[row] = (int32_t)(microseconds / MICROSECONDS_PER_DAY);
    return kind == CUBE_TIMESTAMP || microseconds % MICROSECONDS_PER_DAY == 0;
}

/* A field as a program writes it. */
SPECIALISED bool read_plain(usual_state *state, cube_type kind, span text, bool is_iso, size_t row)
{
    if (kind == CUBE_BOOL)
        return read_bool(state, text, row);
    if (kind == CUBE_DATE)
        return is_iso && read_iso_date(text, (int32_t *)state->values + row);
    if (kind == CUBE_TIMESTAMP)
        return is_iso && calendar_parse_iso(text, (int64_t *)state->values + row);
    return read_number(state, kind, text, state->point, row);
}

/* One with spaces around it, with thousands or a unit, or in a format. Only a profile can tell whether (7)
 * and 7- are numbers. */
SPECIALISED bool read_spelled(usual_state *state, cube_type kind, span text, const csv_options *options,
                              const char *date_format, size_t row)
{
    text = span_trim(text);
    if (csv_is_null(text, options) || text.data[0] == '(' || text.data[text.length - 1] == '-')
        return false;
    if (kind == CUBE_BOOL)
        return read_bool(state, text, row);
    if (kind == CUBE_DATE || kind == CUBE_TIMESTAMP)
        return read_formatted(state, kind, text, date_format, row);
    char buffer[LONGEST_RESPELLED + OVERREAD];
    text = spelling_plain_number(text, options, buffer);
    if (text.data != buffer || !text.length)
        return false;
    memset(buffer + text.length, 0, OVERREAD);
    return read_number(state, kind, text, '.', row);
}

SPECIALISED size_t read_rows(const csv_grid grid, size_t position, size_t row, const csv_options *given,
                             const char *date_format, csv_column *column, array_builder *builder,
                             cube_type kind)
{
    const csv_options options = *given;
    data_type type = column->type;
    size_t digits = type.precision ? MIN(type.precision, NARROW_DIGITS) : NARROW_DIGITS;
    if (type.scale > digits)
        return row;
    usual_state state = {builder->values, (char)(options.decimal ? options.decimal : '.'), type.scale,
                         digits - type.scale, 0};
    for (; row < grid.rows; row++) {
        span text = csv_raw_field(&grid, row, position);
        if (UNLIKELY(csv_is_null(text, &options))) {
            builder_set_null(builder, row);
            continue;
        }
        if (UNLIKELY(text.data[0] == '"') && csv_unquote(&text) && csv_is_null(text, &options))
            break;
        bool near_end = (size_t)(grid.text_end - text.data) < text.length + OVERREAD;
        if (UNLIKELY(near_end || !read_plain(&state, kind, text, !options.date_format, row)) &&
            !read_spelled(&state, kind, text, given, date_format, row))
            break;
    }
    column->profile.whole_digits = MAX(column->profile.whole_digits, (unsigned)state.whole_digits_seen);
    return row;
}

size_t csv_read_usual(const csv_grid *grid, size_t position, size_t row, const csv_options *options,
                      const char *date_format, csv_column *column, array_builder *builder)
{
    switch (column->type.kind) {
    case CUBE_BOOL:
        return read_rows(*grid, position, row, options, NULL, column, builder, CUBE_BOOL);
    case CUBE_INT:
    case CUBE_DECIMAL:
        return read_rows(*grid, position, row, options, NULL, column, builder, CUBE_DECIMAL);
    case CUBE_FLOAT:
        return read_rows(*grid, position, row, options, NULL, column, builder, CUBE_FLOAT);
    case CUBE_DATE:
        return read_rows(*grid, position, row, options, date_format, column, builder, CUBE_DATE);
    case CUBE_TIMESTAMP:
        return read_rows(*grid, position, row, options, date_format, column, builder, CUBE_TIMESTAMP);
    default:
        return row;
    }
}
