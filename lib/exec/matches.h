/* Rows held in memory and found by their keys, and the pairs that a batch of other rows makes with them.
 * Joins and subqueries are both built on these. */
#ifndef EXEC_MATCHES_H
#define EXEC_MATCHES_H

#include "column/index.h"
#include "exec/candidates.h"
#include "exec/join.h"

/* A bit for each value of one key, set if a row may have it. Where most probes miss, it tells that sooner
 * than a hash table does. */
typedef struct presence {
    const uint64_t *bits; /* NULL if there are none */
    size_t key;
    /* The bit of a word is the least of `last` and (word - first) * factor >> shift. */
    uint64_t first;
    uint64_t factor;
    unsigned shift;
    uint64_t last;
} presence;

typedef struct match_table {
    frame rows;       /* the keys come first, and row 0 is NULL in every column */
    size_t key_count; /* with none, every row matches */
    const key_index *index;
    bool *by_code; /* for each key */
    size_t distinct;
    bool has_repeats;
    candidates candidates; /* empty unless it has repeats, and they are listed */
    presence presence;
} match_table;

/* Reads the join's right side. */
cube_status match_table_build(workspace *work, const join *join, match_table *table);

/* Readies the table for pairs_advance. */
cube_status match_table_list(workspace *work, const join *join, size_t left_count, match_table *table);

/* The first match of each of the evaluator's rows, or 0, in its scratch arena. */
cube_status match_table_find(const match_table *table, const expr *const *keys, evaluator *left,
                             uint32_t **firsts);

/* The facts of one of the table's columns, as a pair has it. With `or_null` it may come from row 0. */
column_facts match_facts(column_facts facts, bool or_null);

/* The columns of a pair are the left values and then the table's. The caller sets the fields down to
 * `takes_turns`, and starts the evaluator with pairs_read. */
typedef struct pairs {
    evaluator evaluator; /* on the current pairs */
    const match_table *table;
    const expr *const *left_values;
    size_t left_count;
    bool takes_turns; /* each left row gets one pair, then a few more, and so on: for when one is enough */

    evaluator *left;
    vector *left_vectors; /* those evaluated so far have words */
    stretch *pending;     /* for each left row, the candidates to come; empty it to have no more */
    size_t position;      /* the next left row in this turn */
    size_t quota;         /* of pairs, for each of them */
    bool has_next_turn;
    uint32_t *left_rows; /* NULL if there is one pair for each left row */
    uint32_t *right_rows;
} pairs;

cube_status pairs_read(evaluator *evaluator, size_t column, vector *values);

/* Turns to a batch of left rows, each paired with the row in `firsts`. */
cube_status pairs_start(pairs *pairs, evaluator *left, uint32_t *firsts);

/* Turns to the next pairs that meet `condition`, which may be NULL. There may be none although `more` is set.
 */
cube_status pairs_advance(pairs *pairs, const expr *condition, bool *more);

#endif
