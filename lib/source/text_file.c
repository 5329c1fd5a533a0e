#define ZLIB_CONST
#include "source/text_file.h"

#include "base/file.h"
#include "column/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <iconv.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BUFFER_SIZE = 32 << 10,
    SIGNATURE_SIZE = 16,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

/* Escapes the leading directories that exist, so that one named "sales [old]" is not taken for a pattern. */
static cube_status escape_directories(const char *pattern, arena *arena, char **escaped)
{
    char *copy = arena_copy_text(arena, pattern, strlen(pattern));
    TRY_MEMORY(copy);
    char *slash = strrchr(copy, '/');
    for (; slash; slash = strrchr(copy, '/')) {
        *slash = '\0';
        if (access(copy, F_OK) == 0)
            break;
    }
    size_t literal = slash ? (size_t)(slash - copy) : 0;
    ALLOCATE(*escaped, arena, literal + strlen(pattern) + 1);
    char *out = *escaped;
    for (size_t i = 0; pattern[i]; i++) {
        if (i < literal && strchr("*?[\\", pattern[i]))
            *out++ = '\\';
        *out++ = pattern[i];
    }
    *out = '\0';
    return CUBE_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static cube_status copy_matches(const glob_t *matches, arena *arena, const char ***paths, size_t *count)
{
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        const char *path = arena_copy_text(arena, matches->gl_pathv[i], strlen(matches->gl_pathv[i]));
        TRY_MEMORY(path);
        APPEND(*paths, *count, arena, path);
    }
    if (*count > 1)
        qsort(*paths, *count, sizeof **paths, compare_paths);
    return CUBE_OK;
}

/* A directory that cannot be read must not pass for an empty one. */
static int stops_glob(const char *path, int reason)
{
    (void)path;
    return reason != ENOENT && reason != ENOTDIR;
}

cube_status text_file_find(const char *pattern, arena *arena, const char ***paths, size_t *count,
                           cube_error *error)
{
    *paths = NULL;
    *count = 0;
    if (!strpbrk(pattern, "*?[") || access(pattern, F_OK) == 0) {
        APPEND(*paths, *count, arena, pattern);
        return CUBE_OK;
    }
    char *escaped;
    TRY(escape_directories(pattern, arena, &escaped));
    glob_t matches = {0};
    int code = glob(escaped, GLOB_NOSORT, stops_glob, &matches);
    cube_status status = code == 0 ? copy_matches(&matches, arena, paths, count) : CUBE_ERROR_MEMORY;
    globfree(&matches);
    if (code == GLOB_NOMATCH || code == GLOB_ABORTED)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: %s", pattern,
                    code == GLOB_NOMATCH ? "no file matches" : "cannot read a directory on this path");
    if (*count > MAX_SOURCE_FILES)
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: %zu files match, and the limit is %d; join some of them",
                    pattern, *count, MAX_SOURCE_FILES);
    return status;
}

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

/* Decoded text goes to an unlinked file, so that it takes no working memory however long it is. */
typedef struct decoder {
    text_file *file;
    const char *encoding;
    const runtime *runtime;
    const char *path; /* of the file's directory */
    int descriptor;
    size_t size;
    bool bad_bytes; /* the output ends where the input stopped making sense */
} decoder;

static cube_status emit(decoder *decoder, const void *bytes, size_t size, cube_error *error)
{
    TRY(runtime_check(decoder->runtime, error));
    if (file_write(decoder->descriptor, decoder->path, bytes, size, decoder->size, error) != CUBE_OK)
        return error_locate(error, CUBE_ERROR_SOURCE, "%s: no room to decode it; set TMPDIR",
                            decoder->file->path);
    decoder->size += size;
    return CUBE_OK;
}

/* Reads each member in turn, as files joined with `cat` have several. */
static cube_status inflate_members(decoder *decoder, z_stream *stream, char input[BUFFER_SIZE],
                                   cube_error *error)
{
    const text_file *file = decoder->file;
    for (size_t taken = 0;;) {
        if (stream->avail_in == 0) {
            stream->next_in = (const Bytef *)input;
            stream->avail_in = (uInt)MIN(file->length - taken, BUFFER_SIZE);
            TRY(text_file_read(file, taken, stream->avail_in, input, error));
            taken += stream->avail_in;
        }
        Bytef buffer[BUFFER_SIZE];
        stream->next_out = buffer;
        stream->avail_out = sizeof buffer;
        int code = inflate(stream, Z_NO_FLUSH);
        if (code == Z_MEM_ERROR)
            return CUBE_ERROR_MEMORY;
        if (code != Z_OK && code != Z_STREAM_END)
            return FAIL(error, CUBE_ERROR_SOURCE, "%s: the gzip data is damaged: %s", file->path,
                        stream->msg ? stream->msg : "it ends too early");
        TRY(emit(decoder, buffer, sizeof buffer - stream->avail_out, error));
        if (code == Z_STREAM_END && stream->avail_in == 0 && taken == file->length)
            return CUBE_OK;
        if (code == Z_STREAM_END)
            (void)inflateReset(stream);
    }
}

static cube_status decode_gzip(decoder *decoder, cube_error *error)
{
    char input[BUFFER_SIZE];
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return CUBE_ERROR_MEMORY;
    cube_status status = inflate_members(decoder, &stream, input, error);
    (void)inflateEnd(&stream);
    return status;
}

/* A round may end inside a character, where the next one then starts. The last has no input, and gives what
 * the converter held back. */
static cube_status convert_all(decoder *decoder, iconv_t converter, cube_error *error)
{
    const text_file *file = decoder->file;
    size_t taken = 0;
    for (bool last = false; !last && !decoder->bad_bytes;) {
        char bytes[BUFFER_SIZE / 2];
        char buffer[BUFFER_SIZE];
        char *input = bytes;
        char *output = buffer;
        size_t left = MIN(file->length - taken, sizeof bytes);
        size_t room = sizeof buffer;
        TRY(text_file_read(file, taken, left, bytes, error));
        last = left == 0;
        bool stopped = iconv(converter, last ? NULL : &input, &left, &output, &room) == SIZE_MAX;
        decoder->bad_bytes = stopped && errno != E2BIG && (errno != EINVAL || input == bytes);
        taken += (size_t)(input - bytes);
        TRY(emit(decoder, buffer, sizeof buffer - room, error));
    }
    return CUBE_OK;
}

static cube_status decode_characters(decoder *decoder, cube_error *error)
{
    iconv_t converter = iconv_open("UTF-8", decoder->encoding);
    if ((intptr_t)converter == -1 && errno == ENOMEM)
        return CUBE_ERROR_MEMORY;
    if ((intptr_t)converter == -1)
        return FAIL(error, CUBE_ERROR_SOURCE,
                    "%s: unknown \"encoding\" \"%s\"; `iconv --list` gives the names", decoder->file->path,
                    decoder->encoding);
    cube_status status = convert_all(decoder, converter, error);
    (void)iconv_close(converter);
    return status;
}

static cube_status map_output(const decoder *decoder, cube_error *error)
{
    text_file *file = decoder->file;
    text_file_close(file);
    file->decoded = span_of("");
    if (decoder->size) {
        void *mapping = mmap(NULL, decoder->size, PROT_READ, MAP_SHARED, decoder->descriptor, 0);
        if (mapping == MAP_FAILED)
            return file_failure(error, CUBE_ERROR_SOURCE, file->path, "map");
        file->decoded = (span){mapping, decoder->size};
    }
    file->length = decoder->size;
    if (!decoder->bad_bytes)
        return CUBE_OK;
    error_set(error, CUBE_ERROR_SOURCE, "the bytes are not %s; set \"encoding\" to the file's",
              decoder->encoding);
    return text_file_locate(file, file->length, error);
}

/* Replaces the file's text with what `write_output` makes of it. */
static cube_status decode(decoder *decoder, cube_status (*write_output)(struct decoder *, cube_error *),
                          cube_error *error)
{
    const memory_budget *budget = decoder->runtime->budget;
    const char *directory =
        spill_directory(budget && budget->spill.is_chosen ? &budget->spill : &(spill_place){0});
    directory = directory ? directory : getenv("TMPDIR"); /* a tmpfs is better than no place at all */
    decoder->path = directory && *directory ? directory : "/tmp";
    decoder->descriptor = spill_create(decoder->path);
    if (decoder->descriptor < 0)
        return file_failure(error, CUBE_ERROR_SOURCE, decoder->file->path,
                            "create a file in TMPDIR to decode it");
    cube_status status = write_output(decoder, error);
    if (status == CUBE_OK)
        status = map_output(decoder, error);
    (void)close(decoder->descriptor);
    return status;
}

static bool starts_with(span text, const char *bytes)
{
    return text.length >= strlen(bytes) && memcmp(text.data, bytes, strlen(bytes)) == 0;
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
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "%s: this is %s file, where plain or gzipped text is expected", file->path,
                        formats[i][1]);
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
        TRY(decode(&(decoder){.file = file, .runtime = runtime}, decode_gzip, error));
        TRY(read_signature(file, buffer, &start, error));
    }
    TRY(refuse_other_formats(file, start, error));
    encoding = choose_encoding(start, encoding);
    if (encoding) {
        TRY(decode(&(decoder){.file = file, .encoding = encoding, .runtime = runtime}, decode_characters,
                   error));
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
    *file = (text_file){.path = path, .descriptor = open_for_reading(path)};
    file->is_held = file->descriptor >= 0;
    if (!file->is_held || fstat(file->descriptor, &file->seen) != 0)
        return file_failure(error, CUBE_ERROR_SOURCE, path, "open");
    if (!S_ISREG(file->seen.st_mode))
        return FAIL(error, CUBE_ERROR_SOURCE, "%s: cannot read: not a regular file", path);
    file->length = (size_t)file->seen.st_size;
    TRY(find_text(file, encoding, runtime, error));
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
    char buffer[BUFFER_SIZE];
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
