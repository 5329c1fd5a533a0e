/* Window functions. Each is bound as a call whose arguments are its own and then its window's keys, so that
 * whatever rewrites expressions takes those along. */
#ifndef QUERY_WINDOWS_H
#define QUERY_WINDOWS_H

#include "query/block.h"

/* A tree_test. */
bool is_window(const void *context, const expr *node);

/* `windows` lists those of the select so far, so that one that is written twice is computed once. */
cube_status window_bind_call(binder *binder, const ast_select *select, const ast *call, expr_list *windows,
                             const expr **bound);

/* row_number() in the order of a SELECT's ORDER BY. */
cube_status window_number_rows(workspace *work, block *select, const expr **number);

/* Adds to the stream every window function in the trees, with `partition` before each one's own keys.
 * It may leave out rows that fail `conditions`, which are among the trees. */
cube_status windows_open(query *query, expr_list trees, expr_list conditions, expr_list partition,
                         stream *rows);

#endif
