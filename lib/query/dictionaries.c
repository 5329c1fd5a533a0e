#include "query/dictionaries.h"

#include "column/dictionary.h"
#include "column/runs.h"
#include "query/schema.h"

enum {
    HASHING_BYTES = 128, /* that dictionary_build takes for each value */
    ALWAYS_MERGED = 6    /* parts; among so few, merging is quicker than hashing and sorting */
};

uint64_t dictionary_stored_count(const segment *segment, uint32_t kind, size_t number)
{
    const list_entry *list = segment_find_list(segment, kind, (uint32_t)number);
    return list ? list->count : 1;
}

cube_status dictionary_read(workspace *work, const segment *segment, uint32_t kind, size_t number,
                            data_type type, const dictionary **read)
{
    const list_entry *list = segment_find_list(segment, kind, (uint32_t)number);
    if (!list)
        return dictionary_build(&(vector){0}, type, 0, true, work->arena, read, NULL);
    dictionary *made;
    uint8_t *nulls;
    ALLOCATE(made, work->arena, 1);
    ALLOCATE_ZEROED(nulls, work->arena, list->count);
    *made = (dictionary){.count = list->count, .sorted = true};
    TRY(segment_read_list(segment, list, work->arena, &made->values, work->error));
    nulls[0] = 1;
    made->values.nulls = nulls;
    *read = made;
    return CUBE_OK;
}

/* Does what dictionary_build would, but goes through sorted parts in order, as suits those that are spilled.
 */
static cube_status merge_parts(workspace *work, const vector *all, data_type type, const size_t *counts,
                               size_t count, const dictionary **merged, uint32_t *codes)
{
    size_t *ends;
    uint32_t *rows;
    dictionary *made;
    ALLOCATE(ends, work->arena, count);
    ALLOCATE(made, work->arena, 1);
    for (size_t i = 0, end = 0; i < count; i++)
        ends[i] = end += counts[i];
    TRY(runs_merge(work, &(sort_key){*all, type, .nulls_first = true}, 1, ends, count, &rows));
    *made = (dictionary){.count = 1, .sorted = true};
    for (size_t i = 0; i < ends[count - 1]; i++) {
        uint32_t row = rows[i];
        bool is_null = i < count; /* each part has one */
        if (!is_null && (i == count || vector_compare(type, all, rows[made->count - 1], all, row) != 0))
            rows[made->count++] = row;
        codes[row] = (uint32_t)made->count - 1;
    }
    *merged = made;
    return vector_gather(all, rows, made->count, work->arena, &made->values);
}

/* The segments' own dictionaries are read into `scratch`. */
static cube_status unite(workspace *work, arena *scratch, const segment *segments, size_t count,
                         const uint32_t id[2], data_type type, shared_dictionary *shared)
{
    vector *parts;
    size_t *counts;
    ALLOCATE(parts, scratch, count);
    ALLOCATE(counts, scratch, count);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const dictionary *own;
        TRY(dictionary_read(&(workspace){scratch, .error = work->error}, &segments[i], id[0], id[1], type,
                            &own));
        parts[i] = own->values;
        total += counts[i] = own->count;
    }
    vector all;
    uint32_t *codes;
    const dictionary *united;
    dictionary *kept;
    ALLOCATE(codes, work->arena, total);
    ALLOCATE(kept, work->arena, 1);
    TRY(vector_concatenate(type, parts, counts, count, false, scratch, &all));
    if (count == 0 || (count > ALWAYS_MERGED && memory_has_room(scratch->budget, total * HASHING_BYTES)))
        TRY(dictionary_build(&all, type, total, true, scratch, &united, codes));
    else
        TRY(merge_parts(&(workspace){scratch, work->runtime, .error = work->error}, &all, type, counts, count,
                        &united, codes));
    *kept = *united;
    if (type.kind == CUBE_TEXT)
        TRY(vector_keep_texts(&kept->values, kept->count, scratch, work->arena));
    TRY(vector_copy(&kept->values, kept->count, work->arena, &kept->values));
    shared->dictionary = kept;
    for (size_t i = 0; i < count; codes += counts[i++])
        if (counts[i] < kept->count)
            TRY(code_map_make(codes, counts[i], work->arena, &shared->maps[i]));
    return CUBE_OK;
}

cube_status dictionary_share(workspace *work, const segment *segments, size_t count, uint32_t kind,
                             size_t number, data_type type, const shared_dictionary **made)
{
    shared_dictionary *shared;
    ALLOCATE(shared, work->arena, 1);
    ALLOCATE_ZEROED(shared->maps, work->arena, count);
    *made = shared;
    if (count == 1)
        return dictionary_read(work, segments, kind, number, type, &shared->dictionary);
    arena scratch = {.budget = work->arena->budget};
    cube_status status =
        unite(work, &scratch, segments, count, (uint32_t[]){kind, (uint32_t)number}, type, shared);
    arena_free(&scratch);
    return status;
}

cube_status derivation_read(workspace *work, const segment *segment, const list_entry *list,
                            const code_map *then, const code_map **map)
{
    vector derived;
    uint32_t *codes;
    TRY(segment_read_list(segment, list, work->arena, &derived, work->error));
    ALLOCATE(codes, work->arena, list->count);
    uint64_t limit = dictionary_stored_count(segment, LIST_OF_DIMENSION, list->id[1]);
    for (size_t i = 0; i < list->count; i++) {
        if ((uint64_t)derived.words[i] >= limit)
            return segment_damaged(&segment->file, "a list has a code that its dictionary lacks",
                                   work->error);
        codes[i] = then ? then->codes[derived.words[i]] : (uint32_t)derived.words[i];
    }
    return code_map_make(codes, list->count, work->arena, map);
}
