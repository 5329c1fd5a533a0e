/* What one public call may use: threads, memory and time. */
#ifndef BASE_RUNTIME_H
#define BASE_RUNTIME_H

#include "base/memory.h"

#include <pthread.h>

enum {
    MAX_THREADS = 256
};

typedef struct parallel_loop parallel_loop;

/* Tells the host, once and on its own thread, that the work is not small: after so many checks, or before a
 * helper starts. */
typedef struct long_work_notice {
    unsigned checks_left;
    void (*give)(void *context);
    void *context;
} long_work_notice;

typedef struct runtime {
    memory_budget *budget;
    const volatile bool *cancelled; /* may be NULL */
    double deadline;                /* by clock_seconds; 0: none */
    long_work_notice *notice;       /* may be NULL */
    const struct source_host *host; /* may be NULL; see source/host.h */
    unsigned threads;               /* at least 1 */

    /* Helper threads start with the first loop that has work for them. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    parallel_loop *loops;
    atomic_uint changes;
    bool stopping;
    unsigned helper_count;
    pthread_t *helpers;
} runtime;

/* `wanted`, or for 0 the number of cores that the process may run on; at most MAX_THREADS. */
unsigned runtime_thread_count(unsigned wanted);

void runtime_start(runtime *runtime, unsigned threads, memory_budget *budget);

/* Joins the helper threads. */
void runtime_stop(runtime *runtime);

/* Fails with CUBE_CANCELLED once the host has cancelled or the deadline has passed. */
cube_status runtime_check(const runtime *runtime, cube_error *error);

/* `worker` is below runtime->threads, and no two items of one loop run under the same number at once. */
typedef cube_status (*parallel_body)(void *context, size_t item, unsigned worker, cube_error *error);

/* Runs items 0 to count - 1, handed out in order, and returns the failure of the lowest item that failed. The
 * calling thread works as worker 0. Loops may nest: a thread with nothing to do helps any open loop. */
cube_status parallel_for(runtime *runtime, size_t count, parallel_body body, void *context,
                         cube_error *error);

/* The same on the calling thread alone, for work too small to repay starting another. */
cube_status serial_for(runtime *runtime, size_t count, parallel_body body, void *context, cube_error *error);

/* A monotonic clock. */
double clock_seconds(void);

/* Since 1970, in UTC. */
int64_t clock_microseconds(void);

#endif
