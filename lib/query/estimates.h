/* Guesses from a few blocks of a stream. They steer plans, and never change an answer. */
#ifndef QUERY_ESTIMATES_H
#define QUERY_ESTIMATES_H

#include "query/stream.h"

/* Sets rows->rows.rows to about how many pass its conditions. */
cube_status estimate_rows(workspace *work, stream *rows);

/* If a sample shows that the key has few distinct values, lowers `distinct` to their number. */
cube_status estimate_distinct(workspace *work, const stream *rows, const expr *key, double *distinct);

#endif
