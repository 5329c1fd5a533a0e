/* The model's partition column: its periods, ranges of it, and cutting rows by it. */
#ifndef JOB_PARTITION_H
#define JOB_PARTITION_H

#include "catalog/catalog.h"
#include "exec/pipeline.h"
#include "query/star.h"

/* Expressions over the star. A segment's range counts days where the value is a date or a timestamp. */
typedef struct partitioning {
    const model_partition *model;
    const expr *value;   /* a date, a timestamp or an int; NULL if the cube has no partition */
    const expr *is_kept; /* false before "start"; may be NULL */
} partitioning;

/* Fails with CUBE_ERROR_MODEL if the column's type does not suit the rest. */
cube_status partitioning_bind(workspace *work, const star *star, partitioning *partitioning);

/* A half-open range of values, in microseconds or plain integers. With no bound at all, it holds NULL too. */
typedef struct partition_range {
    bool has_start;
    bool has_end;
    int64_t start;
    int64_t end;
} partition_range;

/* Either text may be NULL. */
cube_status partition_range_parse(const partitioning *partitioning, const char *start, const char *end,
                                  partition_range *range, cube_error *error);

/* The periods that ended longer ago than `retention`. */
partition_range partition_range_expired(const partitioning *partitioning, model_length retention);

/* Appends the conditions that `value`, which is the partition value over any scan, is in the range. */
cube_status partition_range_conditions(workspace *work, partition_range range, const expr *value,
                                       expr_list *conditions);

typedef enum range_overlap {
    OVERLAP_NONE,
    OVERLAP_PART,
    OVERLAP_ALL
} range_overlap;

/* How much of a segment's range lies within. */
range_overlap partition_range_overlap(const partitioning *partitioning, partition_range range,
                                      const catalog_file *segment);

/* Moves a bound of a segment's range by a length, forwards for a `sign` of 1 and back for -1. */
int64_t partition_shift(int64_t bound, model_length length, int sign);

/* The rows of one segment. */
typedef struct partition_slice {
    pipeline rows;
    bool has_range;
    bounds range; /* half-open */
} partition_slice;

/* The last output is the partition value, if the cube has one, and the slices lack it. Each has rows, unless
 * it is the only one. Without `by_periods` only the rows with no value are set apart. */
cube_status partitioning_cut(workspace *work, const partitioning *partitioning, const pipeline *rows,
                             bool by_periods, partition_slice **slices, size_t *count);

#endif
