/* The cube is grouped by all that the rest of the query reads of it. Each such group then stands for its
 * rows, and the query's aggregates roll the groups' up. */
#include "query/early_groups.h"

#include "exec/aggregate.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "query/groups.h"
#include "query/subquery.h"

typedef struct early_plan {
    from from; /* a copy, which comes to have the groups in place of the relation */
    relation *early;
    expr_list conditions; /* on the relation's rows */
    expr_list values;     /* its keys */
    expr_list calls;
} early_plan;

static bool is_union_of_plain_selects(const relation *relation)
{
    const block *block = relation->block;
    bool holds = block && block->form == FORM_UNION && !block->is_distinct;
    for (size_t i = 0; holds && i < block->operand_count; i++)
        holds = block_is_plain(block->operands[i]);
    return holds;
}

static bool may_reach_cuboids(const relation *relation)
{
    for (size_t i = 0; relation->kind == RELATION_NESTED && i < relation->sides[0]->count; i++)
        if (relation_is_fact(&relation->sides[0]->relations[i]))
            return true;
    return relation_is_fact(relation) || is_union_of_plain_selects(relation);
}

/* NULL where its columns are. It also cannot fail, but by overflow. */
static bool is_strict(const expr *node)
{
    static const char *const names[] = {"+", "-", "*", "date_part", "date_trunc", "cast"};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_known |= expr_is_call(node, names[i]);
    for (size_t i = 0; is_known && i < node->argument_count; i++) {
        const expr *argument = node->arguments[i];
        is_known =
            argument->kind == EXPR_CONSTANT || (argument->type.kind != CUBE_TEXT && is_strict(argument));
    }
    return is_known || node->kind == EXPR_COLUMN;
}

static bool is_foreign(const void *context, const expr *node)
{
    return is_subquery(NULL, node) || is_foreign_column(context, node);
}

static bool is_own_value(const void *context, const expr *node)
{
    return is_strict(node) && !tree_any(node, is_foreign, context);
}

/* Such a call also takes in the rows that the join goes on to drop, so it must be unlikely to fail. */
static bool starts_early(const relation *relation, const expr *call)
{
    return call_rolls_up(call) && !tree_any(call, is_foreign, relation) &&
           !tree_any(call, refuses_some_values, NULL) &&
           (!relation->is_outer || !call->argument_count || is_strict(call->arguments[0]));
}

static bool ignores_repeats(const expr *call)
{
    return call->option == CALL_DISTINCT || call->function->aggregate == AGGREGATE_MIN ||
           call->function->aggregate == AGGREGATE_MAX;
}

static bool suits(const relation *relation, expr_list calls)
{
    bool holds = may_reach_cuboids(relation);
    for (size_t i = 0; holds && i < calls.count; i++)
        holds = starts_early(relation, calls.items[i]) || ignores_repeats(calls.items[i]);
    return holds;
}

static cube_status take_own_conditions(early_plan *plan)
{
    workspace *work = &plan->from.query->work;
    expr_list *list = plan->early->is_outer ? &plan->early->on : &plan->from.conditions;
    expr_list all = *list;
    *list = (expr_list){0};
    for (size_t i = 0; i < all.count; i++)
        TRY(expr_list_append(work, tree_any(all.items[i], is_foreign, plan->early) ? list : &plan->conditions,
                             all.items[i]));
    return CUBE_OK;
}

static cube_status list_values(early_plan *plan, expr_list keys, expr_list calls)
{
    workspace *work = &plan->from.query->work;
    TRY(list_parts(work, keys, is_own_value, plan->early, &plan->values));
    TRY(list_parts(work, plan->from.conditions, is_own_value, plan->early, &plan->values));
    for (size_t i = 0; i < plan->from.count; i++)
        TRY(list_parts(work, plan->from.relations[i].on, is_own_value, plan->early, &plan->values));
    for (size_t i = 0; i < calls.count; i++)
        TRY(starts_early(plan->early, calls.items[i])
                ? expr_list_append(work, &plan->calls, calls.items[i])
                : list_parts(work, list_of(&calls.items[i], 1), is_own_value, plan->early, &plan->values));
    if (plan->values.count)
        return CUBE_OK;
    /* With no key there would be a group even where there is no row. */
    const expr *constant;
    TRY(tree_truth(work, true, &constant));
    return expr_list_append(work, &plan->values, constant);
}

/* The plan's groups of `source`, whose `values` stand for `columns`. */
static cube_status make_groups(const early_plan *plan, const from *source, expr_list columns,
                               const expr *const *values, block **groups)
{
    workspace *work = &source->query->work;
    expr_list lists[] = {plan->conditions, plan->values, plan->calls};
    ALLOCATE(*groups, work->arena, 1);
    **groups = (block){FORM_SELECT, .limit = SIZE_MAX, .is_grouped = true};
    TRY(from_copy(source, &(*groups)->from));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TRY(list_substitute(work, &lists[i], columns, values));
    TRY(list_extend(work, &(*groups)->from.conditions, lists[0]));
    (*groups)->keys = lists[1];
    for (size_t i = 1; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i].count; j++)
            TRY(block_add_item(work, *groups, "", lists[i].items[j]));
    return CUBE_OK;
}

static cube_status group_each_operand(const early_plan *plan, block **united)
{
    workspace *work = &plan->from.query->work;
    const block *original = plan->early->block;
    expr_list columns = {.count = original->field_count};
    const expr **values;
    ALLOCATE(columns.items, work->arena, columns.count);
    ALLOCATE(values, work->arena, columns.count);
    for (size_t i = 0; i < columns.count; i++)
        TRY(relation_column(work, plan->early, i, &columns.items[i]));
    ALLOCATE(*united, work->arena, 1);
    **united = (block){FORM_UNION, .limit = SIZE_MAX, .operand_count = original->operand_count};
    ALLOCATE((*united)->operands, work->arena, original->operand_count);
    for (size_t i = 0; i < original->operand_count; i++) {
        const block *operand = original->operands[i];
        for (size_t c = 0; c < columns.count; c++)
            TRY(expr_cast(work, operand->items.items[c], columns.items[c]->type, CAST_ROUNDING, &values[c]));
        TRY(make_groups(plan, &operand->from, columns, values, &(*united)->operands[i]));
    }
    (*united)->fields = (*united)->operands[0]->fields;
    (*united)->field_count = (*united)->operands[0]->field_count;
    return CUBE_OK;
}

/* `columns` are those of the groups: the values, and then the calls. */
static cube_status replace_relation(early_plan *plan, expr_list *columns)
{
    query *query = plan->from.query;
    workspace *work = &query->work;
    relation rows = *plan->early;
    expr_list on = rows.on;
    block *groups;
    rows.is_outer = false;
    rows.on = (expr_list){0};
    if (rows.block)
        TRY(group_each_operand(plan, &groups));
    else
        TRY(make_groups(plan, rows.sides[0] ? rows.sides[0] : &(from){query, &rows, .count = 1},
                        (expr_list){0}, NULL, &groups));
    relation grouped = block_as_relation(query, groups, rows.name);
    grouped.is_outer = plan->early->is_outer;
    grouped.on = on;
    *plan->early = grouped;
    TRY(list_number(work, (rows.block ? groups->operands[0] : groups)->items, grouped.columns.first,
                    columns));
    for (size_t i = 0; i < plan->from.count; i++)
        TRY(list_substitute(work, &plan->from.relations[i].on, plan->values, columns->items));
    return list_substitute(work, &plan->from.conditions, plan->values, columns->items);
}

static cube_status or_else(workspace *work, int64_t otherwise, const expr **value)
{
    const expr *number;
    TRY(expr_integer(work, otherwise, &number));
    return expr_binary(work, "coalesce", *value, number, value);
}

static cube_status finish_call(const early_plan *plan, expr_list columns, const expr **call)
{
    workspace *work = &plan->from.query->work;
    size_t position = expr_list_find(&plan->calls, *call);
    if (position == plan->calls.count)
        return CUBE_OK;
    const expr *part = columns.items[plan->values.count + position];
    aggregate_kind kind = (*call)->function->aggregate;
    /* The row that an outer join gives in place of none counts too. */
    if (plan->early->is_outer && (*call)->argument_count == 0)
        TRY(or_else(work, 1, &part));
    return expr_unary(work,
                      kind == AGGREGATE_MIN   ? "min"
                      : kind == AGGREGATE_MAX ? "max"
                                              : "sum",
                      part, call);
}

/* A count was computed as a sum, which is wider, and NULL over no rows. */
static cube_status restore_counts(workspace *work, size_t key_count, expr_list calls, scan **groups)
{
    const expr **outputs;
    pipeline *rows;
    TRY(scan_columns(work, *groups, &outputs));
    for (size_t i = 0; i < calls.count; i++) {
        if (calls.items[i]->function->aggregate != AGGREGATE_COUNT)
            continue;
        TRY(or_else(work, 0, &outputs[key_count + i]));
        TRY(expr_cast(work, outputs[key_count + i], calls.items[i]->type, CAST_ROUNDING,
                      &outputs[key_count + i]));
    }
    ALLOCATE(rows, work->arena, 1);
    TRY(pipeline_open(work, *groups, NULL, outputs, key_count + calls.count, rows));
    return union_scan_open(work, rows, 1, groups);
}

static cube_status open_early(const from *from, size_t index, expr_list keys, expr_list calls, scan **groups)
{
    workspace *work = &from->query->work;
    early_plan *plan;
    expr_list columns;
    expr_list late_calls = {0};
    ALLOCATE_ZEROED(plan, work->arena, 1);
    TRY(from_copy(from, &plan->from));
    plan->early = &plan->from.relations[index];
    TRY(take_own_conditions(plan));
    TRY(list_values(plan, keys, calls));
    TRY(replace_relation(plan, &columns));
    TRY(list_extend(work, &late_calls, calls));
    for (size_t i = 0; i < calls.count; i++)
        TRY(finish_call(plan, columns, &late_calls.items[i]));
    TRY(list_substitute(work, &late_calls, plan->values, columns.items));
    TRY(list_substitute(work, &keys, plan->values, columns.items));
    TRY(groups_open(&plan->from, &keys, &late_calls, groups));
    return restore_counts(work, keys.count, calls, groups);
}

/* A companion holds the values of one distinct count and no other measure, so it serves that count alone. */
static bool needs_companion(const relation *relation, const expr *call)
{
    return call->option == CALL_DISTINCT && call->function->aggregate == AGGREGATE_COUNT &&
           tree_any(call, is_column_of, relation);
}

/* The groups of the calls in `part`, with NULL for the other `calls`. */
static cube_status open_part(const from *from, size_t index, expr_list keys, expr_list calls, expr_list part,
                             pipeline *rows)
{
    workspace *work = &from->query->work;
    scan *groups;
    const expr **columns;
    expr_list outputs = {0};
    TRY(open_early(from, index, keys, part, &groups));
    TRY(scan_columns(work, groups, &columns));
    TRY(list_extend(work, &outputs, list_of(columns, keys.count)));
    for (size_t i = 0; i < calls.count; i++) {
        size_t position = expr_list_find(&part, calls.items[i]);
        const expr *output = position < part.count ? columns[keys.count + position] : NULL;
        if (!output)
            TRY(expr_null(work, calls.items[i]->type, &output));
        TRY(expr_list_append(work, &outputs, output));
    }
    return pipeline_open(work, groups, NULL, outputs.items, outputs.count, rows);
}

/* Every part has the same groups, and one of them has each call's value. */
static cube_status open_in_parts(const from *from, size_t index, expr_list keys, expr_list calls,
                                 scan **groups)
{
    workspace *work = &from->query->work;
    expr_list apart = {0};
    expr_list together = {0};
    for (size_t i = 0; i < calls.count; i++)
        TRY(expr_list_append(work,
                             needs_companion(&from->relations[index], calls.items[i]) ? &apart : &together,
                             calls.items[i]));
    size_t part_count = apart.count + (together.count > 0);
    if (part_count <= 1)
        return open_early(from, index, keys, calls, groups);
    pipeline *parts;
    aggregate_call *picks;
    ALLOCATE(parts, work->arena, part_count);
    ALLOCATE(picks, work->arena, calls.count);
    for (size_t i = 0; i < part_count; i++)
        TRY(open_part(from, index, keys, calls, i < apart.count ? list_of(&apart.items[i], 1) : together,
                      &parts[i]));
    for (size_t i = 0; i < calls.count; i++)
        picks[i] = (aggregate_call){AGGREGATE_MAX, .type = calls.items[i]->type};
    EXPLAIN(from->query, "Put the aggregates of %zu results side by side", part_count);
    return aggregate(work, &(aggregation){parts, part_count, keys.count, picks, .call_count = calls.count},
                     groups);
}

/* An overflow in the early groups counts only if the joined rows fail too. Workers give no rows to join. */
static cube_status open_or_join_first(const from *from, size_t index, expr_list keys, expr_list calls,
                                      scan **groups)
{
    cube_error *error = from->query->work.error;
    cube_status status = open_in_parts(from, index, keys, calls, groups);
    if (status != CUBE_ERROR_QUERY || from->query->delegate)
        return status;
    cube_error early = *error;
    status = groups_open(from, &keys, &calls, groups);
    if (status == CUBE_ERROR_QUERY)
        *error = early;
    return status;
}

cube_status early_groups_open(const from *from, expr_list keys, expr_list calls, scan **groups)
{
    const query *query = from->query;
    for (size_t i = 0; !from->is_star && query->snapshot && !query->options->rows_only && i < from->count;
         i++)
        if (suits(&from->relations[i], calls))
            return open_or_join_first(from, i, keys, calls, groups);
    return groups_open(from, &keys, &calls, groups);
}
