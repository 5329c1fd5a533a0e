/* A few values, which one load finds: a slot holds all of its value's hash that the slot's number does not,
 * so the code and the proof of a match come together. */
#ifndef KERNEL_SMALL_DICTIONARY_H
#define KERNEL_SMALL_DICTIONARY_H

#include "base/memory.h"
#include "kernel/kernel.h"

/* Mixes a text's second word into its first. */
#define SECOND_WORD_FACTOR UINT64_C(0xd6e8feb86659fd93)

/* Codes the distinct values at 1 to count - 1 by their positions. `second` is NULL unless they are short
 * texts. `built` is NULL if no perfect hash was found. */
cube_status small_dictionary_build(const int64_t *first, const int64_t *second, size_t count, arena *arena,
                                   const small_dictionary **built);

#endif
