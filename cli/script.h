/* Cuts lines of SQL into statements, at each semicolon outside quotes and comments. */
#ifndef CLI_SCRIPT_H
#define CLI_SCRIPT_H

#include <stdbool.h>
#include <stddef.h>

/* Zero is an empty script. */
typedef struct cli_script {
    char *text;
    size_t length;
    size_t capacity;
    size_t start;   /* of the statement being gathered */
    size_t scanned; /* what follows describes the text up to here */
    bool pending;   /* the statement has more than white space and comments */
    char quote;     /* the one that is open, or 0 */
    size_t comment_depth;
} cli_script;

/* Adds one whole line. Returns false if memory ran out. */
bool cli_script_add(cli_script *script, const char *line);

/* The next whole statement, without its semicolon, or NULL. It lives until the next line is added. */
const char *cli_script_next(cli_script *script);

/* True between statements, where a line may be a command of the shell. */
bool cli_script_is_idle(const cli_script *script);

/* At the end of the input: the statement that no semicolon ended, or NULL. */
const char *cli_script_rest(const cli_script *script);

/* Leaves it empty. */
void cli_script_free(cli_script *script);

#endif
