/* A build, from taking the cube's lock to the commit. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "job/load.h"

#include <cube/job.h>

struct cube_job {
    memory_budget *budget;
    unsigned threads;
    atomic_bool cancelled;
    cube_model *model;
    const catalog_cube *before;
    load load; /* its writer is NULL once the job has ended */
    cube_progress progress;
    cube_error failure; /* its status is CUBE_OK until a step fails */
};

/* The job is zero but for its first two fields. End it after a failure too. */
cube_status job_begin(cube_job *job, catalog *catalog, int64_t cube, cube_tables *tables, cube_error *error);

/* A failure ends the job, and is left in job->failure. */
cube_status job_step(cube_job *job);

/* Unless it has committed, the job is recorded as failed with `failure`, or as discarded if that is NULL. */
void job_end(cube_job *job, const char *failure);

#endif
