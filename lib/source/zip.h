/* A stream for each column, as one stream of struct arrays. */
#ifndef SOURCE_ZIP_H
#define SOURCE_ZIP_H

#include "base/common.h"
#include "base/error.h"

#include <cube/arrow.h>

/* Takes the columns' streams if it succeeds. The names are copied. */
cube_status zip_streams(const char *const *names, struct ArrowArrayStream *const *columns, size_t count,
                        struct ArrowArrayStream *zipped);

#endif
