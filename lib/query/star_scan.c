/* Choosing how each segment is read. A cuboid still counts the rows that have died since it was made, so it
 * serves such a segment only where they can be subtracted. */
#include "query/star_scan.h"

#include "exec/aggregate.h"
#include "exec/scans.h"
#include "query/calls.h"
#include "query/route_cost.h"
#include "query/source_scan.h"

#include <string.h>

cube_status star_scan_rows(query *query, const star_request *request, pipeline *rows)
{
    if (query->delegate)
        return query->delegate->open_inputs(query, request, &rows, &(size_t){0});
    if (request->cube->model->keep == KEEP_METADATA)
        return source_scan_open(query, request, rows);
    star_reader reader = {.query = query, .request = request};
    for (size_t i = 0; i < request->cube->segment_count; i++)
        TRY(star_reader_add(&reader, i, NULL));
    return star_reader_open(&reader, rows);
}

typedef struct reader_list {
    route route;
    star_reader **readers;
    size_t count;
    uint64_t rows_spared; /* by cuboids, in segments that have dead rows */
} reader_list;

static cube_status add_reader(reader_list *list, const star_reader *start)
{
    star_reader *reader;
    ALLOCATE(reader, start->query->work.arena, 1);
    *reader = *start;
    APPEND(list->readers, list->count, start->query->work.arena, reader);
    return CUBE_OK;
}

static bool reads_alike(const star_reader *reader, const held_cuboid *cuboid)
{
    return reader->cuboid && cuboid ? reader->cuboid->dimensions == cuboid->dimensions
                                    : reader->cuboid == cuboid;
}

static cube_status choose_readers(query *query, const star_request *request, rows_wanted wanted,
                                  reader_list *list)
{
    const held_cube *cube = request->cube;
    *list = (reader_list){0};
    TRY(route_plan(&query->work, request, &list->route));
    for (size_t i = 0; i < cube->segment_count; i++) {
        const catalog_file *record = cube->held[i].record;
        bool needs_rows = query->options->rows_only || (record->dead_count && wanted == ROWS_LIVE);
        const held_cuboid *cuboid = needs_rows ? NULL : route_choose(&list->route, &cube->held[i]);
        size_t group = 0;
        while (group < list->count && !reads_alike(list->readers[group], cuboid))
            group++;
        if (group == list->count)
            TRY(add_reader(
                list,
                &(star_reader){.query = query, .request = request, .cuboid = cuboid, .wanted = wanted}));
        TRY(star_reader_add(list->readers[group], i, cuboid));
        list->rows_spared += cuboid && record->dead_count ? record->rows : 0;
    }
    return list->count ? CUBE_OK : add_reader(list, &(star_reader){.query = query, .request = request});
}

static cube_status note_reading(const star_reader *reader, const pipeline *opened)
{
    asked_aggregate *asked = reader->query->aggregates;
    *(reader->cuboid ? &asked->cells_read : &asked->rows_read) += opened->scan->rows;
    if (!reader->cuboid)
        return CUBE_OK;
    dimension_set named =
        reader->cuboid->dimensions & dimensions_below(reader->request->cube->star.named_count);
    for (size_t i = 0; i < asked->cuboid_count; i++)
        if (asked->cuboids[i] == named)
            return CUBE_OK;
    APPEND(asked->cuboids, asked->cuboid_count, reader->query->work.arena, named);
    return CUBE_OK;
}

static cube_status open_readers(workspace *work, const reader_list *list, pipeline **inputs)
{
    ALLOCATE(*inputs, work->arena, list->count);
    for (size_t i = 0; i < list->count; i++) {
        star_reader *reader = list->readers[i];
        pipeline *input = &(*inputs)[i];
        TRY(star_reader_prepare(reader));
        TRY(star_reader_plan(reader, input));
        /* What costs least depends on other tenants' rows, so a scoped plan does not show it. */
        if (!work->dry || !reader->query->options->scope_count)
            TRY(route_by_cost(&list->route, &reader, input));
        TRY(star_reader_finish(reader, input->scan, &list->route));
        TRY(note_reading(reader, input));
    }
    return CUBE_OK;
}

static bool is_extreme(const expr *call)
{
    return call->function->aggregate == AGGREGATE_MIN || call->function->aggregate == AGGREGATE_MAX;
}

/* The same request in terms that can be subtracted. What a min or max is taken of becomes a further key,
 * which a cuboid has if it is a dimension. Each other call is followed by a count of what it adds up, and
 * count(*) comes last: they tell an empty sum or group from one that comes to 0. */
static cube_status add_counts(workspace *work, const star_request *request, star_request *counted)
{
    const expr *const *calls = request->outputs + request->value_count;
    const expr **outputs;
    size_t count = request->value_count;
    ALLOCATE(outputs, work->arena, count + 2 * request->call_count + 1);
    memcpy(outputs, request->outputs, count * sizeof(const expr *));
    for (size_t i = 0; i < request->call_count; i++)
        if (is_extreme(calls[i]))
            outputs[count++] = calls[i]->arguments[0];
    *counted = *request;
    counted->outputs = outputs;
    counted->value_count = count;
    for (size_t i = 0; i < request->call_count; i++) {
        if (is_extreme(calls[i]))
            continue;
        outputs[count++] = calls[i];
        TRY(expr_call(work, "count", 0, calls[i]->arguments, calls[i]->argument_count, &outputs[count++]));
    }
    outputs[count++] = request->cube->star.parts[0].meaning;
    counted->call_count = count - counted->value_count;
    return CUBE_OK;
}

static cube_status keep_what_is_left(workspace *work, const star_request *request,
                                     const star_request *counted, scan *groups, pipeline *left)
{
    size_t count = request->value_count + request->call_count;
    const expr **columns;
    const expr **outputs;
    const expr *zero;
    const expr *null;
    TRY(scan_columns(work, groups, &columns));
    TRY(expr_integer(work, 0, &zero));
    TRY(expr_null(work, type_of(CUBE_NULL), &null));
    ALLOCATE(outputs, work->arena, count);
    const expr **key = columns;
    const expr **pair = columns + counted->value_count;
    for (size_t i = 0; i < count; i++) {
        if (i < request->value_count || is_extreme(request->outputs[i])) {
            outputs[i] = *key++;
            continue;
        }
        const expr *parts[] = {NULL, outputs[i] = pair[0], null};
        TRY(expr_binary(work, ">", pair[1], zero, &parts[0]));
        if (request->outputs[i]->function->aggregate == AGGREGATE_SUM)
            TRY(expr_call(work, "case", 0, parts, COUNT_OF(parts), &outputs[i]));
        pair += 2;
    }
    const expr *has_rows;
    TRY(expr_binary(work, ">", *pair, zero, &has_rows));
    return pipeline_open(work, groups, &(expr_list){&has_rows, 1}, outputs, count, left);
}

/* The dead rows are read whole, whereas a filter may skip most blocks of the segments that they lie in. */
static cube_status count_live_reading(query *query, const star_request *request, size_t *rows)
{
    const held_cube *cube = request->cube;
    star_reader reader = {.query = query, .request = request};
    pipeline planned;
    *rows = SIZE_MAX;
    if (cube->dead_count < FEWEST_WEIGHED / 2 || !request->conditions.count ||
        cube->model->keep == KEEP_AGGREGATES || (query->work.dry && query->options->scope_count))
        return CUBE_OK;
    for (size_t i = 0; i < cube->segment_count; i++)
        if (cube->held[i].record->dead_count)
            TRY(star_reader_add(&reader, i, NULL));
    TRY(star_reader_prepare(&reader));
    TRY(star_reader_plan(&reader, &planned));
    *rows = planned.scan->rows;
    return CUBE_OK;
}

/* Leaves `left` NULL where reading the live rows is right, or quicker. */
static cube_status subtract_dead_rows(query *query, const star_request *request, pipeline **left)
{
    workspace *work = &query->work;
    held_cube *cube = request->cube;
    const expr *const *calls_asked = request->outputs + request->value_count;
    for (size_t i = 0; i < request->call_count; i++)
        if (!call_subtracts(calls_asked[i]) && !is_extreme(calls_asked[i]))
            return CUBE_OK;
    star_request counted;
    reader_list list;
    TRY(add_counts(work, request, &counted));
    TRY(choose_readers(query, &counted, ROWS_STORED, &list));
    if (list.rows_spared <= cube->dead_count)
        return CUBE_OK;
    size_t live_reading;
    TRY(count_live_reading(query, request, &live_reading));
    if (live_reading <= cube->dead_count)
        return CUBE_OK;
    TRY(add_reader(&list, &(star_reader){.query = query, .request = &counted, .wanted = ROWS_DEAD}));
    for (size_t i = 0; i < cube->segment_count; i++)
        if (cube->held[i].record->dead_count)
            TRY(star_reader_add(list.readers[list.count - 1], i, NULL));

    pipeline *inputs;
    aggregate_call *calls;
    scan *groups;
    ALLOCATE(calls, work->arena, counted.call_count);
    for (size_t i = 0; i < counted.call_count; i++) {
        const expr *call = counted.outputs[counted.value_count + i];
        calls[i] = (aggregate_call){call->function->aggregate, .type = call->type};
    }
    TRY(open_readers(work, &list, &inputs));
    TRY(aggregate(
        work,
        &(aggregation){inputs, list.count, counted.value_count, calls, .call_count = counted.call_count},
        &groups));
    ALLOCATE(*left, work->arena, 1);
    return keep_what_is_left(work, request, &counted, groups, *left);
}

cube_status star_scan_groups(query *query, const star_request *request, pipeline **inputs, size_t *count)
{
    if (query->delegate)
        return query->delegate->open_inputs(query, request, inputs, count);
    *inputs = NULL;
    *count = 1;
    if (request->cube->model->keep == KEEP_METADATA) {
        ALLOCATE(*inputs, query->work.arena, 1);
        return source_scan_open(query, request, *inputs);
    }
    cube_status status = request->cube->dead_count ? subtract_dead_rows(query, request, inputs) : CUBE_OK;
    /* It may be a dead row's value that failed. If not, the live rows fail too. */
    if (status != CUBE_ERROR_QUERY && (status != CUBE_OK || *inputs))
        return status;
    reader_list list;
    TRY(choose_readers(query, request, ROWS_LIVE, &list));
    *count = list.count;
    return open_readers(&query->work, &list, inputs);
}
