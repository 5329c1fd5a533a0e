#include "query/select_plan.h"

#include "exec/collect.h"
#include "exec/scans.h"
#include "query/grouping_sets.h"
#include "query/groups.h"
#include "query/join_plan.h"
#include "query/subquery_plan.h"
#include "query/windows.h"

typedef struct select_plan {
    query *query;
    const block *select;
    from from;
    expr_list keys;
    expr_list calls;
    /* Once there are groups, these are over the keys and then the calls, numbered from 0. */
    expr_list outputs; /* the items, and then what only ORDER BY needs */
    expr_list having;
    expr_list qualify;
    expr_list partition;
} select_plan;

static cube_status to_group_column(void *context, const expr *node, const expr **replacement)
{
    select_plan *plan = context;
    workspace *work = &plan->query->work;
    size_t position = expr_list_find(&plan->keys, node);
    if (position < plan->keys.count)
        return expr_column(work, position, node->type, replacement);
    if (node->kind != EXPR_CALL || !node->function->aggregate)
        return CUBE_OK;
    TRY(expr_list_intern(work, &plan->calls, node, &position));
    if (position == MAX_LIST_LENGTH)
        return FAIL(work->error, CUBE_ERROR_QUERY, "the query passes the limit of %d aggregates",
                    MAX_LIST_LENGTH);
    return expr_column(work, plan->keys.count + position, node->type, replacement);
}

static cube_status open_groups(select_plan *plan, scan **groups)
{
    workspace *work = &plan->query->work;
    expr_list *late[] = {&plan->having, &plan->outputs, &plan->qualify, &plan->partition};
    for (size_t i = 0; i < COUNT_OF(late); i++)
        TRY(list_rewrite(work, late[i], to_group_column, plan));
    TRY(grouping_number_keys(work, plan->keys, &plan->calls));
    TRY(from_prepare(&plan->from, (expr_list *[]){&plan->keys, &plan->calls}, 2));
    return grouping_sets_open(&plan->from, plan->keys, plan->calls, plan->select->sets,
                              plan->select->set_count, groups);
}

/* The steps from HAVING to QUALIFY. */
static cube_status finish_stream(select_plan *plan, stream *rows)
{
    query *query = plan->query;
    workspace *work = &query->work;
    expr_list above = {0};
    TRY(list_extend(work, &above, plan->outputs));
    TRY(list_extend(work, &above, plan->qualify));
    TRY(list_extend(work, &above, plan->partition));
    TRY(subqueries_apply(query, rows, plan->having, &above));
    expr_list outputs = list_of(above.items, plan->outputs.count);
    expr_list qualify = list_of(above.items + outputs.count, plan->qualify.count);
    expr_list partition = list_of(qualify.items + qualify.count, plan->partition.count);
    TRY(windows_open(query, list_of(above.items, outputs.count + qualify.count), qualify, partition, rows));
    TRY(stream_filter(work, rows, qualify));
    return stream_project(work, rows, outputs);
}

static cube_status open_grouped(select_plan *plan, stream *rows)
{
    workspace *work = &plan->query->work;
    scan *groups;
    TRY(open_groups(plan, &groups));
    if (!plan->select->windows.count && !plan->query->has_subqueries)
        return pipeline_open(work, groups, &plan->having, plan->outputs.items, plan->outputs.count,
                             &rows->rows);
    expr_list columns = {.count = groups->column_count};
    TRY(scan_columns(work, groups, &columns.items));
    TRY(stream_open(work, groups, columns, rows));
    return finish_stream(plan, rows);
}

static cube_status open_ungrouped(select_plan *plan, stream *rows)
{
    workspace *work = &plan->query->work;
    if (!plan->select->windows.count) {
        TRY(from_prepare(&plan->from, (expr_list *[]){&plan->outputs}, 1));
        return rows_open(&plan->from, plan->outputs.items, plan->outputs.count, &rows->rows);
    }
    rows->meanings = (expr_list){0};
    TRY(list_parts(work, plan->outputs, is_column, NULL, &rows->meanings));
    TRY(list_parts(work, plan->qualify, is_column, NULL, &rows->meanings));
    TRY(list_parts(work, plan->partition, is_column, NULL, &rows->meanings));
    TRY(from_prepare(&plan->from, NULL, 0));
    TRY(rows_open(&plan->from, rows->meanings.items, rows->meanings.count, &rows->rows));
    return finish_stream(plan, rows);
}

static cube_status plan_ordering(select_plan *plan, ordering *ordering)
{
    workspace *work = &plan->query->work;
    const block *select = plan->select;
    size_t *outputs;
    *ordering =
        (struct ordering){.key_count = select->order_values.count,
                          .wanted = select->limit == SIZE_MAX ? SIZE_MAX : select->limit + select->offset};
    if (ordering->key_count == 0)
        return CUBE_OK;
    plan->outputs = (expr_list){0};
    TRY(list_extend(work, &plan->outputs, select->items));
    ALLOCATE(outputs, work->arena, ordering->key_count);
    ALLOCATE(ordering->keys, work->arena, ordering->key_count);
    ordering->outputs = outputs;
    for (size_t i = 0; i < ordering->key_count; i++) {
        const expr *value = select->order_values.items[i];
        TRY(expr_list_intern(work, &plan->outputs, value, &outputs[i]));
        ordering->keys[i] = (sort_key){.type = value->type,
                                       .descending = select->orders[i]->descending,
                                       .nulls_first = select->orders[i]->nulls_first};
    }
    return CUBE_OK;
}

/* Leaves only the rows that LIMIT and OFFSET ask for. */
static cube_status sort_rows(query *query, const block *select, const ordering *ordering, stream *rows)
{
    frame sorted;
    uint32_t *listed;
    EXPLAIN(query, "Sort by %zu key%s", ordering->key_count, ordering->key_count == 1 ? "" : "s");
    TRY(collect_ordered(&query->work, &rows->rows, ordering, &sorted, &listed));
    size_t skipped = MIN(select->offset, sorted.rows);
    sorted.rows -= skipped;
    rows->rows.output_count = select->items.count;
    return stream_replace_rows(&query->work, rows, &sorted, listed + skipped);
}

cube_status select_open(query *query, const block *select, cut_rows *items)
{
    workspace *work = &query->work;
    select_plan plan = {query,         select,         select->from,    select->keys,     {0},
                        select->items, select->having, select->qualify, select->partition};
    ordering ordering;
    stream rows;
    TRY(plan_ordering(&plan, &ordering));
    /* DISTINCT on its own is a grouping, which a cuboid may serve. */
    bool groups_items = select->is_distinct && !select->is_grouped && !select->windows.count;
    for (size_t i = 0; groups_items && i < select->items.count; i++)
        TRY(list_include(work, &plan.keys, select->items.items[i]));
    if (groups_items)
        plan.partition.count = 0;
    TRY(select->is_grouped || groups_items ? open_grouped(&plan, &rows) : open_ungrouped(&plan, &rows));
    if (select->is_distinct && !groups_items) {
        EXPLAIN(query, "Keep each distinct row once");
        TRY(stream_drop_duplicates(work, &rows));
    }
    bool sorts = ordering.key_count && select->limit;
    if (sorts)
        TRY(sort_rows(query, select, &ordering, &rows));
    if (select->limit != SIZE_MAX)
        EXPLAIN(query, "Keep the first %zu rows", select->limit);
    rows.rows.output_count = select->items.count;
    *items = (cut_rows){rows.rows, sorts ? 0 : select->offset, sorts ? SIZE_MAX : select->limit};
    return CUBE_OK;
}
