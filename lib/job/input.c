#include "job/input.h"

#include "base/name.h"
#include "base/utf8.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "model/kind.h"

#include <string.h>

static json_t *find_handed(const table_origins *origins, const char *name)
{
    for (void *at = json_object_iter(origins->handed); at; at = json_object_iter_next(origins->handed, at))
        if (name_equal(json_object_iter_key(at), name))
            return json_object_iter_value(at);
    return NULL;
}

bool table_was_handed(const table_origins *origins, const char *name)
{
    for (size_t i = 0; tables_name(origins->tables, i); i++)
        if (name_equal(tables_name(origins->tables, i), name))
            return true;
    return find_handed(origins, name) != NULL;
}

static bool are_all_handed(const cube_model *model, const table_origins *origins)
{
    for (const model_table *table = model->tables; table < model->tables + model->table_count; table++)
        if (table_has(table, IS_LOADED) && !table->is_guarded && !table_was_handed(origins, table->name))
            return false;
    return true;
}

static cube_status refuse_table(const cube_model *model, const char *name, cube_error *error)
{
    suggestion nearest = {.wanted = name};
    for (size_t table = 0; table < model->table_count; table++)
        suggestion_consider(&nearest, model->tables[table].name);
    error_set(error, CUBE_ERROR_SOURCE, "the cube \"%s\" has no table \"%s\"", model->name, name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_SOURCE;
}

cube_status table_inputs_check(const cube_model *model, const table_origins *origins, job_summary *summary,
                               cube_error *error)
{
    const char *name;
    for (size_t i = 0; (name = tables_name(origins->tables, i)); i++) {
        if (model_find_table(model, name) < model->table_count)
            continue;
        if (!are_all_handed(model, origins) || !text_is_utf8((span){name, strlen(name)}))
            return refuse_table(model, name, error);
        TRY(summary_append(summary, "ignored_tables", json_string(name)));
    }
    return CUBE_OK;
}

static cube_status open_source(workspace *work, table_input *input, const table_origins *origins,
                               const source_request *request)
{
    if (origins->tables)
        TRY(source_open_table(origins->tables, input->name, request, work->runtime, &input->source,
                              work->error));
    if (input->source)
        return CUBE_OK;
    const json_t *earlier = find_handed(origins, input->name);
    const source_spec *spec = input->model->source;
    if (json_is_null(earlier))
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "table \"%s\" was handed to the job, and is not kept; hand it again to resume",
                    input->name);
    if (earlier)
        TRY(source_spec_parse(earlier, NULL, work->arena, &spec, work->error));
    if (!spec)
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "table \"%s\" has no \"source\" in the model, so hand its rows to the job",
                    input->model->name);
    return source_open_spec(spec, request, work->runtime, &input->source, work->error);
}

cube_status table_input_open(workspace *work, table_input *input, const table_origins *origins,
                             source_request request)
{
    input->piece.arena.budget = work->runtime->budget;
    request.is_for_job = true;
    request.keys = input->model->keys;
    request.key_count = input->model->key_count;
    if (!input->takes_any_columns) {
        request.declared = input->model->columns;
        request.declared_count = input->model->column_count;
        request.optional = input->model->optional;
        request.optional_count = input->model->optional_count;
    }
    TRY(open_source(work, input, origins, &request));
    const field *given = source_fields(input->source, &input->given.count);
    field *own;
    ALLOCATE(own, work->arena, input->given.count);
    for (size_t i = 0; i < input->given.count; i++) {
        own[i].type = given[i].type;
        TRY_MEMORY(own[i].name = arena_copy_text(work->arena, given[i].name, strlen(given[i].name)));
    }
    input->given.fields = own;
    return CUBE_OK;
}

void table_input_make(table_input *input)
{
    input->is_made = true;
    input->given = (table_fields){input->model->columns, input->model->column_count};
}

static size_t find_field(table_fields fields, const char *name, size_t guess)
{
    if (guess < fields.count && name_equal(fields.fields[guess].name, name))
        return guess;
    return source_find_field(fields.fields, fields.count, name);
}

static cube_status refuse_missing(const table_input *input, const char *name, cube_error *error)
{
    suggestion nearest = {.wanted = name};
    for (size_t i = 0; i < input->given.count; i++)
        suggestion_consider(&nearest, input->given.fields[i].name);
    error_set(
        error, CUBE_ERROR_SOURCE,
        "table \"%s\" has no column \"%s\", which the cube holds and the model does not list as \"optional\"",
        input->name, name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_SOURCE;
}

static cube_status note_ignored(const table_input *input, table_fields kept, job_summary *summary)
{
    json_t *names = json_object_get(summary->more, "ignored_columns");
    for (size_t i = 0; i < input->given.count; i++) {
        const char *name = input->given.fields[i].name;
        if (find_field(kept, name, i) < kept.count)
            continue;
        if (!names)
            TRY(summary_set(summary, "ignored_columns", names = json_array()));
        bool is_named = text_is_utf8((span){name, strlen(name)});
        TRY_MEMORY(json_array_append_new(
                       names, json_sprintf("%s.%s", input->model->name, is_named ? name : "?")) == 0);
    }
    return CUBE_OK;
}

/* A column in which every value was NULL so far has no type yet. */
static data_type settled_type(const table_input *input, table_fields kept, const field *given, size_t guess)
{
    table_fields known[] = {kept, {input->model->columns, input->model->column_count}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t place = find_field(known[i], given->name, guess);
        if (place < known[i].count && known[i].fields[place].type.kind != CUBE_NULL)
            return known[i].fields[place].type;
    }
    return given->type;
}

cube_status table_input_settle(workspace *work, table_input *input, table_fields kept, job_summary *ignored)
{
    if (input->model->kind->make_row)
        kept = (table_fields){input->model->columns, input->model->column_count};
    table_fields wanted = kept.count && !input->takes_any_columns ? kept : input->given;
    if (wanted.count == 0)
        return FAIL(work->error, CUBE_ERROR_SOURCE, "table \"%s\" has no columns", input->name);
    field *fields;
    ALLOCATE(fields, work->arena, wanted.count);
    ALLOCATE(input->places, work->arena, wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        const char *name = wanted.fields[i].name;
        input->places[i] = find_field(input->given, name, i);
        if (input->places[i] == input->given.count)
            return refuse_missing(input, name, work->error);
        fields[i] = (field){name, settled_type(input, kept, &input->given.fields[input->places[i]], i)};
    }
    input->fields = (table_fields){fields, wanted.count};
    return ignored && wanted.count < input->given.count ? note_ignored(input, wanted, ignored) : CUBE_OK;
}

/* Past the last copy, it gives none of that one's rows. */
static cube_status read_copy(workspace *work, table_input *input, scan **rows)
{
    bool has_more = input->next_copy < input->copy_count;
    held_file_release(input->copy);
    input->next_copy += has_more;
    TRY(held_file_open(&input->copies[input->next_copy - 1], &input->copy, work->error));
    frame all = {.rows = has_more ? input->copy->rows->entry->rows : 0};
    ALLOCATE(all.columns, work->arena, input->given.count);
    for (uint32_t i = 0; i < input->given.count; i++)
        TRY(picked_rows_read(work, &(picked_rows){input->copy, NULL, all.rows}, 1, i,
                             input->given.fields[i].type, &all.columns[i]));
    return frame_scan_fields(work, &all, input->given, rows);
}

static cube_status make_rows(workspace *work, const table_input *input, scan **rows)
{
    const model_table *table = input->model;
    frame all = {.rows = table->made_rows};
    vector_buffer *buffers;
    cube_value *values;
    ALLOCATE(all.columns, work->arena, table->column_count);
    ALLOCATE(buffers, work->arena, table->column_count);
    ALLOCATE(values, work->arena, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        TRY(buffer_allocate(&buffers[i], all.rows, table->columns[i].type.kind == CUBE_TEXT, true,
                            work->arena));
    for (size_t row = 0; row < all.rows; row++) {
        table->kind->make_row(table, row, values);
        for (size_t i = 0; i < table->column_count; i++)
            buffer_set(&buffers[i], row, &values[i]);
    }
    for (size_t i = 0; i < table->column_count; i++)
        all.columns[i] = buffer_finish(&buffers[i], table->columns[i].type, all.rows);
    return frame_scan_fields(work, &all, input->given, rows);
}

cube_status table_input_read(workspace *work, table_input *input, size_t max_rows, scan **rows,
                             const expr ***columns)
{
    table_free(&input->piece);
    if (input->source) {
        TRY(source_read(input->source, max_rows, work->runtime, &input->piece, work->error));
        TRY(table_scan_open(work, &input->piece, rows));
    } else {
        TRY(input->is_made ? make_rows(work, input, rows) : read_copy(work, input, rows));
    }
    const expr **given;
    TRY(scan_columns(work, *rows, &given));
    ALLOCATE(*columns, work->arena, input->fields.count);
    for (size_t i = 0; i < input->fields.count; i++)
        TRY(expr_cast_to_field(work, given[input->places[i]], &input->fields.fields[i], &(*columns)[i]));
    return CUBE_OK;
}

cube_status table_input_collect(workspace *work, table_input *input, frame *rows)
{
    scan *scan;
    const expr **columns;
    TRY(table_input_read(work, input, SIZE_MAX, &scan, &columns));
    return rows_collect(work, scan, columns, input->fields.count, rows);
}

bool table_input_has_ended(const table_input *input, size_t max_rows)
{
    return input->source ? input->piece.rows < max_rows : input->next_copy == input->copy_count;
}

double table_input_fraction(const table_input *input)
{
    return input->source ? source_fraction_read(input->source)
                         : (double)input->next_copy / (double)input->copy_count;
}

void table_input_close(table_input *input)
{
    table_free(&input->piece);
    source_close(input->source);
    held_file_release(input->copy);
    input->source = NULL;
    input->copy = NULL;
}

cube_status fields_join(workspace *work, table_fields first, table_fields second, table_fields *both)
{
    field *fields;
    ALLOCATE(fields, work->arena, first.count + second.count);
    for (size_t i = 0; i < first.count + second.count; i++)
        fields[i] = i < first.count ? first.fields[i] : second.fields[i - first.count];
    *both = (table_fields){fields, first.count + second.count};
    return CUBE_OK;
}

cube_status frames_concatenate(arena *arena, table_fields fields, const frame *parts, size_t count,
                               frame *whole)
{
    vector *vectors;
    size_t *lengths;
    frame made = {0};
    ALLOCATE(vectors, arena, count);
    ALLOCATE(lengths, arena, count);
    ALLOCATE(made.columns, arena, fields.count);
    for (size_t part = 0; part < count; part++)
        made.rows += lengths[part] = parts[part].rows;
    for (size_t i = 0; i < fields.count; i++) {
        for (size_t part = 0; part < count; part++)
            vectors[part] = parts[part].columns[i];
        TRY(vector_concatenate(fields.fields[i].type, vectors, lengths, count, false, arena,
                               &made.columns[i]));
    }
    *whole = made;
    return CUBE_OK;
}

static cube_status put_field(void *fields, const expr *node, const expr **replacement)
{
    *replacement = node->kind == EXPR_COLUMN ? ((const expr **)fields)[node->column] : NULL;
    return CUBE_OK;
}

cube_status fields_put_in(workspace *work, const expr *root, const expr **fields, const expr **made)
{
    return expr_rewrite(work, root, put_field, fields, made);
}

cube_status rows_collect(workspace *work, scan *scan, const expr *const *columns, size_t count, frame *rows)
{
    pipeline all;
    TRY(pipeline_open(work, scan, NULL, columns, count, &all));
    TRY(collect_frame(work, &all, false, rows));
    for (size_t i = 0; i < count; i++)
        TRY(vector_decode(&rows->columns[i], rows->rows, work->arena));
    return CUBE_OK;
}

cube_status frame_scan_fields(workspace *work, const frame *rows, table_fields fields, scan **scan)
{
    column_facts *facts;
    ALLOCATE(facts, work->arena, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        facts[i] = facts_of_vector(fields.fields[i].type, &rows->columns[i], rows->rows);
    return frame_scan_open(work, rows, NULL, facts, fields.count, scan);
}
