#include "source/variables.h"

#include "base/name.h"
#include "column/value.h"
#include "sql/lexer.h"

#include <string.h>

size_t variable_name_length(const char *text)
{
    return *text >= '0' && *text <= '9'
               ? 0
               : strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

cube_status variables_find(const variable_list *variables, const char *name, cube_value *value,
                           cube_error *error)
{
    if (!variables)
        return FAIL(error, CUBE_ERROR_QUERY, "the query has the variable :%.200s, which only a workflow sets",
                    name);
    suggestion nearest = {.wanted = name};
    for (size_t i = 0; i < variables->count; i++) {
        *value = variables->items[i].value;
        if (name_equal(variables->items[i].name, name))
            return CUBE_OK;
        suggestion_consider(&nearest, variables->items[i].name);
    }
    error_set(error, CUBE_ERROR_QUERY, "%s \"%.200s\"",
              variables->are_parameters ? "the query was given no parameter" : "the workflow has no variable",
              name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_QUERY;
}

/* Spaces fill the rest of each name, so that errors point to the right place. */
cube_status variables_bind_sql(const variable_list *variables, arena *arena, const char **sql,
                               const cube_value **values, size_t *count, cube_error *error)
{
    char *text = arena_copy_text(arena, *sql, strlen(*sql));
    TRY_MEMORY(*sql = text);
    cube_value *bound = NULL;
    *count = 0;
    sql_token token;
    for (lexer_read(text, 0, &token); token.kind != TOKEN_EOF; lexer_read(text, token.end, &token)) {
        if (token.kind != TOKEN_INVALID)
            continue;
        char *place = text + token.start;
        size_t length = *place == ':' ? variable_name_length(place + 1) : 0;
        if (!length)
            break;
        const char *name = arena_copy_text(arena, place + 1, length);
        TRY_MEMORY(name);
        APPEND(bound, *count, arena, (cube_value){0});
        TRY(variables_find(variables, name, &bound[*count - 1], error));
        memset(place + 1, ' ', length);
        *place = '?';
        token.end = token.start + 1;
    }
    *values = bound;
    return CUBE_OK;
}

static int bind_one(sqlite3_stmt *statement, int number, const cube_value *value)
{
    if (value->type == CUBE_NULL)
        return sqlite3_bind_null(statement, number);
    if (value->type == CUBE_FLOAT)
        return sqlite3_bind_double(statement, number, value->real);
    if (value->type == CUBE_DECIMAL || value->carry)
        return sqlite3_bind_double(
            statement, number,
            decimal_to_float(wide_join(value->integer, value->carry), (unsigned)value->scale));
    if (value->type == CUBE_INT || value->type == CUBE_BOOL)
        return sqlite3_bind_int64(statement, number, value->integer);
    char buffer[VALUE_TEXT_SIZE];
    span text = value_format(value, buffer);
    return sqlite3_bind_text64(statement, number, text.length ? text.data : "", text.length, SQLITE_TRANSIENT,
                               SQLITE_UTF8);
}

cube_status variables_bind_sqlite(const variable_list *variables, sqlite3_stmt *statement, cube_error *error)
{
    for (int number = 1; number <= sqlite3_bind_parameter_count(statement); number++) {
        const char *name = sqlite3_bind_parameter_name(statement, number);
        if (!name || *name != ':')
            return FAIL(
                error, CUBE_ERROR_QUERY,
                "\"query\" must be one SELECT with no parameters but a workflow's variables, as :name");
        cube_value value;
        TRY(variables_find(variables, name + 1, &value, error));
        TRY_MEMORY(bind_one(statement, number, &value) == SQLITE_OK);
    }
    return CUBE_OK;
}
