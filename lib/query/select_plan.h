/* The steps of a SELECT: FROM, grouping, HAVING, windows, QUALIFY, DISTINCT and ORDER BY. */
#ifndef QUERY_SELECT_PLAN_H
#define QUERY_SELECT_PLAN_H

#include "query/block_plan.h"

cube_status select_open(query *query, const block *select, cut_rows *items);

#endif
