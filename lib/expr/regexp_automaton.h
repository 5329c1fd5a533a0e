/* What a search does at each character, worked out beforehand for the states that a pattern is likely to
 * reach. A search then takes one look-up for each byte, and finds its groups by going back along its moves.
 */
#ifndef EXPR_REGEXP_AUTOMATON_H
#define EXPR_REGEXP_AUTOMATON_H

#include "expr/regexp.h"

enum {
    LONGEST_TRAIL = 2048 /* moves that are kept for finding groups */
};

/* A way through the pattern that has got past a position. */
typedef struct regexp_way {
    uint16_t step;   /* at which it goes on */
    uint16_t origin; /* which of the ways before that position it was */
    uint32_t marks;  /* a bit for each that it noted there */
} regexp_way;

typedef struct regexp_move {
    const struct regexp_move *next; /* the next state's moves, one for each class of bytes; NULL at the end */
    regexp_way *ways;               /* in the order of preference */
    regexp_way match;               /* has marks if a match ends before the character */
    uint16_t way_count;
    bool found; /* here or earlier, so that no more ways start */
    bool is_known;
} regexp_move;

/* Of regexp_search.c: moves the ways over the character at `at`, or the text's end. `after` has room for a
 * way at each step. */
void regexp_search_move(regexp_search *search, const regexp_move *before, span text, size_t at,
                        regexp_move *after);

cube_status automaton_build(const regexp *regexp, arena *arena, const regexp_automaton **built);

typedef struct automaton_run {
    const regexp_move **trail; /* room for LONGEST_TRAIL, or NULL if no groups are wanted */
    size_t group_count;
    size_t length; /* of the last search, in moves */
} automaton_run;

/* As regexp_find. False if the search leaves the states that are known. */
bool automaton_find(const regexp_automaton *automaton, automaton_run *run, span text, size_t from,
                    span *groups, bool *found);

#endif
