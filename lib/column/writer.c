#include "column/writer.h"

#include "base/turn.h"

enum {
    LARGEST_BUFFER_ROWS = 1 << 17,
    LARGEST_BUFFER_BYTES = 1 << 24
};

/* Buffers that are being filled. Chunks are slices of them. */
struct column_writer {
    array_layout layout;
    void *values;
    uint8_t *validity;
    char *bytes;
    size_t rows;
    size_t row_room;
    size_t byte_count;
    size_t byte_room;
};

struct placed_chunk {
    turn turn;
    table_chunk chunk;
};

static array_layout layout_for(data_type type, const vector *values, size_t count)
{
    static const array_layout layouts[] = {
        [CUBE_NULL] = LAYOUT_NULL,     [CUBE_BOOL] = LAYOUT_BIT,        [CUBE_INT] = LAYOUT_INT64,
        [CUBE_FLOAT] = LAYOUT_FLOAT64, [CUBE_DECIMAL] = LAYOUT_INT128,  [CUBE_TEXT] = LAYOUT_TEXT32,
        [CUBE_DATE] = LAYOUT_INT32,    [CUBE_TIMESTAMP] = LAYOUT_INT64,
    };
    for (size_t i = 0; type.kind == CUBE_INT && values->seconds && i < count; i++)
        if (values->seconds[i])
            return LAYOUT_INT128;
    return layouts[type.kind];
}

static cube_status close_chunk(table_writer *writer)
{
    if (!writer->open_rows)
        return CUBE_OK;
    array *arrays;
    ALLOCATE(arrays, &writer->arena, writer->field_count);
    for (size_t i = 0; i < writer->field_count; i++) {
        const column_writer *column = &writer->columns[i];
        arrays[i] = (array){
            .layout = column->layout,
            .length = writer->open_rows,
            .offset = column->rows - writer->open_rows,
            .validity = column->validity,
            .values = column->values,
            .bytes = column->bytes,
        };
    }
    APPEND(writer->chunks, writer->chunk_count, &writer->arena,
           (placed_chunk){{writer->place, writer->rows}, {writer->open_rows, arrays}});
    writer->open_rows = 0;
    return CUBE_OK;
}

static uint8_t *all_bits_set(table_writer *writer, size_t count)
{
    uint8_t *bits = arena_allocate(&writer->arena, divide_up(count, 8), 1);
    return bits ? memset(bits, 0xff, divide_up(count, 8)) : NULL;
}

/* Buffers grow with the rows written so far, so that a small result is small and a large one has few chunks.
 */
static cube_status start_buffers(table_writer *writer, column_writer *column, array_layout layout,
                                 size_t count, size_t byte_count)
{
    size_t rows = MAX(count, MIN(writer->rows, LARGEST_BUFFER_ROWS));
    *column = (column_writer){.layout = layout, .row_room = rows};
    size_t size = layout == LAYOUT_INT128 ? 16 : layout == LAYOUT_INT64 || layout == LAYOUT_FLOAT64 ? 8 : 4;
    if (layout == LAYOUT_BIT)
        TRY_MEMORY(column->values = all_bits_set(writer, rows));
    else
        TRY_MEMORY(column->values = arena_allocate(&writer->arena, rows + 1, size));
    if (layout != LAYOUT_TEXT32)
        return CUBE_OK;
    *(int32_t *)column->values = 0;
    size_t expected = byte_count * rows / count;
    column->byte_room =
        rows == count ? byte_count : MAX(byte_count, MIN(expected + expected / 32, LARGEST_BUFFER_BYTES));
    ALLOCATE(column->bytes, &writer->arena, column->byte_room);
    return CUBE_OK;
}

static void clear_bit(uint8_t *bits, size_t index, bool cleared)
{
    bits[index / 8] &= (uint8_t) ~(cleared << index % 8);
}

static void write_values(column_writer *column, const vector *values, size_t count)
{
    size_t at = column->rows;
    if (column->layout == LAYOUT_INT128)
        kernels()->join_wide(values->words, values->seconds, count, (int128 *)column->values + at);
    else if (column->layout == LAYOUT_INT64 || column->layout == LAYOUT_FLOAT64)
        memcpy((int64_t *)column->values + at, values->words, count * sizeof(int64_t));
    else if (column->layout == LAYOUT_INT32)
        kernels()->narrow(values->words, 1, count, (uint32_t *)column->values + at);
    else if (column->layout == LAYOUT_TEXT32)
        kernels()->store_texts(values->words, values->seconds, count, column->bytes,
                               (int32_t)column->byte_count, (int32_t *)column->values + at + 1);
    for (size_t i = 0; column->layout == LAYOUT_BIT && i < count; i++)
        clear_bit(column->values, at + i, !values->words[i]);
}

static cube_status write_nulls(table_writer *writer, column_writer *column, const uint8_t *nulls,
                               size_t count)
{
    if (!column->validity)
        TRY_MEMORY(column->validity = all_bits_set(writer, column->row_room));
    for (size_t i = 0; i < count; i++)
        clear_bit(column->validity, column->rows + i, nulls[i]);
    return CUBE_OK;
}

static size_t bytes_needed(data_type type, const vector *values, size_t count)
{
    return type.kind == CUBE_TEXT ? kernels()->total_length(values->seconds, count) : 0;
}

static cube_status make_room(table_writer *writer, size_t index, const vector *values, size_t count,
                             cube_error *error)
{
    column_writer *column = &writer->columns[index];
    data_type type = writer->fields[index].type;
    array_layout layout = column->layout == LAYOUT_INT128 ? LAYOUT_INT128 : layout_for(type, values, count);
    size_t byte_count = bytes_needed(type, values, count);
    if (byte_count > INT32_MAX)
        return FAIL(error, CUBE_ERROR_QUERY,
                    "column \"%s\" has over 2 GB of text in %zu rows, which is the limit",
                    writer->fields[index].name, count);
    if (layout != column->layout || column->rows + count > column->row_room ||
        column->byte_count + byte_count > column->byte_room) {
        TRY(close_chunk(writer));
        TRY(start_buffers(writer, column, layout, count, byte_count));
    }
    return CUBE_OK;
}

cube_status table_writer_add(table_writer *writer, const vector *columns, size_t count, size_t place,
                             cube_error *error)
{
    if (!writer->columns)
        ALLOCATE_ZEROED(writer->columns, &writer->arena, writer->field_count);
    if (place > writer->place + 1)
        TRY(close_chunk(writer));
    writer->place = place;
    for (size_t i = 0; i < writer->field_count; i++)
        TRY(make_room(writer, i, &columns[i], count, error));
    for (size_t i = 0; i < writer->field_count; i++) {
        column_writer *column = &writer->columns[i];
        write_values(column, &columns[i], count);
        if (columns[i].nulls && column->layout != LAYOUT_NULL)
            TRY(write_nulls(writer, column, columns[i].nulls, count));
        column->rows += count;
        if (column->layout == LAYOUT_TEXT32)
            column->byte_count = (size_t)((int32_t *)column->values)[column->rows];
    }
    writer->rows += count;
    writer->open_rows += count;
    return CUBE_OK;
}

/* An int column is 128 bits wide in every chunk if it is in one. */
static cube_status widen_alike(table *table, size_t column)
{
    bool any_wide = false;
    for (size_t i = 0; i < table->chunk_count; i++)
        any_wide |= table->chunks[i].columns[column].layout == LAYOUT_INT128;
    for (size_t i = 0; any_wide && i < table->chunk_count; i++) {
        array *narrow = &table->chunks[i].columns[column];
        if (narrow->layout == LAYOUT_INT128)
            continue;
        size_t skipped = narrow->offset / 8 * 8;
        int128 *numbers;
        ALLOCATE(numbers, &table->arena, narrow->offset - skipped + narrow->length);
        kernels()->join_wide((const int64_t *)narrow->values + skipped, NULL,
                             narrow->offset - skipped + narrow->length, numbers);
        narrow->layout = LAYOUT_INT128;
        narrow->values = numbers;
        narrow->validity = narrow->validity ? narrow->validity + skipped / 8 : NULL;
        narrow->offset -= skipped;
    }
    return CUBE_OK;
}

static cube_status copy_fields(const table_writer *writer, table *table)
{
    field *fields;
    ALLOCATE(fields, &table->arena, writer->field_count);
    for (size_t i = 0; i < writer->field_count; i++) {
        fields[i] = writer->fields[i];
        TRY_MEMORY(fields[i].name = arena_copy_text(&table->arena, fields[i].name, strlen(fields[i].name)));
    }
    table->fields = fields;
    table->field_count = writer->field_count;
    return CUBE_OK;
}

cube_status table_writers_finish(table_writer *writers, size_t writer_count, table *table)
{
    cube_status status = CUBE_OK;
    size_t count = 0;
    for (size_t i = 0; i < writer_count; i++) {
        status = status == CUBE_OK ? close_chunk(&writers[i]) : status;
        count += writers[i].chunk_count;
        arena_adopt(&table->arena, &writers[i].arena);
    }
    TRY(status);
    TRY(copy_fields(writers, table));
    placed_chunk *chunks;
    ALLOCATE(chunks, &table->arena, count);
    for (size_t i = 0, next = 0; i < writer_count; i++)
        for (size_t j = 0; j < writers[i].chunk_count; j++)
            chunks[next++] = writers[i].chunks[j];
    sort_by_turn(chunks, count, sizeof *chunks);
    for (size_t i = 0; i < count; i++)
        TRY(table_add_chunk(table, chunks[i].chunk.columns, chunks[i].chunk.rows));
    for (size_t i = 0; i < table->field_count; i++)
        TRY(widen_alike(table, i));
    return CUBE_OK;
}

static cube_status write_value_rows(table_writer *writer, const cube_value *values, size_t rows,
                                    arena *scratch, cube_error *error)
{
    vector *columns;
    ALLOCATE(columns, scratch, writer->field_count);
    for (size_t c = 0; c < writer->field_count; c++) {
        vector_buffer buffer;
        TRY(buffer_allocate(&buffer, rows, true, true, scratch));
        for (size_t row = 0; row < rows; row++)
            buffer_set(&buffer, row, &values[row * writer->field_count + c]);
        columns[c] = buffer_finish(&buffer, writer->fields[c].type, rows);
    }
    return rows ? table_writer_add(writer, columns, rows, 0, error) : CUBE_OK;
}

cube_status table_from_values(const field *fields, size_t field_count, const cube_value *values, size_t rows,
                              table *table, cube_error *error)
{
    table_writer writer = {fields, .field_count = field_count};
    arena scratch = {0};
    cube_status status = write_value_rows(&writer, values, rows, &scratch, error);
    cube_status finished = table_writers_finish(&writer, 1, table);
    arena_free(&scratch);
    return status == CUBE_OK ? finished : status;
}
