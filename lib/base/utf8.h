/* UTF-8, which every reader of a result may assume that text is. A character is a code point. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/common.h"

bool text_is_ascii(span text);

/* False for overlong forms, surrogates and code points past U+10FFFF too. */
bool text_is_utf8(span text);

/* The rest stay within any bytes, but mean something only for UTF-8. */

enum {
    LONGEST_CHARACTER = 4 /* bytes */
};

static inline bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The position `characters` further on, or the end. */
static inline size_t text_advance(span text, size_t position, int128 characters)
{
    for (; characters > 0 && position < text.length; characters--)
        for (position++; position < text.length && continues_character(text.data[position]);)
            position++;
    return position;
}

static inline int64_t text_count_characters(span text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += !continues_character(text.data[i]);
    return count;
}

/* Reads the character at `*position`, which is before the end, and moves past it. */
uint32_t character_read(span text, size_t *position);

/* Returns how many bytes it wrote. */
size_t character_write(uint32_t character, char *bytes);

static inline bool character_is_valid(int64_t code)
{
    return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

/* One character for one, whatever the locale. None takes more than twice its bytes. */
uint32_t character_upper(uint32_t character);
uint32_t character_lower(uint32_t character);

#endif
