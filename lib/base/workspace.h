/* What one thread plans and runs a piece of work with. */
#ifndef BASE_WORKSPACE_H
#define BASE_WORKSPACE_H

#include "base/runtime.h"

#include <cube/query.h>

/* What a query's functions may ask of the world outside its tables. */
typedef struct surroundings {
    const cube_query_options *options; /* for the user and the time zones */
    bool consulted;       /* the answer depends on them or on the clock, and must not be cached */
    int64_t now;          /* in microseconds; 0 until the clock is read, which is done once */
    pthread_mutex_t lock; /* for calls of the host */
} surroundings;

typedef struct workspace {
    arena *arena; /* for all that lasts as long as the work */
    runtime *runtime;
    cube_error *error;
    bool dry;                   /* plans are made, and no row is read */
    surroundings *surroundings; /* NULL except in a query: what is stored must not depend on them */
} workspace;

#endif
