/* Fills one array of a chunk, row by row and in order. */
#ifndef SOURCE_BUILDER_H
#define SOURCE_BUILDER_H

#include "column/table.h"

/* A reader ends its chunk at either limit, which keeps text offsets within 32 bits. */
enum {
    CHUNK_ROWS = 32768,
    CHUNK_TEXT_BYTES = 64 << 20
};

typedef struct array_builder {
    arena *arena;
    array_layout layout;
    void *values;
    uint8_t *validity; /* every bit is set until a row is made NULL */
    bool has_nulls;
    char *bytes;
    size_t byte_count;
    size_t byte_capacity;
} array_builder;

/* How a type is built: BIT, INT32, INT64, FLOAT64, TEXT32 or NULL. */
array_layout builder_layout(data_type type);

cube_status builder_start(array_builder *builder, array_layout layout, size_t most_rows, arena *arena);

/* Makes room for `size` more bytes of text, and MEMORY_PADDING past them. */
cube_status builder_reserve_text(array_builder *builder, size_t size);

/* The value is NULL, or fits the layout. */
cube_status builder_set(array_builder *builder, size_t row, const cube_value *value);

void builder_set_null(array_builder *builder, size_t row);

array builder_finish(const array_builder *builder, size_t rows);

/* Fails with the cause alone if the text is too long or not UTF-8. */
cube_status builder_check_text(span text, cube_error *error);

#endif
