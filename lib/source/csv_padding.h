/* Spaces around unquoted text, which may be layout, a slip, or a part of the value. */
#ifndef SOURCE_CSV_PADDING_H
#define SOURCE_CSV_PADDING_H

#include "source/builder.h"
#include "source/csv_column.h"

/* Shows the profile the first unquoted text with spaces around it. Fails, as csv_read_column does, at one
 * that is a key, or would split a group, as the same text is common without them. `texts` are the column's.
 */
cube_status csv_check_padding(csv_grid *grid, size_t position, const array_builder *texts, csv_column *column,
                              cube_error *error);

#endif
