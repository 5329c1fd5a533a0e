#include "exec/window.h"

#include "exec/buckets.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "exec/window_rows.h"
#include "exec/window_totals.h"

/* Whole partitions with their calls computed. */
typedef struct solution {
    frame input;
    const uint32_t *order;
    vector *calls; /* in that order */
} solution;

typedef struct window_scan {
    scan scan;
    pipeline input; /* gives what is carried along, and then the other keys and arguments */
    window window;  /* on the outputs of that */
    buckets buckets;
    solution whole; /* if there are no buckets */
    size_t morsel_rows;
} window_scan;

typedef struct solved_block {
    const solution *solution;
    size_t first_row;
} solved_block;

static cube_status take_steps(window_rows *rows, size_t column_count, solution *solution)
{
    const window *window = rows->window;
    ALLOCATE(solution->calls, rows->kept, window->call_count);
    TRY(window_rows_sort(rows, column_count));
    solution->order = rows->order;
    for (size_t i = 0; i < window->call_count; i++) {
        vector values;
        arena_free(rows->work->arena);
        TRY(runtime_check(rows->work->runtime, rows->work->error));
        TRY(window_compute(rows, &window->calls[i], &values));
        TRY(vector_copy(&values, rows->count, rows->kept, &solution->calls[i]));
    }
    return CUBE_OK;
}

static cube_status solve(workspace *work, const window_scan *scan, solution *solution)
{
    arena scratch = {.budget = work->arena->budget};
    window_rows rows = {&(workspace){&scratch, work->runtime, .error = work->error}, work->arena,
                        &scan->window, .input = solution->input};
    cube_status status = rows.input.rows ? take_steps(&rows, scan->input.output_count, solution) : CUBE_OK;
    arena_free(&scratch);
    return status;
}

static cube_status push_rows(const solution *solution, size_t first_row, size_t end, cursor *cursor)
{
    for (size_t row = first_row; row < end && cursor->blocks_left; row += BATCH_ROWS)
        TRY(cursor_push(cursor, &(solved_block){solution, row}, MIN(end - row, BATCH_ROWS), 0));
    return CUBE_OK;
}

static cube_status read_bucket(workspace *work, const window_scan *scan, size_t bucket, cursor *cursor)
{
    solution solution = {0};
    TRY(buckets_read(&scan->buckets, bucket, work->arena, &solution.input));
    TRY(solve(work, scan, &solution));
    return push_rows(&solution, 0, solution.input.rows, cursor);
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const window_scan *scan = (const window_scan *)base;
    size_t first_row = morsel * scan->morsel_rows;
    if (!scan->buckets.count)
        return push_rows(&scan->whole, first_row, MIN(first_row + scan->morsel_rows, base->rows), cursor);
    arena own = {.budget = cursor->runtime->budget};
    workspace work = {&own, cursor->runtime, .error = cursor->evaluator.error};
    cube_status status = read_bucket(&work, scan, morsel, cursor);
    arena_free(&own);
    return status;
}

static cube_status fetch_column(const scan *base, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    const solved_block *block = cursor->block;
    const solution *solution = block->solution;
    size_t carried = base->column_count - ((const window_scan *)base)->window.call_count;
    if (column >= carried) {
        *values = vector_from(&solution->calls[column - carried], block->first_row);
        return rows ? vector_gather(values, rows, count, &cursor->scratch, values) : CUBE_OK;
    }
    const uint32_t *order = solution->order + block->first_row;
    uint32_t *chosen = NULL;
    if (rows)
        ALLOCATE(chosen, &cursor->scratch, count);
    for (size_t i = 0; rows && i < count; i++)
        chosen[i] = order[rows[i]];
    return vector_gather(&solution->input.columns[column], rows ? chosen : order, count, &cursor->scratch,
                         values);
}

/* Makes `value` an output, and then a column that reads it. */
static cube_status make_output(workspace *work, expr_list *outputs, const expr **value)
{
    size_t position;
    TRY(expr_list_intern(work, outputs, *value, &position));
    return expr_column(work, position, (*value)->type, value);
}

static cube_status plan_keys(workspace *work, const window *given, expr_list *outputs, window *planned)
{
    const expr **partition;
    window_key *order;
    ALLOCATE(partition, work->arena, given->partition_count);
    ALLOCATE(order, work->arena, given->order_count);
    for (size_t i = 0; i < given->partition_count; i++) {
        partition[i] = given->partition[i];
        TRY(make_output(work, outputs, &partition[i]));
    }
    for (size_t i = 0; i < given->order_count; i++) {
        order[i] = given->order[i];
        TRY(make_output(work, outputs, &order[i].value));
    }
    planned->partition = partition;
    planned->order = order;
    return CUBE_OK;
}

static cube_status plan_input(workspace *work, const window *given, window_scan *scan)
{
    expr_list outputs = {0};
    window_call *calls;
    scan->window = *given;
    scan->window.input = &scan->input;
    for (size_t i = 0; i < given->input->output_count; i++)
        TRY(expr_list_append(work, &outputs, given->input->outputs[i]));
    TRY(plan_keys(work, given, &outputs, &scan->window));
    ALLOCATE(calls, work->arena, given->call_count);
    for (size_t i = 0; i < given->call_count; i++) {
        calls[i] = given->calls[i];
        for (size_t j = 0; j < calls[i].argument_count; j++)
            if (calls[i].arguments[j]->kind != EXPR_CONSTANT)
                TRY(make_output(work, &outputs, &calls[i].arguments[j]));
    }
    scan->window.calls = calls;
    scan->input = *given->input;
    return pipeline_set_outputs(work, &scan->input, outputs.items, outputs.count);
}

static cube_status describe_columns(workspace *work, size_t carried, window_scan *scan)
{
    const window *window = &scan->window;
    scan->scan.column_count = carried + window->call_count;
    ALLOCATE(scan->scan.columns, work->arena, scan->scan.column_count);
    for (size_t i = 0; i < carried; i++) {
        scan->scan.columns[i] = scan->input.facts[i];
        scan->scan.columns[i].fleeting = false;
    }
    for (size_t i = 0; i < window->call_count; i++) {
        window_kind kind = window->calls[i].kind;
        column_facts *facts = &scan->scan.columns[carried + i];
        *facts = facts_of_type(window->calls[i].type);
        facts->nullable = kind >= WINDOW_NTILE && kind != WINDOW_COUNT && kind != WINDOW_COUNT_DISTINCT &&
                          kind != WINDOW_MOMENT;
    }
    return CUBE_OK;
}

static cube_status open_buckets(workspace *work, window_scan *scan, size_t count)
{
    const window *window = &scan->window;
    size_t *keys;
    ALLOCATE(keys, work->arena, window->partition_count);
    for (size_t i = 0; i < window->partition_count; i++)
        keys[i] = window->partition[i]->column;
    TRY(buckets_fill(work, &scan->input, keys, window->partition_count, count, &scan->buckets));
    scan->scan.rows = scan->buckets.rows;
    scan->scan.morsel_count = count;
    return CUBE_OK;
}

static cube_status open_whole(workspace *work, window_scan *scan)
{
    TRY(collect_numbered(work, &scan->input, "a window", false, &scan->whole.input));
    scan->scan.rows = scan->whole.input.rows;
    scan->morsel_rows = morsel_rows(work, scan->scan.rows);
    scan->scan.morsel_count = divide_up(scan->scan.rows, scan->morsel_rows);
    return solve(work, scan, &scan->whole);
}

static cube_status open_sorted(workspace *work, const window *window, scan **opened)
{
    static const scan_kind kind = {read_morsel, fetch_column, .sparse_below = 2};
    window_scan *scan;
    ALLOCATE_ZEROED(scan, work->arena, 1);
    scan->scan.kind = &kind;
    *opened = &scan->scan;
    TRY(plan_input(work, window, scan));
    TRY(describe_columns(work, window->input->output_count, scan));
    size_t bucket_count = window->partition_count ? buckets_wanted(scan->input.rows) : 1;
    return bucket_count > 1 ? open_buckets(work, scan, bucket_count) : open_whole(work, scan);
}

static cube_status append_totals(workspace *work, const window *window, const expr **totals, scan **opened)
{
    expr_list outputs = {0};
    pipeline *rows;
    ALLOCATE(rows, work->arena, 1);
    *rows = *window->input;
    for (size_t i = 0; i < rows->output_count + window->call_count; i++)
        TRY(expr_list_append(work, &outputs,
                             i < rows->output_count ? rows->outputs[i] : totals[i - rows->output_count]));
    TRY(pipeline_set_outputs(work, rows, outputs.items, outputs.count));
    return union_scan_open(work, rows, 1, opened);
}

/* Beside calls that need the rows in order, a total is carried along as lag(total, 0). */
static cube_status carry_totals(workspace *work, window mixed, const expr **totals, scan **opened)
{
    const expr *zero;
    window_call *calls;
    TRY(expr_integer(work, 0, &zero));
    ALLOCATE(calls, work->arena, mixed.call_count);
    for (size_t i = 0; i < mixed.call_count; i++)
        calls[i] = totals[i]
                       ? (window_call){WINDOW_LAG, totals[i]->type, {totals[i], zero}, .argument_count = 2}
                       : mixed.calls[i];
    mixed.calls = calls;
    return open_sorted(work, &mixed, opened);
}

cube_status window_scan_open(workspace *work, const window *window, scan **opened)
{
    bool all_are_totals = true;
    bool needs_totals = false;
    for (size_t i = 0; i < window->call_count; i++) {
        all_are_totals &= window_call_is_total(&window->calls[i]);
        needs_totals |= window->calls[i].kind == WINDOW_OTHER_AGGREGATE;
    }
    if (!all_are_totals && !needs_totals)
        return open_sorted(work, window, opened);
    const expr **totals;
    TRY(window_totals(work, window, &totals));
    return all_are_totals ? append_totals(work, window, totals, opened)
                          : carry_totals(work, *window, totals, opened);
}
