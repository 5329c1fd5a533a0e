/* What the public handles are. */
#ifndef API_HANDLES_H
#define API_HANDLES_H

#include "column/arrow.h"
#include "query/snapshot.h"

#include <cube/cube.h>

struct cube_store {
    catalog *catalog;
    unsigned threads;
    memory_budget budget;
    pthread_mutex_t lock; /* for `latest` */
    snapshot *latest;
};

/* A reference to the latest commit, for the caller to release. */
cube_status store_snapshot(cube_store *store, snapshot **current, cube_error *error);

/* Takes the table, on failure too. */
cube_status result_create(table *rows, cube_plan plan, cube_result **created);

/* The given options, or the defaults. A version that this library does not know is a CUBE_ERROR_USAGE. */
cube_status options_read(const cube_options *given, cube_options *options, cube_error *error);

/* Fails with CUBE_ERROR_USAGE unless `present` is set. */
static inline cube_status require_arguments(bool present, const char *function, cube_error *error)
{
    return present
               ? CUBE_OK
               : FAIL(error, CUBE_ERROR_USAGE, "%s was given NULL for an argument that it needs", function);
}

#endif
