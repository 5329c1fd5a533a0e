/* The files of a CSV source: where each has its rows, and how their columns make the source's fields. */
#ifndef SOURCE_CSV_FILES_H
#define SOURCE_CSV_FILES_H

#include "source/csv_layout.h"

typedef struct csv_file {
    text_file contents; /* first, so that it leads back here */
    csv_layout layout;
    csv_options options; /* the source's, with what the layout has decided */
    size_t body;         /* the first row that is read */
    size_t *positions;   /* where each of the source's fields stands in this file's rows */
} csv_file;

typedef struct csv_files {
    csv_file *items;
    size_t count;
} csv_files;

static inline bool csv_file_is_read(const csv_file *file)
{
    return file->layout.field_count && file->contents.length;
}

/* Names the source's fields, and applies the request. Close each file's contents after a failure too. */
cube_status csv_files_open(csv_files *files, source *source, const source_request *request, runtime *runtime,
                           cube_error *error);

/* Fails if one of these has changed since it was opened. */
cube_status csv_files_check(csv_file *first, const csv_file *last, cube_error *error);

#endif
