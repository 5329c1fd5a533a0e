/* A store as of one commit, with its files mapped. Queries share it, and it shares each cube that did not
 * change with the snapshot before it. */
#ifndef QUERY_SNAPSHOT_H
#define QUERY_SNAPSHOT_H

#include "catalog/catalog.h"
#include "query/lookups.h"
#include "query/schema.h"

/* A cuboid, summed over the segments. */
typedef struct listed_cuboid {
    dimension_set dimensions;
    uint64_t cells;
    uint64_t bytes;
    atomic_uint_least64_t hits;
} listed_cuboid;

typedef struct held_cuboid {
    dimension_set dimensions;
    const stored_table *table;
    listed_cuboid *listed; /* may be NULL for a table of members */
} held_cuboid;

typedef struct held_segment {
    const stored_table *rows;
    uint64_t unmatched_roles;
    held_cuboid *cuboids; /* the fewest cells first */
    size_t cuboid_count;
    cache_slot *derivations; /* one for each of its lists */
} held_segment;

typedef struct held_cube {
    atomic_size_t references;
    arena arena;
    catalog_cube record;
    cube_model *model;
    cube_error failure; /* why it cannot be queried; its status is CUBE_OK if it can */
    star star;
    cache cache;
    segment *files; /* one for each of the model's tables, the first unused, and then `segments` */
    size_t file_count;
    lookups lookups;
    const segment *segments;
    held_segment *held;
    size_t segment_count;
    cache_slot *dictionaries[LIST_OF_DERIVED]; /* by the two ids of their lists */
    listed_cuboid *cuboids;
    size_t cuboid_count;
} held_cube;

typedef struct snapshot {
    atomic_size_t references;
    uint64_t stamp;
    size_t cube_count;
    held_cube *cubes[];
} snapshot;

/* `previous` may be NULL. The new one has one reference. */
cube_status snapshot_take(catalog *catalog, const snapshot *previous, snapshot **taken, cube_error *error);

/* Whether some cube's files could not be opened, which may go better another time. */
bool snapshot_lacks_files(const snapshot *snapshot);

void snapshot_release(snapshot *snapshot);

/* A name that no cube has is a CUBE_ERROR_STORE. */
cube_status snapshot_find(const snapshot *snapshot, const char *name, held_cube **cube, cube_error *error);

/* Fails if the cube was never built, or its files could not be opened. */
cube_status held_cube_check(const held_cube *cube, cube_error *error);

static inline dimension_set table_dimensions(const table_entry *entry)
{
    return (dimension_set)entry->tag[1] << 64 | entry->tag[0];
}

#endif
