/* Reading the inputs, and telling whether a CSV file has a header. */
#include "advisor/inference.h"

#include "base/json.h"
#include "base/name.h"
#include "column/scanner.h"
#include "column/value.h"
#include "source/kind.h"
#include "source/paths.h"
#include "source/spec.h"

#include <sys/stat.h>

enum {
    MOST_TABLES = 256
};

/* The names that options->columns gives a table's columns, if any. */
static cube_status find_names(inference *inference, const char *table, words *names)
{
    *names = (words){0};
    for (const char *const *entry = inference->options->columns; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        const char *name = arena_copy_text(inference->work->arena, *entry, strcspn(*entry, "="));
        TRY_MEMORY(name);
        if (!equals)
            return FAIL(inference->work->error, CUBE_ERROR_MODEL,
                        "columns: \"%.200s\" must be a table and its columns, as in city=id,name", *entry);
        if (name_equal(name, table))
            TRY(infer_split_list(span_of(equals + 1), inference->work->arena, names));
    }
    return CUBE_OK;
}

static cube_status drop_header(workspace *work, const source_spec *spec, const source_spec **changed)
{
    json_t *json = json_with(source_spec_to_json(spec), "header", json_false());
    cube_status status =
        json ? source_spec_parse(json, NULL, work->arena, changed, work->error) : CUBE_ERROR_MEMORY;
    json_decref(json);
    return status;
}

/* Whether some name is a value of its column. Years are left aside, since they often are names. */
static bool names_are_values(const source *source)
{
    size_t count;
    const field *fields = source_fields(source, &count);
    for (const field *each = fields; each < fields + count; each++) {
        cube_value value;
        data_type type = type_is_numeric(each->type) ? type_of(CUBE_FLOAT) : each->type;
        bool is_value = type.kind != CUBE_TEXT && type.kind != CUBE_NULL &&
                        value_parse(span_of(each->name), type, &value);
        if (is_value && !(type.kind == CUBE_FLOAT && value.real >= 1900 && value.real <= 2100))
            return true;
    }
    return false;
}

/* Under a header that is read as a row, every column would be text. */
static bool has_typed_column(const source *source)
{
    size_t count;
    const field *fields = source_fields(source, &count);
    for (const field *each = fields; each < fields + count; each++)
        if (each->type.kind != CUBE_TEXT && each->type.kind != CUBE_NULL)
            return true;
    return false;
}

/* Replaces the outcome of opening the file with a header, if it is better read without one. */
static cube_status try_without_header(workspace *work, cube_status with_header, surveyed_table *table,
                                      source **opened)
{
    const source_spec *spec;
    source *other;
    cube_error ignored;
    TRY(drop_header(work, table->spec, &spec));
    cube_status status = source_open_spec(spec, NULL, work->runtime, &other, &ignored);
    if (status != CUBE_OK || !has_typed_column(other)) {
        source_close(other);
        return status == CUBE_ERROR_MEMORY ? status : with_header;
    }
    source_close(*opened);
    *opened = other;
    table->spec = spec;
    return CUBE_OK;
}

static cube_status open_input(workspace *work, cube_tables *handed, words names, surveyed_table *table,
                              source **opened)
{
    bool is_csv = table->spec && table->spec->kind == &csv_source;
    if (names.count && !is_csv)
        return FAIL(work->error, CUBE_ERROR_MODEL, "columns: \"%s\" is no CSV file, and has names of its own",
                    table->name);
    if (!table->spec)
        return source_open_table(handed, table->name, NULL, work->runtime, opened, work->error);
    if (names.count)
        TRY(drop_header(work, table->spec, &table->spec));
    cube_status status = source_open_spec(table->spec, NULL, work->runtime, opened, work->error);
    bool is_settled = !is_csv || strstr(table->spec->json, "\"header\":");
    if (!is_settled && (status == CUBE_ERROR_SOURCE || (status == CUBE_OK && names_are_values(*opened))))
        status = try_without_header(work, status, table, opened);
    table->is_unnamed = is_csv && !table->spec->csv.header && !names.count;
    return status;
}

static cube_status read_input(inference *inference, cube_tables *handed, surveyed_table *table)
{
    source *source = NULL;
    words names;
    TRY(find_names(inference, table->name, &names));
    cube_status status = open_input(inference->work, handed, names, table, &source);
    if (status == CUBE_OK)
        status = survey_table(inference->work, source, names, table);
    source_close(source);
    if (status == CUBE_OK && !table->rows.rows)
        return FAIL(inference->work->error, CUBE_ERROR_SOURCE, "table \"%s\" has no rows to go by",
                    table->name);
    return status;
}

/* A table that is in no file counts as larger than any. */
static cube_status measure_files(workspace *work, const source_spec *spec, size_t *bytes)
{
    words paths = {0};
    cube_error ignored;
    *bytes = spec ? 0 : SIZE_MAX;
    if (spec &&
        paths_find(spec->path, work->arena, &paths.items, &paths.count, &ignored) == CUBE_ERROR_MEMORY)
        return CUBE_ERROR_MEMORY;
    for (size_t i = 0; i < paths.count; i++) {
        struct stat status;
        *bytes += stat(paths.items[i], &status) == 0 ? (size_t)status.st_size : 0;
    }
    return CUBE_OK;
}

/* A table that cannot be read is left out, unless it may well be the fact. */
static cube_status is_needed(inference *inference, const table_input *input, bool *needed)
{
    size_t own;
    TRY(measure_files(inference->work, input->spec, &own));
    *needed = true;
    if (inference->options->fact) {
        *needed = name_equal(inference->options->fact, input->name);
        return CUBE_OK;
    }
    for (const table_input *other = inference->inputs; other < inference->inputs + inference->input_count;
         other++) {
        size_t bytes;
        TRY(measure_files(inference->work, other->spec, &bytes));
        *needed = *needed && (other == input || bytes < own);
    }
    return CUBE_OK;
}

static cube_status leave_out(inference *inference, const table_input *input, bool is_empty)
{
    cube_error *error = inference->work->error;
    bool needed;
    TRY(is_needed(inference, input, &needed));
    if (input->spec && !input->is_handed && input->spec->kind == &csv_source &&
        strstr(error->message, "set \""))
        error_append(error, " (with --csv-options, csv in Python, or a source for the table \"%s\")",
                     input->name);
    if (needed || (input->is_handed && !is_empty))
        return CUBE_ERROR_SOURCE;
    NOTE(inference, "Left out %s: %s.", input->name, error->message);
    return CUBE_OK;
}

static cube_status check_named_tables(inference *inference)
{
    for (const char *const *entry = inference->options->columns; entry && *entry; entry++) {
        const char *name = arena_copy_text(inference->work->arena, *entry, strcspn(*entry, "="));
        TRY_MEMORY(name);
        bool is_known = false;
        for (size_t i = 0; i < inference->input_count; i++)
            is_known = is_known || name_equal(inference->inputs[i].name, name);
        surveyed_table *table;
        if (!is_known)
            TRY(infer_find_table(inference, "columns", name, &table));
    }
    return CUBE_OK;
}

cube_status infer_read_tables(inference *inference, cube_tables *handed)
{
    workspace *work = inference->work;
    if (!inference->input_count)
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "there is no table to draft a model from; name CSV files, a SQLite database, or a folder "
                    "of them");
    if (inference->input_count > MOST_TABLES)
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "there are %zu tables, and the limit is %d; name fewer files, or a glob for the files of "
                    "one table",
                    inference->input_count, MOST_TABLES);
    ALLOCATE(inference->tables, work->arena, inference->input_count);
    for (const table_input *input = inference->inputs; input < inference->inputs + inference->input_count;
         input++) {
        surveyed_table *table = &inference->tables[inference->table_count];
        *table = (surveyed_table){.name = input->name, .spec = input->spec};
        cube_status status = read_input(inference, handed, table);
        if (status == CUBE_OK) {
            inference->table_count++;
            continue;
        }
        table_free(&table->rows);
        TRY(status == CUBE_ERROR_SOURCE ? leave_out(inference, input, table->column_count > 0) : status);
    }
    return inference->table_count ? check_named_tables(inference) : CUBE_ERROR_SOURCE;
}
