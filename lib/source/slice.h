/* Cutting an Arrow array into slices that can be released in any order. */
#ifndef SOURCE_SLICE_H
#define SOURCE_SLICE_H

#include "base/common.h"
#include "base/error.h"

#include <cube/arrow.h>

/* Zero is one with nothing left. To fill it, move an array to `rest`. */
typedef struct slicer {
    struct ArrowArray rest;
} slicer;

static inline int64_t slicer_rows_left(const slicer *slicer)
{
    return slicer->rest.release ? slicer->rest.length : 0;
}

/* The next rows, at most `max_rows`. */
cube_status slicer_next(slicer *slicer, size_t max_rows, struct ArrowArray *slice);

void slicer_end(slicer *slicer);

#endif
