/* Updating states, and scattering rows to partitions. */
#include "kernel/simd/states.h"

enum {
    FAR_WORDS = 1 << 16, /* states that lie this far apart are not all in the cache */
    STATES_AHEAD = 64
};

typedef enum offset_spread {
    SPREAD_NEAR,
    SPREAD_FAR,
    SPREAD_CLUSTERED
} offset_spread;

SPECIALISED void update_state(lane_operation operation, int64_t *state, int64_t input)
{
    uint64_t *word = (uint64_t *)state;
    if (operation == LANE_ADD)
        *word += (uint64_t)input;
    else if (operation == LANE_ADD_FLOAT)
        *state = word_of(float_of(*state) + float_of(input));
    else
        *word = MAX(*word, (uint64_t)input);
}

/* Constants where the loops are specialised. */
typedef struct pass_shape {
    size_t lanes;
    bool has_floats;
    bool has_maxima;
    offset_spread spread;
} pass_shape;

/* Lanes that one pass updates: a row takes one load and one store, however many they are. */
typedef struct pass {
    int64_t *states;
    const uint32_t *offsets;
    const void *inputs[STATE_WORDS];
    unsigned halves;
    lane_mask floats;
    lane_mask maxima;
} pass;

SPECIALISED int64_t input_at(const void *inputs, bool are_halves, size_t row)
{
    return are_halves ? ((const int32_t *)inputs)[row] : ((const int64_t *)inputs)[row];
}

SPECIALISED void update_row(const pass *pass, pass_shape shape, size_t row, state_vector input)
{
    int64_t *state = pass->states + pass->offsets[row];
    state_vector held = load_state(state, shape.lanes);
    state_vector merged = held + input;
    if (shape.has_floats)
        merged = add_floats_in(pass->floats, held, input, merged);
    if (shape.has_maxima)
        merged = take_greater_in(pass->maxima, held, input, merged);
    store_state(state, shape.lanes, merged);
}

SPECIALISED void fetch_state(const pass *pass, pass_shape shape, size_t row)
{
    const int64_t *state = pass->states + pass->offsets[row];
    fetch_later(state);
    if (shape.lanes > 2)
        fetch_later(state + shape.lanes - 1);
}

SPECIALISED void update_lone_lane(const pass *pass, pass_shape shape, size_t row)
{
    lane_operation operation = shape.has_floats   ? LANE_ADD_FLOAT
                               : shape.has_maxima ? LANE_MAX_UNSIGNED
                                                  : LANE_ADD;
    update_state(operation, pass->states + pass->offsets[row],
                 input_at(pass->inputs[0], pass->halves & 1, row));
}

/* Takes in STATE_WORDS rows. */
SPECIALISED void update_rows(const pass *pass, pass_shape shape, size_t first)
{
    state_vector inputs[STATE_WORDS] = {0};
#pragma GCC unroll 4
    for (size_t lane = 0; lane < shape.lanes; lane++)
        inputs[lane] = pass->halves >> lane & 1
                           ? load_halves((const int32_t *)pass->inputs[lane] + first)
                           : *(const state_vector *)((const int64_t *)pass->inputs[lane] + first);
    if (shape.lanes > 1)
        transpose(inputs, shape.lanes);
#pragma GCC unroll 4
    for (size_t i = 0; i < STATE_WORDS; i++) {
        if (shape.lanes > 1)
            update_row(pass, shape, first + i, inputs[i]);
        else
            update_lone_lane(pass, shape, first + i);
    }
}

/* Updates most of the rows, from the first on, and returns how many. */
SPECIALISED size_t update_stretches(pass pass, pass_shape shape, size_t count, read_ahead *ahead)
{
    enum {
        QUARTER = READ_AHEAD_ROWS / 4
    };
    size_t end = count / READ_AHEAD_ROWS * READ_AHEAD_ROWS;
    /* The batch's quarters take turns, so that a row does not wait for the last one's store. */
    size_t quarter_step = shape.spread == SPREAD_CLUSTERED ? end / 4 : QUARTER;
    size_t stretch_step = shape.spread == SPREAD_CLUSTERED ? QUARTER : READ_AHEAD_ROWS;
    size_t pace = read_ahead_pace(ahead, count);
    for (size_t row = 0; shape.spread == SPREAD_FAR && row < MIN(end, STATES_AHEAD); row++)
        fetch_state(&pass, shape, row);
    for (size_t stretch = 0; stretch < end / READ_AHEAD_ROWS; stretch++) {
        size_t first = stretch * stretch_step;
        size_t coming = first + STATES_AHEAD < end ? STATES_AHEAD : 0;
        read_ahead_fetch(ahead, pace);
        for (size_t quarter = 0; quarter < 4; quarter++, first += quarter_step) {
#pragma GCC unroll 4
            for (size_t row = 0; row < QUARTER; row++)
                if (shape.spread == SPREAD_FAR)
                    fetch_state(&pass, shape, first + coming + row);
#pragma GCC unroll 4
            for (size_t row = 0; row < QUARTER; row += STATE_WORDS)
                update_rows(&pass, shape, first + row);
        }
    }
    return end;
}

SPECIALISED size_t update_by_spread(const pass *pass, pass_shape shape, size_t count, read_ahead *ahead)
{
    pass_shape far = {shape.lanes, shape.has_floats, shape.has_maxima, SPREAD_FAR};
    if (shape.spread == SPREAD_FAR)
        return update_stretches(*pass, far, count, ahead);
    return update_stretches(*pass, shape, count, ahead);
}

SPECIALISED size_t update_by_operations(const pass *pass, size_t lanes, pass_shape shape, size_t count,
                                        read_ahead *ahead)
{
    if (shape.has_floats && shape.has_maxima && lanes > 1)
        return update_by_spread(pass, (pass_shape){lanes, true, true, shape.spread}, count, ahead);
    if (shape.has_floats)
        return update_by_spread(pass, (pass_shape){lanes, true, false, shape.spread}, count, ahead);
    if (shape.has_maxima)
        return update_by_spread(pass, (pass_shape){lanes, false, true, shape.spread}, count, ahead);
    return update_by_spread(pass, (pass_shape){lanes, false, false, shape.spread}, count, ahead);
}

static size_t update_by_lanes(const pass *pass, pass_shape shape, size_t count, read_ahead *ahead)
{
#if STATE_WORDS == 4
    if (shape.lanes == 4)
        return update_by_operations(pass, 4, shape, count, ahead);
    if (shape.lanes == 3)
        return update_by_operations(pass, 3, shape, count, ahead);
#endif
#if STATE_WORDS > 1
    if (shape.lanes == 2)
        return update_by_operations(pass, 2, shape, count, ahead);
#endif
    return update_by_operations(pass, 1, shape, count, ahead);
}

static void update_pass(const lane_run *run, size_t first, offset_spread spread, const uint32_t *offsets,
                        size_t count, read_ahead *ahead)
{
    pass pass = {run->states + first, offsets, .halves = (unsigned)(first < 64 ? run->halves >> first : 0)};
    size_t lanes = MIN(run->count - first, STATE_WORDS);
    unsigned floats = 0;
    unsigned maxima = 0;
    const uint8_t *operations = run->operations + first;
    for (size_t lane = 0; lane < lanes; lane++) {
        pass.inputs[lane] = run->inputs[first + lane];
        floats |= (unsigned)(operations[lane] == LANE_ADD_FLOAT) << lane;
        maxima |= (unsigned)(operations[lane] == LANE_MAX_UNSIGNED) << lane;
    }
    pass.floats = mask_of_lanes(floats);
    pass.maxima = mask_of_lanes(maxima);
    pass_shape shape = {lanes, floats != 0, maxima != 0, spread};
    size_t done = update_by_lanes(&pass, shape, count, ahead);
    for (size_t lane = 0; lane < shape.lanes; lane++)
        for (size_t row = done; row < count; row++)
            update_state((lane_operation)operations[lane], pass.states + offsets[row] + lane,
                         input_at(pass.inputs[lane], pass.halves >> lane & 1, row));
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

void KERNEL(update_lanes)(const lane_run *run, const uint32_t *offsets, size_t count, read_ahead *ahead)
{
    offset_spread spread = sample_spread(offsets, count);
    for (size_t first = 0; first < run->count; first += STATE_WORDS)
        update_pass(run, first, spread, offsets, count, ahead);
}

SPECIALISED void reduce(lane_operation operation, int64_t *state, const int64_t *inputs, size_t count,
                        read_ahead *ahead)
{
    enum {
        CHAINS = READ_AHEAD_ROWS
    };
    int64_t partial[CHAINS] = {0};
    size_t i = 0;
    size_t pace = read_ahead_pace(ahead, count);
    for (; i + CHAINS <= count; i += CHAINS) {
        read_ahead_fetch(ahead, pace);
        for (size_t chain = 0; chain < CHAINS; chain++)
            update_state(operation, &partial[chain], inputs[i + chain]);
    }
    for (; i < count; i++)
        update_state(operation, state, inputs[i]);
    for (size_t chain = 0; chain < CHAINS; chain++)
        update_state(operation, state, partial[chain]);
}

void KERNEL(reduce_lane)(lane_operation operation, int64_t *state, const int64_t *inputs, size_t count,
                         read_ahead *ahead)
{
    if (operation == LANE_ADD)
        reduce(LANE_ADD, state, inputs, count, ahead);
    else if (operation == LANE_ADD_FLOAT)
        reduce(LANE_ADD_FLOAT, state, inputs, count, ahead);
    else
        reduce(LANE_MAX_UNSIGNED, state, inputs, count, ahead);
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
