/* What stands at the ends of a CSV file's table and is no data: rows of totals or averages, and a footer. */
#ifndef SOURCE_CSV_TOTALS_H
#define SOURCE_CSV_TOTALS_H

#include "source/csv_layout.h"

/* Moves the layout's top and the file's end past what the options leave out. */
cube_status csv_cut_totals(text_file *file, csv_layout *layout, const csv_options *options,
                           const runtime *runtime, cube_error *error);

/* Fails if no option says what to do with first or last rows that sum up the others. */
cube_status csv_check_totals(const text_file *file, const csv_layout *layout, const csv_options *options,
                             const runtime *runtime, cube_error *error);

#endif
