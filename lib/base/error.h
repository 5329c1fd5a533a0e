/* Failing with a message, and passing a failure up. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <cube/base.h>

#define TRY(call)                          \
    do {                                   \
        cube_status tried_status = (call); \
        if (tried_status != CUBE_OK)       \
            return tried_status;           \
    } while (0)

/* Fills `error` and gives `status`. A macro, so that analysers see which status comes back. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), (cube_status)(status))

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

PRINTF_LIKE(3) void error_set(cube_error *error, cube_status status, const char *format, ...);

/* Adds to the end of the message, typically the way out. */
PRINTF_LIKE(2) void error_append(cube_error *error, const char *format, ...);

/* Puts the place before the message of a failure, and returns `status`. Does nothing to CUBE_OK. */
PRINTF_LIKE(3) cube_status error_locate(cube_error *error, cube_status status, const char *format, ...);

/* Inside the library `error` is never NULL, and CUBE_ERROR_MEMORY travels without a message. Each public call
 * ends with this, which words it and hands the error to a caller who wants it. */
cube_status error_publish(cube_status status, const cube_error *error, cube_error *callers);

#endif
