#include "catalog/workflows.h"

#include "catalog/internal.h"
#include "catalog/lock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *const run_state_names[] = {"pending", "running", "done", "failed"};

static database_value time_value(int64_t time)
{
    return time == NO_TIME ? (database_value){0} : database_integer(time);
}

static database_value id_value(int64_t id)
{
    return id ? database_integer(id) : (database_value){0};
}

static int64_t column_time(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NO_TIME : sqlite3_column_int64(row, column);
}

/* A state that cannot be read counts as failed, so that nothing goes on from it unasked. */
static cube_status column_state(sqlite3_stmt *row, int column, arena *arena, run_state *state)
{
    const char *name;
    TRY(database_copy_text(row, column, arena, "", &name));
    for (*state = RUN_PENDING; *state < RUN_FAILED && strcmp(run_state_names[*state], name) != 0;)
        ++*state;
    return CUBE_OK;
}

static int64_t checksum_of_workflow(const catalog_workflow *workflow)
{
    uint64_t times = (uint64_t)workflow->first_tick * 3 + (uint64_t)workflow->last_due;
    return (int64_t)checksum_text(checksum_text(times, workflow->name), workflow->spec);
}

static cube_status take_workflow(void *context, sqlite3_stmt *row)
{
    workflow_selection *found = context;
    catalog_workflow workflow = {.id = database_column_integer(row, 0),
                                 .is_disabled = database_column_integer(row, 4),
                                 .is_signalled = database_column_integer(row, 5),
                                 .first_tick = column_time(row, 6),
                                 .last_due = column_time(row, 7),
                                 .latest_run = database_column_integer(row, 8)};
    TRY(database_copy_text(row, 1, found->arena, "", &workflow.name));
    TRY(database_copy_text(row, 2, found->arena, "", &workflow.spec));
    TRY(column_state(row, 9, found->arena, &workflow.latest_state));
    if (checksum_of_workflow(&workflow) != database_column_integer(row, 3))
        workflow.spec = NULL;
    APPEND(found->items, found->count, found->arena, workflow);
    return CUBE_OK;
}

cube_status catalog_select_workflows(database *database, void *selection, cube_error *error)
{
    workflow_selection *found = selection;
    database_statement select = {
        "SELECT w.id, name, w.spec, w.checksum, disabled, signalled, first_tick, last_due, r.id, r.state"
        " FROM workflows w LEFT JOIN runs r ON r.id = (SELECT max(id) FROM runs WHERE workflow = w.id)"
        " WHERE (?1 IS NULL OR w.id = ?1) AND (?2 IS NULL OR name = ?2) ORDER BY w.id",
        {id_value(found->id), database_text(found->name)},
        take_workflow,
        found};
    return database_run(database, &select, error);
}

/* A record that was read as damaged stays so. */
cube_status catalog_put_workflow(database *database, catalog_workflow *workflow, cube_error *error)
{
    if (!workflow->spec)
        return database_damaged(database, "the checksum of a workflow does not hold", error);
    TRY(DATABASE_CHANGE(database, error, "REPLACE INTO workflows VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        id_value(workflow->id), database_text(workflow->name), database_text(workflow->spec),
                        database_integer(checksum_of_workflow(workflow)),
                        database_integer(workflow->is_disabled), database_integer(workflow->is_signalled),
                        time_value(workflow->first_tick), time_value(workflow->last_due)));
    workflow->id = sqlite3_last_insert_rowid(database->handle);
    return CUBE_OK;
}

static int64_t checksum_of_run(const catalog_run *run)
{
    return (int64_t)checksum_text(checksum_text((uint64_t)run->due, run->spec), run->variables);
}

static cube_status take_run(void *context, sqlite3_stmt *row)
{
    run_selection *found = context;
    catalog_run run = {.id = database_column_integer(row, 0),
                       .workflow = database_column_integer(row, 1),
                       .due = database_column_integer(row, 2),
                       .started = database_column_integer(row, 5),
                       .finished = column_time(row, 6),
                       .owes_reset = database_column_integer(row, 10),
                       .attempts = database_column_integer(row, 11)};
    TRY(column_state(row, 3, found->arena, &run.state));
    TRY(database_copy_text(row, 4, found->arena, NULL, &run.error));
    /* Most runs have the definition of the one before, and a thousand copies could take a gigabyte. */
    const char *spec = (const char *)sqlite3_column_text(row, 7);
    run.spec = found->count ? found->items[found->count - 1].spec : NULL;
    if (!spec || !run.spec || strcmp(spec, run.spec) != 0)
        TRY(database_copy_text(row, 7, found->arena, "", &run.spec));
    TRY(database_copy_text(row, 8, found->arena, NULL, &run.variables));
    if (checksum_of_run(&run) != database_column_integer(row, 9))
        run.spec = run.variables = NULL;
    APPEND(found->items, found->count, found->arena, run);
    return CUBE_OK;
}

typedef struct task_selection {
    arena *arena;
    catalog_run *run;
} task_selection;

static cube_status take_task(void *context, sqlite3_stmt *row)
{
    const task_selection *found = context;
    catalog_task task = {.position = (size_t)database_column_integer(row, 0),
                         .job = database_column_integer(row, 2),
                         .child = database_column_integer(row, 3)};
    TRY(column_state(row, 1, found->arena, &task.state));
    TRY(database_copy_text(row, 4, found->arena, NULL, &task.error));
    APPEND(found->run->tasks, found->run->task_count, found->arena, task);
    return CUBE_OK;
}

/* The jobs of a cube that was dropped are gone. */
cube_status catalog_select_runs(database *database, void *selection, cube_error *error)
{
    run_selection *found = selection;
    database_statement runs = {"SELECT * FROM runs WHERE workflow = ? AND id BETWEEN ? AND ? ORDER BY id",
                               {database_integer(found->workflow), database_integer(found->id),
                                database_integer(found->id ? found->id : INT64_MAX)},
                               take_run,
                               found};
    TRY(database_run(database, &runs, error));
    for (size_t i = 0; i < found->count; i++) {
        database_statement tasks = {"SELECT position, state, (SELECT id FROM jobs WHERE id = job), child, "
                                    "error FROM run_tasks WHERE run = ?",
                                    {database_integer(found->items[i].id)},
                                    take_task,
                                    &(task_selection){found->arena, &found->items[i]}};
        TRY(database_run(database, &tasks, error));
    }
    return CUBE_OK;
}

typedef struct last_done {
    const catalog_run *run;
    int64_t due;
} last_done;

static cube_status select_last_done(database *database, void *context, cube_error *error)
{
    last_done *found = context;
    database_statement select = {
        "SELECT due FROM runs WHERE workflow = ? AND state = 'done' AND due <= ? ORDER BY due DESC LIMIT 1",
        {database_integer(found->run->workflow), database_integer(found->run->due)},
        database_take_integer,
        &found->due};
    return database_run(database, &select, error);
}

cube_status catalog_read_last_done(catalog *catalog, const catalog_run *run, int64_t *due, cube_error *error)
{
    last_done found = {run, NO_TIME};
    cube_status status = catalog_transact_read(catalog, select_last_done, &found, error);
    *due = found.due;
    return status;
}

#define OLD_RUNS                                                                                   \
    "(SELECT id FROM runs WHERE workflow = ?1"                                                     \
    " AND (?2 = 0 OR id IS NOT (SELECT max(id) FROM runs WHERE workflow = ?1 AND state = 'done'))" \
    " ORDER BY id DESC LIMIT -1 OFFSET ?2)"

static cube_status forget_runs(database *database, int64_t workflow, int64_t kept, cube_error *error)
{
    TRY(DATABASE_CHANGE(database, error, "DELETE FROM run_tasks WHERE run IN " OLD_RUNS,
                        database_integer(workflow), database_integer(kept)));
    return DATABASE_CHANGE(database, error, "DELETE FROM runs WHERE id IN " OLD_RUNS,
                           database_integer(workflow), database_integer(kept));
}

cube_status catalog_put_run(database *database, catalog_run *run, cube_error *error)
{
    if (!run->id) {
        TRY(forget_runs(database, run->workflow, KEPT_RUNS - 1, error));
        TRY(DATABASE_CHANGE(
            database, error, "INSERT INTO runs (workflow, due, state, started) VALUES (?, ?, '', ?)",
            database_integer(run->workflow), database_integer(run->due), database_integer(run->started)));
        run->id = sqlite3_last_insert_rowid(database->handle);
    }
    return DATABASE_CHANGE(database, error,
                           "UPDATE runs SET state = ?, error = ?, finished = ?, variables = ?, checksum = ?,"
                           " owes_reset = ?, attempts = ?, spec = ? WHERE id = ?",
                           database_text(run_state_names[run->state]), database_text(run->error),
                           time_value(run->finished), database_text(run->variables),
                           database_integer(checksum_of_run(run)), database_integer(run->owes_reset),
                           database_integer(run->attempts), database_text(run->spec),
                           database_integer(run->id));
}

cube_status catalog_put_task(database *database, int64_t run, const catalog_task *task, cube_error *error)
{
    return DATABASE_CHANGE(database, error, "REPLACE INTO run_tasks VALUES (?, ?, ?, ?, ?, ?)",
                           database_integer(run), database_integer((int64_t)task->position),
                           database_text(run_state_names[task->state]), id_value(task->job),
                           id_value(task->child), database_text(task->error));
}

cube_status catalog_link_job(database *database, const catalog_job *job, cube_error *error)
{
    return DATABASE_CHANGE(database, error,
                           "INSERT INTO run_tasks (run, position, state, job) VALUES (?, ?, 'pending', ?)"
                           " ON CONFLICT (run, position) DO UPDATE SET job = excluded.job",
                           database_integer(job->run), database_integer((int64_t)job->position),
                           database_integer(job->id));
}

cube_status catalog_delete_workflow(database *database, int64_t workflow, cube_error *error)
{
    TRY(forget_runs(database, workflow, 0, error));
    return DATABASE_CHANGE(database, error, "DELETE FROM workflows WHERE id = ?", database_integer(workflow));
}

typedef struct workflow_lock {
    char path[PATH_MAX + 48];
} workflow_lock;

static const char *find_lock(const catalog *catalog, int64_t workflow, workflow_lock *lock)
{
    (void)snprintf(lock->path, sizeof lock->path, "%s/workflow-%" PRId64 ".lock", catalog->paths.directory,
                   workflow);
    return lock->path;
}

cube_status catalog_try_lock_workflow(const catalog *catalog, int64_t workflow, int *lock, cube_error *error)
{
    TRY(catalog_require_writable(catalog, error));
    return file_lock_try(find_lock(catalog, workflow, &(workflow_lock){0}), lock, error);
}

cube_status catalog_is_workflow_locked(const catalog *catalog, int64_t workflow, bool *held,
                                       cube_error *error)
{
    return file_lock_is_held(find_lock(catalog, workflow, &(workflow_lock){0}), held, error);
}

void catalog_remove_workflow_lock(const catalog *catalog, int64_t workflow)
{
    (void)unlink(find_lock(catalog, workflow, &(workflow_lock){0}));
}
