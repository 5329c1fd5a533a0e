/* The formats for programs, CSV and JSON, which may run to millions of rows. */
#include "output.h"

#include "interrupt.h"
#include "terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH_CELLS = 4096
};

/* Column c of the row is cells[c * stride]. */
typedef void (*row_writer)(const cli_rows *rows, size_t row, const cube_value *cells, size_t stride);

static void put(char letter)
{
    (void)putc_unlocked(letter, stdout);
}

/* Most cells are so short that this beats a call of fwrite. */
static void put_bytes(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        put(bytes[i]);
}

static void put_string(const char *text)
{
    put_bytes(text, strlen(text));
}

static void put_formatted(const cube_value *value)
{
    cli_value_buffer buffer;
    put_bytes(buffer, cube_value_format(value, buffer, sizeof buffer));
}

static cube_value column_name(const cli_rows *rows, size_t column)
{
    const char *name = cube_result_column_name(rows->result, column);
    return (cube_value){.type = CUBE_TEXT, .text = name, .length = strlen(name)};
}

static bool write_in_batches(const cli_rows *rows, row_writer write_row)
{
    size_t columns = cube_result_column_count(rows->result);
    size_t stride = BATCH_CELLS / (columns + 1) + 1;
    cube_value *cells = calloc(stride * columns + 1, sizeof *cells);
    if (!cells)
        return CLI_FAIL("out of memory");
    for (size_t first = rows->first; first < rows->end && !ferror(stdout) && !cli_interrupted();
         first += stride) {
        size_t count = rows->end - first < stride ? rows->end - first : stride;
        for (size_t column = 0; column < columns; column++)
            cube_result_values(rows->result, first, count, column, cells + column * stride);
        for (size_t i = 0; i < count; i++)
            write_row(rows, first + i, cells + i, stride);
    }
    free(cells);
    return true;
}

/* Empty text is quoted to tell it from NULL. */
static bool needs_quotes(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == ',' || text[i] == '"' || text[i] == '\n' || text[i] == '\r')
            return true;
    return length == 0 || text[0] == ' ' || text[length - 1] == ' ';
}

static void put_csv_text(const char *text, size_t length)
{
    if (!needs_quotes(text, length)) {
        put_bytes(text, length);
        return;
    }
    put('"');
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            put('"');
        put(text[i]);
    }
    put('"');
}

static void put_csv_field(size_t column, const cube_value *value)
{
    if (column)
        put(',');
    if (value->type == CUBE_TEXT)
        put_csv_text(value->text, value->length);
    else
        put_formatted(value);
}

static void put_csv_row(const cli_rows *rows, size_t row, const cube_value *cells, size_t stride)
{
    (void)row;
    size_t columns = cube_result_column_count(rows->result);
    for (size_t column = 0; column < columns; column++)
        put_csv_field(column, &cells[column * stride]);
    put('\n');
}

bool cli_csv_write(const cli_rows *rows)
{
    for (size_t column = 0; column < cube_result_column_count(rows->result); column++) {
        cube_value name = column_name(rows, column);
        put_csv_field(column, &name);
    }
    put('\n');
    return write_in_batches(rows, put_csv_row);
}

static void put_json_text(const char *text, size_t length)
{
    put('"');
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte == '"' || byte == '\\')
            put('\\');
        if (byte == '\n')
            put_string("\\n");
        else if (byte < ' ' || byte == 0x7F)
            (void)printf("\\u%04x", byte);
        else
            put(text[i]);
    }
    put('"');
}

static void put_json_value(const cube_value *value)
{
    if (value->type == CUBE_NULL) {
        put_string("null");
    } else if (value->type == CUBE_TEXT) {
        put_json_text(value->text, value->length);
    } else if (value->type == CUBE_FLOAT && !isfinite(value->real)) {
        put_string(isnan(value->real) ? "\"NaN\"" : value->real > 0 ? "\"Infinity\"" : "\"-Infinity\"");
    } else if (value->type == CUBE_DATE || value->type == CUBE_TIMESTAMP) {
        put('"');
        put_formatted(value);
        put('"');
    } else {
        put_formatted(value);
    }
}

static bool holds_json(const cli_rows *rows, const char *column)
{
    for (const char *const *name = rows->json_columns; name && *name; name++)
        if (strcmp(*name, column) == 0)
            return true;
    return false;
}

static void put_json_row(const cli_rows *rows, size_t row, const cube_value *cells, size_t stride)
{
    put_string(row == rows->first ? "\n{" : ",\n{");
    size_t columns = cube_result_column_count(rows->result);
    for (size_t column = 0; column < columns; column++) {
        const cube_value *value = &cells[column * stride];
        cube_value name = column_name(rows, column);
        if (column)
            put(',');
        put_json_value(&name);
        put(':');
        if (value->type == CUBE_TEXT && holds_json(rows, name.text))
            put_bytes(value->text, value->length);
        else
            put_json_value(value);
    }
    put('}');
}

/* A parser would keep only one of two members that share a name. */
static bool has_distinct_names(const cube_result *result)
{
    for (size_t column = 1; column < cube_result_column_count(result); column++) {
        const char *name = cube_result_column_name(result, column);
        for (size_t earlier = 0; earlier < column; earlier++)
            if (strcmp(name, cube_result_column_name(result, earlier)) == 0)
                return CLI_FAIL("two columns are named \"%s\", which JSON cannot hold; rename one with AS",
                                name);
    }
    return true;
}

bool cli_json_write(const cli_rows *rows)
{
    if (!has_distinct_names(rows->result))
        return false;
    put('[');
    bool written = write_in_batches(rows, put_json_row);
    put_string(rows->first < rows->end ? "\n]\n" : "]\n");
    return written;
}

bool cli_format_parse(const char *name, cli_format *format)
{
    static const char *const names[] = {[CLI_TABLE] = "table", [CLI_CSV] = "csv", [CLI_JSON] = "json"};
    for (cli_format known = CLI_TABLE; known <= CLI_JSON; known++) {
        if (strcmp(name, names[known]) == 0) {
            *format = known;
            return true;
        }
    }
    return false;
}

bool cli_rows_write(const cli_rows *rows, const cli_style *style)
{
    bool written;
    if (style->format == CLI_JSON)
        written = cli_json_write(rows);
    else if (style->format == CLI_TABLE || (style->format == CLI_AUTOMATIC && isatty(STDOUT_FILENO)))
        written = cli_table_write(rows, style->max_rows);
    else
        written = cli_csv_write(rows);
    return written && cli_flush();
}
