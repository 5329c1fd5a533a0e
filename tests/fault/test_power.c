/* Cuts the power before each change to the disk, and drops all or some of what was not synced. */
#include "trial.h"

enum {
    RANDOM_CUTS = 8, /* at each moment of a long sweep, and at each sync and unlink of any */
    MOST_CUTS = 1 << 15
};

typedef struct cut {
    image image;
    const char *moment;
    size_t number;
    bool succeeded; /* the call had returned */
} cut;

/* The cuts of one run, which are judged when it is over. */
static struct {
    arena arena;
    cut cuts[MOST_CUTS];
    size_t count;
    size_t draws;
    image durable; /* the last that lost all */
    bool succeeded;
} run;

static void keep_cut(image image, const char *moment, size_t number)
{
    require(run.count < MOST_CUTS, "too many cuts");
    run.cuts[run.count++] = (cut){image, moment, number, run.succeeded};
}

static void cut_now(const char *moment, size_t number, size_t share)
{
    image durable = power_cut(LOSES_ALL, &run.arena);
    if (!image_equal(durable, run.durable))
        keep_cut(durable, moment, number);
    run.durable = durable;
    for (size_t i = 0; i < RANDOM_CUTS; i++)
        if (is_chosen(run.draws++, share))
            keep_cut(power_cut(LOSES_SOME, &run.arena), moment, number);
}

/* Most is at stake just before a sync, and around a change of names. */
static void cut_before(disk_call call, size_t number)
{
    cut_now(disk_call_name(call), number, call == DISK_WRITE ? 4 * RANDOM_CUTS : 2);
}

static void start_run(trial *trial)
{
    arena_free(&run.arena);
    run.count = 0;
    run.durable = (image){0};
    run.succeeded = false;
    trial_rewind(trial);
    power_track(DISK_PATH);
    trial_warm_up(trial);
}

static void note_success(void)
{
    run.succeeded = true;
    run.durable = (image){0};
    cut_now("return", 0, 2);
}

static void end_run(trial *trial)
{
    trial_close(trial);
    cut_now("end", disk_stop(), 2);
    power_forget();
}

static void restore_cut(const cut *cut, const char *earlier_fault)
{
    set_circumstances("%sthe power fails before the %s, call %zu", earlier_fault, cut->moment, cut->number);
    image_restore(cut->image);
}

static void during_a_call(void **state)
{
    trial *trial = *state;
    cube_error error;
    start_run(trial);
    disk_start((disk_plan){.watch = cut_before});
    MUST(trial_call(trial, &error), error);
    note_success();
    end_run(trial);
    for (const cut *cut = run.cuts; cut < run.cuts + run.count; cut++) {
        restore_cut(cut, "");
        trial_recover(trial, cut->succeeded, draw(2));
    }
    print_message("%zu cuts\n", run.count);
}

/* Tidying up may vacuum, and so changes more than the call's own state; the answers must stay. */
static void expect_either_answers(trial *trial, bool succeeded)
{
    cube_error error;
    view seen;
    trial_open(trial);
    MUST(cube_store_check(trial->store, &error), error);
    view_take(trial->store, trial->last_old_job, &seen);
    trial_close(trial);
    EXPECT(view_equal(&seen, &trial->after, VIEW_ANSWERS) ||
               (!succeeded && view_equal(&seen, &trial->before, VIEW_ANSWERS)),
           "the answers are neither those before the call nor those after it");
}

static size_t syncs[256];
static size_t sync_count;

static void note_sync(disk_call call, size_t number)
{
    if (call == DISK_SYNC && sync_count < COUNT_OF(syncs))
        syncs[sync_count++] = number;
}

static void cut_before_removal(disk_call call, size_t number)
{
    if (call == DISK_UNLINK || call == DISK_SYNC)
        cut_now(disk_call_name(call), number, RANDOM_CUTS);
}

/* A commit whose sync failed may lie whole in the log. Whoever comes next may find it there or write over it,
 * and must make that durable before removing the files of the state that lost. A disk that stays full until
 * the store is reopened leads to the first, and a sync that fails late to the second. */
static size_t cut_after_failed_sync(trial *trial, size_t number, bool reopens)
{
    cube_error error;
    set_circumstances("the sync at call %zu fails", number);
    start_run(trial);
    disk_start(reopens ? (disk_plan){DISK_FILLS_UP, number, NULL}
                       : (disk_plan){DISK_FAILS_LATE, number, cut_before_removal});
    run.succeeded = trial_call(trial, &error) == CUBE_OK;
    if (reopens)
        trial_close(trial);
    disk_start((disk_plan){.watch = cut_before_removal});
    trial_open(trial);
    trial_tidy(trial);
    end_run(trial);
    const char *fault = arena_format(&run.arena, "the sync at call %zu fails; after that%s ", number,
                                     reopens ? " and reopening" : "");
    for (const cut *cut = run.cuts; cut < run.cuts + run.count; cut++) {
        restore_cut(cut, fault);
        expect_either_answers(trial, cut->succeeded);
    }
    return run.count;
}

static void after_a_failed_sync(void **state)
{
    trial *trial = *state;
    cube_error error;
    sync_count = 0;
    trial_rewind(trial);
    trial_warm_up(trial);
    disk_start((disk_plan){.watch = note_sync});
    MUST(trial_call(trial, &error), error);
    disk_stop();
    size_t cuts = 0;
    for (size_t i = 0; i < 2 * sync_count; i++)
        if (is_chosen(i, i / 2 + 1 == sync_count ? 1 : 4))
            cuts += cut_after_failed_sync(trial, syncs[i / 2], i % 2);
    print_message("%zu syncs, %zu cuts\n", sync_count, cuts);
}

int main(int argc, char **argv)
{
    static const trial_test tests[] = {{"during_a_call", during_a_call, NULL},
                                       {"after_a_failed_sync", after_a_failed_sync, NULL}};
    int outcome = trial_run_tests(argc, argv, tests, COUNT_OF(tests));
    arena_free(&run.arena);
    return outcome;
}
