/* Opening a store, and the transactions through which the other files reach its catalog. */
#include "catalog/format.h"
#include "catalog/internal.h"
#include "catalog/lock.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static cube_status connect_as(database *database, database_mode mode, cube_error *error)
{
    TRY(database_open(database, mode, error));
    int64_t version;
    return catalog_format_read(database, &version, error);
}

/* SQLite cannot read a database in WAL mode if its side files are missing and cannot be made, as in a partial
 * copy on a read-only disk. With nothing in the log, the main file is the whole truth. */
static bool lacks_only_side_files(const catalog *catalog, const database *database)
{
    int code = sqlite3_errcode(database->handle);
    struct stat log;
    return (code == SQLITE_CANTOPEN || code == SQLITE_READONLY) &&
           (stat(catalog->paths.log, &log) != 0 || log.st_size == 0);
}

/* A connection may be kept only if it will see later commits. */
static cube_status connect_reader(catalog *catalog, bool *may_keep, cube_error *error)
{
    database *database = &catalog->reading.database;
    cube_status status = database->handle ? CUBE_OK : connect_as(database, DATABASE_READ, error);
    *may_keep = status == CUBE_OK;
    if (status == CUBE_OK || !lacks_only_side_files(catalog, database))
        return status;
    database_close(database);
    return connect_as(database, DATABASE_READ_IMMUTABLE, error);
}

static cube_status read_connected(database *database, transaction_body body, void *context, cube_error *error)
{
    if (!body)
        return CUBE_OK;
    int64_t version;
    TRY(database_execute(database, "BEGIN", error));
    /* A newer libcube may have migrated the store since it was opened. */
    TRY(catalog_format_read(database, &version, error));
    return body(database, context, error);
}

cube_status catalog_transact_read(catalog *catalog, transaction_body body, void *context, cube_error *error)
{
    database *database = &catalog->reading.database;
    bool may_keep;
    fork_gate_enter();
    pthread_mutex_lock(&catalog->reading.mutex);
    cube_status status = connect_reader(catalog, &may_keep, error);
    if (status == CUBE_OK)
        status = read_connected(database, body, context, error);
    database_abandon(database);
    if (!may_keep)
        database_close(database);
    pthread_mutex_unlock(&catalog->reading.mutex);
    fork_gate_leave();
    return status;
}

typedef struct later_read {
    int64_t format;
    transaction_body body;
    void *context;
} later_read;

static cube_status read_if_present(database *database, void *context, cube_error *error)
{
    const later_read *read = context;
    int64_t version;
    TRY(catalog_format_read(database, &version, error));
    return version < read->format ? CUBE_OK : read->body(database, read->context, error);
}

cube_status catalog_transact_read_since(catalog *catalog, int64_t format, transaction_body body,
                                        void *context, cube_error *error)
{
    return catalog_transact_read(catalog, read_if_present, &(later_read){format, body, context}, error);
}

static cube_status connect_writer(database *database, cube_error *error)
{
    if (database->handle)
        return CUBE_OK;
    cube_status status = connect_as(database, DATABASE_WRITE, error);
    /* The condition of a delete may quote the very values that it removes. */
    if (status == CUBE_OK)
        status = database_execute(database, "PRAGMA secure_delete = ON", error);
    if (status != CUBE_OK)
        database_close(database);
    return status;
}

static cube_status begin_write(database *database, unsigned flags, cube_error *error)
{
    TRY(connect_writer(database, error));
    const char *safety = flags & WRITE_DURABLY ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
    TRY(database_execute(database, safety, error));
    TRY(database_execute(database, "BEGIN IMMEDIATE", error));
    return catalog_format_migrate(database, error);
}

/* A commit that fails, or whose process dies, may lie whole in the log and surface when the log is next
 * recovered. So the counter stays odd until another write has taken that place in the log. */
static cube_status write_locked(catalog *catalog, unsigned flags, transaction_body body, void *context,
                                cube_error *error)
{
    database *database = &catalog->writing.database;
    TRY(begin_write(database, flags, error));
    int changes_before = sqlite3_total_changes(database->handle);
    TRY(body(database, context, error));
    if (sqlite3_total_changes(database->handle) == changes_before)
        return CUBE_OK;
    if (flags & WRITE_CHANGES_CUBES)
        commit_counter_make_odd(&catalog->counter);
    TRY(database_execute(database, "COMMIT", error));
    commit_counter_make_even(&catalog->counter);
    return CUBE_OK;
}

const char *catalog_directory(const catalog *catalog)
{
    return catalog->paths.directory;
}

cube_status catalog_require_writable(const catalog *catalog, cube_error *error)
{
    if (catalog->read_only)
        return FAIL(error, CUBE_ERROR_STORE,
                    "%s: the store is open read-only; to change it, open it without read_only",
                    catalog->paths.directory);
    return CUBE_OK;
}

cube_status catalog_transact_write(catalog *catalog, unsigned flags, transaction_body body, void *context,
                                   cube_error *error)
{
    TRY(catalog_require_writable(catalog, error));
    int lock;
    TRY(file_lock_wait(catalog->paths.counter, &lock, error));
    fork_gate_enter();
    pthread_mutex_lock(&catalog->writing.mutex);
    catalog->has_written = true;
    cube_status status = write_locked(catalog, flags, body, context, error);
    database_abandon(&catalog->writing.database);
    pthread_mutex_unlock(&catalog->writing.mutex);
    fork_gate_leave();
    file_lock_release(lock);
    return status;
}

static cube_status fold_log(database *database, void *context, cube_error *error)
{
    (void)context;
    TRY(database_execute(database, "ROLLBACK", error));
    return database_fold_log(database, true, error);
}

#define LATEST_RUNS "(SELECT max(id) FROM runs GROUP BY workflow)"

/* An error or a kept answer may quote a value that has been deleted since. */
static cube_status forget_errors(database *database, void *context, cube_error *error)
{
    (void)context;
    return database_execute(
        database,
        "UPDATE jobs SET error = NULL WHERE state = 'discarded' AND error NOT NULL;"
        "UPDATE runs SET error = NULL WHERE error NOT NULL AND id NOT IN " LATEST_RUNS ";"
        "UPDATE run_tasks SET error = NULL WHERE error NOT NULL AND run NOT IN " LATEST_RUNS ";"
        "UPDATE saved SET answer = NULL, error = NULL WHERE answer NOT NULL OR error NOT NULL",
        error);
}

cube_status catalog_vacuum(catalog *catalog, cube_error *error)
{
    TRY(catalog_transact_write(catalog, WRITE_DURABLY, forget_errors, NULL, error));
    TRY(catalog_sweep(catalog, 0, false, error));
    return catalog_transact_write(catalog, 0, fold_log, NULL, error);
}

/* The format is checked first, so that no counter is left in a directory that is not ours. */
static cube_status attach(catalog *catalog, const char *directory, cube_error *error)
{
    TRY(store_directory_open(directory, catalog->read_only, &catalog->arena, &catalog->paths, error));
    catalog->reading.database.path = catalog->paths.catalog;
    catalog->writing.database.path = catalog->paths.catalog;
    TRY(catalog_transact_read(catalog, NULL, NULL, error));
    return commit_counter_open(&catalog->counter, catalog->paths.counter, !catalog->read_only, error);
}

static void disconnect(void *context)
{
    catalog *catalog = context;
    /* One that was never opened may be having its path set, outside the gate. */
    if (catalog->reading.database.handle)
        database_close(&catalog->reading.database);
    if (catalog->writing.database.handle)
        database_close(&catalog->writing.database);
}

cube_status catalog_open(const char *directory, bool read_only, catalog **opened, cube_error *error)
{
    TRY_MEMORY(*opened = malloc(sizeof **opened));
    **opened = (catalog){.read_only = read_only,
                         .process = getpid(),
                         .reading = {PTHREAD_MUTEX_INITIALIZER, {.is_kept = true}},
                         .writing = {PTHREAD_MUTEX_INITIALIZER, {.is_kept = true}},
                         .fork_hook = {disconnect, .context = *opened}};
    fork_hook_add(&(*opened)->fork_hook);
    cube_status status = attach(*opened, directory, error);
    if (status != CUBE_OK) {
        catalog_close(*opened);
        *opened = NULL;
    }
    return status;
}

/* Damage to a log silently undoes the commits after it, so a store at rest keeps none there. It takes the
 * writers' lock, as every checkpoint does, so that none runs while another connection starts the log anew. */
static void fold_log_unless_busy(catalog *catalog)
{
    cube_error ignored;
    int lock;
    if (file_lock_try(catalog->paths.counter, &lock, &ignored) == CUBE_OK && lock >= 0 &&
        connect_writer(&catalog->writing.database, &ignored) == CUBE_OK)
        (void)database_fold_log(&catalog->writing.database, false, &ignored);
    file_lock_release(lock);
}

void catalog_close(catalog *catalog)
{
    if (!catalog)
        return;
    fork_gate_enter();
    if (catalog->has_written && catalog->process == getpid())
        fold_log_unless_busy(catalog);
    if (!fork_cut_into_work())
        disconnect(catalog);
    fork_hook_remove(&catalog->fork_hook);
    fork_gate_leave();
    commit_counter_close(&catalog->counter);
    pthread_mutex_destroy(&catalog->reading.mutex);
    pthread_mutex_destroy(&catalog->writing.mutex);
    arena_free(&catalog->arena);
    free(catalog);
}

bool catalog_is_current(const catalog *catalog, uint64_t stamp)
{
    return commit_counter_is_current(&catalog->counter, stamp);
}

static cube_status check_integrity(database *database, void *context, cube_error *error)
{
    (void)context;
    int64_t faults = 0;
    TRY(database_run(database,
                     &(database_statement){
                         .sql = "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok'",
                         .take_row = database_take_integer,
                         .context = &faults},
                     error));
    return faults ? database_damaged(database, "its tables and indexes disagree", error)
                  : catalog_check_memos(database, error);
}

cube_status catalog_check(catalog *catalog, cube_error *error)
{
    return catalog_transact_read(catalog, check_integrity, NULL, error);
}
