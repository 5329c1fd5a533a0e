/* What only a C host can do to the history. tests/python/test_history.py has the rest. */
#include "remove_tree.h"

#include <cube/cube.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    USER_COLUMN = 6,
    RUNS_COLUMN = 8
};

typedef struct fixture {
    char path[sizeof "/tmp/cube-history-XXXXXX"];
    cube_store *store;
} fixture;

static int set_up(void **state)
{
    static fixture own;
    static const int64_t amounts[] = {1, 2, 3};
    cube_model *model;
    cube_tables *tables;
    cube_job *job;
    *state = &own;
    own = (fixture){.path = "/tmp/cube-history-XXXXXX"};
    assert_non_null(mkdtemp(own.path));
    assert_int_equal(cube_store_open(own.path, NULL, &own.store, NULL), CUBE_OK);
    assert_int_equal(cube_model_parse("{\"name\": \"c\", \"fact\": {\"name\": \"t\"}}", NULL, &model, NULL),
                     CUBE_OK);
    assert_int_equal(cube_store_create_cube(own.store, model, false, NULL), CUBE_OK);
    assert_int_equal(cube_tables_create(&tables, NULL), CUBE_OK);
    assert_int_equal(
        cube_tables_add_columns(tables, "t", &(cube_column){"n", CUBE_INT, .values = amounts}, 1, 3, NULL),
        CUBE_OK);
    assert_int_equal(cube_job_create_build(own.store, "c", tables, &job, NULL), CUBE_OK);
    assert_int_equal(cube_job_run(job, NULL, NULL, NULL), CUBE_OK);
    cube_job_free(job);
    cube_tables_free(tables);
    cube_model_free(model);
    return 0;
}

static int tear_down(void **state)
{
    fixture *own = *state;
    cube_store_close(own->store);
    return try_remove_tree(own->path);
}

/* Gives the history after the query, which must have one record. */
static cube_result *ask(cube_store *store, const char *user, bool forks)
{
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    cube_result *result;
    options.user = user;
    assert_int_equal(cube_store_query(store, "SELECT sum(n) FROM c", &options, &result, NULL), CUBE_OK);
    cube_result_free(result);
    pid_t child = forks ? fork() : -1;
    if (child == 0) {
        cube_store_close(store);
        _exit(0);
    }
    assert_true(!forks || waitpid(child, NULL, 0) == child);
    assert_int_equal(cube_store_list_history(store, "c", NULL, &result, NULL), CUBE_OK);
    assert_int_equal(cube_result_row_count(result), 1);
    return result;
}

static void a_forked_child_does_not_save_the_parents_counts(void **state)
{
    cube_result *history = ask(((fixture *)*state)->store, NULL, true);
    assert_int_equal(cube_result_value(history, 0, RUNS_COLUMN).integer, 1);
    cube_result_free(history);
}

static void a_user_is_listed_as_utf8(void **state)
{
    cube_result *history = ask(((fixture *)*state)->store, "J\xfcrgen", false);
    cube_value user = cube_result_value(history, 0, USER_COLUMN);
    assert_int_equal(user.length, strlen("J?rgen"));
    assert_memory_equal(user.text, "J?rgen", user.length);
    cube_result_free(history);
}

static void a_filter_of_another_version_is_refused(void **state)
{
    cube_result *history;
    assert_int_equal(
        cube_store_list_history(((fixture *)*state)->store, "c", &(cube_history_filter){0}, &history, NULL),
        CUBE_ERROR_USAGE);
    assert_null(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_forked_child_does_not_save_the_parents_counts, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_user_is_listed_as_utf8, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_filter_of_another_version_is_refused, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
