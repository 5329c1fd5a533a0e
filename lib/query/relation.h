/* The tables that FROM names. Their columns are numbered one after another, and the query is bound over
 * those. */
#ifndef QUERY_RELATION_H
#define QUERY_RELATION_H

#include "exec/pipeline.h"
#include "query/query.h"

enum {
    MAX_RELATIONS = 64
};

typedef enum relation_kind {
    RELATION_PLAIN,
    RELATION_FLAT, /* a cube's fact joined to all its lookups */
    RELATION_FACT, /* numbers all the star's columns, as measures need, and shows the fact's */
    RELATION_LOOKUP
} relation_kind;

typedef struct relation {
    const ast_table *written;
    const char *name; /* in the query */
    relation_kind kind;
    table *table; /* of a plain one */
    held_cube *cube;
    size_t role; /* of a lookup: one that has its table */
    size_t first_column;
    size_t column_count;
    size_t shown_count;
    bool *merged; /* by USING into an earlier table's column; may be NULL */
} relation;

/* Close them after a failure too. */
cube_status relations_open(query *query, relation *relations);
void relations_close(relation *relations, size_t count);

field relation_field(const relation *relation, size_t column);

/* The star's column for one of the relation's, which is not plain. A lookup is taken to play `role`. */
const star_column *relation_star_column(const relation *relation, size_t role, size_t column);

/* The rows that meet the conditions. All are in the query's columns, and read only this relation's. */
cube_status relation_scan(query *query, const relation *relation, const expr_list *conditions,
                          const expr *const *outputs, size_t output_count, pipeline *rows);

#endif
