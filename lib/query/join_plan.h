/* Joins that are not a cube's own. */
#ifndef QUERY_JOIN_PLAN_H
#define QUERY_JOIN_PLAN_H

#include "query/from.h"

/* Makes a copy of a bound FROM ready to be read for these lists of values: runs the subqueries that can run
 * now, and recognises the joins that are a cube's own. */
cube_status from_prepare(from *from, expr_list *const *values, size_t list_count);

/* The outputs, which are in the query's columns, for each row that a prepared FROM gives. */
cube_status join_plan_open(const from *from, const expr *const *outputs, size_t count, pipeline *rows);

/* As relation_open. */
cube_status nested_join_open(const from *from, expr_list conditions, expr_list wanted, stream *rows);
cube_status full_join_open(query *query, const relation *full, expr_list conditions, expr_list wanted,
                           stream *rows);

#endif
