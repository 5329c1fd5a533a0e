#include "build/rows.h"

#include "build/keys.h"
#include "column/dictionary.h"
#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/output.h"
#include "exec/scans.h"
#include "expr/lookup.h"
#include "query/schema.h"

static cube_status collect_distinct(workspace *work, const pipeline *rows, const expr *value, arena *kept,
                                    const dictionary **values)
{
    pipeline input = *rows;
    pipeline groups;
    scan *scan;
    frame distinct;
    TRY(pipeline_set_outputs(work, &input, &value, 1));
    TRY(aggregate(work, &(aggregation){&input, 1, .key_count = 1}, &scan));
    TRY(pipeline_open_whole(work, scan, &groups));
    TRY(collect_frame(work, &groups, false, &distinct));
    TRY(vector_decode(distinct.columns, distinct.rows, work->arena));
    if (value->type.kind == CUBE_TEXT)
        TRY(vector_keep_texts(distinct.columns, distinct.rows, work->arena, kept));
    return dictionary_build(distinct.columns, value->type, distinct.rows, true, kept, values, NULL);
}

cube_status distinct_values(workspace *work, const pipeline *rows, const expr *value,
                            const dictionary **values)
{
    arena scratch = {.budget = work->arena->budget};
    cube_status status = collect_distinct(&(workspace){&scratch, work->runtime, .error = work->error}, rows,
                                          value, work->arena, values);
    arena_free(&scratch);
    return status;
}

cube_status store_dictionary(segment_writer *segment, uint32_t kind, size_t number, const dictionary *values,
                             data_type type, cube_error *error)
{
    return segment_writer_add_list(segment, kind, (uint32_t)number, &values->values, type.kind == CUBE_TEXT,
                                   values->count, error);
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
        const expr *output = rows->outputs[i];
        ids[i] = input->ids ? input->ids[i] : (uint32_t)i;
        dictionaries[i] = NULL;
        if (output->type.kind != CUBE_TEXT) {
            outputs[i] = output;
            continue;
        }
        TRY(distinct_values(work, rows, output, &dictionaries[i]));
        TRY(store_dictionary(segment, LIST_OF_FIELD, ids[i], dictionaries[i], output->type, work->error));
        TRY(expr_encode(work, output, dictionaries[i], &outputs[i]));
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
