/* The commands on workflows: `tick`, `workflow`, `workflows` and `runs`. */
#include "commands.h"
#include "interrupt.h"
#include "program.h"
#include "terminal.h"
#include "zones.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct session {
    const cli_arguments *arguments;
    cube_store *store;
    cube_workflow_host host;
    int64_t now;
    int64_t run_id; /* of the run that was made on request */
    bool has_failed_run;
} session;

/* A workflow that names no zone, and a callback's program, must see the TZ that the command was given. */
static bool find_offset(void *context, const char *zone, int64_t seconds, int32_t *offset)
{
    const char *given = getenv("TZ");
    char *kept = given ? strdup(given) : NULL;
    if (given && !kept)
        return false;
    bool is_known = cli_zone_offset(context, zone, seconds, offset);
    is_known &= (kept ? setenv("TZ", kept, true) : unsetenv("TZ")) == 0;
    tzset();
    free(kept);
    return is_known;
}

static bool call_program(void *context, const cube_task_call *call, cube_error *error)
{
    const char *program = ((const session *)context)->arguments->callback;
    char key[48];
    (void)snprintf(key, sizeof key, "%" PRId64 "-%" PRId64, call->run_id, call->task);
    const char *words[] = {program, call->name, call->argument, call->variables, key, NULL};
    return cli_program_run(words, NULL, error);
}

static void report_failed_run(void *context, const char *workflow, int64_t run_id, const char *failure)
{
    if (!failure)
        return;
    ((session *)context)->has_failed_run = true;
    cli_report("workflow \"%s\", run %" PRId64 ": %s", workflow, run_id, failure);
}

static bool read_now(const char *word, int64_t *now)
{
    struct timespec clock;
    (void)clock_gettime(CLOCK_REALTIME, &clock);
    cube_value value = {CUBE_TIMESTAMP, .integer = clock.tv_sec * INT64_C(1000000) + clock.tv_nsec / 1000};
    if (word && !cli_parameter_parse(word, &value))
        return false;
    *now = value.type == CUBE_DATE ? value.integer * INT64_C(86400000000) : value.integer;
    return value.type == CUBE_DATE || value.type == CUBE_TIMESTAMP ||
           CLI_FAIL("--now must be a time in UTC or with an offset, such as 2027-01-31T02:30+01:00");
}

/* Close the store after a failure too. */
static bool session_open(session *session, const cli_arguments *arguments, bool read_only)
{
    *session = (struct session){arguments, .host = CUBE_WORKFLOW_HOST_INIT};
    session->host.zone_offset = find_offset;
    session->host.callback = arguments->callback ? call_program : NULL;
    session->host.cancelled = read_only ? NULL : cli_interrupt_catch_in_flag();
    session->host.context = session;
    return read_now(arguments->now, &session->now) &&
           (read_only ? cli_store_open(arguments, true, &session->store)
                      : cli_store_open_existing(arguments, &session->store));
}

/* The runs of a workflow or, if that is NULL, the workflows. After a run on request, it is that run alone. */
static bool write_listing(const session *session, const char *workflow)
{
    static const char *const json_columns[] = {"spec", "variables", "tasks", NULL};
    cube_store *store = session->store;
    cube_result *result;
    cube_error error;
    cube_status status =
        !workflow         ? cube_store_list_workflows(store, session->now, &session->host, &result, &error)
        : session->run_id ? cube_store_list_run(store, workflow, session->run_id, &result, &error)
                          : cube_store_list_runs(store, workflow, &result, &error);
    bool written = cli_succeeded(status, &error) &&
                   cli_rows_write(&(cli_rows){result, 0, cube_result_row_count(result), json_columns},
                                  &session->arguments->style);
    cube_result_free(result);
    return written;
}

static bool names_format(const session *session)
{
    return session->arguments->style.format != CLI_AUTOMATIC;
}

int cli_list_workflows(const cli_arguments *arguments)
{
    session session;
    bool written =
        session_open(&session, arguments, true) && write_listing(&session, arguments->operands.items[1]);
    cube_store_close(session.store);
    return cli_exit_status(written);
}

int cli_tick(const cli_arguments *arguments)
{
    session session;
    cube_error error;
    int64_t next;
    bool done = session_open(&session, arguments, false);
    session.host.on_run_end = report_failed_run;
    done = done && cli_succeeded(cube_tick(session.store, session.now, &session.host, &next, &error), &error);
    if (done && names_format(&session))
        done = write_listing(&session, NULL);
    cube_store_close(session.store);
    return cli_exit_status(done && !session.has_failed_run);
}

static bool read_file(const char *path, char **text)
{
    FILE *file = fopen(path, "rb");
    ssize_t length = file ? getdelim(text, &(size_t){0}, '\0', file) : -1;
    bool is_read = length > 0 || CLI_FAIL("%s: cannot read: %s", path,
                                          file && feof(file) ? "it is empty" : strerror(errno));
    if (file)
        (void)fclose(file);
    return is_read && ((*text)[length - 1] || CLI_FAIL("%s: it is not UTF-8 text", path));
}

/* With a workflow, it alters that. */
static bool define(const session *session, const char *workflow, const char *path)
{
    const char *slash = strrchr(path, '/');
    char *directory = strndup(path, slash ? (size_t)(slash + 1 - path) : 0);
    char *json = NULL;
    cube_error error;
    bool defined =
        (directory || CLI_FAIL("out of memory")) && read_file(path, &json) &&
        cli_succeeded(
            workflow ? cube_workflow_alter(session->store, workflow, json, directory, &session->host, &error)
                     : cube_workflow_create(session->store, json, directory, session->arguments->exist_ok,
                                            &session->host, &error),
            &error);
    free(directory);
    free(json);
    return defined;
}

static bool create(session *session, const char *const *operands)
{
    return define(session, NULL, operands[0]);
}

static bool alter(session *session, const char *const *operands)
{
    return define(session, operands[0], operands[1]);
}

static json_t *json_of_value(const cube_value *value)
{
    if (value->type == CUBE_TEXT)
        return json_stringn(value->text, value->length);
    if (value->type == CUBE_NULL || value->type == CUBE_BOOL)
        return value->type == CUBE_NULL ? json_null() : json_boolean(value->integer);
    if (value->type == CUBE_INT && !value->carry)
        return json_integer(value->integer);
    cli_value_buffer text;
    (void)cube_value_format(value, text, sizeof text);
    return json_pack("{ss}", cube_type_name(value->type == CUBE_INT ? CUBE_DECIMAL : value->type), text);
}

static bool write_variables(const cli_words *words, char **json)
{
    json_t *all = json_object();
    bool written = true;
    for (const char **word = words->items; written && word < words->items + words->count; word++) {
        size_t length = strcspn(*word, "=");
        cube_value value;
        written = cli_parameter_parse(*word + length + 1, &value) &&
                  (json_object_setn_new(all, *word, length, json_of_value(&value)) == 0 ||
                   CLI_FAIL("--variable must be UTF-8"));
    }
    *json = written ? json_dumps(all, 0) : NULL;
    json_decref(all);
    return written && (*json || CLI_FAIL("out of memory"));
}

static bool run(session *session, const char *const *operands)
{
    char *variables;
    cube_error error;
    bool done = write_variables(&session->arguments->variables, &variables) &&
                cli_succeeded(cube_workflow_run(session->store, operands[0], variables, session->now,
                                                &session->host, &session->run_id, &error),
                              &error);
    free(variables);
    return done;
}

static bool resume(session *session, const char *const *operands)
{
    cube_error error;
    return cli_succeeded(cube_workflow_resume(session->store, operands[0], session->now, &session->host,
                                              &session->run_id, &error),
                         &error);
}

typedef struct workflow_action {
    const char *name;
    const char *operands; /* after the store */
    bool (*perform)(session *session, const char *const *operands);
    cube_status (*change)(cube_store *store, const char *workflow, cube_error *error); /* or else this */
} workflow_action;

static const workflow_action actions[] = {
    {"create", "FILE.json", .perform = create},
    {"alter", "WORKFLOW FILE.json", .perform = alter},
    {"run", "WORKFLOW", .perform = run},
    {"resume", "WORKFLOW", .perform = resume},
    {"signal", "WORKFLOW", .change = cube_workflow_signal},
    {"enable", "WORKFLOW", .change = cube_workflow_enable},
    {"disable", "WORKFLOW", .change = cube_workflow_disable},
    {"drop", "WORKFLOW", .change = cube_workflow_drop},
};

static int perform(const workflow_action *action, const cli_arguments *given)
{
    cli_arguments arguments = *given;
    arguments.operands = (cli_words){given->operands.items + 1, given->operands.count - 1};
    const char *const *operands = arguments.operands.items + 1;
    if (arguments.operands.count != (action->perform == alter ? 3 : 2))
        return CLI_MISUSE("workflow", "\"workflow %s\" takes STORE %s", action->name, action->operands);
    if (arguments.variables.count && action->perform != run)
        return CLI_MISUSE("workflow", "only \"workflow run\" takes --variable");
    session session;
    cube_error error;
    bool done = session_open(&session, &arguments, false) &&
                (action->perform ? action->perform(&session, operands)
                                 : cli_succeeded(action->change(session.store, operands[0], &error), &error));
    if (done && names_format(&session))
        done = write_listing(&session, session.run_id ? operands[0] : NULL);
    cube_store_close(session.store);
    return cli_exit_status(done);
}

int cli_workflow(const cli_arguments *arguments)
{
    cli_hint hint = {.typed = arguments->operands.items[0]};
    for (const workflow_action *action = actions; action < actions + CLI_COUNT_OF(actions); action++) {
        if (strcmp(action->name, hint.typed) == 0)
            return perform(action, arguments);
        cli_hint_consider(&hint, action->name);
    }
    return CLI_MISUSE("workflow", "unknown action \"%s\"%s", hint.typed, hint.text);
}
