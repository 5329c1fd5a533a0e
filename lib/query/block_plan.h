/* Opening a bound query. Whatever must be whole before it can be read, such as a grouping, runs now. */
#ifndef QUERY_BLOCK_PLAN_H
#define QUERY_BLOCK_PLAN_H

#include "query/block.h"

/* A pipeline of which `limit` rows count, after the first `offset`. */
typedef struct cut_rows {
    pipeline rows;
    size_t offset;
    size_t limit;
} cut_rows;

cube_status block_open_all(query *query, const block *block, cut_rows *all);

/* The rows that meet the conditions, which go as far down into the block as they can. Those and `wanted` are
 * over its fields, numbered from `first_column`. What neither reads is not computed. */
cube_status block_open(query *query, block *block, size_t first_column, expr_list conditions,
                       expr_list wanted, stream *rows);

#endif
