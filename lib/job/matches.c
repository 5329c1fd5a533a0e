#include "job/matches.h"

#include "build/keys.h"

static cube_status pick_live(workspace *work, draft *draft, draft_segment *segment, const int64_t *words,
                             size_t count, picked_rows *pick)
{
    const uint8_t *dead = NULL;
    TRY(keys_find(work, segment->file, words, count, pick));
    if (pick->count)
        TRY(draft_dead_flags(draft, segment, &dead));
    uint32_t *rows = (uint32_t *)pick->rows;
    size_t live = 0;
    for (size_t i = 0; i < pick->count; i++)
        if (!dead || !bit_is_set(dead, rows[i]))
            rows[live++] = rows[i];
    pick->count = live;
    return CUBE_OK;
}

cube_status key_matches_find(workspace *work, draft *draft, segment_list segments, const vector *keys,
                             size_t count, const key_index *index, key_matches *matches)
{
    const row_rules *rules = &draft->now.rules;
    const int64_t *words;
    TRY(keys_to_words(work, keys, rules->key_types, rules->key_count, count, &words));
    ALLOCATE(matches->picks, work->arena, segments.count);
    ALLOCATE(matches->owners, work->arena, segments.count);
    matches->pick_count = 0;
    for (size_t i = 0; i < segments.count; i++) {
        picked_rows *pick = &matches->picks[matches->pick_count];
        if (segments.items[i]->is_gone)
            continue;
        TRY(runtime_check(work->runtime, work->error));
        TRY(pick_live(work, draft, segments.items[i], words, count, pick));
        if (pick->count)
            matches->owners[matches->pick_count++] = segments.items[i];
    }

    fact_reader *reader = &matches->reader;
    vector stored[MAX_KEY_COLUMNS];
    TRY(fact_reader_pick(reader, work, draft, matches->picks, matches->pick_count));
    for (size_t i = 0; i < rules->key_count; i++)
        TRY(fact_reader_evaluate(reader, rules->star->columns[rules->keys[i]].meaning, &stored[i]));
    if (!index)
        TRY(key_index_build(keys, rules->key_types, rules->key_count, matches->pick_count ? count : 0,
                            work->arena, &index));
    return key_index_find_all(index, stored, reader->picked.rows, work->arena, &matches->sought);
}

cube_status key_matches_narrow(workspace *work, const key_matches *all, key_matches *rest)
{
    const uint32_t *sought = all->sought;
    uint32_t *rows;
    size_t count = 0;
    *rest = (key_matches){.owners = all->owners, .pick_count = all->pick_count};
    ALLOCATE(rest->picks, work->arena, all->pick_count);
    ALLOCATE(rest->sought, work->arena, all->reader.picked.rows);
    ALLOCATE(rows, work->arena, all->reader.picked.rows);
    for (size_t i = 0; i < all->pick_count; sought += all->picks[i++].count) {
        size_t first = count;
        for (size_t place = 0; place < all->picks[i].count; place++) {
            if (!sought[place])
                continue;
            rest->sought[count] = sought[place];
            rows[count++] = all->picks[i].rows[place];
        }
        rest->picks[i] = (picked_rows){all->picks[i].file, rows + first, count - first};
    }
    return fact_reader_pick(&rest->reader, work, all->reader.draft, rest->picks, rest->pick_count);
}

cube_status key_matches_kill(workspace *work, const key_matches *matches, uint64_t *old_rows)
{
    key_matches dying;
    TRY(key_matches_narrow(work, matches, &dying));
    *old_rows = 0;
    for (size_t i = 0; i < dying.pick_count; i++) {
        TRY(draft_kill_rows(dying.reader.draft, dying.owners[i], dying.picks[i].rows, dying.picks[i].count));
        *old_rows += dying.owners[i]->is_loaded ? 0 : dying.picks[i].count;
    }
    return CUBE_OK;
}
