#include "kernel/moments.h"

enum {
    CENTRED_EVERY = 256, /* rows; so an outlier for an origin costs at most eight bits */
    PREFETCHED_ROWS = 16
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
    add_state(words, step, &old, paired, true);
    add_state(words, step, &from, paired, true);
}

SPECIALISED void merge_all(int64_t *states, size_t step, const int64_t *const *inputs,
                           const uint32_t *offsets, size_t count, bool paired, bool has_sums)
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(states + offsets[MIN(i + PREFETCHED_ROWS, count - 1)], 1);
        int64_t *words = states + offsets[i];
        int64_t held = words[MOMENT_COUNT];
        moments from = load_input(inputs, i, paired, has_sums);
        if (from.count == 0)
            continue;
        if (held == 0) {
            words[MOMENT_ORIGIN * step] = word_of(from.x.origin);
            if (paired)
                words[MOMENT_OTHER_ORIGIN * step] = word_of(from.y.origin);
        } else if (UNLIKELY((held ^ (held + from.count)) >= CENTRED_EVERY)) {
            centre_and_add(words, step, load_input(inputs, i, paired, true), paired);
            continue;
        }
        add_state(words, step, &from, paired, has_sums);
    }
}

void moments_merge(int64_t *states, size_t step, size_t word_count, const int64_t *const *inputs,
                   const uint32_t *offsets, size_t count)
{

    const int64_t *words[MOMENTS_OF_TWO];
    bool has_sums = false;
    for (size_t w = 0; w < MOMENTS_OF_TWO; w++) {
        words[w] = w < word_count && inputs[w] ? inputs[w] : zero_words;
        has_sums |= words[w] != zero_words && w > MOMENT_ORIGIN && w != MOMENT_OTHER_ORIGIN;
    }
    offsets = offsets ? offsets : zero_offsets;
    if (word_count == MOMENTS_OF_ONE && !has_sums)
        merge_all(states, step, words, offsets, count, false, false);
    else if (word_count == MOMENTS_OF_ONE)
        merge_all(states, step, words, offsets, count, false, true);
    else if (!has_sums)
        merge_all(states, step, words, offsets, count, true, false);
    else
        merge_all(states, step, words, offsets, count, true, true);
}
