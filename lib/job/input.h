/* One of a model's tables, as a job reads it: from the host's tables, from a source, from the job's copy
 * of it, or as the model makes it. */
#ifndef JOB_INPUT_H
#define JOB_INPUT_H

#include "catalog/catalog.h"
#include "column/table.h"
#include "exec/pipeline.h"
#include "job/summary.h"
#include "query/held_file.h"
#include "query/star.h"
#include "source/source.h"

/* Which of a table's rows an update loads. */
typedef enum rows_counted {
    ALL_ROWS,
    ROWS_FROM_MARK, /* from the watermark on, unless they were loaded */
    ROWS_NOT_LOADED
} rows_counted;

/* Zero, with the first four fields set, is one that is not open and needs no closing. */
typedef struct table_input {
    const model_table *model;
    const char *name; /* among the host's tables */
    rows_counted counted;
    bool takes_any_columns; /* of the kept ones, and no others; else it needs them all */

    source *source;
    catalog_file *copies; /* or else these */
    size_t copy_count;
    size_t next_copy;
    held_file *copy;
    bool is_made; /* or else the model makes the rows */

    table_fields fields; /* in the types that they are stored in */
    size_t *places;      /* of each among the given columns */
    table_fields given;
    table piece;
} table_input;

static inline bool table_input_is_open(const table_input *input)
{
    return input->source || input->copy_count || input->is_made;
}

/* How messages number the rows of a piece. */
typedef struct row_numbers {
    uint64_t before;
    const uint32_t *places; /* among the rows that were read; NULL unless some were set aside */
} row_numbers;

static inline uint64_t row_number(row_numbers numbers, size_t row)
{
    return numbers.before + (numbers.places ? numbers.places[row] : row) + 1;
}

/* Where a job finds its tables. */
typedef struct table_origins {
    cube_tables *tables;
    json_t *handed; /* as in a job_request */
} table_origins;

/* Whether the host handed a table of this name to the job, now or before. */
bool table_was_handed(const table_origins *origins, const char *name);

/* Opens the host's table or else the model's source. `request` has the types to keep, and the choice of
 * files. */
cube_status table_input_open(workspace *work, table_input *input, const table_origins *origins,
                             source_request request);

/* Opens the rows that the model makes, which may be none. */
void table_input_make(table_input *input);

/* Sets the fields: those that are `kept` or, if there are none, those given. The names of others go to
 * `ignored`. */
cube_status table_input_settle(workspace *work, table_input *input, table_fields kept, job_summary *ignored);

/* Reads about `max_rows` in place of the last piece. `columns` are over the scan, which may serve any number
 * of pipelines, and in the fields' types. */
cube_status table_input_read(workspace *work, table_input *input, size_t max_rows, scan **rows,
                             const expr ***columns);

/* The rest of the rows, not coded. */
cube_status table_input_collect(workspace *work, table_input *input, frame *rows);

/* Whether the piece that was just read ends the table. If not, it still may. */
bool table_input_has_ended(const table_input *input, size_t max_rows);

/* From 0 to 1, or a negative number if it cannot tell. */
double table_input_fraction(const table_input *input);

void table_input_close(table_input *input);

/* The most rows to read at once, if `most` fit the memory. */
static inline size_t table_input_batch_rows(const table_input *input, size_t most)
{
    return input->model->cleansing.batch_size ? MIN(input->model->cleansing.batch_size, most) : most;
}

/* Those of a table's stored columns that it is given, and does not work out. */
static inline table_fields given_fields(const model_table *table, table_fields stored)
{
    return (table_fields){stored.fields, stored.count ? stored.count - table->added_count : 0};
}

cube_status fields_join(workspace *work, table_fields first, table_fields second, table_fields *both);

/* No frame is coded. */
cube_status frames_concatenate(arena *arena, table_fields fields, const frame *parts, size_t count,
                               frame *whole);

/* From an expression over a table's fields to one over what `fields` read. */
cube_status fields_put_in(workspace *work, const expr *root, const expr **fields, const expr **made);

/* From a scan to a frame that is not coded, and back. */
cube_status rows_collect(workspace *work, scan *scan, const expr *const *columns, size_t count, frame *rows);
cube_status frame_scan_fields(workspace *work, const frame *rows, table_fields fields, scan **scan);

/* Notes each table that the host hands in and the model lacks. It fails if that could be a misspelling of one
 * that is not handed in. */
cube_status table_inputs_check(const cube_model *model, const table_origins *origins, job_summary *summary,
                               cube_error *error);

/* What a query would call a wrong value is in a job a fault in a table's rows. */
static inline cube_status blame_table(cube_status status, const model_table *table, cube_error *error)
{
    return status == CUBE_ERROR_QUERY ? error_locate(error, CUBE_ERROR_SOURCE, "table \"%s\"", table->name)
                                      : status;
}

#endif
