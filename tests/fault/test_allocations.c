/* Fails the Nth allocation of each call and of some queries: once, and from then on. */
#include "allocator.h"
#include "trial.h"

#include <string.h>

enum {
    SHARE_OF_KNOWN_PATHS = 200
};

/* A failed mmap is blamed on its file, in the system's words. */
static void expect_memory_error(cube_status status, const cube_error *error)
{
    EXPECT(status == CUBE_OK || (status == CUBE_ERROR_MEMORY && strstr(error->message, "memory")) ||
               strstr(error->message, "Cannot allocate memory"),
           "the error has status %d: %s", status, error->message);
}

/* Most allocations are reached by the same calls as an earlier one, and only the long sweep fails them all.
 */
static bool is_tried(size_t number, bool lasting)
{
    if (allocator_is_novel(number))
        return is_chosen(2 * number + lasting, lasting ? 4 : 1);
    return is_chosen(2 * number + lasting, SHARE_OF_KNOWN_PATHS);
}

static void fail_allocation(size_t number, size_t count, bool lasting)
{
    set_circumstances("allocation %zu of %zu fails%s", number, count, lasting ? ", and each after it" : "");
    allocator_fail(number, lasting);
}

static void try_call(trial *trial, size_t number, size_t count, bool lasting)
{
    cube_error error;
    trial_rewind(trial);
    trial_warm_up(trial);
    fail_allocation(number, count, lasting);
    cube_status status = trial_call(trial, &error);
    allocator_stop();
    expect_memory_error(status, &error);
    trial_recover(trial, status == CUBE_OK, draw(4));
}

static void calls(void **state)
{
    trial *trial = *state;
    cube_error error;
    trial_rewind(trial);
    trial_warm_up(trial);
    allocator_survey();
    cube_status status = trial_call(trial, &error);
    size_t count = allocator_stop();
    MUST(status, error);
    size_t tried = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        if (is_tried(i / 2, i % 2)) {
            try_call(trial, i / 2, count, i % 2);
            tried++;
        }
    }
    print_message("%zu allocations, %zu trials\n", count, tried);
}

/* These two stand for calls that give a result as a query does. */
static const char PICTURE[] = "a picture";
static const char HISTORY[] = "the history of nobody";

static const char *const QUERIES[] = {
    PICTURE,
    HISTORY,
    "EXPLAIN SELECT year(day), min(units * price) FROM sales WHERE shop > 'a' GROUP BY 1",
    "SELECT brand, sum(units), count(DISTINCT product_id) FROM sales GROUP BY brand ORDER BY 1",
    "SELECT shop, max(price), avg(units) FROM sales WHERE day >= DATE '2020-01-06' GROUP BY ALL ORDER BY 1",
    ("SELECT o.id, upper(p.brand) || shop FROM orders o JOIN product p ON o.product_id = p.id"
     " WHERE shop LIKE '%th' OR units IN (8, 1024) ORDER BY price DESC LIMIT 3"),
    ("SELECT id, sum(units) OVER (PARTITION BY shop ORDER BY id), rank() OVER (ORDER BY price)"
     " FROM sales ORDER BY 1"),
    ("SELECT shop, brand, median(units), stddev(price) FROM sales"
     " GROUP BY ROLLUP (shop, brand) ORDER BY 1, 2, 3"),
    ("WITH dear AS (SELECT * FROM orders WHERE price > (SELECT avg(price) FROM orders))"
     " SELECT p.id FROM product p LEFT JOIN dear d ON d.product_id = p.id UNION SELECT 7 ORDER BY 1"),
    "SELECT count(*), mode(a.shop || 's') FROM orders a JOIN orders b ON a.id BETWEEN b.id - 1 AND b.id",
    "SELECT DISTINCT date_trunc('month', day), CASE WHEN price > 3 THEN 'dear' END FROM sales ORDER BY 1, 2",
};

typedef struct question {
    const char *sql;
    bool is_prepared;
} question;

static cube_status run_query(cube_store *store, question question, cube_result **result, cube_error *error)
{
    if (question.sql == PICTURE)
        return cube_store_describe(store, "sales", "star", result, error);
    if (question.sql == HISTORY)
        return cube_store_list_history(store, "sales", &(cube_history_filter){1, .user = "nobody"}, result,
                                       error);
    if (!question.is_prepared)
        return cube_store_query(store, question.sql, NULL, result, error);
    cube_statement *statement;
    TRY(cube_statement_prepare(store, question.sql, &statement, error));
    cube_status status = cube_statement_run(statement, NULL, result, error);
    cube_statement_free(statement);
    return status;
}

static cube_status ask(cube_store *store, question question, view_text *seen)
{
    cube_result *result;
    struct ArrowArrayStream stream;
    TRY(run_query(store, question, &result, &seen->error));
    view_format(result, seen);
    cube_status status = cube_result_export(result, &stream, &seen->error);
    if (status == CUBE_OK)
        stream.release(&stream);
    cube_result_free(result);
    return status;
}

/* A store's first query also fills its caches, and a failure must leave nothing half made in them. */
static void try_query(trial *trial, question question, const char *expected, size_t number, bool lasting)
{
    view_text seen;
    trial_open(trial);
    set_circumstances("allocation %zu fails%s in %.100s", number, lasting ? ", and each after it," : "",
                      question.sql);
    allocator_fail(number, lasting);
    cube_status status = ask(trial->store, question, &seen);
    allocator_stop();
    expect_memory_error(status, &seen.error);
    EXPECT(status != CUBE_OK || strcmp(seen.text, expected) == 0, "a wrong answer:\n%s", seen.text);
    MUST(ask(trial->store, question, &seen), seen.error);
    EXPECT(strcmp(seen.text, expected) == 0, "a wrong answer the next time:\n%s", seen.text);
    trial_close(trial);
}

static void queries(void **state)
{
    trial *trial = *state;
    size_t total = 0;
    size_t tried = 0;
    for (size_t query = 0; query < COUNT_OF(QUERIES); query++) {
        question question = {QUERIES[query], query % 2};
        view_text expected;
        trial_open(trial);
        allocator_survey();
        cube_status status = ask(trial->store, question, &expected);
        size_t count = allocator_stop();
        trial_close(trial);
        MUST(status, expected.error);
        for (size_t i = 0; i < 2 * count; i++) {
            if (is_tried(i / 2, i % 2)) {
                try_query(trial, question, expected.text, i / 2, i % 2);
                tried++;
            }
        }
        total += count;
    }
    print_message("%zu allocations, %zu trials\n", total, tried);
}

int main(int argc, char **argv)
{
    allocator_install();
    static const trial_test tests[] = {
        {"calls", calls, NULL}, {"queries", queries, "append_by_key"}, {"queries", queries, "build"}};
    return trial_run_tests(argc, argv, tests, COUNT_OF(tests));
}
