/* Storing a table's rows. */
#ifndef BUILD_ROWS_H
#define BUILD_ROWS_H

#include "exec/pipeline.h"
#include "segment/writer.h"

/* A sorted dictionary of the values that an expression over the pipeline's scan takes in its rows. */
cube_status distinct_values(workspace *work, const pipeline *rows, const expr *value,
                            const dictionary **values);

cube_status store_dictionary(segment_writer *segment, uint32_t kind, size_t number, const dictionary *values,
                             data_type type, cube_error *error);

/* Adds the outputs as the segment's rows. `dictionaries` is filled with that of each text, and NULL for
 * others. */
cube_status store_rows(workspace *work, const pipeline *rows, segment_writer *segment,
                       const stored_table **table, const dictionary **dictionaries);

#endif
