/* Plain C arrays as a source. Numbers, dates and timestamps are read in place. */
#include "source/kind.h"

#include "base/utf8.h"
#include "column/scanner.h"
#include "column/value.h"
#include "source/builder.h"

static cube_status arrays_open(source *source, const source_request *request, runtime *runtime,
                               cube_error *error)
{
    (void)runtime;
    const arrays_input *input = source->input;
    ALLOCATE(source->fields, &source->arena, input->column_count);
    source->field_count = input->column_count;
    for (size_t i = 0; i < input->column_count; i++) {
        const cube_column *column = &input->columns[i];
        source->fields[i] = (field){column->name, type_of(column->type)};
        if (column->type == CUBE_DECIMAL)
            source->fields[i].type = type_decimal(NARROW_DIGITS, (unsigned)column->scale);
    }
    return source_apply_request(source, request, error);
}

static bool is_null(const cube_column *column, size_t row)
{
    return (column->nulls && column->nulls[row]) ||
           (column->type == CUBE_TEXT && !((const char *const *)column->values)[row]);
}

static span text_at(const cube_column *column, size_t row)
{
    return span_of(((const char *const *)column->values)[row]);
}

/* How many of the `most` rows from `first` go into one chunk. */
static size_t chunk_length(const source *source, size_t first, size_t most)
{
    const arrays_input *input = source->input;
    for (size_t i = 0; i < input->column_count; i++) {
        const cube_column *column = &input->columns[i];
        if (column->type != CUBE_TEXT || !source->wanted[i])
            continue;
        size_t count = 0;
        for (size_t bytes = 0; count < most && bytes < CHUNK_TEXT_BYTES; count++)
            bytes += is_null(column, first + count) ? 0 : text_at(column, first + count).length;
        most = count;
    }
    return most;
}

static cube_status check_text(const cube_column *column, size_t row, cube_error *error)
{
    return error_locate(error, builder_check_text(text_at(column, row), error), "row %zu", row + 1);
}

/* The texts are checked one by one only if they may be too long, or are not ASCII. */
static cube_status copy_texts(const cube_column *column, size_t first, arena *arena, array *chunk,
                              cube_error *error)
{
    array_builder builder;
    TRY(builder_start(&builder, LAYOUT_TEXT32, chunk->length, arena));
    int32_t *offsets = builder.values;
    for (size_t i = 0; i < chunk->length; i++) {
        size_t length = is_null(column, first + i) ? 0 : text_at(column, first + i).length;
        if (length > MAX_TEXT_LENGTH)
            return check_text(column, first + i, error);
        offsets[i + 1] = offsets[i] + (int32_t)length;
    }
    size_t size = (size_t)offsets[chunk->length];
    TRY(builder_reserve_text(&builder, size));
    for (size_t i = 0; i < chunk->length; i++)
        if (offsets[i + 1] > offsets[i])
            memcpy(builder.bytes + offsets[i], ((const char *const *)column->values)[first + i],
                   (size_t)(offsets[i + 1] - offsets[i]));
    size_t checked = text_is_ascii((span){builder.bytes, size}) ? 0 : chunk->length;
    for (size_t row = first; row < first + checked; row++)
        if (!is_null(column, row))
            TRY(check_text(column, row, error));
    chunk->values = offsets;
    chunk->bytes = builder.bytes;
    return CUBE_OK;
}

static cube_status copy_bools(const cube_column *column, size_t first, arena *arena, array *chunk)
{
    const bool *values = (const bool *)column->values + first;
    uint8_t *bits;
    ALLOCATE_ZEROED(bits, arena, divide_up(chunk->length, 8));
    for (size_t i = 0; i < chunk->length; i++)
        bits[i / 8] |= (uint8_t)((!is_null(column, first + i) && values[i]) << i % 8);
    chunk->values = bits;
    return CUBE_OK;
}

static cube_status check_decimals(const cube_column *column, size_t first, size_t count, cube_error *error)
{
    const int64_t *values = column->values;
    int64_t bound = (int64_t)power_of_ten(NARROW_DIGITS);
    for (size_t row = first; row < first + count; row++)
        if ((values[row] >= bound || values[row] <= -bound) && !is_null(column, row))
            return FAIL(error, CUBE_ERROR_SOURCE, "row %zu: the decimal has more than %d digits", row + 1,
                        NARROW_DIGITS);
    return CUBE_OK;
}

static cube_status mark_nulls(const cube_column *column, size_t first, arena *arena, array *chunk)
{
    size_t row = column->nulls || column->type == CUBE_TEXT ? 0 : chunk->length;
    while (row < chunk->length && !is_null(column, first + row))
        row++;
    if (row == chunk->length)
        return CUBE_OK;
    uint8_t *validity;
    ALLOCATE_ZEROED(validity, arena, divide_up(chunk->length, 8));
    for (size_t i = 0; i < chunk->length; i++)
        validity[i / 8] |= (uint8_t)(!is_null(column, first + i) << i % 8);
    chunk->validity = validity;
    return CUBE_OK;
}

static cube_status read_column(const cube_column *column, size_t first, arena *arena, array *chunk,
                               cube_error *error)
{
    chunk->layout = builder_layout(type_of(column->type));
    if (column->type == CUBE_NULL)
        return CUBE_OK;
    TRY(mark_nulls(column, first, arena, chunk));
    if (column->type == CUBE_TEXT)
        return copy_texts(column, first, arena, chunk, error);
    if (column->type == CUBE_BOOL)
        return copy_bools(column, first, arena, chunk);
    chunk->values = (const char *)column->values + first * (chunk->layout == LAYOUT_INT32 ? 4 : 8);
    return column->type == CUBE_DECIMAL ? check_decimals(column, first, chunk->length, error) : CUBE_OK;
}

static cube_status read_chunk(const source *source, size_t first, size_t count, table *rows,
                              cube_error *error)
{
    const arrays_input *input = source->input;
    array *columns;
    ALLOCATE(columns, &rows->arena, input->column_count);
    for (size_t i = 0; i < input->column_count; i++) {
        columns[i] = (array){.length = count};
        if (source->wanted[i])
            TRY(error_locate(error, read_column(&input->columns[i], first, &rows->arena, &columns[i], error),
                             "%s: column \"%s\"", source->place, source->fields[i].name));
    }
    return table_add_chunk(rows, columns, count);
}

static cube_status arrays_read(source *source, size_t max_rows, runtime *runtime, table *rows,
                               cube_error *error)
{
    const arrays_input *input = source->input;
    size_t wanted = MIN(max_rows, input->row_count - source->rows_read);
    while (rows->rows < wanted) {
        TRY(runtime_check(runtime, error));
        size_t first = source->rows_read + rows->rows;
        TRY(read_chunk(source, first, chunk_length(source, first, MIN(wanted - rows->rows, CHUNK_ROWS)), rows,
                       error));
        source->fraction = (double)(source->rows_read + rows->rows) / (double)input->row_count;
    }
    return CUBE_OK;
}

const source_kind arrays_source = {1, arrays_open, arrays_read, NULL, true};
