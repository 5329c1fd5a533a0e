/* A text as two words, so that texts are moved, hashed and mostly compared as numbers are.
 *
 *                  first              second
 *   to 15 bytes    bytes 0-7          bytes 8-14, then the length in the top byte; unused bytes are zero
 *   longer         pointer to them    length (24 bits), hash (32 bits; zero outside keys), TEXT_LONG
 */
#ifndef KERNEL_TEXT_H
#define KERNEL_TEXT_H

#include "base/common.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "texts and files are little-endian");

#define TEXT_LONG (INT64_C(1) << 62)

enum {
    TEXT_INLINE = 15,
    TEXT_LENGTH_SHIFT = 56,
    TEXT_HASH_SHIFT = 24
};

typedef struct text {
    int64_t first;
    int64_t second;
} text;

static inline bool text_is_long(int64_t second)
{
    return second & TEXT_LONG;
}

static inline size_t text_length(int64_t second)
{
    return (size_t)(text_is_long(second) ? second & ((1 << TEXT_HASH_SHIFT) - 1)
                                         : second >> TEXT_LENGTH_SHIFT);
}

static inline const char *text_pointer(int64_t first)
{
    return (const char *)(uintptr_t)first; /* NOLINT(performance-no-int-to-ptr): the word is a pointer */
}

/* A short text's bytes are inside `value`, which must outlive the span. */
static inline span text_span(const text *value)
{
    return (span){text_is_long(value->second) ? text_pointer(value->first) : (const char *)value,
                  text_length(value->second)};
}

/* A long text borrows the bytes. */
static inline text text_from(span bytes)
{
    if (bytes.length > TEXT_INLINE)
        return (text){(int64_t)(uintptr_t)bytes.data, TEXT_LONG | (int64_t)bytes.length};
    text value = {0, (int64_t)bytes.length << TEXT_LENGTH_SHIFT};
    if (bytes.length)
        memcpy(&value, bytes.data, bytes.length);
    return value;
}

/* By bytes. */
static inline int text_compare(text a, text b)
{
    if (!text_is_long(a.second | b.second)) {
        uint64_t left = __builtin_bswap64((uint64_t)(a.first != b.first ? a.first : a.second));
        uint64_t right = __builtin_bswap64((uint64_t)(a.first != b.first ? b.first : b.second));
        return (left > right) - (left < right);
    }
    span left = text_span(&a);
    span right = text_span(&b);
    int order = memcmp(left.data, right.data, MIN(left.length, right.length));
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

#endif
