/* FROM and WHERE: the relations, and the conditions that join and filter them. */
#ifndef QUERY_FROM_H
#define QUERY_FROM_H

#include "query/relation.h"
#include "query/route.h"

struct from {
    query *query;
    relation *relations; /* those that are not outer are in no order */
    size_t count;
    expr_list conditions; /* of WHERE and of the inner joins */
    /* Set by star_join_recognise if the joins are a cube's own. */
    bool is_star;
    size_t *roles;
    star_request request;
};

/* The one of its relations that has the column, perhaps inside it, or NULL. */
const relation *from_relation_of(const from *from, size_t column);

/* A bit for each relation that the node reads. */
uint64_t from_relations_read(const from *from, const expr *node);

/* The column must be one of its own. */
const char *from_column_name(const from *from, size_t column);

/* Whether the test holds for some node in the ON of an outer join, or in a nested join. */
bool from_joins_any(const from *from, tree_test test, const void *context);

/* The rows of its largest relation. */
size_t from_rows(const from *from);

/* Gives it its own arrays, which may then be changed and appended to. */
cube_status from_copy(const from *original, from *copy);

cube_status from_add(from *from, const relation *relation);

#endif
