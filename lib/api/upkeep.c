/* Checking, vacuuming and copying a whole store. */
#include "api/handles.h"

#include <cube/upkeep.h>

typedef struct watch {
    cube_progress_callback callback;
    void *context;
    cube_progress progress;
    size_t done; /* of `count` files or cubes */
    size_t count;
    bool is_stopped;
} watch;

static cube_status report(void *context, double fraction, cube_error *error)
{
    watch *own = context;
    own->progress.fraction = fraction;
    if (!own->callback || own->callback(own->context, &own->progress))
        return CUBE_OK;
    return FAIL(error, CUBE_CANCELLED, "%s was cancelled", own->progress.step);
}

static cube_status finish(watch *own, cube_status status, cube_error *cause, cube_error *error)
{
    own->progress = (cube_progress){.step = "done", .rows = own->progress.rows, .fraction = 1, .done = true};
    if (status == CUBE_OK && own->callback)
        (void)own->callback(own->context, &own->progress);
    return error_publish(status, cause, error);
}

static cube_status check_file(const segment *file, watch *watch, cube_error *error)
{
    TRY(segment_check(file, error));
    watch->done++;
    return report(watch, (double)watch->done / (double)watch->count, error);
}

static cube_status check_cubes(const snapshot *snapshot, watch *watch, cube_error *error)
{
    for (size_t i = 0; i < snapshot->cube_count; i++)
        watch->count += snapshot->cubes[i]->record.file_count;
    for (size_t i = 0; i < snapshot->cube_count; i++) {
        const held_cube *cube = snapshot->cubes[i];
        if (!cube->record.schema)
            continue;
        TRY(held_cube_check_files(cube, error));
        for (size_t table = 1; table < cube->model->table_count; table++)
            TRY(check_file(&cube->lookups.tables[table], watch, error));
        if (cube->tombstones)
            TRY(check_file(&cube->tombstones->segment, watch, error));
        for (size_t segment = 0; segment < cube->segment_count; segment++)
            TRY(check_file(&cube->segments[segment], watch, error));
    }
    return CUBE_OK;
}

/* The files are opened afresh, so that one that was removed or cut short since is found out. */
cube_status cube_store_check_with_progress(cube_store *store, cube_progress_callback callback, void *context,
                                           cube_error *error)
{
    watch watch = {callback, context, .progress.step = "checking the files"};
    cube_error own;
    snapshot *fresh = NULL;
    cube_status status = require_arguments(store, __func__, &own);
    if (status == CUBE_OK)
        status = catalog_check(store->catalog, &own);
    if (status == CUBE_OK)
        status = snapshot_take(store->catalog, &store->budget, NULL, &fresh, &own);
    if (status == CUBE_OK)
        status = check_cubes(fresh, &watch, &own);
    snapshot_release(fresh);
    return finish(&watch, status, &own, error);
}

static bool report_step(void *context, const cube_progress *step)
{
    watch *own = context;
    own->progress.job_id = step->job_id;
    own->is_stopped =
        report(own, ((double)own->done + step->fraction) / (double)own->count, &(cube_error){0}) != CUBE_OK;
    return !own->is_stopped;
}

static cube_status vacuum_cube(cube_store *store, const held_cube *cube, watch *watch, cube_error *error)
{
    bool has_dead_rows = false;
    for (size_t i = 0; i < cube->record.file_count; i++)
        has_dead_rows |= cube->record.files[i].dead_count > 0;
    if (!has_dead_rows)
        return catalog_tidy_cube(store->catalog, cube->record.id, error);
    cube_job *job;
    TRY(cube_job_create_vacuum(store, cube->record.name, &job, error));
    cube_status status = cube_job_run(job, report_step, watch, error);
    cube_job_free(job);
    return status;
}

cube_status cube_store_vacuum_with_progress(cube_store *store, cube_progress_callback callback, void *context,
                                            cube_error *error)
{
    watch watch = {callback, context, .progress.step = "vacuuming"};
    cube_error own;
    snapshot *current = NULL;
    cube_status status = require_arguments(store, __func__, &own);
    if (status == CUBE_OK)
        status = store_snapshot(store, &current, &own);
    if (status != CUBE_OK)
        return error_publish(status, &own, error);
    /* A cube that is busy does not hold up the others. The first failure is the one reported. */
    for (watch.count = current->cube_count; watch.done <= watch.count && !watch.is_stopped; watch.done++) {
        cube_error *cause = status == CUBE_OK ? &own : &(cube_error){0};
        cube_status outcome = watch.done < watch.count
                                  ? vacuum_cube(store, current->cubes[watch.done], &watch, cause)
                                  : catalog_vacuum(store->catalog, cause);
        status = status == CUBE_OK ? outcome : status;
    }
    if (watch.is_stopped)
        status = FAIL(&own, CUBE_CANCELLED, "vacuuming was cancelled");
    snapshot_release(current);
    /* A file's room is free only once it is unmapped. */
    if (status == CUBE_OK && (status = store_snapshot(store, &current, &own)) == CUBE_OK)
        snapshot_release(current);
    return finish(&watch, status, &own, error);
}

cube_status cube_store_backup_with_progress(cube_store *store, const char *path,
                                            cube_progress_callback callback, void *context, cube_error *error)
{
    watch watch = {callback, context, .progress.step = "copying the files"};
    cube_error own;
    cube_status status = require_arguments(store && path, __func__, &own);
    if (status == CUBE_OK)
        status = catalog_backup(store->catalog, path, store->threads, (backup_watch){report, &watch}, &own);
    if (status == CUBE_OK)
        history_copy(store->history, path);
    return finish(&watch, status, &own, error);
}

cube_status cube_store_check(cube_store *store, cube_error *error)
{
    return cube_store_check_with_progress(store, NULL, NULL, error);
}

cube_status cube_store_vacuum(cube_store *store, cube_error *error)
{
    return cube_store_vacuum_with_progress(store, NULL, NULL, error);
}

cube_status cube_store_backup(cube_store *store, const char *path, cube_error *error)
{
    return cube_store_backup_with_progress(store, path, NULL, NULL, error);
}
