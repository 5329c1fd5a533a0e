/* JSON: an array with one object a line. */
#include "blocks.h"
#include "output.h"
#include "terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_ESCAPE = sizeof "\\u0000" - 1
};

typedef struct json_member {
    char *opening; /* all that comes before the value */
    size_t opening_length;
    bool is_nested;
} json_member;

typedef struct json_form {
    json_member *members;
    size_t first_row;
} json_form;

static char *put_text(char *out, const char *text, size_t length)
{
    *out++ = '"';
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte == '"' || byte == '\\')
            *out++ = '\\';
        if (byte >= ' ' && byte != 0x7F)
            *out++ = text[i];
        else if (byte == '\n')
            out = stpcpy(out, "\\n");
        else
            out += sprintf(out, "\\u%04x", byte);
    }
    *out++ = '"';
    return out;
}

static char *put_value(char *out, const cube_value *value)
{
    if (value->type == CUBE_NULL)
        return stpcpy(out, "null");
    if (value->type == CUBE_TEXT)
        return put_text(out, value->text, value->length);
    if (value->type == CUBE_FLOAT && !isfinite(value->real))
        return stpcpy(out, isnan(value->real) ? "\"NaN\""
                           : value->real > 0  ? "\"Infinity\""
                                              : "\"-Infinity\"");
    bool is_quoted = value->type == CUBE_DATE || value->type == CUBE_TIMESTAMP;
    if (is_quoted)
        *out++ = '"';
    out += cube_value_format(value, out, sizeof(cli_value_buffer));
    if (is_quoted)
        *out++ = '"';
    return out;
}

static bool make_objects(cli_block *block, void *context)
{
    const json_form *form = context;
    for (size_t row = 0; row < block->count; row++) {
        for (size_t column = 0; column < block->column_count; column++) {
            const json_member *member = &form->members[column];
            const cube_value *cell = cli_block_cell(block, row, column);
            char *out = cli_block_room(block, member->opening_length + LONGEST_ESCAPE * cell->length +
                                                  sizeof(cli_value_buffer) + strlen(",\"\"}"));
            if (!out)
                return false;
            if (column || block->first + row != form->first_row)
                *out++ = ',';
            out = mempcpy(out, member->opening, member->opening_length);
            out = member->is_nested && cell->length ? mempcpy(out, cell->text, cell->length)
                                                    : put_value(out, cell);
            if (column + 1 == block->column_count)
                *out++ = '}';
            cli_block_keep(block, out);
        }
    }
    return true;
}

static bool start_member(const cli_rows *rows, size_t column, json_member *member)
{
    const char *name = cube_result_column_name(rows->result, column);
    /* A parser would keep only one of two members that share a name. */
    for (size_t earlier = 0; earlier < column; earlier++)
        if (strcmp(name, cube_result_column_name(rows->result, earlier)) == 0)
            return CLI_FAIL("two columns are named \"%s\", which JSON cannot hold; rename one with AS", name);
    for (const char *const *nested = rows->json_columns; nested && *nested; nested++)
        member->is_nested |= strcmp(*nested, name) == 0;
    member->opening = malloc(LONGEST_ESCAPE * strlen(name) + sizeof "\n{\"\":");
    if (!member->opening)
        return CLI_FAIL("out of memory");
    char *end = put_text(stpcpy(member->opening, column ? "" : "\n{"), name, strlen(name));
    *end++ = ':';
    member->opening_length = (size_t)(end - member->opening);
    return true;
}

bool cli_json_write(const cli_rows *rows, const cli_style *style)
{
    size_t count = cube_result_column_count(rows->result);
    json_form form = {calloc(count + 1, sizeof *form.members), rows->first};
    bool written = form.members || CLI_FAIL("out of memory");
    for (size_t column = 0; written && column < count; column++)
        written = start_member(rows, column, &form.members[column]);
    if (written) {
        (void)putchar('[');
        written = cli_blocks_write(&(cli_blocks){rows->result, style->threads, make_objects, &form},
                                   rows->first, rows->end);
    }
    if (written)
        (void)fputs(rows->first < rows->end ? "\n]\n" : "]\n", stdout);
    for (size_t column = 0; form.members && column < count; column++)
        free(form.members[column].opening);
    free(form.members);
    return written;
}
