#include "source/slice.h"

#include <stdatomic.h>
#include <stdlib.h>

/* An array that has been cut. Each slice of it holds a reference. */
typedef struct shared_array {
    atomic_size_t references;
    struct ArrowArray array;
} shared_array;

static void release_slice(struct ArrowArray *slice)
{
    shared_array *shared = slice->private_data;
    slice->release = NULL;
    if (atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    shared->array.release(&shared->array);
    free(shared);
}

cube_status slicer_next(slicer *slicer, size_t max_rows, struct ArrowArray *slice)
{
    struct ArrowArray *rest = &slicer->rest;
    if (rest->length <= 0 || (size_t)rest->length <= max_rows) {
        *slice = *rest;
        rest->release = NULL;
        return CUBE_OK;
    }
    if (rest->release != release_slice) {
        shared_array *shared = malloc(sizeof *shared);
        if (!shared)
            return CUBE_ERROR_MEMORY;
        atomic_init(&shared->references, 1);
        shared->array = *rest;
        rest->release = release_slice;
        rest->private_data = shared;
    }
    atomic_fetch_add(&((shared_array *)rest->private_data)->references, 1);
    *slice = *rest;
    slice->length = (int64_t)max_rows;
    rest->offset += slice->length;
    rest->length -= slice->length;
    return CUBE_OK;
}

void slicer_end(slicer *slicer)
{
    if (slicer->rest.release)
        slicer->rest.release(&slicer->rest);
}
