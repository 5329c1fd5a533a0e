/* Running a pipeline into a frame, whose columns are coded as the outputs' facts say. */
#ifndef EXEC_COLLECT_H
#define EXEC_COLLECT_H

#include "column/order.h"
#include "exec/pipeline.h"

/* The rows keep the scan's order. With `null_row` they come after a row of NULLs. */
cube_status collect_frame(workspace *work, const pipeline *pipeline, bool null_row, frame *rows);

/* The same, but refuses more rows than 32 bits can number. `holder` is what the message calls their use. */
cube_status collect_numbered(workspace *work, const pipeline *pipeline, const char *holder, bool null_row,
                             frame *rows);

/* At most the first `count` rows. It reads little more than those. */
cube_status collect_first(workspace *work, const pipeline *pipeline, size_t count, frame *rows);

/* The rows of at most `blocks` blocks, from all over the scan. */
cube_status collect_sample(workspace *work, const pipeline *pipeline, size_t blocks, frame *rows);

/* The value in one row of a column, which may be coded. */
cube_status constant_at(workspace *work, const vector *column, size_t row, data_type type,
                        const expr **constant);

typedef struct ordering {
    const size_t *outputs;
    sort_key *keys; /* without their values */
    size_t key_count;
    size_t wanted; /* rows, at least 1; or SIZE_MAX */
} ordering;

/* Lists the first rows in order, with ties in the scan's, and keeps few others. `rows->rows` is the length of
 * the list. */
cube_status collect_ordered(workspace *work, const pipeline *pipeline, const ordering *ordering, frame *rows,
                            uint32_t **listed);

#endif
