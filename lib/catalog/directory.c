#include "catalog/directory.h"

#include "base/file.h"
#include "catalog/lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CATALOG_NAME "catalog.db"
#define DRAFT_NAME "catalog.draft"

enum {
    APPLICATION_ID = 0x43554245, /* "CUBE" */
    FORMAT_VERSION = 1
};

/* A draft needs no journal, since it gets its real name only when it is whole. Small pages keep a small store
 * small. */
#define CREATION_SCRIPT                                                                                   \
    "PRAGMA page_size = 1024; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"                \
    "PRAGMA application_id = %d; PRAGMA user_version = %d;"                                               \
    "CREATE TABLE cubes (id INTEGER PRIMARY KEY AUTOINCREMENT, version INTEGER NOT NULL,"                 \
    " name TEXT NOT NULL COLLATE NOCASE, model TEXT NOT NULL, schema TEXT, checksum INTEGER);"            \
    "CREATE TABLE files (cube INTEGER, position INTEGER, name TEXT NOT NULL, lookup TEXT,"                \
    " range_start INTEGER, range_end INTEGER, row_count INTEGER NOT NULL, byte_count INTEGER NOT NULL,"   \
    " PRIMARY KEY (cube, position)) WITHOUT ROWID;"                                                       \
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, cube INTEGER NOT NULL, kind TEXT NOT NULL," \
    " state TEXT NOT NULL, row_count INTEGER, error TEXT, summary TEXT, started INTEGER NOT NULL,"        \
    " finished INTEGER);"                                                                                 \
    "CREATE INDEX jobs_by_cube ON jobs (cube, state);"                                                    \
    "COMMIT; PRAGMA journal_mode = WAL;"

static cube_status read_names(DIR *listing, const char *directory, arena *arena, const char ***names,
                              size_t *count, cube_error *error)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno ? file_failure(error, CUBE_ERROR_STORE, directory, "list") : CUBE_OK;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        const char *name = arena_copy_text(arena, entry->d_name, strlen(entry->d_name));
        TRY_MEMORY(name);
        APPEND(*names, *count, arena, name);
    }
}

cube_status store_directory_list(const char *directory, arena *arena, const char ***names, size_t *count,
                                 cube_error *error)
{
    *names = NULL;
    *count = 0;
    DIR *listing = opendir(directory);
    if (!listing)
        return file_failure(error, CUBE_ERROR_STORE, directory, "list");
    cube_status status = read_names(listing, directory, arena, names, count, error);
    (void)closedir(listing);
    return status;
}

static cube_status require_vacant(const char *directory, arena *arena, cube_error *error)
{
    const char **names;
    size_t count;
    TRY(store_directory_list(directory, arena, &names, &count, error));
    for (size_t i = 0; i < count; i++)
        if (strncmp(names[i], DRAFT_NAME, strlen(DRAFT_NAME)) != 0 && strcmp(names[i], "lost+found") != 0)
            return FAIL(error, CUBE_ERROR_STORE,
                        "%s: not a store: it holds \"%s\" but no " CATALOG_NAME
                        "; name a new or empty directory",
                        directory, names[i]);
    return CUBE_OK;
}

static cube_status write_draft(const char *path, arena *arena, cube_error *error)
{
    const char *script = arena_format(arena, CREATION_SCRIPT, APPLICATION_ID, FORMAT_VERSION);
    TRY_MEMORY(script);
    (void)unlink(path);
    database draft = {.path = path};
    cube_status status = database_open(&draft, DATABASE_CREATE, error);
    if (status == CUBE_OK)
        status = database_execute(&draft, script, error);
    database_close(&draft);
    return status;
}

static cube_status sync_file(const char *path, cube_error *error)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_failure(error, CUBE_ERROR_STORE, path, "open");
    cube_status status = fsync(descriptor) ? file_failure(error, CUBE_ERROR_STORE, path, "sync") : CUBE_OK;
    (void)close(descriptor);
    return status;
}

/* The new name is made durable by the first commit, which syncs the directory anyway. */
static cube_status create_catalog(const store_paths *paths, arena *arena, cube_error *error)
{
    const char *draft = arena_format(arena, "%s/" DRAFT_NAME, paths->directory);
    const char *parent = arena_format(arena, "%s/..", paths->directory);
    TRY_MEMORY(draft && parent);
    TRY(require_vacant(paths->directory, arena, error));
    TRY(write_draft(draft, arena, error));
    TRY(sync_file(draft, error));
    if (access(parent, R_OK) == 0)
        TRY(directory_sync(parent, error));
    return rename(draft, paths->catalog) ? file_failure(error, CUBE_ERROR_STORE, draft, "rename") : CUBE_OK;
}

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* Of several who come at once, the first makes the catalog and the others find it. */
static cube_status create_once(const store_paths *paths, arena *arena, cube_error *error)
{
    int lock;
    TRY(file_lock_wait(paths->directory, &lock, error));
    cube_status status = is_missing(paths->catalog) ? create_catalog(paths, arena, error) : CUBE_OK;
    file_lock_release(lock);
    return status;
}

static cube_status resolve_paths(const char *directory, arena *arena, store_paths *paths, cube_error *error)
{
    char absolute[PATH_MAX];
    struct stat facts;
    if (!realpath(directory, absolute) || stat(absolute, &facts) != 0)
        return file_failure(error, CUBE_ERROR_STORE, directory, "open the store");
    if (!S_ISDIR(facts.st_mode))
        return FAIL(error, CUBE_ERROR_STORE, "%s: not a store: it is a file, and a store is a directory",
                    directory);
    TRY_MEMORY(paths->directory = arena_format(arena, "%s", absolute));
    TRY_MEMORY(paths->catalog = arena_format(arena, "%s/" CATALOG_NAME, absolute));
    TRY_MEMORY(paths->log = arena_format(arena, "%s/" CATALOG_NAME "-wal", absolute));
    TRY_MEMORY(paths->counter = arena_format(arena, "%s/catalog.counter", absolute));
    return CUBE_OK;
}

cube_status store_directory_open(const char *directory, bool read_only, arena *arena, store_paths *paths,
                                 cube_error *error)
{
    if (!read_only && mkdir(directory, 0777) != 0 && errno != EEXIST)
        return file_failure(error, CUBE_ERROR_STORE, directory, "create the store");
    TRY(resolve_paths(directory, arena, paths, error));
    if (!is_missing(paths->catalog))
        return CUBE_OK;
    if (read_only)
        return FAIL(error, CUBE_ERROR_STORE, "%s: not a store: it holds no " CATALOG_NAME, directory);
    return create_once(paths, arena, error);
}

static cube_status read_pragma(database *database, const char *sql, int64_t *value, cube_error *error)
{
    *value = 0;
    return database_run(
        database, &(database_statement){.sql = sql, .take_row = database_take_integer, .context = value},
        error);
}

cube_status store_directory_check_format(database *database, cube_error *error)
{
    int64_t application;
    int64_t version;
    TRY(read_pragma(database, "PRAGMA application_id", &application, error));
    if (application != APPLICATION_ID)
        return FAIL(error, CUBE_ERROR_STORE,
                    "%s: not a libcube catalog: it is damaged, or belongs to another program",
                    database->path);
    TRY(read_pragma(database, "PRAGMA user_version", &version, error));
    if (version > FORMAT_VERSION)
        return FAIL(error, CUBE_ERROR_STORE,
                    "%s: the store has format %" PRId64 ", but libcube " CUBE_VERSION
                    " reads up to format %d; upgrade libcube",
                    database->path, version, FORMAT_VERSION);
    return version < 1 ? database_damaged(database, "it has no format version", error) : CUBE_OK;
}
