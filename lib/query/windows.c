#include "query/windows.h"

#include "exec/window_leaders.h"
#include "expr/comparison.h"

enum {
    MOST_STACKED_WINDOWS = 8,
    MOST_WINDOWS = 512 /* each carries along the results of all those before it */
};

static const function window_function = {"window", .nulls = NULL_SOMETIMES};

/* The subject of a window function. The expressions in it are stale; those of the node count. */
typedef struct window_use {
    window_call call;
    size_t partition_count;
    const window_key *order;
    size_t order_count;
} window_use;

bool is_window(const void *context, const expr *node)
{
    (void)context;
    return node->function == &window_function;
}

static expr_list keys_of(const expr *node)
{
    size_t first = ((const window_use *)node->subject)->call.argument_count;
    return list_of(node->arguments + first, node->argument_count - first);
}

static bool share_window(const expr *a, const expr *b)
{
    const window_use *uses[] = {a->subject, b->subject};
    expr_list keys[] = {keys_of(a), keys_of(b)};
    bool same = keys[0].count == keys[1].count && uses[0]->order_count == uses[1]->order_count;
    for (size_t i = 0; same && i < keys[0].count; i++)
        same = expr_equal(keys[0].items[i], keys[1].items[i]);
    for (size_t i = 0; same && i < uses[0]->order_count; i++)
        same = uses[0]->order[i].descending == uses[1]->order[i].descending &&
               uses[0]->order[i].nulls_first == uses[1]->order[i].nulls_first;
    return same;
}

/* A window, while its calls are bound. */
typedef struct registry {
    workspace *work;
    expr_list *windows;
    expr_list partition;
    window_key *order;
    size_t order_count;
} registry;

static cube_status register_call(void *context, const window_call *call, const expr **values)
{
    const registry *own = context;
    workspace *work = own->work;
    window_use *use;
    expr_list arguments = {0};
    ALLOCATE(use, work->arena, 1);
    *use = (window_use){*call, own->partition.count, own->order, own->order_count};
    TRY(list_extend(work, &arguments, list_of(call->arguments, call->argument_count)));
    TRY(list_extend(work, &arguments, own->partition));
    for (size_t i = 0; i < own->order_count; i++)
        TRY(expr_list_append(work, &arguments, own->order[i].value));
    if (list_any(arguments, is_window, NULL))
        return FAIL(work->error, CUBE_ERROR_QUERY, "a window function cannot stand inside another");
    if (own->windows->count == MAX_LIST_LENGTH || arguments.count > MAX_LIST_LENGTH)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "the query passes the limit of %d window functions, or keys of one", MAX_LIST_LENGTH);
    TRY(tree_make(work, &window_function, call->type, use, arguments, values));
    for (size_t i = 0; i < own->windows->count; i++) {
        const expr *earlier = own->windows->items[i];
        if (window_call_equal(&((const window_use *)earlier->subject)->call, call) &&
            share_window(earlier, *values)) {
            *values = earlier;
            return CUBE_OK;
        }
    }
    return expr_list_append(work, own->windows, *values);
}

/* Fills in what the window takes from the one that it names, which must be among the first `count`. */
static cube_status resolve_base(const ast_select *select, size_t count, ast_window *window, cube_error *error)
{
    if (!window->base)
        return CUBE_OK;
    while (count && !name_equal(select->windows[count - 1].name, window->base))
        count--;
    if (count == 0)
        return FAIL(error, CUBE_ERROR_QUERY, "there is no window \"%s\"", window->base);
    ast_window base = select->windows[count - 1];
    TRY(resolve_base(select, count - 1, &base, error));
    if ((window->partition && base.partition) || (window->orders && base.orders) ||
        (window->frame && base.frame))
        return FAIL(error, CUBE_ERROR_QUERY, "the window \"%s\" has that clause already", window->base);
    window->partition = window->partition ? window->partition : base.partition;
    window->orders = window->orders ? window->orders : base.orders;
    window->order_count += base.order_count;
    if (base.frame) {
        window->frame = base.frame;
        memcpy(window->edges, base.edges, sizeof base.edges);
    }
    return CUBE_OK;
}

static cube_status bind_edge(binder *binder, const ast_edge *written, window_edge *edge)
{
    const ast *offset = written->offset;
    *edge = (window_edge){.kind = (edge_kind)(EDGE_CURRENT_ROW + written->direction * (offset ? 1 : 2))};
    if (offset && offset->kind == AST_INTERVAL) {
        edge->unit = offset->name;
        offset = offset->arguments[0];
    }
    return offset ? bind_expression(binder, offset, &edge->offset) : CUBE_OK;
}

static cube_status bind_window(binder *binder, const ast_window *written, registry *window,
                               window_frame *frame)
{
    if (written->partition) {
        window->partition.count = written->partition->argument_count;
        TRY(bind_arguments(binder, written->partition, &window->partition.items));
    }
    ALLOCATE(window->order, binder->work->arena, window->order_count = written->order_count);
    for (size_t i = 0; i < written->order_count; i++) {
        const ast_order *order = &written->orders[i];
        window->order[i] = (window_key){NULL, order->descending, order->nulls_first};
        TRY(bind_expression(binder, order->expression, &window->order[i].value));
    }
    *frame = WINDOW_DEFAULT_FRAME;
    if (!written->frame)
        return CUBE_OK;
    frame->measure = written->frame == AST_FRAME_ROWS    ? WINDOW_ROWS
                     : written->frame == AST_FRAME_RANGE ? WINDOW_RANGE
                                                         : WINDOW_GROUPS;
    TRY(bind_edge(binder, &written->edges[0], &frame->start));
    return bind_edge(binder, &written->edges[1], &frame->end);
}

cube_status window_bind_call(binder *binder, const ast_select *select, const ast *call, expr_list *windows,
                             const expr **bound)
{
    workspace *work = binder->work;
    ast_window written = *call->window;
    registry window = {work, .windows = windows};
    const expr **arguments;
    TRY(bind_point_at(binder, call, resolve_base(select, select->window_count, &written, work->error)));
    TRY(bind_arguments(binder, call, &arguments));
    window_request request = {call->name, arguments, call->argument_count, call->distinct,
                              .ignores_nulls = call->ignores_nulls};
    if (call->filter) {
        TRY(bind_expression(binder, call->filter, &request.filter));
        TRY(bind_as_condition(binder, call->filter, &request.filter));
    }
    TRY(bind_window(binder, &written, &window, &request.frame));
    request.order = window.order;
    request.order_count = window.order_count;
    return bind_point_at(binder, call, window_bind(work, &request, register_call, &window, bound));
}

cube_status window_number_rows(workspace *work, block *select, const expr **number)
{
    registry window = {work, &select->windows, .order_count = select->order_values.count};
    ALLOCATE(window.order, work->arena, window.order_count);
    for (size_t i = 0; i < window.order_count; i++)
        window.order[i] = (window_key){select->order_values.items[i], select->orders[i]->descending,
                                       select->orders[i]->nulls_first};
    window_request request = {"row_number", .order = window.order, .order_count = window.order_count,
                              .frame = WINDOW_DEFAULT_FRAME};
    return window_bind(work, &request, register_call, &window, number);
}

static cube_status describe_window(workspace *work, const stream *rows, expr_list nodes, expr_list partition,
                                   window *described)
{
    const window_use *use = nodes.items[0]->subject;
    expr_list keys = {0};
    window_key *order;
    window_call *calls;
    TRY(list_extend(work, &keys, partition));
    TRY(list_extend(work, &keys, keys_of(nodes.items[0])));
    TRY(stream_translate(work, rows, &keys));
    ALLOCATE(order, work->arena, use->order_count);
    ALLOCATE(calls, work->arena, nodes.count);
    *described = (window){NULL,  keys.items, keys.count - use->order_count, order, use->order_count,
                          calls, nodes.count};
    for (size_t i = 0; i < use->order_count; i++) {
        order[i] = use->order[i];
        order[i].value = keys.items[described->partition_count + i];
    }
    for (size_t i = 0; i < nodes.count; i++) {
        calls[i] = ((const window_use *)nodes.items[i]->subject)->call;
        expr_list arguments = list_of(nodes.items[i]->arguments, calls[i].argument_count);
        TRY(stream_translate(work, rows, &arguments));
        for (size_t a = 0; a < arguments.count; a++)
            calls[i].arguments[a] = arguments.items[a];
    }
    return CUBE_OK;
}

/* The greatest row_number or rank that the conditions let pass, or SIZE_MAX. */
static size_t count_wanted(const expr *node, expr_list conditions)
{
    window_kind kind = ((const window_use *)node->subject)->call.kind;
    size_t wanted = SIZE_MAX;
    for (size_t i = 0; (kind == WINDOW_ROW_NUMBER || kind == WINDOW_RANK) && i < conditions.count; i++) {
        const expr *compared = compared_with_constant(conditions.items[i]);
        bounds range;
        if (compared && expr_equal(compared, node) && comparison_range(conditions.items[i], NULL, &range))
            wanted = MIN(wanted, (size_t)MAX(range.max, 1));
    }
    return wanted;
}

/* Computes the nodes, which share a window, and carries along what else the trees above will need. */
static cube_status open_window(query *query, expr_list nodes, expr_list partition, expr_list above,
                               size_t wanted, stream *rows)
{
    workspace *work = &query->work;
    window window;
    stream both = {0};
    expr_list needed = {0};
    expr_list carried = {0};
    TRY(describe_window(work, rows, nodes, partition, &window));
    TRY(list_extend(work, &both.meanings, nodes));
    TRY(list_extend(work, &both.meanings, rows->meanings));
    TRY(stream_needs(work, &both, above, &needed));
    for (size_t i = 0; i < needed.count; i++)
        if (!list_has(&nodes, needed.items[i]))
            TRY(expr_list_append(work, &carried, needed.items[i]));
    TRY(stream_project(work, rows, carried));
    EXPLAIN(query, "Compute %zu window function%s", nodes.count, nodes.count == 1 ? "" : "s");
    scan *scan;
    window.input = &rows->rows;
    if (wanted < BATCH_ROWS)
        TRY(window_keep_leaders(work, &window, wanted, &rows->rows));
    TRY(window_scan_open(work, &window, &scan));
    TRY(list_extend(work, &carried, nodes));
    return stream_open(work, scan, carried, rows);
}

static cube_status check_window_count(expr_list nodes, cube_error *error)
{
    size_t count = 0;
    for (size_t i = 0; nodes.count > MOST_WINDOWS && i < nodes.count && count <= MOST_WINDOWS; i++) {
        size_t first = 0;
        while (!share_window(nodes.items[first], nodes.items[i]))
            first++;
        count += first == i;
    }
    return count <= MOST_WINDOWS ? CUBE_OK
                                 : FAIL(error, CUBE_ERROR_QUERY,
                                        "the query passes the limit of %d different windows", MOST_WINDOWS);
}

cube_status windows_open(query *query, expr_list trees, expr_list conditions, expr_list partition,
                         stream *rows)
{
    workspace *work = &query->work;
    expr_list pending = {0};
    TRY(list_parts(work, trees, is_window, NULL, &pending));
    TRY(check_window_count(pending, work->error));
    /* Any other call would need the rows that are left out. */
    size_t wanted = pending.count == 1 ? count_wanted(pending.items[0], conditions) : SIZE_MAX;
    for (size_t stacked = 1; pending.count; stacked++) {
        expr_list lists[2] = {{0}}; /* for later, and for now */
        expr_list above = {0};
        for (size_t i = 0; i < pending.count; i++)
            TRY(expr_list_append(work, &lists[share_window(pending.items[0], pending.items[i])],
                                 pending.items[i]));
        pending = lists[0];
        TRY(list_extend(work, &above, trees));
        if (pending.count)
            TRY(list_extend(work, &above, partition));
        TRY(open_window(query, lists[1], partition, above, wanted, rows));
        /* Each scan reads the one before it through the stack. */
        if (stacked % MOST_STACKED_WINDOWS == 0)
            TRY(stream_hold(work, rows));
    }
    return CUBE_OK;
}
