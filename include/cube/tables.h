/* Handing rows in: a set of named tables for one job or one query. */
#ifndef CUBE_TABLES_H
#define CUBE_TABLES_H

#include <cube/arrow.h>
#include <cube/base.h>

typedef struct cube_tables cube_tables;

/* One column of a table in plain C arrays. */
typedef struct cube_column {
    const char *name;
    cube_type type;
    int32_t scale; /* a decimal's digits after the point, 0 to 18 */
    /* By type: bool[]; int64_t[] for int, decimal and timestamp; double[]; int32_t[] for date; and for text,
     * const char *[] of NUL-terminated strings, where a NULL pointer is NULL. */
    const void *values;
    const bool *nulls; /* true where the value is NULL; may be left out */
} cube_column;

CUBE_API cube_status cube_tables_create(cube_tables **tables, cube_error *error);

/* Adds a stream of struct arrays, whose buffers are read in place. The set takes the stream, on failure too,
 * and marks the caller's struct released. A stream can be read once: a second job or query on it fails. */
CUBE_API cube_status cube_tables_add_stream(cube_tables *tables, const char *name,
                                            struct ArrowArrayStream *stream, cube_error *error);

/* The same with a stream for each column, whose chunks need not line up. For a table of many small chunks, a
 * producer often gives these several times as fast. */
CUBE_API cube_status cube_tables_add_column_streams(cube_tables *tables, const char *name,
                                                    const char *const *column_names,
                                                    struct ArrowArrayStream *const *streams,
                                                    size_t column_count, cube_error *error);

/* Adds a table of plain arrays. The arrays are borrowed, and must stay unchanged until the set is freed. */
CUBE_API cube_status cube_tables_add_columns(cube_tables *tables, const char *name,
                                             const cube_column *columns, size_t column_count,
                                             size_t row_count, cube_error *error);

/* Adds a table that is read from files. `source` is a CSV path or glob or, if it starts with "{", a source
 * in JSON as a model has it: {"csv": "a.csv", "delimiter": ";"}, {"sqlite": "a.db", "table": "t"} or
 * {"store": "staging.cube", "query": "SELECT ..."}. */
CUBE_API cube_status cube_tables_add_source(cube_tables *tables, const char *name, const char *source,
                                            cube_error *error);

/* Makes the sources that name this connection read from `path`, in the job or query that is given the set. It
 * comes before the store's own. A job remembers it for resuming, and refuses a name that no source has. */
CUBE_API cube_status cube_tables_set_connection(cube_tables *tables, const char *name, const char *path,
                                                cube_error *error);

CUBE_API void cube_tables_free(cube_tables *tables);

#endif
