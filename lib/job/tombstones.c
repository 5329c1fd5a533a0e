#include "job/tombstones.h"

#include "base/file.h"
#include "build/keys.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "job/facts.h"
#include "job/input.h"

static const field digest_field = {"digest", {.kind = CUBE_INT}};

cube_status tombstones_list(workspace *work, draft *draft, draft_segment *segment, const expr *condition,
                            digest_list *list)
{
    fact_reader reader;
    const expr *digest;
    pipeline rows;
    frame digests;
    TRY(fact_reader_scan(&reader, work, draft, &draft->now, (segment_list){&segment, 1}));
    TRY(lower(&reader.stored.lowering, condition, &condition));
    TRY(fact_reader_hidden(&reader, HIDDEN_DIGEST, &digest));
    TRY(fact_reader_open(&reader, &(expr_list){&condition, 1}, &digest, 1, &rows));
    TRY(collect_frame(work, &rows, false, &digests));
    TRY(vector_decode(digests.columns, digests.rows, work->arena));
    for (size_t i = 0; i < digests.rows; i++)
        APPEND(list->items, list->count, &draft->arena, (uint64_t)digests.columns->words[i]);
    return CUBE_OK;
}

static cube_status read_digests(workspace *work, picked_rows rows, frame *found)
{
    found->rows = rows.count;
    return picked_rows_read(work, &rows, 1, 0, digest_field.type, found->columns);
}

cube_status tombstones_add(workspace *work, draft *draft, digest_list list)
{
    table_fields fields = {&digest_field, 1};
    frame parts[] = {{&(vector){.words = (const int64_t *)list.items}, list.count},
                     {.columns = &(vector){0}}};
    frame all;
    scan *scan;
    row_input input = {0};
    if (list.count == 0)
        return CUBE_OK;
    if (draft->tombstones.rows)
        TRY(read_digests(work, (picked_rows){draft->before->tombstones, .count = draft->tombstones.rows},
                         &parts[1]));
    TRY(frames_concatenate(work->arena, fields, parts, 1 + (parts[1].rows > 0), &all));
    TRY(frame_scan_fields(work, &all, fields, &scan));
    TRY(pipeline_open_whole(work, scan, &input.rows));
    input.keys = (expr_list){input.rows.outputs, 1};
    draft->tombstones = (catalog_file){catalog_writer_new_path(draft->writer), .table = TOMBSTONES_TABLE};
    TRY_MEMORY(draft->tombstones.path);
    TRY(store_rows_alone(work, &input, 0, &draft->tombstones));
    return file_sync(draft->tombstones.path, work->error);
}

cube_status tombstones_clear_flags(workspace *work, const draft *draft, const uint64_t *digests, size_t count,
                                   uint8_t *flags)
{
    vector sought = {.words = (const int64_t *)digests};
    frame found = {.columns = &(vector){0}};
    const int64_t *words;
    picked_rows near;
    const key_index *index;
    uint32_t *places;
    TRY(keys_to_words(work, &sought, &digest_field.type, 1, count, &words));
    TRY(keys_find(work, draft->before->tombstones, words, count, &near));
    TRY(read_digests(work, near, &found));
    TRY(key_index_build(found.columns, &digest_field.type, 1, found.rows, work->arena, &index));
    TRY(key_index_find_all(index, &sought, count, work->arena, &places));
    for (size_t i = 0; i < count; i++)
        flags[i] &= !places[i];
    return CUBE_OK;
}
