/* Readers beside a writer, with the result cache on. Each answer is that of one commit, and of none older
 * than the last that had returned when the query began. The "thread" preset runs this under ThreadSanitizer.
 */
#include "calls.h"
#include "support.h"
#include "view.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* clang-format off */
static const call HISTORY[] = {
    {CALL_CREATE, "first.csv", "products.csv", .text = KEYED_MODEL},
    {CALL_APPEND, .orders = "late.csv"},
    {CALL_APPEND, "later.csv", .products = "rebranded.csv"},
    {CALL_ADJUST, .orders = "amounts.csv"},
    {CALL_APPEND, "latest.csv", .materialises = true},
    {CALL_UPDATE, .orders = "grown.csv"},
    {CALL_DELETE, .text = "orders.id = 3"},
    {.kind = CALL_VACUUM},
    {CALL_RELOAD, .products = "products.csv"},
    {.kind = CALL_CLONE},
    {CALL_APPEND, .orders = "changed.csv"},
    {.kind = CALL_MERGE},
    {CALL_REFRESH, "second.csv", .text = "2020-01-01", .end = "2020-02-01"},
    {.kind = CALL_DISABLE},
    {.kind = CALL_ENABLE},
    {.kind = CALL_PURGE},
    {CALL_BUILD, "second.csv", .products = "rebranded.csv"},
    {.kind = CALL_DROP},
};
/* clang-format on */

enum {
    STEPS = COUNT_OF(HISTORY),
    READERS = 4
};

static view expected[STEPS];
static atomic_size_t last_step; /* that has returned */
static atomic_size_t queries;
static atomic_bool is_over;

typedef struct reader {
    pthread_t thread;
    cube_store *store;
    void (*read)(struct reader *reader, size_t first_step);
    size_t rounds;
} reader;

static void expect_recent(const view_text *seen, view_part part, size_t first_step)
{
    size_t end = MIN(last_step + 2, STEPS);
    for (size_t step = first_step; step < end; step++) {
        const view_text *then = &expected[step].parts[part];
        if (strcmp(seen->text, then->text) == 0 && strcmp(seen->error.message, then->error.message) == 0)
            return;
    }
    (void)fprintf(stderr, "after step %zu:\n%s%s\n", first_step, seen->text, seen->error.message);
    require(false, "an answer is stale or belongs to no commit");
}

static void ask(reader *reader, size_t first_step)
{
    view_text seen;
    view_part part = (view_part)(reader->rounds / 2 % VIEW_JOBS);
    view_take_part(reader->store, part, 0, &seen);
    expect_recent(&seen, part, first_step);
}

static void check_and_back_up(reader *reader, size_t first_step)
{
    cube_error error;
    cube_store *copy;
    view_text seen;
    view_take_part(reader->store, VIEW_JOBS, 0, &seen);
    require(!strstr(seen.text, "failed"), "a job that is running is listed as failed");
    require(cube_store_check(reader->store, &error) == CUBE_OK, error.message);
    require(cube_store_backup(reader->store, COPY_PATH, &error) == CUBE_OK, error.message);
    require(cube_store_open(COPY_PATH, NULL, &copy, &error) == CUBE_OK, error.message);
    require(cube_store_check(copy, &error) == CUBE_OK, error.message);
    view_take_part(copy, VIEW_ROWS, 0, &seen);
    cube_store_close(copy);
    remove_tree(COPY_PATH);
    expect_recent(&seen, VIEW_ROWS, first_step);
}

static void *read_until_over(void *context)
{
    for (reader *reader = context; !is_over; reader->rounds++, queries++) {
        reader->read(reader, last_step);
        (void)sched_yield();
    }
    return NULL;
}

static cube_options options_for(bool read_only)
{
    cube_options options = CUBE_OPTIONS_INIT;
    options.threads = 2;
    options.read_only = read_only;
    return options;
}

static void make_step(size_t step, cube_store **store)
{
    cube_options options = options_for(false);
    cube_error error;
    require(call_make(&HISTORY[step], &options, store, &error) == CUBE_OK, error.message);
    last_step = step;
}

static void learn_states(void)
{
    cube_store *store = NULL;
    for (size_t step = 0; step < STEPS; step++) {
        make_step(step, &store);
        view_take(store, 0, &expected[step]);
    }
    cube_store_close(store);
    remove_tree(STORE_PATH);
}

/* The writer waits for some queries after each step, so that the cache has answers to go stale. */
static void run_history(void)
{
    cube_options options = options_for(true);
    cube_error error;
    cube_store *store = NULL;
    cube_store *other;
    make_step(0, &store);
    MUST(cube_store_open(STORE_PATH, &options, &other, &error), error);
    reader readers[READERS] = {{.store = store, .read = ask},
                               {.store = store, .read = ask},
                               {.store = other, .read = ask},
                               {.store = store, .read = check_and_back_up}};
    is_over = false;
    for (size_t i = 0; i < READERS; i++)
        require(pthread_create(&readers[i].thread, NULL, read_until_over, &readers[i]) == 0, "no thread");
    for (size_t step = 1; step < STEPS; step++) {
        make_step(step, &store);
        for (size_t enough = queries + 4 * VIEW_PARTS; queries < enough;)
            (void)sched_yield();
    }
    is_over = true;
    for (size_t i = 0; i < READERS; i++)
        require(pthread_join(readers[i].thread, NULL) == 0, "cannot join a thread");
    cube_store_close(other);
    cube_store_close(store);
    remove_tree(STORE_PATH);
}

static void readers_see_whole_and_recent_commits(void **state)
{
    (void)state;
    workplace_enter();
    sources_write();
    require(mkdir(DISK_PATH, 0777) == 0, "cannot make a directory");
    learn_states();
    for (int i = 0; i < (is_exhaustive() ? 100 : 4); i++)
        run_history();
    print_message("%zu reads\n", (size_t)queries);
    workplace_leave();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(readers_see_whole_and_recent_commits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
