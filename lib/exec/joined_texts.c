#include "exec/joined_texts.h"

#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"
#include "sql/ast.h"

/* The first step's groups, in order. */
typedef struct sorted_values {
    pipeline input; /* gives the first step's columns, and then each value as text */
    size_t key_count;
    frame rows;
    const vector *texts;
    const vector *counts; /* NULL under DISTINCT */
    span separator;
} sorted_values;

static cube_status open_values(workspace *work, const aggregation *first, sorted_values *own)
{
    scan *values;
    const expr **columns;
    const expr **outputs;
    /* Values seldom repeat together with a key of their own, so grouping them would not pay. */
    bool has_own_key = first->call_count && first->key_count > own->key_count + 1;
    TRY(has_own_key ? union_scan_open(work, first->inputs, first->input_count, &values)
                    : aggregate(work, first, &values));
    TRY(scan_columns(work, values, &columns));
    size_t count = first->key_count + first->call_count;
    ALLOCATE(outputs, work->arena, count + 1);
    memcpy(outputs, columns, count * sizeof(const expr *));
    TRY(expr_cast(work, columns[own->key_count], type_of(CUBE_TEXT), CAST_ROUNDING, &outputs[count]));
    return pipeline_open(work, values, NULL, outputs, count + 1, &own->input);
}

/* By the groups' keys, then by the call's, and ties by the value. */
static cube_status sort_values(workspace *work, const aggregation *first, int64_t flags, sorted_values *own)
{
    size_t *outputs;
    ordering ordering = {.key_count = first->key_count, .wanted = SIZE_MAX};
    ALLOCATE(outputs, work->arena, ordering.key_count);
    ALLOCATE(ordering.keys, work->arena, ordering.key_count);
    for (size_t i = 0; i < ordering.key_count; i++) {
        outputs[i] = i < own->key_count ? i : ordering.key_count - 1 - (i - own->key_count);
        ordering.keys[i] = (sort_key){.type = own->input.outputs[outputs[i]]->type};
    }
    ordering.keys[own->key_count].descending = flags & AST_DESCENDING;
    ordering.keys[own->key_count].nulls_first = flags & AST_NULLS_FIRST;
    ordering.outputs = outputs;
    uint32_t *listed;
    TRY(collect_ordered(work, &own->input, &ordering, &own->rows, &listed));
    for (size_t i = 0; i < own->input.output_count; i++) {
        vector *column = &own->rows.columns[i];
        if (i >= own->key_count && i < first->key_count)
            continue;
        TRY(vector_gather(column, listed, own->rows.rows, work->arena, column));
        TRY(vector_decode(column, own->rows.rows, work->arena));
    }
    own->counts = first->call_count ? &own->rows.columns[first->key_count] : NULL;
    own->texts = &own->rows.columns[own->input.output_count - 1];
    return CUBE_OK;
}

static bool are_of_one_group(const sorted_values *own, size_t a, size_t b)
{
    for (size_t i = 0; i < own->key_count; i++) {
        const vector *key = &own->rows.columns[i];
        if (vector_is_null(key, a) != vector_is_null(key, b) ||
            (!vector_is_null(key, a) && vector_compare(own->input.outputs[i]->type, key, a, key, b) != 0))
            return false;
    }
    return true;
}

static size_t repeats_at(const sorted_values *own, size_t row)
{
    return vector_is_null(own->texts, row) ? 0 : own->counts ? (size_t)own->counts->words[row] : 1;
}

/* Writes the separator and then the value, so many times. Returns their end. */
static char *write_repeats(span separator, span value, size_t count, char *bytes)
{
    size_t size = count * (separator.length + value.length);
    if (size && separator.length)
        memcpy(bytes, separator.data, separator.length);
    if (size && value.length)
        memcpy(bytes + separator.length, value.data, value.length);
    for (size_t done = separator.length + value.length; done < size; done *= 2)
        memcpy(bytes + done, bytes, MIN(done, size - done));
    return bytes + size;
}

static cube_status add_group(workspace *work, const sorted_values *own, size_t first, size_t end,
                             cube_value *joined)
{
    size_t gap = own->separator.length;
    uint128 size = 0;
    bool has_value = false;
    for (size_t row = first; row < end; row++) {
        size += (uint128)repeats_at(own, row) * (gap + text_length(own->texts->seconds[row]));
        has_value |= repeats_at(own, row) > 0;
    }
    *joined = (cube_value){.type = CUBE_NULL};
    if (!has_value)
        return CUBE_OK;
    if (size - gap > MAX_TEXT_LENGTH)
        return FAIL(work->error, CUBE_ERROR_QUERY, "string_agg passes the limit of %d bytes for a text",
                    MAX_TEXT_LENGTH);
    char *bytes;
    ALLOCATE(bytes, work->arena, (size_t)size + 1);
    *joined = (cube_value){.type = CUBE_TEXT, .text = bytes + gap, .length = (size_t)size - gap};
    for (size_t row = first; row < end; row++) {
        text value = vector_text(own->texts, row);
        bytes = write_repeats(own->separator, text_span(&value), repeats_at(own, row), bytes);
    }
    return CUBE_OK;
}

/* `firsts` gets each group's first row. */
static cube_status join_groups(workspace *work, const sorted_values *own, vector *texts, uint32_t *firsts,
                               size_t *count)
{
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, own->rows.rows, true, true, work->arena));
    *count = 0;
    for (size_t first = 0, end = 0; first < own->rows.rows; first = end) {
        cube_value joined;
        while (end < own->rows.rows && are_of_one_group(own, first, end))
            end++;
        if (*count % BATCH_ROWS == 0)
            TRY(runtime_check(work->runtime, work->error));
        TRY(add_group(work, own, first, end, &joined));
        buffer_set(&buffer, *count, &joined);
        firsts[(*count)++] = (uint32_t)first;
    }
    *texts = buffer_finish(&buffer, type_of(CUBE_TEXT), *count);
    return CUBE_OK;
}

cube_status joined_texts_open(workspace *work, const aggregation *first, size_t key_count, const expr *call,
                              scan **groups)
{
    const cube_value *separator = call->arguments[2]->value;
    sorted_values own = {.key_count = key_count, .separator = {separator->text, separator->length}};
    frame joined;
    column_facts *facts;
    ALLOCATE(joined.columns, work->arena, key_count + 1);
    ALLOCATE(facts, work->arena, key_count + 1);
    TRY(open_values(work, first, &own));
    TRY(sort_values(work, first, call->arguments[3]->value->integer, &own));
    uint32_t *firsts;
    ALLOCATE(firsts, work->arena, own.rows.rows);
    TRY(join_groups(work, &own, &joined.columns[key_count], firsts, &joined.rows));
    facts[key_count] = facts_of_type(type_of(CUBE_TEXT));
    for (size_t i = 0; i < key_count; i++) {
        TRY(vector_gather(&own.rows.columns[i], firsts, joined.rows, work->arena, &joined.columns[i]));
        facts[i] = facts_of_vector(own.input.outputs[i]->type, &joined.columns[i], joined.rows);
    }
    return frame_scan_open(work, &joined, NULL, facts, key_count + 1, groups);
}
