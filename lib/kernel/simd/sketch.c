/* From values to the keys of sketches. */
#include "kernel/sketch.h"

#include "kernel/simd/vector.h"

static int64_t hash_of(int64_t word)
{
    return (int64_t)scramble((uint64_t)word);
}

static int64_t register_of(int64_t hash)
{
    return (int64_t)(((uint64_t)hash >> 32) * REGISTERS >> 32);
}

/* One more than the number of trailing zeros. The lowest set bit is a power of two, which as a float has that
 * number in its exponent; unlike counting, that vectorises everywhere. */
static int64_t rank_of(int64_t hash)
{
    int64_t bits = hash | INT64_C(1) << (GREATEST_RANK - 1);
    double lowest = float_of((int64_t)((uint64_t)bits & -(uint64_t)bits) | word_of(0x1p52)) - 0x1p52;
    return (int64_t)((uint64_t)word_of(lowest) >> 52) - 1022;
}

static int64_t term_of(int64_t rank)
{
    return (INT64_C(1) << FILLED_SHIFT) + (INT64_C(1) << ((GREATEST_RANK - rank) & 63));
}

static int64_t bucket_of(int64_t bits)
{
    int64_t ordered = order_float(bits);
    int64_t size = ordered < 0 ? ~ordered : ordered;
    int64_t bucket = (size + (INT64_C(1) << (BUCKET_SHIFT - 1))) >> BUCKET_SHIFT;
    bucket -= bucket == INFINITE_BUCKET && size >> BUCKET_SHIFT < INFINITE_BUCKET;
    return ordered < 0 ? -bucket : bucket;
}

static int64_t value_of(int64_t bucket)
{
    return bucket < 0 ? -bucket << BUCKET_SHIFT | INT64_MIN : bucket << BUCKET_SHIFT;
}

SPECIALISED void map_each(int64_t (*map)(int64_t), const int64_t *words, size_t count, int64_t *mapped)
{
    for (size_t i = 0; i < count; i++)
        mapped[i] = map(words[i]);
}

void KERNEL(map_words)(word_map map, const int64_t *words, size_t count, int64_t *mapped)
{
    switch (map) {
    case MAP_HASH:
        map_each(hash_of, words, count, mapped);
        break;
    case MAP_REGISTER:
        map_each(register_of, words, count, mapped);
        break;
    case MAP_RANK:
        map_each(rank_of, words, count, mapped);
        break;
    case MAP_TERM:
        map_each(term_of, words, count, mapped);
        break;
    case MAP_BUCKET:
        map_each(bucket_of, words, count, mapped);
        break;
    case MAP_BUCKET_VALUE:
        map_each(value_of, words, count, mapped);
        break;
    }
}
