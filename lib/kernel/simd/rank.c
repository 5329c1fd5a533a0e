/* Ranking keys without comparing them: set a bit for each, and count the bits below it.
 *
 * Keys that come from a sorted cuboid are already in order down to some bit. Only the bits under that need a
 * place in the bitmap, once for each run of keys that share the bits above. */
#include "kernel/simd/vector.h"

/* How many low bits are out of order: 0 if the keys are sorted. */
static unsigned unsorted_bits(const int64_t *keys, size_t count)
{
    uint64_t changed = 0;
    for (size_t i = 1; i < count; i++)
        changed |= (uint64_t)keys[i] < (uint64_t)keys[i - 1] ? (uint64_t)(keys[i] ^ keys[i - 1]) : 0;
    return bit_width(changed);
}

/* Numbers the runs of keys that are equal above `shift`, and returns how many there are. */
static size_t number_runs(const int64_t *restrict keys, size_t count, unsigned shift, uint32_t *restrict runs)
{
    runs[0] = 0;
    for (size_t i = 1; i < count; i++)
        runs[i] = (uint64_t)(keys[i] ^ keys[i - 1]) >> shift != 0;
    running_sum(runs, count);
    return (size_t)runs[count - 1] + 1;
}

size_t KERNEL(rank_dense)(const int64_t *restrict keys, size_t count, uint64_t *restrict scratch,
                          size_t scratch_words, uint32_t *restrict ranks)
{
    unsigned shift = unsorted_bits(keys, count);
    if (shift >= 32)
        return 0;
    size_t run_count = number_runs(keys, count, shift, ranks);
    if (shift == 0)
        return run_count;
    size_t word_count = divide_up(run_count << shift, 64);
    if (word_count > MIN(scratch_words, (size_t)1 << 26))
        return 0;

    uint32_t mask = (uint32_t)low_bits(shift);
    for (size_t i = 0; i < count; i++)
        ranks[i] = ranks[i] << shift | ((uint32_t)keys[i] & mask);

    /* Neighbouring keys often share a word, so the two halves take turns, and neither waits for its stores.
     */
    uint64_t *bitmap = memset(scratch, 0, word_count * sizeof *bitmap);
    size_t half = count / 2;
    for (size_t i = 0; i < count - half; i++) {
        bitmap[ranks[i] / 64] |= UINT64_C(1) << ranks[i] % 64;
        bitmap[ranks[half + i] / 64] |= UINT64_C(1) << ranks[half + i] % 64;
    }

    uint32_t *before = (uint32_t *)(scratch + scratch_words);
    before[0] = 0;
    for (size_t w = 0; w < word_count; w++)
        before[w + 1] = (uint32_t)__builtin_popcountll(bitmap[w]);
    running_sum(before, word_count + 1);

#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        uint64_t lower = bitmap[ranks[i] / 64] & ((UINT64_C(1) << ranks[i] % 64) - 1);
        ranks[i] = before[ranks[i] / 64] + (uint32_t)__builtin_popcountll(lower);
    }
    return before[word_count];
}
