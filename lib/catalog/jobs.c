/* The table `jobs`, and the lock that tells a running job from one whose process died. */
#include "catalog/internal.h"
#include "catalog/lock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const char death_notice[] = "the process ended before the job did";

typedef struct lock_path {
    char text[PATH_MAX + 32];
} lock_path;

static void find_lock(const catalog *catalog, int64_t cube, lock_path *path)
{
    (void)snprintf(path->text, sizeof path->text, "%s/%" PRId64 ".lock", catalog->paths.directory, cube);
}

cube_status catalog_lock_cube(const catalog *catalog, const catalog_cube *cube, int *lock, cube_error *error)
{
    lock_path path;
    find_lock(catalog, cube->id, &path);
    TRY(file_lock_try(path.text, lock, error));
    if (*lock < 0)
        return FAIL(error, CUBE_ERROR_STORE,
                    "%s: cube \"%s\" is busy: another job is running on it; try again when that has ended",
                    catalog->paths.directory, cube->name);
    return CUBE_OK;
}

static int64_t microseconds_now(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

cube_status catalog_start_job(database *database, int64_t cube, catalog_job *job, cube_error *error)
{
    database_statement bury = {
        .sql = "UPDATE jobs SET state = 'failed', error = ? WHERE cube = ? AND state = 'running'",
        .parameters = {database_text(death_notice), database_integer(cube)}};
    TRY(database_run(database, &bury, error));
    job->started = microseconds_now();
    database_statement insert = {
        .sql = "INSERT INTO jobs (cube, kind, state, started) VALUES (?, ?, 'running', ?)",
        .parameters = {database_integer(cube), database_text(job->kind), database_integer(job->started)}};
    TRY(database_run(database, &insert, error));
    job->id = sqlite3_last_insert_rowid(database->handle);
    return CUBE_OK;
}

cube_status catalog_finish_job(database *database, const catalog_job *job, cube_error *error)
{
    database_statement update = {
        .sql = "UPDATE jobs SET state = ?, row_count = ?, error = ?, summary = ?, finished = ?"
               " WHERE id = ? AND state = 'running'",
        .parameters = {database_text(job->state), database_integer((int64_t)job->rows),
                       database_text(job->error), database_text(job->summary),
                       database_integer(microseconds_now()), database_integer(job->id)}};
    return database_run(database, &update, error);
}

typedef struct job_list {
    int64_t cube;
    int64_t dead; /* the id of a job that is dead if it is still recorded as running, or 0 */
    arena *arena;
    catalog_job *jobs;
    size_t count;
} job_list;

static cube_status take_job(void *context, sqlite3_stmt *row)
{
    job_list *list = context;
    catalog_job job = {.id = sqlite3_column_int64(row, 0),
                       .rows = (uint64_t)sqlite3_column_int64(row, 1),
                       .started = sqlite3_column_int64(row, 2),
                       .finished = sqlite3_column_int64(row, 3)};
    TRY(database_copy_text(row, 4, list->arena, "", &job.kind));
    TRY(database_copy_text(row, 5, list->arena, "", &job.state));
    TRY(database_copy_text(row, 6, list->arena, NULL, &job.error));
    TRY(database_copy_text(row, 7, list->arena, NULL, &job.summary));
    if (job.id == list->dead && strcmp(job.state, "running") == 0) {
        job.state = "failed";
        job.error = death_notice;
    }
    APPEND(list->jobs, list->count, list->arena, job);
    return CUBE_OK;
}

static cube_status select_jobs(database *database, void *context, cube_error *error)
{
    job_list *list = context;
    database_statement select = {"SELECT id, row_count, started, finished, kind, state, error, summary"
                                 " FROM jobs WHERE cube = ? ORDER BY id",
                                 {database_integer(list->cube)},
                                 take_job,
                                 list};
    return database_run(database, &select, error);
}

static cube_status select_running(database *database, void *context, cube_error *error)
{
    job_list *list = context;
    database_statement select = {"SELECT id FROM jobs WHERE cube = ? AND state = 'running'",
                                 {database_integer(list->cube)},
                                 database_take_integer,
                                 &list->dead};
    return database_run(database, &select, error);
}

/* A job is dead only if it is recorded as running both before and after its lock was seen free. Otherwise it
 * may have just begun, or just ended. */
cube_status catalog_read_jobs(catalog *catalog, int64_t cube, arena *arena, catalog_job **jobs, size_t *count,
                              cube_error *error)
{
    job_list list = {.cube = cube, .arena = arena};
    TRY(catalog_transact_read(catalog, select_running, &list, error));
    lock_path path;
    find_lock(catalog, cube, &path);
    bool held;
    TRY(file_lock_is_held(path.text, &held, error));
    if (held)
        list.dead = 0;
    TRY(catalog_transact_read(catalog, select_jobs, &list, error));
    *jobs = list.jobs;
    *count = list.count;
    return CUBE_OK;
}
