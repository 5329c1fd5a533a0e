/* The held rows that another row is paired with: those that have its keys, less those that an inequality
 * between the two rules out. So a join by ranges costs about as much as the pairs that it finds. */
#ifndef EXEC_CANDIDATES_H
#define EXEC_CANDIDATES_H

#include "expr/evaluate.h"

/* A part of the list, from `first` to just before `end`. */
typedef struct stretch {
    uint32_t first;
    uint32_t end;
} stretch;

typedef struct inequality inequality;

typedef struct candidates {
    uint32_t *rows;      /* the list, in which rows with the same keys lie side by side */
    uint32_t *starts;    /* in the list, of the rows whose first is each row; and then its end */
    size_t longest;      /* stretch */
    uint64_t pair_count; /* that the rows would make with each other */
    size_t row_count;    /* of the frame, with its row 0 */
    inequality *inequalities;
    size_t inequality_count;
    expr_list left_columns; /* that those read */
} candidates;

/* Lists rows 1 to `count`. `firsts` is as in a key_index, or NULL if all the rows are alike. */
cube_status candidates_list(arena *arena, const uint32_t *firsts, size_t count, candidates *listed);

/* Takes the inequalities among conditions that every pair of use meets. Those read `left_count` columns of
 * the other row, and then the `column_count` of `held`. */
cube_status candidates_order(workspace *work, candidates *all, expr_list conditions, size_t left_count,
                             const frame *held, size_t column_count);

/* Shortens the stretch of each row of `left`, which needs only `left_columns`. The pairs that are left must
 * still be tested. */
cube_status candidates_narrow(workspace *work, const candidates *all, const frame *left, stretch *stretches);

#endif
