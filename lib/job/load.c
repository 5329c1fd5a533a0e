#include "job/load.h"

#include "advisor/defaults.h"
#include "build/rows.h"
#include "model/lattice.h"
#include "query/schema.h"

enum {
    LARGEST_PIECE_ROWS = 32 << 20,
    WORKING_BYTES_PER_VALUE = 64,
    SMALL_SEGMENT_ROWS = 256 << 10, /* is built in one step, beside others */
    ROWS_PER_STEP = 4 << 20,
    MOST_SEGMENTS_PER_STEP = 32,
    MOST_SEGMENTS = 20000, /* each is a file, and a mapping in every reader */
    MOST_CUBOIDS = 16384
};

typedef enum segment_phase {
    STORING_ROWS,
    CODING_DIMENSIONS,
    ADDING_CUBOIDS,
    SYNCING,
    FINISHED
} segment_phase;

struct segment_task {
    partition_slice slice;
    segment_phase phase;
    segment_builder *builder;
    double share; /* of the piece's rows */
    catalog_file file;
    uint64_t unmatched[MAX_LOOKUPS + 1];
    uint64_t cuboid_bytes;
};

static cube_status open_tables(load *load, workspace *work);
static cube_status store_lookup(load *load, workspace *work);
static cube_status read_piece(load *load, workspace *outer);
static cube_status write_segments(load *load, workspace *work);

static const load_stage opening = {"opening the sources", open_tables};
static const load_stage storing_lookups = {"reading the lookups", store_lookup};
static const load_stage reading = {"reading the facts", read_piece};
static const load_stage writing = {"building segments", write_segments};

/* With generated dimensions, what the model names becomes one. */
static cube_status resolve_dimension(void *context, const column_name *name, size_t *dimension,
                                     cube_error *error)
{
    load *load = context;
    star *star = &load->star;
    size_t column;
    TRY(star_resolve(star, name, &column, error));
    if (load->model->generates_dimensions)
        return schema_add_dimension(&(workspace){&load->arena, .error = error}, star, name->text, column,
                                    dimension);
    *dimension = star_item_find(star->dimensions, star->dimension_count, star->columns[column].meaning);
    if (*dimension < star->dimension_count)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_MODEL, "\"%s\" is not among the \"dimensions\"; add it there", name->text);
}

static cube_status bind_model(load *load, workspace *work)
{
    const cube_model *model = load->model;
    TRY(star_bind(work, model, load->fields, &load->star));
    TRY(partitioning_bind(work, &load->star, &load->partitioning));
    for (const column_name *name = model->dimensions.names;
         name < model->dimensions.names + model->dimensions.count; name++) {
        size_t column;
        size_t dimension;
        TRY(error_locate(work->error, star_resolve(&load->star, name, &column, work->error),
                         "\"dimensions\""));
        TRY(schema_add_dimension(work, &load->star, name->text, column, &dimension));
    }
    TRY(lattice_list_cuboids(model, resolve_dimension, load, work->arena, &load->cuboids, &load->cuboid_count,
                             work->error));
    if (load->cuboid_count > MOST_CUBOIDS)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "the model has %zu cuboids, and the limit is %d; add rules to its groups",
                    load->cuboid_count, MOST_CUBOIDS);
    return lookups_start(&load->lookups, &load->star, load->lookup_files, &load->cache, work->arena);
}

static cube_status open_tables(load *load, workspace *work)
{
    const cube_model *model = load->model;
    TRY(table_inputs_check(model, load->tables, work->error));
    ALLOCATE_ZEROED(load->inputs, work->arena, model->table_count);
    ALLOCATE_ZEROED(load->lookup_files, work->arena, model->table_count);
    ALLOCATE(load->fields, work->arena, model->table_count);
    for (size_t i = 0; i < model->table_count; i++) {
        TRY(table_input_open(work, &model->tables[i], load->tables,
                             load->kept ? load->kept[i] : (table_fields){0}, &load->inputs[i]));
        load->fields[i] = load->inputs[i].fields;
    }
    load->stage = model->table_count > 1 ? &storing_lookups : &reading;
    return bind_model(load, work);
}

/* What a query would call a wrong value is here a fault in the rows. */
static cube_status blame_table(cube_status status, const model_table *table, cube_error *error)
{
    return status == CUBE_ERROR_QUERY ? error_locate(error, CUBE_ERROR_SOURCE, "table \"%s\"", table->name)
                                      : status;
}

static cube_status write_lookup(workspace *work, table_input *input, segment_writer *writer,
                                catalog_file *file)
{
    scan *scan;
    const expr **columns;
    pipeline rows;
    const stored_table *table;
    const dictionary **dictionaries;
    TRY(segment_writer_open(writer, file->path, work->runtime->budget, work->error));
    TRY(table_input_read(work, input, SIZE_MAX, &scan, &columns));
    TRY(pipeline_open(work, scan, NULL, columns, scan->column_count, &rows));
    ALLOCATE(dictionaries, work->arena, scan->column_count);
    TRY(store_rows(work, &rows, writer, &table, dictionaries));
    file->rows = table->entry->rows;
    return segment_writer_finish(writer, (uint64_t[SEGMENT_NOTES]){0}, &file->bytes, work->error);
}

static cube_status store_lookup(load *load, workspace *work)
{
    const cube_model *model = load->model;
    size_t table = ++load->next_lookup;
    catalog_file file = {catalog_writer_new_path(load->writer), .table = model->tables[table].name};
    TRY_MEMORY(file.path);
    segment_writer writer = {0};
    cube_status status = write_lookup(&(workspace){&load->piece_arena, work->runtime, .error = work->error},
                                      &load->inputs[table], &writer, &file);
    segment_writer_close(&writer);
    arena_free(&load->piece_arena);
    table_input_close(&load->inputs[table]);
    TRY(blame_table(status, &model->tables[table], work->error));
    APPEND(load->files, load->file_count, work->arena, file);
    TRY(segment_open(&load->lookup_files[table], file.path, work->arena, work->error));
    const key_index *index;
    for (size_t role = 1; role < model->role_count; role++)
        if (model->roles[role].table == table)
            TRY(blame_table(lookups_index(&load->lookups, role, &index, work->error), &model->tables[table],
                            work->error));
    load->stage = table + 1 < model->table_count ? &storing_lookups : &reading;
    return CUBE_OK;
}

typedef struct piece_reader {
    lowering lowering;
    const expr **fields;
} piece_reader;

static cube_status provide_field(lowering *lowering, const expr *node, const expr **provided)
{
    if (node->kind == EXPR_COLUMN && lowering->lookups->star->columns[node->column].role == 0)
        *provided = ((const piece_reader *)lowering)->fields[node->column];
    return CUBE_OK;
}

static cube_status open_piece(load *load, workspace *work, size_t max_rows, pipeline *rows)
{
    piece_reader reader = {.lowering = {work, &load->lookups, .provide = provide_field}};
    scan *scan;
    TRY(table_input_read(work, &load->inputs[0], max_rows, &scan, &reader.fields));
    expr_list conditions = {0};
    expr_list outputs = {0};
    const expr *lowered;
    for (size_t i = 0; i < scan->column_count; i++)
        TRY(expr_list_append(work, &outputs, reader.fields[i]));
    const expr *rules[] = {load->star.filter, load->partitioning.is_kept, load->partitioning.value};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!rules[i])
            continue;
        TRY(lower(&reader.lowering, rules[i], &lowered));
        TRY(i + 1 < COUNT_OF(rules) ? expr_list_conjuncts(work, &conditions, lowered)
                                    : expr_list_append(work, &outputs, lowered));
    }
    TRY(pipeline_open(work, scan, &conditions, outputs.items, outputs.count, rows));
    /* A pass of its own, so that a failure names it. */
    return load->star.filter ? error_locate(work->error, pipeline_try(work, rows, 0, 0), "the filter")
                             : CUBE_OK;
}

static cube_status read_piece(load *load, workspace *outer)
{
    workspace work = {&load->piece_arena, outer->runtime, .error = outer->error};
    size_t limit = work.runtime->budget->limit;
    size_t max_rows =
        limit ? MIN(limit / WORKING_BYTES_PER_VALUE / (load->fields[0].count + 4) + 1, LARGEST_PIECE_ROWS)
              : LARGEST_PIECE_ROWS;
    pipeline rows;
    partition_slice *slices;
    size_t count;
    load->task_count = load->tasks_done = 0;
    arena_free(work.arena);
    TRY(open_piece(load, &work, max_rows, &rows));
    if (rows.scan->rows == 0 && load->has_dimensions) {
        load->stage = NULL;
        return CUBE_OK;
    }
    load->rows_read += rows.scan->rows;
    bool is_last_piece = rows.scan->rows < max_rows / 2;
    double fraction = is_last_piece ? 1 : source_fraction_read(load->inputs[0].source);
    load->piece_start = load->piece_end;
    load->piece_end = fraction < 0 ? (1 + load->piece_start) / 2 : MAX(fraction, load->piece_start);
    TRY(partitioning_cut(&work, &load->partitioning, &rows, &slices, &count));
    if (load->segment_count + count > MOST_SEGMENTS)
        return FAIL(work.error, CUBE_ERROR_MODEL,
                    "the load would pass the limit of %d segments; partition it by longer periods%s",
                    MOST_SEGMENTS,
                    load->segment_count ? ", sort the source by the partition column, or raise memory_limit, "
                                          "since each piece that is read gets its own segments"
                                        : "");
    ALLOCATE_ZEROED(load->tasks, work.arena, count);
    for (size_t i = 0; i < count; i++) {
        load->tasks[i].slice = slices[i];
        load->tasks[i].share = (double)slices[i].rows.scan->rows / (double)MAX(rows.scan->rows, 1);
    }
    load->task_count = count;
    load->stage = &writing;
    return CUBE_OK;
}

static cube_status plan_cuboids(const load *load, const segment_task *task, runtime *runtime,
                                cube_error *error)
{
    const cube_model *model = load->model;
    segment_builder *builder = task->builder;
    if (!model->keeps_cuboids || (!model->picks_cuboids && load->cuboid_count == 0))
        return CUBE_OK;
    TRY(builder_code_dimensions(builder, runtime, error));
    dimension_set *cuboids = NULL;
    size_t count = 0;
    double allowance =
        (double)load->budget_left * (load->piece_end - load->piece_start) / MAX(1 - load->piece_start, 1e-9);
    uint64_t budget =
        model->has_budget ? (uint64_t)MIN(allowance * task->share, 0x1p63) : builder->writer.size / 2;
    if (model->picks_cuboids)
        TRY(advisor_pick_cuboids(builder, budget, &builder->arena, &cuboids, &count));
    for (size_t i = 0; i < load->cuboid_count; i++)
        APPEND(cuboids, count, &builder->arena, load->cuboids[i]);
    TRY(builder_plan(builder, cuboids, count));
    return builder_store_codings(builder, error);
}

static void close_task(segment_task *task)
{
    if (task->builder)
        builder_close(task->builder);
    memory_release(task->builder);
    task->builder = NULL;
}

/* A segment with no rows is left out of the commit, which removes its file. */
static cube_status advance(const load *load, segment_task *task, runtime *runtime, cube_error *error)
{
    if (task->phase == STORING_ROWS) {
        const partition_slice *slice = &task->slice;
        task->file = (catalog_file){catalog_writer_new_path(load->writer), NULL, slice->has_range,
                                    slice->range.min, .end = slice->range.max};
        TRY_MEMORY(task->file.path);
        TRY_MEMORY(task->builder = memory_acquire(runtime->budget, sizeof *task->builder, true));
        TRY(builder_store_rows(task->builder, task->file.path, &load->lookups, &slice->rows, runtime, error));
        task->file.rows = task->builder->rows->entry->rows;
        memcpy(task->unmatched, task->builder->unmatched, sizeof task->unmatched);
    } else if (task->phase == CODING_DIMENSIONS && task->file.rows) {
        TRY(plan_cuboids(load, task, runtime, error));
    } else if (task->phase == ADDING_CUBOIDS && task->builder->cuboids_done < task->builder->cuboid_count) {
        return builder_add_cuboids(task->builder, runtime, error);
    } else if (task->phase == SYNCING) {
        for (size_t i = 0; i < task->builder->cuboid_count; i++)
            task->cuboid_bytes += task->builder->cuboids[i].table->entry->bytes;
        TRY(builder_sync(task->builder, &task->file.bytes, error));
        close_task(task);
    }
    task->phase++;
    return CUBE_OK;
}

static bool is_small(const segment_task *task)
{
    return task->slice.rows.scan->rows <= SMALL_SEGMENT_ROWS;
}

typedef struct segment_step {
    const load *load;
    runtime *runtime;
} segment_step;

static cube_status run_task(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    const segment_step *step = context;
    segment_task *task = &step->load->tasks[step->load->tasks_done + item];
    do
        TRY(advance(step->load, task, step->runtime, error));
    while (is_small(task) && task->phase != FINISHED);
    return CUBE_OK;
}

/* Generated dimensions are judged by the rows of the first piece's largest segment. */
static cube_status settle_dimensions(load *load, workspace *work)
{
    segment_task *largest = load->tasks;
    for (segment_task *task = load->tasks; task < load->tasks + load->task_count; task++)
        largest = task->share > largest->share ? task : largest;
    if (load->model->generates_dimensions) {
        TRY(advance(load, largest, work->runtime, work->error));
        TRY(advisor_add_dimensions(work, largest->builder, &load->star));
    }
    load->has_dimensions = true;
    return schema_add_measures(work, &load->star);
}

static cube_status record_segment(load *load, const segment_task *task)
{
    if (task->file.rows == 0)
        return CUBE_OK;
    APPEND(load->files, load->file_count, &load->arena, task->file);
    load->rows += task->file.rows;
    load->segment_count++;
    for (size_t role = 1; role < load->model->role_count; role++)
        load->unmatched[role] += task->unmatched[role];
    return CUBE_OK;
}

static cube_status write_segments(load *load, workspace *work)
{
    if (!load->has_dimensions)
        return settle_dimensions(load, work);
    const segment_task *next = load->tasks + load->tasks_done;
    size_t left = MIN(load->task_count - load->tasks_done, MOST_SEGMENTS_PER_STEP);
    size_t count = 1;
    for (size_t rows = 0; count < left && is_small(next) && is_small(&next[count]) && rows < ROWS_PER_STEP;
         count++)
        rows += next[count].slice.rows.scan->rows;
    TRY(parallel_for(work->runtime, count, run_task, &(segment_step){load, work->runtime}, work->error));
    for (; load->tasks_done < load->task_count && load->tasks[load->tasks_done].phase == FINISHED;
         load->tasks_done++)
        TRY(record_segment(load, &load->tasks[load->tasks_done]));
    if (load->tasks_done < load->task_count)
        return CUBE_OK;
    for (size_t i = 0; i < load->task_count; i++)
        load->budget_left -= MIN(load->tasks[i].cuboid_bytes, load->budget_left);
    load->stage = &reading;
    return CUBE_OK;
}

void load_start(load *load)
{
    load->stage = &opening;
    load->cache = (cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    load->piece_arena.budget = load->arena.budget;
    load->budget_left = load->model->budget;
}

cube_status load_step(load *load, runtime *runtime, cube_error *error)
{
    TRY(runtime_check(runtime, error));
    return blame_table(load->stage->run(load, &(workspace){&load->arena, runtime, .error = error}),
                       &load->model->tables[0], error);
}

double load_fraction(const load *load)
{
    if (load->task_count == 0)
        return load->piece_end;
    double done = (double)load->tasks_done;
    const segment_task *task = load->tasks_done < load->task_count ? &load->tasks[load->tasks_done] : NULL;
    if (task && task->builder)
        done += 0.2 + 0.7 * (double)task->builder->cuboids_done / (double)MAX(task->builder->cuboid_count, 1);
    return load->piece_start + (load->piece_end - load->piece_start) * done / (double)load->task_count;
}

void load_close(load *load)
{
    for (size_t i = 0; i < load->task_count; i++)
        close_task(&load->tasks[i]);
    for (size_t i = 0; load->inputs && i < load->model->table_count; i++)
        table_input_close(&load->inputs[i]);
    for (size_t i = 0; load->lookup_files && i < load->model->table_count; i++)
        segment_close(&load->lookup_files[i]);
    arena_free(&load->piece_arena);
    arena_free(&load->cache.arena);
    arena_free(&load->arena);
}
