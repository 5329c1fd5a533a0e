/* One job's hold on a cube: naming its files, keeping them for a resumption, and committing them. */
#include "catalog/writer.h"

#include "base/file.h"
#include "catalog/internal.h"
#include "catalog/lock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum writer_stage {
    WRITER_PREPARING,
    WRITER_IN_DOUBT, /* its commit failed, but may yet turn out to have happened */
    WRITER_COMMITTED
} writer_stage;

struct catalog_writer {
    catalog *catalog; /* NULL in a worker */
    const char *directory;
    int lock;
    writer_stage stage;
    catalog_job job;
    uint64_t request_seed;
    bool found_dead_job;
    bool is_deferred;
    catalog_commit commit;
    pthread_mutex_t mutex; /* guards the rest */
    arena arena;
    const char **paths;
    size_t path_count;
    bool keeps_files;
};

/* A failure costs only space, until the cube's next job sweeps. */
static void sweep(catalog_writer *writer, bool is_durable)
{
    (void)catalog_sweep(writer->catalog, writer->job.cube, is_durable, &(cube_error){0});
}

static cube_status record_start(database *database, void *context, cube_error *error)
{
    catalog_writer *writer = context;
    TRY(catalog_bury_jobs(database, writer->job.cube, error));
    writer->found_dead_job = sqlite3_changes(database->handle) > 0;
    return catalog_start_job(database, &writer->job, error);
}

static cube_status take_cube(catalog_writer *writer, cube_error *error)
{
    catalog *catalog = writer->catalog;
    TRY(catalog_try_lock_cube(catalog, writer->job.cube, &writer->lock, error));
    if (writer->lock < 0) {
        cube_selection busy = {catalog, &writer->arena, .id = writer->job.cube};
        TRY(catalog_transact_read(catalog, catalog_select_cubes, &busy, error));
        TRY(catalog_lock_cube(catalog, busy.cubes, &writer->lock, error));
    }
    TRY(catalog_transact_write(catalog, 0, record_start, writer, error));
    if (writer->found_dead_job)
        sweep(writer, false);
    return CUBE_OK;
}

static void writer_free(catalog_writer *writer)
{
    file_lock_release(writer->lock);
    pthread_mutex_destroy(&writer->mutex);
    arena_free(&writer->arena);
    free(writer);
}

cube_status catalog_writer_begin(catalog *catalog, const catalog_job *job, catalog_writer **writer,
                                 cube_error *error)
{
    TRY_MEMORY(*writer = malloc(sizeof **writer));
    **writer = (catalog_writer){.catalog = catalog,
                                .directory = catalog->paths.directory,
                                .lock = -1,
                                .job = *job,
                                .request_seed = catalog_request_seed(job),
                                .mutex = PTHREAD_MUTEX_INITIALIZER};
    cube_status status = take_cube(*writer, error);
    if (status != CUBE_OK) {
        writer_free(*writer);
        *writer = NULL;
    }
    return status;
}

int64_t catalog_writer_job(const catalog_writer *writer)
{
    return writer->job.id;
}

static cube_status record_running(database *database, void *context, cube_error *error)
{
    const catalog_writer *writer = context;
    const char *request = writer->job.request;
    return DATABASE_CHANGE(
        database, error, "UPDATE jobs SET state = 'running', request = ?, checksum = ? WHERE id = ?",
        database_text(request), database_integer((int64_t)checksum_text(writer->request_seed, request)),
        database_integer(writer->job.id));
}

cube_status catalog_writer_run(catalog_writer *writer, const char *request, cube_error *error)
{
    writer->job.request = request;
    return catalog_transact_write(writer->catalog, 0, record_running, writer, error);
}

/* The time sets the names apart from those of an earlier attempt, of an earlier store in the same place, and
 * of a job whose record, and so whose id, a power cut took back. */
static cube_status add_path(catalog_writer *writer)
{
    const catalog_job *job = &writer->job;
    const char *path =
        arena_format(&writer->arena, "%s/%" PRId64 "-%" PRId64 "-%" PRIx64 "-%zu" FILE_SUFFIX,
                     writer->directory, job->cube, job->id, (uint64_t)job->started, writer->path_count);
    TRY_MEMORY(path);
    APPEND(writer->paths, writer->path_count, &writer->arena, path);
    return CUBE_OK;
}

const char *catalog_writer_new_path(catalog_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    const char *path = add_path(writer) == CUBE_OK ? writer->paths[writer->path_count - 1] : NULL;
    pthread_mutex_unlock(&writer->mutex);
    return path;
}

cube_status catalog_writer_share(catalog_writer *writer, const char **directory, cube_error *error)
{
    const catalog_job *job = &writer->job;
    TRY_MEMORY(*directory = arena_format(&writer->arena, "%s/%" PRId64 "-%" PRId64 "-%" PRIx64 TASKS_SUFFIX,
                                         writer->directory, job->cube, job->id, (uint64_t)job->started));
    return mkdir(*directory, 0777) == 0 ? CUBE_OK
                                        : file_failure(error, CUBE_ERROR_STORE, *directory, "create");
}

cube_status catalog_writer_of_task(const char *directory, int64_t job, uint64_t attempt,
                                   catalog_writer **writer)
{
    TRY_MEMORY(*writer = malloc(sizeof **writer));
    **writer = (catalog_writer){.directory = directory,
                                .lock = -1,
                                .job = {.id = job, .started = (int64_t)attempt},
                                .mutex = PTHREAD_MUTEX_INITIALIZER};
    return CUBE_OK;
}

cube_status catalog_writer_read_memo(catalog_writer *writer, const char *name, arena *arena,
                                     const char **value, cube_error *error)
{
    return catalog_read_memo(writer->catalog, writer->job.cube, name, arena, value, error);
}

typedef struct kept_list {
    const catalog_writer *writer;
    arena *arena;
    kept_file *files;
    size_t count;
    bool is_damaged;
} kept_list;

/* The copies of the sources are kept at once, and are of use only together, so each vouches for their number.
 */
static uint64_t checksum_of_kept(const kept_file *file, size_t source_count)
{
    uint64_t seed = file->is_source ? source_count : 0;
    return checksum_text(checksum_text(seed, catalog_file_name(file->path)), file->label);
}

static cube_status record_kept(database *database, void *context, cube_error *error)
{
    const kept_list *list = context;
    const catalog_job *job = &list->writer->job;
    for (const kept_file *file = list->files; file < list->files + list->count; file++)
        TRY(DATABASE_CHANGE(database, error, "INSERT INTO job_files VALUES (?, ?, ?, ?, ?, ?)",
                            database_integer(job->cube), database_integer(job->id),
                            database_text(catalog_file_name(file->path)), database_integer(file->is_source),
                            database_integer((int64_t)checksum_of_kept(file, list->count)),
                            database_text(file->label)));
    return CUBE_OK;
}

cube_status catalog_writer_keep(catalog_writer *writer, const kept_file *files, size_t count,
                                cube_error *error)
{
    TRY(directory_sync(writer->catalog->paths.directory, error));
    writer->keeps_files = true;
    return catalog_transact_write(writer->catalog, WRITE_DURABLY, record_kept,
                                  &(kept_list){writer, NULL, (kept_file *)files, .count = count}, error);
}

static cube_status take_kept(void *context, sqlite3_stmt *row)
{
    kept_list *list = context;
    kept_file file = {.is_source = database_column_integer(row, 1)};
    TRY(database_copy_text(row, 0, list->arena, "", &file.path));
    TRY(database_copy_text(row, 3, list->arena, "", &file.label));
    list->is_damaged |= checksum_of_kept(&file, (size_t)database_column_integer(row, 4)) !=
                        (uint64_t)database_column_integer(row, 2);
    APPEND(list->files, list->count, list->arena, file);
    return CUBE_OK;
}

static cube_status select_kept(database *database, void *context, cube_error *error)
{
    kept_list *list = context;
    database_statement select = {
        "SELECT ? || '/' || name, is_source, checksum, label, sum(is_source) OVER () FROM job_files"
        " WHERE job = ? ORDER BY rowid",
        {database_text(list->writer->catalog->paths.directory), database_integer(list->writer->job.id)},
        take_kept,
        list};
    TRY(database_run(database, &select, error));
    return list->is_damaged
               ? database_damaged(database, "the checksum of what a job kept does not hold", error)
               : CUBE_OK;
}

cube_status catalog_writer_read_kept(catalog_writer *writer, arena *arena, kept_file **files, size_t *count,
                                     cube_error *error)
{
    kept_list list = {writer, .arena = arena};
    TRY(catalog_transact_read(writer->catalog, select_kept, &list, error));
    *files = list.files;
    *count = list.count;
    return CUBE_OK;
}

typedef struct committing {
    catalog_writer *const *writers;
    size_t count;
    transaction_body also;
    void *context;
} committing;

static cube_status record_commit(database *database, catalog_writer *writer, cube_error *error)
{
    const catalog_commit *commit = &writer->commit;
    catalog_job done = {writer->job.id, .state = "done", .rows = commit->rows, .summary = commit->summary,
                        .steps = commit->steps};
    if (commit->schema || commit->model)
        TRY(catalog_replace_contents(writer->catalog, database, writer->job.cube, commit, error));
    TRY(catalog_finish_job(database, &done, error));
    writer->stage = WRITER_IN_DOUBT;
    return CUBE_OK;
}

static cube_status record_commits(database *database, void *context, cube_error *error)
{
    const committing *all = context;
    for (size_t i = 0; i < all->count; i++)
        TRY(record_commit(database, all->writers[i], error));
    return all->also ? all->also(database, all->context, error) : CUBE_OK;
}

/* Even a job that changes nothing is synced, since it may vouch for a commit that was killed before its sync.
 */
cube_status catalog_writers_commit(catalog *catalog, catalog_writer *const *writers, size_t count,
                                   transaction_body also, void *context, cube_error *error)
{
    bool changes_cubes = false;
    for (size_t i = 0; i < count; i++)
        changes_cubes |= writers[i]->commit.schema || writers[i]->commit.model;
    if (changes_cubes)
        TRY(directory_sync(catalog->paths.directory, error));
    TRY(catalog_transact_write(catalog, (changes_cubes ? WRITE_CHANGES_CUBES : 0) | WRITE_DURABLY,
                               record_commits, &(committing){writers, count, also, context}, error));
    for (size_t i = 0; i < count; i++) {
        writers[i]->stage = WRITER_COMMITTED;
        sweep(writers[i], true);
    }
    return CUBE_OK;
}

cube_status catalog_writer_commit(catalog_writer *writer, const catalog_commit *commit, cube_error *error)
{
    writer->commit = *commit;
    return writer->is_deferred ? CUBE_OK
                               : catalog_writers_commit(writer->catalog, &writer, 1, NULL, NULL, error);
}

void catalog_writer_defer(catalog_writer *writer)
{
    writer->is_deferred = true;
}

bool catalog_writer_is_deferred(const catalog_writer *writer)
{
    return writer->is_deferred;
}

static cube_status record_end(database *database, void *context, cube_error *error)
{
    return catalog_finish_job(database, context, error);
}

/* Files that the catalog cannot list go first, which makes room for the record on a full disk. */
static void abandon(catalog_writer *writer, const char *failure, const char *steps)
{
    for (size_t i = 0; writer->stage == WRITER_PREPARING && !writer->keeps_files && i < writer->path_count;
         i++)
        (void)unlink(writer->paths[i]);
    if (writer->stage == WRITER_PREPARING && writer->keeps_files)
        sweep(writer, false);
    catalog_job ended = {writer->job.id, .state = failure ? "failed" : "discarded", .error = failure,
                         .steps = steps};
    if (catalog_transact_write(writer->catalog, 0, record_end, &ended, &(cube_error){0}) == CUBE_OK)
        sweep(writer, false);
}

bool catalog_writer_is_inherited(const catalog_writer *writer)
{
    return writer && writer->catalog && writer->catalog->process != getpid();
}

void catalog_writer_end(catalog_writer *writer, const char *failure, const char *steps)
{
    if (!writer)
        return;
    if (!writer->catalog) {
        for (size_t i = 0; failure && i < writer->path_count; i++)
            (void)unlink(writer->paths[i]);
    } else if (!catalog_writer_is_inherited(writer) && writer->stage != WRITER_COMMITTED) {
        abandon(writer, failure, steps);
    }
    writer_free(writer);
}
