/* Rows held in memory and found by their keys, and the pairs that a batch of other rows makes with them.
 * Joins and subqueries are both built on these. */
#ifndef EXEC_MATCHES_H
#define EXEC_MATCHES_H

#include "column/index.h"
#include "exec/pipeline.h"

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
    const uint32_t *next; /* for each row, the next with the same keys, or 0; NULL if no keys repeat */
    size_t distinct;
    presence presence;
} match_table;

/* Reads the pipeline, whose first outputs are the keys. `key_types` hold the keys of both sides. */
cube_status match_table_build(workspace *work, const pipeline *rows, const data_type *key_types,
                              size_t key_count, match_table *table);

/* The first match of each of the evaluator's rows, or 0, in its scratch arena. */
cube_status match_table_find(const match_table *table, const expr *const *keys, evaluator *left,
                             uint32_t **firsts);

/* The facts of one of the table's columns, as a pair has it. With `or_null` it may come from row 0. */
column_facts match_facts(column_facts facts, bool or_null);

/* The columns of a pair are the left values and then the table's. The caller sets the fields down to
 * `left_count`, and starts the evaluator with pairs_read. */
typedef struct pairs {
    evaluator evaluator; /* on the current pairs */
    const match_table *table;
    const expr *const *left_values;
    size_t left_count;

    evaluator *left;
    vector *left_vectors; /* those evaluated so far have words */
    uint32_t *pending;    /* for each left row, its next match; set it to 0 to have no more */
    size_t position;      /* the first left row that may have one */
    uint32_t *left_rows;  /* NULL if there is one pair for each left row */
    uint32_t *right_rows;
} pairs;

cube_status pairs_read(evaluator *evaluator, size_t column, vector *values);

/* Turns to a batch of left rows, each paired with the row in `firsts`. */
cube_status pairs_start(pairs *pairs, evaluator *left, uint32_t *firsts);

/* Turns to the next pairs that meet `condition`, which may be NULL. There may be none although `more` is set.
 */
cube_status pairs_advance(pairs *pairs, const expr *condition, bool *more);

#endif
