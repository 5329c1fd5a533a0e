#include "schedule/definitions.h"

#include "base/name.h"
#include "schedule/job_tasks.h"
#include "schedule/variables.h"

#include <string.h>

enum {
    MOST_WORKFLOWS = 1000
};

/* A change to one workflow, checked against all the others within its transaction. */
typedef struct edit {
    run run; /* it has the workflow, whose id is 0 if it is new */
    const workflow_definition *definition;
    workflow_change change;
    workflow_spec spec; /* the new one */
    workflow_selection all;
    workflow_spec *specs; /* of all; one that is damaged or not yet parsed is empty */
} edit;

static cube_status select_all(database *database, edit *edit, cube_error *error)
{
    edit->all = (workflow_selection){.arena = &edit->run.arena};
    TRY(catalog_select_workflows(database, &edit->all, error));
    ALLOCATE_ZEROED(edit->specs, &edit->run.arena, edit->all.count);
    return CUBE_OK;
}

/* Parsing is most of the cost of an edit, so it waits until a check needs it. */
static cube_status parse_one(edit *edit, size_t place, cube_error *error)
{
    const char *json = edit->all.items[place].spec;
    if (!json || edit->specs[place].document)
        return CUBE_OK;
    return spec_read(edit->run.scheduler, &(model_reader){.arena = &edit->run.arena, .error = error}, json,
                     &edit->specs[place]);
}

static cube_status parse_all(edit *edit, cube_error *error)
{
    for (size_t i = 0; i < edit->all.count; i++)
        TRY(parse_one(edit, i, error));
    return CUBE_OK;
}

static cube_status read_all(database *database, void *edit, cube_error *error)
{
    TRY(select_all(database, edit, error));
    return parse_all(edit, error);
}

static void edit_close(edit *edit)
{
    for (size_t i = 0; edit->specs && i < edit->all.count; i++)
        spec_close(&edit->specs[i]);
    spec_close(&edit->spec);
    run_close(&edit->run);
}

/* The place among all, or their count. */
static size_t find(const edit *edit, const char *name)
{
    size_t place = 0;
    while (place < edit->all.count && !name_equal(edit->all.items[place].name, name))
        place++;
    return place;
}

static const char *callee_of(const task *task)
{
    return task->kind == &workflow_task ? json_string_value(task->value.json) : NULL;
}

/* The first workflow with a task that names this, or NULL. */
static const char *find_user(const edit *edit, const char *(*named_by)(const task *), const char *name)
{
    for (size_t place = 0; place < edit->all.count; place++) {
        const workflow_spec *spec = &edit->specs[place];
        for (size_t i = 0; i < spec->task_count; i++)
            if (named_by(&spec->tasks[i]) && name_equal(named_by(&spec->tasks[i]), name))
                return spec->name;
    }
    return NULL;
}

static cube_status require_no_caller(edit *edit, const char *verb, cube_error *error)
{
    TRY(parse_all(edit, error));
    const char *name = edit->run.workflow.name;
    const char *caller = find_user(edit, callee_of, name);
    return caller ? FAIL(error, CUBE_ERROR_STORE,
                         "the workflow \"%s\" cannot be %s, as it is a task of \"%s\"; alter that first",
                         name, verb, caller)
                  : CUBE_OK;
}

cube_status workflows_require_unused(const scheduler *scheduler, const char *cube, cube_error *error)
{
    edit edit = {.run = RUN_INIT(scheduler, error)};
    cube_status status =
        catalog_transact_read_since(scheduler->catalog, FORMAT_WITH_WORKFLOWS, read_all, &edit, error);
    const char *user = status == CUBE_OK ? find_user(&edit, task_cube, cube) : NULL;
    if (user)
        status =
            FAIL(error, CUBE_ERROR_STORE,
                 "the cube \"%s\" cannot be dropped, as the workflow \"%s\" has a job on it; alter or drop "
                 "that first",
                 cube, user);
    edit_close(&edit);
    return status;
}

static bool leads_back(const edit *edit, size_t place, bool *visited)
{
    if (place == edit->all.count || visited[place])
        return false;
    visited[place] = true;
    const workflow_spec *spec = &edit->specs[place];
    bool found = edit->all.items[place].id == edit->run.workflow.id;
    for (size_t i = 0; !found && i < spec->task_count; i++)
        found =
            callee_of(&spec->tasks[i]) && leads_back(edit, find(edit, callee_of(&spec->tasks[i])), visited);
    return found;
}

static cube_status check_callees(edit *edit, cube_error *error)
{
    bool *visited;
    ALLOCATE_ZEROED(visited, &edit->run.arena, edit->all.count);
    for (const task *task = edit->spec.tasks; task < edit->spec.tasks + edit->spec.task_count; task++) {
        const char *callee = callee_of(task);
        if (!callee)
            continue;
        TRY(parse_all(edit, error));
        size_t place = find(edit, callee);
        if (name_equal(callee, edit->spec.name) || leads_back(edit, place, visited))
            return FAIL_IN(&task->value, error, "through this task the workflow would run itself");
        if (place == edit->all.count)
            return FAIL_IN(&task->value, error, "there is no workflow \"%.200s\"", callee);
        model_entry variables = entry_field(&task->entry, "variables");
        if (variables.json)
            TRY(entry_locate(&variables,
                             variables_override(&edit->specs[place], variables.json, false, error), error));
    }
    return CUBE_OK;
}

static cube_status check_flag(edit *edit, cube_error *error)
{
    if (!edit->spec.schedule.flag.path)
        return CUBE_OK;
    TRY(parse_all(edit, error));
    model_entry when = entry_field(&edit->spec.root, "when");
    for (size_t i = 0; i < edit->all.count; i++)
        if (edit->all.items[i].id != edit->run.workflow.id &&
            flag_equal(&edit->specs[i].schedule.flag, &edit->spec.schedule.flag))
            return FAIL_IN(&when, error,
                           "the workflow \"%s\" watches this flag already; make this one a task of that",
                           edit->all.items[i].name);
    return CUBE_OK;
}

/* A schedule that starts now does so again once it is changed. */
static cube_status prepare_to_replace(edit *edit, cube_error *error)
{
    catalog_workflow *workflow = &edit->run.workflow;
    size_t place = 0;
    while (edit->all.items[place].id != workflow->id)
        place++;
    TRY(parse_one(edit, place, error));
    if (!json_equal(json_object_get(edit->specs[place].document, "when"),
                    json_object_get(edit->spec.document, "when")))
        workflow->first_tick = NO_TIME;
    return name_equal(workflow->name, edit->spec.name) ? CUBE_OK : require_no_caller(edit, "renamed", error);
}

static cube_status record_definition(database *database, void *context, cube_error *error)
{
    edit *edit = context;
    catalog_workflow *workflow = &edit->run.workflow;
    TRY(select_all(database, edit, error));
    if (workflow->id) {
        TRY(workflow_read_again(database, &edit->run.arena, workflow, error));
        TRY(prepare_to_replace(edit, error));
    }
    size_t namesake = find(edit, edit->spec.name);
    if (namesake < edit->all.count && edit->all.items[namesake].id != workflow->id) {
        TRY(parse_one(edit, namesake, error));
        bool is_same = json_equal(edit->specs[namesake].document, edit->spec.document);
        if (is_same && edit->definition->exist_ok)
            return CUBE_OK;
        return FAIL(error, CUBE_ERROR_STORE, "the workflow \"%s\" already exists%s", edit->spec.name,
                    is_same ? "; to keep it, set exist_ok"
                            : ", with a different definition; alter it, or choose another name");
    }
    if (!workflow->id && edit->all.count >= MOST_WORKFLOWS)
        return FAIL(error, CUBE_ERROR_STORE, "the store has %d workflows, which is the limit",
                    MOST_WORKFLOWS);
    TRY(check_callees(edit, error));
    TRY(check_flag(edit, error));
    workflow->name = edit->spec.name;
    TRY_MEMORY(workflow->spec = json_to_text(edit->spec.document, JSON_COMPACT, &edit->run.arena));
    TRY(spec_check_length(workflow->spec, error));
    return catalog_put_workflow(database, workflow, error);
}

static cube_status define(edit *edit, cube_error *error)
{
    const workflow_definition *definition = edit->definition;
    run *run = &edit->run;
    run->workflow = (catalog_workflow){.first_tick = NO_TIME, .last_due = NO_TIME};
    if (definition->replaced)
        TRY(scheduler_find_workflow(run->scheduler, definition->replaced, &run->arena, &run->workflow,
                                    error));
    model_reader reader = {.arena = &run->arena, .directory = definition->directory, .error = error};
    TRY(spec_check_length(definition->json, error));
    TRY(spec_read(run->scheduler, &reader, definition->json, &edit->spec));
    TRY(spec_check(run->scheduler, &edit->spec, error));
    return catalog_transact_write(run->scheduler->catalog, WRITE_DURABLY, record_definition, edit, error);
}

cube_status workflow_define(const scheduler *scheduler, const workflow_definition *definition,
                            cube_error *error)
{
    edit edit = {RUN_INIT(scheduler, error), .definition = definition};
    cube_status status = define(&edit, error);
    edit_close(&edit);
    return status;
}

static cube_status record_change(database *database, void *context, cube_error *error)
{
    edit *edit = context;
    catalog_workflow *workflow = &edit->run.workflow;
    TRY(workflow_read_again(database, &edit->run.arena, workflow, error));
    if (edit->change != WORKFLOW_SIGNAL) {
        workflow->is_disabled = edit->change == WORKFLOW_DISABLE;
        return catalog_put_workflow(database, workflow, error);
    }
    TRY(spec_read(edit->run.scheduler, &(model_reader){.arena = &edit->run.arena, .error = error},
                  workflow->spec, &edit->spec));
    if (!edit->spec.schedule.waits)
        return FAIL(error, CUBE_ERROR_STORE,
                    "the workflow \"%s\" waits for no signal; give its \"when\" an \"after\", or run it",
                    workflow->name);
    workflow->is_signalled = true;
    return catalog_put_workflow(database, workflow, error);
}

static cube_status record_drop(database *database, void *context, cube_error *error)
{
    edit *edit = context;
    TRY(select_all(database, edit, error));
    TRY(require_no_caller(edit, "dropped", error));
    return catalog_delete_workflow(database, edit->run.workflow.id, error);
}

static cube_status apply(edit *edit, const char *name, cube_error *error)
{
    run *run = &edit->run;
    catalog *catalog = run->scheduler->catalog;
    if (edit->change != WORKFLOW_DROP) {
        TRY(scheduler_find_workflow(run->scheduler, name, &run->arena, &run->workflow, error));
        return catalog_transact_write(catalog, WRITE_DURABLY, record_change, edit, error);
    }
    TRY(run_open(run, name));
    TRY(catalog_transact_write(catalog, WRITE_DURABLY, record_drop, edit, error));
    catalog_remove_workflow_lock(catalog, run->workflow.id);
    /* A job that stays failed can be discarded by its id. */
    (void)run_discard_jobs(run);
    return CUBE_OK;
}

cube_status workflow_apply(const scheduler *scheduler, const char *workflow, workflow_change change,
                           cube_error *error)
{
    edit edit = {RUN_INIT(scheduler, error), .change = change};
    cube_status status = apply(&edit, workflow, error);
    edit_close(&edit);
    return status;
}
