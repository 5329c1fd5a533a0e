/* A pipeline's conditions. Those on one column become a range or a set of its words, which scans can skip
 * blocks by, and which one vector loop tests. */
#ifndef EXEC_FILTER_H
#define EXEC_FILTER_H

#include "column/vector.h"
#include "expr/expr.h"

typedef struct restriction {
    size_t column;
    bounds range;
    const uint8_t *members; /* a truth for each word of the range, then a false; NULL if all of it passes */
    bool passes_null;       /* of a column that is not coded */
    double share;           /* a guess of the rows that pass */
} restriction;

typedef struct filter {
    restriction *restrictions; /* at most one for each column; the one that passes least comes first */
    size_t restriction_count;
    expr_list others;
    double share;
    bool passes_nothing;
} filter;

/* `conditions` may be NULL. `rows` is how many they will be tested on. */
cube_status filter_plan(workspace *work, const expr_list *conditions, const column_facts *columns,
                        size_t rows, filter *filter);

/* What holds of the columns in the rows that pass. */
cube_status filter_narrow_facts(workspace *work, const filter *filter, const column_facts *columns,
                                size_t count, const column_facts **narrowed);

static inline bool restriction_passes(const restriction *restriction, int64_t word)
{
    return word >= restriction->range.min && word <= restriction->range.max &&
           (!restriction->members || restriction->members[word - restriction->range.min] == TRUTH_TRUE);
}

/* Sets the words that pass from a truth for each of `count` words from `first` on. It keeps the truths, which
 * must have room for one more. */
void restriction_set_members(restriction *restriction, uint8_t *truths, int64_t first, size_t count);

void restriction_test(const restriction *restriction, const vector *values, size_t count, uint8_t *truths);

#endif
