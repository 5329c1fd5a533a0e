/* Subqueries in expressions. Each is bound as a call whose arguments are what it reads of the query around
 * it, and is run once, when that query is opened. See README.md. */
#ifndef QUERY_SUBQUERY_H
#define QUERY_SUBQUERY_H

#include "query/block.h"

/* The subject of such a call. Its arguments are a value for each of `outer`, and then any that ANY tests. */
typedef struct subquery {
    ast_kind kind;
    const char *comparison; /* of ANY */
    size_t tested_count;
    block *block;      /* it reads no outer column, unless through its domain */
    expr_list columns; /* of the block: its items as written, and then what `matches` read */
    size_t first_column;
    expr_list outer;      /* columns that stand for the outer values */
    expr_list matches;    /* the conditions under which a row of the block counts for an outer row */
    const expr *fallback; /* if set, a value's where no row does; over `outer` */
    stream *domain;       /* if set, to be filled with the distinct outer values before the block is opened */
    const expr *answer;   /* of one with no arguments, once it has run */
} subquery;

cube_status subquery_bind(names *outer, const ast *tree, const expr **bound);

/* tree_tests. */
bool is_subquery(const void *context, const expr *node);
bool subquery_needs_domain(const void *context, const expr *node);

/* What ANY tests of each row: its comparison, for each of the tested values. */
cube_status subquery_tests(workspace *work, const subquery *own, const expr *const *tested, expr_list *tests);

#endif
