#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

cube_status file_failure(cube_error *error, cube_status status, const char *path, const char *action)
{
    return FAIL(error, status, "%s: cannot %s: %s", path, action, strerror(errno));
}

static cube_status map_descriptor(int descriptor, const char *path, cube_status status, span *contents,
                                  cube_error *error)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return file_failure(error, status, path, "read");
    if (!S_ISREG(facts.st_mode))
        return FAIL(error, status, "%s: cannot read: not a regular file", path);
    if (facts.st_size == 0)
        return CUBE_OK;
    void *mapping = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return file_failure(error, status, path, "map");
    *contents = (span){mapping, (size_t)facts.st_size};
    return CUBE_OK;
}

cube_status file_map(const char *path, cube_status status, span *contents, cube_error *error)
{
    *contents = (span){"", 0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return file_failure(error, status, path, "open");
    cube_status outcome = map_descriptor(descriptor, path, status, contents, error);
    (void)close(descriptor);
    return outcome;
}

void file_unmap(span contents)
{
    if (contents.length)
        (void)munmap((void *)contents.data, contents.length);
}

cube_status file_write(int descriptor, const char *path, const void *bytes, size_t size, uint64_t offset,
                       cube_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return file_failure(error, CUBE_ERROR_STORE, path, "write");
        done += (size_t)MAX(written, 0);
    }
    return CUBE_OK;
}

void file_start_writeback(int descriptor, uint64_t offset, uint64_t size)
{
#ifdef SYNC_FILE_RANGE_WRITE
    (void)sync_file_range(descriptor, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
#else
    (void)descriptor;
    (void)offset;
    (void)size;
#endif
}

static cube_status open_and_sync(const char *path, int flags, cube_error *error)
{
    int descriptor = open(path, flags | O_CLOEXEC);
    if (descriptor < 0)
        return file_failure(error, CUBE_ERROR_STORE, path, "open");
    cube_status status = fsync(descriptor) ? file_failure(error, CUBE_ERROR_STORE, path, "sync") : CUBE_OK;
    (void)close(descriptor);
    return status;
}

cube_status file_sync(const char *path, cube_error *error)
{
    return open_and_sync(path, O_RDONLY, error);
}

cube_status directory_sync(const char *path, cube_error *error)
{
    return open_and_sync(path, O_RDONLY | O_DIRECTORY, error);
}
