/* The directory of a store: the names in it, making a new one, and telling one from anything else. */
#ifndef CATALOG_DIRECTORY_H
#define CATALOG_DIRECTORY_H

#include "catalog/database.h"

/* Absolute, so that the host may change its working directory. */
typedef struct store_paths {
    const char *directory;
    const char *parent;
    const char *catalog;
    const char *draft; /* the catalog, until it is whole */
    const char *draft_log;
    const char *log;
    const char *counter;
} store_paths;

/* Finds the store, or makes an empty one unless `read_only` is set. */
cube_status store_directory_open(const char *directory, bool read_only, arena *arena, store_paths *paths,
                                 cube_error *error);

/* Makes or finds an empty directory, and locks it. Release the lock after a failure too. */
cube_status store_directory_claim(const char *directory, arena *arena, store_paths *paths, int *lock,
                                  cube_error *error);

/* Makes the draft the catalog, durably. */
cube_status store_directory_publish(const store_paths *paths, cube_error *error);

/* Every entry but "." and "..", in no order. */
cube_status store_directory_list(const char *directory, arena *arena, const char ***names, size_t *count,
                                 cube_error *error);

#endif
