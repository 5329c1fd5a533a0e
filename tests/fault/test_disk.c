/* Fails the Nth call that changes the disk: once, and as a disk that stays full. */
#include "trial.h"

#include <errno.h>
#include <string.h>

/* Closing is part of it, since it moves the catalog's log. */
static size_t count_calls(trial *trial)
{
    cube_error error;
    trial_rewind(trial);
    trial_warm_up(trial);
    disk_start((disk_plan){0});
    MUST(trial_call(trial, &error), error);
    trial_close(trial);
    return disk_stop();
}

static void expect_disk_error(cube_status status, const cube_error *error, disk_fault fault)
{
    if (status == CUBE_OK)
        return;
    const char *message = error->message;
    bool names_cause = strstr(message, strerror(fault == DISK_FILLS_UP ? ENOSPC : EIO)) ||
                       strstr(message, fault == DISK_FILLS_UP ? "disk is full" : "I/O error") ||
                       strstr(message, "cannot be created");
    EXPECT(status == CUBE_ERROR_STORE && names_cause && strstr(message, DISK_PATH "/"),
           "the error has status %d: %s", status, message);
}

/* The fault lasts while the store is judged, as readers must not need the disk to take anything. Afterwards
 * it clears with the store open, or with it closed. */
static void try_fault(trial *trial, disk_plan plan, size_t variant)
{
    cube_error error;
    trial_rewind(trial);
    trial_warm_up(trial);
    disk_start(plan);
    cube_status status = trial_call(trial, &error);
    expect_disk_error(status, &error, plan.fault);
    if (plan.fault == DISK_FILLS_UP && trial->store && trial->scenario->call.kind != CALL_BACKUP)
        trial_judge(trial, status == CUBE_OK);
    if (status == CUBE_OK || variant & 2)
        trial_close(trial);
    disk_stop();
    trial_recover(trial, status == CUBE_OK, variant & 1);
}

static void sweep(trial *trial, disk_fault fault, const char *words)
{
    size_t count = count_calls(trial);
    size_t tried = 0;
    for (size_t number = 0; number < count; number++) {
        if (!is_chosen(number, 1))
            continue;
        set_circumstances("%s at call %zu of %zu", words, number, count);
        size_t first = draw(4);
        for (size_t i = 0; i < (is_exhaustive() ? 4 : 1); i++, tried++)
            try_fault(trial, (disk_plan){fault, number, NULL}, (first + i) % 4);
    }
    print_message("%zu calls, %zu trials\n", count, tried);
}

static void one_failure(void **state)
{
    sweep(*state, DISK_FAILS_ONCE, "the disk fails once");
}

static void full_disk(void **state)
{
    sweep(*state, DISK_FILLS_UP, "the disk fills up");
}

static size_t syncs;

static void count_sync(disk_call call, size_t number)
{
    (void)number;
    syncs += call == DISK_SYNC;
}

/* The first job after the store is opened also starts the catalog's log, so it is not counted. */
static void three_syncs(void **state)
{
    trial *trial = *state;
    cube_error error;
    call repeated = trial->scenario->call;
    repeated.text = NULL;
    trial_rewind(trial);
    MUST(trial_call(trial, &error), error);
    for (int i = 0; i < 8; i++) {
        syncs = 0;
        disk_start((disk_plan){.watch = count_sync});
        MUST(call_make(&repeated, NULL, &trial->store, &error), error);
        disk_stop();
        EXPECT(syncs > 0 && syncs <= 3, "job %d makes %zu syncs", i, syncs);
    }
}

int main(int argc, char **argv)
{
    static const trial_test tests[] = {
        {"one_failure", one_failure, NULL},     {"full_disk", full_disk, NULL},
        {"three_syncs", three_syncs, "append"}, {"three_syncs", three_syncs, "append_by_key"},
        {"three_syncs", three_syncs, "adjust"},
    };
    return trial_run_tests(argc, argv, tests, COUNT_OF(tests));
}
