/* A connection's scope: the facts that it may see, and the lookup rows that they use. Its conditions are
 * tested before any other that can fail, so that no error quotes a row outside it. */
#ifndef QUERY_SCOPE_H
#define QUERY_SCOPE_H

#include "query/query.h"

/* False for a cube that must pass for one that does not exist. */
bool scope_admits(const query *query, const held_cube *cube);

/* Appends the conditions on the cube's facts, over its star. */
cube_status scope_confine_facts(query *query, const held_cube *cube, expr_list *conditions);

/* Appends the condition on the rows of a role's table, whose columns are numbered from `first_column`. */
cube_status scope_confine_lookup(query *query, held_cube *cube, size_t role, size_t first_column,
                                 expr_list *conditions);

#endif
