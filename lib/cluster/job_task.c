/* A worker's part of a job. It is a job of its own that has no catalog: its draft comes from the plan, it
 * runs one of the usual stages, and it reports what that changed in place of committing. */
#include "cluster/orders.h"

#include "job/matches.h"
#include "job/sizes.h"
#include "query/schema.h"

#include <inttypes.h>

typedef struct job_task {
    task_run *run;
    workspace *work;
    job_order order;
    job_share share;
    parcel_label label; /* of its receipt */
    task_receipt receipt;
    held_cube *now;
    held_cube *written;
    cube_model model; /* with the task's part of the budget */
    cube_job job;
    segment_list members; /* of its share */
    size_t stored_count;  /* of the draft's segments, those that it did not write */
} job_task;

typedef cube_status (*stage_function)(cube_job *job, workspace *work, bool *again);

static cube_status hold(job_task *task, const catalog_cube *cube, held_cube **held)
{
    TRY(hold_listed_cube(task->work, cube, (file_list){0}, NULL, held));
    return error_locate(task->work->error, held_cube_check_files(*held, task->work->error),
                        "the job has ended, or this worker does not see the store's directory");
}

static cube_status start_job(job_task *task)
{
    cube_job *job = &task->job;
    draft *draft = &job->draft;
    uint64_t attempt;
    job->budget = draft->arena.budget = job->queue.arena.budget = task->work->runtime->budget;
    job->queue.draft = draft;
    job->request = task->order.request;
    TRY(hold(task, &task->order.now, &task->now));
    if (task->order.written.schema)
        TRY(hold(task, &task->order.written, &task->written));
    task->model = *task->now->model;
    draft->before = task->written ? task->written : task->now;
    draft->model = draft->before->model;
    TRY(draw_number(&attempt, task->work->error));
    return catalog_writer_of_task(task->order.directory, task->order.job, attempt, &draft->writer);
}

static cube_status start_settled_draft(job_task *task)
{
    draft *draft = &task->job.draft;
    workspace lasting = lasting_workspace(&task->job, task->work);
    TRY(draft_start(draft, &lasting, true));
    draft->model = &task->model;
    draft->forgets_memos = true; /* so that it asks no catalog for one */
    draft->now.lookups = &task->now->lookups;
    TRY(row_rules_bind(&lasting, task->now->lookups.star, &draft->now.rules));
    return draft_bind(draft, &lasting, draft->old.rules.star->tables);
}

static cube_status start_fresh_draft(job_task *task)
{
    draft *draft = &task->job.draft;
    workspace lasting = lasting_workspace(&task->job, task->work);
    TRY(draft_start(draft, &lasting, false));
    TRY(draft_bind(draft, &lasting, task->now->star.tables));
    draft->now.lookups = &draft->own_lookups;
    return lookups_start(&draft->own_lookups, &draft->own_star, task->now->lookups.tables, &draft->cache,
                         &draft->arena);
}

static cube_status open_files(job_task *task, file_list files, segment_list *list)
{
    for (size_t i = 0; i < files.count; i++)
        TRY(open_listed(&task->job.draft, &files.items[i], list, task->work->error));
    return CUBE_OK;
}

static cube_status step_queue(job_task *task)
{
    workspace *work = task->work;
    TRY(runtime_check(work->runtime, work->error));
    return blame_table(queue_step(&task->job.queue, work->runtime, work->error), task->model.tables,
                       work->error);
}

static cube_status take_turn(job_task *task, stage_function stage)
{
    workspace work = {&task->job.queue.arena, task->work->runtime, .error = task->work->error};
    TRY(runtime_check(work.runtime, work.error));
    queue_clear(&task->job.queue);
    return stage(&task->job, &work, &(bool){false});
}

static cube_status write_queue(job_task *task)
{
    while (task->job.queue.done < task->job.queue.count)
        TRY(step_queue(task));
    return CUBE_OK;
}

/* The driver cannot learn a type from rows that it never sees. */
static cube_status check_types(const table_input *input, table_fields settled, cube_error *error)
{
    for (size_t i = 0; i < settled.count; i++)
        if (!type_equal(input->fields.fields[i].type, settled.fields[i].type))
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "column \"%s\" of table \"%s\" has no type on the driver; give it one there, or in "
                        "\"columns\"",
                        settled.fields[i].name, input->model->name);
    return CUBE_OK;
}

static cube_status open_rows(job_task *task)
{
    cube_job *job = &task->job;
    workspace lasting = lasting_workspace(job, task->work);
    const model_table *fact = job->draft.model->tables;
    table_fields settled = given_fields(fact, task->now->star.tables[0]);
    ALLOCATE_ZEROED(job->inputs.tables, lasting.arena, FACT_FEEDS);
    job->inputs.count = FACT_FEEDS;
    job->inputs.origins.tables = task->run->task->rows;
    table_input *input = job->inputs.tables;
    *input = (table_input){fact, .name = tables_name(job->inputs.origins.tables, 0)};
    TRY(table_input_open(
        &lasting, input, &job->inputs.origins,
        (source_request){.kept = settled.fields, .kept_count = settled.count, .takes_only_kept = true}));
    TRY(table_input_settle(&lasting, input, settled, NULL));
    TRY(check_types(input, settled, lasting.error));
    return take_turn(task, stage_start_facts);
}

static cube_status report_segments(job_task *task)
{
    const segment_list *all = &task->job.draft.segments;
    if (all->count == task->stored_count)
        return CUBE_OK;
    segment_list own = {all->items + task->stored_count, all->count - task->stored_count};
    TRY(draft_sync_segments(&task->job.draft, task->work));
    return list_segments(task->work, own, &task->receipt.segments);
}

/* A segment that lost its last row keeps no list of them. */
static cube_status report_replaced(job_task *task, const listed_file *before, const draft_segment *after)
{
    arena *arena = task->work->arena;
    size_t known = before->record.dead_count;
    size_t count = (after->is_gone ? after->record.rows : after->record.dead_count) - known;
    if (count == 0)
        return CUBE_OK;
    listed_file killed = {{.dead_count = count, .position = before->record.position}, NULL};
    if (after->is_gone) {
        uint8_t *was_dead;
        uint32_t *rows;
        ALLOCATE_ZEROED(was_dead, arena, after->record.rows);
        for (size_t i = 0; i < known; i++)
            was_dead[before->dead_rows[i]] = 1;
        TRY(flags_select(was_dead, false, after->record.rows, arena, &rows, &count));
        killed.dead_rows = rows;
    } else {
        killed.dead_rows = after->dead_rows + known;
    }
    APPEND(task->receipt.replaced.items, task->receipt.replaced.count, arena, killed);
    return CUBE_OK;
}

static cube_status report_load(job_task *task)
{
    const fact_load *load = &task->job.load;
    const draft *draft = &task->job.draft;
    task_receipt *receipt = &task->receipt;
    memcpy(receipt->counts, draft->summary.counts, sizeof receipt->counts);
    memcpy(receipt->unmatched, draft->summary.unmatched, sizeof receipt->unmatched);
    receipt->batch_digest = load->batch_digest;
    receipt->newest = load->selection.mark.newest;
    for (size_t i = 0; i < task->stored_count; i++)
        TRY(report_replaced(task, &task->order.files.items[i], draft->segments.items[i]));
    for (size_t i = 0; load->cleansing.pending && i < load->cleansing.pending->count; i++)
        APPEND(receipt->set_aside.items, receipt->set_aside.count, task->work->arena,
               (listed_file){.record = load->cleansing.pending->files[i]});
    if (task->order.lists_keys)
        TRY(list_segments(task->work, load->selection.seen, &receipt->keys));
    return report_segments(task);
}

static cube_status sample(job_task *task)
{
    TRY(start_fresh_draft(task));
    TRY(open_rows(task));
    TRY(take_turn(task, stage_read_facts));
    while (!task->job.queue.has_dimensions)
        TRY(step_queue(task));
    return schema_write(&task->job.draft.own_star, task->work->arena, &task->receipt.schema);
}

static cube_status write_rewrites(job_task *task)
{
    for (task->job.turn = 0; task->job.turn < task->job.rewrite_count;) {
        TRY(take_turn(task, stage_rebuild));
        TRY(write_queue(task));
    }
    return CUBE_OK;
}

/* A task's own pieces of a period become one segment, which may only then get its cuboids. */
static cube_status merge_pieces(job_task *task)
{
    cube_job *job = &task->job;
    merge_plan plan = {&job->draft, &job->draft.arena,
                       .most_rows = sizes_merged_rows(&job->draft, USUAL_SEGMENT_ROWS)};
    TRY(merge_plan_start(&plan));
    TRY(merge_plan_pieces(&plan, job->load.defers_cuboids));
    merge_plan_finish(&plan);
    job->rewrites = plan.groups;
    job->rewrite_count = plan.count;
    return write_rewrites(task);
}

static cube_status load(job_task *task)
{
    cube_job *job = &task->job;
    if (task->model.has_budget && !task->label.task_count)
        return FAIL(task->work->error, CUBE_ERROR_USAGE,
                    "the tasks share the model's \"budget\", so each must be told how many they are");
    TRY(start_settled_draft(task));
    TRY(open_files(task, task->order.files, &job->draft.segments));
    task->stored_count = job->draft.segments.count;
    task->model.budget =
        count_cuboid_bytes(&job->draft) + task->order.budget / MAX(task->label.task_count, 1);
    TRY(open_rows(task));
    job->load.known_batch = task->order.known_batch;
    job->load.selection.mark.present = task->order.present;
    job->load.selection.lists_every_key = task->order.lists_keys && task->label.task_count != 1;
    while (job->turn < FACT_FEEDS) {
        TRY(take_turn(task, stage_read_facts));
        TRY(write_queue(task));
    }
    TRY(merge_pieces(task));
    return report_load(task);
}

static cube_status check_keys_of(workspace *work, draft *draft, const draft_segment *own)
{
    const row_rules *rules = &draft->now.rules;
    picked_rows all = {own->file, NULL, own->record.rows};
    vector keys[MAX_KEY_COLUMNS];
    const key_index *index;
    key_matches matches;
    for (size_t i = 0; i < rules->key_count; i++)
        TRY(picked_rows_read(work, &all, 1, (uint32_t)rules->keys[i], rules->key_types[i], &keys[i]));
    TRY(key_index_build(keys, rules->key_types, rules->key_count, all.count, work->arena, &index));
    TRY(key_matches_find(work, draft, draft->segments, keys, all.count, index, &matches));
    for (size_t i = 0; i < matches.reader.picked.rows; i++) {
        if (!matches.sought[i])
            continue;
        error_set(work->error, CUBE_ERROR_SOURCE, "table \"%s\": two tasks have the key ",
                  draft->model->tables[0].name);
        row_rules_show_key(rules, keys, matches.sought[i] - 1, work->error);
        error_append(work->error, "; send all rows with one key to one task");
        return CUBE_ERROR_SOURCE;
    }
    return CUBE_OK;
}

static cube_status check_keys(job_task *task)
{
    cube_job *job = &task->job;
    workspace work = {&job->queue.arena, task->work->runtime, .error = task->work->error};
    TRY(start_settled_draft(task));
    TRY(open_files(task, (file_list){task->order.files.items, task->share.earlier_count},
                   &job->draft.segments));
    TRY(open_files(task, task->share.members, &task->members));
    for (size_t i = 0; i < task->members.count; i++) {
        arena_reset(work.arena);
        TRY(check_keys_of(&work, &job->draft, task->members.items[i]));
    }
    return CUBE_OK;
}

static cube_status rewrite_share(job_task *task)
{
    cube_job *job = &task->job;
    TRY(start_settled_draft(task));
    TRY(open_files(task, task->share.members, &task->members));
    task->model.budget = (uint64_t)((double)task->order.budget * task->share.budget_part);
    ALLOCATE(job->rewrites, task->work->arena, job->rewrite_count = 1);
    *job->rewrites = (rewrite){task->members, .record = task->share.record};
    TRY(write_rewrites(task));
    return report_segments(task);
}

static const struct {
    cube_status (*run)(job_task *task);
    bool takes_rows; /* or else a share */
} kinds[] = {[PLAN_TO_SAMPLE] = {sample, true},
             [PLAN_TO_LOAD] = {load, true},
             [PLAN_TO_CHECK_KEYS] = {check_keys, false},
             [PLAN_TO_REWRITE] = {rewrite_share, false}};

static cube_status read_inputs(job_task *task, bool takes_rows)
{
    const cube_task *given = task->run->task;
    bool has_number = given->number != ((cube_task)CUBE_TASK_INIT).number;
    size_t number = has_number ? given->number : 0;
    parcel share = {.label = {.task = number, .task_count = given->count}};
    TRY(carry_order(&task->run->plan, &task->order));
    if (!takes_rows) {
        TRY(task_open_share(task->run, &share));
        TRY(carry_share(&share, &task->share));
    } else if (!tables_name(given->rows, 0) || tables_name(given->rows, 1) || given->input_count) {
        return FAIL(task->work->error, CUBE_ERROR_USAGE, "this task takes one table of rows, and no share");
    } else if (!has_number && task->run->plan.label.kind == PLAN_TO_LOAD) {
        return FAIL(
            task->work->error, CUBE_ERROR_USAGE,
            "a task of a load needs its number, since of several with one number only the first counts");
    } else if (number >= (given->count ? given->count : MOST_TASKS) || given->count > MOST_TASKS) {
        return FAIL(task->work->error, CUBE_ERROR_USAGE,
                    "there is no task %zu of %zu; they are numbered from 0, and a round has at most %d",
                    number, given->count, MOST_TASKS);
    }
    task->label = (parcel_label){PARCEL_RECEIPT, task->run->plan.label.round, share.label.task,
                                 .task_count = share.label.task_count};
    return CUBE_OK;
}

static cube_status run_and_report(job_task *task)
{
    size_t kind = task->run->plan.label.kind;
    TRY(read_inputs(task, kinds[kind].takes_rows));
    TRY(start_job(task));
    cube_status status = kinds[kind].run(task);
    /* Rows are numbered within their task. */
    if (status == CUBE_ERROR_SOURCE && kinds[kind].takes_rows)
        return error_locate(task->work->error, status, "task %" PRIu64, task->label.task);
    TRY(status);
    parcel receipt = {task->work, .label = task->label};
    TRY(carry_receipt(&receipt, &task->receipt));
    return task_add_output(task->run, &receipt);
}

cube_status run_job_plan(task_run *run)
{
    job_task *task;
    ALLOCATE_ZEROED(task, run->work.arena, 1);
    task->run = run;
    task->work = &run->work;
    cube_status status = run_and_report(task);
    segment_list_close(&task->members);
    if (task->job.budget)
        job_end(&task->job, status == CUBE_OK ? NULL : "the task failed");
    held_cube_release(task->now);
    held_cube_release(task->written);
    return status;
}
