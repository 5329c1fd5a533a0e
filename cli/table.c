/* The format for people: aligned columns, cut down to the screen. */
#include "interrupt.h"
#include "output.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>

enum {
    GAP = 2,
    NARROWEST_CUT = 12,
    WIDEST_PADDING = 1000 /* one huge value must not make every other row as long */
};

typedef struct table_column {
    size_t width;
    bool is_number;
    bool is_text; /* only text is cut: part of a number would read as another number */
} table_column;

typedef struct table_layout {
    const cli_rows *rows;
    table_column *columns;
    size_t column_count;
    size_t gap_start; /* rows from here to gap_end are left out */
    size_t gap_end;
    size_t cut; /* the most that text may take */
} table_layout;

typedef struct cell_text {
    const char *text;
    size_t length;
    cli_value_buffer buffer;
} cell_text;

/* Stand in for a row's number. */
static const size_t header_row = SIZE_MAX;
static const size_t gap_row = SIZE_MAX - 1;

static void read_cell(const table_layout *layout, size_t row, size_t column, cell_text *cell)
{
    cube_value value = cube_result_value(layout->rows->result, row, column);
    if (value.type == CUBE_TEXT) {
        cell->text = value.text;
        cell->length = value.length;
        return;
    }
    if (row == header_row)
        cell->text = cube_result_column_name(layout->rows->result, column);
    else if (row == gap_row)
        cell->text = "⋮";
    else if (value.type == CUBE_NULL)
        cell->text = "NULL";
    else
        cell->text = cube_value_format(&value, cell->buffer, sizeof cell->buffer) ? cell->buffer : "";
    cell->length = strlen(cell->text);
}

static size_t cell_width(const table_layout *layout, size_t row, size_t column)
{
    cell_text cell;
    read_cell(layout, row, column, &cell);
    return cli_text_width(cell.text, cell.length);
}

static size_t next_shown(const table_layout *layout, size_t row)
{
    return row + 1 == layout->gap_start ? layout->gap_end : row + 1;
}

static table_column measure_column(const table_layout *layout, size_t column)
{
    cube_type type = cube_result_column_type(layout->rows->result, column);
    size_t width = cell_width(layout, header_row, column);
    for (size_t row = layout->rows->first; row < layout->rows->end; row = next_shown(layout, row)) {
        size_t needed = cell_width(layout, row, column);
        width = needed > width ? needed : width;
    }
    return (table_column){.width = width > WIDEST_PADDING ? WIDEST_PADDING : width,
                          .is_number = type == CUBE_INT || type == CUBE_FLOAT || type == CUBE_DECIMAL,
                          .is_text = type == CUBE_TEXT};
}

static size_t shown_width(const table_layout *layout, size_t column)
{
    const table_column *measured = &layout->columns[column];
    return measured->is_text && measured->width > layout->cut ? layout->cut : measured->width;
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

static void repeat(const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++)
        (void)fputs(text, stdout);
}

static void write_cell(const table_layout *layout, size_t row, size_t column)
{
    cell_text cell;
    read_cell(layout, row, column, &cell);
    size_t room = shown_width(layout, column);
    size_t used = cli_text_width(cell.text, cell.length);
    bool right = layout->columns[column].is_number;
    repeat(" ", (column ? GAP : 0) + (right && used < room ? room - used : 0));
    if (layout->columns[column].is_text && used > layout->cut) {
        used = cli_text_write(stdout, cell.text, cell.length, room - 1) + 1;
        (void)fputs("…", stdout);
    } else {
        cli_text_write(stdout, cell.text, cell.length, SIZE_MAX);
    }
    if (!right && used < room && column + 1 < layout->column_count)
        repeat(" ", room - used);
}

static void write_row(const table_layout *layout, size_t row)
{
    for (size_t column = 0; column < layout->column_count; column++)
        write_cell(layout, row, column);
    (void)putchar('\n');
}

static void write_table(const table_layout *layout)
{
    const cli_rows *rows = layout->rows;
    write_row(layout, header_row);
    for (size_t column = 0; column < layout->column_count; column++) {
        repeat(" ", column ? GAP : 0);
        repeat("─", shown_width(layout, column));
    }
    (void)putchar('\n');
    size_t count = rows->end - rows->first;
    size_t hidden = layout->gap_end - layout->gap_start;
    for (size_t row = rows->first; row < rows->end && !cli_interrupted(); row = next_shown(layout, row)) {
        write_row(layout, row);
        if (hidden && row + 1 == layout->gap_start)
            write_row(layout, gap_row);
    }
    if (hidden)
        (void)printf("(%zu rows, %zu shown; --max-rows 0, or .rows 0 in the shell, shows all)\n", count,
                     count - hidden);
    else
        (void)printf("(%zu row%s)\n", count, count == 1 ? "" : "s");
}

bool cli_table_write(const cli_rows *rows, size_t max_rows)
{
    table_layout layout = {
        .rows = rows, .column_count = cube_result_column_count(rows->result), .cut = SIZE_MAX};
    if (max_rows && rows->end - rows->first > max_rows) {
        layout.gap_start = rows->first + (max_rows + 1) / 2;
        layout.gap_end = rows->end - max_rows / 2;
    }
    layout.columns = calloc(layout.column_count + 1, sizeof *layout.columns);
    if (!layout.columns)
        return CLI_FAIL("out of memory");
    for (size_t column = 0; column < layout.column_count; column++)
        layout.columns[column] = measure_column(&layout, column);
    fit_to_screen(&layout, cli_terminal_width(stdout));
    write_table(&layout);
    free(layout.columns);
    return true;
}
