#include "catalog/catalog.h"
#include "catalog/directory.h"
#include "catalog/transaction.h"
#include "catalog/writer.h"
#include "remove_tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SALES = 1, /* the id of a store's first cube */
    STOCK = 2,
    NOBODY = 65534
};

/* Each test runs in a fresh working directory, with an open store "shop" that has the unbuilt cube "sales".
 */
static char root[64];
static catalog *store;
static arena memory;
static cube_error failure;
static uint64_t stamp;

#define MUST(call) assert_string_equal((call) == CUBE_OK ? "" : failure.message, "")
#define REFUSED(call, words)                                           \
    do {                                                               \
        assert_int_equal(call, CUBE_ERROR_STORE);                      \
        if (!strstr(failure.message, words))                           \
            fail_msg("\"%s\" lacks \"%s\"", failure.message, (words)); \
    } while (0)

/* For children and threads, where cmocka's assertions cannot unwind. */
static void require(bool condition)
{
    if (!condition)
        abort();
}

/* SQLite's files, with a hook that runs in place of each sync of the log. */
static int (*on_log_sync)(void);
static sqlite3_vfs *real_files;
static sqlite3_vfs hooked_files;
static sqlite3_io_methods hooked_log;
static pthread_mutex_t hooking = PTHREAD_MUTEX_INITIALIZER;

static int sync_hooked(sqlite3_file *file, int flags)
{
    (void)file;
    (void)flags;
    return on_log_sync ? on_log_sync() : SQLITE_OK;
}

static int open_hooked(sqlite3_vfs *files, const char *name, sqlite3_file *file, int flags, int *opened_as)
{
    (void)files;
    int code = real_files->xOpen(real_files, name, file, flags, opened_as);
    if (code != SQLITE_OK || !(flags & SQLITE_OPEN_WAL))
        return code;
    pthread_mutex_lock(&hooking);
    if (!hooked_log.xSync) {
        hooked_log = *file->pMethods;
        hooked_log.xSync = sync_hooked;
    }
    pthread_mutex_unlock(&hooking);
    file->pMethods = &hooked_log;
    return code;
}

static catalog *open_store(const char *path, bool read_only)
{
    catalog *opened;
    MUST(catalog_open(path, read_only, &opened, &failure));
    return opened;
}

static void close_store(void)
{
    catalog_close(store);
    store = NULL;
}

static int set_up(void **state)
{
    (void)state;
    (void)snprintf(root, sizeof root, "/tmp/cube-catalog-XXXXXX");
    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root), 0);
    store = open_store("shop", false);
    MUST(catalog_create_cube(store, "sales", "{}", CREATE_UNLESS_BUILT, &failure));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    on_log_sync = NULL;
    close_store();
    arena_free(&memory);
    return chdir("/") || try_remove_tree(root);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static size_t count_segments(void)
{
    const char **names;
    size_t count;
    size_t segments = 0;
    MUST(store_directory_list("shop", &memory, &names, &count, &failure));
    for (size_t i = 0; i < count; i++)
        segments += strstr(names[i], ".segment") != NULL;
    return segments;
}

static cube_status try_to_begin(catalog *handle, int64_t cube, catalog_writer **writer, cube_error *error)
{
    return catalog_writer_begin(handle, &(catalog_job){.cube = cube, .kind = "build", .request = "{}"},
                                writer, error);
}

static catalog_writer *begin(catalog *handle, int64_t cube)
{
    catalog_writer *writer;
    cube_error error;
    require(try_to_begin(handle, cube, &writer, &error) == CUBE_OK);
    return writer;
}

static const char *new_file(catalog_writer *writer)
{
    const char *path = catalog_writer_new_path(writer);
    require(path && !exists(path));
    write_file(path, "rows");
    return path;
}

static cube_status commit_rows(catalog_writer *writer, uint64_t rows, cube_error *error)
{
    catalog_file file = {.path = new_file(writer), .rows = rows, .bytes = 4};
    return catalog_writer_commit(
        writer,
        &(catalog_commit){.schema = "[]", &file, .file_count = 1, .rows = rows, .summary = "{\"a\":1}"},
        error);
}

static void build(catalog *handle, int64_t cube, uint64_t rows)
{
    catalog_writer *writer = begin(handle, cube);
    cube_error error;
    require(commit_rows(writer, rows, &error) == CUBE_OK);
    catalog_writer_end(writer, NULL, NULL);
}

static catalog_cube *read_cubes(catalog *handle, size_t expected)
{
    catalog_cube *cubes;
    size_t count;
    MUST(catalog_read(handle, &memory, &cubes, &count, &stamp, &failure));
    assert_int_equal(count, expected);
    return cubes;
}

/* The rows of the only cube, whose file must be there. */
static uint64_t read_rows(catalog *handle)
{
    const catalog_cube *cube = read_cubes(handle, 1);
    assert_int_equal(cube->file_count, 1);
    assert_true(exists(cube->files[0].path));
    return cube->files[0].rows;
}

static catalog_job *read_jobs(size_t expected)
{
    catalog_job *jobs;
    size_t count;
    MUST(catalog_read_jobs(store, SALES, &memory, &jobs, &count, &failure));
    assert_int_equal(count, expected);
    return jobs;
}

static pid_t start_child(void (*work)(void))
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        (void)signal(SIGABRT, SIG_DFL);
        close_store();
        work();
        _exit(0);
    }
    return child;
}

/* The signal that ended the child, or 0. */
static int await_child(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    assert_int_equal(WEXITSTATUS(status), 0);
    return 0;
}

static void open_in_child(const char *path, bool read_only)
{
    if (catalog_open(path, read_only, &store, &failure) != CUBE_OK) {
        (void)fprintf(stderr, "%s\n", failure.message);
        abort();
    }
}

static void tamper(const char *sql)
{
    close_store();
    sqlite3 *handle;
    assert_int_equal(sqlite3_open("shop/catalog.db", &handle), SQLITE_OK);
    assert_int_equal(sqlite3_exec(handle, sql, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_close(handle), SQLITE_OK);
}

static void change_catalog(const char *sql)
{
    tamper(sql);
    store = open_store("shop", false);
}

static void files_come_back_in_order(void **state)
{
    (void)state;
    catalog_writer *writer = begin(store, SALES);
    catalog_file files[] = {{new_file(writer), NULL, false, 0, 0, 1, .bytes = 10},
                            {new_file(writer), NULL, true, 5, 9, 2, .bytes = 20},
                            {new_file(writer), "product", false, 0, 0, 3, .bytes = 30},
                            {new_file(writer), NULL, true, -7, 5, 4, .bytes = 40}};
    MUST(catalog_writer_commit(writer, &(catalog_commit){.schema = "[1]", files, .file_count = 4}, &failure));
    const catalog_cube *cube = read_cubes(store, 1);
    assert_string_equal(cube->schema, "[1]");
    assert_int_equal(cube->file_count, 4);
    const size_t order[] = {2, 3, 1, 0};
    for (size_t i = 0; i < 4; i++) {
        assert_string_equal(cube->files[i].path, files[order[i]].path);
        assert_int_equal(cube->files[i].has_range, files[order[i]].has_range);
        assert_int_equal(cube->files[i].start, files[order[i]].start);
        assert_int_equal(cube->files[i].end, files[order[i]].end);
        assert_int_equal(cube->files[i].bytes, files[order[i]].bytes);
    }
    assert_string_equal(cube->files[0].table, "product");
    catalog_writer_end(writer, NULL, NULL);
    MUST(catalog_check(store, &failure));
}

static void a_name_is_taken_once_its_cube_is_built(void **state)
{
    (void)state;
    MUST(catalog_create_cube(store, "Sales", "{2}", CREATE_UNLESS_BUILT, &failure));
    assert_string_equal(read_cubes(store, 1)->model, "{2}");
    catalog_writer *writer = begin(store, SALES);
    REFUSED(catalog_create_cube(store, "sales", "{3}", CREATE_OR_KEEP, &failure), "busy");
    MUST(commit_rows(writer, 1, &failure));
    catalog_writer_end(writer, NULL, NULL);
    REFUSED(catalog_create_cube(store, "SALES", "{2}", CREATE_UNLESS_BUILT, &failure), "exist_ok");
    REFUSED(catalog_create_cube(store, "sales", "{3}", CREATE_OR_KEEP, &failure), "different model");
    read_cubes(store, 1);
    MUST(catalog_create_cube(store, "sales", "{2}", CREATE_OR_KEEP, &failure));
    assert_true(catalog_is_current(store, stamp));
    MUST(catalog_create_cube(store, "a'b", "{}", CREATE_UNLESS_BUILT, &failure));
    assert_string_equal(read_cubes(store, 2)->name, "a'b");
}

static void only_a_commit_outdates_a_stamp(void **state)
{
    (void)state;
    catalog *reader = open_store("shop", true);
    int64_t version = read_cubes(reader, 1)->version;
    catalog_writer_end(begin(store, SALES), "no luck", NULL);
    assert_true(catalog_is_current(reader, stamp));
    build(store, SALES, 5);
    assert_false(catalog_is_current(reader, stamp));
    assert_true(read_cubes(reader, 1)->version > version);
    assert_true(catalog_is_current(reader, stamp));
    catalog_close(reader);
}

static void jobs_are_recorded_and_leave_only_committed_files(void **state)
{
    (void)state;
    build(store, SALES, 5);
    const char *endings[] = {"no luck", NULL};
    for (size_t i = 0; i < 2; i++) {
        catalog_writer *writer = begin(store, SALES);
        new_file(writer);
        assert_int_equal(read_jobs(i + 2)[i + 1].id, catalog_writer_job(writer));
        assert_string_equal(read_jobs(i + 2)[i + 1].state, "pending");
        MUST(catalog_writer_run(writer, "[2]", &failure));
        assert_string_equal(read_jobs(i + 2)[i + 1].state, "running");
        catalog_writer_end(writer, endings[i], NULL);
        assert_int_equal(count_segments(), 1);
    }
    const catalog_job *jobs = read_jobs(3);
    assert_string_equal(jobs[0].state, "done");
    assert_string_equal(jobs[0].summary, "{\"a\":1}");
    assert_int_equal(jobs[0].rows, 5);
    assert_true(jobs[0].started > 0 && jobs[0].finished > 0);
    assert_string_equal(jobs[1].state, "failed");
    assert_string_equal(jobs[1].error, "no luck");
    assert_string_equal(jobs[1].request, "[2]");
    assert_null(jobs[2].request);
    assert_string_equal(jobs[2].state, "discarded");
}

static void a_commit_sweeps_only_its_own_cube(void **state)
{
    (void)state;
    MUST(catalog_create_cube(store, "stock", "{}", CREATE_UNLESS_BUILT, &failure));
    write_file("shop/1-notes.txt", "mine");
    catalog_writer *other = begin(store, STOCK);
    catalog_file foreign = {.path = new_file(other)};
    build(store, SALES, 1);
    build(store, SALES, 2);
    assert_int_equal(count_segments(), 2);
    assert_true(exists(foreign.path) && exists("shop/1-notes.txt"));
    catalog_writer_end(other, NULL, NULL);
}

static void a_cube_has_one_writer(void **state)
{
    (void)state;
    catalog *second = open_store("shop", false);
    catalog *reader = open_store("shop", true);
    catalog_writer *writer = begin(store, SALES);
    catalog_writer *refused;
    REFUSED(try_to_begin(store, SALES, &refused, &failure), "\"sales\" is busy");
    REFUSED(try_to_begin(second, SALES, &refused, &failure), "busy");
    REFUSED(try_to_begin(second, 9, &refused, &failure), "no longer in the store");
    REFUSED(try_to_begin(reader, SALES, &refused, &failure), "read-only");
    REFUSED(catalog_create_cube(reader, "stock", "{}", CREATE_UNLESS_BUILT, &failure), "read-only");
    catalog_writer_end(writer, NULL, NULL);
    build(second, SALES, 1);
    catalog_close(second);
    catalog_close(reader);
}

static int die(void)
{
    return raise(SIGKILL);
}

static void die_while_committing(void)
{
    (void)raise(SIGSTOP);
    open_in_child("shop", false);
    catalog_writer *writer = begin(store, SALES);
    on_log_sync = die;
    (void)commit_rows(writer, 6, &failure);
}

static void a_death_in_a_commit_leaves_no_stamp_current(void **state)
{
    (void)state;
    build(store, SALES, 5);
    pid_t child = start_child(die_while_committing);
    assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
    read_rows(store); /* with a connection open, the log is not recovered */
    assert_int_equal(kill(child, SIGCONT), 0);
    assert_int_equal(await_child(child), SIGKILL);
    assert_false(catalog_is_current(store, stamp));
    assert_int_equal(read_rows(store), 5);
    assert_false(catalog_is_current(store, stamp));
    catalog_writer_end(begin(store, SALES), NULL, NULL);
    assert_int_equal(read_rows(store), 5);
    assert_true(catalog_is_current(store, stamp));
    assert_int_equal(count_segments(), 1);
}

static int syncs;

static int read_during_sync(void)
{
    syncs++;
    assert_int_equal(read_rows(store), 5);
    assert_false(catalog_is_current(store, stamp));
    assert_string_equal(read_jobs(2)[1].state, "pending");
    return SQLITE_OK;
}

static void a_job_syncs_the_log_once_and_readers_do_not_wait_for_it(void **state)
{
    (void)state;
    build(store, SALES, 5);
    on_log_sync = read_during_sync;
    build(store, SALES, 6);
    assert_int_equal(syncs, 1);
    assert_int_equal(read_rows(store), 6);
}

static void end_inherited_writer(catalog_writer *writer)
{
    catalog_writer_end(writer, NULL, NULL);
    close_store();
    _exit(0);
}

static void a_forked_child_leaves_the_job_alone(void **state)
{
    (void)state;
    catalog_writer *writer = begin(store, SALES);
    const char *path = new_file(writer);
    pid_t child = fork();
    if (child == 0)
        end_inherited_writer(writer);
    assert_int_equal(await_child(child), 0);
    assert_true(exists(path));
    assert_string_equal(read_jobs(1)->state, "pending");
    catalog_writer_end(writer, NULL, NULL);
}

static void fail_to_open(void)
{
    require(catalog_open("shop", false, &store, &failure) == CUBE_ERROR_STORE &&
            strstr(failure.message, "forked"));
}

static cube_status fork_in_transaction(database *database, void *context, cube_error *error)
{
    (void)database;
    (void)error;
    pid_t *child = context;
    if ((*child = fork()) == 0) {
        fail_to_open();
        _exit(0);
    }
    return CUBE_OK;
}

static void a_child_forked_within_a_transaction_opens_no_store(void **state)
{
    (void)state;
    pid_t child = -1;
    MUST(catalog_transact_read(store, fork_in_transaction, &child, &failure));
    assert_int_equal(await_child(child), 0);
}

static void create_store_and_cube(void)
{
    char name[32];
    (void)snprintf(name, sizeof name, "cube%d", (int)getpid());
    open_in_child("new", false);
    require(catalog_create_cube(store, name, "{}", CREATE_UNLESS_BUILT, &failure) == CUBE_OK);
    close_store();
}

static void processes_may_create_a_store_at_once(void **state)
{
    (void)state;
    pid_t children[6];
    for (size_t i = 0; i < COUNT_OF(children); i++)
        children[i] = start_child(create_store_and_cube);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        assert_int_equal(await_child(children[i]), 0);
    close_store();
    store = open_store("new", true);
    read_cubes(store, COUNT_OF(children));
}

typedef struct builder {
    pthread_t thread;
    int64_t cube;
    _Atomic uint64_t committed;
} builder;

enum {
    BUILDS = 25
};

static void *build_repeatedly(void *context)
{
    builder *self = context;
    for (uint64_t rows = 1; rows <= BUILDS; rows++) {
        build(store, self->cube, rows);
        self->committed = rows;
    }
    return NULL;
}

static void readers_beside_two_writers_are_never_stale(void **state)
{
    (void)state;
    MUST(catalog_create_cube(store, "stock", "{}", CREATE_UNLESS_BUILT, &failure));
    builder builders[] = {{.cube = SALES}, {.cube = STOCK}};
    const catalog_cube *cubes = read_cubes(store, 2);
    for (size_t i = 0; i < 2; i++)
        require(pthread_create(&builders[i].thread, NULL, build_repeatedly, &builders[i]) == 0);
    for (uint64_t known[2] = {0}; known[0] + known[1] < 2 * BUILDS;) {
        known[0] = builders[0].committed;
        known[1] = builders[1].committed;
        if (!catalog_is_current(store, stamp))
            cubes = read_cubes(store, 2);
        for (size_t i = 0; i < 2; i++)
            require(known[i] == 0 || (cubes[i].file_count == 1 && cubes[i].files[0].rows >= known[i]));
        catalog_job *jobs;
        size_t count;
        require(catalog_read_jobs(store, SALES, &memory, &jobs, &count, &failure) == CUBE_OK);
        require(count == 0 || strcmp(jobs[count - 1].state, "failed") != 0);
    }
    for (size_t i = 0; i < 2; i++)
        pthread_join(builders[i].thread, NULL);
    assert_int_equal(count_segments(), 2);
}

static void a_store_survives_moving_and_chdir(void **state)
{
    (void)state;
    build(store, SALES, 5);
    close_store();
    struct stat log;
    assert_true(stat("shop/catalog.db-wal", &log) == 0 && log.st_size == 0);
    assert_int_equal(rename("shop", "moved"), 0);
    store = open_store("moved", false);
    assert_int_equal(chdir("/"), 0);
    assert_int_equal(read_rows(store), 5);
    build(store, SALES, 6);
    assert_int_equal(read_rows(store), 6);
}

static void a_lost_counter_costs_only_speed(void **state)
{
    (void)state;
    build(store, SALES, 5);
    for (int lose = 0; lose < 2; lose++) {
        close_store();
        assert_int_equal(lose ? unlink("shop/catalog.counter") : truncate("shop/catalog.counter", 0), 0);
        store = open_store("shop", true);
        assert_int_equal(read_rows(store), 5);
        assert_false(catalog_is_current(store, stamp));
        close_store();
        store = open_store("shop", false);
        assert_int_equal(read_rows(store), 5);
        assert_true(catalog_is_current(store, stamp));
    }
}

static void read_without_rights(void)
{
    catalog_cube *cubes;
    size_t count;
    require(geteuid() != 0 || setuid(NOBODY) == 0);
    open_in_child("odd ?#%41", true);
    require(catalog_read(store, &memory, &cubes, &count, &stamp, &failure) == CUBE_OK);
    require(count == 1 && cubes->files[0].rows == 5);
}

static void a_bare_copy_opens_where_nothing_can_be_written(void **state)
{
    (void)state;
    build(store, SALES, 5);
    close_store();
    assert_int_equal(mkdir("odd ?#%41", 0700) || rename("shop/catalog.db", "odd ?#%41/catalog.db"), 0);
    assert_int_equal(chmod(".", 0755) || chmod("odd ?#%41/catalog.db", 0444) || chmod("odd ?#%41", 0555), 0);
    int ending = await_child(start_child(read_without_rights));
    assert_int_equal(chmod("odd ?#%41", 0700), 0);
    assert_int_equal(ending, 0);
}

static void what_is_not_a_store_is_refused(void **state)
{
    (void)state;
    close_store();
    REFUSED(catalog_open("absent", true, &store, &failure), "absent: cannot open the store");
    assert_false(exists("absent"));
    REFUSED(catalog_open("shop/catalog.db", false, &store, &failure), "it is a file");
    REFUSED(catalog_open(".", true, &store, &failure), "holds no catalog.db");
    REFUSED(catalog_open(".", false, &store, &failure), "holds \"shop\"");
    write_file("catalog.db", "");
    REFUSED(catalog_open(".", false, &store, &failure), "not a libcube catalog");
    write_file("catalog.db", "this is no database at all");
    REFUSED(catalog_open(".", false, &store, &failure), "damaged");
    assert_false(exists("catalog.counter"));
    tamper("PRAGMA user_version = 99");
    REFUSED(catalog_open("shop", true, &store, &failure), "upgrade libcube");
}

static void a_changed_record_is_an_error_and_loses_no_file(void **state)
{
    (void)state;
    build(store, SALES, 5);
    change_catalog("DELETE FROM files");
    catalog_cube *cubes;
    size_t count;
    REFUSED(catalog_read(store, &memory, &cubes, &count, &stamp, &failure), "damaged");
    catalog_writer *writer = begin(store, SALES);
    REFUSED(commit_rows(writer, 6, &failure), "damaged");
    catalog_writer_end(writer, failure.message, NULL);
    assert_int_equal(count_segments(), 1);
}

static void a_changed_request_cannot_be_read(void **state)
{
    (void)state;
    catalog_writer_end(begin(store, SALES), "no luck", NULL);
    assert_string_equal(read_jobs(1)->request, "{}");
    change_catalog("UPDATE jobs SET kind = 'purge'");
    assert_string_equal(read_jobs(1)->request, "");
    MUST(catalog_discard_job(store, read_jobs(1)->id, &failure));
}

static void a_memo_with_a_changed_name_is_not_taken_for_absent(void **state)
{
    (void)state;
    const catalog_memo memos[] = {{"b", "1"}, {"d", "2"}, {"f", "3"}};
    const char *value;
    catalog_writer *writer = begin(store, SALES);
    MUST(catalog_writer_commit(writer, &(catalog_commit){.schema = "[]", .memos = memos, .memo_count = 3},
                               &failure));
    MUST(catalog_writer_read_memo(writer, "d", &memory, &value, &failure));
    assert_string_equal(value, "2");
    MUST(catalog_writer_read_memo(writer, "c", &memory, &value, &failure));
    assert_null(value);
    catalog_writer_end(writer, NULL, NULL);
    const char *changes[] = {"UPDATE memos SET name = 'c' WHERE value = '2'",
                             "UPDATE memos SET name = 'e' WHERE value = '2'"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        change_catalog(changes[i]);
        writer = begin(store, SALES);
        REFUSED(catalog_writer_read_memo(writer, "d", &memory, &value, &failure), "damaged");
        catalog_writer_end(writer, NULL, NULL);
    }
}

static void a_lost_copy_of_a_source_is_noticed(void **state)
{
    (void)state;
    catalog_writer *writer = begin(store, SALES);
    kept_file copies[] = {{new_file(writer), true, "first"}, {new_file(writer), true, "second"}};
    MUST(catalog_writer_keep(writer, copies, COUNT_OF(copies), &failure));
    catalog_writer_end(writer, "no luck", NULL);
    assert_int_equal(count_segments(), 2);
    change_catalog("UPDATE job_files SET job = 9 WHERE label = 'second'");
    kept_file *kept;
    size_t count;
    MUST(catalog_writer_begin(store, read_jobs(1), &writer, &failure));
    REFUSED(catalog_writer_read_kept(writer, &memory, &kept, &count, &failure), "damaged");
    catalog_writer_end(writer, NULL, NULL);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    real_files = sqlite3_vfs_find(NULL);
    hooked_files = *real_files;
    hooked_files.zName = "hooked";
    hooked_files.xOpen = open_hooked;
    require(sqlite3_vfs_register(&hooked_files, 1) == SQLITE_OK);
    const struct CMUnitTest tests[] = {
        TEST(files_come_back_in_order),
        TEST(a_name_is_taken_once_its_cube_is_built),
        TEST(only_a_commit_outdates_a_stamp),
        TEST(jobs_are_recorded_and_leave_only_committed_files),
        TEST(a_commit_sweeps_only_its_own_cube),
        TEST(a_cube_has_one_writer),
        TEST(a_death_in_a_commit_leaves_no_stamp_current),
        TEST(a_job_syncs_the_log_once_and_readers_do_not_wait_for_it),
        TEST(a_forked_child_leaves_the_job_alone),
        TEST(a_child_forked_within_a_transaction_opens_no_store),
        TEST(processes_may_create_a_store_at_once),
        TEST(readers_beside_two_writers_are_never_stale),
        TEST(a_store_survives_moving_and_chdir),
        TEST(a_lost_counter_costs_only_speed),
        TEST(a_bare_copy_opens_where_nothing_can_be_written),
        TEST(what_is_not_a_store_is_refused),
        TEST(a_changed_record_is_an_error_and_loses_no_file),
        TEST(a_changed_request_cannot_be_read),
        TEST(a_memo_with_a_changed_name_is_not_taken_for_absent),
        TEST(a_lost_copy_of_a_source_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
