#include "source/csv_layout.h"

#include "base/utf8.h"
#include "column/scanner.h"
#include "source/csv_column.h"
#include "source/csv_window.h"

enum {
    SAMPLE_ROWS = 32,
    FIRST_HEAD_BYTES = 16 << 10,
    MOST_BLANK_BYTES = 1 << 20 /* to be passed in one run of the splitter */
};

typedef struct row_shape {
    const char *start;
    size_t width;
    bool lone;      /* only its first field is filled */
    bool all_names; /* every field is filled, with text */
    bool has_value; /* some field is a number, date or bool */
    bool after_blank;
    uint64_t
        texts; /* a bit for each of the first fields that is text and not NULL, and the same for values */
    uint64_t values;
    bool has_gap;   /* an empty field follows a filled one */
    bool is_padded; /* each field after the first starts with a space or a quote, and some with a space */
} row_shape;

/* The first rows, as one delimiter splits them. */
typedef struct sample {
    char delimiter;
    row_shape rows[SAMPLE_ROWS]; /* at first only their widths */
    size_t count;
    size_t width;   /* the most common above 1 */
    size_t support; /* how many rows have it */
} sample;

static void skip_line(scanner *input)
{
    while (!scan_done(input) && *input->next != '\n' && *input->next != '\r')
        input->next++;
    scan_character(input, '\r');
    scan_character(input, '\n');
}

/* Excel's way to name the delimiter: a first line such as sep=; */
static void scan_separator_line(scanner *input, char *delimiter)
{
    scanner line = *input;
    bool quoted = scan_character(&line, '"');
    if (!scan_word(&line, "sep=") || scan_done(&line))
        return;
    char named = *line.next++;
    if ((uint8_t)named > 0x7F || strchr("\"\r\n", named) || (quoted && !scan_character(&line, '"')))
        return;
    while (scan_character(&line, named))
        continue;
    if (!scan_done(&line) && *line.next != '\n' && *line.next != '\r')
        return;
    skip_line(&line);
    *input = line;
    if (!*delimiter)
        *delimiter = named;
}

/* Splits the next row that is not blank, if there is one. */
static cube_status next_row(csv_grid *grid, scanner *input, char delimiter, cube_error *error)
{
    grid->rows = 0;
    while (!grid->rows && !scan_done(input)) {
        span rest = {input->next, (size_t)(input->end - input->next)};
        TRY(csv_split(grid, rest, MOST_BLANK_BYTES, delimiter, 0, error));
        input->next = grid->end;
    }
    if (grid->rows && input->next[-1] == '\r')
        scan_character(input, '\n');
    return CUBE_OK;
}

static bool is_padded(const csv_grid *grid)
{
    bool has_space = false;
    for (size_t i = 1; i < grid->columns; i++) {
        span text = csv_raw_field(grid, 0, i);
        if (text.length && text.data[0] != ' ' && text.data[0] != '"')
            return false;
        has_space |= text.length && text.data[0] == ' ';
    }
    return has_space;
}

static row_shape shape_of(const csv_grid *grid, const csv_options *options)
{
    row_shape shape = {grid->base + grid->starts[0],
                       grid->columns,
                       .lone = true,
                       .all_names = true,
                       .after_blank = grid->starts[0] > 0,
                       .is_padded = is_padded(grid)};
    bool any_filled = false;
    for (size_t i = 0; i < MIN(grid->columns, MAX_SOURCE_COLUMNS); i++) {
        span text = csv_bare_field(grid, 0, i);
        bool filled = text.length > 0;
        value_profile profile = {0};
        profile_add(&profile, text, options);
        shape.lone &= filled == (i == 0);
        shape.all_names &= filled && profile_is_final(&profile);
        shape.has_value |= !profile_is_final(&profile);
        uint64_t bit = filled && i < 64 && !csv_is_null(text, options) ? UINT64_C(1) << i : 0;
        *(profile_is_final(&profile) ? &shape.texts : &shape.values) |= bit;
        shape.has_gap |= any_filled && !filled;
        any_filled |= filled;
    }
    return shape;
}

static void find_usual_width(sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        size_t support = 0;
        for (size_t j = 0; j < sample->count; j++)
            support += sample->rows[j].width == sample->rows[i].width;
        if (sample->rows[i].width > 1 && support > sample->support) {
            sample->width = sample->rows[i].width;
            sample->support = support;
        }
    }
    /* A character in a few values of a single column is no delimiter. */
    if (sample->count && sample->rows[0].width == 1 && 2 * sample->support < sample->count)
        sample->support = 0;
}

/* A row that this delimiter cannot split ends the sample. */
static cube_status take_sample(csv_grid *grid, scanner input, char delimiter, sample *sample)
{
    *sample = (struct sample){.delimiter = delimiter};
    while (sample->count < SAMPLE_ROWS) {
        cube_error ignored;
        cube_status status = next_row(grid, &input, delimiter, &ignored);
        if (status == CUBE_ERROR_MEMORY)
            return status;
        if (status != CUBE_OK || !grid->rows)
            break;
        sample->rows[sample->count++] = (row_shape){.width = grid->columns};
    }
    find_usual_width(sample);
    return CUBE_OK;
}

static bool fills_table(const sample *sample, const row_shape *row)
{
    return !row->lone && row->width >= sample->width;
}

/* Only the rows down to the second below the header say more than their widths. */
static cube_status shape_first_rows(csv_grid *grid, scanner input, const csv_options *options, sample *sample,
                                    cube_error *error)
{
    for (size_t i = 0, of_table = 0; i < sample->count && of_table < 3; i++) {
        TRY(next_row(grid, &input, sample->delimiter, error));
        sample->rows[i] = shape_of(grid, options);
        of_table += of_table || fills_table(sample, &sample->rows[i]);
    }
    return CUBE_OK;
}

/* The delimiter is the one that gives the most rows of one width. */
static cube_status detect_delimiter(csv_grid *grid, scanner input, sample *best, cube_error *error)
{
    TRY(take_sample(grid, input, ',', best));
    char rival = 0;
    for (const char *candidate = ";\t|"; *candidate; candidate++) {
        sample other;
        TRY(take_sample(grid, input, *candidate, &other));
        if (other.support > best->support) {
            *best = other;
            rival = 0;
        } else if (other.support && other.support == best->support) {
            rival = *candidate;
        }
    }
    grid->end = input.next;
    if (rival)
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "the fields may be parted by \"%c\" or by \"%c\"; set \"delimiter\"", best->delimiter,
                    rival);
    return CUBE_OK;
}

/* The header's index, which is 0 unless the lines above it are plainly a title: they do not fill the table's
 * width, the header holds only names, and a blank line comes before it or values come after it. */
static size_t find_header(const sample *sample)
{
    const row_shape *rows = sample->rows;
    size_t header = 0;
    bool all_lone = true;
    for (; header < sample->count && !fills_table(sample, &rows[header]); header++)
        all_lone &= rows[header].lone;
    if (!sample->support || header == sample->count || !rows[header].all_names)
        return 0;
    bool values_follow = header + 1 < sample->count && rows[header + 1].has_value;
    return rows[header].after_blank || (all_lone && values_follow) ? header : 0;
}

/* Cells that were merged over groups of columns leave gaps, as does a row of totals, and the names come below
 * them. */
static cube_status check_header(csv_grid *grid, const row_shape *rows, size_t count, cube_error *error)
{
    if (count < 3 || !rows[0].has_gap || !rows[1].all_names || !rows[2].has_value)
        return CUBE_OK;
    grid->end = rows[1].start;
    return FAIL(
        error, CUBE_ERROR_SOURCE,
        "the columns' names may be here or in the row above; set \"skip\" to the number of lines above "
        "the names");
}

/* A row of units has no label, and words only where the next row has values. */
static cube_status check_units(csv_grid *grid, const row_shape *rows, size_t count, cube_error *error)
{
    if (count < 3 || rows[1].has_value || !rows[1].texts || rows[1].texts & (~rows[2].values | 1))
        return CUBE_OK;
    grid->end = rows[1].start;
    return FAIL(error, CUBE_ERROR_SOURCE,
                "this row may hold the columns' units; set \"header\": 2 to leave it out, or \"skip\" to the "
                "number of lines above the names to load it");
}

/* `rows` start with the header. */
static void judge_first_rows(const csv_window *head, const row_shape *rows, size_t count, csv_layout *layout)
{
    layout->is_padded = count > 1 && rows[0].is_padded && rows[1].is_padded;
    if (count > 2 && !rows[1].has_value && rows[2].has_value &&
        csv_window_place(head, rows[1].start) >= layout->top) {
        layout->units_start = csv_window_place(head, rows[1].start);
        layout->units_end = csv_window_place(head, rows[2].start);
    }
}

static cube_status name_field(span text, size_t index, arena *arena, field *column, cube_error *error)
{
    bool quoted = csv_unquote(&text);
    text = span_trim(text);
    if (!text_is_utf8(text) || memchr(text.data, '\0', text.length))
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "the name of column %zu is not UTF-8 text; set \"encoding\", such as \"windows-1252\"",
                    index + 1);
    char *name = text.length ? arena_copy_text(arena, text.data, text.length)
                             : arena_format(arena, "column%zu", index);
    TRY_MEMORY(name);
    if (quoted && text.length)
        name[csv_unescape(text, name)] = '\0';
    *column = (field){.name = name};
    return CUBE_OK;
}

static cube_status read_header(csv_window *head, scanner input, int64_t header_rows, arena *arena,
                               csv_layout *layout, cube_error *error)
{
    csv_grid *grid = &head->grid;
    layout->top = csv_window_place(head, input.next);
    TRY(next_row(grid, &input, layout->delimiter, error));
    if (!grid->rows)
        return CUBE_OK;
    grid->end = grid->base + grid->starts[0];
    if (grid->columns > MAX_SOURCE_COLUMNS)
        return FAIL(error, CUBE_ERROR_SOURCE, "the row has %zu fields; the limit is %d", grid->columns,
                    MAX_SOURCE_COLUMNS);
    ALLOCATE(layout->fields, arena, grid->columns);
    layout->field_count = grid->columns;
    for (size_t i = 0; i < grid->columns; i++)
        TRY(name_field(header_rows ? csv_raw_field(grid, 0, i) : span_of(""), i, arena, &layout->fields[i],
                       error));
    for (int64_t row = 1; row < header_rows && grid->rows; row++)
        TRY(next_row(grid, &input, layout->delimiter, error));
    if (header_rows)
        layout->top = csv_window_place(head, input.next);
    return CUBE_OK;
}

static cube_status find_layout(csv_window *head, scanner input, const csv_options *options, arena *arena,
                               csv_layout *layout, cube_error *error)
{
    csv_grid *grid = &head->grid;
    char delimiter = options->delimiter;
    scanner past_separator = input;
    scan_separator_line(&past_separator, &delimiter);
    for (int64_t line = 0; line < options->skip && !scan_done(&input); line++)
        skip_line(&input);
    input.next = MAX(input.next, past_separator.next);
    grid->saw_end = scan_done(&input);
    sample top;
    TRY(delimiter ? take_sample(grid, input, delimiter, &top) : detect_delimiter(grid, input, &top, error));
    layout->delimiter = top.delimiter;
    if (options->header)
        TRY(shape_first_rows(grid, input, options, &top, error));
    size_t header = 0;
    if (options->header && options->skip < 0 && top.count) {
        header = find_header(&top);
        input.next = top.rows[header].start;
        TRY(check_header(grid, top.rows + header, top.count - header, error));
        if (options->header == 1)
            TRY(check_units(grid, top.rows + header, top.count - header, error));
    }
    TRY(read_header(head, input, options->header, arena, layout, error));
    if (options->header)
        judge_first_rows(head, top.rows + header, top.count - header, layout);
    return CUBE_OK;
}

/* Reads more of the file until the outcome no longer depends on where the reading stopped. */
static cube_status find_in_head(csv_window *head, const text_file *file, const csv_options *options,
                                arena *arena, csv_layout *layout, cube_error *error)
{
    for (size_t length = FIRST_HEAD_BYTES;; length *= 2) {
        span text;
        *layout = (csv_layout){0};
        TRY(csv_window_read(head, file, 0, length, &text, error));
        cube_status status = find_layout(head, scanner_over(text), options, arena, layout, error);
        if (status != CUBE_ERROR_MEMORY && head->grid.saw_end && length < file->length)
            continue;
        return status == CUBE_ERROR_SOURCE
                   ? text_file_locate(file, csv_window_place(head, head->grid.end), error)
                   : status;
    }
}

cube_status csv_find_layout(const text_file *file, const csv_options *options, arena *arena,
                            csv_layout *layout, cube_error *error)
{
    *layout = (csv_layout){0};
    if (file->length == 0)
        return CUBE_OK;
    csv_window head = {.grid.budget = arena->budget};
    cube_status status = find_in_head(&head, file, options, arena, layout, error);
    csv_window_free(&head);
    return status;
}
