#include "exec/grouping.h"

#include "kernel/sort.h"

cube_status grouping_push(const grouping *grouping, const int64_t *words, size_t word_step, size_t group_step,
                          size_t count, cursor *cursor)
{
    for (size_t first = 0; first < count && cursor->blocks_left; first += BATCH_ROWS) {
        size_t rows = MIN(count - first, BATCH_ROWS);
        const int64_t **columns;
        ALLOCATE(columns, &cursor->scratch, grouping_words(grouping));
        for (size_t w = 0; w < grouping_words(grouping); w++) {
            columns[w] = words + w * word_step + first * group_step;
            if (group_step > 1) {
                int64_t *gathered;
                ALLOCATE(gathered, &cursor->scratch, rows);
                kernels()->gather_strided(columns[w], group_step, rows, gathered);
                columns[w] = gathered;
            }
        }
        TRY(cursor_push(cursor, &(group_block){grouping, columns}, rows, 0));
    }
    return CUBE_OK;
}

cube_status grouping_keys(const grouping *grouping, cursor *cursor, bool as_halves, key_values **keys)
{
    ALLOCATE(*keys, &cursor->scratch, grouping->layout.count);
    for (size_t i = 0; i < grouping->layout.count; i++) {
        const key_part *part = &grouping->layout.parts[i];
        const expr *output = cursor->pipeline->outputs[i];
        key_values *key = &(*keys)[i];
        *key = (key_values){.halves =
                                as_halves && part->form == KEY_RANGE ? cursor_halves(cursor, output) : NULL};
        if (!key->halves)
            TRY((part->facts.dictionary ? expr_evaluate_coded : expr_evaluate)(output, &cursor->evaluator,
                                                                               &key->vector));
    }
    return CUBE_OK;
}

cube_status groups_rank(const grouping *grouping, const int64_t *const *keys, size_t count, arena *arena,
                        ranked_groups *groups)
{
    size_t key_words = grouping->layout.words;
    if (count >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    ALLOCATE(groups->ranks, arena, count);
    struct arena scratch = {.budget = arena->budget};
    cube_status status = rank_keys(keys, key_words, count, &scratch, groups->ranks, &groups->count);
    arena_free(&scratch);
    TRY(status);
    /* An odd number of cache lines keeps the lanes of a group out of each other's cache sets. */
    groups->step = round_up(groups->count, PACK_LANES) | PACK_LANES;
    ALLOCATE(groups->words, arena, groups->step * grouping_words(grouping));
    memset(groups->words + key_words * groups->step, 0,
           grouping->lanes->count * groups->step * sizeof(int64_t));
    for (size_t w = 0; w < key_words; w++)
        kernels()->scatter(keys[w], groups->ranks, count, groups->words + w * groups->step);
    return CUBE_OK;
}
