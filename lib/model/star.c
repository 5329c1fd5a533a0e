/* The fact and the lookups: their tables, and the joins between their roles. */
#include "base/name.h"
#include "model/document.h"

#include <string.h>

static cube_status read_table_name(const model_reader *reader, const model_entry *entry, const char **name)
{
    TRY(entry_read_text(reader, entry, name));
    if (strchr(*name, '.'))
        return FAIL_IN(entry, reader->error, "cannot contain a dot, which separates a table from its column");
    return CUBE_OK;
}

static cube_status compare_sources(const source_spec *a, const source_spec *b, bool *equal)
{
    json_t *first = source_spec_to_json(a);
    json_t *second = source_spec_to_json(b);
    cube_status status = first && second ? CUBE_OK : CUBE_ERROR_MEMORY;
    *equal = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return status;
}

static cube_status fail_conflicting(const model_reader *reader, const model_entry *entry,
                                    const model_table *table)
{
    return FAIL_IN(
        entry, reader->error,
        "differs from what another role gives for the table \"%.200s\"; give it once, or give this "
        "lookup a table of its own",
        table->name);
}

static cube_status read_source(const model_reader *reader, const model_entry *entry, model_table *table)
{
    if (!entry->json)
        return CUBE_OK;
    const source_spec *source = NULL;
    cube_status status =
        source_spec_parse(entry->json, reader->directory, reader->arena, &source, reader->error);
    TRY(entry_locate(entry, status, reader->error));
    bool agrees = true;
    if (table->source)
        TRY(compare_sources(table->source, source, &agrees));
    table->source = source;
    return agrees ? CUBE_OK : fail_conflicting(reader, entry, table);
}

static cube_status read_column(const model_reader *reader, const model_entry *entry, field *column)
{
    const char *type;
    TRY(entry_read_key(reader, entry, &column->name));
    TRY(entry_read_text(reader, entry, &type));
    cube_status status =
        type_parse((span){type, strlen(type)}, CUBE_ERROR_MODEL, &column->type, reader->error);
    return entry_locate(entry, status, reader->error);
}

static bool has_columns(const model_table *table, const field *columns, size_t count)
{
    if (table->column_count != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!name_equal(table->columns[i].name, columns[i].name) ||
            !type_equal(table->columns[i].type, columns[i].type))
            return false;
    return true;
}

static cube_status read_columns(const model_reader *reader, const model_entry *entry, model_table *table)
{
    TRY(entry_check_map(entry, MAX_MODEL_ENTRIES, reader->error));
    field *columns = NULL;
    size_t count = 0;
    for (void *at = json_object_iter(entry->json); at; at = json_object_iter_next(entry->json, at)) {
        model_entry declared = entry_field(entry, json_object_iter_key(at));
        field column;
        TRY(read_column(reader, &declared, &column));
        APPEND(columns, count, reader->arena, column);
    }
    if (table->column_count)
        return !count || has_columns(table, columns, count) ? CUBE_OK
                                                            : fail_conflicting(reader, entry, table);
    table->columns = columns;
    table->column_count = count;
    return CUBE_OK;
}

/* Adds what one role says about its table. */
static cube_status read_table(const model_reader *reader, const model_entry *role, model_table *table)
{
    model_entry source = entry_field(role, "source");
    model_entry columns = entry_field(role, "columns");
    TRY(read_source(reader, &source, table));
    return read_columns(reader, &columns, table);
}

static cube_status read_role_name(const model_reader *reader, const model_entry *entry, model_role *role)
{
    model_entry name = entry_field(entry, "name");
    TRY(read_table_name(reader, &name, &role->name));
    for (size_t i = 0; i < reader->model->role_count; i++)
        if (name_equal(reader->model->roles[i].name, role->name))
            return FAIL_IN(&name, reader->error,
                           "\"%.200s\" is taken, and names ignore case; for one table in several roles, give "
                           "each its own \"name\" and the same \"table\"",
                           role->name);
    return CUBE_OK;
}

/* Finds the role's table, or adds it. */
static cube_status place_table(const model_reader *reader, const model_entry *entry, model_role *role)
{
    cube_model *model = reader->model;
    model_entry named = entry_field(entry, "table");
    const char *name = role->name;
    if (named.json)
        TRY(read_table_name(reader, &named, &name));
    while (role->table < model->table_count && !name_equal(model->tables[role->table].name, name))
        role->table++;
    if (role->table == model->table_count)
        APPEND(model->tables, model->table_count, reader->arena, (model_table){.name = name});
    else if (role->table == 0)
        return FAIL_IN(
            &named, reader->error,
            "the fact cannot also be a lookup; name another table, which may have the same source");
    return CUBE_OK;
}

static cube_status read_role(const model_reader *reader, const model_entry *entry, model_role *role)
{
    TRY(read_role_name(reader, entry, role));
    TRY(place_table(reader, entry, role));
    return read_table(reader, entry, &reader->model->tables[role->table]);
}

static cube_status read_key_pair(const model_reader *reader, const model_entry *pair, model_role *role)
{
    const char *foreign_key;
    const char **key = &role->keys[role->key_count];
    TRY(entry_read_key(reader, pair, &foreign_key));
    TRY(entry_split_column(reader, pair->parent, foreign_key, &role->foreign_keys[role->key_count]));
    TRY(entry_read_text(reader, pair, key));
    for (size_t i = 0; i < role->key_count; i++)
        if (name_equal(role->keys[i], *key))
            return FAIL_IN(pair->parent, reader->error, "the key column \"%.200s\" is given twice", *key);
    role->key_count++;
    return CUBE_OK;
}

static cube_status read_keys(const model_reader *reader, const model_entry *on, model_role *role)
{
    size_t count = json_object_size(on->json);
    if (count == 0)
        return FAIL_IN(on, reader->error,
                       "must map columns of the fact or of an earlier lookup to this lookup's key, as in "
                       "{\"%.200s.%.200s_id\": \"id\"}",
                       reader->model->roles[0].name, role->name);
    TRY(entry_check_map(on, MAX_KEY_COLUMNS, reader->error));
    ALLOCATE(role->foreign_keys, reader->arena, count);
    ALLOCATE(role->keys, reader->arena, count);
    for (void *at = json_object_iter(on->json); at; at = json_object_iter_next(on->json, at)) {
        model_entry pair = entry_field(on, json_object_iter_key(at));
        TRY(read_key_pair(reader, &pair, role));
    }
    return CUBE_OK;
}

/* Reads a field that has two values, and tells whether it has the one that is not `usual`. */
static cube_status read_switch(const model_reader *reader, model_entry entry, const char *usual,
                               const char *other, bool *switched)
{
    size_t choice;
    TRY(entry_read_choice(&entry, CUBE_NAMES(usual, other), &choice, reader->error));
    *switched = choice == 1;
    return CUBE_OK;
}

static cube_status read_lookup(const model_reader *reader, const model_entry *entry, model_role *role)
{
    static const char *const known[] = {"name", "table", "source", "columns", "on", "join", "history", NULL};
    TRY(entry_check_fields(entry, known, NULL, reader->error));
    TRY(read_role(reader, entry, role));
    model_entry on = entry_field(entry, "on");
    TRY(read_keys(reader, &on, role));
    TRY(read_switch(reader, entry_field(entry, "join"), "left", "inner", &role->inner));
    return read_switch(reader, entry_field(entry, "history"), "current", "as_loaded", &role->as_loaded);
}

cube_status model_read_star(const model_reader *reader, const model_entry *fact, const model_entry *lookups)
{
    cube_model *model = reader->model;
    TRY(entry_check_list(lookups, MAX_LOOKUPS, reader->error));
    size_t lookup_count = json_array_size(lookups->json);
    ALLOCATE_ZEROED(model->roles, reader->arena, 1 + lookup_count);
    TRY(read_role(reader, fact, &model->roles[0]));
    /* A role is counted only once it is read, so that it can join only to those before it. */
    for (model->role_count = 1; model->role_count <= lookup_count; model->role_count++) {
        model_entry lookup = entry_item(lookups, model->role_count - 1);
        TRY(read_lookup(reader, &lookup, &model->roles[model->role_count]));
    }
    return CUBE_OK;
}
