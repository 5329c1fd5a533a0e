/* Reading a segment file through a mapping. Each part is checked, by its checksum and for sense, when first
 * used, and a failure is a CUBE_ERROR_STORE. Safe for many threads. */
#ifndef SEGMENT_READER_H
#define SEGMENT_READER_H

#include "column/vector.h"
#include "segment/format.h"

typedef struct mapped_file {
    const char *path;
    span bytes;
} mapped_file;

typedef struct stored_column {
    const mapped_file *file;
    const column_entry *entry;
    atomic_bool *checked; /* one for the block entries, then one for each block; NULL if all are trusted */
    const struct stored_table *table; /* only with `checked` */
} stored_column;

typedef struct stored_table {
    const table_entry *entry;
    const stored_column *columns;
} stored_table;

typedef struct segment {
    mapped_file file;
    const segment_trailer *trailer;
    stored_table *tables;
    const list_entry *lists;
} segment;

/* The segment must stay where it is. Close it after a failure too. */
cube_status segment_open(segment *segment, const char *path, arena *arena, cube_error *error);
void segment_close(segment *segment);

/* Checks every part afresh. */
cube_status segment_check(const segment *segment, cube_error *error);

/* Fails if the file was shortened since it was mapped, so that reading it would raise SIGBUS. */
cube_status segment_check_length(const segment *segment, cube_error *error);

/* Fails, for a segment that lacks what the catalog says it has. */
cube_status segment_damaged(const mapped_file *file, const char *what, cube_error *error);

/* The list with this id, or NULL. */
const list_entry *segment_find_list(const segment *segment, uint32_t first, uint32_t second);

cube_status segment_check_list(const segment *segment, const list_entry *list, cube_error *error);
cube_status segment_read_list(const segment *segment, const list_entry *list, arena *arena, vector *values,
                              cube_error *error);

/* The column with this id, or NULL. */
const stored_column *stored_table_find(const stored_table *table, uint32_t id);

cube_status stored_column_blocks(const stored_column *column, const block_entry **blocks, cube_error *error);

/* Checks a block unless that was done. Call stored_column_blocks first. */
cube_status stored_column_check_block(const stored_column *column, size_t index, cube_error *error);

/* Reads a block or, if `rows` is not NULL, `count` of its rows. Call stored_column_blocks first. */
cube_status stored_column_read(const stored_column *column, size_t index, const uint32_t *rows, size_t count,
                               arena *arena, vector *values, cube_error *error);

/* For a column that holds values, not codes. */
column_facts stored_column_facts(const stored_column *column, data_type type);

#endif
