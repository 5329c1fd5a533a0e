#include "model/lattice.h"

#include "model/document.h"

#include <stdlib.h>

/* What a cuboid may take from one unit of a group: a free dimension, a whole joint set, or a leading part of
 * a hierarchy. A cuboid takes at most one choice from each unit, and the choices of a unit are neighbours. */
typedef struct unit_choice {
    dimension_set dimensions;
    size_t next_unit; /* the index of the first choice of the next unit */
} unit_choice;

/* No dimension is under two rules, so there are no more choices than dimensions. */
typedef struct group_rules {
    dimension_set included;
    dimension_set mandatory;
    dimension_set ruled;
    unit_choice choices[MAX_DIMENSIONS];
    size_t choice_count;
} group_rules;

typedef struct cuboid_lister {
    const cube_model *model;
    dimension_resolver resolve;
    void *context;
    arena *arena;
    dimension_set *cuboids;
    size_t count;
    cube_error *error;
} cuboid_lister;

/* A list of names, each as the set of its one dimension. */
typedef struct resolved_names {
    dimension_set each[MAX_DIMENSIONS];
    dimension_set all;
} resolved_names;

static cube_status resolve_names(const cuboid_lister *lister, const model_entry *place, const name_list *list,
                                 resolved_names *resolved)
{
    resolved->all = 0;
    for (size_t i = 0; i < list->count; i++) {
        model_entry item = entry_item(place, i);
        size_t dimension = 0;
        cube_status status = lister->resolve(lister->context, &list->names[i], &dimension, lister->error);
        TRY(entry_locate(&item, status, lister->error));
        if (dimension_set_has(resolved->all, dimension))
            return FAIL_IN(&item, lister->error, "\"%.200s\" is listed twice, under this name or another",
                           list->names[i].text);
        resolved->each[i] = dimension_bit(dimension);
        resolved->all |= resolved->each[i];
    }
    return CUBE_OK;
}

static cube_status check_hierarchies(const cuboid_lister *lister, model_entry map)
{
    for (size_t i = 0; i < lister->model->hierarchy_count; i++) {
        const model_hierarchy *hierarchy = &lister->model->hierarchies[i];
        model_entry place = entry_field(&map, hierarchy->name);
        if (hierarchy->levels.count < 2)
            return FAIL_IN(&place, lister->error, "a hierarchy needs at least two dimensions");
        resolved_names levels;
        TRY(resolve_names(lister, &place, &hierarchy->levels, &levels));
    }
    return CUBE_OK;
}

/* Resolves the dimensions of one rule, and claims them for it. */
static cube_status claim(const cuboid_lister *lister, const model_entry *place, const name_list *list,
                         group_rules *rules, resolved_names *resolved)
{
    TRY(resolve_names(lister, place, list, resolved));
    for (size_t i = 0; i < list->count; i++) {
        if (!(resolved->each[i] & rules->included))
            return FAIL_IN(place, lister->error, "\"%.200s\" is not in the group's \"include\"; add it there",
                           list->names[i].text);
        if (resolved->each[i] & rules->ruled)
            return FAIL_IN(
                place, lister->error,
                "\"%.200s\" is under two rules; in one group, a dimension can be mandatory, in one "
                "hierarchy or in one joint set",
                list->names[i].text);
    }
    rules->ruled |= resolved->all;
    return CUBE_OK;
}

/* Adds a unit whose choices are the leading parts of `steps`. */
static void add_unit(group_rules *rules, const dimension_set *steps, size_t count)
{
    size_t next_unit = rules->choice_count + count;
    dimension_set taken = 0;
    for (size_t i = 0; i < count; i++) {
        taken |= steps[i];
        rules->choices[rules->choice_count++] = (unit_choice){taken, next_unit};
    }
}

static cube_status add_hierarchies(const cuboid_lister *lister, model_entry list, const model_group *group,
                                   group_rules *rules)
{
    for (size_t i = 0; i < group->hierarchy_count; i++) {
        const name_list *levels = &lister->model->hierarchies[group->hierarchies[i]].levels;
        model_entry place = entry_item(&list, i);
        resolved_names resolved;
        TRY(claim(lister, &place, levels, rules, &resolved));
        add_unit(rules, resolved.each, levels->count);
    }
    return CUBE_OK;
}

static cube_status add_joints(const cuboid_lister *lister, model_entry list, const model_group *group,
                              group_rules *rules)
{
    for (size_t i = 0; i < group->joint_count; i++) {
        model_entry place = entry_item(&list, i);
        if (group->joints[i].count < 2)
            return FAIL_IN(&place, lister->error, "a joint set needs at least two dimensions");
        resolved_names resolved;
        TRY(claim(lister, &place, &group->joints[i], rules, &resolved));
        add_unit(rules, &resolved.all, 1);
    }
    return CUBE_OK;
}

static cube_status gather_rules(const cuboid_lister *lister, const model_entry *place,
                                const model_group *group, group_rules *rules)
{
    model_entry include_place = entry_field(place, "include");
    resolved_names include = {0};
    TRY(resolve_names(lister, &include_place, &group->include, &include));
    rules->included = include.all;
    model_entry mandatory_place = entry_field(place, "mandatory");
    resolved_names mandatory;
    TRY(claim(lister, &mandatory_place, &group->mandatory, rules, &mandatory));
    rules->mandatory = mandatory.all;
    TRY(add_hierarchies(lister, entry_field(place, "hierarchies"), group, rules));
    TRY(add_joints(lister, entry_field(place, "joint"), group, rules));
    for (size_t i = 0; i < group->include.count; i++)
        if (!(include.each[i] & rules->ruled))
            add_unit(rules, &include.each[i], 1);
    return CUBE_OK;
}

static cube_status add_cuboid(cuboid_lister *lister, dimension_set cuboid)
{
    if (cuboid)
        APPEND(lister->cuboids, lister->count, lister->arena, cuboid);
    return CUBE_OK;
}

/* Lists `cuboid`, and all that add up to `room` units to it from choice `first` on. It stops once the count
 * has passed `limit`. Each call lists a cuboid, so the work is bounded by that, however many the rules allow.
 */
static cube_status extend(cuboid_lister *lister, const group_rules *rules, dimension_set cuboid, size_t first,
                          size_t room, size_t limit)
{
    TRY(add_cuboid(lister, cuboid));
    for (size_t i = first; room && i < rules->choice_count && lister->count <= limit; i++) {
        const unit_choice *choice = &rules->choices[i];
        TRY(extend(lister, rules, cuboid | choice->dimensions, choice->next_unit, room - 1, limit));
    }
    return CUBE_OK;
}

static cube_status list_group(cuboid_lister *lister, model_entry place, const model_group *group)
{
    group_rules rules = {0};
    TRY(gather_rules(lister, &place, group, &rules));
    size_t limit = lister->count + MAX_GROUP_CUBOIDS;
    TRY(extend(lister, &rules, rules.mandatory, 0, group->max_dimensions, limit));
    if (lister->count > limit)
        return FAIL_IN(&place, lister->error,
                       "allows more than %d cuboids; split the group, or prune it with \"mandatory\", "
                       "\"hierarchies\", \"joint\" or \"max_dimensions\"",
                       MAX_GROUP_CUBOIDS);
    return CUBE_OK;
}

static cube_status list_all(cuboid_lister *lister)
{
    const cube_model *model = lister->model;
    model_entry root = {0}; /* these entries hold no JSON: they only give errors their paths */
    TRY(check_hierarchies(lister, entry_field(&root, "hierarchies")));
    model_entry groups = entry_field(&root, "aggregation_groups");
    for (size_t i = 0; i < model->group_count; i++)
        TRY(list_group(lister, entry_item(&groups, i), &model->groups[i]));
    model_entry cuboids = entry_field(&root, "cuboids");
    for (size_t i = 0; i < model->cuboid_count; i++) {
        model_entry place = entry_item(&cuboids, i);
        resolved_names resolved;
        TRY(resolve_names(lister, &place, &model->cuboids[i], &resolved));
        TRY(add_cuboid(lister, resolved.all));
    }
    return CUBE_OK;
}

static int compare_sets(const void *first, const void *second)
{
    dimension_set a = *(const dimension_set *)first;
    dimension_set b = *(const dimension_set *)second;
    return (a > b) - (a < b);
}

cube_status lattice_list_cuboids(const cube_model *model, dimension_resolver resolve, void *context,
                                 arena *arena, dimension_set **cuboids, size_t *count, cube_error *error)
{
    cuboid_lister lister = {
        .model = model, .resolve = resolve, .context = context, .arena = arena, .error = error};
    TRY(list_all(&lister));
    if (lister.count)
        qsort(lister.cuboids, lister.count, sizeof *lister.cuboids, compare_sets);
    size_t distinct = 0;
    for (size_t i = 0; i < lister.count; i++)
        if (distinct == 0 || lister.cuboids[i] != lister.cuboids[distinct - 1])
            lister.cuboids[distinct++] = lister.cuboids[i];
    *cuboids = lister.cuboids;
    *count = distinct;
    return CUBE_OK;
}
