/* Rows that `update` finds unchanged, but for values in columns that the fact gained and that are still NULL.
 * They are filled as `alter` would have filled them, so they keep their adjustments and hidden columns. */
#ifndef JOB_FILLING_H
#define JOB_FILLING_H

#include "job/facts.h"

/* Whether replacing such a row would lose anything. */
bool filling_is_needed(const row_rules *rules);

/* `stored` has picked the rows that differ from the source's, and `given` has those, not coded and in the
 * same order. Lists the places of the ones that are only filled, and opens their new versions. */
cube_status filling_open(fact_reader *stored, const vector *given, uint32_t **places, size_t *count,
                         pipeline *filled);

#endif
