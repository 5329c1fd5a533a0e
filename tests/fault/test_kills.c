/* Kills the process that makes the call: before each change to the disk, and at random moments. */
#include "trial.h"

#include "base/runtime.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    RANDOM_KILLS = 100,
    SHARE_OF_RANDOM_KILLS = 10
};

typedef struct doom {
    size_t call;      /* the process dies before this call to the disk */
    long nanoseconds; /* or this long after it starts work; 0: never */
} doom;

static size_t fatal_call;

static void die_when_due(disk_call call, size_t number)
{
    (void)call;
    if (number == fatal_call)
        (void)raise(SIGKILL);
}

static void die_after(long nanoseconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {.it_value = {nanoseconds / 1000000000, nanoseconds % 1000000000}};
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &delay, NULL) == 0,
            "cannot set a timer");
}

/* It stops until the parent is ready, and writes a byte to `report` once its call has succeeded. */
static _Noreturn void run_child(trial *trial, doom doom, int report)
{
    cube_error error;
    (void)raise(SIGSTOP);
    die_after(doom.nanoseconds);
    fatal_call = doom.call;
    disk_start((disk_plan){.watch = die_when_due});
    require(trial_call(trial, &error) == CUBE_OK, error.message);
    require(write(report, "", 1) == 1, "cannot report");
    trial_close(trial);
    _exit(0);
}

/* The survivor opens the store after the fork, as a connection must not cross one. It keeps the catalog's log
 * from being recovered, and has caches that must not go stale. Returns whether the child was killed. */
static bool try_kill(trial *trial, doom doom, bool has_survivor)
{
    int report[2];
    int ending = 0;
    trial_rewind(trial);
    require(pipe(report) == 0, "cannot make a pipe");
    pid_t child = fork();
    if (child == 0)
        run_child(trial, doom, report[1]);
    require(child > 0 && waitpid(child, &ending, WUNTRACED) == child, "cannot start a child");
    if (has_survivor)
        trial_warm_up(trial);
    require(kill(child, SIGCONT) == 0 && waitpid(child, &ending, 0) == child, "cannot await the child");
    (void)close(report[1]);
    bool succeeded = read(report[0], &(char){0}, 1) == 1;
    (void)close(report[0]);
    bool was_killed = WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL;
    EXPECT(was_killed || ending == 0, "the child ended with status %#x", ending);
    trial_recover(trial, succeeded, draw(4));
    return was_killed;
}

static void at_each_call(void **state)
{
    size_t kills = 0;
    size_t step = is_exhaustive() ? 1 : 2;
    for (size_t i = 0;; i += step) {
        if (!is_chosen(i, 1))
            continue;
        bool has_survivor = (is_exhaustive() ? i : draw(2)) % 2;
        set_circumstances("killed before call %zu, %s a survivor", i / 2,
                          has_survivor ? "beside" : "without");
        if (!try_kill(*state, (doom){.call = i / 2}, has_survivor))
            break;
        kills++;
    }
    print_message("%zu kills\n", kills);
}

static double time_call(trial *trial)
{
    cube_error error;
    trial_rewind(trial);
    double start = clock_seconds();
    MUST(trial_call(trial, &error), error);
    trial_close(trial);
    return clock_seconds() - start;
}

/* A child, whose memory is fresh, takes about twice as long. */
static void at_random(void **state)
{
    double seconds = 2 * time_call(*state);
    size_t kills = 0;
    for (size_t i = 0; i < RANDOM_KILLS; i++) {
        if (!is_chosen(i, SHARE_OF_RANDOM_KILLS))
            continue;
        long nanoseconds = 1 + (long)(seconds * (double)draw(1000000000));
        set_circumstances("killed after %ld ns, %s a survivor", nanoseconds, i % 2 ? "beside" : "without");
        kills += try_kill(*state, (doom){SIZE_MAX, nanoseconds}, i % 2);
    }
    print_message("%zu kills\n", kills);
}

int main(int argc, char **argv)
{
    static const trial_test tests[] = {{"at_each_call", at_each_call, NULL}, {"at_random", at_random, NULL}};
    return trial_run_tests(argc, argv, tests, COUNT_OF(tests));
}
