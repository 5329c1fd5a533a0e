/* The commands for the outbox: `outbox`, `post`, `send` and `confirm`. */
#include "commands.h"
#include "program.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    HOLD_SECONDS = 600
};

int cli_outbox(const cli_arguments *arguments)
{
    cube_store *store;
    cube_result *messages = NULL;
    cube_error error;
    bool written = cli_store_open(arguments, true, &store) &&
                   cli_succeeded(cube_outbox_list(store, &messages, &error), &error) &&
                   cli_records_write(messages, &arguments->style);
    cube_result_free(messages);
    cube_store_close(store);
    return cli_exit_status(written);
}

int cli_confirm(const cli_arguments *arguments)
{
    size_t id;
    if (!cli_count_parse(arguments->operands.items[1], &id))
        return CLI_MISUSE(arguments->command, "MESSAGE must be an id that \"cube outbox\" lists");
    cube_store *store;
    cube_error error;
    bool done = cli_store_open_existing(arguments, &store) &&
                cli_succeeded(cube_outbox_confirm(store, (int64_t)id, &error), &error);
    cube_store_close(store);
    return cli_exit_status(done);
}

int cli_post(const cli_arguments *arguments)
{
    const char *const *words = arguments->operands.items;
    cube_store *store;
    cube_result *rows = NULL;
    cube_error error;
    bool done = cli_store_open_existing(arguments, &store) &&
                (!arguments->attach ||
                 cli_succeeded(cube_store_query(store, arguments->attach, &arguments->query, &rows, &error),
                               &error)) &&
                cli_succeeded(cube_outbox_post(store, words + 3, arguments->operands.count - 3, words[1],
                                               words[2], rows, &error),
                              &error);
    cube_result_free(rows);
    cube_store_close(store);
    return cli_exit_status(done);
}

/* A program such as sendmail takes the system's own line ends. From a file, it may read as little as it
 * likes. */
static FILE *spool(const char *text)
{
    FILE *file = tmpfile();
    for (; file && *text; text++)
        if (*text != '\r')
            (void)putc(*text, file);
    if (file && (fflush(file) != 0 || ferror(file) || fseek(file, 0, SEEK_SET) != 0)) {
        (void)fclose(file);
        return NULL;
    }
    return file;
}

static bool hand_over(const cli_words *program, const cube_message *message, const char *text,
                      cube_error *why)
{
    const char **words = calloc(program->count + message->to_count + 1, sizeof *words);
    FILE *input = words ? spool(text) : NULL;
    bool is_sent = false;
    if (input) {
        memcpy(words, program->items, program->count * sizeof *words);
        memcpy(words + program->count, message->to, message->to_count * sizeof *words);
        is_sent = cli_program_run(words, input, why);
        (void)fclose(input);
    } else {
        (void)snprintf(why->message, sizeof why->message, "cannot write it to a temporary file: %s",
                       strerror(errno));
    }
    free(words);
    return is_sent;
}

static int64_t present(void)
{
    return (int64_t)time(NULL) * 1000000;
}

static bool send_message(const cli_arguments *arguments, cube_store *store, cube_message *message)
{
    cli_words program = {arguments->operands.items + 2, arguments->operands.count - 2};
    const char *text;
    cube_error why;
    cube_error error;
    if (cube_message_format(message, arguments->operands.items[1], &text, &why) == CUBE_OK &&
        hand_over(&program, message, text, &why))
        return cli_succeeded(cube_outbox_confirm(store, message->id, &error), &error);
    cli_report("message %" PRId64 " stays in the outbox: %s", message->id, why.message);
    (void)cli_succeeded(
        cube_outbox_release(store, message->id, message->attempt, present(), why.message, &error), &error);
    return false;
}

/* What is released meanwhile is not yet free at the start, so each message is tried once. */
int cli_send(const cli_arguments *arguments)
{
    cube_store *store;
    int64_t start = present();
    double began = cli_seconds();
    bool has_more = cli_store_open_existing(arguments, &store);
    bool all_sent = has_more;
    while (has_more) {
        cube_message *message;
        cube_error error;
        cube_status status =
            cube_outbox_claim(store, start, HOLD_SECONDS + cli_seconds() - began, &message, &error);
        has_more = message != NULL;
        all_sent &= cli_succeeded(status, &error) && (!message || send_message(arguments, store, message));
        cube_message_free(message);
    }
    cube_store_close(store);
    return cli_exit_status(all_sent);
}
