/* The stored tables beside the fact, by their kinds: where a job gets their rows, and how it stores them. */
#ifndef JOB_SIDE_TABLES_H
#define JOB_SIDE_TABLES_H

#include "job/lookup_change.h"

/* Opens the input if the job has rows for it from the host or a source, or `must_open` it to reload it. Fails
 * if the table takes none. */
cube_status side_table_open(workspace *work, const draft *draft, table_input *input,
                            const table_origins *origins, source_request request, bool must_open);

/* For an input that a fresh draft has not opened: has the model make its rows, or keeps the stored table and
 * its companions, and sets their items of `tables`. */
cube_status side_table_supply(workspace *work, draft *draft, table_input *input, table_fields *tables);

/* Sets the items of `tables` for an input that is settled, and for its companions. The fact's too. */
cube_status side_table_list_fields(workspace *work, const cube_model *model, const table_input *input,
                                   table_fields *tables);

/* Reads, cleanses and extends the rows. They replace the table, or add to it and update it if it has a key
 * and the job is no reload. */
cube_status side_table_store(workspace *work, draft *draft, table_input *input, bool is_reload,
                             role_change *changes);

#endif
