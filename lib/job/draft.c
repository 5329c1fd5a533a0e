#include "job/draft.h"

#include "base/file.h"
#include "job/input.h"
#include "job/kept_picks.h"
#include "model/lattice.h"
#include "query/measures.h"

#include <string.h>

enum {
    MOST_CUBOIDS = 16384
};

static cube_status add_segment(draft *draft, draft_segment segment, segment_list *list)
{
    draft_segment *added = arena_allocate(&draft->arena, 1, sizeof *added);
    void *grown = added ? arena_grow(&draft->arena, list->items, list->count, sizeof(draft_segment *)) : NULL;
    if (!grown) {
        held_file_release(segment.file);
        return CUBE_ERROR_MEMORY;
    }
    *added = segment;
    list->items = grown;
    list->items[list->count++] = added;
    return CUBE_OK;
}

cube_status draft_start(draft *draft, workspace *work, bool keeps_data)
{
    const held_cube *before = draft->before;
    size_t table_count = draft->model->table_count;
    draft->cache = cache_empty(draft->arena.budget);
    draft->is_changed = draft->forgets_memos = draft->is_fresh = !keeps_data || !before->record.schema;
    ALLOCATE_ZEROED(draft->lookup_records, work->arena, table_count);
    ALLOCATE_ZEROED(draft->lookup_tables, work->arena, table_count);
    ALLOCATE_ZEROED(draft->lookup_files, work->arena, table_count);
    if (draft->is_fresh)
        return CUBE_OK;
    TRY(held_cube_check_files(before, work->error));
    draft->old.lookups = &before->lookups;
    TRY(row_rules_bind(work, before->lookups.star, &draft->old.rules));
    draft->now = draft->old;
    const catalog_file *tombstones = catalog_find_table(&before->record, TOMBSTONES_TABLE);
    draft->tombstones = tombstones ? *tombstones : draft->tombstones;
    if (draft->model != before->model)
        ALLOCATE_ZEROED(draft->change, work->arena, 1);
    for (size_t table = 1; table < table_count; table++) {
        size_t old = draft->change ? model_find_earlier_table(before->model, draft->model, table) : table;
        if (old == before->model->table_count)
            continue;
        draft->lookup_records[table] = *catalog_find_table(&before->record, before->model->tables[old].name);
        draft->lookup_tables[table] = before->lookups.tables[old];
        TRY(segment_check_length(&draft->lookup_tables[table], work->error));
    }
    for (const held_segment *held = before->held; held < before->held + before->segment_count; held++) {
        TRY(segment_check_length(&held->file->segment, work->error));
        TRY(add_segment(
            draft,
            (draft_segment){*held->record, held_file_share(held->file), held->dead_rows, .is_synced = true},
            &draft->segments));
    }
    return CUBE_OK;
}

/* With generated dimensions, what the model names becomes one. */
static cube_status resolve_dimension(void *context, const column_name *name, size_t *dimension,
                                     cube_error *error)
{
    draft *draft = context;
    const star *star = draft->now.rules.star;
    size_t column;
    TRY(star_resolve(star, name, &column, error));
    if ((draft->is_fresh || draft->change) && draft->model->generates_dimensions)
        return schema_add_dimension(&(workspace){&draft->arena, .error = error}, &draft->own_star, name->text,
                                    column, dimension);
    *dimension = star_item_find(star->dimensions, star->dimension_count, star->columns[column].meaning);
    if (*dimension < star->dimension_count)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_MODEL, "\"%s\" is not among the \"dimensions\"; add it there", name->text);
}

static cube_status bind_afresh(draft *draft, workspace *work, const table_fields *tables)
{
    const name_list *names = &draft->model->dimensions;
    TRY(star_bind(work, draft->model, tables, &draft->own_star));
    if (draft->change)
        TRY(model_change_inherit(work, draft->change, draft->old.rules.star, &draft->own_star));
    for (const column_name *name = names->names; name < names->names + names->count; name++) {
        size_t column;
        size_t dimension;
        TRY(error_locate(work->error, star_resolve(&draft->own_star, name, &column, work->error),
                         "\"dimensions\""));
        TRY(schema_add_dimension(work, &draft->own_star, name->text, column, &dimension));
    }
    return CUBE_OK;
}

static bool gains_types(const draft *draft, const table_fields *tables)
{
    const table_fields *old = draft->old.rules.star->tables;
    for (size_t table = 0; table < draft->model->table_count; table++)
        for (size_t i = 0; i < old[table].count; i++)
            if (!type_equal(old[table].fields[i].type, tables[table].fields[i].type))
                return true;
    return false;
}

/* The named dimensions stay. What the measures need is worked out again, as it goes by the types. */
static cube_status bind_again(draft *draft, workspace *work, const table_fields *tables)
{
    const star *old = draft->old.rules.star;
    TRY(star_bind(work, draft->model, tables, &draft->own_star));
    draft->own_star.earlier_facts = old->earlier_facts;
    draft->own_star.earlier_fact_count = old->earlier_fact_count;
    for (size_t i = 0; i < old->named_count; i++) {
        star_item item = old->dimensions[i];
        size_t dimension;
        TRY(measures_bind_item(work, &draft->own_star, &item));
        TRY(star_add_dimension(work, &draft->own_star, item, &dimension));
    }
    return schema_add_measures(work, &draft->own_star);
}

/* Dimensions are judged by the first segment that is written, if there is to be one. */
static cube_status compare_models(draft *draft, workspace *work)
{
    draft->change->seeks_dimensions &= draft->segments.count && draft->model->keep != KEEP_METADATA;
    if (!draft->change->seeks_dimensions)
        TRY(schema_add_measures(work, &draft->own_star));
    TRY(model_change_compare(work, draft->change, draft->old.lookups, &draft->old.rules, &draft->now.rules));
    return kept_picks_judge(work, draft);
}

cube_status draft_bind(draft *draft, workspace *work, const table_fields *tables)
{
    if (draft->is_fresh || draft->change || gains_types(draft, tables)) {
        TRY((draft->is_fresh || draft->change ? bind_afresh : bind_again)(draft, work, tables));
        TRY(row_rules_bind(work, &draft->own_star, &draft->now.rules));
        draft->now.lookups = NULL;
        draft->is_changed = true;
    }
    TRY(lattice_list_cuboids(draft->model, resolve_dimension, draft, work->arena, &draft->cuboids,
                             &draft->cuboid_count, work->error));
    if (draft->cuboid_count > MOST_CUBOIDS)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "the model has %zu cuboids, and the limit is %d; add rules to its groups",
                    draft->cuboid_count, MOST_CUBOIDS);
    return draft->change ? compare_models(draft, work) : CUBE_OK;
}

cube_status draft_stored_fields(const draft *draft, workspace *work, size_t table, table_fields *fields)
{
    const cube_model *model = draft->before->model;
    size_t old = model_find_earlier_table(model, draft->model, table);
    table_fields *stored;
    *fields = (table_fields){0};
    if (!draft->before->record.schema || old == model->table_count)
        return CUBE_OK;
    if (draft->is_fresh)
        TRY(schema_read_tables(work, model, draft->before->record.schema, &stored));
    *fields = draft->is_fresh ? stored[old] : draft->old.rules.star->tables[old];
    return CUBE_OK;
}

cube_status draft_set_lookup(draft *draft, size_t table, const catalog_file *record, cube_error *error)
{
    TRY(held_file_open(record, &draft->lookup_files[table], error));
    draft->lookup_records[table] = *record;
    draft->lookup_tables[table] = draft->lookup_files[table]->segment;
    draft->now.lookups = NULL;
    draft->is_changed = true;
    return CUBE_OK;
}

cube_status draft_join_lookups(draft *draft, cube_error *error)
{
    if (draft->now.lookups)
        return CUBE_OK;
    TRY(lookups_start(&draft->own_lookups, draft->now.rules.star, draft->lookup_tables, &draft->cache,
                      &draft->arena));
    draft->now.lookups = &draft->own_lookups;
    for (size_t role = 1; role < draft->model->role_count; role++) {
        const key_index *index;
        size_t table = draft->model->roles[role].table;
        if (draft->lookup_files[table])
            TRY(blame_table(lookups_index(draft->now.lookups, role, &index, error),
                            &draft->model->tables[table], error));
    }
    return CUBE_OK;
}

cube_status draft_open_segment(draft *draft, const catalog_file *record, segment_list *list,
                               cube_error *error)
{
    held_file *file;
    TRY(held_file_open(record, &file, error));
    file->cache.arena.budget = draft->arena.budget;
    draft->is_changed |= list == &draft->segments;
    return add_segment(draft, (draft_segment){*record, file, .is_new = true}, list);
}

cube_status draft_require_rows(const draft *draft, const char *purpose, cube_error *error)
{
    const cube_model *model = draft->model;
    if (model->keep < KEEP_AGGREGATES)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_MODEL,
                "the cube \"%s\" has \"keep\": \"%s\", so it lacks the rows that are needed %s; build it "
                "again, or alter it with \"rebuild\" to keep \"both\"",
                model->name, model_keep_names[model->keep], purpose);
}

cube_status draft_dead_flags(draft *draft, draft_segment *segment, const uint8_t **flags)
{
    if (segment->record.dead_count && !segment->dead_flags)
        TRY(flag_rows(segment->file, segment->dead_rows, segment->record.dead_count, &draft->arena,
                      &segment->dead_flags));
    *flags = segment->dead_flags;
    return CUBE_OK;
}

void draft_drop_segment(draft *draft, draft_segment *segment)
{
    segment->is_gone = true;
    draft->is_changed = true;
}

cube_status draft_kill_rows(draft *draft, draft_segment *segment, const uint32_t *rows, size_t count)
{
    size_t known = segment->record.dead_count;
    if (count == 0)
        return CUBE_OK;
    if (count == live_rows(segment)) {
        draft_drop_segment(draft, segment);
        return CUBE_OK;
    }
    uint32_t *all = memory_acquire(draft->arena.budget, (known + count) * sizeof *all, false);
    TRY_MEMORY(all);
    if (known)
        memcpy(all, segment->dead_rows, known * sizeof *all);
    memcpy(all + known, rows, count * sizeof *all);
    memory_release(segment->own_dead_rows);
    segment->dead_rows = segment->own_dead_rows = all;
    segment->record.dead_count += count;
    if (segment->dead_flags)
        flags_set(segment->dead_flags, rows, count);
    draft->is_changed = true;
    return CUBE_OK;
}

cube_status draft_read_memo(draft *draft, const char *name, const char **value, cube_error *error)
{
    *value = NULL;
    for (size_t i = 0; i < draft->memo_count; i++)
        *value = strcmp(draft->memos[i].name, name) == 0 ? draft->memos[i].value : *value;
    return *value || draft->forgets_memos
               ? CUBE_OK
               : catalog_writer_read_memo(draft->writer, name, &draft->arena, value, error);
}

cube_status draft_set_memo(draft *draft, const char *name, const char *value)
{
    TRY_MEMORY(name && value);
    APPEND(draft->memos, draft->memo_count, &draft->arena, (catalog_memo){name, value});
    draft->is_changed = true;
    return CUBE_OK;
}

static cube_status sync_segment(void *segments, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    draft_segment *segment = ((draft_segment **)segments)[item];
    TRY(file_sync(segment->record.path, error));
    segment->is_synced = true;
    return CUBE_OK;
}

cube_status draft_sync_segments(draft *draft, workspace *work)
{
    segment_list waiting = {0};
    for (size_t i = 0; i < draft->segments.count; i++)
        if (!draft->segments.items[i]->is_gone && !draft->segments.items[i]->is_synced)
            APPEND(waiting.items, waiting.count, work->arena, draft->segments.items[i]);
    return parallel_for(work->runtime, waiting.count, sync_segment, waiting.items, work->error);
}

static cube_status list_files(draft *draft, catalog_commit *commit)
{
    size_t most = draft->model->table_count + draft->segments.count;
    catalog_file *files;
    const uint32_t **dead_rows;
    ALLOCATE(files, &draft->arena, most);
    ALLOCATE_ZEROED(dead_rows, &draft->arena, most);
    for (size_t table = 1; table < draft->model->table_count; table++)
        files[commit->file_count++] = draft->lookup_records[table];
    if (draft->tombstones.rows && !draft->forgets_memos)
        files[commit->file_count++] = draft->tombstones;
    for (size_t i = 0; i < draft->segments.count; i++) {
        const draft_segment *segment = draft->segments.items[i];
        if (segment->is_gone)
            continue;
        draft->summary.counts[SEGMENTS_ADDED] += segment->is_new;
        dead_rows[commit->file_count] = segment->dead_rows;
        files[commit->file_count++] = segment->record;
    }
    commit->files = files;
    commit->dead_rows = dead_rows;
    commit->schema = draft->before->record.schema;
    return draft->own_star.model ? schema_write(&draft->own_star, &draft->arena, &commit->schema) : CUBE_OK;
}

cube_status draft_commit(draft *draft, workspace *work, const char *steps)
{
    catalog_commit commit = {.forgets_memos = draft->forgets_memos,
                             .memos = draft->memos,
                             .memo_count = draft->memo_count,
                             .rows = draft->summary.rows,
                             .steps = steps};
    commit.model = draft->commits_model ? draft->model->json : NULL;
    TRY(draft_sync_segments(draft, work));
    if (draft->is_changed)
        TRY(list_files(draft, &commit));
    TRY(summary_write(&draft->summary, draft->model, &draft->arena, &commit.summary));
    return catalog_writer_commit(draft->writer, &commit, work->error);
}

void segment_list_close(segment_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        held_file_release(list->items[i]->file);
        memory_release(list->items[i]->own_dead_rows);
    }
    *list = (segment_list){0};
}

void draft_close(draft *draft)
{
    segment_list_close(&draft->segments);
    for (size_t i = 0; draft->lookup_files && i < draft->model->table_count; i++)
        held_file_release(draft->lookup_files[i]);
    json_decref(draft->summary.more);
    arena_free(&draft->cache.arena);
    arena_free(&draft->arena);
}
