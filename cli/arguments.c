#include "arguments.h"

#include "terminal.h"
#include "zones.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_MAX_ROWS = 40
};

typedef struct command_option {
    const char *name;
    const char *value; /* its name in the help; NULL for a switch */
    unsigned set;      /* 0: every command takes it */
    bool (*take)(cli_arguments *arguments, const char *value);
    size_t field; /* the offset of the list that it adds to or, without `take`, of the bool or text that it
                     sets */
    bool repeats;
    const char *help;
} command_option;

bool cli_count_parse(const char *text, size_t *count)
{
    char *end;
    errno = 0;
    *count = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* Gives what follows a positive number, or NULL. */
static const char *parse_amount(const char *text, double *amount)
{
    char *end;
    *amount = strtod(text, &end);
    return *amount > 0 && isfinite(*amount) ? end : NULL;
}

static bool names_something(cli_arguments *arguments, const char *value)
{
    (void)arguments;
    return value[0] != '=' && strchr(value, '=');
}

static bool assigns_something(cli_arguments *arguments, const char *value)
{
    return names_something(arguments, value) && strchr(value, '=')[1];
}

static bool take_format(cli_arguments *arguments, const char *value)
{
    return cli_format_parse(value, &arguments->style.format);
}

static bool take_max_rows(cli_arguments *arguments, const char *value)
{
    return cli_count_parse(value, &arguments->style.max_rows);
}

static bool take_threads(cli_arguments *arguments, const char *value)
{
    size_t count;
    bool valid = cli_count_parse(value, &count) && count <= UINT32_MAX;
    arguments->resources.threads = arguments->style.threads = (uint32_t)count;
    return valid;
}

static bool parse_size(const char *value, uint64_t *size)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},         {"B", 1},        {"kB", 1e3},     {"MB", 1e6},    {"GB", 1e9},
                 {"TB", 1e12},    {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},  {"T", 0x1p40},
                 {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    double amount;
    const char *unit = parse_amount(value, &amount);
    for (size_t i = 0; unit && i < CLI_COUNT_OF(units); i++) {
        double bytes = amount * units[i].bytes;
        if (strcasecmp(unit, units[i].name) == 0 && bytes >= 1 && bytes < 0x1p63) {
            *size = (uint64_t)bytes;
            return true;
        }
    }
    return false;
}

static bool take_memory_limit(cli_arguments *arguments, const char *value)
{
    return parse_size(value, &arguments->resources.memory_limit);
}

static bool take_budget(cli_arguments *arguments, const char *value)
{
    arguments->has_budget = true;
    return parse_size(value, &arguments->budget);
}

static bool take_result_cache(cli_arguments *arguments, const char *value)
{
    arguments->resources.result_cache = 0;
    return strcmp(value, "0") == 0 || parse_size(value, &arguments->resources.result_cache);
}

static bool take_timeout(cli_arguments *arguments, const char *value)
{
    const char *rest = parse_amount(value, &arguments->query.timeout);
    return rest && !*rest;
}

static bool take_min_seconds(cli_arguments *arguments, const char *value)
{
    const char *rest = parse_amount(value, &arguments->min_seconds);
    return rest && !*rest;
}

#define FIELD(name) NULL, offsetof(cli_arguments, name), false
#define LIST(name, check) check, offsetof(cli_arguments, name), true
#define TAKE(function) function, 0, false

/* A switch with `take` is given its own name as the value. */
static const command_option options[] = {
    {"--table", "NAME=SOURCE", CLI_TAKES_TABLES, LIST(tables, assigns_something),
     "a table from a CSV path or glob, or a source in JSON"},
    {"--connection", "NAME=PATH", CLI_TAKES_CONNECTIONS, LIST(connections, assigns_something),
     "read the sources that name this connection from there"},
    {"--param", "VALUE", CLI_TAKES_PARAMETERS, LIST(parameters, NULL),
     "the next ? in the SQL; in single quotes it is text"},
    {"--named", "NAME=VALUE", CLI_TAKES_NAMED, LIST(named, names_something),
     "the value of :NAME in the SQL; typed as --param is"},
    {"--scope", "NAME=VALUE", CLI_TAKES_SCOPE, LIST(scope, names_something),
     "see only the facts whose column has this value"},
    {"--scope-any", "NAME=VALUE", CLI_TAKES_SCOPE, LIST(any_scope, names_something),
     "the same, but one of a column's values is enough"},
    {"--start", "VALUE", CLI_TAKES_RANGE, FIELD(start),
     "the range's first date or number; by default it is open"},
    {"--end", "VALUE", CLI_TAKES_RANGE, FIELD(end), "the first one after the range; by default it is open"},
    {"--since", "VALUE", CLI_TAKES_SINCE, FIELD(since), "set the watermark back to this for one run"},
    {"--since", "TIME", CLI_TAKES_HISTORY_FILTER, FIELD(since), "only the queries from this time on, in UTC"},
    {"--until", "TIME", CLI_TAKES_HISTORY_FILTER, FIELD(until), "only those before this time"},
    {"--user", "NAME", CLI_TAKES_HISTORY_FILTER, FIELD(query.user), "only this user's"},
    {"--min-seconds", "N", CLI_TAKES_HISTORY_FILTER, TAKE(take_min_seconds),
     "only those that took this long on average"},
    {"--picture", "NAME", CLI_TAKES_PICTURE, FIELD(picture), "only the star, the segments or the lattice"},
    {"--output", "FILE", CLI_TAKES_PICTURE, FIELD(output), "where to write; - is standard output"},
    {"--off", NULL, CLI_TAKES_HISTORY_CHANGE, FIELD(off), "stop recording"},
    {"--on", NULL, CLI_TAKES_HISTORY_CHANGE, FIELD(on), "record again"},
    {"--clear", NULL, CLI_TAKES_HISTORY_CHANGE, FIELD(clear),
     "forget the history of CUBE, or else of all cubes"},
    {"--user", "NAME", CLI_TAKES_USER, FIELD(query.user), "who asks, for the history and for current_user"},
    {"--batch-id", "ID", CLI_TAKES_BATCH_ID, FIELD(batch_id),
     "a name for these rows, so that they load only once"},
    {"--materialise", NULL, CLI_TAKES_MATERIALISE, FIELD(materialise),
     "copy the sources first, for a resumed job to read"},
    {"--warm", "JSON", CLI_TAKES_WARM, FIELD(warm),
     "first run the dashboards of all, {}, or of {\"most_active\": N}"},
    {"--result-cache", "SIZE", CLI_TAKES_WARM, TAKE(take_result_cache),
     "the most answers to keep: 64MiB, or 0 for none"},
    {"--attach", "SQL", CLI_TAKES_ATTACHMENT, FIELD(attach), "attach this query's answer as CSV"},
    {"--add-recommended", NULL, CLI_TAKES_RECOMMENDED, FIELD(add_recommended),
     "also add the cuboids that the history recommends"},
    {"--dry-run", NULL, CLI_TAKES_ALTERING, FIELD(dry_run), "say what would be built, and change nothing"},
    {"--rebuild", NULL, CLI_TAKES_ALTERING, FIELD(rebuild), "load everything afresh from the sources"},
    {"--now", "TIME", CLI_TAKES_NOW, FIELD(now), "in place of the clock: in UTC, or with an offset"},
    {"--variable", "NAME=VALUE", CLI_TAKES_VARIABLES, LIST(variables, assigns_something),
     "override it for this run; typed as --param is"},
    {"--callback", "PROGRAM", CLI_TAKES_CALLBACK, FIELD(callback), "what to run for each callback task"},
    {"--exist-ok", NULL, CLI_TAKES_EXIST_OK, FIELD(exist_ok), "accept one that exists and is the same"},
    {"--query", "SQL", CLI_TAKES_ADVICE, LIST(queries, NULL), "a further query to go by, which is not run"},
    {"--no-history", NULL, CLI_TAKES_ADVICE, FIELD(no_history), "go by those alone"},
    {"--budget", "SIZE", CLI_TAKES_ADVICE, TAKE(take_budget),
     "the most that the advice may take, such as 150MB"},
    {"--apply", NULL, CLI_TAKES_ADVICE, FIELD(apply), "alter the cube as advised"},
    {"--show-model", NULL, CLI_TAKES_ADVICE, FIELD(shows_model),
     "write the advised model, and not the advice"},
    {"--replace", NULL, CLI_TAKES_ADVICE, FIELD(replace), "with either, drop the cuboids that there are"},
    {"--output", "FILE", CLI_TAKES_INFERENCE, FIELD(output),
     "where to write: by default CUBE.json; - is standard output"},
    {"--force", NULL, CLI_TAKES_INFERENCE, FIELD(force), "replace that file if it exists"},
    {"--name", "CUBE", CLI_TAKES_INFERENCE, FIELD(infer.name), "the cube's name"},
    {"--fact", "TABLE", CLI_TAKES_INFERENCE, FIELD(infer.fact), "the table that holds the facts"},
    {"--date", "COLUMN", CLI_TAKES_INFERENCE, FIELD(infer.date), "the column that dates them"},
    {"--join", "T.COLUMN=U.KEY", CLI_TAKES_INFERENCE, LIST(joins, NULL),
     "a join to make besides those found"},
    {"--columns", "T=A,B,...", CLI_TAKES_INFERENCE, LIST(columns, NULL),
     "the columns of a file that has no header"},
    {"--csv-options", "JSON", CLI_TAKES_INFERENCE, FIELD(infer.csv),
     "for all CSV files, such as {\"decimal\": \",\"}"},
    {"--csv", NULL, CLI_TAKES_FORMAT, TAKE(take_format), "write CSV, as in a pipe"},
    {"--json", NULL, CLI_TAKES_FORMAT, TAKE(take_format), "write a JSON array of objects"},
    {"--spreadsheet", NULL, CLI_TAKES_FORMAT, TAKE(take_format),
     "write CSV in which no text can run as a formula"},
    {"--format", "FORMAT", CLI_TAKES_FORMAT, TAKE(take_format), "table, csv, json or spreadsheet"},
    {"--max-rows", "N", CLI_TAKES_FORMAT, TAKE(take_max_rows),
     "the most rows that a table shows: 40, or 0 for all"},
    {"--rows-only", NULL, CLI_TAKES_ROUTING, FIELD(query.rows_only),
     "answer from the rows and ignore the cuboids"},
    {"--threads", "N", CLI_TAKES_RESOURCES, TAKE(take_threads),
     "the most threads to use; by default one a core"},
    {"--memory-limit", "SIZE", CLI_TAKES_RESOURCES, TAKE(take_memory_limit),
     "the most working memory, such as 500MB or 2GiB"},
    {"--spill-directory", "PATH", CLI_TAKES_RESOURCES, FIELD(resources.spill_directory),
     "where work that passes it goes; by default the store"},
    {"--timeout", "SECONDS", CLI_TAKES_TIME, TAKE(take_timeout), "a time above 0 after which to give up"},
    {"--timer", NULL, CLI_TAKES_TIME, FIELD(timer), "report the time taken on standard error"},
    {"--help", NULL, 0, FIELD(help), "show this help"},
};

static cli_words *list_of(cli_arguments *arguments, const command_option *option)
{
    return (void *)((char *)arguments + option->field);
}

static bool is_offered(const command_option *option, unsigned takes)
{
    return !option->set || (option->set & takes);
}

void cli_options_describe(unsigned takes)
{
    for (const command_option *option = options; option < options + CLI_COUNT_OF(options); option++)
        if (is_offered(option, takes))
            (void)printf("  %s %-*s %s\n", option->name, 21 - (int)strlen(option->name),
                         option->value ? option->value : "", option->help);
}

/* True if the words differ by a letter added, dropped or changed, or by two neighbours swapped. */
static bool is_slip(const char *a, const char *b)
{
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++)
        b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= 1;
    bool swapped = a[0] == b[1] && a[1] == b[0] && strcmp(a + 2, b + 2) == 0;
    return swapped || strcmp(a + 1, b + 1) == 0 || strcmp(a + 1, b) == 0 || strcmp(a, b + 1) == 0;
}

void cli_hint_consider(cli_hint *hint, const char *known)
{
    size_t typed = strlen(hint->typed);
    size_t shorter = typed < strlen(known) ? typed : strlen(known);
    bool same_start = shorter >= 3 && strncasecmp(hint->typed, known, shorter) == 0;
    if (is_slip(hint->typed, known) || (same_start && !hint->text[0]))
        (void)snprintf(hint->text, sizeof hint->text, "; did you mean \"%s\"?", known);
}

void cli_point_to_help(const char *command)
{
    (void)fprintf(stderr, "See \"cube %s%s--help\".\n", command ? command : "", command ? " " : "");
}

typedef struct word_reader {
    cli_arguments *arguments;
    unsigned takes;
    char **next;
    char **end;
} word_reader;

static int apply_option(word_reader *reader, const command_option *option, const char *value)
{
    cli_arguments *arguments = reader->arguments;
    if (!is_offered(option, reader->takes))
        return CLI_MISUSE(arguments->command, "\"%s\" does not take %s", arguments->command, option->name);
    if (!option->value && value)
        return CLI_MISUSE(arguments->command, "%s takes no value", option->name);
    if (option->value && !value && reader->next == reader->end)
        return CLI_MISUSE(arguments->command, "%s needs %s: %s", option->name, option->value, option->help);
    if (!value)
        value = option->value ? *reader->next++ : option->name + 2;
    void *field = (char *)arguments + option->field;
    if (option->repeats)
        list_of(arguments, option)->items[list_of(arguments, option)->count++] = value;
    else if (!option->take && option->value)
        *(const char **)field = value;
    else if (!option->take)
        *(bool *)field = true;
    if (option->take && !option->take(arguments, value))
        return CLI_MISUSE(arguments->command, "%s cannot be \"%s\"; it takes %s: %s", option->name, value,
                          option->value, option->help);
    return 0;
}

static int read_option(word_reader *reader, const char *word)
{
    const char *equals = strchr(word, '=');
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    cli_hint hint = {.typed = name};
    const command_option *found = NULL; /* commands may give one name different meanings */
    for (const command_option *option = options; option < options + CLI_COUNT_OF(options); option++) {
        if (strcmp(name, option->name) == 0 && (!found || is_offered(option, reader->takes)))
            found = option;
        if (is_offered(option, reader->takes))
            cli_hint_consider(&hint, option->name);
    }
    if (found)
        return apply_option(reader, found, equals ? equals + 1 : NULL);
    return CLI_MISUSE(reader->arguments->command, "unknown option \"%s\"%s", name, hint.text);
}

/* SQL that starts with a comment also starts with dashes, but has white space before any "=". */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !isspace((unsigned char)word[strcspn(word, "= \t\r\n")]);
}

int cli_arguments_parse(cli_arguments *arguments, const char *command, unsigned takes, char **words,
                        size_t count)
{
    *arguments = (cli_arguments){.command = command,
                                 .operands.items = calloc(count + 1, sizeof(char *)),
                                 .infer = CUBE_INFER_OPTIONS_INIT,
                                 .resources = CUBE_OPTIONS_INIT,
                                 .query = CUBE_QUERY_OPTIONS_INIT,
                                 .style.max_rows = DEFAULT_MAX_ROWS};
    arguments->query.zone_offset = cli_zone_offset;
    bool has_room = arguments->operands.items != NULL;
    for (const command_option *option = options; option < options + CLI_COUNT_OF(options); option++)
        if (has_room && option->repeats)
            has_room = (list_of(arguments, option)->items = calloc(count + 1, sizeof(char *))) != NULL;
    if (!has_room) {
        cli_report("out of memory");
        return CLI_EXIT_FAILURE;
    }
    word_reader reader = {arguments, takes, words, words + count};
    int status = 0;
    for (bool options_ended = false; status == 0 && reader.next < reader.end;) {
        const char *word = *reader.next++;
        if (options_ended || !is_option(word))
            arguments->operands.items[arguments->operands.count++] = word;
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            status = read_option(&reader, strcmp(word, "-h") == 0 ? "--help" : word);
    }
    return status;
}

void cli_arguments_free(cli_arguments *arguments)
{
    free(arguments->operands.items);
    for (const command_option *option = options; option < options + CLI_COUNT_OF(options); option++)
        if (option->repeats)
            free(list_of(arguments, option)->items);
}
