/* Reading a file's contents as UTF-8.
 *
 * A user's file is never mapped: were it shortened meanwhile, touching the lost pages would end the process.
 */
#ifndef SOURCE_TEXT_FILE_H
#define SOURCE_TEXT_FILE_H

#include "base/runtime.h"

#include <sys/stat.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

/* Its text starts past any byte-order mark, and is UTF-8 unless it was taken to be so and is not. A place is
 * a count of bytes from there. Zero needs no closing. */
typedef struct text_file {
    const char *path;
    size_t length; /* of the text; a reader may lessen it */
    size_t mark_length;
    bool is_held; /* open as `descriptor`; else each read opens it */
    int descriptor;
    span decoded; /* a mapped copy that stands in for it, unless its data is NULL */
    struct stat seen;
    size_t hashed_length; /* 0 unless it is remembered */
    uint64_t hash;
} text_file;

/* Undoes gzip, and converts from the encoding that a byte-order mark or else `encoding` names. Close the file
 * after a failure too. */
cube_status text_file_open(text_file *file, const char *path, const char *encoding, const runtime *runtime,
                           cube_error *error);

/* Copies text that the file had when it was opened, or fails as it has changed. Any thread may call it. */
cube_status text_file_read(const text_file *file, size_t place, size_t length, char *out, cube_error *error);

/* Adds the text from one place up to another to a hash. */
cube_status text_file_digest(const text_file *file, size_t from, size_t to, XXH3_state_t *state,
                             cube_error *error);

/* The hash of the first `length` bytes. */
cube_status text_file_hash(const text_file *file, size_t length, uint64_t *hash, cube_error *error);

/* Sets `hash`, which lets text_file_check tell a file that has only grown from one that was rewritten. */
cube_status text_file_remember(text_file *file, cube_error *error);

/* Fails if the text is no longer what it was. */
cube_status text_file_check(text_file *file, cube_error *error);

void text_file_close(text_file *file);

/* Puts `path:line` before the message of a failure at a place, and returns CUBE_ERROR_SOURCE. */
cube_status text_file_locate(const text_file *file, size_t place, cube_error *error);

#endif
