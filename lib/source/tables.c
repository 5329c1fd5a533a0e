#include "source/spec.h"

#include "base/json.h"
#include "base/name.h"
#include "source/host.h"
#include "source/zip.h"

#include <string.h>

typedef struct named_table {
    const char *name;
    const char *place;
    const source_kind *kind;
    void *input;
} named_table;

struct cube_tables {
    arena arena;
    named_table *entries;
    size_t count;
    json_t *connections;
};

cube_status cube_tables_create(cube_tables **tables, cube_error *error)
{
    arena arena = {0};
    *tables = arena_allocate(&arena, 1, sizeof **tables);
    if (!*tables)
        return error_publish(CUBE_ERROR_MEMORY, &(cube_error){0}, error);
    **tables = (cube_tables){.arena = arena};
    return CUBE_OK;
}

static const named_table *find_table(const cube_tables *tables, const char *name)
{
    for (size_t i = 0; tables && i < tables->count; i++)
        if (name_equal(tables->entries[i].name, name))
            return &tables->entries[i];
    return NULL;
}

/* Checks the name and copies it. The table is not in the set until add_entry. */
static cube_status start_entry(cube_tables *tables, const char *name, named_table *entry, cube_error *error)
{
    if (!tables || !name || !name[0])
        return FAIL(error, CUBE_ERROR_USAGE, "adding a table needs a set of tables and a name");
    if (find_table(tables, name))
        return FAIL(error, CUBE_ERROR_USAGE, "there is a table named \"%s\" already, as names ignore case",
                    name);
    TRY_MEMORY(entry->name = arena_copy_text(&tables->arena, name, strlen(name)));
    TRY_MEMORY(entry->place = arena_format(&tables->arena, "table \"%s\"", name));
    return CUBE_OK;
}

static cube_status add_entry(cube_tables *tables, named_table entry, const source_kind *kind, void *input)
{
    entry.kind = kind;
    entry.input = input;
    APPEND(tables->entries, tables->count, &tables->arena, entry);
    return CUBE_OK;
}

static cube_status add_stream(cube_tables *tables, const char *name, struct ArrowArrayStream *stream,
                              cube_error *error)
{
    named_table entry;
    TRY(start_entry(tables, name, &entry, error));
    if (!stream || !stream->release)
        return FAIL(error, CUBE_ERROR_USAGE, "%s: the stream is missing, or was released", entry.place);
    stream_input *input;
    ALLOCATE(input, &tables->arena, 1);
    *input = (stream_input){.stream = *stream};
    TRY(add_entry(tables, entry, &stream_source, input));
    stream->release = NULL;
    return CUBE_OK;
}

cube_status cube_tables_add_stream(cube_tables *tables, const char *name, struct ArrowArrayStream *stream,
                                   cube_error *error)
{
    cube_error failure;
    cube_status status = add_stream(tables, name, stream, &failure);
    if (stream && stream->release)
        stream->release(stream);
    return error_publish(status, &failure, error);
}

cube_status cube_tables_add_column_streams(cube_tables *tables, const char *name,
                                           const char *const *column_names,
                                           struct ArrowArrayStream *const *streams, size_t column_count,
                                           cube_error *error)
{
    cube_error failure;
    struct ArrowArrayStream zipped;
    bool complete = column_names && streams && column_count;
    for (size_t i = 0; complete && i < column_count; i++)
        complete = column_names[i] && streams[i] && streams[i]->release;
    cube_status status =
        complete ? zip_streams(column_names, streams, column_count, &zipped)
                 : FAIL(&failure, CUBE_ERROR_USAGE, "a table needs columns, each with a name and a stream");
    if (status == CUBE_OK)
        return cube_tables_add_stream(tables, name, &zipped, error);
    for (size_t i = 0; streams && i < column_count; i++)
        if (streams[i] && streams[i]->release)
            streams[i]->release(streams[i]);
    return error_publish(status, &failure, error);
}

static cube_status check_column(const cube_column *column, size_t row_count, cube_error *error)
{
    if (!column->name)
        return FAIL(error, CUBE_ERROR_USAGE, "it has no name");
    if ((unsigned)column->type > CUBE_TIMESTAMP)
        return FAIL(error, CUBE_ERROR_USAGE, "its type is not a cube_type");
    if (column->scale < 0 || column->scale > (column->type == CUBE_DECIMAL ? NARROW_DIGITS : 0))
        return FAIL(error, CUBE_ERROR_USAGE, "only a decimal has a scale, from 0 to %d", NARROW_DIGITS);
    if (!column->values && row_count && column->type != CUBE_NULL)
        return FAIL(error, CUBE_ERROR_USAGE, "it has no values");
    return CUBE_OK;
}

static cube_status add_columns(cube_tables *tables, const char *name, const cube_column *columns,
                               size_t column_count, size_t row_count, cube_error *error)
{
    named_table entry;
    TRY(start_entry(tables, name, &entry, error));
    if (!columns || column_count == 0)
        return FAIL(error, CUBE_ERROR_USAGE, "%s has no columns", entry.place);
    arrays_input *input;
    ALLOCATE(input, &tables->arena, 1);
    *input = (arrays_input){.column_count = column_count, .row_count = row_count};
    ALLOCATE(input->columns, &tables->arena, column_count);
    for (size_t i = 0; i < column_count; i++) {
        cube_column *copy = &input->columns[i];
        *copy = columns[i];
        TRY(error_locate(error, check_column(copy, row_count, error), "%s, columns[%zu]", entry.place, i));
        TRY_MEMORY(copy->name = arena_copy_text(&tables->arena, copy->name, strlen(copy->name)));
    }
    return add_entry(tables, entry, &arrays_source, input);
}

cube_status cube_tables_add_columns(cube_tables *tables, const char *name, const cube_column *columns,
                                    size_t column_count, size_t row_count, cube_error *error)
{
    cube_error failure;
    return error_publish(add_columns(tables, name, columns, column_count, row_count, &failure), &failure,
                         error);
}

static cube_status parse_source(const char *text, arena *arena, const source_spec **spec, cube_error *error)
{
    json_t *json;
    json_error_t problem;
    if (text[0] != '{')
        TRY_MEMORY(json = json_string_nocheck(text));
    else if (json_from_text((span){text, strlen(text)}, &json, &problem) == CUBE_ERROR_MEMORY)
        return CUBE_ERROR_MEMORY;
    if (!json)
        return FAIL(error, CUBE_ERROR_MODEL, "the source is not valid JSON at line %d, column %d: %s",
                    problem.line, problem.column, problem.text);
    cube_status status = source_spec_parse(json, NULL, arena, spec, error);
    json_decref(json);
    return status;
}

static cube_status add_source(cube_tables *tables, const char *name, const char *text, cube_error *error)
{
    named_table entry;
    TRY(start_entry(tables, name, &entry, error));
    if (!text)
        return FAIL(error, CUBE_ERROR_USAGE, "%s: the source is missing", entry.place);
    const source_spec *spec = NULL;
    cube_status status = parse_source(text, &tables->arena, &spec, error);
    if (status != CUBE_OK)
        return error_locate(error, status, "%s", entry.place);
    entry.place = spec->path;
    return add_entry(tables, entry, spec->kind, (void *)spec);
}

cube_status cube_tables_add_source(cube_tables *tables, const char *name, const char *source,
                                   cube_error *error)
{
    cube_error failure;
    return error_publish(add_source(tables, name, source, &failure), &failure, error);
}

cube_status cube_tables_set_connection(cube_tables *tables, const char *name, const char *path,
                                       cube_error *error)
{
    cube_error failure;
    cube_status status = tables
                             ? connections_set(&tables->connections, name, path, &failure)
                             : FAIL(&failure, CUBE_ERROR_USAGE, "setting a connection needs a set of tables");
    return error_publish(status, &failure, error);
}

json_t *tables_connections(const cube_tables *tables)
{
    return tables ? tables->connections : NULL;
}

void cube_tables_free(cube_tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < tables->count; i++) {
        if (tables->entries[i].kind == &stream_source) {
            stream_input *input = tables->entries[i].input;
            input->stream.release(&input->stream);
        }
    }
    json_decref(tables->connections);
    arena_free(&tables->arena);
}

const char *tables_name(const cube_tables *tables, size_t index)
{
    return tables && index < tables->count ? tables->entries[index].name : NULL;
}

const source_spec *tables_spec(const cube_tables *tables, size_t index)
{
    const named_table *entry = &tables->entries[index];
    return entry->kind == &stream_source || entry->kind == &arrays_source ? NULL : entry->input;
}

cube_status source_open_table(cube_tables *tables, const char *name, const source_request *request,
                              runtime *runtime, source **found, cube_error *error)
{
    *found = NULL;
    const named_table *entry = find_table(tables, name);
    const source_spec *spec = entry ? tables_spec(tables, (size_t)(entry - tables->entries)) : NULL;
    if (spec)
        return source_open_spec(spec, request, runtime, found, error);
    return entry ? source_open(entry->kind, entry->input, entry->place, request, runtime, found, error)
                 : CUBE_OK;
}
