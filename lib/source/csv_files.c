#include "source/csv_files.h"

#include "base/name.h"
#include "source/csv_totals.h"
#include "source/field_index.h"
#include "source/paths.h"

typedef struct opening {
    csv_files *files;
    source *source;
    const source_request *request;
    const csv_options *options;
    runtime *runtime;
    const char **paths;
} opening;

static cube_status check_may_lack(opening *own, const csv_file *file, const char *name, cube_error *error)
{
    const source_request *request = own->request;
    bool is_kept = source_find_field(request->kept, request->kept_count, name) < request->kept_count;
    if (source_request_is_optional(request, name) || (request->takes_only_kept && !is_kept))
        return CUBE_OK;
    const csv_file *other = own->files->items;
    while (source_find_field(other->layout.fields, other->layout.field_count, name) ==
           other->layout.field_count)
        other++;
    return FAIL(error, CUBE_ERROR_SOURCE, "%s has no column \"%s\", which %s has; the files must agree%s",
                file->contents.path, name, other->contents.path,
                request->is_for_job ? ", unless the table lists the column as \"optional\"" : "");
}

static cube_status map_columns(opening *own, csv_file *file, const char *first_path, cube_error *error)
{
    source *source = own->source;
    const csv_layout *layout = &file->layout;
    size_t found = 0;
    field_index index = {0};
    ALLOCATE(file->positions, &source->arena, source->field_count);
    for (size_t i = 0; i < source->field_count; i++) {
        const char *name = source->fields[i].name;
        bool in_place =
            !own->options->header || (i < layout->field_count && name_equal(layout->fields[i].name, name));
        if (!in_place && !index.slots)
            TRY(field_index_build(layout->fields, layout->field_count, &source->arena, &index));
        file->positions[i] = in_place ? i : field_index_find(&index, name);
        if (in_place || file->positions[i] < layout->field_count)
            found++;
        else
            TRY(check_may_lack(own, file, name, error));
    }
    if (layout->field_count != found)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s has %zu columns, but %s has %zu", file->contents.path,
                    layout->field_count, first_path, source->field_count);
    return CUBE_OK;
}

/* The fields are those of the first file with a row that is read, or else of the last with any. Without a
 * header, "columns" names them. */
static cube_status take_fields(opening *own, const char **origin, cube_error *error)
{
    source *source = own->source;
    const source_request *request = own->request;
    if (!own->options->header && request->declared_count) {
        *origin = "\"columns\"";
        source->field_count = request->declared_count;
        ALLOCATE_ZEROED(source->fields, &source->arena, source->field_count);
        for (size_t i = 0; i < source->field_count; i++)
            TRY_MEMORY(source->fields[i].name =
                           arena_format(&source->arena, "%s", request->declared[i].name));
        return CUBE_OK;
    }
    for (size_t i = 0; i < own->files->count; i++) {
        const csv_file *file = &own->files->items[i];
        if (file->layout.field_count == 0)
            continue;
        *origin = file->contents.path;
        source->fields = file->layout.fields;
        source->field_count = file->layout.field_count;
        if (file->contents.length)
            break;
    }
    if (source->field_count)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_SOURCE, "%s is empty, so it names no columns", source->place);
}

/* Those that only later files have come last. */
static cube_status add_later_fields(opening *own)
{
    source *source = own->source;
    field *fields = NULL;
    size_t count = 0;
    field_index first;
    TRY(field_index_build(source->fields, source->field_count, &source->arena, &first));
    for (size_t i = 0; i < source->field_count; i++)
        APPEND(fields, count, &source->arena, source->fields[i]);
    for (const csv_file *file = own->files->items; file < own->files->items + own->files->count; file++) {
        for (size_t i = 0;
             csv_file_is_read(file) && i < file->layout.field_count && count <= MAX_SOURCE_COLUMNS; i++) {
            const field *later = &file->layout.fields[i];
            if (field_index_find(&first, later->name) == first.count &&
                source_find_field(fields + first.count, count - first.count, later->name) ==
                    count - first.count)
                APPEND(fields, count, &source->arena, *later);
        }
    }
    source->fields = fields;
    source->field_count = count;
    return CUBE_OK;
}

static cube_status open_file(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    const opening *own = context;
    return text_file_open(&own->files->items[item].contents, own->paths[item], own->options->encoding,
                          own->runtime, error);
}

static cube_status find_rows(opening *own, csv_file *file, cube_error *error)
{
    source *source = own->source;
    TRY(runtime_check(own->runtime, error));
    TRY(csv_find_layout(&file->contents, own->options, &source->arena, &file->layout, error));
    file->options = *own->options;
    if (file->options.trim == SWITCH_UNSET && file->layout.is_padded)
        file->options.trim = SWITCH_ON;
    file->options.delimiter = file->layout.delimiter;
    if (file->layout.field_count)
        TRY(csv_cut_totals(&file->contents, &file->layout, own->options, own->runtime, error));
    file->body = file->layout.top;
    return CUBE_OK;
}

static cube_status remember_file(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    return text_file_remember(&((opening *)context)->files->items[item].contents, error);
}

static cube_status open_files(opening *own, cube_error *error)
{
    source *source = own->source;
    const source_spec *spec = source->input;
    size_t count;
    TRY(paths_find(spec->path, &source->arena, &own->paths, &count, error));
    ALLOCATE_ZEROED(own->files->items, &source->arena, count);
    own->files->count = count;
    TRY(parallel_for(own->runtime, count, open_file, own, error));
    for (size_t i = 0; i < count; i++)
        TRY(find_rows(own, &own->files->items[i], error));
    return CUBE_OK;
}

static cube_status choose_files(opening *own, cube_error *error)
{
    source *source = own->source;
    const source_request *request = own->request;
    source_file *chosen;
    ALLOCATE(chosen, &source->arena, own->files->count);
    for (size_t i = 0; i < own->files->count; i++) {
        const text_file *contents = &own->files->items[i].contents;
        chosen[i] = (source_file){contents->path, contents, 0, contents->length};
    }
    TRY(request->choose_files(request->files_context, chosen, own->files->count, error));
    for (size_t i = 0; i < own->files->count; i++) {
        csv_file *file = &own->files->items[i];
        file->contents.length = chosen[i].end;
        if (file->layout.field_count)
            file->body = MAX(file->body, chosen[i].start);
    }
    return CUBE_OK;
}

cube_status csv_files_open(csv_files *files, source *source, const source_request *request, runtime *runtime,
                           cube_error *error)
{
    const source_spec *spec = source->input;
    opening own = {files, source, request, &spec->csv, .runtime = runtime};
    const char *origin = NULL;
    TRY(open_files(&own, error));
    if (request->is_for_job || request->choose_files)
        TRY(parallel_for(runtime, files->count, remember_file, &own, error));
    if (request->choose_files)
        TRY(choose_files(&own, error));
    TRY(take_fields(&own, &origin, error));
    if (spec->csv.header)
        TRY(add_later_fields(&own));
    TRY(source_apply_request(source, request, error));
    for (csv_file *file = files->items; file < files->items + files->count; file++) {
        if (!csv_file_is_read(file))
            continue;
        TRY(map_columns(&own, file, origin, error));
        TRY(csv_check_totals(&file->contents, &file->layout, own.options, runtime, error));
    }
    return CUBE_OK;
}

cube_status csv_files_check(csv_file *first, const csv_file *last, cube_error *error)
{
    for (csv_file *file = first; file <= last; file++)
        TRY(text_file_check(&file->contents, error));
    return CUBE_OK;
}
