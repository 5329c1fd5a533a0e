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

static inline uint64_t bytes_as_word(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* A long text borrows the bytes. A short one is read by loads that overlap, which is quicker than a copy of
 * its length. */
static inline text text_from(span bytes)
{
    const char *start = bytes.data;
    size_t length = bytes.length;
    if (length > TEXT_INLINE)
        return (text){(int64_t)(uintptr_t)start, TEXT_LONG | (int64_t)length};
    uint64_t first = 0;
    uint64_t second = 0;
    if (length >= 8) {
        first = bytes_as_word(start, 8);
        second = bytes_as_word(start + length - 8, 8) >> 8 >> 8 * (TEXT_INLINE - length);
    } else if (length >= 4) {
        first = bytes_as_word(start, 4) | bytes_as_word(start + length - 4, 4) << 8 * (length - 4);
    } else if (length) {
        first = bytes_as_word(start, 1) | bytes_as_word(start + length / 2, 1) << 8 * (length / 2) |
                bytes_as_word(start + length - 1, 1) << 8 * (length - 1);
    }
    return (text){(int64_t)first, (int64_t)(second | (uint64_t)length << TEXT_LENGTH_SHIFT)};
}

/* The first eight bytes, as a number that orders as they do. */
static inline uint64_t text_prefix(text value)
{
    return __builtin_bswap64(text_is_long(value.second) ? bytes_as_word(text_pointer(value.first), 8)
                                                        : (uint64_t)value.first);
}

/* By bytes. */
static inline int text_compare(text a, text b)
{
    if (!text_is_long(a.second | b.second)) {
        uint64_t left = __builtin_bswap64((uint64_t)(a.first != b.first ? a.first : a.second));
        uint64_t right = __builtin_bswap64((uint64_t)(a.first != b.first ? b.first : b.second));
        return (left > right) - (left < right);
    }
    if (text_prefix(a) != text_prefix(b))
        return (text_prefix(a) > text_prefix(b)) - (text_prefix(a) < text_prefix(b));
    span left = text_span(&a);
    span right = text_span(&b);
    int order = memcmp(left.data, right.data, MIN(left.length, right.length));
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

#endif
