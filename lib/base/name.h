/* Names of tables, columns and fields: they ignore ASCII case, and a mistyped one gets a suggestion. */
#ifndef BASE_NAME_H
#define BASE_NAME_H

#include "base/common.h"
#include "base/error.h"

static inline char ascii_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter);
}

static inline bool name_equal(const char *a, const char *b)
{
    for (; ascii_lower(*a) == ascii_lower(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

/* Start with only `wanted` set, show it each known name, and then let it finish the message. */
typedef struct suggestion {
    const char *wanted;
    const char *nearest;
    size_t distance;
} suggestion;

void suggestion_consider(suggestion *suggestion, const char *known);

/* Appends `; did you mean "x"?` if some name was near enough. */
void suggestion_append(const suggestion *suggestion, cube_error *error);

#endif
