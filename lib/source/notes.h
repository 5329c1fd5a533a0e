/* A note says of a column why it may not have been read as meant, such as the one value that made it text.
 * Notes are a JSON object of texts by "table.column", or NULL for none. */
#ifndef SOURCE_NOTES_H
#define SOURCE_NOTES_H

#include "source/source.h"

#define NOTES_NAME "notes" /* in a job's summary, and among a cube's memos */

/* Adds those of an open source. */
cube_status notes_collect(json_t **notes, const source *source, const char *table);

/* Appends, to a message about types, the notes on the columns that it names. */
void notes_explain(json_t *notes, cube_error *error);

#endif
