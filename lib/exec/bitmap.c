/* With no aggregates, a group is only there or not. The key is the index of a bit, in an array for each
 * thread, and the arrays are united as they are read. */
#include "exec/grouping.h"

enum {
    FEWEST_KEY_BITS = 10, /* below this, rows would wait for each other's stores */
    MOST_KEY_BITS = 28,
    SLOTS_PER_ROW = 32,
    MORSEL_WORDS = 4 * BATCH_ROWS,
    CHAINS = 4
};

static size_t word_count(const grouping *grouping)
{
    return ((size_t)1 << grouping->layout.leading_bits) / 64;
}

bool bitmap_suits(const grouping *grouping)
{
    const key_layout *layout = &grouping->layout;
    if (grouping->aggregation->call_count || layout->words > 1 || layout->first_field_word > 0 ||
        layout->leading_bits < FEWEST_KEY_BITS || layout->leading_bits > MOST_KEY_BITS)
        return false;
    size_t words = word_count(grouping) * grouping->worker_count;
    size_t limit = grouping->workers->arena.budget->limit;
    return words * 64 <= grouping->expected_rows * SLOTS_PER_ROW &&
           (!limit || words * sizeof(int64_t) <= limit / 4);
}

static cube_status start(grouping *grouping, workspace *work)
{
    return lanes_lay_out(work, grouping->lanes);
}

static inline void set_bit(uint64_t *bits, uint64_t key)
{
    bits[key / 64] |= UINT64_C(1) << key % 64;
}

static cube_status add_rows(grouping *grouping, size_t input, cursor *cursor, const int64_t **words,
                            size_t count)
{
    (void)input;
    group_worker *worker = &grouping->workers[cursor->worker];
    if (!worker->dense)
        ALLOCATE_ZEROED(worker->dense, &worker->arena, word_count(grouping));
    uint64_t *bits = (uint64_t *)worker->dense;
    const uint64_t *keys = (const uint64_t *)words[0];
    /* Sorted keys share words, so parts of the batch take turns. */
    size_t part = count / CHAINS;
    for (size_t i = 0; i < part; i++)
        for (size_t chain = 0; chain < CHAINS; chain++)
            set_bit(bits, keys[chain * part + i]);
    for (size_t i = part * CHAINS; i < count; i++)
        set_bit(bits, keys[i]);
    return CUBE_OK;
}

static cube_status finish(grouping *grouping, workspace *work)
{
    (void)work;
    size_t rows = 0;
    for (size_t i = 0; i < grouping->worker_count; i++)
        rows += grouping->workers[i].rows;
    grouping->most_groups = MIN(word_count(grouping) * 64, rows);
    grouping->morsel_count = rows ? divide_up(word_count(grouping), MORSEL_WORDS) : 0;
    return CUBE_OK;
}

static cube_status read_groups(const grouping *grouping, size_t morsel, cursor *cursor)
{
    _Alignas(64) uint64_t united[MORSEL_WORDS];
    _Alignas(64) int64_t keys[BATCH_ROWS + PACK_LANES];
    size_t first = morsel * MORSEL_WORDS;
    size_t count = MIN(word_count(grouping) - first, MORSEL_WORDS);
    memset(united, 0, count * sizeof *united);
    for (size_t w = 0; w < grouping->worker_count; w++) {
        const uint64_t *bits = (const uint64_t *)grouping->workers[w].dense;
        for (size_t i = 0; bits && i < count; i++)
            united[i] |= bits[first + i];
    }
    for (size_t done = 0; done < count && cursor->blocks_left;) {
        size_t listed;
        done += kernels()->list_set_bits(united + done, count - done, (int64_t)(first + done) * 64, keys,
                                         &listed);
        TRY(grouping_push(grouping, keys, 0, 1, listed, cursor));
    }
    return CUBE_OK;
}

const strategy bitmap_strategy = {"bitmap", add_rows, finish, read_groups, start};
