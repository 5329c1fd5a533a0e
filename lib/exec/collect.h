/* Running a pipeline into a frame, whose columns are coded as the outputs' facts say. */
#ifndef EXEC_COLLECT_H
#define EXEC_COLLECT_H

#include "column/order.h"
#include "exec/pipeline.h"

/* The rows keep the scan's order. With `null_row` they come after a row of NULLs. */
cube_status collect_frame(workspace *work, const pipeline *pipeline, bool null_row, frame *rows);

/* At most the first `count` rows. It reads little more than those. */
cube_status collect_first(workspace *work, const pipeline *pipeline, size_t count, frame *rows);

/* The rows of at most `blocks` blocks, from all over the scan. */
cube_status collect_sample(workspace *work, const pipeline *pipeline, size_t blocks, frame *rows);

typedef struct ordering {
    const size_t *outputs;
    sort_key *keys; /* without their values */
    size_t key_count;
    size_t wanted; /* rows, or SIZE_MAX */
} ordering;

/* Lists the first rows in order, and keeps few others. `rows->rows` is the length of the list. */
cube_status collect_ordered(workspace *work, const pipeline *pipeline, const ordering *ordering, frame *rows,
                            uint32_t **listed);

#endif
