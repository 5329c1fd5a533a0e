#include "source/text_file.h"

#include "base/file.h"
#include "column/scanner.h"
#include "source/decoding.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 32 << 10,
    SIGNATURE_SIZE = 16
};

static cube_status refuse_changed(const text_file *file, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_SOURCE, "%s changed while it was read; try again, or resume the job",
                file->path);
}

static int open_for_reading(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static cube_status read_fully(const text_file *file, int descriptor, size_t offset, size_t length, char *out,
                              cube_error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(descriptor, out + done, length - done, (off_t)(offset + done));
        if (count == 0)
            return refuse_changed(file, error);
        if (count < 0 && errno != EINTR)
            return file_failure(error, CUBE_ERROR_SOURCE, file->path, "read");
        done += (size_t)MAX(count, 0);
    }
    return CUBE_OK;
}

cube_status text_file_read(const text_file *file, size_t place, size_t length, char *out, cube_error *error)
{
    size_t offset = file->mark_length + place;
    if (file->decoded.data) {
        memcpy(out, file->decoded.data + offset, length);
        return CUBE_OK;
    }
    if (file->is_held)
        return read_fully(file, file->descriptor, offset, length, out, error);
    int descriptor = open_for_reading(file->path);
    if (descriptor < 0)
        return file_failure(error, CUBE_ERROR_SOURCE, file->path, "open");
    struct stat now;
    cube_status status = fstat(descriptor, &now) == 0 && is_same_file(&now, &file->seen)
                             ? read_fully(file, descriptor, offset, length, out, error)
                             : refuse_changed(file, error);
    (void)close(descriptor);
    return status;
}

static bool starts_with(span text, const char *bytes)
{
    return text.length >= strlen(bytes) && memcmp(text.data, bytes, strlen(bytes)) == 0;
}

static cube_status refuse_format(const text_file *file, const char *format, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_SOURCE, "%s: this is %s file, where plain or gzipped text is expected",
                file->path, format);
}

/* Closing a database would drop every lock that the host holds on it, and in WAL mode it always holds one. */
static bool is_database_in_use(const char *path)
{
    char index[PATH_MAX];
    return snprintf(index, sizeof index, "%s-shm", path) < PATH_MAX && access(index, F_OK) == 0;
}

static bool is_locked_by_host(int descriptor)
{
    struct flock probe = {.l_type = F_WRLCK};
    return fcntl(descriptor, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK && probe.l_pid == getpid();
}

static cube_status refuse_other_formats(const text_file *file, span start, cube_error *error)
{
    static const char *const formats[][2] = {
        {"PK\x03\x04", "a zip or spreadsheet"},
        {"\xD0\xCF\x11\xE0", "a spreadsheet"},
        {"PAR1\x15", "a Parquet"},
        {"SQLite format 3", "a SQLite"},
        {"\x28\xB5\x2F\xFD", "a Zstandard"},
        {"\xFD\x37zXZ", "an xz"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(start, formats[i][0]))
            return refuse_format(file, formats[i][1], error);
    return CUBE_OK;
}

/* NULL for UTF-8. */
static const char *choose_encoding(span text, const char *given)
{
    if (starts_with(text, "\xEF\xBB\xBF"))
        return NULL;
    if (text.length >= 4 && memcmp(text.data, "\xFF\xFE\0\0", 4) == 0)
        return "UTF-32";
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
        return "UTF-16";
    return !given || name_equal(given, "utf-8") || name_equal(given, "utf8") ? NULL : given;
}

/* A file that is held stays as it was when it is removed, or replaced under its name. But the host needs
 * descriptors too, and low ones if it uses select(). */
static bool may_hold(int descriptor)
{
    struct rlimit most;
    return getrlimit(RLIMIT_NOFILE, &most) == 0 && (rlim_t)descriptor < MIN(most.rlim_cur, FD_SETSIZE) / 2;
}

static cube_status read_signature(const text_file *file, char buffer[SIGNATURE_SIZE], span *start,
                                  cube_error *error)
{
    *start = (span){buffer, MIN(file->length, SIGNATURE_SIZE)};
    return text_file_read(file, 0, start->length, buffer, error);
}

static cube_status find_text(text_file *file, const char *encoding, const runtime *runtime, cube_error *error)
{
    char buffer[SIGNATURE_SIZE];
    span start;
    TRY(read_signature(file, buffer, &start, error));
    if (starts_with(start, "\x1F\x8B")) {
        TRY(decoding_undo_gzip(file, runtime, error));
        TRY(read_signature(file, buffer, &start, error));
    }
    TRY(refuse_other_formats(file, start, error));
    encoding = choose_encoding(start, encoding);
    if (encoding) {
        TRY(decoding_convert(file, encoding, runtime, error));
        TRY(read_signature(file, buffer, &start, error));
    }
    file->mark_length = starts_with(start, "\xEF\xBB\xBF") ? 3 : 0;
    file->length -= file->mark_length;
    return CUBE_OK;
}

static void let_go(text_file *file)
{
    if (file->is_held)
        (void)close(file->descriptor);
    file->is_held = false;
}

cube_status text_file_open(text_file *file, const char *path, const char *encoding, const runtime *runtime,
                           cube_error *error)
{
    *file = (text_file){.path = path};
    if (is_database_in_use(path))
        return refuse_format(file, "a SQLite", error);
    file->descriptor = open_for_reading(path);
    file->is_held = file->descriptor >= 0;
    if (!file->is_held || fstat(file->descriptor, &file->seen) != 0)
        return file_failure(error, CUBE_ERROR_SOURCE, path, "open");
    if (!S_ISREG(file->seen.st_mode))
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: cannot read: not a regular file", path);
    file->length = (size_t)file->seen.st_size;
    cube_status status = find_text(file, encoding, runtime, error);
    /* A database amid the host's transaction is left open: its lock is worth more than a descriptor. */
    if (status != CUBE_OK && file->is_held && is_locked_by_host(file->descriptor))
        file->is_held = false;
    TRY(status);
    if (!may_hold(file->descriptor))
        let_go(file);
    return CUBE_OK;
}

cube_status text_file_digest(const text_file *file, size_t from, size_t to, XXH3_state_t *state,
                             cube_error *error)
{
    char buffer[2 * BUFFER_SIZE];
    for (size_t place = from; place < to; place += sizeof buffer) {
        size_t length = MIN(to - place, sizeof buffer);
        TRY(text_file_read(file, place, length, buffer, error));
        (void)XXH3_64bits_update(state, buffer, length);
    }
    return CUBE_OK;
}

cube_status text_file_hash(const text_file *file, size_t length, uint64_t *hash, cube_error *error)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    (void)XXH3_64bits_reset(&state);
    TRY(text_file_digest(file, 0, length, &state, error));
    *hash = XXH3_64bits_digest(&state);
    return CUBE_OK;
}

cube_status text_file_remember(text_file *file, cube_error *error)
{
    file->hashed_length = file->length;
    return text_file_hash(file, file->length, &file->hash, error);
}

cube_status text_file_check(text_file *file, cube_error *error)
{
    struct stat now;
    const struct stat *seen = &file->seen;
    if (file->decoded.data || file->length == 0)
        return CUBE_OK;
    if ((file->is_held ? fstat(file->descriptor, &now) : stat(file->path, &now)) != 0 ||
        !is_same_file(&now, seen) || now.st_size < seen->st_size)
        return refuse_changed(file, error);
    if (now.st_size == seen->st_size && now.st_mtim.tv_sec == seen->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == seen->st_mtim.tv_nsec)
        return CUBE_OK;
    uint64_t hash;
    TRY(text_file_hash(file, file->hashed_length, &hash, error));
    if (file->hashed_length ? hash != file->hash : now.st_size == seen->st_size)
        return refuse_changed(file, error);
    file->seen = now;
    return CUBE_OK;
}

void text_file_close(text_file *file)
{
    let_go(file);
    file_unmap(file->decoded);
    file->decoded = (span){0};
    file->length = 0;
}

cube_status text_file_locate(const text_file *file, size_t place, cube_error *error)
{
    char buffer[BUFFER_SIZE] = {0};
    char last = 0;
    size_t line = 1;
    for (size_t done = 0; done < place; done += sizeof buffer) {
        size_t length = MIN(place - done, sizeof buffer);
        TRY(text_file_read(file, done, length, buffer, error));
        for (size_t i = 0; i < length; last = buffer[i++])
            line += buffer[i] == '\r' || (buffer[i] == '\n' && last != '\r');
    }
    return error_locate(error, CUBE_ERROR_SOURCE, "%s:%zu", file->path, line);
}
