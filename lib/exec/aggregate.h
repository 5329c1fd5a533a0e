/* GROUP BY. See README.md. */
#ifndef EXEC_AGGREGATE_H
#define EXEC_AGGREGATE_H

#include "exec/pipeline.h"
#include "expr/function.h"

/* A count adds up its argument, which is never NULL, so that it can count rows and roll up counts alike. */
typedef struct aggregate_call {
    aggregate_kind kind;
    data_type type;
    const expr *written; /* needed for the kinds past AGGREGATE_MAX, and the extremes that they go by */
} aggregate_call;

static inline aggregate_call aggregate_call_of(const expr *call)
{
    return (aggregate_call){call->function->aggregate, call->type, call};
}

typedef struct aggregation {
    /* Each gives the keys, and then an argument for each call, or NULL if it adds nothing to that one. Every
     * group must have a row that adds to each call. */
    const pipeline *inputs;
    size_t input_count; /* at least 1 */
    size_t key_count;
    /* Quantiles go with no other calls but a last one, which counts how often each row's value stands. They
     * all take the first one's argument, and with no keys give no row for no rows. */
    const aggregate_call *calls;
    size_t call_count;
    bool ordered; /* the keys are coded, and the groups are to come in the order of their codes */
    bool in_runs; /* also, there is one input, whose morsels' keys come in order and do not overlap */
} aggregation;

/* Gives a scan of the keys and then the calls. With no keys it has one row. The inputs must outlive it. */
cube_status aggregate(workspace *work, const aggregation *aggregation, scan **groups);

/* What count(value) adds for each row, or with no value count(*). */
cube_status count_argument(workspace *work, const expr *value, const expr **amount);

/* "bitmap", "dense", "runs" or "hashed". */
const char *aggregate_strategy(const scan *groups);

#endif
