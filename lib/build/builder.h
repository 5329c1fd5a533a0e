/* What is known of a segment while it is built. */
#ifndef BUILD_BUILDER_H
#define BUILD_BUILDER_H

#include "build/rows.h"
#include "exec/stored_scan.h"
#include "query/held_cube.h"
#include "segment/writer.h"

/* How the cuboids hold a dimension, or a part that is a text. */
typedef struct coded_value {
    const dictionary *dictionary;
    const lookup_column *in_lookup; /* its code in each row of a lookup, or NULL */
    bool is_field;                  /* the stored rows have it in the same codes */
} coded_value;

typedef struct built_dimension {
    coded_value coded;
    dimension_set follows_from;
    const code_map **derivations; /* from each of those */
} built_dimension;

/* Some dimensions, in the order to sort by. */
typedef struct dimension_order {
    uint8_t dimensions[MAX_DIMENSIONS];
    size_t count;
} dimension_order;

/* Those of the names that are dimensions, in their order and as a set. */
dimension_set dimension_order_read(const star *star, const name_list *names, dimension_order *order);

typedef struct built_cuboid {
    dimension_set dimensions;
    table_kind kind;
    const stored_table *table; /* once it is written */
    bool is_copied;
    const dimension_order *order; /* of those that lead; may be NULL */
} built_cuboid;

static inline table_entry cuboid_entry(const built_cuboid *cuboid)
{
    return (table_entry){{(uint64_t)cuboid->dimensions, (uint64_t)(cuboid->dimensions >> 64)},
                         .kind = cuboid->kind};
}

typedef struct earlier_schema earlier_schema;

/* Zero is one that needs no closing. It must stay where it is. */
typedef struct segment_builder {
    arena arena;
    const lookups *lookups;
    segment_writer writer;
    segment_writer unkept; /* where the rows go if the cube keeps none; its file is never committed */
    held_cube *cells;      /* or else there are no rows, and the cuboids come from those of these segments */
    const earlier_schema *earlier; /* these two may be set after the first step; see earlier.h */
    const held_file *earlier_file;
    const stored_table *rows;
    uint64_t row_bytes;
    const dictionary **field_dictionaries;
    uint64_t unmatched[MAX_LOOKUPS + 1]; /* rows, in each role */
    uint64_t unmatched_roles;
    uint64_t waiting_roles; /* those of them in which such a row has its whole key */

    built_dimension *dimensions;
    size_t order[MAX_DIMENSIONS]; /* in which a cuboid is sorted by those that it has */
    coded_value *part_codings;
    bool *stores_part;

    built_cuboid *cuboids; /* those with the most dimensions first */
    size_t cuboid_count;
    size_t cuboids_done;
    dimension_set *declined; /* companions of picked cuboids that the budget has no room for */
    size_t declined_count;
} segment_builder;

/* The steps, in order. Each may be run by another thread. */

/* Creates the file and stores the rows: the fact's fields, and then any hidden columns. They go to
 * `rows_path` if that is not NULL, only until the builder is closed. The paths and the lookups are borrowed.
 */
cube_status builder_store_rows(segment_builder *builder, const char *path, const char *rows_path,
                               const lookups *lookups, const row_input *input, runtime *runtime,
                               cube_error *error);

/* In place of that, to merge segments that hold no rows. In cells.c. */
cube_status builder_take_cells(segment_builder *builder, const char *path, const lookups *lookups,
                               held_file *const *files, size_t count, runtime *runtime, cube_error *error);

/* Makes the dictionaries. It is left out if there are to be no cuboids. */
cube_status builder_code_dimensions(segment_builder *builder, runtime *runtime, cube_error *error);

/* Each of these also gets a table of members for each value that is counted distinctly. */
cube_status builder_plan(segment_builder *builder, const dimension_set *cuboids, size_t count);

/* Stores the dictionaries and derivations that the planned cuboids use. */
cube_status builder_store_codings(segment_builder *builder, runtime *runtime, cube_error *error);

/* Call it until cuboids_done is cuboid_count. */
cube_status builder_add_cuboids(segment_builder *builder, runtime *runtime, cube_error *error);

cube_status builder_end(segment_builder *builder, uint64_t *size, cube_error *error);

void builder_close(segment_builder *builder);

/* Those that a cuboid stores: the others follow from them. */
dimension_set builder_stored_dimensions(const segment_builder *builder, dimension_set dimensions);

/* The same for one cuboid, in the order that it is sorted by. Gives their count. In order.c. */
size_t builder_cuboid_keys(const segment_builder *builder, const built_cuboid *cuboid,
                           uint32_t keys[MAX_DIMENSIONS]);

/* Gives each planned cuboid that the model's "cuboids" lists the order that it has there. */
cube_status builder_order_cuboids(segment_builder *builder);

bool builder_cuboid_has_part(const segment_builder *builder, const built_cuboid *cuboid, size_t part);

/* What the other files of this folder need of cells.c: the dictionaries, and the cells of one table. */
cube_status cells_code_dimensions(segment_builder *builder, cube_error *error);
cube_status cells_open(workspace *work, const segment_builder *builder, dimension_set table,
                       const uint32_t *ids, size_t count, pipeline *cells);

/* Once the rows are in the writer's file: makes them readable, and counts those that have no match. */
cube_status builder_map_rows(segment_builder *builder, segment_writer *writer, runtime *runtime,
                             cube_error *error);

/* Starts the file with a table of rows that has the fact's columns, and no row. */
cube_status builder_open_without_rows(segment_builder *builder, const char *path, cube_error *error);

/* Reads the stored rows that are not hidden, and joins the lookups. */
typedef struct row_reader {
    lowering lowering;
    const segment_builder *builder;
    stored_parts parts;
    const expr **fields;
} row_reader;

cube_status row_reader_start(row_reader *reader, const segment_builder *builder, workspace *work);

/* Call it once every output is lowered. */
cube_status row_reader_open(row_reader *reader, const expr *const *outputs, size_t count, pipeline *rows);

/* A dimension or a part's argument, as its codes. */
cube_status row_reader_code(row_reader *reader, const expr *meaning, const coded_value *coded,
                            const expr **code);

#endif
