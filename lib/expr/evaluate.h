/* The one evaluator: an expression on a batch of rows. Results live in its scratch arena, or longer. */
#ifndef EXPR_EVALUATE_H
#define EXPR_EVALUATE_H

#include "column/vector.h"
#include "expr/expr.h"

enum {
    REMEMBERED_VECTORS = 64,
    STEPS_BETWEEN_CHECKS = 1 << 22
};

typedef struct evaluator evaluator;

struct evaluator {
    size_t count; /* 1 to BATCH_ROWS */
    arena *scratch;
    cube_error *error;
    cube_status (*read_column)(evaluator *evaluator, size_t column, vector *values);
    /* May be NULL. Quicker, where only the NULL flags are wanted. */
    cube_status (*read_nulls)(evaluator *evaluator, size_t column, const uint8_t **nulls);
    const uint8_t *active; /* inside a CASE: only the rows flagged here matter, and no other may fail */

    const runtime *runtime; /* may be NULL; for evaluator_spend */
    size_t steps;

    /* What stands twice in a batch's expressions is computed once. */
    uint64_t remembered; /* a bit for each slot in use */
    const expr *nodes[REMEMBERED_VECTORS];
    vector vectors[REMEMBERED_VECTORS];
};

/* Sets what the evaluator needs, which is quicker than zeroing it. */
void evaluator_start(evaluator *evaluator, arena *scratch, cube_error *error,
                     cube_status (*read_column)(struct evaluator *, size_t, vector *));

/* Turns to other rows, and forgets the last ones' vectors. */
static inline void evaluator_advance(evaluator *evaluator, size_t count)
{
    evaluator->count = count;
    evaluator->remembered = 0;
}

/* Counts work that the number of rows does not bound, such as that on long texts, so that it can be
 * cancelled. */
static inline cube_status evaluator_spend(evaluator *evaluator, size_t steps)
{
    evaluator->steps += steps;
    if (evaluator->steps < STEPS_BETWEEN_CHECKS || !evaluator->runtime)
        return CUBE_OK;
    evaluator->steps = 0;
    return runtime_check(evaluator->runtime, evaluator->error);
}

/* The vector is coded if the expression's facts have a dictionary. */
cube_status expr_evaluate_coded(const expr *node, evaluator *evaluator, vector *values);

/* The vector is not coded. */
cube_status expr_evaluate(const expr *node, evaluator *evaluator, vector *values);

cube_status expr_evaluate_arguments(const expr *call, evaluator *evaluator, vector *arguments);

/* A condition, as TRUTH_ values that the caller may change. */
cube_status expr_test(const expr *node, evaluator *evaluator, uint8_t **truths);

/* For all the rows of a frame. The vector may be coded. */
cube_status expr_evaluate_frame(workspace *work, const expr *node, const frame *rows, vector *values);

column_facts expr_facts(const expr *node, const column_facts *columns);

/* An upper bound of the magnitude, which is measured unless the known one is at most `enough`. */
unsigned vector_magnitude(const vector *values, size_t count, unsigned enough);

#endif
