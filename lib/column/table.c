#include "column/table.h"

cube_status table_add_chunk(table *table, array *columns, size_t rows)
{
    if (rows == 0)
        return CUBE_OK;
    APPEND(table->chunks, table->chunk_count, &table->arena, (table_chunk){rows, columns});
    table->rows += rows;
    return CUBE_OK;
}

void table_free(table *table)
{
    for (size_t i = 0; i < table->import_count; i++)
        if (table->imports[i].release)
            table->imports[i].release(&table->imports[i]);
    arena_free(&table->arena);
    *table = (struct table){.arena = table->arena};
}
