/* How aggregate calls are taken apart. */
#ifndef EXPR_AGGREGATES_H
#define EXPR_AGGREGATES_H

#include "expr/function.h"

/* The first of the two steps that some calls take: it groups by these values too. */
typedef struct first_step {
    const expr *const *values;
    size_t value_count; /* 0 for a call that takes one step */
    const expr *call;   /* what it computes for each of its groups; may be NULL */
    bool is_stored;     /* for a measure, beside each cuboid */
} first_step;

cube_status aggregate_first_step(workspace *work, const expr *call, first_step *step);

/* Appends each aggregate call in the tree that the list lacks. */
cube_status expr_list_aggregates(workspace *work, expr_list *list, const expr *root);

#endif
