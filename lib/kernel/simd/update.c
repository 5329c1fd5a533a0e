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
typedef struct fused_lanes {
    size_t adds;
    size_t floats;
    size_t count;
    int64_t *states[FUSED_LANES];
    const int64_t *inputs[FUSED_LANES];
    const int64_t *lowest; /* of the states */
    const int64_t *highest;
} fused_lanes;

SPECIALISED void update_row(const fused_lanes *fused, const uint32_t *offsets, size_t row)
{
    size_t offset = offsets[row];
#pragma GCC unroll 4
    for (size_t lane = 0; lane < fused->count; lane++) {
        lane_operation operation = lane < fused->adds                   ? LANE_ADD
                                   : lane < fused->adds + fused->floats ? LANE_ADD_FLOAT
                                                                        : LANE_MAX_UNSIGNED;
        update_state(operation, fused->states[lane] + offset, fused->inputs[lane] + row);
    }
}

/* Updates most of the rows, from the first on, and returns how many. */
SPECIALISED size_t update_stretches(const fused_lanes *fused, const uint32_t *offsets, size_t count,
                                    offset_spread spread, const read_ahead *ahead)
{
    size_t stretches =
        (spread == SPREAD_FAR ? MAX(count, STATES_AHEAD) - STATES_AHEAD : count) / READ_AHEAD_ROWS;
    size_t quarter = stretches * READ_AHEAD_ROWS / 4;
    size_t line_count = ahead ? ahead->count : 0;
    for (size_t stretch = 0; stretch < stretches; stretch++) {
        for (size_t i = 0; i < line_count; i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            __builtin_prefetch((const void *)(ahead->lines[i] + stretch * ahead->steps[i]));
#pragma GCC unroll 4
        for (size_t step = 0; step < READ_AHEAD_ROWS; step++) {
            size_t row = stretch * READ_AHEAD_ROWS + step;
            if (spread == SPREAD_FAR)
                __builtin_prefetch(fused->lowest + offsets[row + STATES_AHEAD], 1);
            if (spread == SPREAD_FAR && fused->count > 2)
                __builtin_prefetch(fused->highest + offsets[row + STATES_AHEAD], 1);
            /* The batch's quarters take turns, so that a row does not wait for the last one's stores. */
            update_row(fused, offsets, spread == SPREAD_CLUSTERED ? row / 4 + step % 4 * quarter : row);
        }
    }
    return stretches * READ_AHEAD_ROWS;
}

SPECIALISED void update_fused(const lane_update *lanes, size_t adds, size_t floats, size_t maxima,
                              const uint32_t *offsets, size_t count, offset_spread spread,
                              const read_ahead *ahead)
{
    fused_lanes fused = {adds, floats, adds + floats + maxima, .lowest = lanes->states,
                         .highest = lanes->states};
#pragma GCC unroll 4
    for (size_t lane = 0; lane < fused.count; lane++) {
        fused.states[lane] = lanes[lane].states;
        fused.inputs[lane] = lanes[lane].inputs;
        fused.lowest = MIN(fused.lowest, lanes[lane].states);
        fused.highest = MAX(fused.highest, lanes[lane].states);
    }
    size_t row = spread == SPREAD_NEAR  ? update_stretches(&fused, offsets, count, SPREAD_NEAR, ahead)
                 : spread == SPREAD_FAR ? update_stretches(&fused, offsets, count, SPREAD_FAR, ahead)
                                        : update_stretches(&fused, offsets, count, SPREAD_CLUSTERED, ahead);
    for (; row < count; row++)
        update_row(&fused, offsets, row);
}

#define MIX(adds, floats, maxima) ((adds)*25 + (floats)*5 + (maxima))
#define FUSE(adds, floats, maxima)                                                \
    case MIX(adds, floats, maxima):                                               \
        update_fused(lanes, adds, floats, maxima, offsets, count, spread, ahead); \
        break;

static void update_few(const lane_update *lanes, size_t lane_count, const uint32_t *offsets, size_t count,
                       offset_spread spread, const read_ahead *ahead)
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
    default:
        break;
    }
    /* clang-format on */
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

void KERNEL(update_lanes)(const lane_update *lanes, size_t lane_count, const uint32_t *offsets, size_t count,
                          const read_ahead *ahead)
{
    offset_spread spread = sample_spread(offsets, count);
    for (size_t first = 0; first < lane_count; first += FUSED_LANES)
        update_few(lanes + first, MIN(lane_count - first, FUSED_LANES), offsets, count, spread,
                   first ? NULL : ahead);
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
