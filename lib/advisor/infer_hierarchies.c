/* Hierarchies: the longest chains of dimensions in which each determines the one above it. */
#include "advisor/inference.h"

#include "base/json.h"

#include <math.h>
#include <stdlib.h>

static const double BY_CHANCE = 1e-4;
static const double NAMED_AGREEMENT = 0.8; /* a city's name may occur in two states */

/* The codes of `coarse` for the sample of `role`, which is its own role or one that leads to it. NULL if it
 * is neither, or if a sample on the way is not the whole table. */
static cube_status codes_seen_from(const inferred_role *role, role_column coarse, arena *arena,
                                   const uint32_t **codes)
{
    *codes = coarse.column->codes;
    for (const inferred_role *at = coarse.role; at != role; at = at->parent) {
        if (!at->parent || !at->parent->parent || at->table->sample_rows < at->table->rows.rows) {
            *codes = NULL;
            return CUBE_OK;
        }
        uint32_t *fetched;
        ALLOCATE(fetched, arena, at->parent->table->sample_rows);
        for (size_t row = 0; row < at->parent->table->sample_rows; row++)
            fetched[row] = at->link->rows[row] ? (*codes)[at->link->rows[row] - 1] : 0;
        *codes = fetched;
    }
    return CUBE_OK;
}

typedef struct dependence {
    double agreement; /* the share of the rows that have the usual parent of their value */
    double baseline;  /* the share that have the most common parent of all */
    double chance;    /* of a perfect agreement between unrelated columns */
} dependence;

static cube_status measure_dependence(role_column fine, const uint32_t *parents, size_t parent_count,
                                      arena *arena, dependence *found)
{
    struct vote {
        uint32_t parent;
        uint32_t lead;
    } * votes;
    size_t *sizes;
    const uint32_t *codes = fine.column->codes;
    size_t rows = fine.role->table->sample_rows;
    ALLOCATE_ZEROED(votes, arena, fine.column->distinct + 1);
    ALLOCATE_ZEROED(sizes, arena, parent_count + 1);
    /* Boyer and Moore's vote finds a majority in one pass. */
    for (size_t row = 0; row < rows; row++) {
        struct vote *vote = &votes[codes[row]];
        vote->parent = vote->lead ? vote->parent : parents[row];
        vote->lead = vote->parent == parents[row] ? vote->lead + 1 : vote->lead - 1;
    }
    size_t agreeing = 0;
    for (size_t row = 0; row < rows; row++) {
        agreeing += codes[row] && votes[codes[row]].parent == parents[row];
        sizes[parents[row]] += codes[row] != 0;
    }
    double present = (double)(rows - fine.column->nulls);
    double collision = 0;
    *found = (dependence){.agreement = (double)agreeing / present};
    for (size_t parent = 0; parent <= parent_count; parent++) {
        double share = (double)sizes[parent] / present;
        collision += share * share;
        found->baseline = MAX(found->baseline, share);
    }
    found->chance = pow(collision, present - (double)fine.column->distinct);
    return CUBE_OK;
}

/* Whether the names differ only in a number, which is less in the first: level_1 and level_2. */
static bool is_numbered_before(words a, words b)
{
    size_t at = 0;
    while (at < a.count && at < b.count && strcmp(a.items[at], b.items[at]) == 0)
        at++;
    if (a.count != b.count || at == a.count)
        return false;
    long number = strtol(a.items[at], NULL, 10);
    return number && number < strtol(b.items[at], NULL, 10);
}

/* Each step up leads to fewer values, or from a name to a level, so there can be no cycle. */
static bool may_roll_up(role_column fine, role_column coarse)
{
    const surveyed_column *lower = fine.column;
    const surveyed_column *upper = coarse.column;
    bool may_tie = lower->meaning == MEANS_NAME && upper->meaning == MEANS_LEVEL;
    bool has_gaps = coarse.role == fine.role && upper->nulls > lower->nulls;
    bool is_calendar = fine.role->parent && fine.role->table->days;
    return lower->distinct + may_tie > upper->distinct && upper->distinct > 1 &&
           upper->type.kind != CUBE_BOOL && !has_gaps && !is_calendar &&
           !is_numbered_before(lower->words, upper->words);
}

static cube_status rolls_up(role_column fine, role_column coarse, arena *arena, bool *does)
{
    const uint32_t *parents = NULL;
    dependence found;
    *does = false;
    if (may_roll_up(fine, coarse))
        TRY(codes_seen_from(fine.role, coarse, arena, &parents));
    if (!parents)
        return CUBE_OK;
    TRY(measure_dependence(fine, parents, coarse.column->distinct, arena, &found));
    meaning own = fine.column->meaning;
    bool is_above = coarse.column->meaning == MEANS_LEVEL || coarse.column->meaning == MEANS_NAME;
    if (is_above && (own == MEANS_NAME ||
                     (own == MEANS_LEVEL && (coarse.column->meaning == own || coarse.role != fine.role))))
        *does = found.agreement >= NAMED_AGREEMENT && 1 - found.agreement <= (1 - found.baseline) / 4;
    else
        *does = found.agreement == 1 && found.chance < BY_CHANCE;
    return CUBE_OK;
}

typedef struct level_graph {
    const role_column *levels;
    size_t count;
    bool *rolls_up; /* at fine * count + coarse */
    bool *is_used;
    size_t *lengths; /* of the longest chain from each upward; 0: not known yet */
    size_t *above;
} level_graph;

static size_t chain_length(level_graph *graph, size_t fine)
{
    if (graph->lengths[fine])
        return graph->lengths[fine];
    size_t longest = 0;
    for (size_t coarse = 0; coarse < graph->count; coarse++) {
        bool leads_on = !graph->is_used[coarse] && graph->rolls_up[fine * graph->count + coarse];
        if (leads_on && chain_length(graph, coarse) > longest) {
            longest = graph->lengths[coarse];
            graph->above[fine] = coarse;
        }
    }
    return graph->lengths[fine] = longest + 1;
}

static json_t *take_chain(const inference *inference, level_graph *graph, size_t level)
{
    json_t *upper =
        graph->lengths[level] > 1 ? take_chain(inference, graph, graph->above[level]) : json_array();
    graph->is_used[level] = true;
    return json_with(upper, NULL, json_string(infer_column_name(inference, graph->levels[level])));
}

static cube_status add_chains(inference *inference, level_graph *graph)
{
    for (;;) {
        size_t finest = 0;
        size_t longest = 1;
        memset(graph->lengths, 0, graph->count * sizeof *graph->lengths);
        for (size_t i = 0; i < graph->count; i++) {
            if (!graph->is_used[i] && chain_length(graph, i) > longest) {
                longest = graph->lengths[i];
                finest = i;
            }
        }
        if (longest == 1)
            return CUBE_OK;
        role_column own = graph->levels[finest];
        const char *name = own.role->parent ? own.role->name : own.column->name;
        TRY(infer_free_name(inference, "hierarchies", false, &name));
        TRY(infer_add_part(inference, "hierarchies", name, take_chain(inference, graph, finest)));
    }
}

/* A level of time may have been left on its own. */
static void drop_lone_levels(json_t *hierarchies)
{
    for (void *at = json_object_iter(hierarchies), *next; at; at = next) {
        next = json_object_iter_next(hierarchies, at);
        if (json_array_size(json_object_iter_value(at)) < 2)
            (void)json_object_del(hierarchies, json_object_iter_key(at));
    }
}

cube_status infer_hierarchies(inference *inference)
{
    workspace *work = inference->work;
    size_t count = inference->grouped_count - inference->time_count;
    drop_lone_levels(json_object_get(inference->parts, "hierarchies"));
    if (count < 2)
        return CUBE_OK;
    level_graph graph = {inference->grouped + inference->time_count, .count = count};
    ALLOCATE(graph.rolls_up, work->arena, count * count);
    ALLOCATE_ZEROED(graph.is_used, work->arena, count);
    ALLOCATE(graph.lengths, work->arena, count);
    ALLOCATE(graph.above, work->arena, count);
    for (size_t pair = 0; pair < count * count; pair++) {
        arena scratch = {.budget = work->arena->budget};
        cube_status status =
            rolls_up(graph.levels[pair / count], graph.levels[pair % count], &scratch, &graph.rolls_up[pair]);
        arena_free(&scratch);
        TRY(status);
    }
    return add_chains(inference, &graph);
}
