#include "base/fork.h"

#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS =
        5, /* a thread within may wait for the one that forks, as a callback does for Python's lock */
    MOST_DESCRIPTORS = 1 << 20 /* as Linux has it by default */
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

/* Under the gate's mutex. */
static bool is_private[MOST_DESCRIPTORS];
static int private_end;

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

int fork_open_private(const char *path, int flags)
{
    pthread_mutex_lock(&gate.mutex);
    int descriptor = open(path, flags | O_CLOEXEC, 0666);
    if (descriptor >= 0 && descriptor < MOST_DESCRIPTORS) {
        is_private[descriptor] = true;
        private_end = descriptor < private_end ? private_end : descriptor + 1;
    }
    pthread_mutex_unlock(&gate.mutex);
    return descriptor;
}

void fork_close_private(int descriptor)
{
    pthread_mutex_lock(&gate.mutex);
    if (descriptor < private_end)
        is_private[descriptor] = false;
    (void)close(descriptor);
    pthread_mutex_unlock(&gate.mutex);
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

/* Their numbers stay taken, since the child may yet close the handles that have them. */
static void drop_private_descriptors(void)
{
    if (private_end == 0)
        return;
    int nowhere = open("/", O_PATH | O_CLOEXEC);
    for (int descriptor = 0; descriptor < private_end; descriptor++) {
        if (is_private[descriptor])
            (void)dup3(nowhere, descriptor, O_CLOEXEC);
        is_private[descriptor] = false;
    }
    (void)close(nowhere);
}

/* The threads that were waiting do not exist here. */
static void resume_child(void)
{
    drop_private_descriptors();
    gate.was_cut_into |= gate.threads_within > 0;
    gate.forks_waiting = 0;
    gate.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&gate.mutex);
}

__attribute__((constructor)) static void watch_forks(void)
{
    (void)pthread_atfork(prepare_fork, resume_parent, resume_child);
}
