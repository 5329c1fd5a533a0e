#include "base/fork.h"

#include <pthread.h>
#include <time.h>

/* A thread within may be waiting for the one that forks, as a callback does for Python's lock. */
enum {
    PATIENCE_SECONDS = 5
};

static struct {
    pthread_mutex_t mutex; /* held across a fork */
    pthread_cond_t changed;
    unsigned threads_within;
    unsigned forks_waiting;
    fork_hook *hooks;
    bool was_cut_into;
} gate = {PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Thread_local unsigned depth;

void fork_gate_enter(void)
{
    if (depth++)
        return;
    pthread_mutex_lock(&gate.mutex);
    while (gate.forks_waiting)
        pthread_cond_wait(&gate.changed, &gate.mutex);
    gate.threads_within++;
    pthread_mutex_unlock(&gate.mutex);
}

void fork_gate_leave(void)
{
    if (--depth)
        return;
    pthread_mutex_lock(&gate.mutex);
    gate.threads_within--;
    pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.mutex);
}

bool fork_cut_into_work(void)
{
    return gate.was_cut_into;
}

void fork_hook_add(fork_hook *hook)
{
    pthread_mutex_lock(&gate.mutex);
    hook->link = &gate.hooks;
    hook->next = gate.hooks;
    if (hook->next)
        hook->next->link = &hook->next;
    gate.hooks = hook;
    pthread_mutex_unlock(&gate.mutex);
}

void fork_hook_remove(fork_hook *hook)
{
    pthread_mutex_lock(&gate.mutex);
    *hook->link = hook->next;
    if (hook->next)
        hook->next->link = hook->link;
    pthread_mutex_unlock(&gate.mutex);
}

static void prepare_fork(void)
{
    struct timespec until;
    (void)clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += PATIENCE_SECONDS;
    pthread_mutex_lock(&gate.mutex);
    gate.forks_waiting++;
    for (bool waits = !depth && !gate.was_cut_into; waits && gate.threads_within;)
        waits = pthread_cond_timedwait(&gate.changed, &gate.mutex, &until) == 0;
    gate.forks_waiting--;
    for (const fork_hook *hook = gate.hooks; hook && !gate.threads_within; hook = hook->next)
        hook->before_fork(hook->context);
}

static void resume_parent(void)
{
    pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.mutex);
}

/* The threads that were waiting do not exist here. */
static void resume_child(void)
{
    gate.was_cut_into |= gate.threads_within > 0;
    gate.forks_waiting = 0;
    gate.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&gate.mutex);
}

__attribute__((constructor)) static void watch_forks(void)
{
    (void)pthread_atfork(prepare_fork, resume_parent, resume_child);
}
