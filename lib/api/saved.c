#include "api/records.h"
#include "schedule/answer.h"
#include "schedule/switches.h"
#include "schedule/users.h"
#include "schedule/warm.h"

#include <string.h>

/* One public call. */
typedef struct saved_call {
    saved_work work;
    saved_key key;
    arena arena;
    cube_error error;
} saved_call;

static cube_status begin(saved_call *call, cube_store *store, bool is_complete, const char *function)
{
    call->arena = (arena){0};
    TRY(require_arguments(store && is_complete, function, &call->error));
    call->work = (saved_work){store, store->catalog, &call->arena, &call->error};
    return CUBE_OK;
}

static cube_status find_key(saved_call *call, const char *owner, const char *kind, const char *name)
{
    call->key = (saved_key){owner, .name = name};
    return saved_kind_find(kind, &call->key.kind, &call->error);
}

static cube_status end(saved_call *call, cube_status status, cube_error *error)
{
    arena_free(&call->arena);
    return error_publish(status, &call->error, error);
}

static bool is_whole_user(const cube_user *user)
{
    return user && user->name && (user->scope || !user->scope_count);
}

cube_status cube_saved_put(cube_store *store, const cube_user *owner, const char *kind, const char *name,
                           const char *definition, cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, is_whole_user(owner) && kind && name && definition, __func__);
    if (status == CUBE_OK)
        status = find_key(&call, owner->name, kind, name);
    return end(&call, status == CUBE_OK ? saved_put(&call.work, owner, call.key, definition) : status, error);
}

cube_status cube_saved_drop(cube_store *store, const char *owner, const char *kind, const char *name,
                            cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, owner && kind && name, __func__);
    if (status == CUBE_OK)
        status = find_key(&call, owner, kind, name);
    return end(&call, status == CUBE_OK ? saved_drop(&call.work, call.key) : status, error);
}

cube_status cube_saved_switch(cube_store *store, const char *owner, const char *kind, const char *name,
                              bool enabled, cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, owner && kind && name, __func__);
    if (status == CUBE_OK)
        status = find_key(&call, owner, kind, name);
    return end(&call, status == CUBE_OK ? saved_switch(&call.work, call.key, enabled) : status, error);
}

/* One statement for both cases could not use the index on the owner. */
#define LIST_ITEMS(owners)                                                                                \
    "SELECT owner, kind, name, definition, scope, disabled IS NOT 1, ran, error FROM saved WHERE " owners \
    " AND kind = coalesce(?2, kind) ORDER BY 1, 2, 3"

cube_status cube_saved_list(cube_store *store, const char *owner, const char *kind, cube_result **result,
                            cube_error *error)
{
    const field fields[] = {{"owner", type_of(CUBE_TEXT)},    {"kind", type_of(CUBE_TEXT)},
                            {"name", type_of(CUBE_TEXT)},     {"definition", type_of(CUBE_TEXT)},
                            {"scope", type_of(CUBE_TEXT)},    {"enabled", type_of(CUBE_BOOL)},
                            {"ran", type_of(CUBE_TIMESTAMP)}, {"error", type_of(CUBE_TEXT)}};
    record_query query = {fields,
                          COUNT_OF(fields),
                          owner ? LIST_ITEMS("owner = ?1") : LIST_ITEMS("?1 IS NULL"),
                          {database_text(owner), database_text(kind)}};
    cube_error own;
    if (result)
        *result = NULL;
    if (kind && saved_kind_find(kind, &(saved_kind){0}, &own) != CUBE_OK)
        return error_publish(own.status, &own, error);
    return store_list_records(store, __func__, &query, result, error);
}

static cube_status run_query(saved_call *call, saved_key key, const cube_query_options *given,
                             cube_result **result)
{
    cube_query_options options;
    saved_item item;
    TRY(query_options_read(given, &options, &call->error));
    TRY(saved_read(&call->work, key, &item));
    return saved_run(&call->work, &item, item.queries, options, result);
}

cube_status cube_saved_run(cube_store *store, const char *owner, const char *name,
                           const cube_query_options *options, cube_result **result, cube_error *error)
{
    saved_call call;
    if (result)
        *result = NULL;
    cube_status status = begin(&call, store, owner && name && result, __func__);
    if (status == CUBE_OK)
        status = run_query(&call, (saved_key){owner, SAVED_QUERY, name}, options, result);
    return end(&call, status, error);
}

cube_status cube_saved_answer(cube_store *store, const cube_user *owner, const char *name,
                              cube_result **result, cube_error *error)
{
    saved_call call;
    kept_answer answer;
    if (result)
        *result = NULL;
    cube_status status = begin(&call, store, is_whole_user(owner) && name && result, __func__);
    if (status == CUBE_OK)
        status = answer_read(&call.work, owner, name, &answer);
    if (status == CUBE_OK && answer.field_count)
        status = result_from_values(answer.fields, answer.field_count, answer.cells, answer.cell_count,
                                    result, &call.error);
    return end(&call, status, error);
}

cube_status cube_user_log_in(cube_store *store, const char *name, cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, name, __func__);
    return end(&call, status == CUBE_OK ? user_log_in(store->catalog, name, &call.error) : status, error);
}

cube_status cube_user_set_scope(cube_store *store, const cube_user *user, cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, is_whole_user(user), __func__);
    return end(&call, status == CUBE_OK ? saved_set_scope(&call.work, user) : status, error);
}

cube_status cube_user_drop(cube_store *store, const char *name, cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, name, __func__);
    return end(&call, status == CUBE_OK ? user_drop(store->catalog, name, &call.error) : status, error);
}

cube_status cube_user_list(cube_store *store, cube_result **result, cube_error *error)
{
    const field fields[] = {{"name", type_of(CUBE_TEXT)},
                            {"logins", type_of(CUBE_INT)},
                            {"last_login", type_of(CUBE_TIMESTAMP)},
                            {"items", type_of(CUBE_INT)}};
    record_query query = {fields, COUNT_OF(fields),
                          .sql = "SELECT name, sum(login_count), max(latest), sum(items) FROM"
                                 " (SELECT name, login_count, latest, 0 AS items FROM logins"
                                 " UNION ALL SELECT owner, 0, NULL, 1 FROM saved)"
                                 " GROUP BY name ORDER BY 2 DESC, 3 DESC, 1"};
    return store_list_records(store, __func__, &query, result, error);
}

static cube_status warm_chosen(saved_call *call, json_t *users, const cube_query_options *given,
                               size_t *count)
{
    cube_query_options options;
    model_entry choice = {users, &(model_entry){0}, .key = "warm"};
    TRY(query_options_read(given, &options, &call->error));
    TRY(entry_check_fields(&choice, CUBE_NAMES("users", "most_active"), &call->error));
    TRY(warm_check(&(model_reader){.arena = &call->arena, .error = &call->error}, &choice));
    return warm_dashboards(&call->work, &choice, options, count);
}

cube_status cube_store_warm(cube_store *store, const char *users, const cube_query_options *options,
                            size_t *count, cube_error *error)
{
    saved_call call;
    json_t *document = NULL;
    size_t answered = 0;
    users = users ? users : "{}";
    cube_status status = begin(&call, store, true, __func__);
    if (status == CUBE_OK)
        status = document_load((span){users, strlen(users)}, "the choice of users", &document, &call.error);
    if (status == CUBE_OK)
        status = warm_chosen(&call, document, options, &answered);
    json_decref(document);
    if (count)
        *count = answered;
    return end(&call, status, error);
}

cube_status cube_store_switch_task(cube_store *store, const char *task, bool enabled, cube_error *error)
{
    saved_call call;
    cube_status status = begin(&call, store, task, __func__);
    return end(&call, status == CUBE_OK ? switches_set(store->catalog, task, enabled, &call.error) : status,
               error);
}

static cube_status list_switches(const saved_work *work, cube_result **result)
{
    const field fields[] = {{"task", type_of(CUBE_TEXT)}, {"enabled", type_of(CUBE_BOOL)}};
    cube_value cells[2 * SWITCHED_TASKS];
    for (size_t i = 0; i < SWITCHED_TASKS; i++) {
        const char *name = switched_task_names[i];
        bool enabled;
        TRY(switches_read(work->catalog, name, &enabled, work->error));
        cells[2 * i] = (cube_value){CUBE_TEXT, .text = name, strlen(name)};
        cells[2 * i + 1] = (cube_value){CUBE_BOOL, .integer = enabled};
    }
    return result_from_values(fields, COUNT_OF(fields), cells, COUNT_OF(cells), result, work->error);
}

cube_status cube_store_list_task_switches(cube_store *store, cube_result **result, cube_error *error)
{
    saved_call call;
    if (result)
        *result = NULL;
    cube_status status = begin(&call, store, result, __func__);
    return end(&call, status == CUBE_OK ? list_switches(&call.work, result) : status, error);
}
