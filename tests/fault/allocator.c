#include "allocator.h"

#include "base/memory.h"
#include "support.h"

#include <errno.h>
#include <execinfo.h>
#include <jansson.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

enum {
    MOST_ALLOCATIONS = 1 << 20,
    PATH_SLOTS = 1 << 18,
    PATH_DEPTH = 6, /* calls that tell one path from another, the harness's own among them */
    MOST_FRAMES = 48
};

static atomic_bool is_counting;
static atomic_size_t asked;
static size_t first_failure;
static size_t last_failure;

static bool is_surveying;
static pthread_mutex_t survey_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t known_paths[PATH_SLOTS];
static bool novel[MOST_ALLOCATIONS];

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker gives these names */
extern const char __executable_start[], __etext[];

/* Frames in shared libraries are left out, so all that one call of SQLite allocates has one path. */
static uint64_t hash_path(void)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    size_t kept = 0;
    for (int i = 0; i < count && kept < PATH_DEPTH; i++)
        if ((const char *)frames[i] >= __executable_start && (const char *)frames[i] < __etext)
            frames[kept++] = frames[i];
    return XXH3_64bits(frames, kept * sizeof *frames) | 1;
}

static void note_path(size_t number)
{
    require(number < MOST_ALLOCATIONS, "too many allocations to survey");
    uint64_t path = hash_path();
    pthread_mutex_lock(&survey_lock);
    size_t slot = path / 2 % PATH_SLOTS;
    while (known_paths[slot] && known_paths[slot] != path)
        slot = (slot + 1) % PATH_SLOTS;
    novel[number] = !known_paths[slot];
    known_paths[slot] = path;
    pthread_mutex_unlock(&survey_lock);
}

static bool is_refused(void)
{
    if (!is_counting)
        return false;
    size_t number = asked++;
    if (is_surveying)
        note_path(number);
    if (number < first_failure || number > last_failure)
        return false;
    errno = ENOMEM;
    return true;
}

/* The linker sends calls of each function that tests/CMakeLists.txt lists to its __wrap_ twin. */
#define WRAP(result, name, parameters, arguments, failure)         \
    __typeof__(name) __real_##name, __wrap_##name;                 \
    result __wrap_##name parameters                                \
    {                                                              \
        return is_refused() ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *block, size_t size), (block, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), MAP_FAILED)
WRAP(void *, memory_acquire, (memory_budget * budget, size_t size, bool zeroed), (budget, size, zeroed), NULL)
WRAP(void *, arena_allocate, (arena * arena, size_t count, size_t size), (arena, count, size), NULL)
WRAP(void *, arena_zeroed, (arena * arena, size_t count, size_t size), (arena, count, size), NULL)
WRAP(void *, arena_grow, (arena * arena, void *items, size_t count, size_t size), (arena, items, count, size),
     NULL)
WRAP(char *, arena_copy_text, (arena * arena, const char *text, size_t length), (arena, text, length), NULL)

__typeof__(arena_format) __real_arena_format, __wrap_arena_format;

char *__wrap_arena_format(arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    require(vasprintf(&text, format, arguments) >= 0, "out of memory");
    va_end(arguments);
    char *copy = is_refused() ? NULL : __real_arena_format(arena, "%s", text);
    free(text);
    return copy;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static sqlite3_mem_methods usual_methods;

static void *allocate_for_sqlite(int size)
{
    return is_refused() ? NULL : usual_methods.xMalloc(size);
}

static void *reallocate_for_sqlite(void *block, int size)
{
    return is_refused() ? NULL : usual_methods.xRealloc(block, size);
}

void allocator_install(void)
{
    require(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual_methods) == SQLITE_OK, "SQLite has started");
    sqlite3_mem_methods methods = usual_methods;
    methods.xMalloc = allocate_for_sqlite;
    methods.xRealloc = reallocate_for_sqlite;
    require(sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) == SQLITE_OK, "SQLite refuses the allocator");
    json_set_alloc_funcs(__wrap_malloc, free);
}

void allocator_fail(size_t number, bool lasting)
{
    first_failure = number;
    last_failure = lasting ? SIZE_MAX : number;
    asked = 0;
    is_counting = true;
}

void allocator_survey(void)
{
    is_surveying = true;
    allocator_fail(SIZE_MAX, false);
}

size_t allocator_stop(void)
{
    is_counting = false;
    is_surveying = false;
    return asked;
}

bool allocator_is_novel(size_t number)
{
    return novel[number];
}
