#include "job/kept_picks.h"

#include "model/lattice.h"

static cube_status resolve_stored(void *context, const column_name *name, size_t *dimension,
                                  cube_error *error)
{
    const star *old = context;
    size_t column;
    TRY(star_resolve(old, name, &column, error));
    *dimension = star_item_find(old->dimensions, old->dimension_count, old->columns[column].meaning);
    return CUBE_OK;
}

static bool had_companion(const earlier_schema *earlier, const star *star, dimension_set values)
{
    dimension_set old;
    bool found = false;
    if (!earlier_find_dimensions(earlier, star, values, &old))
        return false;
    for (size_t i = 0; i < earlier->lookups->star->companion_count; i++)
        found |= earlier->lookups->star->companions[i].values == old;
    return found;
}

/* A value that only a measure grouped by was in no picked cuboid. */
static bool had_dimension(const earlier_schema *earlier, const star *star, uint32_t dimension)
{
    uint32_t old;
    return earlier_find_id(earlier, star, dimension, &old) && old < earlier->lookups->star->named_count;
}

/* What is new, and in no cuboid that the model lists, can only be served by picking again. */
static bool needs_picking(const draft *draft)
{
    const star *star = draft->now.rules.star;
    const earlier_schema *earlier = &draft->change->earlier;
    dimension_set listed = 0;
    for (size_t i = 0; i < draft->cuboid_count; i++)
        listed |= draft->cuboids[i];
    for (uint32_t i = 0; i < star->named_count; i++)
        if (!dimension_set_has(listed, i) && !had_dimension(earlier, star, i))
            return true;
    for (size_t i = 0; !listed && i < star->companion_count; i++)
        if (!had_companion(earlier, star, star->companions[i].values))
            return true;
    return false;
}

cube_status kept_picks_judge(workspace *work, draft *draft)
{
    const cube_model *old = draft->before->model;
    const cube_model *now = draft->model;
    model_change *change = draft->change;
    change->keeps_picks = old->picks_cuboids && now->picks_cuboids && old->keep == now->keep &&
                          old->has_budget == now->has_budget && old->budget == now->budget &&
                          change->keeps_cells && !change->seeks_dimensions && !needs_picking(draft);
    if (!change->keeps_picks)
        return CUBE_OK;
    return lattice_list_cuboids(old, resolve_stored, (void *)draft->old.rules.star, work->arena,
                                &change->listed, &change->listed_count, work->error);
}

static bool was_listed(const model_change *change, dimension_set dimensions)
{
    for (size_t i = 0; i < change->listed_count; i++)
        if (change->listed[i] == dimensions)
            return true;
    return false;
}

static bool has_table(const held_file *file, dimension_set dimensions)
{
    for (size_t i = 0; i < file->cuboid_count; i++)
        if (file->cuboids[i].dimensions == dimensions)
            return true;
    return false;
}

/* It loses the dimensions that the new model lacks. */
static dimension_set renumber(const earlier_schema *earlier, const star *star, dimension_set old)
{
    dimension_set now = 0;
    for (uint32_t i = 0, id; i < star->named_count; i++)
        if (earlier_find_id(earlier, star, i, &id) && dimension_set_has(old, id))
            now |= dimension_bit(i);
    return now;
}

cube_status kept_picks_list(const model_change *change, const held_file *file, segment_builder *builder,
                            dimension_set **cuboids, size_t *count)
{
    const star *star = builder->lookups->star;
    for (const held_cuboid *old = file->cuboids; old < file->cuboids + file->cuboid_count; old++) {
        if (old->table->entry->kind != TABLE_CUBOID || was_listed(change, old->dimensions))
            continue;
        dimension_set kept = renumber(&change->earlier, star, old->dimensions);
        APPEND(*cuboids, *count, &builder->arena, kept);
        for (size_t i = 0; i < star->companion_count; i++) {
            dimension_set values;
            if (!earlier_find_dimensions(&change->earlier, star, star->companions[i].values, &values) ||
                !has_table(file, old->dimensions | values))
                APPEND(builder->declined, builder->declined_count, &builder->arena,
                       kept | star->companions[i].values);
        }
    }
    return CUBE_OK;
}
