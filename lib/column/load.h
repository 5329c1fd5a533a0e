/* Reading an array's rows as a vector, or one by one. */
#ifndef COLUMN_LOAD_H
#define COLUMN_LOAD_H

#include "column/table.h"
#include "column/vector.h"

/* The vector may point into the array. An array with a dictionary gives its indices. */
cube_status array_load(const array *array, data_type type, size_t first_row, size_t count, arena *arena,
                       vector *values, cube_error *error);

/* The same for some rows, in ascending order and counted from `first_row`. */
cube_status array_load_rows(const array *array, data_type type, size_t first_row, const uint32_t *rows,
                            size_t count, arena *arena, vector *values, cube_error *error);

/* The bytes of each item of `values`, or 0 if it has less than one. */
size_t array_value_size(const array *array);

/* A bound on the magnitude that the layout alone gives, or 64. */
unsigned array_magnitude(const array *array);

/* Lists rows for a later loop to bring in. */
void array_read_ahead(const array *array, size_t first_row, size_t count, read_ahead *ahead);

/* Flags the NULLs of an array with no dictionary, or gives NULL if there are none. */
cube_status array_load_nulls(const array *array, size_t first_row, size_t count, arena *arena,
                             const uint8_t **nulls);

/* For the layouts that a table_writer makes. A text points into the array. */
void array_values(const array *array, data_type type, size_t first_row, size_t count, cube_value *values);

#endif
