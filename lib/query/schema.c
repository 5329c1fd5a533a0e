#include "query/schema.h"

#include <stdlib.h>

static char *put_quoted(char *next, const char *name)
{
    *next++ = '"';
    for (; *name; name++) {
        if (*name == '"')
            *next++ = '"';
        *next++ = *name;
    }
    *next++ = '"';
    return next;
}

cube_status schema_add_dimension(workspace *work, star *star, const char *name, size_t column,
                                 size_t *dimension)
{
    const star_column *own = &star->columns[column];
    const char *role = star->model->roles[own->role].name;
    char *sql;
    ALLOCATE(sql, work->arena, 2 * (strlen(role) + strlen(own->name)) + sizeof "\"\".\"\"");
    char *next = put_quoted(sql, role);
    *next++ = '.';
    *put_quoted(next, own->name) = '\0';
    return star_add_dimension(work, star, (star_item){name, sql, .meaning = own->meaning}, dimension);
}

static json_t *tables_to_json(const star *star, int *failed)
{
    json_t *tables = json_array();
    for (size_t i = 0; i < star->model->table_count; i++) {
        json_t *columns = json_array();
        for (const field *each = star->tables[i].fields;
             each < star->tables[i].fields + star->tables[i].count; each++) {
            char type[TYPE_NAME_SIZE];
            *failed |=
                json_array_append_new(columns, json_pack("[ss]", each->name, type_format(each->type, type)));
        }
        *failed |= json_array_append_new(tables, columns);
    }
    return tables;
}

static json_t *items_to_json(const star_item *items, size_t count, int *failed)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_pack("{ss*ss}", "name", items[i].name, "sql", items[i].sql);
        if (items[i].piece)
            *failed |= json_object_set_new(item, "piece", json_integer((json_int_t)items[i].piece));
        *failed |= json_array_append_new(list, item);
    }
    return list;
}

cube_status schema_write(const star *star, arena *arena, const char **json)
{
    int failed = 0;
    json_t *schema = json_pack("{sososo}", "tables", tables_to_json(star, &failed), "dimensions",
                               items_to_json(star->dimensions, star->dimension_count, &failed), "parts",
                               items_to_json(star->parts, star->part_count, &failed));
    char *written = failed ? NULL : json_dumps(schema, JSON_COMPACT);
    json_decref(schema);
    *json = written ? arena_copy_text(arena, written, strlen(written)) : NULL;
    free(written);
    return *json ? CUBE_OK : CUBE_ERROR_MEMORY;
}

static cube_status unreadable(const cube_model *model, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_STORE, "the catalog's schema of the cube \"%s\" cannot be read",
                model->name);
}

static cube_status copy_string(workspace *work, const json_t *string, const char **copy)
{
    *copy = NULL;
    if (json_is_string(string))
        TRY_MEMORY(*copy =
                       arena_copy_text(work->arena, json_string_value(string), json_string_length(string)));
    return CUBE_OK;
}

static cube_status tables_from_json(workspace *work, const cube_model *model, const json_t *schema,
                                    table_fields **tables)
{
    const json_t *list = json_object_get(schema, "tables");
    if (json_array_size(list) != model->table_count)
        return unreadable(model, work->error);
    ALLOCATE(*tables, work->arena, model->table_count);
    for (size_t i = 0; i < model->table_count; i++) {
        const json_t *columns = json_array_get(list, i);
        field *fields;
        ALLOCATE(fields, work->arena, json_array_size(columns));
        (*tables)[i] = (table_fields){fields, json_array_size(columns)};
        for (size_t c = 0; c < json_array_size(columns); c++) {
            const json_t *type = json_array_get(json_array_get(columns, c), 1);
            TRY(copy_string(work, json_array_get(json_array_get(columns, c), 0), &fields[c].name));
            if (!fields[c].name || !json_is_string(type))
                return unreadable(model, work->error);
            TRY(type_parse((span){json_string_value(type), json_string_length(type)}, CUBE_ERROR_STORE,
                           &fields[c].type, work->error));
        }
    }
    return CUBE_OK;
}

static cube_status items_from_json(workspace *work, const star *star, const json_t *list, star_item **items,
                                   size_t *count)
{
    ALLOCATE(*items, work->arena, json_array_size(list));
    for (*count = 0; *count < json_array_size(list); ++*count) {
        star_item *item = &(*items)[*count];
        TRY(copy_string(work, json_object_get(json_array_get(list, *count), "name"), &item->name));
        TRY(copy_string(work, json_object_get(json_array_get(list, *count), "sql"), &item->sql));
        if (!item->sql)
            return unreadable(star->model, work->error);
        item->piece = (size_t)json_integer_value(json_object_get(json_array_get(list, *count), "piece"));
        TRY(measures_bind_item(work, star, item));
    }
    return CUBE_OK;
}

static cube_status star_from_json(workspace *work, const cube_model *model, const json_t *schema, star *star)
{
    table_fields *tables;
    TRY(tables_from_json(work, model, schema, &tables));
    TRY(star_bind(work, model, tables, star));
    TRY(items_from_json(work, star, json_object_get(schema, "dimensions"), &star->dimensions,
                        &star->dimension_count));
    while (star->named_count < star->dimension_count && star->dimensions[star->named_count].name)
        star->named_count++;
    TRY(items_from_json(work, star, json_object_get(schema, "parts"), &star->parts, &star->part_count));
    return measures_find_companions(work, star);
}

cube_status schema_read_tables(workspace *work, const cube_model *model, const char *json,
                               table_fields **tables)
{
    json_t *schema = json_loads(json, 0, NULL);
    cube_status status = tables_from_json(work, model, schema, tables);
    json_decref(schema);
    return status;
}

cube_status schema_read(workspace *work, const cube_model *model, const char *json, star *star)
{
    json_t *schema = json_loads(json, 0, NULL);
    cube_status status = star_from_json(work, model, schema, star);
    json_decref(schema);
    return status;
}
