/* An aggregate table: a named query on the cube, and the cuboid that serves it. */
#include "base/name.h"
#include "model/kind.h"
#include "sql/parser.h"

/* The items of a SELECT so far. */
typedef struct select_list {
    const char **names;
    const char **items;
    size_t count;
    size_t length;
} select_list;

static cube_status add_item(const model_reader *reader, const model_entry *entry, select_list *list,
                            const char *value, const char *name)
{
    TRY_MEMORY(value && name);
    for (size_t i = 0; i < list->count; i++)
        if (name_equal(list->names[i], name))
            return FAIL_IN(entry, reader->error, "the table would have two columns named \"%.200s\"", name);
    const char *alias = sql_quote(reader->arena, name, '"');
    const char *item = alias ? arena_format(reader->arena, "%s AS %s", value, alias) : NULL;
    TRY_MEMORY(item);
    list->names[list->count] = name;
    list->items[list->count++] = item;
    list->length += strlen(item) + strlen(", ");
    return CUBE_OK;
}

static cube_status add_dimension(const model_reader *reader, const model_entry *entry, select_list *list,
                                 const column_name *name)
{
    return add_item(reader, entry, list, column_name_sql(reader->arena, name->role, name->column),
                    name->role ? arena_format(reader->arena, "%s_%s", name->role, name->column)
                               : name->column);
}

static cube_status add_measure(const model_reader *reader, model_entry entry, select_list *list)
{
    const cube_model *model = reader->model;
    suggestion nearest = {0};
    TRY(entry_read_text(reader, &entry, &nearest.wanted));
    for (const model_formula *each = model->measures; each && each < model->measures + model->measure_count;
         each++) {
        if (!name_equal(each->name, nearest.wanted)) {
            suggestion_consider(&nearest, each->name);
            continue;
        }
        const char *quoted = sql_quote(reader->arena, each->name, '"');
        TRY_MEMORY(quoted);
        return add_item(reader, &entry, list, arena_format(reader->arena, "measure(%s)", quoted), each->name);
    }
    cube_status status = FAIL_IN(&entry, reader->error,
                                 "the model's \"measures\" have none called \"%.200s\"", nearest.wanted);
    suggestion_append(&nearest, reader->error);
    return status;
}

static cube_status parse_query(const model_reader *reader, const select_list *list, model_table *table)
{
    char *items;
    ALLOCATE(items, reader->arena, list->length + 1);
    char *end = items;
    for (size_t i = 0; i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), list->items[i]);
    const char *cube = sql_quote(reader->arena, reader->model->name, '"');
    const char *sql =
        cube ? arena_format(reader->arena, "SELECT %s FROM %s GROUP BY ALL", items, cube) : NULL;
    ast_select *query = NULL;
    TRY_MEMORY(sql);
    TRY(sql_parse_select(sql, reader->arena, &query, reader->error));
    table->query = query;
    return CUBE_OK;
}

static cube_status read_aggregate_table(const model_reader *reader, const model_entry *entry,
                                        model_table *table)
{
    model_entry by = entry_field(entry, "dimensions");
    model_entry measures = entry_field(entry, "measures");
    name_list *dimensions = &table->groups_by;
    select_list list = {0};
    TRY(entry_read_names(reader, by, dimensions));
    TRY(entry_check_list(&measures, MAX_MODEL_ENTRIES - dimensions->count, reader->error));
    size_t measure_count = json_array_size(measures.json);
    if (measure_count == 0)
        return FAIL_IN(entry, reader->error, "needs \"measures\", a list of at least one of the model's");
    ALLOCATE(list.names, reader->arena, dimensions->count + measure_count);
    ALLOCATE(list.items, reader->arena, dimensions->count + measure_count);
    for (size_t i = 0; i < dimensions->count; i++)
        TRY(add_dimension(reader, &by, &list, &dimensions->names[i]));
    for (size_t i = 0; i < measure_count; i++)
        TRY(add_measure(reader, entry_item(&measures, i), &list));
    return entry_locate(entry, parse_query(reader, &list, table), reader->error);
}

static cube_status add_cuboid(const model_reader *reader, const model_table *table)
{
    cube_model *model = reader->model;
    const name_list *dimensions = &table->groups_by;
    for (size_t i = 0; !model->generates_dimensions && i < dimensions->count; i++)
        APPEND(model->dimensions.names, model->dimensions.count, reader->arena, dimensions->names[i]);
    if (dimensions->count)
        APPEND(model->cuboids, model->cuboid_count, reader->arena, *dimensions);
    return CUBE_OK;
}

const model_kind aggregate_table = {
    "aggregate", 0, {"dimensions", "measures"}, read_aggregate_table, .complete = add_cuboid};
