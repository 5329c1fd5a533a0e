#include "exec/scans.h"

typedef struct union_scan {
    scan scan;
    const pipeline *inputs;
    size_t input_count;
    size_t *ends; /* of each input's morsels */
} union_scan;

static cube_status pass_on(void *context, cursor *input)
{
    cursor *out = context;
    TRY(cursor_push(out, input, input->evaluator.count, 0));
    if (!out->blocks_left)
        input->blocks_left = 0;
    return CUBE_OK;
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const union_scan *scan = (const union_scan *)base;
    size_t input = 0;
    for (size_t end = scan->input_count - 1; input < end;) {
        size_t middle = (input + end) / 2;
        if (scan->ends[middle] > morsel)
            end = middle;
        else
            input = middle + 1;
    }
    return pipeline_run_morsel(cursor->runtime, &scan->inputs[input],
                               morsel - (input ? scan->ends[input - 1] : 0), pass_on, cursor,
                               cursor->evaluator.error);
}

static cube_status fetch_column(const scan *scan, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    (void)rows;
    (void)count;
    struct cursor *input = (struct cursor *)cursor->block;
    return (scan->columns[column].dictionary ? expr_evaluate_coded : expr_evaluate)(
        input->pipeline->outputs[column], &input->evaluator, values);
}

cube_status union_scan_open(workspace *work, const pipeline *inputs, size_t count, scan **opened)
{
    static const scan_kind kind = {read_morsel, .fetch = fetch_column};
    union_scan *own;
    ALLOCATE(own, work->arena, 1);
    *own = (union_scan){{&kind, .column_count = inputs->output_count}, inputs, .input_count = count};
    ALLOCATE(own->ends, work->arena, count);
    ALLOCATE(own->scan.columns, work->arena, inputs->output_count);
    scan *scan = *opened = &own->scan;
    for (size_t i = 0; i < count; i++) {
        scan->rows = MIN(scan->rows + inputs[i].scan->rows, MOST_GUESSED_ROWS);
        own->ends[i] = scan->morsel_count += inputs[i].scan->morsel_count;
        for (size_t c = 0; c < scan->column_count; c++)
            scan->columns[c] = i ? facts_join(&scan->columns[c], &inputs[i].facts[c]) : inputs->facts[c];
    }
    return CUBE_OK;
}
