#include "expr/lookup.h"

#include "column/dictionary.h"
#include "expr/function.h"

enum {
    ROWS_PER_TABULATED_NUMBER = 8,
    ALWAYS_TABULATED_CODES = 64,
    FEW_CODES = 1 << 14,
    LIMIT_BYTES_PER_WORD = 512 /* so that tables take a small part of memory_limit */
};

static cube_status expr_of_subject(workspace *work, const function *entry, data_type type,
                                   const void *subject, const expr *const *arguments, size_t count,
                                   const expr **made)
{
    return expr_copy_call(work, (expr){.type = type, .function = entry, .subject = subject}, arguments, count,
                          made);
}

static cube_status compute_find(const expr *call, evaluator *evaluator, vector *result)
{
    vector *keys;
    uint32_t *rows;
    int64_t *words;
    ALLOCATE(keys, evaluator->scratch, call->argument_count);
    TRY(expr_evaluate_arguments(call, evaluator, keys));
    ALLOCATE(rows, evaluator->scratch, evaluator->count);
    ALLOCATE(words, evaluator->scratch, evaluator->count);
    TRY(key_index_find(call->subject, keys, evaluator->count, evaluator->scratch, rows));
    kernels()->widen(rows, sizeof *rows, false, evaluator->count, words);
    *result = (vector){.words = words, .magnitude = 32};
    return CUBE_OK;
}

cube_status expr_find(workspace *work, const key_index *index, const expr *const *keys, const expr **made)
{
    static const function find = {"find", .compute = compute_find, .nulls = NULL_NEVER, .costly = true};
    return expr_of_subject(work, &find, type_of(CUBE_INT), index, keys, index->key_count, made);
}

static cube_status compute_fetch(const expr *call, evaluator *evaluator, vector *result)
{
    const lookup_column *column = call->subject;
    vector numbers;
    uint32_t *rows;
    TRY(expr_evaluate_coded(call->arguments[0], evaluator, &numbers));
    ALLOCATE(rows, evaluator->scratch, evaluator->count);
    kernels()->narrow(numbers.words, 1, evaluator->count, rows);
    return vector_gather(&column->values, rows, evaluator->count, evaluator->scratch, result);
}

static column_facts fetch_facts(const expr *call)
{
    return ((const lookup_column *)call->subject)->facts;
}

/* A coded argument counts as its code. */
cube_status expr_fetch(workspace *work, const lookup_column *column, const expr *row, const expr **made)
{
    static const function fetch = {"fetch", .compute = compute_fetch, .facts = fetch_facts, .costly = true};
    return expr_of_subject(work, &fetch, column->facts.type, column, &row, 1, made);
}

static cube_status compute_encode(const expr *call, evaluator *evaluator, vector *result)
{
    TRY(expr_evaluate(call->arguments[0], evaluator, result));
    result->dictionary = call->subject;
    return CUBE_OK;
}

static column_facts encode_facts(const expr *call)
{
    return facts_of_codes(call->type, call->subject, true);
}

cube_status expr_encode(workspace *work, const expr *value, const dictionary *coding, const expr **made)
{
    static const function encode = {"encode", .compute = compute_encode, .facts = encode_facts};
    vector entries = vector_from(&coding->values, 1);
    const key_index *index;
    const expr *code;
    TRY(key_index_build(&entries, &value->type, 1, coding->count - 1, work->arena, &index));
    TRY(expr_find(work, index, &value, &code));
    return expr_of_subject(work, &encode, value->type, coding, &code, 1, made);
}

/* The row of a tabulation for each value of a bounded column. */
static cube_status compute_table_row(const expr *call, evaluator *evaluator, vector *result)
{
    const bounds *range = call->subject;
    vector values;
    key_target target = {.first = true};
    TRY(expr_evaluate(call->arguments[0], evaluator, &values));
    ALLOCATE(target.key, evaluator->scratch, evaluator->count);
    ALLOCATE(target.misfits, evaluator->scratch, evaluator->count);
    (void)kernels()->pack_range(values.words, values.nulls, *range, 1, evaluator->count, &target);
    *result = (vector){.words = target.key};
    return CUBE_OK;
}

static cube_status rename_column(void *context, const expr *node, const expr **replacement)
{
    return node->kind == EXPR_COLUMN ? expr_column(context, 0, node->type, replacement) : CUBE_OK;
}

/* NULL, and then each word from `first` on. */
static cube_status list_words(const column_facts *column, int64_t first, size_t count, arena *arena,
                              vector *words)
{
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, false, !column->dictionary, arena));
    buffer_write(&buffer, 0, &(vector){0}, count);
    buffer_set(&buffer, 0, &(cube_value){.type = CUBE_NULL});
    for (size_t i = 1; i < count; i++)
        buffer.words[i] = first + (int64_t)(i - 1);
    *words = (vector){.words = buffer.words, .nulls = buffer.nulls, .dictionary = column->dictionary};
    return CUBE_OK;
}

/* A table is made, and its texts are sorted, on one thread. So a large one must spare much of the scan's
 * work. */
static size_t most_codes(size_t rows)
{
    return MAX(MIN(rows + ALWAYS_TABULATED_CODES, FEW_CODES), rows / ROWS_PER_TABULATED_NUMBER);
}

cube_status expr_tabulate(workspace *work, const expr *node, const column_facts *columns, size_t rows,
                          tabulation *table)
{
    *table = (tabulation){0};
    if (node->column >= MANY_COLUMNS)
        return CUBE_OK;
    const column_facts *column = &columns[node->column];
    if (column->dictionary
            ? column->dictionary->count > most_codes(rows)
            : !node->costly || !column->bounded ||
                  bounds_spread(column->range) >= MIN(rows / ROWS_PER_TABULATED_NUMBER, INT32_MAX))
        return CUBE_OK;
    table->first = column->dictionary ? 1 : column->range.min;
    size_t count = column->dictionary ? column->dictionary->count : bounds_spread(column->range) + 2;
    size_t limit = work->arena->budget ? work->arena->budget->limit : 0;
    if (limit && count > limit / LIMIT_BYTES_PER_WORD)
        return CUBE_OK;
    vector words;
    TRY(list_words(column, table->first, count, work->arena, &words));
    TRY(expr_rewrite(work, node, rename_column, work, &node));
    cube_status status = expr_evaluate_frame(work, node, &(frame){&words, count}, &table->values);
    table->count = status == CUBE_OK ? count : 0;
    return status == CUBE_ERROR_QUERY ? CUBE_OK : status;
}

typedef struct table_maker {
    workspace *work;
    const column_facts *columns;
    size_t rows;
} table_maker;

static cube_status fetch_from_table(void *context, const expr *node, const expr **replacement)
{
    static const function table_row = {"table row", .compute = compute_table_row, .nulls = NULL_NEVER};
    const table_maker *maker = context;
    workspace *work = maker->work;
    tabulation table = {0};
    if (node->kind == EXPR_CALL)
        TRY(expr_tabulate(work, node, maker->columns, maker->rows, &table));
    if (table.count == 0)
        return CUBE_OK;
    if (node->type.kind == CUBE_TEXT && !table.values.dictionary)
        TRY(vector_encode(&table.values, node->type, table.count, work->arena));
    const column_facts *source = &maker->columns[node->column];
    vector reached = vector_from(&table.values, !source->nullable);
    lookup_column *column;
    ALLOCATE(column, work->arena, 1);
    *column =
        (lookup_column){table.values, facts_of_vector(node->type, &reached, table.count - !source->nullable)};
    const column_facts *facts = &column->facts;
    if (facts->bounded && facts->range.min == facts->range.max && !facts->nullable && !facts->dictionary) {
        cube_value only = {node->type.kind, node->type.scale, .integer = facts->range.min};
        return expr_constant(work, &only, node->type, replacement);
    }
    const expr *row;
    TRY(expr_column(work, node->column, source->type, &row));
    if (!source->dictionary)
        TRY(expr_of_subject(work, &table_row, type_of(CUBE_INT), &source->range, &row, 1, &row));
    return expr_fetch(work, column, row, replacement);
}

cube_status expr_use_tables(workspace *work, const expr *root, const column_facts *columns, size_t rows,
                            const expr **made)
{
    return expr_rewrite(work, root, fetch_from_table, &(table_maker){work, columns, rows}, made);
}
