/* `cube query` and `cube explain`. */
#include "commands.h"
#include "interrupt.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool write_plan(const cube_result *plan)
{
    for (size_t row = 0; row < cube_result_row_count(plan); row++) {
        cube_value line = cube_result_value(plan, row, 0);
        cli_lines_write(stdout, line.length ? line.text : "", line.length);
    }
    return cli_flush();
}

static bool write_answer(const cli_arguments *arguments, const cube_result *result)
{
    cli_format format = arguments->style.format;
    if (arguments->query.explain && (format == CLI_AUTOMATIC || format == CLI_TABLE))
        return write_plan(result);
    return cli_rows_write(&(cli_rows){.result = result, .end = cube_result_row_count(result)},
                          &arguments->style);
}

bool cli_answer(const cli_arguments *arguments, cube_store *store, cube_tables *tables, const char *sql)
{
    cube_result *result;
    cube_error error;
    cube_query_options options = arguments->query;
    options.tables = store ? tables : NULL;
    double start = cli_seconds();
    cube_status status =
        store ? cube_store_query(store, sql, &options, &result, &error)
              : cube_tables_query(tables, sql, &arguments->resources, &options, &result, &error);
    double seconds = cli_seconds() - start;
    if (!cli_succeeded(status, &error))
        return false;
    bool written = cli_interrupted() || write_answer(arguments, result);
    cube_plan plan = cube_result_plan(result);
    cube_result_free(result);
    if (arguments->timer)
        (void)fprintf(stderr, "Time: %.3f ms; rows read: %" PRIu64 ", cells read: %" PRIu64 "\n",
                      seconds * 1000, plan.rows_read, plan.cells_read);
    return written;
}

static bool answer_from_operands(const cli_arguments *arguments, const char *sql)
{
    cube_store *store = NULL;
    cube_tables *tables = NULL;
    bool opened = (arguments->operands.count == 1 || cli_store_open(arguments, true, &store)) &&
                  (!arguments->tables.count || cli_tables_open_for_query(arguments, &tables));
    cube_store_share_history(store);
    bool answered = opened && cli_answer(arguments, store, tables, sql);
    cube_tables_free(tables);
    cube_store_close(store);
    return answered;
}

/* Takes the names off the words of --named, which leaves their values as parameters. Free each name, and the
 * list, after a failure too. */
static bool split_names(cli_arguments *arguments, char ***names)
{
    cli_words *words = &arguments->named;
    *names = calloc(words->count + 1, sizeof **names);
    bool is_split = *names != NULL;
    for (size_t i = 0; is_split && i < words->count; i++) {
        size_t length = strcspn(words->items[i], "=");
        is_split = ((*names)[i] = strndup(words->items[i], length)) != NULL;
        words->items[i] += length + 1;
    }
    arguments->parameters = *words;
    arguments->query.parameter_names = (const char *const *)*names;
    return is_split || CLI_FAIL("out of memory");
}

static bool answer_with_parameters(cli_arguments arguments, const char *sql)
{
    cube_value *values = NULL;
    char **names = NULL;
    bool parsed = (!arguments.named.count || split_names(&arguments, &names)) &&
                  cli_parameters_parse(&arguments, &values);
    arguments.query.parameters = values;
    arguments.query.parameter_count = arguments.parameters.count;
    bool answered =
        parsed && cli_scope_parse(&arguments, &arguments.query) && answer_from_operands(&arguments, sql);
    cli_scope_free(&arguments.query);
    for (char **name = names; name && *name; name++)
        free(*name);
    free(names);
    free(values);
    return answered;
}

/* SQL holds no NUL, so reading up to one reads it all. */
static bool read_input(char **sql)
{
    size_t capacity = 0;
    ssize_t length = getdelim(sql, &capacity, '\0', stdin);
    if (length < 0 && feof(stdin))
        return CLI_FAIL("standard input is empty; it should hold the SQL");
    if (length < 0 || ferror(stdin))
        return CLI_FAIL("cannot read standard input: %s", strerror(errno));
    return (*sql)[length - 1] != '\0' || CLI_FAIL("standard input holds a NUL byte; save the SQL as UTF-8");
}

int cli_query(const cli_arguments *arguments)
{
    const char *sql = arguments->operands.items[arguments->operands.count - 1];
    if (arguments->parameters.count && arguments->named.count)
        return CLI_MISUSE(arguments->command,
                          "give --param for each ?, or --named for each :NAME, and not both");
    if (arguments->operands.count == 1 && arguments->scope.count + arguments->any_scope.count)
        return CLI_MISUSE(arguments->command, "--scope confines a store's cubes; give STORE before the SQL");
    if (arguments->operands.count == 1 && access(sql, F_OK) == 0)
        return CLI_MISUSE(arguments->command,
                          "the SQL is missing after \"%s\"; give it, or - for standard input", sql);
    if (strcmp(sql, "-") != 0)
        return cli_exit_status(answer_with_parameters(*arguments, sql));
    char *input = NULL;
    bool answered = read_input(&input) && answer_with_parameters(*arguments, input);
    free(input);
    return cli_exit_status(answered);
}

int cli_explain(const cli_arguments *arguments)
{
    cli_arguments explaining = *arguments;
    explaining.query.explain = true;
    return cli_query(&explaining);
}
