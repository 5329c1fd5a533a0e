/* Each round counts the words in equal slices of their range, and keeps the slice that holds the rank. No
 * order of the words makes that slow. */
#include "kernel/selection.h"

enum {
    FEWEST_SLICE_BITS = 4,
    MOST_SLICE_BITS = 11,
    KERNEL_FROM = 32 /* words; fewer do not repay the call */
};

static bounds bounds_of(const int64_t *words, size_t count)
{
    if (count >= KERNEL_FROM)
        return kernels()->find_bounds(words, count);
    bounds range = NO_BOUNDS;
    for (size_t i = 0; i < count; i++)
        range = bounds_join(range, (bounds){words[i], words[i]});
    return range;
}

/* `kept` may be `all`. Takes what comes before the slice off the rank. */
SPECIALISED size_t keep_slice(weighted_words all, bounds range, int64_t *rank, weighted_words kept,
                              bool weighted)
{
    unsigned bits = MIN(MAX(bit_width(all.count / 2), FEWEST_SLICE_BITS), MOST_SLICE_BITS);
    unsigned shift = MAX(bit_width(bounds_spread(range)), bits) - bits;
    uint64_t least = (uint64_t)range.min;
    int64_t totals[1 << MOST_SLICE_BITS];
    memset(totals, 0, sizeof *totals << bits);
    for (size_t i = 0; i < all.count; i++)
        totals[((uint64_t)all.words[i] - least) >> shift] += weighted ? all.weights[i] : 1;
    uint64_t slice = 0;
    int64_t left = *rank;
    while (left >= totals[slice])
        left -= totals[slice++];
    *rank = left;
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        int64_t word = kept.words[count] = all.words[i];
        if (weighted)
            kept.weights[count] = all.weights[i];
        count += ((uint64_t)word - least) >> shift == slice;
    }
    return count;
}

static int64_t least_above(weighted_words all, int64_t word)
{
    /* Those up to the word wrap round, to past all the others. */
    uint64_t first = (uint64_t)word + 1;
    uint64_t nearest = UINT64_MAX;
    for (size_t i = 0; i < all.count; i++)
        nearest = MIN(nearest, (uint64_t)all.words[i] - first);
    return (int64_t)(first + nearest);
}

int64_t select_rank(weighted_words all, int64_t rank, weighted_words room, int64_t *next)
{
    weighted_words left = all;
    bounds range = bounds_of(all.words, all.count);
    while (range.min < range.max) {
        room.count = all.weights ? keep_slice(left, range, &rank, room, true)
                                 : keep_slice(left, range, &rank, room, false);
        left = room;
        range = bounds_of(left.words, left.count);
    }
    if (!next)
        return range.min;
    int64_t equals = all.weights ? 0 : (int64_t)left.count;
    for (size_t i = 0; all.weights && i < left.count; i++)
        equals += left.weights[i];
    *next = rank + 1 < equals ? range.min : least_above(all, range.min);
    return range.min;
}
