/* Regular expressions, in a subset of RE2's syntax and with its matches. A search never backtracks: it takes
 * at most a step for each part of the pattern at each character. */
#ifndef EXPR_REGEXP_H
#define EXPR_REGEXP_H

#include "expr/evaluate.h"

enum {
    REGEXP_GROUPS = 10, /* that can be read: the whole match, and the first nine in brackets */
    REGEXP_MOST_STEPS = 2000,
    LAST_CHARACTER = 0x10FFFF
};

typedef struct regexp_options {
    bool ignores_case;
    bool dot_takes_newline;
    bool literal; /* no character of the pattern is special */
    bool whole;   /* a match is all of the text */
} regexp_options;

typedef enum step_kind {
    STEP_CHARACTER, /* takes one that is in the ranges or, if `negated`, in none */
    STEP_FORK,      /* goes on at `first` and, less gladly, at `second`; both count from this step */
    STEP_JUMP,      /* to `first` */
    STEP_MARK,      /* notes the position as mark `first`: a group's start, or one more for its end */
    STEP_AT_START,
    STEP_AT_END,
    STEP_AT_WORD_EDGE, /* or, if `negated`, not */
    STEP_MATCH
} step_kind;

typedef struct character_range {
    uint32_t first;
    uint32_t last;
} character_range;

typedef struct regexp_step {
    step_kind kind;
    int32_t first;
    int32_t second;
    bool negated;
    character_range *ranges;
    size_t range_count;
} regexp_step;

typedef struct regexp_automaton regexp_automaton;

typedef struct regexp {
    regexp_options options;
    regexp_step *steps;
    size_t step_count;
    size_t group_count; /* with the whole match; at most REGEXP_GROUPS */
    const regexp_automaton *automaton;
} regexp;

static inline bool regexp_is_word_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* Failures are CUBE_ERROR_QUERY. */
cube_status regexp_compile(span pattern, regexp_options options, arena *arena, regexp *compiled,
                           cube_error *error);

/* The room that one thread searches in. */
typedef struct regexp_search regexp_search;

/* `group_count` is how many groups are wanted. With none, a search stops at the first sign of a match. */
cube_status regexp_search_create(const regexp *regexp, size_t group_count, evaluator *evaluator,
                                 regexp_search **created);

/* Finds the first match that starts at `from` or later. A group that takes no part in it is empty. */
cube_status regexp_find(regexp_search *search, span text, size_t from, span *groups, bool *found);

#endif
