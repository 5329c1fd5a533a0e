#define ZLIB_CONST
#include "source/decoding.h"

#include "base/file.h"
#include "base/utf8.h"
#include "column/scanner.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BUFFER_SIZE = 32 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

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

/* What a byte stands for in UTF-8, which is nothing if it is no character. */
typedef struct byte_meaning {
    char bytes[LONGEST_CHARACTER];
    uint32_t length;
} byte_meaning;

/* False unless each byte is a character on its own, or none at all. */
static bool tabulate(iconv_t converter, byte_meaning meanings[UCHAR_MAX + 1])
{
    bool is_whole = true;
    for (unsigned code = 0; is_whole && code <= UCHAR_MAX; code++) {
        char *input = (char[]){(char)code};
        char *output = meanings[code].bytes;
        size_t left = 1;
        size_t room = LONGEST_CHARACTER;
        bool stopped = iconv(converter, &input, &left, &output, &room) == SIZE_MAX;
        meanings[code].length = (uint32_t)(LONGEST_CHARACTER - room);
        is_whole = stopped ? errno == EILSEQ : meanings[code].length > 0;
    }
    (void)iconv(converter, NULL, NULL, NULL, NULL);
    return is_whole;
}

/* For an encoding of single bytes a table is several times as fast as iconv. */
static cube_status convert_by_table(decoder *decoder, const byte_meaning *meanings, cube_error *error)
{
    const text_file *file = decoder->file;
    uint8_t bytes[BUFFER_SIZE / LONGEST_CHARACTER];
    char buffer[BUFFER_SIZE];
    for (size_t taken = 0; taken < file->length && !decoder->bad_bytes; taken += sizeof bytes) {
        size_t count = MIN(file->length - taken, sizeof bytes);
        size_t size = 0;
        size_t done = 0;
        TRY(text_file_read(file, taken, count, (char *)bytes, error));
        for (; done < count && meanings[bytes[done]].length; done++) {
            memcpy(buffer + size, meanings[bytes[done]].bytes, LONGEST_CHARACTER);
            size += meanings[bytes[done]].length;
        }
        decoder->bad_bytes = done < count;
        TRY(emit(decoder, buffer, size, error));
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
    byte_meaning meanings[UCHAR_MAX + 1] = {0};
    cube_status status = tabulate(converter, meanings) ? convert_by_table(decoder, meanings, error)
                                                       : convert_all(decoder, converter, error);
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

cube_status decoding_undo_gzip(text_file *file, const runtime *runtime, cube_error *error)
{
    return decode(&(decoder){.file = file, .runtime = runtime}, decode_gzip, error);
}

cube_status decoding_convert(text_file *file, const char *encoding, const runtime *runtime, cube_error *error)
{
    return decode(&(decoder){.file = file, .encoding = encoding, .runtime = runtime}, decode_characters,
                  error);
}
