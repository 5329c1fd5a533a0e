/* CSV files, SQLite databases, Arrow streams and plain arrays, each as one stream of table chunks. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "base/runtime.h"
#include "column/table.h"

#include <cube/tables.h>
#include <jansson.h>

/* Where rows are read from: the "source" of a model's table. */
typedef struct source_spec source_spec;

/* Checks a path or an object, and fails with CUBE_ERROR_MODEL. It reads no file. Relative paths start at
 * `directory`, or at the working directory if that is NULL. */
cube_status source_spec_parse(const json_t *json, const char *directory, arena *arena,
                              const source_spec **spec, cube_error *error);

/* Whether JSON can hold its path. */
bool source_spec_is_utf8(const source_spec *spec);

/* A new JSON value that parses to the same spec from any directory, or NULL if memory ran out. */
json_t *source_spec_to_json(const source_spec *spec);

/* Whether it is in SQLite and can be narrowed to the rows that meet a condition in SQLite's SQL. */
bool source_spec_takes_condition(const source_spec *spec);
cube_status source_spec_narrow(const source_spec *spec, const char *condition, arena *arena,
                               const source_spec **narrowed);

/* One of a source's text files, and the stretch of its text whose rows are read: at first all of it. */
typedef struct source_file {
    const char *path;
    const struct text_file *text; /* remembered, so it has its hash */
    size_t start;                 /* of a row; anywhere in the header for the first */
    size_t end;
} source_file;

/* What a reader wants of a source. */
typedef struct source_request {
    /* The model's "columns". A file or database gives these columns in these types, or fails at the value
     * that does not fit exactly. Arrow and plain arrays keep their own types, for the reader to cast. A name
     * that the source lacks is a CUBE_ERROR_MODEL that suggests the nearest. */
    const field *declared;
    size_t declared_count;
    /* Types kept from an earlier load. Like `declared`, but a name may be missing, and order means nothing.
     */
    const field *kept;
    size_t kept_count;
    /* Columns for which this gives false are not read: their arrays have LAYOUT_NULL, and their type may be
     * CUBE_NULL. Without it all are read. */
    bool (*wants)(const void *context, const char *column);
    const void *context;
    /* May be NULL. A source of text files calls it once, before it reads any row. */
    cube_status (*choose_files)(void *files_context, source_file *files, size_t count, cube_error *error);
    void *files_context;
    /* Takes a further look at text files, to tell a rewritten file from a grown one. */
    bool is_for_job;
    /* The first read will be of all rows, so they may share their memory. */
    bool is_read_at_once;
    /* The reader will take the fields, and no row. */
    bool wants_no_rows;
    /* Columns that identify or join rows, in which a CSV file may have no stray spaces. */
    const char *const *keys;
    size_t key_count;
    /* Columns that the source, or some of its files, may lack. They are then given as NULL. */
    const char *const *optional;
    size_t optional_count;
    /* The reader takes only the kept columns, so files need not agree on the others. */
    bool takes_only_kept;
} source_request;

bool source_request_is_optional(const source_request *request, const char *column);

typedef struct source source;

/* Opens a table of a host's set. `found` is NULL, with no error, if the set has none of that name. The set
 * must outlive the source. */
cube_status source_open_table(cube_tables *tables, const char *name, const source_request *request,
                              runtime *runtime, source **found, cube_error *error);

cube_status source_open_spec(const source_spec *spec, const source_request *request, runtime *runtime,
                             source **opened, cube_error *error);

/* The columns, whose types are settled once the source is open. They live until it is closed. A column in
 * which every value is NULL, and whose type nothing tells, is CUBE_NULL. */
const field *source_fields(const source *source, size_t *count);

/* Gives an empty table its own copy of them. */
cube_status source_copy_fields(const source *source, table *rows);

/* How many rows it has, if opening it counted them; else 0. */
size_t source_known_rows(const source *source);

/* Fills an empty table, which then does not depend on the source, with the next rows: about `max_rows`, or
 * all that are left. It has fields but no rows at the end. Rows keep the source's order. */
cube_status source_read(source *source, size_t max_rows, runtime *runtime, table *rows, cube_error *error);

/* How much has been read, from 0 to 1, or a negative number if the source cannot tell. */
double source_fraction_read(const source *source);

void source_close(source *source);

/* The index of the first field with this name, or `count`. */
size_t source_find_field(const field *fields, size_t count, const char *name);

/* The name of a set's table, or NULL past the last. `tables` may be NULL. */
const char *tables_name(const cube_tables *tables, size_t index);

/* Where that table is read from, or NULL for a stream or arrays. */
const source_spec *tables_spec(const cube_tables *tables, size_t index);

#endif
