#include "job/facts.h"

#include "build/digest.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "job/backfill.h"
#include "query/dictionaries.h"

static const held_file *first_file(const fact_reader *reader)
{
    return reader->pick_count       ? reader->picks->file
           : reader->segments.count ? reader->segments.items[0]->file
                                    : NULL;
}

static cube_status share_dictionary(const fact_reader *reader, uint32_t id, shared_dictionary *shared)
{
    workspace *work = reader->stored.lowering.work;
    size_t count = reader->segments.count;
    if (count == 1)
        return held_file_dictionary(reader->segments.items[0]->file, id, &shared->dictionary, work->error);
    segment *files;
    const shared_dictionary *made;
    ALLOCATE(files, work->arena, count);
    for (size_t i = 0; i < count; i++)
        files[i] = reader->segments.items[i]->file->segment;
    TRY(dictionary_share(work, files, count, LIST_OF_FIELD, id, type_of(CUBE_TEXT), &made));
    *shared = *made;
    return CUBE_OK;
}

static cube_status add_scanned(fact_reader *reader, uint32_t id, data_type type, const expr **column)
{
    workspace *work = reader->stored.lowering.work;
    shared_dictionary shared = {0};
    part_column *parts;
    if (type.kind == CUBE_TEXT)
        TRY(share_dictionary(reader, id, &shared));
    ALLOCATE(parts, work->arena, reader->segments.count);
    for (size_t i = 0; i < reader->segments.count; i++) {
        parts[i] = (part_column){.map = shared.maps ? shared.maps[i] : NULL};
        TRY(held_file_column(reader->segments.items[i]->file, id, &parts[i].stored, work->error));
    }
    return stored_parts_add(work, &reader->parts, parts, type, shared.dictionary, column);
}

cube_status fact_reader_add(fact_reader *reader, const vector *values, data_type type, const expr **column)
{
    workspace *work = reader->stored.lowering.work;
    size_t count = reader->parts.column_count;
    APPEND(reader->picked.columns, count, work->arena, *values);
    APPEND(reader->parts.facts, reader->parts.column_count, work->arena,
           facts_of_vector(type, values, reader->picked.rows));
    return expr_column(work, count - 1, type, column);
}

/* Leaves `column` NULL for a hidden one that the segments lack. */
static cube_status read_column(fact_reader *reader, uint32_t id, data_type type, const expr **column)
{
    const row_rules *rules = &reader->written->rules;
    size_t place = MIN(id, rules->star->tables[0].count);
    while (place < rules->id_count && rules->ids[place] != id)
        place++;
    *column = NULL;
    if (place == rules->id_count ||
        (id >= HIDDEN_PARTITION && first_file(reader) && !stored_table_find(first_file(reader)->rows, id)))
        return CUBE_OK;
    if (!reader->columns[place] && reader->picks) {
        vector values;
        TRY(picked_rows_read(reader->stored.lowering.work, reader->picks, reader->pick_count, id, type,
                             &values));
        TRY(fact_reader_add(reader, &values, type, &reader->columns[place]));
    } else if (!reader->columns[place]) {
        TRY(add_scanned(reader, id, type, &reader->columns[place]));
    }
    *column = reader->columns[place];
    return CUBE_OK;
}

static cube_status provide_field(lowering *lowering, const expr *node, const expr **provided)
{
    fact_reader *reader = ((fact_lowering *)lowering)->reader;
    if (node->kind != EXPR_COLUMN || lowering->lookups->star->columns[node->column].role != 0)
        return CUBE_OK;
    table_fields written = reader->written->rules.star->tables[0];
    if (node->column >= written.count && !reader->source_row)
        return expr_null(lowering->work, node->type, provided);
    if (node->column >= written.count)
        return expr_fetch(lowering->work,
                          &reader->draft->change->fact_fill->columns[node->column - written.count],
                          reader->source_row, provided);
    TRY(read_column(reader, (uint32_t)node->column, written.fields[node->column].type, provided));
    return expr_widen_to_field(lowering->work, *provided,
                               &lowering->lookups->star->tables[0].fields[node->column], provided);
}

static cube_status provide_stored_version(lowering *lowering, size_t role, const expr **version)
{
    return read_column(((fact_lowering *)lowering)->reader, HIDDEN_VERSION + (uint32_t)role,
                       type_of(CUBE_INT), version);
}

cube_status fact_reader_hidden(fact_reader *reader, uint32_t id, const expr **value)
{
    const row_rules *rules = &reader->written->rules;
    TRY(read_column(reader, id, id == HIDDEN_PARTITION ? rules->partitioning.value->type : type_of(CUBE_INT),
                    value));
    return *value ? CUBE_OK : row_rules_derive(rules, &reader->stored.lowering, id, value);
}

static cube_status provide_first_match(lowering *lowering, size_t role, const expr **version)
{
    fact_reader *reader = ((fact_lowering *)lowering)->reader;
    const expr *parts[3];
    const model_change *change = reader->written == &reader->draft->old ? reader->draft->change : NULL;
    size_t written_role = change ? change->old_roles[role] : role;
    if (!reader->written->rules.star->model->roles[written_role].as_loaded)
        return CUBE_OK;
    TRY(fact_reader_hidden(reader, HIDDEN_VERSION + (uint32_t)written_role, version));
    if (lowering->lookups == reader->written->lookups)
        return CUBE_OK;
    parts[1] = *version;
    TRY(expr_integer(lowering->work, 0, &parts[0]));
    TRY(expr_binary(lowering->work, "<>", *version, parts[0], &parts[0]));
    TRY(lower_current_row(lowering, role, &parts[2]));
    TRY(lower_version(lowering, role, parts[2], &parts[2]));
    return expr_call(lowering->work, "case", 0, parts, COUNT_OF(parts), version);
}

static cube_status start(fact_reader *reader, workspace *work, draft *draft, const draft_star *written)
{
    *reader = (fact_reader){
        draft,
        written,
        {{work, written->lookups, provide_field, .provide_version = provide_stored_version}, reader},
        .current = {{work, draft->now.lookups, provide_field, .provide_version = provide_first_match},
                    reader}};
    ALLOCATE_ZEROED(reader->columns, work->arena, written->rules.id_count);
    return CUBE_OK;
}

cube_status fact_reader_scan(fact_reader *reader, workspace *work, draft *draft, const draft_star *written,
                             segment_list segments)
{
    const stored_table **tables;
    TRY(start(reader, work, draft, written));
    ALLOCATE(tables, work->arena, segments.count);
    for (size_t i = 0; i < segments.count; i++)
        tables[i] = segments.items[i]->file->rows;
    reader->segments = segments;
    reader->parts = (stored_parts){tables, .table_count = segments.count};
    return CUBE_OK;
}

cube_status fact_reader_pick(fact_reader *reader, workspace *work, draft *draft, const picked_rows *picks,
                             size_t count)
{
    static const picked_rows none;
    TRY(start(reader, work, draft, &draft->now));
    reader->picks = count ? picks : &none;
    reader->pick_count = count;
    for (size_t i = 0; i < count; i++)
        reader->picked.rows += picks[i].count;
    return CUBE_OK;
}

cube_status fact_reader_evaluate_lowered(fact_reader *reader, const expr *node, vector *values)
{
    workspace *work = reader->stored.lowering.work;
    TRY(expr_evaluate_frame(work, node, &reader->picked, values));
    return vector_decode(values, reader->picked.rows, work->arena);
}

cube_status fact_reader_evaluate(fact_reader *reader, const expr *meaning, vector *values)
{
    TRY(lower(&reader->stored.lowering, meaning, &meaning));
    return fact_reader_evaluate_lowered(reader, meaning, values);
}

cube_status fact_reader_evaluate_hidden(fact_reader *reader, uint32_t id, vector *values)
{
    const expr *column;
    TRY(fact_reader_hidden(reader, id, &column));
    return fact_reader_evaluate_lowered(reader, column, values);
}

static cube_status lower_fields(fact_reader *reader, size_t count, const expr **fields)
{
    for (size_t i = 0; i < count; i++)
        TRY(lower(&reader->current.lowering, reader->draft->now.rules.star->columns[i].meaning, &fields[i]));
    return CUBE_OK;
}

/* It reads only the key's columns. */
static cube_status find_source_row(fact_reader *reader, const backfill *fill, const expr **row)
{
    workspace *work = reader->stored.lowering.work;
    const star_column *columns = reader->draft->now.rules.star->columns;
    const expr **fields;
    ALLOCATE_ZEROED(fields, work->arena, fill->old_count);
    for (size_t i = 0; i < fill->key_count; i++)
        TRY(lower(&reader->current.lowering, columns[fill->keys[i]].meaning, &fields[fill->keys[i]]));
    return backfill_find(work, fill, fields, row);
}

/* Where each key has one row in the source, the pipelines find it as they would a lookup's. */
static cube_status fill_by_key(fact_reader *reader, backfill *fill)
{
    workspace *work = reader->stored.lowering.work;
    fact_reader counter;
    const expr *zero;
    const expr *is_unfilled;
    picked_rows unfilled;
    TRY(fact_reader_scan(&counter, work, reader->draft, reader->written, reader->segments));
    TRY(find_source_row(&counter, fill, &is_unfilled));
    TRY(expr_integer(work, 0, &zero));
    TRY(expr_binary(work, "=", is_unfilled, zero, &is_unfilled));
    TRY(fact_reader_find(&counter, &(expr_list){&is_unfilled, 1}, &unfilled));
    fill->unfilled += unfilled.count;
    return find_source_row(reader, fill, &reader->source_row);
}

cube_status fact_reader_fill(fact_reader *reader)
{
    workspace *work = reader->stored.lowering.work;
    backfill *fill = reader->draft->change->fact_fill;
    if (!fill->heads)
        return fill_by_key(reader, fill);
    fact_reader all;
    const expr **fields;
    const uint8_t *dead;
    const lookup_column *matches;
    scan *rows;
    ALLOCATE(fields, work->arena, fill->old_count);
    TRY(fact_reader_scan(&all, work, reader->draft, reader->written, reader->segments));
    TRY(lower_fields(&all, fill->old_count, fields));
    TRY(stored_scan_open(work, &all.parts, 0, &rows));
    TRY(draft_dead_flags(reader->draft, reader->segments.items[0], &dead));
    TRY(backfill_match(work, fill, rows, fields, dead, &matches));
    TRY(stored_parts_add_position(work, &reader->parts, &reader->source_row));
    return expr_fetch(work, matches, reader->source_row, &reader->source_row);
}

/* A partition value follows its column to a wider type, and a digest takes in the columns that are new. */
static cube_status carry_hidden(fact_reader *reader, uint32_t id, const expr *const *fields,
                                const expr **value)
{
    workspace *work = reader->current.lowering.work;
    const row_rules *rules = &reader->draft->now.rules;
    size_t written = reader->written->rules.star->tables[0].count;
    size_t added = rules->star->tables[0].count - written;
    TRY(fact_reader_hidden(reader, id, value));
    if (id == HIDDEN_PARTITION)
        return expr_cast(work, *value, rules->partitioning.value->type, CAST_EXACT, value);
    return added ? expr_digest_onto(work, *value, fields + written, added, value) : CUBE_OK;
}

cube_status fact_reader_stored_columns(fact_reader *reader, const expr ***outputs)
{
    const row_rules *rules = &reader->draft->now.rules;
    lowering *current = &reader->current.lowering;
    ALLOCATE(*outputs, current->work->arena, rules->id_count + 1);
    TRY(lower_fields(reader, rules->star->tables[0].count, *outputs));
    for (size_t i = rules->star->tables[0].count; i < rules->id_count; i++) {
        uint32_t id = rules->ids[i];
        TRY(id > HIDDEN_VERSION ? row_rules_derive(rules, current, id, &(*outputs)[i])
                                : carry_hidden(reader, id, *outputs, &(*outputs)[i]));
    }
    return CUBE_OK;
}

cube_status fact_reader_partition_value(fact_reader *reader, const expr **value)
{
    return carry_hidden(reader, HIDDEN_PARTITION, NULL, value);
}

cube_status fact_reader_open(fact_reader *reader, const expr_list *conditions, const expr *const *outputs,
                             size_t count, pipeline *rows)
{
    workspace *work = reader->stored.lowering.work;
    const uint8_t **dead;
    bool any_dead = false;
    ALLOCATE(dead, work->arena, reader->segments.count);
    for (size_t i = 0; i < reader->segments.count; i++) {
        TRY(draft_dead_flags(reader->draft, reader->segments.items[i], &dead[i]));
        any_dead |= dead[i] != NULL;
    }
    expr_list all = {0};
    if (any_dead) {
        const expr *is_live;
        TRY(stored_parts_add_liveness(work, &reader->parts, dead, &is_live));
        TRY(expr_list_append(work, &all, is_live));
    }
    for (size_t i = 0; conditions && i < conditions->count; i++)
        TRY(expr_list_conjuncts(work, &all, conditions->items[i]));
    scan *scan;
    TRY(stored_scan_open(work, &reader->parts, 0, &scan));
    return pipeline_open(work, scan, &all, outputs, count, rows);
}

cube_status fact_reader_find(fact_reader *reader, const expr_list *conditions, picked_rows *found)
{
    workspace *work = reader->stored.lowering.work;
    const expr *position;
    pipeline rows;
    frame positions;
    uint32_t *numbers;
    TRY(stored_parts_add_position(work, &reader->parts, &position));
    TRY(fact_reader_open(reader, conditions, &position, 1, &rows));
    TRY(collect_frame(work, &rows, false, &positions));
    ALLOCATE(numbers, work->arena, positions.rows);
    kernels()->narrow(positions.columns->words, 1, positions.rows, numbers);
    *found = (picked_rows){reader->segments.items[0]->file, numbers, positions.rows};
    return CUBE_OK;
}

cube_status fact_reader_open_picks(fact_reader *reader, const uint32_t *places, size_t place_count,
                                   const expr **columns, pipeline *rows)
{
    workspace *work = reader->stored.lowering.work;
    const row_rules *rules = &reader->draft->now.rules;
    size_t count = rules->id_count;
    scan *scan;
    if (rules->partitioning.value)
        TRY(fact_reader_hidden(reader, HIDDEN_PARTITION, &columns[count++]));
    TRY(frame_scan_open(work, &(frame){reader->picked.columns, place_count}, places, reader->parts.facts,
                        reader->parts.column_count, &scan));
    return pipeline_open(work, scan, NULL, columns, count, rows);
}

cube_status facts_to_store(workspace *work, const row_rules *rules, const pipeline *rows, row_input *input)
{
    *input = (row_input){*rows, .ids = rules->ids};
    for (size_t i = 0; i < rules->key_count; i++)
        TRY(expr_list_append(work, &input->keys, rows->outputs[rules->keys[i]]));
    return CUBE_OK;
}
