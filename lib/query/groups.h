/* The rows and the groups that FROM gives, by whichever way is open. Expressions are in the query's columns.
 */
#ifndef QUERY_GROUPS_H
#define QUERY_GROUPS_H

#include "query/from.h"

cube_status rows_open(const from *from, const expr *const *outputs, size_t count, pipeline *rows);

/* A scan of the keys, and then of the aggregate calls. */
cube_status groups_open(const from *from, const expr_list *keys, const expr_list *calls, scan **groups);

#endif
