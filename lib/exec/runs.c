/* The input is sorted by its leading keys, so each morsel holds whole groups. It is read twice, first for its
 * keys and then for its lanes, which costs nothing more: each reading unpacks only its own columns. */
#include "exec/grouping.h"

typedef struct run_work {
    const grouping *grouping;
    arena arena;
    size_t rows;
    size_t room;
    int64_t **keys;
    const int64_t **words; /* of one batch */
    ranked_groups groups;
} run_work;

static cube_status make_room(run_work *work, size_t more)
{
    if (work->rows + more <= work->room)
        return CUBE_OK;
    work->room = MAX(4 * work->room, 16 * BATCH_ROWS);
    for (size_t w = 0; w < work->grouping->layout.words; w++) {
        const int64_t *old = work->keys[w];
        ALLOCATE(work->keys[w], &work->arena, work->room);
        if (work->rows)
            memcpy(work->keys[w], old, work->rows * sizeof *old);
    }
    return CUBE_OK;
}

static cube_status gather_keys(void *context, cursor *cursor)
{
    run_work *work = context;
    const key_layout *layout = &work->grouping->layout;
    size_t count = cursor->evaluator.count;
    key_values *keys;
    const uint8_t *misfits;
    TRY(grouping_keys(work->grouping, cursor, false, &keys));
    TRY(key_layout_pack(layout, keys, count, &cursor->scratch, work->words, &misfits));
    TRY(make_room(work, count));
    for (size_t w = 0; w < layout->words; w++)
        memcpy(work->keys[w] + work->rows, work->words[w], count * sizeof(int64_t));
    work->rows += count;
    return CUBE_OK;
}

static cube_status update_groups(void *context, cursor *cursor)
{
    run_work *work = context;
    const grouping *grouping = work->grouping;
    ranked_groups *groups = &work->groups;
    bool fits;
    TRY(lanes_evaluate(grouping->lanes, 0, cursor, 0, work->words, NULL, &fits));
    lanes_update(grouping->lanes, groups->words + grouping->layout.words * groups->step, groups->step,
                 &(lane_batch){work->words, groups->ranks + work->rows, .count = cursor->evaluator.count});
    work->rows += cursor->evaluator.count;
    return CUBE_OK;
}

static cube_status group_morsel(run_work *work, size_t morsel, cursor *cursor)
{
    const grouping *grouping = work->grouping;
    const pipeline *input = grouping->aggregation->inputs;
    ALLOCATE_ZEROED(work->keys, &work->arena, grouping->layout.words);
    ALLOCATE(work->words, &work->arena, grouping_words(grouping));
    TRY(pipeline_run_morsel(cursor->runtime, input, morsel, gather_keys, work, cursor->evaluator.error));
    if (work->rows == 0)
        return CUBE_OK;
    TRY(groups_rank(grouping, (const int64_t *const *)work->keys, work->rows, &work->arena, &work->groups));
    work->rows = 0;
    TRY(pipeline_run_morsel(cursor->runtime, input, morsel, update_groups, work, cursor->evaluator.error));
    return grouping_push(grouping, work->groups.words, work->groups.step, 1, work->groups.count, cursor);
}

static cube_status read_groups(const grouping *grouping, size_t morsel, cursor *cursor)
{
    run_work work = {grouping, .arena.budget = cursor->scratch.budget};
    cube_status status = group_morsel(&work, morsel, cursor);
    arena_free(&work.arena);
    return status;
}

static cube_status finish(grouping *grouping, workspace *work)
{
    (void)work;
    grouping->morsel_count = grouping->aggregation->inputs->scan->morsel_count;
    grouping->most_groups = grouping->aggregation->inputs->scan->rows;
    return CUBE_OK;
}

static cube_status start(grouping *grouping, workspace *work)
{
    return lanes_lay_out(work, grouping->lanes);
}

const strategy runs_strategy = {"runs", NULL, finish, read_groups, start};
