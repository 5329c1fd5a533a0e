/* An aggregate over whole partitions needs no order: it is a GROUP BY, which each row then looks itself up
 * in. */
#ifndef EXEC_WINDOW_TOTALS_H
#define EXEC_WINDOW_TOTALS_H

#include "exec/window.h"

bool window_call_is_total(const window_call *call);

/* Reads the input, and gives each total as an expression over the input's scan, and NULL for the other calls.
 */
cube_status window_totals(workspace *work, const window *window, const expr ***totals);

#endif
