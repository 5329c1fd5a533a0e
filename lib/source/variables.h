/* Named values that a query uses as :name. They are always bound, and never become part of its text. */
#ifndef SOURCE_VARIABLES_H
#define SOURCE_VARIABLES_H

#include "base/memory.h"

#include <sqlite3.h>

typedef struct variable {
    const char *name;
    cube_value value;
} variable;

typedef struct variable_list {
    variable *items;
    size_t count;
    bool are_parameters; /* of one query, and not a workflow's */
} variable_list;

/* The length of the name that the text starts with. */
size_t variable_name_length(const char *text);

/* In these calls `variables` is NULL outside a workflow, and a name that it lacks is a CUBE_ERROR_QUERY. */
cube_status variables_find(const variable_list *variables, const char *name, cube_value *value,
                           cube_error *error);

/* For libcube's SQL: gives it with a ? in the place of each variable, and the values in that order. */
cube_status variables_bind_sql(const variable_list *variables, arena *arena, const char **sql,
                               const cube_value **values, size_t *count, cube_error *error);

/* Dates and timestamps are bound as ISO 8601 text, and decimals as floats. */
cube_status variables_bind_sqlite(const variable_list *variables, sqlite3_stmt *statement, cube_error *error);

#endif
