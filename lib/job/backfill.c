#include "job/backfill.h"

#include "build/digest.h"
#include "exec/collect.h"
#include "exec/scans.h"

static bool is_key(const backfill *fill, size_t field)
{
    for (size_t i = 0; i < fill->key_count; i++)
        if (fill->keys[i] == field)
            return true;
    return false;
}

static size_t new_count(const backfill *fill)
{
    return fill->fields.count - fill->old_count;
}

cube_status backfill_start(workspace *work, backfill *fill, table_input *input)
{
    field *wanted;
    size_t count = 0;
    ALLOCATE(wanted, work->arena, fill->fields.count);
    ALLOCATE(fill->given, work->arena, fill->fields.count);
    if (fill->watermark &&
        source_find_field(input->given.fields, input->given.count,
                          fill->fields.fields[fill->watermark->column].name) == input->given.count)
        fill->watermark = NULL;
    for (size_t i = 0; i < fill->fields.count; i++) {
        if (!fill->key_count || i >= fill->old_count || is_key(fill, i) ||
            (fill->watermark && fill->watermark->column == i)) {
            fill->given[count] = i;
            wanted[count++] = fill->fields.fields[i];
        }
    }
    return table_input_settle(work, input, (table_fields){wanted, count}, NULL);
}

/* A single integer stands for itself, so that rising ids are found without hashing. */
static cube_status identify(workspace *work, const backfill *fill, const expr *const *fields,
                            const expr **identity)
{
    const expr *keys[MAX_KEY_COLUMNS];
    for (size_t i = 0; i < fill->key_count; i++)
        keys[i] = fields[fill->keys[i]];
    if (fill->key_count == 1 && type_equal(keys[0]->type, type_of(CUBE_INT))) {
        *identity = keys[0];
        return CUBE_OK;
    }
    return fill->key_count ? expr_digest(work, keys, fill->key_count, identity)
                           : expr_digest(work, fields, fill->old_count, identity);
}

static cube_status keep_piece(workspace *work, backfill *fill, scan *rows, const expr **fields)
{
    size_t count = 1 + new_count(fill);
    const expr **outputs;
    frame piece;
    ALLOCATE(outputs, work->arena, count + 1);
    TRY(identify(work, fill, fields, &outputs[0]));
    for (size_t i = 1; i < count; i++)
        outputs[i] = fields[fill->old_count + i - 1];
    if (fill->watermark)
        TRY(fields_put_in(work, fill->watermark, fields, &outputs[count++]));
    pipeline all;
    TRY(pipeline_open(work, rows, NULL, outputs, count, &all));
    TRY(collect_frame(&(workspace){fill->arena, work->runtime, .error = work->error}, &all,
                      fill->piece_count == 0, &piece));
    for (size_t i = 0; i < count; i++) {
        TRY(vector_decode(&piece.columns[i], piece.rows, fill->arena));
        if (outputs[i]->type.kind == CUBE_TEXT)
            TRY(vector_keep_texts(&piece.columns[i], piece.rows, fill->arena, fill->arena));
    }
    APPEND(fill->pieces, fill->piece_count, fill->arena, piece);
    return CUBE_OK;
}

cube_status backfill_read(workspace *work, backfill *fill, table_input *input, size_t max_rows)
{
    const expr **given;
    const expr **fields;
    scan *rows;
    TRY(table_input_read(work, input, max_rows, &rows, &given));
    ALLOCATE_ZEROED(fields, work->arena, fill->fields.count);
    for (size_t i = 0; i < input->fields.count; i++)
        fields[fill->given[i]] = given[i];
    fill->source_rows += rows->rows;
    return keep_piece(work, fill, rows, fields);
}

/* Row 0 of the whole is NULL. */
static cube_status join_pieces(workspace *work, const backfill *fill, size_t column, data_type type,
                               vector *whole)
{
    *whole = fill->pieces->columns[column];
    if (fill->piece_count == 1)
        return CUBE_OK;
    vector *parts;
    size_t *counts;
    ALLOCATE(parts, work->arena, fill->piece_count);
    ALLOCATE(counts, work->arena, fill->piece_count);
    for (size_t i = 0; i < fill->piece_count; i++) {
        parts[i] = fill->pieces[i].columns[column];
        counts[i] = fill->pieces[i].rows;
    }
    return vector_concatenate(type, parts, counts, fill->piece_count, false, fill->arena, whole);
}

static bool is_older(const backfill *fill, const vector *marks, uint32_t row, uint32_t other)
{
    if (!fill->watermark || vector_is_null(marks, row))
        return fill->watermark && !vector_is_null(marks, other);
    return !vector_is_null(marks, other) &&
           vector_compare(fill->watermark->type, marks, row, marks, other) < 0;
}

/* Of a key's rows the latest counts, or else the last. Rows without a key are handed out in turn. */
static cube_status choose_heads(workspace *work, backfill *fill, uint32_t count)
{
    bool repeats = !fill->key_count;
    for (uint32_t i = 0; i < count && !repeats; i++)
        repeats = fill->index->firsts[i] && fill->index->firsts[i] != i + 1;
    if (!repeats)
        return CUBE_OK;
    vector marks = {0};
    if (fill->watermark)
        TRY(join_pieces(work, fill, 1 + new_count(fill), fill->watermark->type, &marks));
    ALLOCATE_ZEROED(fill->heads, fill->arena, (size_t)count + 1);
    ALLOCATE_ZEROED(fill->nexts, fill->arena, fill->key_count ? 0 : (size_t)count + 1);
    for (uint32_t row = count; row > 0; row--) {
        uint32_t *head = &fill->heads[fill->index->firsts[row - 1]];
        if (!fill->key_count)
            fill->nexts[row] = *head;
        if (!fill->key_count || !*head || is_older(fill, &marks, *head, row))
            *head = row;
    }
    fill->heads[0] = 0; /* a NULL key is nobody's */
    return CUBE_OK;
}

cube_status backfill_index(workspace *work, backfill *fill)
{
    static const data_type word = {.kind = CUBE_INT};
    size_t count = fill->source_rows;
    vector identities;
    if (count > INT32_MAX)
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "new columns can be filled from at most %d rows; alter the cube with \"rebuild\"",
                    INT32_MAX);
    ALLOCATE(fill->columns, fill->arena, new_count(fill));
    for (size_t i = 0; i < new_count(fill); i++) {
        data_type type = fill->fields.fields[fill->old_count + i].type;
        TRY(join_pieces(work, fill, 1 + i, type, &fill->columns[i].values));
        fill->columns[i].facts = facts_of_vector(type, &fill->columns[i].values, count + 1);
    }
    TRY(join_pieces(work, fill, 0, word, &identities));
    identities = vector_from(&identities, 1);
    TRY(key_index_build(&identities, &word, 1, count, fill->arena, &fill->index));
    return choose_heads(work, fill, (uint32_t)count);
}

cube_status backfill_find(workspace *work, const backfill *fill, const expr *const *fields, const expr **row)
{
    const expr *identity;
    TRY(identify(work, fill, fields, &identity));
    return expr_find(work, fill->index, &identity, row);
}

cube_status backfill_match(workspace *work, backfill *fill, scan *rows, const expr *const *fields,
                           const uint8_t *dead, const lookup_column **matches)
{
    const expr *identity;
    frame identities;
    uint32_t *firsts;
    int64_t *found;
    lookup_column *column;
    TRY(identify(work, fill, fields, &identity));
    TRY(rows_collect(work, rows, &identity, 1, &identities));
    TRY(key_index_find_all(fill->index, identities.columns, identities.rows, work->arena, &firsts));
    ALLOCATE_ZEROED(found, work->arena, identities.rows + 1);
    ALLOCATE(column, work->arena, 1);
    for (size_t i = 0; i < identities.rows; i++) {
        if (dead && bit_is_set(dead, i))
            continue;
        found[i] = fill->heads ? fill->heads[firsts[i]] : firsts[i];
        fill->unfilled += !found[i];
        if (fill->heads && !fill->key_count)
            fill->heads[firsts[i]] = fill->nexts[found[i]];
    }
    *column = (lookup_column){.values.words = found};
    column->facts = facts_of_vector(type_of(CUBE_INT), &column->values, identities.rows + 1);
    *matches = column;
    return CUBE_OK;
}
