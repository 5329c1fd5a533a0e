/* Quantiles need all of a group's values at once. So their rows go to partitions as they are, and each
 * partition sets its groups' lanes when it has seen them all. */
#ifndef EXEC_QUANTILES_H
#define EXEC_QUANTILES_H

#include "exec/lanes.h"
#include "kernel/key_table.h"

static inline bool has_quantiles(const aggregation *aggregation)
{
    return aggregation->call_count && aggregation->calls[0].kind == AGGREGATE_QUANTILE;
}

/* The two ranks among `total` values, from 0, that a call's result lies between. `share` may be NULL, and
 * else is set to how far from the first. */
bounds quantile_ranks(const expr *call, int64_t total, double *share);

/* For an aggregation of quantiles with no keys and no weight above 1. If it can, it replaces the inputs by
 * one of few rows that has the same quantiles. */
cube_status quantiles_narrow(workspace *work, aggregation *aggregation);

/* One partition's rows. The caller sets the fields down to `room`. */
typedef struct kept_rows {
    const aggregation *aggregation;
    const lanes *lanes;
    key_table *table;
    arena *arena;
    size_t room; /* the rows that will be added */

    size_t count;
    uint32_t *groups;
    int64_t *words[2];
    int64_t *weights; /* NULL while all are 1 */
} kept_rows;

/* Adds a batch's keys to the table, and keeps its values. `words` has the keys' and then the lanes'. */
cube_status kept_rows_add(kept_rows *kept, const int64_t *const *words, size_t count);

/* Sets the lanes of the table's entries. */
cube_status kept_rows_settle(kept_rows *kept, const cursor *cursor);

#endif
