/* What a fork must not copy or cut into. It waits until no thread is within the gate, and then runs the
 * hooks. */
#ifndef BASE_FORK_H
#define BASE_FORK_H

#include <stdbool.h>

/* A thread may enter more than once, and leaves as often. */
void fork_gate_enter(void);
void fork_gate_leave(void);

/* Whether this process comes from a fork that gave up waiting. */
bool fork_cut_into_work(void);

/* Like open() and close(), but in a child the descriptor leads nowhere, so that it holds no lock there. */
int fork_open_private(const char *path, int flags);
void fork_close_private(int descriptor);

typedef struct fork_hook {
    void (*before_fork)(void *context); /* must not use the gate */
    void *context;
    struct fork_hook *next;
    struct fork_hook **link; /* that points here */
} fork_hook;

void fork_hook_add(fork_hook *hook);
void fork_hook_remove(fork_hook *hook);

#endif
