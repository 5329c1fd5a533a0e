/* `cube create` and `cube build`. */
#include "commands.h"
#include "interrupt.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 20,
    JOB_ID_COLUMN = 0,
    JOB_ROWS_COLUMN = 3,
    JOB_SUMMARY_COLUMN = 5
};

static const double redraw_seconds = 0.05;

typedef struct build_watch {
    double start;
    double timeout; /* 0: none */
    bool timed_out;
    bool draws;
    double next_draw;
    int64_t job_id;
} build_watch;

static void draw_bar(const cube_progress *progress)
{
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= progress->fraction * BAR_WIDTH ? '#' : '-';
    char line[160];
    (void)snprintf(line, sizeof line, "[%s] %3d%%  %" PRIu64 " rows  %s", bar,
                   (int)(progress->fraction * 100), progress->rows, progress->step ? progress->step : "");
    (void)fputc('\r', stderr);
    cli_text_write(stderr, line, strlen(line), cli_terminal_width(stderr) - 1);
    (void)fputs("\033[K", stderr);
    (void)fflush(stderr);
}

static bool watch_step(void *context, const cube_progress *progress)
{
    build_watch *watch = context;
    double elapsed = cli_seconds() - watch->start;
    watch->job_id = progress->job_id;
    if (watch->draws && elapsed >= watch->next_draw) {
        draw_bar(progress);
        watch->next_draw = elapsed + redraw_seconds;
    }
    watch->timed_out = !progress->done && watch->timeout > 0 && elapsed > watch->timeout;
    return !watch->timed_out;
}

static bool run_job(cube_job *job, build_watch *watch)
{
    cube_error error;
    cli_interrupt_catch(job);
    cube_status status = cube_job_run(job, watch_step, watch, &error);
    cli_interrupt_catch(NULL);
    if (watch->draws) {
        (void)fputs("\r\033[K", stderr);
        (void)fflush(stderr);
    }
    if (status == CUBE_CANCELLED)
        return CLI_FAIL("the build %s; the cube is as it was",
                        watch->timed_out ? "timed out" : "was cancelled");
    return cli_succeeded(status, &error);
}

static void write_summary(const char *cube, const cube_result *jobs, size_t row)
{
    int64_t rows = cube_result_value(jobs, row, JOB_ROWS_COLUMN).integer;
    cube_value summary = cube_result_value(jobs, row, JOB_SUMMARY_COLUMN);
    (void)fputs("Built ", stdout);
    cli_text_write(stdout, cube, strlen(cube), SIZE_MAX);
    (void)printf(" from %" PRId64 " row%s. ", rows, rows == 1 ? "" : "s");
    cli_text_write(stdout, summary.text, summary.length, SIZE_MAX);
    (void)putchar('\n');
}

static bool report_job(cube_store *store, const char *cube, int64_t id, const cli_style *style)
{
    cube_result *jobs;
    cube_error error;
    if (!cli_succeeded(cube_store_list_jobs(store, cube, &jobs, &error), &error))
        return false;
    size_t row = cube_result_row_count(jobs) - 1;
    while (row > 0 && cube_result_value(jobs, row, JOB_ID_COLUMN).integer > id)
        row--;
    bool written = true;
    if (style->format == CLI_AUTOMATIC)
        write_summary(cube, jobs, row);
    else
        written = cli_rows_write(&(cli_rows){jobs, row, row + 1, "summary"}, style);
    cube_result_free(jobs);
    return written;
}

static bool build_cube(const cli_arguments *arguments, cube_store *store, const char *cube,
                       cube_tables *tables)
{
    build_watch watch = {
        .start = cli_seconds(), .timeout = arguments->query.timeout, .draws = isatty(STDERR_FILENO)};
    cube_job *job;
    cube_error error;
    bool built = cli_succeeded(cube_job_create_build(store, cube, tables, &job, &error), &error) &&
                 run_job(job, &watch);
    cube_job_free(job);
    if (built && arguments->timer)
        (void)fprintf(stderr, "Time: %.3f ms\n", (cli_seconds() - watch.start) * 1000);
    return built && report_job(store, cube, watch.job_id, &arguments->style);
}

/* The model is read first, so that a bad one leaves no new store behind. */
static bool open_with_model(const cli_arguments *arguments, bool exist_ok, cube_store **store,
                            cube_model **model)
{
    cube_error error;
    return cli_succeeded(cube_model_read(arguments->operands.items[1], model, &error), &error) &&
           cli_store_open(arguments, false, store) &&
           cli_succeeded(cube_store_create_cube(*store, *model, exist_ok, &error), &error);
}

/* Opening for writing would make an empty store out of a mistyped path. */
static bool open_existing(const cli_arguments *arguments, cube_store **store)
{
    if (!cli_store_open(arguments, true, store))
        return false;
    cube_store_close(*store);
    return cli_store_open(arguments, false, store);
}

static bool is_model_path(const char *word)
{
    const char *extension = strrchr(word, '.');
    return strchr(word, '/') || (extension && strcasecmp(extension, ".json") == 0);
}

int cli_build(const cli_arguments *arguments)
{
    const char *target = arguments->operands.items[1];
    cube_tables *tables = NULL;
    cube_store *store = NULL;
    cube_model *model = NULL;
    bool built = cli_tables_open(arguments, &tables) &&
                 (is_model_path(target) ? open_with_model(arguments, true, &store, &model)
                                        : open_existing(arguments, &store)) &&
                 build_cube(arguments, store, model ? cube_model_name(model) : target, tables);
    cube_model_free(model);
    cube_store_close(store);
    cube_tables_free(tables);
    return cli_exit_status(built);
}

int cli_create(const cli_arguments *arguments)
{
    cube_store *store = NULL;
    cube_model *model = NULL;
    bool created = open_with_model(arguments, arguments->exist_ok, &store, &model);
    cube_model_free(model);
    cube_store_close(store);
    return cli_exit_status(created);
}
