#include "catalog/directory.h"

#include "base/file.h"
#include "catalog/format.h"
#include "catalog/lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CATALOG_NAME "catalog.db"
#define DRAFT_NAME "catalog.draft"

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

static cube_status write_draft(const char *path, cube_error *error)
{
    (void)unlink(path);
    database draft = {.path = path};
    cube_status status = database_open(&draft, DATABASE_CREATE, error);
    if (status == CUBE_OK)
        status = catalog_format_create(&draft, error);
    database_close(&draft);
    return status;
}

cube_status store_directory_publish(const store_paths *paths, cube_error *error)
{
    TRY(file_sync(paths->draft, error));
    if (access(paths->parent, R_OK) == 0)
        TRY(directory_sync(paths->parent, error));
    if (rename(paths->draft, paths->catalog) != 0)
        return file_failure(error, CUBE_ERROR_STORE, paths->draft, "rename");
    return directory_sync(paths->directory, error);
}

static cube_status create_catalog(const store_paths *paths, arena *arena, cube_error *error)
{
    TRY(require_vacant(paths->directory, arena, error));
    TRY(write_draft(paths->draft, error));
    return store_directory_publish(paths, error);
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
    TRY_MEMORY(paths->parent = arena_format(arena, "%s/..", absolute));
    TRY_MEMORY(paths->draft = arena_format(arena, "%s/" DRAFT_NAME, absolute));
    TRY_MEMORY(paths->draft_log = arena_format(arena, "%s/" DRAFT_NAME "-wal", absolute));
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
    /* With no counter, its creator may have failed before the catalog's name was durable. A power cut must
     * not leave the files that come next without it. */
    if (!is_missing(paths->catalog))
        return !read_only && is_missing(paths->counter) ? directory_sync(paths->directory, error) : CUBE_OK;
    if (read_only)
        return FAIL(error, CUBE_ERROR_STORE, "%s: not a store: it holds no " CATALOG_NAME, directory);
    return create_once(paths, arena, error);
}

cube_status store_directory_claim(const char *directory, arena *arena, store_paths *paths, int *lock,
                                  cube_error *error)
{
    const char **names;
    size_t count;
    if (mkdir(directory, 0777) != 0 && errno != EEXIST)
        return file_failure(error, CUBE_ERROR_STORE, directory, "create the directory");
    TRY(resolve_paths(directory, arena, paths, error));
    TRY(file_lock_wait(paths->directory, lock, error));
    TRY(store_directory_list(paths->directory, arena, &names, &count, error));
    if (count > 1 || (count == 1 && strcmp(names[0], "lost+found") != 0))
        return FAIL(error, CUBE_ERROR_STORE, "%s is not empty; name a new or empty directory", directory);
    return CUBE_OK;
}
