/* Files. A failure names the path and the system's reason, under the status that the caller passes. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/common.h"
#include "base/error.h"

/* Words errno as `path: cannot <action>: reason`. */
cube_status file_failure(cube_error *error, cube_status status, const char *path, const char *action);

/* Maps a whole file for reading, and keeps no descriptor. An empty file gives an empty span. */
cube_status file_map(const char *path, cube_status status, span *contents, cube_error *error);
void file_unmap(span contents);

/* Writes all the bytes at `offset`, or fails with CUBE_ERROR_STORE. */
cube_status file_write(int descriptor, const char *path, const void *bytes, size_t size, uint64_t offset,
                       cube_error *error);

/* Has the disk start on these bytes, so that a later sync has little left to wait for. */
void file_start_writeback(int descriptor, uint64_t offset, uint64_t size);

/* These make a file's bytes or a directory's entries durable, or fail with CUBE_ERROR_STORE. */
cube_status file_sync(const char *path, cube_error *error);
cube_status directory_sync(const char *path, cube_error *error);

#endif
