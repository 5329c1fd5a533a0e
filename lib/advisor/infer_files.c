/* From the paths that a user names to tables. */
#include "advisor/inference.h"

#include "base/file.h"
#include "base/json.h"
#include "base/name.h"
#include "column/load.h"
#include "column/scanner.h"
#include "source/kind.h"
#include "source/paths.h"
#include "source/spec.h"
#include "source/text_file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    COMPARED_BYTES = 16 << 10
};

static const char *const text_patterns[] = {"*.csv", "*.tsv", "*.tbl", "*.csv.gz", "*.tsv.gz"};
static const char *const parquet_patterns[] = {"*.parquet", "*.pq"};
static const char *const database_patterns[] = {"*.db", "*.sqlite", "*.sqlite3"};

/* The pattern that the path fits, or NULL. */
static const char *fitting(const char *path, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], path, FNM_CASEFOLD) == 0)
            return patterns[i];
    return NULL;
}

#define FITTING(path, patterns) fitting(path, patterns, COUNT_OF(patterns))

/* Of a file that holds one table. */
static const char *table_pattern(const char *path)
{
    const char *pattern = FITTING(path, text_patterns);
    return pattern ? pattern : FITTING(path, parquet_patterns);
}

/* The same, of a file in a folder. There, what cannot be read is passed over. */
static const char *readable_pattern(const inference *inference, const char *path)
{
    return inference->options->read_parquet ? table_pattern(path) : FITTING(path, text_patterns);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A file's name up to its extensions, or else its folder's, as a name that needs no quotes. */
static cube_status name_table(const char *path, arena *arena, const char **name)
{
    const char *own = file_name(path);
    const char *pattern = table_pattern(own);
    const char *dot = strrchr(own, '.');
    const char *end = pattern ? own + strlen(own) - strlen(pattern + 1) : dot ? dot : own + strlen(own);
    char *made = arena_zeroed(arena, (size_t)(end - own) + 1, 1);
    TRY_MEMORY(made);
    size_t length = 0;
    for (const char *at = own; at < end && *at != '['; at++) {
        if ((*at & 0x80) || isalnum((unsigned char)*at))
            made[length++] = *at;
        else if (length && made[length - 1] != '_')
            made[length++] = '_';
    }
    if (length && made[length - 1] == '_')
        made[--length] = '\0';
    *name = length ? made : "data";
    if (length || own == path)
        return CUBE_OK;
    const char *folder = arena_copy_text(arena, path, (size_t)(own - path) - 1);
    return folder ? name_table(folder, arena, name) : CUBE_ERROR_MEMORY;
}

/* Takes the JSON. */
static cube_status parse_spec(workspace *work, json_t *json, const source_spec **spec)
{
    cube_status status =
        json ? source_spec_parse(json, NULL, work->arena, spec, work->error) : CUBE_ERROR_MEMORY;
    json_decref(json);
    return status;
}

static cube_status add_input(inference *inference, const char *name, const source_spec *spec)
{
    for (table_input *each = inference->inputs; each < inference->inputs + inference->input_count; each++) {
        if (!name_equal(each->name, name))
            continue;
        if (each->is_handed || strcmp(each->spec->json, spec->json) == 0)
            return CUBE_OK;
        if ((each->spec->kind == &parquet_source) != (spec->kind == &parquet_source)) {
            const source_spec *other = spec->kind == &parquet_source ? each->spec : spec;
            each->spec = spec->kind == &parquet_source ? spec : each->spec;
            NOTE(inference, "Took the table %s from %s, and not from %s.", name, each->spec->path,
                 other->path);
            return CUBE_OK;
        }
        return FAIL(inference->work->error, CUBE_ERROR_SOURCE,
                    "%s and %s would both be the table \"%s\"; pass one of them as a table of another name",
                    each->spec->path, spec->path, name);
    }
    APPEND(inference->inputs, inference->input_count, inference->work->arena,
           (table_input){name, spec, false});
    return CUBE_OK;
}

static cube_status add_table_files(inference *inference, const char *pattern)
{
    workspace *work = inference->work;
    const char *options =
        inference->options->csv && !FITTING(pattern, parquet_patterns) ? inference->options->csv : "{}";
    const char *name;
    const source_spec *spec;
    json_t *given;
    TRY(name_table(pattern, work->arena, &name));
    if (json_from_text(span_of(options), &given, NULL) == CUBE_ERROR_MEMORY)
        return CUBE_ERROR_MEMORY;
    bool is_object = json_is_object(given);
    json_t *json = json_with(json_object(), "csv", json_string_nocheck(pattern));
    cube_status status = json_object_update_missing(json, given) == 0 ? CUBE_OK : CUBE_ERROR_MEMORY;
    json_decref(given);
    if (status != CUBE_OK)
        json_decref(json);
    if (!is_object)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "csv: it must be a JSON object, such as {\"decimal\": \",\"}");
    TRY(status);
    TRY(parse_spec(work, json, &spec));
    return add_input(inference, name, spec);
}

static json_t *database_source(const char *path, const char *key, const char *value)
{
    return json_with(json_with(json_object(), "sqlite", json_string_nocheck(path)), key,
                     json_string_nocheck(value));
}

static cube_status add_database_tables(inference *inference, const char *path, const table *names)
{
    for (const table_chunk *chunk = names->chunks; chunk < names->chunks + names->chunk_count; chunk++) {
        for (size_t row = 0; row < chunk->rows; row++) {
            cube_value value;
            const source_spec *spec;
            array_values(chunk->columns, type_of(CUBE_TEXT), row, 1, &value);
            char *name = arena_copy_text(inference->work->arena, value.text, value.length);
            TRY_MEMORY(name);
            TRY(parse_spec(inference->work, database_source(path, "table", name), &spec));
            for (char *dot = name; (dot = strchr(dot, '.'));)
                *dot = '_';
            TRY(add_input(inference, name, spec));
        }
    }
    return CUBE_OK;
}

static cube_status add_database(inference *inference, const char *path)
{
    static const char listing[] =
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name";
    workspace *work = inference->work;
    const source_spec *spec;
    source *source;
    table names = {0};
    TRY(parse_spec(work, database_source(path, "query", listing), &spec));
    TRY(source_open_spec(spec, NULL, work->runtime, &source, work->error));
    cube_status status = source_read(source, SIZE_MAX, work->runtime, &names, work->error);
    source_close(source);
    if (status == CUBE_OK)
        status = add_database_tables(inference, path, &names);
    table_free(&names);
    return status;
}

static cube_status read_entries(DIR *folder, const char *path, arena *arena, words *entries)
{
    for (const struct dirent *entry;
         (entry = readdir(folder));) { /* NOLINT(concurrency-mt-unsafe): its own */
        if (entry->d_name[0] == '.')
            continue;
        const char *joined = arena_format(arena, "%s%s%s", path, *file_name(path) ? "/" : "", entry->d_name);
        TRY_MEMORY(joined);
        APPEND(entries->items, entries->count, arena, joined);
    }
    paths_sort(entries->items, entries->count);
    return CUBE_OK;
}

static cube_status list_folder(workspace *work, const char *path, words *entries)
{
    *entries = (words){0};
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOMEM ? CUBE_ERROR_MEMORY
                               : file_failure(work->error, CUBE_ERROR_SOURCE, path, "list");
    cube_status status = read_entries(folder, path, work->arena, entries);
    (void)closedir(folder);
    return status;
}

/* "sales_2026-01.csv" gives "sales_[0-9]*.csv". NULL unless the name ends in such a number. */
static cube_status series_pattern(const char *path, arena *arena, const char **pattern)
{
    const char *own = file_name(path);
    const char *extension = table_pattern(own);
    const char *digits = own + strcspn(own, "0123456789");
    const char *end = extension ? own + strlen(own) - strlen(extension + 1) : own;
    *pattern = NULL;
    if (digits < end && digits + strspn(digits, "0123456789-_. QWqw") >= end && !strpbrk(own, "*?["))
        TRY_MEMORY(*pattern = arena_format(arena, "%.*s[0-9]*%s", (int)(digits - path), path, end));
    return CUBE_OK;
}

/* Of a long line it takes only the start. */
static cube_status hash_first_line(workspace *work, const char *path, uint64_t *hash)
{
    text_file file;
    char start[COMPARED_BYTES + 1] = {0};
    cube_status status = text_file_open(&file, path, NULL, work->runtime, work->error);
    if (status == CUBE_OK)
        status = text_file_read(&file, 0, MIN(file.length, COMPARED_BYTES), start, work->error);
    text_file_close(&file);
    size_t length = strcspn(start, "\r\n");
    *hash = status == CUBE_OK && length ? XXH3_64bits(start, length) | 1 : 0;
    return status == CUBE_ERROR_SOURCE ? CUBE_OK : status;
}

static cube_status hash_parquet_names(workspace *work, const char *path, uint64_t *hash)
{
    const source_spec *spec;
    source *source = NULL;
    size_t count = 0;
    TRY(parse_spec(work, json_string_nocheck(path), &spec));
    cube_status status = source_open_spec(spec, NULL, work->runtime, &source, work->error);
    const field *fields = status == CUBE_OK ? source_fields(source, &count) : NULL;
    *hash = 0;
    for (size_t i = 0; i < count; i++)
        *hash = XXH3_64bits_withSeed(fields[i].name, strlen(fields[i].name), *hash) | 1;
    source_close(source);
    return status == CUBE_ERROR_SOURCE ? CUBE_OK : status;
}

static cube_status headers_agree(workspace *work, words paths, bool *agree)
{
    uint64_t hashes[2] = {0};
    *agree = true;
    for (size_t i = 0; *agree && i < paths.count; i++) {
        const char *path = paths.items[i];
        TRY((FITTING(path, parquet_patterns) ? hash_parquet_names : hash_first_line)(work, path,
                                                                                     &hashes[i > 0]));
        *agree = hashes[0] && hashes[0] == hashes[i > 0];
    }
    return CUBE_OK;
}

/* Numbered files with one header are one table, provided that their glob takes in no other file. */
static cube_status find_series(workspace *work, words sorted, size_t first, const char **pattern,
                               size_t *count)
{
    words matches;
    bool agree = false;
    TRY(series_pattern(sorted.items[first], work->arena, pattern));
    cube_status status = *pattern
                             ? paths_find(*pattern, work->arena, &matches.items, &matches.count, work->error)
                             : CUBE_ERROR_SOURCE;
    bool is_run = status == CUBE_OK && matches.count > 1 && matches.count <= sorted.count - first;
    for (size_t i = 0; is_run && i < matches.count; i++)
        is_run = strcmp(matches.items[i], sorted.items[first + i]) == 0;
    if (is_run)
        TRY(headers_agree(work, matches, &agree));
    *pattern = agree ? *pattern : sorted.items[first];
    *count = agree ? matches.count : 1;
    return status == CUBE_ERROR_MEMORY ? status : CUBE_OK;
}

static cube_status add_files(inference *inference, words files)
{
    paths_sort(files.items, files.count);
    for (size_t i = 0, count = 1; i < files.count; i += count) {
        const char *pattern;
        TRY(runtime_check(inference->work->runtime, inference->work->error));
        TRY(find_series(inference->work, files, i, &pattern, &count));
        TRY(FITTING(pattern, database_patterns) ? add_database(inference, pattern)
                                                : add_table_files(inference, pattern));
    }
    return CUBE_OK;
}

/* A folder within the folder is one table, of the files that are like its first. */
static cube_status find_inner_glob(const inference *inference, const char *path, const char **glob)
{
    workspace *work = inference->work;
    words entries;
    TRY(list_folder(work, path, &entries));
    for (size_t i = 0; !*glob && i < entries.count; i++) {
        const char *entry = entries.items[i];
        const char *pattern = readable_pattern(inference, entry);
        if (pattern)
            TRY_MEMORY(*glob = arena_format(work->arena, "%s/*%s", path,
                                            entry + strlen(entry) - strlen(pattern + 1)));
    }
    return CUBE_OK;
}

static cube_status gather_folder(inference *inference, const char *path, words *files)
{
    workspace *work = inference->work;
    words entries;
    TRY(list_folder(work, path, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        const char *found = NULL;
        if (is_folder(entry))
            TRY(find_inner_glob(inference, entry, &found));
        else if (readable_pattern(inference, entry) || FITTING(entry, database_patterns))
            found = entry;
        if (found)
            APPEND(files->items, files->count, work->arena, found);
    }
    return CUBE_OK;
}

cube_status infer_find_files(inference *inference)
{
    workspace *work = inference->work;
    words files = {0};
    for (const char *const *path = inference->options->paths; path && *path; path++) {
        words matches;
        struct stat status;
        if (is_folder(*path)) {
            TRY(gather_folder(inference, *path, &files));
            continue;
        }
        if (FITTING(*path, parquet_patterns) && !inference->options->read_parquet)
            return FAIL(work->error, CUBE_ERROR_SOURCE,
                        "%s: nothing here reads Parquet; use the Python package or its cube command, or set "
                        "read_parquet",
                        *path);
        TRY(paths_find(*path, work->arena, &matches.items, &matches.count, work->error));
        if (stat(matches.items[0], &status) != 0)
            return file_failure(work->error, CUBE_ERROR_SOURCE, *path, "open");
        APPEND(files.items, files.count, work->arena, *path);
    }
    return add_files(inference, files);
}
