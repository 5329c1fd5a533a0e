/* One job's hold on a cube: naming its files, committing them, and removing those that nothing refers to. */
#include "base/file.h"
#include "catalog/internal.h"
#include "catalog/lock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_SUFFIX ".segment"

typedef enum writer_stage {
    WRITER_PREPARING,
    WRITER_IN_DOUBT, /* its commit failed, but may yet turn out to have happened */
    WRITER_COMMITTED
} writer_stage;

struct catalog_writer {
    catalog *catalog;
    int64_t cube;
    int lock;
    writer_stage stage;
    catalog_job job;
    const catalog_commit *commit;
    const char *prefix; /* of the path of each file that this cube ever has */

    pthread_mutex_t mutex; /* guards the rest */
    arena arena;
    const char **paths;
    size_t path_count;
};

static bool belongs_to_cube(const catalog_writer *writer, const char *path)
{
    size_t prefix = strlen(writer->prefix);
    if (strncmp(path, writer->prefix, prefix) != 0)
        return false;
    return strcmp(path + prefix + strspn(path + prefix, "0123456789abcdef-"), FILE_SUFFIX) == 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const catalog_file *)a)->path, ((const catalog_file *)b)->path);
}

/* `cube` has its files sorted by path. */
static bool is_stray(const catalog_writer *writer, const catalog_cube *cube, const char *path)
{
    catalog_file wanted = {.path = path};
    return belongs_to_cube(writer, path) &&
           !(cube->file_count &&
             bsearch(&wanted, cube->files, cube->file_count, sizeof wanted, compare_paths));
}

/* The state that disowns a file must be durable before the file goes: a power cut could otherwise bring back
 * one that lists it. */
static cube_status remove_strays(catalog_writer *writer, arena *scratch, cube_error *error)
{
    const char *directory = writer->catalog->paths.directory;
    catalog_cube cube;
    TRY(catalog_read_cube(writer->catalog, writer->cube, scratch, &cube, error));
    if (cube.file_count)
        qsort(cube.files, cube.file_count, sizeof *cube.files, compare_paths);
    const char **names;
    size_t count;
    TRY(store_directory_list(directory, scratch, &names, &count, error));
    bool durable = writer->stage == WRITER_COMMITTED;
    for (size_t i = 0; i < count; i++) {
        const char *path = arena_format(scratch, "%s/%s", directory, names[i]);
        TRY_MEMORY(path);
        if (!is_stray(writer, &cube, path))
            continue;
        if (!durable)
            TRY(catalog_sync(writer->catalog, error));
        durable = true;
        (void)unlink(path);
    }
    return CUBE_OK;
}

/* Call it only after a write that succeeded, which settles any commit that was in doubt. A failure costs only
 * space, until the cube's next job sweeps. */
static void sweep(catalog_writer *writer)
{
    arena scratch = {0};
    cube_error ignored;
    (void)remove_strays(writer, &scratch, &ignored);
    arena_free(&scratch);
}

static cube_status record_start(database *database, void *context, cube_error *error)
{
    catalog_writer *writer = context;
    return catalog_start_job(database, writer->cube, &writer->job, error);
}

static cube_status take_cube(catalog_writer *writer, cube_error *error)
{
    catalog *catalog = writer->catalog;
    TRY(catalog_require_writable(catalog, error));
    TRY_MEMORY(writer->prefix =
                   arena_format(&writer->arena, "%s/%" PRId64 "-", catalog->paths.directory, writer->cube));
    catalog_cube cube;
    TRY(catalog_read_cube(catalog, writer->cube, &writer->arena, &cube, error));
    TRY(catalog_lock_cube(catalog, &cube, &writer->lock, error));
    TRY(catalog_transact_write(catalog, 0, record_start, writer, error));
    sweep(writer);
    return CUBE_OK;
}

static void writer_free(catalog_writer *writer)
{
    file_lock_release(writer->lock);
    pthread_mutex_destroy(&writer->mutex);
    arena_free(&writer->arena);
    free(writer);
}

cube_status catalog_writer_begin(catalog *catalog, int64_t cube, const char *kind, catalog_writer **writer,
                                 cube_error *error)
{
    TRY_MEMORY(*writer = malloc(sizeof **writer));
    **writer = (catalog_writer){
        .catalog = catalog, .cube = cube, .lock = -1, .job.kind = kind, .mutex = PTHREAD_MUTEX_INITIALIZER};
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

/* The job's start sets its names apart even from those of an earlier store in the same place, and of a job
 * whose record, and so whose id, a power cut took back. */
static cube_status add_path(catalog_writer *writer)
{
    const char *path =
        arena_format(&writer->arena, "%s%" PRId64 "-%" PRIx64 "-%zu" FILE_SUFFIX, writer->prefix,
                     writer->job.id, (uint64_t)writer->job.started, writer->path_count);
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

static cube_status record_commit(database *database, void *context, cube_error *error)
{
    catalog_writer *writer = context;
    catalog_job done = writer->job;
    done.state = "done";
    done.rows = writer->commit->rows;
    done.summary = writer->commit->summary;
    TRY(catalog_replace_contents(writer->catalog, database, writer->cube, writer->commit, error));
    TRY(catalog_finish_job(database, &done, error));
    writer->stage = WRITER_IN_DOUBT;
    return CUBE_OK;
}

cube_status catalog_writer_commit(catalog_writer *writer, const catalog_commit *commit, cube_error *error)
{
    for (size_t i = 0; i < commit->file_count; i++)
        if (!belongs_to_cube(writer, commit->files[i].path))
            return FAIL(error, CUBE_ERROR_STORE, "%s: not a file of this cube", commit->files[i].path);
    TRY(directory_sync(writer->catalog->paths.directory, error));
    writer->commit = commit;
    TRY(catalog_transact_write(writer->catalog, WRITE_CHANGES_CUBES | WRITE_DURABLY, record_commit, writer,
                               error));
    writer->stage = WRITER_COMMITTED;
    sweep(writer);
    return CUBE_OK;
}

static cube_status record_end(database *database, void *context, cube_error *error)
{
    return catalog_finish_job(database, context, error);
}

/* Files that no commit can have listed go first, which makes room for the record on a full disk. */
static void abandon(catalog_writer *writer, const char *failure)
{
    if (writer->stage == WRITER_PREPARING)
        for (size_t i = 0; i < writer->path_count; i++)
            (void)unlink(writer->paths[i]);
    writer->job.state = failure ? "failed" : "discarded";
    writer->job.error = failure;
    cube_error ignored;
    cube_status status = catalog_transact_write(writer->catalog, 0, record_end, &writer->job, &ignored);
    if (status == CUBE_OK && writer->stage == WRITER_IN_DOUBT)
        sweep(writer);
}

void catalog_writer_end(catalog_writer *writer, const char *failure)
{
    if (!writer)
        return;
    if (writer->catalog->process != getpid()) {
        (void)close(writer->lock);
        writer->lock = -1;
    } else if (writer->stage != WRITER_COMMITTED) {
        abandon(writer, failure);
    }
    writer_free(writer);
}
