/* Workflows: named steps of tasks, which the store keeps with their schedules and their runs. The library
 * decides what is due, and the host owns the clock. docs/workflows.md describes the JSON.
 *
 *   int64_t next;
 *   for (; !stopping; sleep_until(next))
 *       if (cube_tick(store, now(), &host, &next, &error) != CUBE_OK)
 *           report(error.message);
 *
 * Times are microseconds since 1970-01-01 00:00 UTC, in the years 1 to 9999. */
#ifndef CUBE_WORKFLOW_H
#define CUBE_WORKFLOW_H

#include <cube/base.h>
#include <cube/job.h>
#include <cube/query.h>
#include <cube/store.h>

#define CUBE_NEVER INT64_MAX

/* What a task tells the host. It lives for the call. */
typedef struct cube_task_call {
    const char *name;
    const char *argument;  /* JSON; "null" if the task has none */
    const char *variables; /* the run's, as a JSON object */
    const char *workflow;
    int64_t run_id; /* with `task`, the same if the call is repeated after a crash or a failure */
    int64_t task;
    int64_t due;
} cube_task_call;

/* What the host lends to a call. Start from CUBE_WORKFLOW_HOST_INIT. NULL means all defaults. The functions
 * may be NULL, and may use the store. */
typedef struct cube_workflow_host {
    uint32_t version;
    const char *zone;             /* for workflows that name none; NULL: the process's, by localtime_r */
    cube_zone_offset zone_offset; /* without it, the only names are UTC and offsets such as +05:30 */
    /* Does a "callback" task. To fail it, write error->message and return false. */
    bool (*callback)(void *context, const cube_task_call *call, cube_error *error);
    /* Adds the tables for a job whose task has "from_host". That is the call's name,
     * and its argument is the whole task. It fails as `callback` does. */
    bool (*hand_tables)(void *context, const cube_task_call *call, cube_tables *tables, cube_error *error);
    /* Told of each run that ends, once that is recorded. `failure` is NULL if the run is done. */
    void (*on_run_end)(void *context, const char *workflow, int64_t run_id, const char *failure);
    cube_progress_callback progress; /* of each job; returning false is like setting `cancelled` */
    const volatile bool *cancelled; /* another thread or a signal handler sets it to stop the call; or NULL */
    void *context;
} cube_workflow_host;

#define CUBE_WORKFLOW_HOST_INIT                           \
    {                                                     \
        1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL \
    }

/* Runs what is due at `now`, and what a crash or a cancellation left unfinished, and returns when that has
 * ended. Any number of threads and processes may tick one store: each run is made by one of them.
 *
 * `next` is when to call again, or CUBE_NEVER. Call sooner after a workflow was changed or signalled. A run
 * that fails is recorded, and does not fail the call. A zone or a flag that cannot be read does, after the
 * others have run, and `next` is set even then. */
CUBE_API cube_status cube_tick(cube_store *store, int64_t now, const cube_workflow_host *host, int64_t *next,
                               cube_error *error);

/* Checks and stores a workflow. A fault in it is a CUBE_ERROR_MODEL. Its relative paths start at `directory`,
 * or at the working directory if that is NULL. A name that is taken is an error, unless `exist_ok` is set and
 * that workflow is the same. */
CUBE_API cube_status cube_workflow_create(cube_store *store, const char *json, const char *directory,
                                          bool exist_ok, const cube_workflow_host *host, cube_error *error);

/* Replaces the definition, and the name if that differs. A run that is under way keeps the old one. */
CUBE_API cube_status cube_workflow_alter(cube_store *store, const char *workflow, const char *json,
                                         const char *directory, const cube_workflow_host *host,
                                         cube_error *error);

/* Runs the workflow at once, as if it were due at `now`, without waiting for its flag. `variables` is NULL,
 * or a JSON object that overrides some for this run. A run that fails gives its task's error. `run_id` may be
 * NULL, and is 0 if no run was recorded. */
CUBE_API cube_status cube_workflow_run(cube_store *store, const char *workflow, const char *variables,
                                       int64_t now, const cube_workflow_host *host, int64_t *run_id,
                                       cube_error *error);

/* Does the tasks that the latest run left undone. That run must be failed or pending. */
CUBE_API cube_status cube_workflow_resume(cube_store *store, const char *workflow, int64_t now,
                                          const cube_workflow_host *host, int64_t *run_id, cube_error *error);

/* Says, durably, that the ETL has ended. It lets one run go that waits "after" it, now or later. */
CUBE_API cube_status cube_workflow_signal(cube_store *store, const char *workflow, cube_error *error);

/* Ticks pass over a disabled workflow. It still runs on request. */
CUBE_API cube_status cube_workflow_enable(cube_store *store, const char *workflow, cube_error *error);
CUBE_API cube_status cube_workflow_disable(cube_store *store, const char *workflow, cube_error *error);

/* Removes the workflow and its runs. It is refused while it runs, or is a task of another. */
CUBE_API cube_status cube_workflow_drop(cube_store *store, const char *workflow, cube_error *error);

/* Each listing is a result that the caller frees. Its timestamps are in UTC. */

/* name, enabled (bool), next (when it is due, which may be before `now`; or NULL), state (of the latest run,
 * or "waiting" if one is due and waits for the ETL, or NULL), spec (JSON text); oldest first. */
CUBE_API cube_status cube_store_list_workflows(cube_store *store, int64_t now, const cube_workflow_host *host,
                                               cube_result **result, cube_error *error);

/* The same for one workflow. */
CUBE_API cube_status cube_store_list_workflow(cube_store *store, const char *workflow, int64_t now,
                                              const cube_workflow_host *host, cube_result **result,
                                              cube_error *error);

/* id, due, state (pending, running, done or failed), error, started, finished, variables (a JSON
 * object), tasks (a JSON array of objects with a step, kind, target, state and perhaps a job, run or error);
 * oldest first. */
CUBE_API cube_status cube_store_list_runs(cube_store *store, const char *workflow, cube_result **result,
                                          cube_error *error);

/* The same for one run. It has no row if the workflow keeps no such run. */
CUBE_API cube_status cube_store_list_run(cube_store *store, const char *workflow, int64_t run_id,
                                         cube_result **result, cube_error *error);

#endif
