/* Writing vectors as a table, in the layouts that arrow_export takes. */
#ifndef COLUMN_WRITER_H
#define COLUMN_WRITER_H

#include "column/table.h"
#include "column/vector.h"

typedef struct column_writer column_writer;
typedef struct placed_chunk placed_chunk;

/* One for each thread. Zero, but for the fields and the arena's budget, is a writer with no rows. */
typedef struct table_writer {
    const field *fields;
    size_t field_count;
    arena arena;
    column_writer *columns;
    size_t rows;
    size_t open_rows; /* written, and in no chunk yet */
    size_t place;
    placed_chunk *chunks;
    size_t chunk_count;
} table_writer;

/* Appends rows of vectors that are not coded. The table has them in the order of `place`, which must not fall
 * from one call to the next, and which no two writers share. */
cube_status table_writer_add(table_writer *writer, const vector *columns, size_t count, size_t place,
                             cube_error *error);

/* Moves the writers' rows and memory, on failure too, to an empty table, which gets a copy of the fields. */
cube_status table_writers_finish(table_writer *writers, size_t writer_count, table *table);

/* Fills an empty table from values that lie row after row. */
cube_status table_from_values(const field *fields, size_t field_count, const cube_value *values, size_t rows,
                              table *table, cube_error *error);

#endif
