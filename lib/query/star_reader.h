/* A pipeline over some segments of a cube that are read alike. */
#ifndef QUERY_STAR_READER_H
#define QUERY_STAR_READER_H

#include "exec/stored_scan.h"
#include "query/query.h"
#include "query/route.h"

typedef enum rows_wanted {
    ROWS_LIVE,
    ROWS_STORED, /* the dead ones too, as a cuboid has them */
    ROWS_DEAD    /* those of the whole cube, with each call's argument negated */
} rows_wanted;

/* Start with `query` to `wanted`. */
typedef struct star_reader {
    lowering lowering;
    query *query;
    const star_request *request;
    const held_cuboid *cuboid; /* of the first segment; NULL for the rows */
    rows_wanted wanted;

    uint64_t tested_roles;
    size_t *segments;
    const stored_table **tables;
    stored_parts parts;
    frame dead;
    uint32_t *ids; /* of the columns so far */
    const expr **readers;
    size_t reader_count;
    expr_list conditions; /* over the columns, once it is prepared; the request's come last */

    /* For the plan: a cuboid with fewer cells that costs more, or NULL, and what it would have read. */
    const held_cuboid *passed_over;
    size_t cells_passed_over;
} star_reader;

/* `cuboid` has the dimensions of the reader's, or is NULL as that is. */
cube_status star_reader_add(star_reader *reader, size_t segment, const held_cuboid *cuboid);

/* The rows or cells of all its tables. */
size_t star_reader_size(const star_reader *reader);

/* Once its segments are added, the steps are these three. The first two leave no trace in the query. The last
 * makes the scan ready to be read, counts what it reads in the query's plan, and explains it; `route` may be
 * NULL. */
cube_status star_reader_prepare(star_reader *reader);
cube_status star_reader_plan(star_reader *reader, pipeline *planned);
cube_status star_reader_finish(const star_reader *reader, const scan *scan, const route *route);

/* All three. */
cube_status star_reader_open(star_reader *reader, pipeline *opened);

#endif
