#include "schedule/saved.h"

#include "catalog/outbox.h"
#include "schedule/store_calls.h"
#include "schedule/stored_scope.h"

#include <string.h>

enum {
    LONGEST_NAME = 255,
    MOST_ITEMS = 1000 /* of one user */
};

cube_status saved_check_name(const char *what, const char *name, cube_error *error)
{
    arena scratch = {0};
    const char *plain = text_make_plain((span){name, strlen(name)}, LONGEST_NAME, true, &scratch);
    cube_status status = plain ? CUBE_OK : CUBE_ERROR_MEMORY;
    if (plain && (!*name || strcmp(plain, name) != 0))
        status = FAIL(error, CUBE_ERROR_USAGE,
                      "the name of %s must be 1 to %d bytes of UTF-8, with no control character", what,
                      LONGEST_NAME);
    arena_free(&scratch);
    return status;
}

static cube_status fail_missing(saved_key key, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_STORE, "user \"%.255s\" has no %s \"%.255s\"", key.owner,
                saved_kind_name(key.kind), key.name);
}

/* A scope that was damaged must not admit more. */
static int64_t checksum_of_item(const saved_item *item)
{
    uint64_t hash = checksum_text(checksum_text(item->key.kind, item->key.owner), item->key.name);
    return (int64_t)checksum_text(checksum_text(hash, item->definition.json), item->scope);
}

/* The context of the transactions below. */
typedef struct item_work {
    arena *arena;
    saved_item *item;
} item_work;

static cube_status take_item(void *context, sqlite3_stmt *row)
{
    const item_work *work = context;
    work->item->checksum = database_column_integer(row, 2);
    work->item->digest = database_column_integer(row, 3);
    TRY(database_copy_text(row, 0, work->arena, "", &work->item->definition.json));
    return database_copy_text(row, 1, work->arena, NULL, &work->item->scope);
}

static cube_status select_item(database *database, saved_key key, arena *arena, saved_item *item,
                               cube_error *error)
{
    *item = (saved_item){.key = key};
    database_statement select = {
        "SELECT definition, scope, checksum, digest FROM saved WHERE " SAVED_KEY_MATCHES,
        {SAVED_KEY_VALUES(key)},
        take_item,
        &(item_work){arena, item}};
    TRY(database_run(database, &select, error));
    if (!item->definition.json)
        return fail_missing(key, error);
    if (checksum_of_item(item) != item->checksum)
        return database_damaged(database, "the checksum of a saved item does not hold", error);
    return definition_read(key.kind, item->definition.json, arena, &item->definition, error);
}

/* A subscription names a dashboard, which names queries, which name nothing. `path` has the scopes so far. */
static cube_status gather_queries(database *database, const saved_item *from, saved_query path,
                                  const item_work *work, cube_error *error)
{
    const definition *own = &from->definition;
    path.name = from->key.name;
    path.sql = own->sql;
    path.scopes[from->key.kind] = from->scope;
    if (own->sql)
        APPEND(work->item->queries, work->item->query_count, work->arena, path);
    for (size_t i = 0; i < own->name_count; i++) {
        saved_key key = {from->key.owner, own->named_kind, own->names[i]};
        saved_item named;
        TRY(select_item(database, key, work->arena, &named, error));
        TRY(gather_queries(database, &named, path, work, error));
    }
    return CUBE_OK;
}

static cube_status read_item(database *database, void *context, cube_error *error)
{
    const item_work *work = context;
    TRY(select_item(database, work->item->key, work->arena, work->item, error));
    return gather_queries(database, work->item, (saved_query){0}, work, error);
}

cube_status saved_read(const saved_work *work, saved_key key, saved_item *item)
{
    *item = (saved_item){.key = key};
    TRY(catalog_transact_read_since(work->catalog, FORMAT_WITH_WORKFLOWS, read_item,
                                    &(item_work){work->arena, item}, work->error));
    return item->definition.json ? CUBE_OK : fail_missing(key, work->error);
}

static cube_status check_room(database *database, const char *owner, cube_error *error)
{
    int64_t count = 0;
    database_statement select = {
        "SELECT count(*) FROM saved WHERE owner = ?", {database_text(owner)}, database_take_integer, &count};
    TRY(database_run(database, &select, error));
    if (count > MOST_ITEMS)
        return FAIL(error, CUBE_ERROR_STORE, "user \"%s\" has %d saved items, which is the limit; drop one",
                    owner, MOST_ITEMS);
    return CUBE_OK;
}

/* Saving the same again changes nothing. Anything else is a new item, but for its switch. */
static cube_status write_item(database *database, const saved_item *item, cube_error *error)
{
    return DATABASE_CHANGE(
        database, error,
        "INSERT INTO saved (owner, kind, name, definition, scope, checksum) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (owner, kind, name) DO UPDATE SET definition = ?4, scope = ?5, checksum = ?6,"
        " ran = NULL, error = NULL, digest = NULL, answer = NULL"
        " WHERE definition IS NOT ?4 OR scope IS NOT ?5 OR checksum IS NOT ?6",
        SAVED_KEY_VALUES(item->key), database_text(item->definition.json), database_text(item->scope),
        database_integer(checksum_of_item(item)));
}

static cube_status put_item(database *database, void *context, cube_error *error)
{
    const item_work *work = context;
    TRY(gather_queries(database, work->item, (saved_query){0}, work, error));
    TRY(write_item(database, work->item, error));
    return check_room(database, work->item->key.owner, error);
}

cube_status saved_put(const saved_work *work, const cube_user *owner, saved_key key, const char *json)
{
    saved_item item = {.key = key};
    TRY(saved_check_name("a user", key.owner, work->error));
    TRY(saved_check_name("a saved item", key.name, work->error));
    TRY(definition_read(key.kind, json, work->arena, &item.definition, work->error));
    TRY(scope_to_text(owner, work->arena, &item.scope, work->error));
    return catalog_transact_write(work->catalog, WRITE_DURABLY, put_item, &(item_work){work->arena, &item},
                                  work->error);
}

typedef struct key_list {
    arena *arena;
    saved_kind kind;
    database_statement select;
    saved_key *keys;
    size_t count;
} key_list;

static cube_status take_key(void *context, sqlite3_stmt *row)
{
    key_list *list = context;
    saved_key key = {.kind = list->kind};
    TRY(database_copy_text(row, 0, list->arena, "", &key.owner));
    TRY(database_copy_text(row, 1, list->arena, "", &key.name));
    APPEND(list->keys, list->count, list->arena, key);
    return CUBE_OK;
}

static cube_status select_keys(database *database, void *context, cube_error *error)
{
    key_list *list = context;
    list->select.take_row = take_key;
    list->select.context = list;
    return database_run(database, &list->select, error);
}

cube_status saved_select_keys(const saved_work *work, saved_kind kind, database_statement select,
                              saved_key **keys, size_t *count)
{
    key_list list = {work->arena, kind, .select = select};
    TRY(catalog_transact_read_since(work->catalog, FORMAT_WITH_WORKFLOWS, select_keys, &list, work->error));
    *keys = list.keys;
    *count = list.count;
    return CUBE_OK;
}

typedef cube_status (*item_visitor)(database *database, saved_item *item, const saved_item *subject,
                                    cube_error *error);

/* Visits the items of the subject's owner, of the kinds from `first` on. */
static cube_status visit_items(database *database, const item_work *work, saved_kind first,
                               item_visitor visit, cube_error *error)
{
    key_list list = {work->arena,
                     .select = {.sql = "SELECT owner, name FROM saved WHERE owner = ? AND kind = ?"}};
    for (list.kind = first; list.kind < SAVED_KINDS; list.kind++) {
        list.select.parameters[0] = database_text(work->item->key.owner);
        list.select.parameters[1] = database_text(saved_kind_name(list.kind));
        TRY(select_keys(database, &list, error));
    }
    cube_status status = CUBE_OK;
    for (size_t i = 0; status == CUBE_OK && i < list.count; i++) {
        arena scratch = {0};
        saved_item item;
        status = select_item(database, list.keys[i], &scratch, &item, error);
        status = status == CUBE_OK ? visit(database, &item, work->item, error) : status;
        arena_free(&scratch);
    }
    return status;
}

static cube_status refuse_if_naming(database *database, saved_item *item, const saved_item *dropped,
                                    cube_error *error)
{
    (void)database;
    for (size_t i = 0; item->definition.named_kind == dropped->key.kind && i < item->definition.name_count;
         i++)
        if (strcmp(item->definition.names[i], dropped->key.name) == 0)
            return FAIL(error, CUBE_ERROR_STORE,
                        "the %s \"%s\" is used by the %s \"%s\"; drop or change that first",
                        saved_kind_name(dropped->key.kind), dropped->key.name,
                        saved_kind_name(item->key.kind), item->key.name);
    return CUBE_OK;
}

static cube_status drop_item(database *database, void *context, cube_error *error)
{
    const item_work *work = context;
    saved_key key = work->item->key;
    TRY(DATABASE_CHANGE(database, error, "DELETE FROM saved WHERE " SAVED_KEY_MATCHES,
                        SAVED_KEY_VALUES(key)));
    if (!sqlite3_changes(database->handle))
        return fail_missing(key, error);
    return key.kind > SAVED_DASHBOARD ? CUBE_OK
                                      : visit_items(database, work, key.kind + 1, refuse_if_naming, error);
}

cube_status saved_drop(const saved_work *work, saved_key key)
{
    return catalog_transact_write(work->catalog, WRITE_DURABLY, drop_item,
                                  &(item_work){work->arena, &(saved_item){.key = key}}, work->error);
}

typedef struct switching {
    saved_key key;
    bool enabled;
} switching;

static cube_status switch_item(database *database, void *context, cube_error *error)
{
    const switching *wanted = context;
    TRY(DATABASE_CHANGE(database, error, "UPDATE saved SET disabled = ?4 WHERE " SAVED_KEY_MATCHES,
                        SAVED_KEY_VALUES(wanted->key), database_integer(!wanted->enabled)));
    return sqlite3_changes(database->handle) ? CUBE_OK : fail_missing(wanted->key, error);
}

cube_status saved_switch(const saved_work *work, saved_key key, bool enabled)
{
    return catalog_transact_write(work->catalog, WRITE_DURABLY, switch_item, &(switching){key, enabled},
                                  work->error);
}

static cube_status copy_scope(database *database, saved_item *item, const saved_item *pattern,
                              cube_error *error)
{
    item->scope = pattern->scope;
    return write_item(database, item, error);
}

static cube_status set_scopes(database *database, void *context, cube_error *error)
{
    return visit_items(database, context, SAVED_QUERY, copy_scope, error);
}

cube_status saved_set_scope(const saved_work *work, const cube_user *user)
{
    saved_item pattern = {.key.owner = user->name};
    TRY(scope_to_text(user, work->arena, &pattern.scope, work->error));
    return catalog_transact_write(work->catalog, WRITE_DURABLY, set_scopes,
                                  &(item_work){work->arena, &pattern}, work->error);
}

/* A scope is not added twice, so that the result cache takes the query for the host's own. */
static cube_status confine(const saved_work *work, const char *scope, cube_query_options *options)
{
    const char *present;
    if (!scope)
        return CUBE_OK;
    cube_user viewer = {.scope = options->scope, .scope_count = options->scope_count};
    cube_status status = scope_to_text(&viewer, work->arena, &present, &(cube_error){0});
    if (status == CUBE_ERROR_MEMORY)
        return status;
    bool is_present = present && strcmp(scope, present) == 0;
    return is_present ? CUBE_OK : scope_add_from_text(scope, work->arena, options, work->error);
}

cube_status saved_run(const saved_work *work, const saved_item *item, const saved_query *query,
                      cube_query_options options, cube_result **result)
{
    const char *condition = item->definition.condition;
    const char *sql = condition ? definition_filter_sql(query->sql, condition, work->arena) : query->sql;
    TRY_MEMORY(sql);
    options.user = item->key.owner;
    options.tables = NULL; /* stored SQL sees the store's cubes alone */
    for (size_t i = 0; i < COUNT_OF(query->scopes); i++)
        TRY(confine(work, query->scopes[i], &options));
    return result ? cube_store_query(work->store, sql, &options, result, work->error)
                  : store_warm_query(work->store, sql, &options, work->error);
}
