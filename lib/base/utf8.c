#include "base/utf8.h"

#include <string.h>

bool text_is_ascii(span text)
{
    uint64_t seen = 0;
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= text.length; done += sizeof word) {
        memcpy(&word, text.data + done, sizeof word);
        seen |= word;
    }
    for (; done < text.length; done++)
        seen |= (uint8_t)text.data[done];
    return (seen & UINT64_C(0x8080808080808080)) == 0;
}

/* The length of the sequence of several bytes that starts here, or 0 if it is malformed. */
static size_t sequence_length(const uint8_t *bytes, size_t available)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t length = 8 - bit_width((uint8_t)~bytes[0]);
    if (length < 2 || length > 4 || length > available)
        return 0;
    uint32_t code = bytes[0] & 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2)
            return 0;
        code = code << 6 | (bytes[i] & 0x3F);
    }
    return code >= smallest[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

bool text_is_utf8(span text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    for (size_t done = 0, length; done < text.length; done += length) {
        length = bytes[done] < 0x80 ? 1 : sequence_length(bytes + done, text.length - done);
        if (length == 0)
            return false;
    }
    return true;
}
