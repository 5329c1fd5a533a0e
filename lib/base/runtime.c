#include "base/runtime.h"

#include "base/threads.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* Waking a sleeping thread takes longer than the gap between two loops usually is. */
static const double SPIN_SECONDS = 200e-6;

struct parallel_loop {
    parallel_loop *outer;
    parallel_body body;
    void *context;
    size_t count;
    atomic_size_t next_item;
    /* The rest is guarded by the runtime's lock. */
    unsigned workers_joined;
    unsigned helpers_busy;
    size_t failed_item;
    cube_status status;
    cube_error *error;
};

double clock_seconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

unsigned runtime_thread_count(unsigned wanted)
{
    unsigned count = wanted ? wanted : thread_core_count();
    return MIN(count, MAX_THREADS);
}

void runtime_start(runtime *runtime, unsigned threads, memory_budget *budget)
{
    *runtime = (struct runtime){
        .budget = budget,
        .threads = threads,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
}

static void approach_notice(long_work_notice *notice, unsigned checks)
{
    if (!notice || !notice->checks_left)
        return;
    notice->checks_left -= MIN(checks, notice->checks_left);
    if (!notice->checks_left)
        notice->give(notice->context);
}

cube_status runtime_check(const runtime *runtime, cube_error *error)
{
    approach_notice(runtime->notice, 1);
    if (runtime->cancelled && __atomic_load_n(runtime->cancelled, __ATOMIC_RELAXED))
        return FAIL(error, CUBE_CANCELLED, "cancelled");
    if (runtime->deadline > 0 && clock_seconds() > runtime->deadline)
        return FAIL(error, CUBE_CANCELLED, "the timeout passed before the query was answered");
    return CUBE_OK;
}

static void announce_change(runtime *runtime)
{
    atomic_fetch_add(&runtime->changes, 1);
    pthread_cond_broadcast(&runtime->changed);
}

/* Called with the lock held, and returns with it held. */
static void await_change(runtime *runtime)
{
    unsigned seen = atomic_load(&runtime->changes);
    pthread_mutex_unlock(&runtime->lock);
    double until = clock_seconds() + SPIN_SECONDS;
    while (atomic_load(&runtime->changes) == seen && clock_seconds() < until)
        sched_yield();
    pthread_mutex_lock(&runtime->lock);
    while (atomic_load(&runtime->changes) == seen)
        pthread_cond_wait(&runtime->changed, &runtime->lock);
}

static void record_failure(runtime *runtime, parallel_loop *loop, size_t item, cube_status status,
                           const cube_error *error)
{
    atomic_store(&loop->next_item, loop->count);
    pthread_mutex_lock(&runtime->lock);
    if (loop->status == CUBE_OK || item < loop->failed_item) {
        loop->failed_item = item;
        loop->status = status;
        *loop->error = *error;
    }
    pthread_mutex_unlock(&runtime->lock);
}

static void run_items(runtime *runtime, parallel_loop *loop, unsigned worker)
{
    cube_error error;
    error.message[0] = '\0';
    for (size_t item; (item = atomic_fetch_add(&loop->next_item, 1)) < loop->count;) {
        cube_status status = runtime_check(runtime, &error);
        if (status == CUBE_OK)
            status = loop->body(loop->context, item, worker, &error);
        if (status != CUBE_OK)
            record_failure(runtime, loop, item, status, &error);
    }
}

/* Works on the oldest loop newer than `bound` that has items left, or else waits. Holds the lock around that.
 */
static void help_or_wait(runtime *runtime, const parallel_loop *bound)
{
    parallel_loop *chosen = NULL;
    for (parallel_loop *loop = runtime->loops; loop != bound; loop = loop->outer)
        if (atomic_load(&loop->next_item) < loop->count && loop->workers_joined < runtime->threads)
            chosen = loop;
    if (!chosen) {
        await_change(runtime);
        return;
    }
    unsigned worker = chosen->workers_joined++;
    chosen->helpers_busy++;
    pthread_mutex_unlock(&runtime->lock);
    run_items(runtime, chosen, worker);
    pthread_mutex_lock(&runtime->lock);
    chosen->helpers_busy--;
    announce_change(runtime);
}

static void *helper_main(void *argument)
{
    runtime *runtime = argument;
    pthread_mutex_lock(&runtime->lock);
    while (!runtime->stopping)
        help_or_wait(runtime, NULL);
    pthread_mutex_unlock(&runtime->lock);
    return NULL;
}

/* A helper that cannot start only makes the work slower. */
static void start_helpers(runtime *runtime, size_t wanted)
{
    wanted = MIN(wanted, runtime->threads - 1);
    if (runtime->helper_count >= wanted)
        return;
    if (!runtime->helpers)
        runtime->helpers = calloc(runtime->threads, sizeof *runtime->helpers);
    while (runtime->helpers && runtime->helper_count < wanted &&
           thread_start(&runtime->helpers[runtime->helper_count], helper_main, runtime))
        runtime->helper_count++;
}

cube_status serial_for(runtime *runtime, size_t count, parallel_body body, void *context, cube_error *error)
{
    for (size_t item = 0; item < count; item++) {
        TRY(runtime_check(runtime, error));
        TRY(body(context, item, 0, error));
    }
    return CUBE_OK;
}

cube_status parallel_for(runtime *runtime, size_t count, parallel_body body, void *context, cube_error *error)
{
    if (count < 2 || runtime->threads < 2)
        return serial_for(runtime, count, body, context, error);
    approach_notice(runtime->notice, UINT32_MAX);
    parallel_loop loop = {
        .body = body, .context = context, .count = count, .workers_joined = 1, .error = error};
    pthread_mutex_lock(&runtime->lock);
    loop.outer = runtime->loops;
    runtime->loops = &loop;
    start_helpers(runtime, runtime->helper_count + count - 1);
    announce_change(runtime);
    pthread_mutex_unlock(&runtime->lock);

    run_items(runtime, &loop, 0);

    pthread_mutex_lock(&runtime->lock);
    while (loop.helpers_busy)
        help_or_wait(runtime, &loop);
    parallel_loop **link = &runtime->loops;
    while (*link != &loop)
        link = &(*link)->outer;
    *link = loop.outer;
    pthread_mutex_unlock(&runtime->lock);
    return loop.status;
}

void runtime_stop(runtime *runtime)
{
    if (!runtime->helpers)
        return;
    pthread_mutex_lock(&runtime->lock);
    runtime->stopping = true;
    announce_change(runtime);
    pthread_mutex_unlock(&runtime->lock);
    for (unsigned i = 0; i < runtime->helper_count; i++)
        thread_join(runtime->helpers[i]);
    free(runtime->helpers);
    runtime->helpers = NULL;
    runtime->helper_count = 0;
    runtime->stopping = false;
}

int64_t clock_microseconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
