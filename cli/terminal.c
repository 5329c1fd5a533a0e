#include "terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <wchar.h>

/* One character of the text, and how it is shown. */
typedef struct glyph {
    size_t length;
    size_t width;
    char escape[12]; /* empty if it is shown as it is */
} glyph;

/* These take no room, but turn the rest of the line around. */
static bool reorders_text(wchar_t letter)
{
    return (letter >= 0x202A && letter <= 0x202E) || (letter >= 0x2066 && letter <= 0x2069);
}

static glyph escape_byte(unsigned char byte)
{
    glyph escaped = {.length = 1};
    if (byte == '\n' || byte == '\r' || byte == '\t')
        (void)snprintf(escaped.escape, sizeof escaped.escape, "\\%c",
                       byte == '\n'   ? 'n'
                       : byte == '\r' ? 'r'
                                      : 't');
    else
        (void)snprintf(escaped.escape, sizeof escaped.escape, "\\x%02x", byte);
    escaped.width = strlen(escaped.escape);
    return escaped;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

/* How many bytes at the start are each shown as they are, in one column. Most texts have no others. */
static size_t count_plain(const char *text, size_t length)
{
    size_t count = 0;
    while (count < length && is_plain(text[count]))
        count++;
    return count;
}

static glyph first_glyph(const char *text, size_t length)
{
    unsigned char byte = (unsigned char)*text;
    if (is_plain(*text))
        return (glyph){.length = 1, .width = 1};
    wchar_t letter = 0;
    mbstate_t state = {0};
    glyph next = {.length = mbrtowc(&letter, text, length, &state)};
    if (next.length < 2 || next.length > length)
        return escape_byte(byte);
    int width = reorders_text(letter) ? -1 : wcwidth(letter);
    if (width < 0)
        width = snprintf(next.escape, sizeof next.escape, "\\u{%x}", (unsigned)letter);
    next.width = (size_t)width;
    return next;
}

size_t cli_text_width(const char *text, size_t length)
{
    size_t width = count_plain(text, length);
    for (size_t at = width; at < length;) {
        glyph next = first_glyph(text + at, length - at);
        width += next.width;
        at += next.length;
    }
    return width;
}

size_t cli_text_escape(char **out, const char *text, size_t length, size_t width)
{
    size_t used = count_plain(text, length < width ? length : width);
    if (used)
        *out = mempcpy(*out, text, used);
    for (size_t at = used; at < length;) {
        glyph next = first_glyph(text + at, length - at);
        if (next.width > width - used)
            break;
        *out =
            next.escape[0] ? mempcpy(*out, next.escape, next.width) : mempcpy(*out, text + at, next.length);
        used += next.width;
        at += next.length;
    }
    return used;
}

void cli_text_write(FILE *stream, const char *text, size_t length, size_t width)
{
    for (size_t at = 0; at < length;) {
        glyph next = first_glyph(text + at, length - at);
        if (next.width > width)
            break;
        (void)fwrite(next.escape[0] ? next.escape : text + at, 1, next.escape[0] ? next.width : next.length,
                     stream);
        width -= next.width;
        at += next.length;
    }
}

void cli_lines_write(FILE *stream, const char *text, size_t length)
{
    size_t start = 0;
    for (size_t at = 0; at <= length; at++) {
        if (at < length && text[at] != '\n' && text[at] != '\t')
            continue;
        cli_text_write(stream, text + start, at - start, SIZE_MAX);
        (void)fputc(at < length ? text[at] : '\n', stream);
        start = at + 1;
    }
}

void cli_report(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fputs("cube: ", stderr);
    cli_lines_write(stderr, message, strlen(message));
    (void)fflush(stderr);
}

bool cli_fail_to_write(int cause)
{
    clearerr(stdout);
    return CLI_FAIL("cannot write to standard output: %s", strerror(cause));
}

bool cli_flush(void)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) || cli_fail_to_write(errno);
}

size_t cli_terminal_width(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : SIZE_MAX;
}

double cli_seconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
