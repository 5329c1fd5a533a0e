#include "source/paths.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Escapes the leading directories that exist, so that one named "sales [old]" is not taken for a pattern. */
static cube_status escape_directories(const char *pattern, arena *arena, char **escaped)
{
    char *copy = arena_copy_text(arena, pattern, strlen(pattern));
    TRY_MEMORY(copy);
    char *slash = strrchr(copy, '/');
    for (; slash; slash = strrchr(copy, '/')) {
        *slash = '\0';
        if (access(copy, F_OK) == 0)
            break;
    }
    size_t literal = slash ? (size_t)(slash - copy) : 0;
    ALLOCATE(*escaped, arena, literal + strlen(pattern) + 1);
    char *out = *escaped;
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[\\", pattern[i]))
            *out++ = '\\';
        *out++ = pattern[i];
    }
    *out = '\0';
    return CUBE_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void paths_sort(const char **paths, size_t count)
{
    if (count > 1)
        qsort(paths, count, sizeof *paths, compare_paths);
}

static cube_status copy_matches(const glob_t *matches, arena *arena, const char ***paths, size_t *count)
{
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        const char *path = arena_copy_text(arena, matches->gl_pathv[i], strlen(matches->gl_pathv[i]));
        TRY_MEMORY(path);
        APPEND(*paths, *count, arena, path);
    }
    paths_sort(*paths, *count);
    return CUBE_OK;
}

/* A directory that cannot be read must not pass for an empty one. */
static int stops_glob(const char *path, int reason)
{
    (void)path;
    return reason != ENOENT && reason != ENOTDIR;
}

cube_status paths_find(const char *pattern, arena *arena, const char ***paths, size_t *count,
                       cube_error *error)
{
    *paths = NULL;
    *count = 0;
    if (!strpbrk(pattern, "*?[") || access(pattern, F_OK) == 0) {
        APPEND(*paths, *count, arena, pattern);
        return CUBE_OK;
    }
    char *escaped;
    TRY(escape_directories(pattern, arena, &escaped));
    glob_t matches = {0};
    int code = glob(escaped, GLOB_NOSORT, stops_glob, &matches);
    cube_status status = code == 0 ? copy_matches(&matches, arena, paths, count) : CUBE_ERROR_MEMORY;
    globfree(&matches);
    if (code == GLOB_NOMATCH || code == GLOB_ABORTED)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: %s", pattern,
                    code == GLOB_NOMATCH ? "no file matches" : "cannot read a directory on this path");
    if (*count > MAX_SOURCE_FILES)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: %zu files match, and the limit is %d; join some of them",
                    pattern, *count, MAX_SOURCE_FILES);
    return status;
}
