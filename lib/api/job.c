#include "job/job.h"

#include "api/handles.h"

#include <stdlib.h>

static cube_status find_cube(cube_store *store, const char *name, int64_t *id, cube_error *error)
{
    snapshot *current;
    held_cube *cube;
    TRY(store_snapshot(store, &current, error));
    cube_status status = snapshot_find(current, name, &cube, error);
    *id = status == CUBE_OK ? cube->record.id : 0;
    snapshot_release(current);
    return status;
}

static cube_status create_build(cube_store *store, const char *cube, cube_tables *tables, cube_job **created,
                                cube_error *error)
{
    int64_t id;
    TRY(require_arguments(store && cube && created, "cube_job_create_build", error));
    *created = NULL;
    TRY(find_cube(store, cube, &id, error));
    cube_job *job = calloc(1, sizeof *job);
    TRY_MEMORY(job);
    job->budget = &store->budget;
    job->threads = store->threads;
    cube_status status = job_begin(job, store->catalog, id, tables, error);
    if (status == CUBE_OK)
        *created = job;
    else
        cube_job_free(job);
    return status;
}

cube_status cube_job_create_build(cube_store *store, const char *cube, cube_tables *tables, cube_job **job,
                                  cube_error *error)
{
    cube_error own;
    return error_publish(create_build(store, cube, tables, job, &own), &own, error);
}

cube_status cube_job_step(cube_job *job, cube_progress *progress, cube_error *error)
{
    cube_error own;
    if (require_arguments(job && progress, __func__, &own) != CUBE_OK)
        return error_publish(CUBE_ERROR_USAGE, &own, error);
    cube_status status = job_step(job);
    *progress = job->progress;
    return error_publish(status, &job->failure, error);
}

cube_status cube_job_run(cube_job *job, cube_progress_callback callback, void *context, cube_error *error)
{
    cube_progress progress = {0};
    do {
        TRY(cube_job_step(job, &progress, error));
        if (callback && !callback(context, &progress))
            cube_job_cancel(job);
    } while (!progress.done);
    return CUBE_OK;
}

void cube_job_cancel(cube_job *job)
{
    atomic_store(&job->cancelled, true);
}

void cube_job_free(cube_job *job)
{
    if (job)
        job_end(job, NULL);
    free(job);
}
