#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(cube_error *error, cube_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

void error_append(cube_error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
}

cube_status error_locate(cube_error *error, cube_status status, const char *format, ...)
{
    if (status == CUBE_OK || status == CUBE_ERROR_MEMORY)
        return status;
    cube_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_append(error, ": %s", cause.message);
    error->status = status;
    return status;
}

cube_status error_publish(cube_status status, const cube_error *error, cube_error *callers)
{
    if (status == CUBE_OK || !callers)
        return status;
    if (status == CUBE_ERROR_MEMORY)
        return FAIL(callers, status, "out of memory, or the work needs more than memory_limit allows");
    return FAIL(callers, status, "%s", error->message);
}
