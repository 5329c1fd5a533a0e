/* Where only the first few rows of each partition are wanted, a sample rules out most others, which then need
 * not be sorted. */
#ifndef EXEC_WINDOW_LEADERS_H
#define EXEC_WINDOW_LEADERS_H

#include "exec/window.h"

/* May add a condition to `input`, which is the window's. It drops only rows that come after `wanted` others
 * of their partition, and with each row all that come after it. */
cube_status window_keep_leaders(workspace *work, const window *window, size_t wanted, pipeline *input);

#endif
