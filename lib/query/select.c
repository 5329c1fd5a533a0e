#include "query/select.h"

#include "query/grouping_sets.h"
#include "query/subquery.h"
#include "query/tables.h"
#include "query/windows.h"

enum {
    REMEMBERED_SUBQUERIES = 256
};

typedef struct written_value {
    const ast *tree;
    const expr *value;
} written_value;

typedef struct select_binder {
    names names;
    const ast_select *tree;
    block *select;
    written_value *subqueries;
    size_t subquery_count;
    written_value *late; /* what is computed after any grouping; the items come first */
    size_t late_count;
    const char **aliases; /* of the items; NULL where there is none */
    bool follows_grouping;
    bool within_window;
} select_binder;

#define FAIL_IN(own, tree, ...)               \
    bind_point_at(&(own)->names.binder, tree, \
                  FAIL((own)->names.binder.work->error, CUBE_ERROR_QUERY, __VA_ARGS__))

static size_t find_alias(const select_binder *own, const ast *name)
{
    for (size_t i = own->select->items.count; name->kind == AST_COLUMN && !name->table && i-- > 0;)
        if (own->aliases && own->aliases[i] && name_equal(own->aliases[i], name->name))
            return i;
    return SIZE_MAX;
}

/* A column comes before an alias, unless grouping has put it out of reach. */
static cube_status find_column(binder *binder, const ast *name, const expr **found)
{
    select_binder *own = (select_binder *)binder;
    found_column column;
    TRY(names_find(&own->names, name, &column));
    *found = column.value;
    if (*found &&
        (!own->follows_grouping || binder->within_aggregate || list_has(&own->select->keys, *found)))
        return CUBE_OK;
    size_t item = find_alias(own, name);
    if (item != SIZE_MAX)
        *found = own->select->items.items[item];
    return *found ? CUBE_OK : names_find_outer(&own->names, name, found);
}

/* One that is written twice, as in an item and in GROUP BY, must be one expression. */
static cube_status bind_subquery(select_binder *own, const ast *tree, const expr **bound)
{
    TRY(subquery_bind(&own->names, tree, bound));
    for (size_t i = 0; i < own->subquery_count; i++) {
        const expr *earlier = own->subqueries[i].value;
        bool same = ast_written_alike(own->names.binder.sql, own->subqueries[i].tree, tree) &&
                    earlier->argument_count == (*bound)->argument_count;
        for (size_t a = 0; same && a < earlier->argument_count; a++)
            same = expr_equal(earlier->arguments[a], (*bound)->arguments[a]);
        if (same) {
            *bound = earlier;
            return CUBE_OK;
        }
    }
    if (own->subquery_count < REMEMBERED_SUBQUERIES)
        APPEND(own->subqueries, own->subquery_count, own->names.binder.work->arena,
               (written_value){tree, *bound});
    return CUBE_OK;
}

static cube_status bind_relational(binder *binder, const ast *tree, const expr **bound)
{
    select_binder *own = (select_binder *)binder;
    if (tree->query)
        return bind_subquery(own, tree, bound);
    if (!tree->window)
        return grouping_bind(binder, tree, bound);
    if (binder->within_aggregate || own->within_window)
        return FAIL_IN(own, tree, "a window function cannot stand inside %s",
                       own->within_window ? "another" : "an aggregate");
    own->within_window = true;
    TRY(window_bind_call(binder, own->tree, tree, &own->select->windows, bound));
    own->within_window = false;
    return CUBE_OK;
}

static cube_status check_length(const select_binder *own, size_t length, const char *what)
{
    if (length <= MAX_LIST_LENGTH)
        return CUBE_OK;
    return FAIL(own->names.binder.work->error, CUBE_ERROR_QUERY, "the query passes the limit of %d %s",
                MAX_LIST_LENGTH, what);
}

static bool has_window(const select_binder *own, const expr *value)
{
    return own->select->windows.count && tree_any(value, is_window, NULL);
}

static cube_status refuse_window(select_binder *own, const ast *tree, const expr *value, const char *place)
{
    return has_window(own, value)
               ? FAIL_IN(own, tree, "%s cannot hold a window function; use QUALIFY, or a subquery", place)
               : CUBE_OK;
}

static cube_status add_late(select_binder *own, const ast *tree, const expr *value)
{
    own->select->is_grouped |= value->aggregates;
    APPEND(own->late, own->late_count, own->names.binder.work->arena, (written_value){tree, value});
    return CUBE_OK;
}

static cube_status add_item(select_binder *own, const ast_item *item, const char *name, const expr *value)
{
    workspace *work = own->names.binder.work;
    size_t count = own->select->items.count;
    APPEND(own->aliases, count, work->arena, item->alias);
    TRY(check_length(own, count, "result columns"));
    /* A constant may be made a key, and is then NULL in the sets that lack it. */
    if (own->tree->set_count && value->kind == EXPR_CONSTANT)
        TRY(keep_apart(work, item, &value));
    TRY(block_add_item(work, own->select, name, value));
    return add_late(own, item->expression, value);
}

static cube_status exclude(select_binder *own, const ast *name, found_column *columns, size_t *count)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!name_equal(columns[i].name, name->name))
            columns[kept++] = columns[i];
    if (kept == *count)
        return FAIL_IN(own, name, "there is no column \"%s\" to exclude", name->name);
    *count = kept;
    return kept ? CUBE_OK : FAIL_IN(own, name, "EXCLUDE leaves no column");
}

static cube_status bind_star(select_binder *own, const ast_item *item)
{
    found_column *columns = NULL;
    size_t count = 0;
    TRY(bind_point_at(&own->names.binder, item->expression,
                      names_list_star(&own->names, item->expression, &columns, &count)));
    for (size_t i = 0; i < item->expression->argument_count; i++)
        TRY(exclude(own, item->expression->arguments[i], columns, &count));
    for (size_t i = 0; i < count; i++)
        TRY(add_item(own, item, columns[i].name, columns[i].value));
    return CUBE_OK;
}

static cube_status bind_item(select_binder *own, const ast_item *item)
{
    binder *binder = &own->names.binder;
    const ast *tree = item->expression;
    found_column column = {0};
    if (tree->kind == AST_COLUMN)
        TRY(bind_point_at(binder, tree, names_find(&own->names, tree, &column)));
    if (!column.value)
        TRY(bind_expression(binder, tree, &column.value));
    const char *name = item->alias ? item->alias : column.name;
    if (!name)
        TRY_MEMORY(
            name = arena_copy_text(binder->work->arena, binder->sql + tree->start, tree->end - tree->start));
    return add_item(own, item, name, column.value);
}

static cube_status bind_where(select_binder *own)
{
    binder *binder = &own->names.binder;
    const ast *tree = own->tree->where;
    const expr *where;
    if (!tree)
        return CUBE_OK;
    TRY(bind_scalar(binder, tree, "WHERE", &where));
    TRY(refuse_window(own, tree, where, "WHERE"));
    TRY(bind_as_condition(binder, tree, &where));
    if (own->tree->set_count)
        TRY(bring_together(binder->work, &where));
    return expr_list_conjuncts(binder->work, &own->select->from.conditions, where);
}

/* Leaves `item` SIZE_MAX unless the tree is a whole number. */
static cube_status find_position(select_binder *own, const ast *tree, size_t *item)
{
    *item = SIZE_MAX;
    if (tree->kind != AST_LITERAL || tree->value->type != CUBE_INT)
        return CUBE_OK;
    *item = (size_t)tree->value->integer - 1;
    if (*item < own->select->items.count && !tree->value->carry)
        return CUBE_OK;
    return FAIL_IN(own, tree, "a position must be from 1 to %zu", own->select->items.count);
}

/* The tree tells, since an expression of a column may have been folded to a constant. */
static bool names_column(const ast *tree)
{
    bool named = tree->kind == AST_COLUMN || tree->kind == AST_STAR;
    for (size_t i = 0; i < tree->argument_count; i++)
        named = named || names_column(tree->arguments[i]);
    return named;
}

static cube_status bind_key(select_binder *own, const ast *tree, size_t *position)
{
    const expr *key;
    TRY(find_position(own, tree, position));
    if (*position == SIZE_MAX)
        TRY(bind_expression(&own->names.binder, tree, &key));
    else
        key = own->select->items.items[*position];
    if (key->aggregates)
        return FAIL_IN(own, tree, "GROUP BY cannot hold an aggregate");
    TRY(refuse_window(own, tree, key, "GROUP BY"));
    return expr_list_intern(own->names.binder.work, &own->select->keys, key, position);
}

/* The same constant elsewhere in the query could not be told from the key, and would never become NULL. */
static cube_status check_set_key(select_binder *own, const ast *tree, size_t position)
{
    const expr *key = own->select->keys.items[position];
    bool is_lacking = false;
    for (size_t set = 0; set < own->select->set_count; set++)
        is_lacking |= !(own->select->sets[set] >> position & 1);
    if (!is_lacking || key->kind != EXPR_CONSTANT || key->value->type == CUBE_NULL)
        return CUBE_OK;
    return FAIL_IN(own, tree,
                   "this key of a grouping set is constant; select it, and write its alias or position here");
}

static cube_status bind_keys(select_binder *own)
{
    const ast_select *tree = own->tree;
    block *select = own->select;
    workspace *work = own->names.binder.work;
    TRY(check_length(own, tree->group_count, "keys in GROUP BY"));
    for (size_t i = 0; tree->group_by_all && i < own->late_count; i++) {
        const expr *item = own->late[i].value;
        if (!item->aggregates && !has_window(own, item) &&
            (item->column != NO_COLUMN || names_column(own->late[i].tree)))
            TRY(list_include(work, &select->keys, item));
    }
    if (tree->set_count)
        ALLOCATE_ZEROED(select->sets, work->arena, select->set_count = tree->set_count);
    for (size_t i = 0; i < tree->group_count; i++) {
        size_t position;
        TRY(bind_key(own, tree->groups[i], &position));
        for (size_t set = 0; set < tree->set_count; set++)
            select->sets[set] |= (tree->sets[set] >> i & 1) << position;
        if (tree->set_count)
            TRY(check_set_key(own, tree->groups[i], position));
    }
    select->is_grouped |= select->keys.count || tree->group_by_nothing || tree->having;
    return CUBE_OK;
}

/* A key stays whole, as the groups do not have its parts. */
static cube_status add_conjuncts(select_binder *own, const expr *condition, expr_list *conditions)
{
    workspace *work = own->names.binder.work;
    if (!expr_is_call(condition, "and"))
        return expr_list_conjuncts(work, conditions, condition);
    if (list_has(&own->select->keys, condition))
        return expr_list_append(work, conditions, condition);
    for (size_t i = 0; i < condition->argument_count; i++)
        TRY(add_conjuncts(own, condition->arguments[i], conditions));
    return CUBE_OK;
}

static cube_status bind_late_condition(select_binder *own, const ast *tree, expr_list *conditions)
{
    const expr *condition;
    if (!tree)
        return CUBE_OK;
    TRY(bind_expression(&own->names.binder, tree, &condition));
    if (tree == own->tree->having)
        TRY(refuse_window(own, tree, condition, "HAVING"));
    else if (own->select->windows.count == 0)
        return FAIL_IN(own, tree, "QUALIFY needs a window function, in it or among the items");
    TRY(bind_as_condition(&own->names.binder, tree, &condition));
    TRY(add_late(own, tree, condition));
    return add_conjuncts(own, condition, conditions);
}

static cube_status find_result_column(select_binder *own, const ast *name, size_t *item)
{
    const block *select = own->select;
    for (size_t i = 0; name->kind == AST_COLUMN && !name->table && i < select->items.count; i++) {
        if (!name_equal(select->fields[i].name, name->name))
            continue;
        if (*item != SIZE_MAX && !expr_equal(select->items.items[i], select->items.items[*item]))
            return FAIL_IN(own, name, "the column \"%s\" is ambiguous; write its table or its position",
                           name->name);
        *item = i;
    }
    return CUBE_OK;
}

static cube_status bind_order_value(select_binder *own, const ast *tree, const expr **value)
{
    size_t item;
    TRY(find_position(own, tree, &item));
    if (item == SIZE_MAX)
        item = find_alias(own, tree);
    if (item == SIZE_MAX)
        TRY(find_result_column(own, tree, &item));
    if (item != SIZE_MAX) {
        *value = own->select->items.items[item];
        return CUBE_OK;
    }
    TRY(bind_expression(&own->names.binder, tree, value));
    if (own->tree->distinct && !list_has(&own->select->items, *value))
        return FAIL_IN(own, tree, "with SELECT DISTINCT, ORDER BY can name only what is selected");
    return add_late(own, tree, *value);
}

static cube_status bind_ordering(select_binder *own)
{
    const ast_select *tree = own->tree;
    block *select = own->select;
    arena *arena = own->names.binder.work->arena;
    size_t count = tree->order_by_all ? select->items.count : tree->order_count;
    TRY(check_length(own, count, "keys in ORDER BY"));
    ALLOCATE(select->order_values.items, arena, select->order_values.count = count);
    ALLOCATE(select->orders, arena, count);
    for (size_t i = 0; i < count; i++) {
        select->orders[i] = &tree->orders[tree->order_by_all ? 0 : i];
        if (tree->order_by_all)
            select->order_values.items[i] = select->items.items[i];
        else
            TRY(bind_order_value(own, select->orders[i]->expression, &select->order_values.items[i]));
    }
    return CUBE_OK;
}

static cube_status bind_row_count(select_binder *own, const ast *tree, const char *place, size_t *count)
{
    const expr *bound;
    if (!tree)
        return CUBE_OK;
    TRY(bind_scalar(&own->names.binder, tree, place, &bound));
    const cube_value *value = bound->kind == EXPR_CONSTANT ? bound->value : NULL;
    if (!value || (value->type != CUBE_INT && value->type != CUBE_NULL) || value->integer < 0 || value->carry)
        return FAIL_IN(own, tree, "%s takes a whole number that is not negative", place);
    *count = value->type == CUBE_INT ? (size_t)value->integer : *count;
    return CUBE_OK;
}

/* Aliases can bring windows and outer columns to where the text does not show them. */
static cube_status check_aggregate(const select_binder *own, const expr *call)
{
    const correlation *correlation = own->names.correlation;
    cube_error *error = own->names.binder.work->error;
    if (has_window(own, call))
        return FAIL(error, CUBE_ERROR_QUERY, "a window function cannot stand inside an aggregate");
    if (correlation && call->column != NO_COLUMN && !tree_any(call, is_column_outside, &correlation->range))
        return FAIL(error, CUBE_ERROR_QUERY,
                    "in a subquery, an aggregate of only the outer query's columns is not supported yet");
    return grouping_check(call, &own->select->keys, error);
}

static cube_status check_grouped(const select_binder *own, const expr *node)
{
    const correlation *correlation = own->names.correlation;
    if (node->kind == EXPR_CONSTANT || list_has(&own->select->keys, node) ||
        (correlation && is_column_in(&correlation->range, node)))
        return CUBE_OK;
    if (node->kind == EXPR_COLUMN)
        return FAIL(own->names.binder.work->error, CUBE_ERROR_QUERY,
                    "the column \"%s\" must be in GROUP BY, or inside an aggregate",
                    from_column_name(&own->select->from, node->column));
    if (node->function->aggregate)
        return check_aggregate(own, node);
    for (size_t i = 0; i < node->argument_count; i++)
        TRY(check_grouped(own, node->arguments[i]));
    return CUBE_OK;
}

cube_status select_bind(query *query, const ast_select *tree, correlation *correlation, block *select)
{
    select_binder own = {names_start(query, &select->from, correlation), tree, .select = select};
    TRY(tables_bind(&own.names, tree));
    own.names.binder.find_column = find_column;
    own.names.binder.bind_relational = bind_relational;
    own.names.keeps_apart = tree->set_count > 0;
    for (const ast_item *item = tree->items; item < tree->items + tree->item_count; item++)
        TRY(item->expression->kind == AST_STAR ? bind_star(&own, item) : bind_item(&own, item));
    TRY(bind_where(&own));
    TRY(bind_keys(&own));
    own.follows_grouping = select->is_grouped;
    TRY(bind_late_condition(&own, tree->having, &select->having));
    TRY(bind_late_condition(&own, tree->qualify, &select->qualify));
    TRY(bind_ordering(&own));
    TRY(bind_row_count(&own, tree->limit, "LIMIT", &select->limit));
    TRY(bind_row_count(&own, tree->offset, "OFFSET", &select->offset));
    for (size_t i = 0; select->is_grouped && i < own.late_count; i++)
        TRY(bind_point_at(&own.names.binder, own.late[i].tree, check_grouped(&own, own.late[i].value)));
    return CUBE_OK;
}
