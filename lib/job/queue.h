/* Segments that wait to be written, and the steps that write them. */
#ifndef JOB_QUEUE_H
#define JOB_QUEUE_H

#include "build/builder.h"
#include "job/draft.h"

typedef enum segment_phase {
    STORING_ROWS,
    CODING_DIMENSIONS,
    ADDING_CUBOIDS,
    ENDING,
    FINISHED
} segment_phase;

typedef struct segment_task {
    row_input input;
    held_file **cells; /* in place of that, segments to merge that hold no rows */
    size_t cell_count;
    held_file *earlier;         /* the same rows, before the job; may be NULL */
    const held_file *picked_in; /* whose picks it keeps; may be NULL */
    bool copies_rows;           /* from that, in place of the input */
    catalog_file file;          /* its range and looseness from the start, and the rest once it is written */
    bool is_loaded;             /* its rows are new to the cube */
    bool may_lack_cuboids;
    bool defers_cuboids; /* until it is merged */
    uint64_t
        identity; /* the same in each attempt at the job that gives it the same rows; 0 if it is not kept */

    segment_phase phase;
    segment_builder *builder;
    bool is_reused;
    size_t copied_cuboids;
    uint64_t unmatched[MAX_LOOKUPS + 1];
} segment_task;

/* Zero, with the draft and the arena's budget set, is empty. */
typedef struct segment_queue {
    draft *draft;
    arena arena; /* for the tasks and all that they read, until they are done */
    segment_task *tasks;
    size_t count;
    size_t done;
    uint64_t rows_to_come; /* a guess at those that the job loads after these */
    bool is_last;          /* no loaded rows come after these */
    bool has_dimensions;
    uint64_t rows_written;
    const kept_file *kept; /* by earlier attempts */
    size_t kept_count;
    struct forecast *forecast; /* if set, it takes the cuboids, which are not made */
    const char *schema;        /* made when a segment is first kept or looked for */
} segment_queue;

/* Cuts the rows, which give the stored columns and then any partition value, and adds a task like `model` for
 * each slice. */
cube_status queue_add_facts(segment_queue *queue, workspace *work, const pipeline *rows, bool by_periods,
                            segment_task model);

/* `rows` is NULL for a task that has cells. */
cube_status queue_add(segment_queue *queue, workspace *work, const pipeline *rows, segment_task task);

/* Whether its tasks are few and small, so that none is worth keeping for a resumption. */
bool queue_is_short(const segment_queue *queue);

/* Does a bounded part of the work. Finished segments join the draft. */
cube_status queue_step(segment_queue *queue, runtime *runtime, cube_error *error);

/* From 0 to 1. */
double queue_fraction(const segment_queue *queue);

/* Forgets the tasks, and frees the arena. */
void queue_clear(segment_queue *queue);

#endif
