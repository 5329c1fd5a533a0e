#include "column/dictionary.h"
#include "column/load.h"
#include "exec/scans.h"

enum {
    TOUCHED_BLOCKS = 16
};

typedef struct table_position {
    size_t chunk;
    size_t row;
} table_position;

typedef struct table_block {
    table_position at;
    size_t number; /* in its morsel */
} table_block;

/* The dictionaries of a column's chunks as one. */
typedef struct merged_dictionary {
    const dictionary *dictionary;
    const uint32_t **codes; /* for each chunk, by index */
} merged_dictionary;

typedef struct table_scan {
    scan scan;
    const table *table;
    table_position *starts; /* of each morsel, and then the end */
    merged_dictionary *merged;
} table_scan;

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const table_scan *scan = (const table_scan *)base;
    table_position end = scan->starts[morsel + 1];
    table_block block = {.at = scan->starts[morsel]};
    for (table_position *at = &block.at; at->chunk <= end.chunk; *at = (table_position){at->chunk + 1, 0}) {
        size_t last = at->chunk == end.chunk ? end.row : scan->table->chunks[at->chunk].rows;
        for (; at->row < last && cursor->blocks_left; at->row += BATCH_ROWS, block.number++)
            TRY(cursor_push(cursor, &block, MIN(last - at->row, BATCH_ROWS), 0));
    }
    return CUBE_OK;
}

static cube_status translate_indices(const merged_dictionary *merged, size_t chunk, size_t count,
                                     arena *arena, vector *values)
{
    int64_t *codes;
    ALLOCATE(codes, arena, count);
    kernels()->translate(merged->codes[chunk], values->words, count, codes);
    if (values->nulls)
        kernels()->zero_flagged(codes, values->nulls, count);
    *values = (vector){.words = codes, .dictionary = merged->dictionary};
    return CUBE_OK;
}

/* Every so many blocks of a morsel, it reads as many ahead. */
static void touch_ahead(const table *table, const table_block *block, size_t blocks, size_t column)
{
    size_t left = block->number % TOUCHED_BLOCKS == 0 ? blocks * BATCH_ROWS : 0;
    for (table_position at = block->at; left && at.chunk < table->chunk_count;
         at = (table_position){at.chunk + 1, 0}) {
        size_t rows = MIN(table->chunks[at.chunk].rows - at.row, left);
        array_touch(&table->chunks[at.chunk].columns[column], at.row, rows);
        left -= rows;
    }
}

static void list_next_block(const table *table, table_position at, size_t column, read_ahead *ahead)
{
    at.row += BATCH_ROWS;
    if (at.row >= table->chunks[at.chunk].rows)
        at = (table_position){at.chunk + 1, 0};
    if (at.chunk < table->chunk_count)
        array_read_ahead(&table->chunks[at.chunk].columns[column], at.row,
                         MIN(table->chunks[at.chunk].rows - at.row, BATCH_ROWS), ahead);
}

static cube_status fetch_column(const scan *base, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    const table_scan *scan = (const table_scan *)base;
    const table_position *at = cursor->block;
    const array *array = &scan->table->chunks[at->chunk].columns[column];
    const field *field = &scan->table->fields[column];
    bool is_coded = base->columns[column].dictionary;
    data_type type = is_coded || array->dictionary ? type_of(CUBE_INT) : field->type;
    arena *scratch = &cursor->scratch;
    cube_error *error = cursor->evaluator.error;
    if (!rows && !cursor->reads_ahead)
        touch_ahead(scan->table, cursor->block, MIN(cursor->blocks_left, TOUCHED_BLOCKS - 1) + 1, column);
    cube_status status = rows ? array_load_rows(array, type, at->row, rows, count, scratch, values, error)
                              : array_load(array, type, at->row, count, scratch, values, error);
    if (status != CUBE_OK)
        return error_locate(error, status, "column \"%s\"", field->name);
    if (!rows && cursor->reads_ahead)
        list_next_block(scan->table, *at, column, &cursor->ahead);
    if (!is_coded && !array->dictionary)
        return CUBE_OK;
    TRY(translate_indices(&scan->merged[column], at->chunk, count, scratch, values));
    return is_coded ? CUBE_OK : vector_decode(values, count, scratch);
}

static cube_status fetch_nulls(const scan *base, cursor *cursor, size_t column, const uint8_t **nulls)
{
    const table_position *at = cursor->block;
    const array *array = &((const table_scan *)base)->table->chunks[at->chunk].columns[column];
    if (!array->dictionary)
        return array_load_nulls(array, at->row, cursor->block_rows, &cursor->scratch, nulls);
    vector values;
    TRY(fetch_column(base, cursor, column, NULL, cursor->block_rows, &values));
    return vector_nulls(&values, cursor->block_rows, &cursor->scratch, nulls);
}

static const array *new_dictionary_at(const table *table, size_t chunk, size_t column)
{
    const array *values = table->chunks[chunk].columns[column].dictionary;
    return chunk && values == table->chunks[chunk - 1].columns[column].dictionary ? NULL : values;
}

static cube_status merge_dictionaries(workspace *work, const table *table, size_t column,
                                      merged_dictionary *merged)
{
    static const uint32_t only_null[1];
    data_type type = table->fields[column].type;
    vector *parts;
    size_t *counts;
    ALLOCATE(parts, work->arena, table->chunk_count);
    ALLOCATE(counts, work->arena, table->chunk_count);
    size_t part_count = 0;
    size_t total = 0;
    for (size_t i = 0; i < table->chunk_count; i++) {
        const array *values = new_dictionary_at(table, i, column);
        if (values && values->length) {
            TRY(array_load(values, type, 0, values->length, work->arena, &parts[part_count], work->error));
            total += counts[part_count++] = values->length;
        }
    }
    vector all;
    uint32_t *codes;
    ALLOCATE(codes, work->arena, total);
    ALLOCATE(merged->codes, work->arena, table->chunk_count);
    TRY(vector_concatenate(type, parts, counts, part_count, false, work->arena, &all));
    TRY(dictionary_build(&all, type, total, false, work->arena, &merged->dictionary, codes));
    for (size_t i = 0; i < table->chunk_count; i++) {
        const array *values = table->chunks[i].columns[column].dictionary;
        codes += new_dictionary_at(table, i, column) ? values->length : 0;
        merged->codes[i] = values && values->length ? codes - values->length : only_null;
    }
    return CUBE_OK;
}

static cube_status describe_column(workspace *work, table_scan *scan, size_t column)
{
    const table *table = scan->table;
    column_facts *facts = &scan->scan.columns[column];
    *facts = facts_of_type(table->fields[column].type);
    facts->nullable = false;
    bool any_coded = false;
    bool any_plain = false;
    bool any_wide = false;
    for (size_t i = 0; i < table->chunk_count; i++) {
        const array *array = &table->chunks[i].columns[column];
        facts->nullable |= array->validity || array->dictionary || array->layout == LAYOUT_NULL;
        facts->magnitude = MAX(facts->magnitude, array->dictionary ? 64 : array_magnitude(array));
        any_coded |= array->dictionary != NULL;
        any_plain |= !array->dictionary && array->layout != LAYOUT_NULL;
        any_wide |= array->dictionary || array->layout == LAYOUT_INT128 || array->layout == LAYOUT_UINT64;
    }
    facts->wide &= any_wide;
    if (any_coded)
        TRY(merge_dictionaries(work, table, column, &scan->merged[column]));
    if (any_coded && !any_plain)
        *facts = facts_of_codes(facts->type, scan->merged[column].dictionary, true);
    return CUBE_OK;
}

static cube_status cut_morsels(workspace *work, table_scan *scan)
{
    const table *table = scan->table;
    size_t size = morsel_rows(work, table->rows);
    ALLOCATE(scan->starts, work->arena, table->rows / size + 2);
    size_t count = 0;
    size_t room = 0;
    for (size_t chunk = 0; chunk < table->chunk_count; chunk++) {
        for (size_t row = 0, rows = table->chunks[chunk].rows; row < rows;) {
            if (room == 0) {
                scan->starts[count++] = (table_position){chunk, row};
                room = size;
            }
            size_t taken = MIN(round_up(room, BATCH_ROWS), rows - row);
            row += taken;
            room -= MIN(taken, room);
        }
    }
    scan->starts[count] = (table_position){table->chunk_count, 0};
    scan->scan.morsel_count = count;
    return CUBE_OK;
}

cube_status table_scan_open(workspace *work, const table *table, scan **opened)
{
    static const scan_kind kind = {read_morsel, fetch_column, .sparse_below = 8, .fetch_nulls = fetch_nulls};
    table_scan *scan;
    ALLOCATE(scan, work->arena, 1);
    *scan = (table_scan){{&kind, .column_count = table->field_count, .rows = table->rows}, .table = table};
    *opened = &scan->scan;
    ALLOCATE(scan->scan.columns, work->arena, table->field_count);
    ALLOCATE(scan->merged, work->arena, table->field_count);
    for (size_t i = 0; i < table->field_count; i++)
        TRY(describe_column(work, scan, i));
    return cut_morsels(work, scan);
}
