#include "query/grouping_sets.h"

#include "exec/aggregate.h"
#include "exec/scans.h"
#include "query/early_groups.h"

enum {
    MOST_GROUPING_ARGUMENTS = 63
};

static const function grouping_function = {"grouping", .aggregate = AGGREGATE_COUNT};

cube_status grouping_bind(binder *binder, const ast *call, const expr **bound)
{
    expr_list arguments = {.count = call->argument_count};
    if (arguments.count == 0 || arguments.count > MOST_GROUPING_ARGUMENTS || call->distinct || call->filter)
        return bind_point_at(binder, call,
                             FAIL(binder->work->error, CUBE_ERROR_QUERY,
                                  "%s takes from 1 to %d keys of GROUP BY", call->name,
                                  MOST_GROUPING_ARGUMENTS));
    TRY(bind_arguments(binder, call, &arguments.items));
    return tree_make(binder->work, &grouping_function, type_of(CUBE_INT), NULL, arguments, bound);
}

cube_status grouping_check(const expr *call, const expr_list *keys, cube_error *error)
{
    for (size_t i = 0; call->function == &grouping_function && i < call->argument_count; i++)
        if (!list_has(keys, call->arguments[i]))
            return FAIL(error, CUBE_ERROR_QUERY, "grouping takes only keys of GROUP BY");
    return CUBE_OK;
}

cube_status grouping_number_keys(workspace *work, expr_list keys, expr_list *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        const expr *call = calls->items[i];
        expr_list positions = {.count = call->argument_count};
        if (call->function != &grouping_function)
            continue;
        ALLOCATE(positions.items, work->arena, positions.count);
        for (size_t j = 0; j < positions.count; j++)
            TRY(expr_integer(work, (int64_t)expr_list_find(&keys, call->arguments[j]), &positions.items[j]));
        TRY(tree_make(work, &grouping_function, call->type, NULL, positions, &calls->items[i]));
    }
    return CUBE_OK;
}

static cube_status compute_apart(const expr *call, evaluator *evaluator, vector *result)
{
    return expr_evaluate(call->arguments[0], evaluator, result);
}

static const function apart_function = {"apart", .compute = compute_apart};

cube_status keep_apart(workspace *work, const void *identity, const expr **value)
{
    expr_list arguments = {0};
    TRY(expr_list_append(work, &arguments, *value));
    return tree_make(work, &apart_function, (*value)->type, identity, arguments, value);
}

static cube_status take_off_mark(void *context, const expr *node, const expr **replacement)
{
    return node->function == &apart_function
               ? expr_rewrite(context, node->arguments[0], take_off_mark, context, replacement)
               : CUBE_OK;
}

cube_status bring_together(workspace *work, const expr **value)
{
    return expr_rewrite(work, *value, take_off_mark, work, value);
}

typedef struct grouped_set {
    uint64_t keys;
    scan *groups;   /* of those keys, and then the aggregates */
    bool is_costly; /* to make again from FROM */
} grouped_set;

typedef struct set_planner {
    const from *from;
    expr_list keys;
    expr_list aggregates;
    bool rolls_up;
    grouped_set *done;
    size_t done_count;
} set_planner;

static size_t count_keys(uint64_t set)
{
    return (size_t)__builtin_popcountll(set);
}

/* Which of a set's columns is the key. */
static size_t place_in(uint64_t set, size_t key)
{
    return count_keys(set & low_bits((unsigned)key));
}

static cube_status roll_up(const set_planner *planner, const grouped_set *parent, grouped_set *set)
{
    query *query = planner->from->query;
    workspace *work = &query->work;
    const expr **columns;
    expr_list outputs = {0};
    aggregate_call *calls;
    pipeline *input;
    size_t count = planner->aggregates.count;
    TRY(scan_columns(work, parent->groups, &columns));
    for (size_t i = 0; i < planner->keys.count; i++)
        if (set->keys >> i & 1)
            TRY(expr_list_append(work, &outputs, columns[place_in(parent->keys, i)]));
    TRY(list_extend(work, &outputs, list_of(columns + count_keys(parent->keys), count)));
    ALLOCATE(calls, work->arena, count);
    for (size_t i = 0; i < count; i++)
        calls[i] = (aggregate_call){.kind = planner->aggregates.items[i]->function->aggregate,
                                    .type = planner->aggregates.items[i]->type};
    ALLOCATE(input, work->arena, 1);
    TRY(pipeline_open(work, parent->groups, NULL, outputs.items, outputs.count, input));
    size_t key_count = count_keys(set->keys);
    EXPLAIN(query, "Roll up to %zu key%s", key_count, key_count == 1 ? "" : "s");
    set->is_costly = true;
    return aggregate(work, &(aggregation){input, 1, key_count, calls, .call_count = count}, &set->groups);
}

/* A set that cuboids served is no parent: those below it have cuboids that are no larger. */
static cube_status group_set(const set_planner *planner, grouped_set *set)
{
    query *query = planner->from->query;
    const grouped_set *parent = NULL;
    for (const grouped_set *each = planner->done;
         planner->rolls_up && each < planner->done + planner->done_count; each++)
        if (each->is_costly && (set->keys & ~each->keys) == 0 &&
            (!parent || each->groups->rows <= parent->groups->rows))
            parent = each;
    if (parent)
        return roll_up(planner, parent, set);
    expr_list keys = {0};
    for (size_t i = 0; i < planner->keys.count; i++)
        if (set->keys >> i & 1)
            TRY(expr_list_append(&query->work, &keys, planner->keys.items[i]));
    uint64_t rows_read = query->plan.rows_read;
    TRY(early_groups_open(planner->from, keys, planner->aggregates, &set->groups));
    set->is_costly = !planner->from->is_star || query->delegate || query->plan.rows_read > rows_read;
    return CUBE_OK;
}

static int64_t grouping_value(const expr *call, uint64_t set)
{
    int64_t value = 0;
    for (size_t i = 0; i < call->argument_count; i++)
        value = 2 * value + !(set >> call->arguments[i]->value->integer % 64 & 1);
    return value;
}

/* A set's groups, with NULL for each key that it lacks. */
static cube_status widen_set(workspace *work, const grouped_set *set, expr_list keys, expr_list calls,
                             pipeline *rows)
{
    const expr **columns;
    const expr **outputs;
    TRY(scan_columns(work, set->groups, &columns));
    ALLOCATE(outputs, work->arena, keys.count + calls.count);
    for (size_t i = 0; i < keys.count; i++) {
        if (set->keys >> i % 64 & 1)
            outputs[i] = *columns++;
        else
            TRY(expr_null(work, keys.items[i]->type, &outputs[i]));
    }
    for (size_t i = 0; i < calls.count; i++) {
        if (calls.items[i]->function == &grouping_function)
            TRY(expr_integer(work, grouping_value(calls.items[i], set->keys), &outputs[keys.count + i]));
        else
            outputs[keys.count + i] = *columns++;
    }
    return pipeline_open(work, set->groups, NULL, outputs, keys.count + calls.count, rows);
}

static cube_status open_sets(set_planner *planner, expr_list keys, expr_list calls, const uint64_t *sets,
                             size_t set_count, pipeline *inputs)
{
    workspace *work = &planner->from->query->work;
    ALLOCATE(planner->done, work->arena, set_count);
    for (size_t size = keys.count + 1; size-- > 0;) {
        for (size_t i = 0; i < set_count; i++) {
            if (count_keys(sets[i]) != size)
                continue;
            grouped_set set = {.keys = sets[i]};
            TRY(runtime_check(work->runtime, work->error));
            TRY(group_set(planner, &set));
            planner->done[planner->done_count++] = set;
            TRY(widen_set(work, &set, keys, calls, &inputs[i]));
        }
    }
    return CUBE_OK;
}

cube_status grouping_sets_open(const from *from, expr_list keys, expr_list calls, const uint64_t *sets,
                               size_t set_count, scan **groups)
{
    workspace *work = &from->query->work;
    bool has_grouping = false;
    for (size_t i = 0; i < calls.count; i++)
        has_grouping |= calls.items[i]->function == &grouping_function;
    if (set_count == 0 && !has_grouping)
        return early_groups_open(from, keys, calls, groups);
    set_planner planner = {from, keys, .rolls_up = true};
    for (size_t i = 0; i < calls.count; i++) {
        if (calls.items[i]->function == &grouping_function)
            continue;
        planner.rolls_up &= call_rolls_up(calls.items[i]);
        TRY(expr_list_append(work, &planner.aggregates, calls.items[i]));
    }
    TRY(list_rewrite(work, &planner.keys, take_off_mark, work));
    TRY(list_rewrite(work, &planner.aggregates, take_off_mark, work));
    pipeline *inputs;
    ALLOCATE(inputs, work->arena, MAX(set_count, 1));
    if (set_count) {
        TRY(open_sets(&planner, keys, calls, sets, set_count, inputs));
    } else {
        grouped_set whole = {.keys = UINT64_MAX};
        TRY(early_groups_open(from, planner.keys, planner.aggregates, &whole.groups));
        TRY(widen_set(work, &whole, keys, calls, inputs));
    }
    return union_scan_open(work, inputs, MAX(set_count, 1), groups);
}
