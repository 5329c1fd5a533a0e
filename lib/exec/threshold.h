/* Once some rows are known, most others cannot be among the first few in order. */
#ifndef EXEC_THRESHOLD_H
#define EXEC_THRESHOLD_H

#include "exec/collect.h"

/* Conditions on the pipeline's scan, to be tested in turn, that every row meets which comes before this one
 * of the frame. With `keeps_ties`, so does every row that ties with it. */
cube_status threshold_make(workspace *work, const pipeline *pipeline, const ordering *ordering,
                           const frame *rows, size_t row, bool keeps_ties, expr_list *conditions);

#endif
