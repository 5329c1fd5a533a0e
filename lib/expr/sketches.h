/* The approximate aggregates. Each maps a value to one of a bounded number of keys, by its value alone, and
 * groups by those.  */
#ifndef EXPR_SKETCHES_H
#define EXPR_SKETCHES_H

#include "expr/function.h"

/* HyperLogLog: a value's hash gives a register and a rank, and each register keeps its greatest rank. */
cube_status expr_approximate_count(workspace *work, const expr *value, const expr **estimate);

/* What a register with this greatest rank adds to a call of the kind AGGREGATE_REGISTERS. */
cube_status expr_register_term(workspace *work, const expr *rank, const expr **term);

/* A float's bucket is the float rounded to seven bits, as an int that orders alike. */
cube_status expr_bucket(workspace *work, const expr *value, const expr **bucket);
cube_status expr_bucket_value(workspace *work, const expr *bucket, const expr **value);

#endif
