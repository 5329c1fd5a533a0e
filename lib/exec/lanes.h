/* Aggregates as lanes: words that start as zero, and take in a row and merge by the same operation. */
#ifndef EXEC_LANES_H
#define EXEC_LANES_H

#include "exec/aggregate.h"
#include "kernel/text.h"

/* Operations that span several lanes, after the kernel's own. */
enum {
    LANE_MAX_WIDE = LANE_MAX_UNSIGNED + 1,
    LANE_MIN_TEXT,
    LANE_MAX_TEXT,
    LANE_MOMENTS_OF_ONE,
    LANE_MOMENTS_OF_TWO,
    LANE_SECOND /* or any later one */
};

#define NO_LEADER SIZE_MAX

/* One aggregate's lanes. Aggregates that are alike share them. */
typedef struct accumulator {
    aggregate_kind kind;
    column_facts facts;     /* of its arguments */
    const expr **arguments; /* for each input; NULL where it adds nothing */
    size_t seen;            /* the accumulator that counts its values, or SIZE_MAX if it needs none */
    size_t leader;     /* the extreme at whose rows alone it looks, which is its own leader; or NO_LEADER */
    size_t state_size; /* in the first of the accumulators that are one state of moments: how many they are */
    bool is_proven;    /* to fit its lanes */
    size_t first_lane;
    size_t lane_count;
    atomic_size_t lanes_needed; /* as the rows have shown */
} accumulator;

typedef struct lanes {
    size_t input_count;
    size_t rows; /* of all the inputs */
    accumulator *accumulators;
    size_t accumulator_count;
    size_t *of_call; /* each call's accumulator */
    size_t presence; /* one that is not 0 in any group with a row, or SIZE_MAX */
    const int64_t *ones;

    size_t count;
    uint8_t *operations;
    size_t *leaders; /* of each lane; NULL if none has one */
} lanes;

cube_status lanes_plan(workspace *work, const aggregation *aggregation, lanes *lanes);

cube_status lanes_need_presence(workspace *work, lanes *lanes);

/* Gives the accumulators the lanes that they need by now. */
cube_status lanes_lay_out(workspace *work, lanes *lanes);

/* Sets what each lane takes in from the cursor's rows, or NULL. `rows` is the most that may be added in all.
 * It clears `fits`, and does no more, if some accumulator needs more lanes. Unless `halves` is NULL, it gets
 * a bit for each lane whose input is left as the scan's int32_t. */
cube_status lanes_evaluate(lanes *lanes, size_t input, cursor *cursor, size_t rows, const int64_t **inputs,
                           uint64_t *halves, bool *fits);

/* Makes the long texts among the inputs last as long as `texts`. */
cube_status lanes_keep_texts(const lanes *lanes, const int64_t **inputs, size_t count, arena *scratch,
                             arena *texts);

/* Rows on their way into lanes. */
typedef struct lane_batch {
    const int64_t *const *inputs;
    const uint32_t *offsets; /* NULL if all are 0 */
    size_t count;
    read_ahead *ahead; /* may be NULL */
    uint64_t halves;   /* as from lanes_evaluate; needs offsets, and a lane_step of 1 */
} lane_batch;

/* Lane l of row i's group is states[offsets[i] + l * lane_step]. */
void lanes_update(const lanes *lanes, int64_t *states, size_t lane_step, const lane_batch *batch);

/* After lanes_update with a `lane_step` of 1: as lanes_keep_texts, but only for the inputs that the states
 * now hold. */
cube_status lanes_keep_winners(const lanes *lanes, int64_t *states, const lane_batch *batch, arena *texts);

column_facts lanes_result_facts(const lanes *lanes, size_t call, data_type type);

/* From each lane's states to the call's values. */
cube_status lanes_result(const lanes *lanes, size_t call, data_type type, const int64_t *const *states,
                         size_t count, evaluator *evaluator, vector *values);

#endif
