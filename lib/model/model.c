/* The public calls on a model. */
#include "base/utf8.h"
#include "model/document.h"
#include "source/text_file.h"

#include <string.h>

static cube_status parse_text(span text, const char *path, const char *directory, cube_model **model,
                              cube_error *error)
{
    json_t *document;
    TRY(document_load(text, path, &document, error));
    cube_status status = model_from_document(document, directory, model, error);
    json_decref(document);
    return path ? error_locate(error, status, "%s", path) : status;
}

cube_status model_parse(const char *json, const char *directory, cube_model **model, cube_error *error)
{
    *model = NULL;
    return parse_text((span){json, strnlen(json, (size_t)MAX_MODEL_LENGTH + 1)}, NULL, directory, model,
                      error);
}

const char *sql_quote(arena *arena, const char *text, char mark)
{
    char *quoted = arena_allocate(arena, 2 * strlen(text) + sizeof "''", 1);
    char *next = quoted;
    if (!quoted)
        return NULL;
    for (*next++ = mark; *text; *next++ = *text++)
        if (*text == mark)
            *next++ = mark;
    *next++ = mark;
    *next = '\0';
    return quoted;
}

const char *column_name_sql(arena *arena, const char *role, const char *column)
{
    const char *own = sql_quote(arena, column, '"');
    if (!role || !own)
        return own;
    const char *table = sql_quote(arena, role, '"');
    return table ? arena_format(arena, "%s.%s", table, own) : NULL;
}

cube_status model_rename(const cube_model *model, const char *name, cube_model **renamed, cube_error *error)
{
    json_t *document;
    *renamed = NULL;
    if (!text_is_utf8((span){name, strlen(name)}))
        return FAIL(error, CUBE_ERROR_MODEL, "name: it is not UTF-8");
    TRY(document_load((span){model->json, strlen(model->json)}, NULL, &document, error));
    cube_status status = json_object_set_new(document, "name", json_string(name)) == 0
                             ? model_from_document(document, NULL, renamed, error)
                             : CUBE_ERROR_MEMORY;
    json_decref(document);
    return status;
}

static cube_status parse_file(const text_file *file, arena *scratch, cube_model **model, cube_error *error)
{
    size_t length = MIN(file->length, (size_t)MAX_MODEL_LENGTH + 1);
    const char *slash = strrchr(file->path, '/');
    const char *directory = NULL;
    char *text;
    ALLOCATE(text, scratch, length);
    TRY(text_file_read(file, 0, length, text, error));
    if (slash)
        TRY_MEMORY(directory = arena_copy_text(scratch, file->path, (size_t)MAX(slash - file->path, 1)));
    return parse_text((span){text, length}, file->path, directory, model, error);
}

static cube_status read_file(const char *path, cube_model **model, cube_error *error)
{
    text_file file;
    arena scratch = {0};
    cube_status status = text_file_open(&file, path, NULL, &(runtime){.threads = 1}, error);
    if (status == CUBE_OK)
        status = parse_file(&file, &scratch, model, error);
    text_file_close(&file);
    arena_free(&scratch);
    return status == CUBE_ERROR_SOURCE ? error->status = CUBE_ERROR_MODEL : status;
}

cube_status cube_model_parse(const char *json, const char *directory, cube_model **model, cube_error *error)
{
    if (model)
        *model = NULL;
    cube_error failure;
    cube_status status = json && model
                             ? model_parse(json, directory, model, &failure)
                             : FAIL(&failure, CUBE_ERROR_USAGE, "cube_model_parse: json or model is NULL");
    return error_publish(status, &failure, error);
}

cube_status cube_model_read(const char *path, cube_model **model, cube_error *error)
{
    if (model)
        *model = NULL;
    cube_error failure;
    cube_status status = path && model
                             ? read_file(path, model, &failure)
                             : FAIL(&failure, CUBE_ERROR_USAGE, "cube_model_read: path or model is NULL");
    return error_publish(status, &failure, error);
}

const char *cube_model_name(const cube_model *model)
{
    return model->name;
}

const char *cube_model_json(const cube_model *model)
{
    return model->json;
}

void cube_model_free(cube_model *model)
{
    if (model)
        arena_free(&model->arena);
}
