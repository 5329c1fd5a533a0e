/* A table in memory, and what a sample tells of its columns. */
#ifndef ADVISOR_SURVEY_H
#define ADVISOR_SURVEY_H

#include "advisor/words.h"
#include "base/workspace.h"
#include "column/index.h"
#include "column/table.h"
#include "source/source.h"

enum {
    MOST_KEY_PARTS = 3
};

typedef struct surveyed_column {
    const char *name;
    words words; /* less a prefix that all the table's columns have */
    meaning meaning;
    data_type declared; /* in the model */
    data_type type;     /* of the values below, in which timestamps that are all midnights are dates */
    vector sample;
    const dictionary *values; /* sorted, unless they are texts */
    const uint32_t *codes;    /* for each row of the sample */
    size_t distinct;
    size_t nulls;
    bool spells_dates; /* integers such as 20270104 */
    bool is_attribute; /* a number that follows from an id or a name which many rows share */
} surveyed_column;

typedef struct column_set {
    const surveyed_column *items[MOST_KEY_PARTS];
    size_t count;
} column_set;

/* Columns that may be a key, indexed over all the rows. */
typedef struct table_key {
    column_set columns;
    const key_index *index;
    const char *repeated; /* a value that several rows have, or NULL */
    struct table_key *next;
} table_key;

typedef struct surveyed_table {
    const char *name;
    words words;
    const source_spec *spec; /* NULL for a stream or arrays */
    bool is_unnamed;         /* its columns have made-up names */
    bool is_cut;             /* it has more rows than were read */
    table rows;
    size_t sample_rows;
    surveyed_column *columns;
    size_t column_count;
    const surveyed_column *days; /* if it is a calendar, with one row for most days of a range */
    table_key *keys;             /* those looked at so far */
} surveyed_table;

/* Reads the source. `names`, if there are any, replace those of its columns. Free `rows` after a failure too.
 */
cube_status survey_table(workspace *work, source *source, words names, surveyed_table *table);

const surveyed_column *survey_find_column(const surveyed_table *table, const char *name);

/* In the sample, and apart from a few NULLs. */
bool survey_is_unique(const surveyed_table *table, const surveyed_column *column);

/* Whether rows of the sample that agree in `column` also agree in `other`. */
cube_status survey_determines(arena *arena, const surveyed_table *table, const surveyed_column *column,
                              const surveyed_column *other, bool *determines);

/* Indexes the columns, or finds the index that was made before. */
cube_status survey_key(workspace *work, surveyed_table *table, column_set columns, const table_key **key);

/* Whether each row has a value of its own, and no NULL. It keeps nothing. */
cube_status survey_identifies(const workspace *work, const surveyed_table *table, column_set columns,
                              bool *identifies);

static inline bool survey_has_dates(const surveyed_column *column)
{
    return column->distinct && (column->spells_dates || type_is_temporal(column->type));
}

/* The day that a code stands for, in a column that has dates. */
int64_t survey_day(const surveyed_column *column, size_t code);

/* The word of a code, which is the number itself in a column of integers. */
static inline int64_t survey_word(const surveyed_column *column, size_t code)
{
    return column->values->values.words[code];
}

/* The value of a code, in a column of numbers. */
double survey_number(const surveyed_column *column, size_t code);

#endif
