/* What a build settles about a star, and the catalog keeps as JSON: the tables' columns, and the dimensions
 * and parts by the numbers that segments know them by. */
#ifndef QUERY_SCHEMA_H
#define QUERY_SCHEMA_H

#include "base/json.h"
#include "query/measures.h"

/* The ids of a segment's lists and columns. A column of the rows has its field's number. */
enum {
    LIST_OF_FIELD,     /* with a field: the dictionary of a text */
    LIST_OF_DIMENSION, /* with a dimension: its dictionary */
    LIST_OF_PART,      /* with a part: the dictionary of a text */
    LIST_OF_DERIVED, /* plus a dimension, with another that follows from it: that one's code for each code */
    FIRST_PART_ID = MAX_DIMENSIONS
};

/* The ids of the columns that may follow the fields of a table of rows. */
enum {
    HIDDEN_PARTITION = 1 << 20, /* a fact's partition value, where its fields do not fix it */
    HIDDEN_DIGEST,              /* of a fact as it was loaded, where it can be adjusted */
    HIDDEN_VERSION /* of a lookup's row; plus a role, the version that a fact keeps in it, or 0 */
};

/* A segment's notes. */
enum {
    NOTE_UNMATCHED_ROLES, /* a bit for each role in which some row has no match */
    NOTE_SUPERSEDED_ROWS, /* of a lookup table: how many of its last rows are old versions */
    NOTE_UNKEPT_ROWS,     /* how many facts its cuboids are of, where it holds no rows */
    NOTE_KEYLESS_ROLES    /* the unmatched roles in which each such row has a NULL in its key, so waits for no
                             row */
};

/* Adds a column as a dimension unless one means the same, and gives its number. `name` is borrowed. */
cube_status schema_add_dimension(workspace *work, star *star, const char *name, size_t column,
                                 size_t *dimension);

/* A list of [name, type], or NULL if memory ran out. */
json_t *schema_fields_to_json(table_fields fields);
cube_status schema_fields_from_json(workspace *work, const cube_model *model, const json_t *list,
                                    table_fields *fields);

cube_status schema_write(const star *star, arena *arena, const char **json);

/* The columns of each of the model's tables. */
cube_status schema_read_tables(workspace *work, const cube_model *model, const char *json,
                               table_fields **tables);

cube_status schema_read(workspace *work, const cube_model *model, const char *json, star *star);

#endif
