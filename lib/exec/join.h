/* A join of any two pipelines. The right one is read whole first, and the left one streams past it. */
#ifndef EXEC_JOIN_H
#define EXEC_JOIN_H

#include "exec/pipeline.h"

/* The scan's columns are the left outputs and then the right ones. */
typedef struct join {
    const pipeline *left;
    const pipeline *right;
    size_t key_count;           /* each side's first outputs, which must be equal */
    const data_type *key_types; /* that hold both sides' keys */
    bool keeps_unmatched;       /* left rows */
    const expr *condition;      /* on the scan's columns, that a pair must meet to match; may be NULL */
    expr_list
        conditions_met; /* by each pair that is of use: those in `condition`, and any that are tested later */
} join;

/* If `unmatched` is not NULL, it gets a scan of the right outputs in the rows that match none. Finding those
 * reads the left side once more. */
cube_status join_scan_open(workspace *work, const join *join, scan **opened, scan **unmatched);

/* An index matches no NULL, so a key whose NULLs are to match becomes two: whether it has a value, and that
 * or else a zero. */
cube_status join_add_nullable_key(workspace *work, const expr *key, expr_list *keys);

#endif
