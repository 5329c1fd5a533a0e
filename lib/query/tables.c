#include "query/tables.h"

#include "query/block.h"
#include "query/subquery.h"
#include "sql/parser.h"

enum {
    LARGEST_MERGED_VALUE = 1 << 12,
    DEEPEST_MERGED_VALUE = MAX_EXPR_DEPTH / 3
};

/* Where a table of the tree goes. */
typedef struct placement {
    names *names;
    const ast_select *select;
    from *from;
    bool is_nullable; /* an outer join may give NULLs in place of its rows */
} placement;

static cube_status point_at(const names *names, const ast_table *table, cube_status status)
{
    return sql_point_at(status, names->binder.sql, table->start, names->binder.work->error);
}

static bool has_aggregate(const ast *tree)
{
    bool has = tree->kind == AST_CALL && !tree->window &&
               (is_aggregate_name(tree->name) || ast_is_call(tree, "measure"));
    for (size_t i = 0; i < tree->argument_count; i++)
        has = has || has_aggregate(tree->arguments[i]);
    return has;
}

/* SQL does not promise it, but people expect a subquery's order to last unless something undoes it. */
static bool keeps_order(const ast_select *select)
{
    bool keeps = !select->group_count && !select->group_by_all && !select->distinct && !select->order_count &&
                 select->table_count == 1;
    for (size_t i = 0; i < select->item_count; i++)
        keeps = keeps && !has_aggregate(select->items[i].expression);
    return keeps;
}

static bool can_merge(const placement *place, const block *block)
{
    if (!block_is_plain(block) || block->from.count == 0 ||
        (block->order_values.count && keeps_order(place->select)) ||
        place->from->count + block->from.count + place->select->table_count >= MAX_JOINED_TABLES)
        return false;
    for (size_t i = 0; i < block->items.count; i++) {
        const expr *value = block->items.items[i];
        if (place->names->query->has_subqueries && tree_any(value, subquery_needs_domain, NULL))
            return false;
        /* Anything but a column might not be NULL where the row is missing. */
        if (place->is_nullable ? value->kind != EXPR_COLUMN || !from_relation_of(&block->from, value->column)
                               : value->size > LARGEST_MERGED_VALUE || value->depth > DEEPEST_MERGED_VALUE)
            return false;
    }
    return true;
}

/* A query in WITH is bound once, and so computed once, unless it is one that can be merged. */
static cube_status bind_query(const placement *place, const ast_table *table, block **bound)
{
    query *query = place->names->query;
    if (!table->common)
        return block_bind(query, table->query, place->names->correlation, bound);
    block **shared = &query->common_blocks[table->common->number];
    if (!(*bound = *shared))
        TRY(block_bind(query, table->query, NULL, bound));
    if (!block_is_plain(*bound))
        *shared = *bound;
    return CUBE_OK;
}

static cube_status add_derived(const placement *place, const ast_table *table, named_table *named)
{
    query *query = place->names->query;
    const correlation *correlation = place->names->correlation;
    size_t references = correlation ? correlation->references : 0;
    block *block;
    TRY(bind_query(place, table, &block));
    named->relation = block_as_relation(query, block, named->name);
    if (can_merge(place, block)) {
        named->fields = block->fields;
        named->values = block->items.items;
        for (size_t i = 0; i < block->from.count; i++)
            TRY(point_at(place->names, table, from_add(place->from, &block->from.relations[i])));
        return list_extend(&query->work, &place->from->conditions, block->from.conditions);
    }
    if (correlation && correlation->references > references)
        return point_at(place->names, table,
                        FAIL(query->work.error, CUBE_ERROR_QUERY,
                             "a subquery in FROM that reads an outer query's columns is not supported yet, "
                             "unless it only picks rows and computes columns"));
    return point_at(place->names, table, from_add(place->from, &named->relation));
}

static cube_status rename_columns(names *names, const ast *written, named_table *named)
{
    workspace *work = &names->query->work;
    size_t count = named->relation.shown_count;
    if (written->argument_count > count)
        return bind_point_at(&names->binder, written,
                             FAIL(work->error, CUBE_ERROR_QUERY,
                                  "\"%s\" has %zu column%s, and here are %zu names", named->name, count,
                                  count == 1 ? "" : "s", written->argument_count));
    field *fields;
    const expr **values;
    ALLOCATE(fields, work->arena, count);
    ALLOCATE(values, work->arena, count);
    for (size_t i = 0; i < count; i++) {
        fields[i] = named->fields ? named->fields[i] : relation_field(&named->relation, i);
        if (i < written->argument_count)
            fields[i].name = written->arguments[i]->name;
        if (named->values)
            values[i] = named->values[i];
        else
            TRY(relation_column(work, &named->relation, i, &values[i]));
    }
    named->fields = fields;
    named->values = values;
    return CUBE_OK;
}

static cube_status add_table(const placement *place, const ast_table *table)
{
    names *names = place->names;
    workspace *work = &names->query->work;
    const char *name = table->alias ? table->alias : table->name;
    named_table named = {.name = name ? name : "subquery"};
    if (table->query) {
        TRY(add_derived(place, table, &named));
    } else {
        TRY(point_at(names, table,
                     relation_find(names->query, table, place->select->table_count == 1, &named.relation)));
        TRY(point_at(names, table, from_add(place->from, &named.relation)));
    }
    if (table->common && table->common->columns)
        TRY(rename_columns(names, table->common->columns, &named));
    if (table->columns)
        TRY(rename_columns(names, table->columns, &named));
    for (size_t i = 0; name && i < names->count; i++)
        if (name_equal(names->tables[i].name, name))
            return point_at(
                names, table,
                FAIL(work->error, CUBE_ERROR_QUERY, "two tables are called \"%s\"; give one an alias", name));
    APPEND(names->tables, names->count, work->arena, named);
    return CUBE_OK;
}

/* Where the tables of a join's two sides start among the names. */
typedef struct join_bounds {
    size_t first;
    size_t middle;
} join_bounds;

static cube_status find_using_sides(names *names, join_bounds bounds, const ast *name, found_column sides[2])
{
    TRY(names_find_among(names, bounds.first, bounds.middle, name, &sides[0]));
    if (!sides[0].value)
        TRY(names_find_among(names, 0, bounds.middle, name, &sides[0]));
    if (!sides[0].value)
        return names_refuse(names, bounds.first, bounds.middle, name);
    TRY(names_find_among(names, bounds.middle, names->count, name, &sides[1]));
    return sides[1].value ? CUBE_OK : names_refuse(names, bounds.middle, names->count, name);
}

/* The two columns become one, in the place of the left, with the value of whichever side is there. */
static cube_status bind_using(names *names, ast_join join, join_bounds bounds, const ast *name,
                              expr_list *conditions)
{
    workspace *work = &names->query->work;
    found_column sides[2];
    const expr *equality;
    TRY(find_using_sides(names, bounds, name, sides));
    TRY(expr_binary(work, "=", sides[0].value, sides[1].value, &equality));
    TRY(expr_list_conjuncts(work, conditions, equality));
    named_table *left = sides[0].table;
    named_table *right = sides[1].table;
    if (!right->hidden)
        ALLOCATE_ZEROED(right->hidden, work->arena, right->relation.shown_count);
    right->hidden[sides[1].position] = true;
    if (join < AST_JOIN_RIGHT)
        return CUBE_OK;
    if (!left->joined_values)
        ALLOCATE_ZEROED(left->joined_values, work->arena, left->relation.shown_count);
    const expr **joined = &left->joined_values[sides[0].position];
    *joined = sides[1].value;
    return join == AST_JOIN_FULL ? expr_binary(work, "coalesce", sides[0].value, sides[1].value, joined)
                                 : CUBE_OK;
}

/* A name that has been joined is hidden on the right, so none is joined twice. */
static cube_status bind_natural(names *names, ast_join join, join_bounds bounds, expr_list *conditions)
{
    bool shares_any = false;
    for (const named_table *right = names->tables + bounds.middle; right < names->tables + names->count;
         right++) {
        for (size_t i = 0; i < right->relation.shown_count; i++) {
            ast name = {AST_COLUMN, .name = names_column_name(right, i)};
            found_column found;
            TRY(names_find_among(names, bounds.first, bounds.middle, &name, &found));
            if (found.value)
                TRY(names_find_among(names, bounds.middle, names->count, &name, &found));
            shares_any |= found.value != NULL;
            if (found.value)
                TRY(bind_using(names, join, bounds, &name, conditions));
        }
    }
    return shares_any
               ? CUBE_OK
               : FAIL(names->query->work.error, CUBE_ERROR_QUERY,
                      "the sides of this NATURAL JOIN have no column of one name; write ON, or CROSS JOIN");
}

static cube_status bind_join_condition(names *names, const ast_table *join, join_bounds bounds,
                                       expr_list *conditions)
{
    binder *binder = &names->binder;
    if (join->is_natural)
        return point_at(names, join, bind_natural(names, join->join, bounds, conditions));
    for (size_t i = 0; join->using && i < join->using->argument_count; i++) {
        const ast *name = join->using->arguments[i];
        TRY(bind_point_at(binder, name, bind_using(names, join->join, bounds, name, conditions)));
    }
    if (!join->on)
        return CUBE_OK;
    const expr *condition;
    names->nearest = bounds.first;
    TRY(bind_scalar(binder, join->on, "ON", &condition));
    names->nearest = 0;
    TRY(bind_as_condition(binder, join->on, &condition));
    if (join->join > AST_JOIN_INNER && tree_any(condition, subquery_needs_domain, NULL))
        return bind_point_at(
            binder, join->on,
            FAIL(binder->work->error, CUBE_ERROR_QUERY,
                 "in the ON of an outer join, a subquery that aggregates and is correlated by "
                 "more than equalities is not supported yet"));
    return expr_list_conjuncts(binder->work, conditions, condition);
}

/* What is inside is joined on its own, before anything else is at hand. */
static cube_status check_closed(const placement *place, const ast_table *join, const relation *inner)
{
    from alone = {.relations = (relation *)inner, .count = 1};
    if (!from_joins_any(&alone, is_foreign_column, inner))
        return CUBE_OK;
    return point_at(place->names, join,
                    FAIL(place->names->query->work.error, CUBE_ERROR_QUERY,
                         "inside this outer join, a condition that reads other tables is not supported yet"));
}

static cube_status add_outer(const placement *place, const ast_table *join, const from *side, expr_list on)
{
    workspace *work = &place->names->query->work;
    relation outer = {RELATION_NESTED, side->relations->name, .sides = {side}};
    if (side->count == 1 && !list_any(side->conditions, subquery_needs_domain, NULL)) {
        outer = *side->relations;
        TRY(list_extend(work, &outer.on, side->conditions));
    } else {
        TRY(check_closed(place, join, &outer));
    }
    outer.is_outer = true;
    TRY(list_extend(work, &outer.on, on));
    return point_at(place->names, join, from_add(place->from, &outer));
}

static cube_status add_tables(const placement *place, const ast_table *table)
{
    if (!table->sides[0])
        return add_table(place, table);
    names *names = place->names;
    bool is_nullable[] = {table->join >= AST_JOIN_RIGHT,
                          table->join == AST_JOIN_LEFT || table->join == AST_JOIN_FULL};
    placement sides[] = {*place, *place};
    join_bounds bounds = {.first = names->count};
    for (size_t i = 0; i < 2; i++) {
        bounds.middle = names->count;
        if (is_nullable[i]) {
            ALLOCATE(sides[i].from, names->query->work.arena, 1);
            *sides[i].from = (from){.query = names->query};
            sides[i].is_nullable = true;
        }
        TRY(add_tables(&sides[i], table->sides[i]));
    }
    if (table->join <= AST_JOIN_INNER)
        return bind_join_condition(names, table, bounds, &place->from->conditions);
    expr_list on = {0};
    TRY(bind_join_condition(names, table, bounds, &on));
    if (table->join != AST_JOIN_FULL)
        return add_outer(place, table, sides[is_nullable[1]].from, on);
    relation full = {RELATION_FULL, sides[1].from->relations->name, .sides = {sides[0].from, sides[1].from},
                     .matches = on};
    TRY(check_closed(place, table, &full));
    return point_at(names, table, from_add(place->from, &full));
}

cube_status tables_bind(names *names, const ast_select *select)
{
    if (!select->from)
        return CUBE_OK;
    relation_prefer_cube(names->query, select->from);
    return add_tables(&(placement){names, select, .from = names->from}, select->from);
}
