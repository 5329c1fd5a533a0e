#include "exec/join.h"

#include "exec/matches.h"

typedef struct join_scan {
    scan scan;
    join join;
    match_table right;
} join_scan;

typedef struct join_reader {
    pairs pairs;
    const join_scan *scan;
    cursor *out;
} join_reader;

static cube_status fetch_column(const scan *scan, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    (void)scan;
    (void)rows;
    (void)count;
    return pairs_read((evaluator *)cursor->block, column, values);
}

static cube_status push_pairs(join_reader *reader)
{
    size_t count = reader->pairs.evaluator.count;
    if (count && reader->out->blocks_left)
        return cursor_push(reader->out, &reader->pairs, count, 0);
    arena_reset(&reader->out->scratch);
    return CUBE_OK;
}

/* So that the left side's other columns are read only for the rows that match. */
static cube_status drop_unmatched(cursor *left, uint32_t *firsts)
{
    size_t count = left->evaluator.count;
    uint8_t *truths;
    ALLOCATE(truths, &left->scratch, count);
    for (size_t i = 0; i < count; i++)
        truths[i] = firsts[i] ? TRUTH_TRUE : TRUTH_FALSE;
    TRY(cursor_select(left, truths));
    for (size_t i = 0, kept = 0, wanted = left->evaluator.count; wanted < count && kept < wanted; i++) {
        firsts[kept] = firsts[i];
        kept += firsts[i] != 0;
    }
    return CUBE_OK;
}

static cube_status push_every_pair(join_reader *reader, cursor *left)
{
    const join *join = &reader->scan->join;
    pairs *pairs = &reader->pairs;
    bool *matched;
    ALLOCATE_ZEROED(matched, &left->scratch, left->evaluator.count);
    for (bool more = true; more && reader->out->blocks_left;) {
        TRY(pairs_advance(pairs, join->condition, &more));
        for (size_t i = 0; join->keeps_unmatched && i < pairs->evaluator.count; i++)
            matched[pairs->left_rows[i]] = true;
        TRY(push_pairs(reader));
        if (more)
            TRY(runtime_check(left->runtime, left->evaluator.error));
    }
    size_t count = 0;
    for (uint32_t i = 0; join->keeps_unmatched && pairs->left_rows && i < left->evaluator.count; i++) {
        pairs->left_rows[count] = i;
        pairs->right_rows[count] = 0;
        count += !matched[i];
    }
    evaluator_advance(&pairs->evaluator, count);
    return push_pairs(reader);
}

static cube_status join_batch(void *context, cursor *left)
{
    join_reader *reader = context;
    const join_scan *scan = reader->scan;
    uint32_t *firsts;
    TRY(match_table_find(&scan->right, scan->join.left->outputs, &left->evaluator, &firsts));
    if (!scan->join.keeps_unmatched)
        TRY(drop_unmatched(left, firsts));
    if (left->evaluator.count == 0)
        return CUBE_OK;
    TRY(pairs_start(&reader->pairs, &left->evaluator, firsts));
    TRY(scan->right.next || scan->join.condition ? push_every_pair(reader, left) : push_pairs(reader));
    if (!reader->out->blocks_left)
        left->blocks_left = 0;
    return CUBE_OK;
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const join_scan *scan = (const join_scan *)base;
    const pipeline *left = scan->join.left;
    join_reader reader;
    reader.scan = scan;
    reader.out = cursor;
    reader.pairs.table = &scan->right;
    reader.pairs.left_values = left->outputs;
    reader.pairs.left_count = left->output_count;
    evaluator_start(&reader.pairs.evaluator, &cursor->scratch, cursor->evaluator.error, pairs_read);
    TRY(runtime_check(cursor->runtime, cursor->evaluator.error));
    return pipeline_run_morsel(cursor->runtime, left, morsel, join_batch, &reader, cursor->evaluator.error);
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
    for (size_t i = 0; i < right->output_count; i++)
        *columns++ = match_facts(right->facts[i], join->keeps_unmatched);
    TRY(match_table_build(work, right, join->key_types, join->key_count, &scan->right));
    size_t repeats = divide_up(scan->right.rows.rows, scan->right.distinct + 1);
    if (__builtin_mul_overflow(left->scan->rows, repeats, &scan->scan.rows) ||
        scan->scan.rows > MOST_GUESSED_ROWS)
        scan->scan.rows = MOST_GUESSED_ROWS;
    return CUBE_OK;
}
