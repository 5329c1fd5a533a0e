#include "column/dictionary.h"
#include "column/load.h"
#include "exec/scans.h"

enum {
    BLOCKS_AHEAD = 2
};

typedef struct table_position {
    size_t chunk;
    size_t row;
} table_position;

/* The columns that were read whole in the last block, and so will be in those to come. */
typedef struct used_columns {
    size_t count;
    size_t columns[READ_AHEAD_RANGES];
} used_columns;

typedef struct table_block {
    table_position at;
    used_columns *used;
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

static void note_use(const table_block *block, size_t column)
{
    if (block->used->count < READ_AHEAD_RANGES)
        block->used->columns[block->used->count++] = column;
}

static table_position next_block(const table *table, table_position at)
{
    if (at.chunk < table->chunk_count && (at.row += BATCH_ROWS) >= table->chunks[at.chunk].rows)
        return (table_position){at.chunk + 1, 0};
    return at;
}

static void list_ahead(const table *table, table_position at, used_columns *used, read_ahead *ahead)
{
    for (size_t i = 0; i < BLOCKS_AHEAD; i++)
        at = next_block(table, at);
    while (used->count && at.chunk < table->chunk_count)
        array_read_ahead(&table->chunks[at.chunk].columns[used->columns[--used->count]], at.row,
                         MIN(table->chunks[at.chunk].rows - at.row, BATCH_ROWS), ahead);
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const table_scan *scan = (const table_scan *)base;
    const table *table = scan->table;
    table_position end = scan->starts[morsel + 1];
    table_block block = {scan->starts[morsel], &(used_columns){0}};
    for (; (block.at.chunk < end.chunk || block.at.row < end.row) && cursor->blocks_left;
         block.at = next_block(table, block.at)) {
        list_ahead(table, block.at, block.used, &cursor->ahead);
        TRY(cursor_push(cursor, &block, MIN(table->chunks[block.at.chunk].rows - block.at.row, BATCH_ROWS),
                        0));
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
    if (!rows)
        note_use(cursor->block, column);
    cube_status status = rows ? array_load_rows(array, type, at->row, rows, count, scratch, values, error)
                              : array_load(array, type, at->row, count, scratch, values, error);
    if (status != CUBE_OK)
        return error_locate(error, status, "column \"%s\"", field->name);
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

static const int32_t *lend_halves(const scan *base, cursor *cursor, size_t column)
{
    const table_position *at = cursor->block;
    const array *array = &((const table_scan *)base)->table->chunks[at->chunk].columns[column];
    if (array->layout != LAYOUT_INT32 || array->validity || array->dictionary ||
        cursor->block_rows % PACK_LANES)
        return NULL;
    note_use(cursor->block, column);
    return (const int32_t *)array->values + array->offset + at->row;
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
    static const scan_kind kind = {read_morsel,
                                   fetch_column,
                                   .sparse_below = 8,
                                   .fetch_nulls = fetch_nulls,
                                   .lend_halves = lend_halves,
                                   .counts_exactly = true};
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
