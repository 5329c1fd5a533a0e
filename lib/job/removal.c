/* Taking facts out: by range, by age, by a condition, or all. */
#include "base/name.h"
#include "expr/bind.h"
#include "job/facts.h"
#include "job/set_aside.h"
#include "job/stages.h"
#include "job/tombstones.h"
#include "sql/parser.h"

enum {
    ROWS_PER_STEP = 64 << 20
};

typedef cube_status (*segment_visitor)(cube_job *job, workspace *work, draft_segment *segment,
                                       uint64_t *removed);

static cube_status visit_segments(cube_job *job, workspace *work, segment_visitor visit, uint64_t *removed,
                                  bool *again)
{
    const segment_list *segments = &job->draft.segments;
    for (uint64_t rows = 0; job->turn < segments->count && rows < ROWS_PER_STEP; job->turn++) {
        draft_segment *segment = segments->items[job->turn];
        rows += live_rows(segment);
        arena_reset(work->arena);
        if (!segment->is_gone)
            TRY(visit(job, work, segment, removed));
    }
    *again = job->turn < segments->count;
    return CUBE_OK;
}

/* A fact that came before its lookup row has no partition value. With `late_values` it counts by the one that
 * it would get now, as the same row in the source does. */
static cube_status remove_range(draft *draft, workspace *work, partition_range range, bool late_values,
                                draft_segment *segment, uint64_t *removed)
{
    range_overlap overlap = partition_range_overlap(&draft->now.rules.partitioning, range, &segment->record);
    if (overlap == OVERLAP_ALL) {
        *removed += live_rows(segment);
        draft_drop_segment(draft, segment);
    }
    bool derives = late_values && overlap == OVERLAP_NONE && !segment->record.has_range &&
                   row_rules_store(&draft->now.rules, HIDDEN_PARTITION) &&
                   draft->model->keep != KEEP_AGGREGATES;
    if (overlap != OVERLAP_PART && !derives)
        return CUBE_OK;
    TRY(draft_require_rows(draft, "to refresh a part of a segment, rather than the whole of its range",
                           work->error));
    fact_reader reader;
    const expr *value;
    expr_list conditions = {0};
    picked_rows found;
    TRY(fact_reader_scan(&reader, work, draft, &draft->now, (segment_list){&segment, 1}));
    TRY(derives ? row_rules_derive(&draft->now.rules, &reader.stored.lowering, HIDDEN_PARTITION, &value)
                : fact_reader_hidden(&reader, HIDDEN_PARTITION, &value));
    TRY(partition_range_conditions(work, range, value, &conditions));
    TRY(fact_reader_find(&reader, &conditions, &found));
    *removed += found.count;
    return draft_kill_rows(draft, segment, found.rows, found.count);
}

static cube_status clear_in_segment(cube_job *job, workspace *work, draft_segment *segment, uint64_t *removed)
{
    return remove_range(&job->draft, work, job->load.range, true, segment, removed);
}

static cube_status expire_in_segment(cube_job *job, workspace *work, draft_segment *segment,
                                     uint64_t *removed)
{
    return remove_range(&job->draft, work, job->load.range, false, segment, removed);
}

cube_status stage_clear_range(cube_job *job, workspace *work, bool *again)
{
    TRY(visit_segments(job, work, clear_in_segment, &job->load.replaced_in_range, again));
    job->draft.summary.counts[ROWS_REPLACED] = job->load.replaced_in_range;
    return CUBE_OK;
}

cube_status stage_expire(cube_job *job, workspace *work, bool *again)
{
    draft *draft = &job->draft;
    const partitioning *partitioning = &draft->now.rules.partitioning;
    if (job->turn == 0) {
        expr_list is_expired = {0};
        job->load.range = partition_range_expired(partitioning, draft->model->retention);
        TRY(partition_range_conditions(work, job->load.range, partitioning->value, &is_expired));
        TRY(set_aside_remove(work, draft, is_expired.items[0]));
    }
    return visit_segments(job, work, expire_in_segment, &draft->summary.counts[ROWS_EXPIRED], again);
}

static cube_status find_column(binder *binder, const ast *name, const expr **found)
{
    const star *star = binder->context;
    const char *role = name->table && name_equal(name->table, star->model->name) ? NULL : name->table;
    size_t column;
    if (star_resolve(star, &(column_name){name->name, role, name->name}, &column, binder->work->error) !=
        CUBE_OK)
        return binder->work->error->status = CUBE_ERROR_QUERY;
    *found = star->columns[column].meaning;
    return CUBE_OK;
}

/* The condition may read the clock, as its outcome is stored and not the condition itself. */
static cube_status bind_condition(cube_job *job, workspace *outer)
{
    const job_request *request = &job->request;
    workspace work = lasting_workspace(job, outer);
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    work.surroundings = &(surroundings){&options, .lock = PTHREAD_MUTEX_INITIALIZER};
    ast *tree;
    size_t wanted;
    TRY(sql_parse_condition(request->where, work.arena, &tree, &wanted, work.error));
    if (wanted != request->parameter_count)
        return FAIL(work.error, CUBE_ERROR_QUERY, "the condition has %zu parameter%s, and %zu %s given",
                    wanted, wanted == 1 ? "" : "s", request->parameter_count,
                    request->parameter_count == 1 ? "was" : "were");
    binder binder = {&work, request->where, request->parameters, find_column,
                     .context = (void *)job->draft.now.rules.star};
    TRY(bind_scalar(&binder, tree, "the condition", &job->condition));
    return bind_as_condition(&binder, tree, &job->condition);
}

static cube_status delete_in_segment(cube_job *job, workspace *work, draft_segment *segment,
                                     uint64_t *removed)
{
    draft *draft = &job->draft;
    fact_reader reader;
    const expr *condition;
    picked_rows found;
    TRY(fact_reader_scan(&reader, work, draft, &draft->now, (segment_list){&segment, 1}));
    TRY(lower(&reader.stored.lowering, job->condition, &condition));
    TRY(fact_reader_find(&reader, &(expr_list){&condition, 1}, &found));
    if (draft->now.rules.key_count && found.count)
        TRY(tombstones_list(work, draft, segment, job->condition, &job->deleted));
    else if (draft->now.rules.watermark && found.count)
        TRY(watermark_list_deleted(work, draft, &found, &job->deleted));
    *removed += found.count;
    return draft_kill_rows(draft, segment, found.rows, found.count);
}

cube_status stage_delete(cube_job *job, workspace *work, bool *again)
{
    job_summary *summary = &job->draft.summary;
    TRY(draft_require_rows(&job->draft, "to delete", work->error));
    if (!job->condition) {
        TRY(bind_condition(job, work));
        TRY(set_aside_remove(work, &job->draft, job->condition));
    }
    TRY(visit_segments(job, work, delete_in_segment, &summary->counts[ROWS_DELETED], again));
    summary->rows = summary->counts[ROWS_DELETED];
    if (*again || !summary->rows)
        return CUBE_OK;
    if (job->draft.model->key.count)
        return tombstones_add(work, &job->draft, job->deleted);
    TRY(followed_files_note_deletion(&job->draft));
    return watermark_remember_deleted(&job->draft, job->deleted, work->error);
}

/* It opens no file, so that it also rids a cube of a damaged segment. */
cube_status stage_purge(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    draft *draft = &job->draft;
    const catalog_cube *before = &draft->before->record;
    if (!before->schema)
        return CUBE_OK;
    ALLOCATE(draft->lookup_records, &draft->arena, draft->model->table_count);
    for (size_t table = 1; table < draft->model->table_count; table++)
        draft->lookup_records[table] = *catalog_find_table(before, draft->model->tables[table].name);
    draft->summary.rows = draft->summary.counts[ROWS_DELETED] = catalog_count_facts(before);
    draft->forgets_memos = true;
    TRY(set_aside_purge(work, draft));
    return followed_files_record(&(followed_files){.draft = draft}, LOADED_WHOLE, work->error);
}
