/* Testing a table's rows against its rules, and keeping those that are set aside. */
#ifndef JOB_CLEANSING_H
#define JOB_CLEANSING_H

#include "job/selection.h"

/* One table's cleansing in one job. Start with the first two fields set. */
typedef struct cleansing {
    draft *draft;
    size_t table;
    frame *set_aside; /* one for each piece that had bad rows; in the draft's arena */
    size_t set_aside_count;
} cleansing;

/* The columns of the rows that are set aside from a table with these. */
cube_status cleansing_list_fields(workspace *work, table_fields own, table_fields *fields);

/* Fails at the piece's first bad row or, if those are set aside, gives the piece a scan without them. The
 * last two are for the fact alone: the way from its star to the piece's scan, and the conditions over that
 * scan that a row must meet to be tested at all. */
cube_status cleansing_apply(workspace *work, cleansing *cleansing, piece *piece, lowering *lowering,
                            expr_list conditions);

/* Adds the bad rows to those set aside before. Where the job `rereads` its source, a row that is there
 * already is not added again. */
cube_status cleansing_finish(workspace *work, const cleansing *cleansing, bool rereads);

/* Empties the fact's rows set aside, in a draft that is not bound. */
cube_status cleansing_purge(workspace *work, draft *draft);

#endif
