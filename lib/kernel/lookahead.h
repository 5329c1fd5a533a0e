/* Memory that this thread will read next. A batch is loaded in short bursts, between which the memory bus
 * would idle, so the loops that do not wait on it fetch the next batch as they go. It is only ever a hint. */
#ifndef KERNEL_LOOKAHEAD_H
#define KERNEL_LOOKAHEAD_H

#include "base/common.h"

enum {
    LOOKAHEAD_PIECES = 128,
    LOOKAHEAD_PIECE_BYTES = 512,
    LOOKAHEAD_ROWS = 16 /* a loop fetches a piece for this many */
};

typedef struct lookahead {
    size_t next;
    size_t count;
    uintptr_t pieces[LOOKAHEAD_PIECES];
} lookahead;

lookahead *lookahead_of_thread(void);

/* The bytes need not exist. */
void lookahead_add(const void *bytes, size_t offset, size_t size);

/* Drops what has not been fetched by the time it is needed. */
void lookahead_clear(void);

static inline void lookahead_fetch(lookahead *ahead)
{
    if (ahead->next == ahead->count)
        return;
    uintptr_t piece = ahead->pieces[ahead->next++];
    for (size_t line = 0; line < LOOKAHEAD_PIECE_BYTES; line += 64)
        __builtin_prefetch((const void *)(piece + line), 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

#define PRAGMA(words) _Pragma(#words)
#define FOR_STRETCHES(rows, unrolled, i, count, ...)                                 \
    do {                                                                             \
        lookahead *ahead = lookahead_of_thread();                                    \
        size_t first_row = 0;                                                        \
        for (; first_row + (size_t)(rows) <= (count); first_row += (size_t)(rows)) { \
            lookahead_fetch(ahead);                                                  \
            PRAGMA(GCC unroll unrolled)                                              \
            for (size_t step = 0; step < (size_t)(rows); step++) {                   \
                size_t i = first_row + step;                                         \
                __VA_ARGS__;                                                         \
            }                                                                        \
        }                                                                            \
        for (size_t i = first_row; i < (count); i++) {                               \
            __VA_ARGS__;                                                             \
        }                                                                            \
    } while (0)

/* A loop over rows `i` below `count`, which fetches as it goes. */
#define FOR_ROWS_LOOKING_AHEAD(i, count, ...) FOR_STRETCHES(LOOKAHEAD_ROWS, 4, i, count, __VA_ARGS__)

/* The same for a loop that a compiler vectorises, and that gets through more rows in the time. */
#define FOR_VECTORS_LOOKING_AHEAD(i, count, ...) FOR_STRETCHES(4 * LOOKAHEAD_ROWS, 8, i, count, __VA_ARGS__)

#endif
