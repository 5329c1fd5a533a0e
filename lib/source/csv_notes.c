#include "source/csv_notes.h"

#include "column/calendar.h"
#include "column/scanner.h"
#include "source/spelling.h"

enum {
    SAMPLE_ROWS = 32
};

static bool is_filled(const csv_grid *sample, size_t row, size_t position, const csv_options *options)
{
    return csv_bare_field(sample, row, position).length &&
           !csv_is_null(csv_raw_field(sample, row, position), options);
}

static bool is_value(span text, const csv_options *options)
{
    value_profile alone = {0};
    profile_add(&alone, text, options);
    return !profile_is_final(&alone);
}

/* Such as 00123, which is text on purpose. */
static bool is_code(span text)
{
    size_t start = text.data[0] == '+';
    while (start < text.length && ascii_is_digit(text.data[start]))
        start++;
    return start == text.length;
}

static bool is_nearly_value(span text, const csv_options *options)
{
    return spelling_foreign_separators(text, options) || spelling_find_unit(text, options).length ||
           spelling_has_short_year(text);
}

/* The text that keeps a column of mostly numbers, dates or bools from having their type, or an empty span. */
static span find_odd_text(const csv_grid *sample, size_t position, const value_profile *profile,
                          const csv_options *options)
{
    span odd = {0};
    size_t filled = 0;
    size_t typed = 0;
    for (size_t row = 0; row < MIN(sample->rows, SAMPLE_ROWS); row++) {
        if (!is_filled(sample, row, position, options))
            continue;
        span text = csv_bare_field(sample, row, position);
        bool fits = is_value(text, options);
        if (!fits && is_code(text))
            return (span){0};
        filled++;
        typed += fits || is_nearly_value(text, options);
        if (!fits && !odd.length)
            odd = text;
    }
    if (!odd.length)
        odd = profile->examples[EXAMPLE_TEXT];
    return typed && 2 * typed >= filled && odd.length && !is_code(odd) ? odd : (span){0};
}

static void word_odd_text(span odd, const csv_options *options, cube_error *note)
{
    error_set(note, CUBE_OK, "is text because of ");
    profile_quote(odd, note);
    if (spelling_has_short_year(odd))
        error_append(note, "; for a date, set \"date_format\", such as \"%%d/%%m/%%y\"");
    else if (!spelling_suggest_for_number(odd, options, note) && !is_nearly_value(odd, options))
        error_append(note, "; correct the value or list it in \"null\"");
    error_append(note, "; give the column's type in \"columns\"");
}

/* The first number, if every one would be a day of these decades to a spreadsheet. */
static span find_serial_date(const csv_grid *sample, size_t position, const csv_options *options)
{
    span first = {0};
    for (size_t row = 0; row < MIN(sample->rows, SAMPLE_ROWS); row++) {
        if (!is_filled(sample, row, position, options))
            continue;
        span text = csv_bare_field(sample, row, position);
        int64_t microseconds;
        if (!spelling_parse_serial_date(text, options, &microseconds))
            return (span){0};
        int32_t year = calendar_date(microseconds / MICROSECONDS_PER_DAY).year;
        if (year < 2000 || year >= 2040)
            return (span){0};
        if (!first.length)
            first = text;
    }
    return first;
}

const char *csv_note_column(const csv_grid *sample, size_t position, const csv_column *column,
                            bool is_inferred, const csv_options *options, cube_error *note)
{
    const value_profile *profile = &column->profile;
    bool is_text = column->type.kind == CUBE_TEXT;
    span shown = is_inferred && is_text ? find_odd_text(sample, position, profile, options) : (span){0};
    if (shown.length) {
        word_odd_text(shown, options, note);
    } else if (is_text && profile->examples[EXAMPLE_PADDED].length) {
        error_set(note, CUBE_OK, "keeps the spaces of ");
        profile_quote(shown = profile->examples[EXAMPLE_PADDED], note);
        error_append(note, "; to drop them, set \"trim\": true");
    } else if (is_inferred && type_is_numeric(column->type) &&
               (shown = find_serial_date(sample, position, options)).length) {
        error_set(note, CUBE_OK, "has numbers such as ");
        profile_quote(shown, note);
        error_append(note,
                     "; if they are a spreadsheet's dates, give the column's type in \"columns\" and set "
                     "\"date_format\": \"excel\"");
    }
    return shown.length ? shown.data : NULL;
}
