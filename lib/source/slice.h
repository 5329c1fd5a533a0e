/* Cutting an Arrow array into slices that can be released in any order. */
#ifndef SOURCE_SLICE_H
#define SOURCE_SLICE_H

#include "base/common.h"
#include "base/error.h"

#include <cube/arrow.h>

typedef struct shared_array shared_array;

/* Zero is one with nothing left. */
typedef struct slicer {
    shared_array *shared;
    int64_t rows_left;
} slicer;

/* Takes an array that has rows, on failure too. The slicer has nothing left. */
cube_status slicer_start(slicer *slicer, struct ArrowArray *array);

/* The next rows, at most `max_rows`. Some must be left. */
struct ArrowArray slicer_next(slicer *slicer, size_t max_rows);

void slicer_end(slicer *slicer);

#endif
