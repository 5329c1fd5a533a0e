#include "exec/join.h"

#include "column/index.h"
#include "exec/collect.h"

typedef struct join_scan {
    scan scan;
    join join;
    frame right;            /* row 0 is NULL in every column */
    const key_index *index; /* NULL with no keys */
    uint32_t *next;         /* for each right row, the next with the same keys, or 0 */
} join_scan;

/* The pairs made from one batch of left rows. */
typedef struct probe {
    evaluator evaluator; /* on the pairs */
    const join_scan *scan;
    cursor *left;
    cursor *out;
    size_t count;
    uint32_t left_rows[BATCH_ROWS];
    uint32_t right_rows[BATCH_ROWS];
    bool matched[BATCH_ROWS];
} probe;

static cube_status read_pairs(evaluator *evaluator, size_t column, vector *values)
{
    probe *probe = (struct probe *)evaluator;
    const pipeline *left = probe->scan->join.left;
    const uint32_t *rows = probe->left_rows;
    if (column < left->output_count) {
        TRY(expr_evaluate_coded(left->outputs[column], &probe->left->evaluator, values));
    } else {
        *values = probe->scan->right.columns[column - left->output_count];
        rows = probe->right_rows;
    }
    return vector_gather(values, rows, probe->count, &probe->out->scratch, values);
}

static cube_status fetch_column(const scan *scan, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    (void)scan;
    (void)rows;
    (void)count;
    return read_pairs((evaluator *)cursor->block, column, values);
}

static cube_status push_pairs(probe *probe, const expr *condition)
{
    uint8_t *truths = NULL;
    TRY(runtime_check(probe->out->runtime, probe->evaluator.error));
    evaluator_advance(&probe->evaluator, probe->count);
    if (condition && probe->count)
        TRY(expr_test(condition, &probe->evaluator, &truths));
    size_t kept = 0;
    for (size_t i = 0; i < probe->count; i++) {
        if (truths && truths[i] != TRUTH_TRUE)
            continue;
        probe->matched[probe->left_rows[i]] = true;
        probe->left_rows[kept] = probe->left_rows[i];
        probe->right_rows[kept++] = probe->right_rows[i];
    }
    probe->count = kept;
    if (kept && probe->out->blocks_left)
        TRY(cursor_push(probe->out, probe, kept, 0));
    arena_reset(&probe->out->scratch);
    probe->count = 0;
    return CUBE_OK;
}

static cube_status find_first_matches(const join_scan *scan, cursor *left, uint32_t *firsts)
{
    size_t count = left->evaluator.count;
    if (!scan->index) {
        for (size_t i = 0; i < count; i++)
            firsts[i] = scan->right.rows > 1;
        return CUBE_OK;
    }
    vector *keys;
    ALLOCATE(keys, &left->scratch, scan->join.key_count);
    for (size_t i = 0; i < scan->join.key_count; i++)
        TRY(expr_evaluate(scan->join.left->outputs[i], &left->evaluator, &keys[i]));
    return key_index_find(scan->index, keys, count, &left->scratch, firsts);
}

static cube_status probe_batch(void *context, cursor *left)
{
    probe *probe = context;
    const join_scan *scan = probe->scan;
    size_t count = left->evaluator.count;
    uint32_t firsts[BATCH_ROWS];
    probe->left = left;
    memset(probe->matched, false, count);
    TRY(find_first_matches(scan, left, firsts));
    for (uint32_t i = 0; i < count && probe->out->blocks_left; i++) {
        for (uint32_t row = firsts[i]; row; row = scan->next[row]) {
            probe->left_rows[probe->count] = i;
            probe->right_rows[probe->count++] = row;
            if (probe->count == BATCH_ROWS)
                TRY(push_pairs(probe, scan->join.condition));
        }
    }
    TRY(push_pairs(probe, scan->join.condition));
    for (uint32_t i = 0; scan->join.keeps_unmatched && i < count; i++) {
        probe->left_rows[probe->count] = i;
        probe->right_rows[probe->count] = 0;
        probe->count += !probe->matched[i];
    }
    TRY(push_pairs(probe, NULL));
    if (!probe->out->blocks_left)
        left->blocks_left = 0;
    return CUBE_OK;
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    probe probe = {.scan = (const join_scan *)base, .out = cursor};
    evaluator_start(&probe.evaluator, &cursor->scratch, cursor->evaluator.error, read_pairs);
    return pipeline_run_morsel(cursor->runtime, probe.scan->join.left, morsel, probe_batch, &probe,
                               cursor->evaluator.error);
}

static cube_status chain_right_rows(workspace *work, join_scan *scan)
{
    size_t count = scan->right.rows - 1;
    size_t key_count = scan->join.key_count;
    vector *keys;
    ALLOCATE(keys, work->arena, key_count);
    for (size_t i = 0; i < key_count; i++)
        keys[i] = vector_from(&scan->right.columns[i], 1);
    if (key_count)
        TRY(key_index_build(keys, scan->join.key_types, key_count, count, work->arena, &scan->index));
    else if (count >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    ALLOCATE_ZEROED(scan->next, work->arena, count + 1);
    size_t distinct = 0;
    for (uint32_t row = (uint32_t)count; row > 0; row--) {
        uint32_t first = key_count ? scan->index->firsts[row - 1] : 1;
        distinct += first == row;
        if (first && first != row) {
            scan->next[row] = scan->next[first];
            scan->next[first] = row;
        }
    }
    if (__builtin_mul_overflow(scan->join.left->scan->rows, divide_up(count + 1, distinct + 1),
                               &scan->scan.rows))
        scan->scan.rows = SIZE_MAX / 4;
    return CUBE_OK;
}

cube_status join_scan_open(workspace *work, const join *join, scan **opened)
{
    static const scan_kind kind = {read_morsel, .fetch = fetch_column};
    const pipeline *left = join->left;
    const pipeline *right = join->right;
    join_scan *scan;
    column_facts *columns;
    ALLOCATE(scan, work->arena, 1);
    ALLOCATE(columns, work->arena, left->output_count + right->output_count);
    *scan =
        (join_scan){{&kind, columns, left->output_count + right->output_count, 0, left->scan->morsel_count},
                    .join = *join};
    *opened = &scan->scan;
    for (size_t i = 0; i < left->output_count; i++)
        *columns++ = left->facts[i];
    for (size_t i = 0; i < right->output_count; i++, columns++) {
        *columns = right->facts[i];
        columns->fleeting = false;
        columns->nullable |= join->keeps_unmatched;
        if (columns->dictionary && join->keeps_unmatched)
            columns->range.min = 0;
    }
    TRY(collect_frame(work, right, true, &scan->right));
    return chain_right_rows(work, scan);
}
