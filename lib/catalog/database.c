#include "catalog/database.h"

#include "base/fork.h"

#include <errno.h>
#include <string.h>

/* Writers queue on the counter's lock, so this covers only another connection's recovery or checkpoint. */
enum {
    BUSY_MILLISECONDS = 30000
};

cube_status database_damaged(const database *database, const char *cause, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_STORE,
                "%s: the catalog is damaged (%s); restore the store from a copy, or build a new one",
                database->path, cause);
}

static cube_status status_of(const database *database, int code, cube_error *error)
{
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return CUBE_OK;
    if (code == SQLITE_NOMEM)
        return CUBE_ERROR_MEMORY;
    /* The SQL is fixed, so it can be wrong only for tables that are not as they were made. */
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return database_damaged(database, sqlite3_errmsg(database->handle), error);
    /* SQLite does not note why a commit's sync failed. */
    int cause = errno == ENOSPC || errno == EDQUOT ? errno : sqlite3_system_errno(database->handle);
    error_set(error, CUBE_ERROR_STORE, "%s: %s", database->path, sqlite3_errstr(code));
    /* Where it cannot create a file it tries to read it, and reports only that this is missing. */
    if (code == SQLITE_CANTOPEN && cause == ENOENT)
        error_append(error, ": it or its log is missing and cannot be created; see if the disk is full");
    else if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        error_append(error, ": %s", strerror(cause));
    if (code == SQLITE_READONLY)
        error_append(error, "; check the store's permissions, or open it read-only");
    return CUBE_ERROR_STORE;
}

static int open_immutable(database *database, int flags)
{
    sqlite3_str *builder = sqlite3_str_new(NULL);
    sqlite3_str_appendall(builder, "file:");
    for (const char *next = database->path; *next; next++)
        sqlite3_str_appendf(builder, "%%%02x", (unsigned char)*next);
    sqlite3_str_appendall(builder, "?immutable=1");
    char *address = sqlite3_str_finish(builder);
    if (!address)
        return SQLITE_NOMEM;
    int code = sqlite3_open_v2(address, &database->handle, flags | SQLITE_OPEN_URI, NULL);
    sqlite3_free(address);
    return code;
}

cube_status database_open(database *database, database_mode mode, cube_error *error)
{
    static const int access[] = {[DATABASE_READ] = SQLITE_OPEN_READONLY,
                                 [DATABASE_READ_IMMUTABLE] = SQLITE_OPEN_READONLY,
                                 [DATABASE_WRITE] = SQLITE_OPEN_READWRITE,
                                 [DATABASE_CREATE] = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
    if (fork_cut_into_work())
        return FAIL(error, CUBE_ERROR_STORE,
                    "%s: this process was forked in the middle of a transaction, so it cannot lock a store; "
                    "start it with exec, or as a spawned process",
                    database->path);
    database->holds_gate = !database->is_kept;
    if (database->holds_gate)
        fork_gate_enter();
    int flags = access[mode] | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE;
    int code = mode == DATABASE_READ_IMMUTABLE
                   ? open_immutable(database, flags)
                   : sqlite3_open_v2(database->path, &database->handle, flags, NULL);
    TRY(status_of(database, code, error));
    (void)sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS);
    (void)sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    /* SQLite's own checkpoint at close locks readers out, and removes the two side files that a reader who
     * may not write to the directory needs. */
    (void)sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return CUBE_OK;
}

void database_close(database *database)
{
    for (size_t i = 0; i < KEPT_STATEMENTS; i++)
        (void)sqlite3_finalize(database->kept[i]);
    (void)sqlite3_close(database->handle);
    if (database->holds_gate)
        fork_gate_leave();
    *database = (struct database){database->path, .is_kept = database->is_kept};
}

cube_status database_execute(database *database, const char *script, cube_error *error)
{
    return status_of(database, sqlite3_exec(database->handle, script, NULL, NULL, NULL), error);
}

static int bind_value(sqlite3_stmt *prepared, int number, const database_value *value)
{
    if (value->is_integer)
        return sqlite3_bind_int64(prepared, number, value->integer);
    if (value->bytes.data)
        return sqlite3_bind_blob64(prepared, number, value->bytes.data, value->bytes.length, SQLITE_STATIC);
    return sqlite3_bind_text(prepared, number, value->text, -1, SQLITE_STATIC);
}

static cube_status run_prepared(database *database, sqlite3_stmt *prepared,
                                const database_statement *statement, cube_error *error)
{
    int count = MIN(sqlite3_bind_parameter_count(prepared), (int)COUNT_OF(statement->parameters));
    for (int i = 0; i < count; i++)
        TRY(status_of(database, bind_value(prepared, i + 1, &statement->parameters[i]), error));
    int code;
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW)
        if (statement->take_row)
            TRY(statement->take_row(statement->context, prepared));
    return status_of(database, code, error);
}

cube_status database_run(database *database, const database_statement *statement, cube_error *error)
{
    sqlite3_stmt **slot = database->kept;
    while (slot < database->kept + KEPT_STATEMENTS - 1 && *slot &&
           strcmp(sqlite3_sql(*slot), statement->sql) != 0)
        slot++;
    if (!*slot || strcmp(sqlite3_sql(*slot), statement->sql) != 0) {
        (void)sqlite3_finalize(*slot);
        TRY(status_of(database, sqlite3_prepare_v2(database->handle, statement->sql, -1, slot, NULL), error));
    }
    cube_status status = run_prepared(database, *slot, statement, error);
    (void)sqlite3_reset(*slot);
    (void)sqlite3_clear_bindings(*slot);
    return status;
}

int64_t database_column_integer(sqlite3_stmt *row, int column)
{
    return column < sqlite3_column_count(row) ? sqlite3_column_int64(row, column) : 0;
}

cube_status database_take_integer(void *context, sqlite3_stmt *row)
{
    *(int64_t *)context = sqlite3_column_int64(row, 0);
    return CUBE_OK;
}

cube_status database_copy_text(sqlite3_stmt *row, int column, arena *arena, const char *otherwise,
                               const char **text)
{
    *text = otherwise;
    if (column >= sqlite3_column_count(row) || sqlite3_column_type(row, column) == SQLITE_NULL)
        return CUBE_OK;
    const char *stored = (const char *)sqlite3_column_text(row, column);
    TRY_MEMORY(stored);
    TRY_MEMORY(*text = arena_copy_text(arena, stored, strlen(stored)));
    return CUBE_OK;
}

/* Closing rolls back too, and cannot fail. */
void database_abandon(database *database)
{
    if (!database->handle || sqlite3_get_autocommit(database->handle))
        return;
    if (sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        database_close(database);
}

cube_status database_sync(database *database, cube_error *error)
{
    sqlite3_file *log = NULL;
    int code = sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    if (code == SQLITE_OK && log && log->pMethods)
        code = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
    return status_of(database, code, error);
}

cube_status database_fold_log(database *database, bool waits, cube_error *error)
{
    (void)sqlite3_busy_timeout(database->handle, waits ? BUSY_MILLISECONDS : 0);
    int code = sqlite3_wal_checkpoint_v2(database->handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    (void)sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS);
    return status_of(database, code, error);
}

cube_status database_copy(database *source, database *target, cube_error *error)
{
    sqlite3_backup *backup = sqlite3_backup_init(target->handle, "main", source->handle, "main");
    if (!backup)
        return status_of(target, sqlite3_errcode(target->handle), error);
    int code = sqlite3_backup_step(backup, -1);
    int finished = sqlite3_backup_finish(backup);
    return status_of(target, code == SQLITE_DONE ? finished : code, error);
}
