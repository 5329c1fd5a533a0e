/* What one thread plans and runs a piece of work with. */
#ifndef BASE_WORKSPACE_H
#define BASE_WORKSPACE_H

#include "base/runtime.h"

typedef struct workspace {
    arena *arena; /* for all that lasts as long as the work */
    runtime *runtime;
    cube_error *error;
    bool dry; /* plans are made, and no row is read */
} workspace;

#endif
