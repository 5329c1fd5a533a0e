#include "exec/collect.h"

#include "base/turn.h"
#include "column/runs.h"
#include "exec/threshold.h"

enum {
    PRUNED_FROM = 4 * BATCH_ROWS,
    PRUNED_FROM_PIECES = 32, /* each costs a read of every column, however few its rows */
    SAMPLED_FROM_MORSELS = 16,
    LONGEST_WAVE = 8 /* morsels for each thread */
};

#define MOST_NUMBERED_ROWS (UINT32_MAX - 2)

typedef struct piece {
    turn turn;
    frame rows;
} piece;

typedef struct collector {
    arena arena; /* for the pieces */
    arena texts;
    piece *pieces;
    size_t piece_count;
    size_t rows;
    expr_list threshold; /* from its own rows */
} collector;

typedef struct collection {
    const pipeline *pipeline;
    const ordering *ordering; /* may be NULL */
    size_t enough;            /* rows after which to stop; 0: read all */
    const char *holder;       /* what numbers the rows in 32 bits, for a message; may be NULL */
    bool is_serial;
    expr_list threshold; /* from a sample */
    collector *collectors;
} collection;

static cube_status join_pieces(const pipeline *pipeline, const piece *pieces, size_t count, bool null_row,
                               arena *arena, frame *rows)
{
    vector *parts;
    size_t *counts;
    *rows = (frame){.rows = null_row};
    ALLOCATE(rows->columns, arena, pipeline->output_count);
    ALLOCATE(parts, arena, count + 1);
    ALLOCATE(counts, arena, count + 1);
    for (size_t i = 0; i < count; i++)
        rows->rows += counts[i] = pieces[i].rows.rows;
    for (size_t c = 0; c < pipeline->output_count; c++) {
        for (size_t i = 0; i < count; i++)
            parts[i] = pieces[i].rows.columns[c];
        parts[count] = (vector){.dictionary = pipeline->facts[c].dictionary};
        counts[count] = 0;
        TRY(vector_concatenate(pipeline->facts[c].type, parts, counts, count + 1, null_row, arena,
                               &rows->columns[c]));
    }
    return CUBE_OK;
}

static cube_status list_keys(const ordering *ordering, const frame *rows, arena *arena, sort_key **keys)
{
    ALLOCATE(*keys, arena, ordering->key_count);
    for (size_t i = 0; i < ordering->key_count; i++) {
        (*keys)[i] = ordering->keys[i];
        (*keys)[i].values = rows->columns[ordering->outputs[i]];
    }
    return CUBE_OK;
}

static cube_status order_frame(const ordering *ordering, frame *rows, arena *arena, uint32_t **listed)
{
    sort_key *keys;
    TRY(list_keys(ordering, rows, arena, &keys));
    TRY(order_rows(keys, ordering->key_count, rows->rows, ordering->wanted, arena, listed));
    rows->rows = MIN(rows->rows, ordering->wanted);
    return CUBE_OK;
}

/* Lists the leaders in the scan's order. `last` is the one that comes last in the order that is wanted. */
static cube_status list_leaders(const ordering *ordering, const frame *rows, arena *scratch,
                                uint32_t **listed, size_t *last)
{
    frame first = *rows;
    uint8_t *leads;
    ALLOCATE_ZEROED(leads, scratch, rows->rows);
    TRY(order_frame(ordering, &first, scratch, listed));
    for (size_t i = 0; i < first.rows; i++)
        leads[(*listed)[i]] = 1;
    *last = (*listed)[first.rows - 1];
    return flags_select(leads, true, rows->rows, scratch, listed, &first.rows);
}

static cube_status add_piece(const pipeline *pipeline, collector *own, size_t morsel, const frame *rows,
                             const uint32_t *listed, size_t count)
{
    frame kept = {.rows = count};
    ALLOCATE(kept.columns, &own->arena, pipeline->output_count);
    for (size_t i = 0; i < pipeline->output_count; i++) {
        TRY(vector_gather(&rows->columns[i], listed, count, &own->arena, &kept.columns[i]));
        if (pipeline->facts[i].fleeting)
            TRY(vector_keep_texts(&kept.columns[i], count, &own->arena, &own->texts));
    }
    APPEND(own->pieces, own->piece_count, &own->arena, (piece){{morsel, own->piece_count}, kept});
    own->rows += count;
    return CUBE_OK;
}

/* Each leader stays with its morsel, so that ties are in the scan's order whichever threads read them. */
static cube_status keep_leaders(const collection *all, collector *own, const collector *old, cursor *cursor)
{
    frame rows;
    uint32_t *listed;
    size_t last;
    TRY(join_pieces(all->pipeline, old->pieces, old->piece_count, false, &cursor->scratch, &rows));
    TRY(list_leaders(all->ordering, &rows, &cursor->scratch, &listed, &last));
    for (size_t i = 0, end = 0, next = 0; i < old->piece_count; i++) {
        size_t morsel = old->pieces[i].turn.place;
        end += old->pieces[i].rows.rows;
        while (next < all->ordering->wanted && listed[next] < end)
            next++;
        if (next > own->rows && (i + 1 == old->piece_count || old->pieces[i + 1].turn.place != morsel))
            TRY(add_piece(all->pipeline, own, morsel, &rows, listed + own->rows, next - own->rows));
    }
    workspace work = {.arena = &own->arena, .error = cursor->evaluator.error};
    return threshold_make(&work, all->pipeline, all->ordering, &rows, last, false, &own->threshold);
}

static cube_status prune(const collection *all, collector *own, cursor *cursor)
{
    collector old = *own;
    *own = (collector){.arena.budget = old.arena.budget, .texts.budget = old.texts.budget};
    cube_status status = keep_leaders(all, own, &old, cursor);
    arena_free(&old.arena);
    arena_free(&old.texts);
    return status;
}

static cube_status select_contenders(cursor *cursor, expr_list threshold)
{
    for (size_t i = 0; i < threshold.count && cursor->evaluator.count; i++) {
        uint8_t *truths;
        TRY(expr_test(threshold.items[i], &cursor->evaluator, &truths));
        TRY(cursor_select(cursor, truths));
    }
    return CUBE_OK;
}

static cube_status collect_batch(void *context, cursor *cursor)
{
    collection *all = context;
    const ordering *ordering = all->ordering;
    collector *own = &all->collectors[cursor->worker];
    TRY(select_contenders(cursor, own->threshold));
    TRY(select_contenders(cursor, all->threshold));
    frame rows = {.rows = cursor->evaluator.count};
    if (rows.rows == 0)
        return CUBE_OK;
    vector *outputs;
    TRY(cursor_outputs(cursor, false, &outputs));
    ALLOCATE(rows.columns, &own->arena, all->pipeline->output_count);
    for (size_t i = 0; i < all->pipeline->output_count; i++) {
        if (all->pipeline->facts[i].fleeting)
            TRY(vector_keep_texts(&outputs[i], rows.rows, &cursor->scratch, &own->texts));
        TRY(vector_copy(&outputs[i], rows.rows, &own->arena, &rows.columns[i]));
    }
    APPEND(own->pieces, own->piece_count, &own->arena, (piece){{cursor->morsel, own->piece_count}, rows});
    own->rows += rows.rows;
    if (all->enough && own->rows >= all->enough)
        cursor->blocks_left = 0;
    bool has_many = ordering && own->rows / 2 >= ordering->wanted &&
                    (own->rows >= PRUNED_FROM || own->piece_count >= ordering->wanted + PRUNED_FROM_PIECES);
    return has_many ? prune(all, own, cursor) : CUBE_OK;
}

static cube_status join_collectors(workspace *work, const collection *all, unsigned workers, bool null_row,
                                   frame *rows)
{
    piece *pieces = NULL;
    size_t count = 0;
    for (size_t i = 0; i < workers; i++)
        for (size_t j = 0; j < all->collectors[i].piece_count; j++)
            APPEND(pieces, count, work->arena, all->collectors[i].pieces[j]);
    sort_by_turn(pieces, count, sizeof *pieces);
    return join_pieces(all->pipeline, pieces, count, null_row, work->arena, rows);
}

/* Morsels that are read side by side. */
typedef struct wave {
    const collection *all;
    runtime *runtime;
    size_t first;
} wave;

static cube_status run_in_wave(void *context, size_t item, unsigned worker, cube_error *error)
{
    const wave *wave = context;
    collection own = *wave->all;
    own.collectors += worker;
    if (own.collectors->rows >= own.enough)
        return CUBE_OK;
    return pipeline_run_morsel(wave->runtime, own.pipeline, wave->first + item, collect_batch, &own, error);
}

/* The waves grow, so that little is read in vain. */
static cube_status run_until_enough(workspace *work, const collection *all, unsigned workers)
{
    size_t morsels = all->pipeline->scan->morsel_count;
    size_t longest = workers == 1 || all->is_serial ? 1 : (size_t)workers * LONGEST_WAVE;
    wave wave = {all, work->runtime, .first = 0};
    for (size_t rows = 0; wave.first < morsels && rows < all->enough;) {
        size_t count = MIN(MIN(wave.first + 1, longest), morsels - wave.first);
        TRY(runtime_check(work->runtime, work->error));
        TRY((count > 1 ? parallel_for : serial_for)(work->runtime, count, run_in_wave, &wave, work->error));
        wave.first += count;
        rows = 0;
        for (size_t i = 0; i < workers; i++)
            rows += all->collectors[i].rows;
    }
    return CUBE_OK;
}

static cube_status check_count(workspace *work, const collection *all, size_t rows)
{
    if (all->holder && !work->dry && rows > MOST_NUMBERED_ROWS)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "%s would hold %zu rows, and the limit is %u; filter or group them first", all->holder,
                    rows, MOST_NUMBERED_ROWS);
    return CUBE_OK;
}

/* 0 if only reading would tell. */
static size_t known_rows(const pipeline *pipeline)
{
    const filter *filter = &pipeline->filter;
    bool passes_all = !filter->restriction_count && !filter->others.count && !filter->passes_nothing;
    return passes_all && pipeline->scan->kind->counts_exactly ? pipeline->scan->rows : 0;
}

static cube_status run(workspace *work, collection *all, size_t sample_blocks, unsigned workers)
{
    if (sample_blocks)
        return pipeline_run_sample(work, all->pipeline, sample_blocks, collect_batch, all);
    return all->enough && !work->dry ? run_until_enough(work, all, workers)
                                     : pipeline_run(work, all->pipeline, collect_batch, all);
}

static cube_status collect(workspace *work, collection *all, size_t sample_blocks, bool null_row, frame *rows)
{
    TRY(check_count(work, all, known_rows(all->pipeline)));
    unsigned workers = pipeline_workers(work, all->pipeline);
    ALLOCATE(all->collectors, work->arena, workers);
    for (size_t i = 0; i < workers; i++)
        all->collectors[i] =
            (collector){.arena.budget = work->arena->budget, .texts.budget = work->arena->budget};
    cube_status status = run(work, all, sample_blocks, workers);
    size_t count = 0;
    for (size_t i = 0; i < workers; i++)
        count += all->collectors[i].rows;
    if (status == CUBE_OK)
        status = check_count(work, all, count);
    if (status == CUBE_OK)
        status = join_collectors(work, all, workers, null_row, rows);
    for (size_t i = 0; i < workers; i++) {
        arena_adopt(work->arena, &all->collectors[i].texts);
        arena_free(&all->collectors[i].arena);
    }
    return status;
}

cube_status collect_frame(workspace *work, const pipeline *pipeline, bool null_row, frame *rows)
{
    return collect(work, &(collection){.pipeline = pipeline}, 0, null_row, rows);
}

cube_status collect_numbered(workspace *work, const pipeline *pipeline, const char *holder, bool null_row,
                             frame *rows)
{
    return collect(work, &(collection){pipeline, .holder = holder}, 0, null_row, rows);
}

cube_status collect_first(workspace *work, const pipeline *pipeline, size_t count, frame *rows)
{
    collection all = {pipeline, .enough = MAX(count, 1)};
    cube_status status = collect(work, &all, 0, false, rows);
    /* The row that failed may lie past those that are wanted. */
    all.is_serial = true;
    TRY(status == CUBE_ERROR_QUERY && pipeline_workers(work, pipeline) > 1
            ? collect(work, &all, 0, false, rows)
            : status);
    rows->rows = MIN(rows->rows, count);
    return CUBE_OK;
}

cube_status collect_sample(workspace *work, const pipeline *pipeline, size_t blocks, frame *rows)
{
    return collect(work, &(collection){.pipeline = pipeline}, blocks, false, rows);
}

cube_status constant_at(workspace *work, const vector *column, size_t row, data_type type,
                        const expr **constant)
{
    vector one = vector_from(column, row);
    text room;
    TRY(vector_decode(&one, 1, work->arena));
    cube_value value = vector_value(&one, type, 0, &room);
    return expr_constant(work, &value, type, constant);
}

/* Where the last rows are the first in order, as the newest are, each would beat all those before it. A scan
 * that can read a few rows for little shows them at once. */
static cube_status sample_threshold(workspace *work, collection *all)
{
    const scan *scan = all->pipeline->scan;
    size_t wanted = all->ordering->wanted;
    frame sample;
    uint32_t *listed;
    if (wanted > BATCH_ROWS || scan->morsel_count < SAMPLED_FROM_MORSELS || !scan->kind->sparse_below)
        return CUBE_OK;
    cube_status status = collect_sample(work, all->pipeline, 2, &sample);
    /* A row that failed may be one that a threshold will drop. */
    if (status != CUBE_OK || sample.rows < wanted)
        return status == CUBE_ERROR_QUERY ? CUBE_OK : status;
    TRY(order_frame(all->ordering, &sample, work->arena, &listed));
    return threshold_make(work, all->pipeline, all->ordering, &sample, listed[wanted - 1], true,
                          &all->threshold);
}

cube_status collect_ordered(workspace *work, const pipeline *pipeline, const ordering *ordering, frame *rows,
                            uint32_t **listed)
{
    collection all = {pipeline, ordering, .holder = ordering->wanted > INT32_MAX ? "a sort" : NULL};
    TRY(sample_threshold(work, &all));
    TRY(collect(work, &all, 0, false, rows));
    owned_rows own = {*rows, pipeline->facts, pipeline->output_count};
    size_t run_length = runs_length(&own, work->arena->budget);
    if (!run_length)
        return order_frame(ordering, rows, work->arena, listed);
    sort_key *keys;
    TRY(list_keys(ordering, rows, work->arena, &keys));
    rows->rows = MIN(rows->rows, ordering->wanted);
    return runs_order(work, &own, keys, ordering->key_count, run_length, listed);
}
