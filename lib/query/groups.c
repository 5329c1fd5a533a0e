/* Some aggregates take two steps: a group for each key and value, and then the aggregate over those. Calls
 * that start alike form a branch. Each branch reads FROM and is routed on its own, and a last aggregation
 * takes in all of them. */
#include "query/groups.h"

#include "exec/aggregate.h"
#include "exec/joined_texts.h"
#include "exec/quantiles.h"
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

/* Calls that share their first step. */
typedef struct branch {
    first_step step;
    bool has_quantiles;
    bool joins_texts; /* so it has one call */
    size_t *places;   /* among all the calls */
    size_t count;
} branch;

typedef struct group_plan {
    const from *from;
    workspace *work;
    const expr_list *keys;
    const expr_list *calls;
    branch *branches;
    size_t branch_count;
    bool is_one_step; /* so that its one request is all that it asks */
    aggregate_call *last_calls;
    pipeline *inputs; /* of the last aggregation */
    size_t input_count;
} group_plan;

/* `outputs` holds keys and then calls, and may be changed. */
static cube_status open_inputs(const group_plan *plan, const expr **outputs, size_t key_count,
                               size_t call_count, pipeline **inputs, size_t *count)
{
    const from *from = plan->from;
    workspace *work = plan->work;
    star_request request;
    if (from->is_star) {
        TRY(make_request(from, outputs, key_count, call_count, &request));
        if (plan->is_one_step)
            TRY(query_note_aggregate(from->query, &request));
        return star_scan_groups(from->query, &request, inputs, count);
    }
    for (size_t i = key_count; i < key_count + call_count; i++)
        TRY(call_argument(work, outputs[i], &outputs[i]));
    ALLOCATE(*inputs, work->arena, *count = 1);
    return join_plan_open(from, outputs, key_count + call_count, *inputs);
}

static bool start_alike(const branch *a, const branch *b)
{
    bool alike = !a->joins_texts && !b->joins_texts && a->has_quantiles == b->has_quantiles &&
                 a->step.value_count == b->step.value_count &&
                 (a->step.call && b->step.call ? expr_equal(a->step.call, b->step.call)
                                               : a->step.call == b->step.call);
    for (size_t i = 0; alike && i < a->step.value_count; i++)
        alike = expr_equal(a->step.values[i], b->step.values[i]);
    return alike;
}

static cube_status place_call(group_plan *plan, size_t place)
{
    const expr *call = plan->calls->items[place];
    branch own = {.has_quantiles = call->function->aggregate == AGGREGATE_QUANTILE,
                  .joins_texts = call_joins_texts(call)};
    TRY(aggregate_first_step(plan->work, call, &own.step));
    size_t index = 0;
    while (index < plan->branch_count && !start_alike(&plan->branches[index], &own))
        index++;
    if (index == plan->branch_count)
        APPEND(plan->branches, plan->branch_count, plan->work->arena, own);
    APPEND(plan->branches[index].places, plan->branches[index].count, plan->work->arena, place);
    /* A quantile's branch gives each group one row. */
    plan->last_calls[place] =
        own.has_quantiles ? (aggregate_call){AGGREGATE_MAX, .type = call->type} : aggregate_call_of(call);
    return CUBE_OK;
}

/* The first of `keys`, and NULL for `more` after them. */
static cube_status start_outputs(const group_plan *plan, const expr *const *keys, size_t more,
                                 const expr ***outputs)
{
    ALLOCATE_ZEROED(*outputs, plan->work->arena, plan->keys->count + more);
    for (size_t i = 0; i < plan->keys->count; i++)
        (*outputs)[i] = keys[i];
    return CUBE_OK;
}

/* Adds an input of the keys and then the branch's arguments, which move to their places among all the calls.
 */
static cube_status add_input(group_plan *plan, const branch *branch, const pipeline *own)
{
    size_t key_count = plan->keys->count;
    pipeline input = *own;
    if (branch->count < plan->calls->count) {
        input.output_count = key_count + plan->calls->count;
        ALLOCATE_ZEROED(input.outputs, plan->work->arena, input.output_count);
        ALLOCATE(input.facts, plan->work->arena, input.output_count);
        for (size_t i = 0; i < key_count + branch->count; i++) {
            size_t place = i < key_count ? i : key_count + branch->places[i - key_count];
            input.outputs[place] = own->outputs[i];
            input.facts[place] = own->facts[i];
        }
    }
    APPEND(plan->inputs, plan->input_count, plan->work->arena, input);
    return CUBE_OK;
}

static cube_status add_one_step(group_plan *plan, const branch *branch)
{
    const expr **outputs;
    pipeline *inputs;
    size_t count;
    TRY(start_outputs(plan, plan->keys->items, branch->count, &outputs));
    for (size_t i = 0; i < branch->count; i++)
        outputs[plan->keys->count + i] = plan->calls->items[branch->places[i]];
    TRY(open_inputs(plan, outputs, plan->keys->count, branch->count, &inputs, &count));
    for (size_t i = 0; i < count; i++)
        TRY(add_input(plan, branch, &inputs[i]));
    return CUBE_OK;
}

/* The inputs give the keys, the step's values, and its call's argument. */
static cube_status open_first_step(const group_plan *plan, const first_step *step, aggregation *first)
{
    size_t key_count = plan->keys->count + step->value_count;
    const expr **outputs;
    pipeline *inputs;
    aggregate_call *call;
    TRY(start_outputs(plan, plan->keys->items, step->value_count + 1, &outputs));
    memcpy(outputs + plan->keys->count, step->values, step->value_count * sizeof(const expr *));
    ALLOCATE(call, plan->work->arena, 1);
    if ((outputs[key_count] = step->call))
        *call = aggregate_call_of(step->call);
    *first = (aggregation){.key_count = key_count, .calls = call, .call_count = step->call != NULL};
    TRY(open_inputs(plan, outputs, key_count, first->call_count, &inputs, &first->input_count));
    first->inputs = inputs;
    return CUBE_OK;
}

typedef struct first_groups {
    const first_step *step;
    const expr **columns; /* of its values, and then of its call */
} first_groups;

static cube_status to_first_column(void *context, const expr *node, const expr **replacement)
{
    const first_groups *groups = context;
    for (size_t i = 0; i < groups->step->value_count; i++)
        if (expr_equal(node, groups->step->values[i]))
            *replacement = groups->columns[i];
    if (node->function && node->function->aggregate)
        *replacement = groups->columns[groups->step->value_count];
    return CUBE_OK;
}

static cube_status add_two_steps(group_plan *plan, const branch *branch)
{
    workspace *work = plan->work;
    size_t key_count = plan->keys->count;
    aggregation first;
    scan *groups;
    const expr **columns;
    const expr **outputs;
    TRY(open_first_step(plan, &branch->step, &first));
    TRY(aggregate(work, &first, &groups));
    EXPLAIN(plan->from->query, "%s",
            branch->step.call ? "Keep each register's greatest rank in its group"
                              : "Keep each distinct value once in its group");
    TRY(scan_columns(work, groups, &columns));
    TRY(start_outputs(plan, columns, branch->count, &outputs));
    for (size_t i = 0; i < branch->count; i++) {
        const expr **output = &outputs[key_count + i];
        TRY(call_argument(work, plan->calls->items[branch->places[i]], output));
        TRY(expr_rewrite(work, *output, to_first_column, &(first_groups){&branch->step, columns + key_count},
                         output));
    }
    pipeline input;
    TRY(pipeline_open(work, groups, NULL, outputs, key_count + branch->count, &input));
    return add_input(plan, branch, &input);
}

/* Grouping by the value first pays only where values repeat, as they do if their mode is of interest. */
static bool takes_rows_as_they_are(const aggregation *first, const expr *call)
{
    bool as_they_are = first->call_count && call->function->variant != QUANTILE_OF_BUCKETS &&
                       call->function->variant != QUANTILE_MODE;
    for (size_t i = 0; as_they_are && i < first->input_count; i++) {
        const expr *weight = first->inputs[i].outputs[first->key_count];
        as_they_are = weight->kind == EXPR_CONSTANT && weight->value->integer == 1;
    }
    return as_they_are;
}

/* From the keys, a value and perhaps its count, to what an aggregation of quantiles takes. */
static cube_status weigh_values(const group_plan *plan, const branch *branch, pipeline *input)
{
    size_t key_count = plan->keys->count;
    const expr *value = input->outputs[key_count];
    const expr *count = branch->step.call ? input->outputs[key_count + 1] : NULL;
    const expr **outputs;
    TRY(start_outputs(plan, input->outputs, branch->count + 1, &outputs));
    const expr **weight = &outputs[key_count + branch->count];
    outputs[key_count] = value;
    TRY(count && count->kind != EXPR_CONSTANT ? expr_masked(plan->work, count, value, weight)
                                              : count_argument(plan->work, value, weight));
    return pipeline_set_outputs(plan->work, input, outputs, key_count + branch->count + 1);
}

/* Gives the keys and then the branch's calls. */
static cube_status open_quantiles(const group_plan *plan, const branch *branch, scan **groups)
{
    workspace *work = plan->work;
    aggregate_call *calls;
    ALLOCATE(calls, work->arena, branch->count + 1);
    for (size_t i = 0; i < branch->count; i++)
        calls[i] = aggregate_call_of(plan->calls->items[branch->places[i]]);
    calls[branch->count] = (aggregate_call){AGGREGATE_COUNT, .type = type_of(CUBE_INT)};
    aggregation first;
    TRY(open_first_step(plan, &branch->step, &first));
    if (branch->joins_texts) {
        EXPLAIN(plan->from->query, "Join the texts of each group, in order");
        return joined_texts_open(work, &first, plan->keys->count, calls->written, groups);
    }
    bool is_direct = takes_rows_as_they_are(&first, plan->calls->items[branch->places[0]]);
    size_t count = is_direct ? first.input_count : 1;
    pipeline *inputs;
    ALLOCATE(inputs, work->arena, count);
    if (is_direct) {
        memcpy(inputs, first.inputs, count * sizeof *inputs);
    } else {
        TRY(aggregate(work, &first, groups));
        TRY(pipeline_open_whole(work, *groups, inputs));
        EXPLAIN(plan->from->query, "Count each value in its group");
    }
    for (size_t i = 0; i < count; i++)
        TRY(weigh_values(plan, branch, &inputs[i]));
    EXPLAIN(plan->from->query, "Select %zu quantile%s in each group", branch->count,
            branch->count == 1 ? "" : "s");
    aggregation second = {inputs, count, plan->keys->count, calls, .call_count = branch->count + 1};
    if (is_direct && plan->keys->count == 0)
        TRY(quantiles_narrow(work, &second));
    TRY(aggregate(work, &second, groups));
    (*groups)->column_count--;
    return CUBE_OK;
}

static cube_status add_branch(group_plan *plan, const branch *branch)
{
    if (!branch->has_quantiles)
        return branch->step.value_count ? add_two_steps(plan, branch) : add_one_step(plan, branch);
    scan *groups;
    pipeline input;
    TRY(open_quantiles(plan, branch, &groups));
    TRY(pipeline_open_whole(plan->work, groups, &input));
    return add_input(plan, branch, &input);
}

static cube_status note_whole(const group_plan *plan)
{
    const expr **outputs;
    star_request request;
    TRY(start_outputs(plan, plan->keys->items, plan->calls->count, &outputs));
    memcpy(outputs + plan->keys->count, plan->calls->items, plan->calls->count * sizeof(const expr *));
    TRY(make_request(plan->from, outputs, plan->keys->count, plan->calls->count, &request));
    return query_note_aggregate(plan->from->query, &request);
}

cube_status groups_open(const from *from, const expr_list *keys, const expr_list *calls, scan **groups)
{
    workspace *work = &from->query->work;
    const query_delegate *delegate = from->query->delegate;
    if (delegate && delegate->open_groups && from->is_star)
        return delegate->open_groups(from, keys, calls, groups);
    group_plan plan = {from, work, keys, .calls = calls};
    ALLOCATE(plan.last_calls, work->arena, calls->count);
    for (size_t i = 0; i < calls->count; i++)
        TRY(place_call(&plan, i));
    plan.is_one_step = calls->count == 0 || (plan.branch_count == 1 && !plan.branches->step.value_count);
    if (from->is_star && !plan.is_one_step)
        TRY(note_whole(&plan));
    if (calls->count == 0)
        TRY(add_one_step(&plan, &(branch){0}));
    if (plan.branch_count == 1 && plan.branches->has_quantiles && keys->count)
        return open_quantiles(&plan, plan.branches, groups);
    for (size_t i = 0; i < plan.branch_count; i++)
        TRY(add_branch(&plan, &plan.branches[i]));
    EXPLAIN(from->query, "Group by %zu key%s, with %zu aggregate%s", keys->count, keys->count == 1 ? "" : "s",
            calls->count, calls->count == 1 ? "" : "s");
    return aggregate(work,
                     &(aggregation){plan.inputs, plan.input_count, keys->count, plan.last_calls,
                                    .call_count = calls->count},
                     groups);
}
