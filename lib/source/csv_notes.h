/* Noticing a column that was read by the rules, but perhaps not as its author meant. */
#ifndef SOURCE_CSV_NOTES_H
#define SOURCE_CSV_NOTES_H

#include "source/csv_column.h"

/* Judges a column whose type is settled by the first rows, which `sample` holds. Returns NULL, or the place
 * to show, and then `note` has the words that follow the column's name. */
const char *csv_note_column(const csv_grid *sample, size_t position, const csv_column *column,
                            bool is_inferred, const csv_options *options, cube_error *note);

#endif
