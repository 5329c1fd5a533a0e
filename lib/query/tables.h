/* Binding the FROM clause. */
#ifndef QUERY_TABLES_H
#define QUERY_TABLES_H

#include "query/names.h"

/* Adds the select's tables to the names, and its relations and their joins to the names' FROM. A subquery
 * that only picks rows and computes columns is merged into that, so that what stands around it sees its
 * tables. */
cube_status tables_bind(names *names, const ast_select *select);

#endif
