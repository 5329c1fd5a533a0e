#include "api/handles.h"

#include <stdlib.h>

const char *cube_library_version(void)
{
    return CUBE_VERSION;
}

cube_status options_read(const cube_options *given, cube_options *options, cube_error *error)
{
    *options = (cube_options)CUBE_OPTIONS_INIT;
    if (given && given->version != options->version)
        return FAIL(error, CUBE_ERROR_USAGE, "the options have version %u; start from CUBE_OPTIONS_INIT",
                    given->version);
    if (given)
        *options = *given;
    options->threads = runtime_thread_count(options->threads);
    return CUBE_OK;
}

static cube_status open_store(const char *path, const cube_options *given, cube_store **opened,
                              cube_error *error)
{
    cube_options options;
    TRY(require_arguments(path && opened, "cube_store_open", error));
    *opened = NULL;
    TRY(options_read(given, &options, error));
    cube_store *store = malloc(sizeof *store);
    TRY_MEMORY(store);
    *store = (cube_store){
        .threads = options.threads, .budget.limit = options.memory_limit, .lock = PTHREAD_MUTEX_INITIALIZER};
    cube_status status = catalog_open(path, options.read_only, &store->catalog, error);
    if (status == CUBE_OK)
        *opened = store;
    else
        free(store);
    return status;
}

cube_status cube_store_open(const char *path, const cube_options *options, cube_store **store,
                            cube_error *error)
{
    cube_error own;
    return error_publish(open_store(path, options, store, &own), &own, error);
}

void cube_store_close(cube_store *store)
{
    if (!store)
        return;
    snapshot_release(store->latest);
    catalog_close(store->catalog);
    memory_trim(&store->budget, 0);
    free(store);
}

cube_status store_snapshot(cube_store *store, snapshot **current, cube_error *error)
{
    cube_status status = CUBE_OK;
    snapshot *outdated = NULL;
    pthread_mutex_lock(&store->lock);
    if (!store->latest || !catalog_is_current(store->catalog, store->latest->stamp) ||
        snapshot_lacks_files(store->latest)) {
        status = snapshot_take(store->catalog, store->latest, current, error);
        outdated = status == CUBE_OK ? store->latest : NULL;
        store->latest = status == CUBE_OK ? *current : store->latest;
    }
    *current = status == CUBE_OK ? store->latest : NULL;
    if (*current)
        atomic_fetch_add(&(*current)->references, 1);
    pthread_mutex_unlock(&store->lock);
    snapshot_release(outdated);
    return status;
}

cube_status cube_store_create_cube(cube_store *store, const cube_model *model, bool exist_ok,
                                   cube_error *error)
{
    cube_error own;
    cube_status status = require_arguments(store && model, __func__, &own);
    if (status == CUBE_OK)
        status = catalog_create_cube(store->catalog, model->name, model->json, exist_ok, &own);
    return error_publish(status, &own, error);
}

static cube_status check_cubes(const snapshot *snapshot, cube_error *error)
{
    for (size_t i = 0; i < snapshot->cube_count; i++) {
        const held_cube *cube = snapshot->cubes[i];
        if (!cube->record.schema)
            continue;
        TRY(held_cube_check(cube, error));
        for (size_t file = 1; file < cube->file_count; file++)
            TRY(segment_check(&cube->files[file], error));
    }
    return CUBE_OK;
}

/* The files are opened afresh, so that one that was removed or cut short since is found out. */
cube_status cube_store_check(cube_store *store, cube_error *error)
{
    cube_error own;
    snapshot *fresh = NULL;
    cube_status status = require_arguments(store, __func__, &own);
    if (status == CUBE_OK)
        status = catalog_check(store->catalog, &own);
    if (status == CUBE_OK)
        status = snapshot_take(store->catalog, NULL, &fresh, &own);
    if (status == CUBE_OK)
        status = check_cubes(fresh, &own);
    snapshot_release(fresh);
    return error_publish(status, &own, error);
}
