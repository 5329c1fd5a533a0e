#include "exec/join.h"

#include "exec/matches.h"
#include "exec/scans.h"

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

/* Keeps the left rows that are TRUTH_TRUE, and their matches, so that other columns are read only for those.
 */
static cube_status keep_left_rows(cursor *left, const uint8_t *truths, uint32_t *matches)
{
    size_t count = left->evaluator.count;
    TRY(cursor_select(left, truths));
    size_t kept = left->evaluator.count;
    if (kept == count || kept == 0)
        return CUBE_OK;
    uint32_t *rows;
    ALLOCATE(rows, &left->scratch, count);
    (void)kernels()->select_true(truths, count, rows);
    for (size_t i = 0; i < kept; i++)
        matches[i] = matches[rows[i]];
    return CUBE_OK;
}

static cube_status shrink_block(cursor *cursor, const uint8_t *truths, bool *shrunk)
{
    pairs *own = (pairs *)cursor->block;
    *shrunk = !own->left_rows;
    if (!*shrunk)
        return CUBE_OK;
    TRY(keep_left_rows((struct cursor *)own->left, truths, own->right_rows));
    return pairs_start(own, own->left, own->right_rows);
}

static cube_status drop_unmatched(cursor *left, uint32_t *firsts)
{
    size_t count = left->evaluator.count;
    uint8_t *truths;
    ALLOCATE(truths, &left->scratch, count);
    for (size_t i = 0; i < count; i++)
        truths[i] = firsts[i] ? TRUTH_TRUE : TRUTH_FALSE;
    return keep_left_rows(left, truths, firsts);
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
    TRY(scan->right.has_repeats || scan->join.condition ? push_every_pair(reader, left) : push_pairs(reader));
    if (!reader->out->blocks_left)
        left->blocks_left = 0;
    return CUBE_OK;
}

static void start_pairs(const join_scan *scan, cursor *cursor, arena *scratch, pairs *pairs)
{
    pairs->table = &scan->right;
    pairs->left_values = scan->join.left->outputs;
    pairs->left_count = scan->join.left->output_count;
    pairs->takes_turns = false;
    evaluator_start(&pairs->evaluator, scratch, cursor->evaluator.error, pairs_read);
    pairs->evaluator.runtime = cursor->runtime;
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const join_scan *scan = (const join_scan *)base;
    const pipeline *left = scan->join.left;
    join_reader reader;
    reader.scan = scan;
    reader.out = cursor;
    start_pairs(scan, cursor, &cursor->scratch, &reader.pairs);
    TRY(runtime_check(cursor->runtime, cursor->evaluator.error));
    return pipeline_run_morsel(cursor->runtime, left, morsel, join_batch, &reader, cursor->evaluator.error);
}

typedef struct marking {
    const join_scan *scan;
    atomic_bool *matched; /* for each right row; with no condition, only for the first with its keys */
} marking;

static void mark_rows(const marking *own, const uint32_t *rows, size_t count)
{
    /* Threads would fight over the lines if each wrote every time. */
    for (size_t i = 0; i < count; i++)
        if (!atomic_load_explicit(&own->matched[rows[i]], memory_order_relaxed))
            atomic_store_explicit(&own->matched[rows[i]], true, memory_order_relaxed);
}

static cube_status mark_pairs(const marking *own, cursor *left, pairs *pairs)
{
    for (bool more = true; more;) {
        TRY(pairs_advance(pairs, own->scan->join.condition, &more));
        mark_rows(own, pairs->right_rows, pairs->evaluator.count);
        arena_reset(pairs->evaluator.scratch);
        TRY(runtime_check(left->runtime, left->evaluator.error));
    }
    return CUBE_OK;
}

static cube_status mark_batch(void *context, cursor *left)
{
    const marking *own = context;
    uint32_t *firsts;
    TRY(match_table_find(&own->scan->right, own->scan->join.left->outputs, &left->evaluator, &firsts));
    if (!own->scan->join.condition) {
        mark_rows(own, firsts, left->evaluator.count);
        return CUBE_OK;
    }
    pairs pairs;
    arena scratch = {.budget = left->scratch.budget};
    start_pairs(own->scan, left, &scratch, &pairs);
    TRY(pairs_start(&pairs, &left->evaluator, firsts));
    cube_status status = mark_pairs(own, left, &pairs);
    arena_free(&scratch);
    return status;
}

static cube_status open_unmatched(workspace *work, const join_scan *scan, struct scan **unmatched)
{
    const match_table *right = &scan->right;
    marking own = {.scan = scan};
    uint32_t *listed;
    frame rows = {.columns = right->rows.columns};
    ALLOCATE_ZEROED(own.matched, work->arena, right->rows.rows);
    ALLOCATE(listed, work->arena, right->rows.rows);
    TRY(pipeline_run(work, scan->join.left, mark_batch, &own));
    own.matched[0] = false;
    for (uint32_t row = 1; row < right->rows.rows; row++) {
        uint32_t marked = scan->join.condition ? row : right->index ? right->index->firsts[row - 1] : 1;
        listed[rows.rows] = row;
        rows.rows += !atomic_load_explicit(&own.matched[marked], memory_order_relaxed);
    }
    return frame_scan_open(work, &rows, listed, scan->join.right->facts, scan->join.right->output_count,
                           unmatched);
}

cube_status join_scan_open(workspace *work, const join *join, scan **opened, scan **unmatched)
{
    static const scan_kind kind = {read_morsel, .fetch = fetch_column, .shrink = shrink_block};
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
    TRY(match_table_build(work, join, &scan->right));
    TRY(match_table_list(work, join, left->output_count, &scan->right));
    /* No pair will have row 0, which may be a column's only NULL. */
    for (size_t i = 0; !join->keeps_unmatched && i < right->output_count; i++) {
        vector *column = &scan->right.rows.columns[i];
        if (column->nulls && !memchr(column->nulls + 1, 1, scan->right.rows.rows - 1))
            column->nulls = NULL;
    }
    size_t repeats = divide_up(scan->right.rows.rows, scan->right.distinct + 1);
    if (__builtin_mul_overflow(left->scan->rows, repeats, &scan->scan.rows) ||
        scan->scan.rows > MOST_GUESSED_ROWS)
        scan->scan.rows = MOST_GUESSED_ROWS;
    return unmatched ? open_unmatched(work, scan, unmatched) : CUBE_OK;
}

cube_status join_add_nullable_key(workspace *work, const expr *key, expr_list *keys)
{
    const expr *part;
    TRY(expr_unary(work, "is present", key, &part));
    TRY(expr_list_append(work, keys, part));
    if (key->type.kind == CUBE_NULL)
        return CUBE_OK;
    TRY(expr_constant(
        work, &(cube_value){key->type.kind, key->type.scale, .text = key->type.kind == CUBE_TEXT ? "" : NULL},
        key->type, &part));
    TRY(expr_binary(work, "ifnull", key, part, &part));
    return expr_list_append(work, keys, part);
}
