/* CSV: exact, for programs, or guarded, for spreadsheets. */
#include "blocks.h"
#include "output.h"
#include "terminal.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Empty text is quoted to tell it from NULL. */
static bool needs_quotes(const char *text, size_t length)
{
    static const bool is_special[256] = {[','] = true, ['"'] = true, ['\n'] = true, ['\r'] = true};
    bool found = length == 0 || text[0] == ' ' || text[length - 1] == ' ';
    for (size_t i = 0; i < length; i++)
        found |= is_special[(unsigned char)text[i]];
    return found;
}

static char *put_text(char *out, const char *text, size_t length)
{
    if (!needs_quotes(text, length))
        return mempcpy(out, text, length);
    *out++ = '"';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            *out++ = '"';
        *out++ = text[i];
    }
    *out++ = '"';
    return out;
}

static bool looks_like_formula(const cube_value *cell)
{
    return cell->length &&
           (*cell->text == '=' || *cell->text == '+' || *cell->text == '-' || *cell->text == '@');
}

typedef struct csv_form {
    bool is_guarded;
    atomic_bool has_formula;
} csv_form;

static bool make_lines(cli_block *block, void *context)
{
    csv_form *form = context;
    bool has_formula = false;
    for (size_t row = 0; row < block->count; row++) {
        for (size_t column = 0; column < block->column_count; column++) {
            const cube_value *cell = cli_block_cell(block, row, column);
            size_t size = 3 * cell->length + sizeof(cli_value_buffer);
            char *out = cli_block_room(block, size + strlen("\r\n"));
            if (!out)
                return false;
            if (form->is_guarded)
                out += cube_value_format_for_spreadsheet(cell, out, size);
            else if (cell->type == CUBE_TEXT)
                out = put_text(out, cell->text, cell->length);
            else
                out += cube_value_format(cell, out, size);
            has_formula |= looks_like_formula(cell);
            bool is_last = column + 1 == block->column_count;
            if (is_last && form->is_guarded)
                *out++ = '\r';
            *out++ = is_last ? '\n' : ',';
            cli_block_keep(block, out);
        }
    }
    if (has_formula)
        form->has_formula = true;
    return true;
}

bool cli_csv_write(const cli_rows *rows, const cli_style *style)
{
    csv_form form = {.is_guarded = style->format == CLI_SPREADSHEET};
    cli_blocks blocks = {rows->result, style->threads, make_lines, &form};
    if (form.is_guarded)
        (void)fputs("\xEF\xBB\xBF", stdout); /* without this mark, Excel does not read UTF-8 */
    bool written =
        cli_blocks_write_labels(&blocks, NULL) && cli_blocks_write(&blocks, rows->first, rows->end);
    if (written && form.has_formula && !form.is_guarded && isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO))
        cli_report(
            "a spreadsheet would take some of this text for a formula; to open it in one, use --spreadsheet");
    return written;
}
