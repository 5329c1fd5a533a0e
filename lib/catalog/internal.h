/* What the files of this folder share. README.md explains the protocol that they keep to. */
#ifndef CATALOG_INTERNAL_H
#define CATALOG_INTERNAL_H

#include "base/fork.h"
#include "catalog/catalog.h"
#include "catalog/counter.h"
#include "catalog/directory.h"
#include "catalog/transaction.h"
#include "catalog/writer.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct catalog_connection {
    pthread_mutex_t mutex;
    database database; /* opened on first use, and again after a fork; used within the fork gate */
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
    bool has_written;
    fork_hook fork_hook;
};

/* records.c */

/* Which cubes to read, and then those that were found. */
typedef struct cube_selection {
    const catalog *catalog;
    arena *arena;
    int64_t id;       /* 0: any; else it must exist */
    const char *name; /* NULL: any */
    catalog_cube *cubes;
    size_t count;
} cube_selection;

/* A transaction_body for a cube_selection. */
cube_status catalog_select_cubes(database *database, void *selection, cube_error *error);

/* Sets the checksum of a cube whose rows have been changed, by `commit` unless that is NULL. */
cube_status catalog_seal_cube(const catalog *catalog, database *database, int64_t id,
                              const catalog_commit *commit, cube_error *error);

/* The last part of the path, which is all that the catalog stores. */
const char *catalog_file_name(const char *path);

/* contents.c */

/* Gives the cube its new schema, files, dead rows and memos, within the caller's transaction. */
cube_status catalog_replace_contents(const catalog *catalog, database *database, int64_t cube,
                                     const catalog_commit *commit, cube_error *error);

cube_status catalog_check_memos(database *database, cube_error *error);

/* jobs.c */

#define UNDER_WAY "state IN ('pending', 'running')"

cube_status catalog_is_cube_locked(const catalog *catalog, int64_t cube, bool *held, cube_error *error);

/* Takes the lock that a job holds from start to end. `lock` is -1 if another has it. */
cube_status catalog_try_lock_cube(const catalog *catalog, int64_t cube, int *lock, cube_error *error);

/* The same, but it fails if another has it. */
cube_status catalog_lock_cube(const catalog *catalog, const catalog_cube *cube, int *lock, cube_error *error);

/* The caller holds the cube's lock, so any job that is recorded as under way is dead. Marks those as failed.
 */
cube_status catalog_bury_jobs(database *database, int64_t cube, cube_error *error);

/* What the checksum of a job's request starts from. */
uint64_t catalog_request_seed(const catalog_job *job);

/* Records a new job, and fills in its id, or takes up the failed one with that id. */
cube_status catalog_start_job(database *database, catalog_job *job, cube_error *error);

/* Records the job's state, rows, error, summary and steps, unless it has ended already. */
cube_status catalog_finish_job(database *database, const catalog_job *job, cube_error *error);

/* sweep.c */

#define FILE_SUFFIX ".segment"
#define TASKS_SUFFIX ".tasks" /* of the directory that the workers of a job write to */

/* Unlinks the files of dropped cubes, and those of `cube` that nothing refers to. The caller holds its lock,
 * unless it is 0, and has made a write that succeeded, which settles any commit that was in doubt. */
cube_status catalog_sweep(catalog *catalog, int64_t cube, bool is_durable, cube_error *error);

#endif
