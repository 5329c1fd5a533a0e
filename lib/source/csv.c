/* CSV files as a source.
 *
 * The files are cut into pieces, which are parsed in parallel. A piece guesses that the first line break in
 * it is not inside quotes; afterwards each guess is checked against where the piece before really ended.
 *
 * Opening surveys every piece, as the last row may change a column's type. A piece keeps what it parsed while
 * there is room, and is parsed again only if it did not, or used other types than were settled in the end. */
#include "source/spec.h"

#include "base/name.h"
#include "base/utf8.h"
#include "column/copy.h"
#include "source/csv_examples.h"
#include "source/csv_files.h"
#include "source/csv_notes.h"

#include <string.h>

enum {
    PIECE_BYTES = 1 << 20,
    PIECES_PER_THREAD = 16, /* in one round of the survey */
    ROUNDS_IN_KEPT = 4,     /* a round of reading parses this part of what may be kept */
    SAMPLE_BYTES = 4096
};

typedef struct csv_piece {
    const csv_file *file;
    size_t start; /* at first a guess */
    size_t limit; /* the piece ends with the first row that ends here or later */
    size_t end;   /* 0 until it has been parsed */
    size_t rows;
    arena arena;
    array *arrays;         /* NULL unless they are kept */
    column_state *columns; /* how each column was read; a block of its own */
} csv_piece;

typedef struct csv_reader {
    const source *source;
    const csv_options *options;
    csv_files files;
    csv_piece *pieces;
    size_t piece_count;
    size_t next_piece; /* the first that has not been surveyed, and later the first that has not been read */
    column_state *columns;
    csv_window windows[MAX_THREADS];
    /* If `is_pooled`, kept pieces lie here. An arena for each would be too small for huge pages. */
    arena pools[MAX_THREADS];
    bool is_pooled;
    size_t kept_limit;
    atomic_size_t kept_bytes;
} csv_reader;

static bool has_field(const csv_file *file, size_t index)
{
    return file->positions[index] < file->layout.field_count;
}

static cube_status cut_into_pieces(source *source, const csv_file *file)
{
    csv_reader *reader = source->state;
    for (size_t start = file->body; start < file->contents.length;) {
        size_t limit = MIN(start + PIECE_BYTES, file->contents.length);
        APPEND(reader->pieces, reader->piece_count, &source->arena,
               (csv_piece){file, start, limit, .arena.budget = source->arena.budget});
        start = limit;
    }
    return CUBE_OK;
}

static void forget_piece(csv_piece *piece)
{
    arena_free(&piece->arena);
    memory_release(piece->columns);
    piece->arrays = NULL;
    piece->columns = NULL;
}

static cube_status parse_column(const csv_reader *reader, csv_piece *piece, size_t index, csv_window *window,
                                arena *values, cube_error *error)
{
    const csv_file *file = piece->file;
    column_state *state = &piece->columns[index];
    TRY(error_locate(error,
                     csv_read_column(&window->grid, file->positions[index], &file->options, &state->column,
                                     values, &piece->arrays[index], error),
                     "column \"%s\"", reader->source->fields[index].name));
    column_state_place_examples(state, window);
    return CUBE_OK;
}

/* Parses the wanted columns or, unless `whole`, only those that may still change. A failure has its place at
 * the grid's end, and not yet in its message. */
static cube_status parse_piece(const csv_reader *reader, csv_piece *piece, csv_window *window, bool whole,
                               arena *values, cube_error *error)
{
    const source *source = reader->source;
    const csv_file *file = piece->file;
    bool has_text = piece->start <= piece->limit;
    forget_piece(piece);
    if (has_text)
        TRY(csv_window_split(window, &file->contents, piece->start, piece->limit, file->layout.delimiter,
                             file->layout.field_count, error));
    size_t rows = has_text ? window->grid.rows : 0;
    piece->columns = memory_acquire(piece->arena.budget, source->field_count * sizeof *piece->columns, false);
    TRY_MEMORY(piece->columns);
    ALLOCATE(piece->arrays, values, source->field_count);
    for (size_t i = 0; i < source->field_count; i++) {
        const csv_column *column = &reader->columns[i].column;
        piece->columns[i] = reader->columns[i];
        piece->arrays[i] = (array){.length = rows};
        if (rows && source->wanted[i] && has_field(file, i) &&
            (whole || csv_column_is_open(column) || csv_column_doubts_points(column, &file->options)))
            TRY(parse_column(reader, piece, i, window, values, error));
    }
    piece->rows = rows;
    piece->end = has_text ? csv_window_place(window, window->grid.end) : piece->start;
    return CUBE_OK;
}

static cube_status locate_in_file(const csv_file *file, size_t place, cube_error *error)
{
    if (place >= file->layout.units_start && place < file->layout.units_end)
        error_append(error, "; if this row belongs to the header, set \"header\": 2");
    return text_file_locate(&file->contents, place, error);
}

static cube_status locate(const csv_piece *piece, const csv_window *window, cube_status status,
                          cube_error *error)
{
    if (status != CUBE_ERROR_SOURCE || !window->file)
        return status;
    return locate_in_file(piece->file, csv_window_place(window, window->grid.end), error);
}

static cube_status survey_piece(csv_reader *reader, csv_piece *piece, unsigned worker, cube_error *error)
{
    bool keep = atomic_load(&reader->kept_bytes) < reader->kept_limit;
    arena *values = keep && reader->is_pooled ? &reader->pools[worker] : &piece->arena;
    size_t before = values == &piece->arena ? 0 : values->size;
    piece->end = 0;
    TRY(parse_piece(reader, piece, &reader->windows[worker], keep, values, error));
    if (keep) {
        atomic_fetch_add(&reader->kept_bytes,
                         values->size - before + reader->source->field_count * sizeof *piece->columns);
    } else {
        arena_free(&piece->arena);
        piece->arrays = NULL;
    }
    return CUBE_OK;
}

/* A failure may come from a wrong guess, so it only leaves the piece unparsed. */
static cube_status survey_from_guess(void *context, size_t item, unsigned worker, cube_error *error)
{
    csv_reader *reader = context;
    csv_piece *piece = &reader->pieces[reader->next_piece + item];
    csv_window *window = &reader->windows[worker];
    size_t guess = piece->start;
    if (guess != piece->file->body) {
        TRY(csv_window_find_line(window, &piece->file->contents, guess, piece->limit, &piece->start, error));
        if (piece->start == guess)
            return CUBE_OK;
    }
    if (survey_piece(reader, piece, worker, error) != CUBE_OK)
        forget_piece(piece);
    return CUBE_OK;
}

static cube_status confirm_piece(csv_reader *reader, csv_piece *piece, cube_error *error)
{
    bool is_first = piece == reader->pieces || piece[-1].file != piece->file;
    size_t start = is_first ? piece->file->body : piece[-1].end;
    if (!piece->end || piece->start != start) {
        piece->start = start;
        TRY(locate(piece, reader->windows, survey_piece(reader, piece, 0, error), error));
    }
    for (size_t i = 0; i < reader->source->field_count; i++)
        column_state_merge(&reader->columns[i], &piece->columns[i]);
    if (!piece->arrays)
        forget_piece(piece);
    return CUBE_OK;
}

static cube_status survey(csv_reader *reader, runtime *runtime, cube_error *error)
{
    while (reader->next_piece < reader->piece_count) {
        size_t count =
            MIN(reader->piece_count - reader->next_piece, (size_t)PIECES_PER_THREAD * runtime->threads);
        TRY(parallel_for(runtime, count, survey_from_guess, reader, error));
        for (size_t i = 0; i < count; i++)
            TRY(confirm_piece(reader, &reader->pieces[reader->next_piece++], error));
    }
    reader->next_piece = 0;
    return CUBE_OK;
}

/* `text` is that of one of the column's examples. */
static cube_status locate_example(const column_state *state, const char *text, cube_error *error)
{
    size_t kind = 0;
    while (state->column.profile.examples[kind].data != text)
        kind++;
    return locate_in_file((const csv_file *)state->places[kind].file, state->places[kind].start, error);
}

/* The sample is the start of the first piece. */
static cube_status note_column(source *source, size_t index, const csv_window *sample)
{
    const csv_reader *reader = source->state;
    const csv_file *first = reader->pieces[0].file;
    const csv_column *column = &reader->columns[index].column;
    cube_error words;
    const char *place = csv_note_column(&sample->grid, first->positions[index], column, !column->type_settled,
                                        &first->options, &words);
    if (!place)
        return CUBE_OK;
    cube_error note;
    error_set(&note, CUBE_ERROR_SOURCE, "column \"%s\" %s", source->fields[index].name, words.message);
    if (csv_window_holds(sample, place))
        locate_in_file(first, csv_window_place(sample, place), &note);
    else
        locate_example(&reader->columns[index], place, &note);
    if (text_is_utf8(span_of(note.message)))
        TRY_MEMORY(source->notes[index] = arena_format(&source->arena, "%s", note.message));
    return CUBE_OK;
}

static cube_status take_notes(source *source, cube_error *error)
{
    csv_reader *reader = source->state;
    if (!reader->piece_count)
        return CUBE_OK;
    const csv_piece *first = &reader->pieces[0];
    TRY(csv_window_split(reader->windows, &first->file->contents, first->start, first->start + SAMPLE_BYTES,
                         first->file->layout.delimiter, first->file->layout.field_count, error));
    ALLOCATE_ZEROED(source->notes, &source->arena, source->field_count);
    for (size_t i = 0; i < source->field_count; i++)
        if (has_field(first->file, i))
            TRY(note_column(source, i, reader->windows));
    return CUBE_OK;
}

static cube_status settle_column(source *source, size_t index, cube_error *error)
{
    const csv_reader *reader = source->state;
    csv_column *column = &reader->columns[index].column;
    span example;
    if (profile_check(&column->profile, reader->options, &example, error) != CUBE_OK) {
        error_locate(error, CUBE_ERROR_SOURCE, "column \"%s\"", source->fields[index].name);
        return locate_example(&reader->columns[index], example.data, error);
    }
    column->type_settled = column->order_settled = true;
    source->fields[index].type = column->type;
    return CUBE_OK;
}

static bool is_as_settled(const csv_reader *reader, const csv_piece *piece)
{
    for (size_t i = 0; i < reader->source->field_count; i++) {
        const csv_column *used = &piece->columns[i].column;
        const csv_column *settled = &reader->columns[i].column;
        bool same_order = !used->profile.has_local_date || used->month_first == settled->month_first;
        if (used->type.kind != CUBE_NULL && !(type_equal(used->type, settled->type) && same_order))
            return false;
    }
    return true;
}

static cube_status settle_types(source *source, const source_request *request, runtime *runtime,
                                cube_error *error)
{
    csv_reader *reader = source->state;
    ALLOCATE(reader->columns, &source->arena, source->field_count);
    for (size_t i = 0; i < source->field_count; i++) {
        data_type type = source->fields[i].type;
        reader->columns[i] = (column_state){.column = {.type = type, .type_settled = type.kind != CUBE_NULL}};
        reader->columns[i].column.is_kept = request->takes_only_kept && type.kind != CUBE_NULL;
        for (size_t key = 0; key < request->key_count; key++)
            reader->columns[i].column.is_key |= name_equal(request->keys[key], source->fields[i].name);
    }
    TRY(survey(reader, runtime, error));
    for (size_t i = 0; i < source->field_count; i++)
        TRY(column_state_load_examples(&reader->columns[i], &source->arena, error));
    TRY(take_notes(source, error));
    for (size_t i = 0; i < source->field_count; i++)
        TRY(settle_column(source, i, error));
    for (size_t i = 0; i < reader->piece_count; i++)
        if (reader->pieces[i].arrays && !is_as_settled(reader, &reader->pieces[i]))
            forget_piece(&reader->pieces[i]);
    return CUBE_OK;
}

static cube_status csv_open(source *source, const source_request *request, runtime *runtime,
                            cube_error *error)
{
    const source_spec *spec = source->input;
    csv_reader *reader = source->state;
    const memory_budget *budget = runtime->budget;
    reader->source = source;
    reader->options = &spec->csv;
    reader->kept_limit = source_room_to_keep(budget);
    reader->is_pooled = request->is_read_at_once && memory_has_room(budget, source_room_to_keep(NULL));
    for (size_t i = 0; i < MAX_THREADS; i++)
        reader->pools[i].budget = reader->windows[i].grid.budget = runtime->budget;
    TRY(csv_files_open(&reader->files, source, request, runtime, error));
    for (size_t i = 0; i < reader->files.count; i++)
        if (csv_file_is_read(&reader->files.items[i]))
            TRY(cut_into_pieces(source, &reader->files.items[i]));
    cube_status status = settle_types(source, request, runtime, error);
    TRY(csv_files_check(reader->files.items, reader->files.items + reader->files.count - 1, error));
    return status;
}

static cube_status complete_piece(void *context, size_t item, unsigned worker, cube_error *error)
{
    csv_reader *reader = context;
    csv_piece *piece = &reader->pieces[reader->next_piece + item];
    csv_window *window = &reader->windows[worker];
    return piece->arrays
               ? CUBE_OK
               : locate(piece, window, parse_piece(reader, piece, window, true, &piece->arena, error), error);
}

/* Only the pieces that were not kept go back to their files. */
static cube_status complete_pieces(csv_reader *reader, size_t count, runtime *runtime, cube_error *error)
{
    csv_file *first = NULL;
    csv_file *last = NULL;
    for (size_t i = reader->next_piece; i < reader->next_piece + count; i++) {
        if (reader->pieces[i].arrays)
            continue;
        last = reader->files.items + (reader->pieces[i].file - reader->files.items);
        first = first ? first : last;
    }
    if (!first)
        return CUBE_OK;
    TRY(csv_files_check(first, last, error));
    cube_status status = parallel_for(runtime, count, complete_piece, reader, error);
    TRY(csv_files_check(first, last, error));
    return status;
}

/* A piece's blocks are too small to spill well, so where memory is short its rows are copied. */
static cube_status hand_over(csv_piece *piece, table *rows, cube_error *error)
{
    TRY(table_add_chunk(rows, piece->arrays, piece->rows));
    if (memory_has_room(rows->arena.budget, 0))
        arena_adopt(&rows->arena, &piece->arena);
    else if (piece->rows)
        TRY(table_own_last_chunks(rows, 1, error));
    forget_piece(piece);
    return CUBE_OK;
}

static cube_status csv_read(source *source, size_t max_rows, runtime *runtime, table *rows, cube_error *error)
{
    csv_reader *reader = source->state;
    for (size_t i = 0; i < MAX_THREADS; i++)
        arena_adopt(&rows->arena, &reader->pools[i]);
    size_t most = MAX(reader->kept_limit / PIECE_BYTES / ROUNDS_IN_KEPT, runtime->threads);
    for (size_t total = 0; total < max_rows && reader->next_piece < reader->piece_count;) {
        size_t count = 0;
        for (; total < max_rows && count < MIN(most, reader->piece_count - reader->next_piece); count++)
            total += reader->pieces[reader->next_piece + count].rows;
        TRY(complete_pieces(reader, count, runtime, error));
        for (size_t i = 0; i < count; i++)
            TRY(hand_over(&reader->pieces[reader->next_piece++], rows, error));
        source->fraction = (double)reader->next_piece / (double)reader->piece_count;
    }
    return CUBE_OK;
}

static void csv_close(source *source)
{
    csv_reader *reader = source->state;
    for (size_t i = 0; i < reader->piece_count; i++)
        forget_piece(&reader->pieces[i]);
    for (size_t i = 0; i < reader->files.count; i++)
        text_file_close(&reader->files.items[i].contents);
    for (size_t i = 0; i < MAX_THREADS; i++) {
        csv_window_free(&reader->windows[i]);
        arena_free(&reader->pools[i]);
    }
}

const source_kind csv_source = {sizeof(csv_reader), csv_open, csv_read, csv_close, false};
