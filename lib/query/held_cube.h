/* A cube as of one commit, with its files mapped. It shares with the cube before it all that did not change.
 */
#ifndef QUERY_HELD_CUBE_H
#define QUERY_HELD_CUBE_H

#include "query/dictionaries.h"
#include "query/held_file.h"
#include "query/lookups.h"
#include "query/schema.h"

#define TOMBSTONES_TABLE ".deleted" /* no table of a model has a dot in its name */

/* A cuboid, summed over the segments. */
typedef struct listed_cuboid {
    dimension_set dimensions;
    uint64_t cells;
    uint64_t bytes;
} listed_cuboid;

typedef struct cuboid_list {
    listed_cuboid *cuboids; /* by their dimensions */
    size_t count;
} cuboid_list;

typedef struct held_segment {
    const catalog_file *record;
    held_file *file;
    const stored_table *rows;
    uint64_t unmatched_roles;
    const held_cuboid *cuboids; /* the fewest cells first; they count the dead rows too */
    size_t cuboid_count;
    cache_slot *derivations; /* one for each of its lists */
    uint32_t *dead_rows;     /* in the order they died */
    cache_slot dead_flags;
} held_segment;

typedef struct held_star held_star;

typedef struct held_cube {
    atomic_size_t references;
    arena arena;
    catalog_cube record;
    cube_error failure; /* why its rows cannot be read; its status is CUBE_OK if they can */

    held_star *shared; /* owns what the next four point to */
    const cube_model *model;
    star star;
    lookups lookups;
    held_file *tombstones; /* the digests of deleted rows; may be NULL */

    segment *segments;
    held_segment *held;
    size_t segment_count;
    uint64_t dead_count;

    cache cache;
    cache_slot *dictionaries[LIST_OF_DERIVED]; /* by the two ids of their lists */
    _Atomic uint64_t *rows_decoded;            /* of each field; see own_texts.h */
    cache_slot dead_picks;
    cache_slot *dead_columns; /* for each field, and then for each role's version */
    cache_slot cuboids;
} held_cube;

/* A cube that cannot be loaded is held with its failure, so that the others still answer. `previous` may be
 * NULL. Release it after a failure too. */
cube_status held_cube_take(catalog *catalog, memory_budget *budget, const catalog_cube *record,
                           held_cube *previous, held_cube **held);

/* A cube of some files that have no dead rows, which borrows the lookups. Release it after a failure too. */
cube_status held_cube_of_files(const lookups *lookups, held_file *const *files, size_t count,
                               held_cube **held);

void held_cube_release(held_cube *cube);

/* Fails if the cube was never built, or its files could not be opened. */
cube_status held_cube_check_files(const held_cube *cube, cube_error *error);

/* Fails also if it is disabled. */
cube_status held_cube_check(const held_cube *cube, cube_error *error);

/* The union of the segments' dictionaries with these ids. */
cube_status held_cube_dictionary(held_cube *cube, uint32_t kind, size_t number, data_type type,
                                 const shared_dictionary **shared, cube_error *error);

cube_status held_cube_list_cuboids(held_cube *cube, const cuboid_list **list, cube_error *error);

/* The cuboid that has the named ones among these dimensions, or NULL. */
listed_cuboid *cuboid_list_find(const cuboid_list *list, const star *star, dimension_set dimensions);

/* A bitmap, or NULL if no row of the segment is dead. */
cube_status held_cube_dead_flags(held_cube *cube, size_t segment, const uint8_t **flags, cube_error *error);

/* A column of the dead rows of all segments, side by side. */
cube_status held_cube_dead_column(held_cube *cube, uint32_t id, data_type type, const lookup_column **column,
                                  cube_error *error);

#endif
