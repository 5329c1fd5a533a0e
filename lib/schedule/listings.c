#include "schedule/listings.h"

#include "column/writer.h"
#include "schedule/tick.h"

#include <string.h>

typedef struct listing {
    const scheduler *scheduler;
    cube_error *error;
    arena arena;
    workflow_spec spec;
    cube_value *cells;
    size_t cell_count;
} listing;

static cube_value text_cell(const char *text)
{
    return text ? (cube_value){CUBE_TEXT, .text = text, .length = strlen(text)} : (cube_value){0};
}

static cube_value time_cell(int64_t time)
{
    return time == NO_TIME || time == CUBE_NEVER ? (cube_value){0}
                                                 : (cube_value){CUBE_TIMESTAMP, .integer = time};
}

static cube_status add_row(listing *listing, const cube_value *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        APPEND(listing->cells, listing->cell_count, &listing->arena, cells[i]);
    return CUBE_OK;
}

static cube_status read_spec(listing *listing, const char *json)
{
    spec_close(&listing->spec);
    return spec_read(listing->scheduler, &(model_reader){.arena = &listing->arena, .error = listing->error},
                     json, &listing->spec);
}

static cube_status finish(listing *listing, cube_status status, const field *fields, size_t count,
                          table *rows)
{
    if (status == CUBE_OK)
        status = table_from_values(fields, count, listing->cells, listing->cell_count / count, rows,
                                   listing->error);
    spec_close(&listing->spec);
    arena_free(&listing->arena);
    return status;
}

/* What a dead process was running is pending, as the next tick takes it up. */
static const char *state_name(run_state state, bool is_alive)
{
    return run_state_names[state == RUN_RUNNING && !is_alive ? RUN_PENDING : state];
}

/* A schedule that cannot be read has no next time. It is the tick that says why. */
static cube_status add_workflow(listing *listing, const catalog_workflow *workflow)
{
    outlook outlook = {NO_TIME, .next = CUBE_NEVER};
    bool is_alive;
    TRY(catalog_is_workflow_locked(listing->scheduler->catalog, workflow->id, &is_alive, listing->error));
    cube_status status = read_spec(listing, workflow->spec);
    if (status == CUBE_OK && !workflow->is_disabled)
        status =
            workflow_look(listing->scheduler, workflow, &listing->spec.schedule, &outlook, listing->error);
    TRY_MEMORY(status != CUBE_ERROR_MEMORY);
    const char *state = workflow->latest_run ? state_name(workflow->latest_state, is_alive) : NULL;
    if (outlook.due != NO_TIME && listing->spec.schedule.waits &&
        (!state || workflow->latest_state >= RUN_DONE))
        state = workflow->is_signalled ? "pending" : "waiting";
    cube_value cells[] = {text_cell(workflow->name),
                          {CUBE_BOOL, .integer = !workflow->is_disabled},
                          time_cell(outlook.due != NO_TIME ? outlook.due : outlook.next),
                          text_cell(state),
                          text_cell(workflow->spec)};
    return add_row(listing, cells, COUNT_OF(cells));
}

static cube_status add_workflows(listing *listing, const char *only)
{
    if (only) {
        catalog_workflow workflow;
        TRY(scheduler_find_workflow(listing->scheduler, only, &listing->arena, &workflow, listing->error));
        return add_workflow(listing, &workflow);
    }
    workflow_selection all = {.arena = &listing->arena};
    TRY(scheduler_read_workflows(listing->scheduler, &all, listing->error));
    for (size_t i = 0; i < all.count; i++)
        TRY(add_workflow(listing, &all.items[i]));
    return CUBE_OK;
}

static cube_status list_workflows(listing *listing, const char *only, table *rows)
{
    const field fields[] = {{"name", type_of(CUBE_TEXT)},
                            {"enabled", type_of(CUBE_BOOL)},
                            {"next", type_of(CUBE_TIMESTAMP)},
                            {"state", type_of(CUBE_TEXT)},
                            {"spec", type_of(CUBE_TEXT)}};
    return finish(listing, add_workflows(listing, only), fields, COUNT_OF(fields), rows);
}

static json_t *describe_task(const task *task, const catalog_task *record, bool is_alive)
{
    const char *target = json_string_value(task->value.json);
    json_t *json = json_with(json_object(), "step", json_integer((json_int_t)task->step));
    json = json_with(json, "kind", json_string(task->kind->name));
    json = json_with(json, "target", target ? json_string(target) : json_null());
    json = json_with(json, "state", json_string(task->is_off ? "off" : state_name(record->state, is_alive)));
    if (record->job)
        json = json_with(json, "job", json_integer(record->job));
    if (record->child)
        json = json_with(json, "run", json_integer(record->child));
    return record->error ? json_with(json, "error", json_string_nocheck(record->error)) : json;
}

static cube_status describe_tasks(listing *listing, const catalog_run *run, bool is_alive, const char **json)
{
    const workflow_spec *spec = &listing->spec;
    catalog_task *records;
    ALLOCATE_ZEROED(records, &listing->arena, spec->task_count);
    for (size_t i = 0; i < run->task_count; i++)
        if (run->tasks[i].position < spec->task_count)
            records[run->tasks[i].position] = run->tasks[i];
    json_t *list = json_array();
    for (size_t i = 0; i < spec->task_count; i++)
        list = json_with(list, NULL, describe_task(&spec->tasks[i], &records[i], is_alive));
    return json_keep_text(list, 0, &listing->arena, json);
}

static cube_status add_runs(listing *listing, listing_choice choice)
{
    const scheduler *scheduler = listing->scheduler;
    catalog_workflow workflow;
    bool was_alive;
    bool is_alive;
    TRY(scheduler_find_workflow(scheduler, choice.workflow, &listing->arena, &workflow, listing->error));
    run_selection all = {&listing->arena, workflow.id, .id = choice.run};
    TRY(catalog_is_workflow_locked(scheduler->catalog, workflow.id, &was_alive, listing->error));
    TRY(catalog_transact_read(scheduler->catalog, catalog_select_runs, &all, listing->error));
    TRY(catalog_is_workflow_locked(scheduler->catalog, workflow.id, &is_alive, listing->error));
    is_alive |= was_alive;
    for (size_t i = 0; i < all.count; i++) {
        const catalog_run *run = &all.items[i];
        const char *tasks;
        if (!i || !run->spec || strcmp(run->spec, run[-1].spec) != 0)
            TRY(read_spec(listing, run->spec));
        TRY(describe_tasks(listing, run, is_alive, &tasks));
        cube_value cells[] = {{CUBE_INT, .integer = run->id},
                              time_cell(run->due),
                              text_cell(state_name(run->state, is_alive)),
                              text_cell(run->error),
                              time_cell(run->started),
                              time_cell(run->finished),
                              text_cell(run->variables),
                              text_cell(tasks)};
        TRY(add_row(listing, cells, COUNT_OF(cells)));
    }
    return CUBE_OK;
}

static cube_status list_runs(listing *listing, listing_choice choice, table *rows)
{
    const field fields[] = {{"id", type_of(CUBE_INT)},
                            {"due", type_of(CUBE_TIMESTAMP)},
                            {"state", type_of(CUBE_TEXT)},
                            {"error", type_of(CUBE_TEXT)},
                            {"started", type_of(CUBE_TIMESTAMP)},
                            {"finished", type_of(CUBE_TIMESTAMP)},
                            {"variables", type_of(CUBE_TEXT)},
                            {"tasks", type_of(CUBE_TEXT)}};
    return finish(listing, add_runs(listing, choice), fields, COUNT_OF(fields), rows);
}

cube_status scheduler_list(const scheduler *scheduler, listing_choice choice, table *rows, cube_error *error)
{
    listing listing = {scheduler, .error = error};
    return choice.lists_runs ? list_runs(&listing, choice, rows)
                             : list_workflows(&listing, choice.workflow, rows);
}
