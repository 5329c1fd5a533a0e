/* Variances, covariances and correlations, as expressions over the words of a state of moments. */
#ifndef EXPR_MOMENTS_H
#define EXPR_MOMENTS_H

#include "expr/function.h"

typedef enum statistic {
    POPULATION_VARIANCE, /* of two variables, their covariance */
    SAMPLE_VARIANCE,
    POPULATION_DEVIATION,
    SAMPLE_DEVIATION,
    CORRELATION
} statistic;

/* For an entry whose variant is a statistic. */
cube_status resolve_statistic(workspace *work, expr *call, const expr **replacement);

/* The call's word of the state that holds just one row. */
cube_status moment_argument(workspace *work, const expr *call, const expr **argument);

#endif
