/* The model as a document for people to read and edit. */
#include "advisor/inference.h"

#include "base/file.h"
#include "base/json.h"
#include "base/name.h"
#include "model/model.h"
#include "source/spec.h"

#include <limits.h>
#include <stdlib.h>

enum {
    LINE_WIDTH = 100,
    INDENT = 2
};

/* The way from a directory to a file or glob. Links are resolved first, since ".." does not lead back through
 * one. A path that has only the root in common with the directory stays absolute. */
static cube_status make_relative(workspace *work, const char *directory, const char **path)
{
    char from[PATH_MAX + 1];
    char to[PATH_MAX + 1];
    size_t fixed = strcspn(*path, "*?[");
    while ((*path)[fixed] != '/')
        fixed--;
    const char *folder = arena_copy_text(work->arena, *path, fixed + 1);
    TRY_MEMORY(folder);
    if (!realpath(directory, from))
        return file_failure(work->error, CUBE_ERROR_USAGE, directory, "find");
    if (!realpath(folder, to))
        return file_failure(work->error, CUBE_ERROR_SOURCE, folder, "find");
    memcpy(from + strlen(from), "/", from[1] ? 2 : 0);
    memcpy(to + strlen(to), "/", to[1] ? 2 : 0);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    shared = shared > 1 || !from[1] ? shared : 0;
    const char *relative = arena_format(work->arena, "%s%s", to + shared, *path + fixed + 1);
    for (size_t i = shared; relative && shared && from[i]; i++)
        relative = from[i] == '/' ? arena_format(work->arena, "../%s", relative) : relative;
    TRY_MEMORY(*path = relative);
    return CUBE_OK;
}

static cube_status set_field(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) ? CUBE_ERROR_MEMORY : CUBE_OK;
}

static cube_status write_source(inference *inference, const source_spec *spec, json_t *role)
{
    const char *path = spec->path;
    if (inference->options->directory && path && path[0] == '/')
        TRY(make_relative(inference->work, inference->options->directory, &path));
    TRY(set_field(role, "source", source_spec_to_json(spec)));
    json_t *source = json_object_get(role, "source");
    if (json_object_size(source) == 1 && json_object_get(source, "csv"))
        return set_field(role, "source", json_string(path));
    for (void *at = json_object_iter(source); path != spec->path && at;
         at = json_object_iter_next(source, at)) {
        const char *value = json_string_value(json_object_iter_value(at));
        if (value && strcmp(value, spec->path) == 0)
            return set_field(source, json_object_iter_key(at), json_string(path));
    }
    return CUBE_OK;
}

/* A column with no value gets its type from a later load, unless the list is what names the columns. */
static json_t *columns_to_json(const surveyed_table *table)
{
    json_t *columns = json_object();
    bool is_complete = table->spec && table->spec->kind == &csv_source && !table->spec->csv.header;
    EACH_COLUMN (column, table) {
        char buffer[TYPE_NAME_SIZE];
        bool is_typed = column->declared.kind != CUBE_NULL;
        if ((is_typed || is_complete) && column->name[0])
            columns = json_with(columns, column->name,
                                json_string(is_typed ? type_format(column->declared, buffer) : "text"));
    }
    return columns;
}

static cube_status copy_parts(const inference *inference, const char *const *names, json_t *object)
{
    for (; *names; names++) {
        json_t *part = json_object_get(inference->parts, *names);
        if (json_object_size(part) || json_is_array(part))
            TRY(set_field(object, *names, json_incref(part)));
    }
    return CUBE_OK;
}

static json_t *join_to_json(const inferred_role *role, arena *arena)
{
    json_t *on = json_object();
    for (size_t i = 0; on && i < role->link->key.count; i++) {
        const char *column =
            arena_format(arena, "%s.%s", role->parent->name, role->link->columns.items[i]->name);
        on = json_with(on, column ? column : "", column ? json_string(role->link->key.items[i]->name) : NULL);
    }
    return on;
}

static cube_status write_role(inference *inference, const inferred_role *role, json_t *object)
{
    const surveyed_table *table = role->table;
    const inferred_role *first = inference->roles;
    while (first->table != table)
        first++;
    TRY(set_field(object, "name", json_string(role->name)));
    if (strcmp(role->name, table->name) != 0)
        TRY(set_field(object, "table", json_string(table->name)));
    if (role == first && table->spec)
        TRY(write_source(inference, table->spec, object));
    TRY(role->parent ? set_field(object, "on", join_to_json(role, inference->work->arena))
                     : copy_parts(inference, CUBE_NAMES("key", "partition", "computed"), object));
    if (role == first && table->column_count <= MAX_MODEL_ENTRIES)
        TRY(set_field(object, "columns", columns_to_json(table)));
    return CUBE_OK;
}

/* "sales" for sales_fact_1997, unless another table has that name. */
static const char *name_cube(const inference *inference)
{
    if (inference->options->name)
        return inference->options->name;
    const surveyed_table *fact = inference->roles->table;
    words all;
    if (words_split(fact->name, inference->work->arena, &all) != CUBE_OK)
        return NULL;
    const char *name =
        all.count == fact->words.count ? fact->name : words_join(fact->words, inference->work->arena);
    for (size_t i = 1; name && i < inference->role_count; i++)
        if (name_equal(name, inference->roles[i].name) || name_equal(name, inference->roles[i].table->name))
            return fact->name;
    return name;
}

static cube_status write_document(inference *inference, const char *name, json_t *document)
{
    TRY(set_field(document, "name", json_string(name)));
    TRY(set_field(document, "fact", json_object()));
    TRY(write_role(inference, inference->roles, json_object_get(document, "fact")));
    for (size_t i = 1; i < inference->role_count; i++) {
        TRY(infer_add_part(inference, "lookups", NULL, json_object()));
        TRY(write_role(inference, &inference->roles[i],
                       json_array_get(json_object_get(inference->parts, "lookups"), i - 1)));
    }
    /* Left out, the dimensions would be generated. */
    if (!json_object_get(inference->parts, "dimensions"))
        TRY(set_field(inference->parts, "dimensions", json_array()));
    return copy_parts(inference, CUBE_NAMES("lookups", "dimensions", "hierarchies", "measures", "cuboids"),
                      document);
}

typedef struct printer {
    arena *arena;
    char *text;
    size_t length;
    size_t line_start;
} printer;

static cube_status put(printer *printer, const char *text)
{
    TRY_MEMORY(text);
    for (; *text; text++) {
        APPEND(printer->text, printer->length, printer->arena, *text);
        printer->line_start = *text == '\n' ? printer->length : printer->line_start;
    }
    return CUBE_OK;
}

static cube_status put_line(printer *printer, size_t depth)
{
    return put(printer, arena_format(printer->arena, "\n%*s", (int)(depth * INDENT), ""));
}

/* A value stays on its line if it fits. Otherwise each of its items gets one. */
static cube_status put_value(printer *printer, json_t *value, size_t depth)
{
    const char *flat = json_to_text(value, JSON_ENCODE_ANY, printer->arena);
    size_t count = json_array_size(value) + json_object_size(value);
    if (!flat || !count || (depth && printer->length - printer->line_start + strlen(flat) < LINE_WIDTH))
        return put(printer, flat);
    void *field = json_object_iter(value);
    TRY(put(printer, field ? "{" : "["));
    for (size_t i = 0; i < count; i++, field = json_object_iter_next(value, field)) {
        const char *key = NULL;
        TRY(put(printer, i ? "," : ""));
        TRY(put_line(printer, depth + 1));
        if (field) {
            TRY(json_keep_text(json_string(json_object_iter_key(field)), JSON_ENCODE_ANY, printer->arena,
                               &key));
            TRY(put(printer, arena_format(printer->arena, "%s: ", key)));
        }
        TRY(put_value(printer, field ? json_object_iter_value(field) : json_array_get(value, i), depth + 1));
    }
    TRY(put_line(printer, depth));
    return put(printer, json_is_object(value) ? "}" : "]");
}

/* A line with the texts in a list, or the names in an object. */
static cube_status put_names(printer *printer, const char *label, json_t *part)
{
    mentions names = {0};
    for (size_t i = 0; i < json_array_size(part); i++) {
        json_t *item = json_array_get(part, i);
        TRY(mentions_add(&names,
                         json_string_value(json_is_object(item) ? json_object_get(item, "name") : item),
                         printer->arena));
    }
    for (void *at = json_object_iter(part); at; at = json_object_iter_next(part, at))
        TRY(mentions_add(&names, json_object_iter_key(at), printer->arena));
    return names.count ? put(printer, arena_format(printer->arena, "%-12s %s\n", label, names.text))
                       : CUBE_OK;
}

static cube_status summarise(const inference *inference, printer *printer)
{
    const surveyed_table *fact = inference->roles->table;
    json_t *partition = json_object_get(inference->parts, "partition");
    TRY(put(printer,
            arena_format(printer->arena, "%-12s %s, %s%zu row%s\n", "fact", fact->name,
                         fact->is_cut ? "over " : "", fact->rows.rows, fact->rows.rows == 1 ? "" : "s")));
    if (partition)
        TRY(put(printer, arena_format(printer->arena, "%-12s %s, by %s\n", "partition",
                                      json_string_value(json_object_get(partition, "column")),
                                      json_string_value(json_object_get(partition, "by")))));
    for (const char *const *part = CUBE_NAMES("lookups", "dimensions", "hierarchies", "measures"); *part;
         part++)
        TRY(put_names(printer, *part, json_object_get(inference->parts, *part)));
    return CUBE_OK;
}

static cube_status keep_results(inference *inference, json_t *document, arena *kept, inferred_model *model)
{
    printer json = {.arena = inference->work->arena};
    printer summary = json;
    TRY(put_value(&json, document, 0));
    TRY(put(&json, "\n"));
    TRY(summarise(inference, &summary));
    TRY_MEMORY(model->json = arena_copy_text(kept, json.text, json.length));
    TRY_MEMORY(model->summary = arena_copy_text(kept, summary.text, summary.length));
    for (size_t i = 0; i < inference->note_count; i++) {
        const char *note = arena_format(kept, "%s", inference->notes[i]);
        TRY_MEMORY(note);
        APPEND(model->notes, model->note_count, kept, note);
    }
    /* The names that the user gave may break the model's rules. */
    cube_model *parsed;
    TRY(model_parse(model->json, inference->options->directory, &parsed, inference->work->error));
    cube_model_free(parsed);
    return CUBE_OK;
}

cube_status infer_write(inference *inference, arena *kept, inferred_model *model)
{
    const char *name = name_cube(inference);
    TRY_MEMORY(model->name = name ? arena_format(kept, "%s", name) : NULL);
    json_t *document = json_object();
    cube_status status = write_document(inference, name, document);
    if (status == CUBE_OK)
        status = keep_results(inference, document, kept, model);
    json_decref(document);
    return status;
}
