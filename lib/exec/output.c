#include "exec/output.h"

#include "column/writer.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "segment/blocks.h"

enum {
    MOST_SOUGHT_ROWS = 64 * BATCH_ROWS
};

typedef struct table_output {
    table_writer *writers;
    bool is_cut; /* then one thread counts down these */
    size_t offset;
    size_t limit;
} table_output;

static cube_status write_rows(void *context, cursor *cursor)
{
    table_output *output = context;
    size_t first = 0;
    size_t count = cursor->evaluator.count;
    if (output->is_cut) {
        first = MIN(output->offset, count);
        count = MIN(count - first, output->limit);
        output->offset -= first;
        output->limit -= output->limit == SIZE_MAX ? 0 : count;
        if (output->limit == 0)
            cursor->blocks_left = 0;
    }
    if (count == 0)
        return CUBE_OK;
    vector *columns;
    TRY(cursor_outputs(cursor, true, &columns));
    for (size_t i = 0; first && i < cursor->pipeline->output_count; i++)
        columns[i] = vector_from(&columns[i], first);
    return table_writer_add(&output->writers[cursor->worker], columns, count, cursor->morsel,
                            cursor->evaluator.error);
}

static cube_status write_until_limit(workspace *work, const pipeline *pipeline, table_output *output)
{
    for (size_t morsel = 0; morsel < pipeline->scan->morsel_count && output->limit && !work->dry; morsel++) {
        output->is_cut = output->offset || output->limit != SIZE_MAX;
        if (!output->is_cut)
            return pipeline_run_from(work, pipeline, morsel, write_rows, output);
        TRY(runtime_check(work->runtime, work->error));
        TRY(pipeline_run_morsel(work->runtime, pipeline, morsel, write_rows, output, work->error));
    }
    return CUBE_OK;
}

/* Few rows may lie far apart, so all threads look for them. */
static cube_status write_cut(workspace *work, const pipeline *pipeline, table_output *output)
{
    if (output->limit == 0 || output->limit > MOST_SOUGHT_ROWS || output->offset > MOST_SOUGHT_ROWS ||
        pipeline_workers(work, pipeline) == 1)
        return write_until_limit(work, pipeline, output);
    frame rows;
    scan *scan;
    struct pipeline found;
    TRY(collect_first(work, pipeline, output->offset + output->limit, &rows));
    TRY(frame_scan_open(work, &rows, NULL, pipeline->facts, pipeline->output_count, &scan));
    TRY(pipeline_open_whole(work, scan, &found));
    return write_until_limit(work, &found, output);
}

cube_status output_to_table(workspace *work, const pipeline *pipeline, const field *fields, size_t offset,
                            size_t limit, table *table)
{
    table_output output = {.offset = offset, .limit = limit};
    unsigned workers = pipeline_workers(work, pipeline);
    ALLOCATE(output.writers, work->arena, workers);
    for (size_t i = 0; i < workers; i++)
        output.writers[i] =
            (table_writer){fields, pipeline->output_count, .arena.budget = work->arena->budget};
    cube_status status = write_cut(work, pipeline, &output);
    cube_status finished = table_writers_finish(output.writers, workers, table);
    return status == CUBE_OK ? finished : status;
}

typedef struct segment_output {
    block_writer *writers;
    bool codes_only_texts;
} segment_output;

static cube_status write_blocks(void *context, cursor *cursor)
{
    const segment_output *output = context;
    vector *columns;
    TRY(cursor_outputs(cursor, false, &columns));
    for (size_t i = 0; output->codes_only_texts && i < cursor->pipeline->output_count; i++)
        if (cursor->pipeline->facts[i].type.kind != CUBE_TEXT)
            TRY(vector_decode(&columns[i], cursor->evaluator.count, &cursor->scratch));
    return block_writer_add(&output->writers[cursor->worker], columns, cursor->evaluator.count,
                            cursor->morsel, cursor->evaluator.error);
}

cube_status output_to_segment(workspace *work, const pipeline *pipeline, segment_writer *segment,
                              table_entry entry, const uint32_t *ids, const stored_table **table)
{
    unsigned workers = pipeline_workers(work, pipeline);
    block_writer *writers;
    ALLOCATE(writers, work->arena, workers);
    for (size_t i = 0; i < workers; i++)
        writers[i] = (block_writer){segment, pipeline->output_count, .arena.budget = work->arena->budget};
    cube_status status =
        pipeline_run(work, pipeline, write_blocks, &(segment_output){writers, entry.kind == TABLE_ROWS});
    for (size_t i = 0; i < workers && status == CUBE_OK; i++)
        status = block_writer_flush(&writers[i], work->error);
    if (status == CUBE_OK)
        status = block_writers_finish(writers, workers, entry, ids, table, work->error);
    for (size_t i = 0; i < workers; i++)
        arena_free(&writers[i].arena);
    return status;
}
