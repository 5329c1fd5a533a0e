/* An Arrow stream as a source. */
#include "source/kind.h"

#include "column/arrow.h"

#include <stdlib.h>
#include <string.h>

/* A batch that is too long for one read. Each slice of it holds a reference, and so does the reader. */
typedef struct shared_batch {
    atomic_size_t references;
    struct ArrowArray batch;
} shared_batch;

typedef struct stream_reader {
    struct ArrowSchema schema;
    shared_batch *long_batch;
    int64_t rows_sliced;
    bool started;
    bool ended;
} stream_reader;

static void shared_batch_release(shared_batch *shared)
{
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    shared->batch.release(&shared->batch);
    free(shared);
}

static void release_slice(struct ArrowArray *slice)
{
    shared_batch_release(slice->private_data);
    slice->release = NULL;
}

static cube_status start_slicing(stream_reader *reader, struct ArrowArray *batch)
{
    reader->long_batch = malloc(sizeof *reader->long_batch);
    if (!reader->long_batch) {
        batch->release(batch);
        return CUBE_ERROR_MEMORY;
    }
    atomic_init(&reader->long_batch->references, 1);
    reader->long_batch->batch = *batch;
    reader->rows_sliced = 0;
    return CUBE_OK;
}

static struct ArrowArray next_slice(stream_reader *reader, size_t max_rows)
{
    shared_batch *shared = reader->long_batch;
    struct ArrowArray slice = shared->batch;
    slice.offset += reader->rows_sliced;
    slice.length = (int64_t)MIN((size_t)(slice.length - reader->rows_sliced), max_rows);
    slice.release = release_slice;
    slice.private_data = shared;
    reader->rows_sliced += slice.length;
    /* The last slice takes over the reader's reference. */
    if (reader->rows_sliced < shared->batch.length)
        atomic_fetch_add(&shared->references, 1);
    else
        reader->long_batch = NULL;
    return slice;
}

static cube_status stream_failure(const source *source, int code, cube_error *error)
{
    stream_input *input = source->input;
    const char *reason = input->stream.get_last_error(&input->stream);
    return FAIL(error, CUBE_ERROR_SOURCE, "%s: the stream failed: %s", source->place,
                reason ? reason : strerror(code));
}

static cube_status check_unread(const source *source, cube_error *error)
{
    const stream_input *input = source->input;
    if (input->started)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: a stream can be read only once; pass a new one",
                    source->place);
    return CUBE_OK;
}

static cube_status stream_open(source *source, const source_request *request, runtime *runtime,
                               cube_error *error)
{
    (void)runtime;
    stream_input *input = source->input;
    stream_reader *reader = source->state;
    TRY(check_unread(source, error));
    struct ArrowSchema schema;
    int code = input->stream.get_schema(&input->stream, &schema);
    if (code != 0)
        return stream_failure(source, code, error);
    reader->schema = schema;
    const char **problems;
    cube_status status =
        arrow_import_schema(&reader->schema, &source->arena, &source->fields, &problems, error);
    if (status != CUBE_OK)
        return error_locate(error, status, "%s", source->place);
    source->field_count = (size_t)schema.n_children;
    source->fraction = -1;
    TRY(source_apply_request(source, request, error));
    for (size_t i = 0; i < source->field_count; i++)
        if (source->wanted[i] && problems[i])
            return FAIL(error, CUBE_ERROR_SOURCE, "%s: column \"%s\": %s", source->place,
                        source->fields[i].name, problems[i]);
    return CUBE_OK;
}

/* At the end the batch is marked released. */
static cube_status next_batch(source *source, size_t max_rows, struct ArrowArray *batch, cube_error *error)
{
    stream_input *input = source->input;
    stream_reader *reader = source->state;
    if (!reader->long_batch) {
        int code = input->stream.get_next(&input->stream, batch);
        if (code != 0)
            return stream_failure(source, code, error);
        if (!batch->release || batch->length <= 0 || (size_t)batch->length <= max_rows)
            return CUBE_OK;
        TRY(start_slicing(reader, batch));
    }
    *batch = next_slice(reader, max_rows);
    return CUBE_OK;
}

static cube_status stream_read(source *source, size_t max_rows, runtime *runtime, table *rows,
                               cube_error *error)
{
    stream_input *input = source->input;
    stream_reader *reader = source->state;
    if (!reader->started)
        TRY(check_unread(source, error));
    reader->started = input->started = true;
    while (rows->rows < max_rows && !reader->ended) {
        TRY(runtime_check(runtime, error));
        struct ArrowArray batch;
        TRY(next_batch(source, max_rows, &batch, error));
        reader->ended = !batch.release;
        cube_status status = reader->ended
                                 ? CUBE_OK
                                 : arrow_import_batch(rows, &reader->schema, source->wanted, &batch, error);
        if (status != CUBE_OK && source->rows_read)
            return error_locate(error, status, "%s, counting on from row %zu", source->place,
                                source->rows_read);
        if (status != CUBE_OK)
            return error_locate(error, status, "%s", source->place);
    }
    return CUBE_OK;
}

static void stream_close(source *source)
{
    stream_reader *reader = source->state;
    shared_batch_release(reader->long_batch);
    if (reader->schema.release)
        reader->schema.release(&reader->schema);
}

const source_kind stream_source = {sizeof(stream_reader), stream_open, stream_read, stream_close, true};
