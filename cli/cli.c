/* The table of subcommands, their help, and the way in. */
#include "cli.h"

#include "commands.h"
#include "interrupt.h"

#include <locale.h>
#include <string.h>

typedef struct subcommand {
    const char *name;
    const char *operands;
    size_t fewest;
    size_t most;
    unsigned takes;
    int (*run)(const cli_arguments *arguments);
    const char *summary;
    const char *details;
} subcommand;

enum {
    WORKING = CLI_TAKES_FORMAT | CLI_TAKES_RESOURCES | CLI_TAKES_TIME | CLI_TAKES_CONNECTIONS,
    QUERYING = WORKING | CLI_TAKES_ROUTING | CLI_TAKES_TABLES | CLI_TAKES_PARAMETERS | CLI_TAKES_SCOPE |
               CLI_TAKES_USER | CLI_TAKES_NAMED,
    SCHEDULING =
        CLI_TAKES_FORMAT | CLI_TAKES_RESOURCES | CLI_TAKES_CONNECTIONS | CLI_TAKES_NOW | CLI_TAKES_CALLBACK,
    LOADING = WORKING | CLI_TAKES_TABLES | CLI_TAKES_MATERIALISE | CLI_TAKES_RECOMMENDED
};

static const char cube_is_optional[] = "CUBE may be left out if the store has only one.\n";

static const subcommand subcommands[] = {
    {"init", "FILE...", 0, SIZE_MAX, CLI_TAKES_INFERENCE | CLI_TAKES_TABLES | CLI_TAKES_RESOURCES, cli_init,
     "Draft a model from the data",
     "Each FILE is a CSV file or glob, a SQLite database, or a folder of them. A --table stands in\n"
     "for the file of that name.\n\n"
     "  cube init exports/\n"
     "  cube init exports/ --fact returns --output models/returns.json\n"},
    {"plan", "MODEL.json", 1, 1,
     CLI_TAKES_FORMAT | CLI_TAKES_RESOURCES | CLI_TAKES_TABLES | CLI_TAKES_CONNECTIONS, cli_plan,
     "Estimate a build's cuboids, size and time",
     "It reads the sources, and needs no store. With --json it writes one object.\n"},
    {"build", "STORE MODEL.json|CUBE", 2, 2, LOADING, cli_job, "Load a cube afresh",
     "Given a model, it first creates the store and the cube if need be. A --table stands in\n"
     "for the model's source of that name. Ctrl-C leaves the cube as it was.\n\n"
     "  cube build shop.cube sales.json\n"
     "  cube build shop.cube sales --table 'orders=2027/*.csv'\n"},
    {"refresh", "STORE MODEL.json|CUBE", 2, 2, LOADING | CLI_TAKES_RANGE, cli_job,
     "Replace the rows in a range",
     "The range is of the partition column. The source's rows outside it are ignored.\n\n"
     "  cube refresh shop.cube sales --start 2027-01-01 --end 2027-02-01\n"},
    {"append", "STORE MODEL.json|CUBE", 2, 2, LOADING | CLI_TAKES_BATCH_ID, cli_job, "Add rows",
     "A --batch-id that was loaded before does nothing, or fails if its rows differ.\n\n"
     "  cube append shop.cube sales --table orders=monday.csv --batch-id monday\n"},
    {"update", "STORE MODEL.json|CUBE", 2, 2, LOADING | CLI_TAKES_SINCE, cli_job,
     "Load what is new in the source",
     "It loads new files and the tails of grown ones. For a rewritten file or a database,\n"
     "the model needs a watermark or a key.\n"},
    {"adjust", "STORE CUBE SOURCE", 3, 3, WORKING | CLI_TAKES_BATCH_ID | CLI_TAKES_MATERIALISE, cli_job,
     "Add amounts to the adjustable columns",
     "SOURCE is a CSV path or glob, or a source in JSON, with the key and the amounts.\n\n"
     "  cube adjust shop.cube sales refunds.csv --batch-id refunds-0131\n"},
    {"delete", "STORE CUBE CONDITION", 3, 3, WORKING | CLI_TAKES_PARAMETERS, cli_job,
     "Remove the facts that meet a SQL condition",
     "Their bytes stay in the store until \"cube vacuum\".\n\n"
     "  cube delete shop.cube sales 'customer = ?' --param 1042\n"},
    {"reload", "STORE CUBE LOOKUP [SOURCE]", 3, 4, WORKING | CLI_TAKES_MATERIALISE, cli_job,
     "Replace a lookup",
     "SOURCE is a CSV path or glob, or a source in JSON. By default it is the model's.\n"},
    {"advise", "STORE [CUBE]", 1, 2,
     CLI_TAKES_FORMAT | CLI_TAKES_RESOURCES | CLI_TAKES_HISTORY_FILTER | CLI_TAKES_ADVICE, cli_advise,
     "Recommend cuboids, dimensions and measures",
     "It goes by the history of the cube's queries. With --json it writes one object.\n\n"
     "  cube advise shop.cube --budget 150MB --since 2027-01-01\n"
     "  cube advise shop.cube --query 'SELECT brand, max(price) FROM sales GROUP BY brand' --apply\n"},
    {"merge", "STORE CUBE", 2, 2, WORKING | CLI_TAKES_RANGE, cli_job, "Merge segments",
     "It takes those that lie wholly within the range, and reads no source.\n"},
    {"vacuum", "STORE [CUBE]", 1, 2, WORKING, cli_vacuum, "Erase deleted and replaced rows",
     "With CUBE it is one job. Without, it covers every cube that needs it,\n"
     "and also removes the files that nothing refers to.\n"},
    {"purge", "STORE CUBE", 2, 2, WORKING, cli_job, "Remove every fact",
     "The batch ids, the known files and the watermark are forgotten. The lookups stay.\n"},
    {"alter", "STORE MODEL.json", 2, 2, WORKING | CLI_TAKES_TABLES | CLI_TAKES_ALTERING, cli_job,
     "Change a cube's model",
     "It builds only what is missing, while queries go on. A source is read only for a new\n"
     "lookup or a new column.\n\n"
     "  cube alter shop.cube sales.json --dry-run\n"},
    {"resume", "STORE JOB", 2, 2, WORKING | CLI_TAKES_TABLES, cli_resume, "Take up a failed job again",
     "JOB is an id that \"cube jobs\" lists. The job remembers its sources.\n"},
    {"discard", "STORE JOB", 2, 2, CLI_TAKES_FORMAT, cli_discard, "Give up a failed job",
     "JOB is an id that \"cube jobs\" lists. The files kept for resuming are removed.\n"},
    {"create", "STORE MODEL.json", 2, 2, CLI_TAKES_EXIST_OK, cli_create, "Add an empty cube",
     "It creates the store if need be.\n"},
    {"enable", "STORE CUBE", 2, 2, CLI_TAKES_FORMAT, cli_enable, "Let a disabled cube answer again",
     "The cube needs a segment.\n"},
    {"disable", "STORE CUBE", 2, 2, CLI_TAKES_FORMAT, cli_disable, "Make a cube refuse queries",
     "Its jobs still run.\n"},
    {"clone", "STORE CUBE NAME", 3, 3, CLI_TAKES_FORMAT, cli_clone, "Add an empty cube with another's model",
     "The new cube is called NAME.\n"},
    {"drop", "STORE CUBE", 2, 2, CLI_TAKES_FORMAT, cli_drop, "Remove a cube with its files and jobs",
     "It is refused while a job is pending, running or failed; see \"cube discard\".\n"},
    {"tick", "STORE", 1, 1, SCHEDULING, cli_tick, "Run the workflows that are due",
     "It is made for cron and systemd timers: silent unless a run fails, and safe beside other ticks.\n\n"
     "  * * * * *  cube tick /srv/shop.cube\n"},
    {"workflow", "ACTION STORE ...", 3, 4, SCHEDULING | CLI_TAKES_VARIABLES | CLI_TAKES_EXIST_OK,
     cli_workflow, "Create, run or change a workflow",
     "\n  cube workflow create STORE FILE.json\n"
     "  cube workflow alter STORE WORKFLOW FILE.json\n"
     "  cube workflow run|resume|signal|enable|disable|drop STORE WORKFLOW\n"},
    {"workflows", "STORE", 1, 1, CLI_TAKES_FORMAT | CLI_TAKES_NOW, cli_list_workflows, "List the workflows",
     "Times are in UTC.\n"},
    {"runs", "STORE WORKFLOW", 2, 2, CLI_TAKES_FORMAT, cli_list_workflows, "List a workflow's runs",
     "Times are in UTC.\n"},
    {"query", "[STORE] SQL", 1, 2, QUERYING, cli_query,
     "Answer a query from a store, from plain tables or from both",
     "If SQL is -, it is read from standard input.\n\n"
     "  cube query shop.cube 'SELECT sum(net) FROM sales WHERE day >= ?' --param 2026-01-01\n"
     "  cube query --table t=orders.csv 'SELECT brand, count(*) FROM t GROUP BY brand'\n"},
    {"explain", "[STORE] SQL", 1, 2, QUERYING, cli_explain, "Show how a query would be answered",
     "If SQL is -, it is read from standard input.\n"},
    {"shell", "STORE", 1, 1, WORKING | CLI_TAKES_ROUTING | CLI_TAKES_WARM | CLI_TAKES_USER | CLI_TAKES_SCOPE,
     cli_shell, "Answer queries as they are typed or piped in",
     "A query ends with a semicolon. Type .help for the shell's own commands.\n"},
    {"cubes", "STORE", 1, 1, CLI_TAKES_FORMAT, cli_list, "List the cubes",
     "With --json, each model is shown whole.\n"},
    {"segments", "STORE [CUBE]", 1, 2, CLI_TAKES_FORMAT, cli_list, "List a cube's segments",
     cube_is_optional},
    {"cuboids", "STORE [CUBE]", 1, 2, CLI_TAKES_FORMAT, cli_list, "List a cube's cuboids", cube_is_optional},
    {"jobs", "STORE [CUBE]", 1, 2, CLI_TAKES_FORMAT, cli_list, "List a cube's jobs", cube_is_optional},
    {"save", "STORE USER KIND NAME JSON", 5, 5, CLI_TAKES_SCOPE, cli_save,
     "Save a query, dashboard or alert for a user",
     "KIND is query, dashboard, alert, subscription or question. SQL in place of JSON stands for\n"
     "{\"sql\": SQL}. The item keeps the --scope.\n"},
    {"saved", "STORE [USER [KIND]]", 1, 3, CLI_TAKES_FORMAT, cli_saved, "List what users have saved",
     "With --json, each definition is shown whole.\n"},
    {"ask", "STORE USER NAME", 3, 3, WORKING | CLI_TAKES_PARAMETERS | CLI_TAKES_SCOPE, cli_ask,
     "Answer a saved query", "It runs within the scope that it was saved with, and within --scope.\n"},
    {"recall", "STORE USER NAME", 3, 3, CLI_TAKES_FORMAT | CLI_TAKES_SCOPE, cli_recall,
     "Show a saved question's last answer", "A \"questions\" task of a workflow asks the questions.\n"},
    {"forget", "STORE USER [KIND NAME]", 2, 4, 0, cli_forget, "Remove a saved item, or a user",
     "With USER alone, all of that user's items and logins are removed.\n"},
    {"switch", "STORE [on|off WHAT...]", 1, 5, CLI_TAKES_FORMAT, cli_switch,
     "Switch tasks or saved items on or off",
     "WHAT is a kind of task, such as alerts, or one item as USER KIND NAME. With STORE alone it\n"
     "lists the kinds of task.\n"},
    {"users", "STORE", 1, 1, CLI_TAKES_FORMAT, cli_users, "List the users", "The most logins come first.\n"},
    {"login", "STORE USER", 2, 2, 0, cli_login, "Count a user's login",
     "The counts tell who is most active.\n"},
    {"rescope", "STORE USER", 2, 2, CLI_TAKES_SCOPE, cli_rescope, "Change the scope of all that a user saved",
     "Without --scope the items have none, and see every fact.\n"},
    {"outbox", "STORE", 1, 1, CLI_TAKES_FORMAT, cli_outbox, "List the messages that wait to be sent",
     "The oldest come first.\n"},
    {"post", "STORE SUBJECT BODY TO...", 4, SIZE_MAX, CLI_TAKES_ATTACHMENT, cli_post,
     "Put a message into the outbox", "Each TO is a mail address.\n"},
    {"send", "STORE FROM PROGRAM...", 3, SIZE_MAX, 0, cli_send, "Hand the outbox to a mail program",
     "PROGRAM runs for each message, which is its standard input, with the addresses as further\n"
     "arguments. Exit status 0 confirms the message, and any other leaves it for a later call.\n\n"
     "  cube send shop.cube cube@example.com -- sendmail -i\n"},
    {"confirm", "STORE MESSAGE", 2, 2, 0, cli_confirm, "Remove a message from the outbox",
     "MESSAGE is an id that \"cube outbox\" lists.\n"},
    {"describe", "STORE [CUBE]", 1, 2, CLI_TAKES_PICTURE, cli_describe,
     "Draw a cube's star, segments and lattice",
     "It writes SVG: to standard output or, if that is a terminal, to a new file cube.svg.\n\n"
     "  cube describe shop.cube sales > sales.svg\n"},
    {"history", "STORE [CUBE]", 1, 2, CLI_TAKES_FORMAT | CLI_TAKES_HISTORY_FILTER | CLI_TAKES_HISTORY_CHANGE,
     cli_history, "List, switch or clear the history of queries",
     "It lists what they grouped by, filtered on and aggregated, the most time first.\n\n"
     "  cube history shop.cube sales --since 2027-01-01 --min-seconds 0.1\n"
     "  cube history shop.cube --off --clear\n"},
    {"check", "STORE", 1, 1, CLI_TAKES_RESOURCES, cli_check, "Verify every checksum",
     "It prints ok, or fails at the first file that is damaged.\n"},
    {"backup", "STORE PATH", 2, 2, CLI_TAKES_FORMAT, cli_backup, "Copy a store as of one commit",
     "PATH is a new or empty directory. Jobs may run meanwhile.\n"},
};

static void describe_all(FILE *stream)
{
    (void)fputs("Usage: cube COMMAND [OPTION]...\n\nBuilds and queries OLAP cubes. A store is a directory of "
                "them.\n\n",
                stream);
    for (const subcommand *command = subcommands; command < subcommands + CLI_COUNT_OF(subcommands);
         command++)
        (void)fprintf(stream, "  %-9s %-26s %s\n", command->name, command->operands, command->summary);
    (void)fputs("\n\"cube COMMAND --help\" shows a command's options, and \"cube --version\" the version.\n",
                stream);
}

static void describe(const subcommand *command)
{
    (void)printf("Usage: cube %s %s [OPTION]...\n\n%s.\n%s\nOptions:\n", command->name, command->operands,
                 command->summary, command->details);
    cli_options_describe(command->takes);
}

static int run_parsed(const subcommand *command, const cli_arguments *arguments)
{
    if (arguments->help) {
        describe(command);
        return 0;
    }
    if (arguments->operands.count < command->fewest)
        return CLI_MISUSE(command->name, "\"%s\" needs %s", command->name, command->operands);
    if (arguments->operands.count > command->most)
        return CLI_MISUSE(command->name,
                          "unexpected \"%s\": \"%s\" takes %s; put quotes around one that has spaces",
                          arguments->operands.items[command->most], command->name, command->operands);
    return command->run(arguments);
}

static int run_subcommand(const char *name, char **words, size_t count, cube_parquet_reader parquet)
{
    cli_hint hint = {.typed = name};
    for (const subcommand *command = subcommands; command < subcommands + CLI_COUNT_OF(subcommands);
         command++) {
        cli_hint_consider(&hint, command->name);
        if (strcmp(name, command->name) != 0)
            continue;
        cli_arguments arguments;
        int status = cli_arguments_parse(&arguments, name, command->takes, words, count);
        arguments.parquet = parquet;
        if (status == 0)
            status = run_parsed(command, &arguments);
        cli_arguments_free(&arguments);
        return status;
    }
    cli_hint_consider(&hint, "--help");
    cli_hint_consider(&hint, "--version");
    const char *advice = name[0] == '-' && !hint.text[0] ? "; options come after the command" : hint.text;
    return CLI_MISUSE(NULL, "unknown command \"%s\"%s", name, advice);
}

static int run_words(char **words, size_t count, cube_parquet_reader parquet)
{
    if (count == 0) {
        describe_all(stderr);
        return CLI_EXIT_USAGE;
    }
    bool wants_help =
        strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 || strcmp(words[0], "help") == 0;
    if (wants_help && count > 1)
        return run_subcommand(words[1], (char *[]){"--help"}, 1, NULL);
    if (wants_help)
        describe_all(stdout);
    else if (strcmp(words[0], "--version") == 0)
        (void)printf("cube %s (%s)\n", cube_library_version(), cube_library_kernels());
    else
        return run_subcommand(words[0], words + 1, count - 1, parquet);
    return 0;
}

int cube_cli_main(int argc, char **argv, cube_parquet_reader parquet)
{
    static char output_buffer[1 << 16];
    static char error_buffer[1 << 12];
    (void)setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    (void)setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);
    /* The library's text is UTF-8 whatever the user's locale says. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    cli_signals_reset();
    int status = run_words(argv + 1, argc > 1 ? (size_t)argc - 1 : 0, parquet);
    return status ? status : cli_exit_status(cli_flush());
}
