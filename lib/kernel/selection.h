/* Finding the word of some rank, without sorting. */
#ifndef KERNEL_SELECTION_H
#define KERNEL_SELECTION_H

#include "kernel/kernel.h"

/* Each word stands as many times as its weight, which is above 0. With no weights, once. */
typedef struct weighted_words {
    int64_t *words;
    int64_t *weights;
    size_t count;
} weighted_words;

/* Gives the word that has `rank` others before it and, if `next` is not NULL, the one after it, which must
 * exist. `room` has arrays as long as those of `all`, and is overwritten. */
int64_t select_rank(weighted_words all, int64_t rank, weighted_words room, int64_t *next);

#endif
