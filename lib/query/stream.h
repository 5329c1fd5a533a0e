/* A pipeline whose outputs are known by what they mean, so that plans can be put together in the query's own
 * expressions. */
#ifndef QUERY_STREAM_H
#define QUERY_STREAM_H

#include "exec/pipeline.h"
#include "query/trees.h"

typedef struct stream {
    pipeline rows;
    expr_list meanings; /* one for each output */
} stream;

/* All of a scan, whose columns have these meanings. */
cube_status stream_open(workspace *work, scan *scan, expr_list meanings, stream *opened);

/* Whether the node can be computed from the stream, and whether it reads any of it. */
bool stream_gives(const stream *stream, const expr *node);
bool stream_is_read(const stream *stream, const expr *node);

/* Includes in `needed` the stream's meanings that the trees read. */
cube_status stream_needs(workspace *work, const stream *stream, expr_list trees, expr_list *needed);

/* From the query's expressions to ones over the stream's scan. */
cube_status stream_translate(workspace *work, const stream *stream, expr_list *trees);

/* Makes the outputs those that are wanted, which the stream must give. */
cube_status stream_project(workspace *work, stream *stream, expr_list wanted);

cube_status stream_filter(workspace *work, stream *stream, expr_list conditions);

/* Reads the rows into memory, so that their number is known and reading them again costs little. */
cube_status stream_hold(workspace *work, stream *stream);

/* Makes the rows those of a frame, which has the stream's outputs. `listed` is as for frame_scan_open. */
cube_status stream_replace_rows(workspace *work, stream *stream, const frame *rows, const uint32_t *listed);

cube_status stream_drop_duplicates(workspace *work, stream *stream);

#endif
