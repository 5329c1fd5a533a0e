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
} star_reader;

/* `cuboid` has the dimensions of the reader's, or is NULL as that is. */
cube_status star_reader_add(star_reader *reader, size_t segment, const held_cuboid *cuboid);

/* Counts what it reads in the query's plan. */
cube_status star_reader_open(star_reader *reader, pipeline *opened);

#endif
