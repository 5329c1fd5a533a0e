/* FROM and WHERE: the names in scope, and the rows that they give. */
#ifndef QUERY_FROM_H
#define QUERY_FROM_H

#include "expr/bind.h"
#include "query/relation.h"
#include "query/route.h"

typedef struct from {
    query *query;
    relation *relations;
    size_t count;
    size_t visible;        /* while an ON is bound, the tables up to its own */
    expr_list conditions;  /* of WHERE and of the inner joins */
    expr_list *left_joins; /* for each relation: its ON, if it is a LEFT JOIN */
    /* Set by star_join_recognise if the joins are a cube's own. */
    bool is_star;
    size_t *roles;
    star_request request;
} from;

/* Finds the tables, and binds their joins. Close it after a failure too. */
cube_status from_open(query *query, from *from);
void from_close(from *from);

/* Leaves `found` NULL if no column has the name. */
cube_status from_find_column(const from *from, const ast *name, const expr **found);
cube_status from_refuse_column(const from *from, const ast *name);
cube_status from_find_measure(const from *from, const char *name, const expr **found);

/* Appends the columns that * or table.* stands for. */
cube_status from_list_star(const from *from, const ast *star, expr_list *columns);

const relation *from_relation_of(const from *from, size_t column);
const char *from_column_name(const from *from, size_t column);

#endif
