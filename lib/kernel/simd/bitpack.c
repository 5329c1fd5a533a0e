/* Bit packing. Value i goes to lane i % PACK_LANES, and each lane is a string of bits in every PACK_LANES-th
 * word. All lanes shift alike, so one loop serves each width and vector size, and a single value is near. */
#include "kernel/simd/vector.h"

#include <xxhash.h>

void KERNEL(pack_bits)(const int64_t *words, int64_t base, unsigned width, size_t count, uint64_t *packed)
{
    if (width == 0)
        return;
    /* The last step is padded here, so that equal values give equal bytes. */
    size_t whole_steps = count / PACK_LANES;
    int64_t last_step[PACK_LANES];
    for (size_t i = 0; i < PACK_LANES; i++)
        last_step[i] = i < count % PACK_LANES ? words[whole_steps * PACK_LANES + i] : base;
    size_t steps = divide_up(count, PACK_LANES);
    for (size_t lane = 0; lane < PACK_LANES; lane += VECTOR_WORDS) {
        uint64_t *next = packed + lane;
        words_vector filling = {0};
        unsigned used = 0;
        for (size_t step = 0; step < steps; step++) {
            const int64_t *source = step < whole_steps ? words + step * PACK_LANES : last_step;
            words_vector values = *(const words_vector *)(source + lane) - (uint64_t)base;
            filling |= values << used;
            used += width;
            if (used >= 64) {
                *(words_vector *)next = filling;
                next += PACK_LANES;
                used -= 64;
                filling = values >> 1 >> (width - used - 1);
            }
        }
        if (used)
            *(words_vector *)next = filling;
    }
}

/* Both words that a value may touch are always read, which saves a branch and passes the end by one step. */
void KERNEL(unpack_bits)(const uint64_t *packed, int64_t base, unsigned width, size_t count, int64_t *words)
{
    if (width == 0) {
        KERNEL(fill)(words, base, count);
        return;
    }
    uint64_t mask = low_bits(width);
    for (size_t i = 0, bit = 0; i < count; i += PACK_LANES, bit += width) {
        const uint64_t *source = packed + bit / 64 * PACK_LANES;
        for (size_t lane = 0; lane < PACK_LANES; lane += VECTOR_WORDS) {
            words_vector low = *(const words_vector *)(source + lane);
            words_vector high = *(const words_vector *)(source + lane + PACK_LANES);
            *(words_vector *)(words + i + lane) = (funnel_right(low, high, bit % 64) & mask) + (uint64_t)base;
        }
    }
}

void KERNEL(unpack_rows)(const uint64_t *packed, int64_t base, unsigned width, const uint32_t *rows,
                         size_t count, int64_t *words)
{
    if (width == 0) {
        KERNEL(fill)(words, base, count);
        return;
    }
    uint64_t mask = low_bits(width);
    for (size_t i = 0; i < count; i++) {
        size_t bit = (size_t)rows[i] / PACK_LANES * width;
        const uint64_t *source = packed + bit / 64 * PACK_LANES + rows[i] % PACK_LANES;
        uint64_t bits = source[0] >> bit % 64 | source[PACK_LANES] << 1 << (63 - bit % 64);
        words[i] = (int64_t)((bits & mask) + (uint64_t)base);
    }
}

uint64_t KERNEL(checksum)(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
