/* Running a pipeline to its last stop, with the rows in the scan's order. */
#ifndef EXEC_OUTPUT_H
#define EXEC_OUTPUT_H

#include "column/table.h"
#include "exec/pipeline.h"
#include "segment/writer.h"

/* Fills an empty table, which then depends on nothing else, with `limit` rows after the first `offset`. There
 * is a field for each output. */
cube_status output_to_table(workspace *work, const pipeline *pipeline, const field *fields, size_t offset,
                            size_t limit, table *table);

/* Adds a table with the tag and kind of `entry`, and an id for each output. Texts must be coded. Other codes
 * are kept, except in a table of rows. */
cube_status output_to_segment(workspace *work, const pipeline *pipeline, segment_writer *segment,
                              table_entry entry, const uint32_t *ids, const stored_table **table);

#endif
