/* Resuming a load. It runs again from its start, and takes each segment that it finished before in place of
 * writing it. A segment is known by a digest of all that went into it, so a source that has changed is
 * noticed. */
#ifndef JOB_CHECKPOINT_H
#define JOB_CHECKPOINT_H

#include "job/queue.h"

/* A digest of the draft's lookup tables, with which the identities of a load's segments begin. */
cube_status checkpoint_start(workspace *work, const draft *draft, uint64_t *identity);

/* Keeps those of these finished tasks that have an identity. */
cube_status checkpoint_keep(segment_queue *queue, workspace *work, const segment_task *tasks, size_t count);

/* Finishes the task with a file that was kept, if there is one. */
cube_status checkpoint_reuse(segment_queue *queue, segment_task *task);

#endif
