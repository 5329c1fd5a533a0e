#include "source/spec.h"

#include "base/name.h"
#include "source/field_index.h"
#include "source/host.h"

#include <string.h>

enum {
    KEPT_BYTES = 1 << 30, /* or, under a memory limit, this share of it: */
    KEPT_SHARE = 4
};

size_t source_room_to_keep(const memory_budget *budget)
{
    return budget && budget->limit ? MIN(budget->limit / KEPT_SHARE, KEPT_BYTES) : KEPT_BYTES;
}

size_t source_find_field(const field *fields, size_t count, const char *name)
{
    size_t index = 0;
    while (index < count && !name_equal(fields[index].name, name))
        index++;
    return index;
}

bool source_request_is_optional(const source_request *request, const char *column)
{
    for (size_t i = 0; i < request->optional_count; i++)
        if (name_equal(request->optional[i], column))
            return true;
    return false;
}

static cube_status refuse_declared(const source *source, const char *name, cube_error *error)
{
    suggestion nearest = {.wanted = name};
    for (size_t i = 0; i < source->field_count; i++)
        suggestion_consider(&nearest, source->fields[i].name);
    error_set(error, CUBE_ERROR_MODEL, "%s has no column \"%s\", which \"columns\" lists", source->place,
              name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_MODEL;
}

/* Gives the fields of these names the types that are listed. */
static void take_types(const field_index *index, field *fields, const field *listed, size_t count)
{
    for (size_t i = count; i > 0; i--) {
        size_t place = field_index_find(index, listed[i - 1].name);
        if (place < index->count)
            fields[place].type = listed[i - 1].type;
    }
}

static void take_requested_types(const field_index *index, field *fields, const source_request *request)
{
    take_types(index, fields, request->kept, request->kept_count);
    take_types(index, fields, request->declared, request->declared_count);
}

cube_status source_apply_request(source *source, const source_request *request, cube_error *error)
{
    if (source->field_count > MAX_SOURCE_COLUMNS)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s has %zu columns; the limit is %d", source->place,
                    source->field_count, MAX_SOURCE_COLUMNS);
    field_index index;
    TRY(field_index_build(source->fields, source->field_count, &source->arena, &index));
    for (size_t i = 0; i < request->declared_count; i++) {
        const char *name = request->declared[i].name;
        if (field_index_find(&index, name) == index.count && !source_request_is_optional(request, name))
            return refuse_declared(source, name, error);
    }
    if (!source->kind->has_own_types)
        take_requested_types(&index, source->fields, request);
    ALLOCATE(source->wanted, &source->arena, source->field_count);
    for (size_t i = 0; i < source->field_count; i++) {
        field *column = &source->fields[i];
        source->wanted[i] = !request->wants || request->wants(request->context, column->name);
        if (!source->wanted[i] && !source->kind->has_own_types)
            column->type = type_of(CUBE_NULL);
        size_t first = source->wanted[i] ? field_index_find(&index, column->name) : i;
        if (first < i)
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "%s: columns %zu and %zu are both named \"%s\", as names ignore case; rename one",
                        source->place, first + 1, i + 1, column->name);
    }
    return CUBE_OK;
}

static cube_status add_absent_fields(source *source, const source_request *request)
{
    field *fields;
    size_t count = source->field_count;
    if (!request->optional_count)
        return CUBE_OK;
    ALLOCATE(fields, &source->arena, count + request->optional_count);
    for (size_t i = 0; i < count; i++)
        fields[i] = source->fields[i];
    for (size_t i = 0; i < request->optional_count; i++) {
        const char *name = request->optional[i];
        if (source_find_field(fields, count, name) == count)
            fields[count++] = (field){.name = name};
    }
    source->fields = fields;
    source->absent_count = count - source->field_count;
    field_index absent;
    TRY(field_index_build(fields + source->field_count, source->absent_count, &source->arena, &absent));
    take_requested_types(&absent, fields + source->field_count, request);
    return CUBE_OK;
}

static cube_status start(source *created, const source_spec *spec, const source_request *request,
                         runtime *runtime, cube_error *error)
{
    if (spec) {
        TRY(source_host_redirect(runtime->host, &created->arena, &spec));
        created->input = (void *)spec;
        created->place = spec->path;
    }
    static const source_request everything;
    request = request ? request : &everything;
    TRY(created->kind->open(created, request, runtime, error));
    return add_absent_fields(created, request);
}

/* `blank` has the kind and, unless there is a spec, the input and the place. */
static cube_status create(source blank, const source_spec *spec, const source_request *request,
                          runtime *runtime, source **opened, cube_error *error)
{
    *opened = NULL;
    blank.arena.budget = runtime->budget;
    source *created = arena_zeroed(&blank.arena, 1, sizeof *created);
    blank.state = arena_zeroed(&blank.arena, 1, blank.kind->state_size);
    if (!created || !blank.state) {
        arena_free(&blank.arena);
        return CUBE_ERROR_MEMORY;
    }
    *created = blank;
    cube_status status = start(created, spec, request, runtime, error);
    if (status == CUBE_OK)
        *opened = created;
    else
        source_close(created);
    return status;
}

cube_status source_open(const source_kind *kind, void *input, const char *place,
                        const source_request *request, runtime *runtime, source **opened, cube_error *error)
{
    return create((source){.kind = kind, .input = input, .place = place}, NULL, request, runtime, opened,
                  error);
}

cube_status source_open_spec(const source_spec *spec, const source_request *request, runtime *runtime,
                             source **opened, cube_error *error)
{
    return create((source){.kind = spec->kind}, spec, request, runtime, opened, error);
}

const field *source_fields(const source *source, size_t *count)
{
    *count = source->field_count + source->absent_count;
    return source->fields;
}

size_t source_known_rows(const source *source)
{
    return source->known_rows;
}

cube_status source_copy_fields(const source *source, table *rows)
{
    field *fields;
    size_t count = source->field_count + source->absent_count;
    ALLOCATE(fields, &rows->arena, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = source->fields[i];
        TRY_MEMORY(fields[i].name = arena_copy_text(&rows->arena, fields[i].name, strlen(fields[i].name)));
    }
    rows->fields = fields;
    rows->field_count = count;
    return CUBE_OK;
}

static cube_status add_null_columns(table *rows, size_t added)
{
    for (size_t i = 0; added && i < rows->chunk_count; i++) {
        table_chunk *chunk = &rows->chunks[i];
        array *columns;
        ALLOCATE(columns, &rows->arena, rows->field_count + added);
        for (size_t column = 0; column < rows->field_count + added; column++)
            columns[column] =
                column < rows->field_count ? chunk->columns[column] : (array){.length = chunk->rows};
        chunk->columns = columns;
    }
    rows->field_count += added;
    return CUBE_OK;
}

cube_status source_read(source *source, size_t max_rows, runtime *runtime, table *rows, cube_error *error)
{
    TRY(source_copy_fields(source, rows));
    rows->field_count = source->field_count;
    TRY(source->kind->read(source, MAX(max_rows, 1), runtime, rows, error));
    TRY(add_null_columns(rows, source->absent_count));
    source->rows_read += rows->rows;
    if (rows->rows == 0)
        source->fraction = 1;
    return CUBE_OK;
}

double source_fraction_read(const source *source)
{
    return source->fraction;
}

void source_close(source *source)
{
    if (!source)
        return;
    if (source->kind->close)
        source->kind->close(source);
    arena_free(&source->arena);
}
