#include "job/selection.h"

#include "build/fact_digest.h"
#include "build/keys.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "job/filling.h"
#include "job/matches.h"
#include "job/tombstones.h"

#include <inttypes.h>
#include <string.h>

/* The rows that are still to be loaded, with the columns that decide it. */
typedef struct candidates {
    workspace *work;
    draft *draft;
    piece *piece;
    size_t count;
    uint32_t *rows; /* in the piece; NULL while they are all */
    /* The key, and then each of these that is needed: the watermark's field, its words, and the rows'
     * digests. */
    vector columns[MAX_KEY_COLUMNS + 3];
    uint32_t ids[MAX_KEY_COLUMNS + 1]; /* of those that are fields */
    size_t field_count;
    size_t column_count;
    const vector *marks;
    const vector *digests;
} candidates;

static cube_status collect_columns(workspace *work, const piece *piece, const expr *const *outputs,
                                   size_t count, frame *rows, column_facts **facts)
{
    pipeline all;
    TRY(pipeline_open(work, piece->scan, &piece->conditions, outputs, count, &all));
    *facts = all.facts;
    return collect_frame(work, &all, false, rows);
}

static cube_status collect_candidates(candidates *all, bool with_digests)
{
    workspace *work = all->work;
    const row_rules *rules = &all->draft->now.rules;
    const piece *piece = all->piece;
    const expr *outputs[COUNT_OF(all->columns)];
    size_t count = 0;
    bool has_mark_field = !rules->watermark;
    for (size_t i = 0; i < rules->key_count; i++) {
        has_mark_field = has_mark_field || rules->keys[i] == rules->watermark->column;
        all->ids[count++] = (uint32_t)rules->keys[i];
    }
    if (rules->key_count && !has_mark_field)
        all->ids[count++] = (uint32_t)rules->watermark->column;
    all->field_count = count;
    for (size_t i = 0; i < count; i++)
        outputs[i] = piece->fields[all->ids[i]];
    vector *marks = rules->watermark ? &all->columns[count] : NULL;
    if (marks)
        TRY(fields_put_in(work, rules->watermark, piece->fields, &outputs[count++]));
    all->digests = with_digests ? &all->columns[count] : NULL;
    if (with_digests)
        TRY(fact_whole_digest(work, rules->star, piece->fields, &outputs[count++]));

    frame rows;
    column_facts *facts;
    TRY(collect_columns(work, piece, outputs, count, &rows, &facts));
    all->count = rows.rows;
    all->column_count = count;
    for (size_t i = 0; i < count; i++) {
        all->columns[i] = rows.columns[i];
        TRY(vector_decode(&all->columns[i], rows.rows, work->arena));
    }
    const int64_t *words;
    if (!(all->marks = marks))
        return CUBE_OK;
    TRY(watermark_words(work, all->draft, marks, rows.rows, piece->numbers, &words));
    *marks = (vector){.words = words};
    return CUBE_OK;
}

static cube_status keep_flagged(candidates *all, const uint8_t *flags)
{
    uint32_t *places;
    size_t count;
    TRY(flags_select(flags, true, all->count, all->work->arena, &places, &count));
    if (count == all->count)
        return CUBE_OK;
    for (size_t i = 0; i < all->column_count; i++)
        TRY(vector_gather(&all->columns[i], places, count, all->work->arena, &all->columns[i]));
    for (size_t i = 0; all->rows && i < count; i++)
        places[i] = all->rows[places[i]];
    all->rows = places;
    all->count = count;
    return CUBE_OK;
}

static cube_status flag_all(const candidates *all, uint8_t **flags)
{
    ALLOCATE(*flags, all->work->arena, all->count);
    memset(*flags, 1, all->count);
    return CUBE_OK;
}

static cube_status refuse_row(const candidates *all, size_t place, const char *cause, const char *way_out)
{
    cube_error *error = all->work->error;
    error_set(error, CUBE_ERROR_QUERY, "row %" PRIu64 "%s has the key ",
              row_number(all->piece->numbers, all->rows ? all->rows[place] : place),
              all->piece->conditions.count ? " of those in the range" : "");
    row_rules_show_key(&all->draft->now.rules, all->columns, place, error);
    error_append(error, ", %s; %s", cause, way_out);
    return CUBE_ERROR_QUERY;
}

static cube_status refuse_repeat(const candidates *all, size_t place)
{
    return all->marks
               ? refuse_row(all, place, "as an earlier row with the same watermark has",
                            "a load may hold only one latest row for a key")
               : refuse_row(all, place, "as an earlier row has",
                            "remove one, or give the fact a \"watermark\" that tells which is the latest");
}

static int64_t mark_of(const candidates *all, size_t place)
{
    return all->marks ? all->marks->words[place] : 0;
}

/* Of the rows with one key, the one with the greatest watermark stays. */
static cube_status keep_latest(candidates *all)
{
    const row_rules *rules = &all->draft->now.rules;
    bool are_distinct;
    TRY(keys_prove_distinct(all->work, all->columns, rules->key_types, rules->key_count, all->count,
                            &are_distinct));
    if (are_distinct)
        return CUBE_OK;
    uint32_t *latest; /* at the first row of each key */
    uint8_t *stays;
    const key_index *index;
    TRY(key_index_build(all->columns, rules->key_types, rules->key_count, all->count, all->work->arena,
                        &index));
    ALLOCATE(latest, all->work->arena, all->count);
    ALLOCATE(stays, all->work->arena, all->count);
    const uint32_t *firsts = index->firsts;
    for (uint32_t i = 0; i < all->count; i++) {
        if (!firsts[i])
            return refuse_row(all, i, "with a NULL in it", "every row needs its whole key");
        uint32_t *own = &latest[firsts[i] - 1];
        *own = firsts[i] == i + 1 || mark_of(all, i) > mark_of(all, *own) ? i : *own;
    }
    for (size_t i = 0; i < all->count; i++) {
        uint32_t winner = latest[firsts[i] - 1];
        stays[i] = winner == i;
        if (!stays[i] && mark_of(all, i) == mark_of(all, winner))
            return refuse_repeat(all, i);
    }
    return keep_flagged(all, stays);
}

static cube_status find_stored(const candidates *all, segment_list segments, key_matches *matches,
                               const int64_t **marks)
{
    const expr *watermark = all->draft->now.rules.watermark;
    vector values;
    TRY(key_matches_find(all->work, all->draft, segments, all->columns, all->count, NULL, matches));
    *marks = NULL;
    if (!watermark)
        return CUBE_OK;
    TRY(fact_reader_evaluate(&matches->reader, watermark, &values));
    return watermark_words(all->work, all->draft, &values, matches->reader.picked.rows, (row_numbers){0},
                           marks);
}

static cube_status compare_with_earlier_pieces(candidates *all, segment_list seen, bool *replaces)
{
    key_matches matches;
    const int64_t *marks;
    uint8_t *stays;
    TRY(find_stored(all, seen, &matches, &marks));
    TRY(flag_all(all, &stays));
    const uint32_t *sought = matches.sought;
    for (size_t i = 0; marks && i < matches.reader.picked.rows; i++)
        if (sought[i] && marks[i] > mark_of(all, sought[i] - 1))
            stays[sought[i] - 1] = false;
    for (size_t i = 0; i < matches.reader.picked.rows; i++) {
        if (!sought[i] || !stays[sought[i] - 1])
            continue;
        if (!marks || marks[i] == mark_of(all, sought[i] - 1))
            return refuse_repeat(all, sought[i] - 1);
        *replaces = true;
    }
    return keep_flagged(all, stays);
}

static cube_status remember_keys(const candidates *all, segment_list *seen)
{
    workspace *work = all->work;
    const row_rules *rules = &all->draft->now.rules;
    column_facts facts[COUNT_OF(all->ids)];
    for (size_t i = 0; i < all->field_count; i++)
        facts[i] = facts_of_type(rules->star->tables[0].fields[all->ids[i]].type);
    scan *scan;
    row_input input = {.ids = all->ids};
    TRY(frame_scan_open(work, &(frame){(vector *)all->columns, all->count}, NULL, facts, all->field_count,
                        &scan));
    TRY(pipeline_open_whole(work, scan, &input.rows));
    input.keys = (expr_list){input.rows.outputs, rules->key_count};
    catalog_file file = {.path = catalog_writer_new_path(all->draft->writer)};
    TRY_MEMORY(file.path);
    TRY(store_rows_alone(work, &input, 0, &file));
    return draft_open_segment(all->draft, &file, seen, work->error);
}

/* A row that was deleted before the fact gained a column is known by the columns that it had. Start with
 * `edition` at 0, and call it until `digests` is NULL. */
static cube_status next_earlier_digests(const candidates *all, size_t *edition, const uint64_t **digests)
{
    const star *star = all->draft->now.rules.star;
    *digests = NULL;
    for (; !*digests && *edition < star->earlier_fact_count; ++*edition) {
        const table_fields *fields = &star->earlier_facts[*edition];
        const expr *digest;
        column_facts *facts;
        frame rows;
        if (fields->count == (*edition + 1 < star->earlier_fact_count ? fields + 1 : star->tables)->count)
            continue;
        TRY(fact_digest(all->work, star, all->piece->fields, fields->count, &digest));
        TRY(collect_columns(all->work, all->piece, &digest, 1, &rows, &facts));
        TRY(vector_decode(rows.columns, rows.rows, all->work->arena));
        if (all->rows)
            TRY(vector_gather(rows.columns, all->rows, all->count, all->work->arena, rows.columns));
        *digests = (const uint64_t *)rows.columns->words;
    }
    return CUBE_OK;
}

/* A key that has been loaded again since is followed as any other. */
static cube_status skip_deleted(const candidates *all, const key_matches *matches, uint8_t *stays)
{
    const uint64_t *digests = (const uint64_t *)all->digests->words;
    uint8_t *is_new;
    TRY(flag_all(all, &is_new));
    for (size_t edition = 0; digests;) {
        TRY(tombstones_clear_flags(all->work, all->draft, digests, all->count, is_new));
        TRY(next_earlier_digests(all, &edition, &digests));
    }
    for (size_t i = 0; i < matches->reader.picked.rows; i++)
        if (matches->sought[i])
            is_new[matches->sought[i] - 1] = true;
    for (size_t i = 0; i < all->count; i++) {
        stays[i] = is_new[i];
        all->draft->summary.counts[ROWS_UNCHANGED] += !is_new[i];
    }
    return CUBE_OK;
}

static cube_status skip_loaded(candidates *all, watermark *mark)
{
    const uint64_t *digests = (const uint64_t *)all->digests->words;
    size_t count = all->count;
    for (size_t edition = 0; digests;) {
        uint8_t *is_new;
        TRY(watermark_flag_new(all->work, mark, all->marks ? all->marks->words : NULL, digests, all->count,
                               &is_new));
        TRY(keep_flagged(all, is_new));
        digests = NULL;
        if (mark->loaded.left && all->count)
            TRY(next_earlier_digests(all, &edition, &digests));
    }
    all->draft->summary.counts[ROWS_UNCHANGED] += count - all->count;
    return CUBE_OK;
}

/* The piece's rows that stand for the matched ones, in the order of those. */
static cube_status gather_matched(const candidates *all, const key_matches *matches, vector **columns)
{
    workspace *work = all->work;
    size_t field_count = all->draft->now.rules.star->tables[0].count;
    size_t count = matches->reader.picked.rows;
    frame whole;
    column_facts *facts;
    uint32_t *rows;
    TRY(collect_columns(work, all->piece, all->piece->fields, field_count, &whole, &facts));
    ALLOCATE(rows, work->arena, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = all->rows ? all->rows[matches->sought[i] - 1] : matches->sought[i] - 1;
    for (size_t i = 0; i < field_count; i++) {
        TRY(vector_gather(&whole.columns[i], rows, count, work->arena, &whole.columns[i]));
        TRY(vector_decode(&whole.columns[i], count, work->arena));
    }
    *columns = whole.columns;
    return CUBE_OK;
}

static cube_status fill_stored(const candidates *all, const key_matches *matches, uint8_t *stays)
{
    key_matches changed;
    vector *given;
    uint32_t *places;
    size_t count;
    TRY(key_matches_narrow(all->work, matches, &changed));
    if (changed.reader.picked.rows == 0)
        return CUBE_OK;
    TRY(gather_matched(all, &changed, &given));
    TRY(filling_open(&changed.reader, given, &places, &count, &all->piece->filled));
    for (size_t i = 0; i < count; i++)
        stays[changed.sought[places[i]] - 1] = false;
    return CUBE_OK;
}

static cube_status replace_stored(candidates *all, bool skips_unchanged)
{
    uint64_t *counts = all->draft->summary.counts;
    key_matches matches;
    const int64_t *marks;
    vector digests = {0};
    uint8_t *stays;
    TRY(find_stored(all, all->draft->segments, &matches, &marks));
    TRY(flag_all(all, &stays));
    if (skips_unchanged && all->draft->tombstones.rows)
        TRY(skip_deleted(all, &matches, stays));
    if (skips_unchanged)
        TRY(fact_reader_evaluate_hidden(&matches.reader, HIDDEN_DIGEST, &digests));
    for (size_t i = 0; i < matches.reader.picked.rows; i++) {
        if (!matches.sought[i])
            continue;
        size_t place = matches.sought[i] - 1;
        bool is_unchanged = digests.words && digests.words[i] == all->digests->words[place];
        stays[place] = !is_unchanged && !(marks && marks[i] > mark_of(all, place));
        matches.sought[i] *= stays[place];
        counts[ROWS_UNCHANGED] += is_unchanged;
    }
    if (skips_unchanged && filling_is_needed(&all->draft->now.rules))
        TRY(fill_stored(all, &matches, stays));
    uint64_t replaced;
    TRY(key_matches_kill(all->work, &matches, &replaced));
    counts[ROWS_REPLACED] += replaced;
    return keep_flagged(all, stays);
}

static cube_status apply_key(candidates *all, selection *selection)
{
    const segment_list *stored = &all->draft->segments;
    bool may_replace = selection->skips_unchanged && all->draft->tombstones.rows;
    for (size_t i = 0; i < stored->count; i++)
        may_replace |= !stored->items[i]->is_loaded && !stored->items[i]->is_gone;
    TRY(keep_latest(all));
    if (selection->seen.count)
        TRY(compare_with_earlier_pieces(all, selection->seen, &may_replace));
    if ((!all->piece->is_last || selection->lists_every_key) && all->count)
        TRY(remember_keys(all, &selection->seen));
    if (!may_replace || all->count == 0)
        return CUBE_OK;
    if (stored->count)
        TRY(draft_require_rows(all->draft, "to replace rows by their \"key\"", all->work->error));
    return replace_stored(all, selection->skips_unchanged);
}

cube_status selection_apply(workspace *work, draft *draft, selection *selection, piece *piece)
{
    const row_rules *rules = &draft->now.rules;
    candidates all = {work, draft, .piece = piece};
    if (!rules->key_count && !rules->watermark && !piece->skips_loaded)
        return CUBE_OK;
    TRY(collect_candidates(&all, piece->skips_loaded || (selection->skips_unchanged && rules->key_count)));
    if (all.marks)
        watermark_observe(&selection->mark, all.marks->words, all.count);
    if (all.digests && piece->skips_loaded)
        TRY(skip_loaded(&all, &selection->mark));
    if (rules->key_count)
        TRY(apply_key(&all, selection));
    if (!all.rows)
        return CUBE_OK;

    frame rows;
    column_facts *facts;
    size_t field_count = rules->star->tables[0].count;
    TRY(collect_columns(work, piece, piece->fields, field_count, &rows, &facts));
    TRY(frame_scan_open(work, &(frame){rows.columns, all.count}, all.rows, facts, field_count, &piece->scan));
    return scan_columns(work, piece->scan, &piece->fields);
}
