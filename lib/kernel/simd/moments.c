/* Merging states of moments. */
#include "kernel/moments.h"

#include "kernel/simd/vector.h"

enum {
    CENTRED_EVERY = 256, /* rows; so an outlier for an origin costs at most eight bits */
    STATES_AHEAD = 32,
    CHAINS = 8 /* whatever the vector width, so that rounding does not depend on it */
};

typedef struct variable {
    double origin;
    double sum;
    double squares;
} variable;

typedef struct moments {
    int64_t count;
    variable x;
    variable y;
    double products;
} moments;

SPECIALISED moments load_state(const int64_t *words, size_t step, bool paired)
{
    moments state = {.count = words[MOMENT_COUNT]};
    state.x = (variable){float_of(words[MOMENT_ORIGIN * step]), float_of(words[MOMENT_SUM * step]),
                         float_of(words[MOMENT_SQUARES * step])};
    if (paired) {
        state.y =
            (variable){float_of(words[MOMENT_OTHER_ORIGIN * step]), float_of(words[MOMENT_OTHER_SUM * step]),
                       float_of(words[MOMENT_OTHER_SQUARES * step])};
        state.products = float_of(words[MOMENT_PRODUCTS * step]);
    }
    return state;
}

SPECIALISED moments load_input(const int64_t *const *inputs, size_t row, bool paired, bool has_sums)
{
    int64_t words[MOMENTS_OF_TWO] = {0};
    size_t count = paired ? MOMENTS_OF_TWO : MOMENTS_OF_ONE;
#pragma GCC unroll 8
    for (size_t w = 0; w < count; w++)
        if (has_sums || w <= MOMENT_ORIGIN || w == MOMENT_OTHER_ORIGIN)
            words[w] = inputs[w][row];
    return load_state(words, 1, paired);
}

/* Adds what `from` holds, as deviations from the origins that `words` has. */
SPECIALISED void add_state(int64_t *words, size_t step, const moments *from, bool paired, bool has_sums)
{
    moments to = load_state(words, step, paired);
    double rows = (double)from->count;
    double x_shift = from->x.origin - to.x.origin;
    double x_sum = has_sums ? from->x.sum + rows * x_shift : rows * x_shift;
    double x_squares = has_sums ? from->x.squares + x_shift * (from->x.sum + x_sum) : x_shift * x_sum;
    words[MOMENT_COUNT] = to.count + from->count;
    words[MOMENT_SUM * step] = word_of(to.x.sum + x_sum);
    words[MOMENT_SQUARES * step] = word_of(to.x.squares + x_squares);
    if (!paired)
        return;
    double y_shift = from->y.origin - to.y.origin;
    double y_sum = has_sums ? from->y.sum + rows * y_shift : rows * y_shift;
    double y_squares = has_sums ? from->y.squares + y_shift * (from->y.sum + y_sum) : y_shift * y_sum;
    double products = has_sums ? from->products + y_shift * from->x.sum + x_shift * y_sum : x_shift * y_sum;
    words[MOMENT_OTHER_SUM * step] = word_of(to.y.sum + y_sum);
    words[MOMENT_OTHER_SQUARES * step] = word_of(to.y.squares + y_squares);
    words[MOMENT_PRODUCTS * step] = word_of(to.products + products);
}

static double joint_mean(variable a, int64_t a_count, variable b, int64_t b_count)
{
    return a.origin + (a.sum + b.sum + (double)b_count * (b.origin - a.origin)) / (double)(a_count + b_count);
}

/* Starts the state afresh at the mean of both, and adds both to it. */
static void centre_and_add(int64_t *words, size_t step, moments from, bool paired)
{
    moments old = load_state(words, step, paired);
    for (size_t w = 0; w < (paired ? MOMENTS_OF_TWO : MOMENTS_OF_ONE); w++)
        words[w * step] = 0;
    words[MOMENT_ORIGIN * step] = word_of(joint_mean(from.x, from.count, old.x, old.count));
    if (paired)
        words[MOMENT_OTHER_ORIGIN * step] = word_of(joint_mean(from.y, from.count, old.y, old.count));
    if (old.count)
        add_state(words, step, &old, paired, true);
    add_state(words, step, &from, paired, true);
}

SPECIALISED void merge_input(int64_t *words, size_t step, const int64_t *const *inputs, size_t row,
                             bool paired, bool has_sums)
{
    int64_t held = words[MOMENT_COUNT];
    moments from = load_input(inputs, row, paired, has_sums);
    if (from.count == 0)
        return;
    if (UNLIKELY(held == 0)) {
        words[MOMENT_ORIGIN * step] = word_of(from.x.origin);
        if (paired)
            words[MOMENT_OTHER_ORIGIN * step] = word_of(from.y.origin);
    } else if (UNLIKELY((held ^ (held + from.count)) >= CENTRED_EVERY)) {
        centre_and_add(words, step, load_input(inputs, row, paired, true), paired);
        return;
    }
    add_state(words, step, &from, paired, has_sums);
}

SPECIALISED void merge_all(int64_t *states, size_t step, const int64_t *const *inputs,
                           const uint32_t *offsets, size_t count, read_ahead *ahead, bool paired,
                           bool has_sums)
{
    const int64_t *own[MOMENTS_OF_TWO]; /* which no store to a state can change */
    memcpy(own, inputs, sizeof own);
    size_t pace = read_ahead_pace(ahead, count);
    for (size_t first = 0; first < count; first += READ_AHEAD_ROWS) {
        const uint32_t *coming =
            offsets + (first + READ_AHEAD_ROWS + STATES_AHEAD <= count ? STATES_AHEAD : 0);
        read_ahead_fetch(ahead, pace);
        for (size_t i = first; i < MIN(first + READ_AHEAD_ROWS, count); i++) {
            fetch_later(states + coming[i]);
            merge_input(states + offsets[i], step, own, i, paired, has_sums);
        }
    }
}

/* Adds up rows of count 0 or 1 about the origins that `total` has. */
SPECIALISED void add_up(const int64_t *const *inputs, size_t count, bool paired, moments *total,
                        read_ahead *ahead, size_t pace)
{
    enum {
        VECTORS = CHAINS / VECTOR_WORDS
    };
    floats_vector sums[5][VECTORS] = {0};
    for (size_t first = 0; first < count; first += CHAINS) {
        if (first % READ_AHEAD_ROWS == 0)
            read_ahead_fetch(ahead, pace);

#pragma GCC unroll 8
        for (size_t v = 0; v < VECTORS; v++) {
            size_t i = first + v * VECTOR_WORDS;
            words_vector present = -*(const words_vector *)(inputs[MOMENT_COUNT] + i);
            floats_vector x = *(const floats_vector *)(inputs[MOMENT_ORIGIN] + i) - total->x.origin;
            floats_vector y = *(const floats_vector *)(inputs[MOMENT_OTHER_ORIGIN] + i) - total->y.origin;
            x = (floats_vector)((words_vector)x & present);
            y = (floats_vector)((words_vector)y & present);
            sums[0][v] += x;
            sums[1][v] += x * x;
            if (paired) {
                sums[2][v] += y;
                sums[3][v] += y * y;
                sums[4][v] += x * y;
            }
        }
    }
    double *totals[] = {&total->x.sum, &total->x.squares, &total->y.sum, &total->y.squares, &total->products};
    for (size_t s = 0; s < COUNT_OF(totals); s++) {
        *totals[s] = 0;
        for (size_t chain = 0; chain < CHAINS; chain++)
            *totals[s] += sums[s][chain / VECTOR_WORDS][chain % VECTOR_WORDS];
    }
}

/* Takes the first rows into one state, unless some input is more than a row. Returns how many it took. */
SPECIALISED size_t reduce_rows(int64_t *state, size_t step, const int64_t *const *inputs, size_t count,
                               read_ahead *ahead, bool paired)
{
    const int64_t *counts = inputs[MOMENT_COUNT];
    int64_t rows = 0;
    int64_t bits = 0;
    count -= count % CHAINS;
    for (size_t i = 0; i < count; i++) {
        rows += counts[i];
        bits |= counts[i];
    }
    if (bits != 1)
        return bits ? 0 : count;
    size_t first = 0;
    while (!counts[first])
        first++;
    moments total = load_input(inputs, first, paired, false);
    total.count = rows;
    size_t pace = read_ahead_pace(ahead, 2 * count);
    /* The first pass finds the means, and the second the deviations from them. */
    add_up(inputs, count, paired, &total, ahead, pace);
    total.x.origin += total.x.sum / (double)rows;
    total.y.origin += total.y.sum / (double)rows;
    add_up(inputs, count, paired, &total, ahead, pace);
    centre_and_add(state, step, total, paired);
    return count;
}

SPECIALISED void merge_variables(int64_t *states, size_t step, const int64_t **inputs,
                                 const uint32_t *offsets, size_t count, read_ahead *ahead, bool paired)
{
    bool has_sums = false;
    for (size_t w = MOMENT_SUM; w < MOMENTS_OF_TWO; w++)
        has_sums |= inputs[w] != zero_words && w != MOMENT_OTHER_ORIGIN;
    if (!offsets) {
        for (size_t i = has_sums ? 0 : reduce_rows(states, step, inputs, count, ahead, paired); i < count;
             i++)
            merge_input(states, step, inputs, i, paired, true);
    } else if (has_sums || step != 1) {
        merge_all(states, step, inputs, offsets, count, ahead, paired, true);
    } else {
        merge_all(states, 1, inputs, offsets, count, ahead, paired, false);
    }
}

void KERNEL(merge_moments)(int64_t *states, size_t step, size_t word_count, const int64_t *const *inputs,
                           const uint32_t *offsets, size_t count, read_ahead *ahead)
{
    const int64_t *words[MOMENTS_OF_TWO];
    for (size_t w = 0; w < MOMENTS_OF_TWO; w++)
        words[w] = w < word_count && inputs[w] ? inputs[w] : zero_words;
    if (word_count == MOMENTS_OF_ONE)
        merge_variables(states, step, words, offsets, count, ahead, false);
    else
        merge_variables(states, step, words, offsets, count, ahead, true);
}
