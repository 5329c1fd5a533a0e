/* Merging segments that hold no rows. What would be made from the rows is made from their own cuboids. */
#include "build/builder.h"
#include "query/star_reader.h"

cube_status builder_take_cells(segment_builder *builder, const char *path, const lookups *lookups,
                               held_file *const *files, size_t count, runtime *runtime, cube_error *error)
{
    *builder = (segment_builder){.arena.budget = runtime->budget, .lookups = lookups};
    TRY(held_cube_of_files(lookups, files, count, &builder->cells));
    table_entry *facts;
    stored_table *rows;
    ALLOCATE_ZEROED(facts, &builder->arena, 1);
    ALLOCATE(rows, &builder->arena, 1);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *notes = files[i]->segment.trailer->notes;
        facts->rows += notes[NOTE_UNKEPT_ROWS];
        builder->unmatched_roles |= notes[NOTE_UNMATCHED_ROLES];
        builder->waiting_roles |= held_file_waiting_roles(files[i]);
        builder->row_bytes += files[i]->segment.file.bytes.length;
    }
    *rows = (stored_table){.entry = facts};
    builder->rows = rows;
    return builder_open_without_rows(builder, path, error);
}

static bool is_stored(const held_cube *cube, size_t part)
{
    for (const held_segment *held = cube->held; held < cube->held + cube->segment_count; held++)
        for (size_t i = 0; i < held->cuboid_count; i++)
            if (stored_table_find(held->cuboids[i].table, FIRST_PART_ID + (uint32_t)part))
                return true;
    return false;
}

static cube_status unite(segment_builder *builder, uint32_t list, size_t number, data_type type,
                         coded_value *coded, cube_error *error)
{
    const shared_dictionary *shared;
    TRY(held_cube_dictionary(builder->cells, list, number, type, &shared, error));
    coded->dictionary = shared->dictionary;
    return CUBE_OK;
}

cube_status cells_code_dimensions(segment_builder *builder, cube_error *error)
{
    const star *star = builder->lookups->star;
    for (size_t i = 0; i < star->dimension_count; i++)
        TRY(unite(builder, LIST_OF_DIMENSION, i, star->dimensions[i].meaning->type,
                  &builder->dimensions[i].coded, error));
    for (size_t i = 0; i < star->part_count; i++) {
        data_type type = star->parts[i].meaning->type;
        builder->stores_part[i] = is_stored(builder->cells, i);
        if (type.kind == CUBE_TEXT)
            TRY(unite(builder, LIST_OF_PART, i, type, &builder->part_codings[i], error));
    }
    return CUBE_OK;
}

/* A table that has no parent follows from the model alone, so each segment has it. */
cube_status cells_open(workspace *work, const segment_builder *builder, dimension_set table,
                       const uint32_t *ids, size_t count, pipeline *cells)
{
    held_cube *cube = builder->cells;
    const expr **outputs;
    ALLOCATE(outputs, work->arena, count);
    for (size_t i = 0; i < count; i++)
        outputs[i] = ids[i] < FIRST_PART_ID ? cube->star.dimensions[ids[i]].meaning
                                            : cube->star.parts[ids[i] - FIRST_PART_ID].meaning;
    query query = {*work, .options = &(cube_query_options)CUBE_QUERY_OPTIONS_INIT};
    star_reader reader = {.query = &query,
                          .request = &(star_request){cube, .outputs = outputs, .value_count = count}};
    for (size_t i = 0; i < cube->segment_count; i++) {
        const held_segment *held = &cube->held[i];
        const held_cuboid *own = held->cuboids;
        while (own < held->cuboids + held->cuboid_count && own->dimensions != table)
            own++;
        if (own == held->cuboids + held->cuboid_count)
            return segment_damaged(&held->file->segment.file, "it lacks a cuboid", work->error);
        reader.cuboid = own;
        TRY(star_reader_add(&reader, i, own));
    }
    return star_reader_open(&reader, cells);
}
