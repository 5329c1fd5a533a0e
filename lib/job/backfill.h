/* Taking the values of new columns from a source, for the rows that are stored. A row is found by its key or,
 * where there is none, by all its old values. */
#ifndef JOB_BACKFILL_H
#define JOB_BACKFILL_H

#include "expr/lookup.h"
#include "job/input.h"

/* Start with the fields down to `arena`. */
typedef struct backfill {
    table_fields fields; /* the old ones, and then the new */
    size_t old_count;
    size_t keys[MAX_KEY_COLUMNS];
    size_t key_count;
    const expr *watermark; /* over the fields; it tells which of a key's rows counts. May be NULL. */
    arena *arena;          /* which lasts while it is used */

    size_t *given; /* the field of each of the input's */
    frame *pieces; /* of the source: each row's identity, its new values, and any watermark; after a row of
                      NULLs */
    size_t piece_count;
    size_t source_rows;
    const key_index *index; /* of the identities */
    uint32_t *heads; /* for the first row of each identity: the one to hand out next, or 0. NULL if no key
                        repeats. */
    uint32_t *nexts; /* without a key: the row to hand out after each */
    lookup_column *columns; /* the new ones */
    uint64_t unfilled;      /* rows that the source did not have */
} backfill;

/* Settles which of the input's columns are read. */
cube_status backfill_start(workspace *work, backfill *fill, table_input *input);

/* Takes the input's next piece. */
cube_status backfill_read(workspace *work, backfill *fill, table_input *input, size_t max_rows);

/* Call it once the whole source is read. */
cube_status backfill_index(workspace *work, backfill *fill);

/* Where `heads` is NULL: the row of `columns`, or 0, as an expression over `fields`. It counts nothing. */
cube_status backfill_find(workspace *work, const backfill *fill, const expr *const *fields, const expr **row);

/* Gives each of a scan's rows a row of `columns`, or 0. `fields` are the old ones, in their new types. `dead`
 * is a bitmap of the rows to skip, or NULL. */
cube_status backfill_match(workspace *work, backfill *fill, scan *rows, const expr *const *fields,
                           const uint8_t *dead, const lookup_column **matches);

#endif
