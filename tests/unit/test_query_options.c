/* What a host lends a query: time zones, a user, memory, and a word once it runs long. */
#include <cube/cube.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 70000,
    CHANGE = 40000 /* the second from which the zone "Ahead" is an hour ahead */
};

typedef struct host {
    pthread_t thread;
    size_t zone_calls;
    size_t long_queries;
} host;

static cube_error failure;

static bool zone_offset(void *context, const char *zone, int64_t seconds, int32_t *offset)
{
    ((host *)context)->zone_calls++;
    *offset = seconds >= CHANGE ? 3600 : 0;
    return strcmp(zone, "Ahead") == 0;
}

static void count_long_query(void *context)
{
    host *own = context;
    own->long_queries += pthread_equal(own->thread, pthread_self()) ? 1 : 100;
}

/* Asks for one integer, from a table t whose column n counts from 0. */
static cube_status ask(const char *sql, const cube_query_options *options, cube_options resources,
                       int64_t *answer)
{
    static int64_t numbers[ROWS];
    for (int64_t i = 0; i < ROWS; i++)
        numbers[i] = i;
    cube_tables *tables;
    cube_result *result;
    assert_int_equal(cube_tables_create(&tables, &failure), CUBE_OK);
    assert_int_equal(cube_tables_add_columns(tables, "t", &(cube_column){"n", CUBE_INT, .values = numbers}, 1,
                                             ROWS, &failure),
                     CUBE_OK);
    cube_status status = cube_tables_query(tables, sql, &resources, options, &result, &failure);
    *answer = status == CUBE_OK ? cube_result_value(result, 0, 0).integer : -1;
    cube_result_free(result);
    cube_tables_free(tables);
    return status;
}

static int64_t answer_of(const char *sql, const cube_query_options *options, uint32_t threads)
{
    int64_t answer;
    if (ask(sql, options, (cube_options){1, .threads = threads}, &answer) != CUBE_OK)
        fail_msg("%s", failure.message);
    return answer;
}

static void assert_fails(const char *sql, const cube_query_options *options, cube_status expected,
                         const char *words)
{
    int64_t answer;
    assert_int_equal(ask(sql, options, (cube_options)CUBE_OPTIONS_INIT, &answer), expected);
    if (!strstr(failure.message, words))
        fail_msg("\"%s\" lacks \"%s\"", failure.message, words);
}

static void zones_are_the_hosts(void **state)
{
    (void)state;
    static const char shifted[] =
        "SELECT count(*) FROM t WHERE epoch(to_timestamp(n) AT TIME ZONE 'Ahead') = n + 3600";
    host own = {0};
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    assert_fails(shifted, &options, CUBE_ERROR_QUERY, "needs zone_offset");
    assert_int_equal(answer_of("SELECT hour(to_timestamp(0) AT TIME ZONE '+05:00')", &options, 1), 5);
    options.zone_offset = zone_offset;
    options.context = &own;
    assert_int_equal(answer_of(shifted, &options, 4), ROWS - CHANGE);
    assert_in_range(own.zone_calls, 1, 100);
    assert_fails("SELECT now() AT TIME ZONE 'Behind'", &options, CUBE_ERROR_QUERY, "\"Behind\" is not known");
}

static void only_a_long_query_is_announced(void **state)
{
    (void)state;
    for (uint32_t threads = 1; threads <= 4; threads += 3) {
        host own = {.thread = pthread_self()};
        cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
        options.on_long_query = count_long_query;
        options.context = &own;
        assert_int_equal(answer_of("SELECT 1", &options, threads), 1);
        assert_int_equal(own.long_queries, 0);
        assert_int_equal(
            answer_of("SELECT count(*) FROM t a, t b WHERE a.n + b.n < 3 AND b.n < 50", &options, threads),
            6);
        assert_int_equal(own.long_queries, 1);
    }
}

static void options_of_the_first_version_are_shorter(void **state)
{
    (void)state;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.user = "ada";
    options.parameters = &(cube_value){.type = CUBE_INT, .integer = 10};
    options.parameter_count = 1;
    static const char sql[] = "SELECT ? + coalesce(length(current_user), 0)";
    assert_int_equal(answer_of(sql, &options, 1), 13);
    options.version = 1;
    void *old = malloc(offsetof(cube_query_options, scope));
    assert_non_null(old);
    assert_int_equal(answer_of(sql, memcpy(old, &options, offsetof(cube_query_options, scope)), 1), 10);
    free(old);
    options.version = 4;
    assert_fails(sql, &options, CUBE_ERROR_USAGE, "version 4");
}

static void parameters_may_have_names_since_the_third_version(void **state)
{
    (void)state;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.parameters = (cube_value[]){{CUBE_INT, .integer = 10}, {CUBE_INT, .integer = 3}};
    options.parameter_count = 2;
    options.parameter_names = (const char *[]){"a", "b"};
    assert_int_equal(answer_of("SELECT :b - :a * :B", &options, 1), -27);
    options.parameter_names = (const char *[]){"a", NULL};
    assert_fails("SELECT :a", &options, CUBE_ERROR_USAGE, "NULL");
    options.version = 2;
    assert_int_equal(answer_of("SELECT ? - ?", &options, 1), 7);
}

static void a_cell_reads_as_a_float_and_as_a_field(void **state)
{
    (void)state;
    cube_result *result;
    assert_int_equal(
        cube_tables_query(NULL, "SELECT -12.50, 7, 0.25::float, '=a'", NULL, NULL, &result, &failure),
        CUBE_OK);
    assert_true(cube_result_float(result, 0, 0) == -12.5 && cube_result_float(result, 0, 1) == 7);
    assert_true(cube_result_float(result, 0, 2) == 0.25);
    assert_true(isnan(cube_result_float(result, 0, 3)) && isnan(cube_result_float(result, 1, 0)));
    char field[4];
    cube_value text = cube_result_value(result, 0, 3);
    assert_int_equal(cube_value_format_for_spreadsheet(&text, NULL, 0), 5);
    assert_int_equal(cube_value_format_for_spreadsheet(&text, field, sizeof field), 5);
    assert_string_equal(field, "\"'=");
    cube_result_free(result);
}

static void plain_tables_take_no_scope(void **state)
{
    (void)state;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.scope = &(cube_scope){"n", &(cube_value){.type = CUBE_INT}, 1};
    options.scope_count = 1;
    assert_fails("SELECT count(*) FROM t", &options, CUBE_ERROR_USAGE, "plain tables take none");
}

static void windows_fail_cleanly_under_any_memory_limit(void **state)
{
    (void)state;
    static const char *const queries[] = {
        "SELECT max(v) FROM (SELECT count(DISTINCT upper(n::text)) OVER (PARTITION BY n % 10 ORDER BY n "
        "RANGE 60 PRECEDING) AS v FROM t)",
        "SELECT max(v) FROM (SELECT n - lag(n, 7) OVER (ORDER BY n) + var_pop(n) OVER (ORDER BY n ROWS "
        "CURRENT ROW)::int AS v FROM t)",
        "SELECT max(v) FROM (SELECT count(*) OVER (PARTITION BY n % 10000) AS v FROM t)",
    };
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        int64_t answer;
        cube_options resources = {1, .threads = 2, .memory_limit = 4096};
        for (cube_status status; (status = ask(queries[i], NULL, resources, &answer)) != CUBE_OK;
             resources.memory_limit += resources.memory_limit / 4)
            assert_int_equal(status, CUBE_ERROR_MEMORY);
        assert_int_equal(answer, 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zones_are_the_hosts),
        cmocka_unit_test(only_a_long_query_is_announced),
        cmocka_unit_test(options_of_the_first_version_are_shorter),
        cmocka_unit_test(parameters_may_have_names_since_the_third_version),
        cmocka_unit_test(a_cell_reads_as_a_float_and_as_a_field),
        cmocka_unit_test(plain_tables_take_no_scope),
        cmocka_unit_test(windows_fail_cleanly_under_any_memory_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
