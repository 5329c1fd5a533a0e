#include "job/queue.h"

#include "advisor/defaults.h"
#include "base/file.h"
#include "job/checkpoint.h"
#include "job/facts.h"
#include "job/forecast.h"
#include "job/kept_picks.h"
#include "query/measures.h"

#include <string.h>

enum {
    SMALL_SEGMENT_ROWS = 256 << 10, /* is built in one step, beside others */
    CUBOIDS_FROM_ROWS = 4096,       /* fewer rows are read about as fast as a cuboid is */
    ROWS_PER_STEP = 4 << 20,
    MOST_SEGMENTS_PER_STEP = 32
};

static size_t task_rows(const segment_task *task)
{
    return task->cells ? task->file.rows : task->input.rows.scan->rows;
}

static bool is_small(const segment_task *task)
{
    return task_rows(task) <= SMALL_SEGMENT_ROWS;
}

static bool needs_dimensions(const segment_queue *queue)
{
    const draft *draft = queue->draft;
    return (draft->is_fresh || (draft->change && draft->change->seeks_dimensions)) && !queue->has_dimensions;
}

cube_status queue_add(segment_queue *queue, workspace *work, const pipeline *rows, segment_task task)
{
    if (rows)
        TRY(facts_to_store(work, &queue->draft->now.rules, rows, &task.input));
    if (task_rows(&task) || needs_dimensions(queue))
        APPEND(queue->tasks, queue->count, &queue->arena, task);
    return CUBE_OK;
}

cube_status queue_add_facts(segment_queue *queue, workspace *work, const pipeline *rows, bool by_periods,
                            segment_task model)
{
    const draft *draft = queue->draft;
    partition_slice *slices;
    size_t count;
    by_periods |= draft_keeps_ranges(draft);
    TRY(partitioning_cut(work, &draft->now.rules.partitioning, rows, by_periods, &slices, &count));
    size_t total = count;
    for (size_t i = 0; i < draft->segments.count; i++)
        total += !draft->segments.items[i]->is_gone;
    if (total > MOST_SEGMENTS)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "the load would pass the limit of %d segments; partition it by longer periods%s",
                    MOST_SEGMENTS,
                    total == count
                        ? ""
                        : ", merge the cube, sort the source by the partition column, or raise memory_limit, "
                          "since each piece that is read gets its own segments");
    for (size_t i = 0; i < count; i++) {
        model.file.has_range = slices[i].has_range;
        model.file.start = slices[i].range.min;
        model.file.end = slices[i].range.max;
        TRY(queue_add(queue, work, &slices[i].rows, model));
    }
    return CUBE_OK;
}

typedef struct segment_step {
    segment_queue *queue;
    runtime *runtime;
    double bytes_per_row; /* for picked cuboids, where the model has a budget */
} segment_step;

/* Each row gets its share of the budget, as far as the other segments have left that. */
static double share_budget(const segment_queue *queue)
{
    const draft *draft = queue->draft;
    double left = (double)draft->model->budget;
    double stored = 0;
    double waiting = (double)queue->rows_to_come;
    for (size_t i = 0; i < draft->segments.count; i++) {
        const draft_segment *segment = draft->segments.items[i];
        stored += (double)live_rows(segment);
        for (size_t c = 0; !segment->is_gone && c < segment->file->cuboid_count; c++)
            left -= (double)segment->file->cuboids[c].table->entry->bytes;
    }
    for (size_t i = queue->done; i < queue->count; i++)
        waiting += (double)task_rows(&queue->tasks[i]);
    waiting = MAX(waiting, 1);
    return MIN((double)draft->model->budget / (stored + waiting), MAX(left, 0) / waiting);
}

static cube_status plan_cuboids(const segment_step *step, const segment_task *task, cube_error *error)
{
    const draft *draft = step->queue->draft;
    const cube_model *model = draft->model;
    segment_builder *builder = task->builder;
    bool needs_cuboids = model->keep == KEEP_AGGREGATES;
    bool has_none = model->keep == KEEP_ROWS || (!model->picks_cuboids && draft->cuboid_count == 0);
    if (!needs_cuboids &&
        (has_none || task->defers_cuboids || (task->may_lack_cuboids && task->file.rows < CUBOIDS_FROM_ROWS)))
        return CUBE_OK;
    TRY(builder_code_dimensions(builder, step->runtime, error));
    dimension_set *cuboids = NULL;
    size_t count = 0;
    uint64_t budget = model->has_budget ? (uint64_t)MIN(step->bytes_per_row * (double)task_rows(task), 0x1p63)
                                        : builder->row_bytes / 2;
    if (task->picked_in)
        TRY(kept_picks_list(draft->change, task->picked_in, builder, &cuboids, &count));
    else if (model->picks_cuboids)
        TRY(advisor_pick_cuboids(builder, budget, step->runtime, &cuboids, &count, error));
    for (size_t i = 0; i < draft->cuboid_count; i++)
        APPEND(cuboids, count, &builder->arena, draft->cuboids[i]);
    /* With no rows, what a cube can answer must not depend on what was picked. */
    dimension_set all = 0;
    for (size_t i = 0; model->picks_cuboids && i < draft->now.rules.star->named_count; i++)
        all |= dimension_bit(i);
    if (needs_cuboids && (all || count == 0))
        APPEND(cuboids, count, &builder->arena, all);
    TRY(builder_plan(builder, cuboids, count));
    TRY(builder_store_codings(builder, step->runtime, error));
    forecast *forecast = step->queue->forecast;
    return forecast ? forecast_take_cuboids(forecast, builder, step->runtime, error) : CUBE_OK;
}

static void close_task(segment_task *task)
{
    if (task->builder)
        builder_close(task->builder);
    memory_release(task->builder);
    task->builder = NULL;
}

/* A loose segment is often merged before the commit, and is synced only if it is not. */
static bool will_be_synced(const segment_task *task)
{
    return task->file.rows && (!task->file.loose || task->identity);
}

static cube_status start_builder(const draft *draft, segment_task *task, runtime *runtime, cube_error *error)
{
    const char *path = task->file.path = catalog_writer_new_path(draft->writer);
    TRY_MEMORY(path && (task->builder = memory_acquire(runtime->budget, sizeof *task->builder, true)));
    if (task->cells && task->earlier)
        return builder_take_earlier_cells(task->builder, path, draft->now.lookups, &draft->change->earlier,
                                          task->earlier, runtime, error);
    if (task->copies_rows)
        return builder_copy_rows(task->builder, path, draft->now.lookups, task->earlier, runtime, error);
    if (task->cells)
        return builder_take_cells(task->builder, path, draft->now.lookups, task->cells, task->cell_count,
                                  runtime, error);
    const char *rows_path = NULL;
    if (draft->model->keep == KEEP_AGGREGATES) {
        TRY_MEMORY(rows_path = catalog_writer_new_path(draft->writer));
        task->input.keys.count = 0;
    }
    return builder_store_rows(task->builder, path, rows_path, draft->now.lookups, &task->input, runtime,
                              error);
}

static cube_status advance(const segment_step *step, segment_task *task, cube_error *error)
{
    const draft *draft = step->queue->draft;
    if (task->phase == STORING_ROWS) {
        TRY(start_builder(draft, task, step->runtime, error));
        task->builder->earlier =
            task->earlier && draft->change && draft->change->keeps_cells ? &draft->change->earlier : NULL;
        task->builder->earlier_file = task->earlier;
        task->file.rows = task->builder->rows->entry->rows;
        memcpy(task->unmatched, task->builder->unmatched, sizeof task->unmatched);
    } else if (task->phase == CODING_DIMENSIONS && task->file.rows) {
        TRY(plan_cuboids(step, task, error));
    } else if (task->phase == ADDING_CUBOIDS && task->builder->cuboids_done < task->builder->cuboid_count) {
        return builder_add_cuboids(task->builder, step->runtime, error);
    } else if (task->phase == ENDING) {
        for (size_t i = 0; i < task->builder->cuboid_count; i++)
            task->copied_cuboids += task->builder->cuboids[i].is_copied;
        TRY(builder_end(task->builder, &task->file.bytes, error));
        if (will_be_synced(task))
            file_start_writeback(task->builder->writer.descriptor, 0, task->file.bytes);
        close_task(task);
    }
    task->phase++;
    return CUBE_OK;
}

static cube_status run_task(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    const segment_step *step = context;
    segment_task *task = &step->queue->tasks[step->queue->done + item];
    for (bool goes_on = true; goes_on && task->phase != FINISHED; goes_on = is_small(task))
        TRY(advance(step, task, error));
    return CUBE_OK;
}

/* Generated dimensions are judged by the rows of the first piece's largest segment. */
static cube_status settle_dimensions(const segment_step *step, cube_error *error)
{
    segment_queue *queue = step->queue;
    draft *draft = queue->draft;
    workspace work = {&draft->arena, step->runtime, .error = error};
    segment_task *largest = queue->tasks;
    for (segment_task *task = queue->tasks; task < queue->tasks + queue->count; task++)
        largest = task_rows(task) > task_rows(largest) ? task : largest;
    if (draft->model->generates_dimensions) {
        TRY(advance(step, largest, error));
        TRY(advisor_add_dimensions(&work, largest->builder, &draft->own_star));
    }
    queue->has_dimensions = true;
    return schema_add_measures(&work, &draft->own_star);
}

/* A segment with no rows is left out, so the commit removes its file. */
static cube_status record_task(segment_queue *queue, const segment_task *task, cube_error *error)
{
    job_summary *summary = &queue->draft->summary;
    if (task->file.rows == 0)
        return CUBE_OK;
    queue->rows_written += task->file.rows;
    summary->counts[CUBOIDS_COPIED] += task->copied_cuboids;
    summary->counts[SEGMENTS_REUSED] += task->is_reused;
    for (size_t role = 1; task->is_loaded && role < queue->draft->model->role_count; role++)
        summary->unmatched[role] += task->unmatched[role];
    segment_list *segments = &queue->draft->segments;
    TRY(draft_open_segment(queue->draft, &task->file, segments, error));
    segments->items[segments->count - 1]->is_loaded = task->is_loaded;
    return CUBE_OK;
}

static size_t tasks_in_step(const segment_queue *queue)
{
    const segment_task *next = queue->tasks + queue->done;
    size_t left = MIN(queue->count - queue->done, MOST_SEGMENTS_PER_STEP);
    size_t count = 1;
    for (size_t rows = 0; count < left && is_small(next) && is_small(&next[count]) && rows < ROWS_PER_STEP;
         count++)
        rows += task_rows(&next[count]);
    return count;
}

bool queue_is_short(const segment_queue *queue)
{
    return queue->count == 0 || tasks_in_step(queue) == queue->count;
}

cube_status queue_step(segment_queue *queue, runtime *runtime, cube_error *error)
{
    segment_step step = {queue, runtime, queue->draft->model->has_budget ? share_budget(queue) : 0};
    if (needs_dimensions(queue))
        return settle_dimensions(&step, error);
    size_t count = tasks_in_step(queue);
    segment_task *first = queue->tasks + queue->done;
    for (segment_task *task = first; task < first + count; task++) {
        if (task->phase <= CODING_DIMENSIONS && task->identity && queue->kept_count)
            TRY(checkpoint_reuse(queue, task));
        if (task->is_reused)
            close_task(task);
    }
    TRY(parallel_for(runtime, count, run_task, &step, error));
    size_t finished = 0;
    for (; finished < count && first[finished].phase == FINISHED; finished++)
        TRY(record_task(queue, &first[finished], error));
    queue->done += finished;
    return queue->is_last && queue->done == queue->count
               ? CUBE_OK
               : checkpoint_keep(queue, &(workspace){&queue->arena, runtime, .error = error}, first,
                                 finished);
}

double queue_fraction(const segment_queue *queue)
{
    if (queue->done == queue->count)
        return 1;
    double done = (double)queue->done;
    const segment_builder *builder = queue->tasks[queue->done].builder;
    if (builder)
        done += 0.2 + 0.7 * (double)builder->cuboids_done / (double)MAX(builder->cuboid_count, 1);
    return done / (double)queue->count;
}

void queue_clear(segment_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        close_task(&queue->tasks[i]);
    queue->tasks = NULL;
    queue->count = queue->done = 0;
    queue->rows_to_come = 0;
    arena_free(&queue->arena);
}
