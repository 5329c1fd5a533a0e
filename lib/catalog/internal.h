/* What the files of this folder share. README.md explains the protocol that they keep to. */
#ifndef CATALOG_INTERNAL_H
#define CATALOG_INTERNAL_H

#include "catalog/catalog.h"
#include "catalog/counter.h"
#include "catalog/directory.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct catalog_connection {
    pthread_mutex_t mutex;
    database database; /* opened on first use */
} catalog_connection;

/* Reading has a connection of its own, so that it never queues behind a writer's sync. */
struct catalog {
    arena arena;
    store_paths paths;
    bool read_only;
    pid_t process; /* a forked child that frees its copy must leave the parent's work alone */
    commit_counter counter;
    catalog_connection reading;
    catalog_connection writing;
};

typedef cube_status (*transaction_body)(database *database, void *context, cube_error *error);

enum {
    WRITE_CHANGES_CUBES = 1, /* what catalog_read gave is no longer current */
    WRITE_DURABLY = 2        /* otherwise it survives a killed process, but perhaps not a power cut */
};

/* With no body, it only connects. */
cube_status catalog_transact_read(catalog *catalog, transaction_body body, void *context, cube_error *error);

/* After a failure the transaction may still take effect, until a later write has succeeded. */
cube_status catalog_transact_write(catalog *catalog, unsigned flags, transaction_body body, void *context,
                                   cube_error *error);

cube_status catalog_require_writable(const catalog *catalog, cube_error *error);

/* Makes every earlier write durable. */
cube_status catalog_sync(catalog *catalog, cube_error *error);

/* cubes.c */

cube_status catalog_read_cube(catalog *catalog, int64_t id, arena *arena, catalog_cube *cube,
                              cube_error *error);

/* Gives the cube its new schema and files, within the caller's transaction. */
cube_status catalog_replace_contents(const catalog *catalog, database *database, int64_t cube,
                                     const catalog_commit *commit, cube_error *error);

/* The last part of the path, which is all that the catalog stores. */
const char *catalog_file_name(const catalog_file *file);

/* jobs.c */

/* Takes the lock that a job holds from start to end, or fails because another has it. */
cube_status catalog_lock_cube(const catalog *catalog, const catalog_cube *cube, int *lock, cube_error *error);

/* Records `job` as running and fills in its id and start. The caller holds the cube's lock, so any other job
 * that is recorded as running is dead, and is marked as failed. */
cube_status catalog_start_job(database *database, int64_t cube, catalog_job *job, cube_error *error);

/* Records the job's state, rows, error and summary, unless it has ended already. */
cube_status catalog_finish_job(database *database, const catalog_job *job, cube_error *error);

#endif
