/* The stored facts that have some keys. */
#ifndef JOB_MATCHES_H
#define JOB_MATCHES_H

#include "job/facts.h"

/* It must stay where it is. */
typedef struct key_matches {
    fact_reader reader; /* of the picked rows, among which a few may match nothing */
    picked_rows *picks;
    draft_segment **owners;
    size_t pick_count;
    uint32_t *sought; /* for each picked row: the first of the keys that it has, from 1, or 0 */
} key_matches;

/* It looks among the live rows. The keys are not coded. `index` is theirs, or NULL to make it if need be. */
cube_status key_matches_find(workspace *work, draft *draft, segment_list segments, const vector *keys,
                             size_t count, const key_index *index, key_matches *matches);

/* The same matches, less the picked rows whose `sought` is 0. */
cube_status key_matches_narrow(workspace *work, const key_matches *all, key_matches *rest);

/* Kills each picked row whose `sought` is not 0. Gives how many of them were in the cube before the job. */
cube_status key_matches_kill(workspace *work, const key_matches *matches, uint64_t *old_rows);

#endif
