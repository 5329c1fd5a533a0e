/* A trial makes a scenario's call under one fault, and judges the store that is left. */
#ifndef FAULT_TRIAL_H
#define FAULT_TRIAL_H

#include "disk.h"
#include "power.h"
#include "scenarios.h"
#include "support.h"
#include "view.h"

/* One serves all the trials of a scenario. */
typedef struct trial {
    const scenario *scenario;
    cube_options options;
    arena arena;
    image start;
    int64_t last_old_job;
    view before;
    view after;
    cube_store *store; /* NULL while it is closed */
} trial;

typedef struct trial_test {
    const char *name;
    void (*run)(void **state); /* the state is a trial */
    const char *scenario;      /* the name of the one that it runs on; NULL: each */
} trial_test;

/* The body of main: runs the tests, each named "test/scenario", or those that match argv[1]. */
int trial_run_tests(int argc, char **argv, const trial_test *tests, size_t test_count);

/* Puts the disk back as the call finds it, with the store closed. */
void trial_rewind(trial *trial);

/* Opens the store, unless the call is to create it, and asks it something, so that it has caches to go stale.
 */
void trial_warm_up(trial *trial);

cube_status trial_call(trial *trial, cube_error *error);
void trial_open(trial *trial);
void trial_close(trial *trial);

/* Expects the store to pass its check and to hold the state before the call or after it, and only the latter
 * if the call `succeeded`. Opens the store if it is closed. Returns whether the call took effect. */
bool trial_judge(trial *trial, bool succeeded);

/* Judges the store, and then carries on as a user would: resumes or repeats the call, discards failed jobs
 * and vacuums. Expects the state after the call, and no file that the catalog does not list. `variant` picks
 * among the ways to do that. Closes the store. */
void trial_recover(trial *trial, bool succeeded, size_t variant);

/* Discards the failed jobs and vacuums. */
void trial_tidy(trial *trial);

#endif
