/* Text for people: messages, and the user's data made safe and measured for a terminal. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <cube/base.h>

#include <stdio.h>

#define CLI_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* These report on standard error, so a caller that gets false has nothing to add. */
CLI_PRINTF_LIKE(1) void cli_report(const char *format, ...);
#define CLI_FAIL(...) (cli_report(__VA_ARGS__), false)

static inline bool cli_succeeded(cube_status status, const cube_error *error)
{
    return status == CUBE_OK || CLI_FAIL("%s", error->message);
}

/* Reports that standard output cannot be written, for this errno, and returns false. */
bool cli_fail_to_write(int cause);

/* Flushes standard output, and fails if any write to it did. */
bool cli_flush(void);

/* How many columns the text takes once its control characters and stray bytes are escaped. */
size_t cli_text_width(const char *text, size_t length);

/* Writes as much of the escaped text as fits in `width` columns. */
void cli_text_write(FILE *stream, const char *text, size_t length, size_t width);

/* The same into memory, which needs CLI_ESCAPED_BYTES for each byte. It moves `out` past what it wrote, and
 * returns the columns that it took. */
size_t cli_text_escape(char **out, const char *text, size_t length, size_t width);

enum {
    CLI_ESCAPED_BYTES = 4
};

/* Writes escaped text, but keeps its line breaks and tabs, and ends the last line. */
void cli_lines_write(FILE *stream, const char *text, size_t length);

/* SIZE_MAX if the stream is no terminal, or one of unknown size. */
size_t cli_terminal_width(FILE *stream);

/* A monotonic clock. */
double cli_seconds(void);

#endif
