/* Joins that are not a cube's own. */
#ifndef QUERY_JOIN_PLAN_H
#define QUERY_JOIN_PLAN_H

#include "query/from.h"

/* The outputs, which are in the query's columns, for each row that FROM and WHERE give. */
cube_status join_plan_open(const from *from, const expr *const *outputs, size_t count, pipeline *rows);

#endif
