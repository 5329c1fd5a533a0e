/* Each thread gathers a piece of its rows in the cache, and writes it out in the order of the buckets. A
 * bucket is a slice of every piece. */
#include "exec/buckets.h"

#include "base/turn.h"
#include "column/index.h"

enum {
    BUCKET_ROWS = 16 * BATCH_ROWS,
    MOST_BUCKETS = 512, /* more would make the slices too short to be read at the speed of memory */
    PIECE_ROWS = 32 * BATCH_ROWS
};

struct bucket_piece {
    turn turn;
    vector *columns;
    uint32_t *starts; /* of each bucket's slice, and then the end */
};

typedef struct dealer {
    arena kept;
    arena scratch;
    bucket_piece *pieces;
    size_t piece_count;

    /* The piece that is being gathered. */
    size_t morsel;
    size_t rows;
    vector_buffer *columns;
    uint32_t *buckets; /* of its rows */
    uint32_t *order;
} dealer;

typedef struct deal {
    const pipeline *pipeline;
    const size_t *keys;
    size_t key_count;
    size_t bucket_count;
    dealer *dealers;
} deal;

size_t buckets_wanted(size_t rows)
{
    return MIN((size_t)1 << bit_width(rows / BUCKET_ROWS / 2), MOST_BUCKETS);
}

static cube_status start_dealer(const pipeline *pipeline, dealer *own)
{
    ALLOCATE(own->buckets, &own->scratch, PIECE_ROWS);
    ALLOCATE(own->order, &own->scratch, PIECE_ROWS);
    ALLOCATE(own->columns, &own->scratch, pipeline->output_count);
    for (size_t i = 0; i < pipeline->output_count; i++) {
        const column_facts *facts = &pipeline->facts[i];
        bool seconds = facts->type.kind == CUBE_TEXT || facts->wide;
        TRY(buffer_allocate(&own->columns[i], PIECE_ROWS, seconds && !facts->dictionary,
                            facts->nullable && !facts->dictionary, &own->scratch));
    }
    return CUBE_OK;
}

static void order_by_bucket(const dealer *own, size_t bucket_count, uint32_t *starts)
{
    uint32_t next[MOST_BUCKETS] = {0};
    for (size_t i = 0; i < own->rows; i++)
        next[own->buckets[i]]++;
    starts[0] = 0;
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        starts[bucket + 1] = starts[bucket] + next[bucket];
        next[bucket] = starts[bucket];
    }
    for (size_t i = 0, rows = own->rows; i < rows; i++)
        own->order[next[own->buckets[i]]++] = (uint32_t)i;
}

static cube_status write_piece(const deal *deal, dealer *own)
{
    const pipeline *pipeline = deal->pipeline;
    if (own->rows == 0)
        return CUBE_OK;
    bucket_piece piece = {.turn = {own->morsel, own->piece_count}};
    ALLOCATE(piece.columns, &own->kept, pipeline->output_count);
    ALLOCATE(piece.starts, &own->kept, deal->bucket_count + 1);
    order_by_bucket(own, deal->bucket_count, piece.starts);
    for (size_t i = 0; i < pipeline->output_count; i++) {
        vector values = buffer_finish(&own->columns[i], pipeline->facts[i].type, own->rows);
        values.dictionary = pipeline->facts[i].dictionary;
        TRY(vector_gather(&values, own->order, own->rows, &own->kept, &piece.columns[i]));
    }
    APPEND(own->pieces, own->piece_count, &own->kept, piece);
    own->rows = 0;
    return CUBE_OK;
}

static cube_status hash_key(const vector *values, data_type type, size_t count, arena *scratch,
                            uint64_t *hashes)
{
    const int64_t *words[2] = {values->words, NULL};
    if (!values->dictionary)
        TRY(key_words_of(values, type, count, scratch, words));
    bool is_text = type.kind == CUBE_TEXT && !values->dictionary;
    kernels()->hash_keys(words, is_text ? 2 : 1, is_text, count, hashes);
    return CUBE_OK;
}

/* The keys' hashes are mixed anew, or a hash table of one bucket's keys would find them all alike. */
static cube_status choose_buckets(const deal *deal, const vector *outputs, size_t count, arena *scratch,
                                  uint32_t *buckets)
{
    uint64_t *hashes;
    uint64_t *mixed;
    ALLOCATE(hashes, scratch, count);
    ALLOCATE_ZEROED(mixed, scratch, count);
    for (size_t k = 0; k < deal->key_count; k++) {
        size_t key = deal->keys[k];
        TRY(hash_key(&outputs[key], deal->pipeline->facts[key].type, count, scratch, hashes));
        for (size_t i = 0; i < count; i++)
            mixed[i] = (mixed[i] + hashes[i]) * UINT64_C(0xd1342543de82ef95);
    }
    unsigned shift = 64 - bit_width(deal->bucket_count - 1);
    for (size_t i = 0; i < count; i++)
        buckets[i] = (uint32_t)(mixed[i] >> shift);
    return CUBE_OK;
}

static cube_status deal_batch(void *context, cursor *cursor)
{
    const deal *deal = context;
    const pipeline *pipeline = deal->pipeline;
    dealer *own = &deal->dealers[cursor->worker];
    size_t count = cursor->evaluator.count;
    if (!own->columns)
        TRY(start_dealer(pipeline, own));
    if (own->morsel != cursor->morsel || own->rows + count > PIECE_ROWS)
        TRY(write_piece(deal, own));
    vector *outputs;
    TRY(cursor_outputs(cursor, false, &outputs));
    TRY(choose_buckets(deal, outputs, count, &cursor->scratch, own->buckets + own->rows));
    for (size_t i = 0; i < pipeline->output_count; i++) {
        if (pipeline->facts[i].fleeting)
            TRY(vector_keep_texts(&outputs[i], count, &cursor->scratch, &own->kept));
        buffer_write(&own->columns[i], own->rows, &outputs[i], count);
    }
    own->morsel = cursor->morsel;
    own->rows += count;
    return CUBE_OK;
}

static cube_status deal_all(workspace *work, deal *deal, unsigned workers, buckets *filled)
{
    TRY(pipeline_run(work, deal->pipeline, deal_batch, deal));
    for (dealer *own = deal->dealers; own < deal->dealers + workers; own++) {
        TRY(write_piece(deal, own));
        for (size_t i = 0; i < own->piece_count; i++)
            APPEND(filled->pieces, filled->piece_count, work->arena, own->pieces[i]);
    }
    for (size_t i = 0; i < filled->piece_count; i++)
        filled->rows += filled->pieces[i].starts[filled->count];
    sort_by_turn(filled->pieces, filled->piece_count, sizeof *filled->pieces);
    return CUBE_OK;
}

cube_status buckets_fill(workspace *work, const pipeline *pipeline, const size_t *keys, size_t key_count,
                         size_t count, buckets *filled)
{
    unsigned workers = pipeline_workers(work, pipeline);
    deal deal = {pipeline, keys, key_count, .bucket_count = count};
    ALLOCATE(deal.dealers, work->arena, workers);
    for (size_t i = 0; i < workers; i++)
        deal.dealers[i] = (dealer){.kept.budget = work->arena->budget, .scratch.budget = work->arena->budget};
    *filled = (buckets){count, pipeline->facts, .column_count = pipeline->output_count};
    cube_status status = deal_all(work, &deal, workers, filled);
    for (size_t i = 0; i < workers; i++) {
        arena_adopt(work->arena, &deal.dealers[i].kept);
        arena_free(&deal.dealers[i].scratch);
    }
    return status;
}

cube_status buckets_read(const buckets *buckets, size_t bucket, arena *arena, frame *rows)
{
    const bucket_piece *pieces = buckets->pieces;
    size_t count = buckets->piece_count;
    vector *slices;
    size_t *lengths;
    *rows = (frame){0};
    ALLOCATE(rows->columns, arena, buckets->column_count);
    ALLOCATE(slices, arena, count);
    ALLOCATE(lengths, arena, count);
    for (size_t i = 0; i < count; i++)
        rows->rows += lengths[i] = pieces[i].starts[bucket + 1] - pieces[i].starts[bucket];
    for (size_t c = 0; c < buckets->column_count; c++) {
        for (size_t i = 0; i < count; i++)
            slices[i] = vector_from(&pieces[i].columns[c], pieces[i].starts[bucket]);
        TRY(vector_concatenate(buckets->columns[c].type, slices, lengths, count, false, arena,
                               &rows->columns[c]));
    }
    return CUBE_OK;
}
