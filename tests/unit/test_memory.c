/* The budget, spilled blocks, and the limits of control groups. */
#include "base/machine.h"
#include "base/memory.h"
#include "remove_tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <cube/cube.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MEGABYTE = 1 << 20
};

static int make_folder(void **state)
{
    *state = strdup("/var/tmp/cube-test-XXXXXX");
    return *state && mkdtemp(*state) ? 0 : -1;
}

static int remove_folder(void **state)
{
    int outcome = try_remove_tree(*state);
    free(*state);
    return outcome;
}

/* Makes the directories on the way. Each @ in the text stands for the folder. */
static void put(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (; *text; text++)
        (void)(*text == '@' ? fputs(folder, file) : fputc(*text, file));
    assert_int_equal(fclose(file), 0);
}

static void the_least_limit_above_a_group_of_version_2_holds(void **state)
{
    assert_int_equal(machine_group_memory(*state), SIZE_MAX);
    put(*state, "cgroup", "0::/slice/service\n");
    put(*state, "mountinfo",
        "22 1 8:1 / @/disk rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / @/groups rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put(*state, "disk/memory.max", "1\n");
    put(*state, "groups/slice/service/memory.max", "max\n");
    assert_int_equal(machine_group_memory(*state), SIZE_MAX);
    put(*state, "groups/slice/memory.max", "5000000000\n");
    assert_int_equal(machine_group_memory(*state), 5000000000);
    put(*state, "groups/slice/service/memory.high", "7000\n");
    assert_int_equal(machine_group_memory(*state), 7000);
    put(*state, "cgroup", "0::/\n");
    put(*state, "groups/memory.max", "9000\n");
    assert_int_equal(machine_group_memory(*state), 9000);
}

static void a_container_of_version_1_has_its_group_as_the_root(void **state)
{
    put(*state, "cgroup", "5:cpu,cpuacct:/other\n4:blkio,memory:/docker/abc/inner\n0::/\n");
    put(*state, "mountinfo",
        "33 32 0:30 /docker/abc @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "36 32 0:33 /docker/abc @/memory rw - cgroup cgroup rw,blkio,memory\n"
        "a line - of no use\n");
    put(*state, "cpu/memory.limit_in_bytes", "1\n");
    put(*state, "memory/memory.limit_in_bytes", "4096\n");
    put(*state, "memory/inner/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(machine_group_memory(*state), 4096);
    put(*state, "memory/inner/memory.limit_in_bytes", "2048\n");
    assert_int_equal(machine_group_memory(*state), 2048);
}

static void the_default_limit_leaves_a_quarter(void **state)
{
    (void)state;
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    assert_int_equal(machine_default_limit(), MIN(physical, machine_group_memory("/proc/self")) / 4 * 3);
}

static void an_arena_grows_past_the_limit_and_leaves_room_to_work(void **state)
{
    memory_budget budget = {4 * MEGABYTE, .spill = {*state, .is_chosen = true}};
    arena bulk = {.budget = &budget};
    unsigned char *parts[256];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_non_null(parts[i] = arena_zeroed(&bulk, 50000 + 100 * i, 1));
        assert_int_equal(parts[i][49999], 0);
        memset(parts[i], (int)i, 50000);
        assert_in_range(budget.used, 0, 3 * MEGABYTE);
    }
    assert_true(arena_is_spilling(&bulk));
    arena small = {.budget = &budget};
    assert_non_null(arena_allocate(&small, 40000, 1));
    assert_false(arena_is_spilling(&small));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_int_equal(parts[i][49999], i);
    arena_free(&small);
    arena_free(&bulk);
    memory_trim(&budget, 0);
    assert_int_equal(budget.used, 0);
}

static void spare_blocks_make_way_and_with_no_place_to_spill_the_whole_limit_serves(void **state)
{
    (void)state;
    memory_budget budget = {16 * MEGABYTE, .spill = {"/nonexistent", .is_chosen = true}};
    for (size_t size = MEGABYTE / 2; size < 16 * MEGABYTE; size += MEGABYTE) {
        void *block = memory_acquire(&budget, size, false);
        assert_non_null(block);
        assert_in_range(budget.used, size, budget.limit);
        memory_release(block);
    }
    assert_null(memory_acquire(&budget, 16 * MEGABYTE, false));
    cube_error error;
    (void)budget_publish(&budget, CUBE_ERROR_MEMORY, &(cube_error){0}, &error);
    assert_non_null(strstr(error.message, "cannot spill to /nonexistent: No such file"));
    memory_trim(&budget, 0);
    assert_int_equal(budget.used, 0);
}

static void spilling_leaves_a_twentieth_of_a_disk_or_a_gigabyte(void **state)
{
    (void)state;
    uint64_t gigabyte = 1 << 30;
    assert_true(spill_leaves_room(450, 500, 1000));
    assert_false(spill_leaves_room(451, 500, 1000));
    assert_true(spill_leaves_room(gigabyte, 2 * gigabyte, 1000 * gigabyte));
    assert_false(spill_leaves_room(gigabyte + 1, 2 * gigabyte, 1000 * gigabyte));
    assert_true(spill_leaves_room(gigabyte, 0, 0));
}

static void options_of_version_1_have_no_spill_directory(void **state)
{
    (void)state;
    cube_options options = CUBE_OPTIONS_INIT;
    cube_result *result;
    options.spill_directory = "/nonexistent";
    assert_int_equal(cube_tables_query(NULL, "SELECT 1", &options, NULL, &result, NULL), CUBE_ERROR_USAGE);
    options.version = 1;
    assert_int_equal(cube_tables_query(NULL, "SELECT 1", &options, NULL, &result, NULL), CUBE_OK);
    cube_result_free(result);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(the_least_limit_above_a_group_of_version_2_holds),
        IN_A_FOLDER(a_container_of_version_1_has_its_group_as_the_root),
        cmocka_unit_test(the_default_limit_leaves_a_quarter),
        IN_A_FOLDER(an_arena_grows_past_the_limit_and_leaves_room_to_work),
        cmocka_unit_test(spare_blocks_make_way_and_with_no_place_to_spill_the_whole_limit_serves),
        cmocka_unit_test(spilling_leaves_a_twentieth_of_a_disk_or_a_gigabyte),
        cmocka_unit_test(options_of_version_1_have_no_spill_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
