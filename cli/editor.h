/* Line editing and history through libedit. It is loaded when the shell starts, so that neither the program
 * nor the Python package needs it in order to run. */
#ifndef CLI_EDITOR_H
#define CLI_EDITOR_H

typedef struct cli_editor cli_editor;

/* NULL if libedit is not there. */
cli_editor *cli_editor_open(void);

/* The next line, which lives until the next call, or NULL at the end of the input or after a signal. */
const char *cli_editor_read(cli_editor *editor, const char *prompt);

/* Saves the history. Accepts NULL. */
void cli_editor_close(cli_editor *editor);

#endif
