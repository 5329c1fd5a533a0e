#include "api/handles.h"
#include "api/records.h"

#include "advisor/history_entries.h"
#include "column/writer.h"
#include "picture/pictures.h"
#include "query/ranges.h"

#include <stdlib.h>

enum {
    MOST_FIELDS = 16
};

typedef struct listing {
    cube_store *store;
    const snapshot *snapshot;
    held_cube *cube;
    int64_t job;
    const cube_history_filter *filter;
    const char *picture;
    arena arena;
    cube_error error;
    field fields[MOST_FIELDS];
    size_t field_count;
    cube_value *cells;
    size_t cell_count;
} listing;

static cube_value number_cell(cube_type type, int64_t number)
{
    return (cube_value){.type = type, .integer = number};
}

static cube_value count_cell(uint64_t count)
{
    return number_cell(CUBE_INT, (int64_t)count);
}

static cube_value text_cell(const char *text)
{
    return (cube_value){
        .type = text ? CUBE_TEXT : CUBE_NULL, .text = text, .length = text ? strlen(text) : 0};
}

static void add_field(listing *listing, const char *name, cube_type type)
{
    listing->fields[listing->field_count++] = (field){name, type_of(type)};
}

static cube_status add_row(listing *listing, const cube_value *cells)
{
    for (size_t i = 0; i < listing->field_count; i++)
        APPEND(listing->cells, listing->cell_count, &listing->arena, cells[i]);
    return CUBE_OK;
}

static cube_status list_cubes(listing *listing)
{
    add_field(listing, "name", CUBE_TEXT);
    add_field(listing, "built", CUBE_BOOL);
    add_field(listing, "rows", CUBE_INT);
    add_field(listing, "bytes", CUBE_INT);
    add_field(listing, "model", CUBE_TEXT);
    add_field(listing, "enabled", CUBE_BOOL);
    for (size_t i = 0; i < listing->snapshot->cube_count; i++) {
        const catalog_cube *cube = &listing->snapshot->cubes[i]->record;
        uint64_t bytes = 0;
        for (size_t file = 0; file < cube->file_count; file++)
            bytes += cube->files[file].bytes;
        TRY(add_row(listing, (cube_value[MOST_FIELDS]){
                                 text_cell(cube->name), number_cell(CUBE_BOOL, cube->schema != NULL),
                                 count_cell(catalog_count_facts(cube)), count_cell(bytes),
                                 text_cell(cube->model), number_cell(CUBE_BOOL, !cube->is_disabled)}));
    }
    return CUBE_OK;
}

static cube_status list_segments(listing *listing)
{
    const catalog_cube *cube = &listing->cube->record;
    if (cube->schema)
        TRY(held_cube_check_files(listing->cube, &listing->error));
    cube_type type = range_type(listing->cube);
    add_field(listing, "start", type);
    add_field(listing, "end", type);
    add_field(listing, "rows", CUBE_INT);
    add_field(listing, "bytes", CUBE_INT);
    for (const catalog_file *file = cube->files; file < cube->files + cube->file_count; file++) {
        cube_type own = file->has_range ? type : CUBE_NULL;
        bool is_open = range_is_open(type, file->end);
        if (!file->table)
            TRY(add_row(listing, (cube_value[MOST_FIELDS]){number_cell(own, file->start),
                                                           number_cell(is_open ? CUBE_NULL : own, file->end),
                                                           count_cell(file->rows - file->dead_count),
                                                           count_cell(file->bytes)}));
    }
    return CUBE_OK;
}

static cube_status name_dimensions(const star *star, dimension_set dimensions, arena *arena,
                                   const char **json)
{
    json_t *names = json_array();
    for (size_t i = 0; i < star->named_count; i++)
        if (dimension_set_has(dimensions, i))
            names = json_with(names, NULL, json_string(star->dimensions[i].name));
    return json_keep_text(names, 0, arena, json);
}

static cube_status read_cuboids(listing *listing, const cuboid_list **list, uint64_t **hits)
{
    TRY(held_cube_list_cuboids(listing->cube, list, &listing->error));
    return history_count_hits(listing->store->history,
                              &(workspace){&listing->arena, .error = &listing->error}, listing->cube, *list,
                              hits);
}

static bool wants_picture(const listing *listing, const char *name)
{
    return !listing->picture || strcmp(listing->picture, name) == 0;
}

static cube_status list_picture(listing *listing)
{
    const held_cube *cube = listing->cube;
    svg svg = {.arena = &listing->arena};
    if (cube->record.schema || !cube->model)
        TRY(held_cube_check_files(cube, &listing->error));
    if (!listing->picture)
        picture_title(&svg, cube);
    if (wants_picture(listing, "star"))
        picture_star(&svg, cube);
    if (wants_picture(listing, "segments"))
        picture_segments(&svg, cube);
    if (wants_picture(listing, "lattice")) {
        const cuboid_list *list;
        uint64_t *hits;
        TRY(read_cuboids(listing, &list, &hits));
        picture_lattice(&svg, cube, list, hits);
    }
    span document;
    TRY(svg_finish(&svg, cube->record.name, &document));
    if (svg.length == 0)
        return FAIL(&listing->error, CUBE_ERROR_USAGE,
                    "there is no picture \"%.40s\"; name \"star\", \"segments\" or \"lattice\"",
                    listing->picture);
    add_field(listing, "svg", CUBE_TEXT);
    return add_row(listing,
                   (cube_value[MOST_FIELDS]){{CUBE_TEXT, .text = document.data, .length = document.length}});
}

static cube_status list_cuboids(listing *listing)
{
    held_cube *cube = listing->cube;
    if (cube->record.schema)
        TRY(held_cube_check_files(cube, &listing->error));
    add_field(listing, "dimensions", CUBE_TEXT);
    add_field(listing, "cells", CUBE_INT);
    add_field(listing, "bytes", CUBE_INT);
    add_field(listing, "hits", CUBE_INT);
    const cuboid_list *list;
    uint64_t *hits;
    TRY(read_cuboids(listing, &list, &hits));
    for (size_t i = 0; i < list->count; i++) {
        const listed_cuboid *each = &list->cuboids[i];
        const char *names;
        TRY(name_dimensions(&cube->star, each->dimensions, &listing->arena, &names));
        TRY(add_row(listing, (cube_value[MOST_FIELDS]){text_cell(names), count_cell(each->cells),
                                                       count_cell(each->bytes), count_cell(hits[i])}));
    }
    return CUBE_OK;
}

static cube_status add_entry(listing *listing, const history_entry *entry)
{
    const history_counts *counts = &entry->counts;
    cube_value cells[MOST_FIELDS] = {[SHAPE_PARTS] = text_cell(entry->user),
                                     {.type = CUBE_NULL},
                                     count_cell(counts->runs),
                                     count_cell(counts->cached),
                                     {CUBE_FLOAT, .real = (double)counts->nanoseconds / 1e9},
                                     count_cell(counts->rows_read),
                                     count_cell(counts->cells_read),
                                     number_cell(CUBE_TIMESTAMP, counts->first),
                                     number_cell(CUBE_TIMESTAMP, counts->last)};
    const char *json;
    for (size_t i = 0; i < SHAPE_PARTS; i++) {
        TRY(json_keep_text(sql_list_to_json(&entry->shape.parts[i]), 0, &listing->arena, &json));
        cells[i] = text_cell(json);
    }
    TRY(json_keep_text(cuboids_to_json(&listing->cube->star, entry->cuboids, entry->cuboid_count), 0,
                       &listing->arena, &json));
    cells[SHAPE_PARTS + 1] = text_cell(json);
    return add_row(listing, cells);
}

static cube_status list_history(listing *listing)
{
    for (size_t i = 0; i < SHAPE_PARTS; i++)
        add_field(listing, shape_part_names[i], CUBE_TEXT);
    add_field(listing, "user", CUBE_TEXT);
    add_field(listing, "cuboids", CUBE_TEXT);
    add_field(listing, "runs", CUBE_INT);
    add_field(listing, "cached", CUBE_INT);
    add_field(listing, "seconds", CUBE_FLOAT);
    add_field(listing, "rows_read", CUBE_INT);
    add_field(listing, "cells_read", CUBE_INT);
    add_field(listing, "first", CUBE_TIMESTAMP);
    add_field(listing, "last", CUBE_TIMESTAMP);
    history_entries entries;
    TRY(history_read(listing->store->history, &(workspace){&listing->arena, .error = &listing->error},
                     listing->cube, listing->filter, &entries));
    for (size_t i = 0; i < entries.count; i++)
        TRY(add_entry(listing, &entries.items[i]));
    return CUBE_OK;
}

static cube_status list_jobs(listing *listing)
{
    add_field(listing, "id", CUBE_INT);
    add_field(listing, "kind", CUBE_TEXT);
    add_field(listing, "state", CUBE_TEXT);
    add_field(listing, "rows", CUBE_INT);
    add_field(listing, "error", CUBE_TEXT);
    add_field(listing, "summary", CUBE_TEXT);
    add_field(listing, "started", CUBE_TIMESTAMP);
    add_field(listing, "finished", CUBE_TIMESTAMP);
    add_field(listing, "steps", CUBE_TEXT);
    catalog *catalog = listing->store->catalog;
    catalog_job *jobs = &(catalog_job){0};
    size_t count = 1;
    TRY(listing->cube ? catalog_read_jobs(catalog, listing->cube->record.id, &listing->arena, &jobs, &count,
                                          &listing->error)
                      : catalog_read_job(catalog, listing->job, &listing->arena, jobs, &listing->error));
    for (size_t i = 0; i < count; i++) {
        const catalog_job *job = &jobs[i];
        TRY(add_row(listing, (cube_value[MOST_FIELDS]){
                                 number_cell(CUBE_INT, job->id), text_cell(job->kind), text_cell(job->state),
                                 count_cell(job->rows), text_cell(job->error), text_cell(job->summary),
                                 number_cell(CUBE_TIMESTAMP, job->started),
                                 number_cell(job->finished ? CUBE_TIMESTAMP : CUBE_NULL, job->finished),
                                 text_cell(job->steps)}));
    }
    return CUBE_OK;
}

typedef cube_status (*lister)(listing *listing);

static cube_status fill_result(listing *listing, const char *cube, lister list, cube_result **result)
{
    if (cube)
        TRY(snapshot_find(listing->snapshot, cube, &listing->cube, &listing->error));
    TRY(list(listing));
    return result_from_values(listing->fields, listing->field_count, listing->cells, listing->cell_count,
                              result, &listing->error);
}

static cube_status run_listing(listing listing, const char *cube, lister list, cube_result **result,
                               cube_error *error)
{
    cube_store *store = listing.store;
    snapshot *current = NULL;
    if (result)
        *result = NULL;
    cube_status status =
        require_arguments(store && (cube || list == list_cubes) && result, "a listing", &listing.error);
    if (status == CUBE_OK)
        status = store_snapshot(store, &current, &listing.error);
    listing.snapshot = current;
    if (status == CUBE_OK)
        status = fill_result(&listing, cube, list, result);
    snapshot_release(current);
    arena_free(&listing.arena);
    return error_publish(status, &listing.error, error);
}

cube_status cube_store_list_cubes(cube_store *store, cube_result **result, cube_error *error)
{
    return run_listing((listing){.store = store}, NULL, list_cubes, result, error);
}

cube_status cube_store_list_segments(cube_store *store, const char *cube, cube_result **result,
                                     cube_error *error)
{
    return run_listing((listing){.store = store}, cube, list_segments, result, error);
}

cube_status cube_store_list_cuboids(cube_store *store, const char *cube, cube_result **result,
                                    cube_error *error)
{
    return run_listing((listing){.store = store}, cube, list_cuboids, result, error);
}

cube_status cube_store_list_history(cube_store *store, const char *cube, const cube_history_filter *filter,
                                    cube_result **result, cube_error *error)
{
    return run_listing((listing){store, .filter = filter}, cube, list_history, result, error);
}

cube_status cube_store_describe(cube_store *store, const char *cube, const char *picture,
                                cube_result **result, cube_error *error)
{
    return run_listing((listing){store, .picture = picture}, cube, list_picture, result, error);
}

cube_status cube_store_list_jobs(cube_store *store, const char *cube, cube_result **result, cube_error *error)
{
    return run_listing((listing){.store = store}, cube, list_jobs, result, error);
}

cube_status cube_store_list_job(cube_store *store, int64_t job_id, cube_result **result, cube_error *error)
{
    listing listing = {.store = store, .job = job_id};
    if (result)
        *result = NULL;
    cube_status status = require_arguments(store && result, __func__, &listing.error);
    if (status == CUBE_OK)
        status = fill_result(&listing, NULL, list_jobs, result);
    arena_free(&listing.arena);
    return error_publish(status, &listing.error, error);
}
