#include "job/files.h"

#include "source/text_file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define FILES_MEMO "files"
#define DELETION_MEMO "deletion"

struct file_verdict {
    known_text text;
    size_t loaded;     /* how much of its start is known, and was loaded whole */
    bool is_partial;   /* some of the rest may have been loaded too */
    bool is_rewritten; /* rows that were loaded have changed */
    bool goes_on;      /* the row that was loaded last does, as it was only half written */
    bool is_read_again;
};

static json_t *texts_to_json(const known_text *texts, size_t count)
{
    json_t *list = json_array();
    for (const known_text *text = texts; text < texts + count; text++) {
        json_t *entry = json_with(json_array(), NULL, json_integer((json_int_t)text->length));
        entry = json_with(entry, NULL, json_integer((json_int_t)text->hash));
        entry = json_with(entry, NULL, json_integer((json_int_t)text->name));
        list = json_with(list, NULL, json_with(entry, NULL, json_boolean(text->is_partial)));
    }
    return list;
}

static cube_status texts_from_json(const json_t *list, arena *arena, known_text **texts, size_t *count)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        APPEND(*texts, *count, arena,
               (known_text){(uint64_t)json_integer_value(json_array_get(entry, 0)),
                            (uint64_t)json_integer_value(json_array_get(entry, 1)),
                            (uint64_t)json_integer_value(json_array_get(entry, 2)),
                            .is_partial = json_is_true(json_array_get(entry, 3))});
    }
    return CUBE_OK;
}

json_t *followed_files_to_json(const followed_files *files)
{
    return texts_to_json(files->seen, files->seen_count);
}

cube_status followed_files_from_json(followed_files *files, const json_t *seen)
{
    return texts_from_json(seen, &files->draft->arena, &files->seen, &files->seen_count);
}

/* Every first load writes the memo, so only a cube from before there was one lacks it. */
static cube_status read_known(followed_files *files, bool *is_complete, cube_error *error)
{
    const char *memo;
    json_t *list;
    files->known = NULL;
    files->known_count = 0;
    TRY(draft_read_memo(files->draft, FILES_MEMO, &memo, error));
    *is_complete = memo || files->draft->forgets_memos;
    if (!memo)
        return CUBE_OK;
    TRY(json_from_text((span){memo, strlen(memo)}, &list, NULL));
    cube_status status = texts_from_json(list, &files->draft->arena, &files->known, &files->known_count);
    json_decref(list);
    return status;
}

static size_t place_of(const followed_files *files, const known_text *text)
{
    size_t low = 0;
    for (size_t high = files->known_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const known_text *other = &files->known[middle];
        if (other->length < text->length || (other->length == text->length && other->hash < text->hash))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static known_text *find_known(const followed_files *files, const known_text *text)
{
    size_t place = place_of(files, text);
    known_text *found = place < files->known_count ? &files->known[place] : NULL;
    return found && found->length == text->length && found->hash == text->hash ? found : NULL;
}

static cube_status add_known(followed_files *files, known_text text)
{
    size_t place = place_of(files, &text);
    APPEND(files->known, files->known_count, &files->draft->arena, text);
    memmove(files->known + place + 1, files->known + place, (files->known_count - 1 - place) * sizeof text);
    files->known[place] = text;
    return CUBE_OK;
}

static bool is_line_end(char letter)
{
    return letter == '\n' || letter == '\r';
}

/* A last row that had no line end, and now goes on, has changed. */
static cube_status find_known_starts(followed_files *files, const text_file *text, file_verdict *verdict,
                                     cube_error *error)
{
    known_text *whole = find_known(files, &verdict->text);
    if (whole && !whole->is_partial) {
        whole->is_found = true;
        verdict->loaded = text->length;
        verdict->is_partial = verdict->goes_on = false;
        return CUBE_OK;
    }
    XXH3_state_t state;
    size_t hashed = 0;
    XXH3_INITSTATE(&state);
    (void)XXH3_64bits_reset(&state);
    for (known_text *known = files->known;
         known < files->known + files->known_count && known->length <= text->length; known++) {
        TRY(text_file_digest(text, hashed, known->length, &state, error));
        hashed = known->length;
        if (!hashed || XXH3_64bits_digest(&state) != known->hash)
            continue;
        char around[2] = {'\n', '\n'};
        if (hashed < text->length)
            TRY(text_file_read(text, hashed - 1, sizeof around, around, error));
        bool ends_a_row = is_line_end(around[0]) || is_line_end(around[1]);
        known->is_found = true;
        verdict->is_partial = known->is_partial;
        verdict->goes_on = !ends_a_row;
        verdict->loaded = known->is_partial || !ends_a_row ? verdict->loaded : hashed;
        if (known->name)
            APPEND(files->seen, files->seen_count, &files->draft->arena,
                   (known_text){known->length, known->hash, 0, .is_partial = known->is_partial});
    }
    return CUBE_OK;
}

/* Whether the text that its path last had is in no file now. */
static bool has_lost_text(const followed_files *files, const file_verdict *verdict)
{
    for (size_t i = 0; i < files->known_count; i++)
        if (files->known[i].name == verdict->text.name && files->known[i].length && !files->known[i].is_found)
            return true;
    return false;
}

static int compare_lengths(const void *a, const void *b)
{
    const file_verdict *left = *(const file_verdict *const *)a;
    const file_verdict *right = *(const file_verdict *const *)b;
    return left->text.length != right->text.length ? (left->text.length < right->text.length ? -1 : 1)
                                                   : (left > right) - (left < right);
}

/* Short files go first, and are known to the longer ones, as if each had an update of its own. */
static cube_status judge_files(followed_files *files, const source_file *chosen, cube_error *error)
{
    /* Facts that were all handed over as tables may have come from any of the files. */
    const draft *draft = files->draft;
    bool may_hold_any =
        files->known_count == 0 && draft->segments.count && draft->model->keep != KEEP_AGGREGATES;
    file_verdict **order;
    ALLOCATE(order, &files->draft->arena, files->file_count);
    for (size_t i = 0; i < files->file_count; i++) {
        order[i] = &files->verdicts[i];
        TRY(find_known_starts(files, chosen[i].text, order[i], error));
    }
    qsort(order, files->file_count, sizeof(file_verdict *), compare_lengths);
    for (size_t i = 0; i < files->file_count; i++) {
        file_verdict *verdict = order[i];
        if (verdict->loaded == verdict->text.length)
            continue;
        verdict->is_rewritten = has_lost_text(files, verdict);
        if (!verdict->is_rewritten)
            TRY(find_known_starts(files, chosen[verdict - files->verdicts].text, verdict, error));
        verdict->is_rewritten |= verdict->goes_on;
        verdict->is_partial |= may_hold_any;
        if (!verdict->is_rewritten && !verdict->is_partial && !find_known(files, &verdict->text))
            TRY(add_known(files, (known_text){verdict->text.length, verdict->text.hash, .is_found = true}));
    }
    return CUBE_OK;
}

cube_status followed_files_note_deletion(draft *draft)
{
    return draft_set_memo(draft, DELETION_MEMO, "yes");
}

/* Whether a file that gave rows is gone, and not just renamed or rewritten. */
static bool has_lost_file(const followed_files *files)
{
    for (const known_text *known = files->known; known < files->known + files->known_count; known++) {
        bool is_lost = known->name && known->length && !known->is_found;
        for (size_t i = 0; is_lost && i < files->file_count; i++)
            is_lost = files->verdicts[i].text.name != known->name;
        if (is_lost)
            return true;
    }
    return false;
}

/* Without a key, the rows that a refresh left out are those that the files have more often than the cube.
 * That takes every file, since one row can be in several. */
static cube_status compare_all_rows(followed_files *files, const source_file *chosen, cube_error *error)
{
    const char *deletion;
    TRY(draft_read_memo(files->draft, DELETION_MEMO, &deletion, error));
    files->rereads_all = true;
    bool lacks_file = has_lost_file(files);
    for (size_t i = 0; i < files->file_count; i++) {
        if (deletion && files->verdicts[i].is_partial)
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "%s may have been loaded in part, and update cannot tell its other rows from deleted "
                        "ones; refresh the whole cube, or build it again",
                        chosen[i].path);
        if (lacks_file && files->verdicts[i].is_partial)
            return FAIL(
                error, CUBE_ERROR_SOURCE,
                "%s was loaded in part by a refresh, and update cannot tell its other rows from those of "
                "files that are gone; put those back, refresh the whole cube, or build it again",
                chosen[i].path);
        if (files->verdicts[i].is_rewritten)
            TRY_MEMORY(files->doubted = arena_format(&files->draft->arena, "%s", chosen[i].path));
    }
    return CUBE_OK;
}

cube_status followed_files_check_unmatched(const followed_files *files, size_t unmatched, cube_error *error)
{
    if (!files->doubted || unmatched == 0)
        return CUBE_OK;
    return FAIL(
        error, CUBE_ERROR_SOURCE,
        "%s was rewritten, and %zu of the stored rows are in no file now, so update cannot tell which "
        "rows are new; refresh the whole cube, or build it again",
        files->doubted, unmatched);
}

static cube_status choose_for_update(followed_files *files, source_file *chosen, cube_error *error)
{
    const cube_model *model = files->draft->model;
    bool is_complete;
    TRY(read_known(files, &is_complete, error));
    if (!is_complete)
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "the cube \"%s\" was built before cubes knew their files, so update cannot tell what is "
                    "new; build it once more",
                    model->name);
    TRY(judge_files(files, chosen, error));
    for (size_t i = 0; i < files->file_count; i++)
        files->has_partial |= files->verdicts[i].is_partial && !(files->verdicts[i].is_rewritten &&
                                                                 model->watermark.text && !model->key.count);
    if (files->has_partial && !model->key.count)
        TRY(compare_all_rows(files, chosen, error));
    for (size_t i = 0; i < files->file_count; i++) {
        file_verdict *verdict = &files->verdicts[i];
        if (verdict->is_rewritten && !model->key.count &&
            (verdict->goes_on || !(model->watermark.text || files->has_partial)))
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "%s %s, so update cannot tell which rows are new; give the fact a %s\"key\", or "
                        "build the cube again",
                        chosen[i].path,
                        verdict->goes_on ? "was loaded while its last row was half written"
                                         : "was rewritten since it was loaded",
                        model->watermark.text || verdict->goes_on ? "" : "\"watermark\" or a ");
        verdict->is_read_again = verdict->is_rewritten || verdict->is_partial;
        files->reads_again |= verdict->is_read_again || files->rereads_all;
        chosen[i].start = verdict->loaded;
        chosen[i].end = verdict->is_read_again || verdict->loaded == chosen[i].end ? 0 : chosen[i].end;
        files->draft->summary.counts[FILES_READ] +=
            verdict->is_read_again || files->rereads_all || chosen[i].end;
    }
    return CUBE_OK;
}

/* The directory counts by where it is, and the file by its name, which may be a link that is pointed
 * elsewhere. */
static cube_status hash_path(const char *path, arena *arena, uint64_t *hash)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *directory = arena_format(arena, "%.*s.", (int)(name - path), path);
    char resolved[PATH_MAX];
    TRY_MEMORY(directory);
    directory = realpath(directory, resolved) ? resolved : directory;
    *hash = XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(directory, strlen(directory))) | 1;
    return CUBE_OK;
}

cube_status followed_files_choose_new(void *files, source_file *chosen, size_t count, cube_error *error)
{
    followed_files *own = files;
    own->are_seen = true;
    ALLOCATE_ZEROED(own->verdicts, &own->draft->arena, own->file_count = count);
    for (size_t i = 0; i < count; i++) {
        known_text *text = &own->verdicts[i].text;
        text->length = chosen[i].text->length;
        text->hash = chosen[i].text->hash;
        TRY(hash_path(chosen[i].path, &own->draft->arena, &text->name));
    }
    if (own->is_update)
        TRY(choose_for_update(own, chosen, error));
    else
        own->draft->summary.counts[FILES_READ] = count;
    for (size_t i = 0; i < count; i++)
        APPEND(own->seen, own->seen_count, &own->draft->arena, own->verdicts[i].text);
    return CUBE_OK;
}

cube_status followed_files_choose_again(void *files, source_file *chosen, size_t count, cube_error *error)
{
    const followed_files *own = files;
    for (size_t i = 0; i < count; i++) {
        const file_verdict *verdict = count == own->file_count ? &own->verdicts[i] : NULL;
        bool is_long_enough = verdict && chosen[i].end >= verdict->text.length;
        uint64_t hash = chosen[i].text->hash;
        if (is_long_enough && chosen[i].end > verdict->text.length)
            TRY(text_file_hash(chosen[i].text, verdict->text.length, &hash, error));
        if (!is_long_enough || hash != verdict->text.hash)
            return FAIL(error, CUBE_ERROR_SOURCE, "%s: the files changed while they were read; try again",
                        chosen[i].path);
        chosen[i].end = verdict->is_read_again ? verdict->text.length
                        : own->rereads_all     ? verdict->loaded
                                               : 0;
    }
    return CUBE_OK;
}

static cube_status learn(followed_files *files, known_text text, bool *changed)
{
    known_text *same = find_known(files, &text);
    if (same && same->name == text.name && same->is_partial <= text.is_partial)
        return CUBE_OK;
    *changed = true;
    /* After a part was loaded, the path's earlier text still tells whether the file grew or was rewritten. */
    bool is_whole = !text.is_partial || (same && !same->is_partial);
    for (size_t i = 0; text.name && is_whole && i < files->known_count; i++)
        files->known[i].name = files->known[i].name == text.name ? 0 : files->known[i].name;
    if (!same)
        return add_known(files, text);
    same->name = text.name;
    same->is_partial &= text.is_partial;
    return CUBE_OK;
}

cube_status followed_files_record(followed_files *files, files_loaded loaded, cube_error *error)
{
    bool changed = files->draft->forgets_memos || loaded == LOADED_IN_PLACE_OF_ALL;
    bool is_complete = true;
    if (changed || files->seen_count)
        TRY(read_known(files, &is_complete, error));
    /* No path has rows in the cube now, but for those that were seen. */
    for (size_t i = 0; loaded == LOADED_IN_PLACE_OF_ALL && i < files->known_count; i++)
        files->known[i].name = 0;
    for (size_t i = 0; i < files->seen_count; i++) {
        files->seen[i].is_partial |= loaded == LOADED_IN_PART;
        TRY(learn(files, files->seen[i], &changed));
    }
    const char *memo;
    if (!changed || !is_complete)
        return CUBE_OK;
    TRY(json_keep_text(texts_to_json(files->known, files->known_count), JSON_COMPACT, &files->draft->arena,
                       &memo));
    return draft_set_memo(files->draft, FILES_MEMO, memo);
}
