/* `cube init`. */
#include "commands.h"
#include "terminal.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool refuse_existing(const char *path)
{
    return CLI_FAIL("%s exists; pass --force to replace it, or --output to write elsewhere", path);
}

static bool write_model(const char *path, const char *json, bool force)
{
    FILE *file = fopen(path, force ? "w" : "wx");
    if (!file && errno == EEXIST)
        return refuse_existing(path);
    bool written = file && fputs(json, file) >= 0;
    written = file && fclose(file) == 0 && written;
    return written || CLI_FAIL("%s: cannot write: %s", path, strerror(errno));
}

static void write_notes(const cube_inference *inference, FILE *stream)
{
    const char *note;
    for (size_t i = 0; (note = cube_inference_note(inference, i)); i++) {
        (void)fputs("- ", stream);
        cli_lines_write(stream, note, strlen(note));
    }
}

/* Writes the two texts as one word that a shell takes literally, since a cube is named after a file. */
static void write_word(const char *word, const char *ending)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    (void)printf(" %s%s", quote, *word == '-' ? "./" : "");
    while (*word) {
        size_t length = strcspn(word, "'");
        cli_text_write(stdout, word, length, SIZE_MAX);
        (void)fputs(word[length] ? "'\\''" : "", stdout);
        word += length + (word[length] != '\0');
    }
    (void)printf("%s%s", ending, quote);
}

static void report(const cube_inference *inference, const char *path)
{
    const char *summary = cube_inference_summary(inference);
    const char *name = cube_inference_name(inference);
    cli_lines_write(stdout, summary, strlen(summary) - 1);
    if (cube_inference_note(inference, 0))
        (void)putchar('\n');
    write_notes(inference, stdout);
    (void)fputs("\nWrote ", stdout);
    cli_text_write(stdout, path, strlen(path), SIZE_MAX);
    (void)fputs(". To build it: cube build", stdout);
    write_word(name, ".cube");
    write_word(path, "");
    (void)putchar('\n');
}

static bool deliver(const cli_arguments *arguments, const cube_inference *inference)
{
    const char *path = arguments->output;
    if (path && strcmp(path, "-") == 0) {
        write_notes(inference, stderr);
        (void)fputs(cube_inference_json(inference), stdout);
        return true;
    }
    char *made = NULL;
    if (!path && strchr(cube_inference_name(inference), '/'))
        return CLI_FAIL("a name with a slash cannot name the file; pass --output");
    if (!path && asprintf(&made, "%s.json", cube_inference_name(inference)) < 0)
        return CLI_FAIL("out of memory");
    path = path ? path : made;
    bool written = write_model(path, cube_inference_json(inference), arguments->force);
    if (written)
        report(inference, path);
    free(made);
    return written;
}

int cli_init(const cli_arguments *arguments)
{
    const char *output = arguments->output;
    if (!arguments->operands.count && !arguments->tables.count)
        return CLI_MISUSE(arguments->command, "\"%s\" needs files or a folder", arguments->command);
    if (output && !arguments->force && strcmp(output, "-") != 0 && access(output, F_OK) == 0)
        return cli_exit_status(refuse_existing(output));
    char *path = strdup(output ? output : ".");
    if (!path)
        return cli_exit_status(CLI_FAIL("out of memory"));
    cube_infer_options options = arguments->infer;
    options.paths = arguments->operands.items;
    options.joins = arguments->joins.items;
    options.columns = arguments->columns.items;
    options.directory = dirname(path);
    options.read_parquet = arguments->parquet;

    cube_tables *tables = NULL;
    cube_inference *inference = NULL;
    cube_error error;
    bool done = cli_tables_open(arguments, &tables) &&
                cli_succeeded(cube_model_infer(tables, &arguments->resources, &options, &inference, &error),
                              &error) &&
                deliver(arguments, inference);
    cube_inference_free(inference);
    cube_tables_free(tables);
    free(path);
    return cli_exit_status(done);
}
