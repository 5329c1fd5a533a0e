/* What the public handles are. */
#ifndef API_HANDLES_H
#define API_HANDLES_H

#include "advisor/history.h"
#include "api/result_cache.h"
#include "column/arrow.h"
#include "query/snapshot.h"
#include "source/host.h"

#include <cube/cube.h>

struct cube_store {
    catalog *catalog;
    unsigned threads;
    memory_budget budget;
    char *spill_directory; /* the budget's */
    pthread_mutex_t lock;  /* for `latest` */
    snapshot *latest;
    result_cache results;
    history *history;
    source_host host;
};

/* A reference to the latest commit, for the caller to release. */
cube_status store_snapshot(cube_store *store, snapshot **current, cube_error *error);

/* A name that no cube has is a CUBE_ERROR_STORE. */
cube_status store_find_cube(cube_store *store, const char *name, int64_t *id, cube_error *error);

/* A source_host's query_store. */
cube_status store_source_query(const char *path, const char *sql, const runtime *runtime,
                               struct ArrowArrayStream *answer, cube_error *error);

/* Another handle on the same rows. */
cube_status result_share(const cube_result *result, cube_result **shared);

/* The bytes that it holds. */
size_t result_size(const cube_result *result);

/* Takes the table, on failure too. */
cube_status result_create(table *rows, cube_plan plan, cube_result **created);

/* The given options, or the defaults. A version that this library does not know is a CUBE_ERROR_USAGE. */
cube_status options_read(const cube_options *given, cube_options *options, cube_error *error);

/* For options that options_read gave. It borrows their directory. */
static inline memory_budget options_budget(const cube_options *options)
{
    return (memory_budget){options->memory_limit, .spill = {options->spill_directory,
                                                            .is_chosen = options->spill_directory != NULL}};
}

/* As options_read, for those of a query. */
cube_status query_options_read(const cube_query_options *given, cube_query_options *options,
                               cube_error *error);

/* If the parameters have names: gives the SQL with a ? for each :name, and puts the parameters in that order.
 */
cube_status query_options_bind_names(cube_query_options *options, arena *arena, const char **sql,
                                     cube_error *error);

/* Fails with CUBE_ERROR_USAGE unless `present` is set. */
static inline cube_status require_arguments(bool present, const char *function, cube_error *error)
{
    return present
               ? CUBE_OK
               : FAIL(error, CUBE_ERROR_USAGE, "%s was given NULL for an argument that it needs", function);
}

#endif
