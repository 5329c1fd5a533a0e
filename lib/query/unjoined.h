/* A cube's tables that have no role in its star: stored ones, aggregate tables and external ones. */
#ifndef QUERY_UNJOINED_H
#define QUERY_UNJOINED_H

#include "query/relation.h"

/* The next such table from `*place` on that the query may see, or NULL. Start at 0. */
const model_table *unjoined_next(const query *query, const cube_model *model, size_t *place);

/* The one of this name, or NULL. */
const model_table *unjoined_find(const query *query, const cube_model *model, const char *name);

/* Sets the kind and the columns' count of a relation whose cube has the table, and what that kind needs. */
cube_status unjoined_bind(query *query, const model_table *table, relation *own);

#endif
