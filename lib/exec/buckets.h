/* Dealing a pipeline's rows into buckets that fit the cache, so that rows with equal keys share one. */
#ifndef EXEC_BUCKETS_H
#define EXEC_BUCKETS_H

#include "exec/pipeline.h"

typedef struct bucket_piece bucket_piece;

typedef struct buckets {
    size_t count;
    const column_facts *columns;
    size_t column_count;
    size_t rows;
    bucket_piece *pieces;
    size_t piece_count;
} buckets;

/* How many buckets suit so many rows: a power of two. */
size_t buckets_wanted(size_t rows);

/* `keys` are positions among the outputs. `count` is from buckets_wanted, and more than 1. */
cube_status buckets_fill(workspace *work, const pipeline *pipeline, const size_t *keys, size_t key_count,
                         size_t count, buckets *filled);

/* One bucket's rows, in the scan's order, and coded as the outputs' facts say. */
cube_status buckets_read(const buckets *buckets, size_t bucket, arena *arena, frame *rows);

#endif
