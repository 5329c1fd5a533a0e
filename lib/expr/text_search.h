/* Looking into the texts that row functions take. */
#ifndef EXPR_TEXT_SEARCH_H
#define EXPR_TEXT_SEARCH_H

#include "base/utf8.h"
#include "column/vector.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* For a row function's argument, whose first 16 bytes may be read. */
static inline bool argument_is_ascii(const cube_value *value)
{
    uint64_t seen = bytes_as_word(value->text, 8) | bytes_as_word(value->text + 8, 8);
    for (size_t at = sizeof(text); at < value->length; at += sizeof(text)) {
        const char *start = value->text + MIN(at, value->length - sizeof(text));
        seen |= bytes_as_word(start, 8) | bytes_as_word(start + 8, 8);
    }
    return !(seen & EACH_BYTE(0x80));
}

/* Its characters. */
static inline int64_t argument_length(const cube_value *value)
{
    return argument_is_ascii(value) ? (int64_t)value->length
                                    : text_count_characters((span){value->text, value->length});
}

/* memmem, which takes longer to start than a short text does to search. */
const char *text_find(span text, span part);

#endif
