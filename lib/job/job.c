#include "job/job.h"

#include "base/name.h"
#include "job/stages.h"

#include <string.h>

typedef struct stage {
    const char *name;
    cube_status (*run)(cube_job *job, workspace *work, bool *again);
    bool (*is_needed)(const cube_job *job); /* NULL for always */
} stage;

static bool is_new_batch(const cube_job *job)
{
    return !job->load.known_batch;
}

static bool needs_copies(const cube_job *job)
{
    return job->inputs.need_copies && is_new_batch(job);
}

static bool has_old_segments(const cube_job *job)
{
    return job->draft.segments.count && is_new_batch(job);
}

static bool stores_facts(const cube_job *job)
{
    return job->draft.model->keep != KEEP_METADATA;
}

static bool has_rewrites(const cube_job *job)
{
    return job->rewrite_count;
}

static bool has_retention(const cube_job *job)
{
    return job->draft.model->retention.count && is_new_batch(job);
}

static bool has_new_model(const cube_job *job)
{
    return job->new_model;
}

static bool changes_stored_cube(const cube_job *job)
{
    return job->draft.change;
}

static bool fact_gains_columns(const cube_job *job)
{
    return job->draft.change && job->draft.change->fact_fill;
}

static cube_status stage_load_facts(cube_job *job, workspace *work, bool *again)
{
    return (job->delegate ? job->delegate->read_facts : stage_read_facts)(job, work, again);
}

static cube_status stage_commit(cube_job *job, workspace *work, bool *again);

static const stage open_sources = {"opening the sources", .run = stage_open_sources};
static const stage open_cube = {"opening the cube", .run = stage_open_cube};
static const stage copy_sources = {"copying the sources", stage_copy_sources, needs_copies};
static const stage store_lookups = {"reading the lookups", stage_store_lookups, is_new_batch};
static const stage find_outdated = {"checking the segments", stage_find_outdated, has_old_segments};
static const stage rebuild = {"rebuilding segments", stage_rebuild, has_rewrites};
static const stage start_facts = {"reading the facts", .run = stage_start_facts};
static const stage read_facts = {"reading the facts", stage_load_facts, stores_facts};
static const stage adjust = {"adjusting", .run = stage_adjust};
static const stage clear_range = {"clearing the range", .run = stage_clear_range};
static const stage expire = {"dropping old periods", stage_expire, has_retention};
static const stage delete_rows = {"deleting", .run = stage_delete};
static const stage purge = {"purging", .run = stage_purge};
static const stage merge = {"merging", stage_merge, is_new_batch};
static const stage open_change = {"comparing the models", .run = stage_open_change};
static const stage report_change = {"comparing the models", stage_report_change, has_new_model};
static const stage carry_tables = {"reading the lookups", stage_carry_tables, changes_stored_cube};
static const stage load_new_tables = {"reading the lookups", stage_store_lookups, changes_stored_cube};
static const stage read_new_columns = {"reading the new columns", stage_read_new_columns, fact_gains_columns};
static const stage count_unfilled = {"rebuilding segments", stage_count_unfilled, changes_stored_cube};
static const stage commit = {"committing", .run = stage_commit};

#define UPDATE_LOOKUPS &open_sources, &report_change, &copy_sources, &store_lookups, &find_outdated, &rebuild
#define OPEN_CUBE &open_cube, &find_outdated, &rebuild

static const stage *const stages[JOB_KINDS][16] = {
    [JOB_BUILD] = {UPDATE_LOOKUPS, &start_facts, &read_facts, &expire, &merge, &commit},
    [JOB_REFRESH] = {UPDATE_LOOKUPS, &start_facts, &clear_range, &read_facts, &expire, &merge, &commit},
    [JOB_APPEND] = {UPDATE_LOOKUPS, &start_facts, &read_facts, &expire, &merge, &commit},
    [JOB_UPDATE] = {UPDATE_LOOKUPS, &start_facts, &read_facts, &expire, &merge, &commit},
    [JOB_ADJUST] = {&open_sources, &copy_sources, &adjust, &merge, &commit},
    [JOB_DELETE] = {OPEN_CUBE, &delete_rows, &merge, &commit},
    [JOB_RELOAD] = {UPDATE_LOOKUPS, &commit},
    [JOB_MERGE] = {OPEN_CUBE, &merge, &commit},
    [JOB_VACUUM] = {OPEN_CUBE, &merge, &commit},
    [JOB_PURGE] = {&purge, &commit},
    [JOB_ALTER] = {&open_change, &report_change, &carry_tables, &load_new_tables, &read_new_columns,
                   &find_outdated, &rebuild, &count_unfilled, &commit},
};

cube_status job_lock(cube_job *job, const catalog_job *record, cube_tables *tables, cube_error *error)
{
    draft *draft = &job->draft;
    draft->arena.budget = job->queue.arena.budget = job->budget;
    job->queue.draft = draft;
    TRY(request_read(record->kind, record->request, &draft->arena, &job->document, &job->request, error));
    job->inputs.origins = (table_origins){tables, .handed = job->request.handed};
    TRY(source_connections_take(job, tables, error));
    TRY(catalog_writer_begin(job->catalog, record, &draft->writer, error));
    job->progress.job_id = catalog_writer_job(draft->writer);
    kept_file *kept = NULL;
    if (record->id)
        TRY(catalog_writer_read_kept(draft->writer, &draft->arena, &kept, &job->queue.kept_count, error));
    job->queue.kept = kept;
    return CUBE_OK;
}

/* A cube that reads its source for each query loses nothing by loading it afresh. */
static cube_status take_model(cube_job *job, cube_error *error)
{
    const held_cube *before = job->draft.before;
    cube_model *given;
    TRY(model_parse(job->request.model, NULL, &given, error));
    job->new_model = given;
    if (!name_equal(given->name, before->model->name))
        return FAIL(error, CUBE_ERROR_MODEL,
                    "the model is named \"%s\", and the cube \"%s\"; alter keeps the name, and clone makes a "
                    "cube with another",
                    given->name, before->model->name);
    if (before->record.schema) {
        job->new_model = NULL;
        cube_status status = model_apply_guards(given, before->model, &job->new_model, error);
        cube_model_free(given);
        TRY(status);
    }
    job->draft.model = job->new_model;
    job->draft.is_redeployed = job->request.rebuilds;
    if (job->request.rebuilds && job->new_model->tables->is_frozen && catalog_count_facts(&before->record))
        return FAIL(error, CUBE_ERROR_MODEL,
                    "table \"%s\" has \"guard\": \"deployment\", so \"rebuild\" cannot replace its rows; "
                    "take the guard off",
                    job->new_model->tables->name);
    if (job->request.rebuilds ||
        (before->record.schema && before->model->keep == KEEP_METADATA && stores_facts(job)))
        job->request.kind = JOB_BUILD;
    return CUBE_OK;
}

cube_status job_attach(cube_job *job, snapshot *snapshot, int64_t cube, cube_error *error)
{
    job->snapshot = snapshot;
    const held_cube *before = job->draft.before = snapshot_find_id(snapshot, cube);
    if (!before)
        return FAIL(error, CUBE_ERROR_STORE, "the cube is no longer in the store");
    job->draft.model = before->model;
    if (!before->model)
        return held_cube_check_files(before, error);
    if (job->request.model)
        TRY(take_model(job, error));
    job_kind kind = job->request.kind;
    if (!stores_facts(job) && kind != JOB_RELOAD && kind != JOB_ALTER &&
        (kind != JOB_BUILD || table_was_handed(&job->inputs.origins, before->model->tables[0].name)))
        return FAIL(error, CUBE_ERROR_MODEL,
                    "the cube \"%s\" has \"keep\": \"metadata\", so its facts stay in their source; change "
                    "them there, and use build or reload for the lookups",
                    before->model->name);
    return CUBE_OK;
}

static cube_status write_steps(cube_job *job, arena *arena, const char **json)
{
    json_t *list = json_array();
    for (const step_record *step = job->steps; step < job->steps + job->step_count; step++) {
        json_t *entry = json_with(json_object(), "name", json_string(step->name));
        entry = json_with(entry, "seconds", json_real(step->seconds));
        list = json_with(list, NULL, json_with(entry, "rows", json_integer((json_int_t)step->rows)));
    }
    return json_keep_text(list, JSON_REAL_PRECISION(4), arena, json);
}

static cube_status stage_commit(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    const char *steps;
    TRY(write_steps(job, work->arena, &steps));
    job->draft.is_changed &= !job->request.is_dry_run;
    job->draft.commits_model = job->new_model && !job->request.is_dry_run;
    TRY(draft_commit(&job->draft, work, steps));
    job->progress.done = true;
    return CUBE_OK;
}

static bool is_writing(const cube_job *job)
{
    return job->queue.done < job->queue.count;
}

static const char *next_step(const cube_job *job)
{
    return job->progress.done ? "done"
           : is_writing(job)  ? "building segments"
                              : stages[job->request.kind][job->stage]->name;
}

static bool is_needed(const cube_job *job, const stage *stage)
{
    if (job->request.is_dry_run && stage != &report_change && stage != &commit)
        return false;
    return !stage->is_needed || stage->is_needed(job);
}

/* A stage is over once it wants no more turns and its segments are written. */
static void leave_stage(cube_job *job)
{
    const stage *const *list = stages[job->request.kind];
    job->turn = 0;
    job->is_stage_over = false;
    do
        job->stage++;
    while (!is_needed(job, list[job->stage]));
}

static cube_status start_running(cube_job *job, cube_error *error)
{
    const char *request;
    job->is_running = true;
    TRY(request_write(&job->request, job->inputs.origins.tables, &job->queue.arena, &request, error));
    return catalog_writer_run(job->draft.writer, request, error);
}

static cube_status do_step(cube_job *job, runtime *runtime, cube_error *error)
{
    TRY(runtime_check(runtime, error));
    if (!job->is_running)
        TRY(start_running(job, error));
    if (is_writing(job)) {
        TRY(blame_table(queue_step(&job->queue, runtime, error), &job->draft.model->tables[0], error));
    } else {
        bool again = false;
        queue_clear(&job->queue);
        job->fraction_from = job->fraction_to;
        TRY(stages[job->request.kind][job->stage]->run(
            job, &(workspace){&job->queue.arena, runtime, .error = error}, &again));
        job->is_stage_over = !again;
    }
    if (job->is_stage_over && !is_writing(job) && !job->progress.done)
        leave_stage(job);
    return CUBE_OK;
}

static step_record *record_of(cube_job *job, const char *name)
{
    step_record *step = job->steps;
    while (step < job->steps + job->step_count && strcmp(step->name, name) != 0)
        step++;
    job->step_count += step == job->steps + job->step_count;
    step->name = name;
    return step;
}

static uint64_t rows_handled(const cube_job *job)
{
    return job->draft.summary.counts[ROWS_READ] + job->queue.rows_written;
}

cube_status job_step(cube_job *job)
{
    if (!job->draft.writer)
        return job->failure.status;
    const char *name = next_step(job);
    uint64_t rows = rows_handled(job);
    double start = clock_seconds();
    runtime runtime;
    cube_error error;
    runtime_start(&runtime, job->threads, job->budget);
    runtime.host = &job->host;
    runtime.cancelled = job->paused ? job->paused : (const volatile bool *)&job->cancelled;
    cube_status status = do_step(job, &runtime, &error);
    runtime_stop(&runtime);
    source_notes_explain(job, status, &error);
    step_record *step = record_of(job, name);
    step->seconds += clock_seconds() - start;
    step->rows += rows_handled(job) - rows;

    double fraction =
        job->fraction_from + (job->fraction_to - job->fraction_from) * queue_fraction(&job->queue);
    job->progress.rows = job->draft.summary.counts[ROWS_READ];
    job->progress.step = next_step(job);
    job->progress.fraction = job->progress.done ? 1 : MAX(job->progress.fraction, 0.99 * fraction);
    bool has_committed = job->progress.done && !catalog_writer_is_deferred(job->draft.writer);
    bool is_discarded = (status == CUBE_CANCELLED && !job->paused) || job->request.is_dry_run;
    if (budget_publish(job->budget, status, &error, &job->failure) != CUBE_OK || has_committed)
        job_end(job, status == CUBE_OK || is_discarded ? NULL : job->failure.message);
    return status;
}

void job_end(cube_job *job, const char *failure)
{
    catalog_writer *writer = job->draft.writer;
    /* What has spilled is still the parent's, which goes on changing it. */
    if (catalog_writer_is_inherited(writer)) {
        catalog_writer_end(writer, NULL, NULL);
        *job = (cube_job){.budget = job->budget, .failure = job->failure};
        return;
    }
    queue_clear(&job->queue);
    for (size_t i = 0; i < job->inputs.count; i++)
        table_input_close(&job->inputs.tables[i]);
    segment_list_close(&job->load.selection.seen);
    draft_close(&job->draft);
    job->draft = (draft){0};
    job->inputs.count = 0;

    arena scratch = {0};
    const char *steps = NULL;
    if (writer && !job->progress.done)
        (void)write_steps(job, &scratch, &steps);
    catalog_writer_end(writer, failure, steps);
    arena_free(&scratch);
    snapshot_release(job->snapshot);
    json_decref(job->document);
    cube_model_free(job->new_model);
    job->new_model = NULL;
    job->snapshot = NULL;
    job->document = NULL;
    memory_trim(job->budget, SPARE_BETWEEN_CALLS);
}
