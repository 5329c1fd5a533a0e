/* Reading rows out, cell by cell or as Arrow. A result never changes, and may outlive its store. Rows and
 * columns count from 0. A cell outside the result reads as NULL. */
#ifndef CUBE_RESULT_H
#define CUBE_RESULT_H

#include <cube/arrow.h>
#include <cube/base.h>

typedef struct cube_result cube_result;

/* What a query read. */
typedef struct cube_plan {
    uint64_t rows_read;  /* fact rows */
    uint64_t cells_read; /* cuboid cells */
    uint64_t segments_read;
} cube_plan;

CUBE_API size_t cube_result_row_count(const cube_result *result);
CUBE_API size_t cube_result_column_count(const cube_result *result);

/* The name lives as long as the result. It is NULL for a column outside the result. */
CUBE_API const char *cube_result_column_name(const cube_result *result, size_t column);
CUBE_API cube_type cube_result_column_type(const cube_result *result, size_t column);

CUBE_API cube_plan cube_result_plan(const cube_result *result);

/* One cell. Its type is the column's, or CUBE_NULL. Its text lives as long as the result. */
CUBE_API cube_value cube_result_value(const cube_result *result, size_t row, size_t column);

/* `count` cells of one column, from `first_row` down: the fast way to read many. */
CUBE_API void cube_result_values(const cube_result *result, size_t first_row, size_t count, size_t column,
                                 cube_value *values);

/* A number as the nearest double, or NAN if the cell is NULL or not a number. */
CUBE_API double cube_result_float(const cube_result *result, size_t row, size_t column);

/* Writes the value as one field of a CSV file for a spreadsheet: text goes in quotes, with an apostrophe
 * before whatever could start a formula. It returns and ends as cube_value_format does. */
CUBE_API size_t cube_value_format_for_spreadsheet(const cube_value *value, char *buffer, size_t size);

/* Fills `stream` with the result's own buffers, copying none. It can be called any number of times. The
 * stream and its arrays keep the buffers alive until they are released, also after cube_result_free.
 *
 * Types: boolean, int64, float64, decimal128, utf8, date32, timestamp[us]. An int column in which a value
 * passes 64 bits comes as decimal128(38, 0). One of 39 digits is an error. */
CUBE_API cube_status cube_result_export(const cube_result *result, struct ArrowArrayStream *stream,
                                        cube_error *error);

CUBE_API void cube_result_free(cube_result *result);

#endif
