#include "query/select.h"

typedef struct select_binder {
    binder binder;
    from *from;
    const ast_select *tree;
    bound_select *select;
    const ast **trees;    /* of the outputs */
    const char **aliases; /* of the items; NULL where there is none */
    bool follows_grouping;
} select_binder;

static size_t find_alias(const select_binder *own, const ast *name)
{
    for (size_t i = own->select->item_count; name->kind == AST_COLUMN && !name->table && i-- > 0;)
        if (own->aliases && own->aliases[i] && name_equal(own->aliases[i], name->name))
            return i;
    return SIZE_MAX;
}

/* A column comes before an alias, unless grouping has put it out of reach. */
static cube_status find_column(binder *binder, const ast *name, const expr **found)
{
    const select_binder *own = (const select_binder *)binder;
    const expr_list *keys = &own->select->keys;
    TRY(from_find_column(own->from, name, found));
    if (*found &&
        (!own->follows_grouping || binder->within_aggregate || expr_list_find(keys, *found) < keys->count))
        return CUBE_OK;
    size_t item = find_alias(own, name);
    if (item != SIZE_MAX)
        *found = own->select->outputs.items[item];
    return *found ? CUBE_OK : from_refuse_column(own->from, name);
}

static cube_status find_measure(binder *binder, const char *name, const expr **found)
{
    return from_find_measure(((const select_binder *)binder)->from, name, found);
}

static cube_status check_length(const select_binder *own, size_t length, const char *what)
{
    if (length <= MAX_LIST_LENGTH)
        return CUBE_OK;
    return FAIL(own->binder.work->error, CUBE_ERROR_QUERY, "the query passes the limit of %d %s",
                MAX_LIST_LENGTH, what);
}

static cube_status add_output(select_binder *own, const ast *tree, const expr *output)
{
    size_t count = own->select->outputs.count;
    APPEND(own->trees, count, own->binder.work->arena, tree);
    return expr_list_append(own->binder.work, &own->select->outputs, output);
}

static cube_status add_item(select_binder *own, const ast_item *item, const expr *output)
{
    bound_select *select = own->select;
    arena *arena = own->binder.work->arena;
    const ast *tree = item->expression;
    const char *name = item->alias;
    if (!name && output->kind == EXPR_COLUMN && (tree->kind == AST_COLUMN || tree->kind == AST_STAR))
        name = from_column_name(own->from, output->column);
    if (!name)
        TRY_MEMORY(name = arena_copy_text(arena, own->tree->sql + tree->start, tree->end - tree->start));
    size_t count = select->item_count;
    APPEND(own->aliases, count, arena, item->alias);
    APPEND(select->fields, select->item_count, arena, (field){name, output->type});
    select->is_grouped |= output->aggregates;
    TRY(check_length(own, select->item_count, "result columns"));
    return add_output(own, tree, output);
}

static cube_status bind_items(select_binder *own)
{
    for (const ast_item *item = own->tree->items; item < own->tree->items + own->tree->item_count; item++) {
        const expr *output;
        expr_list outputs = {&output, 1};
        if (item->expression->kind == AST_STAR) {
            outputs = (expr_list){0};
            TRY(bind_point_at(&own->binder, item->expression,
                              from_list_star(own->from, item->expression, &outputs)));
        } else {
            TRY(bind_expression(&own->binder, item->expression, &output));
        }
        for (size_t i = 0; i < outputs.count; i++)
            TRY(add_item(own, item, outputs.items[i]));
    }
    return CUBE_OK;
}

/* Leaves `item` SIZE_MAX unless the tree is a whole number. */
static cube_status find_position(select_binder *own, const ast *tree, size_t *item)
{
    *item = SIZE_MAX;
    if (tree->kind != AST_LITERAL || tree->value->type != CUBE_INT)
        return CUBE_OK;
    *item = (size_t)tree->value->integer - 1;
    if (*item < own->select->item_count && !tree->value->carry)
        return CUBE_OK;
    return bind_point_at(&own->binder, tree,
                         FAIL(own->binder.work->error, CUBE_ERROR_QUERY, "a position must be from 1 to %zu",
                              own->select->item_count));
}

/* The tree tells, since an expression of a column may have been folded to a constant. */
static bool names_column(const ast *tree)
{
    bool named = tree->kind == AST_COLUMN || tree->kind == AST_STAR;
    for (size_t i = 0; i < tree->argument_count; i++)
        named = named || names_column(tree->arguments[i]);
    return named;
}

static cube_status bind_keys(select_binder *own)
{
    bound_select *select = own->select;
    workspace *work = own->binder.work;
    size_t position;
    TRY(check_length(own, own->tree->group_count, "keys in GROUP BY"));
    for (size_t i = 0; own->tree->group_by_all && own->trees && i < select->item_count; i++)
        if (!select->outputs.items[i]->aggregates && names_column(own->trees[i]))
            TRY(expr_list_intern(work, &select->keys, select->outputs.items[i], &position));
    for (size_t i = 0; i < own->tree->group_count; i++) {
        const ast *tree = own->tree->groups[i];
        const expr *key;
        TRY(find_position(own, tree, &position));
        if (position == SIZE_MAX)
            TRY(bind_expression(&own->binder, tree, &key));
        else
            key = select->outputs.items[position];
        if (key->aggregates)
            return bind_point_at(&own->binder, tree,
                                 FAIL(work->error, CUBE_ERROR_QUERY, "GROUP BY cannot hold an aggregate"));
        TRY(expr_list_intern(work, &select->keys, key, &position));
    }
    select->is_grouped |= select->keys.count || own->tree->group_by_nothing || own->tree->having;
    return CUBE_OK;
}

static cube_status find_result_column(select_binder *own, const ast *name, size_t *item)
{
    const bound_select *select = own->select;
    for (size_t i = 0; name->kind == AST_COLUMN && !name->table && i < select->item_count; i++) {
        if (!name_equal(select->fields[i].name, name->name))
            continue;
        if (*item != SIZE_MAX && !expr_equal(select->outputs.items[i], select->outputs.items[*item]))
            return bind_point_at(&own->binder, name,
                                 FAIL(own->binder.work->error, CUBE_ERROR_QUERY,
                                      "the column \"%s\" is ambiguous; write its table or its position",
                                      name->name));
        *item = i;
    }
    return CUBE_OK;
}

static cube_status find_order_output(select_binder *own, const ast *tree, size_t *output)
{
    bound_select *select = own->select;
    TRY(find_position(own, tree, output));
    if (*output == SIZE_MAX)
        *output = find_alias(own, tree);
    if (*output == SIZE_MAX)
        TRY(find_result_column(own, tree, output));
    if (*output != SIZE_MAX)
        return CUBE_OK;
    const expr *key;
    TRY(bind_expression(&own->binder, tree, &key));
    select->is_grouped |= key->aggregates;
    *output = expr_list_find(&select->outputs, key);
    if (*output < select->outputs.count)
        return CUBE_OK;
    if (own->tree->distinct)
        return bind_point_at(&own->binder, tree,
                             FAIL(own->binder.work->error, CUBE_ERROR_QUERY,
                                  "with SELECT DISTINCT, ORDER BY can name only what is selected"));
    return add_output(own, tree, key);
}

static cube_status bind_ordering(select_binder *own)
{
    const ast_select *tree = own->tree;
    bound_select *select = own->select;
    size_t count = tree->order_by_all ? select->item_count : tree->order_count;
    size_t *outputs;
    TRY(check_length(own, count, "keys in ORDER BY"));
    ALLOCATE(outputs, own->binder.work->arena, count);
    ALLOCATE(select->ordering.keys, own->binder.work->arena, count);
    for (size_t i = 0; i < count; i++) {
        const ast_order *order = &tree->orders[tree->order_by_all ? 0 : i];
        outputs[i] = i;
        if (!tree->order_by_all)
            TRY(find_order_output(own, order->expression, &outputs[i]));
        select->ordering.keys[i] = (sort_key){.type = select->outputs.items[outputs[i]]->type,
                                              .descending = order->descending,
                                              .nulls_first = order->nulls_first};
    }
    select->ordering.outputs = outputs;
    select->ordering.key_count = count;
    return CUBE_OK;
}

static cube_status bind_row_count(select_binder *own, const ast *tree, const char *place, size_t *count)
{
    const expr *bound;
    if (!tree)
        return CUBE_OK;
    TRY(bind_scalar(&own->binder, tree, place, &bound));
    const cube_value *value = bound->kind == EXPR_CONSTANT ? bound->value : NULL;
    if (!value || (value->type != CUBE_INT && value->type != CUBE_NULL) || value->integer < 0 || value->carry)
        return bind_point_at(&own->binder, tree,
                             FAIL(own->binder.work->error, CUBE_ERROR_QUERY,
                                  "%s takes a whole number that is not negative", place));
    *count = value->type == CUBE_INT ? (size_t)value->integer : *count;
    return CUBE_OK;
}

static cube_status to_group_column(void *context, const expr *node, const expr **replacement)
{
    select_binder *own = context;
    bound_select *select = own->select;
    workspace *work = own->binder.work;
    size_t position = expr_list_find(&select->keys, node);
    if (position < select->keys.count)
        return expr_column(work, position, node->type, replacement);
    if (node->kind == EXPR_COLUMN)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "the column \"%s\" must be in GROUP BY, or inside an aggregate",
                    from_column_name(own->from, node->column));
    if (!node->function->aggregate)
        return CUBE_OK;
    TRY(expr_list_intern(work, &select->calls, node, &position));
    TRY(check_length(own, select->calls.count, "aggregates"));
    return expr_column(work, select->keys.count + position, node->type, replacement);
}

static cube_status regroup(select_binder *own, const ast *tree, const expr **node)
{
    return bind_point_at(&own->binder, tree,
                         expr_rewrite(own->binder.work, *node, to_group_column, own, node));
}

static cube_status bind_having(select_binder *own)
{
    const ast *tree = own->tree->having;
    const expr *having;
    if (!tree)
        return CUBE_OK;
    TRY(bind_expression(&own->binder, tree, &having));
    TRY(bind_as_condition(&own->binder, tree, &having));
    TRY(regroup(own, tree, &having));
    return expr_list_conjuncts(own->binder.work, &own->select->having, having);
}

cube_status select_bind(from *from, bound_select *select)
{
    query *query = from->query;
    const ast_select *tree = query->select;
    select_binder own = {
        {&query->work, tree->sql, query->options->parameters, find_column, .find_measure = find_measure},
        from,
        tree,
        .select = select};
    *select = (bound_select){.is_distinct = tree->distinct, .limit = SIZE_MAX};
    TRY(bind_items(&own));
    if (tree->where) {
        const expr *where;
        TRY(bind_scalar(&own.binder, tree->where, "WHERE", &where));
        TRY(bind_as_condition(&own.binder, tree->where, &where));
        TRY(expr_list_conjuncts(&query->work, &from->conditions, where));
    }
    TRY(bind_keys(&own));
    own.follows_grouping = select->is_grouped;
    TRY(bind_having(&own));
    TRY(bind_ordering(&own));
    TRY(bind_row_count(&own, tree->limit, "LIMIT", &select->limit));
    TRY(bind_row_count(&own, tree->offset, "OFFSET", &select->offset));
    select->ordering.wanted = select->limit == SIZE_MAX ? SIZE_MAX : select->limit + select->offset;
    /* DISTINCT on its own is a grouping, which a cuboid may serve. */
    for (size_t i = 0, position; tree->distinct && !select->is_grouped && i < select->item_count; i++)
        TRY(expr_list_intern(&query->work, &select->keys, select->outputs.items[i], &position));
    select->is_distinct &= select->is_grouped;
    select->is_grouped |= tree->distinct;
    for (size_t i = 0; select->is_grouped && i < select->outputs.count; i++)
        TRY(regroup(&own, own.trees[i], &select->outputs.items[i]));
    return CUBE_OK;
}
