/* The command line, parsed. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "output.h"

#include <cube/cube.h>

enum {
    CLI_EXIT_FAILURE = 1,
    CLI_EXIT_USAGE = 2
};

/* Sets of options, of which each command takes some. */
enum {
    CLI_TAKES_FORMAT = 1 << 0,
    CLI_TAKES_RESOURCES = 1 << 1,
    CLI_TAKES_TIME = 1 << 2,
    CLI_TAKES_TABLES = 1 << 3,
    CLI_TAKES_PARAMETERS = 1 << 4,
    CLI_TAKES_ROUTING = 1 << 5,
    CLI_TAKES_EXIST_OK = 1 << 6,
    CLI_TAKES_SCOPE = 1 << 7,
    CLI_TAKES_RANGE = 1 << 8,
    CLI_TAKES_BATCH_ID = 1 << 9,
    CLI_TAKES_SINCE = 1 << 10,
    CLI_TAKES_MATERIALISE = 1 << 11,
    CLI_TAKES_CONNECTIONS = 1 << 12,
    CLI_TAKES_WARM = 1 << 13,
    CLI_TAKES_PICTURE = 1 << 14,
    CLI_TAKES_USER = 1 << 15,
    CLI_TAKES_HISTORY_FILTER = 1 << 16,
    CLI_TAKES_HISTORY_CHANGE = 1 << 17,
    CLI_TAKES_ALTERING = 1 << 18,
    CLI_TAKES_RECOMMENDED = 1 << 19,
    CLI_TAKES_NOW = 1 << 20,
    CLI_TAKES_CALLBACK = 1 << 21,
    CLI_TAKES_VARIABLES = 1 << 22,
    CLI_TAKES_ADVICE = 1 << 23,
    CLI_TAKES_INFERENCE = 1 << 24,
    CLI_TAKES_NAMED = 1 << 25,
    CLI_TAKES_ATTACHMENT = 1 << 26
};

typedef struct cli_words {
    const char **items; /* a NULL follows the last */
    size_t count;
} cli_words;

typedef struct cli_arguments {
    const char *command;
    cli_words operands;
    cli_words tables;      /* each NAME=SOURCE */
    cli_words connections; /* each NAME=PATH */
    cli_words parameters;  /* as typed */
    cli_words scope;       /* each NAME=VALUE */
    cli_words any_scope;   /* the same, but those of one name are alternatives */
    cli_words named;       /* parameters, each NAME=VALUE */
    const char *start;     /* these four are as typed, or NULL */
    const char *end;
    const char *since;
    const char *batch_id;
    const char *until;
    const char *picture;
    double min_seconds;
    cli_words variables; /* each NAME=VALUE */
    const char *now;
    const char *callback;
    cli_words queries;
    uint64_t budget;
    cli_words joins;
    cli_words columns;
    const char *output;
    const char *warm;
    const char *attach;
    cube_infer_options infer;
    cube_options resources;
    cube_parquet_reader parquet; /* or NULL */
    cube_query_options query;
    cli_style style;
    bool timer;
    bool on;
    bool off;
    bool clear;
    bool exist_ok;
    bool materialise;
    bool dry_run;
    bool rebuild;
    bool add_recommended;
    bool has_budget;
    bool no_history;
    bool apply;
    bool replace;
    bool shows_model;
    bool force;
    bool help;
} cli_arguments;

/* Parses the words after the command's name, which it borrows. Returns an exit status. Free the arguments
 * after a failure too. */
int cli_arguments_parse(cli_arguments *arguments, const char *command, unsigned takes, char **words,
                        size_t count);
void cli_arguments_free(cli_arguments *arguments);

void cli_options_describe(unsigned takes);

/* Reads a number of digits alone. */
bool cli_count_parse(const char *text, size_t *count);

/* Start with only `typed` set, and show it each known word. */
typedef struct cli_hint {
    const char *typed;
    char text[64]; /* empty, or `; did you mean "x"?` */
} cli_hint;

void cli_hint_consider(cli_hint *hint, const char *known);

/* Reports wrong usage of `command`, which may be NULL, points to its help, and gives CLI_EXIT_USAGE. */
#define CLI_MISUSE(command, ...) (cli_report(__VA_ARGS__), cli_point_to_help(command), CLI_EXIT_USAGE)
void cli_point_to_help(const char *command);

#endif
