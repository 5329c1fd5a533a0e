/* A column of SQLite's, which may hold any value: the type that holds them all, and each value in a type. */
#ifndef SOURCE_SQLITE_COLUMN_H
#define SOURCE_SQLITE_COLUMN_H

#include "source/builder.h"
#include "source/profile.h"

/* What the values so far have shown. */
typedef struct sqlite_survey {
    data_type declared; /* it only chooses among the types that hold them all */
    unsigned kinds;     /* a bit for each cube_type */
    bool not_bool;
    value_profile profile; /* only where a decimal, date or timestamp is declared */
    uint64_t largest;      /* of the whole parts that the profile has not seen */
} sqlite_survey;

/* `declared` is the type in the table's definition, or NULL. */
sqlite_survey sqlite_survey_start(const char *declared);

void sqlite_survey_add(sqlite_survey *survey, const cube_value *value);

data_type sqlite_survey_type(const sqlite_survey *survey);

/* NULL, or the words after the column's name for why it does not have the type that it was declared with. */
const char *sqlite_survey_note(const sqlite_survey *survey);

/* Sets a row to the value in that type, or fails with the cause alone. */
cube_status sqlite_store(array_builder *builder, size_t row, const cube_value *value, data_type type,
                         cube_error *error);

#endif
