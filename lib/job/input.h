/* One of a model's tables, as a job reads it: from the host's tables or else from the model's source. */
#ifndef JOB_INPUT_H
#define JOB_INPUT_H

#include "exec/pipeline.h"
#include "query/star.h"

/* Zero needs no closing. */
typedef struct table_input {
    const model_table *model;
    source *source;
    table_fields fields; /* in the declared types */
    table piece;
} table_input;

/* `kept` are the columns of the last build, if there was one. The fields live in `work->arena`. */
cube_status table_input_open(workspace *work, const model_table *model, cube_tables *tables,
                             table_fields kept, table_input *input);

/* Reads about `max_rows` in place of the last piece. `columns` are over the scan, and in the fields' types.
 */
cube_status table_input_read(workspace *work, table_input *input, size_t max_rows, scan **rows,
                             const expr ***columns);

void table_input_close(table_input *input);

/* Fails if the host hands in a table that the model lacks. */
cube_status table_inputs_check(const cube_model *model, const cube_tables *tables, cube_error *error);

#endif
