/* Scans of tables in memory, and of other pipelines. Each borrows what it reads. */
#ifndef EXEC_SCANS_H
#define EXEC_SCANS_H

#include "column/table.h"
#include "exec/pipeline.h"

/* Columns that come with Arrow dictionaries stay coded. */
cube_status table_scan_open(workspace *work, const table *table, scan **opened);

/* Reads `rows->rows` rows: the frame's own or, if `listed` is not NULL, those that it lists. */
cube_status frame_scan_open(workspace *work, const frame *rows, const uint32_t *listed,
                            const column_facts *columns, size_t column_count, scan **opened);

/* The rows of one or more pipelines in turn, whose outputs have the same types. */
cube_status union_scan_open(workspace *work, const pipeline *inputs, size_t count, scan **opened);

/* An expression for each of the scan's columns. */
cube_status scan_columns(workspace *work, const scan *scan, const expr ***columns);

/* A pipeline of all the scan's rows and columns. */
cube_status pipeline_open_whole(workspace *work, scan *scan, pipeline *rows);

#endif
