/* The strategies that find rows' groups. They see a row as words: those of its key, and then one for each
 * lane. */
#ifndef EXEC_GROUPING_H
#define EXEC_GROUPING_H

#include "exec/key_layout.h"
#include "exec/lanes.h"
#include "kernel/key_table.h"
#include "kernel/partitions.h"

typedef struct grouping grouping;

typedef struct strategy {
    const char *name;
    /* NULL for one that reads the input only when it is itself read. A lane's words may be NULL. */
    cube_status (*add)(grouping *grouping, size_t input, cursor *cursor, const int64_t **words, size_t count);
    /* Sets the number of morsels, and the most groups there may be. */
    cube_status (*finish)(grouping *grouping, workspace *work);
    cube_status (*read)(const grouping *grouping, size_t morsel, cursor *cursor);
    cube_status (*start)(grouping *grouping, workspace *work); /* lays out the lanes, and may add some */
} strategy;

extern const strategy bitmap_strategy;
extern const strategy dense_strategy;
extern const strategy hashed_strategy;
extern const strategy runs_strategy;

/* Rows in partitions. They leave out the lanes that have no words, or only ones. */
typedef struct spill {
    partitions rows;
    const int64_t **left_out; /* for each lane: NULL, the ones, or else it is in the rows */
} spill;

/* What one thread has gathered. */
typedef struct group_worker {
    arena arena;
    size_t rows;
    size_t rows_summed; /* misfits too */
    uint64_t halves;    /* of the batch at hand; see lanes_evaluate */
    int64_t *dense;
    key_table table;
    size_t rows_at_review;
    size_t groups_at_review;
    bool passes_through;
    spill *spills;  /* one for each input, and then one for the table's entries */
    char apart[64]; /* from the next worker's cache lines */
} group_worker;

struct grouping {
    const strategy *strategy;
    const aggregation *aggregation;
    key_layout layout;
    lanes *lanes;
    bool takes_halves;
    size_t expected_rows;
    group_worker *workers;
    size_t worker_count;
    int64_t *dense; /* the states that the others are merged into */
    unsigned partition_bits;
    const key_table *only_table; /* if it holds every group */
    size_t morsel_count;
    size_t most_groups;
};

static inline size_t grouping_words(const grouping *grouping)
{
    return grouping->layout.words + grouping->lanes->count;
}

/* Whether the dense strategy suits these keys and rows, and if it is small, whether it suits them better than
 * any other would. */
bool dense_suits(const grouping *grouping, bool only_if_small);

bool bitmap_suits(const grouping *grouping);

/* A block of groups, as the aggregate's scan gives it. */
typedef struct group_block {
    const grouping *grouping;
    const int64_t *const *words;
} group_block;

/* Pushes groups whose word w is at words[w * word_step + i * group_step]. */
cube_status grouping_push(const grouping *grouping, const int64_t *words, size_t word_step, size_t group_step,
                          size_t count, cursor *cursor);

/* Evaluates the keys of the cursor's rows, coded as the layout has them. */
cube_status grouping_keys(const grouping *grouping, cursor *cursor, bool as_halves, key_values **keys);

/* Groups in the order of their keys, made from rows that are all at hand. */
typedef struct ranked_groups {
    uint32_t *ranks; /* each row's group */
    int64_t *words;  /* word w of group i is at w * step + i */
    size_t step;
    size_t count;
} ranked_groups;

/* The lanes start as zero, for the caller to update. `count` is not 0. */
cube_status groups_rank(const grouping *grouping, const int64_t *const *keys, size_t count, arena *arena,
                        ranked_groups *groups);

#endif
