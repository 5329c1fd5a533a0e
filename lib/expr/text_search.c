#include "expr/text_search.h"

enum {
    LONGEST_SCANNED_PART = 64 /* past it, only memmem is linear */
};

typedef char block __attribute__((vector_size(16), aligned(1), may_alias));

/* The first and the last byte are known to match. */
static bool has_middle(const char *start, span part)
{
    return part.length == 2 || memcmp(start + 1, part.data + 1, part.length - 2) == 0;
}

/* Tries a block of places at once, by the first and the last byte. */
static const char *find_in_block(const char *start, span part)
{
    size_t last = part.length - 1;
    block hits = (block)((*(const block *)start == part.data[0]) &
                         (*(const block *)(start + last) == part.data[last])) &
                 1;
    uint128 bits;
    memcpy(&bits, &hits, sizeof bits);
    for (; bits; bits &= bits - 1) {
        int bit =
            (uint64_t)bits ? __builtin_ctzll((uint64_t)bits) : 64 + __builtin_ctzll((uint64_t)(bits >> 64));
        if (has_middle(start + bit / 8, part))
            return start + bit / 8;
    }
    return NULL;
}

const char *text_find(span text, span part)
{
    if (part.length > text.length)
        return NULL;
    if (part.length <= 1)
        return part.length ? memchr(text.data, *part.data, text.length) : text.data;
    if (part.length > LONGEST_SCANNED_PART)
        return memmem(text.data, text.length, part.data, part.length);
    size_t last = part.length - 1;
    size_t places = text.length - last;
    for (size_t at = 0; places < sizeof(block) && at < places; at++)
        if ((text.data[at] == part.data[0]) & (text.data[at + last] == part.data[last]) &&
            has_middle(text.data + at, part))
            return text.data + at;
    const char *found = NULL;
    for (size_t at = 0; places >= sizeof(block) && at < places && !found; at += sizeof(block))
        found = find_in_block(text.data + MIN(at, places - sizeof(block)), part);
    return found;
}
