/* Comparing vectors, and seeing a comparison with a constant as a range of words. */
#ifndef EXPR_COMPARISON_H
#define EXPR_COMPARISON_H

#include "column/vector.h"
#include "expr/evaluate.h"

/* The other side, if the condition compares with a constant that is not NULL; else NULL. */
const expr *compared_with_constant(const expr *condition);

/* For such a condition: the codes for which it holds or, with no dictionary, the words (of floats, the
 * ordered ones). False if they are no range. */
bool comparison_range(const expr *condition, const dictionary *coding, bounds *range);

/* Compares two vectors of the type of the call's first argument, as if none were NULL. It may change `sides`.
 */
cube_status compare_sides(const expr *call, comparison wanted, vector *sides, evaluator *evaluator,
                          uint8_t *truths);

#endif
