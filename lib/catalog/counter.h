/* A word that every process of a store maps. It is odd during a commit, and has a new even value after it. */
#ifndef CATALOG_COUNTER_H
#define CATALOG_COUNTER_H

#include "base/error.h"

#include <stdatomic.h>

typedef struct commit_counter {
    _Atomic uint64_t *word; /* NULL for a reader that found no counter: nothing is then current */
} commit_counter;

/* If `writable`, a file that is missing or cut short is made anew. */
cube_status commit_counter_open(commit_counter *counter, const char *path, bool writable, cube_error *error);
void commit_counter_close(commit_counter *counter);

/* Take the stamp before reading what it is to vouch for. */
static inline uint64_t commit_counter_stamp(const commit_counter *counter)
{
    return counter->word ? atomic_load(counter->word) : 1;
}

static inline bool commit_counter_is_current(const commit_counter *counter, uint64_t stamp)
{
    return stamp % 2 == 0 && commit_counter_stamp(counter) == stamp;
}

/* These two need the lock of the counter's file. Either may follow a writer that died between them. */
void commit_counter_make_odd(commit_counter *counter);
void commit_counter_make_even(commit_counter *counter);

#endif
