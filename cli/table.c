/* The format for people: aligned columns, cut down to the screen. */
#include "blocks.h"
#include "output.h"
#include "terminal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    GAP = 2,
    NARROWEST_CUT = 12,
    WIDEST_PADDING = 1000 /* one huge value must not make every other row as long */
};

typedef struct table_column {
    atomic_size_t width;
    bool is_number;
    bool is_text; /* only text is cut: part of a number would read as another number */
} table_column;

typedef struct table_layout {
    const cli_rows *rows;
    unsigned threads;
    table_column *columns;
    size_t column_count;
    size_t gap_start; /* rows from here to gap_end are left out */
    size_t gap_end;
    size_t cut; /* the most that text may take */
} table_layout;

typedef struct cell_text {
    const char *text;
    size_t length;
    size_t width;
    cli_value_buffer buffer;
} cell_text;

static void read_cell(const cube_value *value, cell_text *cell)
{
    if (value->type == CUBE_TEXT) {
        cell->text = value->text;
        cell->length = value->length;
        cell->width = cli_text_width(value->text, value->length);
    } else {
        cell->text = value->type == CUBE_NULL ? "NULL" : cell->buffer;
        cell->length = cell->width = value->type == CUBE_NULL
                                         ? strlen("NULL")
                                         : cube_value_format(value, cell->buffer, sizeof cell->buffer);
    }
}

/* A maker that makes no text. */
static bool measure(cli_block *block, void *context)
{
    const table_layout *layout = context;
    for (size_t column = 0; column < block->column_count; column++) {
        atomic_size_t *width = &layout->columns[column].width;
        for (size_t row = 0, known = *width; row < block->count; row++) {
            cell_text cell;
            read_cell(cli_block_cell(block, row, column), &cell);
            size_t needed = cell.width < WIDEST_PADDING ? cell.width : WIDEST_PADDING;
            while (needed > known && !atomic_compare_exchange_weak(width, &known, needed))
                continue;
        }
    }
    return true;
}

static size_t shown_width(const table_layout *layout, size_t column)
{
    size_t width = layout->columns[column].width;
    return layout->columns[column].is_text && width > layout->cut ? layout->cut : width;
}

static size_t line_width(const table_layout *layout)
{
    size_t width = 0;
    for (size_t column = 0; column < layout->column_count; column++)
        width += (column ? GAP : 0) + shown_width(layout, column);
    return width;
}

/* The widest text gives way first. */
static void fit_to_screen(table_layout *layout, size_t screen)
{
    if (screen == SIZE_MAX)
        return;
    layout->cut = screen < NARROWEST_CUT ? NARROWEST_CUT : screen;
    while (layout->cut > NARROWEST_CUT && line_width(layout) > screen)
        layout->cut--;
}

static char *put_spaces(char *out, size_t count)
{
    return (char *)memset(out, ' ', count) + count;
}

static bool put_cell(cli_block *block, const table_layout *layout, size_t column, const cube_value *value)
{
    cell_text cell;
    read_cell(value, &cell);
    size_t room = shown_width(layout, column);
    char *out = cli_block_room(block, GAP + room + CLI_ESCAPED_BYTES * cell.length + strlen("…\n"));
    if (!out)
        return false;
    bool is_right = layout->columns[column].is_number;
    out = put_spaces(out, (column ? GAP : 0) + (is_right && cell.width < room ? room - cell.width : 0));
    if (layout->columns[column].is_text && cell.width > layout->cut) {
        cell.width = cli_text_escape(&out, cell.text, cell.length, room - 1) + 1;
        out = stpcpy(out, "…");
    } else if (value->type == CUBE_TEXT) {
        cli_text_escape(&out, cell.text, cell.length, SIZE_MAX);
    } else {
        out = mempcpy(out, cell.text, cell.length);
    }
    if (column + 1 == layout->column_count)
        *out++ = '\n';
    else if (!is_right && cell.width < room)
        out = put_spaces(out, room - cell.width);
    cli_block_keep(block, out);
    return true;
}

static bool make_lines(cli_block *block, void *layout)
{
    for (size_t row = 0; row < block->count; row++)
        for (size_t column = 0; column < block->column_count; column++)
            if (!put_cell(block, layout, column, cli_block_cell(block, row, column)))
                return false;
    return true;
}

static bool write_shown(const table_layout *layout, const cli_blocks *blocks)
{
    return cli_blocks_write(blocks, layout->rows->first, layout->gap_start) &&
           (layout->gap_start == layout->gap_end ||
            (cli_blocks_write_labels(blocks, "⋮") &&
             cli_blocks_write(blocks, layout->gap_end, layout->rows->end)));
}

static void write_rule(const table_layout *layout)
{
    for (size_t column = 0; column < layout->column_count; column++) {
        (void)printf("%*s", column ? GAP : 0, "");
        for (size_t i = 0; i < shown_width(layout, column); i++)
            (void)fputs("─", stdout);
    }
    (void)putchar('\n');
}

static void write_count(const table_layout *layout)
{
    size_t count = layout->rows->end - layout->rows->first;
    size_t hidden = layout->gap_end - layout->gap_start;
    if (hidden)
        (void)printf("(%zu rows, %zu shown; --max-rows 0, or .rows 0 in the shell, shows all)\n", count,
                     count - hidden);
    else
        (void)printf("(%zu row%s)\n", count, count == 1 ? "" : "s");
}

static bool write_table(table_layout *layout)
{
    cli_blocks blocks = {layout->rows->result, layout->threads, measure, layout};
    for (size_t column = 0; column < layout->column_count; column++) {
        cube_type type = cube_result_column_type(blocks.result, column);
        layout->columns[column].is_number = type == CUBE_INT || type == CUBE_FLOAT || type == CUBE_DECIMAL;
        layout->columns[column].is_text = type == CUBE_TEXT;
    }
    if (!cli_blocks_write_labels(&blocks, NULL) || !write_shown(layout, &blocks))
        return false;
    fit_to_screen(layout, cli_terminal_width(stdout));
    blocks.make = make_lines;
    if (!cli_blocks_write_labels(&blocks, NULL))
        return false;
    write_rule(layout);
    if (!write_shown(layout, &blocks))
        return false;
    write_count(layout);
    return true;
}

bool cli_table_write(const cli_rows *rows, const cli_style *style)
{
    table_layout layout = {rows,      style->threads, .column_count = cube_result_column_count(rows->result),
                           rows->end, rows->end,      .cut = SIZE_MAX};
    if (style->max_rows && rows->end - rows->first > style->max_rows) {
        layout.gap_start = rows->first + (style->max_rows + 1) / 2;
        layout.gap_end = rows->end - style->max_rows / 2;
    }
    layout.columns = calloc(layout.column_count + 1, sizeof *layout.columns);
    bool written = layout.columns ? write_table(&layout) : CLI_FAIL("out of memory");
    free(layout.columns);
    return written;
}
