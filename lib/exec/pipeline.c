#include "exec/pipeline.h"

#include "expr/lookup.h"

enum {
    PARALLEL_FROM_ROWS = 48 * BATCH_ROWS, /* starting a thread takes as long as fewer do */
    SMALLEST_MORSEL = 4 * BATCH_ROWS,
    LARGEST_MORSEL = 64 * BATCH_ROWS,
    MORSELS_PER_THREAD = 16,
    COMPRESSED_ABOVE = 3, /* one row in this many; fewer are gathered */
    COMPACTED_BELOW = 4   /* restrictions test every row until fewer than one in this many is left */
};

size_t morsel_rows(const workspace *work, size_t rows)
{
    size_t even = round_up(rows / work->runtime->threads / MORSELS_PER_THREAD, BATCH_ROWS);
    return MIN(MAX(even, SMALLEST_MORSEL), LARGEST_MORSEL);
}

cube_status pipeline_open(workspace *work, scan *scan, const expr_list *conditions,
                          const expr *const *outputs, size_t output_count, pipeline *pipeline)
{
    *pipeline = (struct pipeline){.scan = scan};
    TRY(filter_plan(work, conditions, scan->columns, scan->rows, &pipeline->filter));
    pipeline->rows = (size_t)((double)scan->rows * pipeline->filter.share);
    if (scan->kind->restrict_to)
        TRY(scan->kind->restrict_to(scan, work, &pipeline->filter));
    pipeline->rows = MIN(pipeline->rows, scan->rows);
    TRY(filter_narrow_facts(work, &pipeline->filter, scan->columns, scan->column_count, &pipeline->columns));
    return pipeline_set_outputs(work, pipeline, outputs, output_count);
}

cube_status pipeline_set_outputs(workspace *work, pipeline *pipeline, const expr *const *outputs,
                                 size_t output_count)
{
    const column_facts *columns = pipeline->columns;
    pipeline->output_count = output_count;
    ALLOCATE_ZEROED(pipeline->outputs, work->arena, output_count);
    ALLOCATE(pipeline->facts, work->arena, output_count);
    for (size_t i = 0; i < output_count; i++) {
        if (!outputs[i])
            continue;
        const expr *output = outputs[i];
        /* So count(x) shares the lane of count(*) where it can. */
        if (expr_is_call(output, "is present") && !expr_facts(output->arguments[0], columns).nullable)
            TRY(expr_integer(work, 1, &output));
        TRY(expr_use_tables(work, output, columns, pipeline->rows, &pipeline->outputs[i]));
        pipeline->facts[i] = expr_facts(pipeline->outputs[i], columns);
    }
    return CUBE_OK;
}

cube_status pipeline_add_condition(workspace *work, pipeline *pipeline, const expr *condition)
{
    expr_list earlier = pipeline->filter.others;
    expr_list *others = &pipeline->filter.others;
    ALLOCATE(others->items, work->arena, ++others->count);
    for (size_t i = 0; i < earlier.count; i++)
        others->items[i] = earlier.items[i];
    return expr_use_tables(work, condition, pipeline->columns, pipeline->rows, &others->items[earlier.count]);
}

static cube_status read_column(evaluator *evaluator, size_t column, vector *values)
{
    cursor *cursor = (struct cursor *)evaluator;
    const scan *scan = cursor->pipeline->scan;
    size_t count = evaluator->count;
    read_ahead_fetch(&cursor->ahead, READ_AHEAD_BURST);
    if (!cursor->wholes[column]) {
        if (cursor->rows && scan->kind->sparse_below && count * scan->kind->sparse_below < cursor->block_rows)
            return scan->kind->fetch(scan, cursor, column, cursor->rows, count, values);
        vector *whole;
        ALLOCATE(whole, &cursor->scratch, 1);
        TRY(scan->kind->fetch(scan, cursor, column, NULL, cursor->block_rows, whole));
        cursor->wholes[column] = whole;
    }
    *values = *cursor->wholes[column];
    read_ahead_fetch(&cursor->ahead, READ_AHEAD_BURST);
    if (cursor->rows && cursor->truths && count > cursor->block_rows / COMPRESSED_ABOVE)
        return vector_compress(values, cursor->truths, cursor->block_rows, &cursor->scratch, values);
    return cursor->rows ? vector_gather(values, cursor->rows, count, &cursor->scratch, values) : CUBE_OK;
}

static cube_status read_nulls(evaluator *evaluator, size_t column, const uint8_t **nulls)
{
    cursor *cursor = (struct cursor *)evaluator;
    const scan *scan = cursor->pipeline->scan;
    if (cursor->wholes[column])
        TRY(vector_nulls(cursor->wholes[column], cursor->block_rows, &cursor->scratch, nulls));
    else
        TRY(scan->kind->fetch_nulls(scan, cursor, column, nulls));
    if (!*nulls || !cursor->rows)
        return CUBE_OK;
    uint8_t *selected;
    ALLOCATE(selected, &cursor->scratch, cursor->block_rows);
    if (cursor->truths)
        kernels()->compress_flags(*nulls, cursor->truths, cursor->block_rows, selected);
    else
        (void)kernels()->gather_flags(*nulls, cursor->rows, evaluator->count, selected);
    *nulls = selected;
    return CUBE_OK;
}

/* Leaves the selection as it is, and sets `kept`, unless fewer than `fewer_than` rows pass. */
static cube_status select_if_few(cursor *cursor, const uint8_t *truths, size_t fewer_than, bool *kept)
{
    uint32_t *rows;
    ALLOCATE(rows, &cursor->scratch, cursor->evaluator.count);
    size_t count = kernels()->select_true(truths, cursor->evaluator.count, rows);
    *kept = count >= fewer_than;
    if (*kept)
        return CUBE_OK;
    evaluator_advance(&cursor->evaluator, count);
    const scan *scan = cursor->pipeline->scan;
    bool shrunk = false;
    if (scan->kind->shrink && !cursor->rows && count)
        TRY(scan->kind->shrink(cursor, truths, &shrunk));
    if (shrunk) {
        cursor->block_rows = count;
        memset(cursor->wholes, 0, scan->column_count * sizeof(const vector *));
        return CUBE_OK;
    }
    for (size_t i = 0; cursor->rows && i < count; i++)
        rows[i] = cursor->rows[rows[i]];
    cursor->truths = cursor->rows ? NULL : truths;
    cursor->rows = rows;
    return CUBE_OK;
}

cube_status cursor_select(cursor *cursor, const uint8_t *truths)
{
    bool kept;
    return select_if_few(cursor, truths, cursor->evaluator.count, &kept);
}

static cube_status apply_restrictions(cursor *cursor, uint64_t settled)
{
    const filter *filter = &cursor->pipeline->filter;
    evaluator *evaluator = &cursor->evaluator;
    uint8_t *pending = NULL;
    for (size_t i = 0; i < filter->restriction_count && evaluator->count; i++) {
        if (i < 64 && settled >> i & 1)
            continue;
        vector values;
        uint8_t *truths;
        TRY(read_column(evaluator, filter->restrictions[i].column, &values));
        ALLOCATE(truths, &cursor->scratch, evaluator->count);
        restriction_test(&filter->restrictions[i], &values, evaluator->count, truths);
        if (pending)
            kernels()->combine_truths(false, truths, pending, evaluator->count);
        bool is_last = i + 1 == filter->restriction_count;
        bool kept;
        TRY(select_if_few(cursor, truths, is_last ? evaluator->count : evaluator->count / COMPACTED_BELOW + 1,
                          &kept));
        pending = kept && !is_last ? truths : NULL;
    }
    return pending ? cursor_select(cursor, pending) : CUBE_OK;
}

/* A condition that fails is tried again on the rows that the rest leave. So they guard it in any order,
 * whichever of them became restrictions. */
static cube_status apply_others(cursor *cursor)
{
    const expr_list *others = &cursor->pipeline->filter.others;
    evaluator *evaluator = &cursor->evaluator;
    for (;;) {
        size_t count_before = evaluator->count;
        const expr *failed = NULL;
        uint8_t *truths;
        for (size_t i = 0; i < others->count && evaluator->count; i++) {
            cube_status status = expr_test(others->items[i], evaluator, &truths);
            if (status == CUBE_ERROR_QUERY)
                failed = failed ? failed : others->items[i];
            else
                TRY(status == CUBE_OK ? cursor_select(cursor, truths) : status);
        }
        if (!failed || !evaluator->count)
            return CUBE_OK;
        if (evaluator->count == count_before)
            TRY(expr_test(failed, evaluator, &truths)); /* fails again, with its own message */
    }
}

cube_status cursor_push(cursor *cursor, const void *block, size_t rows, uint64_t settled)
{
    const pipeline *pipeline = cursor->pipeline;
    evaluator *evaluator = &cursor->evaluator;
    cursor->block = block;
    cursor->block_rows = rows;
    cursor->rows = NULL;
    cursor->blocks_left--;
    evaluator_advance(evaluator, rows);
    ALLOCATE_ZEROED(cursor->wholes, &cursor->scratch, pipeline->scan->column_count);
    TRY(apply_restrictions(cursor, settled));
    TRY(apply_others(cursor));
    if (evaluator->count)
        TRY(cursor->consume(cursor->context, cursor));
    read_ahead_finish(&cursor->ahead);
    arena_reset(&cursor->scratch);
    return CUBE_OK;
}

const int32_t *cursor_halves(cursor *cursor, const expr *output)
{
    const scan *scan = cursor->pipeline->scan;
    bool may_lend = output->kind == EXPR_COLUMN && scan->kind->lend_halves && !cursor->rows;
    return may_lend ? scan->kind->lend_halves(scan, cursor, output->column) : NULL;
}

cube_status cursor_outputs(cursor *cursor, bool decoded, vector **outputs)
{
    const pipeline *pipeline = cursor->pipeline;
    ALLOCATE(*outputs, &cursor->scratch, pipeline->output_count);
    for (size_t i = 0; i < pipeline->output_count; i++)
        TRY((decoded ? expr_evaluate : expr_evaluate_coded)(pipeline->outputs[i], &cursor->evaluator,
                                                            &(*outputs)[i]));
    return CUBE_OK;
}

typedef struct run {
    const pipeline *pipeline;
    runtime *runtime;
    consumer consume;
    void *context;
    size_t first_morsel;
    size_t sample_count; /* 0 to run all */
    arena *scratches;    /* of each worker */
} run;

static cube_status run_morsel(void *context, size_t item, unsigned worker, cube_error *error)
{
    const run *run = context;
    const scan *scan = run->pipeline->scan;
    cursor cursor;
    cursor.pipeline = run->pipeline;
    cursor.runtime = run->runtime;
    cursor.consume = run->consume;
    cursor.context = run->context;
    cursor.worker = worker;
    cursor.ahead.count = 0;
    cursor.morsel = run->sample_count > 1 ? item * (scan->morsel_count - 1) / (run->sample_count - 1)
                                          : run->first_morsel + item;
    cursor.blocks_left = run->sample_count ? 1 : SIZE_MAX;
    cursor.scratch = run->scratches[worker];
    cursor.scratch.budget = run->runtime->budget;
    evaluator_start(&cursor.evaluator, &cursor.scratch, error, read_column);
    cursor.evaluator.runtime = run->runtime;
    cursor.evaluator.read_nulls = scan->kind->fetch_nulls ? read_nulls : NULL;
    cube_status status = scan->kind->read(scan, cursor.morsel, &cursor);
    run->scratches[worker] = cursor.scratch;
    return status;
}

unsigned pipeline_workers(const workspace *work, const pipeline *pipeline)
{
    return pipeline->scan->rows < PARALLEL_FROM_ROWS ? 1 : work->runtime->threads;
}

static cube_status run_morsels(workspace *work, run *run, size_t count, unsigned workers)
{
    if (work->dry || run->pipeline->filter.passes_nothing)
        return CUBE_OK;
    ALLOCATE_ZEROED(run->scratches, work->arena, workers);
    cube_status status =
        (workers > 1 ? parallel_for : serial_for)(work->runtime, count, run_morsel, run, work->error);
    for (size_t i = 0; i < workers; i++)
        arena_free(&run->scratches[i]);
    return status;
}

cube_status pipeline_run_from(workspace *work, const pipeline *pipeline, size_t morsel, consumer consume,
                              void *context)
{
    run run = {pipeline, work->runtime, consume, context, .first_morsel = morsel};
    return run_morsels(work, &run, pipeline->scan->morsel_count - morsel, pipeline_workers(work, pipeline));
}

cube_status pipeline_run(workspace *work, const pipeline *pipeline, consumer consume, void *context)
{
    return pipeline_run_from(work, pipeline, 0, consume, context);
}

static cube_status discard_outputs(void *context, cursor *cursor)
{
    (void)context;
    vector *outputs;
    return cursor_outputs(cursor, false, &outputs);
}

cube_status pipeline_try(workspace *work, const pipeline *pipeline, size_t first, size_t count)
{
    struct pipeline some = *pipeline;
    some.outputs += first;
    some.facts += first;
    some.output_count = count;
    return pipeline_run(work, &some, discard_outputs, NULL);
}

cube_status pipeline_run_sample(workspace *work, const pipeline *pipeline, size_t count, consumer consume,
                                void *context)
{
    run run = {pipeline, work->runtime, consume, context,
               .sample_count = MIN(count, pipeline->scan->morsel_count)};
    return run_morsels(work, &run, run.sample_count, 1);
}

cube_status pipeline_run_morsel(runtime *runtime, const pipeline *pipeline, size_t morsel, consumer consume,
                                void *context, cube_error *error)
{
    if (pipeline->filter.passes_nothing)
        return CUBE_OK;
    arena scratch = {0};
    run run = {pipeline, runtime, consume, context, .scratches = &scratch};
    cube_status status = run_morsel(&run, morsel, 0, error);
    arena_free(&scratch);
    return status;
}
