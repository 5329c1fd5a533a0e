/* AND, OR, NOT, IS NULL, and choosing between values. */
#include "expr/cast.h"
#include "expr/comparison.h"
#include "expr/function.h"

static cube_status resolve_conditions(workspace *work, expr *call, size_t count, size_t step)
{
    for (size_t i = 0; i < count; i += step) {
        if (call->arguments[i]->type.kind == CUBE_TEXT || type_is_temporal(call->arguments[i]->type))
            return function_mismatch(call, work->error);
        TRY(expr_promote(work, &call->arguments[i], type_of(CUBE_BOOL)));
    }
    return CUBE_OK;
}

static cube_status resolve_connective(workspace *work, expr *call, const expr **replacement)
{
    call->type = type_of(CUBE_BOOL);
    TRY(resolve_conditions(work, call, call->argument_count, 1));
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

static size_t result_position(const expr *call, size_t branch)
{
    return MIN(2 * branch + 1, call->argument_count - 1);
}

static cube_status resolve_case(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    size_t branches = call->argument_count / 2 + 1;
    const expr **results;
    ALLOCATE(results, work->arena, branches);
    for (size_t i = 0; i < branches; i++)
        results[i] = call->arguments[result_position(call, i)];
    TRY(expr_unify(work, results, branches, 1, &call->type));
    for (size_t i = 0; i < branches; i++)
        call->arguments[result_position(call, i)] = results[i];
    return resolve_conditions(work, call, call->argument_count - 1, 2);
}

/* Moves the open rows for which the condition holds, or all without one, to `taken`. */
static cube_status take_rows(const expr *condition, evaluator *evaluator, uint8_t *open, uint8_t *taken)
{
    size_t count = evaluator->count;
    memcpy(taken, open, count);
    evaluator->active = open;
    if (condition) {
        uint8_t *truths;
        TRY(expr_test(condition, evaluator, &truths));
        for (size_t i = 0; i < count; i++)
            taken[i] &= truths[i] >> 1;
    }
    kernels()->set_flagged(open, taken, 0, count);
    return CUBE_OK;
}

static cube_status compute_branches(const expr *call, evaluator *evaluator, uint8_t *open,
                                    const vector_buffer *buffer)
{
    size_t count = evaluator->count;
    uint8_t *taken;
    ALLOCATE(taken, evaluator->scratch, count);
    for (size_t i = 0; i < call->argument_count && memchr(open, 1, count); i += 2) {
        TRY(take_rows(i + 1 < call->argument_count ? call->arguments[i] : NULL, evaluator, open, taken));
        if (!memchr(taken, 1, count))
            continue;
        vector values;
        evaluator->active = taken;
        TRY(expr_evaluate(call->arguments[result_position(call, i / 2)], evaluator, &values));
        kernels()->copy_flagged(buffer->words, values.words, taken, count);
        if (values.seconds && buffer->seconds)
            kernels()->copy_flagged(buffer->seconds, values.seconds, taken, count);
        if (values.nulls) {
            kernels()->combine_truths(false, taken, values.nulls, count);
            kernels()->combine_truths(true, buffer->nulls, taken, count);
        }
    }
    return CUBE_OK;
}

static void flag_untrue(const uint8_t *restrict truths, size_t count, uint8_t *restrict flags)
{
    for (size_t i = 0; i < count; i++)
        flags[i] = truths[i] != TRUTH_TRUE;
}

/* Whether it keeps or blanks a value that cannot fail, as FILTER and sum(CASE WHEN c THEN x ELSE 0 END) do.
 */
static bool is_mask(const expr *call)
{
    if (call->argument_count != 3 || call->arguments[1]->kind == EXPR_CALL ||
        call->arguments[2]->kind != EXPR_CONSTANT)
        return false;
    const cube_value *otherwise = call->arguments[2]->value;
    return !otherwise->integer && !otherwise->carry && otherwise->real == 0 && !otherwise->length;
}

static cube_status compute_mask(const expr *call, evaluator *evaluator, vector *result)
{
    size_t count = evaluator->count;
    uint8_t *truths;
    vector values;
    vector_buffer buffer;
    TRY(expr_test(call->arguments[0], evaluator, &truths));
    TRY(expr_evaluate(call->arguments[1], evaluator, &values));
    TRY(buffer_allocate(&buffer, count, values.seconds, true, evaluator->scratch));
    flag_untrue(truths, count, buffer.nulls);
    kernels()->flip(values.words, 0, buffer.nulls, count, buffer.words);
    if (values.seconds)
        kernels()->flip(values.seconds, 0, buffer.nulls, count, buffer.seconds);
    bool blanks_are_null = call->arguments[2]->value->type == CUBE_NULL;
    if (values.nulls && blanks_are_null)
        kernels()->combine_truths(true, buffer.nulls, values.nulls, count);
    else if (values.nulls)
        kernels()->set_flagged(memcpy(truths, values.nulls, count), buffer.nulls, 0, count);
    if (!blanks_are_null)
        buffer.nulls = values.nulls ? truths : NULL;
    *result = buffer_finish(&buffer, call->type, count);
    result->magnitude = values.magnitude;
    return CUBE_OK;
}

static cube_status compute_case(const expr *call, evaluator *evaluator, vector *result)
{
    if (is_mask(call))
        return compute_mask(call, evaluator, result);
    size_t count = evaluator->count;
    const uint8_t *active = evaluator->active;
    vector_buffer buffer;
    uint8_t *open;
    bool seconds = call->type.kind == CUBE_TEXT || type_may_be_wide(call->type);
    TRY(buffer_allocate(&buffer, count, seconds, true, evaluator->scratch));
    buffer_write(&buffer, 0, &(vector){0}, count);
    ALLOCATE(open, evaluator->scratch, count);
    for (size_t i = 0; i < count; i++)
        open[i] = active ? active[i] : 1;
    cube_status status = compute_branches(call, evaluator, open, &buffer);
    evaluator->active = active;
    *result = buffer_finish(&buffer, call->type, count);
    return status;
}

static cube_status resolve_coalesce(workspace *work, expr *call, const expr **replacement)
{
    size_t count = 2 * call->argument_count - 1;
    const expr **parts;
    ALLOCATE(parts, work->arena, count);
    parts[count - 1] = call->arguments[call->argument_count - 1];
    for (size_t i = 0; i + 1 < count; i += 2) {
        parts[i + 1] = call->arguments[i / 2];
        TRY(expr_unary(work, "is null", parts[i + 1], &parts[i]));
        TRY(expr_unary(work, "not", parts[i], &parts[i]));
    }
    return expr_call(work, "case", 0, parts, count, replacement);
}

static cube_status resolve_nullif(workspace *work, expr *call, const expr **replacement)
{
    const expr *parts[3] = {[2] = call->arguments[0]};
    TRY(expr_binary(work, "=", call->arguments[0], call->arguments[1], &parts[0]));
    TRY(expr_null(work, parts[2]->type, &parts[1]));
    return expr_call(work, "case", 0, parts, COUNT_OF(parts), replacement);
}

static cube_status resolve_if(workspace *work, expr *call, const expr **replacement)
{
    return expr_call(work, "case", 0, call->arguments, call->argument_count, replacement);
}

/* Kylin's takes one argument, and SQL Server's two. */
static cube_status resolve_isnull(workspace *work, expr *call, const expr **replacement)
{
    return expr_call(work, call->argument_count == 1 ? "is null" : "ifnull", 0, call->arguments,
                     call->argument_count, replacement);
}

static cube_status resolve_nvl2(workspace *work, expr *call, const expr **replacement)
{
    TRY(expr_unary(work, "is null", call->arguments[0], replacement));
    return expr_ternary(work, "case", *replacement, call->arguments[2], call->arguments[1], replacement);
}

static cube_status resolve_extreme(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    return expr_unify(work, call->arguments, call->argument_count, 1, &call->type);
}

/* Takes the values that are not NULL, and beat the best so far or are the first. */
static cube_status take_better(const expr *call, const vector *values, evaluator *evaluator,
                               const vector_buffer *best)
{
    size_t count = evaluator->count;
    uint8_t *wins;
    ALLOCATE(wins, evaluator->scratch, count);
    vector sides[2] = {*values, buffer_finish(best, call->type, count)};
    TRY(compare_sides(call, (comparison)call->function->variant, sides, evaluator, wins));
    uint8_t *nulls = best->nulls;
    for (size_t i = 0; i < count; i++)
        wins[i] = (uint8_t)(wins[i] >> 1 | nulls[i]);
    if (values->nulls)
        kernels()->set_flagged(wins, values->nulls, 0, count);
    kernels()->copy_flagged(best->words, values->words, wins, count);
    if (best->seconds)
        kernels()->copy_flagged(best->seconds, values->seconds ? values->seconds : zero_words, wins, count);
    kernels()->set_flagged(nulls, wins, 0, count);
    return CUBE_OK;
}

/* The variant is the comparison by which a value wins. */
static cube_status compute_extreme(const expr *call, evaluator *evaluator, vector *result)
{
    size_t count = evaluator->count;
    vector_buffer best;
    vector values;
    TRY(buffer_allocate(&best, count, call->type.kind == CUBE_TEXT || type_may_be_wide(call->type), true,
                        evaluator->scratch));
    TRY(expr_evaluate(call->arguments[0], evaluator, &values));
    buffer_write(&best, 0, &values, count);
    for (size_t i = 1; i < call->argument_count; i++) {
        TRY(expr_evaluate(call->arguments[i], evaluator, &values));
        TRY(take_better(call, &values, evaluator, &best));
    }
    *result = buffer_finish(&best, call->type, count);
    return CUBE_OK;
}

const function logic_functions[] = {
    {"and", 1, SIZE_MAX, resolve_connective, test_connective, .variant = false},
    {"or", 1, SIZE_MAX, resolve_connective, test_connective, .variant = true},
    {"not", 1, 1, resolve_connective, .test = test_not},
    {"is null", 1, 1, resolve_null_test, test_null, .nulls = NULL_NEVER},
    {"is present", 1, 1, resolve_null_test, .compute = compute_presence, .nulls = NULL_NEVER},
    {"case", 1, SIZE_MAX, resolve_case, .compute = compute_case, .nulls = NULL_SOMETIMES, .costly = true},
    {"coalesce", 1, SIZE_MAX, .resolve = resolve_coalesce},
    {"ifnull", 2, 2, .resolve = resolve_coalesce},
    {"nullif", 2, 2, .resolve = resolve_nullif},
    {"if", 3, 3, .resolve = resolve_if},
    {"isnull", 1, 2, .resolve = resolve_isnull},
    {"nvl2", 3, 3, .resolve = resolve_nvl2},
    {"greatest", 1, SIZE_MAX, resolve_extreme, .compute = compute_extreme, .variant = IF_GREATER,
     .costly = true},
    {"least", 1, SIZE_MAX, resolve_extreme, .compute = compute_extreme, .variant = IF_LESS, .costly = true},
    {0},
};
