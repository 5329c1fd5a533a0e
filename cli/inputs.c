/* From words on the command line to the library's stores, tables and values. */
#include "commands.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef cube_status (*assigner)(void *target, const char *name, const char *value, cube_error *error);

/* Each word is NAME=VALUE. */
static bool assign_all(const cli_words *words, assigner assign, void *target)
{
    for (const char **word = words->items; word < words->items + words->count; word++) {
        size_t length = strcspn(*word, "=");
        char *name = strndup(*word, length);
        if (!name)
            return CLI_FAIL("out of memory");
        cube_error error;
        cube_status status = assign(target, name, *word + length + 1, &error);
        free(name);
        if (!cli_succeeded(status, &error))
            return false;
    }
    return true;
}

static cube_status connect_store(void *store, const char *name, const char *path, cube_error *error)
{
    return cube_store_set_connection(store, name, path, error);
}

static cube_status connect_tables(void *tables, const char *name, const char *path, cube_error *error)
{
    return cube_tables_set_connection(tables, name, path, error);
}

static cube_status add_table(void *tables, const char *name, const char *source, cube_error *error)
{
    return cube_tables_add_source(tables, name, source, error);
}

bool cli_store_open(const cli_arguments *arguments, bool read_only, cube_store **store)
{
    cube_options options = arguments->resources;
    options.read_only = read_only;
    cube_error error;
    return cli_succeeded(cube_store_open(arguments->operands.items[0], &options, store, &error), &error) &&
           (!arguments->parquet ||
            cli_succeeded(cube_store_set_parquet_reader(*store, arguments->parquet, NULL, &error), &error)) &&
           assign_all(&arguments->connections, connect_store, *store);
}

bool cli_store_open_existing(const cli_arguments *arguments, cube_store **store)
{
    if (!cli_store_open(arguments, true, store))
        return false;
    cube_store_close(*store);
    return cli_store_open(arguments, false, store);
}

/* The model is read first, so that a bad one leaves no new store behind. */
bool cli_store_open_with_model(const cli_arguments *arguments, bool exist_ok, cube_store **store,
                               cube_model **model)
{
    cube_error error;
    return cli_succeeded(cube_model_read(arguments->operands.items[1], model, &error), &error) &&
           cli_store_open(arguments, false, store) &&
           cli_succeeded(cube_store_create_cube(*store, *model, exist_ok, &error), &error);
}

static bool is_parquet(const char *source)
{
    const char *ending = strrchr(source, '.');
    return ending && (strcasecmp(ending, ".parquet") == 0 || strcasecmp(ending, ".pq") == 0);
}

typedef struct plain_tables {
    cube_tables *tables;
    cube_parquet_reader parquet;
} plain_tables;

/* Only a store takes a reader of Parquet, so here the files become a stream. */
static cube_status add_plain_table(void *context, const char *name, const char *source, cube_error *error)
{
    const plain_tables *plain = context;
    if (!plain->parquet || !is_parquet(source))
        return add_table(plain->tables, name, source, error);
    struct ArrowArrayStream stream;
    *error = (cube_error){CUBE_ERROR_SOURCE, "the reader of Parquet failed"};
    cube_status status = plain->parquet(NULL, source, &stream, error);
    return status == CUBE_OK ? cube_tables_add_stream(plain->tables, name, &stream, error) : status;
}

bool cli_tables_open_for_query(const cli_arguments *arguments, cube_tables **tables)
{
    cli_arguments without = *arguments;
    without.tables.count = 0;
    return cli_tables_open(&without, tables) &&
           assign_all(&arguments->tables, add_plain_table, &(plain_tables){*tables, arguments->parquet});
}

bool cli_tables_open(const cli_arguments *arguments, cube_tables **tables)
{
    cube_error error;
    return cli_succeeded(cube_tables_create(tables, &error), &error) &&
           assign_all(&arguments->tables, add_table, *tables) &&
           assign_all(&arguments->connections, connect_tables, *tables);
}

/* Gives what follows one or more digits, or NULL. */
static const char *skip_digits(const char *text)
{
    size_t count = strspn(text, "0123456789");
    return count ? text + count : NULL;
}

/* A leading zero marks a code, such as 007, and not a number. */
static bool is_number(const char *word)
{
    const char *digits = word + (*word == '-');
    const char *rest = digits[0] == '0' ? digits + 1 : skip_digits(digits);
    if (rest && *rest == '.')
        rest = skip_digits(rest + 1);
    if (rest && (*rest == 'e' || *rest == 'E'))
        rest = skip_digits(rest + 1 + (rest[1] == '-' || rest[1] == '+'));
    return rest && !*rest;
}

/* In the shape, 9 stands for any digit. */
static bool starts_like(const char *word, const char *shape)
{
    for (; *shape; shape++, word++)
        if (*shape == '9' ? !isdigit((unsigned char)*word) : *word != *shape)
            return false;
    return true;
}

static const char *time_type(const char *word)
{
    size_t length = strlen(word);
    if (!starts_like(word, "9999-99-99") || strspn(word, "0123456789-+:. TZ") != length)
        return NULL;
    const char *rest = word + strlen("9999-99-99");
    if (starts_like(rest, " 99:99") || starts_like(rest, "T99:99"))
        return "timestamp";
    return *rest ? NULL : "date";
}

/* The engine reads the value, so that it means just what the same literal means in SQL. The word has been
 * seen to hold nothing but a literal's characters. */
static bool evaluate(const char *word, const char *type, cube_value *value)
{
    char *sql;
    if ((type ? asprintf(&sql, "SELECT CAST('%s' AS %s)", word, type) : asprintf(&sql, "SELECT %s", word)) <
        0)
        return CLI_FAIL("out of memory");
    cube_result *result;
    cube_error error;
    cube_status status = cube_tables_query(NULL, sql, NULL, NULL, &result, &error);
    free(sql);
    if (status != CUBE_OK)
        return CLI_FAIL("--param %s (to pass it as text, put it in single quotes): %s", word, error.message);
    *value = cube_result_value(result, 0, 0);
    cube_result_free(result);
    return true;
}

bool cli_parameter_parse(const char *word, cube_value *value)
{
    const char *type = time_type(word);
    if (type || is_number(word) || strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0 ||
        strcasecmp(word, "null") == 0)
        return evaluate(word, type, value);
    size_t length = strlen(word);
    size_t quote = length >= 2 && word[0] == '\'' && word[length - 1] == '\'';
    *value = (cube_value){.type = CUBE_TEXT, .text = word + quote, .length = length - 2 * quote};
    return true;
}

bool cli_parameters_parse(const cli_arguments *arguments, cube_value **values)
{
    *values = calloc(arguments->parameters.count + 1, sizeof **values);
    bool parsed = *values || CLI_FAIL("out of memory");
    for (size_t i = 0; parsed && i < arguments->parameters.count; i++)
        parsed = cli_parameter_parse(arguments->parameters.items[i], &(*values)[i]);
    return parsed;
}

/* The value joins an entry of its column from `first_to_join` on, or else starts one with room for `most`. */
static bool add_to_scope(const char *word, size_t first_to_join, size_t most, cube_query_options *options)
{
    size_t length = strcspn(word, "=");
    cube_scope *entry = (cube_scope *)options->scope + first_to_join;
    while (entry->column && (strncasecmp(entry->column, word, length) != 0 || entry->column[length]))
        entry++;
    if (!entry->column) {
        *entry = (cube_scope){strndup(word, length), calloc(most, sizeof(cube_value)), 0};
        options->scope_count++;
    }
    if (!entry->column || !entry->values)
        return CLI_FAIL("out of memory");
    return cli_parameter_parse(word + length + 1, (cube_value *)&entry->values[entry->value_count++]);
}

bool cli_scope_parse(const cli_arguments *arguments, cube_query_options *options)
{
    const cli_words *all = &arguments->scope;
    const cli_words *any = &arguments->any_scope;
    options->scope = calloc(all->count + any->count + 1, sizeof *options->scope);
    bool parsed = options->scope || CLI_FAIL("out of memory");
    for (size_t i = 0; parsed && i < all->count; i++)
        parsed = add_to_scope(all->items[i], i, 1, options);
    for (size_t i = 0; parsed && i < any->count; i++)
        parsed = add_to_scope(any->items[i], all->count, any->count, options);
    return parsed;
}

void cli_scope_free(cube_query_options *options)
{
    for (size_t i = 0; i < options->scope_count; i++) {
        free((void *)options->scope[i].column);
        free((void *)options->scope[i].values);
    }
    free((void *)options->scope);
}
