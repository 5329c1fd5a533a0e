#include "source/spec.h"

#include "base/file.h"
#include "base/json.h"
#include "base/utf8.h"
#include "column/calendar.h"
#include "column/scanner.h"

#include <limits.h>
#include <unistd.h>

enum {
    MOST_LISTED = 1000 /* each field of a file is compared with them all */
};

typedef struct spec_parser {
    const json_t *object;
    arena *arena;
    cube_error *error;
} spec_parser;

static cube_status refuse(const spec_parser *parser, const char *key, const char *expected)
{
    return FAIL(parser->error, CUBE_ERROR_MODEL, "\"%s\" must be %s", key, expected);
}

/* NULL unless the value is a string with no NUL in it. */
static const char *text_of(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

/* Leaves `text` alone if the key is absent. */
static cube_status read_text(const spec_parser *parser, const char *key, const char **text)
{
    const json_t *value = json_object_get(parser->object, key);
    if (!value)
        return CUBE_OK;
    const char *given = text_of(value);
    if (!given || !given[0])
        return refuse(parser, key, "a string that is not empty");
    TRY_MEMORY(*text = arena_copy_text(parser->arena, given, strlen(given)));
    return CUBE_OK;
}

/* Without `allowed`, any character that can stand between fields will do. */
static cube_status read_character(const spec_parser *parser, const char *key, const char *allowed,
                                  const char *expected, char *character)
{
    const char *text = NULL;
    TRY(read_text(parser, key, &text));
    if (!text)
        return CUBE_OK;
    *character = text[0];
    bool fits = allowed ? strchr(allowed, text[0]) != NULL : strchr("\"\r\n", text[0]) == NULL;
    return fits && !text[1] ? CUBE_OK : refuse(parser, key, expected);
}

static cube_status read_list(const spec_parser *parser, const char *key, text_list *list)
{
    const json_t *value = json_object_get(parser->object, key);
    list->count = json_is_array(value) ? json_array_size(value) : value != NULL;
    if (list->count > MOST_LISTED)
        return FAIL(parser->error, CUBE_ERROR_MODEL, "\"%s\" has %zu entries, and the limit is %d", key,
                    list->count, MOST_LISTED);
    ALLOCATE(list->items, parser->arena, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const char *text = text_of(json_is_array(value) ? json_array_get(value, i) : value);
        if (!text)
            return refuse(parser, key, "a string or a list of strings");
        TRY_MEMORY(list->items[i] = arena_copy_text(parser->arena, text, strlen(text)));
    }
    return CUBE_OK;
}

/* Leaves `lines` alone if the key is absent. */
static cube_status read_lines(const spec_parser *parser, const char *key, const char *expected,
                              int64_t *lines)
{
    const json_t *value = json_object_get(parser->object, key);
    if (!value)
        return CUBE_OK;
    *lines = json_integer_value(value);
    return json_is_integer(value) && *lines >= 0 ? CUBE_OK : refuse(parser, key, expected);
}

static cube_status read_switch(const spec_parser *parser, const char *key, csv_switch *setting)
{
    const json_t *value = json_object_get(parser->object, key);
    *setting = !value ? SWITCH_UNSET : json_is_true(value) ? SWITCH_ON : SWITCH_OFF;
    return !value || json_is_boolean(value) ? CUBE_OK : refuse(parser, key, "true or false");
}

/* A unit that starts as a number does would take a part of one. */
static cube_status read_units(const spec_parser *parser, text_list *units)
{
    TRY(read_list(parser, "unit", units));
    for (size_t i = 0; i < units->count; i++)
        if (!units->items[i][0] || strchr("0123456789+-.,", units->items[i][0]))
            return refuse(parser, "unit", "a sign or a word, such as \"$\" or \"kg\"");
    return CUBE_OK;
}

static cube_status read_spellings(const spec_parser *parser, csv_options *options)
{
    TRY(read_text(parser, "date_format", &options->date_format));
    options->has_serial_dates = options->date_format && strcmp(options->date_format, "excel") == 0;
    if (options->has_serial_dates)
        options->date_format = NULL;
    if (options->date_format && !calendar_format_is_valid(options->date_format))
        return refuse(parser, "date_format",
                      "\"excel\", or a format with a year, made of %Y %y %m %d %b %B %H %I %p %M %S %f %z");
    TRY(read_character(parser, "decimal", ".,", "\".\" or \",\"", &options->decimal));
    TRY(read_character(parser, "thousands", ".,' _", "one of . , ' _ or a space", &options->thousands));
    if (options->thousands == (options->decimal ? options->decimal : '.'))
        return refuse(parser, "thousands", "different from \"decimal\", which is \".\" unless it is set");
    TRY(read_units(parser, &options->units));
    TRY(read_switch(parser, "trim", &options->trim));
    return read_list(parser, "null", &options->nulls);
}

static cube_status read_csv(const spec_parser *parser, source_spec *spec)
{
    const json_t *header = json_object_get(parser->object, "header");
    spec->csv.header = !json_is_false(header);
    spec->csv.skip = -1;
    if (!json_is_boolean(header))
        TRY(read_lines(parser, "header", "true, false or a number of rows", &spec->csv.header));
    TRY(read_lines(parser, "skip", "a number of lines", &spec->csv.skip));
    TRY(read_lines(parser, "footer", "a number of lines", &spec->csv.footer));
    TRY(read_switch(parser, "skip_total", &spec->csv.skip_total));
    TRY(read_character(parser, "delimiter", NULL, "one ASCII character, not a quote or a line break",
                       &spec->csv.delimiter));
    TRY(read_text(parser, "encoding", &spec->csv.encoding));
    if (spec->csv.encoding && strchr(spec->csv.encoding, '/'))
        return refuse(parser, "encoding", "a plain name such as \"windows-1252\"");
    return read_spellings(parser, &spec->csv);
}

static cube_status read_sqlite(const spec_parser *parser, source_spec *spec)
{
    TRY(read_text(parser, "table", &spec->table));
    TRY(read_text(parser, "query", &spec->query));
    if (!spec->table == !spec->query)
        return FAIL(parser->error, CUBE_ERROR_MODEL,
                    "a \"sqlite\" source needs either \"table\" or \"query\"");
    return CUBE_OK;
}

static cube_status read_store(const spec_parser *parser, source_spec *spec)
{
    TRY(read_text(parser, "query", &spec->query));
    return spec->query ? CUBE_OK
                       : FAIL(parser->error, CUBE_ERROR_MODEL, "a \"store\" source needs a \"query\"");
}

static bool is_parquet_path(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && (name_equal(ending, ".parquet") || name_equal(ending, ".pq"));
}

typedef struct spec_form {
    const char *keys[16]; /* the first holds the path, and tells the forms apart */
    cube_status (*read)(const spec_parser *parser, source_spec *spec);
    const source_kind *kind;
} spec_form;

static const spec_form forms[] = {
    {{"csv", "header", "delimiter", "skip", "footer", "skip_total", "trim", "null", "encoding", "date_format",
      "decimal", "thousands", "unit", "connection"},
     read_csv,
     &csv_source},
    {{"sqlite", "table", "query", "connection"}, read_sqlite, &sqlite_source},
    {{"parquet", "connection"}, NULL, &parquet_source},
    {{"store", "query", "connection"}, read_store, &store_source},
};

static cube_status check_key(const spec_form *form, const char *key, cube_error *error)
{
    suggestion nearest = {.wanted = key};
    for (const char *const *known = form->keys; *known; known++) {
        if (strcmp(*known, key) == 0)
            return CUBE_OK;
        suggestion_consider(&nearest, *known);
    }
    error_set(error, CUBE_ERROR_MODEL, "a \"%s\" source has no field \"%s\"", form->keys[0], key);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_MODEL;
}

static cube_status find_form(json_t *object, const spec_form **found, cube_error *error)
{
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        *found = &forms[i];
        if (!json_object_get(object, forms[i].keys[0]))
            continue;
        for (void *item = json_object_iter(object); item; item = json_object_iter_next(object, item))
            TRY(check_key(*found, json_object_iter_key(item), error));
        return CUBE_OK;
    }
    return FAIL(error, CUBE_ERROR_MODEL,
                "a source must be a path, or an object with \"csv\", \"parquet\", \"sqlite\" or \"store\"");
}

cube_status source_make_absolute(const char *directory, arena *arena, const char **path, cube_error *error)
{
    if (**path != '/' && directory && directory[0])
        TRY_MEMORY(*path = arena_format(arena, "%s/%s", directory, *path));
    if (**path == '/')
        return CUBE_OK;
    char working[PATH_MAX];
    if (!getcwd(working, sizeof working))
        return file_failure(error, CUBE_ERROR_MODEL, *path, "find the working directory");
    TRY_MEMORY(*path = arena_format(arena, "%s/%s", working, *path));
    return CUBE_OK;
}

/* A spec lives in an arena, which cannot hold a reference to a JSON value. So it keeps the text. */
static cube_status keep_json(json_t *object, const char *path_key, arena *arena, source_spec *spec)
{
    if (json_object_set_new(object, path_key, json_string_nocheck(spec->path)) != 0)
        return CUBE_ERROR_MEMORY;
    TRY_MEMORY(spec->json = json_to_text(object, JSON_COMPACT, arena));
    return CUBE_OK;
}

static cube_status parse_object(json_t *object, const char *directory, arena *arena,
                                const source_spec **parsed, cube_error *error)
{
    const spec_form *form;
    TRY(find_form(object, &form, error));
    source_spec *spec;
    ALLOCATE(spec, arena, 1);
    *spec = (source_spec){.kind = form->kind, .path = ""};
    spec_parser parser = {object, arena, error};
    TRY(read_text(&parser, form->keys[0], &spec->path));
    TRY(read_text(&parser, "connection", &spec->connection));
    if (form->read)
        TRY(form->read(&parser, spec));
    if (spec->kind == &csv_source && is_parquet_path(spec->path)) /* a path alone is kept in that form */
        spec->kind = &parquet_source;
    TRY(source_make_absolute(directory, arena, &spec->path, error));
    if (!text_is_utf8(span_of(spec->path)))
        return FAIL(error, CUBE_ERROR_MODEL, "%s: the path is not UTF-8; rename it", spec->path);
    TRY(keep_json(object, form->keys[0], arena, spec));
    *parsed = spec;
    return CUBE_OK;
}

cube_status source_spec_parse(const json_t *json, const char *directory, arena *arena,
                              const source_spec **spec, cube_error *error)
{
    *spec = NULL;
    json_t *object =
        json_is_string(json) ? json_pack("{so}", "csv", json_deep_copy(json)) : json_deep_copy(json);
    TRY_MEMORY(object);
    cube_status status = parse_object(object, directory, arena, spec, error);
    json_decref(object);
    return status;
}

json_t *source_spec_to_json(const source_spec *spec)
{
    json_t *json;
    (void)json_from_text((span){spec->json, strlen(spec->json)}, &json, NULL);
    return json;
}

/* A query with a semicolon in it may not stand in parentheses. */
bool source_spec_takes_condition(const source_spec *spec)
{
    return spec->kind == &sqlite_source && !(spec->query && strchr(spec->query, ';'));
}

cube_status source_spec_narrow(const source_spec *spec, const char *condition, arena *arena,
                               const source_spec **narrowed)
{
    source_spec *copy;
    ALLOCATE(copy, arena, 1);
    *copy = *spec;
    copy->condition = condition;
    *narrowed = copy;
    return CUBE_OK;
}

bool source_spec_is_utf8(const source_spec *spec)
{
    return text_is_utf8((span){spec->path, strlen(spec->path)});
}
