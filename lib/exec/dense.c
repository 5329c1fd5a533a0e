/* The key is the index into an array of states. */
#include "exec/grouping.h"

enum {
    CACHED_BYTES = 512 << 10,
    LARGEST_BYTES = 64 << 20,
    ALWAYS_DENSE_SLOTS = 256,
    COPIED_UP_TO_SLOTS = 64, /* among so few, a row often has to wait for the last one's store */
    COPIES = 4,
    MORSEL_SLOTS = 16 * BATCH_ROWS
};

static size_t slot_count(const grouping *grouping)
{
    return (size_t)1 << grouping->layout.leading_bits;
}

bool dense_suits(const grouping *grouping, bool only_if_small)
{
    const key_layout *layout = &grouping->layout;
    if (layout->words > 1 || layout->first_field_word > 0 || layout->leading_bits > 26)
        return false;
    size_t slots = slot_count(grouping);
    size_t bytes = slots * (grouping->lanes->accumulator_count + 1) * sizeof(int64_t);
    size_t limit = grouping->workers->arena.budget->limit;
    if (bytes > (only_if_small ? CACHED_BYTES : LARGEST_BYTES) ||
        (limit && bytes * grouping->worker_count > limit / 4))
        return layout->count == 0;
    return slots <= ALWAYS_DENSE_SLOTS || slots <= grouping->expected_rows / grouping->worker_count;
}

static size_t copy_count(const grouping *grouping)
{
    size_t slots = slot_count(grouping);
    return slots > 1 && slots <= COPIED_UP_TO_SLOTS && grouping->expected_rows > 8 * BATCH_ROWS ? COPIES : 1;
}

static cube_status allocate_states(const grouping *grouping, group_worker *worker)
{
    ALLOCATE_ZEROED(worker->dense, &worker->arena,
                    copy_count(grouping) * slot_count(grouping) * grouping->lanes->count);
    return CUBE_OK;
}

static cube_status start(grouping *grouping, workspace *work)
{
    TRY(lanes_need_presence(work, grouping->lanes));
    grouping->takes_halves = slot_count(grouping) > 1;
    return lanes_lay_out(work, grouping->lanes);
}

static void deal_to_copies(uint32_t *offsets, size_t count, uint32_t copy_size)
{
    for (size_t i = 0; i < count; i += COPIES)
        for (uint32_t copy = 0; copy < COPIES; copy++)
            offsets[i + copy] += copy * copy_size;
}

static cube_status add_rows(grouping *grouping, size_t input, cursor *cursor, const int64_t **words,
                            size_t count)
{
    (void)input;
    group_worker *worker = &grouping->workers[cursor->worker];
    uint32_t stride = (uint32_t)grouping->lanes->count;
    uint32_t *offsets = NULL;
    if (!worker->dense)
        TRY(allocate_states(grouping, worker));
    if (slot_count(grouping) > 1) {
        ALLOCATE(offsets, &cursor->scratch, count);
        kernels()->narrow(words[0], stride, count, offsets);
    }
    if (copy_count(grouping) > 1)
        deal_to_copies(offsets, count, (uint32_t)slot_count(grouping) * stride);
    lane_batch batch = {words + 1, offsets, count, &cursor->ahead, worker->halves};
    lanes_update(grouping->lanes, worker->dense, 1, &batch);
    return lanes_keep_winners(grouping->lanes, worker->dense, &batch, &worker->arena);
}

/* The groups among some slots: their keys, their lanes, and where their states are. */
typedef struct present_groups {
    const int64_t **words;
    uint32_t *offsets;
    size_t count;
} present_groups;

static cube_status list_present(const grouping *grouping, const int64_t *states, size_t first_slot,
                                arena *scratch, present_groups *present)
{
    const lanes *lanes = grouping->lanes;
    size_t slots = MIN(slot_count(grouping), BATCH_ROWS);
    int64_t *keys;
    uint8_t *truths;
    ALLOCATE(keys, scratch, slots);
    ALLOCATE(truths, scratch, slots);
    ALLOCATE(present->offsets, scratch, slots);
    ALLOCATE(present->words, scratch, grouping_words(grouping));
    kernels()->gather_strided(states + first_slot * lanes->count +
                                  lanes->accumulators[lanes->presence].first_lane,
                              lanes->count, slots, keys);
    kernels()->compare_range(keys, (bounds){0, grouping->layout.count ? 0 : -1}, slots, truths);
    for (size_t i = 0; i < slots; i++)
        truths[i] ^= TRUTH_TRUE;
    size_t count = present->count = kernels()->select_true(truths, slots, present->offsets);
    kernels()->widen(present->offsets, sizeof(uint32_t), false, count, keys);
    kernels()->unpack_field(keys, 0, 64, (int64_t)first_slot, count, keys);
    kernels()->narrow(keys, (uint32_t)lanes->count, count, present->offsets);
    present->words[0] = keys;
    for (size_t lane = 0; lane < lanes->count; lane++) {
        int64_t *words;
        ALLOCATE(words, scratch, count);
        kernels()->gather(states + lane, present->offsets, count, words);
        present->words[1 + lane] = words;
    }
    return CUBE_OK;
}

static size_t morsel_end(const grouping *grouping, size_t morsel)
{
    return MIN((morsel + 1) * MORSEL_SLOTS, slot_count(grouping));
}

static cube_status merge_slots(const grouping *grouping, size_t morsel, arena *scratch)
{
    size_t copy_size = slot_count(grouping) * grouping->lanes->count;
    for (size_t i = 0; i < grouping->worker_count * copy_count(grouping); i++) {
        const int64_t *states = grouping->workers[i / copy_count(grouping)].dense;
        if (!states || (states += i % copy_count(grouping) * copy_size) == grouping->dense)
            continue;
        for (size_t slot = morsel * MORSEL_SLOTS; slot < morsel_end(grouping, morsel); slot += BATCH_ROWS) {
            present_groups present;
            arena_reset(scratch);
            TRY(list_present(grouping, states, slot, scratch, &present));
            lanes_update(grouping->lanes, grouping->dense, 1,
                         &(lane_batch){present.words + 1, present.offsets, .count = present.count});
        }
    }
    return CUBE_OK;
}

static cube_status merge_morsel(void *context, size_t morsel, unsigned worker, cube_error *error)
{
    (void)worker;
    (void)error;
    const grouping *grouping = context;
    arena scratch = {.budget = grouping->workers->arena.budget};
    cube_status status = merge_slots(grouping, morsel, &scratch);
    arena_free(&scratch);
    return status;
}

static cube_status finish(grouping *grouping, workspace *work)
{
    size_t rows = 0;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        rows += grouping->workers[i].rows;
        grouping->dense = grouping->dense ? grouping->dense : grouping->workers[i].dense;
    }
    if (!grouping->dense && grouping->layout.count == 0) {
        TRY(allocate_states(grouping, grouping->workers));
        grouping->dense = grouping->workers->dense;
    }
    grouping->most_groups = MIN(slot_count(grouping), MAX(rows, 1));
    grouping->morsel_count = grouping->dense ? divide_up(slot_count(grouping), MORSEL_SLOTS) : 0;
    return (grouping->worker_count > 1 ? parallel_for : serial_for)(work->runtime, grouping->morsel_count,
                                                                    merge_morsel, grouping, work->error);
}

static cube_status read_groups(const grouping *grouping, size_t morsel, cursor *cursor)
{
    size_t end = morsel_end(grouping, morsel);
    for (size_t slot = morsel * MORSEL_SLOTS; slot < end && cursor->blocks_left; slot += BATCH_ROWS) {
        present_groups present;
        arena_reset(&cursor->scratch);
        TRY(list_present(grouping, grouping->dense, slot, &cursor->scratch, &present));
        if (present.count)
            TRY(cursor_push(cursor, &(group_block){grouping, present.words}, present.count, 0));
    }
    return CUBE_OK;
}

const strategy dense_strategy = {"dense", add_rows, finish, read_groups, start};
