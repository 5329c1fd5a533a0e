/* An Arrow stream as a source: the host's, the answer of a store, or Parquet files that the host reads. */
#include "source/spec.h"

#include "column/arrow.h"
#include "source/borrowing.h"
#include "source/host.h"
#include "source/slice.h"

#include <string.h>

typedef struct stream_reader {
    struct ArrowSchema schema;
    slicer batch;
    stream_input answer; /* of a store, or of the reader of Parquet */
    borrowing borrowing;
    bool started;
    bool ended;
} stream_reader;

static cube_status stream_failure(const source *source, int code, cube_error *error)
{
    stream_input *input = source->input;
    const char *reason = input->stream.get_last_error(&input->stream);
    reason = reason ? reason : strerror(code);
    /* Arrow's own library follows the cause with this, and then with a traceback. */
    const char *detail = strstr(reason, ". Detail: Python exception");
    return FAIL(error, CUBE_ERROR_SOURCE, "%s: the stream failed: %.*s", source->place,
                detail ? (int)(detail - reason) : (int)sizeof error->message, reason);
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
    struct ArrowArray next;
    if (!reader->batch.rest.release) {
        int code = input->stream.get_next(&input->stream, &next);
        if (code != 0)
            return stream_failure(source, code, error);
        reader->batch.rest = next.release ? next : (struct ArrowArray){0};
    }
    return slicer_next(&reader->batch, max_rows, batch);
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
        TRY(next_batch(source, max_rows - rows->rows, &batch, error));
        reader->ended = !batch.release;
        cube_status status = reader->ended
                                 ? CUBE_OK
                                 : arrow_import_batch(rows, &reader->schema, source->wanted, &batch, error);
        if (status != CUBE_OK && source->rows_read)
            return error_locate(error, status, "%s, counting on from row %zu", source->place,
                                source->rows_read);
        if (status != CUBE_OK)
            return error_locate(error, status, "%s", source->place);
        if (!reader->ended)
            TRY(error_locate(error, borrowing_check(&reader->borrowing, rows, error), "%s", source->place));
    }
    return CUBE_OK;
}

static void stream_close(source *source)
{
    stream_reader *reader = source->state;
    slicer_end(&reader->batch);
    if (reader->schema.release)
        reader->schema.release(&reader->schema);
    if (reader->answer.stream.release)
        reader->answer.stream.release(&reader->answer.stream);
}

static cube_status store_open(source *source, const source_request *request, runtime *runtime,
                              cube_error *error)
{
    const source_spec *spec = source->input;
    stream_reader *reader = source->state;
    const source_host *host = runtime->host;
    while (host && !host->query_store)
        host = host->outer;
    if (!host)
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "%s: a store cannot be the source here; pass its query's result", source->place);
    cube_status status = host->query_store(spec->path, spec->query, runtime, &reader->answer.stream, error);
    if (status == CUBE_ERROR_QUERY)
        return error_locate(error, CUBE_ERROR_SOURCE, "%s", source->place);
    if (status == CUBE_ERROR_STORE)
        return error_locate(error, CUBE_ERROR_SOURCE, "the source's store");
    TRY(status);
    source->input = &reader->answer;
    return stream_open(source, request, runtime, error);
}

static cube_status parquet_open(source *source, const source_request *request, runtime *runtime,
                                cube_error *error)
{
    const source_spec *spec = source->input;
    stream_reader *reader = source->state;
    const source_host *host = runtime->host;
    while (host && !host->read_parquet)
        host = host->outer;
    if (!host)
        return FAIL(
            error, CUBE_ERROR_SOURCE,
            "%s: this is a Parquet file, and nothing here reads those; give its path in Python, or set a "
            "reader with cube_store_set_parquet_reader",
            source->place);
    error_set(error, CUBE_ERROR_SOURCE, "%s: the reader of Parquet failed", source->place);
    if (host->read_parquet(host->parquet_context, spec->path, &reader->answer.stream, error) != CUBE_OK)
        return error->status = CUBE_ERROR_SOURCE;
    source->input = &reader->answer;
    return stream_open(source, request, runtime, error);
}

const source_kind stream_source = {sizeof(stream_reader), stream_open, stream_read, stream_close, true};
const source_kind store_source = {sizeof(stream_reader), store_open, stream_read, stream_close, true};
const source_kind parquet_source = {sizeof(stream_reader), parquet_open, stream_read, stream_close, true};
