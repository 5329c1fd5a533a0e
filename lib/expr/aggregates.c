/* The aggregate functions, as far as expressions know them: their types. lib/exec computes them. */
#include "expr/aggregates.h"

#include "expr/cast.h"

static cube_status refuse_nesting(workspace *work, const expr *call)
{
    if (call->argument_count && call->arguments[0]->aggregates)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" cannot take another aggregate",
                    call->function->name);
    return CUBE_OK;
}

static cube_status resolve_count(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    TRY(refuse_nesting(work, call));
    call->type = type_of(CUBE_INT);
    if (call->argument_count && !call->option && call->arguments[0]->kind == EXPR_CONSTANT &&
        call->arguments[0]->value->type != CUBE_NULL)
        call->argument_count = 0;
    return CUBE_OK;
}

static cube_status resolve_sum(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    TRY(refuse_nesting(work, call));
    if (call->arguments[0]->type.kind <= CUBE_BOOL)
        TRY(expr_promote(work, &call->arguments[0], type_of(CUBE_INT)));
    call->type = call->arguments[0]->type;
    if (type_is_exact(call->type))
        call->type.precision = WIDE_DIGITS;
    return type_is_numeric(call->type) ? CUBE_OK : function_mismatch(call, work->error);
}

static cube_status resolve_extreme(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    call->type = call->arguments[0]->type;
    call->option = 0;
    return refuse_nesting(work, call);
}

static cube_status resolve_average(workspace *work, expr *call, const expr **replacement)
{
    const expr *sum;
    const expr *count;
    TRY(resolve_sum(work, call, replacement));
    TRY(expr_call(work, "sum", call->option, call->arguments, 1, &sum));
    TRY(expr_call(work, "count", call->option, call->arguments, 1, &count));
    return expr_binary(work, "/", sum, count, replacement);
}

const function aggregate_functions[] = {
    {"sum", 1, 1, resolve_sum, .aggregate = AGGREGATE_SUM},
    {"count", 0, 1, resolve_count, .aggregate = AGGREGATE_COUNT},
    {"min", 1, 1, resolve_extreme, .aggregate = AGGREGATE_MIN},
    {"max", 1, 1, resolve_extreme, .aggregate = AGGREGATE_MAX},
    {"avg", 1, 1, resolve_average, .aggregate = AGGREGATE_SUM},
    {0},
};

cube_status aggregate_first_step(workspace *work, const expr *call, first_step *step)
{
    (void)work;
    *step = (first_step){0};
    if (call->option == CALL_DISTINCT)
        *step = (first_step){call->arguments, call->argument_count, .is_stored = true};
    return CUBE_OK;
}

cube_status expr_list_aggregates(workspace *work, expr_list *list, const expr *root)
{
    size_t position;
    if (root->aggregates && root->function->aggregate)
        return expr_list_intern(work, list, root, &position);
    for (size_t i = 0; root->aggregates && i < root->argument_count; i++)
        TRY(expr_list_aggregates(work, list, root->arguments[i]));
    return CUBE_OK;
}
