/* Reading short texts from left to right. A scan that fails consumes nothing. */
#ifndef COLUMN_SCANNER_H
#define COLUMN_SCANNER_H

#include "base/name.h"

#include <string.h>

typedef struct scanner {
    const char *next;
    const char *end;
} scanner;

static inline bool ascii_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool ascii_is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline span span_of(const char *text)
{
    return (span){text, strlen(text)};
}

static inline span span_trim(span text)
{
    while (text.length && ascii_is_space(text.data[text.length - 1]))
        text.length--;
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a short text's bytes are set as words */
    while (text.length && ascii_is_space(text.data[0]))
        text = (span){text.data + 1, text.length - 1};
    return text;
}

static inline scanner scanner_over(span text)
{
    return text.length ? (scanner){text.data, text.data + text.length} : (scanner){NULL, NULL};
}

static inline bool scan_done(const scanner *input)
{
    return input->next == input->end;
}

static inline bool scan_character(scanner *input, char wanted)
{
    if (scan_done(input) || *input->next != wanted)
        return false;
    input->next++;
    return true;
}

/* True if there was at least one. */
static inline bool scan_spaces(scanner *input)
{
    const char *start = input->next;
    while (!scan_done(input) && ascii_is_space(*input->next))
        input->next++;
    return input->next != start;
}

/* It ignores case. */
static inline bool scan_word(scanner *input, const char *word)
{
    const char *next = input->next;
    for (; *word; word++, next++)
        if (next == input->end || ascii_lower(*next) != ascii_lower(*word))
            return false;
    input->next = next;
    return true;
}

/* `most` is at most 9. */
static inline bool scan_digits(scanner *input, unsigned fewest, unsigned most, int32_t *number)
{
    const char *next = input->next;
    unsigned count = 0;
    for (*number = 0; count < most && next != input->end && ascii_is_digit(*next); count++)
        *number = *number * 10 + (*next++ - '0');
    if (count < fewest)
        return false;
    input->next = next;
    return true;
}

/* Whether all of `text` is `word`, as scan_word compares. */
static inline bool span_is_word(span text, const char *word)
{
    scanner input = scanner_over(text);
    return scan_word(&input, word) && scan_done(&input);
}

#endif
