/* Each thread fills a hash table for as long as that makes the rows fewer. What is left is dealt to
 * partitions, which are grouped one by one as they are read. */
#include "exec/grouping.h"
#include "exec/quantiles.h"

enum {
    FIRST_REVIEW = 16 * BATCH_ROWS, /* groups */
    LARGEST_TABLE_BYTES = 16 << 20,
    PARTITION_BYTES = 192 << 10,
    MOST_PARTITION_BITS = 10,
    TABLE_MORSEL = 16 * BATCH_ROWS
};

static unsigned bits_for_rows(const grouping *grouping, size_t rows)
{
    size_t per_partition = PARTITION_BYTES / sizeof(int64_t) / grouping_words(grouping) + 1;
    unsigned bits = MIN(bit_width(rows / per_partition), MOST_PARTITION_BITS);
    return grouping->aggregation->ordered ? MIN(bits, grouping->layout.leading_bits) : bits;
}

static key_table empty_table(const grouping *grouping, memory_budget *budget)
{
    return (key_table){budget, grouping->layout.words, grouping->layout.texts,
                       .stride = grouping_words(grouping)};
}

static bool is_left_out(const grouping *grouping, const int64_t *words)
{
    return !words || words == grouping->lanes->ones;
}

static cube_status start_spill(const grouping *grouping, group_worker *worker, spill *spill,
                               const int64_t *const *words, size_t expected_rows)
{
    size_t row_words = grouping->layout.words;
    ALLOCATE(spill->left_out, &worker->arena, grouping->lanes->count);
    for (size_t lane = 0; lane < grouping->lanes->count; lane++) {
        spill->left_out[lane] = words[grouping->layout.words + lane];
        row_words += !is_left_out(grouping, spill->left_out[lane]);
    }
    return partitions_start(&spill->rows, (size_t)1 << grouping->partition_bits, row_words, expected_rows,
                            &worker->arena);
}

/* Leading bits of the key keep the order. Those of its hash spread any keys evenly. */
static cube_status spill_rows(const grouping *grouping, group_worker *worker, size_t index,
                              size_t expected_rows, const int64_t *const *words, size_t count, arena *scratch)
{
    const key_layout *layout = &grouping->layout;
    if (!worker->spills)
        ALLOCATE_ZEROED(worker->spills, &worker->arena, grouping->aggregation->input_count + 1);
    spill *spill = &worker->spills[index];
    if (!spill->left_out)
        TRY(start_spill(grouping, worker, spill, words, expected_rows));
    int64_t *bits;
    uint32_t *targets;
    const int64_t **kept;
    ALLOCATE(bits, scratch, count);
    ALLOCATE(targets, scratch, count);
    ALLOCATE(kept, scratch, grouping_words(grouping));
    bool ordered = grouping->aggregation->ordered;
    if (!ordered)
        kernels()->hash_keys(words, layout->words, layout->texts, count, (uint64_t *)bits);
    unsigned shift = ((ordered ? layout->leading_bits : 64) - grouping->partition_bits) % 64;
    kernels()->unpack_field(ordered ? words[0] : bits, shift, grouping->partition_bits, 0, count, bits);
    kernels()->narrow(bits, 1, count, targets);
    for (size_t w = 0, next = 0; w < grouping_words(grouping); w++)
        if (w < layout->words || !is_left_out(grouping, words[w]))
            kept[next++] = words[w];
    return partitions_add(&spill->rows, targets, kept, count, &worker->arena);
}

static cube_status spill_entries(const grouping *grouping, group_worker *worker, arena *scratch)
{
    const key_table *table = &worker->table;
    for (size_t first = 0; first < table->count; first += BATCH_ROWS) {
        size_t count = MIN(table->count - first, BATCH_ROWS);
        const int64_t **words;
        arena_reset(scratch);
        ALLOCATE(words, scratch, table->stride);
        for (size_t w = 0; w < table->stride; w++) {
            int64_t *column;
            ALLOCATE(column, scratch, count);
            kernels()->gather_strided(table->entries + first * table->stride + w, table->stride, count,
                                      column);
            words[w] = column;
        }
        TRY(spill_rows(grouping, worker, grouping->aggregation->input_count, table->count, words, count,
                       scratch));
    }
    return CUBE_OK;
}

static cube_status spill_table(const grouping *grouping, group_worker *worker)
{
    arena scratch = {.budget = worker->arena.budget};
    cube_status status = spill_entries(grouping, worker, &scratch);
    arena_free(&scratch);
    key_table_clear(&worker->table);
    return status;
}

/* If a share f of the latest rows were new when there were n groups, there are about n / (1 - f) in all. */
static cube_status review(const grouping *grouping, group_worker *worker)
{
    double groups = (double)worker->table.count;
    double rows = (double)(worker->rows - worker->rows_at_review);
    double new_share = (groups - (double)worker->groups_at_review) / rows;
    double in_all = (groups + (double)worker->groups_at_review) / 2 / MAX(1 - new_share, 1e-9);
    double most = (double)LARGEST_TABLE_BYTES / (double)((worker->table.stride + 1) * sizeof(int64_t));
    double own_rows = (double)grouping->expected_rows / (double)grouping->worker_count;
    bool is_merged = grouping->worker_count > 1 || grouping->aggregation->ordered;
    worker->passes_through =
        new_share > 0.5 && (MIN(in_all, own_rows) > most || (is_merged && in_all > own_rows / 3));
    if (worker->passes_through || groups > most)
        TRY(spill_table(grouping, worker));
    else if (in_all > groups && in_all < MIN(most, own_rows))
        TRY(key_table_reserve(&worker->table, (size_t)(in_all - groups)));
    worker->rows_at_review = worker->rows;
    worker->groups_at_review = worker->table.count;
    return CUBE_OK;
}

static cube_status keep_key_texts(const grouping *grouping, const int64_t **words, size_t count,
                                  arena *scratch, arena *texts)
{
    for (size_t i = 0; i < grouping->layout.count; i++) {
        const key_part *part = &grouping->layout.parts[i];
        if (part->form == KEY_WORDS && part->facts.fleeting) {
            vector values = {.words = words[part->first_word], .seconds = words[part->first_word + 1]};
            TRY(vector_keep_texts(&values, count, scratch, texts));
            words[part->first_word] = values.words;
        }
    }
    return CUBE_OK;
}

static cube_status insert_rows(const grouping *grouping, key_table *table, const int64_t *const *words,
                               size_t count, arena *texts, read_ahead *ahead)
{
    _Alignas(64) uint32_t offsets[BATCH_ROWS];
    size_t key_words = grouping->layout.words;
    TRY(key_table_insert(table, words, count, texts, offsets));
    lane_batch batch = {words + key_words, offsets, count, .ahead = ahead};
    lanes_update(grouping->lanes, table->entries + key_words, 1, &batch);
    return texts ? lanes_keep_winners(grouping->lanes, table->entries + key_words, &batch, texts) : CUBE_OK;
}

static cube_status add_rows(grouping *grouping, size_t input, cursor *cursor, const int64_t **words,
                            size_t count)
{
    group_worker *worker = &grouping->workers[cursor->worker];
    if (worker->passes_through) {
        TRY(keep_key_texts(grouping, words, count, &cursor->scratch, &worker->arena));
        TRY(lanes_keep_texts(grouping->lanes, words + grouping->layout.words, count, &cursor->scratch,
                             &worker->arena));
        return spill_rows(grouping, worker, input, grouping->expected_rows / grouping->worker_count, words,
                          count, &cursor->scratch);
    }
    if (!worker->table.stride)
        worker->table = empty_table(grouping, worker->arena.budget);
    TRY(insert_rows(grouping, &worker->table, words, count, &worker->arena, &cursor->ahead));
    return worker->table.count >= MAX(2 * worker->groups_at_review, FIRST_REVIEW) ? review(grouping, worker)
                                                                                  : CUBE_OK;
}

static cube_status start(grouping *grouping, workspace *work)
{
    TRY(lanes_lay_out(work, grouping->lanes));
    grouping->partition_bits = bits_for_rows(grouping, grouping->expected_rows);
    for (size_t i = 0; i < grouping->worker_count; i++)
        grouping->workers[i].passes_through = has_quantiles(grouping->aggregation);
    return CUBE_OK;
}

static cube_status spill_worker(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    (void)error;
    grouping *grouping = context;
    cube_status status = spill_table(grouping, &grouping->workers[item]);
    key_table_free(&grouping->workers[item].table);
    return status;
}

static cube_status finish(grouping *grouping, workspace *work)
{
    size_t tables = 0;
    size_t rows = 0;
    bool spilled = false;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        const group_worker *worker = &grouping->workers[i];
        spilled |= worker->spills != NULL;
        rows += worker->rows;
        tables += worker->table.count > 0;
        grouping->most_groups += worker->table.count;
        grouping->only_table = worker->table.count ? &worker->table : grouping->only_table;
    }
    if (!spilled && (tables == 0 || (tables == 1 && !grouping->aggregation->ordered))) {
        grouping->morsel_count = divide_up(grouping->most_groups, TABLE_MORSEL);
        return CUBE_OK;
    }
    grouping->only_table = NULL;
    if (spilled)
        grouping->most_groups = rows;
    else
        grouping->partition_bits = bits_for_rows(grouping, grouping->most_groups);
    grouping->morsel_count = (size_t)1 << grouping->partition_bits;
    return (grouping->partition_bits ? parallel_for : serial_for)(work->runtime, grouping->worker_count,
                                                                  spill_worker, grouping, work->error);
}

/* Goes through the pages of one partition, in every spill. */
typedef struct page_reader {
    const grouping *grouping;
    size_t partition;
    size_t next_spill;
    const spill *spill;
    const partition_page *page;
    size_t rows; /* of that page */
} page_reader;

static const spill *spill_at(const grouping *grouping, size_t index)
{
    size_t each = grouping->aggregation->input_count + 1;
    const spill *spills = grouping->workers[index / each].spills;
    return spills ? &spills[index % each] : NULL;
}

static size_t spill_count(const grouping *grouping)
{
    return grouping->worker_count * (grouping->aggregation->input_count + 1);
}

static bool next_page(page_reader *reader)
{
    reader->page = reader->page ? reader->page->newer : NULL;
    while (!reader->page && reader->next_spill < spill_count(reader->grouping))
        if ((reader->spill = spill_at(reader->grouping, reader->next_spill++)))
            reader->page = partitions_first_page(&reader->spill->rows, reader->partition);
    if (!reader->page)
        return false;
    reader->rows = partitions_page_rows(&reader->spill->rows, reader->partition, reader->page);
    touch_lines(reader->page->words, reader->rows * reader->spill->rows.row_words * sizeof(int64_t));
    return true;
}

static void read_word(const page_reader *reader, size_t word, int64_t *column)
{
    kernels()->gather_strided(reader->page->words + word, reader->spill->rows.row_words, reader->rows,
                              column);
}

/* `buffer` has a batch of room for each lane. */
static void read_lanes(const page_reader *reader, int64_t *buffer, const int64_t **inputs)
{
    const grouping *grouping = reader->grouping;
    for (size_t lane = 0, word = grouping->layout.words; lane < grouping->lanes->count; lane++) {
        inputs[lane] = reader->spill->left_out[lane];
        if (!is_left_out(grouping, inputs[lane])) {
            read_word(reader, word++, buffer);
            inputs[lane] = buffer;
            buffer += BATCH_ROWS + PACK_LANES;
        }
    }
}

/* What grouping one partition works with. */
typedef struct partition_work {
    size_t rows;
    arena arena;
    key_table table;
    int64_t *keys;
    int64_t *lanes;
    const int64_t **words;
} partition_work;

static cube_status hash_partition(const grouping *grouping, size_t partition, partition_work *work,
                                  cursor *cursor)
{
    size_t key_words = grouping->layout.words;
    size_t step = BATCH_ROWS + PACK_LANES;
    ALLOCATE(work->keys, &work->arena, key_words * step);
    TRY(key_table_reserve(&work->table, MIN(work->rows, 64 * BATCH_ROWS)));
    kept_rows kept = {grouping->aggregation, grouping->lanes, &work->table, &work->arena, .room = work->rows};
    bool keeps_rows = has_quantiles(grouping->aggregation);
    for (page_reader reader = {grouping, .partition = partition}; next_page(&reader);) {
        for (size_t w = 0; w < key_words; w++) {
            read_word(&reader, w, work->keys + w * step);
            work->words[w] = work->keys + w * step;
        }
        read_lanes(&reader, work->lanes, work->words + key_words);
        TRY(keeps_rows ? kept_rows_add(&kept, work->words, reader.rows)
                       : insert_rows(grouping, &work->table, work->words, reader.rows, NULL, NULL));
    }
    if (keeps_rows)
        TRY(kept_rows_settle(&kept, cursor));
    return grouping_push(grouping, work->table.entries, 1, work->table.stride, work->table.count, cursor);
}

static cube_status rank_partition(const grouping *grouping, size_t partition, partition_work *work,
                                  cursor *cursor)
{
    size_t key_words = grouping->layout.words;
    ALLOCATE(work->keys, &work->arena, key_words * work->rows);
    size_t row = 0;
    for (page_reader reader = {grouping, .partition = partition}; next_page(&reader); row += reader.rows)
        for (size_t w = 0; w < key_words; w++)
            read_word(&reader, w, work->keys + w * work->rows + row);
    for (size_t w = 0; w < key_words; w++)
        work->words[w] = work->keys + w * work->rows;
    ranked_groups groups;
    TRY(groups_rank(grouping, work->words, work->rows, &work->arena, &groups));
    row = 0;
    for (page_reader reader = {grouping, .partition = partition}; next_page(&reader); row += reader.rows) {
        read_lanes(&reader, work->lanes, work->words);
        lanes_update(grouping->lanes, groups.words + key_words * groups.step, groups.step,
                     &(lane_batch){work->words, groups.ranks + row, .count = reader.rows});
    }
    return grouping_push(grouping, groups.words, groups.step, 1, groups.count, cursor);
}

static cube_status group_partition(const grouping *grouping, size_t partition, partition_work *work,
                                   cursor *cursor)
{
    for (size_t i = 0; i < spill_count(grouping); i++)
        work->rows += spill_at(grouping, i) ? partitions_rows(&spill_at(grouping, i)->rows, partition) : 0;
    if (work->rows == 0)
        return CUBE_OK;
    ALLOCATE(work->words, &work->arena, grouping_words(grouping));
    ALLOCATE(work->lanes, &work->arena, grouping->lanes->count * (BATCH_ROWS + PACK_LANES));
    return (grouping->aggregation->ordered ? rank_partition : hash_partition)(grouping, partition, work,
                                                                              cursor);
}

static cube_status read_groups(const grouping *grouping, size_t morsel, cursor *cursor)
{
    const key_table *table = grouping->only_table;
    size_t first = morsel * TABLE_MORSEL;
    if (table)
        return grouping_push(grouping, table->entries + first * table->stride, 1, table->stride,
                             MIN(table->count - first, TABLE_MORSEL), cursor);
    memory_budget *budget = cursor->scratch.budget;
    partition_work work = {.arena.budget = budget, .table = empty_table(grouping, budget)};
    cube_status status = group_partition(grouping, morsel, &work, cursor);
    key_table_free(&work.table);
    arena_free(&work.arena);
    return status;
}

const strategy hashed_strategy = {"hashed", add_rows, finish, read_groups, start};
