/* Putting words in order, as unsigned numbers. */
#ifndef KERNEL_SORT_H
#define KERNEL_SORT_H

#include "base/memory.h"

/* Sorts the keys, and moves each row with its key. Equal keys keep their order. The spares are as long. */
void sort_words(uint64_t *keys, uint32_t *rows, size_t count, uint64_t *spare_keys, uint32_t *spare_rows);

/* Numbers the distinct keys from 0 in ascending order, the first word counting most. `count` is not 0. */
cube_status rank_keys(const int64_t *const *words, size_t word_count, size_t count, arena *scratch,
                      uint32_t *ranks, size_t *distinct);

#endif
