/* The stages that jobs are made of. Each call does a bounded piece of one, and sets `again` if there is more.
 * What it adds to the job's queue is written before the next call. Its workspace lasts until then, and the
 * draft's arena to the job's end. */
#ifndef JOB_STAGES_H
#define JOB_STAGES_H

#include "job/job.h"

/* opening.c */
cube_status stage_open_sources(cube_job *job, workspace *work, bool *again);
cube_status stage_open_cube(cube_job *job, workspace *work, bool *again);
cube_status stage_store_lookups(cube_job *job, workspace *work, bool *again);

/* Gives the job an input for each table, none of them open. */
cube_status job_list_inputs(cube_job *job);

/* alter.c, alter_tables.c and alter_report.c */
cube_status stage_open_change(cube_job *job, workspace *work, bool *again);
cube_status stage_report_change(cube_job *job, workspace *work, bool *again);
cube_status stage_carry_tables(cube_job *job, workspace *work, bool *again);
cube_status stage_read_new_columns(cube_job *job, workspace *work, bool *again);
cube_status stage_count_unfilled(cube_job *job, workspace *work, bool *again);

/* source_notes.c */
cube_status source_notes_keep(cube_job *job);
void source_notes_explain(const cube_job *job, cube_status status, cube_error *error);

/* source_connections.c */
cube_status source_connections_take(cube_job *job, const cube_tables *tables, cube_error *error);
cube_status source_connections_check(const cube_job *job, cube_error *error);

/* copies.c */
cube_status stage_copy_sources(cube_job *job, workspace *work, bool *again);

/* Opens the inputs from the copies that an earlier attempt made, if it did. */
cube_status copies_open(cube_job *job, workspace *work, bool *found);

/* load.c */
cube_status stage_start_facts(cube_job *job, workspace *work, bool *again);
cube_status stage_read_facts(cube_job *job, workspace *work, bool *again);

/* batches.c: a batch is known by its id, and by a digest of its rows in any order. */
cube_status batch_look_up(cube_job *job, cube_error *error);
cube_status batch_digest_rows(workspace *work, scan *rows, const expr *const *columns, size_t count,
                              uint64_t *digest);

/* Adds a piece of the fact to the batch's digest. */
cube_status batch_take_facts(cube_job *job, workspace *work, scan *rows, const expr *const *fields);

/* Remembers the id or, if it is known, fails unless the rows were the same. */
cube_status batch_finish(cube_job *job, cube_error *error);

/* adjust.c */
cube_status stage_adjust(cube_job *job, workspace *work, bool *again);

/* removal.c */
cube_status stage_clear_range(cube_job *job, workspace *work, bool *again);
cube_status stage_expire(cube_job *job, workspace *work, bool *again);
cube_status stage_delete(cube_job *job, workspace *work, bool *again);
cube_status stage_purge(cube_job *job, workspace *work, bool *again);

/* rewrite.c */
cube_status stage_find_outdated(cube_job *job, workspace *work, bool *again);
cube_status stage_rebuild(cube_job *job, workspace *work, bool *again);
cube_status stage_merge(cube_job *job, workspace *work, bool *again);

static inline workspace lasting_workspace(cube_job *job, const workspace *work)
{
    return (workspace){&job->draft.arena, work->runtime, .error = work->error};
}

static inline table_input *lookup_input(const cube_job *job, size_t table)
{
    return &job->inputs.tables[FACT_FEEDS - 1 + table];
}

/* Whether the job reads the fact's source. */
static inline bool job_loads(const cube_job *job)
{
    return job->request.kind <= JOB_UPDATE;
}

#endif
