#include "base/threads.h"

#include "base/common.h"

#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_NANOSECONDS = 200000
};

unsigned thread_core_count(void)
{
    cpu_set_t allowed;
    bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return (unsigned)MAX(is_known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* Linux often puts a new thread on its parent's core, and leaves it there for longer than a query takes. */
static void send_away(pthread_t thread)
{
    cpu_set_t allowed;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR(own, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        (void)pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

bool thread_start(pthread_t *thread, void *(*main)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, main, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        send_away(*thread);
    return started;
}

static void bring_here(pthread_t thread)
{
    cpu_set_t allowed;
    int own = sched_getcpu();
    if (own < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(own, &here);
    (void)pthread_setaffinity_np(thread, sizeof here, &here);
    /* For a thread that has just ended, glibc makes that call on the caller. */
    if (sched_getaffinity(0, sizeof here, &here) == 0 && !CPU_EQUAL(&here, &allowed))
        (void)sched_setaffinity(0, sizeof allowed, &allowed);
}

/* A thread that is late is waiting for a busy core, so it gets the caller's. */
void thread_join(pthread_t thread)
{
    struct timespec until;
    (void)clock_gettime(CLOCK_REALTIME, &until);
    long nanoseconds = until.tv_nsec + PATIENCE_NANOSECONDS;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    if (pthread_timedjoin_np(thread, NULL, &until) == 0)
        return;
    bring_here(thread);
    pthread_join(thread, NULL);
}
