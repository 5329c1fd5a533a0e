#include "exec/probe.h"

#include "exec/matches.h"
#include "expr/function.h"

typedef struct probe {
    probe_kind kind;
    match_table table;
    const expr *condition;
    const runtime *runtime;
    size_t value_column;
    column_facts value_facts;
} probe;

cube_status probe_refuse_several(cube_error *error)
{
    return FAIL(
        error, CUBE_ERROR_QUERY,
        "a subquery that stands for one value gave more than one row; aggregate them, or add LIMIT 1");
}

static cube_status search_pairs(const probe *probe, pairs *pairs, uint32_t *found)
{
    for (bool more = true; more;) {
        TRY(pairs_advance(pairs, probe->condition, &more));
        for (size_t i = 0; i < pairs->evaluator.count; i++) {
            uint32_t row = pairs->left_rows[i];
            if (probe->kind == PROBE_EXISTS)
                pairs->pending[row] = (stretch){0};
            else if (found[row])
                return probe_refuse_several(pairs->evaluator.error);
            found[row] = pairs->right_rows[i];
        }
        arena_reset(pairs->evaluator.scratch);
        if (more)
            TRY(runtime_check(probe->runtime, pairs->evaluator.error));
    }
    return CUBE_OK;
}

/* A matching row for each of the evaluator's, or 0. */
static cube_status find_matches(const expr *call, evaluator *evaluator, uint32_t **found)
{
    const probe *probe = call->subject;
    TRY(match_table_find(&probe->table, call->arguments, evaluator, found));
    if (!probe->condition && (probe->kind == PROBE_EXISTS || !probe->table.has_repeats))
        return CUBE_OK;
    uint32_t *firsts = *found;
    for (size_t i = 0; evaluator->active && i < evaluator->count; i++)
        firsts[i] = evaluator->active[i] ? firsts[i] : 0;
    pairs *pairs;
    ALLOCATE(pairs, evaluator->scratch, 1);
    ALLOCATE_ZEROED(*found, evaluator->scratch, evaluator->count);
    pairs->table = &probe->table;
    pairs->left_values = call->arguments;
    pairs->left_count = call->argument_count;
    pairs->takes_turns = probe->kind == PROBE_EXISTS;
    arena scratch = {.budget = evaluator->scratch->budget};
    evaluator_start(&pairs->evaluator, &scratch, evaluator->error, pairs_read);
    pairs->evaluator.runtime = probe->runtime;
    TRY(pairs_start(pairs, evaluator, firsts));
    cube_status status = search_pairs(probe, pairs, *found);
    arena_free(&scratch);
    return status;
}

static cube_status test_exists(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    uint32_t *found;
    uint8_t *exists;
    TRY(find_matches(call, evaluator, &found));
    ALLOCATE(exists, evaluator->scratch, evaluator->count);
    for (size_t i = 0, count = evaluator->count; i < count; i++)
        exists[i] = found[i] ? TRUTH_TRUE : TRUTH_FALSE;
    *truths = exists;
    return CUBE_OK;
}

static cube_status compute_value(const expr *call, evaluator *evaluator, vector *result)
{
    const probe *probe = call->subject;
    uint32_t *found;
    TRY(find_matches(call, evaluator, &found));
    return vector_gather(&probe->table.rows.columns[probe->value_column], found, evaluator->count,
                         evaluator->scratch, result);
}

static column_facts value_facts(const expr *call)
{
    return ((const probe *)call->subject)->value_facts;
}

cube_status probe_make(workspace *work, probe_kind kind, const join *join, const expr_list *arguments,
                       const expr **made)
{
    static const function functions[] = {
        [PROBE_EXISTS] = {"has match", .test = test_exists, .nulls = NULL_NEVER, .costly = true},
        [PROBE_VALUE] = {"matched value", .compute = compute_value, .facts = value_facts,
                         .nulls = NULL_SOMETIMES, .costly = true},
    };
    probe *own;
    ALLOCATE(own, work->arena, 1);
    *own = (probe){kind, .condition = join->condition, .runtime = work->runtime};
    TRY(match_table_build(work, join, &own->table));
    if (join->condition || kind == PROBE_VALUE)
        TRY(match_table_list(work, join, arguments->count, &own->table));
    expr call = {.type = type_of(CUBE_BOOL),
                 .function = &functions[kind],
                 .arguments = arguments->items,
                 .argument_count = arguments->count,
                 .subject = own};
    if (kind == PROBE_VALUE) {
        own->value_column = join->right->output_count - 1;
        own->value_facts = match_facts(join->right->facts[own->value_column], true);
        call.type = own->value_facts.type;
    }
    return expr_finish_call(work, &call, made);
}
