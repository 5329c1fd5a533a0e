#include "query/held_cube.h"

#include "column/dictionary.h"
#include "query/file_fit.h"

#include <stdlib.h>
#include <string.h>

/* A model, bound to its schema and its lookup tables. Loads that add only facts leave it as it is. */
struct held_star {
    atomic_size_t references;
    arena arena;
    cube_model *model;
    star star;
    held_file *tombstones;
    held_file **files; /* for each of the model's tables, the first unused */
    segment *tables;   /* the same */
    cache cache;
    lookups lookups;
};

static void release_star(held_star *shared)
{
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    for (size_t i = 0; shared->files && i < shared->model->table_count; i++)
        held_file_release(shared->files[i]);
    held_file_release(shared->tombstones);
    cube_model_free(shared->model);
    arena_free(&shared->cache.arena);
    arena_free(&shared->arena);
    free(shared);
}

void held_cube_release(held_cube *cube)
{
    if (!cube || atomic_fetch_sub(&cube->references, 1) > 1)
        return;
    for (size_t i = 0; i < cube->segment_count; i++)
        held_file_release(cube->held[i].file);
    release_star(cube->shared);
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

static cube_status bind_star(held_cube *cube, cube_error *error)
{
    const catalog_cube *record = &cube->record;
    held_star *shared = cube->shared = malloc(sizeof *shared);
    TRY_MEMORY(shared);
    *shared = (held_star){.references = 1, .cache = cache_empty(cube->cache.arena.budget)};
    TRY(model_parse(record->model, NULL, &shared->model, error));
    const cube_model *model = cube->model = shared->model;
    if (!record->schema)
        return FAIL(error, CUBE_ERROR_QUERY, "the cube \"%s\" was never built; build it first", record->name);
    TRY(schema_read(&(workspace){&shared->arena, .error = error}, model, record->schema, &shared->star));
    ALLOCATE_ZEROED(shared->files, &shared->arena, model->table_count);
    ALLOCATE_ZEROED(shared->tables, &shared->arena, model->table_count);
    for (size_t table = 1; table < model->table_count; table++) {
        const catalog_file *file = catalog_find_table(record, model->tables[table].name);
        if (!file)
            return FAIL(error, CUBE_ERROR_STORE, "the catalog lists no file for the table \"%s\"",
                        model->tables[table].name);
        TRY(held_file_open(file, &shared->files[table], error));
        TRY(file_fits_lookup(shared->files[table], shared->star.tables[table], error));
        shared->tables[table] = shared->files[table]->segment;
    }
    const catalog_file *tombstones = catalog_find_table(record, TOMBSTONES_TABLE);
    if (tombstones)
        TRY(held_file_open(tombstones, &shared->tombstones, error));
    return lookups_start(&shared->lookups, &shared->star, shared->tables, &shared->cache, &shared->arena);
}

static bool has_same_star(const catalog_cube *a, const catalog_cube *b)
{
    if (!a->schema || !b->schema || strcmp(a->model, b->model) != 0 || strcmp(a->schema, b->schema) != 0)
        return false;
    size_t i = 0;
    for (; i < a->file_count && a->files[i].table; i++)
        if (i == b->file_count || strcmp(a->files[i].path, b->files[i].path) != 0)
            return false;
    return i == b->file_count || !b->files[i].table;
}

/* Segments that stay keep their order, so the search goes on from the last one found. */
static const held_segment *find_earlier(const held_cube *previous, const catalog_file *record, size_t *next)
{
    for (size_t i = *next; previous && i < previous->segment_count; i++) {
        const catalog_file *old = previous->held[i].record;
        if (record->has_range && (!old->has_range || old->start > record->start))
            break;
        if (old->position == record->position && strcmp(old->path, record->path) == 0) {
            *next = i + 1;
            return &previous->held[i];
        }
    }
    return NULL;
}

static cube_status use_star(held_cube *cube, const lookups *lookups, size_t most_segments)
{
    cube->lookups = *lookups;
    cube->star = *lookups->star;
    cube->model = cube->star.model;
    size_t field_count = cube->star.tables[0].count;
    ALLOCATE_ZEROED(cube->dictionaries[LIST_OF_FIELD], &cube->arena, field_count);
    ALLOCATE_ZEROED(cube->dictionaries[LIST_OF_DIMENSION], &cube->arena, cube->star.dimension_count);
    ALLOCATE_ZEROED(cube->dictionaries[LIST_OF_PART], &cube->arena, cube->star.part_count);
    ALLOCATE_ZEROED(cube->rows_decoded, &cube->arena, field_count);
    ALLOCATE_ZEROED(cube->dead_columns, &cube->arena, field_count + cube->model->role_count);
    ALLOCATE(cube->held, &cube->arena, most_segments);
    ALLOCATE(cube->segments, &cube->arena, most_segments);
    return CUBE_OK;
}

/* Takes the reference to the file. */
static cube_status add_file(held_cube *cube, const catalog_file *record, held_file *file)
{
    const segment_trailer *trailer = file->segment.trailer;
    held_segment *held = &cube->held[cube->segment_count];
    cube->segments[cube->segment_count++] = file->segment;
    *held = (held_segment){record,        file,
                           file->rows,    trailer->notes[NOTE_UNMATCHED_ROLES],
                           file->cuboids, .cuboid_count = file->cuboid_count};
    ALLOCATE_ZEROED(held->derivations, &cube->arena, trailer->list_count);
    return CUBE_OK;
}

static cube_status hold_segment(catalog *catalog, held_cube *cube, const held_segment *earlier,
                                const catalog_file *record, cube_error *error)
{
    held_file *file = earlier ? held_file_share(earlier->file) : NULL;
    if (!file) {
        TRY(held_file_open(record, &file, error));
        file->cache.arena.budget = cube->cache.arena.budget;
    }
    TRY(add_file(cube, record, file));
    if (!earlier)
        TRY(file_fits_fact(file, &cube->lookups, error));

    held_segment *held = &cube->held[cube->segment_count - 1];
    size_t known = earlier ? MIN(earlier->record->dead_count, record->dead_count) : 0;
    ALLOCATE(held->dead_rows, &cube->arena, record->dead_count);
    if (known)
        memcpy(held->dead_rows, earlier->dead_rows, known * sizeof *held->dead_rows);
    cube->dead_count += record->dead_count;
    return known < record->dead_count ? catalog_read_dead_rows(catalog, record, known, held->dead_rows, error)
                                      : CUBE_OK;
}

static cube_status load_cube(catalog *catalog, held_cube *cube, const held_cube *previous, cube_error *error)
{
    const catalog_cube *record = &cube->record;
    if (previous && has_same_star(record, &previous->record)) {
        cube->shared = previous->shared;
        atomic_fetch_add(&cube->shared->references, 1);
    } else {
        TRY(bind_star(cube, error));
    }
    cube->tombstones = cube->shared->tombstones;
    TRY(use_star(cube, &cube->shared->lookups, record->file_count));
    size_t next = 0;
    for (const catalog_file *file = record->files; file < record->files + record->file_count; file++)
        if (!file->table)
            TRY(hold_segment(catalog, cube, find_earlier(previous, file, &next), file, error));
    return CUBE_OK;
}

static cube_status create_cube(memory_budget *budget, held_cube **held)
{
    TRY_MEMORY(*held = malloc(sizeof **held));
    **held = (held_cube){
        .references = 1, .arena = {.budget = budget, .is_lasting = true}, .cache = cache_empty(budget)};
    return CUBE_OK;
}

cube_status held_cube_of_files(const lookups *lookups, held_file *const *files, size_t count,
                               held_cube **held)
{
    static const catalog_file none_dead;
    TRY(create_cube(lookups->cache->arena.budget, held));
    TRY(use_star(*held, lookups, count));
    for (size_t i = 0; i < count; i++)
        TRY(add_file(*held, &none_dead, held_file_share(files[i])));
    return CUBE_OK;
}

cube_status held_cube_take(catalog *catalog, memory_budget *budget, const catalog_cube *record,
                           held_cube *previous, held_cube **held)
{
    if (previous && previous->failure.status != CUBE_OK)
        previous = NULL;
    if (previous && previous->record.checksum == record->checksum &&
        previous->record.version == record->version) {
        atomic_fetch_add(&previous->references, 1);
        *held = previous;
        return CUBE_OK;
    }
    TRY(create_cube(budget, held));
    held_cube *cube = *held;
    TRY(copy_record(cube, record));
    cube->failure.status = load_cube(catalog, cube, previous, &cube->failure);
    return cube->failure.status == CUBE_ERROR_MEMORY ? CUBE_ERROR_MEMORY : CUBE_OK;
}

cube_status held_cube_check_files(const held_cube *cube, cube_error *error)
{
    if (cube->failure.status != CUBE_OK)
        *error = cube->failure;
    return cube->failure.status;
}

cube_status held_cube_check(const held_cube *cube, cube_error *error)
{
    if (cube->record.is_disabled)
        return FAIL(error, CUBE_ERROR_QUERY, "the cube \"%s\" is disabled; enable it first",
                    cube->record.name);
    return held_cube_check_files(cube, error);
}

typedef struct wanted_list {
    const held_cube *cube;
    uint32_t kind;
    size_t number;
    data_type type;
} wanted_list;

static cube_status share_dictionary(workspace *work, const void *context, const void **made)
{
    const wanted_list *wanted = context;
    return dictionary_share(work, wanted->cube->segments, wanted->cube->segment_count, wanted->kind,
                            wanted->number, wanted->type, (const shared_dictionary **)made);
}

cube_status held_cube_dictionary(held_cube *cube, uint32_t kind, size_t number, data_type type,
                                 const shared_dictionary **shared, cube_error *error)
{
    return cache_get(&cube->cache, &cube->dictionaries[kind][number], share_dictionary,
                     &(wanted_list){cube, kind, number, type}, (const void **)shared, error);
}

/* Both start with their dimensions. */
static int compare_dimensions(const void *a, const void *b)
{
    dimension_set left = *(const dimension_set *)a;
    dimension_set right = *(const dimension_set *)b;
    return (left > right) - (left < right);
}

static cube_status list_distinct_cuboids(const held_cube *cube, arena *scratch, arena *arena,
                                         cuboid_list *list)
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
            APPEND(list->cuboids, list->count, arena, (listed_cuboid){.dimensions = sets[i]});
    return CUBE_OK;
}

listed_cuboid *cuboid_list_find(const cuboid_list *list, const star *star, dimension_set dimensions)
{
    dimensions &= dimensions_below(star->named_count);
    return list->count
               ? bsearch(&dimensions, list->cuboids, list->count, sizeof *list->cuboids, compare_dimensions)
               : NULL;
}

/* A table of members counts towards the cuboid that has its named dimensions. */
static cube_status list_cuboids(workspace *work, const void *context, const void **made)
{
    const held_cube *cube = context;
    cuboid_list *list;
    ALLOCATE_ZEROED(list, work->arena, 1);
    *made = list;
    arena scratch = {0};
    cube_status status = list_distinct_cuboids(cube, &scratch, work->arena, list);
    arena_free(&scratch);
    TRY(status);
    for (const held_segment *held = cube->held; held < cube->held + cube->segment_count; held++) {
        for (const held_cuboid *each = held->cuboids; each < held->cuboids + held->cuboid_count; each++) {
            listed_cuboid *listed = cuboid_list_find(list, &cube->star, each->dimensions);
            if (listed) {
                listed->bytes += each->table->entry->bytes;
                listed->cells += each->table->entry->kind == TABLE_CUBOID ? each->table->entry->rows : 0;
            }
        }
    }
    return CUBE_OK;
}

cube_status held_cube_list_cuboids(held_cube *cube, const cuboid_list **list, cube_error *error)
{
    return cache_get(&cube->cache, &cube->cuboids, list_cuboids, cube, (const void **)list, error);
}

static cube_status flag_dead_rows(workspace *work, const void *context, const void **made)
{
    const held_segment *held = context;
    return flag_rows(held->file, held->dead_rows, held->record->dead_count, work->arena, (uint8_t **)made);
}

cube_status held_cube_dead_flags(held_cube *cube, size_t segment, const uint8_t **flags, cube_error *error)
{
    held_segment *held = &cube->held[segment];
    *flags = NULL;
    if (held->record->dead_count == 0)
        return CUBE_OK;
    return cache_get(&cube->cache, &held->dead_flags, flag_dead_rows, held, (const void **)flags, error);
}

static cube_status pick_dead_rows(workspace *work, const void *context, const void **made)
{
    const held_cube *cube = context;
    picked_rows *picks;
    ALLOCATE(picks, work->arena, cube->segment_count);
    for (size_t i = 0; i < cube->segment_count; i++) {
        size_t count = cube->held[i].record->dead_count;
        uint32_t *rows;
        ALLOCATE(rows, work->arena, count);
        memcpy(rows, cube->held[i].dead_rows, count * sizeof *rows);
        sort_rows_ascending(rows, count);
        picks[i] = (picked_rows){cube->held[i].file, rows, count};
    }
    *made = picks;
    return CUBE_OK;
}

typedef struct wanted_column {
    held_cube *cube;
    uint32_t id;
    data_type type;
} wanted_column;

static cube_status read_dead_column(workspace *work, const void *context, const void **made)
{
    const wanted_column *wanted = context;
    held_cube *cube = wanted->cube;
    const void *picks;
    lookup_column *column;
    ALLOCATE(column, work->arena, 1);
    TRY(cache_get(&cube->cache, &cube->dead_picks, pick_dead_rows, cube, &picks, work->error));
    TRY(picked_rows_read(work, picks, cube->segment_count, wanted->id, wanted->type, &column->values));
    if (wanted->type.kind == CUBE_TEXT)
        TRY(vector_encode(&column->values, wanted->type, cube->dead_count, work->arena));
    column->facts = facts_of_vector(wanted->type, &column->values, cube->dead_count);
    *made = column;
    return CUBE_OK;
}

cube_status held_cube_dead_column(held_cube *cube, uint32_t id, data_type type, const lookup_column **column,
                                  cube_error *error)
{
    size_t slot = id < HIDDEN_VERSION ? id : cube->star.tables[0].count + id - HIDDEN_VERSION;
    return cache_get(&cube->cache, &cube->dead_columns[slot], read_dead_column,
                     &(wanted_column){cube, id, type}, (const void **)column, error);
}
