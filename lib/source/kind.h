/* What a kind of source implements, and what all kinds share. */
#ifndef SOURCE_KIND_H
#define SOURCE_KIND_H

#include "source/source.h"

enum {
    MAX_SOURCE_COLUMNS = 16384
};

typedef struct source_kind {
    size_t state_size; /* of source->state, which starts zeroed */
    /* Names the fields, calls source_apply_request, and settles the types. */
    cube_status (*open)(source *source, const source_request *request, runtime *runtime, cube_error *error);
    /* Adds chunks to `rows`, and none only at the end. */
    cube_status (*read)(source *source, size_t max_rows, runtime *runtime, table *rows, cube_error *error);
    /* Also runs after `open` has failed. May be NULL. */
    void (*close)(source *source);
    bool has_own_types; /* so the request's types are not applied */
} source_kind;

struct source {
    arena arena;
    const source_kind *kind;
    void *input; /* a source_spec, stream_input or arrays_input, by kind */
    void *state;
    const char *place; /* how messages name the source */
    field *fields;
    size_t field_count;
    size_t absent_count; /* of further fields, which are optional and which the kind knows nothing of */
    bool *wanted;
    const char **notes; /* NULL, or for each field NULL or what notes.h describes */
    size_t known_rows;  /* 0 unless opening counted them */
    size_t rows_read;
    double fraction;
};

typedef struct stream_input {
    struct ArrowArrayStream stream;
    bool started;
} stream_input;

typedef struct arrays_input {
    cube_column *columns;
    size_t column_count;
    size_t row_count;
} arrays_input;

extern const source_kind csv_source;
extern const source_kind sqlite_source;
extern const source_kind stream_source;
extern const source_kind store_source;
extern const source_kind parquet_source;
extern const source_kind arrays_source;

cube_status source_open(const source_kind *kind, void *input, const char *place,
                        const source_request *request, runtime *runtime, source **opened, cube_error *error);

/* How many bytes of values a kind may keep from the pass that settles the types. */
size_t source_room_to_keep(const memory_budget *budget);

/* Checks the fields' names and fills `wanted`. Unless the kind has its own types, it gives each wanted field
 * the type that was declared or kept, and leaves CUBE_NULL where the type is to be inferred. */
cube_status source_apply_request(source *source, const source_request *request, cube_error *error);

#endif
