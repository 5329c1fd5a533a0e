/* Intervals. */
#ifndef EXPR_DATES_H
#define EXPR_DATES_H

#include "expr/expr.h"

/* A date or timestamp plus, or minus, `amount` times the unit. It is a timestamp. */
cube_status expr_add_interval(workspace *work, const expr *moment, bool subtract, const expr *amount,
                              const char *unit, const expr **made);

#endif
