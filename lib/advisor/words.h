/* What the name of a table or a column says. */
#ifndef ADVISOR_WORDS_H
#define ADVISOR_WORDS_H

#include "base/memory.h"

/* In lower case. */
typedef struct words {
    const char **items;
    size_t count;
} words;

typedef enum meaning {
    MEANS_NOTHING,
    MEANS_IDENTIFIER, /* order_id, zip */
    MEANS_PERIOD,     /* year, day_of_week */
    MEANS_LABEL,      /* status, is_member */
    MEANS_LEVEL,      /* a label that is often part of a hierarchy: city, category */
    MEANS_NAME,
    MEANS_DETAIL, /* what nobody groups by or adds up: address, latitude */
    MEANS_AMOUNT, /* it adds up: revenue, units */
    MEANS_RATIO   /* it does not: price, rate */
} meaning;

/* Splits at punctuation, capitals and digits, and before a known ending, as in "custkey". */
cube_status words_split(const char *name, arena *arena, words *split);

/* The same for a table, less digits and words such as "dim". */
cube_status words_of_table(const char *name, arena *arena, words *split);

meaning words_meaning(words name);

/* What is identified: "customer" of "customer_id", and nothing of "id". */
words words_stem(words name);

/* These take a plural or an abbreviation for the word itself. No name matches one of no words. */
bool words_match(words a, words b);
bool words_end_with(words name, words ending);
bool words_include(words name, words parts);

/* Whether any word is in a list that has a space before and after each. */
bool words_among(words name, const char *list);

/* With underscores, or NULL if memory ran out. */
const char *words_join(words name, arena *arena);

#endif
