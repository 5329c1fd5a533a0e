#include "source/zip.h"

#include "base/memory.h"
#include "source/slice.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct zip_column {
    struct ArrowArrayStream stream;
    char *name;
    slicer slicer;
} zip_column;

typedef struct zip {
    arena arena;
    zip_column *columns;
    size_t count;
    const char *last_error;
} zip;

/* A child is a view of its column's own schema under another name, and the parent releases them all. */
typedef struct zipped_schema {
    arena arena;
    struct ArrowSchema *owners;
} zipped_schema;

static void release_view(struct ArrowSchema *view)
{
    view->release = NULL;
}

static void release_schema(struct ArrowSchema *schema)
{
    zipped_schema *own = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        own->owners[i].release(&own->owners[i]);
    arena_free(&own->arena);
    free(own);
    schema->release = NULL;
}

static int note_failure(zip *zip, zip_column *column, int code)
{
    zip->last_error = code ? column->stream.get_last_error(&column->stream) : NULL;
    return code;
}

static int fill_schema(zip *zip, zipped_schema *own, struct ArrowSchema *schema)
{
    struct ArrowSchema *views = arena_allocate(&own->arena, zip->count, sizeof *views);
    own->owners = arena_allocate(&own->arena, zip->count, sizeof *own->owners);
    schema->children = arena_allocate(&own->arena, zip->count, sizeof(struct ArrowSchema *));
    for (size_t i = 0; i < zip->count; i++, schema->n_children++) {
        zip_column *column = &zip->columns[i];
        const char *name = arena_copy_text(&own->arena, column->name, strlen(column->name));
        if (!views || !own->owners || !schema->children || !name)
            return ENOMEM;
        int code = note_failure(zip, column, column->stream.get_schema(&column->stream, &own->owners[i]));
        if (code)
            return code;
        views[i] = own->owners[i];
        views[i].name = name;
        views[i].release = release_view;
        schema->children[i] = &views[i];
    }
    return 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    zipped_schema *own = calloc(1, sizeof *own);
    if (!own)
        return ENOMEM;
    *schema =
        (struct ArrowSchema){.format = "+s", .name = "", .release = release_schema, .private_data = own};
    int code = fill_schema(stream->private_data, own, schema);
    if (code)
        release_schema(schema);
    return code;
}

static void release_batch(struct ArrowArray *batch)
{
    for (int64_t i = 0; i < batch->n_children; i++)
        if (batch->children[i]->release)
            batch->children[i]->release(batch->children[i]);
    free(batch->private_data);
    batch->release = NULL;
}

/* Leaves the slicer with nothing only at the stream's end. */
static int refill(zip *zip, zip_column *column)
{
    while (slicer_rows_left(&column->slicer) <= 0) {
        struct ArrowArray array;
        slicer_end(&column->slicer);
        int code = note_failure(zip, column, column->stream.get_next(&column->stream, &array));
        if (code || !array.release)
            return code;
        column->slicer.rest = array;
    }
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    static const void *no_validity[1];
    zip *zip = stream->private_data;
    int64_t fewest = INT64_MAX;
    int64_t most = 0;
    for (zip_column *column = zip->columns; column < zip->columns + zip->count; column++) {
        int code = refill(zip, column);
        if (code)
            return code;
        fewest = MIN(fewest, slicer_rows_left(&column->slicer));
        most = MAX(most, slicer_rows_left(&column->slicer));
    }
    *batch = (struct ArrowArray){0};
    if (fewest == 0) {
        zip->last_error = "its columns have different numbers of rows";
        return most ? EINVAL : 0;
    }
    struct ArrowArray *slices = malloc(zip->count * (sizeof *slices + sizeof(struct ArrowArray *)));
    if (!slices)
        return ENOMEM;
    *batch = (struct ArrowArray){.length = fewest,
                                 .n_buffers = 1,

                                 .buffers = no_validity,
                                 .children = (struct ArrowArray **)(slices + zip->count),
                                 .release = release_batch,
                                 .private_data = slices};
    for (size_t i = 0; i < zip->count; i++, batch->n_children++) {
        batch->children[i] = &slices[i];
        if (slicer_next(&zip->columns[i].slicer, (size_t)fewest, &slices[i]) != CUBE_OK) {
            release_batch(batch);
            return ENOMEM;
        }
    }
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((const zip *)stream->private_data)->last_error;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    zip *zip = stream->private_data;
    for (zip_column *column = zip->columns; column < zip->columns + zip->count; column++) {
        slicer_end(&column->slicer);
        column->stream.release(&column->stream);
    }
    arena_free(&zip->arena);
    free(zip);
    stream->release = NULL;
}

static cube_status name_columns(zip *zip, const char *const *names, size_t count)
{
    ALLOCATE_ZEROED(zip->columns, &zip->arena, count);
    for (size_t i = 0; i < count; i++)
        TRY_MEMORY(zip->columns[i].name = arena_copy_text(&zip->arena, names[i], strlen(names[i])));
    return CUBE_OK;
}

cube_status zip_streams(const char *const *names, struct ArrowArrayStream *const *columns, size_t count,
                        struct ArrowArrayStream *zipped)
{
    zip *zip = calloc(1, sizeof *zip);
    TRY_MEMORY(zip);
    *zipped = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, zip};
    if (name_columns(zip, names, count) != CUBE_OK) {
        release_stream(zipped);
        return CUBE_ERROR_MEMORY;
    }
    for (; zip->count < count; zip->count++) {
        zip->columns[zip->count].stream = *columns[zip->count];
        columns[zip->count]->release = NULL;
    }
    return CUBE_OK;
}
