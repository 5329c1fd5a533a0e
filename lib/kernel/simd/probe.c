/* Probing the key table. Most keys are settled by two passes with no branch: one guesses the entry from the
 * bucket, and one checks the guess. Each pass overlaps many cache misses. The rest take the careful way. */
#include "kernel/key_table.h"
#include "kernel/simd/texts.h"

enum {
    PREFETCH_AHEAD = 64,
    NEAR_WORDS = 1 << 15, /* entries of no more stay in the cache */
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

/* But for the bytes of long texts, whose lengths and hashes it compares. */
SPECIALISED bool same_words(const int64_t *entry, const int64_t *const *words, size_t row, key_shape shape)
{
    int64_t difference = 0;
    for (size_t w = 0; w < shape.words; w++) {
        int64_t is_pointer = w < 2 * shape.texts && w % 2 == 0 ? words[w + 1][row] >> 62 & 1 : 0;
        difference |= (entry[w] ^ words[w][row]) & (is_pointer - 1);
    }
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
        if (text_is_long(seal) ? !long_bytes_equal(text_pointer(entry[w]), text_pointer(words[w][row]),
                                                   text_length(seal), text_length(seal) <= ONE_VECTOR_TEXT)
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
SPECIALISED void guess_entries(const key_table *shared, const uint64_t *restrict hashes, size_t count,
                               bool far, uint32_t *restrict offsets)
{
    const key_table table = *shared;
    _Alignas(64) uint32_t tags[BATCH_ROWS];
    _Alignas(64) uint32_t buckets[BATCH_ROWS + PREFETCH_AHEAD];
    for (size_t i = 0; i < count; i++) {
        tags[i] = tag_of(&table, hashes[i]);
        buckets[i] = ((uint32_t)(hashes[i] >> 32) & table.bucket_mask) * BUCKET_SLOTS;
    }
    memset(buckets + count, 0, PREFETCH_AHEAD * sizeof *buckets);
    for (size_t i = 0; far && i < PREFETCH_AHEAD; i++)
        fetch_later(table.slots + buckets[i]);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        if (far)
            fetch_later(table.slots + buckets[i + PREFETCH_AHEAD]);
        const uint32_t *bucket = table.slots + buckets[i];
        offsets[i] = bucket[__builtin_ctz(bucket_match(bucket, tags[i], table.number_mask) |
                                          1U << (BUCKET_SLOTS - 1))];
    }
    for (size_t i = 0; i < count; i++)
        offsets[i] = (offsets[i] & table.number_mask) * (uint32_t)table.stride;
}

/* `word` is the first of a text's two. */
SPECIALISED void check_long_texts(const int64_t *entries, const int64_t *const *words, size_t word,
                                  const uint32_t *offsets, size_t count, bool in_one_vector, uint8_t *wrong)
{
    uint32_t rows[BATCH_ROWS + 16];
    const char *kept[BATCH_ROWS];
    const int64_t *firsts = words[word];
    const int64_t *seconds = words[word + 1];
    size_t listed = list_long_texts(seconds, wrong, count, in_one_vector, rows);
    for (size_t i = 0; i < listed; i++) {
        kept[i] = text_pointer(entries[offsets[rows[i]] + word]);
        fetch_later(kept[i]);
        fetch_later(kept[i] + ONE_VECTOR_TEXT - 1); /* which even a shorter text's vector touches */
        if (!in_one_vector)
            fetch_later(kept[i] + long_text_length(seconds[rows[i]]) - 1);
    }
    for (size_t i = 0; i < listed; i++) {
        size_t row = rows[i];
        if (!long_bytes_equal(kept[i], text_pointer(firsts[row]), long_text_length(seconds[row]),
                              in_one_vector))
            wrong[row] = TRUTH_TRUE;
    }
}

static void check_texts(const int64_t *entries, const int64_t *const *words, size_t word,
                        const uint32_t *offsets, size_t count, uint8_t *wrong)
{
    int64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= words[word + 1][i];
    if (!text_is_long(all))
        return;
    check_long_texts(entries, words, word, offsets, count, true, wrong);
    check_long_texts(entries, words, word, offsets, count, false, wrong);
}

/* Lists the rows whose guess is wrong. */
SPECIALISED size_t check_guesses(const key_table *table, const int64_t *const *words, const uint32_t *offsets,
                                 size_t count, key_shape shape, bool far, uint32_t *restrict misses)
{
    _Alignas(64) uint8_t wrong[BATCH_ROWS];
    const int64_t *entries = table->entries;
    size_t last_word = table->stride - 1;
    size_t i = 0;
    for (; far && i + PREFETCH_AHEAD < count; i++) {
        fetch_later(entries + offsets[i + PREFETCH_AHEAD]);
        fetch_later(entries + offsets[i + PREFETCH_AHEAD] + last_word);
        wrong[i] = same_words(entries + offsets[i], words, i, shape) ? TRUTH_FALSE : TRUTH_TRUE;
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        wrong[i] = same_words(entries + offsets[i], words, i, shape) ? TRUTH_FALSE : TRUTH_TRUE;
    for (size_t word = 0; word < 2 * shape.texts; word += 2)
        check_texts(entries, words, word, offsets, count, wrong);
    return KERNEL(select_true)(wrong, count, misses);
}

static void guess(const key_table *table, const uint64_t *hashes, size_t count, bool far, uint32_t *offsets)
{
    if (far)
        guess_entries(table, hashes, count, true, offsets);
    else
        guess_entries(table, hashes, count, false, offsets);
}

SPECIALISED void find_shaped(key_table *shared, const int64_t *const *columns, const uint64_t *hashes,
                             size_t count, bool insert, uint32_t *offsets, key_shape shape)
{
    /* Local copies stay in registers, where stores to the entries cannot touch them. */
    key_table table = *shared;
    const int64_t *copied[COPIED_WORDS];
    for (size_t w = 0; w < COPIED_WORDS; w++)
        copied[w] = columns[w < shape.words ? w : 0];
    const int64_t *const *words = shape.words <= COPIED_WORDS ? copied : columns;

    if (table.mostly_new || table.count == 0) {
        for (size_t i = 0; i < count; i++) {
            fetch_later(bucket_of(&table, hashes[MIN(i + PREFETCH_AHEAD, count - 1)]));
            offsets[i] = probe(&table, words, i, hashes[i], insert, shape);
        }
    } else {
        uint32_t misses[BATCH_ROWS + 16];
        bool far = table.count * table.stride > NEAR_WORDS;
        guess(shared, hashes, count, far, offsets);
        size_t miss_count = check_guesses(&table, words, offsets, count, shape, far, misses);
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
        fetch_later(bucket_of(table, hashes[MIN(i + PREFETCH_AHEAD, count - 1)]));
        uint64_t hash = hashes[i];
        while (*fill_of(table, hash) == BUCKET_SLOTS)
            hash += UINT64_C(1) << 32;
        bucket_of(table, hash)[(*fill_of(table, hash))++] = tag_of(table, hash) | (uint32_t)(first_entry + i);
    }
}
