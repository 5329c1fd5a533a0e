/* Cutting a load at the periods of the model's partition column. */
#ifndef JOB_PARTITION_H
#define JOB_PARTITION_H

#include "exec/pipeline.h"
#include "query/star.h"

/* Expressions over the star. */
typedef struct partitioning {
    const model_partition *model;
    const expr *value;   /* days, or the plain integer; NULL if the cube has no partition */
    const expr *is_kept; /* false before "start"; may be NULL */
} partitioning;

/* The rows of one segment. */
typedef struct partition_slice {
    pipeline rows;
    bool has_range;
    bounds range; /* half-open */
} partition_slice;

/* Fails with CUBE_ERROR_MODEL if the column's type does not suit the rest. */
cube_status partitioning_bind(workspace *work, const star *star, partitioning *partitioning);

/* The outputs are the fact's columns and then, if there is one, the partition value. The slices have only the
 * former. Each has rows, unless it is the only one. */
cube_status partitioning_cut(workspace *work, const partitioning *partitioning, const pipeline *rows,
                             partition_slice **slices, size_t *count);

#endif
