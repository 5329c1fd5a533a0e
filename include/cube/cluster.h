/* Loads and queries on many machines, for any engine that can run a function on them. docs/spark.md has an
 * example.
 *
 * One process, the driver, has the store open. It works in rounds: it hands out a plan, workers run tasks of
 * that plan, and the driver attaches what they give back. A worker opens no store, but must see the store's
 * directory under the same path, and have the same version of the library.
 *
 * A task may be run any number of times, also at once, and one of those attempts counts. What the others
 * wrote is removed when the job ends. */
#ifndef CUBE_CLUSTER_H
#define CUBE_CLUSTER_H

#include <cube/job.h>
#include <cube/query.h>

/* A plan, a share or an output. The host only carries it. Each has a checksum, and names its round. */
typedef struct cube_bytes {
    const void *data;
    size_t size;
} cube_bytes;

typedef enum cube_round_kind {
    CUBE_ROUND_NONE,   /* the driver waits for nothing */
    CUBE_ROUND_SAMPLE, /* one task, which is given the fact's first rows; CUBE_SAMPLE_ROWS are enough */
    CUBE_ROUND_LOAD,   /* any number of tasks, of which one is given each row of the fact */
    CUBE_ROUND_SHARES  /* a task for each share, which is its one input */
} cube_round_kind;

enum {
    CUBE_SAMPLE_ROWS = 4 << 20
};

/* What the driver waits for. It lives until the driver's next step. */
typedef struct cube_round {
    cube_round_kind kind;
    cube_bytes plan;

    /* Of CUBE_ROUND_LOAD, from the fact's "distribution" and its "key". */
    const char *const *hash_columns; /* rows that are equal in all of these must go to one task */
    size_t hash_column_count;
    bool is_one_task; /* all rows go to one */

    /* Of CUBE_ROUND_SHARES. */
    const cube_bytes *shares;
    size_t share_count;
    /* If this is 0, each task has one output, for the driver. Otherwise each has this many, and for every
     * bucket one more task takes that output of each as its inputs. The driver gets what those give. */
    size_t bucket_count;
} cube_round;

/* The worker's side. */

/* Start from CUBE_TASK_INIT. All is borrowed for the call. */
typedef struct cube_task {
    uint32_t version;
    cube_bytes plan;
    const cube_bytes *inputs;
    size_t input_count;

    /* Of a sample or a load: one table, of any name, and which of how many tasks this is, from 0. A load's
     * number has no default, as tasks that share one count as one. The count may be 0 for unknown, unless the
     * model has a "budget". The driver then cannot tell if the last is missing. */
    cube_tables *rows;
    size_t number;
    size_t count;

    /* Each may be NULL. */
    const volatile bool *cancelled; /* these two as in cube_query_options */
    cube_zone_offset zone_offset;
    cube_parquet_reader read_parquet;
    void *context; /* for both callbacks */
} cube_task;

#define CUBE_TASK_INIT                                                   \
    {                                                                    \
        1, {NULL, 0}, NULL, 0, NULL, SIZE_MAX, 1, NULL, NULL, NULL, NULL \
    }

typedef struct cube_outputs cube_outputs;

/* Writes and syncs the task's segments, or aggregates its share of the stored ones. The output of a job's
 * task only lists files, and holds no fact rows. `resources` may be NULL. With no
 * memory_limit, a task that has some of the cores gets that part of the default. */
CUBE_API cube_status cube_task_run(const cube_task *task, const cube_options *resources,
                                   cube_outputs **outputs, cube_error *error);

CUBE_API size_t cube_outputs_count(const cube_outputs *outputs);

/* It lives as long as the outputs, and is empty past the last. */
CUBE_API cube_bytes cube_outputs_get(const cube_outputs *outputs, size_t index);

CUBE_API void cube_outputs_free(cube_outputs *outputs);

/* The driver of a job. */

/* Leaves the fact rows of a build, a refresh, an append or a merge to workers. Call it before the first step.
 * The job's own table for the fact gives the columns, and must have no rows. It materialises nothing.
 *
 * Where the fact has a "key", a further round makes sure that no two tasks had the same one. A host that is
 * certain to obey `hash_columns` can spare that round with `keys_are_apart`. */
CUBE_API cube_status cube_job_distribute(cube_job *job, bool keys_are_apart, cube_error *error);

/* Ask after each step. Unless the kind is CUBE_ROUND_NONE, run the round and attach its outputs before the
 * next step, or that fails the job. */
CUBE_API cube_round cube_job_round(const cube_job *job);

/* Takes a copy of the round's outputs, in any order. Of several from one task, the first counts. If one is
 * missing, damaged or of another round, it fails with CUBE_ERROR_USAGE and the job still waits.
 *
 * The segments of all rounds enter the cube together, in the transaction of the job's last step. */
CUBE_API cube_status cube_job_attach(cube_job *job, const cube_bytes *outputs, size_t count,
                                     cube_error *error);

/* Ends the job as failed, such as with a task's error. The cube is as it was, and the tasks' files are gone.
 */
CUBE_API void cube_job_fail(cube_job *job, const cube_error *failure);

/* The driver of a query. */

typedef struct cube_cluster_query cube_cluster_query;

/* A SELECT on the latest commit, with at most `tasks` shares in a round. Each aggregation of a cube's facts
 * is one round; a query that needs the facts themselves is refused, as is a scope. The options' callbacks and
 * flag are borrowed until it is freed, which must be before the store is closed. */
CUBE_API cube_status cube_cluster_query_create(cube_store *store, const char *sql,
                                               const cube_query_options *options, size_t tasks,
                                               cube_cluster_query **query, cube_error *error);

/* Gives either a round to run, or CUBE_ROUND_NONE and the result. */
CUBE_API cube_status cube_cluster_query_step(cube_cluster_query *query, cube_round *round,
                                             cube_result **result, cube_error *error);

/* As cube_job_attach. The next step merges the partial aggregates. */
CUBE_API cube_status cube_cluster_query_attach(cube_cluster_query *query, const cube_bytes *outputs,
                                               size_t count, cube_error *error);

CUBE_API void cube_cluster_query_free(cube_cluster_query *query);

#endif
