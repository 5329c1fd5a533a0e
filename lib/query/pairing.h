/* Matching the rows of two streams: joins, and the probes that subqueries become. */
#ifndef QUERY_PAIRING_H
#define QUERY_PAIRING_H

#include "query/query.h"
#include "query/stream.h"

/* Whether the condition is an equality, under which NULLs may also be equal. */
bool equality_sides(const expr *condition, const expr *sides[2], bool *nulls_match);

typedef struct stream_join {
    const char *names[2]; /* of the sides, for the plan */
    expr_list conditions;
    bool keeps[2];   /* the rows of the left side, and of the right, that match none */
    expr_list above; /* the trees that will be computed from the result */
    expr_list later; /* those of them that the caller will filter an inner join by */
} stream_join;

/* Reads the smaller stream into memory, and makes the left one the join of both. */
cube_status streams_join(query *query, stream *left, const stream *right, const stream_join *join);

/* Expressions of whatever the conditions read besides the stream: whether one of its rows meets them, and the
 * value in the one row that does. */
cube_status stream_has_match(workspace *work, const stream *rows, expr_list conditions, const expr **made);
cube_status stream_matched_value(workspace *work, const stream *rows, expr_list conditions, const expr *value,
                                 const expr **made);

bool is_worth_narrowing(size_t few_rows, size_t other_rows);

/* Where a few rows will be matched with about `other_rows` others: holds the few, and appends to `filters` a
 * condition that drops the others that can match none of them. */
cube_status stream_narrow_others(workspace *work, stream *few, expr_list conditions, size_t other_rows,
                                 expr_list *filters);

#endif
