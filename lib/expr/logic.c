/* AND, OR, NOT and IS NULL. */
#include "expr/cast.h"
#include "expr/function.h"

static cube_status resolve_connective(workspace *work, expr *call, const expr **replacement)
{
    call->type = type_of(CUBE_BOOL);
    TRY(function_take_conditions(work, call, call->argument_count, 1));
    if (call->argument_count == 1 && call->function->most > 1)
        *replacement = call->arguments[0];
    return CUBE_OK;
}

static cube_status test_connective(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    TRY(expr_test(call->arguments[0], evaluator, truths));
    for (size_t i = 1; i < call->argument_count; i++) {
        uint8_t *others;
        TRY(expr_test(call->arguments[i], evaluator, &others));
        kernels()->combine_truths(call->function->variant, *truths, others, evaluator->count);
    }
    return CUBE_OK;
}

static cube_status test_not(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    TRY(expr_test(call->arguments[0], evaluator, truths));
    uint8_t *flipped = *truths;
    for (size_t i = 0, count = evaluator->count; i < count; i++)
        flipped[i] = (uint8_t)(TRUTH_TRUE - flipped[i]);
    return CUBE_OK;
}

static cube_status resolve_null_test(workspace *work, expr *call, const expr **replacement)
{
    (void)work;
    (void)replacement;
    call->type = type_of(call->function->test ? CUBE_BOOL : CUBE_INT);
    return CUBE_OK;
}

static cube_status evaluate_nulls(const expr *value, evaluator *evaluator, const uint8_t **nulls)
{
    if (value->kind == EXPR_COLUMN && evaluator->read_nulls)
        return evaluator->read_nulls(evaluator, value->column, nulls);
    vector values;
    TRY(expr_evaluate_coded(value, evaluator, &values));
    return vector_nulls(&values, evaluator->count, evaluator->scratch, nulls);
}

static cube_status test_null(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    const uint8_t *nulls;
    TRY(evaluate_nulls(call->arguments[0], evaluator, &nulls));
    ALLOCATE_ZEROED(*truths, evaluator->scratch, evaluator->count);
    if (nulls)
        kernels()->set_flagged(*truths, nulls, TRUTH_TRUE, evaluator->count);
    return CUBE_OK;
}

/* 1 for a value and 0 for a NULL: what count(x) adds up. */
static cube_status compute_presence(const expr *call, evaluator *evaluator, vector *result)
{
    const uint8_t *nulls;
    int64_t *words;
    TRY(evaluate_nulls(call->arguments[0], evaluator, &nulls));
    ALLOCATE(words, evaluator->scratch, evaluator->count);
    kernels()->fill(words, 1, evaluator->count);
    if (nulls)
        kernels()->zero_flagged(words, nulls, evaluator->count);
    *result = (vector){.words = words, .magnitude = 1};
    return CUBE_OK;
}

const function logic_functions[] = {
    {"and", 1, SIZE_MAX, resolve_connective, test_connective, .variant = false},
    {"or", 1, SIZE_MAX, resolve_connective, test_connective, .variant = true},
    {"not", 1, 1, resolve_connective, .test = test_not},
    {"is null", 1, 1, resolve_null_test, test_null, .nulls = NULL_NEVER},
    {"is present", 1, 1, resolve_null_test, .compute = compute_presence, .nulls = NULL_NEVER},
    {0},
};
