/* The fast loops of csv_usual.c take only fields that leave the type as it is. Any
 * other field goes to the profile, and if that changes the type, the column starts over. A type can only
 * widen, so that happens a bounded number of times, and mostly within the first rows. */
#include "source/csv_column.h"

#include "base/utf8.h"
#include "column/scanner.h"
#include "column/value.h"
#include "source/builder.h"
#include "source/csv_padding.h"
#include "source/csv_usual.h"
#include "source/spelling.h"

enum {
    SEED_ROWS = 32,
    SHORT_COPY = 32
};

typedef struct column_reader {
    csv_grid *grid;
    size_t position;
    const csv_options *options;
    csv_column *column;
    array_builder builder;
    bool may_have_points;
    const char *date_format; /* of the first date that was read with care, once its order is known */
    cube_error *error;
} column_reader;

bool csv_column_follow_profile(csv_column *column)
{
    data_type type = column->type_settled ? column->type : profile_type(&column->profile);
    bool month_first = column->order_settled ? column->month_first : profile_month_first(&column->profile);
    bool changed = !type_equal(type, column->type) || month_first != column->month_first;
    column->type = type;
    column->month_first = month_first;
    return changed;
}

bool csv_column_is_open(const csv_column *column)
{
    if (column->type_settled)
        return type_is_temporal(column->type) && !column->order_settled;
    return !profile_is_final(&column->profile);
}

/* A type with three decimals says what a point before three digits means. */
/* A short batch may by chance have only numbers such as 950 and 1.234, where earlier ones showed decimals. */
static bool expects_three_decimals(const csv_column *column, const csv_options *options)
{
    if (column->type_settled && column->type.scale == 3)
        return true;
    return column->is_kept && !profile_may_be_foreign(options) &&
           (column->type.kind == CUBE_FLOAT || column->type.scale > 3);
}

bool csv_column_doubts_points(const csv_column *column, const csv_options *options)
{
    return !options->decimal && !options->thousands && type_is_numeric(column->type) &&
           !column->profile.has_decimal_point && !expects_three_decimals(column, options);
}

/* Gives the field without its quotes, or false for NULL. Quotes keep a field from being NULL only where it
 * could be text. */
static bool field_text(const column_reader *reader, size_t row, span *text)
{
    *text = csv_raw_field(reader->grid, row, reader->position);
    if (reader->options->trim == SWITCH_ON)
        *text = span_trim(*text);
    if (csv_is_null(*text, reader->options))
        return false;
    csv_unquote(text);
    bool may_be_text = !reader->column->type_settled || reader->column->type.kind == CUBE_TEXT;
    return may_be_text || !csv_is_null(span_trim(*text), reader->options);
}

static void profile_field(const column_reader *reader, span text)
{
    if (span_trim(text).length)
        profile_add(&reader->column->profile, text, reader->options);
    else
        reader->column->profile.has_blank = true;
}

static void profile_rows(const column_reader *reader, size_t count)
{
    span text;
    for (size_t row = 0; row < count && csv_column_is_open(reader->column); row++)
        if (field_text(reader, row, &text))
            profile_field(reader, text);
}

static cube_status fail_misfit(const column_reader *reader, span text)
{
    data_type type = reader->column->type;
    cube_value value;
    reader->grid->end = text.data;
    profile_word_misfit(text, type, reader->error);
    if (type_is_temporal(type) && !reader->options->has_serial_dates &&
        spelling_parse_serial_date(span_trim(text), reader->options, &value.integer))
        error_append(reader->error,
                     "; if it is a spreadsheet's count of days, set \"date_format\": \"excel\"");
    else if (type_is_temporal(type))
        error_append(reader->error, "; set \"date_format\" to the file's spelling, such as \"%%d/%%m/%%Y\"");
    else if (type_is_exact(type) && value_parse(text, type_decimal(WIDE_DIGITS, type.scale), &value) &&
             value.carry)
        error_append(reader->error, "; a stored number must fit 64 bits, so make the column text or float");
    else if (!type_is_numeric(type) ||
             !spelling_suggest_for_number(span_trim(text), reader->options, reader->error))
        error_append(reader->error,
                     "; give the column another type in \"columns\", or list the value in \"null\"");
    return CUBE_ERROR_SOURCE;
}

static size_t read_usual_rows(column_reader *reader, size_t row)
{
    return csv_read_usual(reader->grid, reader->position, row, reader->options, reader->date_format,
                          reader->column, &reader->builder);
}

static void learn_date_format(column_reader *reader, span text)
{
    const csv_column *column = reader->column;
    bool has_order = column->order_settled || column->profile.ruled_out & READ_DATE;
    if (!reader->date_format && type_is_temporal(column->type))
        reader->date_format =
            spelling_find_date_format(text, reader->options, has_order, column->month_first);
}

static cube_status read_unusual_row(column_reader *reader, size_t row, bool *start_over)
{
    csv_column *column = reader->column;
    cube_value value = {.type = CUBE_NULL};
    span text;
    if (!field_text(reader, row, &text))
        return builder_set(&reader->builder, row, &value);
    reader->may_have_points |= memchr(text.data, '.', text.length) != NULL;
    if (csv_column_is_open(column)) {
        profile_field(reader, text);
        *start_over = csv_column_follow_profile(column);
        if (*start_over)
            return CUBE_OK;
    }
    if (span_trim(text).length &&
        !profile_parse(text, column->type, column->month_first, reader->options, &value))
        return fail_misfit(reader, text);
    learn_date_format(reader, span_trim(text));
    return builder_set(&reader->builder, row, &value);
}

/* Adds to the profile what the first `rows` numbers say of their points. */
static void weigh_points(const column_reader *reader, size_t rows)
{
    const csv_options *options = reader->options;
    value_profile *profile = &reader->column->profile;
    for (size_t row = 0; row < rows && !profile->has_decimal_point; row++) {
        span text = csv_bare_field(reader->grid, row, reader->position);
        if (!csv_is_null(text, options))
            profile_weigh_point(profile, text, options);
    }
}

static cube_status read_typed(column_reader *reader, bool *start_over)
{
    for (size_t row = read_usual_rows(reader, 0); row < reader->grid->rows;
         row = read_usual_rows(reader, row + 1)) {
        TRY(read_unusual_row(reader, row, start_over));
        if (*start_over)
            return CUBE_OK;
    }
    csv_column *column = reader->column;
    size_t rows = reader->grid->rows;
    if (column->type.kind == CUBE_INT && !reader->may_have_points)
        rows = MIN(rows, SEED_ROWS);
    if (csv_column_doubts_points(column, reader->options))
        weigh_points(reader, rows);
    return CUBE_OK;
}

static cube_status check_encoding(const column_reader *reader)
{
    if (text_is_ascii((span){reader->builder.bytes, reader->builder.byte_count}))
        return CUBE_OK;
    for (size_t row = 0; row < reader->grid->rows; row++) {
        span text = csv_raw_field(reader->grid, row, reader->position);
        if (!text_is_utf8(text)) {
            reader->grid->end = text.data;
            return FAIL(reader->error, CUBE_ERROR_SOURCE,
                        "the text is not UTF-8; set \"encoding\", such as \"windows-1252\"");
        }
    }
    return CUBE_OK;
}

/* Most texts are short, and a copy of fixed size is much faster than a call. */
static inline size_t copy_text(span text, const char *text_end, char *out)
{
    if (csv_unquote(&text) && memchr(text.data, '"', text.length))
        return csv_unescape(text, out);
    if (text.length <= SHORT_COPY && text_end - text.data >= SHORT_COPY)
        memcpy(out, text.data, SHORT_COPY);
    else
        memcpy(out, text.data, text.length);
    return text.length;
}

SPECIALISED cube_status copy_texts(column_reader *reader, bool trims)
{
    const csv_grid grid = *reader->grid;
    const csv_options options = *reader->options;
    const size_t position = reader->position;
    size_t size = 0;
    for (size_t row = 0; row < grid.rows; row++)
        size += csv_raw_field(&grid, row, position).length;
    TRY(builder_reserve_text(&reader->builder, size));
    char *bytes = reader->builder.bytes;
    int32_t *offsets = reader->builder.values;
    size_t used = 0;
    for (size_t row = 0; row < grid.rows; row++) {
        span text = csv_raw_field(&grid, row, position);
        if (trims)
            text = span_trim(text);
        if (UNLIKELY(csv_is_null(text, &options)))
            builder_set_null(&reader->builder, row);
        else
            used += copy_text(text, grid.text_end, bytes + used);
        offsets[row + 1] = (int32_t)used;
    }
    reader->builder.byte_count = used;
    return CUBE_OK;
}

static cube_status read_text(column_reader *reader)
{
    TRY(reader->options->trim == SWITCH_ON ? copy_texts(reader, true) : copy_texts(reader, false));
    profile_rows(reader, reader->grid->rows);
    TRY(check_encoding(reader));
    if (reader->options->trim != SWITCH_UNSET ||
        !memchr(reader->builder.bytes, ' ', reader->builder.byte_count))
        return CUBE_OK;
    return csv_check_padding(reader->grid, reader->position, &reader->builder, reader->column, reader->error);
}

cube_status csv_read_column(csv_grid *grid, size_t position, const csv_options *options, csv_column *column,
                            arena *arena, array *values, cube_error *error)
{
    column_reader reader = {grid, position, options, column, .error = error};
    profile_rows(&reader, MIN(grid->rows, SEED_ROWS));
    csv_column_follow_profile(column);
    for (bool start_over = true; start_over;) {
        start_over = false;
        reader.date_format = NULL;
        TRY(builder_start(&reader.builder, builder_layout(column->type), grid->rows, arena));
        TRY(column->type.kind == CUBE_TEXT ? read_text(&reader) : read_typed(&reader, &start_over));
    }
    *values = builder_finish(&reader.builder, grid->rows);
    return CUBE_OK;
}
