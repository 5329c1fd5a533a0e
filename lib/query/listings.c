#include "query/listings.h"

#include "query/scope.h"
#include "query/unjoined.h"
#include "source/source.h"

#include <stdlib.h>

static cube_status start_values(workspace *work, const char *const *names, size_t count, block *values)
{
    values->form = FORM_VALUES;
    for (size_t i = 0; i < count; i++)
        APPEND(values->fields, values->field_count, work->arena, (field){names[i], type_of(CUBE_TEXT)});
    return CUBE_OK;
}

static cube_status add_text(workspace *work, block *values, const char *text)
{
    const expr *cell;
    TRY(expr_text(work, text, &cell));
    return expr_list_append(work, &values->cells, cell);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp((*(const expr *const *)a)->value->text, (*(const expr *const *)b)->value->text);
}

static cube_status add_cube(query *query, const held_cube *cube, block *values)
{
    cube_error unused;
    if (!scope_admits(query, cube) || held_cube_check(cube, &unused) != CUBE_OK)
        return CUBE_OK;
    TRY(add_text(&query->work, values, cube->record.name));
    for (size_t i = 0; i < cube->model->table_count && cube->model->tables[i].is_joined; i++)
        TRY(add_text(&query->work, values, cube->model->tables[i].name));
    const model_table *table;
    for (size_t place = 0; (table = unjoined_next(query, cube->model, &place));)
        TRY(add_text(&query->work, values, table->name));
    return CUBE_OK;
}

cube_status list_tables(query *query, block *values)
{
    TRY(start_values(&query->work, (const char *[]){"name"}, 1, values));
    for (size_t i = 0; tables_name(query->tables, i); i++)
        TRY(add_text(&query->work, values, tables_name(query->tables, i)));
    for (size_t i = 0; query->snapshot && i < query->snapshot->cube_count; i++)
        TRY(add_cube(query, query->snapshot->cubes[i], values));
    expr_list all = values->cells;
    if (all.count)
        qsort(all.items, all.count, sizeof(const expr *), compare_texts);
    values->cells.count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (i == 0 || !expr_equal(all.items[i], all.items[values->cells.count - 1]))
            all.items[values->cells.count++] = all.items[i];
    return CUBE_OK;
}

cube_status list_fields(workspace *work, const block *described, block *values)
{
    TRY(start_values(work, (const char *[]){"column_name", "column_type"}, 2, values));
    for (size_t i = 0; i < described->field_count; i++) {
        char type[TYPE_NAME_SIZE];
        TRY(add_text(work, values, described->fields[i].name));
        TRY(add_text(work, values, type_format(described->fields[i].type, type)));
    }
    return CUBE_OK;
}
