#include "advisor/survey.h"

#include "base/name.h"
#include "base/utf8.h"
#include "column/calendar.h"
#include "column/dictionary.h"
#include "column/value.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"

#include <math.h>
#include <string.h>

enum {
    MOST_CELLS = 1 << 28,      /* that are read of one table, or under a memory limit, */
    LIMIT_BYTES_PER_CELL = 64, /* as many as this leaves room for */
    SAMPLE_RUNS = 2048,        /* Runs of rows show repeats in sorted data, which single rows would miss. */
    RUN_ROWS = 64,
    LONGEST_PREFIX = 3, /* as in ps_partkey */
    SHORTEST_CALENDAR = 28,
    ROWS_PER_OWNER = 10
};

static cube_status read_rows(workspace *work, source *source, surveyed_table *table)
{
    size_t field_count;
    source_fields(source, &field_count);
    size_t limit = work->runtime->budget->limit;
    size_t cells = limit ? MIN(limit / LIMIT_BYTES_PER_CELL, MOST_CELLS) : MOST_CELLS;
    size_t most_rows = cells / MAX(field_count, 1);
    table->rows.arena.budget = work->arena->budget;
    TRY(source_read(source, most_rows, work->runtime, &table->rows, work->error));
    if (table->rows.rows < most_rows)
        return CUBE_OK;
    struct table rest = {.arena.budget = work->arena->budget};
    cube_status status = source_read(source, 1, work->runtime, &rest, work->error);
    table->is_cut = rest.rows > 0;
    table_free(&rest);
    return status;
}

/* A table of runs from all over `rows`, whose arrays it borrows. The threads do not change which. */
static cube_status cut_sample(const table *rows, arena *arena, table *sample)
{
    *sample = (table){.fields = rows->fields, .field_count = rows->field_count};
    const table_chunk *chunk = rows->chunks;
    for (size_t run = 0, passed = 0; run < SAMPLE_RUNS; run++) {
        size_t start = run * rows->rows / SAMPLE_RUNS;
        for (; start >= passed + chunk->rows; chunk++)
            passed += chunk->rows;
        table_chunk slice = {.rows = MIN(RUN_ROWS, passed + chunk->rows - start)};
        ALLOCATE(slice.columns, arena, rows->field_count);
        for (size_t i = 0; i < rows->field_count; i++) {
            slice.columns[i] = chunk->columns[i];
            slice.columns[i].offset += start - passed;
            slice.columns[i].length = slice.rows;
        }
        APPEND(sample->chunks, sample->chunk_count, arena, slice);
        sample->rows += slice.rows;
    }
    return CUBE_OK;
}

/* Gathers `count` columns of `rows`, which are the table's or its sample, in the types that they have here.
 */
static cube_status collect_columns(workspace *work, const surveyed_table *table, const struct table *rows,
                                   const surveyed_column *const *columns, size_t count, vector **vectors)
{
    const expr **outputs;
    ALLOCATE(outputs, work->arena, count);
    for (size_t i = 0; i < count; i++) {
        size_t position = (size_t)(columns[i] - table->columns);
        TRY(expr_column(work, position, rows->fields[position].type, &outputs[i]));
        if (outputs[i]->type.kind != columns[i]->type.kind)
            TRY(expr_cast(work, outputs[i], columns[i]->type, CAST_OR_NULL, &outputs[i]));
    }
    scan *scan;
    pipeline pipeline;
    frame collected;
    TRY(table_scan_open(work, rows, &scan));
    TRY(pipeline_open(work, scan, NULL, outputs, count, &pipeline));
    TRY(collect_frame(work, &pipeline, false, &collected));
    for (size_t i = 0; i < count; i++)
        TRY(vector_decode(&collected.columns[i], rows->rows, work->arena));
    *vectors = collected.columns;
    return CUBE_OK;
}

double survey_number(const surveyed_column *column, size_t code)
{
    text room;
    cube_value value = vector_value(&column->values->values, column->type, code, &room);
    return value.type == CUBE_FLOAT ? value.real
                                    : decimal_to_float(wide_join(value.integer, value.carry), value.scale);
}

static civil_date spelt_date(int64_t number)
{
    return (civil_date){(int32_t)(number / 10000), (int32_t)(number / 100 % 100), (int32_t)(number % 100)};
}

static bool spells_date(const surveyed_column *column, size_t code)
{
    int64_t number = survey_word(column, code);
    civil_date date = spelt_date(number);
    return number > 19000000 && number < 22000000 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= calendar_month_length(date.year, date.month);
}

static bool is_whole(const surveyed_column *column, size_t code)
{
    double number = survey_number(column, code);
    return number == floor(number) && fabs(number) < 0x1p53;
}

static bool is_midnight(const surveyed_column *column, size_t code)
{
    return survey_word(column, code) % MICROSECONDS_PER_DAY == 0;
}

static bool all_values(const surveyed_column *column, bool (*test)(const surveyed_column *, size_t code))
{
    for (size_t code = 1; code <= column->distinct; code++)
        if (!test(column, code))
            return false;
    return column->distinct > 0;
}

int64_t survey_day(const surveyed_column *column, size_t code)
{
    int64_t word = survey_word(column, code);
    if (column->spells_dates)
        return calendar_days(spelt_date(word));
    return column->type.kind == CUBE_DATE ? word : divide_down(word, MICROSECONDS_PER_DAY);
}

static cube_status count_values(surveyed_column *column, size_t rows, arena *arena)
{
    uint32_t *codes;
    ALLOCATE(codes, arena, rows);
    TRY(dictionary_build(&column->sample, column->type, rows, column->type.kind != CUBE_TEXT, arena,
                         &column->values, codes));
    column->codes = codes;
    column->distinct = column->values->count - 1;
    column->nulls = 0;
    for (size_t row = 0; row < rows; row++)
        column->nulls += !codes[row];
    column->spells_dates =
        column->type.kind == CUBE_INT && column->meaning < MEANS_AMOUNT && all_values(column, spells_date);
    return CUBE_OK;
}

/* pandas makes floats of integers that have a gap, and some databases write every number as a decimal. */
static bool narrow_type(surveyed_column *column)
{
    bool is_code = column->meaning >= MEANS_IDENTIFIER && column->meaning <= MEANS_LEVEL;
    if (is_code && type_is_numeric(column->type) && column->type.kind != CUBE_INT &&
        all_values(column, is_whole))
        column->type = column->declared = type_of(CUBE_INT);
    else if (column->type.kind == CUBE_TIMESTAMP && all_values(column, is_midnight))
        column->type = type_of(CUBE_DATE);
    else
        return false;
    return true;
}

static cube_status profile_columns(workspace *work, surveyed_table *table, const struct table *sample,
                                   const surveyed_column **columns, size_t count)
{
    vector *vectors;
    size_t narrowed = 0;
    TRY(collect_columns(work, table, sample, columns, count, &vectors));
    for (size_t i = 0; i < count; i++) {
        surveyed_column *column = &table->columns[columns[i] - table->columns];
        column->sample = vectors[i];
        TRY(runtime_check(work->runtime, work->error));
        TRY(count_values(column, sample->rows, work->arena));
        if (narrow_type(column))
            columns[narrowed++] = column;
    }
    return narrowed ? profile_columns(work, table, sample, columns, narrowed) : CUBE_OK;
}

static bool share_prefix(const surveyed_table *table)
{
    for (const surveyed_column *each = table->columns; each < table->columns + table->column_count; each++)
        if (each->words.count < 2 || strlen(each->words.items[0]) > LONGEST_PREFIX ||
            strcmp(each->words.items[0], table->columns->words.items[0]) != 0)
            return false;
    /* In tax_id and tax_rate it is a word. */
    words prefix = {table->columns->words.items, 1};
    return table->column_count > 1 && !words_include(table->words, prefix);
}

static cube_status name_columns(arena *arena, words names, surveyed_table *table)
{
    table->column_count = table->rows.field_count;
    ALLOCATE_ZEROED(table->columns, arena, table->column_count);
    TRY(words_of_table(table->name, arena, &table->words));
    for (size_t i = 0; i < table->column_count; i++) {
        surveyed_column *column = &table->columns[i];
        column->name = names.count ? names.items[i] : table->rows.fields[i].name;
        column->type = column->declared = table->rows.fields[i].type;
        if (!table->is_unnamed)
            TRY(words_split(column->name, arena, &column->words));
    }
    bool has_prefix = table->column_count && share_prefix(table);
    for (surveyed_column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (has_prefix)
            column->words = (words){column->words.items + 1, column->words.count - 1};
        column->meaning = words_meaning(column->words);
    }
    return CUBE_OK;
}

bool survey_is_unique(const surveyed_table *table, const surveyed_column *column)
{
    return column->distinct && column->distinct + column->nulls == table->sample_rows &&
           column->nulls <= MAX(table->sample_rows / 100, 1);
}

cube_status survey_determines(arena *arena, const surveyed_table *table, const surveyed_column *column,
                              const surveyed_column *other, bool *determines)
{
    uint32_t *partners = memory_acquire(arena->budget, (column->distinct + 1) * sizeof *partners, true);
    TRY_MEMORY(partners);
    *determines = true;
    for (size_t row = 0; *determines && row < table->sample_rows; row++) {
        uint32_t *partner = &partners[column->codes[row]];
        *determines = !*partner || *partner == other->codes[row] + 1;
        *partner = other->codes[row] + 1;
    }
    memory_release(partners);
    return CUBE_OK;
}

/* In a flat file a product's width is repeated with each sale. */
static cube_status find_attributes(workspace *work, surveyed_table *table)
{
    surveyed_column *end = table->columns + table->column_count;
    for (const surveyed_column *owner = table->columns; owner < end; owner++) {
        if ((owner->meaning != MEANS_IDENTIFIER && owner->meaning != MEANS_NAME) || !owner->distinct ||
            owner->distinct * ROWS_PER_OWNER > table->sample_rows)
            continue;
        TRY(runtime_check(work->runtime, work->error));
        for (surveyed_column *each = table->columns; each < end; each++)
            if (!each->is_attribute && each != owner && each->distinct > 1 && type_is_numeric(each->type))
                TRY(survey_determines(work->arena, table, owner, each, &each->is_attribute));
    }
    return CUBE_OK;
}

static void find_days(surveyed_table *table)
{
    for (const surveyed_column *each = table->columns; each < table->columns + table->column_count; each++) {
        if (!survey_has_dates(each) || !survey_is_unique(table, each) || each->distinct < SHORTEST_CALENDAR ||
            each->type.kind == CUBE_TIMESTAMP)
            continue;
        bool is_dense = survey_day(each, each->distinct) - survey_day(each, 1) < 2 * (int64_t)each->distinct;
        if (is_dense && (!table->days || (table->days->spells_dates && !each->spells_dates)))
            table->days = each;
    }
}

cube_status survey_table(workspace *work, source *source, words names, surveyed_table *table)
{
    TRY(read_rows(work, source, table));
    if (names.count && names.count != table->rows.field_count)
        return FAIL(work->error, CUBE_ERROR_MODEL, "columns: \"%s\" has %zu columns, and here are %zu names",
                    table->name, table->rows.field_count, names.count);
    TRY(name_columns(work->arena, names, table));
    struct table sample = table->rows;
    if (sample.rows > (size_t)SAMPLE_RUNS * RUN_ROWS)
        TRY(cut_sample(&table->rows, work->arena, &sample));
    table->sample_rows = sample.rows;
    const surveyed_column **typed = NULL;
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type.kind != CUBE_NULL)
            APPEND(typed, count, work->arena, &table->columns[i]);
    if (count && sample.rows)
        TRY(profile_columns(work, table, &sample, typed, count));
    find_days(table);
    return find_attributes(work, table);
}

const surveyed_column *survey_find_column(const surveyed_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (name_equal(table->columns[i].name, name))
            return &table->columns[i];
    return NULL;
}

static cube_status index_columns(column_set columns, const vector *vectors, size_t rows, arena *arena,
                                 const key_index **index)
{
    data_type *types;
    ALLOCATE(types, arena, columns.count);
    for (size_t i = 0; i < columns.count; i++)
        types[i] = columns.items[i]->type;
    return key_index_build(vectors, types, columns.count, rows, arena, index);
}

/* The first row whose key an earlier one has, or `rows`. */
static size_t find_repeat(const key_index *index, size_t rows)
{
    size_t row = 0;
    while (row < rows && (!index->firsts[row] || index->firsts[row] == row + 1))
        row++;
    return row;
}

cube_status survey_key(workspace *work, surveyed_table *table, column_set columns, const table_key **key)
{
    for (*key = table->keys; *key; *key = (*key)->next)
        if ((*key)->columns.count == columns.count &&
            memcmp((*key)->columns.items, columns.items, columns.count * sizeof(surveyed_column *)) == 0)
            return CUBE_OK;
    table_key *made;
    vector *vectors;
    ALLOCATE(made, work->arena, 1);
    *made = (table_key){columns, .next = table->keys};
    TRY(collect_columns(work, table, &table->rows, columns.items, columns.count, &vectors));
    TRY(index_columns(columns, vectors, table->rows.rows, work->arena, &made->index));
    size_t row = find_repeat(made->index, table->rows.rows);
    for (size_t i = 0; row < table->rows.rows && i < columns.count; i++) {
        text room;
        char buffer[VALUE_TEXT_SIZE];
        cube_value value = vector_value(&vectors[i], columns.items[i]->type, row, &room);
        span shown = value_format(&value, buffer);
        TRY_MEMORY(made->repeated = arena_format(work->arena, "%s%s%.*s", i ? made->repeated : "",
                                                 i ? ", " : "", (int)text_advance(shown, 0, 40), shown.data));
    }
    *key = table->keys = made;
    return CUBE_OK;
}

/* Exports are often in the order of their key, which then needs no index. */
static bool ascends(column_set columns, const vector *vectors, size_t rows)
{
    for (size_t row = 1; row < rows; row++) {
        int order = 0;
        for (size_t i = 0; !order && i < columns.count; i++)
            order = vector_compare(columns.items[i]->type, &vectors[i], row - 1, &vectors[i], row);
        if (order >= 0)
            return false;
    }
    return true;
}

static cube_status check_identity(workspace *work, column_set columns, const vector *vectors, size_t rows,
                                  bool *identifies)
{
    const uint8_t *nulls;
    const key_index *index;
    TRY(vectors_nulls(vectors, columns.count, rows, work->arena, &nulls));
    *identifies = !nulls || !memchr(nulls, 1, rows);
    if (!*identifies || ascends(columns, vectors, rows))
        return CUBE_OK;
    TRY(index_columns(columns, vectors, rows, work->arena, &index));
    *identifies = find_repeat(index, rows) == rows;
    return CUBE_OK;
}

/* The sample rules most columns out at little cost. */
static cube_status check_sample_then_all(workspace *work, const surveyed_table *table, column_set columns,
                                         bool *identifies)
{
    vector samples[MOST_KEY_PARTS];
    vector *vectors;
    for (size_t i = 0; i < columns.count; i++)
        samples[i] = columns.items[i]->sample;
    TRY(check_identity(work, columns, samples, table->sample_rows, identifies));
    if (!*identifies || table->sample_rows == table->rows.rows)
        return CUBE_OK;
    TRY(collect_columns(work, table, &table->rows, columns.items, columns.count, &vectors));
    return check_identity(work, columns, vectors, table->rows.rows, identifies);
}

cube_status survey_identifies(const workspace *work, const surveyed_table *table, column_set columns,
                              bool *identifies)
{
    arena scratch = {.budget = work->arena->budget};
    cube_status status = check_sample_then_all(&(workspace){&scratch, work->runtime, .error = work->error},
                                               table, columns, identifies);
    arena_free(&scratch);
    return status;
}
