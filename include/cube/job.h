/* A job changes one cube, whole or not at all. It runs only inside the host's calls, and queries see the old
 * cube until its last step commits.
 *
 *   cube_job *job;
 *   if (cube_job_create_build(store, "sales", NULL, &job, &error) == CUBE_OK)
 *       status = cube_job_run(job, NULL, NULL, &error);
 *   cube_job_free(job);
 */
#ifndef CUBE_JOB_H
#define CUBE_JOB_H

#include <cube/base.h>
#include <cube/store.h>
#include <cube/tables.h>

typedef struct cube_job cube_job;

typedef struct cube_progress {
    int64_t job_id;   /* as in cube_store_list_jobs */
    const char *step; /* what comes next, such as "building cuboids"; a static string */
    uint64_t rows;    /* fact rows read so far */
    double fraction;  /* 0 to 1 and never falling; an estimate, as a stream does not tell its length */
    bool done;        /* the job has committed */
} cube_progress;

/* Called on the thread that runs the job, after each step. Returning false cancels the job. */
typedef bool (*cube_progress_callback)(void *context, const cube_progress *progress);

/* Creates a job that loads the whole cube afresh. A table in `tables` stands in for the model's source of
 * that name. `tables` may be NULL; otherwise it must outlive the job. Fails at once, with CUBE_ERROR_STORE,
 * if another job is running on the cube. The job refuses to replace rows with none. */
CUBE_API cube_status cube_job_create_build(cube_store *store, const char *cube, cube_tables *tables,
                                           cube_job **job, cube_error *error);

/* Does a bounded piece of work and fills `progress`. Call it until progress->done is set or it fails. After a
 * failure the job's files are gone, and further steps give the same error. */
CUBE_API cube_status cube_job_step(cube_job *job, cube_progress *progress, cube_error *error);

/* Steps the job to its end. `callback` may be NULL. */
CUBE_API cube_status cube_job_run(cube_job *job, cube_progress_callback callback, void *context,
                                  cube_error *error);

/* Makes the running step, or the next, fail with CUBE_CANCELLED. Safe in any thread and in a signal handler.
 */
CUBE_API void cube_job_cancel(cube_job *job);

/* A job that has not ended is discarded. */
CUBE_API void cube_job_free(cube_job *job);

#endif
