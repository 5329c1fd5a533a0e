/* ROLLUP, CUBE, GROUPING SETS and grouping(). */
#ifndef QUERY_GROUPING_SETS_H
#define QUERY_GROUPING_SETS_H

#include "expr/bind.h"
#include "query/from.h"

/* grouping(keys) is bound as an aggregate, which only grouping_sets_open can compute. */
cube_status grouping_bind(binder *binder, const ast *call, const expr **bound);

/* Fails if the call is a grouping() of something that is no key. */
cube_status grouping_check(const expr *call, const expr_list *keys, cube_error *error);

/* Has each grouping() among the calls name its keys by their positions, as grouping_sets_open needs. */
cube_status grouping_number_keys(workspace *work, expr_list keys, expr_list *calls);

/* A set makes a key NULL, and must leave alone another column that merely has the same expression. So a
 * value can be marked with an identity, which changes nothing but what it is equal to. */
cube_status keep_apart(workspace *work, const void *identity, const expr **value);
cube_status bring_together(workspace *work, const expr **value);

/* A scan of the keys and then the calls. Each set has a bit for each key; with no sets all the keys count. */
cube_status grouping_sets_open(const from *from, expr_list keys, expr_list calls, const uint64_t *sets,
                               size_t set_count, scan **groups);

#endif
