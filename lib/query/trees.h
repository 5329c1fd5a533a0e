/* What the planner asks of expression trees, and of lists of them. */
#ifndef QUERY_TREES_H
#define QUERY_TREES_H

#include "expr/function.h"

static inline expr_list list_of(const expr *const *items, size_t count)
{
    return (expr_list){(const expr **)items, count};
}

/* Appends all of `more`. A list that shares its items with another must not be appended to. */
cube_status list_extend(workspace *work, expr_list *list, expr_list more);

/* Appends unless an equal one is there. */
cube_status list_include(workspace *work, expr_list *list, const expr *item);

static inline bool list_has(const expr_list *list, const expr *item)
{
    return expr_list_find(list, item) < list->count;
}

/* Gives the list new items, and leaves the old array as it was. */
cube_status list_rewrite(workspace *work, expr_list *list, expr_rewriter rewriter, void *context);

/* Puts `values[i]` wherever `names.items[i]` stands in the list's trees. */
cube_status list_substitute(workspace *work, expr_list *list, expr_list names, const expr *const *values);

/* The columns `first`, `first + 1` and so on, with the types of `values`. */
cube_status list_number(workspace *work, expr_list values, size_t first, expr_list *columns);

/* AND over the list, or NULL if it is empty. */
cube_status list_conjoin(workspace *work, expr_list conditions, const expr **all);

typedef bool (*tree_test)(const void *context, const expr *node);

/* Whether the test holds for some node. */
bool tree_any(const expr *root, tree_test test, const void *context);
bool list_any(expr_list roots, tree_test test, const void *context);

/* Includes in `parts` the largest subtrees, other than constants, for which the test holds. */
cube_status list_parts(workspace *work, expr_list roots, tree_test test, const void *context,
                       expr_list *parts);

/* Tests. The contexts are: none, a list, and a column_range. */
bool is_column(const void *context, const expr *node);
bool is_listed(const void *context, const expr *node);
bool is_column_in(const void *context, const expr *node);
bool is_column_outside(const void *context, const expr *node);

/* Tests with no context: whether a call could raise an error at all, and whether ordinary data makes it. */
bool may_fail(const void *context, const expr *node);
bool refuses_some_values(const void *context, const expr *node);

typedef struct column_range {
    size_t first;
    size_t count;
} column_range;

/* A call of a function that no SQL names. It keeps the list's array. */
cube_status tree_make(workspace *work, const function *function, data_type type, const void *subject,
                      expr_list arguments, const expr **made);

cube_status tree_truth(workspace *work, bool truth, const expr **made);

/* CASE WHEN condition THEN value ELSE otherwise END, as the type of `value`. `otherwise` may be NULL. */
cube_status tree_choose(workspace *work, const expr *condition, const expr *value, const expr *otherwise,
                        const expr **made);

/* `a IS NOT DISTINCT FROM b`. */
cube_status tree_same(workspace *work, const expr *a, const expr *b, const expr **made);

#endif
