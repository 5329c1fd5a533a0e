/* Having SQLite leave out rows that a query would drop. Its types belong to values and not to columns, so
 * each condition that it gets lets through whatever is not stored in the expected way. All are tested again
 * afterwards. */
#ifndef QUERY_PUSHDOWN_H
#define QUERY_PUSHDOWN_H

#include "query/star.h"
#include "source/source.h"

/* The conditions are over the fields, by their numbers. Where none can be passed on, or the source is no
 * SQLite database, `narrowed` is `spec` and `where` is NULL. */
cube_status pushdown_narrow(workspace *work, const source_spec *spec, table_fields fields,
                            const expr_list *conditions, const source_spec **narrowed, const char **where);

#endif
