/* Binding the clauses of a SELECT. */
#ifndef QUERY_SELECT_H
#define QUERY_SELECT_H

#include "query/block.h"

cube_status select_bind(query *query, const ast_select *tree, correlation *correlation, block *select);

#endif
