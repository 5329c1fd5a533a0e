/* The public calls on workflows. */
#include "api/handles.h"
#include "column/calendar.h"
#include "schedule/definitions.h"
#include "schedule/listings.h"
#include "schedule/tick.h"

/* `is_complete` says whether the call has its other arguments. */
static cube_status start(cube_store *store, bool is_complete, int64_t now, const cube_workflow_host *host,
                         scheduler *scheduler, cube_error *error)
{
    TRY(require_arguments(store && is_complete, "a call on workflows", error));
    *scheduler = (struct scheduler){store, store->catalog, CUBE_WORKFLOW_HOST_INIT, now};
    if (host && host->version != scheduler->host.version)
        return FAIL(error, CUBE_ERROR_USAGE, "the host has version %u; start from CUBE_WORKFLOW_HOST_INIT",
                    host->version);
    if (host)
        scheduler->host = *host;
    int32_t year = calendar_date(divide_down(now, MICROSECONDS_PER_DAY)).year;
    if (year < 1 || year > 9999)
        return FAIL(error, CUBE_ERROR_USAGE,
                    "the time must be in the years 1 to 9999, in microseconds since 1970");
    return CUBE_OK;
}

cube_status cube_tick(cube_store *store, int64_t now, const cube_workflow_host *host, int64_t *next,
                      cube_error *error)
{
    cube_error own = {0};
    scheduler scheduler;
    if (next)
        *next = CUBE_NEVER;
    cube_status status = start(store, next, now, host, &scheduler, &own);
    return error_publish(status == CUBE_OK ? scheduler_tick(&scheduler, next, &own) : status, &own, error);
}

static cube_status define(cube_store *store, bool is_complete, workflow_definition definition,
                          const cube_workflow_host *host, cube_error *error)
{
    cube_error own = {0};
    scheduler scheduler;
    cube_status status = start(store, is_complete, 0, host, &scheduler, &own);
    return error_publish(status == CUBE_OK ? workflow_define(&scheduler, &definition, &own) : status, &own,
                         error);
}

cube_status cube_workflow_create(cube_store *store, const char *json, const char *directory, bool exist_ok,
                                 const cube_workflow_host *host, cube_error *error)
{
    return define(store, json, (workflow_definition){json, directory, .exist_ok = exist_ok}, host, error);
}

cube_status cube_workflow_alter(cube_store *store, const char *workflow, const char *json,
                                const char *directory, const cube_workflow_host *host, cube_error *error)
{
    return define(store, workflow && json, (workflow_definition){json, directory, .replaced = workflow}, host,
                  error);
}

static cube_status run_or_resume(cube_store *store, const char *workflow, bool resumes, const char *variables,
                                 int64_t now, const cube_workflow_host *host, int64_t *run_id,
                                 cube_error *error)
{
    cube_error own = {0};
    scheduler scheduler;
    int64_t id = 0;
    cube_status status = start(store, workflow, now, host, &scheduler, &own);
    if (status == CUBE_OK)
        status = resumes ? scheduler_resume(&scheduler, workflow, &id, &own)
                         : scheduler_run(&scheduler, workflow, variables, &id, &own);
    if (run_id)
        *run_id = id;
    return error_publish(status, &own, error);
}

cube_status cube_workflow_run(cube_store *store, const char *workflow, const char *variables, int64_t now,
                              const cube_workflow_host *host, int64_t *run_id, cube_error *error)
{
    return run_or_resume(store, workflow, false, variables, now, host, run_id, error);
}

cube_status cube_workflow_resume(cube_store *store, const char *workflow, int64_t now,
                                 const cube_workflow_host *host, int64_t *run_id, cube_error *error)
{
    return run_or_resume(store, workflow, true, NULL, now, host, run_id, error);
}

static cube_status apply(cube_store *store, const char *workflow, workflow_change change, cube_error *error)
{
    cube_error own = {0};
    scheduler scheduler;
    cube_status status = start(store, workflow, 0, NULL, &scheduler, &own);
    return error_publish(status == CUBE_OK ? workflow_apply(&scheduler, workflow, change, &own) : status,
                         &own, error);
}

cube_status cube_workflow_signal(cube_store *store, const char *workflow, cube_error *error)
{
    return apply(store, workflow, WORKFLOW_SIGNAL, error);
}

cube_status cube_workflow_enable(cube_store *store, const char *workflow, cube_error *error)
{
    return apply(store, workflow, WORKFLOW_ENABLE, error);
}

cube_status cube_workflow_disable(cube_store *store, const char *workflow, cube_error *error)
{
    return apply(store, workflow, WORKFLOW_DISABLE, error);
}

cube_status cube_workflow_drop(cube_store *store, const char *workflow, cube_error *error)
{
    return apply(store, workflow, WORKFLOW_DROP, error);
}

static cube_status list(cube_store *store, bool is_complete, listing_choice choice, int64_t now,
                        const cube_workflow_host *host, cube_result **result, cube_error *error)
{
    cube_error own = {0};
    scheduler scheduler;
    table rows = {0};
    if (result)
        *result = NULL;
    cube_status status = start(store, is_complete && result, now, host, &scheduler, &own);
    if (status == CUBE_OK)
        status = scheduler_list(&scheduler, choice, &rows, &own);
    if (status == CUBE_OK)
        status = result_create(&rows, (cube_plan){0}, result);
    else
        table_free(&rows);
    return error_publish(status, &own, error);
}

cube_status cube_store_list_workflows(cube_store *store, int64_t now, const cube_workflow_host *host,
                                      cube_result **result, cube_error *error)
{
    return list(store, true, (listing_choice){0}, now, host, result, error);
}

cube_status cube_store_list_workflow(cube_store *store, const char *workflow, int64_t now,
                                     const cube_workflow_host *host, cube_result **result, cube_error *error)
{
    return list(store, workflow, (listing_choice){.workflow = workflow}, now, host, result, error);
}

cube_status cube_store_list_runs(cube_store *store, const char *workflow, cube_result **result,
                                 cube_error *error)
{
    return list(store, workflow, (listing_choice){workflow, .lists_runs = true}, 0, NULL, result, error);
}

cube_status cube_store_list_run(cube_store *store, const char *workflow, int64_t run_id, cube_result **result,
                                cube_error *error)
{
    /* No run has the id 0, which would choose them all. */
    return list(store, workflow, (listing_choice){workflow, true, .run = run_id ? run_id : -1}, 0, NULL,
                result, error);
}
