/* A DISTINCT aggregate takes two steps: a group for each key and value, and then the aggregate over those.
 * Each step that reads FROM is routed on its own, and the last one takes in all of them. */
#include "query/groups.h"

#include "exec/aggregate.h"
#include "exec/scans.h"
#include "query/calls.h"
#include "query/join_plan.h"
#include "query/star_join.h"
#include "query/star_scan.h"

static cube_status make_request(const from *from, const expr *const *outputs, size_t value_count,
                                size_t call_count, star_request *request)
{
    const expr **translated;
    TRY(star_join_translate(from, outputs, value_count + call_count, &translated));
    *request = from->request;
    request->outputs = translated;
    request->value_count = value_count;
    request->call_count = call_count;
    return CUBE_OK;
}

cube_status rows_open(const from *from, const expr *const *outputs, size_t count, pipeline *rows)
{
    star_request request;
    if (!from->is_star)
        return join_plan_open(from, outputs, count, rows);
    TRY(make_request(from, outputs, count, 0, &request));
    return star_scan_rows(from->query, &request, rows);
}

/* `outputs` holds keys and then calls, and may be changed. */
static cube_status open_inputs(const from *from, const expr **outputs, size_t key_count, size_t call_count,
                               pipeline **inputs, size_t *count)
{
    workspace *work = &from->query->work;
    star_request request;
    if (from->is_star) {
        TRY(make_request(from, outputs, key_count, call_count, &request));
        return star_scan_groups(from->query, &request, inputs, count);
    }
    for (size_t i = key_count; i < key_count + call_count; i++)
        TRY(call_argument(work, outputs[i], &outputs[i]));
    ALLOCATE(*inputs, work->arena, *count = 1);
    return join_plan_open(from, outputs, key_count + call_count, *inputs);
}

typedef struct group_plan {
    const from *from;
    const expr_list *keys;
    const expr_list *calls;
    pipeline *inputs;
    size_t input_count;
} group_plan;

/* The keys, with room after them. */
static cube_status start_outputs(const group_plan *plan, const expr ***outputs)
{
    ALLOCATE_ZEROED(*outputs, plan->from->query->work.arena, plan->keys->count + plan->calls->count + 1);
    for (size_t i = 0; i < plan->keys->count; i++)
        (*outputs)[i] = plan->keys->items[i];
    return CUBE_OK;
}

/* Moves an input's arguments to their places among all the calls. */
static cube_status spread_arguments(const group_plan *plan, pipeline *input)
{
    arena *arena = plan->from->query->work.arena;
    size_t key_count = plan->keys->count;
    pipeline own = *input;
    input->output_count = key_count + plan->calls->count;
    ALLOCATE_ZEROED(input->outputs, arena, input->output_count);
    ALLOCATE(input->facts, arena, input->output_count);
    for (size_t i = 0, next = 0; i < input->output_count; i++) {
        if (i < key_count || !plan->calls->items[i - key_count]->option) {
            input->outputs[i] = own.outputs[next];
            input->facts[i] = own.facts[next++];
        }
    }
    return CUBE_OK;
}

static cube_status add_plain_calls(group_plan *plan)
{
    const expr **outputs;
    size_t count = 0;
    TRY(start_outputs(plan, &outputs));
    for (size_t i = 0; i < plan->calls->count; i++)
        if (!plan->calls->items[i]->option)
            outputs[plan->keys->count + count++] = plan->calls->items[i];
    if (count == 0 && plan->calls->count)
        return CUBE_OK;
    pipeline *inputs;
    size_t input_count;
    TRY(open_inputs(plan->from, outputs, plan->keys->count, count, &inputs, &input_count));
    for (size_t i = 0; i < input_count; i++) {
        if (count < plan->calls->count)
            TRY(spread_arguments(plan, &inputs[i]));
        APPEND(plan->inputs, plan->input_count, plan->from->query->work.arena, inputs[i]);
    }
    return CUBE_OK;
}

static cube_status add_distinct_calls(group_plan *plan, const expr *value)
{
    query *query = plan->from->query;
    workspace *work = &query->work;
    size_t key_count = plan->keys->count;
    const expr **outputs;
    pipeline *inputs;
    aggregation pairs = {.key_count = key_count + 1};
    TRY(start_outputs(plan, &outputs));
    outputs[key_count] = value;
    TRY(open_inputs(plan->from, outputs, key_count + 1, 0, &inputs, &pairs.input_count));
    pairs.inputs = inputs;
    scan *distinct;
    const expr **columns;
    TRY(aggregate(work, &pairs, &distinct));
    TRY(scan_columns(work, distinct, &columns));
    EXPLAIN(query, "Keep each distinct value once in its group");
    for (size_t i = 0; i < key_count + plan->calls->count; i++) {
        const expr *call = i < key_count ? NULL : plan->calls->items[i - key_count];
        outputs[i] = !call                                                   ? columns[i]
                     : call->option && expr_equal(call->arguments[0], value) ? columns[key_count]
                                                                             : NULL;
        if (call && outputs[i] && call->function->aggregate == AGGREGATE_COUNT)
            TRY(count_argument(work, outputs[i], &outputs[i]));
    }
    pipeline input;
    TRY(pipeline_open(work, distinct, NULL, outputs, key_count + plan->calls->count, &input));
    APPEND(plan->inputs, plan->input_count, work->arena, input);
    return CUBE_OK;
}

cube_status groups_open(const from *from, const expr_list *keys, const expr_list *calls, scan **groups)
{
    workspace *work = &from->query->work;
    group_plan plan = {from, keys, .calls = calls};
    TRY(add_plain_calls(&plan));
    aggregate_call *kinds;
    expr_list values = {0};
    ALLOCATE(kinds, work->arena, calls->count);
    for (size_t i = 0; i < calls->count; i++) {
        const expr *call = calls->items[i];
        size_t position;
        kinds[i] = (aggregate_call){call->function->aggregate, call->type};
        if (call->option == CALL_DISTINCT)
            TRY(expr_list_intern(work, &values, call->arguments[0], &position));
    }
    for (size_t i = 0; i < values.count; i++)
        TRY(add_distinct_calls(&plan, values.items[i]));
    EXPLAIN(from->query, "Group by %zu key%s, with %zu aggregate%s", keys->count, keys->count == 1 ? "" : "s",
            calls->count, calls->count == 1 ? "" : "s");
    return aggregate(
        work, &(aggregation){plan.inputs, plan.input_count, keys->count, kinds, .call_count = calls->count},
        groups);
}
