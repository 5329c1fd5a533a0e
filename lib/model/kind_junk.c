/* A junk dimension: every combination of some flags' values, each under a number. */
#include "base/name.h"
#include "model/kind.h"

typedef struct flag_values {
    cube_value *values;
    size_t count;
} flag_values;

static cube_type type_of_json(const json_t *value)
{
    return json_is_boolean(value)   ? CUBE_BOOL
           : json_is_integer(value) ? CUBE_INT
           : json_is_string(value)  ? CUBE_TEXT
                                    : CUBE_NULL;
}

static cube_status read_flag(const model_reader *reader, const model_entry *list, field *column,
                             flag_values *flag)
{
    TRY(entry_check_list(list, MAX_MODEL_ENTRIES, reader->error));
    TRY(entry_read_key(reader, list, &column->name));
    if (name_equal(column->name, "id"))
        return FAIL_IN(list, reader->error, "is the name of the table's key; give the flag another");
    column->type = type_of(type_of_json(json_array_get(list->json, 0)));
    flag->count = json_array_size(list->json);
    ALLOCATE(flag->values, reader->arena, flag->count);
    for (size_t i = 0; i < MAX(flag->count, 1); i++) {
        model_entry item = entry_item(list, i);
        if (column->type.kind == CUBE_NULL || type_of_json(item.json) != column->type.kind)
            return FAIL_IN(list, reader->error,
                           "must list the flag's values: all strings, all whole numbers, or true and false");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (json_equal(item.json, json_array_get(list->json, earlier)))
                return FAIL_IN(&item, reader->error, "is listed twice");
        TRY(entry_read_value(reader, &item, column->type, &flag->values[i]));
    }
    return CUBE_OK;
}

static cube_status read_junk_table(const model_reader *reader, const model_entry *entry, model_table *table)
{
    model_entry map = entry_field(entry, "flags");
    field *columns;
    flag_values *flags; /* by column, so the first is unused */
    TRY(entry_check_map(&map, MAX_KEY_COLUMNS, reader->error));
    if (json_object_size(map.json) == 0)
        return FAIL_IN(&map, reader->error,
                       "must give each flag's values, as in {\"is_gift\": [false, true]}");
    ALLOCATE(columns, reader->arena, 1 + json_object_size(map.json));
    ALLOCATE(flags, reader->arena, 1 + json_object_size(map.json));
    columns[table->column_count++] = (field){"id", type_of(CUBE_INT)};
    table->columns = columns;
    table->details = flags;
    table->made_rows = 1;
    for (void *at = json_object_iter(map.json); at; at = json_object_iter_next(map.json, at)) {
        model_entry list = entry_field(&map, json_object_iter_key(at));
        size_t column = table->column_count++;
        TRY(read_flag(reader, &list, &columns[column], &flags[column]));
        table->made_rows *= flags[column].count;
        if (table->made_rows > MAX_MADE_ROWS)
            return FAIL_IN(&map, reader->error, "their combinations pass the limit of %d", MAX_MADE_ROWS);
    }
    return CUBE_OK;
}

/* Each flag equals the fact's column of its name. */
static cube_status join_by_flags(const model_reader *reader, const model_table *table, model_role *role)
{
    const char *fact = reader->model->roles[0].name;
    role->key_count = table->column_count - 1;
    ALLOCATE(role->foreign_keys, reader->arena, role->key_count);
    ALLOCATE(role->keys, reader->arena, role->key_count);
    for (size_t i = 0; i < role->key_count; i++) {
        const char *flag = role->keys[i] = table->columns[i + 1].name;
        role->foreign_keys[i] = (column_name){arena_format(reader->arena, "%s.%s", fact, flag), fact, flag};
        TRY_MEMORY(role->foreign_keys[i].text);
    }
    return CUBE_OK;
}

/* The last flag changes fastest. */
static void make_combination(const model_table *table, size_t row, cube_value *values)
{
    const flag_values *flags = table->details;
    values[0] = int_value((int64_t)row + 1);
    for (size_t i = table->column_count - 1; i > 0; row /= flags[i--].count)
        values[i] = flags[i].values[row % flags[i].count];
}

const model_kind junk_table = {"junk",          IS_STORED,     {"flags"},
                               read_junk_table, join_by_flags, .make_row = make_combination};
