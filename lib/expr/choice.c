/* Choosing between values: CASE and its shorthands, greatest and least. */
#include "column/index.h"
#include "expr/cast.h"
#include "expr/comparison.h"
#include "expr/function.h"

enum {
    TESTED_UP_TO = 6 /* more branches that map constants to constants get an index */
};

/* The first branches of a CASE, if each is WHEN x = a constant THEN a constant, with one x. */
typedef struct mapping {
    size_t branch_count;
    const cube_value *first_key;
    data_type key_type;
    const key_index *index;
    vector results; /* by the index's rows */
} mapping;

static size_t result_position(const expr *call, size_t branch)
{
    return MIN(2 * branch + 1, call->argument_count - 1);
}

/* The x of x = a constant, or NULL. */
static const expr *key_of(const expr *condition)
{
    return expr_is_call(condition, "=") ? compared_with_constant(condition) : NULL;
}

static const cube_value *constant_of(const expr *equality)
{
    return equality->arguments[equality->arguments[0] == key_of(equality)]->value;
}

static size_t count_mapped_branches(const expr *call)
{
    size_t count = 0;
    for (const expr **branch = call->arguments; 2 * count + 1 < call->argument_count; branch += 2, count++)
        if (!key_of(branch[0]) || !expr_equal(key_of(branch[0]), key_of(call->arguments[0])) ||
            constant_of(branch[0])->carry || branch[1]->kind != EXPR_CONSTANT)
            break;
    return count;
}

static cube_status prepare_mapping(workspace *work, expr *call)
{
    size_t count = count_mapped_branches(call);
    if (count <= TESTED_UP_TO)
        return CUBE_OK;
    mapping *made;
    vector_buffer keys;
    vector_buffer results;
    ALLOCATE(made, work->arena, 1);
    TRY(buffer_allocate(&keys, count, true, false, work->arena));
    TRY(buffer_allocate(&results, count + 1, true, true, work->arena));
    buffer_set(&results, 0, &(cube_value){.type = CUBE_INT});
    for (size_t i = 0; i < count; i++) {
        buffer_set(&keys, i, constant_of(call->arguments[2 * i]));
        buffer_set(&results, i + 1, call->arguments[2 * i + 1]->value);
    }
    *made = (mapping){count, constant_of(call->arguments[0]), key_of(call->arguments[0])->type,
                      .results = buffer_finish(&results, call->type, count + 1)};
    call->prepared = made;
    vector listed = buffer_finish(&keys, made->key_type, count);
    return key_index_build(&listed, &made->key_type, 1, count, work->arena, &made->index);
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
    TRY(function_take_conditions(work, call, call->argument_count - 1, 2));
    return prepare_mapping(work, call);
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

/* It may change `taken`. */
static void write_taken(const vector_buffer *buffer, const vector *values, uint8_t *taken, size_t count)
{
    kernels()->copy_flagged(buffer->words, values->words, taken, count);
    if (values->seconds && buffer->seconds)
        kernels()->copy_flagged(buffer->seconds, values->seconds, taken, count);
    if (values->nulls) {
        kernels()->combine_truths(false, taken, values->nulls, count);
        kernels()->combine_truths(true, buffer->nulls, taken, count);
    }
}

static cube_status take_mapped(const expr *call, evaluator *evaluator, uint8_t *open, uint8_t *taken,
                               vector *values)
{
    const mapping *mapped = call->prepared;
    size_t count = evaluator->count;
    uint32_t *rows;
    ALLOCATE(rows, evaluator->scratch, count);
    TRY(expr_evaluate(key_of(call->arguments[0]), evaluator, values));
    TRY(key_index_find(mapped->index, values, count, evaluator->scratch, rows));
    for (size_t i = 0; i < count; i++)
        taken[i] = open[i] & (rows[i] != 0);
    kernels()->set_flagged(open, taken, 0, count);
    return vector_gather(&mapped->results, rows, count, evaluator->scratch, values);
}

static cube_status compute_branches(const expr *call, evaluator *evaluator, uint8_t *open,
                                    const vector_buffer *buffer)
{
    size_t count = evaluator->count;
    const mapping *mapped = call->prepared;
    size_t first = 0;
    vector values;
    uint8_t *taken;
    ALLOCATE(taken, evaluator->scratch, count);
    /* A rewrite may have put something else, such as a table, in the place of the comparison. */
    if (mapped && key_of(call->arguments[0]) && constant_of(call->arguments[0]) == mapped->first_key) {
        TRY(take_mapped(call, evaluator, open, taken, &values));
        write_taken(buffer, &values, taken, count);
        first = 2 * mapped->branch_count;
    }
    for (size_t i = first; i < call->argument_count && memchr(open, 1, count); i += 2) {
        TRY(take_rows(i + 1 < call->argument_count ? call->arguments[i] : NULL, evaluator, open, taken));
        if (!memchr(taken, 1, count))
            continue;
        evaluator->active = taken;
        TRY(expr_evaluate(call->arguments[result_position(call, i / 2)], evaluator, &values));
        write_taken(buffer, &values, taken, count);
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

const function choice_functions[] = {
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
