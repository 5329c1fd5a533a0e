#include "base/utf8.h"

#include "base/case_tables.h"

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
    return code >= smallest[length] && character_is_valid(code) ? length : 0;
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

uint32_t character_read(span text, size_t *position)
{
    uint32_t code = (uint8_t)text.data[(*position)++];
    if (code < 0x80)
        return code;
    code &= 0x7FU >> (8 - bit_width((uint8_t)~code));
    for (; *position < text.length && continues_character(text.data[*position]); ++*position)
        code = code << 6 | (text.data[*position] & 0x3F);
    return code;
}

size_t character_write(uint32_t character, char *bytes)
{
    size_t length = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3F));
    bytes[0] = (char)(length == 1 ? character : 0xFF00U >> length | character);
    return length;
}

static uint32_t change_case(const case_run *runs, size_t count, uint32_t character)
{
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (runs[middle].first <= character)
            low = middle;
        else
            high = middle;
    }
    const case_run *run = &runs[low];
    bool is_in_run =
        character >= run->first && character <= run->last && (character - run->first) % run->step == 0;
    return is_in_run ? character + run->shift : character;
}

uint32_t character_upper(uint32_t character)
{
    if (character < 0x80)
        return character >= 'a' && character <= 'z' ? character - 'a' + 'A' : character;
    return change_case(upper_case_runs, COUNT_OF(upper_case_runs), character);
}

uint32_t character_lower(uint32_t character)
{
    if (character < 0x80)
        return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
    return change_case(lower_case_runs, COUNT_OF(lower_case_runs), character);
}
