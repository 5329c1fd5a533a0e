#include "kernel/lookahead.h"

static _Thread_local lookahead pending;

lookahead *lookahead_of_thread(void)
{
    return &pending;
}

void lookahead_add(const void *bytes, size_t offset, size_t size)
{
    lookahead *ahead = &pending;
    size_t count = ahead->count;
    for (size_t done = 0; done < size && count < LOOKAHEAD_PIECES; done += LOOKAHEAD_PIECE_BYTES)
        ahead->pieces[count++] = (uintptr_t)bytes + offset + done;
    ahead->count = count;
}

void lookahead_clear(void)
{
    pending.next = pending.count = 0;
}
