/* Copying parts of one segment file to another, without unpacking them. Their checksums are verified. */
#ifndef SEGMENT_COPY_H
#define SEGMENT_COPY_H

#include "base/workspace.h"
#include "segment/writer.h"

/* Adds a table of some columns of `from`, under these ids. `entry` gives its tag, kind and column count. */
cube_status segment_copy_table(workspace *work, segment_writer *writer, const stored_table *from,
                               const stored_column *const *columns, const uint32_t *ids, table_entry entry,
                               const stored_table **added);

cube_status segment_copy_list(segment_writer *writer, const segment *from, const list_entry *list,
                              cube_error *error);

#endif
