/* `cube shell`: statements and dot commands, from a terminal or a script. */
#include "commands.h"
#include "editor.h"
#include "interrupt.h"
#include "script.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r\n"

typedef struct shell_state {
    cli_arguments settings;
    cube_store *store;
    bool interactive;
    bool ended;
    cli_editor *editor; /* or NULL */
    char *line;
    size_t line_capacity;
    size_t line_number;
    cli_script script;
} shell_state;

typedef struct dot_command {
    const char *name;
    const char *operand; /* as the help shows it: empty if there is none, in brackets if it may be left out */
    bool (*run)(shell_state *shell, const char *name, const char *operand);
    const char *help;
} dot_command;

static bool run_listing(shell_state *shell, const char *name, const char *operand)
{
    return cli_listing_write(shell->store, name + 1, *operand ? operand : NULL, &shell->settings.style);
}

static bool run_explain(shell_state *shell, const char *name, const char *operand)
{
    (void)name;
    cli_arguments explaining = shell->settings;
    explaining.query.explain = true;
    return cli_answer(&explaining, shell->store, NULL, operand);
}

static bool run_mode(shell_state *shell, const char *name, const char *operand)
{
    return cli_format_parse(operand, &shell->settings.style.format) ||
           CLI_FAIL("%s takes table, csv, json or spreadsheet", name);
}

static bool run_rows(shell_state *shell, const char *name, const char *operand)
{
    size_t count;
    if (!cli_count_parse(operand, &count))
        return CLI_FAIL("%s takes a number, or 0 for all", name);
    shell->settings.style.max_rows = count;
    return true;
}

static bool run_timer(shell_state *shell, const char *name, const char *operand)
{
    if (*operand && strcmp(operand, "on") != 0 && strcmp(operand, "off") != 0)
        return CLI_FAIL("%s takes on or off", name);
    shell->settings.timer = *operand ? strcmp(operand, "on") == 0 : !shell->settings.timer;
    return true;
}

static bool run_quit(shell_state *shell, const char *name, const char *operand)
{
    (void)name;
    (void)operand;
    shell->ended = true;
    return true;
}

static bool run_help(shell_state *shell, const char *name, const char *operand);

static const dot_command dot_commands[] = {
    {".cubes", "", run_listing, "list the cubes"},
    {".segments", "[CUBE]", run_listing, "list a cube's segments"},
    {".cuboids", "[CUBE]", run_listing, "list a cube's cuboids"},
    {".jobs", "[CUBE]", run_listing, "list a cube's jobs"},
    {".explain", "SQL", run_explain, "show how a query would be answered"},
    {".mode", "FORMAT", run_mode, "write results as table, csv, json or spreadsheet"},
    {".rows", "N", run_rows, "show at most N rows of a table; 0 shows all"},
    {".timer", "[on|off]", run_timer, "report the time that each query takes"},
    {".help", "", run_help, "show this help"},
    {".quit", "", run_quit, "leave, as Ctrl-D does"},
    {".exit", "", run_quit, "the same"},
};

static bool run_help(shell_state *shell, const char *name, const char *operand)
{
    (void)shell;
    (void)name;
    (void)operand;
    (void)puts("A query ends with a semicolon, and may span lines. Ctrl-C drops what has been typed.");
    for (const dot_command *command = dot_commands; command < dot_commands + CLI_COUNT_OF(dot_commands);
         command++)
        (void)printf("  %-9s %-9s %s\n", command->name, command->operand, command->help);
    return cli_flush();
}

static bool dispatch(shell_state *shell, const char *name, const char *operand)
{
    cli_hint hint = {.typed = name};
    for (const dot_command *command = dot_commands; command < dot_commands + CLI_COUNT_OF(dot_commands);
         command++) {
        cli_hint_consider(&hint, command->name);
        if (strcmp(name, command->name) != 0)
            continue;
        if (*operand ? !*command->operand : *command->operand && *command->operand != '[')
            return CLI_FAIL("usage: %s %s", name, command->operand);
        return command->run(shell, name, operand);
    }
    return CLI_FAIL("unknown command \"%s\"%s", name, hint.text[0] ? hint.text : "; .help lists them");
}

/* A semicolon at the end, typed from habit, does no harm. */
static bool run_dot_command(shell_state *shell, const char *line)
{
    size_t length = strlen(line);
    while (strchr(BLANKS ";", line[length - 1]))
        length--;
    char *name = strndup(line, length);
    if (!name)
        return CLI_FAIL("out of memory");
    char *gap = name + strcspn(name, BLANKS);
    const char *operand = gap + strspn(gap, BLANKS);
    *gap = '\0';
    bool succeeded = dispatch(shell, name, operand);
    free(name);
    return succeeded;
}

static bool run_line(shell_state *shell, const char *line)
{
    const char *first = line + strspn(line, BLANKS);
    if (*first == '.' && cli_script_is_idle(&shell->script))
        return run_dot_command(shell, first);
    if (!cli_script_add(&shell->script, line))
        return CLI_FAIL("out of memory");
    for (const char *sql; !cli_interrupted() && (sql = cli_script_next(&shell->script));)
        if (!cli_answer(&shell->settings, shell->store, NULL, sql) && !shell->interactive)
            return false;
    return true;
}

/* `line` is NULL at the end of the input, and after Ctrl-C. */
static bool read_line(shell_state *shell, const char **line)
{
    const char *prompt = cli_script_is_idle(&shell->script) ? "cube> " : "  ... ";
    if (shell->editor) {
        (void)fflush(stderr);
        *line = cli_editor_read(shell->editor, prompt);
        return true;
    }
    if (shell->interactive)
        (void)fputs(prompt, stderr);
    (void)fflush(stderr);
    clearerr(stdin);
    ssize_t length = getline(&shell->line, &shell->line_capacity, stdin);
    *line = length < 0 ? NULL : shell->line;
    if (length < 0)
        return feof(stdin) || cli_interrupted() ||
               CLI_FAIL("cannot read standard input: %s", strerror(errno));
    shell->line_number++;
    return strlen(*line) == (size_t)length ||
           CLI_FAIL("line %zu holds a NUL byte; save the SQL as UTF-8", shell->line_number);
}

static bool run_script(shell_state *shell)
{
    while (!shell->ended) {
        const char *line;
        if (!read_line(shell, &line))
            return false;
        if (!line)
            break;
        if (!run_line(shell, line))
            return CLI_FAIL("stopped at line %zu", shell->line_number);
    }
    const char *rest = cli_script_rest(&shell->script);
    return !rest || cli_answer(&shell->settings, shell->store, NULL, rest);
}

static bool converse(shell_state *shell)
{
    (void)fprintf(stderr, "libcube %s. End a query with a semicolon; .help lists the commands.\n",
                  cube_library_version());
    shell->settings.query.cancelled = cli_interrupt_flag();
    while (!shell->ended) {
        const char *line;
        cli_interrupt_catch_at_prompt();
        if (!read_line(shell, &line))
            return false;
        if (line) {
            cli_interrupt_catch(NULL);
            (void)run_line(shell, line);
        }
        if (!line || cli_interrupted()) {
            shell->ended |= !cli_interrupted();
            cli_script_free(&shell->script);
            (void)fputc('\n', stderr);
        }
    }
    return true;
}

int cli_shell(const cli_arguments *arguments)
{
    shell_state shell = {.settings = *arguments, .interactive = isatty(STDIN_FILENO)};
    bool succeeded =
        cli_scope_parse(arguments, &shell.settings.query) && cli_store_open(arguments, true, &shell.store);
    cube_store_share_history(shell.store);
    if (succeeded && shell.interactive && isatty(STDOUT_FILENO))
        shell.editor = cli_editor_open();
    cube_error error;
    succeeded =
        succeeded && (!arguments->warm || cli_succeeded(cube_store_warm(shell.store, arguments->warm,
                                                                        &shell.settings.query, NULL, &error),
                                                        &error));
    succeeded = succeeded && (shell.interactive ? converse(&shell) : run_script(&shell));
    cli_editor_close(shell.editor);
    cli_script_free(&shell.script);
    cli_scope_free(&shell.settings.query);
    free(shell.line);
    cube_store_close(shell.store);
    return cli_exit_status(succeeded);
}
