/* Window functions that share their PARTITION BY and ORDER BY. See README.md. */
#ifndef EXEC_WINDOW_H
#define EXEC_WINDOW_H

#include "exec/pipeline.h"
#include "expr/window_call.h"

/* The keys and the calls' arguments read the columns of the input's scan, as the input's outputs do. They
 * need not be among the outputs, which are only what is to be carried along. */
typedef struct window {
    const pipeline *input;
    const expr *const *partition;
    size_t partition_count;
    const window_key *order;
    size_t order_count;
    const window_call *calls; /* from window_bind */
    size_t call_count;
} window;

/* Gives a scan of the input's outputs and then the calls, with the rows in any order. It keeps no pointer to
 * `window` or its arrays, but the input's scan must outlive it. */
cube_status window_scan_open(workspace *work, const window *window, scan **opened);

#endif
