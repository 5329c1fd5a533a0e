/* Small sums ride in one word with the count of rows, so that a row costs one update where it would cost
 * three. Before a field can overflow, the tallies are emptied into the lanes that they stand for. */
#ifndef EXEC_TALLY_H
#define EXEC_TALLY_H

#include "exec/lanes.h"

enum {
    TALLIED_SUMS = 2
};

/* The fields are the count and then the sums. `own` and `sums` number accumulators. Zero is no tally. */
typedef struct tally {
    size_t own;
    size_t sums[TALLIED_SUMS];
    size_t sum_count;
    unsigned count_bits;
    unsigned sum_bits;
} tally;

typedef struct tally_state {
    size_t rows; /* since it was emptied */
    size_t failures;
} tally_state;

/* Adds a lane for a tally, if one pays for this many slots and rows. There must be a lane for presence. */
cube_status tally_plan(workspace *work, lanes *lanes, size_t slots, size_t rows, tally *tally);

/* Moves a batch's inputs into the tally's lane, if they are small enough. */
cube_status tally_take(const tally *tally, const lanes *lanes, tally_state *state, const int64_t **inputs,
                       size_t count, arena *scratch);

/* Whether another batch may overflow it. */
bool tally_is_full(const tally *tally, const tally_state *state);

void tally_empty(const tally *tally, const lanes *lanes, tally_state *state, int64_t *states, size_t slots);

#endif
