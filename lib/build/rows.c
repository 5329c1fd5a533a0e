#include "build/rows.h"

#include "build/keys.h"
#include "build/sorting.h"
#include "column/dictionary.h"
#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/output.h"
#include "exec/scans.h"
#include "expr/lookup.h"
#include "query/schema.h"

enum {
    MANY_TEXTS = 16 << 10
};

/* A coded value comes as its codes. */
static cube_status collect_distinct(workspace *work, const pipeline *input, bool ordered, frame *distinct)
{
    pipeline groups;
    scan *scan;
    TRY(aggregate(work, &(aggregation){input, 1, .key_count = 1, .ordered = ordered}, &scan));
    TRY(pipeline_open_whole(work, scan, &groups));
    return collect_frame(work, &groups, false, distinct);
}

static cube_status sort_distinct(workspace *work, const pipeline *input, arena *kept,
                                 const dictionary **values)
{
    data_type type = input->facts->type;
    frame distinct;
    TRY(collect_distinct(work, input, false, &distinct));
    TRY(vector_decode(distinct.columns, distinct.rows, work->arena));
    if (type.kind == CUBE_TEXT)
        return texts_sort(work, distinct.columns, distinct.rows, kept, values);
    return dictionary_build(distinct.columns, type, distinct.rows, true, kept, values, NULL);
}

cube_status distinct_values(workspace *work, const pipeline *rows, const expr *value,
                            const dictionary **values)
{
    pipeline input = *rows;
    TRY(pipeline_set_outputs(work, &input, &value, 1));
    arena scratch = {.budget = work->arena->budget};
    cube_status status = sort_distinct(&(workspace){&scratch, work->runtime, .error = work->error}, &input,
                                       work->arena, values);
    arena_free(&scratch);
    return status;
}

cube_status store_dictionary(workspace *work, segment_writer *segment, uint32_t kind, size_t number,
                             const dictionary *values, data_type type)
{
    return segment_writer_add_list(
        segment, work->runtime,
        (list_entry){{kind, (uint32_t)number}, .is_text = type.kind == CUBE_TEXT, .count = values->count},
        &values->values, work->error);
}

/* A column of texts, while it is coded. */
typedef struct text_column {
    workspace *work;
    segment_writer *segment;
    uint32_t id;
    const expr *value;
    const dictionary *dictionary;
    const expr *code;
} text_column;

/* Texts that come in a sorted dictionary, as stored ones do, only leave behind those that no row has. */
static cube_status prune_dictionary(text_column *column, const pipeline *input)
{
    workspace *work = column->work;
    const dictionary *given = column->dictionary = input->facts->dictionary;
    frame used;
    TRY(collect_distinct(work, input, true, &used));
    size_t null_count = used.rows && used.columns->words[0] == 0;
    size_t count = used.rows - null_count;
    column->code = column->value;
    if (1 + count == given->count)
        return CUBE_OK;
    uint32_t *old_codes;
    int64_t *new_codes;
    dictionary *pruned;
    lookup_column *map;
    ALLOCATE_ZEROED(old_codes, work->arena, 1 + count);
    ALLOCATE_ZEROED(new_codes, work->arena, given->count);
    ALLOCATE(pruned, work->arena, 1);
    ALLOCATE(map, work->arena, 1);
    for (size_t code = 1; code <= count; code++) {
        old_codes[code] = (uint32_t)used.columns->words[null_count + code - 1];
        new_codes[old_codes[code]] = (int64_t)code;
    }
    *pruned = (dictionary){.count = 1 + count, .sorted = true};
    TRY(vector_gather(&given->values, old_codes, pruned->count, work->arena, &pruned->values));
    column->dictionary = pruned;
    *map = (lookup_column){{.words = new_codes, .dictionary = pruned},
                           facts_of_codes(column->value->type, pruned, true)};
    return expr_fetch(work, map, column->value, &column->code);
}

/* Only the first of the two items uses the arena. */
static cube_status index_or_store(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    text_column *column = context;
    workspace work = {column->work->arena, column->work->runtime, .error = error};
    if (item == 1)
        return store_dictionary(&work, column->segment, LIST_OF_FIELD, column->id, column->dictionary,
                                column->value->type);
    return column->code ? CUBE_OK : expr_encode(&work, column->value, column->dictionary, &column->code);
}

static cube_status code_texts(text_column *column, const pipeline *rows)
{
    workspace *work = column->work;
    pipeline input = *rows;
    TRY(pipeline_set_outputs(work, &input, &column->value, 1));
    const dictionary *given = column->value->kind == EXPR_COLUMN ? input.facts->dictionary : NULL;
    TRY(given && given->sorted ? prune_dictionary(column, &input)
                               : distinct_values(work, rows, column->value, &column->dictionary));
    return (column->dictionary->count < MANY_TEXTS ? serial_for : parallel_for)(
        work->runtime, 2, index_or_store, column, work->error);
}

cube_status store_rows(workspace *work, const row_input *input, segment_writer *segment,
                       const stored_table **table, const dictionary **dictionaries)
{
    const pipeline *rows = &input->rows;
    const expr **outputs;
    uint32_t *ids;
    ALLOCATE(outputs, work->arena, rows->output_count);
    ALLOCATE(ids, work->arena, rows->output_count);
    for (size_t i = 0; i < rows->output_count; i++) {
        ids[i] = input->ids ? input->ids[i] : (uint32_t)i;
        text_column column = {work, segment, ids[i], .value = rows->outputs[i]};
        if (column.value->type.kind == CUBE_TEXT)
            TRY(code_texts(&column, rows));
        dictionaries[i] = column.dictionary;
        outputs[i] = column.code ? column.code : column.value;
    }
    pipeline stored = *rows;
    TRY(pipeline_set_outputs(work, &stored, outputs, rows->output_count));
    TRY(output_to_segment(work, &stored, segment, (table_entry){.kind = TABLE_ROWS}, ids, table));
    return input->keys.count ? keys_store(work, rows, &input->keys, segment) : CUBE_OK;
}

static cube_status write_alone(workspace *work, const row_input *input, uint64_t superseded_rows,
                               segment_writer *writer, catalog_file *file)
{
    const stored_table *table;
    const dictionary **dictionaries;
    ALLOCATE(dictionaries, work->arena, input->rows.output_count);
    TRY(segment_writer_open(writer, file->path, work->runtime->budget, work->error));
    TRY(store_rows(work, input, writer, &table, dictionaries));
    file->rows = table->entry->rows;
    uint64_t notes[SEGMENT_NOTES] = {[NOTE_SUPERSEDED_ROWS] = superseded_rows};
    return segment_writer_finish(writer, notes, &file->bytes, work->error);
}

cube_status store_rows_alone(workspace *work, const row_input *input, uint64_t superseded_rows,
                             catalog_file *file)
{
    segment_writer writer = {0};
    cube_status status = write_alone(work, input, superseded_rows, &writer, file);
    segment_writer_close(&writer);
    return status;
}
