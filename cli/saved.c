/* The commands for what users have saved, and for the switches of the tasks that run it. */
#include "commands.h"

#include <stdlib.h>
#include <string.h>

/* `operands` are those after the store, and then NULL. It may give rows to write. */
typedef cube_status (*saved_action)(cube_store *store, const char *const *operands,
                                    const cube_query_options *options, cube_result **rows, cube_error *error);

typedef enum action_kind {
    CHANGES,
    LISTS,
    ANSWERS
} action_kind;

static bool write_rows(const cli_arguments *arguments, action_kind kind, const cube_result *rows)
{
    if (kind == ANSWERS && !rows)
        return CLI_FAIL("the question has no answer yet; a \"questions\" task of a workflow asks it");
    if (kind == ANSWERS)
        return cli_rows_write(&(cli_rows){.result = rows, .end = cube_result_row_count(rows)},
                              &arguments->style);
    return kind == CHANGES || cli_records_write(rows, &arguments->style);
}

static int perform(const cli_arguments *arguments, action_kind kind, saved_action action)
{
    cube_store *store = NULL;
    cube_value *parameters = NULL;
    cube_result *rows = NULL;
    cube_query_options options = arguments->query;
    cube_error error;
    bool done = cli_scope_parse(arguments, &options) && cli_parameters_parse(arguments, &parameters) &&
                (kind == CHANGES ? cli_store_open_existing(arguments, &store)
                                 : cli_store_open(arguments, true, &store));
    options.parameters = parameters;
    options.parameter_count = arguments->parameters.count;
    done = done &&
           cli_succeeded(action(store, arguments->operands.items + 1, &options, &rows, &error), &error) &&
           write_rows(arguments, kind, rows);
    cube_result_free(rows);
    cube_store_close(store);
    free(parameters);
    cli_scope_free(&options);
    return cli_exit_status(done);
}

/* NULL if memory ran out. */
static char *define_by_sql(const char *sql)
{
    char *json = malloc(strlen("{\"sql\":\"\"}") + strlen("\\u0000") * strlen(sql) + 1);
    if (!json)
        return NULL;
    char *next = stpcpy(json, "{\"sql\":\"");
    for (; *sql; sql++) {
        bool is_escaped = (unsigned char)*sql < ' ' || *sql == '"' || *sql == '\\';
        next += is_escaped ? sprintf(next, "\\u%04x", (unsigned char)*sql) : sprintf(next, "%c", *sql);
    }
    (void)stpcpy(next, "\"}");
    return json;
}

static cube_status save(cube_store *store, const char *const *operands, const cube_query_options *options,
                        cube_result **rows, cube_error *error)
{
    (void)rows;
    cube_user owner = {operands[0], options->scope, options->scope_count};
    const char *given = operands[3];
    char *json = given[strspn(given, " \t\r\n")] == '{' ? strdup(given) : define_by_sql(given);
    *error = (cube_error){CUBE_ERROR_MEMORY, "out of memory"};
    cube_status status =
        json ? cube_saved_put(store, &owner, operands[1], operands[2], json, error) : error->status;
    free(json);
    return status;
}

int cli_save(const cli_arguments *arguments)
{
    return perform(arguments, CHANGES, save);
}

static cube_status list_items(cube_store *store, const char *const *operands,
                              const cube_query_options *options, cube_result **rows, cube_error *error)
{
    (void)options;
    return cube_saved_list(store, operands[0], operands[0] ? operands[1] : NULL, rows, error);
}

int cli_saved(const cli_arguments *arguments)
{
    return perform(arguments, LISTS, list_items);
}

static cube_status forget(cube_store *store, const char *const *operands, const cube_query_options *options,
                          cube_result **rows, cube_error *error)
{
    (void)options, (void)rows;
    return operands[1] ? cube_saved_drop(store, operands[0], operands[1], operands[2], error)
                       : cube_user_drop(store, operands[0], error);
}

int cli_forget(const cli_arguments *arguments)
{
    if (arguments->operands.count == 3)
        return CLI_MISUSE(arguments->command, "NAME is missing after KIND");
    return perform(arguments, CHANGES, forget);
}

static cube_status ask(cube_store *store, const char *const *operands, const cube_query_options *options,
                       cube_result **rows, cube_error *error)
{
    cube_store_share_history(store);
    return cube_saved_run(store, operands[0], operands[1], options, rows, error);
}

int cli_ask(const cli_arguments *arguments)
{
    return perform(arguments, ANSWERS, ask);
}

static cube_status recall(cube_store *store, const char *const *operands, const cube_query_options *options,
                          cube_result **rows, cube_error *error)
{
    return cube_saved_answer(store, &(cube_user){operands[0], options->scope, options->scope_count},
                             operands[1], rows, error);
}

int cli_recall(const cli_arguments *arguments)
{
    return perform(arguments, ANSWERS, recall);
}

static cube_status use_switches(cube_store *store, const char *const *operands,
                                const cube_query_options *options, cube_result **rows, cube_error *error)
{
    (void)options;
    if (!operands[0])
        return cube_store_list_task_switches(store, rows, error);
    bool enabled = strcmp(operands[0], "on") == 0;
    return operands[2] ? cube_saved_switch(store, operands[1], operands[2], operands[3], enabled, error)
                       : cube_store_switch_task(store, operands[1], enabled, error);
}

int cli_switch(const cli_arguments *arguments)
{
    const char *position = arguments->operands.items[1];
    if (position &&
        (arguments->operands.count % 2 == 0 || (strcmp(position, "on") != 0 && strcmp(position, "off") != 0)))
        return CLI_MISUSE(arguments->command, "after STORE give on or off, and then TASK or USER KIND NAME");
    return perform(arguments, position ? CHANGES : LISTS, use_switches);
}

static cube_status list_users(cube_store *store, const char *const *operands,
                              const cube_query_options *options, cube_result **rows, cube_error *error)
{
    (void)operands, (void)options;
    return cube_user_list(store, rows, error);
}

int cli_users(const cli_arguments *arguments)
{
    return perform(arguments, LISTS, list_users);
}

static cube_status log_in(cube_store *store, const char *const *operands, const cube_query_options *options,
                          cube_result **rows, cube_error *error)
{
    (void)options, (void)rows;
    return cube_user_log_in(store, operands[0], error);
}

int cli_login(const cli_arguments *arguments)
{
    return perform(arguments, CHANGES, log_in);
}

static cube_status rescope(cube_store *store, const char *const *operands, const cube_query_options *options,
                           cube_result **rows, cube_error *error)
{
    (void)rows;
    return cube_user_set_scope(store, &(cube_user){operands[0], options->scope, options->scope_count}, error);
}

int cli_rescope(const cli_arguments *arguments)
{
    return perform(arguments, CHANGES, rescope);
}
