#include "schedule/attachment.h"

#include "base/utf8.h"
#include "catalog/outbox.h"
#include "column/value.h"
#include "schedule/text.h"

#include <string.h>

enum {
    LONGEST_FILE_STEM = 60,
    USUAL_FIELD_BYTES = 256,
    PREVIEW_ROWS = 10,
    PREVIEW_COLUMNS = 8,
    PREVIEW_CELL_BYTES = 60
};

/* Row 0 holds the names. */
static cube_value cell_at(const cube_result *rows, size_t row, size_t column)
{
    if (row)
        return cube_result_value(rows, row - 1, column);
    const char *name = cube_result_column_name(rows, column);
    return (cube_value){CUBE_TEXT, .text = name, .length = strlen(name)};
}

/* The first write finds the length of a long field, and the second goes into room that is made for it. */
static void put_field(sqlite3_str *out, cube_value cell)
{
    char buffer[USUAL_FIELD_BYTES];
    size_t length = cube_value_format_for_spreadsheet(&cell, buffer, sizeof buffer);
    if (length < sizeof buffer) {
        text_append(out, (span){buffer, length});
        return;
    }
    int start = sqlite3_str_length(out);
    length = MIN(length, (size_t)LARGEST_MESSAGE); /* which is too much already */
    sqlite3_str_appendchar(out, (int)length, ' ');
    if (sqlite3_str_errcode(out) == SQLITE_OK)
        (void)cube_value_format_for_spreadsheet(&cell, sqlite3_str_value(out) + start, length + 1);
}

static void put_row(sqlite3_str *out, const cube_result *rows, size_t row)
{
    for (size_t column = 0; column < cube_result_column_count(rows); column++) {
        sqlite3_str_appendall(out, column ? "," : "");
        put_field(out, cell_at(rows, row, column));
    }
    sqlite3_str_appendall(out, "\r\n");
}

static const char *name_file(const char *title, arena *arena)
{
    char stem[LONGEST_FILE_STEM + 1] = {0};
    size_t length = 0;
    for (; *title && length < LONGEST_FILE_STEM; title++) {
        char lower = (char)(*title | 0x20);
        if ((lower >= 'a' && lower <= 'z') || (*title >= '0' && *title <= '9'))
            stem[length++] = *title;
        else if (length && stem[length - 1] != '_')
            stem[length++] = '_';
    }
    length -= length && stem[length - 1] == '_';
    return length ? arena_format(arena, "%.*s.csv", (int)length, stem) : "rows.csv";
}

cube_status attachment_from_rows(const cube_result *rows, const char *title, arena *arena,
                                 cube_attachment *attachment)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const int stop = LARGEST_MESSAGE + sizeof byte_order_mark;
    sqlite3_str *out = sqlite3_str_new(NULL);
    sqlite3_str_appendall(out, byte_order_mark);
    for (size_t row = 0; row <= cube_result_row_count(rows) && sqlite3_str_length(out) <= stop; row++)
        put_row(out, rows, row);
    TRY(text_finish(out, arena, &attachment->text));
    /* Excel needs the mark to read UTF-8, and other programs are better off without. */
    const char *unmarked = attachment->text + strlen(byte_order_mark);
    if (text_is_ascii((span){unmarked, strlen(unmarked)}))
        attachment->text = unmarked;
    TRY_MEMORY(attachment->name = name_file(title, arena));
    return CUBE_OK;
}

static cube_status preview_row(sqlite3_str *out, const cube_result *rows, size_t row, arena *arena)
{
    size_t count = cube_result_column_count(rows);
    for (size_t column = 0; column < MIN(count, PREVIEW_COLUMNS); column++) {
        char buffer[VALUE_TEXT_SIZE];
        cube_value cell = cell_at(rows, row, column);
        span whole = value_format(&cell, buffer);
        const char *shown = text_make_plain(whole, PREVIEW_CELL_BYTES, true, arena);
        TRY_MEMORY(shown);
        sqlite3_str_appendf(out, "%s%s%s", column ? " | " : "  ", shown,
                            whole.length > PREVIEW_CELL_BYTES ? "..." : "");
    }
    sqlite3_str_appendall(out, count > PREVIEW_COLUMNS ? " | ...\n" : "\n");
    return CUBE_OK;
}

cube_status attachment_preview(const cube_result *rows, const char *title, arena *arena, const char **text)
{
    size_t count = cube_result_row_count(rows);
    sqlite3_str *out = sqlite3_str_new(NULL);
    sqlite3_str_appendf(out, "%s: %llu row%s\n\n", title, (unsigned long long)count, count == 1 ? "" : "s");
    cube_status status = CUBE_OK;
    for (size_t row = 0; status == CUBE_OK && row <= MIN(count, PREVIEW_ROWS); row++)
        status = preview_row(out, rows, row, arena);
    sqlite3_str_appendall(out, count > PREVIEW_ROWS ? "  ...\n" : "");
    cube_status finished = text_finish(out, arena, text);
    return status == CUBE_OK ? finished : status;
}
