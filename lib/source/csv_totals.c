/* A label or a gap makes a row at either end a suspect. That alone proves nothing, as Total is a brand and
 * Average a rating, so the rows between the suspects are added up to see whether its numbers bear it out. Few
 * files have a suspect, and in most of those an early row with the same label or gap clears it. */
#include "source/csv_totals.h"

#include "source/csv_labels.h"
#include "source/csv_window.h"
#include "source/profile.h"

#include <math.h>

enum {
    FIRST_TAIL_BYTES = 1 << 10,
    RUN_BYTES = 64 << 10,
    MOST_REMARKS = 4,  /* lines below the totals */
    MOST_SUSPECTS = 8, /* at each end */
    LEAST_ADDENDS = 2  /* of a sum that is not called one, and of a mean */
};

typedef enum table_end {
    TOP,
    BOTTOM
} table_end;

typedef struct cell {
    double number;   /* NaN if it is none */
    double rounding; /* half a unit of its last digit */
    bool is_gap;     /* it is empty, and so far the only one in its column */
} cell;

typedef struct suspect {
    size_t start; /* its place */
    size_t end;
    span text; /* of its label */
    row_label label;
    cell *cells;
    size_t gaps;
    bool has_number;
    bool is_remark;  /* it has no number, and one filled field at most */
    bool is_cleared; /* other rows have its label */
} suspect;

typedef struct tally {
    double sum;
    double squares;
    size_t count;
    size_t addends; /* that are not 0 */
} tally;

typedef struct column_tally {
    tally all;
    tally unlabelled; /* without the rows that may be subtotals */
    bool is_needed;
} column_tally;

typedef struct search {
    text_file file; /* a copy, whose length leaves out what has been cut */
    const csv_layout *layout;
    const csv_options *options;
    const runtime *runtime;
    cube_error *error;
    arena arena;
    csv_window window;
    size_t top;                         /* of the rows that are not suspects; they end with `file` */
    size_t remarks;                     /* that have been cut */
    suspect suspects[2][MOST_SUSPECTS]; /* for each end, from the outside in */
    size_t counts[2];
    column_tally *columns;
} search;

/* Where the last line that is not blank starts, or else the first row does. */
static cube_status find_last_line(search *own, size_t *place)
{
    size_t most = own->file.length - MIN(own->top, own->file.length);
    for (size_t length = MIN(FIRST_TAIL_BYTES, most);; length = MIN(2 * length, most)) {
        span tail;
        TRY(runtime_check(own->runtime, own->error));
        TRY(csv_window_read(&own->window, &own->file, own->file.length - length, length, &tail, own->error));
        size_t start = length;
        while (start &&
               (ascii_is_space(tail.data[start - 1]) || tail.data[start - 1] == own->layout->delimiter))
            start--;
        while (start && !csv_is_line_break(tail.data[start - 1]))
            start--;
        *place = own->file.length - length + start;
        if (start || length == most)
            return CUBE_OK;
    }
}

/* A row that cannot be split is none here. Reading the file will say what is wrong with it. */
static cube_status split_rows(search *own, size_t start, size_t limit, size_t columns)
{
    TRY(runtime_check(own->runtime, own->error));
    cube_status status =
        csv_window_split(&own->window, &own->file, start, limit, own->layout->delimiter, columns, own->error);
    if (status == CUBE_ERROR_SOURCE)
        own->window.grid.rows = 0;
    return status == CUBE_ERROR_SOURCE ? CUBE_OK : status;
}

static double number_in(const search *own, span text)
{
    cube_value value;
    return profile_parse(text, type_of(CUBE_FLOAT), false, own->options, &value) ? value.real : NAN;
}

static cell read_cell(const search *own, span text)
{
    const char *point = memchr(text.data, own->options->decimal ? own->options->decimal : '.', text.length);
    cell read = {number_in(own, text), 0.5, !text.length};
    for (; point && ++point < text.data + text.length && ascii_is_digit(*point);)
        read.rounding /= 10;
    return read;
}

/* Its first filled field. */
static span label_of(const csv_grid *grid, size_t row)
{
    span label = span_of("");
    for (size_t i = 0; i < grid->columns && !label.length; i++)
        label = csv_bare_field(grid, row, i);
    return label;
}

/* Reads the first row from `start` on that is not blank. */
static cube_status read_row(search *own, size_t start, suspect *row)
{
    const csv_grid *grid = &own->window.grid;
    *row = (suspect){.start = start};
    TRY(split_rows(own, start, MIN(start + FIRST_TAIL_BYTES, own->file.length), 0));
    if (!grid->rows)
        return CUBE_OK;
    span label = label_of(grid, 0);
    row->start = csv_window_place(&own->window, grid->base + grid->starts[0]);
    row->end = csv_window_place(&own->window, grid->end);
    row->label = csv_judge_label(label);
    row->text = (span){arena_copy_text(&own->arena, label.data, label.length), label.length};
    TRY_MEMORY(row->text.data);
    ALLOCATE_ZEROED(row->cells, &own->arena, own->layout->field_count);
    for (size_t i = 0; i < MIN(grid->columns, own->layout->field_count); i++) {
        row->cells[i] = read_cell(own, csv_bare_field(grid, 0, i));
        row->gaps += row->cells[i].is_gap;
        row->has_number |= fabs(row->cells[i].number) > 0;
    }
    row->is_remark = !row->has_number && row->gaps + 1 >= grid->columns;
    return CUBE_OK;
}

static cube_status read_last_row(search *own, suspect *row)
{
    size_t start;
    TRY(find_last_line(own, &start));
    return read_row(own, start, row);
}

static bool is_called_total(const suspect *row)
{
    return row->label.claim == CLAIMS_SUM && row->label.is_exact;
}

/* A first row often has a gap of its own, such as a root's parent. So there only a missing label counts, and
 * only if the last row has one. */
static bool is_suspect(const search *own, const suspect *row, table_end end)
{
    if (!row->has_number || row->label.claim)
        return row->has_number;
    const suspect *last = own->suspects[BOTTOM];
    return end == BOTTOM ? row->gaps : row->cells[0].is_gap && !(last->cells && last->cells[0].is_gap);
}

static cube_status gather_suspects(search *own, table_end end)
{
    while (own->counts[end] < MOST_SUSPECTS && own->top < own->file.length) {
        suspect *row = &own->suspects[end][own->counts[end]];
        TRY(end == TOP ? read_row(own, own->top, row) : read_last_row(own, row));
        if (!is_suspect(own, row, end))
            break;
        own->counts[end]++;
        own->top = end == TOP ? row->end : own->top;
        own->file.length = end == TOP ? own->file.length : row->start;
        if (!row->label.claim)
            break;
    }
    return CUBE_OK;
}

#define EACH_SUSPECT(row, own)                                                                             \
    for (size_t side = TOP; side <= BOTTOM; side++)                                                        \
        for (suspect * (row) = (own)->suspects[side]; (row) < (own)->suspects[side] + (own)->counts[side]; \
             (row)++)

/* Subtotals may all be called Total. */
static void compare_label(suspect *row, span label)
{
    row->is_cleared |= row->label.claim && !is_called_total(row) && label.length == row->text.length &&
                       memcmp(label.data, row->text.data, label.length) == 0;
}

static void compare_gap(suspect *row, size_t column)
{
    row->gaps -= row->cells[column].is_gap;
    row->cells[column].is_gap = false;
}

static row_claim claim_of(const suspect *row)
{
    return row->label.claim && !row->is_cleared ? row->label.claim : row->gaps ? CLAIMS_SUM : CLAIMS_NOTHING;
}

static bool has_open_claim(search *own)
{
    EACH_SUSPECT (row, own)
        if (claim_of(row) == CLAIMS_SUM || claim_of(row) == CLAIMS_MEAN)
            return true;
    return false;
}

static void tally_add(tally *tally, double number)
{
    if (isnan(number))
        return;
    tally->sum += number;
    tally->squares += number * number;
    tally->count++;
    tally->addends += number != 0;
}

static void column_add(column_tally *column, double number, row_label label)
{
    tally_add(&column->all, number);
    if (!label.claim)
        tally_add(&column->unlabelled, number);
}

static void add_row(search *own, size_t number)
{
    const csv_grid *grid = &own->window.grid;
    span text = label_of(grid, number);
    row_label label = csv_judge_label(text);
    EACH_SUSPECT (row, own)
        compare_label(row, text);
    for (size_t i = 0; i < grid->columns; i++) {
        text = csv_bare_field(grid, number, i);
        if (!text.length) {
            EACH_SUSPECT (row, own)
                compare_gap(row, i);
        } else if (own->columns[i].is_needed) {
            column_add(&own->columns[i], number_in(own, text), label);
        }
    }
}

static cube_status add_rows(search *own)
{
    const csv_grid *grid = &own->window.grid;
    size_t count = own->layout->field_count;
    ALLOCATE_ZEROED(own->columns, &own->arena, count);
    EACH_SUSPECT (row, own)
        for (size_t i = 0; i < count; i++)
            own->columns[i].is_needed |= fabs(row->cells[i].number) > 0;
    for (size_t next = own->top; next < own->file.length && has_open_claim(own);) {
        TRY(split_rows(own, next, next + RUN_BYTES, count));
        if (!grid->rows)
            break;
        for (size_t row = 0; row < grid->rows && has_open_claim(own); row++)
            add_row(own, row);
        next = csv_window_place(&own->window, grid->end);
    }
    return CUBE_OK;
}

/* A rating called Average lies in the middle of its scale. Then it completes a run of whole numbers, which
 * shows in how far the others spread around it. */
static bool completes_scale(cell middle, tally others)
{
    double steps = (double)others.count + 1;
    double spread = others.squares - (double)others.count * middle.number * middle.number;
    return middle.rounding == 0.5 && others.sum == (double)others.count * middle.number &&
           spread == steps * (steps * steps - 1) / 12;
}

/* A spreadsheet works with numbers before it rounds them for the file. Any value is the mean of a column that
 * has no other. */
static bool bears_out(const suspect *row, cell figure, tally rows)
{
    double tolerance = 0.001 * fabs(figure.number);
    if (claim_of(row) == CLAIMS_SUM)
        return (is_called_total(row) || rows.addends >= LEAST_ADDENDS) &&
               fabs(rows.sum - figure.number) < tolerance;
    if (claim_of(row) != CLAIMS_MEAN || rows.count < LEAST_ADDENDS || figure.number == 0 ||
        completes_scale(figure, rows))
        return false;
    double mean = rows.sum / (double)rows.count;
    return rows.squares / (double)rows.count > mean * mean * (1 + 1e-9) &&
           fabs(mean - figure.number) <= MAX(figure.rounding, tolerance);
}

/* Whether it sums up some column of the rows that are left once so many are taken from each end. */
static bool holds(const search *own, const suspect *row, const size_t taken[2], bool without_subtotals)
{
    for (size_t i = 0; i < own->layout->field_count; i++) {
        column_tally column = own->columns[i];
        for (size_t end = TOP; end <= BOTTOM; end++) {
            for (const suspect *left = own->suspects[end] + taken[end];
                 left < own->suspects[end] + own->counts[end]; left++) {
                column_add(&column, left->cells[i].number, left->label);
            }
        }
        if (bears_out(row, row->cells[i], without_subtotals ? column.unlabelled : column.all))
            return true;
    }
    return false;
}

/* One of them must hold. The others may be of kinds that are not checked. */
static bool are_totals(const search *own, table_end end, const size_t taken[2], bool without_subtotals)
{
    bool any_holds = !taken[end];
    for (const suspect *row = own->suspects[end]; row < own->suspects[end] + taken[end]; row++) {
        if (holds(own, row, taken, without_subtotals))
            any_holds = true;
        else if (!row->label.is_exact || row->is_cleared)
            return false;
    }
    return any_holds;
}

/* The most rows at each end that sum up the rest. */
static bool count_totals(const search *own, bool without_subtotals, size_t taken[2])
{
    for (taken[BOTTOM] = own->counts[BOTTOM] + 1; taken[BOTTOM]--;)
        for (taken[TOP] = own->counts[TOP] + 1; taken[TOP]--;)
            if (are_totals(own, BOTTOM, taken, without_subtotals) &&
                are_totals(own, TOP, taken, without_subtotals))
                return taken[TOP] || taken[BOTTOM];
    return false;
}

static const suspect *first_total(const search *own, const size_t taken[2])
{
    return taken[TOP] ? own->suspects[TOP] : &own->suspects[BOTTOM][taken[BOTTOM] - 1];
}

static cube_status find_totals(search *own, size_t taken[2])
{
    size_t among_subtotals[2];
    taken[TOP] = taken[BOTTOM] = 0;
    TRY(gather_suspects(own, BOTTOM));
    TRY(gather_suspects(own, TOP));
    if (!has_open_claim(own))
        return CUBE_OK;
    TRY(add_rows(own));
    if (count_totals(own, false, taken) || !count_totals(own, true, among_subtotals))
        return CUBE_OK;
    error_set(own->error, CUBE_ERROR_SOURCE,
              "this row holds a total, and others hold subtotals; remove them all, or set \"skip_total\" to "
              "false and leave them out with a filter");
    return text_file_locate(&own->file, first_total(own, among_subtotals)->start, own->error);
}

/* A last row that is called a total goes whatever it holds. */
static cube_status cut(search *own, size_t *top, size_t *length)
{
    for (int64_t line = 0; line < own->options->footer && own->top < *length; line++) {
        TRY(find_last_line(own, length));
        own->file.length = *length;
    }
    if (own->options->skip_total != SWITCH_ON)
        return CUBE_OK;
    size_t taken[2];
    TRY(find_totals(own, taken));
    taken[BOTTOM] = MAX(taken[BOTTOM], is_called_total(own->suspects[BOTTOM]));
    *top = taken[TOP] ? own->suspects[TOP][taken[TOP] - 1].end : *top;
    *length = taken[BOTTOM] ? own->suspects[BOTTOM][taken[BOTTOM] - 1].start : *length;
    return CUBE_OK;
}

static cube_status cut_remarks(search *own)
{
    for (; own->remarks < MOST_REMARKS; own->remarks++) {
        suspect row;
        TRY(read_last_row(own, &row));
        if (!row.is_remark)
            break;
        own->file.length = row.start;
    }
    return CUBE_OK;
}

/* Where totals are skipped, only those that remarks have hidden are left to find. */
static cube_status check(search *own)
{
    size_t taken[2] = {0, 0};
    TRY(cut_remarks(own));
    if (own->remarks || own->options->skip_total == SWITCH_UNSET)
        TRY(find_totals(own, taken));
    if (!taken[TOP] && !taken[BOTTOM])
        return CUBE_OK;
    const suspect *shown = first_total(own, taken);
    error_set(own->error, CUBE_ERROR_SOURCE, "this row holds the %s of those %s; set ",
              claim_of(shown) == CLAIMS_MEAN ? "average" : "total", taken[TOP] ? "below" : "above");
    if (own->remarks)
        error_append(own->error, "\"footer\" to %zu and ", (size_t)own->options->footer + own->remarks);
    error_append(own->error, "\"skip_total\" to true to leave it out, or %sto false to load it",
                 own->remarks ? "that " : "");
    return text_file_locate(&own->file, shown->start, own->error);
}

static search start(const text_file *file, const csv_layout *layout, const csv_options *options,
                    const runtime *runtime, cube_error *error)
{
    return (search){*file,
                    layout,
                    options,
                    runtime,
                    error,
                    .arena.budget = runtime->budget,
                    .window.grid.budget = runtime->budget,
                    .top = layout->top};
}

static cube_status finish(search *own, cube_status status)
{
    arena_free(&own->arena);
    csv_window_free(&own->window);
    return status;
}

cube_status csv_cut_totals(text_file *file, csv_layout *layout, const csv_options *options,
                           const runtime *runtime, cube_error *error)
{
    search own = start(file, layout, options, runtime, error);
    return finish(&own, cut(&own, &layout->top, &file->length));
}

cube_status csv_check_totals(const text_file *file, const csv_layout *layout, const csv_options *options,
                             const runtime *runtime, cube_error *error)
{
    search own = start(file, layout, options, runtime, error);
    return options->skip_total != SWITCH_OFF ? finish(&own, check(&own)) : CUBE_OK;
}
