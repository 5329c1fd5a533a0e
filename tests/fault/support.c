#include "support.h"
#include "../unit/remove_tree.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    THINNING = 16
#else
    THINNING = 3
#endif
};

static char circumstances[256];
static bool has_failed;
static uint64_t draws;
static char workplace[64];
static size_t descriptors_at_entry;

void set_circumstances(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(circumstances, sizeof circumstances, format, arguments);
    va_end(arguments);
}

void fail_here(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "%s: ", circumstances);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    has_failed = true;
    fail();
    abort();
}

void require(bool condition, const char *what)
{
    if (condition)
        return;
    (void)fprintf(stderr, "%s: %s\n", circumstances, what);
    abort();
}

bool is_exhaustive(void)
{
    const char *wanted = getenv("CUBE_FAULTS");
    return wanted && strcmp(wanted, "all") == 0;
}

static uint64_t scramble(uint64_t number)
{
    const char *seed = getenv("CUBE_FAULT_SEED");
    return XXH3_64bits_withSeed(&number, sizeof number, seed ? strtoull(seed, NULL, 10) : 0);
}

bool is_chosen(size_t number, size_t share)
{
    return is_exhaustive() || scramble(number) % (share * THINNING) == 0;
}

uint64_t draw(uint64_t bound)
{
    return scramble(~draws++) % bound;
}

static size_t count_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    require(listing, "cannot list the open files");
    size_t count = 0;
    while (readdir(listing))
        count++;
    (void)closedir(listing);
    return count;
}

static size_t count_mapped_files(void)
{
    FILE *mappings = fopen("/proc/self/maps", "r");
    require(mappings, "cannot list the mappings");
    size_t count = 0;
    for (char line[PATH_MAX]; fgets(line, sizeof line, mappings);)
        count += strstr(line, workplace) != NULL;
    (void)fclose(mappings);
    return count;
}

void workplace_enter(void)
{
    set_circumstances("with no fault");
    has_failed = false;
    draws = 0;
    descriptors_at_entry = count_descriptors();
    (void)snprintf(workplace, sizeof workplace, "%s/cube-fault-XXXXXX",
                   access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    require(mkdtemp(workplace) && chdir(workplace) == 0, "cannot make a directory to work in");
}

/* A test that failed had no chance to close what it had open. */
void workplace_leave(void)
{
    require(chdir("/") == 0, "cannot leave the directory");
    remove_tree(workplace);
    set_circumstances("at the end");
    EXPECT(has_failed || count_descriptors() == descriptors_at_entry, "a file is still open");
    EXPECT(has_failed || count_mapped_files() == 0, "a file is still mapped");
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write a file");
}

void remove_tree(const char *path)
{
    require(try_remove_tree(path) == 0 || errno == ENOENT, "cannot remove a tree");
}
