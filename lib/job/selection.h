/* Which rows of a piece are loaded, by the watermark and the key, and which stored rows they replace. */
#ifndef JOB_SELECTION_H
#define JOB_SELECTION_H

#include "job/watermark.h"

/* What lasts from one piece of a load to the next. Zero is its start. */
typedef struct selection {
    watermark mark;
    bool skips_unchanged; /* a row that equals the one loaded under its key */
    bool lists_every_key; /* those of the last piece are seen too */
    segment_list seen;    /* the keys of the earlier pieces, in files that are never committed */
} selection;

typedef struct piece {
    scan *scan;
    const expr **fields;  /* over the scan */
    expr_list conditions; /* the same: the rows that count at all */
    row_numbers numbers;
    bool skips_loaded;
    bool is_last;
    pipeline filled; /* new versions of stored rows, as in filling.h; it has no scan if there are none */
} piece;

/* Kills the rows that the piece replaces. Where some of its own are not to be loaded, it gives it another
 * scan. */
cube_status selection_apply(workspace *work, draft *draft, selection *selection, piece *piece);

#endif
