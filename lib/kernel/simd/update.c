/* Updating states, and scattering rows to partitions. */
#include "kernel/simd/vector.h"

enum {
    FUSED_LANES = 4,     /* as many as there are registers for */
    FAR_WORDS = 1 << 16, /* states that lie this far apart are not all in the cache */
    STATES_AHEAD = 48
};

typedef enum offset_spread {
    SPREAD_NEAR,
    SPREAD_FAR,
    SPREAD_CLUSTERED
} offset_spread;

SPECIALISED void update_state(lane_operation operation, int64_t *state, const int64_t *input)
{
    uint64_t *word = (uint64_t *)state;
    if (operation == LANE_ADD)
        *word += (uint64_t)*input;
    else if (operation == LANE_ADD_FLOAT)
        *(double *)state += *(const double *)input;
    else
        *word = MAX(*word, (uint64_t)*input);
}

/* One pass serves several lanes, so that each group's cache line is fetched once. */
SPECIALISED void update_row(int64_t *const *states, const int64_t *const *inputs, size_t adds, size_t floats,
                            size_t maxima, size_t offset, size_t row)
{
#pragma GCC unroll 4
    for (size_t lane = 0; lane < adds + floats + maxima; lane++) {
        lane_operation operation = lane < adds            ? LANE_ADD
                                   : lane < adds + floats ? LANE_ADD_FLOAT
                                                          : LANE_MAX_UNSIGNED;
        update_state(operation, states[lane] + offset, inputs[lane] + row);
    }
}

/* One pass serves several lanes, so that each group's cache line is fetched once. */
SPECIALISED void update_fused(const lane_update *lanes, size_t adds, size_t floats, size_t maxima,
                              const uint32_t *offsets, size_t count, offset_spread spread)
{
    int64_t *states[FUSED_LANES];
    const int64_t *inputs[FUSED_LANES];
    for (size_t lane = 0; lane < adds + floats + maxima; lane++) {
        states[lane] = lanes[lane].states;
        inputs[lane] = lanes[lane].inputs;
    }
    size_t row = 0;
    if (spread == SPREAD_CLUSTERED) {
        /* The batch's quarters take turns, so that a row does not wait for the last one's stores. */
        size_t quarter = count / 4;
        row = 4 * quarter;
#pragma GCC unroll 4
        for (size_t i = 0; i < row; i++) {
            size_t turn = i / 4 + i % 4 * quarter;
            update_row(states, inputs, adds, floats, maxima, offsets[turn], turn);
        }
    } else if (spread == SPREAD_FAR && count > STATES_AHEAD) {
        const int64_t *lowest = states[0];
        const int64_t *highest = states[0];
        for (size_t lane = 1; lane < adds + floats + maxima; lane++) {
            lowest = MIN(lowest, states[lane]);
            highest = MAX(highest, states[lane]);
        }
        row = count - STATES_AHEAD;
#pragma GCC unroll 4
        for (size_t i = 0; i < row; i++) {
            __builtin_prefetch(lowest + offsets[i + STATES_AHEAD], 1);
            if (adds + floats + maxima > 2)
                __builtin_prefetch(highest + offsets[i + STATES_AHEAD], 1);
            update_row(states, inputs, adds, floats, maxima, offsets[i], i);
        }
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count - row; i++)
        update_row(states, inputs, adds, floats, maxima, offsets[row + i], row + i);
}

#define MIX(adds, floats, maxima) ((adds)*25 + (floats)*5 + (maxima))
#define FUSE(adds, floats, maxima)                                         \
    case MIX(adds, floats, maxima):                                        \
        update_fused(lanes, adds, floats, maxima, offsets, count, spread); \
        break;

static void update_few(const lane_update *lanes, size_t lane_count, const uint32_t *offsets, size_t count,
                       offset_spread spread)
{
    size_t of[3] = {0};
    for (size_t lane = 0; lane < lane_count; lane++)
        of[lanes[lane].operation]++;
    switch (MIX(of[LANE_ADD], of[LANE_ADD_FLOAT], of[LANE_MAX_UNSIGNED])) {
        /* clang-format off */
        FUSE(1, 0, 0) FUSE(0, 1, 0) FUSE(0, 0, 1)
        FUSE(2, 0, 0) FUSE(1, 1, 0) FUSE(1, 0, 1) FUSE(0, 2, 0) FUSE(0, 1, 1) FUSE(0, 0, 2)
        FUSE(3, 0, 0) FUSE(2, 1, 0) FUSE(2, 0, 1) FUSE(1, 2, 0) FUSE(1, 1, 1) FUSE(1, 0, 2)
        FUSE(0, 3, 0) FUSE(0, 2, 1) FUSE(0, 1, 2) FUSE(0, 0, 3)
        FUSE(4, 0, 0) FUSE(3, 1, 0) FUSE(3, 0, 1) FUSE(2, 2, 0) FUSE(2, 1, 1) FUSE(2, 0, 2)
        FUSE(1, 3, 0) FUSE(1, 2, 1) FUSE(1, 1, 2) FUSE(1, 0, 3)
        FUSE(0, 4, 0) FUSE(0, 3, 1) FUSE(0, 2, 2) FUSE(0, 1, 3) FUSE(0, 0, 4)
            /* clang-format on */
            default : break;
    }
}

static offset_spread sample_spread(const uint32_t *offsets, size_t count)
{
    enum {
        SAMPLED = 32
    };
    uint32_t differences = 0;
    uint32_t repeats = 0;
    for (size_t i = 0; count > SAMPLED && i < SAMPLED; i++) {
        differences |= offsets[i] ^ offsets[i + 1];
        repeats += offsets[i] == offsets[i + 1];
    }
    return repeats > SAMPLED / 2 ? SPREAD_CLUSTERED : differences >= FAR_WORDS ? SPREAD_FAR : SPREAD_NEAR;
}

void KERNEL(update_lanes)(const lane_update *lanes, size_t lane_count, const uint32_t *offsets, size_t count)
{
    offset_spread spread = sample_spread(offsets, count);
    for (size_t first = 0; first < lane_count; first += FUSED_LANES)
        update_few(lanes + first, MIN(lane_count - first, FUSED_LANES), offsets, count, spread);
}

uint64_t KERNEL(pack_tallies)(const int64_t *restrict a, unsigned a_shift, const int64_t *restrict b,
                              unsigned b_shift, size_t count, int64_t *restrict tallies)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t other = b ? (uint64_t)b[i] : 0;
        tallies[i] = (int64_t)(1 + ((uint64_t)a[i] << a_shift) + (other << b_shift));
        bits |= (uint64_t)a[i] | other;
    }
    return bits;
}

SPECIALISED void reduce(lane_operation operation, const lane_update *lane, size_t count)
{
    enum {
        CHAINS = 16
    };
    int64_t partial[CHAINS] = {0};
    const int64_t *inputs = lane->inputs;
    size_t i = 0;
    for (; i + CHAINS <= count; i += CHAINS)
        for (size_t chain = 0; chain < CHAINS; chain++)
            update_state(operation, &partial[chain], inputs + i + chain);
    for (; i < count; i++)
        update_state(operation, lane->states, inputs + i);
    for (size_t chain = 0; chain < CHAINS; chain++)
        update_state(operation, lane->states, &partial[chain]);
}

void KERNEL(reduce_lane)(const lane_update *lane, size_t count)
{
    if (lane->operation == LANE_ADD)
        reduce(LANE_ADD, lane, count);
    else if (lane->operation == LANE_ADD_FLOAT)
        reduce(LANE_ADD_FLOAT, lane, count);
    else
        reduce(LANE_MAX_UNSIGNED, lane, count);
}

enum {
    SCATTERED_WORDS = 6
};

SPECIALISED size_t scatter_shaped(partition_cursor *cursors, const uint32_t *partitions,
                                  const int64_t *const *columns, size_t word_count, size_t first,
                                  size_t count)
{
    const int64_t *copied[SCATTERED_WORDS];
    for (size_t w = 0; w < MIN(word_count, SCATTERED_WORDS); w++)
        copied[w] = columns[w];
    const int64_t *const *words = word_count <= SCATTERED_WORDS ? copied : columns;
    for (size_t i = first; i < count; i++) {
        partition_cursor *cursor = &cursors[partitions[i]];
        int64_t *row = cursor->next;
        if (UNLIKELY(row == cursor->end))
            return i;
        cursor->next = row + word_count;
        __builtin_prefetch(row + 16, 1);
        for (size_t w = 0; w < word_count; w++)
            row[w] = words[w][i];
    }
    return count;
}

size_t KERNEL(scatter_rows)(partition_cursor *cursors, const uint32_t *partitions,
                            const int64_t *const *words, size_t word_count, size_t first, size_t count)
{
    switch (word_count) {
    case 1:
        return scatter_shaped(cursors, partitions, words, 1, first, count);
    case 2:
        return scatter_shaped(cursors, partitions, words, 2, first, count);
    case 3:
        return scatter_shaped(cursors, partitions, words, 3, first, count);
    case 4:
        return scatter_shaped(cursors, partitions, words, 4, first, count);
    case 5:
        return scatter_shaped(cursors, partitions, words, 5, first, count);
    default:
        return scatter_shaped(cursors, partitions, words, word_count, first, count);
    }
}
