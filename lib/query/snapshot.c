#include "query/snapshot.h"

#include <stdlib.h>

enum {
    MOST_ATTEMPTS = 16 /* to open the files of a commit before the next one removes them */
};

static void release_cube(held_cube *cube)
{
    if (!cube || atomic_fetch_sub(&cube->references, 1) > 1)
        return;
    for (size_t i = 0; i < cube->file_count; i++)
        segment_close(&cube->files[i]);
    cube_model_free(cube->model);
    arena_free(&cube->cache.arena);
    arena_free(&cube->arena);
    free(cube);
}

static cube_status copy_text(arena *arena, const char **text)
{
    if (*text)
        TRY_MEMORY(*text = arena_copy_text(arena, *text, strlen(*text)));
    return CUBE_OK;
}

static cube_status copy_record(held_cube *cube, const catalog_cube *record)
{
    catalog_cube *own = &cube->record;
    *own = *record;
    TRY(copy_text(&cube->arena, &own->name));
    TRY(copy_text(&cube->arena, &own->model));
    TRY(copy_text(&cube->arena, &own->schema));
    ALLOCATE(own->files, &cube->arena, record->file_count);
    for (size_t i = 0; i < record->file_count; i++) {
        own->files[i] = record->files[i];
        TRY(copy_text(&cube->arena, &own->files[i].path));
        TRY(copy_text(&cube->arena, &own->files[i].table));
    }
    return CUBE_OK;
}

static cube_status open_file(held_cube *cube, const catalog_file *file, size_t table, segment *opened,
                             cube_error *error)
{
    TRY(segment_open(opened, file->path, &cube->arena, error));
    const table_entry *rows = opened->trailer->table_count ? opened->tables[0].entry : NULL;
    if (opened->file.bytes.length != file->bytes || !rows || rows->rows != file->rows ||
        rows->column_count != cube->star.tables[table].count)
        return segment_damaged(&opened->file, "it is not the file that the catalog lists", error);
    return CUBE_OK;
}

static cube_status open_files(held_cube *cube, cube_error *error)
{
    const cube_model *model = cube->model;
    ALLOCATE_ZEROED(cube->files, &cube->arena, model->table_count + cube->record.file_count);
    cube->file_count = model->table_count;
    cube->segments = cube->files + model->table_count;
    for (const catalog_file *file = cube->record.files; file < cube->record.files + cube->record.file_count;
         file++) {
        size_t table = 0;
        for (size_t i = 1; file->table && i < model->table_count; i++)
            table = name_equal(model->tables[i].name, file->table) ? i : table;
        TRY(open_file(cube, file, table, &cube->files[table ? table : cube->file_count++], error));
    }
    cube->segment_count = cube->file_count - model->table_count;
    return CUBE_OK;
}

static int compare_cells(const void *a, const void *b)
{
    const held_cuboid *left = a;
    const held_cuboid *right = b;
    if (left->table->entry->rows != right->table->entry->rows)
        return left->table->entry->rows < right->table->entry->rows ? -1 : 1;
    return (left->dimensions > right->dimensions) - (left->dimensions < right->dimensions);
}

static cube_status hold_segment(held_cube *cube, const segment *segment, held_segment *held)
{
    *held = (held_segment){segment->tables, segment->trailer->notes[NOTE_UNMATCHED_ROLES],
                           .cuboid_count = segment->trailer->table_count - 1};
    ALLOCATE(held->cuboids, &cube->arena, held->cuboid_count);
    ALLOCATE_ZEROED(held->derivations, &cube->arena, segment->trailer->list_count);
    for (size_t i = 0; i < held->cuboid_count; i++)
        held->cuboids[i] =
            (held_cuboid){table_dimensions(segment->tables[i + 1].entry), .table = &segment->tables[i + 1]};
    qsort(held->cuboids, held->cuboid_count, sizeof *held->cuboids, compare_cells);
    return CUBE_OK;
}

/* Both start with their dimensions. */
static int compare_dimensions(const void *a, const void *b)
{
    dimension_set left = *(const dimension_set *)a;
    dimension_set right = *(const dimension_set *)b;
    return (left > right) - (left < right);
}

static cube_status list_distinct_cuboids(held_cube *cube, arena *scratch)
{
    dimension_set *sets = NULL;
    size_t count = 0;
    for (const held_segment *held = cube->held; held < cube->held + cube->segment_count; held++)
        for (size_t i = 0; i < held->cuboid_count; i++)
            if (held->cuboids[i].table->entry->kind == TABLE_CUBOID)
                APPEND(sets, count, scratch, held->cuboids[i].dimensions);
    if (count)
        qsort(sets, count, sizeof *sets, compare_dimensions);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || sets[i] != sets[i - 1])
            APPEND(cube->cuboids, cube->cuboid_count, &cube->arena, (listed_cuboid){.dimensions = sets[i]});
    return CUBE_OK;
}

/* A table of members counts towards the cuboid that has its named dimensions. */
static cube_status list_cuboids(held_cube *cube)
{
    arena scratch = {0};
    cube_status status = list_distinct_cuboids(cube, &scratch);
    arena_free(&scratch);
    TRY(status);
    dimension_set named = cube->star.named_count < MAX_DIMENSIONS ? dimension_bit(cube->star.named_count) - 1
                                                                  : ~(dimension_set)0;
    for (const held_segment *held = cube->held; cube->cuboid_count && held < cube->held + cube->segment_count;
         held++) {
        for (held_cuboid *each = held->cuboids; each < held->cuboids + held->cuboid_count; each++) {
            dimension_set wanted = each->dimensions & named;
            each->listed = bsearch(&wanted, cube->cuboids, cube->cuboid_count, sizeof *cube->cuboids,
                                   compare_dimensions);
            if (each->listed) {
                each->listed->bytes += each->table->entry->bytes;
                each->listed->cells +=
                    each->table->entry->kind == TABLE_CUBOID ? each->table->entry->rows : 0;
            }
        }
    }
    return CUBE_OK;
}

static cube_status load_cube(held_cube *cube, cube_error *error)
{
    workspace work = {.arena = &cube->arena, .error = error};
    TRY(model_parse(cube->record.model, NULL, &cube->model, error));
    if (!cube->record.schema)
        return FAIL(error, CUBE_ERROR_QUERY, "the cube \"%s\" was never built; build it first",
                    cube->record.name);
    TRY(schema_read(&work, cube->model, cube->record.schema, &cube->star));
    TRY(open_files(cube, error));
    TRY(lookups_start(&cube->lookups, &cube->star, cube->files, &cube->cache, &cube->arena));
    ALLOCATE_ZEROED(cube->dictionaries[LIST_OF_FIELD], &cube->arena, cube->star.tables[0].count);
    ALLOCATE_ZEROED(cube->dictionaries[LIST_OF_DIMENSION], &cube->arena, cube->star.dimension_count);
    ALLOCATE_ZEROED(cube->dictionaries[LIST_OF_PART], &cube->arena, cube->star.part_count);
    ALLOCATE(cube->held, &cube->arena, cube->segment_count);
    for (size_t i = 0; i < cube->segment_count; i++)
        TRY(hold_segment(cube, &cube->segments[i], &cube->held[i]));
    return list_cuboids(cube);
}

/* A cube that cannot be loaded is held with its failure, so that the others still answer. */
static cube_status hold_cube(const catalog_cube *record, const snapshot *previous, held_cube **held)
{
    for (size_t i = 0; previous && i < previous->cube_count; i++) {
        held_cube *old = previous->cubes[i];
        if (old->record.id == record->id && old->record.checksum == record->checksum &&
            old->record.version == record->version && old->failure.status == CUBE_OK) {
            atomic_fetch_add(&old->references, 1);
            *held = old;
            return CUBE_OK;
        }
    }
    held_cube *cube = *held = malloc(sizeof *cube);
    TRY_MEMORY(cube);
    *cube = (held_cube){.references = 1, .cache.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(copy_record(cube, record));
    cube->failure.status = load_cube(cube, &cube->failure);
    return cube->failure.status == CUBE_ERROR_MEMORY ? CUBE_ERROR_MEMORY : CUBE_OK;
}

static cube_status take_once(catalog *catalog, const snapshot *previous, arena *scratch, snapshot **taken,
                             cube_error *error)
{
    catalog_cube *records;
    size_t count;
    uint64_t stamp;
    TRY(catalog_read(catalog, scratch, &records, &count, &stamp, error));
    snapshot *made = *taken = calloc(1, sizeof *made + count * sizeof(held_cube *));
    TRY_MEMORY(made);
    made->references = 1;
    made->stamp = stamp;
    made->cube_count = count;
    for (size_t i = 0; i < count; i++)
        TRY(hold_cube(&records[i], previous, &made->cubes[i]));
    return CUBE_OK;
}

bool snapshot_lacks_files(const snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->cube_count; i++)
        if (snapshot->cubes[i]->failure.status == CUBE_ERROR_STORE)
            return true;
    return false;
}

cube_status snapshot_take(catalog *catalog, const snapshot *previous, snapshot **taken, cube_error *error)
{
    for (int attempt = 1;; attempt++) {
        arena scratch = {0};
        *taken = NULL;
        cube_status status = take_once(catalog, previous, &scratch, taken, error);
        arena_free(&scratch);
        if (status == CUBE_OK && (attempt == MOST_ATTEMPTS || !snapshot_lacks_files(*taken) ||
                                  catalog_is_current(catalog, (*taken)->stamp)))
            return CUBE_OK;
        snapshot_release(*taken);
        *taken = NULL;
        TRY(status);
    }
}

void snapshot_release(snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub(&snapshot->references, 1) > 1)
        return;
    for (size_t i = 0; i < snapshot->cube_count; i++)
        release_cube(snapshot->cubes[i]);
    free(snapshot);
}

cube_status snapshot_find(const snapshot *snapshot, const char *name, held_cube **cube, cube_error *error)
{
    suggestion nearest = {.wanted = name};
    for (size_t i = 0; i < snapshot->cube_count; i++) {
        *cube = snapshot->cubes[i];
        if (name_equal((*cube)->record.name, name))
            return CUBE_OK;
        suggestion_consider(&nearest, (*cube)->record.name);
    }
    error_set(error, CUBE_ERROR_STORE, "there is no cube \"%s\"", name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_STORE;
}

cube_status held_cube_check(const held_cube *cube, cube_error *error)
{
    if (cube->failure.status != CUBE_OK)
        *error = cube->failure;
    return cube->failure.status;
}
