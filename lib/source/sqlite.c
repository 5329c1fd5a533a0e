/* A SQLite table or query as a source. SQLite types values and not columns, so opening surveys every value of
 * the columns whose types are open. Meanwhile it keeps the rows in the types that the first few suggest. Only
 * if those turn out wrong, or the rows are too many, are they read a second time. */
#include "source/spec.h"

#include "base/utf8.h"
#include "column/scanner.h"
#include "source/host.h"
#include "source/sqlite_column.h"
#include "source/variables.h"

#include <sqlite3.h>

enum {
    BUSY_MILLISECONDS = 5000,
    STEPS_BETWEEN_CHECKS = 10000,
    FIRST_CHUNK_ROWS = 1024,
    GUIDING_VALUES = 32768
};

typedef struct sqlite_column {
    size_t field;
    int place; /* among the statement's */
    bool is_surveyed;
    sqlite_survey survey;
} sqlite_column;

typedef struct sqlite_reader {
    sqlite3 *database;
    sqlite3_stmt *statement;
    const runtime *runtime; /* of the call that is running */
    sqlite_column *columns; /* those that are wanted */
    size_t column_count;
    size_t row; /* where the statement stands, from 1 */
    bool ended;
    bool has_failed;
    table kept; /* all the rows, or none */
} sqlite_reader;

static cube_status database_failure(const source *source, cube_error *error)
{
    const sqlite_reader *reader = source->state;
    int code = sqlite3_errcode(reader->database);
    if (code == SQLITE_NOMEM)
        return CUBE_ERROR_MEMORY;
    if (code == SQLITE_INTERRUPT)
        TRY(runtime_check(reader->runtime, error));
    if (sqlite3_extended_errcode(reader->database) == SQLITE_READONLY_DIRECTORY)
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "%s: a database in WAL mode can be read only beside its -wal and -shm files, or where "
                    "those can be made; make its directory writable, or copy it",
                    source->place);
    return FAIL(error, CUBE_ERROR_SOURCE, "%s: %s", source->place, sqlite3_errmsg(reader->database));
}

static int should_stop(void *context)
{
    const sqlite_reader *reader = context;
    cube_error ignored;
    return runtime_check(reader->runtime, &ignored) != CUBE_OK;
}

/* The transaction makes all passes see the same rows. */
static cube_status connect_to_database(source *source, cube_error *error)
{
    const source_spec *spec = source->input;
    sqlite_reader *reader = source->state;
    if (sqlite3_open_v2(spec->path, &reader->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) ||
        sqlite3_busy_timeout(reader->database, BUSY_MILLISECONDS) ||
        sqlite3_exec(reader->database, "BEGIN", NULL, NULL, NULL))
        return database_failure(source, error);
    /* Else SQLite takes a misspelt name in double quotes for a text. */
    if (spec->query)
        (void)sqlite3_db_config(reader->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_progress_handler(reader->database, STEPS_BETWEEN_CHECKS, should_stop, reader);
    return CUBE_OK;
}

static cube_status prepare_query(source *source, const char *sql, cube_error *error)
{
    sqlite_reader *reader = source->state;
    const char *rest;
    sqlite3_stmt *second;
    if (sqlite3_prepare_v2(reader->database, sql, -1, &reader->statement, &rest) ||
        sqlite3_prepare_v2(reader->database, rest, -1, &second, NULL))
        return database_failure(source, error);
    bool several = second != NULL;
    sqlite3_finalize(second);
    if (several || sqlite3_column_count(reader->statement) == 0 || !sqlite3_stmt_readonly(reader->statement))
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: \"query\" must be one SELECT", source->place);
    cube_status status =
        variables_bind_sqlite(source_host_variables(reader->runtime->host), reader->statement, error);
    return status == CUBE_ERROR_QUERY ? error_locate(error, CUBE_ERROR_SOURCE, "%s", source->place) : status;
}

/* Takes the text, which is NULL if SQLite had no memory for it. */
static cube_status prepare_made(source *source, char *sql, cube_error *error)
{
    TRY_MEMORY(sql);
    cube_status status = prepare_query(source, sql, error);
    sqlite3_free(sql);
    return status;
}

static cube_status prepare(source *source, cube_error *error)
{
    const source_spec *spec = source->input;
    if (spec->query && !spec->condition)
        return prepare_query(source, spec->query, error);
    if (spec->query)
        return prepare_made(
            source, sqlite3_mprintf("SELECT * FROM (\n%s\n) WHERE %s", spec->query, spec->condition), error);
    TRY_MEMORY(source->place = arena_format(&source->arena, "%s, table \"%s\"", spec->path, spec->table));
    const char *condition = spec->condition ? spec->condition : "1";
    return prepare_made(source, sqlite3_mprintf("SELECT * FROM \"%w\" WHERE %s", spec->table, condition),
                        error);
}

static cube_status name_fields(source *source)
{
    const sqlite_reader *reader = source->state;
    source->field_count = (size_t)sqlite3_column_count(reader->statement);
    ALLOCATE_ZEROED(source->fields, &source->arena, source->field_count);
    for (size_t i = 0; i < source->field_count; i++) {
        const char *name = sqlite3_column_name(reader->statement, (int)i);
        TRY_MEMORY(name);
        TRY_MEMORY(source->fields[i].name = arena_copy_text(&source->arena, name, strlen(name)));
    }
    return CUBE_OK;
}

static cube_status list_columns(source *source)
{
    sqlite_reader *reader = source->state;
    for (size_t i = 0; i < source->field_count; i++)
        if (source->wanted[i])
            APPEND(reader->columns, reader->column_count, &source->arena,
                   (sqlite_column){i, (int)i, source->fields[i].type.kind == CUBE_NULL,
                                   sqlite_survey_start(sqlite3_column_decltype(reader->statement, (int)i))});
    return CUBE_OK;
}

/* SQLite decodes each column that is selected. It might then take the rows from an index, in another order.
 */
static cube_status select_wanted(source *source, const char *table, cube_error *error)
{
    sqlite_reader *reader = source->state;
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, reader->column_count ? "SELECT " : "SELECT 1");
    for (size_t i = 0; i < reader->column_count; i++) {
        sqlite3_str_appendf(text, "%st.\"%w\"", i ? ", " : "", source->fields[reader->columns[i].field].name);
        reader->columns[i].place = (int)i;
    }
    sqlite3_str_appendf(text, " FROM \"%w\" AS t NOT INDEXED", table);
    sqlite3_finalize(reader->statement);
    reader->statement = NULL;
    return prepare_made(source, sqlite3_str_finish(text), error);
}

static cube_status step(const source *source, cube_error *error)
{
    sqlite_reader *reader = source->state;
    int code = sqlite3_step(reader->statement);
    reader->ended = code != SQLITE_ROW;
    reader->row += !reader->ended;
    reader->has_failed = code != SQLITE_ROW && code != SQLITE_DONE;
    return reader->has_failed ? database_failure(source, error) : CUBE_OK;
}

static cube_status start_over(const source *source, cube_error *error)
{
    sqlite_reader *reader = source->state;
    sqlite3_reset(reader->statement);
    reader->row = 0;
    return step(source, error);
}

static cube_status locate(const source *source, const sqlite_column *column, cube_status status,
                          cube_error *error)
{
    const sqlite_reader *reader = source->state;
    const source_spec *spec = source->input;
    if (status != CUBE_OK)
        error_locate(error, status, "%s: row %zu%s: column \"%s\"", source->place, reader->row,
                     spec->condition ? " of those that the query selects" : "",
                     source->fields[column->field].name);
    return status;
}

static inline cube_status fetch(const sqlite_reader *reader, const sqlite_column *column, cube_value *value,
                                cube_error *error)
{
    sqlite3_value *cell = sqlite3_column_value(reader->statement, column->place);
    switch (sqlite3_value_type(cell)) {
    case SQLITE_INTEGER:
        *value = (cube_value){.type = CUBE_INT, .integer = sqlite3_value_int64(cell)};
        return CUBE_OK;
    case SQLITE_FLOAT:
        *value = (cube_value){.type = CUBE_FLOAT, .real = sqlite3_value_double(cell)};
        return CUBE_OK;
    case SQLITE_TEXT:
        *value = (cube_value){.type = CUBE_TEXT, .text = (const char *)sqlite3_value_text(cell)};
        TRY_MEMORY(value->text);
        value->length = (size_t)sqlite3_value_bytes(cell);
        return builder_check_text((span){value->text, value->length}, error);
    case SQLITE_NULL:
        *value = (cube_value){.type = CUBE_NULL};
        return CUBE_OK;
    default:
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "blobs are not supported; use a \"query\" with hex() or without it");
    }
}

static inline cube_status survey_value(const source *source, sqlite_column *column, cube_value *value,
                                       cube_error *error)
{
    TRY(locate(source, column, fetch(source->state, column, value, error), error));
    if (column->is_surveyed)
        sqlite_survey_add(&column->survey, value);
    return CUBE_OK;
}

/* Takes the row that the statement stands on, and moves on. Without `builders` it only surveys. */
static cube_status take_row(const source *source, array_builder *builders, size_t row, bool *full,
                            cube_error *error)
{
    sqlite_reader *reader = source->state;
    for (size_t i = 0; i < reader->column_count; i++) {
        sqlite_column *column = &reader->columns[i];
        cube_value value;
        if (!builders && !column->is_surveyed)
            continue;
        TRY(survey_value(source, column, &value, error));
        if (!builders)
            continue;
        data_type type = source->fields[column->field].type;
        TRY(locate(source, column, sqlite_store(&builders[i], row, &value, type, error), error));
        *full |= builders[i].byte_count >= CHUNK_TEXT_BYTES;
    }
    return step(source, error);
}

static cube_status start_chunk(const source *source, size_t most_rows, table *rows, array_builder **builders)
{
    const sqlite_reader *reader = source->state;
    ALLOCATE(*builders, &rows->arena, reader->column_count);
    for (size_t i = 0; i < reader->column_count; i++)
        TRY(builder_start(&(*builders)[i], builder_layout(source->fields[reader->columns[i].field].type),
                          most_rows, &rows->arena));
    return CUBE_OK;
}

static cube_status finish_chunk(const source *source, const array_builder *builders, size_t count,
                                table *rows)
{
    const sqlite_reader *reader = source->state;
    array *arrays;
    ALLOCATE(arrays, &rows->arena, source->field_count);
    for (size_t i = 0; i < source->field_count; i++)
        arrays[i] = (array){.length = count};
    for (size_t i = 0; i < reader->column_count; i++)
        arrays[reader->columns[i].field] = builder_finish(&builders[i], count);
    return table_add_chunk(rows, arrays, count);
}

/* It has no more rows than have gone before, unless their number is known. */
static cube_status read_chunk(const source *source, size_t most_rows, table *rows, cube_error *error)
{
    const sqlite_reader *reader = source->state;
    size_t expected = source->known_rows >= reader->row ? source->known_rows - reader->row + 1
                                                        : MAX(reader->row, FIRST_CHUNK_ROWS);
    most_rows = MIN(MIN(most_rows, expected), CHUNK_ROWS);
    array_builder *builders;
    TRY(start_chunk(source, most_rows, rows, &builders));
    size_t count = 0;
    for (bool full = false; !full && !reader->ended && count < most_rows; count++)
        TRY(take_row(source, builders, count, &full, error));
    return finish_chunk(source, builders, count, rows);
}

/* Surveys the first rows, and copies their values. */
static cube_status take_guiding_rows(const source *source, arena *arena, cube_value **values, size_t *count,
                                     cube_error *error)
{
    sqlite_reader *reader = source->state;
    while (!reader->ended && *count < GUIDING_VALUES && arena->size < CHUNK_TEXT_BYTES) {
        for (sqlite_column *each = reader->columns; each < reader->columns + reader->column_count; each++) {
            cube_value value;
            TRY(survey_value(source, each, &value, error));
            if (value.type == CUBE_TEXT)
                TRY_MEMORY(value.text = arena_copy_text(arena, value.text, value.length));
            APPEND(*values, *count, arena, value);
        }
        TRY(step(source, error));
    }
    return CUBE_OK;
}

/* Gives the fields the types that the survey has come to, and tells whether that changed any. */
static bool follow_survey(source *source)
{
    const sqlite_reader *reader = source->state;
    bool changed = false;
    for (const sqlite_column *each = reader->columns; each < reader->columns + reader->column_count; each++) {
        data_type *type = &source->fields[each->field].type;
        data_type surveyed = each->is_surveyed ? sqlite_survey_type(&each->survey) : *type;
        changed |= !type_equal(*type, surveyed);
        *type = surveyed;
    }
    return changed;
}

static cube_status keep_guiding_rows(const source *source, const cube_value *values, size_t rows,
                                     cube_error *error)
{
    sqlite_reader *reader = source->state;
    array_builder *builders;
    TRY(start_chunk(source, rows, &reader->kept, &builders));
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < reader->column_count; i++)
            TRY(sqlite_store(&builders[i], row, values++, source->fields[reader->columns[i].field].type,
                             error));
    return finish_chunk(source, builders, rows, &reader->kept);
}

/* A value that does not fit ends the keeping. If it fits no better in the end, the next pass will say so. */
static cube_status survey_and_keep(source *source, arena *scratch, cube_error *error)
{
    sqlite_reader *reader = source->state;
    cube_value *values = NULL;
    size_t count = 0;
    TRY(take_guiding_rows(source, scratch, &values, &count, error));
    follow_survey(source);
    reader->kept.arena.budget = scratch->budget;
    cube_status status = keep_guiding_rows(source, values, count / reader->column_count, error);
    while (status == CUBE_OK && !reader->ended &&
           reader->kept.arena.size < source_room_to_keep(scratch->budget))
        status = read_chunk(source, CHUNK_ROWS, &reader->kept, error);
    if (status != CUBE_OK || !reader->ended)
        table_free(&reader->kept);
    return status == CUBE_ERROR_SOURCE && !reader->has_failed ? CUBE_OK : status;
}

static cube_status end_survey(source *source)
{
    sqlite_reader *reader = source->state;
    ALLOCATE_ZEROED(source->notes, &source->arena, source->field_count);
    for (sqlite_column *each = reader->columns; each < reader->columns + reader->column_count; each++) {
        const char *words = each->is_surveyed ? sqlite_survey_note(&each->survey) : NULL;
        const char *name = source->fields[each->field].name;
        each->is_surveyed = false;
        if (words && text_is_utf8(span_of(name)))
            TRY_MEMORY(source->notes[each->field] =
                           arena_format(&source->arena, "%s: column \"%s\" %s", source->place, name, words));
    }
    source->known_rows = reader->row;
    return CUBE_OK;
}

static cube_status settle_types(source *source, bool may_keep, cube_error *error)
{
    sqlite_reader *reader = source->state;
    arena scratch = {.budget = source->arena.budget};
    cube_status status = may_keep ? survey_and_keep(source, &scratch, error) : CUBE_OK;
    arena_free(&scratch);
    TRY(status);
    while (!reader->ended)
        TRY(take_row(source, NULL, 0, NULL, error));
    if (follow_survey(source))
        table_free(&reader->kept);
    TRY(end_survey(source));
    return reader->kept.rows || !may_keep ? CUBE_OK : start_over(source, error);
}

static cube_status sqlite_open(source *source, const source_request *request, runtime *runtime,
                               cube_error *error)
{
    const source_spec *spec = source->input;
    sqlite_reader *reader = source->state;
    reader->runtime = runtime;
    TRY(connect_to_database(source, error));
    TRY(prepare(source, error));
    TRY(name_fields(source));
    TRY(source_apply_request(source, request, error));
    TRY(list_columns(source));
    if (spec->table && !spec->condition && reader->column_count < source->field_count)
        TRY(select_wanted(source, spec->table, error));
    TRY(step(source, error));
    for (size_t i = 0; i < reader->column_count; i++)
        if (reader->columns[i].is_surveyed)
            return settle_types(source, !request->wants_no_rows, error);
    source->fraction = -1;
    return CUBE_OK;
}

static cube_status hand_over(source *source, table *rows)
{
    sqlite_reader *reader = source->state;
    for (size_t i = 0; i < reader->kept.chunk_count; i++)
        TRY(table_add_chunk(rows, reader->kept.chunks[i].columns, reader->kept.chunks[i].rows));
    arena_adopt(&rows->arena, &reader->kept.arena);
    reader->kept = (table){0};
    return CUBE_OK;
}

static cube_status sqlite_read(source *source, size_t max_rows, runtime *runtime, table *rows,
                               cube_error *error)
{
    sqlite_reader *reader = source->state;
    reader->runtime = runtime;
    if (reader->kept.rows > max_rows) {
        table_free(&reader->kept);
        TRY(start_over(source, error));
    }
    if (reader->kept.rows)
        TRY(hand_over(source, rows));
    while (!reader->ended && rows->rows < max_rows)
        TRY(read_chunk(source, max_rows - rows->rows, rows, error));
    if (source->known_rows)
        source->fraction = MIN((double)reader->row / (double)source->known_rows, 1);
    return CUBE_OK;
}

static void sqlite_close(source *source)
{
    sqlite_reader *reader = source->state;
    table_free(&reader->kept);
    sqlite3_finalize(reader->statement);
    sqlite3_close(reader->database);
}

const source_kind sqlite_source = {sizeof(sqlite_reader), sqlite_open, sqlite_read, sqlite_close, false};
