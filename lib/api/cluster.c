/* The public calls of workers and their drivers. */
#include "api/handles.h"
#include "cluster/orders.h"
#include "cluster/query_rounds.h"
#include "sql/parser.h"

#include <stdlib.h>

struct cube_outputs {
    arena arena;
    cube_bytes *items;
    size_t count;
};

static cube_status run_plan(task_run *run)
{
    TRY(parcel_open(&run->work, run->task->plan, &run->plan));
    if (run->plan.label.kind > PLAN_TO_AGGREGATE)
        return FAIL(run->work.error, CUBE_ERROR_USAGE, "the task's plan is a share or an output");
    return run->plan.label.kind == PLAN_TO_AGGREGATE ? run_query_plan(run, run->work.runtime->host)
                                                     : run_job_plan(run);
}

static cube_status run_task(const cube_task *task, unsigned threads, memory_budget *budget,
                            cube_outputs *outputs, cube_error *error)
{
    arena arena = {.budget = budget};
    runtime runtime;
    runtime_start(&runtime, threads, budget);
    runtime.cancelled = task->cancelled;
    runtime.host = &(source_host){tables_connections(task->rows), .query_store = store_source_query,
                                  .read_parquet = task->read_parquet, .parquet_context = task->context};
    outputs->arena.budget = budget;
    task_run run = {{&arena, &runtime, .error = error}, task, .output_arena = &outputs->arena};
    cube_status status = run_plan(&run);
    outputs->items = run.outputs;
    outputs->count = run.output_count;
    runtime_stop(&runtime);
    arena_leave_budget(&outputs->arena);
    arena_free(&arena);
    memory_trim(budget, 0);
    return status;
}

/* Other tasks may be running on the cores that this one leaves. */
static cube_status read_task(const cube_task *task, const cube_options *resources, cube_options *limits,
                             cube_error *error)
{
    if (task->version != ((cube_task)CUBE_TASK_INIT).version)
        return FAIL(error, CUBE_ERROR_USAGE, "the task has version %u; start from CUBE_TASK_INIT",
                    task->version);
    TRY(options_read(resources, limits, error));
    unsigned cores = MAX(runtime_thread_count(0), limits->threads);
    if (resources && !resources->memory_limit)
        limits->memory_limit = limits->memory_limit / cores * limits->threads;
    return CUBE_OK;
}

cube_status cube_task_run(const cube_task *task, const cube_options *resources, cube_outputs **outputs,
                          cube_error *error)
{
    cube_error own;
    cube_options limits;
    if (outputs)
        *outputs = NULL;
    cube_status status =
        require_arguments(task && outputs && (task->inputs || !task->input_count), __func__, &own);
    if (status == CUBE_OK)
        status = read_task(task, resources, &limits, &own);
    if (status != CUBE_OK)
        return error_publish(status, &own, error);
    memory_budget budget = options_budget(&limits);
    cube_outputs *made = calloc(1, sizeof *made);
    status = made ? run_task(task, limits.threads, &budget, made, &own) : CUBE_ERROR_MEMORY;
    if (status == CUBE_OK)
        *outputs = made;
    else
        cube_outputs_free(made);
    return budget_publish(&budget, status, &own, error);
}

size_t cube_outputs_count(const cube_outputs *outputs)
{
    return outputs->count;
}

cube_bytes cube_outputs_get(const cube_outputs *outputs, size_t index)
{
    return index < outputs->count ? outputs->items[index] : (cube_bytes){0};
}

void cube_outputs_free(cube_outputs *outputs)
{
    if (outputs)
        arena_free(&outputs->arena);
    free(outputs);
}

cube_status cube_job_distribute(cube_job *job, bool keys_are_apart, cube_error *error)
{
    cube_error own;
    cube_status status = require_arguments(job, __func__, &own);
    return error_publish(status == CUBE_OK ? job_distribute(job, keys_are_apart, &own) : status, &own, error);
}

cube_round cube_job_round(const cube_job *job)
{
    return job_round(job);
}

cube_status cube_job_attach(cube_job *job, const cube_bytes *outputs, size_t count, cube_error *error)
{
    cube_error own;
    cube_status status = require_arguments(job && (outputs || !count), __func__, &own);
    if (status == CUBE_OK)
        status = job_attach_outputs(job, outputs, count, &own);
    return error_publish(status, &own, error);
}

void cube_job_fail(cube_job *job, const cube_error *failure)
{
    if (!job->draft.writer)
        return;
    error_set(&job->failure, failure->status == CUBE_OK ? CUBE_ERROR_USAGE : failure->status, "%.*s",
              (int)sizeof failure->message, failure->message);
    job_end(job, failure->status == CUBE_CANCELLED ? NULL : job->failure.message);
}

struct cube_cluster_query {
    cube_store *store;
    double deadline;
    bool only_explains;
    query_driver driver;
};

static cube_status start_query(cube_cluster_query *query, const char *sql, const cube_query_options *given,
                               cube_error *error)
{
    query_driver *driver = &query->driver;
    cube_query_options options;
    ast_select *select;
    TRY(query_options_read(given, &options, error));
    if (options.scope_count || options.tables)
        return FAIL(error, CUBE_ERROR_USAGE,
                    "a query on workers takes no scope and no tables; run it on one machine");
    TRY(query_options_bind_names(&options, &driver->arena, &sql, error));
    if (driver->most_tasks == 0 || driver->most_tasks > MOST_TASKS)
        return FAIL(error, CUBE_ERROR_USAGE, "a query takes from 1 to %d tasks", MOST_TASKS);
    TRY(sql_parse_select(sql, &driver->round_arena, &select, error));
    query->only_explains = options.explain || select->explain;
    query->deadline = options.timeout > 0 ? clock_seconds() + options.timeout : 0;
    TRY(store_snapshot(query->store, &driver->snapshot, error));
    return query_driver_start(driver, sql, &options, error);
}

cube_status cube_cluster_query_create(cube_store *store, const char *sql, const cube_query_options *options,
                                      size_t tasks, cube_cluster_query **query, cube_error *error)
{
    cube_error own;
    if (query)
        *query = NULL;
    cube_status status = require_arguments(store && sql && query, __func__, &own);
    if (status != CUBE_OK)
        return error_publish(status, &own, error);
    cube_cluster_query *made = malloc(sizeof *made);
    if (made)
        *made = (cube_cluster_query){store, .driver = {.host = &store->host,
                                                       .most_tasks = tasks,
                                                       .arena.budget = &store->budget,
                                                       .round_arena.budget = &store->budget}};
    status = made ? start_query(made, sql, options, &own) : CUBE_ERROR_MEMORY;
    if (status == CUBE_OK)
        *query = made;
    else
        cube_cluster_query_free(made);
    return error_publish(status, &own, error);
}

static cube_status step_query(cube_cluster_query *query, cube_result **result, cube_error *error)
{
    query_driver *driver = &query->driver;
    cube_store *store = query->store;
    if (query->only_explains)
        return cube_store_query(store, driver->order.sql, &driver->order.options, result, error);
    arena arena = {.budget = &store->budget};
    table rows = {.arena.budget = &store->budget};
    runtime runtime;
    runtime_start(&runtime, store->threads, &store->budget);
    runtime.cancelled = driver->order.options.cancelled;
    runtime.deadline = query->deadline;
    cube_status status = query_driver_step(driver, &(workspace){&arena, &runtime, .error = error}, &rows);
    if (status == CUBE_OK && driver->round.kind == CUBE_ROUND_NONE)
        status = result_create(&rows, driver->read, result);
    else
        table_free(&rows);
    runtime_stop(&runtime);
    arena_free(&arena);
    return status;
}

cube_status cube_cluster_query_step(cube_cluster_query *query, cube_round *round, cube_result **result,
                                    cube_error *error)
{
    cube_error own;
    if (result)
        *result = NULL;
    cube_status status = require_arguments(query && round && result, __func__, &own);
    if (status == CUBE_OK) {
        status = step_query(query, result, &own);
        *round = query->driver.round;
    }
    return error_publish(status, &own, error);
}

cube_status cube_cluster_query_attach(cube_cluster_query *query, const cube_bytes *outputs, size_t count,
                                      cube_error *error)
{
    cube_error own;
    cube_status status = require_arguments(query && (outputs || !count), __func__, &own);
    if (status == CUBE_OK)
        status = query_driver_attach(&query->driver, outputs, count, &own);
    return error_publish(status, &own, error);
}

void cube_cluster_query_free(cube_cluster_query *query)
{
    if (query) {
        query_driver_end(&query->driver);
        memory_trim(&query->store->budget, SPARE_BETWEEN_CALLS);
    }
    free(query);
}
