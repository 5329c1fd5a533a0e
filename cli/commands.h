/* The subcommands, and the work that they share with the shell. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "arguments.h"
#include "terminal.h"

/* Each is given a number of operands that its entry in cli.c allows, and returns an exit status. */
int cli_build(const cli_arguments *arguments);
int cli_create(const cli_arguments *arguments);
int cli_query(const cli_arguments *arguments);
int cli_explain(const cli_arguments *arguments);
int cli_shell(const cli_arguments *arguments);
int cli_list(const cli_arguments *arguments);
int cli_check(const cli_arguments *arguments);

static inline int cli_exit_status(bool succeeded)
{
    return succeeded ? 0 : CLI_EXIT_FAILURE;
}

/* inputs.c */

/* Opens the store that the first operand names. */
bool cli_store_open(const cli_arguments *arguments, bool read_only, cube_store **store);

/* Gathers each --table. Free the tables after a failure too. */
bool cli_tables_open(const cli_arguments *arguments, cube_tables **tables);

/* Gives a --param the type that it is spelt as. Text points into `word`. */
bool cli_parameter_parse(const char *word, cube_value *value);

/* query.c */

/* Runs the SQL on the store or, if that is NULL, on the tables, and writes the answer or the plan. */
bool cli_answer(const cli_arguments *arguments, cube_store *store, cube_tables *tables, const char *sql);

/* listing.c */

/* `kind` is "cubes", "segments", "cuboids" or "jobs". `cube` may be NULL in a store that has only one. */
bool cli_listing_write(cube_store *store, const char *kind, const char *cube, const cli_style *style);

#endif
