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
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

enum {
    DECODE_BUFFER_SIZE = 32 << 10,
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

/* Decoded text goes to an unlinked file, so that it takes no working memory however long it is. */
typedef struct decoder {
    text_file *file;
    const char *encoding;
    const runtime *runtime;
    char path[PATH_MAX];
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
static cube_status inflate_members(decoder *decoder, z_stream *stream, cube_error *error)
{
    const Bytef *end = stream->next_in + decoder->file->text.length;
    for (;;) {
        Bytef buffer[DECODE_BUFFER_SIZE];
        stream->avail_in = (uInt)MIN((size_t)(end - stream->next_in), UINT_MAX);
        stream->next_out = buffer;
        stream->avail_out = sizeof buffer;
        int code = inflate(stream, Z_NO_FLUSH);
        if (code == Z_MEM_ERROR)
            return CUBE_ERROR_MEMORY;
        if (code != Z_OK && code != Z_STREAM_END)
            return FAIL(error, CUBE_ERROR_SOURCE, "%s: the gzip data is damaged: %s", decoder->file->path,
                        stream->msg ? stream->msg : "it ends too early");
        TRY(emit(decoder, buffer, sizeof buffer - stream->avail_out, error));
        if (code == Z_STREAM_END && stream->next_in == end)
            return CUBE_OK;
        if (code == Z_STREAM_END)
            (void)inflateReset(stream);
    }
}

static cube_status decode_gzip(decoder *decoder, cube_error *error)
{
    z_stream stream = {.next_in = (const Bytef *)decoder->file->text.data};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return CUBE_ERROR_MEMORY;
    cube_status status = inflate_members(decoder, &stream, error);
    (void)inflateEnd(&stream);
    return status;
}

/* The last round has no input, and gives what the converter held back. */
static cube_status convert_all(decoder *decoder, iconv_t converter, cube_error *error)
{
    char *input = (char *)decoder->file->text.data;
    size_t left = decoder->file->text.length;
    for (bool last = false; !last && !decoder->bad_bytes;) {
        char buffer[DECODE_BUFFER_SIZE];
        char *output = buffer;
        size_t room = sizeof buffer;
        last = left == 0;
        decoder->bad_bytes =
            iconv(converter, last ? NULL : &input, &left, &output, &room) == SIZE_MAX && errno != E2BIG;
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
    file->is_decoded = true;
    if (decoder->size) {
        void *mapping = mmap(NULL, decoder->size, PROT_READ, MAP_SHARED, decoder->descriptor, 0);
        if (mapping == MAP_FAILED)
            return file_failure(error, CUBE_ERROR_SOURCE, file->path, "map");
        file->text = file->mapping = (span){mapping, decoder->size};
    }
    if (!decoder->bad_bytes)
        return CUBE_OK;
    error_set(error, CUBE_ERROR_SOURCE, "the bytes are not %s; set \"encoding\" to the file's",
              decoder->encoding);
    return text_file_locate(file, file->text.data + file->text.length, CUBE_ERROR_SOURCE, error);
}

/* Replaces the file's text with what `write_output` makes of it. */
static cube_status decode(decoder *decoder, cube_status (*write_output)(struct decoder *, cube_error *),
                          cube_error *error)
{
    const char *directory = getenv("TMPDIR");
    (void)snprintf(decoder->path, sizeof decoder->path, "%s/cube-XXXXXX",
                   directory && *directory ? directory : "/tmp");
    decoder->descriptor = mkostemp(decoder->path, O_CLOEXEC);
    if (decoder->descriptor < 0)
        return file_failure(error, CUBE_ERROR_SOURCE, decoder->file->path,
                            "create a file in TMPDIR to decode it");
    (void)unlink(decoder->path);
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

static cube_status refuse_other_formats(const text_file *file, cube_error *error)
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
        if (starts_with(file->text, formats[i][0]))
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "%s: this is %s file; a CSV source is plain or gzipped text", file->path,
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

cube_status text_file_open(text_file *file, const char *path, const char *encoding, const runtime *runtime,
                           cube_error *error)
{
    *file = (text_file){.path = path};
    (void)stat(path, &file->seen); /* mapping it gives the reason for a failure */
    TRY(file_map(path, CUBE_ERROR_SOURCE, &file->mapping, error));
    file->text = file->mapping;
    if (starts_with(file->text, "\x1F\x8B"))
        TRY(decode(&(decoder){.file = file, .runtime = runtime}, decode_gzip, error));
    TRY(refuse_other_formats(file, error));
    encoding = choose_encoding(file->text, encoding);
    if (encoding)
        TRY(decode(&(decoder){.file = file, .encoding = encoding, .runtime = runtime}, decode_characters,
                   error));
    if (starts_with(file->text, "\xEF\xBB\xBF"))
        file->text = (span){file->text.data + 3, file->text.length - 3};
    return CUBE_OK;
}

static uint64_t hash_mapping(const text_file *file)
{
    return XXH3_64bits(file->mapping.data, file->mapping.length) | 1;
}

void text_file_remember(text_file *file)
{
    file->hash = file->is_decoded ? 0 : hash_mapping(file);
}

/* A file that was removed, or replaced by another under its name, stays mapped as it was. */
cube_status text_file_check(text_file *file, cube_error *error)
{
    struct stat now;
    const struct stat *seen = &file->seen;
    if (file->is_decoded || stat(file->path, &now) != 0 || now.st_ino != seen->st_ino ||
        now.st_dev != seen->st_dev)
        return CUBE_OK;
    if (now.st_size == seen->st_size && now.st_mtim.tv_sec == seen->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == seen->st_mtim.tv_nsec)
        return CUBE_OK;
    if ((size_t)now.st_size < file->mapping.length ||
        (file->hash ? hash_mapping(file) != file->hash : now.st_size == seen->st_size))
        return FAIL(error, CUBE_ERROR_SOURCE, "%s changed while it was read; try again, or resume the job",
                    file->path);
    file->seen = now;
    return CUBE_OK;
}

void text_file_close(text_file *file)
{
    file_unmap(file->mapping);
    file->text = file->mapping = (span){"", 0};
}

cube_status text_file_locate(const text_file *file, const char *place, cube_status status, cube_error *error)
{
    size_t line = 1;
    for (const char *next = file->text.data; next < place; next++)
        line += *next == '\r' || (*next == '\n' && (next == file->text.data || next[-1] != '\r'));
    return error_locate(error, status, "%s:%zu", file->path, line);
}
