#include "query/block_plan.h"

#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "query/select_plan.h"
#include "query/subquery_plan.h"

/* What is asked of a block, over its fields from `first_column` on. Opening it takes away the conditions that
 * it has met, and gives a stream of `columns`. */
typedef struct request {
    size_t first_column;
    expr_list conditions;
    expr_list columns;
} request;

static cube_status number_fields(workspace *work, const block *block, size_t first_column, expr_list *columns)
{
    ALLOCATE(columns->items, work->arena, columns->count = block->field_count);
    for (size_t i = 0; i < block->field_count; i++)
        TRY(expr_column(work, first_column + i, block->fields[i].type, &columns->items[i]));
    return CUBE_OK;
}

static cube_status write_cell(workspace *work, const expr *cell, const vector_buffer *buffer, size_t row)
{
    vector value;
    if (cell->kind == EXPR_CONSTANT || work->dry) {
        buffer_set(buffer, row, cell->kind == EXPR_CONSTANT ? cell->value : &(cube_value){.type = CUBE_NULL});
        return CUBE_OK;
    }
    TRY(expr_evaluate_frame(work, cell, &(frame){.rows = 1}, &value));
    TRY(vector_decode(&value, 1, work->arena));
    buffer_write(buffer, row, &value, 1);
    return CUBE_OK;
}

static cube_status open_values(query *query, const block *values, pipeline *rows)
{
    workspace *work = &query->work;
    size_t width = values->field_count;
    expr_list cells = values->cells;
    frame all = {.rows = cells.count / width};
    column_facts *facts;
    scan *scan;
    TRY(subqueries_run(query, UNCORRELATED_SUBQUERIES, &cells));
    ALLOCATE(all.columns, work->arena, width);
    ALLOCATE(facts, work->arena, width);
    for (size_t column = 0; column < width; column++) {
        vector_buffer buffer;
        TRY(buffer_allocate(&buffer, all.rows, true, true, work->arena));
        for (size_t row = 0; row < all.rows; row++)
            TRY(write_cell(work, cells.items[row * width + column], &buffer, row));
        all.columns[column] = buffer_finish(&buffer, values->fields[column].type, all.rows);
        facts[column] = facts_of_type(values->fields[column].type);
    }
    EXPLAIN(query, "Read %zu row%s of values", all.rows, all.rows == 1 ? "" : "s");
    TRY(frame_scan_open(work, &all, NULL, facts, width, &scan));
    return pipeline_open_whole(work, scan, rows);
}

/* `extra` are more outputs, after the request's columns. */
static cube_status open_operand(query *query, block *operand, const request *request, expr_list extra,
                                pipeline *rows)
{
    workspace *work = &query->work;
    size_t first = query_number_columns(query, operand->field_count).first;
    expr_list outputs = {0};
    expr_list conditions = request->conditions;
    for (size_t i = 0; i < request->columns.count; i++) {
        size_t field = request->columns.items[i]->column - request->first_column;
        const expr *column;
        TRY(expr_column(work, first + field, operand->fields[field].type, &column));
        TRY(expr_cast(work, column, request->columns.items[i]->type, CAST_ROUNDING, &column));
        TRY(expr_list_append(work, &outputs, column));
    }
    TRY(list_substitute(work, &conditions, request->columns, outputs.items));
    TRY(list_extend(work, &outputs, extra));
    stream opened;
    TRY(block_open(query, operand, first, conditions, outputs, &opened));
    *rows = opened.rows;
    return CUBE_OK;
}

static cube_status open_union(query *query, const block *whole, const request *request, pipeline *rows)
{
    workspace *work = &query->work;
    pipeline *inputs;
    scan *scan;
    ALLOCATE(inputs, work->arena, whole->operand_count);
    for (size_t i = 0; i < whole->operand_count; i++)
        TRY(open_operand(query, whole->operands[i], request, (expr_list){0}, &inputs[i]));
    EXPLAIN(query, "Unite %zu results%s", whole->operand_count,
            whole->is_distinct ? ", and keep each row once" : "");
    TRY(whole->is_distinct
            ? aggregate(work,
                        &(aggregation){inputs, whole->operand_count, .key_count = request->columns.count},
                        &scan)
            : union_scan_open(work, inputs, whole->operand_count, &scan));
    return pipeline_open_whole(work, scan, rows);
}

/* Each distinct row, and how often each operand has it. */
static cube_status count_in_operands(query *query, const block *whole, const request *request,
                                     stream *counted)
{
    static const aggregate_call counts[] = {{.kind = AGGREGATE_COUNT, .type = {.kind = CUBE_INT}},
                                            {.kind = AGGREGATE_COUNT, .type = {.kind = CUBE_INT}}};
    workspace *work = &query->work;
    pipeline *inputs;
    scan *scan;
    ALLOCATE(inputs, work->arena, 2);
    for (size_t i = 0; i < 2; i++) {
        const expr *amounts[2];
        TRY(expr_integer(work, 1, &amounts[i]));
        TRY(expr_integer(work, 0, &amounts[!i]));
        TRY(open_operand(query, whole->operands[i], request, list_of(amounts, 2), &inputs[i]));
    }
    TRY(aggregate(work, &(aggregation){inputs, 2, request->columns.count, counts, .call_count = 2}, &scan));
    return pipeline_open_whole(work, scan, &counted->rows);
}

static size_t copies_kept(const block *whole, int64_t first, int64_t second)
{
    if (whole->is_distinct)
        return first && (second > 0) == (whole->form == FORM_INTERSECT);
    return (size_t)(whole->form == FORM_INTERSECT ? MIN(first, second) : MAX(first - second, 0));
}

static cube_status open_comparison(query *query, const block *whole, const request *request, pipeline *rows)
{
    workspace *work = &query->work;
    stream counted;
    frame groups;
    TRY(count_in_operands(query, whole, request, &counted));
    EXPLAIN(query, "Keep the rows of the first result that the second %s",
            whole->form == FORM_INTERSECT ? "has" : "lacks");
    TRY(collect_frame(work, &counted.rows, false, &groups));
    if (groups.rows > UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    const vector *counts = groups.columns + request->columns.count;
    frame kept = {groups.columns, 0};
    uint32_t *listed;
    for (size_t i = 0; i < groups.rows; i++)
        kept.rows += copies_kept(whole, counts[0].words[i], counts[1].words[i]);
    ALLOCATE(listed, work->arena, kept.rows);
    for (size_t i = 0, next = 0; i < groups.rows; i++)
        for (size_t copies = copies_kept(whole, counts[0].words[i], counts[1].words[i]); copies; copies--)
            listed[next++] = (uint32_t)i;
    counted.rows.output_count = request->columns.count;
    TRY(stream_replace_rows(work, &counted, &kept, listed));
    *rows = counted.rows;
    return CUBE_OK;
}

static cube_status open_set_operation(query *query, const block *whole, request *request, pipeline *rows)
{
    struct request own = *request;
    bool is_union = whole->form == FORM_UNION;
    if (is_union || !list_any(own.conditions, may_fail, NULL))
        request->conditions.count = 0;
    else
        own.conditions.count = 0;
    return is_union ? open_union(query, whole, &own, rows) : open_comparison(query, whole, &own, rows);
}

/* Moves to the SELECT's WHERE, or past its windows to QUALIFY, the conditions that mean the same there.
 * `items` are those of the columns. */
static cube_status push_conditions(workspace *work, block *select, const expr *const *items, request *request)
{
    if (select->limit != SIZE_MAX || select->offset || select->set_count ||
        (select->is_grouped && (select->keys.count == 0 || select->windows.count)) ||
        request->conditions.count == 0)
        return CUBE_OK;
    expr_list written = request->conditions;
    expr_list inner = written;
    request->conditions = (expr_list){0};
    expr_list *target = select->windows.count ? &select->qualify : &select->from.conditions;
    expr_list earlier = *target;
    *target = (expr_list){0};
    TRY(list_extend(work, target, earlier));
    TRY(list_substitute(work, &inner, request->columns, items));
    for (size_t i = 0; i < written.count; i++) {
        const expr *condition = inner.items[i];
        bool stays =
            condition->aggregates || tree_any(condition, is_subquery, NULL) ||
            ((select->having.count || list_any(select->from.conditions, is_subquery, NULL)) &&
             (tree_any(written.items[i], may_fail, NULL) || tree_any(condition, refuses_some_values, NULL)));
        TRY(stays ? expr_list_append(work, &request->conditions, written.items[i])
                  : expr_list_conjuncts(work, target, condition));
    }
    return CUBE_OK;
}

static cube_status apply_cut(workspace *work, const cut_rows *cut, stream *rows)
{
    rows->rows = cut->rows;
    if (cut->limit == SIZE_MAX && cut->offset == 0)
        return CUBE_OK;
    frame kept;
    TRY(cut->limit == SIZE_MAX ? collect_frame(work, &cut->rows, false, &kept)
                               : collect_first(work, &cut->rows, cut->offset + cut->limit, &kept));
    size_t skipped = MIN(cut->offset, kept.rows);
    kept.rows -= skipped;
    for (size_t i = 0; i < cut->rows.output_count; i++)
        kept.columns[i] = vector_from(&kept.columns[i], skipped);
    return stream_replace_rows(work, rows, &kept, NULL);
}

static cube_status open_select(query *query, const block *select, request *request, stream *rows)
{
    workspace *work = &query->work;
    block narrowed = *select;
    cut_rows cut;
    ALLOCATE(narrowed.items.items, work->arena, narrowed.items.count = request->columns.count);
    for (size_t i = 0; i < request->columns.count; i++)
        narrowed.items.items[i] =
            select->items.items[request->columns.items[i]->column - request->first_column];
    TRY(push_conditions(work, &narrowed, narrowed.items.items, request));
    TRY(select_open(query, &narrowed, &cut));
    return apply_cut(work, &cut, rows);
}

static cube_status open_form(query *query, const block *block, request *request, stream *rows)
{
    rows->meanings = request->columns;
    TRY(runtime_check(query->work.runtime, query->work.error));
    if (block->form == FORM_SELECT)
        return open_select(query, block, request, rows);
    return block->form == FORM_VALUES ? open_values(query, block, &rows->rows)
                                      : open_set_operation(query, block, request, &rows->rows);
}

static cube_status open_shared(query *query, block *block, const request *request, stream *rows)
{
    if (!block->held) {
        stream *held;
        ALLOCATE(held, query->work.arena, 1);
        TRY(open_form(query, block, &(struct request){request->first_column, .columns = request->columns},
                      held));
        TRY(stream_hold(&query->work, held));
        block->held = held;
    }
    *rows = (stream){block->held->rows, request->columns};
    return CUBE_OK;
}

cube_status block_open(query *query, block *block, size_t first_column, expr_list conditions,
                       expr_list wanted, stream *rows)
{
    workspace *work = &query->work;
    request own = {first_column, .conditions = conditions};
    if (block->uses > 1 || block->is_distinct || (block->form != FORM_SELECT && block->form != FORM_UNION)) {
        TRY(number_fields(work, block, first_column, &own.columns));
    } else {
        TRY(list_parts(work, wanted, is_column, NULL, &own.columns));
        TRY(list_parts(work, conditions, is_column, NULL, &own.columns));
    }
    TRY(block->uses > 1 ? open_shared(query, block, &own, rows) : open_form(query, block, &own, rows));
    TRY(stream_filter(work, rows, own.conditions));
    return stream_project(work, rows, wanted);
}

cube_status block_open_all(query *query, const block *block, cut_rows *all)
{
    if (block->form == FORM_SELECT)
        return select_open(query, block, all);
    request own = {.first_column = query_number_columns(query, block->field_count).first};
    stream rows;
    TRY(number_fields(&query->work, block, own.first_column, &own.columns));
    TRY(open_form(query, block, &own, &rows));
    *all = (cut_rows){rows.rows, 0, SIZE_MAX};
    return CUBE_OK;
}
