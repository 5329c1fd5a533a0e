/* `cube plan` and `cube advise`. */
#include "commands.h"
#include "interrupt.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>

/* Returns an exit status. */
static int check_format(const cli_arguments *arguments)
{
    return arguments->style.format == CLI_CSV || arguments->style.format == CLI_SPREADSHEET
               ? CLI_MISUSE(arguments->command, "\"%s\" writes text or --json, and no CSV",
                            arguments->command)
               : 0;
}

static void write_report(const cli_arguments *arguments, const char *json, const char *text)
{
    if (arguments->style.format == CLI_JSON)
        (void)puts(json);
    else
        cli_lines_write(stdout, text, strlen(text) - 1);
}

static bool is_wanted(void *context, const cube_progress *progress)
{
    (void)context;
    (void)progress;
    return !cli_interrupted();
}

/* Ctrl-C is caught, so that the rows which the plan has written are removed. */
int cli_plan(const cli_arguments *arguments)
{
    int status = check_format(arguments);
    if (status)
        return status;
    cube_model *model = NULL;
    cube_tables *tables = NULL;
    cube_build_plan *plan = NULL;
    cube_error error;
    cube_plan_options options = CUBE_PLAN_OPTIONS_INIT;
    options.progress = is_wanted;
    options.read_parquet = arguments->parquet;
    cli_interrupt_catch(NULL);
    bool done =
        cli_succeeded(cube_model_read(arguments->operands.items[0], &model, &error), &error) &&
        cli_tables_open(arguments, &tables) &&
        cli_succeeded(cube_model_plan(model, tables, &arguments->resources, &options, &plan, &error), &error);
    if (done)
        write_report(arguments, cube_build_plan_json(plan), cube_build_plan_text(plan));
    cube_build_plan_free(plan);
    cube_tables_free(tables);
    cube_model_free(model);
    return cli_exit_status(done);
}

static bool ask_advice(const cli_arguments *arguments, cube_store *store, const char *cube,
                       cube_advice **advice)
{
    cube_history_filter filter;
    cube_advice_options options = CUBE_ADVICE_OPTIONS_INIT;
    cube_error error;
    options.queries = arguments->queries.items;
    options.filter = &filter;
    options.ignores_history = arguments->no_history;
    options.budget = arguments->has_budget ? (int64_t)arguments->budget : options.budget;
    return cli_history_filter_parse(arguments, &filter) &&
           cli_succeeded(cube_store_advise(store, cube, &options, advice, &error), &error);
}

static bool apply_advice(const cli_arguments *arguments, cube_store *store, const char *cube,
                         const cube_advice *advice)
{
    cube_job *job;
    cube_error error;
    if (!cli_succeeded(cube_job_create_advised(store, advice, !arguments->replace, &job, &error), &error))
        return false;
    int64_t id;
    bool done = cli_flush() && cli_job_run(arguments, job, &id);
    cube_job_free(job);
    if (!done || arguments->style.format == CLI_JSON || arguments->shows_model)
        return done;
    (void)putchar('\n');
    return cli_job_report(store, id, &(cli_sentence){"Altered", .object = cube}, &(cli_style){0});
}

int cli_advise(const cli_arguments *arguments)
{
    int status = check_format(arguments);
    if (status)
        return status;
    if (arguments->replace && !arguments->apply && !arguments->shows_model)
        return CLI_MISUSE(arguments->command, "--replace goes with --apply or --show-model");
    cube_store *store;
    char *cube = NULL;
    cube_advice *advice = NULL;
    bool done = (arguments->apply ? cli_store_open_existing(arguments, &store)
                                  : cli_store_open(arguments, true, &store)) &&
                cli_cube_choose(store, arguments->operands.items[1], &cube) &&
                ask_advice(arguments, store, cube, &advice);
    if (done && arguments->shows_model)
        (void)puts(cube_model_json(cube_advice_model(advice, !arguments->replace)));
    else if (done)
        write_report(arguments, cube_advice_json(advice), cube_advice_text(advice));
    done = done && (!arguments->apply || apply_advice(arguments, store, cube, advice));
    cube_advice_free(advice);
    free(cube);
    cube_store_close(store);
    return cli_exit_status(done);
}
