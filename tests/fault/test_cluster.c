/* A driver and its workers through the public calls, also with the Nth allocation failing. A call must say
 * so, and leave the cube as it was and no file of a task. */
#include "allocator.h"
#include "support.h"

#include <cube/cube.h>
#include <glob.h>
#include <string.h>

enum {
    TASKS = 2,
    ROWS_PER_TASK = 6,
    MOST_OUTPUTS = 16,
    SHARE_OF_NEW_PATHS = 8,
    SHARE_OF_KNOWN_PATHS = 400
};

static const char model_json[] =
    "{\"name\": \"sales\", \"fact\": {\"name\": \"orders\", \"key\": [\"id\"],"
    " \"cleansing\": {\"checks\": {\"known\": \"id <> 7\"}, \"bad_rows\": \"set_aside\"}},"
    " \"lookups\": [{\"name\": \"shops\", \"on\": {\"orders.shop\": \"number\"}}],"
    " \"measures\": {\"buyers\": \"count(distinct buyer)\"}}";
static const char totals_sql[] = "SELECT count(*), count(DISTINCT buyer), max(town) FROM sales WHERE id >= ?";

/* The outputs of a round, with their owners. */
typedef struct output_list {
    cube_outputs *owners[MOST_OUTPUTS];
    size_t owner_count;
    cube_bytes items[MOST_OUTPUTS];
    size_t count;
} output_list;

static void output_list_free(output_list *list)
{
    for (size_t i = 0; i < list->owner_count; i++)
        cube_outputs_free(list->owners[i]);
}

static cube_options one_thread(void)
{
    cube_options options = CUBE_OPTIONS_INIT;
    options.threads = 1;
    return options;
}

static cube_status run_task(const cube_task *task, output_list *list, cube_error *error)
{
    cube_options resources = one_thread();
    cube_outputs *outputs;
    TRY(cube_task_run(task, &resources, &outputs, error));
    list->owners[list->owner_count++] = outputs;
    for (size_t i = 0; i < cube_outputs_count(outputs); i++)
        list->items[list->count++] = cube_outputs_get(outputs, i);
    return CUBE_OK;
}

/* The ids of a load's tasks follow each other, from `first`. */
static cube_status add_orders(cube_tables *tables, size_t first, size_t count, cube_error *error)
{
    static const int64_t numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                      11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21};
    static const char *const buyers[ROWS_PER_TASK] = {"Ann", "Bo", "someone with a long name",
                                                      "Ann", NULL, "Bo"};
    cube_column columns[] = {{"id", CUBE_INT, .values = numbers + first},
                             {"shop", CUBE_INT, .values = numbers},
                             {"buyer", CUBE_TEXT, .values = buyers}};
    return cube_tables_add_columns(tables, "orders", columns, COUNT_OF(columns), count, error);
}

static cube_status run_on_rows(const cube_round *round, size_t first_id, output_list *list, cube_error *error)
{
    cube_task task = CUBE_TASK_INIT;
    cube_status status = CUBE_OK;
    task.plan = round->plan;
    task.count = round->kind == CUBE_ROUND_SAMPLE ? 1 : TASKS;
    for (task.number = 0; status == CUBE_OK && task.number < task.count; task.number++) {
        TRY(cube_tables_create(&task.rows, error));
        status = add_orders(task.rows, first_id + task.number * ROWS_PER_TASK, ROWS_PER_TASK, error);
        if (status == CUBE_OK)
            status = run_task(&task, list, error);
        cube_tables_free(task.rows);
    }
    return status;
}

static cube_status run_on_shares(const cube_round *round, output_list *list, cube_error *error)
{
    cube_task task = CUBE_TASK_INIT;
    task.plan = round->plan;
    task.input_count = 1;
    for (task.inputs = round->shares; task.inputs < round->shares + round->share_count; task.inputs++)
        TRY(run_task(&task, list, error));
    if (!round->bucket_count)
        return CUBE_OK;
    output_list dealt = *list;
    list->count = 0;
    for (size_t bucket = 0; bucket < round->bucket_count; bucket++) {
        cube_bytes inputs[MOST_OUTPUTS];
        for (task.input_count = 0; task.input_count < round->share_count; task.input_count++)
            inputs[task.input_count] = dealt.items[task.input_count * round->bucket_count + bucket];
        task.inputs = inputs;
        TRY(run_task(&task, list, error));
    }
    return CUBE_OK;
}

static cube_status drive_job(cube_job *job, size_t first_id, cube_error *error)
{
    TRY(cube_job_distribute(job, false, error));
    for (cube_progress progress = {0}; !progress.done;) {
        TRY(cube_job_step(job, &progress, error));
        cube_round round = cube_job_round(job);
        if (round.kind == CUBE_ROUND_NONE)
            continue;
        output_list list = {0};
        cube_status status = round.kind == CUBE_ROUND_SHARES ? run_on_shares(&round, &list, error)
                                                             : run_on_rows(&round, first_id, &list, error);
        if (status == CUBE_OK)
            status = cube_job_attach(job, list.items, list.count, error);
        output_list_free(&list);
        if (status != CUBE_OK) {
            cube_job_fail(job, error);
            return status;
        }
    }
    return CUBE_OK;
}

static cube_status make_tables(const char *const *town, cube_tables **tables, cube_error *error)
{
    static const int64_t number = 1;
    cube_column columns[] = {{"number", CUBE_INT, .values = &number}, {"town", CUBE_TEXT, .values = town}};
    TRY(cube_tables_create(tables, error));
    TRY(add_orders(*tables, 0, 0, error));
    return cube_tables_add_columns(*tables, "shops", columns, COUNT_OF(columns), 1, error);
}

static cube_status append(cube_store *store, size_t first_id, const char *town, cube_error *error)
{
    cube_tables *tables = NULL;
    cube_job *job = NULL;
    cube_status status = make_tables(&town, &tables, error);
    if (status == CUBE_OK)
        status = cube_job_create_append(store, "sales", tables, NULL, &job, error);
    if (status == CUBE_OK)
        status = drive_job(job, first_id, error);
    cube_job_free(job);
    cube_tables_free(tables);
    return status;
}

static cube_status drive_query(cube_cluster_query *query, cube_result **result, cube_error *error)
{
    for (cube_round round;;) {
        TRY(cube_cluster_query_step(query, &round, result, error));
        if (round.kind == CUBE_ROUND_NONE)
            return CUBE_OK;
        output_list list = {0};
        cube_status status = run_on_shares(&round, &list, error);
        if (status == CUBE_OK)
            status = cube_cluster_query_attach(query, list.items, list.count, error);
        output_list_free(&list);
        TRY(status);
    }
}

static cube_status ask(cube_store *store, cube_result **result, cube_error *error)
{
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    cube_cluster_query *query;
    options.parameters = &(cube_value){.type = CUBE_INT, .integer = 1};
    options.parameter_count = 1;
    TRY(cube_cluster_query_create(store, totals_sql, &options, TASKS, &query, error));
    cube_status status = drive_query(query, result, error);
    cube_cluster_query_free(query);
    return status;
}

/* After one of the loads, or both. It frees the result. */
static void expect_totals(cube_result *result, size_t loads)
{
    cube_value town = cube_result_value(result, 0, 2);
    EXPECT(cube_result_value(result, 0, 0).integer == (loads == 1 ? 10 : 20), "another number of rows");
    EXPECT(cube_result_value(result, 0, 1).integer == 3, "another number of buyers");
    EXPECT(town.length == 4 && memcmp(town.text, loads == 1 ? "Oslo" : "Nice", 4) == 0, "another town");
    cube_result_free(result);
}

static cube_store *open_store(void)
{
    cube_options options = one_thread();
    cube_store *store;
    cube_model *model;
    cube_error error;
    MUST(cube_store_open("store", &options, &store, &error), error);
    MUST(cube_model_parse(model_json, NULL, &model, &error), error);
    MUST(cube_store_create_cube(store, model, false, &error), error);
    cube_model_free(model);
    return store;
}

static void expect_no_tasks(void)
{
    glob_t found;
    EXPECT(glob("store/*.tasks", 0, NULL, &found) == GLOB_NOMATCH, "the tasks' directory is left");
}

/* The second load replaces rows by their key, and changes the lookup. So there is every kind of round. */
static cube_status load_and_ask(cube_store *store, size_t *loads, cube_result **result, cube_error *error)
{
    TRY(append(store, 0, "Oslo", error));
    ++*loads;
    TRY(append(store, 10, "Nice", error));
    ++*loads;
    return ask(store, result, error);
}

/* It returns how many allocations there were. With no `number`, none fails. */
static size_t try_allocation(const size_t *number)
{
    cube_store *store = open_store();
    cube_result *result = NULL;
    cube_error error;
    size_t loads = 0;
    if (number)
        allocator_fail(*number, false);
    else
        allocator_survey();
    cube_status status = load_and_ask(store, &loads, &result, &error);
    size_t count = allocator_stop();
    EXPECT(status == CUBE_OK || (number && strstr(error.message, "memory")), "the error has status %d: %s",
           status, error.message);
    if (!result && loads)
        MUST(ask(store, &result, &error), error);
    if (loads)
        expect_totals(result, loads);
    if (number) /* it may be the sweep that failed */
        MUST(cube_store_vacuum(store, &error), error);
    expect_no_tasks();
    cube_store_close(store);
    remove_tree("store");
    return count;
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    workplace_enter();
    for (size_t number = 0, count = try_allocation(NULL); number < count; number++) {
        set_circumstances("allocation %zu fails", number);
        if (is_chosen(number, allocator_is_novel(number) ? SHARE_OF_NEW_PATHS : SHARE_OF_KNOWN_PATHS))
            try_allocation(&number);
    }
    workplace_leave();
}

static void expect_misuse(cube_status status, const cube_error *error, const char *words)
{
    EXPECT(status == CUBE_ERROR_USAGE && strstr(error->message, words), "status %d: %s", status,
           error->message);
}

static void a_job_refuses_calls_out_of_turn(void **state)
{
    (void)state;
    workplace_enter();
    cube_store *store = open_store();
    cube_tables *tables;
    cube_job *job;
    cube_progress progress;
    cube_error error;
    MUST(cube_job_create_update(store, "sales", NULL, NULL, &job, &error), error);
    expect_misuse(cube_job_distribute(job, true, &error), &error, "update cannot be distributed");
    cube_job_free(job);
    MUST(make_tables((const char *const[]){NULL}, &tables, &error), error);
    MUST(cube_job_create_build(store, "sales", tables, &job, &error), error);
    cube_job_materialise(job);
    expect_misuse(cube_job_distribute(job, true, &error), &error, "cannot materialise");
    cube_job_free(job);
    MUST(cube_job_create_build(store, "sales", tables, &job, &error), error);
    MUST(cube_job_distribute(job, true, &error), error);
    expect_misuse(cube_job_attach(job, NULL, 0, &error), &error, "waits for no outputs");
    MUST(cube_job_step(job, &progress, &error), error);
    expect_misuse(cube_job_distribute(job, true, &error), &error, "only before its first step");
    expect_misuse(cube_job_run(job, NULL, NULL, &error), &error, "waits for its workers");
    assert_int_equal(cube_job_round(job).kind, CUBE_ROUND_NONE);
    expect_no_tasks();
    cube_job_free(job);
    cube_tables_free(tables);
    cube_store_close(store);
    workplace_leave();
}

static void a_query_refuses_calls_out_of_turn(void **state)
{
    (void)state;
    workplace_enter();
    cube_store *store = open_store();
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    cube_cluster_query *query;
    cube_result *result;
    cube_round round;
    cube_error error;
    MUST(append(store, 0, "Oslo", &error), error);
    options.scope = &(cube_scope){.column = "shop"};
    options.scope_count = 1;
    expect_misuse(cube_cluster_query_create(store, "SELECT 1", &options, 1, &query, &error), &error,
                  "no scope");
    MUST(cube_cluster_query_create(store, "SELECT count(*) FROM sales", NULL, 1, &query, &error), error);
    expect_misuse(cube_cluster_query_attach(query, NULL, 0, &error), &error, "waits for no outputs");
    MUST(cube_cluster_query_step(query, &round, &result, &error), error);
    cube_task task = CUBE_TASK_INIT;
    task.plan = round.plan;
    task.inputs = round.shares;
    task.input_count = 1;
    task.cancelled = &(bool){true};
    assert_int_equal(run_task(&task, &(output_list){0}, &error), CUBE_CANCELLED);
    expect_misuse(cube_cluster_query_step(query, &round, &result, &error), &error, "waits for its workers");
    cube_cluster_query_free(query);
    cube_store_close(store);
    workplace_leave();
}

int main(void)
{
    allocator_install();
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(a_job_refuses_calls_out_of_turn),
                                       cmocka_unit_test(a_query_refuses_calls_out_of_turn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
