#include "expr/window_call.h"

#include "expr/aggregates.h"
#include "expr/cast.h"
#include "expr/dates.h"

typedef struct window_function {
    const char *name;
    size_t fewest; /* arguments */
    size_t most;
    window_kind kind;
    cube_type type; /* CUBE_NULL: that of the first argument, whose value it picks from some row */
} window_function;

static const window_function window_functions[] = {
    {"row_number", 0, 0, WINDOW_ROW_NUMBER, CUBE_INT},
    {"rank", 0, 0, WINDOW_RANK, CUBE_INT},
    {"dense_rank", 0, 0, WINDOW_DENSE_RANK, CUBE_INT},
    {"percent_rank", 0, 0, WINDOW_PERCENT_RANK, CUBE_FLOAT},
    {"cume_dist", 0, 0, WINDOW_CUME_DIST, CUBE_FLOAT},
    {"ntile", 1, 1, WINDOW_NTILE, CUBE_INT},
    {"lag", 1, 3, WINDOW_LAG, CUBE_NULL},
    {"lead", 1, 3, WINDOW_LEAD, CUBE_NULL},
    {"first_value", 1, 1, WINDOW_FIRST_VALUE, CUBE_NULL},
    {"last_value", 1, 1, WINDOW_LAST_VALUE, CUBE_NULL},
    {"nth_value", 2, 2, WINDOW_NTH_VALUE, CUBE_NULL},
};

static const window_function *find_function(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(window_functions); i++)
        if (window_functions[i].name[0] == name[0] && strcmp(window_functions[i].name, name) == 0)
            return &window_functions[i];
    return NULL;
}

bool is_window_name(const char *name)
{
    return find_function(name) != NULL;
}

static bool same_edge(const window_edge *a, const window_edge *b)
{
    if (a->kind != b->kind || (a->kind != EDGE_PRECEDING && a->kind != EDGE_FOLLOWING))
        return a->kind == b->kind;
    return expr_equal(a->offset, b->offset) &&
           (a->unit && b->unit ? strcmp(a->unit, b->unit) == 0 : a->unit == b->unit);
}

bool window_call_equal(const window_call *a, const window_call *b)
{
    bool equal = a->kind == b->kind && a->aggregate == b->aggregate &&
                 a->argument_count == b->argument_count && a->ignores_nulls == b->ignores_nulls &&
                 a->frame.measure == b->frame.measure && same_edge(&a->frame.start, &b->frame.start) &&
                 same_edge(&a->frame.end, &b->frame.end);
    for (size_t i = 0; equal && i < a->argument_count; i++)
        equal = expr_equal(a->arguments[i], b->arguments[i]);
    return equal;
}

cube_status window_range_limit(workspace *work, const window_key *key, const window_edge *edge,
                               const expr *pair[2])
{
    bool subtract = (edge->kind == EDGE_PRECEDING) != key->descending;
    data_type type = key->value->type;
    if (!edge->unit && !type_is_numeric(type) && type.kind != CUBE_DATE)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "RANGE cannot count a number from a key that is a %s; use %s", cube_type_name(type.kind),
                    type.kind == CUBE_TIMESTAMP ? "an INTERVAL" : "ROWS or GROUPS");
    pair[0] = key->value;
    TRY(edge->unit ? expr_add_interval(work, key->value, subtract, edge->offset, edge->unit, &pair[1])
                   : expr_binary(work, subtract ? "-" : "+", key->value, edge->offset, &pair[1]));
    return expr_unify(work, pair, 2, 1, &type);
}

static cube_status check_offset(workspace *work, const window_request *request, window_edge *edge)
{
    if (edge->kind != EDGE_PRECEDING && edge->kind != EDGE_FOLLOWING)
        return CUBE_OK;
    bool counts = request->frame.measure != WINDOW_RANGE;
    if (counts && edge->unit)
        return FAIL(work->error, CUBE_ERROR_QUERY, "only RANGE takes an INTERVAL, and not ROWS or GROUPS");
    if (counts || edge->unit)
        TRY(expr_cast(work, edge->offset, type_of(CUBE_INT), CAST_EXACT, &edge->offset));
    const cube_value *amount = edge->offset->kind == EXPR_CONSTANT ? edge->offset->value : NULL;
    if (!amount || amount->type == CUBE_NULL || !type_is_numeric(edge->offset->type) ||
        (amount->carry ? amount->carry : amount->integer) < 0 || !(amount->real >= 0))
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "PRECEDING and FOLLOWING take a constant %s that is not negative",
                    counts || edge->unit ? "integer" : "number");
    if (counts)
        return CUBE_OK;
    if (request->order_count != 1)
        return FAIL(work->error, CUBE_ERROR_QUERY, "RANGE with an offset needs exactly one ORDER BY key");
    const expr *pair[2];
    return window_range_limit(work, request->order, edge, pair);
}

static cube_status check_frame(workspace *work, const window_request *request, window_frame *frame)
{
    *frame = request->frame;
    if (frame->start.kind > frame->end.kind || frame->start.kind == EDGE_UNBOUNDED_FOLLOWING ||
        frame->end.kind == EDGE_UNBOUNDED_PRECEDING)
        return FAIL(work->error, CUBE_ERROR_QUERY, "the window's frame ends before it starts");
    TRY(check_offset(work, request, &frame->start));
    TRY(check_offset(work, request, &frame->end));
    /* With no order, all the rows tie. */
    bool holds_ties = frame->measure != WINDOW_ROWS && frame->start.kind <= EDGE_CURRENT_ROW &&
                      frame->end.kind >= EDGE_CURRENT_ROW;
    if (window_frame_is_whole(frame) || (holds_ties && !request->order_count))
        *frame = (window_frame){WINDOW_ROWS, .end.kind = EDGE_UNBOUNDED_FOLLOWING};
    return CUBE_OK;
}

static cube_status resolve_function(workspace *work, const window_function *function,
                                    const window_request *request, window_call *call)
{
    size_t count = request->argument_count;
    bool picks = function->type == CUBE_NULL;
    if (count < function->fewest || count > function->most)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" cannot take %zu argument%s", function->name, count,
                    count == 1 ? "" : "s");
    if (request->distinct || request->filter)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" is no aggregate, and takes no %s", function->name,
                    request->distinct ? "DISTINCT" : "FILTER");
    call->kind = function->kind;
    call->type = picks ? request->arguments[0]->type : type_of(function->type);
    call->argument_count = count;
    for (size_t i = 0; i < count; i++)
        call->arguments[i] = request->arguments[i];
    if (call->kind < WINDOW_FIRST_VALUE)
        call->frame = WINDOW_DEFAULT_FRAME;
    /* The argument after the value, if any, counts rows; a third stands in for a row that is missing. */
    if (count > picks)
        TRY(expr_cast(work, call->arguments[picks], type_of(CUBE_INT), CAST_ROUNDING,
                      &call->arguments[picks]));
    return count == 3 ? expr_unify(work, call->arguments, 3, 2, &call->type) : CUBE_OK;
}

/* An aggregate is expanded on columns that stand in for its arguments, since those may hold aggregates. */
typedef struct expansion {
    workspace *work;
    const window_request *request;
    const expr **arguments; /* the request's, under its filter */
    window_frame frame;
    window_registrar registrar;
    void *context;
} expansion;

static cube_status restore_argument(void *context, const expr *node, const expr **replacement)
{
    const expansion *expansion = context;
    if (node->kind == EXPR_COLUMN)
        *replacement = expansion->arguments[node->column];
    return CUBE_OK;
}

static cube_status choose_kind(const expansion *expansion, const expr *call, window_kind *kind)
{
    static const window_kind kinds[] = {[AGGREGATE_COUNT] = WINDOW_COUNT,
                                        [AGGREGATE_SUM] = WINDOW_SUM,
                                        [AGGREGATE_MIN] = WINDOW_MIN,
                                        [AGGREGATE_MAX] = WINDOW_MAX,
                                        [AGGREGATE_MOMENT] = WINDOW_MOMENT};
    const window_request *request = expansion->request;
    cube_error *error = expansion->work->error;
    aggregate_kind aggregate = call->function->aggregate;
    bool is_distinct = call->option == CALL_DISTINCT;
    *kind = is_distinct                   ? WINDOW_COUNT_DISTINCT
            : aggregate < COUNT_OF(kinds) ? kinds[aggregate]
                                          : WINDOW_OTHER_AGGREGATE;
    if (aggregate == AGGREGATE_REGISTERS ||
        (is_distinct && (aggregate != AGGREGATE_COUNT || call->argument_count > 1)))
        return FAIL(error, CUBE_ERROR_QUERY, "\"%s\"%s is not supported with OVER; count(DISTINCT x) is",
                    request->name, request->distinct ? " with this DISTINCT" : "");
    if (*kind == WINDOW_OTHER_AGGREGATE && !window_frame_is_whole(&expansion->frame))
        return FAIL(
            error, CUBE_ERROR_QUERY,
            "\"%s\" is supported only over whole partitions; leave out the window's ORDER BY and frame",
            request->name);
    return CUBE_OK;
}

static cube_status register_aggregate(void *context, const expr *node, const expr **replacement)
{
    expansion *expansion = context;
    workspace *work = expansion->work;
    if (node->kind != EXPR_CALL || !node->function->aggregate)
        return restore_argument(context, node, replacement);
    window_call call = {.type = node->type,
                        .argument_count = node->argument_count,
                        .frame = expansion->frame,
                        .aggregate = node->function};
    TRY(choose_kind(expansion, node, &call.kind));
    for (size_t i = 0; i < call.argument_count; i++)
        TRY(expr_rewrite(work, node->arguments[i], restore_argument, context, &call.arguments[i]));
    return expansion->registrar(expansion->context, &call, replacement);
}

static cube_status expand_aggregate(expansion *expansion, const expr **bound)
{
    workspace *work = expansion->work;
    const window_request *request = expansion->request;
    const function *known;
    TRY(function_find(request->name, &known, work->error));
    if (!is_aggregate_name(request->name))
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "\"%s\" is no aggregate or window function, and takes no OVER", request->name);
    size_t count = MAX(request->argument_count, request->filter && strcmp(request->name, "count") == 0);
    const expr **stand_ins;
    ALLOCATE(expansion->arguments, work->arena, count);
    ALLOCATE(stand_ins, work->arena, count);
    for (size_t i = 0; i < count; i++) {
        const expr **argument = &expansion->arguments[i];
        *argument = request->argument_count ? request->arguments[i] : request->filter;
        if (i == 0 || known->aggregate != AGGREGATE_QUANTILE)
            TRY(put_on_filter(work, request->filter, argument));
        stand_ins[i] = *argument;
        if ((*argument)->kind != EXPR_CONSTANT)
            TRY(expr_column(work, i, (*argument)->type, &stand_ins[i]));
    }
    TRY(expr_call(work, request->name, request->distinct ? CALL_DISTINCT : 0, stand_ins, count, bound));
    return expr_rewrite(work, *bound, register_aggregate, expansion, bound);
}

cube_status window_bind(workspace *work, const window_request *request, window_registrar registrar,
                        void *context, const expr **bound)
{
    const window_function *function = find_function(request->name);
    window_call call = {.ignores_nulls = request->ignores_nulls};
    if (request->ignores_nulls && (!function || function->type != CUBE_NULL))
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" takes no IGNORE NULLS", request->name);
    TRY(check_frame(work, request, &call.frame));
    if (!function)
        return expand_aggregate(&(expansion){work, request, NULL, call.frame, registrar, context}, bound);
    TRY(resolve_function(work, function, request, &call));
    return registrar(context, &call, bound);
}
