/* Input that a later batch will read, brought into the second-level cache a few lines at a time. Memory then
 * works while the loops over this batch do. */
#ifndef KERNEL_READ_AHEAD_H
#define KERNEL_READ_AHEAD_H

#include "base/common.h"

enum {
    READ_AHEAD_RANGES = 24,
    READ_AHEAD_ROWS = 16, /* a loop fetches once for so many */
    READ_AHEAD_BURST = 16 /* lines that arrive during one pass over a batch */
};

typedef struct address_range {
    uintptr_t next;
    uintptr_t end;
} address_range;

typedef struct read_ahead {
    size_t count;
    address_range ranges[READ_AHEAD_RANGES];
} read_ahead;

/* Into the second-level cache, which can wait for more lines at once than the first. */
static inline void fetch_later(const void *address)
{
    __builtin_prefetch(address, 0, 2);
}

/* The bytes need not exist. */
static inline void read_ahead_add(read_ahead *ahead, const void *bytes, size_t offset, size_t size)
{
    if (size && ahead->count < READ_AHEAD_RANGES)
        ahead->ranges[ahead->count++] =
            (address_range){(uintptr_t)bytes + offset, (uintptr_t)bytes + offset + size};
}

/* `ahead` may be NULL, here and below. */
static inline void read_ahead_fetch(read_ahead *ahead, size_t lines)
{
    if (!ahead || !ahead->count)
        return;
    address_range *range = &ahead->ranges[ahead->count - 1];
    uintptr_t next = range->next;
    range->next += lines * 64;
    ahead->count -= range->next >= range->end;
    for (size_t line = 0; line < lines; line++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        fetch_later((const void *)(next + line * 64));
}

static inline size_t lines_in(address_range range)
{
    return divide_up(range.end - range.next, 64);
}

/* How many lines to fetch each time, so that none is left at the end of a loop over so many rows. */
static inline size_t read_ahead_pace(const read_ahead *ahead, size_t rows)
{
    size_t lines = 0;
    for (size_t i = 0; ahead && i < ahead->count; i++)
        lines += lines_in(ahead->ranges[i]);
    return lines ? divide_up(lines, rows / READ_AHEAD_ROWS + 1) : 0;
}

static inline void read_ahead_finish(read_ahead *ahead)
{
    while (ahead->count)
        read_ahead_fetch(ahead, lines_in(ahead->ranges[ahead->count - 1]));
}

#endif
