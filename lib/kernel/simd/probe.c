/* Probing the key table. Most keys are settled by two passes with no branch: one guesses the entry from the
 * bucket, and one checks the guess. Each pass overlaps many cache misses. The rest take the careful way. */
#include "kernel/key_table.h"
#include "kernel/simd/vector.h"

enum {
    PREFETCH_AHEAD = 32,
    COPIED_WORDS = 4
};

/* Constants where the loops are specialised. */
typedef struct key_shape {
    size_t words;
    size_t texts;
} key_shape;

static inline uint32_t *bucket_of(const key_table *table, uint64_t hash)
{
    return table->slots + (hash >> 32 & table->bucket_mask) * BUCKET_SLOTS;
}

static inline uint8_t *fill_of(const key_table *table, uint64_t hash)
{
    return table->fills + (hash >> 32 & table->bucket_mask);
}

/* The top bit is set, so that no tag matches an empty slot. */
static inline uint32_t tag_of(const key_table *table, uint64_t hash)
{
    return ((uint32_t)hash | 1U << 31) & ~table->number_mask;
}

SPECIALISED bool same_words(const int64_t *entry, const int64_t *const *words, size_t row, key_shape shape)
{
    int64_t difference = 0;
    for (size_t w = 0; w < shape.words; w++)
        difference |= entry[w] ^ words[w][row];
    return difference == 0;
}

SPECIALISED bool same_key(const int64_t *entry, const int64_t *const *words, size_t row, key_shape shape)
{
    for (size_t w = 2 * shape.texts; w < shape.words; w++)
        if (entry[w] != words[w][row])
            return false;
    for (size_t w = 0; w < 2 * shape.texts; w += 2) {
        int64_t seal = entry[w + 1];
        if (seal != words[w + 1][row])
            return false;
        if (text_is_long(seal)
                ? !long_bytes_equal(text_pointer(entry[w]), text_pointer(words[w][row]), text_length(seal))
                : entry[w] != words[w][row])
            return false;
    }
    return true;
}

SPECIALISED uint32_t add_entry(key_table *table, const int64_t *const *words, size_t row, key_shape shape)
{
    size_t offset = table->count++ * table->stride;
    int64_t *entry = table->entries + offset;
    for (size_t w = 0; w < shape.words; w++)
        entry[w] = words[w][row];
    for (size_t w = shape.words; w < table->stride; w += 4) {
        memset(entry + w, 0, 4 * sizeof *entry);
        __asm__(""); /* keeps the loop from becoming a call */
    }
    return (uint32_t)offset;
}

SPECIALISED uint32_t probe(key_table *table, const int64_t *const *words, size_t row, uint64_t hash,
                           bool insert, key_shape shape)
{
    uint32_t tag = tag_of(table, hash);
    for (;; hash += UINT64_C(1) << 32) {
        uint32_t *bucket = bucket_of(table, hash);
        for (unsigned matches = bucket_match(bucket, tag, table->number_mask); matches;
             matches &= matches - 1) {
            size_t offset = (bucket[__builtin_ctz(matches)] & table->number_mask) * table->stride;
            if (same_key(table->entries + offset, words, row, shape))
                return (uint32_t)offset;
        }
        uint8_t *fill = fill_of(table, hash);
        if (UNLIKELY(*fill == BUCKET_SLOTS))
            continue;
        if (!insert)
            return KEY_ABSENT;
        bucket[(*fill)++] = tag | (uint32_t)table->count;
        return add_entry(table, words, row, shape);
    }
}

/* With no match the guess is the last slot's entry, or entry 0, which the check then rejects. */
static void guess_entries(const key_table *shared, const uint64_t *restrict hashes, size_t count,
                          uint32_t *restrict offsets)
{
    const key_table table = *shared;
    _Alignas(64) uint32_t tags[BATCH_ROWS];
    _Alignas(64) uint32_t buckets[BATCH_ROWS + PREFETCH_AHEAD];
    for (size_t i = 0; i < count; i++) {
        tags[i] = tag_of(&table, hashes[i]);
        buckets[i] = ((uint32_t)(hashes[i] >> 32) & table.bucket_mask) * BUCKET_SLOTS;
    }
    memset(buckets + count, 0, PREFETCH_AHEAD * sizeof *buckets);
    FOR_ROWS_LOOKING_AHEAD(i, count, {
        __builtin_prefetch(table.slots + buckets[i + PREFETCH_AHEAD]);
        const uint32_t *bucket = table.slots + buckets[i];
        unsigned matches = bucket_match(bucket, tags[i], table.number_mask) | 1U << (BUCKET_SLOTS - 1);
        offsets[i] = (bucket[__builtin_ctz(matches)] & table.number_mask) * (uint32_t)table.stride;
    });
}

static bool has_long_texts(const int64_t *const *words, size_t texts, size_t count)
{
    int64_t all = 0;
    for (size_t w = 1; w < 2 * texts; w += 2)
        for (size_t i = 0; i < count; i++)
            all |= words[w][i];
    return text_is_long(all);
}

/* Lists the rows whose guess is wrong. */
SPECIALISED size_t check_guesses(const int64_t *entries, size_t stride, const int64_t *const *words,
                                 const uint32_t *offsets, size_t count, key_shape shape,
                                 uint32_t *restrict misses)
{
    _Alignas(64) uint8_t wrong[BATCH_ROWS];
    bool has_long = has_long_texts(words, shape.texts, count);
    for (size_t i = 0; i < MIN(count, PREFETCH_AHEAD); i++)
        __builtin_prefetch(entries + offsets[i]);
    for (size_t i = 0; i < count; i++) {
        const int64_t *later = entries + offsets[MIN(i + PREFETCH_AHEAD, count - 1)];
        __builtin_prefetch(later);
        __builtin_prefetch(later + stride - 1);
        wrong[i] = same_words(entries + offsets[i], words, i, shape) ? TRUTH_FALSE : TRUTH_TRUE;
    }
    for (size_t i = 0; has_long && i < count; i++) {
        const int64_t *later = entries + offsets[MIN(i + PREFETCH_AHEAD, count - 1)];
        __builtin_prefetch(text_pointer(later[0]));
        __builtin_prefetch(text_pointer((int64_t)((uint64_t)later[0] + text_length(later[1]) - 1)));
        wrong[i] = same_key(entries + offsets[i], words, i, shape) ? TRUTH_FALSE : TRUTH_TRUE;
    }
    return KERNEL(select_true)(wrong, count, misses);
}

SPECIALISED void find_shaped(key_table *shared, const int64_t *const *columns, const uint64_t *hashes,
                             size_t count, bool insert, uint32_t *offsets, key_shape shape)
{
    /* Local copies stay in registers, where stores to the entries cannot touch them. */
    key_table table = *shared;
    const int64_t *copied[COPIED_WORDS];
    for (size_t w = 0; w < MIN(shape.words, COPIED_WORDS); w++)
        copied[w] = columns[w];
    const int64_t *const *words = shape.words <= COPIED_WORDS ? copied : columns;

    if (table.mostly_new || table.count == 0) {
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(bucket_of(&table, hashes[MIN(i + PREFETCH_AHEAD, count - 1)]));
            offsets[i] = probe(&table, words, i, hashes[i], insert, shape);
        }
    } else {
        uint32_t misses[BATCH_ROWS + 16];
        guess_entries(shared, hashes, count, offsets);
        size_t miss_count = check_guesses(table.entries, table.stride, words, offsets, count, shape, misses);
        for (size_t i = 0; i < miss_count; i++)
            offsets[misses[i]] = probe(&table, words, misses[i], hashes[misses[i]], insert, shape);
    }
    shared->count = table.count;
}

void KERNEL(find_keys)(key_table *table, const int64_t *const *words, const uint64_t *hashes, size_t count,
                       bool insert, uint32_t *offsets)
{
    key_shape shape = {table->key_words, table->text_count};
    if (shape.words == 1)
        find_shaped(table, words, hashes, count, insert, offsets, (key_shape){1, 0});
    else if (shape.words == 2 && shape.texts == 0)
        find_shaped(table, words, hashes, count, insert, offsets, (key_shape){2, 0});
    else if (shape.words == 2)
        find_shaped(table, words, hashes, count, insert, offsets, (key_shape){2, 1});
    else if (shape.words == 3 && shape.texts == 1)
        find_shaped(table, words, hashes, count, insert, offsets, (key_shape){3, 1});
    else
        find_shaped(table, words, hashes, count, insert, offsets, shape);
}

void KERNEL(place_keys)(key_table *table, const uint64_t *hashes, size_t first_entry, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(bucket_of(table, hashes[MIN(i + PREFETCH_AHEAD, count - 1)]));
        uint64_t hash = hashes[i];
        while (*fill_of(table, hash) == BUCKET_SLOTS)
            hash += UINT64_C(1) << 32;
        bucket_of(table, hash)[(*fill_of(table, hash))++] = tag_of(table, hash) | (uint32_t)(first_entry + i);
    }
}
