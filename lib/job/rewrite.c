/* Writing stored facts anew: for changed lookups, to merge segments, and to drop dead rows. It reads no
 * source. */
#include "job/facts.h"
#include "job/sizes.h"
#include "job/stages.h"

enum {
    ROWS_CHECKED_PER_STEP = 64 << 20,
    ROWS_QUEUED_AT_ONCE = 4 << 20,
    MOST_QUEUED = 32,
    /* Each query pays for the dead rows, so a segment is rewritten once it has this many, and one in this
     * many. An adjustment waits longer, since it should rewrite nothing. */
    MANY_DEAD = 4096,
    DEAD_SHARE = 16,
    MANY_ADJUSTED = 64 << 10,
    ADJUSTED_SHARE = 4
};

cube_status stage_find_outdated(cube_job *job, workspace *work, bool *again)
{
    draft *draft = &job->draft;
    for (uint64_t rows = 0; job->turn < draft->segments.count && rows < ROWS_CHECKED_PER_STEP; job->turn++) {
        draft_segment **segment = &draft->segments.items[job->turn];
        const catalog_file *old = &(*segment)->record;
        bool is_outdated;
        arena_reset(work->arena);
        TRY(blame_table(lookup_change_outdates(work, draft, job->changes, *segment, &is_outdated),
                        &draft->model->tables[0], work->error));
        rows += draft->now.lookups == draft->old.lookups ? 0 : old->rows;
        if (is_outdated)
            APPEND(job->rewrites, job->rewrite_count, &draft->arena,
                   (rewrite){{segment, 1},
                             .record = {.has_range = old->has_range,
                                        .start = old->start,
                                        .end = old->end,
                                        .rows = live_rows(*segment),
                                        .loose = old->loose}});
    }
    draft->summary.counts[SEGMENTS_REBUILT] = job->rewrite_count;
    *again = job->turn < draft->segments.count;
    return CUBE_OK;
}

static bool has_changed_lookups(const cube_job *job)
{
    bool found = false;
    for (size_t role = 1; role < job->draft.model->role_count; role++)
        found |= job->changes[role].outdated || job->changes[role].has_new_keys;
    return found;
}

/* Under a new model, a segment that keeps its very rows lends its heir whatever else still holds. */
static void offer_earlier(const cube_job *job, const draft_segment *segment, segment_task *task)
{
    const model_change *change = job->draft.change;
    task->picked_in = change->keeps_picks && segment->file->cuboid_count ? segment->file : NULL;
    if (segment->record.dead_count || has_changed_lookups(job))
        return;
    task->earlier = segment->file;
    task->copies_rows = change->keeps_rows && job->draft.model->keep < KEEP_AGGREGATES;
}

/* Whether all that is new in a segment is its cuboids. A fact may find the lookup row that it is to keep. */
static bool keeps_its_rows(const draft *draft, const draft_star *written, segment_list members)
{
    const row_rules *rules = &draft->now.rules;
    const draft_segment *only = members.items[0];
    bool may_match =
        written->lookups != draft->now.lookups && rules->ids[rules->id_count - 1] > HIDDEN_VERSION;
    return members.count == 1 && !only->record.dead_count && written->rules.star == rules->star &&
           !draft->change && draft->model->keep < KEEP_AGGREGATES &&
           only->file->rows->entry->column_count == rules->id_count && !may_match;
}

static cube_status queue_rows(cube_job *job, workspace *work, const draft_star *written, segment_list members,
                              segment_task task)
{
    draft *draft = &job->draft;
    const row_rules *rules = &draft->now.rules;
    /* Without its rows, a segment could no longer be cut at the periods. */
    bool cuts = draft->model->keep == KEEP_AGGREGATES && rules->partitioning.value;
    fact_reader reader;
    const expr **outputs;
    pipeline rows;
    TRY(fact_reader_scan(&reader, work, draft, written, members));
    if (written->rules.star->tables[0].count < rules->star->tables[0].count && draft->change->fact_fill)
        TRY(fact_reader_fill(&reader));
    TRY(fact_reader_stored_columns(&reader, &outputs));
    if (cuts)
        TRY(fact_reader_partition_value(&reader, &outputs[rules->id_count]));
    TRY(fact_reader_open(&reader, NULL, outputs, rules->id_count + cuts, &rows));
    return cuts ? queue_add_facts(&job->queue, work, &rows, true,
                                  (segment_task){.file.loose = task.file.loose})
                : queue_add(&job->queue, work, &rows, task);
}

static cube_status queue_rewrite(cube_job *job, workspace *work, const draft_star *written,
                                 const rewrite *rewrite)
{
    draft *draft = &job->draft;
    segment_task task = {.file = rewrite->record,
                         .may_lack_cuboids = rewrite->members.count == 1 && rewrite->record.loose};
    if (draft->change && written == &draft->old)
        offer_earlier(job, rewrite->members.items[0], &task);
    if (keeps_its_rows(draft, written, rewrite->members)) {
        task.earlier = rewrite->members.items[0]->file;
        task.copies_rows = true;
    }
    if (written->rules.star->model->keep == KEEP_AGGREGATES) {
        for (size_t i = 0; i < rewrite->members.count; i++)
            APPEND(task.cells, task.cell_count, work->arena, rewrite->members.items[i]->file);
        TRY(queue_add(&job->queue, work, NULL, task));
    } else if (draft->model->keep != KEEP_METADATA) {
        TRY(queue_rows(job, work, written, rewrite->members, task));
    }
    for (size_t i = 0; i < rewrite->members.count; i++)
        draft_drop_segment(draft, rewrite->members.items[i]);
    return CUBE_OK;
}

/* `last_fraction` is where the job's progress stands once all are written. */
static cube_status queue_rewrites(cube_job *job, workspace *work, const draft_star *written,
                                  double last_fraction, bool *again)
{
    if (job->delegate)
        return job->delegate->rewrite(job, work, written, again);
    size_t first = job->turn;
    for (uint64_t rows = 0;
         job->turn < MIN(job->rewrite_count, first + MOST_QUEUED) && rows < ROWS_QUEUED_AT_ONCE;
         job->turn++) {
        rows += job->rewrites[job->turn].record.rows;
        TRY(queue_rewrite(job, work, written, &job->rewrites[job->turn]));
    }
    if (job->turn > first)
        job->fraction_to += MAX(last_fraction - job->fraction_to, 0) * (double)(job->turn - first) /
                            (double)(job->rewrite_count - first);
    *again = job->turn < job->rewrite_count;
    return CUBE_OK;
}

cube_status stage_rebuild(cube_job *job, workspace *work, bool *again)
{
    double share = job->request.kind == JOB_RELOAD || job->request.kind == JOB_ALTER ? 1 : 0.3;
    return blame_table(queue_rewrites(job, work, &job->draft.old, share, again), &job->draft.model->tables[0],
                       work->error);
}

static cube_status plan_after_load(const cube_job *job, merge_plan *plan)
{
    TRY(merge_plan_pieces(plan, job->load.defers_cuboids));
    TRY(merge_plan_thresholds(plan));
    merge_plan_dead(plan, MANY_DEAD, DEAD_SHARE);
    return job->request.kind == JOB_BUILD ? CUBE_OK : merge_plan_small(plan, false);
}

static cube_status plan_merges(cube_job *job, merge_plan *plan, cube_error *error)
{
    partition_range range;
    TRY(merge_plan_start(plan));
    switch (job->request.kind) {
    case JOB_MERGE:
        TRY(partition_range_parse(&job->draft.now.rules.partitioning, job->request.start, job->request.end,
                                  &range, error));
        return merge_plan_range(plan, range);
    case JOB_VACUUM:
        merge_plan_dead(plan, 1, UINT64_MAX);
        return CUBE_OK;
    case JOB_DELETE:
        merge_plan_dead(plan, MANY_DEAD, DEAD_SHARE);
        return CUBE_OK;
    case JOB_ADJUST:
        merge_plan_dead(plan, MANY_ADJUSTED, ADJUSTED_SHARE);
        return merge_plan_small(plan, true);
    default:
        return plan_after_load(job, plan);
    }
}

cube_status stage_merge(cube_job *job, workspace *work, bool *again)
{
    job_summary *summary = &job->draft.summary;
    if (job->turn == 0) {
        size_t wanted = job->request.kind == JOB_MERGE ? LARGEST_SEGMENT_ROWS : USUAL_SEGMENT_ROWS;
        merge_plan plan = {&job->draft, &job->draft.arena,
                           .most_rows = sizes_merged_rows(&job->draft, wanted)};
        TRY(plan_merges(job, &plan, work->error));
        merge_plan_finish(&plan);
        job->rewrites = plan.groups;
        job->rewrite_count = plan.count;
        for (size_t i = 0; i < plan.count; i++) {
            summary->counts[SEGMENTS_MERGED] += plan.groups[i].members.count;
            summary->counts[ROWS_MERGED] += plan.groups[i].record.rows;
        }
        if (job->request.kind == JOB_MERGE || job->request.kind == JOB_VACUUM)
            summary->rows = summary->counts[ROWS_MERGED];
    }
    return queue_rewrites(job, work, &job->draft.now, 1, again);
}
