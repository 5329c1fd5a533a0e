/* The library as a host sees it: through the public headers alone. */
#include "remove_tree.h"

#include <cube/cube.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MUST(call) assert_string_equal((call) == CUBE_OK ? "" : failure.message, "")
#define FAILS(call, expected, words)                                   \
    do {                                                               \
        assert_int_equal(call, expected);                              \
        assert_int_equal(failure.status, expected);                    \
        if (!strstr(failure.message, words))                           \
            fail_msg("\"%s\" lacks \"%s\"", failure.message, (words)); \
    } while (0)

/* Each test runs in a fresh working directory, with an open store "shop" that has the unbuilt cube "sales".
 */
static char root[64];
static cube_store *store;
static cube_tables *tables;
static cube_error failure;

static const char MODEL[] = "{\"name\": \"sales\", \"fact\": {\"name\": \"orders\"},"
                            " \"dimensions\": [\"shop\"], \"measures\": {\"revenue\": \"sum(price)\"},"
                            " \"aggregation_groups\": [{\"include\": [\"shop\"]}]}";
static const char TOTAL[] = "SELECT sum(price) FROM sales";

/* The two loads give "north" different codes. */
enum {
    ORDER_COUNT = 4,
    FIRST_TOTAL = 15,
    SECOND_TOTAL = 1500
};
static const cube_column first_orders[] = {
    {"shop", CUBE_TEXT, .values = (const char *const[]){"north", "north", "south", "south"}},
    {"price", CUBE_INT, .values = (const int64_t[]){1, 2, 4, 8}},
};
static const cube_column second_orders[] = {
    {"shop", CUBE_TEXT, .values = (const char *const[]){"east", "north", "north", "east"}},
    {"price", CUBE_INT, .values = (const int64_t[]){100, 200, 400, 800}},
};

static int set_up(void **state)
{
    (void)state;
    cube_model *model;
    (void)snprintf(root, sizeof root, "/tmp/test_api.XXXXXX");
    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root), 0);
    MUST(cube_store_open("shop", NULL, &store, &failure));
    MUST(cube_model_parse(MODEL, NULL, &model, &failure));
    MUST(cube_store_create_cube(store, model, false, &failure));
    cube_model_free(model);
    return 0;
}

static void free_tables(void)
{
    cube_tables_free(tables);
    tables = NULL;
}

static void close_store(void)
{
    cube_store_close(store);
    store = NULL;
}

static int tear_down(void **state)
{
    (void)state;
    free_tables();
    close_store();
    return chdir("/") || try_remove_tree(root);
}

static void new_tables(void)
{
    free_tables();
    MUST(cube_tables_create(&tables, &failure));
}

static cube_job *create_job(const cube_column *orders)
{
    cube_job *job;
    new_tables();
    MUST(cube_tables_add_columns(tables, "orders", orders, COUNT_OF(first_orders), ORDER_COUNT, &failure));
    MUST(cube_job_create_build(store, "sales", tables, &job, &failure));
    return job;
}

static void build(const cube_column *orders)
{
    cube_job *job = create_job(orders);
    MUST(cube_job_run(job, NULL, NULL, &failure));
    cube_job_free(job);
}

/* The only cell of a result, which it frees. NULL reads as -1. */
static int64_t take_integer(cube_result *result)
{
    assert_int_equal(cube_result_row_count(result), 1);
    cube_value value = cube_result_value(result, 0, 0);
    cube_result_free(result);
    return value.type == CUBE_NULL ? -1 : value.integer;
}

static int64_t total(void)
{
    cube_result *result;
    MUST(cube_store_query(store, TOTAL, NULL, &result, &failure));
    return take_integer(result);
}

static size_t count_segment_files(void)
{
    glob_t files;
    size_t count = glob("shop/*.segment", 0, NULL, &files) == 0 ? files.gl_pathc : 0;
    globfree(&files);
    return count;
}

static void assert_last_job_state(const char *state)
{
    cube_result *jobs;
    char written[64];
    MUST(cube_store_list_jobs(store, "sales", &jobs, &failure));
    assert_string_equal(cube_result_column_name(jobs, 2), "state");
    cube_value value = cube_result_value(jobs, cube_result_row_count(jobs) - 1, 2);
    cube_value_format(&value, written, sizeof written);
    cube_result_free(jobs);
    assert_string_equal(written, state);
}

/* Statements */

static cube_result *run_for_shop(cube_statement *statement, const char *shop)
{
    cube_value parameter = {.type = CUBE_TEXT, .text = shop, .length = strlen(shop)};
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.parameters = &parameter;
    options.parameter_count = 1;
    cube_result *result;
    MUST(cube_statement_run(statement, &options, &result, &failure));
    assert_int_equal(cube_result_plan(result).rows_read, 0);
    return result;
}

static void a_statement_follows_a_rebuild(void **state)
{
    (void)state;
    char sql[] = "SELECT sum(price) FROM sales WHERE shop = ?";
    cube_statement *statement;
    MUST(cube_statement_prepare(store, sql, &statement, &failure));
    memset(sql, ' ', sizeof sql - 1);
    assert_int_equal(cube_statement_parameter_count(statement), 1);

    build(first_orders);
    assert_int_equal(take_integer(run_for_shop(statement, "north")), 3);
    assert_int_equal(take_integer(run_for_shop(statement, "east")), -1);
    cube_result *earlier = run_for_shop(statement, "south");

    build(second_orders);
    assert_int_equal(take_integer(run_for_shop(statement, "north")), 600);
    assert_int_equal(take_integer(run_for_shop(statement, "east")), 900);
    assert_int_equal(take_integer(run_for_shop(statement, "south")), -1);
    cube_statement_free(statement);
    close_store();
    assert_int_equal(take_integer(earlier), 12);
}

static void each_run_binds_its_own_parameters(void **state)
{
    (void)state;
    cube_statement *statement;
    cube_result *result;
    build(first_orders);
    FAILS(cube_statement_prepare(store, "SELECT (", &statement, &failure), CUBE_ERROR_QUERY, "");
    assert_null(statement);
    MUST(cube_statement_prepare(store, "SELECT sum(price) FROM sales WHERE price > ?", &statement, &failure));
    FAILS(cube_statement_run(statement, NULL, &result, &failure), CUBE_ERROR_QUERY, "1 parameter");
    assert_null(result);

    const struct {
        cube_value least;
        int64_t sum;
    } runs[] = {
        {{.type = CUBE_INT, .integer = 1}, 14},
        {{.type = CUBE_DECIMAL, .integer = 399, .scale = 2}, 12},
        {{.type = CUBE_NULL}, -1},
        {{.type = CUBE_FLOAT, .real = 4.5}, 8},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
        options.parameters = &runs[i].least;
        options.parameter_count = 1;
        MUST(cube_statement_run(statement, &options, &result, &failure));
        assert_int_equal(take_integer(result), runs[i].sum);
    }
    cube_statement_free(statement);
}

/* Column streams */

/* The integers from 0 up, in chunks that are slices of one buffer. */
typedef struct producer {
    const int64_t *chunks; /* their lengths, and then -1 */
    volatile bool *raised; /* if given, it is set as a chunk is taken */
    int64_t offset;
    int unreleased; /* of the stream and its chunks */
    const void *buffers[2];
} producer;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_chunk(struct ArrowArray *chunk)
{
    ((producer *)chunk->private_data)->unreleased--;
    chunk->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    ((producer *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    (void)stream;
    *schema = (struct ArrowSchema){.format = "l", .name = "", .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *chunk)
{
    producer *own = stream->private_data;
    *chunk = (struct ArrowArray){0};
    if (*own->chunks < 0)
        return 0;
    *chunk = (struct ArrowArray){.length = *own->chunks++,
                                 .offset = own->offset,
                                 .n_buffers = 2,
                                 .buffers = own->buffers,
                                 .release = release_chunk,
                                 .private_data = own};
    own->offset += chunk->length;
    own->unreleased++;
    if (own->raised)
        *own->raised = true;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

#define CHUNKS(...) ((const int64_t[]){__VA_ARGS__, -1})

/* Makes the table t(a, b). */
static void add_streams(producer columns[2])
{
    static int64_t integers[4096];
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        integers[i] = (int64_t)i;
    struct ArrowArrayStream streams[2];
    for (size_t i = 0; i < 2; i++) {
        columns[i].buffers[1] = integers;
        columns[i].unreleased = 1;
        streams[i] =
            (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, &columns[i]};
    }
    new_tables();
    MUST(cube_tables_add_column_streams(tables, "t", CUBE_NAMES("a", "b"),
                                        (struct ArrowArrayStream *[]){&streams[0], &streams[1]}, 2,
                                        &failure));
    assert_null(streams[0].release);
    assert_null(streams[1].release);
}

static void assert_all_released(const producer columns[2])
{
    free_tables();
    assert_int_equal(columns[0].unreleased, 0);
    assert_int_equal(columns[1].unreleased, 0);
}

static void chunks_need_not_line_up(void **state)
{
    (void)state;
    producer columns[] = {{.chunks = CHUNKS(1, 0, 1500, 7, 1492)},
                          {.chunks = CHUNKS(0, 1024, 1024, 952, 0), .offset = 100}};
    cube_result *result;
    cube_result *again;
    add_streams(columns);
    MUST(cube_tables_query(tables, "SELECT a, b FROM t ORDER BY a", NULL, NULL, &result, &failure));
    FAILS(cube_tables_query(tables, "SELECT a FROM t", NULL, NULL, &again, &failure), CUBE_ERROR_SOURCE,
          "only once");
    assert_all_released(columns);
    assert_int_equal(cube_result_row_count(result), 3000);
    for (size_t row = 0; row < 3000; row++) {
        assert_int_equal(cube_result_value(result, row, 0).integer, row);
        assert_int_equal(cube_result_value(result, row, 1).integer, row + 100);
    }
    cube_result_free(result);
}

static void columns_of_unequal_length_are_refused(void **state)
{
    (void)state;
    const int64_t *lengths[][2] = {
        {CHUNKS(3, 4), CHUNKS(8)}, {CHUNKS(5, 1), CHUNKS(5)}, {CHUNKS(0), CHUNKS(1)}};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        producer columns[] = {{.chunks = lengths[i][0]}, {.chunks = lengths[i][1]}};
        cube_result *result;
        add_streams(columns);
        FAILS(cube_tables_query(tables, "SELECT sum(a + b) FROM t", NULL, NULL, &result, &failure),
              CUBE_ERROR_SOURCE, "different numbers of rows");
        assert_null(result);
        assert_all_released(columns);
    }
}

/* Cancelling queries */

static void a_raised_flag_stops_a_query(void **state)
{
    (void)state;
    volatile bool cancelled = true;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.cancelled = &cancelled;
    cube_result *result;
    build(first_orders);
    for (int rows_only = 0; rows_only < 2; rows_only++) {
        options.rows_only = rows_only;
        cancelled = true;
        FAILS(cube_store_query(store, TOTAL, &options, &result, &failure), CUBE_CANCELLED, "");
        assert_null(result);
        cancelled = false;
        MUST(cube_store_query(store, TOTAL, &options, &result, &failure));
        assert_int_equal(take_integer(result), FIRST_TOTAL);
    }
}

static void a_flag_raised_midway_stops_a_query(void **state)
{
    (void)state;
    volatile bool cancelled = false;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.cancelled = &cancelled;
    producer columns[] = {{.chunks = CHUNKS(10, 10, 10), .raised = &cancelled}, {.chunks = CHUNKS(30)}};
    cube_result *result;
    add_streams(columns);
    FAILS(cube_tables_query(tables, "SELECT sum(a + b) FROM t", NULL, &options, &result, &failure),
          CUBE_CANCELLED, "");
    assert_null(result);
    assert_int_equal(columns[0].offset, 10);
    assert_all_released(columns);
}

/* Jobs */

static void queries_see_the_old_cube_until_the_last_step(void **state)
{
    (void)state;
    build(first_orders);
    cube_job *job = create_job(second_orders);
    cube_job *rival;
    assert_int_equal(cube_job_create_build(store, "sales", tables, &rival, NULL), CUBE_ERROR_STORE);
    assert_null(rival);
    cube_progress progress = {0};
    while (!progress.done) {
        cube_progress before = progress;
        assert_int_equal(total(), FIRST_TOTAL);
        assert_last_job_state(progress.step ? "running" : "pending");
        MUST(cube_job_step(job, &progress, &failure));
        assert_non_null(progress.step);
        assert_true(progress.fraction >= before.fraction && progress.rows >= before.rows);
        assert_int_equal(progress.fraction == 1, progress.done);
    }
    assert_int_equal(progress.rows, ORDER_COUNT);
    cube_job_cancel(job);
    MUST(cube_job_step(job, &progress, &failure));
    assert_true(progress.done);
    cube_job_free(job);
    assert_int_equal(total(), SECOND_TOTAL);
    assert_last_job_state("done");
    assert_int_equal(count_segment_files(), 1);
}

static void assert_discarded(void)
{
    assert_int_equal(total(), FIRST_TOTAL);
    assert_last_job_state("discarded");
    assert_int_equal(count_segment_files(), 1);
}

/* Ends a rebuild after no step, one step, and so on, until one commits. */
static void end_after_each_step(void (*end)(cube_job *job))
{
    build(first_orders);
    cube_progress progress = {0};
    size_t most_files = 0;
    for (size_t steps = 0; !progress.done; steps++) {
        cube_job *job = create_job(second_orders);
        for (size_t i = 0; i < steps; i++)
            MUST(cube_job_step(job, &progress, &failure));
        if (count_segment_files() > most_files)
            most_files = count_segment_files();
        (progress.done ? cube_job_free : end)(job);
    }
    assert_int_equal(most_files, 2);
    assert_int_equal(total(), SECOND_TOTAL);
}

static void cancel_job(cube_job *job)
{
    cube_progress progress;
    cube_job_cancel(job);
    for (int repeat = 0; repeat < 2; repeat++) {
        FAILS(cube_job_step(job, &progress, &failure), CUBE_CANCELLED, "");
        assert_false(progress.done);
        assert_discarded();
    }
    cube_job_free(job);
}

static void a_job_can_be_cancelled_after_any_step(void **state)
{
    (void)state;
    end_after_each_step(cancel_job);
}

static void abandon_job(cube_job *job)
{
    cube_job_free(job);
    assert_discarded();
}

static void a_job_can_be_freed_after_any_step(void **state)
{
    (void)state;
    end_after_each_step(abandon_job);
}

static bool stop_once_rows_are_read(void *context, const cube_progress *progress)
{
    *(cube_progress *)context = *progress;
    return progress->rows == 0;
}

static void the_callback_can_cancel_a_job(void **state)
{
    (void)state;
    build(first_orders);
    cube_progress last = {0};
    cube_job *job = create_job(second_orders);
    FAILS(cube_job_run(job, stop_once_rows_are_read, &last, &failure), CUBE_CANCELLED, "");
    assert_int_equal(last.rows, ORDER_COUNT);
    cube_job_free(job);
    assert_discarded();
}

/* Damage */

typedef struct segment_file {
    char path[128];
    off_t size;
} segment_file;

/* Builds the cube, and leaves the store closed. */
static segment_file build_segment(void)
{
    segment_file file;
    glob_t files;
    struct stat status;
    build(first_orders);
    close_store();
    assert_int_equal(glob("shop/*.segment", 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    (void)snprintf(file.path, sizeof file.path, "%s", files.gl_pathv[0]);
    globfree(&files);
    assert_int_equal(stat(file.path, &status), 0);
    assert_int_equal(chmod(file.path, 0644), 0);
    file.size = status.st_size;
    return file;
}

static void flip_byte(const segment_file *file, off_t offset)
{
    unsigned char byte = 0;
    int descriptor = open(file->path, O_RDWR | O_CLOEXEC);
    assert_int_equal(pread(descriptor, &byte, 1, offset), 1);
    byte ^= 0xff;
    assert_int_equal(pwrite(descriptor, &byte, 1, offset), 1);
    assert_int_equal(close(descriptor), 0);
}

/* Asks the rows and the cuboid through a new handle. Each gives the right answer or names the file, and the
 * check finds whatever they do. Returns how many of the two failed. */
static int count_failed_queries(const segment_file *file)
{
    int failed = 0;
    MUST(cube_store_open("shop", NULL, &store, &failure));
    for (int rows_only = 0; rows_only < 2; rows_only++) {
        cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
        options.rows_only = rows_only;
        cube_result *result;
        cube_status status = cube_store_query(store, "SELECT sum(price) FROM sales WHERE shop = 'south'",
                                              &options, &result, &failure);
        if (status == CUBE_OK) {
            assert_int_equal(take_integer(result), 12);
            continue;
        }
        FAILS(status, CUBE_ERROR_STORE, file->path);
        assert_null(result);
        failed++;
    }
    if (failed)
        FAILS(cube_store_check(store, &failure), CUBE_ERROR_STORE, file->path);
    close_store();
    return failed;
}

static void a_flipped_byte_is_an_error_and_never_a_wrong_answer(void **state)
{
    (void)state;
    segment_file file = build_segment();
    size_t outcomes[3] = {0};
    /* The step reaches every word of the file, and every place in a word. */
    for (off_t offset = 0; offset < file.size; offset += 7) {
        flip_byte(&file, offset);
        outcomes[count_failed_queries(&file)]++;
        flip_byte(&file, offset);
    }
    assert_true(outcomes[1] > 0); /* in a block or a list */
    assert_true(outcomes[2] > 0); /* in the header, the directory or the trailer */
    assert_int_equal(count_failed_queries(&file), 0);
}

static void the_check_finds_damage_in_what_a_query_has_verified(void **state)
{
    (void)state;
    segment_file file = build_segment();
    MUST(cube_store_open("shop", NULL, &store, &failure));
    assert_int_equal(total(), FIRST_TOTAL);
    MUST(cube_store_check(store, &failure));
    flip_byte(&file, file.size - 1);
    FAILS(cube_store_check(store, &failure), CUBE_ERROR_STORE, file.path);
}

static void a_truncated_file_is_an_error_until_a_rebuild(void **state)
{
    (void)state;
    segment_file file = build_segment();
    const off_t sizes[] = {file.size - 1, file.size - 8, file.size / 16 * 8, 64, 1, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(file.path, sizes[i]), 0);
        assert_int_equal(count_failed_queries(&file), 2);
    }
    MUST(cube_store_open("shop", NULL, &store, &failure));
    build(second_orders);
    assert_int_equal(total(), SECOND_TOTAL);
    MUST(cube_store_check(store, &failure));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_statement_follows_a_rebuild),
        TEST(each_run_binds_its_own_parameters),
        TEST(chunks_need_not_line_up),
        TEST(columns_of_unequal_length_are_refused),
        TEST(a_raised_flag_stops_a_query),
        TEST(a_flag_raised_midway_stops_a_query),
        TEST(queries_see_the_old_cube_until_the_last_step),
        TEST(a_job_can_be_cancelled_after_any_step),
        TEST(a_job_can_be_freed_after_any_step),
        TEST(the_callback_can_cancel_a_job),
        TEST(a_flipped_byte_is_an_error_and_never_a_wrong_answer),
        TEST(the_check_finds_damage_in_what_a_query_has_verified),
        TEST(a_truncated_file_is_an_error_until_a_rebuild),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
