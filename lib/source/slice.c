#include "source/slice.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Each slice holds a reference, and so does the slicer while it has rows left. */
struct shared_array {
    atomic_size_t references;
    struct ArrowArray array;
};

static void release_shared(shared_array *shared)
{
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    shared->array.release(&shared->array);
    free(shared);
}

static void release_slice(struct ArrowArray *slice)
{
    release_shared(slice->private_data);
    slice->release = NULL;
}

cube_status slicer_start(slicer *slicer, struct ArrowArray *array)
{
    slicer->shared = malloc(sizeof *slicer->shared);
    if (!slicer->shared) {
        array->release(array);
        return CUBE_ERROR_MEMORY;
    }
    atomic_init(&slicer->shared->references, 1);
    slicer->shared->array = *array;
    slicer->rows_left = array->length;
    return CUBE_OK;
}

struct ArrowArray slicer_next(slicer *slicer, size_t max_rows)
{
    shared_array *shared = slicer->shared;
    struct ArrowArray slice = shared->array;
    slice.offset += slice.length - slicer->rows_left;
    slice.length = (int64_t)MIN((size_t)slicer->rows_left, max_rows);
    slice.release = release_slice;
    slice.private_data = shared;
    slicer->rows_left -= slice.length;
    /* The last slice takes over the slicer's reference. */
    if (slicer->rows_left)
        atomic_fetch_add(&shared->references, 1);
    else
        slicer->shared = NULL;
    return slice;
}

void slicer_end(slicer *slicer)
{
    release_shared(slicer->shared);
    *slicer = (struct slicer){0};
}
