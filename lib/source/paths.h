/* The files that a path or a glob names. */
#ifndef SOURCE_PATHS_H
#define SOURCE_PATHS_H

#include "base/memory.h"

enum {
    MAX_SOURCE_FILES = 32768 /* a decoded one stays mapped, and Linux allows a process 65,530 mappings */
};

/* The file of that name or else the matches of the glob, at least one, in order. */
cube_status paths_find(const char *pattern, arena *arena, const char ***paths, size_t *count,
                       cube_error *error);

/* By their bytes, whatever the locale. */
void paths_sort(const char **paths, size_t count);

#endif
