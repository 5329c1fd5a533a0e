#include "build/earlier.h"

#include "segment/copy.h"

bool earlier_find_id(const earlier_schema *earlier, const star *star, uint32_t id, uint32_t *found)
{
    bool is_part = id >= FIRST_PART_ID;
    const expr *wanted = is_part ? star->parts[id - FIRST_PART_ID].meaning : star->dimensions[id].meaning;
    const expr **meanings = is_part ? earlier->parts : earlier->dimensions;
    size_t count = is_part ? earlier->lookups->star->part_count : earlier->lookups->star->dimension_count;
    for (uint32_t i = 0; i < count; i++) {
        *found = is_part ? FIRST_PART_ID + i : i;
        if (meanings[i] && expr_equal(meanings[i], wanted))
            return true;
    }
    return false;
}

bool earlier_find_dimensions(const earlier_schema *earlier, const star *star, dimension_set dimensions,
                             dimension_set *found)
{
    *found = 0;
    for (uint32_t i = 0; i < star->dimension_count; i++) {
        uint32_t old;
        if (!dimension_set_has(dimensions, i))
            continue;
        if (!earlier_find_id(earlier, star, i, &old))
            return false;
        *found |= dimension_bit(old);
    }
    return true;
}

static cube_status copy_whole_table(workspace *work, segment_builder *builder, const stored_table *table,
                                    const stored_table **added)
{
    const stored_column **columns;
    uint32_t *ids;
    ALLOCATE(columns, &builder->arena, table->entry->column_count);
    ALLOCATE(ids, &builder->arena, table->entry->column_count);
    for (size_t i = 0; i < table->entry->column_count; i++) {
        columns[i] = &table->columns[i];
        ids[i] = table->columns[i].entry->id;
    }
    return segment_copy_table(work, &builder->writer, table, columns, ids, *table->entry, added);
}

static cube_status copy_dictionaries(segment_builder *builder, held_file *file, cube_error *error)
{
    ALLOCATE_ZEROED(builder->field_dictionaries, &builder->arena, file->rows->entry->column_count);
    for (uint32_t i = 0; i < builder->lookups->star->tables[0].count; i++) {
        const list_entry *list = segment_find_list(&file->segment, LIST_OF_FIELD, i);
        if (!list)
            continue;
        TRY(segment_copy_list(&builder->writer, &file->segment, list, error));
        TRY(held_file_dictionary(file, i, &builder->field_dictionaries[i], error));
    }
    return CUBE_OK;
}

cube_status builder_copy_rows(segment_builder *builder, const char *path, const lookups *lookups,
                              held_file *file, runtime *runtime, cube_error *error)
{
    const stored_table *keys;
    *builder = (segment_builder){.arena.budget = runtime->budget, .lookups = lookups};
    TRY(segment_writer_open(&builder->writer, path, runtime->budget, error));
    TRY(copy_dictionaries(builder, file, error));
    workspace work = {&builder->arena, runtime, .error = error};
    TRY(copy_whole_table(&work, builder, file->rows, &builder->rows));
    if (file->keys)
        TRY(copy_whole_table(&work, builder, file->keys, &keys));
    return builder_map_rows(builder, &builder->writer, runtime, error);
}

static uint64_t renumber_roles(const earlier_schema *earlier, uint64_t roles)
{
    uint64_t now = 0;
    for (size_t role = 1; role <= MAX_LOOKUPS; role++)
        now |= earlier->roles[role] ? (roles >> role & 1) << earlier->roles[role] : 0;
    return now;
}

cube_status builder_take_earlier_cells(segment_builder *builder, const char *path, const lookups *lookups,
                                       const earlier_schema *earlier, held_file *file, runtime *runtime,
                                       cube_error *error)
{
    TRY(builder_take_cells(builder, path, earlier->lookups, &file, 1, runtime, error));
    builder->lookups = lookups;
    builder->unmatched_roles = renumber_roles(earlier, builder->unmatched_roles);
    builder->waiting_roles = renumber_roles(earlier, builder->waiting_roles);
    return CUBE_OK;
}

/* A dictionary of a lookup's column follows the whole lookup, so it can differ though the cells do not. */
static bool has_same_codes(const segment_builder *builder, uint32_t id, uint32_t old)
{
    bool is_part = id >= FIRST_PART_ID;
    uint32_t list = is_part ? LIST_OF_PART : LIST_OF_DIMENSION;
    uint32_t first = is_part ? FIRST_PART_ID : 0;
    if (is_part && !builder->part_codings[id - first].dictionary)
        return true;
    const list_entry *own = segment_writer_find_list(&builder->writer, list, id - first);
    const list_entry *earlier = segment_find_list(&builder->earlier_file->segment, list, old - first);
    return own && earlier && own->count == earlier->count && own->bytes.checksum == earlier->bytes.checksum;
}

static bool find_columns(const segment_builder *builder, const stored_table *table, const uint32_t *ids,
                         size_t count, const stored_column **columns)
{
    size_t key_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t old;
        if (!earlier_find_id(builder->earlier, builder->lookups->star, ids[i], &old))
            return false;
        columns[i] = stored_table_find(table, old);
        key_count += ids[i] < FIRST_PART_ID;
        if (!columns[i] || (i < key_count && columns[i] != &table->columns[i]) ||
            !has_same_codes(builder, ids[i], old))
            return false;
    }
    return key_count == table->entry->column_count || table->columns[key_count].entry->id >= FIRST_PART_ID;
}

cube_status builder_copy_cuboid(workspace *work, segment_builder *builder, built_cuboid *cuboid,
                                const uint32_t *ids, size_t count)
{
    const held_file *file = builder->earlier_file;
    const held_cuboid *old = file->cuboids;
    dimension_set dimensions;
    if (!file->cuboid_count ||
        !earlier_find_dimensions(builder->earlier, builder->lookups->star, cuboid->dimensions, &dimensions))
        return CUBE_OK;
    while (old < file->cuboids + file->cuboid_count && old->dimensions != dimensions)
        old++;
    const stored_column **columns;
    ALLOCATE(columns, work->arena, count);
    cuboid->is_copied =
        old < file->cuboids + file->cuboid_count && find_columns(builder, old->table, ids, count, columns);
    if (!cuboid->is_copied)
        return CUBE_OK;
    table_entry entry = cuboid_entry(cuboid);
    entry.column_count = (uint32_t)count;
    return segment_copy_table(work, &builder->writer, old->table, columns, ids, entry, &cuboid->table);
}
