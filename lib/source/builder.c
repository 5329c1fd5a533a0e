#include "source/builder.h"

#include "base/utf8.h"

#include <string.h>

array_layout builder_layout(data_type type)
{
    static const array_layout layouts[] = {
        [CUBE_NULL] = LAYOUT_NULL,     [CUBE_BOOL] = LAYOUT_BIT,        [CUBE_INT] = LAYOUT_INT64,
        [CUBE_FLOAT] = LAYOUT_FLOAT64, [CUBE_DECIMAL] = LAYOUT_INT64,   [CUBE_TEXT] = LAYOUT_TEXT32,
        [CUBE_DATE] = LAYOUT_INT32,    [CUBE_TIMESTAMP] = LAYOUT_INT64,
    };
    return layouts[type.kind];
}

cube_status builder_start(array_builder *builder, array_layout layout, size_t most_rows, arena *arena)
{
    *builder = (array_builder){.arena = arena, .layout = layout};
    if (layout == LAYOUT_NULL)
        return CUBE_OK;
    size_t bitmap_size = divide_up(most_rows, 8);
    ALLOCATE(builder->validity, arena, bitmap_size);
    memset(builder->validity, 0xFF, bitmap_size);
    bool narrow = layout == LAYOUT_INT32 || layout == LAYOUT_TEXT32;
    builder->values = layout == LAYOUT_BIT ? arena_zeroed(arena, bitmap_size, 1)
                                           : arena_allocate(arena, most_rows + 1, narrow ? 4 : 8);
    TRY_MEMORY(builder->values);
    if (layout == LAYOUT_TEXT32)
        *(int32_t *)builder->values = 0;
    return CUBE_OK;
}

cube_status builder_reserve_text(array_builder *builder, size_t size)
{
    if (builder->bytes && builder->byte_count + size <= builder->byte_capacity)
        return CUBE_OK;
    size_t capacity = MAX(builder->byte_count + size, 2 * builder->byte_capacity);
    char *bytes;
    ALLOCATE(bytes, builder->arena, capacity);
    if (builder->bytes)
        memcpy(bytes, builder->bytes, builder->byte_count);
    builder->bytes = bytes;
    builder->byte_capacity = capacity;
    return CUBE_OK;
}

static void store(array_builder *builder, size_t row, const cube_value *value)
{
    switch (builder->layout) {
    case LAYOUT_BIT:
        ((uint8_t *)builder->values)[row / 8] |= (uint8_t)(value->integer << row % 8);
        break;
    case LAYOUT_INT32:
        ((int32_t *)builder->values)[row] = (int32_t)value->integer;
        break;
    case LAYOUT_FLOAT64:
        ((double *)builder->values)[row] = value->real;
        break;
    case LAYOUT_TEXT32:
        ((int32_t *)builder->values)[row + 1] = (int32_t)builder->byte_count;
        break;
    default:
        ((int64_t *)builder->values)[row] = value->integer;
    }
}

void builder_set_null(array_builder *builder, size_t row)
{
    static const cube_value zero;
    if (builder->layout == LAYOUT_NULL)
        return;
    builder->validity[row / 8] &= (uint8_t) ~(1 << row % 8);
    builder->has_nulls = true;
    store(builder, row, &zero);
}

cube_status builder_set(array_builder *builder, size_t row, const cube_value *value)
{
    if (value->type == CUBE_NULL) {
        builder_set_null(builder, row);
        return CUBE_OK;
    }
    if (value->length) {
        TRY(builder_reserve_text(builder, value->length));
        memcpy(builder->bytes + builder->byte_count, value->text, value->length);
        builder->byte_count += value->length;
    }
    store(builder, row, value);
    return CUBE_OK;
}

array builder_finish(const array_builder *builder, size_t rows)
{
    return (array){.layout = builder->layout,
                   .length = rows,
                   .validity = builder->has_nulls ? builder->validity : NULL,
                   .values = builder->values,
                   .bytes = builder->bytes ? builder->bytes : ""};
}

cube_status builder_check_text(span text, cube_error *error)
{
    if (text.length > MAX_TEXT_LENGTH)
        return FAIL(error, CUBE_ERROR_SOURCE, "the text is longer than the limit of %d bytes",
                    MAX_TEXT_LENGTH);
    if (!text_is_utf8(text))
        return FAIL(error, CUBE_ERROR_SOURCE, "the text is not UTF-8");
    return CUBE_OK;
}
