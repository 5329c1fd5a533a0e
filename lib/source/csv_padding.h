/* Spaces around unquoted text, which may be layout, a slip, or a part of the value. */
#ifndef SOURCE_CSV_PADDING_H
#define SOURCE_CSV_PADDING_H

#include "source/builder.h"
#include "source/csv_column.h"
#include "source/csv_layout.h"
#include "source/csv_window.h"

/* Marks the columns whose spaces are layout: in the first rows each value has some, or they bring the values
 * to one width. `is_padded` is NULL if there is no such column. */
cube_status csv_find_padding(csv_window *window, const text_file *file, const csv_layout *layout,
                             arena *arena, bool **is_padded, cube_error *error);

/* Shows the profile the first unquoted text with spaces around it. Fails, as csv_read_column does, at one
 * that is a key, or would split a group, as the same text is common without them. `texts` are the column's.
 */
cube_status csv_check_padding(csv_grid *grid, size_t position, const array_builder *texts, csv_column *column,
                              cube_error *error);

#endif
