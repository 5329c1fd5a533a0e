#include "query/stream.h"

#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/scans.h"

cube_status stream_open(workspace *work, scan *scan, expr_list meanings, stream *opened)
{
    opened->meanings = meanings;
    return pipeline_open_whole(work, scan, &opened->rows);
}

bool stream_gives(const stream *stream, const expr *node)
{
    if (node->column == NO_COLUMN || list_has(&stream->meanings, node))
        return true;
    for (size_t i = 0; i < node->argument_count; i++)
        if (!stream_gives(stream, node->arguments[i]))
            return false;
    return node->kind != EXPR_COLUMN;
}

bool stream_is_read(const stream *stream, const expr *node)
{
    return tree_any(node, is_listed, &stream->meanings);
}

cube_status stream_needs(workspace *work, const stream *stream, expr_list trees, expr_list *needed)
{
    return list_parts(work, trees, is_listed, &stream->meanings, needed);
}

cube_status stream_translate(workspace *work, const stream *stream, expr_list *trees)
{
    return list_substitute(work, trees, stream->meanings, stream->rows.outputs);
}

cube_status stream_project(workspace *work, stream *stream, expr_list wanted)
{
    expr_list outputs = wanted;
    TRY(stream_translate(work, stream, &outputs));
    stream->meanings = wanted;
    return pipeline_set_outputs(work, &stream->rows, outputs.items, outputs.count);
}

cube_status stream_filter(workspace *work, stream *stream, expr_list conditions)
{
    TRY(stream_translate(work, stream, &conditions));
    for (size_t i = 0; i < conditions.count; i++)
        TRY(pipeline_add_condition(work, &stream->rows, conditions.items[i]));
    return CUBE_OK;
}

cube_status stream_replace_rows(workspace *work, stream *stream, const frame *rows, const uint32_t *listed)
{
    scan *scan;
    TRY(frame_scan_open(work, rows, listed, stream->rows.facts, stream->rows.output_count, &scan));
    return pipeline_open_whole(work, scan, &stream->rows);
}

cube_status stream_hold(workspace *work, stream *stream)
{
    frame rows;
    TRY(collect_frame(work, &stream->rows, false, &rows));
    return stream_replace_rows(work, stream, &rows, NULL);
}

cube_status stream_drop_duplicates(workspace *work, stream *stream)
{
    pipeline *input;
    scan *distinct;
    ALLOCATE(input, work->arena, 1);
    *input = stream->rows;
    TRY(aggregate(work, &(aggregation){input, 1, .key_count = input->output_count}, &distinct));
    return pipeline_open_whole(work, distinct, &stream->rows);
}
