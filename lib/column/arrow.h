/* Tables from and to Arrow's C stream interface. */
#ifndef COLUMN_ARROW_H
#define COLUMN_ARROW_H

#include "column/table.h"

/* The fields of a struct schema. `problems[i]` is NULL, or says why column i cannot be read; such a column
 * has the type CUBE_NULL, and is an error only where it is used. */
cube_status arrow_import_schema(const struct ArrowSchema *schema, arena *arena, field **fields,
                                const char ***problems, cube_error *error);

/* Takes the batch, on failure too, and adds it as a chunk. Columns that are not `wanted` get LAYOUT_NULL. */
cube_status arrow_import_batch(table *table, const struct ArrowSchema *schema, const bool *wanted,
                               struct ArrowArray *batch, cube_error *error);

/* A table that several owners share. The last to release it frees it. */
typedef struct shared_table {
    atomic_size_t references;
    table table;
} shared_table;

/* Moves `table` into a new shared table with one reference, and out of its budget. On failure it is freed. */
cube_status shared_table_create(table *table, shared_table **shared);
void shared_table_release(shared_table *shared);

/* The stream and each array that it gives hold a reference. All chunks of a column must have the same layout,
 * no dictionary, and one of: NULL for CUBE_NULL, BIT for bool, INT64 or INT128 for int, INT128 for decimal,
 * FLOAT64, TEXT32, INT32 for date, INT64 for timestamp. */
cube_status arrow_export(shared_table *shared, struct ArrowArrayStream *stream, cube_error *error);

#endif
