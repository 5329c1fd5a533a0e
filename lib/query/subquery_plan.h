/* Running subqueries, and putting constants or probes in their places. */
#ifndef QUERY_SUBQUERY_PLAN_H
#define QUERY_SUBQUERY_PLAN_H

#include "query/subquery.h"

typedef enum subquery_choice {
    UNCORRELATED_SUBQUERIES,
    SUBQUERIES_WITHOUT_DOMAIN
} subquery_choice;

/* Runs those that it can without the outer rows. In `conditions`, unknown counts as false. */
cube_status subqueries_run(query *query, subquery_choice choice, expr_list *values);
cube_status subqueries_run_in_conditions(query *query, subquery_choice choice, expr_list *conditions);

/* Filters the stream, and runs every subquery in the conditions and in `values` for its rows. */
cube_status subqueries_apply(query *query, stream *rows, expr_list conditions, expr_list *values);

#endif
