#include "query/subquery.h"

#include "query/pairing.h"
#include "query/windows.h"

static const function subquery_function = {"subquery", .nulls = NULL_SOMETIMES};

bool is_subquery(const void *context, const expr *node)
{
    (void)context;
    return node->function == &subquery_function;
}

bool subquery_needs_domain(const void *context, const expr *node)
{
    return is_subquery(context, node) && ((const subquery *)node->subject)->domain;
}

/* A subquery, while the outer columns are taken out of its block. */
typedef struct unnesting {
    query *query;
    subquery *own;
    block *block;
    const column_range *outer;
    expr_list exposed; /* what the block must give besides its items */
} unnesting;

static cube_status refuse(const unnesting *state, const char *what)
{
    return FAIL(state->query->work.error, CUBE_ERROR_QUERY,
                "%s is not supported yet in a subquery that reads an outer query's columns", what);
}

static void drop_items(block *block)
{
    block->items = (expr_list){0};
    block->fields = NULL;
    block->field_count = 0;
}

/* Leaves out what cannot change the subquery's value. */
static void simplify(subquery *own)
{
    block *block = own->block;
    if (block->form != FORM_SELECT || block->offset)
        return;
    if (own->kind == AST_EXISTS) {
        drop_items(block);
        block->limit = block->limit ? SIZE_MAX : 0;
    }
    if (block->limit == SIZE_MAX || own->kind == AST_EXISTS) {
        block->order_values = (expr_list){0};
        block->is_distinct &= own->kind == AST_SUBQUERY;
    }
}

static bool reads_outer(const unnesting *state, const expr *node)
{
    return tree_any(node, is_column_in, state->outer);
}

/* Whether it reads outer columns in more than its WHERE, or in a subquery of its own. */
static bool is_entangled(const unnesting *state)
{
    const block *block = state->block;
    expr_list lists[] = {block->items, block->keys, block->having, block->qualify, block->order_values};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (list_any(lists[i], is_column_in, state->outer))
            return true;
    for (size_t i = 0; i < block->from.conditions.count; i++)
        if (reads_outer(state, block->from.conditions.items[i]) &&
            tree_any(block->from.conditions.items[i], is_subquery, NULL))
            return true;
    return from_joins_any(&block->from, is_column_in, state->outer);
}

/* If the condition equates a value of the subquery's tables with one of the outer query: the former. */
static const expr *inner_key(const unnesting *state, const expr *condition)
{
    const expr *sides[2];
    bool nulls_match;
    for (size_t i = 0; i < 2 && equality_sides(condition, sides, &nulls_match); i++)
        if (sides[i]->column != NO_COLUMN && !reads_outer(state, sides[i]) &&
            !tree_any(sides[!i], is_column_outside, state->outer))
            return sides[i];
    return NULL;
}

static bool is_correlated_by_keys(const unnesting *state)
{
    const expr_list *conditions = &state->block->from.conditions;
    for (size_t i = 0; i < conditions->count; i++)
        if (reads_outer(state, conditions->items[i]) && !inner_key(state, conditions->items[i]))
            return false;
    return true;
}

static cube_status lift_conditions(unnesting *state)
{
    workspace *work = &state->query->work;
    expr_list *kept = &state->block->from.conditions;
    expr_list all = *kept;
    *kept = (expr_list){0};
    for (size_t i = 0; i < all.count; i++) {
        bool is_lifted = reads_outer(state, all.items[i]);
        const expr *key = is_lifted ? inner_key(state, all.items[i]) : NULL;
        TRY(expr_list_append(work, is_lifted ? &state->own->matches : kept, all.items[i]));
        if (is_lifted)
            TRY(key ? list_include(work, &state->exposed, key)
                    : list_parts(work, list_of(&all.items[i], 1), is_column_outside, state->outer,
                                 &state->exposed));
    }
    return CUBE_OK;
}

/* The outer values become a table of the subquery, which is thus computed for all of them at once. */
static cube_status add_domain(unnesting *state)
{
    workspace *work = &state->query->work;
    ALLOCATE_ZEROED(state->own->domain, work->arena, 1);
    state->exposed = state->own->outer;
    return from_add(&state->block->from, &(relation){RELATION_DOMAIN, "the outer values",
                                                     .columns = *state->outer, .domain = state->own->domain});
}

static cube_status value_over_no_rows(void *context, const expr *node, const expr **replacement)
{
    if (node->kind != EXPR_CALL || !node->function->aggregate)
        return CUBE_OK;
    return node->function->aggregate == AGGREGATE_COUNT ? expr_integer(context, 0, replacement)
                                                        : expr_null(context, node->type, replacement);
}

/* An aggregate with no GROUP BY has a row even for an outer row that nothing matches, so it is one value. */
static cube_status take_one_row(unnesting *state)
{
    workspace *work = &state->query->work;
    subquery *own = state->own;
    block *block = state->block;
    const expr *having;
    const expr *value;
    if (block->offset || !block->limit || block->windows.count)
        return refuse(state, "OFFSET or a window function over a single row");
    if (own->kind == AST_ANY && (block->having.count || block->items.count > 1))
        return refuse(state, "IN over a single row with HAVING or with several columns");
    TRY(list_conjoin(work, block->having, &having));
    if (own->kind == AST_EXISTS) {
        const expr *otherwise;
        TRY(tree_truth(work, true, &value));
        TRY(tree_truth(work, false, &otherwise));
        if (having)
            TRY(tree_choose(work, having, value, otherwise, &value));
    } else {
        value = block->items.items[0];
        if (having)
            TRY(tree_choose(work, having, value, NULL, &value));
    }
    own->kind = AST_SUBQUERY;
    block->having = block->order_values = (expr_list){0};
    block->limit = SIZE_MAX;
    drop_items(block);
    TRY(block_add_item(work, block, "", value));
    return expr_rewrite(work, value, value_over_no_rows, work, &own->fallback);
}

static cube_status add_rank_limit(workspace *work, block *block, const char *comparison, const expr *number,
                                  size_t limit)
{
    const expr *bound;
    TRY(expr_integer(work, (int64_t)MIN(limit, INT64_MAX), &bound));
    TRY(expr_binary(work, comparison, number, bound, &bound));
    return expr_list_append(work, &block->qualify, bound);
}

/* Has grouping, windows and LIMIT work on the rows of each value of `exposed` apart. */
static cube_status partition_block(unnesting *state)
{
    workspace *work = &state->query->work;
    block *block = state->block;
    for (size_t i = 0; block->is_grouped && i < state->exposed.count; i++)
        TRY(list_include(work, &block->keys, state->exposed.items[i]));
    block->partition = state->exposed;
    if (block->limit == SIZE_MAX && !block->offset)
        return CUBE_OK;
    if (block->is_distinct || block->windows.count)
        return refuse(state, "LIMIT beside DISTINCT or a window function");
    const expr *number;
    TRY(window_number_rows(work, block, &number));
    TRY(add_rank_limit(work, block, ">", number, block->offset));
    if (block->limit != SIZE_MAX)
        TRY(add_rank_limit(work, block, "<=", number, block->offset + block->limit));
    block->order_values = (expr_list){0};
    block->limit = SIZE_MAX;
    block->offset = 0;
    return CUBE_OK;
}

static cube_status unnest(unnesting *state)
{
    block *block = state->block;
    if (block->form != FORM_SELECT)
        return refuse(state, "VALUES, UNION, INTERSECT or EXCEPT");
    if (block->set_count)
        return refuse(state, "ROLLUP, CUBE or GROUPING SETS");
    if (block->is_grouped && block->keys.count == 0)
        TRY(take_one_row(state));
    bool is_plain = block_is_plain(block);
    TRY(!is_entangled(state) && (is_plain || is_correlated_by_keys(state)) ? lift_conditions(state)
                                                                           : add_domain(state));
    return is_plain ? CUBE_OK : partition_block(state);
}

/* Numbers the block's columns, and words the matches in them. */
static cube_status expose(unnesting *state)
{
    workspace *work = &state->query->work;
    subquery *own = state->own;
    block *block = state->block;
    size_t width = block->field_count;
    for (size_t i = 0; i < state->exposed.count; i++)
        TRY(block_add_item(work, block, "", state->exposed.items[i]));
    relation numbered = block_as_relation(state->query, block, "");
    own->first_column = numbered.columns.first;
    ALLOCATE(own->columns.items, work->arena, own->columns.count = block->field_count);
    for (size_t i = 0; i < block->field_count; i++)
        TRY(relation_column(work, &numbered, i, &own->columns.items[i]));
    for (size_t i = 0; own->domain && i < own->outer.count; i++) {
        const expr *same;
        TRY(tree_same(work, own->columns.items[width + i], own->outer.items[i], &same));
        TRY(expr_list_append(work, &own->matches, same));
    }
    /* Where repeats do not matter, leaving them out lets a cuboid serve. */
    block->is_distinct |=
        own->kind != AST_SUBQUERY && state->query->snapshot && block_is_plain(block) && block->field_count;
    return own->domain ? CUBE_OK
                       : list_substitute(work, &own->matches, state->exposed, own->columns.items + width);
}

cube_status subquery_tests(workspace *work, const subquery *own, const expr *const *tested, expr_list *tests)
{
    for (size_t i = 0; i < own->tested_count; i++) {
        const expr *test;
        TRY(expr_binary(work, own->comparison, tested[i], own->columns.items[i], &test));
        TRY(expr_list_append(work, tests, test));
    }
    return CUBE_OK;
}

static cube_status check_width(const subquery *own, cube_error *error)
{
    size_t wanted = MAX(own->tested_count, 1);
    if (wanted > 1 && strcmp(own->comparison, "=") != 0)
        return FAIL(error, CUBE_ERROR_QUERY, "a row of values can be compared with a subquery only by IN");
    if (own->kind == AST_EXISTS || own->block->field_count == wanted)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_QUERY, "the subquery must have %zu column%s here, and it has %zu", wanted,
                wanted == 1 ? "" : "s", own->block->field_count);
}

static cube_status make_call(query *query, subquery *own, const correlation *correlation,
                             const expr *const *tested, const expr **bound)
{
    workspace *work = &query->work;
    ast_kind written = own->kind;
    unnesting state = {query, own, own->block, .outer = &correlation->range};
    TRY(check_width(own, work->error));
    simplify(own);
    own->outer = correlation->columns;
    if (own->outer.count)
        TRY(unnest(&state));
    TRY(expose(&state));
    expr_list arguments = {0};
    expr_list tests = {0};
    TRY(list_extend(work, &arguments, correlation->values));
    if (own->kind == AST_ANY) {
        TRY(subquery_tests(work, own, tested, &tests));
        TRY(list_extend(work, &arguments, list_of(tested, own->tested_count)));
    }
    data_type type = own->kind == AST_SUBQUERY ? own->block->fields[0].type : type_of(CUBE_BOOL);
    TRY(tree_make(work, &subquery_function, type, own, arguments, bound));
    return written == AST_ANY && own->kind != AST_ANY
               ? expr_binary(work, own->comparison, tested[0], *bound, bound)
               : CUBE_OK;
}

cube_status subquery_bind(names *outer, const ast *tree, const expr **bound)
{
    query *query = outer->query;
    subquery *own;
    const expr **tested;
    ALLOCATE(own, query->work.arena, 1);
    *own = (subquery){tree->kind, .comparison = tree->name};
    const ast *row = tree->argument_count && tree->arguments[0]->kind == AST_ROW ? tree->arguments[0] : tree;
    own->tested_count = row->argument_count;
    TRY(bind_arguments(&outer->binder, row, &tested));
    correlation correlation = {outer, .range = query_number_columns(query, MAX_OUTER_VALUES)};
    TRY(block_bind(query, tree->query, &correlation, &own->block));
    query->has_subqueries = true;
    return bind_point_at(&outer->binder, tree, make_call(query, own, &correlation, tested, bound));
}
