#include "catalog/counter.h"

#include "base/file.h"
#include "catalog/lock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "processes can share only an atomic that needs no lock");

/* Touching a mapping past the end of its file raises SIGBUS. */
static bool is_whole(int descriptor)
{
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode) &&
           facts.st_size >= (off_t)sizeof(uint64_t);
}

/* It starts from the clock, so that it repeats no stamp of a counter that was lost. */
static cube_status initialise(int descriptor, const char *path, cube_error *error)
{
    int lock;
    TRY(file_lock_wait(path, &lock, error));
    uint64_t first = (uint64_t)time(NULL) << 24;
    cube_status status =
        is_whole(descriptor) ? CUBE_OK : file_write(descriptor, path, &first, sizeof first, 0, error);
    file_lock_release(lock);
    return status;
}

static cube_status map_word(commit_counter *counter, int descriptor, const char *path, bool writable,
                            cube_error *error)
{
    if (!is_whole(descriptor)) {
        if (!writable)
            return CUBE_OK;
        TRY(initialise(descriptor, path, error));
    }
    void *word =
        mmap(NULL, sizeof(uint64_t), PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (word == MAP_FAILED)
        return file_failure(error, CUBE_ERROR_STORE, path, "map");
    counter->word = word;
    return CUBE_OK;
}

cube_status commit_counter_open(commit_counter *counter, const char *path, bool writable, cube_error *error)
{
    counter->word = NULL;
    int descriptor = open(path, (writable ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0 && !writable)
        return CUBE_OK;
    if (descriptor < 0) {
        cube_status status = file_failure(error, CUBE_ERROR_STORE, path, "open for writing");
        error_append(error, "; to query the store, open it read-only");
        return status;
    }
    cube_status status = map_word(counter, descriptor, path, writable, error);
    (void)close(descriptor);
    return status;
}

void commit_counter_close(commit_counter *counter)
{
    if (counter->word)
        (void)munmap((void *)counter->word, sizeof(uint64_t));
    counter->word = NULL;
}

void commit_counter_make_odd(commit_counter *counter)
{
    atomic_fetch_or(counter->word, 1);
}

void commit_counter_make_even(commit_counter *counter)
{
    if (atomic_load(counter->word) % 2)
        atomic_fetch_add(counter->word, 1);
}
