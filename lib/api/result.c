#include "api/handles.h"

#include "column/load.h"
#include "column/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct cube_result {
    shared_table *shared;
    cube_plan plan;
    size_t ends[]; /* the row after each chunk */
};

cube_status result_create(table *rows, cube_plan plan, cube_result **created)
{
    size_t chunk_count = rows->chunk_count;
    shared_table *shared;
    TRY(shared_table_create(rows, &shared));
    cube_result *result = *created = malloc(sizeof *result + chunk_count * sizeof *result->ends);
    if (!result) {
        shared_table_release(shared);
        return CUBE_ERROR_MEMORY;
    }
    result->shared = shared;
    result->plan = plan;
    for (size_t i = 0, end = 0; i < chunk_count; i++)
        result->ends[i] = end += shared->table.chunks[i].rows;
    return CUBE_OK;
}

static size_t own_size(const cube_result *result)
{
    return sizeof *result + result->shared->table.chunk_count * sizeof *result->ends;
}

cube_status result_share(const cube_result *result, cube_result **shared)
{
    TRY_MEMORY(*shared = malloc(own_size(result)));
    memcpy(*shared, result, own_size(result));
    atomic_fetch_add(&result->shared->references, 1);
    return CUBE_OK;
}

size_t result_size(const cube_result *result)
{
    return own_size(result) + sizeof *result->shared + result->shared->table.arena.size;
}

size_t cube_result_row_count(const cube_result *result)
{
    return result->shared->table.rows;
}

size_t cube_result_column_count(const cube_result *result)
{
    return result->shared->table.field_count;
}

const char *cube_result_column_name(const cube_result *result, size_t column)
{
    return column < cube_result_column_count(result) ? result->shared->table.fields[column].name : NULL;
}

cube_type cube_result_column_type(const cube_result *result, size_t column)
{
    return column < cube_result_column_count(result) ? result->shared->table.fields[column].type.kind
                                                     : CUBE_NULL;
}

cube_plan cube_result_plan(const cube_result *result)
{
    return result->plan;
}

void cube_result_values(const cube_result *result, size_t first_row, size_t count, size_t column,
                        cube_value *values)
{
    const table *table = &result->shared->table;
    size_t chunk = 0;
    for (size_t high = table->chunk_count; chunk < high;) {
        size_t middle = chunk + (high - chunk) / 2;
        if (result->ends[middle] <= first_row)
            chunk = middle + 1;
        else
            high = middle;
    }
    size_t done = 0;
    for (; done < count && chunk < table->chunk_count && column < table->field_count; chunk++) {
        size_t left = result->ends[chunk] - (first_row + done);
        size_t taken = MIN(left, count - done);
        array_values(&table->chunks[chunk].columns[column], table->fields[column].type,
                     table->chunks[chunk].rows - left, taken, values + done);
        done += taken;
    }
    for (; done < count; done++)
        values[done] = (cube_value){.type = CUBE_NULL};
}

cube_value cube_result_value(const cube_result *result, size_t row, size_t column)
{
    cube_value value;
    cube_result_values(result, row, 1, column, &value);
    return value;
}

double cube_result_float(const cube_result *result, size_t row, size_t column)
{
    cube_value value = cube_result_value(result, row, column);
    if (value.type == CUBE_INT || value.type == CUBE_DECIMAL)
        return decimal_to_float(wide_join(value.integer, value.carry), (unsigned)value.scale);
    return value.type == CUBE_FLOAT ? value.real : NAN;
}

cube_status cube_result_export(const cube_result *result, struct ArrowArrayStream *stream, cube_error *error)
{
    cube_error own;
    cube_status status = require_arguments(result && stream, __func__, &own);
    return error_publish(status == CUBE_OK ? arrow_export(result->shared, stream, &own) : status, &own,
                         error);
}

void cube_result_free(cube_result *result)
{
    if (result)
        shared_table_release(result->shared);
    free(result);
}
