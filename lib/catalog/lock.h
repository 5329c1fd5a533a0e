/* Locks on files. They hold between threads as between processes, and end with the process that took them. */
#ifndef CATALOG_LOCK_H
#define CATALOG_LOCK_H

#include "base/error.h"

/* Waits for the lock of a file or directory that exists. */
cube_status file_lock_wait(const char *path, int *lock, cube_error *error);

/* Creates the file if need be. `lock` is -1 if someone else holds it. */
cube_status file_lock_try(const char *path, int *lock, cube_error *error);

/* Asking never makes another's file_lock_try come back empty. */
cube_status file_lock_is_held(const char *path, bool *held, cube_error *error);

/* Accepts -1. */
void file_lock_release(int lock);

#endif
