#include "job/set_aside.h"

#include "build/digest.h"
#include "build/fact_digest.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "job/facts.h"
#include "job/input.h"
#include "job/whole_table.h"
#include "query/schema.h"

#include <unistd.h>

enum {
    TESTED_ROWS = 16 << 10 /* at a time */
};

/* One file of rows. */
typedef struct part {
    held_file *file;
    table_fields stored; /* some may have gained a type since */
    uint8_t *dropped;    /* a bit for each row, or NULL */
} part;

/* Some files that become one. Start with the first three fields set. */
typedef struct joining {
    workspace *work;
    draft *draft;
    size_t table;
    part parts[1 + MOST_PENDING_FILES];
    size_t count;
} joining;

static table_fields fields_of(const joining *own)
{
    return own->draft->now.rules.star->tables[own->table];
}

static size_t rows_of(const part *part)
{
    return part->file->rows->entry->rows;
}

static cube_status add_parts(joining *own, const catalog_file *files, size_t count, table_fields stored)
{
    for (size_t i = 0; i < count; i++) {
        own->parts[own->count].stored = stored;
        TRY(held_file_open(&files[i], &own->parts[own->count].file, own->work->error));
        own->count++;
    }
    return CUBE_OK;
}

static cube_status finish(joining *own, cube_status status)
{
    for (size_t i = 0; i < own->count; i++)
        held_file_release(own->parts[i].file);
    return status;
}

static cube_status add_column(workspace *work, const part *part, uint32_t id, stored_parts *scanned,
                              const expr **column)
{
    data_type type = part->stored.fields[id].type;
    const dictionary *coding = NULL;
    part_column *place;
    ALLOCATE_ZEROED(place, work->arena, 1);
    TRY(held_file_column(part->file, id, &place->stored, work->error));
    if (type.kind == CUBE_TEXT)
        TRY(held_file_dictionary(part->file, id, &coding, work->error));
    return stored_parts_add(work, scanned, place, type, coding, column);
}

/* The rows that are not dropped. */
static cube_status open_part(const joining *own, const part *part, pipeline *rows)
{
    workspace *work = own->work;
    table_fields fields = fields_of(own);
    stored_parts scanned = {&part->file->rows, .table_count = 1};
    const expr **columns;
    ALLOCATE(columns, work->arena, fields.count);
    for (uint32_t i = 0; i < fields.count; i++) {
        TRY(add_column(work, part, i, &scanned, &columns[i]));
        TRY(expr_cast(work, columns[i], fields.fields[i].type, CAST_EXACT, &columns[i]));
    }
    const expr *is_kept = NULL;
    scan *scan;
    if (part->dropped)
        TRY(stored_parts_add_liveness(work, &scanned, (const uint8_t *const *)&part->dropped, &is_kept));
    TRY(stored_scan_open(work, &scanned, 0, &scan));
    return pipeline_open(work, scan, &(expr_list){&is_kept, is_kept != NULL}, columns, fields.count, rows);
}

static cube_status open_parts(const joining *own, row_input *rows)
{
    workspace *work = own->work;
    pipeline *inputs;
    scan *scan;
    ALLOCATE(inputs, work->arena, own->count);
    for (size_t i = 0; i < own->count; i++)
        TRY(open_part(own, &own->parts[i], &inputs[i]));
    TRY(union_scan_open(work, inputs, own->count, &scan));
    *rows = (row_input){0};
    return pipeline_open_whole(work, scan, &rows->rows);
}

static cube_status write_table(const joining *own)
{
    row_input rows;
    TRY(open_parts(own, &rows));
    return whole_table_write(own->work, own->draft, own->table, &rows, 0);
}

static cube_status write_pending(workspace *work, draft *draft, const row_input *rows, pending_rows *pending)
{
    catalog_file *file = &pending->files[pending->count++];
    *file = (catalog_file){.path = catalog_writer_new_path(draft->writer)};
    TRY_MEMORY(file->path);
    return store_rows_alone(work, rows, 0, file);
}

static cube_status join_pending(joining *own, pending_rows *pending)
{
    row_input rows;
    TRY(add_parts(own, pending->files, pending->count, fields_of(own)));
    TRY(open_parts(own, &rows));
    while (pending->count)
        (void)unlink(pending->files[--pending->count].path);
    return write_pending(own->work, own->draft, &rows, pending);
}

cube_status set_aside_add(workspace *work, draft *draft, size_t table, const frame *rows,
                          pending_rows *pending)
{
    joining own = {work, draft, .table = table};
    if (pending->count == MOST_PENDING_FILES)
        TRY(finish(&own, join_pending(&own, pending)));
    scan *scan;
    row_input input = {0};
    TRY(frame_scan_fields(work, rows, fields_of(&own), &scan));
    TRY(pipeline_open_whole(work, scan, &input.rows));
    return write_pending(work, draft, &input, pending);
}

/* Of each row that is not dropped, whatever its notes, and as if it were NULL past its first `width` columns.
 */
static cube_status digest_part(const joining *own, const part *part, size_t width, frame *digests)
{
    workspace *work = own->work;
    pipeline rows;
    const expr *digest;
    const expr *null;
    TRY(open_part(own, part, &rows));
    TRY(expr_digest(work, rows.outputs, width, &digest));
    TRY(expr_null(work, type_of(CUBE_INT), &null));
    for (size_t i = width; i < rows.output_count - SET_ASIDE_NOTES; i++)
        TRY(expr_digest_onto(work, digest, &null, 1, &digest));
    TRY(pipeline_set_outputs(work, &rows, &digest, 1));
    TRY(collect_frame(work, &rows, false, digests));
    return vector_decode(digests->columns, digests->rows, work->arena);
}

static cube_status drop_from_part(const joining *own, part *later, size_t width, digest_bag *known)
{
    frame digests;
    uint8_t *taken;
    if (!later->dropped)
        TRY(flag_rows(later->file, NULL, 0, own->work->arena, &later->dropped));
    TRY(digest_part(own, later, width, &digests));
    TRY(digest_bag_take(known, (const uint64_t *)digests.columns->words, digests.rows, own->work->arena,
                        &taken));
    for (uint32_t row = 0; row < rows_of(later); row++)
        if (!bit_is_set(later->dropped, row))
            flags_set(later->dropped, &row, *taken++);
    return CUBE_OK;
}

/* Whether some stored rows may be from before the table gained this column. Only the fact's past is known. */
static bool may_predate(const joining *own, size_t column)
{
    const star *star = own->draft->now.rules.star;
    size_t first = own->table == star->model->tables[0].set_aside ? fact_first_field_count(star) : 1;
    const column_entry *stored = own->parts->file->rows->columns[column].entry;
    bool is_coded = own->parts->stored.fields[column].type.kind == CUBE_TEXT;
    return column >= first && (is_coded ? stored->range.min == 0 : stored->flags & HAS_NULLS);
}

/* Drops from the later parts the rows that the first has. */
static cube_status drop_known(joining *own, bool *any_is_new)
{
    size_t width = fields_of(own).count - SET_ASIDE_NOTES;
    size_t later_rows = 0;
    frame digests;
    digest_bag known;
    TRY(digest_part(own, own->parts, width, &digests));
    TRY(digest_bag_fill(&known, (const uint64_t *)digests.columns->words, digests.rows, own->work->arena));
    for (size_t i = 1; i < own->count; i++)
        later_rows += rows_of(&own->parts[i]);
    do {
        for (size_t i = 1; i < own->count; i++)
            TRY(drop_from_part(own, &own->parts[i], width, &known));
        *any_is_new = digests.rows - known.left < later_rows;
    } while (*any_is_new && known.left && may_predate(own, --width));
    return CUBE_OK;
}

static cube_status write_empty(workspace *work, draft *draft, size_t table, table_fields fields)
{
    frame none;
    TRY(frames_concatenate(work->arena, fields, NULL, 0, &none));
    return whole_table_write_frame(work, draft, table, fields, &none);
}

static cube_status store(joining *own, const pending_rows *pending, bool rereads)
{
    draft *draft = own->draft;
    const catalog_file *old = &draft->lookup_records[own->table];
    bool must_write = draft_lacks_table(draft, own->table) || whole_table_gains_types(draft, own->table);
    bool has_old = !draft_lacks_table(draft, own->table) && old->rows;
    bool any_is_new = pending->count > 0;
    if (!must_write && !any_is_new)
        return CUBE_OK;
    if (has_old)
        TRY(add_parts(own, old, 1, draft->old.rules.star->tables[own->table]));
    TRY(add_parts(own, pending->files, pending->count, fields_of(own)));
    if (own->count == 0)
        return write_empty(own->work, draft, own->table, fields_of(own));
    if (rereads && has_old && any_is_new)
        TRY(drop_known(own, &any_is_new));
    return must_write || any_is_new ? write_table(own) : CUBE_OK;
}

cube_status set_aside_store(workspace *work, draft *draft, size_t table, const pending_rows *pending,
                            bool rereads)
{
    joining own = {work, draft, .table = table};
    return finish(&own, store(&own, pending, rereads));
}

typedef struct removal {
    workspace scratch;
    draft *draft;
    const expr *condition;
    part *part;
    size_t removed;
} removal;

/* The file starts with the fact's columns, so it reads as a segment does. */
static cube_status test_rows(removal *own, uint32_t first, size_t count)
{
    uint32_t *rows;
    fact_reader reader;
    vector meets;
    arena_reset(own->scratch.arena);
    ALLOCATE(rows, own->scratch.arena, count);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = first + i;
    picked_rows picked = {own->part->file, rows, count};
    TRY(fact_reader_pick(&reader, &own->scratch, own->draft, &picked, 1));
    TRY(fact_reader_evaluate(&reader, own->condition, &meets));
    for (size_t i = 0; i < count; i++) {
        text room;
        cube_value value = vector_value(&meets, type_of(CUBE_BOOL), i, &room);
        bool is_met = value.type != CUBE_NULL && value.integer;
        flags_set(own->part->dropped, &rows[i], is_met);
        own->removed += is_met;
    }
    return CUBE_OK;
}

/* A bad row may well make the condition fail. Halving finds it, so that it spares no other. */
static cube_status test_apart(removal *own, uint32_t first, size_t count)
{
    TRY(runtime_check(own->scratch.runtime, own->scratch.error));
    cube_status status = test_rows(own, first, count);
    if (status != CUBE_ERROR_QUERY || count == 1)
        return status == CUBE_ERROR_QUERY ? CUBE_OK : status;
    TRY(test_apart(own, first, count / 2));
    return test_apart(own, first + (uint32_t)(count / 2), count - count / 2);
}

static cube_status remove_rows(joining *own, removal *removal)
{
    TRY(add_parts(own, &own->draft->lookup_records[own->table], 1, fields_of(own)));
    part *all = removal->part = own->parts;
    TRY(flag_rows(all->file, NULL, 0, own->work->arena, &all->dropped));
    for (size_t first = 0; first < rows_of(all); first += TESTED_ROWS)
        TRY(test_apart(removal, (uint32_t)first, MIN(rows_of(all) - first, TESTED_ROWS)));
    if (!removal->removed)
        return CUBE_OK;
    TRY(summary_set(&own->draft->summary, "set_aside_removed", json_integer((json_int_t)removal->removed)));
    return write_table(own);
}

cube_status set_aside_remove(workspace *work, draft *draft, const expr *condition)
{
    joining own = {work, draft, .table = draft->model->tables[0].set_aside};
    if (!own.table || draft->lookup_records[own.table].rows == 0)
        return CUBE_OK;
    arena scratch = {.budget = work->arena->budget};
    removal removal = {{&scratch, work->runtime, .error = work->error}, draft, .condition = condition};
    cube_status status = remove_rows(&own, &removal);
    arena_free(&scratch);
    return finish(&own, status);
}

cube_status set_aside_purge(workspace *work, draft *draft)
{
    size_t table = draft->model->tables[0].set_aside;
    table_fields *tables;
    if (!table)
        return CUBE_OK;
    TRY(schema_read_tables(work, draft->model, draft->before->record.schema, &tables));
    return write_empty(work, draft, table, tables[table]);
}
