#include "exec/stored_scan.h"

#include "column/table.h"
#include "expr/function.h"

enum {
    LONGEST_SEARCH = 4096, /* members; a block of a wider range is just read */
    RUN_MORSEL_BLOCKS = 12 /* so that a morsel's keys and states stay in the cache */
};

/* A block of each column. */
typedef struct stored_block {
    uint32_t table;
    uint32_t rows;
    uint32_t index;
    uint32_t first_row; /* of a table of rows */
    uint64_t settled;
} stored_block;

typedef struct stored_position {
    size_t block;
    size_t row;
} stored_position;

typedef struct stored_scan {
    scan scan;
    stored_parts parts;
    size_t run_columns;
    stored_block *blocks; /* those that are read */
    size_t block_count;
    stored_position *starts; /* of each morsel, and then the end */
    bool *reads;
} stored_scan;

cube_status code_map_make(const uint32_t *codes, size_t count, arena *arena, const code_map **made)
{
    code_map *map;
    ALLOCATE(map, arena, 1);
    *map = (code_map){codes, count, .keeps_order = codes[0] == 0};
    for (size_t i = 1; i < count; i++)
        map->keeps_order &= codes[i] >= MAX(codes[i - 1], 1);
    *made = map;
    return CUBE_OK;
}

cube_status stored_parts_add(workspace *work, stored_parts *parts, const part_column *columns, data_type type,
                             const dictionary *coding, const expr **reader)
{
    bool holds_codes = coding || type.kind == CUBE_TEXT;
    column_facts facts = coding ? facts_of_codes(type, coding, false) : facts_of_type(type);
    facts.nullable &= !holds_codes;
    for (size_t i = 0; i < parts->table_count; i++) {
        column_facts own = stored_column_facts(columns[i].stored, holds_codes ? type_of(CUBE_INT) : type);
        if (!holds_codes)
            facts = i ? facts_join(&facts, &own) : own;
        else if (!coding)
            facts.nullable |= own.range.min == 0;
        else if (own.range.min == 0 || (columns[i].map && !columns[i].map->keeps_order))
            facts = facts_of_codes(type, coding, true);
    }
    size_t count = parts->column_count;
    APPEND(parts->facts, count, work->arena, facts);
    APPEND(parts->columns, parts->column_count, work->arena, columns);
    return expr_column(work, count - 1, type, reader);
}

cube_status stored_parts_add_position(workspace *work, stored_parts *parts, const expr **position)
{
    size_t count = parts->column_count;
    APPEND(parts->facts, count, work->arena, (column_facts){.type = type_of(CUBE_INT)});
    APPEND(parts->columns, parts->column_count, work->arena, NULL);
    return expr_column(work, count - 1, type_of(CUBE_INT), position);
}

/* A batch lies within one table. */
static cube_status test_liveness(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    vector positions;
    TRY(expr_evaluate(call->arguments[0], evaluator, &positions));
    ALLOCATE(*truths, evaluator->scratch, evaluator->count);
    const uint8_t *dead = ((const uint8_t *const *)call->subject)[positions.words[0] >> 32];
    uint8_t *restrict live = memset(*truths, TRUTH_TRUE, evaluator->count);
    for (size_t i = 0, count = dead ? evaluator->count : 0; i < count; i++)
        if (UNLIKELY(bit_is_set(dead, (uint32_t)positions.words[i])))
            live[i] = TRUTH_FALSE;
    return CUBE_OK;
}

cube_status stored_parts_add_liveness(workspace *work, stored_parts *parts, const uint8_t *const *dead,
                                      const expr **is_live)
{
    static const function liveness = {"is live", .test = test_liveness, .nulls = NULL_NEVER};
    expr call = {.type = type_of(CUBE_BOOL), .function = &liveness, .argument_count = 1, .subject = dead};
    ALLOCATE(call.arguments, work->arena, 1);
    TRY(stored_parts_add_position(work, parts, call.arguments));
    return expr_finish_call(work, &call, is_live);
}

static cube_status list_positions(const stored_block *block, const uint32_t *rows, size_t count,
                                  arena *scratch, vector *values)
{
    int64_t *positions;
    int64_t first = (int64_t)block->table << 32 | block->first_row;
    ALLOCATE(positions, scratch, count);
    for (size_t i = 0; i < count; i++)
        positions[i] = first + (rows ? rows[i] : (int64_t)i);
    *values = (vector){.words = positions};
    return CUBE_OK;
}

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const stored_scan *scan = (const stored_scan *)base;
    stored_position end = scan->starts[morsel + 1];
    for (stored_position at = scan->starts[morsel]; at.block <= end.block && cursor->blocks_left;
         at = (stored_position){at.block + 1, 0}) {
        size_t last = at.block == end.block ? end.row : scan->blocks[at.block].rows;
        if (last > at.row)
            TRY(cursor_push(cursor, &at, last - at.row, scan->blocks[at.block].settled));
    }
    return CUBE_OK;
}

static cube_status fetch_column(const scan *base, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    const stored_scan *scan = (const stored_scan *)base;
    const stored_position *at = cursor->block;
    const stored_block *block = &scan->blocks[at->block];
    if (!scan->parts.columns[column])
        return list_positions(block, rows, count, &cursor->scratch, values);
    const part_column *part = &scan->parts.columns[column][block->table];
    TRY(stored_column_read(part->stored, block->index, rows, count, &cursor->scratch, values,
                           cursor->evaluator.error));
    if (at->row)
        *values = vector_from(values, at->row);
    values->dictionary = part->own ? part->own : base->columns[column].dictionary;
    if (part->own)
        return vector_decode(values, count, &cursor->scratch);
    if (part->map) {
        values->magnitude = 0;
        kernels()->translate(part->map->codes, values->words, count, (int64_t *)values->words);
    }
    return CUBE_OK;
}

/* A restriction in the words of one table's column. */
typedef struct stored_restriction {
    restriction words;
    bool is_exact; /* else some words in it may fail */
    const block_entry *blocks;
} stored_restriction;

static int64_t count_below(const code_map *map, int64_t code)
{
    size_t low = 0;
    for (size_t high = map->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (map->codes[middle] < code)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

static cube_status translate_restriction(workspace *work, const restriction *wanted, const part_column *part,
                                         stored_restriction *stored)
{
    const code_map *map = part->map;
    *stored = (stored_restriction){*wanted, .is_exact = true};
    if (map && map->keeps_order && (!wanted->members || map->count > LONGEST_SEARCH)) {
        int64_t end = count_below(map, MIN(wanted->range.max, UINT32_MAX) + 1);
        stored->words = (restriction){.range = {count_below(map, wanted->range.min), end - 1}};
        stored->is_exact = !wanted->members;
    } else if (map) {
        uint8_t *truths;
        ALLOCATE(truths, work->arena, map->count + 1);
        for (size_t i = 0; i < map->count; i++)
            truths[i] = restriction_passes(wanted, map->codes[i]) ? TRUTH_TRUE : TRUTH_FALSE;
        restriction_set_members(&stored->words, truths, 0, map->count);
    }
    return stored_column_blocks(part->stored, &stored->blocks, work->error);
}

/* Whether all the block's rows pass, none, or it cannot be told. */
static uint8_t judge_block(const stored_restriction *stored, size_t index)
{
    const restriction *words = &stored->words;
    const block_entry *block = &stored->blocks[index];
    int64_t min = MAX(block->range.min, words->range.min);
    int64_t max = MIN(block->range.max, words->range.max);
    const uint8_t *members = min <= max && words->members ? words->members + (min - words->range.min) : NULL;
    size_t length = members ? (size_t)(max - min) + 1 : 0;
    if (length > LONGEST_SEARCH || (block->flags && words->passes_null))
        return TRUTH_UNKNOWN;
    if (min > max || (members && !memchr(members, TRUTH_TRUE, length)))
        return TRUTH_FALSE;
    bool covers = min == block->range.min && max == block->range.max && !block->flags && stored->is_exact;
    return covers && !(members && memchr(members, TRUTH_FALSE, length)) ? TRUTH_TRUE : TRUTH_UNKNOWN;
}

/* In a sorted column, the first block whose greatest word, or if `after` is set whose least, is past `word`.
 */
static size_t seek_block(const block_entry *blocks, size_t count, int64_t word, bool after)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (after ? blocks[middle].range.min <= word : blocks[middle].range.max < word)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static cube_status list_blocks(workspace *work, stored_scan *scan, size_t index, const filter *filter,
                               stored_restriction *stored)
{
    const stored_table *table = scan->parts.tables[index];
    size_t first = 0;
    size_t end = table->entry->block_count;
    for (size_t i = 0; i < filter->restriction_count; i++) {
        const part_column *part = &scan->parts.columns[filter->restrictions[i].column][index];
        TRY(translate_restriction(work, &filter->restrictions[i], part, &stored[i]));
        if (part->stored == table->columns && table->entry->kind != TABLE_ROWS) {
            end = seek_block(stored[i].blocks, end, stored[i].words.range.max, true);
            first = MAX(first, seek_block(stored[i].blocks, end, stored[i].words.range.min, false));
        }
    }
    const block_entry *sizes;
    TRY(stored_column_blocks(table->columns, &sizes, work->error));
    for (size_t block = first, row = 0; block < end; row += sizes[block++].rows) {
        uint64_t settled = 0;
        uint8_t verdict = TRUTH_TRUE;
        for (size_t i = 0; i < filter->restriction_count && verdict != TRUTH_FALSE; i++) {
            verdict = judge_block(&stored[i], block);
            settled |= (uint64_t)(verdict == TRUTH_TRUE && i < 64) << i % 64;
        }
        if (verdict == TRUTH_FALSE)
            continue;
        APPEND(scan->blocks, scan->block_count, work->arena,
               (stored_block){(uint32_t)index, sizes[block].rows, (uint32_t)block, (uint32_t)row, settled});
        scan->scan.rows += sizes[block].rows;
        scan->reads[index] = true;
    }
    for (size_t i = 0; scan->reads[index] && i < scan->parts.column_count; i++)
        if (scan->parts.columns[i])
            TRY(stored_column_blocks(scan->parts.columns[i][index].stored, &sizes, work->error));
    return CUBE_OK;
}

/* The first row of the block that starts a run, or SIZE_MAX if the block's bounds show none. */
static cube_status find_run_start(workspace *work, const stored_scan *scan, size_t index, arena *scratch,
                                  size_t *row)
{
    *row = SIZE_MAX;
    for (size_t i = 0; i < scan->run_columns && *row == SIZE_MAX; i++) {
        const stored_column *column = &scan->parts.tables[0]->columns[i];
        const block_entry *blocks;
        TRY(stored_column_blocks(column, &blocks, work->error));
        bounds before = blocks[index - 1].range;
        bounds own = blocks[index].range;
        if (before.max < own.min || before.min > own.max) {
            *row = 0;
        } else if (own.min < own.max) {
            vector words;
            arena_reset(scratch);
            TRY(stored_column_read(column, index, NULL, 0, scratch, &words, work->error));
            for (*row = 1; words.words[*row] == words.words[0];)
                ++*row;
        }
    }
    return CUBE_OK;
}

static cube_status cut_morsels(workspace *work, stored_scan *scan, arena *scratch)
{
    size_t step = scan->run_columns ? RUN_MORSEL_BLOCKS : morsel_rows(work, scan->scan.rows) / BATCH_ROWS;
    size_t count = 0;
    ALLOCATE(scan->starts, work->arena, scan->block_count / step + 2);
    for (size_t block = 0; block < scan->block_count;) {
        size_t row = 0;
        if (block && scan->run_columns)
            TRY(find_run_start(work, scan, block, scratch, &row));
        if (row != SIZE_MAX)
            scan->starts[count++] = (stored_position){block, row};
        block += row == SIZE_MAX ? 1 : step;
    }
    scan->starts[count] = (stored_position){scan->block_count, 0};
    scan->scan.morsel_count = count;
    return CUBE_OK;
}

static cube_status restrict_to(scan *base, workspace *work, const filter *filter)
{
    stored_scan *scan = (stored_scan *)base;
    stored_restriction *stored;
    ALLOCATE(stored, work->arena, filter->restriction_count);
    base->rows = 0;
    for (size_t i = 0; i < scan->parts.table_count && !filter->passes_nothing; i++)
        TRY(list_blocks(work, scan, i, filter, stored));
    arena scratch = {.budget = work->arena->budget};
    cube_status status = cut_morsels(work, scan, &scratch);
    arena_free(&scratch);
    return status;
}

cube_status stored_scan_open(workspace *work, const stored_parts *parts, size_t run_columns, scan **opened)
{
    static const scan_kind kind = {read_morsel, fetch_column, restrict_to, .sparse_below = 6,
                                   .counts_exactly = true};
    stored_scan *scan;
    ALLOCATE(scan, work->arena, 1);
    *scan = (stored_scan){
        {&kind, parts->facts, .column_count = parts->column_count}, *parts, .run_columns = run_columns};
    ALLOCATE_ZEROED(scan->reads, work->arena, parts->table_count);
    for (size_t i = 0; i < parts->table_count; i++)
        scan->scan.rows += parts->tables[i]->entry->rows;
    *opened = &scan->scan;
    return CUBE_OK;
}

bool stored_scan_reads(const scan *scan, size_t table)
{
    return ((const stored_scan *)scan)->reads[table];
}
