/* A custom table: declared columns, whose rows are in the model or come from the host. */
#include "model/kind.h"

static cube_status read_row(const model_reader *reader, model_entry row, const model_table *table,
                            cube_value *values)
{
    if (json_array_size(row.json) != table->column_count)
        return FAIL_IN(&row, reader->error, "must be a list of %zu value%s, one for each of the \"columns\"",
                       table->column_count, table->column_count == 1 ? "" : "s");
    for (size_t i = 0; i < table->column_count; i++) {
        model_entry cell = entry_item(&row, i);
        TRY(entry_read_value(reader, &cell, table->columns[i].type, &values[i]));
    }
    return CUBE_OK;
}

static cube_status read_custom_table(const model_reader *reader, const model_entry *entry, model_table *table)
{
    model_entry rows = entry_field(entry, "rows");
    cube_value **values;
    if (table->column_count == 0)
        return FAIL_IN(entry, reader->error, "a custom table needs \"columns\", each with its type");
    TRY(entry_check_list(&rows, MAX_MADE_ROWS, reader->error));
    table->made_rows = json_array_size(rows.json);
    ALLOCATE(values, reader->arena, table->made_rows);
    table->details = values;
    for (size_t i = 0; i < table->made_rows; i++) {
        ALLOCATE(values[i], reader->arena, table->column_count);
        TRY(read_row(reader, entry_item(&rows, i), table, values[i]));
    }
    return CUBE_OK;
}

static void copy_row(const model_table *table, size_t row, cube_value *values)
{
    const cube_value *const *rows = table->details;
    memcpy(values, rows[row], table->column_count * sizeof *values);
}

const model_kind custom_table = {
    "custom", TAKES_COLUMNS | IS_LOADED | IS_STORED, {"rows"}, read_custom_table, .make_row = copy_row};
