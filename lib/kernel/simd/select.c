/* Picking rows. Gathers are scalar loads, which beat the gather instructions on AMD. */
#include "kernel/simd/vector.h"

void KERNEL(zero_flagged)(int64_t *words, const uint8_t *flags, size_t count)
{
    for (size_t i = 0; i < count; i += VECTOR_WORDS)
        *(words_vector *)(words + i) &= unflagged_lanes(flags + i);
}

void KERNEL(copy_flagged)(int64_t *words, const int64_t *from, const uint8_t *flags, size_t count)
{
    for (size_t i = 0; i < count; i += VECTOR_WORDS) {
        words_vector kept = unflagged_lanes(flags + i);
        words_vector *to = (words_vector *)(words + i);
        *to = (*to & kept) | (*(const words_vector *)(from + i) & ~kept);
    }
}

bool KERNEL(flag_zeros)(const int64_t *restrict words, size_t count, uint8_t *restrict flags)
{
    uint8_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= flags[i] = words[i] == 0;
    return any;
}

size_t KERNEL(select_true)(const uint8_t *truths, size_t count, uint32_t *rows)
{
    size_t selected = 0;
    for (size_t i = 0; i < count; i += 64) {
        uint64_t bits = true_bits(truths + i) & low_bits((unsigned)MIN(count - i, 64));
        selected += list_bits(bits, (uint32_t)i, rows + selected);
    }
    return selected;
}

void KERNEL(compress)(const int64_t *words, const uint8_t *truths, size_t count, int64_t *kept)
{
    for (size_t i = 0; i < count; i += 64) {
        size_t rows = MIN(count - i, 64);
        uint64_t bits = true_bits(truths + i) & low_bits((unsigned)rows);
        compress_words(words + i, bits, rows, kept);
        kept += __builtin_popcountll(bits);
    }
}

void KERNEL(compress_flags)(const uint8_t *flags, const uint8_t *truths, size_t count, uint8_t *kept)
{
    for (size_t i = 0; i < count; i += 64) {
        uint64_t bits = true_bits(truths + i) & low_bits((unsigned)MIN(count - i, 64));
        compress_bytes(flags + i, bits, kept);
        kept += __builtin_popcountll(bits);
    }
}

void KERNEL(gather)(const int64_t *words, const uint32_t *rows, size_t count, int64_t *gathered)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        gathered[i] = words[rows[i]];
}

void KERNEL(scatter)(const int64_t *words, const uint32_t *rows, size_t count, int64_t *scattered)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        scattered[rows[i]] = words[i];
}

bool KERNEL(gather_flags)(const uint8_t *flags, const uint32_t *rows, size_t count, uint8_t *gathered)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        gathered[i] = flags[rows[i]];
    return memchr(gathered, 1, count);
}

void KERNEL(gather_strided)(const int64_t *words, size_t stride, size_t count, int64_t *gathered)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        gathered[i] = words[i * stride];
}

void KERNEL(translate)(const uint32_t *map, const int64_t *codes, size_t count, int64_t *translated)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        translated[i] = map[codes[i]];
}

void KERNEL(find_dense)(const uint32_t *map, bounds range, const int64_t *restrict words, size_t count,
                        uint32_t *restrict rows)
{
    uint64_t outside = bounds_spread(range) + 1;
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)MIN((uint64_t)words[i] - (uint64_t)range.min, outside);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        rows[i] = map[rows[i]];
}

void KERNEL(repeat_runs)(const uint32_t *values, const uint8_t *starts, size_t count, uint32_t *repeated)
{
    size_t run = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        repeated[i] = values[(run += starts[i] / TRUTH_TRUE) - 1];
}

void KERNEL(narrow)(const int64_t *restrict words, uint32_t factor, size_t count, uint32_t *restrict narrowed)
{
    for (size_t i = 0; i < count; i++)
        narrowed[i] = (uint32_t)words[i] * factor;
}

size_t KERNEL(sift)(const int64_t *words, bounds range, size_t count, int64_t *below, int64_t *kept)
{
    _Alignas(64) uint8_t truths[BATCH_ROWS + 64];
    _Alignas(64) uint32_t rows[BATCH_ROWS + 16];
    int64_t under = 0;
    for (size_t i = 0; i < count; i++)
        under += words[i] < range.min;
    *below += under;
    KERNEL(compare_range)(words, range, count, truths);
    size_t within = KERNEL(select_true)(truths, count, rows);
    for (size_t i = 0; i < within; i++)
        kept[i] = words[rows[i]];
    return within;
}

size_t KERNEL(list_set_bits)(const uint64_t *bits, size_t count, int64_t first, int64_t *numbers,
                             size_t *listed)
{
    _Alignas(64) uint32_t places[BATCH_ROWS + 16];
    size_t found = 0;
    size_t word = 0;
    for (; word < count && found + 64 <= BATCH_ROWS; word++)
        if (bits[word])
            found += list_bits(bits[word], (uint32_t)word * 64, places + found);
    for (size_t i = 0; i < found; i++)
        numbers[i] = first + places[i];
    *listed = found;
    return word;
}
