/* What FROM reads. The columns of all a statement's relations are numbered one after another, and the
 * statement is bound over those. */
#ifndef QUERY_RELATION_H
#define QUERY_RELATION_H

#include "query/query.h"
#include "query/stream.h"

typedef struct block block;
typedef struct from from;

typedef enum relation_kind {
    RELATION_PLAIN,
    RELATION_FLAT, /* a cube's fact joined to all its lookups */
    RELATION_FACT, /* numbers all the star's columns, as measures need, and shows the fact's */
    RELATION_LOOKUP,
    RELATION_UNJOINED, /* a stored table that has no role */
    RELATION_DERIVED,  /* the result of a query */
    RELATION_DOMAIN,   /* in a subquery: the distinct values that it reads of the query around it */
    RELATION_NESTED,   /* a join that stands as one; its columns are those of sides[0] */
    RELATION_FULL      /* a FULL JOIN; its columns are those of both sides */
} relation_kind;

typedef struct relation {
    relation_kind kind;
    const char *name;       /* in the query */
    const char *table_name; /* as written */
    column_range columns;
    size_t shown_count;
    const table *table;
    const model_table *external; /* if set, that table has only its columns */
    held_cube *cube;
    size_t role;   /* of a lookup: one that has its table */
    size_t stored; /* of a lookup or an unjoined table: its number in the model */
    block *block;
    const stream *domain; /* filled before the subquery is opened */
    const from *sides[2];
    expr_list matches; /* the ON of a FULL JOIN */
    bool is_outer;     /* it is LEFT JOINed to the others, by `on` */
    expr_list on;
} relation;

/* Finds a table by its name. `stands_alone` says that FROM has no other. */
cube_status relation_find(query *query, const ast_table *written, bool stands_alone, relation *found);

/* Has names that several cubes share mean those of the cube whose fact stands among these tables, if any. */
void relation_prefer_cube(query *query, const ast_table *tables);

static inline bool relation_is_fact(const relation *relation)
{
    return relation->kind == RELATION_FLAT || relation->kind == RELATION_FACT;
}

/* Of a table or a query's result. `column` counts from its first. */
field relation_field(const relation *relation, size_t column);
cube_status relation_column(workspace *work, const relation *relation, size_t column, const expr **made);

/* The star's column for one of a stored relation's. A lookup is taken to play `role`. */
const star_column *relation_star_column(const relation *relation, size_t role, size_t column);

/* The table or query's result that has the column: the relation itself, one inside it, or NULL. */
const relation *relation_owner(const relation *relation, size_t column);

/* tree_tests, whose context is a relation: whether a node is a column that it has, or one that it lacks. */
bool is_column_of(const void *context, const expr *node);
bool is_foreign_column(const void *context, const expr *node);

/* How many rows it has before any condition, roughly. */
size_t relation_rows(const relation *relation);

/* The rows that meet the conditions. Those and `wanted` read only this relation's columns. */
cube_status relation_open(query *query, const relation *relation, expr_list conditions, expr_list wanted,
                          stream *rows);

/* The cube that a name is qualified by: NULL if `qualifier` is, or is just some database's default schema. */
const char *relation_cube_named(const query *query, const char *qualifier);

#endif
