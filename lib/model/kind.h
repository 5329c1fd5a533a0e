/* The kinds of table. Each is an entry of the list in tables.c, and has a file of its own. */
#ifndef MODEL_KIND_H
#define MODEL_KIND_H

#include "base/workspace.h"
#include "column/vector.h"
#include "model/document.h"

#include <string.h>

enum {
    MAX_MADE_ROWS = 1 << 20
};

typedef enum table_trait {
    TAKES_SOURCE = 1 << 0,
    TAKES_COLUMNS = 1 << 1,
    IS_LOADED = 1 << 2, /* a job may be handed its rows, so they can be cleansed and guarded */
    IS_STORED = 1 << 3  /* so it can be a lookup; else it is one of the model's views */
} table_trait;

/* The columns of a table that its kind extends, and those of its closure. */
typedef struct extended_fields {
    table_fields added;
    table_fields closure;
} extended_fields;

/* Each function may be NULL. */
struct model_kind {
    const char *name;
    unsigned traits;
    const char *settings[8]; /* its own fields in the model */
    cube_status (*read)(const model_reader *reader, const model_entry *entry, model_table *table);

    /* Gives a role that has no "on" its keys. */
    cube_status (*join)(const model_reader *reader, const model_table *table, model_role *role);

    /* Adds to the model what the table needs of it, once the model's JSON is written. */
    cube_status (*complete)(const model_reader *reader, const model_table *table);

    /* Fills one of the `made_rows` rows, in the table's `columns`. */
    void (*make_row)(const model_table *table, size_t row, cube_value *values);

    /* A kind with these two adds `added_count` columns to the `given` ones, and has a closure. `extend` takes
     * the `old` rows that `rows` does not replace, and works out the rest. No frame is coded. */
    cube_status (*list_fields)(workspace *work, const model_table *table, table_fields given,
                               extended_fields *fields);
    cube_status (*extend)(workspace *work, const model_table *table, table_fields given, const frame *old,
                          frame *rows, frame *closure);
};

extern const model_kind source_table;
extern const model_kind date_table;
extern const model_kind hierarchy_table;
extern const model_kind junk_table;
extern const model_kind aggregate_table;
extern const model_kind custom_table;
extern const model_kind external_table;
extern const model_kind companion_table; /* a closure, or rows set aside: written with another table */

static inline bool table_has(const model_table *table, table_trait trait)
{
    return table->kind->traits & trait;
}

static inline cube_value int_value(int64_t number)
{
    return (cube_value){.type = CUBE_INT, .integer = number};
}

/* NULL gives NULL. */
static inline cube_value text_value(const char *text)
{
    return (cube_value){
        .type = text ? CUBE_TEXT : CUBE_NULL, .text = text, .length = text ? strlen(text) : 0};
}

#endif
