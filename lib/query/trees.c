#include "query/trees.h"

#include "expr/cast.h"

cube_status list_extend(workspace *work, expr_list *list, expr_list more)
{
    for (size_t i = 0; i < more.count; i++)
        TRY(expr_list_append(work, list, more.items[i]));
    return CUBE_OK;
}

cube_status list_include(workspace *work, expr_list *list, const expr *item)
{
    size_t position;
    return expr_list_intern(work, list, item, &position);
}

cube_status list_rewrite(workspace *work, expr_list *list, expr_rewriter rewriter, void *context)
{
    return list->count ? expr_rewrite_each(work, list->items, list->count, rewriter, context, &list->items)
                       : CUBE_OK;
}

typedef struct substitution {
    expr_list names;
    const expr *const *values;
} substitution;

static cube_status substitute(void *context, const expr *node, const expr **replacement)
{
    const substitution *own = context;
    size_t position = expr_list_find(&own->names, node);
    if (position < own->names.count)
        *replacement = own->values[position];
    return CUBE_OK;
}

cube_status list_substitute(workspace *work, expr_list *list, expr_list names, const expr *const *values)
{
    return list_rewrite(work, list, substitute, &(substitution){names, values});
}

cube_status list_number(workspace *work, expr_list values, size_t first, expr_list *columns)
{
    columns->count = values.count;
    ALLOCATE(columns->items, work->arena, values.count);
    for (size_t i = 0; i < values.count; i++)
        TRY(expr_column(work, first + i, values.items[i]->type, &columns->items[i]));
    return CUBE_OK;
}

cube_status list_conjoin(workspace *work, expr_list conditions, const expr **all)
{
    *all = NULL;
    return conditions.count ? expr_call(work, "and", 0, conditions.items, conditions.count, all) : CUBE_OK;
}

bool tree_any(const expr *root, tree_test test, const void *context)
{
    return test(context, root) || list_any(list_of(root->arguments, root->argument_count), test, context);
}

bool list_any(expr_list roots, tree_test test, const void *context)
{
    for (size_t i = 0; i < roots.count; i++)
        if (tree_any(roots.items[i], test, context))
            return true;
    return false;
}

cube_status list_parts(workspace *work, expr_list roots, tree_test test, const void *context,
                       expr_list *parts)
{
    for (size_t i = 0; i < roots.count; i++) {
        const expr *root = roots.items[i];
        if (root->kind != EXPR_CONSTANT && test(context, root))
            TRY(list_include(work, parts, root));
        else
            TRY(list_parts(work, list_of(root->arguments, root->argument_count), test, context, parts));
    }
    return CUBE_OK;
}

bool is_column(const void *context, const expr *node)
{
    (void)context;
    return node->kind == EXPR_COLUMN;
}

bool is_listed(const void *context, const expr *node)
{
    return list_has(context, node);
}

bool is_column_in(const void *context, const expr *node)
{
    const column_range *range = context;
    return node->kind == EXPR_COLUMN && node->column - range->first < range->count;
}

bool is_column_outside(const void *context, const expr *node)
{
    return node->kind == EXPR_COLUMN && !is_column_in(context, node);
}

/* Conditions are made of comparisons and logic, and may be of more. */
bool may_fail(const void *context, const expr *node)
{
    (void)context;
    return node->kind == EXPR_CALL && !node->function->test && !expr_is_call(node, "date_part") &&
           !(expr_is_call(node, "cast") && node->arguments[0]->type.kind != CUBE_TEXT);
}

bool refuses_some_values(const void *context, const expr *node)
{
    (void)context;
    return expr_is_call(node, "cast") ? node->arguments[0]->type.kind == CUBE_TEXT
                                      : expr_is_call(node, "strptime") || expr_is_call(node, "make_date") ||
                                            expr_is_call(node, "make_timestamp") || expr_is_call(node, "chr");
}

cube_status tree_make(workspace *work, const function *function, data_type type, const void *subject,
                      expr_list arguments, const expr **made)
{
    expr call = {.type = type,
                 .function = function,
                 .arguments = arguments.items,
                 .argument_count = arguments.count,
                 .subject = subject};
    return expr_finish_call(work, &call, made);
}

cube_status tree_truth(workspace *work, bool truth, const expr **made)
{
    return expr_constant(work, &(cube_value){.type = CUBE_BOOL, .integer = truth}, type_of(CUBE_BOOL), made);
}

cube_status tree_choose(workspace *work, const expr *condition, const expr *value, const expr *otherwise,
                        const expr **made)
{
    if (!otherwise)
        TRY(expr_null(work, value->type, &otherwise));
    TRY(expr_call(work, "case", 0, (const expr *[]){condition, value, otherwise}, 3, made));
    return expr_cast(work, *made, value->type, CAST_ROUNDING, made);
}

cube_status tree_same(workspace *work, const expr *a, const expr *b, const expr **made)
{
    TRY(expr_binary(work, "is distinct from", a, b, made));
    return expr_unary(work, "not", *made, made);
}
