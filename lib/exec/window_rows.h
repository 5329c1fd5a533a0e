/* Whole partitions of a window's input in order, and what is computed from them. */
#ifndef EXEC_WINDOW_ROWS_H
#define EXEC_WINDOW_ROWS_H

#include "exec/window.h"

/* Stretches of neighbouring rows. */
typedef struct row_runs {
    uint32_t *numbers; /* of each row's run */
    uint32_t *starts;  /* of each run, and then the number of rows */
    size_t count;
} row_runs;

/* Rows are numbered in the window's order, except in `input`. */
typedef struct window_rows {
    workspace *work;      /* whose arena lasts for one step: the sort, or a call */
    arena *kept;          /* for the fields below */
    const window *window; /* whose keys and arguments are constants, or columns of `input` */
    frame input;
    size_t count;
    uint32_t *order; /* each row's place in `input` */
    vector *ordered; /* those columns of `input` that were asked for */
    row_runs partitions;
    row_runs peers; /* rows that tie in a partition; found only for the calls that look at them */

    /* The calls for the words of one state of moments come in a row, and share it. */
    const window_call *moments_call;
    int64_t *moments;
} window_rows;

/* The rows of each row's frame: from its start to just before its end, which is not before the start. */
typedef struct row_frames {
    uint32_t *starts;
    uint32_t *ends;
} row_frames;

static inline uint32_t run_start(const row_runs *runs, size_t row)
{
    return runs->starts[runs->numbers[row]];
}

static inline uint32_t run_end(const row_runs *runs, size_t row)
{
    return runs->starts[runs->numbers[row] + 1];
}

/* window_rows.c */

/* The caller sets the fields down to `input`, which has at least one row. */
cube_status window_rows_sort(window_rows *rows, size_t column_count);

/* A constant or a column, not coded. */
cube_status window_rows_read(window_rows *rows, const expr *value, vector *values);

cube_status window_rows_frame(window_rows *rows, const window_frame *frame, row_frames *frames);

/* window_values.c */

cube_status window_compute(window_rows *rows, const window_call *call, vector *values);

/* window_aggregates.c */

cube_status window_aggregate(window_rows *rows, const window_call *call, vector *values);

#endif
