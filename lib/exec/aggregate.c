#include "exec/aggregate.h"

#include "exec/collect.h"
#include "exec/grouping.h"
#include "exec/quantiles.h"

enum {
    SAMPLED_FROM_ROWS = 8 * BATCH_ROWS,
    ROWS_PER_SAMPLED_BLOCK = 32 * BATCH_ROWS,
    MOST_SAMPLED_BLOCKS = 16,
    JUDGED_AFTER_ROWS = 64 * BATCH_ROWS
};

typedef struct aggregate_scan {
    scan scan;
    aggregation aggregation;
    lanes lanes;
    grouping fitting;
    grouping misfitting; /* has no workers unless the other's layout is a guess */
    size_t input;        /* that is being read */
    atomic_bool guessed_badly;
    atomic_bool starts_again;
} aggregate_scan;

/* Stops the run. The status goes no further than run_until_it_fits. */
static cube_status start_again(aggregate_scan *scan)
{
    scan->starts_again = true;
    return CUBE_CANCELLED;
}

static cube_status add_to(grouping *grouping, size_t input, cursor *cursor, const int64_t **words,
                          size_t count)
{
    grouping->workers[cursor->worker].rows += count;
    return count ? grouping->strategy->add(grouping, input, cursor, words, count) : CUBE_OK;
}

static cube_status pick_words(const lanes *lanes, const int64_t *const *words, size_t word_count,
                              const uint32_t *rows, size_t count, arena *scratch, const int64_t **picked)
{
    for (size_t w = 0; w < word_count; w++) {
        vector column = {.words = words[w]};
        if (words[w] && words[w] != lanes->ones)
            TRY(vector_gather(&column, rows, count, scratch, &column));
        picked[w] = column.words;
    }
    return CUBE_OK;
}

static cube_status add_misfits(aggregate_scan *scan, cursor *cursor, const int64_t *const *inputs,
                               const uint8_t *misfits)
{
    grouping *grouping = &scan->misfitting;
    arena *scratch = &cursor->scratch;
    uint32_t *rows;
    size_t count;
    const int64_t **words;
    key_values *keys;
    TRY(grouping_keys(&scan->fitting, cursor, false, &keys));
    TRY(flags_select(misfits, true, cursor->evaluator.count, scratch, &rows, &count));
    ALLOCATE(words, scratch, grouping_words(grouping));
    for (size_t i = 0; i < grouping->layout.count; i++)
        TRY(vector_gather(&keys[i].vector, rows, count, scratch, &keys[i].vector));
    TRY(key_layout_pack(&grouping->layout, keys, count, scratch, words, &misfits));
    TRY(pick_words(&scan->lanes, inputs, scan->lanes.count, rows, count, scratch,
                   words + grouping->layout.words));
    TRY(add_to(grouping, scan->input, cursor, words, count));
    /* A guess that fails early and often is not worth going on with. */
    size_t missed = grouping->workers[cursor->worker].rows;
    size_t seen = missed + scan->fitting.workers[cursor->worker].rows;
    if (seen < JUDGED_AFTER_ROWS || missed < seen / 2 ||
        seen * grouping->worker_count > scan->fitting.expected_rows / 4)
        return CUBE_OK;
    scan->guessed_badly = true;
    return start_again(scan);
}

static cube_status add_batch(void *context, cursor *cursor)
{
    aggregate_scan *scan = context;
    grouping *grouping = &scan->fitting;
    group_worker *worker = &grouping->workers[cursor->worker];
    arena *scratch = &cursor->scratch;
    size_t count = cursor->evaluator.count;
    const int64_t **words;
    ALLOCATE(words, scratch, grouping_words(grouping));
    key_values *keys;
    const uint8_t *misfits;
    TRY(grouping_keys(grouping, cursor, true, &keys));
    TRY(key_layout_pack(&grouping->layout, keys, count, scratch, words, &misfits));
    /* No worker's share of a sum may overflow, even if every worker's is as large. */
    worker->rows_summed += count;
    size_t rows = worker->rows_summed * grouping->worker_count;
    const int64_t **inputs = words + grouping->layout.words;
    bool fits = true;
    worker->halves = 0;
    uint64_t *halves = grouping->takes_halves && !misfits ? &worker->halves : NULL;
    TRY(lanes_evaluate(&scan->lanes, scan->input, cursor, MAX(rows, scan->lanes.rows), inputs, halves,
                       &fits));
    if (!fits)
        return start_again(scan);
    if (misfits) {
        uint32_t *fitting;
        TRY(add_misfits(scan, cursor, inputs, misfits));
        TRY(flags_select(misfits, false, count, scratch, &fitting, &count));
        TRY(pick_words(&scan->lanes, words, grouping_words(grouping), fitting, count, scratch, words));
    }
    return add_to(grouping, scan->input, cursor, words, count);
}

static cube_status start_grouping(workspace *work, aggregate_scan *scan, const frame *sample,
                                  grouping *grouping)
{
    const aggregation *aggregation = &scan->aggregation;
    *grouping = (struct grouping){&hashed_strategy, aggregation, .lanes = &scan->lanes, .worker_count = 1};
    for (size_t i = 0; i < aggregation->input_count; i++) {
        grouping->expected_rows += aggregation->inputs[i].rows;
        grouping->worker_count = MAX(grouping->worker_count, pipeline_workers(work, &aggregation->inputs[i]));
    }
    group_worker *workers;
    ALLOCATE(workers, work->arena, grouping->worker_count);
    for (size_t i = 0; i < grouping->worker_count; i++)
        workers[i] = (group_worker){.arena.budget = work->runtime->budget};
    grouping->workers = workers;
    return key_layout_make(work, scan->scan.columns, aggregation->key_count, sample, &grouping->layout);
}

/* With `keeper`, the groups stay, and last as long as it does. */
static void end_grouping(grouping *grouping, arena *keeper)
{
    for (size_t i = 0; grouping->workers && i < grouping->worker_count; i++) {
        group_worker *worker = &grouping->workers[i];
        key_table_freeze(&worker->table, &worker->arena);
        if (keeper)
            arena_adopt(keeper, &worker->arena);
        arena_free(&worker->arena);
    }
}

static cube_status run_once(workspace *work, aggregate_scan *scan, const frame *sample)
{
    grouping *fitting = &scan->fitting;
    TRY(start_grouping(work, scan, sample, fitting));
    if (sample)
        TRY(start_grouping(work, scan, NULL, &scan->misfitting));
    if (!scan->aggregation.in_runs && bitmap_suits(fitting))
        fitting->strategy = &bitmap_strategy;
    else if (!has_quantiles(&scan->aggregation) && dense_suits(fitting, scan->aggregation.in_runs))
        fitting->strategy = &dense_strategy;
    else if (scan->aggregation.in_runs)
        fitting->strategy = &runs_strategy;
    TRY(fitting->strategy->start(fitting, work));
    if (sample)
        TRY(hashed_strategy.start(&scan->misfitting, work));
    for (scan->input = 0; fitting->strategy->add && scan->input < scan->aggregation.input_count;
         scan->input++)
        TRY(pipeline_run(work, &scan->aggregation.inputs[scan->input], add_batch, scan));
    TRY(fitting->strategy->finish(fitting, work));
    return sample ? hashed_strategy.finish(&scan->misfitting, work) : CUBE_OK;
}

static cube_status run_until_it_fits(workspace *work, aggregate_scan *scan, const frame *sample)
{
    for (;;) {
        scan->fitting = scan->misfitting = (grouping){0};
        scan->starts_again = false;
        cube_status status = run_once(work, scan, scan->guessed_badly ? NULL : sample);
        end_grouping(&scan->fitting, status == CUBE_OK ? work->arena : NULL);
        end_grouping(&scan->misfitting, status == CUBE_OK ? work->arena : NULL);
        if (!scan->starts_again)
            return status;
    }
}

/* Leaves `sample` NULL if none would help. */
static cube_status sample_keys(workspace *work, const aggregate_scan *scan, frame **sample)
{
    const aggregation *aggregation = &scan->aggregation;
    bool helps = false;
    for (size_t i = 0; i < aggregation->key_count; i++)
        helps |= key_needs_sample(&scan->scan.columns[i]);
    *sample = NULL;
    if (!helps || aggregation->inputs->scan->rows < SAMPLED_FROM_ROWS)
        return CUBE_OK;
    pipeline keys = aggregation->inputs[0];
    keys.output_count = aggregation->key_count;
    ALLOCATE(*sample, work->arena, 1);
    return collect_sample(work, &keys, MIN(keys.scan->rows / ROWS_PER_SAMPLED_BLOCK + 2, MOST_SAMPLED_BLOCKS),
                          *sample);
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const aggregate_scan *scan = (const aggregate_scan *)base;
    size_t fitting = scan->fitting.morsel_count;
    const grouping *grouping = morsel < fitting ? &scan->fitting : &scan->misfitting;
    return grouping->strategy->read(grouping, morsel < fitting ? morsel : morsel - fitting, cursor);
}

static cube_status fetch_column(const scan *scan, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    (void)rows;
    const group_block *block = cursor->block;
    const key_layout *layout = &block->grouping->layout;
    if (column < layout->count)
        return key_layout_unpack(layout, column, block->words, count, &cursor->scratch, values);
    return lanes_result(block->grouping->lanes, column - layout->count, scan->columns[column].type,
                        block->words + layout->words, count, &cursor->evaluator, values);
}

static void describe_groups(aggregate_scan *scan)
{
    const aggregation *aggregation = &scan->aggregation;
    column_facts *columns = scan->scan.columns;
    for (size_t i = 0; i < aggregation->key_count; i++) {
        if (scan->misfitting.most_groups == 0)
            columns[i] = scan->fitting.layout.parts[i].facts;
        columns[i].fleeting = false;
    }
    for (size_t i = 0; i < aggregation->call_count; i++)
        columns[aggregation->key_count + i] = lanes_result_facts(&scan->lanes, i, aggregation->calls[i].type);
    scan->scan.rows = scan->fitting.most_groups + scan->misfitting.most_groups;
    scan->scan.morsel_count = scan->fitting.morsel_count + scan->misfitting.morsel_count;
}

cube_status aggregate(workspace *work, const aggregation *aggregation, scan **groups)
{
    static const scan_kind kind = {read_morsel, .fetch = fetch_column};
    aggregate_scan *scan;
    ALLOCATE_ZEROED(scan, work->arena, 1);
    scan->aggregation = *aggregation;
    scan->scan = (struct scan){&kind, .column_count = aggregation->key_count + aggregation->call_count};
    ALLOCATE(scan->scan.columns, work->arena, scan->scan.column_count);
    for (size_t key = 0; key < aggregation->key_count; key++) {
        scan->scan.columns[key] = aggregation->inputs[0].facts[key];
        for (size_t i = 1; i < aggregation->input_count; i++)
            scan->scan.columns[key] =
                facts_join(&scan->scan.columns[key], &aggregation->inputs[i].facts[key]);
    }
    frame *sample;
    TRY(lanes_plan(work, aggregation, &scan->lanes));
    TRY(sample_keys(work, scan, &sample));
    TRY(run_until_it_fits(work, scan, sample));
    describe_groups(scan);
    *groups = &scan->scan;
    return CUBE_OK;
}

cube_status count_argument(workspace *work, const expr *value, const expr **amount)
{
    return value ? expr_unary(work, "is present", value, amount) : expr_integer(work, 1, amount);
}

const char *aggregate_strategy(const scan *groups)
{
    return ((const aggregate_scan *)groups)->fitting.strategy->name;
}
