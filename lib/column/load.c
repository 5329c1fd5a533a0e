#include "column/load.h"

#include "column/value.h"

/* Bytes in each of a layout's `values`. */
static const uint8_t value_sizes[] = {
    [LAYOUT_INT8] = 1,    [LAYOUT_INT16] = 2,      [LAYOUT_INT32] = 4,   [LAYOUT_INT64] = 8,
    [LAYOUT_INT128] = 16, [LAYOUT_UINT8] = 1,      [LAYOUT_UINT16] = 2,  [LAYOUT_UINT32] = 4,
    [LAYOUT_UINT64] = 8,  [LAYOUT_FLOAT32] = 4,    [LAYOUT_FLOAT64] = 8, [LAYOUT_TEXT32] = 4,
    [LAYOUT_TEXT64] = 8,  [LAYOUT_TEXT_VIEW] = 16,
};

size_t array_value_size(const array *array)
{
    return value_sizes[array->layout];
}

static const void *value_at(const array *array, size_t row)
{
    return (const char *)array->values + (array->offset + row) * value_sizes[array->layout];
}

static bool has_offsets(const array *array)
{
    return array->layout == LAYOUT_TEXT32 || array->layout == LAYOUT_TEXT64;
}

static size_t text_offset(const array *array, size_t row)
{
    size_t offset = 0;
    memcpy(&offset, value_at(array, row), value_sizes[array->layout]);
    return offset;
}

/* Where the texts lie is guessed from earlier rows, since reading their own offsets would wait on memory. */
void array_read_ahead(const array *array, size_t first_row, size_t count, read_ahead *ahead)
{
    enum {
        LONGEST_TEXT = 128 /* longer ones make long runs anyway, and would crowd the cache */
    };
    size_t size = value_sizes[array->layout];
    read_ahead_add(ahead, array->values, (array->offset + first_row) * size, count * size);
    if (has_offsets(array) && first_row >= 2 * count) {
        size_t start = text_offset(array, first_row - count);
        size_t guess = start - text_offset(array, first_row - 2 * count);
        read_ahead_add(ahead, array->bytes, start + guess, guess <= count * LONGEST_TEXT ? guess : 0);
    }
}

static bool has_seconds(const array *array)
{
    return array->layout == LAYOUT_INT128 || array->layout == LAYOUT_UINT64 || array->layout >= LAYOUT_TEXT32;
}

/* Vector loops read whole vectors, so the array must go on to the end of the last one. */
static bool can_be_read_in_place(const array *array, size_t first_row, size_t count)
{
    return (array->layout == LAYOUT_INT64 || array->layout == LAYOUT_FLOAT64) &&
           first_row + round_up(count, PACK_LANES) <= array->length &&
           (uintptr_t)array->values % sizeof(int64_t) == 0;
}

/* Arrow lets a NULL have a length. */
static size_t longest_text(const array *array, size_t first_row, size_t count, const uint8_t *nulls)
{
    size_t longest = 0;
    for (size_t i = 0, row = first_row; i < count; i++, row++)
        if (!nulls[i])
            longest = MAX(longest, text_offset(array, row + 1) - text_offset(array, row));
    return longest;
}

static cube_status load_texts(const array *array, size_t first_row, size_t count, const vector_buffer *buffer,
                              cube_error *error)
{
    const void *values = value_at(array, first_row);
    uint64_t lengths;
    if (array->layout == LAYOUT_TEXT_VIEW) {
        lengths = kernels()->load_views(values, array->view_buffers, buffer->nulls, count, buffer->words,
                                        buffer->seconds);
    } else {
        lengths = kernels()->load_texts(values, value_sizes[array->layout], array->bytes, count,
                                        buffer->words, buffer->seconds);
    }
    if (lengths > MAX_TEXT_LENGTH && buffer->nulls && has_offsets(array))
        lengths = longest_text(array, first_row, count, buffer->nulls);
    if (lengths > MAX_TEXT_LENGTH)
        return FAIL(error, CUBE_ERROR_SOURCE, "a text is longer than the limit of %d bytes", MAX_TEXT_LENGTH);
    return CUBE_OK;
}

static void load_floats(const void *values, size_t count, int64_t *words)
{
    for (size_t i = 0; i < count; i++) {
        float single;
        memcpy(&single, (const char *)values + i * sizeof single, sizeof single);
        ((double *)words)[i] = single;
    }
}

static cube_status load_bits(const array *array, size_t first_row, size_t count, int64_t *words, arena *arena)
{
    uint8_t *clear;
    ALLOCATE(clear, arena, count);
    (void)kernels()->flag_clear_bits(array->values, array->offset + first_row, count, clear);
    kernels()->widen(clear, 1, false, count, words);
    kernels()->flip(words, 1, NULL, count, words);
    return CUBE_OK;
}

/* Drops the buffer's seconds if it finds no carry. */
static cube_status load_words(const array *array, size_t first_row, size_t count, vector_buffer *buffer,
                              arena *arena, cube_error *error)
{
    const void *values = value_at(array, first_row);
    if (array->layout >= LAYOUT_TEXT32)
        return load_texts(array, first_row, count, buffer, error);
    if (array->layout == LAYOUT_BIT)
        return load_bits(array, first_row, count, buffer->words, arena);
    if (array->layout == LAYOUT_FLOAT32) {
        load_floats(values, count, buffer->words);
    } else if (array->layout == LAYOUT_INT128) {
        if (!kernels()->split_wide(values, count, buffer->words, buffer->seconds))
            buffer->seconds = NULL;
    } else {
        kernels()->widen(values, value_sizes[array->layout], array->layout < LAYOUT_UINT8, count,
                         buffer->words);
        for (size_t i = 0; buffer->seconds && i < count; i++)
            buffer->seconds[i] = buffer->words[i] < 0;
    }
    return CUBE_OK;
}

unsigned array_magnitude(const array *array)
{
    return array->layout < LAYOUT_FLOAT32 ? MIN(MAX(8U * value_sizes[array->layout], 1), 64) : 64;
}

cube_status array_load_nulls(const array *array, size_t first_row, size_t count, arena *arena,
                             const uint8_t **nulls)
{
    uint8_t *flags;
    *nulls = NULL;
    if (!array->validity && array->layout != LAYOUT_NULL)
        return CUBE_OK;
    ALLOCATE(flags, arena, count);
    if (array->layout == LAYOUT_NULL)
        *nulls = memset(flags, 1, count);
    else if (kernels()->flag_clear_bits(array->validity, array->offset + first_row, count, flags))
        *nulls = flags;
    return CUBE_OK;
}

cube_status array_load(const array *array, data_type type, size_t first_row, size_t count, arena *arena,
                       vector *values, cube_error *error)
{
    if (array->layout == LAYOUT_NULL)
        return vector_repeat(&(cube_value){.type = CUBE_NULL}, type, count, arena, values);
    vector_buffer buffer = {0};
    TRY(array_load_nulls(array, first_row, count, arena, (const uint8_t **)&buffer.nulls));
    if (can_be_read_in_place(array, first_row, count)) {
        *values = (vector){.words = value_at(array, first_row), .nulls = buffer.nulls};
        if (buffer.nulls) {
            ALLOCATE(buffer.words, arena, count);
            kernels()->flip(values->words, 0, buffer.nulls, count, buffer.words);
            values->words = buffer.words;
        }
        return CUBE_OK;
    }
    ALLOCATE(buffer.words, arena, count);
    if (has_seconds(array))
        ALLOCATE(buffer.seconds, arena, count);
    TRY(load_words(array, first_row, count, &buffer, arena, error));
    if (buffer.nulls)
        kernels()->zero_flagged(buffer.words, buffer.nulls, count);
    if (buffer.nulls && buffer.seconds)
        kernels()->zero_flagged(buffer.seconds, buffer.nulls, count);
    *values = (vector){.words = buffer.words, .seconds = buffer.seconds, .nulls = buffer.nulls};
    if (array->layout < LAYOUT_TEXT32 && buffer.seconds)
        values->seconds = buffer_finish(&buffer, type, count).seconds;
    if (array->layout == LAYOUT_INT128 && values->seconds && !type_may_be_wide(type))
        return FAIL(error, CUBE_ERROR_SOURCE, "a decimal has more digits than the %d of its type",
                    type.precision);
    values->magnitude = array_magnitude(array) % 64;
    return CUBE_OK;
}

cube_status array_load_rows(const array *array, data_type type, size_t first_row, const uint32_t *rows,
                            size_t count, arena *arena, vector *values, cube_error *error)
{
    enum {
        ROWS_LOADED_FOR_ONE = 48 /* in the time that loading a row alone takes */
    };
    size_t stretch = (size_t)rows[count - 1] + 1;
    if (!array->validity && can_be_read_in_place(array, 0, 0))
        return vector_gather(&(vector){.words = value_at(array, first_row)}, rows, count, arena, values);
    if (count * ROWS_LOADED_FOR_ONE > stretch || array->layout == LAYOUT_NULL) {
        TRY(array_load(array, type, first_row, stretch, arena, values, error));
        return vector_gather(values, rows, count, arena, values);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(value_at(array, first_row + rows[i]));
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, has_seconds(array) || type.kind == CUBE_TEXT, true, arena));
    for (size_t i = 0; i < count; i++) {
        vector one;
        TRY(array_load(array, type, first_row + rows[i], 1, arena, &one, error));
        buffer_write(&buffer, i, &one, 1);
    }
    *values = buffer_finish(&buffer, type, count);
    return CUBE_OK;
}

void array_values(const array *array, data_type type, size_t first_row, size_t count, cube_value *values)
{
    for (size_t i = 0, at = array->offset + first_row; i < count; i++, at++) {
        cube_value *value = &values[i];
        if (array->layout == LAYOUT_NULL || (array->validity && !bit_is_set(array->validity, at))) {
            *value = (cube_value){.type = CUBE_NULL};
            continue;
        }
        *value = (cube_value){.type = type.kind, .scale = type.scale};
        const int32_t *halves = array->values;
        if (array->layout == LAYOUT_INT64) {
            value->integer = ((const int64_t *)array->values)[at];
        } else if (array->layout == LAYOUT_TEXT32) {
            value->text = array->bytes + halves[at];
            value->length = (size_t)(halves[at + 1] - halves[at]);
        } else if (array->layout == LAYOUT_FLOAT64) {
            value->real = ((const double *)array->values)[at];
        } else if (array->layout == LAYOUT_INT128) {
            int128 number;
            memcpy(&number, value_at(array, first_row + i), sizeof number);
            value->integer = (int64_t)number;
            value->carry = wide_carry(number);
        } else {
            value->integer = array->layout == LAYOUT_INT32 ? halves[at] : bit_is_set(array->values, at);
        }
    }
}
