#include "query/star_reader.h"

#include "exec/scans.h"
#include "expr/cast.h"
#include "query/calls.h"
#include "query/dictionaries.h"
#include "query/explain.h"
#include "query/own_texts.h"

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

static cube_status add_dead_column(star_reader *reader, size_t id, data_type type, const expr **column)
{
    workspace *work = &reader->query->work;
    const lookup_column *dead;
    size_t count = reader->parts.column_count;
    TRY(held_cube_dead_column(reader->request->cube, (uint32_t)id, type, &dead, work->error));
    APPEND(reader->dead.columns, count, work->arena, dead->values);
    APPEND(reader->parts.facts, reader->parts.column_count, work->arena, dead->facts);
    return expr_column(work, count - 1, type, column);
}

static cube_status add_stored_column(star_reader *reader, size_t id, data_type type, const expr **column)
{
    workspace *work = &reader->query->work;
    held_cube *cube = reader->request->cube;
    const shared_dictionary *shared = NULL;
    bool is_part = reader->cuboid && id >= FIRST_PART_ID;
    uint32_t list = is_part ? LIST_OF_PART : reader->cuboid ? LIST_OF_DIMENSION : LIST_OF_FIELD;
    if (list == LIST_OF_DIMENSION ||
        (type.kind == CUBE_TEXT && (reader->cuboid || !own_texts_suit(reader, (uint32_t)id))))
        TRY(held_cube_dictionary(cube, list, is_part ? id - FIRST_PART_ID : id, type, &shared, work->error));
    part_column *columns;
    ALLOCATE(columns, work->arena, reader->parts.table_count);
    for (size_t i = 0; i < reader->parts.table_count; i++) {
        columns[i] = (part_column){.map = shared ? shared->maps[reader->segments[i]] : NULL};
        if (!reader->cuboid)
            TRY(held_file_column(cube->held[reader->segments[i]].file, (uint32_t)id, &columns[i].stored,
                                 work->error));
        else if (!(columns[i].stored = stored_table_find(reader->tables[i], (uint32_t)id)))
            TRY(find_left_out(reader, i, (uint32_t)id, &columns[i]));
    }
    return stored_parts_add(work, &reader->parts, columns, type, shared ? shared->dictionary : NULL, column);
}

static cube_status read_column(star_reader *reader, size_t id, data_type type, const expr **column)
{
    size_t count = reader->reader_count;
    for (size_t i = 0; i < count; i++) {
        *column = reader->readers[i];
        if (reader->ids[i] == id)
            return CUBE_OK;
    }
    TRY((reader->wanted == ROWS_DEAD ? add_dead_column : add_stored_column)(reader, id, type, column));
    APPEND(reader->ids, count, reader->query->work.arena, (uint32_t)id);
    APPEND(reader->readers, reader->reader_count, reader->query->work.arena, *column);
    return CUBE_OK;
}

/* Every segment of a cube has the column, or else none does, and the lookup has never changed. */
static cube_status provide_version(lowering *lowering, size_t role, const expr **version)
{
    star_reader *reader = (star_reader *)lowering;
    uint32_t id = HIDDEN_VERSION + (uint32_t)role;
    bool is_stored = reader->parts.table_count && stored_table_find(reader->tables[0], id);
    return is_stored ? read_column(reader, id, type_of(CUBE_INT), version) : CUBE_OK;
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
    TRY(lower(&reader->lowering, *argument, argument));
    if (reader->wanted != ROWS_DEAD)
        return CUBE_OK;
    TRY(expr_cast(work, *argument, call->type, CAST_ROUNDING, argument));
    return expr_unary(work, "negate", *argument, argument);
}

cube_status star_reader_finish(const star_reader *reader, const scan *scan, const route *route)
{
    query *query = reader->query;
    held_cube *cube = reader->request->cube;
    *(reader->cuboid ? &query->plan.cells_read : &query->plan.rows_read) += scan->rows;
    if (reader->wanted == ROWS_DEAD) {
        if (!query->options->scope_count)
            EXPLAIN(query, "Subtract %zu deleted or replaced rows", reader->dead.rows);
        return CUBE_OK;
    }
    TRY(own_texts_load(reader, scan));
    if (query->counted_cube != cube)
        ALLOCATE_ZEROED(query->segments_read, query->work.arena, cube->segment_count);
    query->counted_cube = cube;
    for (size_t i = 0; i < reader->parts.table_count; i++) {
        bool *counted = &query->segments_read[reader->segments[i]];
        query->plan.segments_read += stored_scan_reads(scan, i) && !*counted;
        *counted |= stored_scan_reads(scan, i);
    }
    return query->work.dry ? explain_reader(reader, scan, route) : CUBE_OK;
}

size_t star_reader_size(const star_reader *reader)
{
    size_t size = 0;
    for (size_t i = 0; i < reader->parts.table_count; i++)
        size += reader->tables[i]->entry->rows;
    return size;
}

/* It comes first among the conditions, so that a dead row's values cause no failure. */
static cube_status leave_out_dead(star_reader *reader, expr_list *conditions)
{
    workspace *work = &reader->query->work;
    const uint8_t **dead;
    bool any = false;
    ALLOCATE(dead, work->arena, reader->parts.table_count);
    for (size_t i = 0; i < reader->parts.table_count; i++) {
        TRY(held_cube_dead_flags(reader->request->cube, reader->segments[i], &dead[i], work->error));
        any |= dead[i] != NULL;
    }
    const expr *is_live;
    if (!any)
        return CUBE_OK;
    TRY(stored_parts_add_liveness(work, &reader->parts, dead, &is_live));
    return expr_list_append(work, conditions, is_live);
}

static cube_status open_dead_scan(star_reader *reader, scan **opened)
{
    reader->dead.rows = reader->request->cube->dead_count;
    return frame_scan_open(&reader->query->work, &reader->dead, NULL, reader->parts.facts,
                           reader->parts.column_count, opened);
}

cube_status star_reader_prepare(star_reader *reader)
{
    workspace *work = &reader->query->work;
    const star_request *request = reader->request;
    reader->lowering = (lowering){work, &request->cube->lookups, provide, .provide_version = provide_version};
    reader->parts.tables = reader->tables;
    if (reader->wanted == ROWS_LIVE && !reader->cuboid && request->cube->dead_count)
        TRY(leave_out_dead(reader, &reader->conditions));
    TRY(lower_matches(&reader->lowering, reader->tested_roles, &reader->conditions));
    for (size_t i = 0; i < request->conditions.count; i++) {
        const expr *condition;
        TRY(lower(&reader->lowering, request->conditions.items[i], &condition));
        TRY(expr_list_conjuncts(work, &reader->conditions, condition));
    }
    return CUBE_OK;
}

cube_status star_reader_plan(star_reader *reader, pipeline *planned)
{
    workspace *work = &reader->query->work;
    const star_request *request = reader->request;
    size_t count = request->value_count + request->call_count;
    const expr **outputs;
    ALLOCATE(outputs, work->arena, count);
    for (size_t i = 0; i < count; i++)
        TRY(i < request->value_count ? lower(&reader->lowering, request->outputs[i], &outputs[i])
                                     : lower_call(reader, request->outputs[i], &outputs[i]));
    scan *scan;
    TRY(reader->wanted == ROWS_DEAD ? open_dead_scan(reader, &scan)
                                    : stored_scan_open(work, &reader->parts, 0, &scan));
    return pipeline_open(work, scan, &reader->conditions, outputs, count, planned);
}

cube_status star_reader_open(star_reader *reader, pipeline *opened)
{
    TRY(star_reader_prepare(reader));
    TRY(star_reader_plan(reader, opened));
    return star_reader_finish(reader, opened->scan, NULL);
}

cube_status star_reader_add(star_reader *reader, size_t segment, const held_cuboid *cuboid)
{
    const star_request *request = reader->request;
    const held_segment *held = &request->cube->held[segment];
    if (!cuboid && request->cube->model->keep == KEEP_AGGREGATES && !reader->query->work.dry)
        return FAIL(
            reader->query->work.error, CUBE_ERROR_QUERY,
            "no cuboid of \"%s\" serves this query, and with \"keep\": \"aggregates\" it has no rows to fall "
            "back on; "
            "add the dimensions or measures that EXPLAIN names, or keep \"both\", and build it again",
            request->cube->model->name);
    arena *arena = reader->query->work.arena;
    size_t count = reader->parts.table_count;
    APPEND(reader->segments, count, arena, segment);
    APPEND(reader->tables, reader->parts.table_count, arena, cuboid ? cuboid->table : held->rows);
    reader->tested_roles |=
        cuboid ? route_tested_roles(request, held)
               : (request->joined_roles | request->cube->star.inner_roles) & held->unmatched_roles;
    return CUBE_OK;
}
