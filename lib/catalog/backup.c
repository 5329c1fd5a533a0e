/* A copy of a store, as of one commit. The catalog is copied first, and the files that this copy lists are
 * mapped at once, so that they stay readable whatever jobs remove. The copy gets its catalog's name last. */
#include "base/file.h"
#include "base/runtime.h"
#include "catalog/format.h"
#include "catalog/internal.h"
#include "catalog/lock.h"
#include "segment/reader.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    COPIED_AT_ONCE = 32 << 20,
    SYNCED_AT_ONCE = 32,
    MOST_ATTEMPTS = 64 /* to map the files of a commit before the next one removes them */
};

typedef struct backup_file {
    const char *target;
    span bytes;
    int descriptor; /* of the copy */
} backup_file;

typedef struct backup {
    catalog *catalog;
    arena arena;
    store_paths paths;
    bool is_claimed;
    int lock;
    database draft;
    backup_file *files;
    size_t file_count;
    runtime runtime;
    backup_watch watch;
    uint64_t copied; /* of `size` bytes */
    uint64_t size;
} backup;

static cube_status copy_catalog(database *database, void *context, cube_error *error)
{
    return database_copy(database, &((backup *)context)->draft, error);
}

static void unmap_files(backup *backup)
{
    for (size_t i = 0; i < backup->file_count; i++)
        file_unmap(backup->files[i].bytes);
    backup->files = NULL;
    backup->file_count = 0;
}

static cube_status map_files(backup *backup, cube_error *error)
{
    cube_selection all = {backup->catalog, .arena = &backup->arena};
    unmap_files(backup);
    TRY(catalog_select_cubes(&backup->draft, &all, error));
    for (const catalog_cube *cube = all.cubes; cube < all.cubes + all.count; cube++) {
        for (const catalog_file *file = cube->files; file < cube->files + cube->file_count; file++) {
            const char *target =
                arena_format(&backup->arena, "%s/%s", backup->paths.directory, catalog_file_name(file->path));
            TRY_MEMORY(target);
            APPEND(backup->files, backup->file_count, &backup->arena,
                   (backup_file){target, .descriptor = -1});
            span *bytes = &backup->files[backup->file_count - 1].bytes;
            TRY(file_map(file->path, CUBE_ERROR_STORE, bytes, error));
            if (bytes->length != file->bytes)
                return segment_damaged(&(mapped_file){.path = file->path},
                                       "it is not the file that the catalog lists", error);
        }
    }
    return CUBE_OK;
}

/* With an exclusive lock, SQLite keeps no shared memory in a file beside the draft. */
static cube_status take_commit(backup *backup, cube_error *error)
{
    for (int attempt = 1;; attempt++) {
        database_close(&backup->draft);
        (void)unlink(backup->draft.path);
        TRY(database_open(&backup->draft, DATABASE_CREATE, error));
        TRY(database_execute(&backup->draft,
                             "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF;"
                             " PRAGMA synchronous = OFF; PRAGMA secure_delete = ON",
                             error));
        uint64_t stamp = commit_counter_stamp(&backup->catalog->counter);
        TRY(catalog_transact_read(backup->catalog, copy_catalog, backup, error));
        cube_status status = map_files(backup, error);
        if (status != CUBE_ERROR_STORE || attempt == MOST_ATTEMPTS ||
            catalog_is_current(backup->catalog, stamp))
            return status;
    }
}

/* What jobs kept is not copied, so none can be resumed there. */
static cube_status finish_draft(backup *backup, cube_error *error)
{
    TRY(catalog_format_migrate(&backup->draft, error));
    TRY(database_execute(&backup->draft,
                         "DELETE FROM job_files; UPDATE jobs SET state = 'discarded', request = NULL"
                         " WHERE state IN ('pending', 'running', 'failed')",
                         error));
    TRY(database_fold_log(&backup->draft, false, error));
    database_close(&backup->draft);
    return CUBE_OK;
}

static cube_status write_copy(backup *backup, backup_file *file, cube_error *error)
{
    file->descriptor = open(file->target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, SEGMENT_FILE_MODE);
    if (file->descriptor < 0)
        return file_failure(error, CUBE_ERROR_STORE, file->target, "create");
    for (size_t start = 0; start < file->bytes.length; start += COPIED_AT_ONCE) {
        size_t length = MIN(file->bytes.length - start, (size_t)COPIED_AT_ONCE);
        TRY(file_write(file->descriptor, file->target, file->bytes.data + start, length, start, error));
        file_start_writeback(file->descriptor, start, length);
        backup->copied += length;
        TRY(backup->watch.report(backup->watch.context, (double)backup->copied / (double)backup->size,
                                 error));
    }
    return CUBE_OK;
}

static cube_status sync_copy(void *files, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    const backup_file *file = (const backup_file *)files + item;
    return fsync(file->descriptor) ? file_failure(error, CUBE_ERROR_STORE, file->target, "sync") : CUBE_OK;
}

/* The files stay open until they are synced, or the system could forget a write that failed. */
static cube_status write_copies(backup *backup, backup_file *files, size_t count, cube_error *error)
{
    cube_status status = CUBE_OK;
    for (size_t i = 0; i < count && status == CUBE_OK; i++)
        status = write_copy(backup, &files[i], error);
    if (status == CUBE_OK)
        status = parallel_for(&backup->runtime, count, sync_copy, files, error);
    for (size_t i = 0; i < count && files[i].descriptor >= 0; i++)
        (void)close(files[i].descriptor);
    return status;
}

static cube_status copy_store(backup *backup, const char *directory, cube_error *error)
{
    TRY(store_directory_claim(directory, &backup->arena, &backup->paths, &backup->lock, error));
    backup->is_claimed = true;
    backup->draft.path = backup->paths.draft;
    TRY(take_commit(backup, error));
    TRY(finish_draft(backup, error));
    for (size_t i = 0; i < backup->file_count; i++)
        backup->size += backup->files[i].bytes.length;
    for (size_t i = 0; i < backup->file_count; i += SYNCED_AT_ONCE)
        TRY(write_copies(backup, backup->files + i, MIN(backup->file_count - i, SYNCED_AT_ONCE), error));
    TRY(directory_sync(backup->paths.directory, error));
    return store_directory_publish(&backup->paths, error);
}

cube_status catalog_backup(catalog *catalog, const char *directory, unsigned threads, backup_watch watch,
                           cube_error *error)
{
    backup backup = {catalog, .lock = -1, .watch = watch};
    runtime_start(&backup.runtime, threads, NULL);
    cube_status status = copy_store(&backup, directory, error);
    runtime_stop(&backup.runtime);
    database_close(&backup.draft);
    if (backup.is_claimed)
        (void)unlink(backup.paths.draft_log);
    if (status != CUBE_OK && backup.is_claimed) {
        (void)unlink(backup.paths.catalog);
        (void)unlink(backup.paths.draft);
        for (size_t i = 0; i < backup.file_count; i++)
            (void)unlink(backup.files[i].target);
    }
    unmap_files(&backup);
    file_lock_release(backup.lock);
    arena_free(&backup.arena);
    return status;
}
