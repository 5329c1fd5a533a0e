/* Fails the Nth allocation of drafting a model. The call must say so, or give the same draft. */
#include "allocator.h"
#include "support.h"

#include <cube/cube.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHARE_OF_KNOWN_PATHS = 200
};

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static void write_exports(void)
{
    char sales[4096] = "id,day,shop_id,from_shop_id,amount\n";
    for (int row = 0; row < 100; row++)
        (void)snprintf(sales + strlen(sales), sizeof sales - strlen(sales), "%d,2026-01-%02d,%d,%d,%d.50\n",
                       row, row % 9 + 1, row % 4, row % 3, row);
    write_text("sales.csv", sales);
    write_text("shops.csv", "id,city,country\n0,Lyon,FR\n1,Nice,FR\n2,Bonn,DE\n3,Kiel,DE\n");
    write_text("rates_1.csv", "rate\n1.5\n");
    write_text("rates_2.csv", "rate\n2.5\n");
    write_text("bare.csv", "7,a\n8,b\n");
    write_text("zones.csv", "zone,area\nwest ,1\nnorth,2\nTotal,7\n");
    sqlite3 *database;
    assert_int_equal(sqlite3_open("more.db", &database), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(database,
                     "CREATE TABLE wages (fee NUMERIC, due DATE); INSERT INTO wages VALUES (1.5, 'soon')",
                     NULL, NULL, NULL),
        SQLITE_OK);
    assert_int_equal(sqlite3_close(database), SQLITE_OK);
}

static cube_status infer(cube_inference **inference, cube_error *error)
{
    cube_options resources = CUBE_OPTIONS_INIT;
    cube_infer_options options = CUBE_INFER_OPTIONS_INIT;
    resources.threads = 1;
    options.paths = CUBE_NAMES(".");
    options.joins = CUBE_NAMES("sales.from_shop_id=shops.id");
    options.directory = ".";
    return cube_model_infer(NULL, &resources, &options, inference, error);
}

static void try_inference(const char *expected, size_t number)
{
    cube_inference *inference;
    cube_error error;
    set_circumstances("allocation %zu fails", number);
    allocator_fail(number, false);
    cube_status status = infer(&inference, &error);
    allocator_stop();
    if (status == CUBE_OK)
        EXPECT(strcmp(cube_inference_json(inference), expected) == 0, "another draft:\n%s",
               cube_inference_json(inference));
    else
        EXPECT(!inference && strstr(error.message, "memory"), "the error has status %d: %s", status,
               error.message);
    cube_inference_free(inference);
}

static void drafts(void **state)
{
    (void)state;
    cube_inference *expected;
    cube_error error;
    workplace_enter();
    write_exports();
    allocator_survey();
    cube_status status = infer(&expected, &error);
    size_t count = allocator_stop();
    MUST(status, error);
    assert_string_equal(cube_inference_name(expected), "sales");
    assert_non_null(strstr(cube_inference_json(expected), "\"sales.shop_id\": \"id\""));
    assert_non_null(strstr(cube_inference_note(expected, 0), "bare, wages, rates"));
    for (size_t number = 0; number < count; number++)
        if (is_chosen(number, allocator_is_novel(number) ? 1 : SHARE_OF_KNOWN_PATHS))
            try_inference(cube_inference_json(expected), number);
    cube_inference_free(expected);
    workplace_leave();
}

static void options_of_the_first_version_end_before_the_reader(void **state)
{
    (void)state;
    workplace_enter();
    write_exports();
    cube_infer_options options = CUBE_INFER_OPTIONS_INIT;
    options.version = 1;
    options.paths = CUBE_NAMES("sales.csv", "shops.csv");
    size_t size = offsetof(cube_infer_options, read_parquet);
    void *old = malloc(size);
    assert_non_null(old);
    cube_inference *inference;
    cube_error error;
    MUST(cube_model_infer(NULL, NULL, memcpy(old, &options, size), &inference, &error), error);
    assert_string_equal(cube_inference_name(inference), "sales");
    cube_inference_free(inference);
    free(old);
    workplace_leave();
}

int main(void)
{
    allocator_install();
    const struct CMUnitTest tests[] = {cmocka_unit_test(drafts),
                                       cmocka_unit_test(options_of_the_first_version_end_before_the_reader)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
