#include "exec/tally.h"

enum {
    FEWEST_COUNT_BITS = 14,
    LONE_COUNT_BITS = 18, /* one sum leaves room for more */
    MOST_COUNT_BITS = 22,
    ROWS_PER_SLOT_BITS = 6, /* between emptyings, so that those cost little */
    FEWEST_VALUE_BITS = 8,
    MOST_FAILURES = 8
};

cube_status tally_plan(workspace *work, lanes *lanes, size_t slots, size_t rows, tally *tally)
{
    unsigned count_bits = MAX(bit_width(slots - 1) + ROWS_PER_SLOT_BITS, FEWEST_COUNT_BITS);
    *tally = (struct tally){.count_bits = count_bits};
    if (slots == 1 || count_bits > MOST_COUNT_BITS || rows >> (count_bits - 2) == 0 ||
        lanes->input_count > 1 || lanes->accumulators[lanes->presence].kind != AGGREGATE_COUNT)
        return CUBE_OK;
    size_t room = MIN((64 - count_bits) / (count_bits + FEWEST_VALUE_BITS), TALLIED_SUMS);
    for (size_t i = 0; i < lanes->accumulator_count && tally->sum_count < room; i++) {
        const accumulator *each = &lanes->accumulators[i];
        if (i != lanes->presence && each->kind <= AGGREGATE_SUM && each->leader == NO_LEADER &&
            each->lanes_needed == 1 && each->facts.type.kind != CUBE_FLOAT && each->arguments[0])
            tally->sums[tally->sum_count++] = i;
    }
    if (tally->sum_count == 0)
        return CUBE_OK;
    if (tally->sum_count == 1)
        tally->count_bits = MAX(count_bits, LONE_COUNT_BITS);
    tally->sum_bits = (64 - tally->count_bits) / (unsigned)tally->sum_count;
    return lanes_add_spare(work, lanes, &tally->own);
}

static size_t lane_of(const lanes *lanes, size_t accumulator)
{
    return lanes->accumulators[accumulator].first_lane;
}

cube_status tally_take(const tally *tally, const lanes *lanes, tally_state *state, const int64_t **inputs,
                       size_t count, arena *scratch)
{
    if (tally->sum_count == 0 || state->failures == MOST_FAILURES ||
        inputs[lane_of(lanes, lanes->presence)] != lanes->ones)
        return CUBE_OK;
    int64_t *tallies;
    ALLOCATE(tallies, scratch, count);
    const int64_t *second = tally->sum_count > 1 ? inputs[lane_of(lanes, tally->sums[1])] : NULL;
    uint64_t bits = kernels()->pack_tallies(inputs[lane_of(lanes, tally->sums[0])], tally->count_bits, second,
                                            (tally->count_bits + tally->sum_bits) % 64, count, tallies);
    state->failures = bits >> (tally->sum_bits - tally->count_bits) ? state->failures + 1 : 0;
    if (state->failures)
        return CUBE_OK;
    state->rows += count;
    inputs[lane_of(lanes, tally->own)] = tallies;
    inputs[lane_of(lanes, lanes->presence)] = NULL;
    for (size_t i = 0; i < tally->sum_count; i++)
        inputs[lane_of(lanes, tally->sums[i])] = NULL;
    return CUBE_OK;
}

bool tally_is_full(const tally *tally, const tally_state *state)
{
    return state->rows && (state->rows + BATCH_ROWS) >> tally->count_bits;
}

void tally_empty(const tally *tally, const lanes *lanes, tally_state *state, int64_t *states, size_t slots)
{
    if (state->rows == 0)
        return;
    const struct tally fields = *tally;
    int64_t *tallies = states + lane_of(lanes, fields.own);
    int64_t *counts = states + lane_of(lanes, lanes->presence);
    int64_t *firsts = states + lane_of(lanes, fields.sums[0]);
    int64_t *lasts = states + lane_of(lanes, fields.sums[fields.sum_count - 1]);
    for (size_t at = 0, stride = lanes->count; at < slots * stride; at += stride) {
        uint64_t sums = (uint64_t)tallies[at] >> fields.count_bits;
        counts[at] += tallies[at] & (int64_t)low_bits(fields.count_bits);
        firsts[at] += (int64_t)(sums & low_bits(fields.sum_bits));
        lasts[at] += (int64_t)(sums >> fields.sum_bits);
        tallies[at] = 0;
    }
    state->rows = 0;
}
