#include "kernel/sort.h"

#include "kernel/kernel.h"

#include <string.h>

enum {
    INSERTED_UP_TO = 24,
    DIGIT_BITS = 11,
    BITMAP_WORDS_PER_KEY = 6 /* past this, sorting costs less than counting the bitmap's words */
};

static void sort_by_insertion(uint64_t *keys, uint32_t *rows, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t key = keys[i];
        uint32_t row = rows[i];
        size_t place = i;
        for (; place > 0 && keys[place - 1] > key; place--) {
            keys[place] = keys[place - 1];
            rows[place] = rows[place - 1];
        }
        keys[place] = key;
        rows[place] = row;
    }
}

/* Deals the keys out by the highest bits that differ, and sorts each pile. Small piles are left for one last
 * insertion sort, which finds them nearly in place. */
void sort_words(uint64_t *keys, uint32_t *rows, size_t count, uint64_t *spare_keys, uint32_t *spare_rows)
{
    if (count <= INSERTED_UP_TO) {
        sort_by_insertion(keys, rows, count);
        return;
    }
    uint64_t differing = 0;
    uint64_t descents = 0;
    for (size_t i = 1; i < count; i++) {
        differing |= keys[i] ^ keys[0];
        descents |= keys[i] < keys[i - 1];
    }
    if (!descents)
        return;
    unsigned bits = MIN(MIN(bit_width(count), DIGIT_BITS), bit_width(differing));
    unsigned shift = bit_width(differing) - bits;
    size_t mask = low_bits(bits);
    uint32_t ends[1 << DIGIT_BITS];
    memset(ends, 0, (mask + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[keys[i] >> shift & mask]++;
    uint32_t largest = 0;
    for (uint32_t pile = 0, start = 0; pile <= mask; pile++) {
        uint32_t size = ends[pile];
        largest = MAX(largest, size);
        ends[pile] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t place = ends[keys[i] >> shift & mask]++;
        spare_keys[place] = keys[i];
        spare_rows[place] = rows[i];
    }
    memcpy(keys, spare_keys, count * sizeof *keys);
    memcpy(rows, spare_rows, count * sizeof *rows);
    if (shift == 0)
        return;
    for (uint32_t pile = 0, start = 0; largest > INSERTED_UP_TO && pile <= mask; start = ends[pile++])
        if (ends[pile] - start > INSERTED_UP_TO)
            sort_words(keys + start, rows + start, ends[pile] - start, spare_keys, spare_rows);
    sort_by_insertion(keys, rows, count);
}

static cube_status rank_by_sorting(const int64_t *const *words, size_t word_count, size_t count,
                                   arena *scratch, uint32_t *ranks, size_t *distinct)
{
    uint64_t *keys;
    uint32_t *rows;
    ALLOCATE(keys, scratch, 2 * count);
    ALLOCATE(rows, scratch, 2 * count);
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)i;
    for (size_t w = word_count; w-- > 0;) {
        kernels()->gather(words[w], rows, count, (int64_t *)keys);
        sort_words(keys, rows, count, keys + count, rows + count);
    }
    uint32_t rank = 0;
    ranks[rows[0]] = 0;
    for (size_t i = 1; i < count; i++) {
        bool differs = keys[i] != keys[i - 1];
        for (size_t w = 1; w < word_count; w++)
            differs |= words[w][rows[i]] != words[w][rows[i - 1]];
        ranks[rows[i]] = rank += differs;
    }
    *distinct = (size_t)rank + 1;
    return CUBE_OK;
}

cube_status rank_keys(const int64_t *const *words, size_t word_count, size_t count, arena *scratch,
                      uint32_t *ranks, size_t *distinct)
{
    if (word_count == 1) {
        size_t bitmap_words = BITMAP_WORDS_PER_KEY * count + 2;
        uint64_t *bitmap;
        ALLOCATE(bitmap, scratch, 2 * bitmap_words);
        *distinct = kernels()->rank_dense(words[0], count, bitmap, bitmap_words, ranks);
        if (*distinct)
            return CUBE_OK;
    }
    return rank_by_sorting(words, word_count, count, scratch, ranks, distinct);
}
