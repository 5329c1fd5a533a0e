#include "source/csv_footer.h"

#include "column/scanner.h"
#include "source/csv_split.h"
#include "source/profile.h"

#include <math.h>

enum {
    RUN_BYTES = 1 << 20
};

static bool is_line_break(char character)
{
    return character == '\n' || character == '\r';
}

/* Where the last line that is not blank starts, or else the first row does. */
static const char *last_line(const text_file *file, const csv_layout *layout)
{
    const char *start = file->text.data + file->text.length;
    while (start > layout->top && (ascii_is_space(start[-1]) || start[-1] == layout->delimiter))
        start--;
    while (start > layout->top && !is_line_break(start[-1]))
        start--;
    return start;
}

static bool names_total(span text)
{
    static const char *const words[] = {"total",  "totals", "grand total", "sum",           "summe",
                                        "gesamt", "totale", "totaal",      "gesamtergebnis"};
    text.length -= text.data[text.length - 1] == ':';
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (span_is_word(text, words[i]))
            return true;
    return false;
}

/* Leaves the last row in the grid if its first filled field calls it the total, and else no row. */
static cube_status split_total(csv_grid *grid, const text_file *file, const csv_layout *layout)
{
    const char *start = last_line(file, layout);
    span line = {start, (size_t)(file->text.data + file->text.length - start)};
    cube_error ignored;
    if (csv_split(grid, line, 0, layout->delimiter, 0, &ignored) == CUBE_ERROR_MEMORY)
        return CUBE_ERROR_MEMORY;
    span label = {0};
    for (size_t i = 0; grid->rows && i < grid->columns && !label.length; i++)
        label = csv_bare_field(grid, 0, i);
    grid->rows = label.length && names_total(label);
    return CUBE_OK;
}

cube_status csv_cut_footer(text_file *file, const csv_layout *layout, const csv_options *options,
                           const runtime *runtime)
{
    for (int64_t line = 0; line < options->footer && file->text.data + file->text.length > layout->top;
         line++)
        file->text.length = (size_t)(last_line(file, layout) - file->text.data);
    if (options->skip_total != SWITCH_ON)
        return CUBE_OK;
    csv_grid grid = {.budget = runtime->budget};
    cube_status status = split_total(&grid, file, layout);
    if (status == CUBE_OK && grid.rows)
        file->text.length = (size_t)(grid.base - file->text.data);
    csv_grid_free(&grid);
    return status;
}

/* 0 for what is no number. */
static double number_at(const csv_grid *grid, size_t row, size_t column, const csv_options *options)
{
    cube_value value;
    span text = csv_bare_field(grid, row, column);
    return profile_parse(text, type_of(CUBE_FLOAT), false, options, &value) ? value.real : 0;
}

typedef struct total_check {
    const csv_layout *layout;
    const csv_options *options;
    csv_grid total;
    csv_grid rows;
    double *sums;
} total_check;

/* A row that cannot be split ends the sums. Reading the file will say what is wrong with it. */
static cube_status add_up(total_check *check, const runtime *runtime, cube_error *error)
{
    csv_grid *rows = &check->rows;
    for (const char *next = check->layout->top; next < check->total.base; next = rows->end) {
        TRY(runtime_check(runtime, error));
        cube_status status = csv_split(rows, (span){next, (size_t)(check->total.base - next)}, RUN_BYTES,
                                       check->layout->delimiter, check->total.columns, error);
        if (status != CUBE_OK)
            return status == CUBE_ERROR_SOURCE ? CUBE_OK : status;
        for (size_t i = 0; i < rows->columns; i++) {
            bool has_total = number_at(&check->total, 0, i, check->options) != 0;
            for (size_t row = 0; has_total && row < rows->rows; row++)
                check->sums[i] += number_at(rows, row, i, check->options);
        }
    }
    return CUBE_OK;
}

static cube_status check_total(total_check *check, const text_file *file, const runtime *runtime,
                               cube_error *error)
{
    const double tolerance = 0.001; /* a spreadsheet adds numbers before it rounds them for the file */
    TRY(split_total(&check->total, file, check->layout));
    if (!check->total.rows)
        return CUBE_OK;
    TRY_MEMORY(check->sums = memory_acquire(runtime->budget, check->total.columns * sizeof(double), true));
    TRY(add_up(check, runtime, error));
    for (size_t i = 0; i < check->total.columns; i++) {
        double total = number_at(&check->total, 0, i, check->options);
        if (fabs(check->sums[i] - total) < tolerance * fabs(total)) {
            error_set(error, CUBE_ERROR_SOURCE,
                      "the last row holds the total of those above; set \"skip_total\" to true to leave it "
                      "out, or to false to load it");
            return text_file_locate(file, check->total.base, CUBE_ERROR_SOURCE, error);
        }
    }
    return CUBE_OK;
}

cube_status csv_check_total(const text_file *file, const csv_layout *layout, const csv_options *options,
                            const runtime *runtime, cube_error *error)
{
    if (options->skip_total != SWITCH_UNSET)
        return CUBE_OK;
    total_check check = {layout, options, {.budget = runtime->budget}, {.budget = runtime->budget}, NULL};
    cube_status status = check_total(&check, file, runtime, error);
    memory_release(check.sums);
    csv_grid_free(&check.total);
    csv_grid_free(&check.rows);
    return status;
}
