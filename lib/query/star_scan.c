#include "query/star_scan.h"

#include "query/calls.h"
#include "query/dictionaries.h"
#include "query/schema.h"

/* Some segments that are read alike. */
typedef struct star_reader {
    lowering lowering;
    query *query;
    const star_request *request;
    const held_cuboid *cuboid; /* of the first segment; NULL for the rows */
    uint64_t tested_roles;
    size_t *segments;
    const stored_table **tables;
    stored_parts parts;
    uint32_t *ids; /* of the columns so far */
    const expr **readers;
} star_reader;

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

typedef struct wanted_derivation {
    const segment *segment;
    const list_entry *list;
    const code_map *then;
} wanted_derivation;

static cube_status read_derivation(workspace *work, const void *context, const void **made)
{
    const wanted_derivation *wanted = context;
    return derivation_read(work, wanted->segment, wanted->list, wanted->then, (const code_map **)made);
}

/* A cuboid leaves out a dimension that follows from another, and a count that equals count(*). */
static cube_status find_left_out(const star_reader *reader, size_t index, uint32_t id, part_column *column)
{
    held_cube *cube = reader->request->cube;
    const segment *segment = &cube->segments[reader->segments[index]];
    const stored_table *table = reader->tables[index];
    cube_error *error = reader->query->work.error;
    if (id >= FIRST_PART_ID &&
        cube->star.parts[id - FIRST_PART_ID].meaning->function->aggregate == AGGREGATE_COUNT)
        column->stored = stored_table_find(table, FIRST_PART_ID);
    for (size_t i = 0; id < FIRST_PART_ID && !column->stored && i < table->entry->column_count; i++) {
        const list_entry *list =
            segment_find_list(segment, LIST_OF_DERIVED + table->columns[i].entry->id, id);
        if (!list)
            continue;
        column->stored = &table->columns[i];
        TRY(cache_get(&cube->cache, &cube->held[reader->segments[index]].derivations[list - segment->lists],
                      read_derivation, &(wanted_derivation){segment, list, column->map},
                      (const void **)&column->map, error));
    }
    return column->stored ? CUBE_OK : segment_damaged(&segment->file, "a cuboid lacks a column", error);
}

static cube_status read_column(star_reader *reader, size_t id, data_type type, const expr **column)
{
    workspace *work = &reader->query->work;
    held_cube *cube = reader->request->cube;
    size_t count = reader->parts.column_count;
    for (size_t i = 0; i < count; i++) {
        *column = reader->readers[i];
        if (reader->ids[i] == id)
            return CUBE_OK;
    }
    const shared_dictionary *shared = NULL;
    wanted_list wanted = {cube, reader->cuboid ? LIST_OF_DIMENSION : LIST_OF_FIELD, id, type};
    bool is_part = reader->cuboid && id >= FIRST_PART_ID;
    if (is_part)
        wanted = (wanted_list){cube, LIST_OF_PART, id - FIRST_PART_ID, type};
    if (type.kind == CUBE_TEXT || (reader->cuboid && !is_part))
        TRY(cache_get(&cube->cache, &cube->dictionaries[wanted.kind][wanted.number], share_dictionary,
                      &wanted, (const void **)&shared, work->error));
    part_column *columns;
    ALLOCATE(columns, work->arena, reader->parts.table_count);
    for (size_t i = 0; i < reader->parts.table_count; i++) {
        columns[i] = (part_column){reader->cuboid ? stored_table_find(reader->tables[i], (uint32_t)id)
                                                  : &reader->tables[i]->columns[id],
                                   shared ? shared->maps[reader->segments[i]] : NULL};
        if (!columns[i].stored)
            TRY(find_left_out(reader, i, (uint32_t)id, &columns[i]));
    }
    TRY(stored_parts_add(work, &reader->parts, columns, type, shared ? shared->dictionary : NULL, column));
    size_t id_count = count;
    APPEND(reader->ids, id_count, work->arena, (uint32_t)id);
    APPEND(reader->readers, count, work->arena, *column);
    return CUBE_OK;
}

static cube_status provide(lowering *lowering, const expr *node, const expr **provided)
{
    star_reader *reader = (star_reader *)lowering;
    const held_cube *cube = reader->request->cube;
    const star *star = &cube->star;
    if (!reader->cuboid) {
        bool is_stored = node->kind == EXPR_COLUMN && star->columns[node->column].role == 0;
        return is_stored ? read_column(reader, node->column, node->type, provided) : CUBE_OK;
    }
    size_t part = call_part(star, node);
    if (part != NO_PART)
        return read_column(reader, FIRST_PART_ID + part, node->type, provided);
    size_t dimension = star_item_find(star->dimensions, star->dimension_count, node);
    if (dimension < star->dimension_count && dimension_set_has(reader->cuboid->dimensions, dimension))
        return read_column(reader, dimension, node->type, provided);
    dimension_set witnesses =
        node->kind == EXPR_CALL ? route_witnesses(cube, node) & reader->cuboid->dimensions : 0;
    if (!witnesses)
        return CUBE_OK;
    for (dimension = 0; !dimension_set_has(witnesses, dimension);)
        dimension++;
    TRY(read_column(reader, dimension, star->dimensions[dimension].meaning->type, provided));
    return expr_unary(lowering->work, "is null", *provided, provided);
}

static cube_status lower_call(star_reader *reader, const expr *call, const expr **argument)
{
    workspace *work = &reader->query->work;
    TRY(reader->cuboid ? call_cell_argument(work, reader->request->cube, call, argument)
                       : call_argument(work, call, argument));
    return lower(&reader->lowering, *argument, argument);
}

static cube_status explain_reading(const star_reader *reader, const scan *scan, size_t segments)
{
    query *query = reader->query;
    const star *star = &reader->request->cube->star;
    size_t stored = 0;
    for (size_t i = 0; i < reader->parts.table_count; i++)
        stored += reader->tables[i]->entry->rows;
    const char *what = reader->cuboid ? "the cuboid (" : "the stored rows";
    for (size_t i = 0, listed = 0; reader->cuboid && i < star->dimension_count; i++) {
        const star_item *each = &star->dimensions[i];
        if (dimension_set_has(reader->cuboid->dimensions, i))
            TRY_MEMORY(what = arena_format(query->work.arena, "%s%s%s", what, listed++ ? ", " : "",
                                           each->name ? each->name : each->sql));
    }
    EXPLAIN(query, "Read %s%s of \"%s\": %zu of %zu %s, in %zu of %zu segments", what,
            reader->cuboid ? ")" : "", star->model->name, scan->rows, stored,
            reader->cuboid ? "cells" : "rows", segments, reader->request->cube->segment_count);
    return CUBE_OK;
}

static cube_status count_reading(const star_reader *reader, const scan *scan)
{
    query *query = reader->query;
    const held_cube *cube = reader->request->cube;
    *(reader->cuboid ? &query->plan.cells_read : &query->plan.rows_read) += scan->rows;
    if (query->counted_cube != cube)
        ALLOCATE_ZEROED(query->segments_read, query->work.arena, cube->segment_count);
    query->counted_cube = cube;
    size_t segments = 0;
    for (size_t i = 0; i < reader->parts.table_count; i++) {
        bool *counted = &query->segments_read[reader->segments[i]];
        segments += stored_scan_reads(scan, i);
        query->plan.segments_read += stored_scan_reads(scan, i) && !*counted;
        *counted |= stored_scan_reads(scan, i);
    }
    listed_cuboid *hit = reader->cuboid ? reader->cuboid->listed : NULL;
    for (size_t i = 0; i < query->hit_count; i++)
        hit = query->hits[i] == hit ? NULL : hit;
    if (hit)
        APPEND(query->hits, query->hit_count, query->work.arena, hit);
    return query->work.dry ? explain_reading(reader, scan, segments) : CUBE_OK;
}

static cube_status open_reader(star_reader *reader, pipeline *opened)
{
    workspace *work = &reader->query->work;
    const star_request *request = reader->request;
    reader->lowering = (lowering){work, &request->cube->lookups, .provide = provide};
    reader->parts.tables = reader->tables;
    expr_list conditions = {0};
    TRY(lower_matches(&reader->lowering, reader->tested_roles, &conditions));
    for (size_t i = 0; i < request->conditions.count; i++) {
        const expr *condition;
        TRY(lower(&reader->lowering, request->conditions.items[i], &condition));
        TRY(expr_list_conjuncts(work, &conditions, condition));
    }
    size_t count = request->value_count + request->call_count;
    const expr **outputs;
    ALLOCATE(outputs, work->arena, count);
    for (size_t i = 0; i < count; i++)
        TRY(i < request->value_count ? lower(&reader->lowering, request->outputs[i], &outputs[i])
                                     : lower_call(reader, request->outputs[i], &outputs[i]));
    scan *scan;
    TRY(stored_scan_open(work, &reader->parts, 0, &scan));
    TRY(pipeline_open(work, scan, &conditions, outputs, count, opened));
    return count_reading(reader, scan);
}

static cube_status add_segment(star_reader *reader, size_t index, const held_cuboid *cuboid)
{
    const star_request *request = reader->request;
    const held_segment *held = &request->cube->held[index];
    arena *arena = reader->query->work.arena;
    size_t count = reader->parts.table_count;
    APPEND(reader->segments, count, arena, index);
    APPEND(reader->tables, reader->parts.table_count, arena, cuboid ? cuboid->table : held->rows);
    reader->tested_roles |=
        cuboid ? route_tested_roles(request, held)
               : (request->joined_roles | request->cube->star.inner_roles) & held->unmatched_roles;
    return CUBE_OK;
}

cube_status star_scan_rows(query *query, const star_request *request, pipeline *rows)
{
    star_reader reader = {.query = query, .request = request};
    for (size_t i = 0; i < request->cube->segment_count; i++)
        TRY(add_segment(&reader, i, NULL));
    return open_reader(&reader, rows);
}

static bool reads_alike(const star_reader *reader, const held_cuboid *cuboid)
{
    return reader->cuboid && cuboid ? reader->cuboid->dimensions == cuboid->dimensions
                                    : reader->cuboid == cuboid;
}

cube_status star_scan_groups(query *query, const star_request *request, pipeline **inputs, size_t *count)
{
    const held_cube *cube = request->cube;
    route route;
    TRY(route_plan(&query->work, request, &route));
    star_reader **readers;
    ALLOCATE(readers, query->work.arena, cube->segment_count + 1);
    *count = 0;
    for (size_t i = 0; i < MAX(cube->segment_count, 1); i++) {
        const held_cuboid *cuboid =
            query->options->rows_only || !cube->segment_count ? NULL : route_choose(&route, &cube->held[i]);
        size_t group = 0;
        while (group < *count && !reads_alike(readers[group], cuboid))
            group++;
        if (group == *count) {
            ALLOCATE(readers[group], query->work.arena, 1);
            *readers[(*count)++] = (star_reader){.query = query, .request = request, .cuboid = cuboid};
        }
        if (cube->segment_count)
            TRY(add_segment(readers[group], i, cuboid));
    }
    ALLOCATE(*inputs, query->work.arena, *count);
    for (size_t i = 0; i < *count; i++)
        TRY(open_reader(readers[i], &(*inputs)[i]));
    return CUBE_OK;
}
