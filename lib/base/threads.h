/* Starting and joining the threads of one call, which last too short for the system to balance them. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include <pthread.h>
#include <stdbool.h>

/* The number of cores that the calling thread may run on, at least 1. */
unsigned thread_core_count(void);

/* The thread starts on another core than the caller's, and blocks signals, which are the host's. */
bool thread_start(pthread_t *thread, void *(*main)(void *), void *argument);

/* For a thread that has been told to end. */
void thread_join(pthread_t thread);

#endif
