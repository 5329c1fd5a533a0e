#include "job/input.h"

#include "exec/scans.h"
#include "expr/cast.h"

cube_status table_inputs_check(const cube_model *model, const cube_tables *tables, cube_error *error)
{
    const char *name;
    for (size_t i = 0; (name = tables_name(tables, i)); i++) {
        suggestion nearest = {.wanted = name};
        size_t table = 0;
        for (; table < model->table_count && !name_equal(model->tables[table].name, name); table++)
            suggestion_consider(&nearest, model->tables[table].name);
        if (table < model->table_count)
            continue;
        error_set(error, CUBE_ERROR_SOURCE, "the cube \"%s\" has no table \"%s\"", model->name, name);
        suggestion_append(&nearest, error);
        return CUBE_ERROR_SOURCE;
    }
    return CUBE_OK;
}

static cube_status settle_fields(workspace *work, table_input *input)
{
    const model_table *model = input->model;
    size_t count;
    const field *given = source_fields(input->source, &count);
    if (count == 0)
        return FAIL(work->error, CUBE_ERROR_SOURCE, "table \"%s\" has no columns", model->name);
    field *fields;
    ALLOCATE(fields, work->arena, count);
    for (size_t i = 0; i < count; i++) {
        fields[i].type = given[i].type;
        TRY_MEMORY(fields[i].name = arena_copy_text(work->arena, given[i].name, strlen(given[i].name)));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (name_equal(fields[earlier].name, fields[i].name))
                return FAIL(work->error, CUBE_ERROR_SOURCE,
                            "table \"%s\" has two columns called \"%s\"; rename one", model->name,
                            fields[i].name);
        for (size_t declared = 0; declared < model->column_count; declared++)
            if (name_equal(model->columns[declared].name, fields[i].name) &&
                model->columns[declared].type.kind != CUBE_NULL)
                fields[i].type = model->columns[declared].type;
    }
    input->fields = (table_fields){fields, count};
    return CUBE_OK;
}

cube_status table_input_open(workspace *work, const model_table *model, cube_tables *tables,
                             table_fields kept, table_input *input)
{
    *input = (table_input){model, .piece.arena.budget = work->runtime->budget};
    /* A column that was text stays text, so that codes do not turn into numbers. Other types may not fit now.
     */
    source_request request = {model->columns, .declared_count = model->column_count};
    field *texts = NULL;
    for (size_t i = 0; i < kept.count; i++)
        if (kept.fields[i].type.kind == CUBE_TEXT)
            APPEND(texts, request.kept_count, work->arena, kept.fields[i]);
    request.kept = texts;
    if (tables)
        TRY(source_open_table(tables, model->name, &request, work->runtime, &input->source, work->error));
    if (!input->source && !model->source)
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "table \"%s\" has no \"source\" in the model, so hand its rows to the job", model->name);
    if (!input->source)
        TRY(source_open_spec(model->source, &request, work->runtime, &input->source, work->error));
    return settle_fields(work, input);
}

cube_status table_input_read(workspace *work, table_input *input, size_t max_rows, scan **rows,
                             const expr ***columns)
{
    table_free(&input->piece);
    TRY(source_read(input->source, max_rows, work->runtime, &input->piece, work->error));
    TRY(table_scan_open(work, &input->piece, rows));
    TRY(scan_columns(work, *rows, columns));
    for (size_t i = 0; i < input->fields.count; i++)
        TRY(expr_cast_to_field(work, (*columns)[i], &input->fields.fields[i], &(*columns)[i]));
    return CUBE_OK;
}

void table_input_close(table_input *input)
{
    table_free(&input->piece);
    if (input->source)
        source_close(input->source);
    input->source = NULL;
}
