/* Adding amounts to stored facts. Each dies where it is, and is stored anew in one small segment. */
#include "base/name.h"
#include "column/value.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "job/matches.h"
#include "job/stages.h"

typedef struct adjustment {
    workspace *work;
    draft *draft;
    table_fields fields;
    frame rows;
    vector keys[MAX_KEY_COLUMNS];
    const key_index *index;
    key_matches matches;
    uint32_t *places; /* of the picked rows that match */
    size_t place_count;
} adjustment;

static bool is_among(const star *star, const size_t *fields, size_t count, const char *name, size_t *field)
{
    for (size_t i = 0; i < count; i++)
        if (name_equal(star->columns[ *field = fields[i]].name, name))
            return true;
    return false;
}

static cube_status check_columns(adjustment *adjustment)
{
    const row_rules *rules = &adjustment->draft->now.rules;
    table_fields given = adjustment->fields;
    cube_error *error = adjustment->work->error;
    for (size_t i = 0; i < rules->key_count; i++) {
        const char *name = rules->star->columns[rules->keys[i]].name;
        size_t place = source_find_field(given.fields, given.count, name);
        if (place == given.count)
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "the adjustments have no column \"%s\", which is in the key", name);
        adjustment->keys[i] = adjustment->rows.columns[place];
    }
    for (size_t i = 0; i < given.count; i++) {
        size_t field;
        const char *name = given.fields[i].name;
        if (!is_among(rules->star, rules->keys, rules->key_count, name, &field) &&
            !is_among(rules->star, rules->adjustable, rules->adjustable_count, name, &field))
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "the adjustments have a column \"%s\", which is neither in the \"key\" nor "
                        "\"adjustable\"; leave it out",
                        name);
    }
    if (given.count == rules->key_count)
        return FAIL(error, CUBE_ERROR_SOURCE, "the adjustments have no amounts; add a column such as \"%s\"",
                    rules->star->columns[rules->adjustable[0]].name);
    return CUBE_OK;
}

static cube_status refuse_row(const adjustment *adjustment, size_t row, const char *cause, const char *column)
{
    cube_error *error = adjustment->work->error;
    error_set(error, CUBE_ERROR_SOURCE, "row %zu of the adjustments, with ", row + 1);
    row_rules_show_key(&adjustment->draft->now.rules, adjustment->keys, row, error);
    error_append(error, column ? ": %s \"%s\"" : ": %s", cause, column);
    return CUBE_ERROR_SOURCE;
}

static cube_status find_facts(adjustment *adjustment)
{
    workspace *work = adjustment->work;
    draft *draft = adjustment->draft;
    size_t count = adjustment->rows.rows;
    key_matches *matches = &adjustment->matches;
    bool *is_found;
    TRY(key_index_build(adjustment->keys, draft->now.rules.key_types, draft->now.rules.key_count, count,
                        work->arena, &adjustment->index));
    TRY(key_matches_find(work, draft, draft->segments, adjustment->keys, count, adjustment->index, matches));
    ALLOCATE_ZEROED(is_found, work->arena, count + 1);
    ALLOCATE(adjustment->places, work->arena, matches->reader.picked.rows);
    for (uint32_t i = 0; i < matches->reader.picked.rows; i++) {
        is_found[matches->sought[i]] = matches->sought[i] != 0;
        if (matches->sought[i])
            adjustment->places[adjustment->place_count++] = i;
    }
    for (size_t i = 0; i < count; i++)
        if (!is_found[adjustment->index->firsts[i]])
            return refuse_row(adjustment, i, "the cube holds no row with this key", NULL);
    return CUBE_OK;
}

/* Adds as SQL does, so NULL stays. False if the sum does not fit the type. */
static bool add_value(cube_value *sum, cube_value amount, data_type type)
{
    int128 exact;
    if (sum->type == CUBE_NULL || amount.type == CUBE_NULL)
        *sum = (cube_value){.type = CUBE_NULL};
    else if (type.kind == CUBE_FLOAT)
        sum->real += amount.real;
    else
        return !__builtin_add_overflow(wide_join(sum->integer, sum->carry),
                                       wide_join(amount.integer, amount.carry), &exact) &&
               value_set_exact(sum, exact, type);
    return true;
}

/* The amounts of a key are added in their order, as by one UPDATE after another. */
static cube_status add_amounts(adjustment *adjustment, size_t given, size_t field, const expr **adjusted,
                               json_t **total)
{
    arena *arena = adjustment->work->arena;
    fact_reader *reader = &adjustment->matches.reader;
    const star_column *column = &adjustment->draft->now.rules.star->columns[field];
    data_type type = column->meaning->type;
    data_type total_type = {type.kind, type_is_exact(type) ? WIDE_DIGITS : 0, type.scale};
    if (type.kind == CUBE_NULL)
        return FAIL(adjustment->work->error, CUBE_ERROR_SOURCE,
                    "the column \"%s\" is all NULL, so it holds nothing to adjust", column->name);
    vector stored;
    vector_buffer sums;
    uint32_t *places; /* by the first row of each key */
    TRY(fact_reader_evaluate(reader, column->meaning, &stored));
    TRY(buffer_allocate(&sums, reader->picked.rows, true, true, arena));
    buffer_write(&sums, 0, &stored, reader->picked.rows);
    ALLOCATE(places, arena, adjustment->rows.rows + 1);
    for (uint32_t i = 0; i < reader->picked.rows; i++)
        places[adjustment->matches.sought[i]] = i;

    vector so_far = {.words = sums.words, .seconds = sums.seconds, .nulls = sums.nulls};
    cube_value all = {type.kind, .scale = type.scale};
    for (size_t row = 0; row < adjustment->rows.rows; row++) {
        text room;
        size_t place = places[adjustment->index->firsts[row]];
        cube_value amount =
            vector_value(&adjustment->rows.columns[given], adjustment->fields.fields[given].type, row, &room);
        cube_value sum = vector_value(&so_far, type, place, &room);
        if (!add_value(&sum, amount, type) || (sum.type != CUBE_NULL && !add_value(&all, amount, total_type)))
            return refuse_row(adjustment, row, "the result does not fit the column", column->name);
        buffer_set(&sums, place, &sum);
    }
    vector values = buffer_finish(&sums, type, reader->picked.rows);
    TRY(fact_reader_add(reader, &values, type, adjusted));
    TRY_MEMORY(*total = json_with(*total, column->name, summary_value(&all)));
    return CUBE_OK;
}

static cube_status queue_adjusted(cube_job *job, adjustment *adjustment, json_t **amounts)
{
    workspace *work = adjustment->work;
    const row_rules *rules = &job->draft.now.rules;
    fact_reader *reader = &adjustment->matches.reader;
    const expr **outputs;
    TRY(fact_reader_stored_columns(reader, &outputs));
    for (size_t i = 0; i < adjustment->fields.count; i++) {
        size_t field;
        if (is_among(rules->star, rules->adjustable, rules->adjustable_count,
                     adjustment->fields.fields[i].name, &field))
            TRY(add_amounts(adjustment, i, field, &outputs[field], amounts));
    }
    pipeline rows;
    TRY(fact_reader_open_picks(reader, adjustment->places, adjustment->place_count, outputs, &rows));
    TRY(queue_add_facts(&job->queue, work, &rows, false,
                        (segment_task){.file.loose = LOOSE_ADJUSTMENTS, .may_lack_cuboids = true}));
    TRY(summary_set(&job->draft.summary, "amounts", json_incref(*amounts)));
    return key_matches_kill(work, &adjustment->matches, &job->draft.summary.rows);
}

/* It takes the columns in the fact's order, so that their own does not count. */
static cube_status digest_batch(const adjustment *adjustment, uint64_t *digest)
{
    const star *star = adjustment->draft->now.rules.star;
    uint64_t *digests;
    ALLOCATE_ZEROED(digests, adjustment->work->arena, adjustment->rows.rows);
    for (size_t field = 0; field < star->tables[0].count; field++) {
        size_t place =
            source_find_field(adjustment->fields.fields, adjustment->fields.count, star->columns[field].name);
        if (place == adjustment->fields.count)
            continue;
        TRY(digests_add(&adjustment->rows.columns[place], adjustment->fields.fields[place].type,
                        adjustment->rows.rows, adjustment->work->arena, digests));
        *digest = digest_join(*digest, field);
    }
    for (size_t row = 0; row < adjustment->rows.rows; row++)
        *digest += digests[row];
    return CUBE_OK;
}

cube_status stage_adjust(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    table_input *input = job->inputs.tables;
    adjustment *adjustment;
    ALLOCATE(adjustment, work->arena, 1);
    *adjustment = (struct adjustment){work, &job->draft, .fields = input->fields};
    cube_status status = table_input_collect(work, input, &adjustment->rows);
    TRY(status == CUBE_ERROR_QUERY ? error_locate(work->error, CUBE_ERROR_SOURCE, "the adjustments")
                                   : status);
    job->draft.summary.counts[ROWS_READ] = adjustment->rows.rows;
    job->fraction_to = 0.9;
    TRY(check_columns(adjustment));
    TRY(digest_batch(adjustment, &job->load.batch_digest));
    TRY(batch_finish(job, work->error));
    if (job->load.known_batch)
        return CUBE_OK;
    TRY(find_facts(adjustment));
    json_t *amounts = json_object();
    status = queue_adjusted(job, adjustment, &amounts);
    json_decref(amounts);
    return status;
}
