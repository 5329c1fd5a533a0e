/* A query, or a query inside another, with its names resolved. Binding reads no rows; opening does. */
#ifndef QUERY_BLOCK_H
#define QUERY_BLOCK_H

#include "query/names.h"

enum {
    MAX_LIST_LENGTH = 4096 /* of the items, the GROUP BY, the ORDER BY and the aggregates */
};

struct block {
    ast_form form; /* SHOW TABLES and DESCRIBE become VALUES */
    field *fields;
    size_t field_count;
    bool is_distinct;
    size_t uses;  /* as a relation */
    stream *held; /* if it has several: its rows, once they are computed */
    size_t limit; /* SIZE_MAX for none */
    size_t offset;

    block **operands;
    size_t operand_count;
    expr_list cells; /* of VALUES, row after row */

    /* A SELECT. Every expression is over the columns of `from`, with aggregates and windows where they were
     * written. */
    from from;
    expr_list items;
    bool is_grouped;
    expr_list keys;
    uint64_t *sets; /* each has a bit for each key; there are none without ROLLUP and its kin */
    size_t set_count;
    expr_list having;
    expr_list windows;   /* the window functions that stand in the other expressions */
    expr_list partition; /* what every window is partitioned by, besides its own keys */
    expr_list qualify;
    expr_list order_values;
    const ast_order **orders; /* their directions */
};

/* `correlation` is that of the subquery that the tree is in, or NULL. */
cube_status block_bind(query *query, const ast_select *tree, correlation *correlation, block **bound);

/* A SELECT that only picks rows, computes columns and perhaps sorts. */
bool block_is_plain(const block *block);

/* Numbers a column for each field, and counts a use. */
relation block_as_relation(query *query, block *block, const char *name);

/* Appends an item to a SELECT. */
cube_status block_add_item(workspace *work, block *block, const char *name, const expr *item);

/* The rows of the largest table that it reads. */
size_t block_rows(const block *block);

#endif
