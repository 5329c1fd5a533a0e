/* A SELECT with its names resolved. */
#ifndef QUERY_SELECT_H
#define QUERY_SELECT_H

#include "exec/collect.h"
#include "query/from.h"

enum {
    MAX_LIST_LENGTH = 4096 /* of the items, the GROUP BY, the ORDER BY and the aggregates */
};

typedef struct bound_select {
    /* The items, and then what only ORDER BY needs. In a grouped query these and `having` are over the keys
     * and then the calls. Otherwise they are, like the keys and the calls, over the query's columns. */
    expr_list outputs;
    field *fields;
    size_t item_count;
    bool is_grouped;
    expr_list keys;
    expr_list calls;
    expr_list having;
    bool is_distinct;
    ordering ordering;
    size_t offset;
    size_t limit; /* SIZE_MAX for none */
} bound_select;

/* Adds the WHERE to `from`. */
cube_status select_bind(from *from, bound_select *select);

#endif
