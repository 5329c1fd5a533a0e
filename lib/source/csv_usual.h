/* Fast loops for the usual spellings of each type other than text. */
#ifndef SOURCE_CSV_USUAL_H
#define SOURCE_CSV_USUAL_H

#include "source/builder.h"
#include "source/csv_column.h"

/* Reads the fields at `position` from `row` on, and returns the first row that needs more care, as it may
 * change the column's type or not fit it. `date_format` is one that spelling_find_date_format gave, or NULL.
 */
size_t csv_read_usual(const csv_grid *grid, size_t position, size_t row, const csv_options *options,
                      const char *date_format, csv_column *column, array_builder *builder);

#endif
