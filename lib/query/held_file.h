/* One mapped file, which snapshots and jobs share for as long as any of them needs it. */
#ifndef QUERY_HELD_FILE_H
#define QUERY_HELD_FILE_H

#include "catalog/catalog.h"
#include "model/dimension_set.h"
#include "query/cache.h"
#include "segment/reader.h"

typedef struct held_cuboid {
    dimension_set dimensions;
    const stored_table *table;
} held_cuboid;

typedef struct held_file {
    atomic_size_t references;
    arena arena;
    segment segment;
    const stored_table *rows;
    const stored_table *keys; /* or NULL */
    held_cuboid *cuboids;     /* the fewest cells first */
    size_t cuboid_count;
    cache cache;
    cache_slot *dictionaries; /* for each column of the rows */
} held_file;

/* It has one reference, and is NULL after a failure. */
cube_status held_file_open(const catalog_file *record, held_file **opened, cube_error *error);
held_file *held_file_share(held_file *file);
void held_file_release(held_file *file);

/* The roles in which a new lookup row may match some of its facts. */
uint64_t held_file_waiting_roles(const held_file *file);

/* A column of the rows, by its id. */
cube_status held_file_column(const held_file *file, uint32_t id, const stored_column **column,
                             cube_error *error);
cube_status held_file_dictionary(held_file *file, uint32_t id, const dictionary **found, cube_error *error);

typedef struct picked_rows {
    held_file *file;
    const uint32_t *rows; /* ascending; NULL for all */
    size_t count;
} picked_rows;

/* One column of some rows of some files, not coded. Its long texts last as long as the files. */
cube_status picked_rows_read(workspace *work, const picked_rows *picks, size_t pick_count, uint32_t id,
                             data_type type, vector *values);

/* Sorts the numbers of rows. */
void sort_rows_ascending(uint32_t *rows, size_t count);

static inline void flags_set(uint8_t *flags, const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        flags[rows[i] / 8] |= (uint8_t)(1U << rows[i] % 8);
}

/* A bit for each row of the file, set for those listed. */
cube_status flag_rows(const held_file *file, const uint32_t *rows, size_t count, arena *arena,
                      uint8_t **flags);

#endif
