/* The subcommands, and the work that they share with the shell. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "arguments.h"
#include "terminal.h"

/* Each is given a number of operands that its entry in cli.c allows, and returns an exit status. */
int cli_init(const cli_arguments *arguments);
int cli_plan(const cli_arguments *arguments);
int cli_advise(const cli_arguments *arguments);
int cli_job(const cli_arguments *arguments);
int cli_resume(const cli_arguments *arguments);
int cli_discard(const cli_arguments *arguments);
int cli_create(const cli_arguments *arguments);
int cli_enable(const cli_arguments *arguments);
int cli_disable(const cli_arguments *arguments);
int cli_clone(const cli_arguments *arguments);
int cli_drop(const cli_arguments *arguments);
int cli_vacuum(const cli_arguments *arguments);
int cli_backup(const cli_arguments *arguments);
int cli_query(const cli_arguments *arguments);
int cli_explain(const cli_arguments *arguments);
int cli_shell(const cli_arguments *arguments);
int cli_list(const cli_arguments *arguments);
int cli_describe(const cli_arguments *arguments);
int cli_history(const cli_arguments *arguments);
int cli_check(const cli_arguments *arguments);
int cli_save(const cli_arguments *arguments);
int cli_saved(const cli_arguments *arguments);
int cli_forget(const cli_arguments *arguments);
int cli_ask(const cli_arguments *arguments);
int cli_recall(const cli_arguments *arguments);
int cli_switch(const cli_arguments *arguments);
int cli_users(const cli_arguments *arguments);
int cli_login(const cli_arguments *arguments);
int cli_rescope(const cli_arguments *arguments);
int cli_outbox(const cli_arguments *arguments);
int cli_post(const cli_arguments *arguments);
int cli_send(const cli_arguments *arguments);
int cli_confirm(const cli_arguments *arguments);
int cli_tick(const cli_arguments *arguments);
int cli_workflow(const cli_arguments *arguments);
int cli_list_workflows(const cli_arguments *arguments);

static inline int cli_exit_status(bool succeeded)
{
    return succeeded ? 0 : CLI_EXIT_FAILURE;
}

/* inputs.c */

/* Opens the store that the first operand names. */
bool cli_store_open(const cli_arguments *arguments, bool read_only, cube_store **store);

/* The same for writing, but a mistyped path makes no new store. */
bool cli_store_open_existing(const cli_arguments *arguments, cube_store **store);

/* The same, creating the store, and the cube of the model that the second operand names. Free both after a
 * failure too. */
bool cli_store_open_with_model(const cli_arguments *arguments, bool exist_ok, cube_store **store,
                               cube_model **model);

/* Gathers each --table. Free the tables after a failure too. */
bool cli_tables_open(const cli_arguments *arguments, cube_tables **tables);

/* The same for a query, which reads Parquet with or without a store. */
bool cli_tables_open_for_query(const cli_arguments *arguments, cube_tables **tables);

/* Gives a --param the type that it is spelt as. Text points into `word`. */
bool cli_parameter_parse(const char *word, cube_value *value);

/* The value of each --param. Free the array after a failure too. */
bool cli_parameters_parse(const cli_arguments *arguments, cube_value **values);

/* Sets the scope of the options from each --scope and --scope-any. Free it after a failure too. */
bool cli_scope_parse(const cli_arguments *arguments, cube_query_options *options);
void cli_scope_free(cube_query_options *options);

/* run.c */

/* Runs the job to its end, with a bar on a terminal. Ctrl-C and --timeout cancel it. */
bool cli_job_run(const cli_arguments *arguments, cube_job *job, int64_t *id);

/* The same for the command `check`, `vacuum` or `backup`, on a whole store. */
bool cli_upkeep_run(const cli_arguments *arguments, cube_store *store);

/* What a job did, as in "Built", "sales", " from". The link leads to the job's rows; NULL leaves them out. */
typedef struct cli_sentence {
    const char *verb;
    const char *object;
    const char *link;
} cli_sentence;

/* Writes the job's record if a format is named, and otherwise the sentence, which may be NULL. */
bool cli_job_report(cube_store *store, int64_t id, const cli_sentence *sentence, const cli_style *style);

/* query.c */

/* Runs the SQL on the store and the tables, either of which may be NULL, and writes the answer or the plan.
 */
bool cli_answer(const cli_arguments *arguments, cube_store *store, cube_tables *tables, const char *sql);

/* history.c */

/* From --since, --until, --user and --min-seconds. */
bool cli_history_filter_parse(const cli_arguments *arguments, cube_history_filter *filter);

/* listing.c */

/* A copy of `named` or, if that is NULL, of the name of the store's only cube. Free it after a failure too.
 */
bool cli_cube_choose(cube_store *store, const char *named, char **cube);

/* Writes a result that one of the cube_store_list calls gave. */
bool cli_records_write(const cube_result *records, const cli_style *style);

/* `kind` is "cubes", "segments", "cuboids" or "jobs". `cube` may be NULL in a store that has only one. */
bool cli_listing_write(cube_store *store, const char *kind, const char *cube, const cli_style *style);

#endif
