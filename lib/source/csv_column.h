/* Turning one column of split rows into an array, and learning its type on the way. */
#ifndef SOURCE_CSV_COLUMN_H
#define SOURCE_CSV_COLUMN_H

#include "source/csv_split.h"
#include "source/profile.h"

/* How a column is read. Reading changes what is not settled, until it suits every field. */
typedef struct csv_column {
    data_type type;
    bool month_first;
    bool type_settled;
    bool order_settled;
    bool is_key;
    bool is_kept; /* its type is that of rows which were loaded before */
    value_profile profile;
} csv_column;

static inline bool csv_is_null(span text, const csv_options *options)
{
    const text_list *nulls = &options->nulls;
    for (size_t i = 0; i < nulls->count; i++)
        if (strlen(nulls->items[i]) == text.length && memcmp(nulls->items[i], text.data, text.length) == 0)
            return true;
    return text.length == 0;
}

/* Reads the fields at `position` of each row. A failure has the cause alone, and sets grid->end to its place.
 */
cube_status csv_read_column(csv_grid *grid, size_t position, const csv_options *options, csv_column *column,
                            arena *arena, array *values, cube_error *error);

/* Brings what is not settled in line with the profile, and tells whether that changed anything. */
bool csv_column_follow_profile(csv_column *column);

/* False if no further field can change how the column is read. */
bool csv_column_is_open(const csv_column *column);

/* Whether a further field may show, or settle, a doubt about the points in its numbers. */
bool csv_column_doubts_points(const csv_column *column, const csv_options *options);

#endif
