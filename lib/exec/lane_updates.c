/* Taking a batch into the lanes of its groups. */
#include "exec/lanes.h"
#include "kernel/moments.h"

/* Whether an input beats a state, under an operation on two lanes. */
static bool pair_wins(uint8_t operation, text input, text state)
{
    if (operation == LANE_MAX_WIDE)
        return input.second != state.second ? (uint64_t)input.second > (uint64_t)state.second
                                            : (uint64_t)input.first > (uint64_t)state.first;
    if (!input.second || !state.second)
        return input.second != 0;
    int order = text_compare((text){input.first, input.second & INT64_MAX},
                             (text){state.first, state.second & INT64_MAX});
    return operation == LANE_MIN_TEXT ? order < 0 : order > 0;
}

static void update_pair(uint8_t operation, int64_t *firsts, int64_t *seconds, const int64_t *const *inputs,
                        const uint32_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = offsets ? offsets[i] : 0;
        if (pair_wins(operation, (text){inputs[0][i], inputs[1][i]}, (text){firsts[at], seconds[at]})) {
            firsts[at] = inputs[0][i];
            seconds[at] = inputs[1][i];
        }
    }
}

/* One lane, with those that its operation spans. */
static void update_alone(const lanes *lanes, size_t lane, int64_t *own, size_t lane_step,
                         const int64_t *const *inputs, const uint32_t *offsets, size_t count,
                         read_ahead *ahead)
{
    uint8_t operation = lanes->operations[lane];
    if (operation >= LANE_MOMENTS_OF_ONE)
        kernels()->merge_moments(own, lane_step,
                                 operation == LANE_MOMENTS_OF_ONE ? MOMENTS_OF_ONE : MOMENTS_OF_TWO, inputs,
                                 offsets, count, ahead);
    else if (operation >= LANE_MAX_WIDE)
        update_pair(operation, own, own + lane_step, inputs, offsets, count);
    else if (offsets)
        kernels()->update_lanes(&(lane_run){own, &operation, inputs, .count = 1}, offsets, count, NULL);
    else if (operation == LANE_ADD && inputs[0] == lanes->ones)
        *own += (int64_t)count;
    else
        kernels()->reduce_lane((lane_operation)operation, own, inputs[0], count, ahead);
}

/* An extreme with followers, and a batch for it. */
typedef struct contest {
    const lanes *lanes;
    size_t leader;
    size_t first_lane;
    int64_t *states;
    size_t lane_step;
    const int64_t *const *inputs;
    const uint32_t *offsets;
    uint32_t rows[BATCH_ROWS + 2 * PACK_LANES]; /* those that have their group's extreme */
    size_t count;
} contest;

/* Above 0 if the row beats its group's extreme, and 0 if it ties. */
SPECIALISED int compare_with_extreme(const contest *contest, size_t row, bool paired)
{
    const int64_t *const *inputs = contest->inputs + contest->first_lane;
    const int64_t *state = contest->states + contest->first_lane * contest->lane_step + contest->offsets[row];
    if (!paired)
        return (uint64_t)inputs[0][row] < (uint64_t)*state ? -1 : inputs[0][row] != *state;
    uint8_t operation = contest->lanes->operations[contest->first_lane];
    text input = {inputs[0][row], inputs[1][row]};
    text held = {state[0], state[contest->lane_step]};
    return pair_wins(operation, held, input) ? -1 : pair_wins(operation, input, held);
}

/* The row gives its group a new extreme, and the followers start again. */
static void crown(const contest *contest, size_t row)
{
    const lanes *lanes = contest->lanes;
    size_t own_lanes = lanes->accumulators[contest->leader].lane_count;
    int64_t *state = contest->states + contest->offsets[row];
    for (size_t lane = contest->first_lane; lane < lanes->count; lane++)
        if (lanes->leaders[lane] == contest->leader)
            state[lane * contest->lane_step] =
                lane - contest->first_lane < own_lanes ? contest->inputs[lane][row] : 0;
}

/* These list the rows that at least tie with the extreme so far. */
static size_t list_contenders(contest *contest, size_t count, read_ahead *ahead)
{
    const uint64_t *inputs = (const uint64_t *)contest->inputs[contest->first_lane];
    const uint64_t *extremes = (const uint64_t *)contest->states + contest->first_lane * contest->lane_step;
    const uint32_t *offsets = contest->offsets;
    size_t contenders = 0;
    size_t pace = read_ahead_pace(ahead, count);
    for (size_t first = 0; first < count; first += READ_AHEAD_ROWS) {
        read_ahead_fetch(ahead, pace);
        for (size_t row = first; row < MIN(first + READ_AHEAD_ROWS, count); row++) {
            contest->rows[contenders] = (uint32_t)row;
            contenders += inputs[row] >= extremes[offsets[row]];
        }
    }
    return contenders;
}

static size_t list_paired_contenders(contest *contest, size_t count)
{
    size_t contenders = 0;
    for (uint32_t row = 0; row < count; row++) {
        contest->rows[contenders] = row;
        contenders += compare_with_extreme(contest, row, true) >= 0;
    }
    return contenders;
}

/* With one group, the batch's own extreme says which rows count, and mostly none does. */
static size_t list_lone_contenders(contest *contest, size_t count, read_ahead *ahead)
{
    _Alignas(64) uint8_t truths[BATCH_ROWS + MEMORY_PADDING];
    const int64_t *inputs = contest->inputs[contest->first_lane];
    int64_t best = 0;
    kernels()->reduce_lane(LANE_MAX_UNSIGNED, &best, inputs, count, ahead);
    if ((uint64_t)best < (uint64_t)contest->states[contest->first_lane * contest->lane_step])
        return 0;
    kernels()->compare_range(inputs, (bounds){best, best}, count, truths);
    return kernels()->select_true(truths, count, contest->rows);
}

SPECIALISED void find_winners(contest *contest, size_t contenders, bool paired)
{
    for (size_t i = 0; i < contenders; i++)
        if (compare_with_extreme(contest, contest->rows[i], paired) > 0)
            crown(contest, contest->rows[i]);
    size_t winners = 0;
    for (size_t i = 0; i < contenders; i++) {
        uint32_t row = contest->rows[winners] = contest->rows[i];
        winners += compare_with_extreme(contest, row, paired) == 0;
    }
    contest->count = winners;
}

static void update_followers(const contest *contest)
{
    const lanes *lanes = contest->lanes;
    _Alignas(64) int64_t words[2][BATCH_ROWS + PACK_LANES];
    _Alignas(64) uint32_t offsets[BATCH_ROWS + 2 * PACK_LANES];
    size_t count = contest->count;
    for (size_t i = 0; i < count; i++)
        offsets[i] = contest->offsets[contest->rows[i]];
    for (size_t lane = contest->first_lane + 1; lane < lanes->count; lane++) {
        uint8_t operation = lanes->operations[lane];
        if (lanes->leaders[lane] != contest->leader || operation == LANE_SECOND || !contest->inputs[lane])
            continue;
        for (size_t w = 0; w < (operation >= LANE_MAX_WIDE ? 2 : 1); w++)
            kernels()->gather(contest->inputs[lane + w], contest->rows, count, words[w]);
        update_alone(lanes, lane, contest->states + lane * contest->lane_step, contest->lane_step,
                     (const int64_t *[]){words[0], words[1]}, offsets, count, NULL);
    }
}

/* A leader's lanes come before those of its followers. */
static void update_leader(const lanes *lanes, size_t leader, int64_t *states, size_t lane_step,
                          const lane_batch *batch)
{
    const accumulator *extreme = &lanes->accumulators[leader];
    const uint32_t *offsets = batch->offsets;
    size_t count = batch->count;
    contest contest = {lanes,
                       leader,
                       extreme->first_lane,
                       states,
                       lane_step,
                       batch->inputs,
                       .offsets = offsets ? offsets : zero_offsets};
    if (extreme->lane_count == 1)
        find_winners(&contest,
                     offsets ? list_contenders(&contest, count, batch->ahead)
                             : list_lone_contenders(&contest, count, batch->ahead),
                     false);
    else
        find_winners(&contest, list_paired_contenders(&contest, count), true);
    if (contest.count)
        update_followers(&contest);
}

static size_t leader_of(const lanes *lanes, size_t lane)
{
    return lanes->leaders ? lanes->leaders[lane] : NO_LEADER;
}

/* How many lanes from `first` on the kernel can update together. */
static size_t plain_lanes(const lanes *lanes, const int64_t *const *inputs, size_t first)
{
    size_t end = first;
    while (end < lanes->count && inputs[end] && lanes->operations[end] < LANE_MAX_WIDE &&
           leader_of(lanes, end) == NO_LEADER)
        end++;
    return end - first;
}

void lanes_update(const lanes *lanes, int64_t *states, size_t lane_step, const lane_batch *batch)
{
    for (size_t lane = 0; lane < lanes->count; lane++) {
        int64_t *own = states + lane * lane_step;
        size_t leader = leader_of(lanes, lane);
        if (!batch->inputs[lane] || lanes->operations[lane] == LANE_SECOND)
            continue;
        size_t plain = batch->offsets && lane_step == 1 ? plain_lanes(lanes, batch->inputs, lane) : 0;
        if (plain) {
            lane_run run = {own, lanes->operations + lane, batch->inputs + lane, plain,
                            lane < 64 ? batch->halves >> lane : 0};
            kernels()->update_lanes(&run, batch->offsets, batch->count, batch->ahead);
            lane += plain - 1;
        } else if (leader == NO_LEADER) {
            update_alone(lanes, lane, own, lane_step, batch->inputs + lane, batch->offsets, batch->count,
                         batch->ahead);
        } else if (lanes->accumulators[leader].first_lane == lane) {
            update_leader(lanes, leader, states, lane_step, batch);
        }
    }
}
