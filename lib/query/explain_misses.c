/* Why the cuboids that are smaller than what is read do not serve, and what would change that. */
#include "query/explain.h"

#include "expr/aggregates.h"
#include "query/shape.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum {
    MOST_LISTED = 8
};

/* A cuboid, in the reader's segments. */
typedef struct miss {
    dimension_set dimensions;
    dimension_set lacked;
    dimension_set lacked_for_joins;
    uint64_t cells;
    size_t segments; /* that have it */
    size_t serving;  /* in which it, or a companion of it, has all that is needed */
    uint64_t serving_cells;
} miss;

typedef struct inquiry {
    const star_reader *reader;
    const route *route;
    query *query;
    workspace *work;
    const star *star;
    bool needs_additions;
    choices needed;     /* it has at least one set */
    choices with_joins; /* and to tell which facts the inner joins drop */
    uint64_t tested_roles;
    bool has_dead_rows;
    uint64_t cells_of_read;     /* of the cuboid that is read, or whose companion is */
    const char *new_dimensions; /* that the model lacks, between commas */
    const char *new_measures;
    const char *additions; /* both, in words */
} inquiry;

/* What the model lacks. */

/* A value that only a measure groups by is in that measure's companions, which have one part at most. */
static bool can_be_built(const star *star, const route *route, dimension_set set)
{
    dimension_set unnamed = set & ~dimensions_below(star->named_count);
    bool is_possible = !unnamed;
    for (size_t i = 0; !is_possible && i < star->companion_count; i++) {
        is_possible = dimension_set_covers(star->companions[i].values, unnamed);
        for (size_t part = 0; part < route->part_count; part++)
            is_possible &= route->parts[part] == star->companions[i].part;
    }
    return is_possible;
}

/* Leaves the choices that a cuboid could meet, and of those the ones that need the fewest companions' values.
 */
static void keep_possible(const star *star, const route *route, choices *choices)
{
    unsigned fewest = UINT_MAX;
    size_t count = 0;
    for (size_t i = 0; i < choices->count; i++) {
        unsigned unnamed = dimension_set_size(choices->sets[i] & ~dimensions_below(star->named_count));
        if (unnamed > fewest || !can_be_built(star, route, choices->sets[i]))
            continue;
        count = unnamed < fewest ? 0 : count;
        fewest = unnamed;
        choices->sets[count++] = choices->sets[i];
    }
    choices->count = count;
}

static cube_status check_value(inquiry *own, const char *sql)
{
    const expr *value;
    route route;
    TRY(star_bind_sql(own->work, own->star, sql, &value));
    TRY(route_plan(own->work,
                   &(star_request){own->reader->request->cube, .outputs = &value, .value_count = 1}, &route));
    for (size_t i = 0; i < route.choices.count; i++) {
        if (dimension_set_covers(dimensions_below(own->star->named_count), route.choices.sets[i])) {
            own->needed.sets[0] |= route.choices.sets[i];
            return CUBE_OK;
        }
    }
    return explain_append(own->work->arena, &own->new_dimensions, ", ", sql);
}

static cube_status check_call(inquiry *own, const expr *call, bool *is_missing)
{
    first_step step;
    const expr **outputs;
    route route;
    TRY(aggregate_first_step(own->work, call, &step));
    if (step.value_count && !step.is_stored)
        return CUBE_OK;
    ALLOCATE(outputs, own->work->arena, step.value_count + 1);
    for (size_t i = 0; i < step.value_count; i++)
        outputs[i] = step.values[i];
    outputs[step.value_count] = step.value_count ? step.call : call;
    star_request request = {own->reader->request->cube, .outputs = outputs, step.value_count,
                            outputs[step.value_count] != NULL};
    TRY(route_plan(own->work, &request, &route));
    keep_possible(own->star, &route, &route.choices);
    *is_missing |= route.choices.count == 0;
    own->needed.sets[0] |=
        route.choices.count ? route.choices.sets[0] & dimensions_below(own->star->named_count) : 0;
    return CUBE_OK;
}

static cube_status check_measure(inquiry *own, const char *sql)
{
    const expr *measure;
    expr_list calls = {0};
    bool is_missing = false;
    TRY(star_bind_sql(own->work, own->star, sql, &measure));
    TRY(expr_list_aggregates(own->work, &calls, measure));
    for (size_t i = 0; i < calls.count; i++)
        TRY(check_call(own, calls.items[i], &is_missing));
    return is_missing ? explain_append(own->work->arena, &own->new_measures, ", ", sql) : CUBE_OK;
}

static bool was_listed(const shape *shape, shape_part part, const char *sql)
{
    for (const sql_list *list = shape->parts; list < shape->parts + part; list++)
        for (size_t i = 0; i < list->count; i++)
            if (strcmp(list->items[i], sql) == 0)
                return true;
    return false;
}

static cube_status find_additions(inquiry *own)
{
    arena *arena = own->work->arena;
    shape shape;
    own->needed = (choices){.count = 1};
    TRY(shape_describe(own->work, &own->query->aggregates->request, &shape));
    for (shape_part part = 0; part <= SHAPE_CALLS; part++) {
        for (size_t i = 0; i < shape.parts[part].count; i++) {
            const char *sql = shape.parts[part].items[i];
            cube_status status = was_listed(&shape, part, sql) ? CUBE_OK
                                 : part == SHAPE_CALLS         ? check_measure(own, sql)
                                                               : check_value(own, sql);
            /* A text that passes the limits of a model names no change. */
            TRY_MEMORY(status != CUBE_ERROR_MEMORY);
        }
    }
    if (*own->new_dimensions)
        TRY(explain_append(arena, &own->additions, "",
                           arena_format(arena, "%s to the dimensions", own->new_dimensions)));
    if (*own->new_measures)
        TRY(explain_append(arena, &own->additions, ", and ",
                           arena_format(arena, "%s to the measures", own->new_measures)));
    return CUBE_OK;
}

/* What each cuboid lacks. */

static const held_segment *segment_at(const inquiry *own, size_t place)
{
    return &own->reader->request->cube->held[own->reader->segments[place]];
}

/* A value that is also a measure's is in the companions, which a cuboid's name leaves out. */
static dimension_set fewest_lacked(const inquiry *own, const choices *needed, dimension_set had)
{
    dimension_set fewest = 0;
    for (size_t i = 0; i < needed->count; i++) {
        dimension_set lacked = needed->sets[i] & dimensions_below(own->star->named_count) & ~had;
        if (i == 0 || dimension_set_size(lacked) < dimension_set_size(fewest))
            fewest = lacked;
    }
    return fewest;
}

static cube_status start_inquiry(inquiry *own)
{
    const star_reader *reader = own->reader;
    own->needed = own->route->choices;
    keep_possible(own->star, own->route, &own->needed);
    own->needs_additions = own->needed.count == 0;
    if (own->needs_additions)
        TRY(find_additions(own));
    for (size_t i = 0; i < reader->parts.table_count; i++) {
        own->tested_roles |= route_tested_roles(reader->request, segment_at(own, i));
        own->has_dead_rows |= reader->wanted == ROWS_LIVE && segment_at(own, i)->record->dead_count;
    }
    own->with_joins = own->needed;
    route_require_matches(reader->request->cube, own->tested_roles, &own->with_joins);
    keep_possible(own->star, own->route, &own->with_joins);
    return CUBE_OK;
}

static cube_status list_misses(inquiry *own, miss **misses, size_t *count)
{
    const cuboid_list *list;
    TRY(held_cube_list_cuboids(own->reader->request->cube, &list, own->work->error));
    ALLOCATE(*misses, own->work->arena, *count = list->count);
    for (size_t i = 0; i < list->count; i++) {
        dimension_set dimensions = list->cuboids[i].dimensions;
        (*misses)[i] = (miss){dimensions, fewest_lacked(own, &own->needed, dimensions),
                              .lacked_for_joins = fewest_lacked(own, &own->with_joins, dimensions)};
    }
    for (size_t i = 0; i < own->reader->parts.table_count; i++) {
        const held_segment *segment = segment_at(own, i);
        for (const held_cuboid *each = segment->cuboids; each < segment->cuboids + segment->cuboid_count;
             each++) {
            const listed_cuboid *listed = cuboid_list_find(list, own->star, each->dimensions);
            miss *found = listed ? &(*misses)[listed - list->cuboids] : &(miss){0};
            bool is_cuboid = each->table->entry->kind == TABLE_CUBOID;
            found->cells += is_cuboid ? each->table->entry->rows : 0;
            found->segments += is_cuboid;
            if (route_serves(own->route, segment, each)) {
                found->serving++;
                found->serving_cells += each->table->entry->rows;
            }
        }
    }
    const held_cuboid *read = own->reader->cuboid;
    const listed_cuboid *listed = read ? cuboid_list_find(list, own->star, read->dimensions) : NULL;
    own->cells_of_read = listed ? (*misses)[listed - list->cuboids].cells : 0;
    return CUBE_OK;
}

static int compare_misses(const void *a, const void *b)
{
    const miss *left = a;
    const miss *right = b;
    int lacks = (int)dimension_set_size(left->lacked) - (int)dimension_set_size(right->lacked);
    if (lacks || left->cells == right->cells)
        return lacks ? lacks : left->dimensions < right->dimensions ? -1 : 1;
    return left->cells < right->cells ? -1 : 1;
}

/* One that these segments do not have counts if it would serve there, and has fewer dimensions. */
static bool is_nearer(const inquiry *own, const miss *miss)
{
    const star_reader *reader = own->reader;
    dimension_set read =
        reader->cuboid ? reader->cuboid->dimensions & dimensions_below(own->star->named_count) : 0;
    if (reader->cuboid && miss->dimensions == read)
        return false;
    if (miss->segments == 0)
        return !miss->lacked && (!reader->cuboid || dimension_set_covers(read, miss->dimensions));
    if (!reader->cuboid)
        return true;
    return miss->serving >= reader->parts.table_count ? miss->serving_cells < star_reader_size(reader)
                                                      : miss->cells < own->cells_of_read;
}

/* The reasons. */

static cube_status word_joins(const inquiry *own, const miss *miss, const char **reason)
{
    const char *roles = "";
    const char *names = "";
    for (uint64_t rest = own->tested_roles; rest; rest &= rest - 1) {
        const model_role *role = &own->star->model->roles[__builtin_ctzll(rest)];
        TRY(explain_append(own->work->arena, &roles, ", ", role->name));
        for (size_t i = 0; i < role->key_count; i++)
            TRY(explain_append(own->work->arena, &names, ", ", role->foreign_keys[i].text));
    }
    if (own->with_joins.count)
        TRY(explain_dimensions(own->work->arena, own->star, miss->lacked_for_joins, &names));
    *reason = arena_format(own->work->arena,
                           "it cannot tell which facts have no match in %s; add %s to it, or use LEFT JOIN",
                           roles, names);
    return CUBE_OK;
}

static cube_status word_cost(const inquiry *own, const miss *miss, const char **reason)
{
    const star_reader *reader = own->reader;
    arena *arena = own->work->arena;
    const char *filtered;
    route route;
    star_request conditions = {reader->request->cube, .conditions = reader->request->conditions};
    bool was_first = reader->passed_over && (reader->passed_over->dimensions &
                                             dimensions_below(own->star->named_count)) == miss->dimensions;
    TRY(route_plan(own->work, &conditions, &route));
    dimension_set keys = 0;
    for (size_t i = 0; !keys && i < route.choices.count; i++)
        keys = dimension_set_covers(miss->dimensions, route.choices.sets[i]) ? route.choices.sets[i] : 0;
    TRY(explain_dimensions(arena, own->star, keys, &filtered));
    *reason = was_first
                  ? arena_format(arena, "reading %zu of its cells costs more", reader->cells_passed_over)
                  : "reading it costs no less";
    TRY_MEMORY(*reason);
    if (keys)
        *reason = arena_format(arena, "%s; sort it by %s first", *reason, filtered);
    else
        *reason = arena_format(arena, "%s; add a cuboid with fewer cells", *reason);
    return CUBE_OK;
}

static cube_status word_lacks(const inquiry *own, const miss *miss, const char **reason)
{
    arena *arena = own->work->arena;
    const char *names;
    TRY(explain_dimensions(arena, own->star, miss->lacked, &names));
    if (*own->new_dimensions)
        TRY(explain_append(arena, &names, ", ", own->new_dimensions));
    if (*own->new_measures)
        TRY(explain_append(arena, &names, ", ", own->new_measures));
    *reason = *names ? arena_format(arena, "it lacks %s, and would serve with that added", names)
                     : "the query's expressions cannot be computed from its cells";
    return CUBE_OK;
}

/* `reason` is NULL if memory ran out. */
static cube_status word_reason(const inquiry *own, const miss *miss, const char **reason)
{
    size_t count = own->reader->parts.table_count;
    if (miss->lacked || own->needs_additions)
        return word_lacks(own, miss, reason);
    if (miss->lacked_for_joins || own->with_joins.count == 0)
        return word_joins(own, miss, reason);
    if (own->has_dead_rows)
        *reason = "it counts deleted or replaced rows, which are not subtracted here; vacuum the cube";
    else if (miss->segments < count)
        *reason = arena_format(own->work->arena, "it is not built in %zu of these segments; merge the cube",
                               count - miss->segments);
    else if (miss->serving < count)
        *reason = "the table of values that the measure needs beside it is not built; list it in \"cuboids\"";
    else
        return word_cost(own, miss, reason);
    return CUBE_OK;
}

static cube_status explain_miss(const inquiry *own, const miss *miss)
{
    const char *names;
    const char *reason = NULL;
    TRY(explain_dimensions(own->work->arena, own->star, miss->dimensions, &names));
    TRY(word_reason(own, miss, &reason));
    TRY_MEMORY(reason);
    if (miss->segments == 0)
        EXPLAIN(own->query, "  Not (%s): %s", names, reason);
    else
        EXPLAIN(own->query, "  Not (%s), of %" PRIu64 " cell%s: %s", names, miss->cells,
                miss->cells == 1 ? "" : "s", reason);
    return CUBE_OK;
}

/* The smallest cuboid that would serve, unless the cube has it. */
static cube_status explain_change(const inquiry *own, const miss *misses, size_t count)
{
    arena *arena = own->work->arena;
    const choices *needed = own->with_joins.count ? &own->with_joins : &own->needed;
    dimension_set smallest = fewest_lacked(own, needed, 0);
    const char *change = own->additions;
    const char *names;
    bool exists = false;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < needed->count; j++)
            exists |= misses[i].dimensions == (needed->sets[j] & dimensions_below(own->star->named_count));
    TRY(explain_dimensions(arena, own->star, smallest, &names));
    if (*own->new_dimensions)
        TRY(explain_append(arena, &names, ", ", own->new_dimensions));
    /* With no dimensions needed, every cuboid serves. */
    if (!*names && count == 0)
        TRY(explain_append(arena, &change, ", and ", "any cuboid"));
    else if (*names && (!exists || *own->new_dimensions))
        TRY(explain_append(arena, &change, ", and ", arena_format(arena, "the cuboid (%s)", names)));
    if (*change)
        EXPLAIN(own->query, "  To read less: add %s", change);
    return CUBE_OK;
}

cube_status explain_misses(const star_reader *reader, const route *route)
{
    query *query = reader->query;
    inquiry own = {reader, route, query, &query->work, &reader->request->cube->star, .new_dimensions = "",
                   "",     ""};
    miss *misses;
    size_t count;
    size_t nearer = 0;
    TRY(start_inquiry(&own));
    /* What the model lacks is the same for each branch of the aggregate. */
    if (own.needs_additions && query->aggregates->has_named_additions)
        return CUBE_OK;
    query->aggregates->has_named_additions |= own.needs_additions;
    TRY(list_misses(&own, &misses, &count));
    if (count)
        qsort(misses, count, sizeof *misses, compare_misses);
    for (size_t i = 0; i < count; i++)
        if (is_nearer(&own, &misses[i]) && nearer++ < MOST_LISTED)
            TRY(explain_miss(&own, &misses[i]));
    if (nearer > MOST_LISTED)
        EXPLAIN(query, "  Nor %zu more, which lack as many dimensions or more", nearer - MOST_LISTED);
    return explain_change(&own, misses, count);
}
