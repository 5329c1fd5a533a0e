/* Writing a table of a segment, as blocks. */
#ifndef SEGMENT_BLOCKS_H
#define SEGMENT_BLOCKS_H

#include "segment/writer.h"

typedef struct block_group block_group;

/* One for each thread. Zero, but for the first two fields and the arena's budget, is a writer with no rows.
 */
typedef struct block_writer {
    segment_writer *segment;
    size_t column_count;
    arena arena;
    block_group *groups; /* a block of each column */
    size_t group_count;
    size_t groups_written;
    char *buffer; /* the blocks of the other groups */
    size_t buffered;
    vector_buffer *waiting; /* rows too few for a block yet */
    size_t waiting_rows;
    size_t place;
} block_writer;

/* Appends rows. Texts come as codes. The table has them in the order of `place`, which must not fall from one
 * call to the next, and which no two writers share. */
cube_status block_writer_add(block_writer *writer, const vector *columns, size_t count, size_t place,
                             cube_error *error);

/* Writes all that it holds. */
cube_status block_writer_flush(block_writer *writer, cube_error *error);

/* Adds the flushed writers' rows to the segment as one table. `entry` gives its tag and kind. */
cube_status block_writers_finish(block_writer *writers, size_t writer_count, table_entry entry,
                                 const uint32_t *ids, const stored_table **table, cube_error *error);

#endif
