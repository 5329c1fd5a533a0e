/* Finding text files, and getting each one's contents as UTF-8 in memory. */
#ifndef SOURCE_TEXT_FILE_H
#define SOURCE_TEXT_FILE_H

#include "base/runtime.h"

#include <sys/stat.h>

enum {
    MAX_SOURCE_FILES = 32768 /* each stays mapped, and Linux allows a process 65,530 mappings */
};

typedef struct text_file {
    const char *path;
    span text; /* past any byte-order mark; UTF-8 unless it was taken to be so and is not */
    span mapping;
    bool is_decoded; /* so the mapping is of a copy */
    struct stat seen;
    uint64_t hash; /* of the mapping; 0 unless it is remembered */
} text_file;

/* The file of that name or else the matches of the glob, at least one, in the order of their bytes. */
cube_status text_file_find(const char *pattern, arena *arena, const char ***paths, size_t *count,
                           cube_error *error);

/* Undoes gzip, and converts from the encoding that a byte-order mark or else `encoding` names. Close the file
 * after a failure too. */
cube_status text_file_open(text_file *file, const char *path, const char *encoding, const runtime *runtime,
                           cube_error *error);

/* Lets text_file_check tell a file that has only grown from one that was rewritten. */
void text_file_remember(text_file *file);

/* Fails if the mapped text is no longer what it was. After that it must not be touched. */
cube_status text_file_check(text_file *file, cube_error *error);

void text_file_close(text_file *file);

/* Puts `path:line` before the message of a failure at `place` in the text, and returns `status`. */
cube_status text_file_locate(const text_file *file, const char *place, cube_status status, cube_error *error);

#endif
