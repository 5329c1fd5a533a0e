/* Storing a lookup table anew, and finding the segments whose cuboids that puts out of date. */
#ifndef JOB_LOOKUP_CHANGE_H
#define JOB_LOOKUP_CHANGE_H

#include "job/draft.h"
#include "job/input.h"

/* What a change means to the facts, in one role. */
typedef struct role_change {
    const lookup_column
        *outdated; /* true for each old row that is gone, or differs in what cuboids use; may be NULL */
    bool has_new_keys;
} role_change;

/* The rows replace a stored table or, by the key of its first role, add to it and update it. `changes` has an
 * item for each role. A table that stays the same gets no new file. */
cube_status lookup_change_store(workspace *work, draft *draft, size_t table, const frame *rows, bool replaces,
                                role_change *changes);

/* Whether a segment from before the job must be written again. */
cube_status lookup_change_outdates(workspace *work, draft *draft, const role_change *changes,
                                   const draft_segment *segment, bool *is_outdated);

#endif
