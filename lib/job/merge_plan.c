#include "job/merge_plan.h"

#include "job/sizes.h"

#include <stdlib.h>

enum {
    /* Four of one size make one of the next, so a row is rewritten once each time that the rows grow
     * fourfold, and at most three are left of each size. */
    MERGED_AT_ONCE = 4,
    SIZES = 32,
    MANY_SEGMENTS = 16,
    MOST_LOOSE = 14,
    TINY_ROWS = 64 << 10
};

static int compare_ranges(const catalog_file *a, const catalog_file *b)
{
    if (a->has_range != b->has_range)
        return a->has_range ? -1 : 1;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static int compare_groups(const void *a, const void *b)
{
    const rewrite *left = a;
    const rewrite *right = b;
    int order = compare_ranges(&left->record, &right->record);
    return order ? order
                 : (left->record.position > right->record.position) -
                       (left->record.position < right->record.position);
}

#define EACH_GROUP(group, plan)                                                                   \
    for (rewrite * (group) = (plan)->groups; (group) < (plan)->groups + (plan)->count; (group)++) \
        if ((group)->members.count)

/* Whether it lies across the range of a segment that was there first, as far as can be told. */
static bool yields_to(const catalog_file *own, const catalog_file *other)
{
    bool overlaps = own->has_range && other->has_range && other->start < own->end && own->start < other->end;
    bool is_within = other->start <= own->start && own->end <= other->end;
    return overlaps && compare_ranges(own, other) != 0 &&
           (own->loose ? !other->loose || other->rows > own->rows : is_within && !other->loose);
}

/* Late rows, adjustments and refreshes of merged periods would pull the thresholds' ranges out of line. */
static void find_late(merge_plan *plan)
{
    for (rewrite *group = plan->groups; group < plan->groups + plan->count; group++) {
        for (rewrite *other = group + 1; other < plan->groups + plan->count && other->record.has_range &&
                                         other->record.start < group->record.end;
             other++) {
            group->is_late |= yields_to(&group->record, &other->record);
            other->is_late |= yields_to(&other->record, &group->record);
        }
    }
}

cube_status merge_plan_start(merge_plan *plan)
{
    const segment_list *segments = &plan->draft->segments;
    for (size_t i = 0; i < segments->count; i++) {
        draft_segment *segment = segments->items[i];
        if (segment->is_gone)
            continue;
        const catalog_file *own = &segment->record;
        rewrite group = {.record = {.has_range = own->has_range,
                                    .start = own->start,
                                    .end = own->end,
                                    .rows = live_rows(segment),
                                    .loose = own->loose,
                                    .position = (int64_t)i},
                         .dictionary_bytes = sizes_dictionary_bytes(segment->file)};
        APPEND(group.members.items, group.members.count, plan->arena, segment);
        APPEND(plan->groups, plan->count, plan->arena, group);
    }
    if (plan->count)
        qsort(plan->groups, plan->count, sizeof *plan->groups, compare_groups);
    if (plan->draft->model->merge.threshold_count)
        find_late(plan);
    return CUBE_OK;
}

/* Adds a group to `*run`, which starts no later. If that is NULL or would grow too large, the group becomes
 * the run. */
static cube_status join(merge_plan *plan, rewrite **run, rewrite *group)
{
    rewrite *to = *run;
    size_t limit = plan->arena->budget->limit;
    if (!to || to->record.has_range != group->record.has_range ||
        to->record.rows + group->record.rows > plan->most_rows ||
        (limit && to->dictionary_bytes + group->dictionary_bytes > limit)) {
        *run = group;
        return CUBE_OK;
    }
    for (size_t i = 0; i < group->members.count; i++)
        APPEND(to->members.items, to->members.count, plan->arena, group->members.items[i]);
    to->record.rows += group->record.rows;
    to->dictionary_bytes += group->dictionary_bytes;
    to->record.end = MAX(to->record.end, group->record.end);
    to->record.loose = to->record.loose == group->record.loose ? to->record.loose : LOOSE_LOAD;
    to->is_needed = true;
    group->members.count = 0;
    return CUBE_OK;
}

cube_status merge_plan_range(merge_plan *plan, partition_range range)
{
    const cube_model *model = plan->draft->model;
    bool keeps_periods =
        model->keep == KEEP_AGGREGATES && model->retention.count; /* so that each can expire */
    rewrite *run = NULL;
    EACH_GROUP (group, plan) {
        run = run && keeps_periods && compare_ranges(&run->record, &group->record) != 0 ? NULL : run;
        if (partition_range_overlap(&plan->draft->now.rules.partitioning, range, &group->record) !=
            OVERLAP_ALL)
            continue;
        const draft_segment *segment = group->members.items[0];
        group->is_needed =
            segment->record.dead_count || (segment->record.loose && !segment->file->cuboid_count);
        group->record.loose = NOT_LOOSE;
        TRY(join(plan, &run, group));
    }
    return CUBE_OK;
}

cube_status merge_plan_pieces(merge_plan *plan, bool lack_cuboids)
{
    rewrite *run = NULL;
    EACH_GROUP (group, plan) {
        if (!group->members.items[0]->is_loaded)
            continue;
        group->is_needed |= lack_cuboids;
        run = run && compare_ranges(&run->record, &group->record) == 0 ? run : NULL;
        TRY(join(plan, &run, group));
    }
    return CUBE_OK;
}

static bool spans(const rewrite *group, model_length length)
{
    return group->record.end >= partition_shift(group->record.start, length, 1);
}

/* A run starts at a segment, and takes in those that start within the threshold. It is merged once it reaches
 * the threshold's end, or once settled data lies past that, and then spans the threshold, so it is merged
 * only once. */
static cube_status merge_run(merge_plan *plan, rewrite *first, model_length threshold, int64_t settled)
{
    int64_t limit = partition_shift(first->record.start, threshold, 1);
    int64_t end = first->record.end;
    rewrite *last = first;
    if (limit > settled)
        return CUBE_OK;
    for (rewrite *group = first + 1;
         group < plan->groups + plan->count && group->record.has_range && group->record.start < limit;
         group++) {
        if (!group->members.count || group->is_late || spans(group, threshold))
            continue;
        end = MAX(end, group->record.end);
        last = group;
    }
    if (last == first || end > settled)
        return CUBE_OK;
    rewrite *run = first;
    for (rewrite *group = first + 1; group <= last; group++)
        if (group->members.count && !group->is_late && !spans(group, threshold))
            TRY(join(plan, &run, group));
    if (first->members.count > 1 && run == first) {
        first->record.end = MAX(end, limit);
        first->record.loose = NOT_LOOSE;
    }
    return CUBE_OK;
}

cube_status merge_plan_thresholds(merge_plan *plan)
{
    const model_merge *merge = &plan->draft->model->merge;
    int64_t newest = INT64_MIN;
    if (merge->threshold_count == 0)
        return CUBE_OK;
    EACH_GROUP (group, plan)
        newest = group->record.has_range ? MAX(newest, group->record.end) : newest;
    int64_t settled = newest == INT64_MIN ? newest : partition_shift(newest, merge->volatile_length, -1);
    for (size_t i = 0; i < merge->threshold_count; i++)
        EACH_GROUP (group, plan)
            if (group->record.has_range && !group->is_late && !spans(group, merge->thresholds[i]))
                TRY(merge_run(plan, group, merge->thresholds[i], settled));
    return CUBE_OK;
}

static unsigned size_of(const rewrite *group)
{
    return (bit_width(group->record.rows) - 1) / 2;
}

/* The list is in the order of the ranges. */
static cube_status join_all(merge_plan *plan, rewrite **groups, size_t count)
{
    rewrite *run = NULL;
    for (size_t i = 0; i < count; i++) {
        TRY(join(plan, &run, groups[i]));
        if (run->members.count > 1 && !run->record.loose)
            run->record.loose = LOOSE_LOAD;
    }
    return CUBE_OK;
}

static size_t list_sizes(rewrite *const *groups, size_t count, unsigned smallest, unsigned largest,
                         rewrite **listed)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (groups[i]->members.count && size_of(groups[i]) >= smallest && size_of(groups[i]) <= largest)
            listed[found++] = groups[i];
    return found;
}

static cube_status merge_by_size(merge_plan *plan, rewrite *const *groups, size_t count)
{
    rewrite **listed;
    if (count < MERGED_AT_ONCE)
        return CUBE_OK;
    ALLOCATE(listed, plan->arena, count);
    for (unsigned size = 0; size < SIZES; size++) {
        size_t found = list_sizes(groups, count, size, size, listed);
        if (found >= MERGED_AT_ONCE)
            TRY(join_all(plan, listed, found));
    }
    /* Loads of very different sizes can leave three of too many. */
    for (unsigned size = 0; size < SIZES && list_sizes(groups, count, 0, SIZES, listed) > MOST_LOOSE;
         size++) {
        size_t found = list_sizes(groups, count, 0, size, listed);
        if (found >= MERGED_AT_ONCE)
            TRY(join_all(plan, listed, found));
    }
    return CUBE_OK;
}

/* Where ranges are kept, only late segments and those of one range are merged with each other. */
cube_status merge_plan_small(merge_plan *plan, bool only_adjustments)
{
    bool keeps_ranges = draft_keeps_ranges(plan->draft);
    size_t count = 0;
    EACH_GROUP (group, plan)
        count++;
    rewrite **alike;
    rewrite **late;
    size_t alike_count = 0;
    size_t late_count = 0;
    ALLOCATE(alike, plan->arena, count);
    ALLOCATE(late, plan->arena, count);
    EACH_GROUP (group, plan) {
        const catalog_file *record = &group->record;
        bool is_tiny = count > MANY_SEGMENTS && record->rows < TINY_ROWS;
        bool is_wanted = only_adjustments ? record->loose == LOOSE_ADJUSTMENTS : record->loose || is_tiny;
        if (!is_wanted || record->rows > plan->most_rows / MERGED_AT_ONCE)
            continue;
        if (group->is_late) {
            late[late_count++] = group;
            continue;
        }
        if (alike_count && (keeps_ranges ? compare_ranges(&alike[0]->record, record) != 0
                                         : alike[0]->record.has_range != record->has_range)) {
            TRY(merge_by_size(plan, alike, alike_count));
            alike_count = 0;
        }
        alike[alike_count++] = group;
    }
    TRY(merge_by_size(plan, alike, alike_count));
    return merge_by_size(plan, late, late_count);
}

void merge_plan_dead(merge_plan *plan, uint64_t fewest, uint64_t share)
{
    EACH_GROUP (group, plan) {
        const catalog_file *record = &group->members.items[0]->record;
        group->is_needed |= record->dead_count >= MAX(fewest, record->rows / share);
    }
}

void merge_plan_finish(merge_plan *plan)
{
    size_t count = 0;
    EACH_GROUP (group, plan)
        if (group->is_needed)
            plan->groups[count++] = *group;
    plan->count = count;
}
