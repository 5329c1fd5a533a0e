/* Writing a segment file. Many threads may add lists and tables at once. */
#ifndef SEGMENT_WRITER_H
#define SEGMENT_WRITER_H

#include "base/runtime.h"
#include "segment/reader.h"

#include <pthread.h>

typedef struct segment_writer {
    mapped_file file; /* as of the last segment_writer_map */
    int descriptor;
    atomic_uint_least64_t size;
    /* The start of the file waits here, so that a small one takes one write and no mapping. May be NULL. */
    char *head;
    atomic_size_t head_size;
    pthread_mutex_t lock; /* for the rest */
    arena arena;
    const stored_table **tables;
    size_t table_count;
    list_entry *lists;
    size_t list_count;
} segment_writer;

/* The writer must stay where it is. Close it after a failure too. */
cube_status segment_writer_open(segment_writer *writer, const char *path, memory_budget *budget,
                                cube_error *error);

/* Writes the bytes at the next aligned offset, which it gives. */
cube_status segment_writer_append(segment_writer *writer, const void *bytes, size_t size, uint64_t *offset,
                                  cube_error *error);

/* Stores the words and seconds, and not which values are NULL. `list` gives the ids, is_text and the count.
 */
cube_status segment_writer_add_list(segment_writer *writer, runtime *runtime, list_entry list,
                                    const vector *values, cube_error *error);

/* The list with these ids, or NULL. No thread may be adding one. */
const list_entry *segment_writer_find_list(const segment_writer *writer, uint32_t first_id,
                                           uint32_t second_id);

/* Copies the entry of a list whose bytes are written. */
cube_status segment_writer_enter_list(segment_writer *writer, const list_entry *list);

/* Copies the entries of a table whose blocks are written. It can be read after the next segment_writer_map.
 */
cube_status segment_writer_add_table(segment_writer *writer, const table_entry *entry,
                                     const column_entry *columns, const stored_table **added);

/* No thread may be reading or writing. */
cube_status segment_writer_map(segment_writer *writer, cube_error *error);

/* Ends the file, and gives its size. It is not synced, and can no longer be read through the writer. */
cube_status segment_writer_finish(segment_writer *writer, const uint64_t notes[SEGMENT_NOTES], uint64_t *size,
                                  cube_error *error);

void segment_writer_close(segment_writer *writer);

#endif
