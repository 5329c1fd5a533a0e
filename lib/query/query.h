/* Answering one statement. See README.md. */
#ifndef QUERY_QUERY_H
#define QUERY_QUERY_H

#include "query/route.h"
#include "query/trees.h"

#include <cube/query.h>

typedef struct plain_table {
    const char *name;
    table rows;
    struct plain_table *next;
} plain_table;

/* An aggregate over a cube's star, and what was read for it. */
typedef struct asked_aggregate {
    star_request request;
    dimension_set *cuboids; /* the named dimensions of those that served */
    size_t cuboid_count;
    uint64_t rows_read;
    uint64_t cells_read;
    bool has_named_additions; /* to the model, in the plan */
    struct asked_aggregate *earlier;
} asked_aggregate;

struct from;
struct query;
struct scan;
struct pipeline;

/* Stands in for the cubes' segments, where other processes read them. */
typedef struct query_delegate {
    /* For groups_open on a star. May be NULL. */
    cube_status (*open_groups)(const struct from *from, const expr_list *keys, const expr_list *calls,
                               struct scan **groups);
    /* For star_scan_groups. Where `open_groups` is set, it is also asked for rows, which it must refuse. */
    cube_status (*open_inputs)(struct query *query, const star_request *request, struct pipeline **inputs,
                               size_t *count);
} query_delegate;

/* The caller sets the fields down to `options`. */
typedef struct query {
    workspace work;
    const ast_select *select;
    const snapshot *snapshot; /* NULL for a query on plain tables */
    cube_tables *tables;
    const query_delegate *delegate; /* or NULL */
    const cube_query_options *options;

    cube_plan plan;
    cube_value *explanation; /* a text for each line */
    size_t line_count;
    asked_aggregate *aggregates;   /* the latest */
    const held_cube *counted_cube; /* whose segments `segments_read` flags */
    bool *segments_read;

    plain_table *plain_tables;       /* those read so far */
    struct json_t *notes;            /* of their sources */
    struct block **common_blocks;    /* for each name in WITH, once it is bound */
    const held_cube *preferred_cube; /* where several have a table of one name */
    size_t column_count;             /* numbered so far */
    bool may_decode_texts;           /* see own_texts.h; other users of a star_reader rely on codes */
    bool has_subqueries;             /* in expressions */
} query;

/* Fills an empty table with the answer or, for EXPLAIN, with the plan; then it may be NULL. */
cube_status query_answer(query *query, table *answer);

/* What star_scan_groups reads from now on counts towards this aggregate. */
cube_status query_note_aggregate(query *query, const star_request *request);

/* Numbers that no other columns of the statement have. */
column_range query_number_columns(query *query, size_t count);

/* An empty table, which the query frees. */
cube_status query_add_table(query *query, const char *name, plain_table **added);

/* Whether the statement that `context` is may read a column of this name. */
bool statement_names(const void *context, const char *column);

/* Adds a line to the plan, if that is what was asked for. */
#define EXPLAIN(query, ...)                                                             \
    do {                                                                                \
        if ((query)->work.dry)                                                          \
            TRY(query_add_line(query, arena_format((query)->work.arena, __VA_ARGS__))); \
    } while (0)

cube_status query_add_line(query *query, const char *line);

#endif
