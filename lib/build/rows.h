/* Storing a table's rows. */
#ifndef BUILD_ROWS_H
#define BUILD_ROWS_H

#include "catalog/catalog.h"
#include "exec/pipeline.h"
#include "segment/writer.h"

/* A sorted dictionary of the values that an expression over the pipeline's scan takes in its rows. */
cube_status distinct_values(workspace *work, const pipeline *rows, const expr *value,
                            const dictionary **values);

/* It does not use the arena. */
cube_status store_dictionary(workspace *work, segment_writer *segment, uint32_t kind, size_t number,
                             const dictionary *values, data_type type);

/* Rows to store. */
typedef struct row_input {
    pipeline rows;
    const uint32_t *ids; /* of the outputs; NULL for their numbers */
    expr_list keys;      /* over the scan; the rows are indexed by them if there are any */
} row_input;

/* Adds them as the segment's rows. `dictionaries` is filled with that of each text, and NULL for others.
 * Those may borrow from the input's own. */
cube_status store_rows(workspace *work, const row_input *input, segment_writer *segment,
                       const stored_table **table, const dictionary **dictionaries);

/* Writes a file of just these rows, without syncing it. It fills in the record's rows and bytes. */
cube_status store_rows_alone(workspace *work, const row_input *input, uint64_t superseded_rows,
                             catalog_file *file);

#endif
