#include "query/query.h"

#include "api/handles.h"
#include "base/json.h"
#include "base/name.h"
#include "schedule/store_calls.h"
#include "source/notes.h"
#include "source/variables.h"
#include "sql/parser.h"

#include <stdlib.h>

enum {
    CHECKS_OF_A_SMALL_QUERY = 32
};

struct cube_statement {
    cube_store *store;
    arena arena;
    const char *sql;
    ast_select *select;
};

/* One public call. It has a store, or else tables and a budget of its own. */
typedef struct query_call {
    cube_store *store;
    cube_tables *tables;
    memory_budget *budget;
    unsigned threads;
    const char *sql;
    const ast_select *select; /* if it is parsed already */
    const cube_query_options *options;
    bool is_warming;
} query_call;

/* A program built with an older header passes a shorter struct. */
cube_status query_options_read(const cube_query_options *given, cube_query_options *options,
                               cube_error *error)
{
    *options = (cube_query_options)CUBE_QUERY_OPTIONS_INIT;
    if (!given)
        return CUBE_OK;
    if (given->version == options->version)
        *options = *given;
    else if (given->version == 2)
        memcpy(options, given, offsetof(cube_query_options, parameter_names));
    else if (given->version == 1)
        memcpy(options, given, offsetof(cube_query_options, scope));
    else
        return FAIL(error, CUBE_ERROR_USAGE,
                    "the options have version %u; start from CUBE_QUERY_OPTIONS_INIT", given->version);
    bool complete =
        (options->parameters || !options->parameter_count) && (options->scope || !options->scope_count);
    for (size_t i = 0; complete && i < options->scope_count; i++)
        complete = options->scope[i].column && (options->scope[i].values || !options->scope[i].value_count);
    for (size_t i = 0; complete && options->parameter_names && i < options->parameter_count; i++)
        complete = options->parameter_names[i] != NULL;
    return require_arguments(complete, "a query", error);
}

cube_status query_options_bind_names(cube_query_options *options, arena *arena, const char **sql,
                                     cube_error *error)
{
    const char *const *names = options->parameter_names;
    variable_list given = {.are_parameters = true};
    if (!names)
        return CUBE_OK;
    for (size_t i = 0; i < options->parameter_count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++)
            if (name_equal(names[earlier], names[i]))
                return FAIL(error, CUBE_ERROR_QUERY,
                            "two parameters are named \"%.200s\", as names ignore case", names[i]);
        APPEND(given.items, given.count, arena, (variable){names[i], options->parameters[i]});
    }
    options->parameter_names = NULL;
    return variables_bind_sql(&given, arena, sql, &options->parameters, &options->parameter_count, error);
}

/* The query has failed already, so notes that cannot be read are left out. */
static void explain_by_notes(catalog *catalog, const query *query)
{
    for (size_t i = 0; i < query->snapshot->cube_count; i++) {
        const char *memo = NULL;
        json_t *notes;
        if (catalog_read_memo(catalog, query->snapshot->cubes[i]->record.id, NOTES_NAME, query->work.arena,
                              &memo, &(cube_error){0}) != CUBE_OK ||
            !memo || json_from_text((span){memo, strlen(memo)}, &notes, NULL) != CUBE_OK)
            continue;
        notes_explain(notes, query->work.error);
        json_decref(notes);
    }
}

static cube_status compute(const query_call *call, query *query, cube_result **result)
{
    workspace *work = &query->work;
    const cube_query_options *options = query->options;
    work->runtime->cancelled = options->cancelled;
    work->runtime->deadline = options->timeout > 0 ? clock_seconds() + options->timeout : 0;
    ast_select *parsed = NULL;
    if (!call->select)
        TRY(sql_parse_select(call->sql, work->arena, &parsed, work->error));
    query->select = parsed ? parsed : call->select;
    table rows = {.arena.budget = call->budget};
    cube_status status = query_answer(query, &rows);
    if (status == CUBE_OK)
        return result_create(&rows, query->plan, result);
    table_free(&rows);
    /* A note shows a value, which may be another tenant's. */
    if (status == CUBE_ERROR_QUERY && call->store && !options->scope_count)
        explain_by_notes(call->store->catalog, query);
    return status;
}

/* A query that fails counts too: one that timed out, or that no cuboid served, is what advice is for. */
static cube_status compute_and_record(const query_call *call, query *query, history *history, span *receipt,
                                      cube_result **result)
{
    int64_t start = history ? history_clock() : 0;
    cube_status status = compute(call, query, result);
    if (!history || !query->aggregates || query->work.dry || status == CUBE_ERROR_MEMORY)
        return status;
    if (!call->is_warming)
        history_record(history, query, start, receipt);
    else if (receipt)
        history_write_receipt(query, receipt);
    return status;
}

static cube_status answer(const query_call *call, query *query, snapshot **current, cube_result **result)
{
    const cube_query_options *options = query->options;
    cube_store *store = call->store;
    if (!store)
        return compute(call, query, result);
    TRY(store_snapshot(store, current, query->work.error));
    query->snapshot = *current;
    if (query->tables)
        return compute(call, query, result);
    history *history = !options->rows_only && history_is_on(store->history) ? store->history : NULL;
    if (!store->results.limit || (options->cancelled && *options->cancelled))
        return compute_and_record(call, query, history, NULL, result);
    span key;
    span receipt = {0};
    TRY(result_cache_key(call->sql, options, history, query->work.arena, &key));
    TRY(result_cache_find(&store->results, key, query, call->is_warming ? NULL : history, result));
    if (*result)
        return CUBE_OK;
    TRY(compute_and_record(call, query, history, &receipt, result));
    if (!query->work.surroundings->consulted)
        result_cache_add(&store->results, key, query, receipt, *result);
    return CUBE_OK;
}

static cube_status read_options(const query_call *call, cube_query_options *options, cube_error *error)
{
    TRY(query_options_read(call->options, options, error));
    if (options->scope_count && !call->store)
        return FAIL(error, CUBE_ERROR_USAGE, "a scope confines a store's cubes, and plain tables take none");
    if (options->tables && !call->store)
        return FAIL(error, CUBE_ERROR_USAGE,
                    "the options' tables are for a query on a store; pass them as the call's own");
    if (options->parameter_names && call->select)
        return FAIL(error, CUBE_ERROR_USAGE,
                    "a prepared statement takes no named parameters; write ? for each");
    return CUBE_OK;
}

static cube_status run(query_call *call, cube_result **result, cube_error *error)
{
    cube_query_options options;
    TRY(read_options(call, &options, error));
    cube_tables *tables = call->store ? options.tables : call->tables;
    surroundings surroundings = {&options, .lock = PTHREAD_MUTEX_INITIALIZER};
    runtime runtime;
    arena arena = {.budget = call->budget};
    snapshot *current = NULL;
    runtime_start(&runtime, call->threads, call->budget);
    source_host own = {tables_connections(tables), call->store ? &call->store->host : NULL,
                       .query_store = call->store ? NULL : store_source_query};
    runtime.host = call->store && !tables ? own.outer : &own;
    long_work_notice notice = {CHECKS_OF_A_SMALL_QUERY, options.on_long_query, options.context};
    runtime.notice = notice.give ? &notice : NULL;
    query query = {
        {&arena, &runtime, error, .surroundings = &surroundings}, .tables = tables, .options = &options};
    cube_status status = query_options_bind_names(&options, &arena, &call->sql, error);
    if (status == CUBE_OK)
        status = answer(call, &query, &current, result);
    runtime_stop(&runtime);
    arena_free(&arena);
    snapshot_release(current);
    memory_trim(call->budget, call->store ? SPARE_BETWEEN_CALLS : 0);
    if (call->store)
        history_save_if_due(call->store->history);
    return status;
}

static cube_status check_call(bool complete, const char *function, cube_result **result, cube_error *error)
{
    if (result)
        *result = NULL;
    return require_arguments(complete && result, function, error);
}

cube_status cube_store_query(cube_store *store, const char *sql, const cube_query_options *options,
                             cube_result **result, cube_error *error)
{
    cube_error own;
    cube_status status = check_call(store && sql, __func__, result, &own);
    if (status == CUBE_OK)
        status = run(&(query_call){store, NULL, &store->budget, store->threads, sql, .options = options},
                     result, &own);
    return budget_publish(store ? &store->budget : NULL, status, &own, error);
}

cube_status store_warm_query(cube_store *store, const char *sql, const cube_query_options *options,
                             cube_error *error)
{
    query_call call = {store, NULL, &store->budget, store->threads, sql, NULL, options, .is_warming = true};
    cube_result *result = NULL;
    cube_status status = run(&call, &result, error);
    cube_result_free(result);
    return status;
}

cube_status cube_tables_query(cube_tables *tables, const char *sql, const cube_options *resources,
                              const cube_query_options *options, cube_result **result, cube_error *error)
{
    cube_error own;
    cube_options limits;
    cube_status status = check_call(sql, __func__, result, &own);
    if (status == CUBE_OK)
        status = options_read(resources, &limits, &own);
    if (status != CUBE_OK)
        return error_publish(status, &own, error);
    memory_budget budget = options_budget(&limits);
    status = run(&(query_call){NULL, tables, &budget, limits.threads, sql, .options = options}, result, &own);
    return budget_publish(&budget, status, &own, error);
}

static cube_status prepare(cube_statement *statement, const char *sql, cube_error *error)
{
    TRY_MEMORY(statement);
    const char *copy = statement->sql =
        arena_copy_text(&statement->arena, sql, strnlen(sql, MAX_SQL_LENGTH + 1));
    TRY_MEMORY(copy);
    return sql_parse_select(copy, &statement->arena, &statement->select, error);
}

cube_status cube_statement_prepare(cube_store *store, const char *sql, cube_statement **statement,
                                   cube_error *error)
{
    cube_error own;
    cube_status status = require_arguments(store && sql && statement, __func__, &own);
    if (status != CUBE_OK)
        return error_publish(status, &own, error);
    *statement = calloc(1, sizeof **statement);
    status = prepare(*statement, sql, &own);
    if (status == CUBE_OK) {
        (*statement)->store = store;
    } else {
        cube_statement_free(*statement);
        *statement = NULL;
    }
    return error_publish(status, &own, error);
}

size_t cube_statement_parameter_count(const cube_statement *statement)
{
    return statement->select->parameter_count;
}

cube_status cube_statement_run(cube_statement *statement, const cube_query_options *options,
                               cube_result **result, cube_error *error)
{
    cube_error own;
    cube_status status = check_call(statement, __func__, result, &own);
    if (status == CUBE_OK) {
        cube_store *store = statement->store;
        status = run(&(query_call){store, NULL, &store->budget, store->threads, statement->sql,
                                   statement->select, .options = options},
                     result, &own);
    }
    return budget_publish(statement ? &statement->store->budget : NULL, status, &own, error);
}

void cube_statement_free(cube_statement *statement)
{
    if (statement)
        arena_free(&statement->arena);
    free(statement);
}
