/* Reading and writing a stored table other than the fact, all at once. No frame here is coded. */
#ifndef JOB_WHOLE_TABLE_H
#define JOB_WHOLE_TABLE_H

#include "build/rows.h"
#include "job/draft.h"

/* The table's current rows from before the job, in the first `fields`, which may have gained types since. Any
 * superseded rows lie past the frame's end. A fresh draft has no rows. */
cube_status whole_table_read(workspace *work, const draft *draft, size_t table, table_fields fields,
                             frame *rows);

/* Whether a column that was all NULL has a type now, so that the table must be written again. */
bool whole_table_gains_types(const draft *draft, size_t table);

/* Writes a file, and puts it in the table's place. */
cube_status whole_table_write(workspace *work, draft *draft, size_t table, const row_input *rows,
                              size_t superseded);
cube_status whole_table_write_frame(workspace *work, draft *draft, size_t table, table_fields fields,
                                    const frame *rows);

/* Replaces a table that is not joined, unless it has these rows already. `changed` is set to the number of
 * rows that leave or enter it. */
cube_status whole_table_replace(workspace *work, draft *draft, size_t table, const frame *rows,
                                uint64_t *changed);

/* Flags the rows of two frames that pair off, as they are alike in the `used` columns, or in all. */
cube_status frames_pair_off(arena *arena, const frame sides[2], table_fields fields, const bool *used,
                            uint8_t *paired[2]);

#endif
