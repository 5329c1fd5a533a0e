/* Fields of CSV that no spreadsheet takes for a formula. */
#include "base/utf8.h"
#include "column/value.h"

#include <cube/result.h>

#include <math.h>

/* What a spreadsheet may trim from the start of a cell. */
static bool is_trimmed(uint32_t character)
{
    return character <= ' ' || character == '"' || character == 0xA0 || character == 0x3000 ||
           character == 0xFEFF;
}

/* With their full-width forms. */
static bool starts_formula(uint32_t character)
{
    uint32_t narrow = character >= 0xFF01 && character <= 0xFF5E ? character - 0xFEE0 : character;
    return narrow == '=' || narrow == '+' || narrow == '-' || narrow == '@';
}

/* A spreadsheet that is set to another separator does not see the quotes of a field, and starts a cell here.
 */
static bool may_end_cell(uint32_t character)
{
    return character == ';' || character == '\t' || character == '\r' || character == '\n';
}

/* It counts what does not fit. */
typedef struct field_writer {
    char *buffer;
    size_t size;
    size_t length;
} field_writer;

static void put(field_writer *out, span bytes)
{
    for (size_t i = 0; i < bytes.length; i++, out->length++)
        if (out->length < out->size)
            out->buffer[out->length] = bytes.data[i];
}

/* An apostrophe goes before each sign that could start a formula. */
static void put_text(field_writer *out, span text)
{
    static const span quote = {"\"", 1};
    bool at_start = true;
    put(out, quote);
    for (size_t start = 0, end = 0; start < text.length; start = end) {
        uint32_t character = character_read(text, &end);
        if (at_start && starts_formula(character))
            put(out, (span){"'", 1});
        if (character == '"')
            put(out, quote);
        put(out, character ? (span){text.data + start, end - start} : (span){"\xEF\xBF\xBD", 3});
        at_start = may_end_cell(character) || (at_start && is_trimmed(character));
    }
    put(out, quote);
}

size_t cube_value_format_for_spreadsheet(const cube_value *value, char *buffer, size_t size)
{
    if (value->type != CUBE_TEXT && (value->type != CUBE_FLOAT || isfinite(value->real)))
        return cube_value_format(value, buffer, size);
    char scratch[VALUE_TEXT_SIZE];
    field_writer out = {buffer, .size = size};
    put_text(&out, value_format(value, scratch));
    if (size)
        buffer[MIN(out.length, size - 1)] = '\0';
    return out.length;
}
