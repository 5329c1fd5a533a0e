/* Grouping a cube before it is joined or united with other rows, so that its cuboids can still serve. */
#ifndef QUERY_EARLY_GROUPS_H
#define QUERY_EARLY_GROUPS_H

#include "query/from.h"

/* Whether the call's value for a group follows from its values for the group's parts. */
static inline bool call_rolls_up(const expr *call)
{
    return call->function->aggregate <= AGGREGATE_MAX && call->option == 0;
}

/* As groups_open, which it falls back on. */
cube_status early_groups_open(const from *from, expr_list keys, expr_list calls, scan **groups);

#endif
