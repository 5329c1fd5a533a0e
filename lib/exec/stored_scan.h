/* A scan of stored tables, one from each of some segments. */
#ifndef EXEC_STORED_SCAN_H
#define EXEC_STORED_SCAN_H

#include "exec/pipeline.h"
#include "segment/reader.h"

/* From the codes of a stored column to those of the scan. */
typedef struct code_map {
    const uint32_t *codes;
    size_t count;
    bool keeps_order; /* and only NULL becomes NULL */
} code_map;

cube_status code_map_make(const uint32_t *codes, size_t count, arena *arena, const code_map **made);

/* Where one of the scan's columns is in one table. */
typedef struct part_column {
    const stored_column *stored;
    const code_map *map;   /* NULL if the codes are the same, or it holds values */
    const dictionary *own; /* set before it is read, where the scan gives its texts and not codes */
} part_column;

/* Start with `tables` and `table_count`, and add columns. */
typedef struct stored_parts {
    const stored_table *const *tables;
    size_t table_count;
    const part_column **columns; /* for each column, an item for each table; NULL for the position */
    column_facts *facts;
    size_t column_count;
} stored_parts;

/* `coding` is NULL if the scan is to give values. `columns` is borrowed. */
cube_status stored_parts_add(workspace *work, stored_parts *parts, const part_column *columns, data_type type,
                             const dictionary *coding, const expr **reader);

/* Where a row is: its table's number times 2^32, plus its own. */
cube_status stored_parts_add_position(workspace *work, stored_parts *parts, const expr **position);

/* The condition that a row's bit is clear in its table's bitmap, or that its table has none. */
cube_status stored_parts_add_liveness(workspace *work, stored_parts *parts, const uint8_t *const *dead,
                                      const expr **is_live);

/* For a single sorted table and a pipeline with no filter, `run_columns` may be more than 0. Rows that are
 * alike in that many leading columns of the table are then in one morsel. */
cube_status stored_scan_open(workspace *work, const stored_parts *parts, size_t run_columns, scan **opened);

/* Once its pipeline is open: whether it reads any block of this table. */
bool stored_scan_reads(const scan *scan, size_t table);

#endif
