/* The hash table: keys of a fixed number of words, each with a payload that starts as zero.
 *
 * Entries lie side by side in the order they came, key first. The index is an array of buckets, each a cache
 * line of 16 slots that one vector step compares. A slot holds an entry's number in its low bits and some of
 * its hash in the rest. A key that finds its bucket full goes to the next. */
#ifndef KERNEL_KEY_TABLE_H
#define KERNEL_KEY_TABLE_H

#include "base/memory.h"
#include "kernel/kernel.h"

enum {
    BUCKET_SLOTS = 16
};

#define KEY_ABSENT UINT32_MAX

/* Zero but for the first four fields is an empty table. */
struct key_table {
    memory_budget *budget;
    size_t key_words;
    size_t text_count; /* the key starts with this many sealed texts */
    size_t stride;     /* words in an entry */

    int64_t *entries;
    size_t count;
    size_t entry_room; /* in words */
    uint32_t *slots;
    uint8_t *fills; /* of each bucket, so that where a new key goes is known without waiting for the bucket */
    size_t bucket_room;
    uint32_t bucket_mask;
    uint32_t number_mask;
    bool mostly_new; /* in the last batch, so that looking before inserting would be wasted */
};

/* Makes room for `more` entries. */
cube_status key_table_reserve(key_table *table, size_t more);

/* Gives each of a batch's keys its entry, as an offset into `entries`, and adds those that are new. A new
 * long text is copied to `texts`, or borrowed if that is NULL. */
cube_status key_table_insert(key_table *table, const int64_t *const *words, size_t count, arena *texts,
                             uint32_t *offsets);

/* The same, with KEY_ABSENT for a key that is not there. Many threads may do this at once. */
void key_table_find(const key_table *table, const int64_t *const *words, size_t count, uint32_t *offsets);

/* Gives its memory to `arena`. After that the table is only read, and needs no freeing. */
void key_table_freeze(key_table *table, arena *arena);

/* Empties the table and keeps its memory. */
void key_table_clear(key_table *table);

void key_table_free(key_table *table);

#endif
