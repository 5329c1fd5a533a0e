/* Reading a draft's stored facts: whole segments through a scan, or picked rows through a frame. */
#ifndef JOB_FACTS_H
#define JOB_FACTS_H

#include "build/rows.h"
#include "exec/stored_scan.h"
#include "job/draft.h"

typedef struct fact_reader fact_reader;

typedef struct fact_lowering {
    lowering lowering;
    fact_reader *reader;
} fact_lowering;

/* It must stay where it is. */
struct fact_reader {
    draft *draft;
    const draft_star *written; /* the segments' */
    fact_lowering stored;      /* over that star, with each fact's matches as they were */
    fact_lowering current;     /* over the draft's star, where a fact may have found its lookup row since */

    segment_list segments;
    const picked_rows *picks; /* or NULL */
    size_t pick_count;
    frame picked;
    stored_parts parts;
    const expr **columns;   /* for each of the written star's stored columns, once it is read */
    const expr *source_row; /* of the back-fill, where the fact gains columns */
};

cube_status fact_reader_scan(fact_reader *reader, workspace *work, draft *draft, const draft_star *written,
                             segment_list segments);
cube_status fact_reader_pick(fact_reader *reader, workspace *work, draft *draft, const picked_rows *picks,
                             size_t count);

/* A hidden column, which is derived where it is not stored. */
cube_status fact_reader_hidden(fact_reader *reader, uint32_t id, const expr **value);

/* Of picked rows: adds a column of the caller's, or gives the values, not coded, of an expression over the
 * star, of one over the reader's columns, or of a hidden column. */
cube_status fact_reader_add(fact_reader *reader, const vector *values, data_type type, const expr **column);
cube_status fact_reader_evaluate(fact_reader *reader, const expr *meaning, vector *values);
cube_status fact_reader_evaluate_lowered(fact_reader *reader, const expr *node, vector *values);
cube_status fact_reader_evaluate_hidden(fact_reader *reader, uint32_t id, vector *values);

/* For a reader of one segment of a fact that gains columns: finds its rows in the source. */
cube_status fact_reader_fill(fact_reader *reader);

/* What a new segment stores for each row, in the order of the draft's rules. It has room for one more. */
cube_status fact_reader_stored_columns(fact_reader *reader, const expr ***outputs);

cube_status fact_reader_partition_value(fact_reader *reader, const expr **value);

/* Call one of these last. The first scans the live rows that meet the conditions, which may be NULL. The
 * second gives the picked rows at these places: their stored columns, and then any partition value. */
cube_status fact_reader_open(fact_reader *reader, const expr_list *conditions, const expr *const *outputs,
                             size_t count, pipeline *rows);
cube_status fact_reader_open_picks(fact_reader *reader, const uint32_t *places, size_t place_count,
                                   const expr **columns, pipeline *rows);

/* Of one segment: its live rows that meet the conditions, ascending. */
cube_status fact_reader_find(fact_reader *reader, const expr_list *conditions, picked_rows *found);

/* The rows as a new segment takes them. `rows` gives the stored columns. */
cube_status facts_to_store(workspace *work, const row_rules *rules, const pipeline *rows, row_input *input);

#endif
