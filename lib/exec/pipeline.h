/* Scans, pipelines and cursors. See README.md. */
#ifndef EXEC_PIPELINE_H
#define EXEC_PIPELINE_H

#include "exec/filter.h"
#include "expr/evaluate.h"

#define MOST_GUESSED_ROWS (SIZE_MAX >> 8)

typedef struct scan scan;
typedef struct cursor cursor;

typedef struct scan_kind {
    /* Calls cursor_push for each block of the morsel, until the cursor is stopped. */
    cube_status (*read)(const scan *scan, size_t morsel, cursor *cursor);
    /* One column of cursor->block, in the cursor's scratch: all of it, or if `rows` is set, `count` of them.
     */
    cube_status (*fetch)(const scan *scan, cursor *cursor, size_t column, const uint32_t *rows, size_t count,
                         vector *values);
    /* May be NULL. Leaves out blocks in which no row passes. It is called once, before any is read. */
    cube_status (*restrict_to)(scan *scan, workspace *work, const filter *filter);
    size_t sparse_below; /* `rows` is passed only if fewer than one row in this many is wanted; 0: never */
    /* May be NULL. Only the NULL flags of a whole column, or NULL if it has none. */
    cube_status (*fetch_nulls)(const scan *scan, cursor *cursor, size_t column, const uint8_t **nulls);
    /* May be NULL. Tries to make cursor->block only its rows that are TRUTH_TRUE, so that no others are read.
     */
    cube_status (*shrink)(cursor *cursor, const uint8_t *truths, bool *shrunk);
    /* May be NULL. A whole column in place, if it is int32_t with no NULLs and a multiple of PACK_LANES long;
     * else NULL. */
    const int32_t *(*lend_halves)(const scan *scan, cursor *cursor, size_t column);
    bool counts_exactly; /* the scan's `rows`, where there is no filter */
} scan_kind;

/* Starts each kind's own struct. */
struct scan {
    const scan_kind *kind;
    column_facts *columns;
    size_t column_count;
    size_t rows; /* at most; for a join, a guess */
    size_t morsel_count;
};

typedef struct pipeline {
    scan *scan;
    filter filter;
    const column_facts *columns; /* of the scan, in the rows that pass */
    const expr **outputs;        /* one may be NULL where the consumer allows it */
    column_facts *facts;         /* of the outputs */
    size_t output_count;
    size_t rows; /* a guess of how many pass */
} pipeline;

typedef cube_status (*consumer)(void *context, cursor *cursor);

struct cursor {
    evaluator evaluator; /* on the rows that are selected */
    const pipeline *pipeline;
    runtime *runtime;
    consumer consume;
    void *context;
    unsigned worker;
    size_t morsel;
    size_t blocks_left; /* set it to 0 to stop the morsel */
    arena scratch;      /* emptied after each block */

    const void *block; /* the scan's own */
    size_t block_rows;
    const uint32_t *rows;  /* those selected; NULL if all are */
    const uint8_t *truths; /* the same as a truth for each row of the block, or NULL */
    const vector **wholes;
    read_ahead ahead; /* what the scan lists, for any loop to fetch */
};

/* A scan serves one pipeline. `conditions` may be NULL. */
cube_status pipeline_open(workspace *work, scan *scan, const expr_list *conditions,
                          const expr *const *outputs, size_t output_count, pipeline *pipeline);

/* Gives a pipeline, or a copy of one, other outputs of the same rows. */
cube_status pipeline_set_outputs(workspace *work, pipeline *pipeline, const expr *const *outputs,
                                 size_t output_count);

/* Has a pipeline, or a copy of one, test one more condition after its own. */
cube_status pipeline_add_condition(workspace *work, pipeline *pipeline, const expr *condition);

/* The workers' numbers are below this. */
unsigned pipeline_workers(const workspace *work, const pipeline *pipeline);

cube_status pipeline_run(workspace *work, const pipeline *pipeline, consumer consume, void *context);

/* The same for the morsels from this one on. */
cube_status pipeline_run_from(workspace *work, const pipeline *pipeline, size_t morsel, consumer consume,
                              void *context);

/* Evaluates `count` outputs from `first` on, only to see whether that fails. */
cube_status pipeline_try(workspace *work, const pipeline *pipeline, size_t first, size_t count);

/* Runs the first block of `count` morsels, spread from the first to the last, on this thread. */
cube_status pipeline_run_sample(workspace *work, const pipeline *pipeline, size_t count, consumer consume,
                                void *context);

/* Runs one morsel on this thread, as worker 0. */
cube_status pipeline_run_morsel(runtime *runtime, const pipeline *pipeline, size_t morsel, consumer consume,
                                void *context, cube_error *error);

/* Filters a block and hands it on. `settled` has a bit for each restriction that all its rows pass. */
cube_status cursor_push(cursor *cursor, const void *block, size_t rows, uint64_t settled);

/* Keeps the selected rows that are TRUTH_TRUE. None may be left. */
cube_status cursor_select(cursor *cursor, const uint8_t *truths);

/* The values of an expression that is a column, where the scan can lend them; else NULL. */
const int32_t *cursor_halves(cursor *cursor, const expr *output);

/* Evaluates every output. They are coded as their facts say, unless `decoded` is set. */
cube_status cursor_outputs(cursor *cursor, bool decoded, vector **outputs);

/* A size that gives each thread several morsels, and none so small that taking it costs much. */
size_t morsel_rows(const workspace *work, size_t rows);

#endif
