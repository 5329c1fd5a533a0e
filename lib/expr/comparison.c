/* Comparisons. All are made from =, < and <=, so that equal conditions are equal trees. */
#include "expr/comparison.h"

#include "column/calendar.h"
#include "column/dictionary.h"
#include "column/index.h"
#include "expr/cast.h"
#include "expr/function.h"

enum {
    LISTED_UP_TO = 6 /* a longer IN list gets an index */
};

/* A date beside a midnight stays a date, so that ranges of it can still be read off. */
static cube_status keep_date(workspace *work, const expr *date, const expr **other)
{
    bool is_midnight = (*other)->kind == EXPR_CONSTANT && (*other)->type.kind == CUBE_TIMESTAMP &&
                       (*other)->value->integer % MICROSECONDS_PER_DAY == 0;
    return date->type.kind == CUBE_DATE && is_midnight ? expr_promote(work, other, date->type) : CUBE_OK;
}

static cube_status resolve_comparison(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    data_type common;
    call->type = type_of(CUBE_BOOL);
    TRY(keep_date(work, call->arguments[0], &call->arguments[1]));
    TRY(keep_date(work, call->arguments[1], &call->arguments[0]));
    return expr_unify(work, call->arguments, 2, 1, &common);
}

static cube_status resolve_mirrored(workspace *work, expr *call, const expr **replacement)
{
    const char *name = call->function->variant & IF_EQUAL ? "<=" : "<";
    return expr_binary(work, name, call->arguments[1], call->arguments[0], replacement);
}

static cube_status resolve_unequal(workspace *work, expr *call, const expr **replacement)
{
    TRY(expr_binary(work, "=", call->arguments[0], call->arguments[1], replacement));
    return expr_unary(work, "not", *replacement, replacement);
}

static cube_status resolve_between(workspace *work, expr *call, const expr **replacement)
{
    const expr *low;
    const expr *high;
    TRY(expr_binary(work, "<=", call->arguments[1], call->arguments[0], &low));
    TRY(expr_binary(work, "<=", call->arguments[0], call->arguments[2], &high));
    return expr_binary(work, "and", low, high, replacement);
}

static cube_status test_comparison(const expr *call, evaluator *evaluator, uint8_t **truths);

const expr *compared_with_constant(const expr *condition)
{
    if (condition->kind != EXPR_CALL || condition->function->test != test_comparison)
        return NULL;
    for (size_t side = 0; side < 2; side++)
        if (condition->arguments[side]->kind == EXPR_CONSTANT &&
            condition->arguments[side]->value->type != CUBE_NULL)
            return condition->arguments[!side];
    return NULL;
}

bool comparison_range(const expr *condition, const dictionary *coding, bounds *range)
{
    bool constant_first = compared_with_constant(condition) == condition->arguments[1];
    const expr *constant = condition->arguments[!constant_first];
    int64_t words[2];
    buffer_set(&(vector_buffer){&words[0], &words[1], NULL}, 0, constant->value);
    if (coding ? !coding->sorted : constant->type.kind == CUBE_TEXT || words[1])
        return false;
    /* The words from `low` to just before `high` equal the constant. */
    int128 low = constant->type.kind == CUBE_FLOAT ? order_float(words[0]) : words[0];
    int128 high = low + 1;
    if (coding) {
        vector value = {.words = &words[0], .seconds = &words[1]};
        low = dictionary_search(coding, constant->type, &value, false);
        high = dictionary_search(coding, constant->type, &value, true);
    }
    int wanted = condition->function->variant;
    int128 first = wanted & IF_EQUAL ? low : high;
    int128 last = (wanted & IF_EQUAL ? high : low) - 1;
    if (wanted & IF_LESS && constant_first)
        last = INT64_MAX;
    else if (wanted & IF_LESS)
        first = coding ? 1 : INT64_MIN;
    *range = first <= last ? (bounds){(int64_t)first, (int64_t)last} : NO_BOUNDS;
    return true;
}

static cube_status order_if_floats(vector *values, data_type type, evaluator *evaluator)
{
    if (type.kind != CUBE_FLOAT)
        return CUBE_OK;
    int64_t *ordered;
    ALLOCATE(ordered, evaluator->scratch, evaluator->count);
    kernels()->order_floats(values->words, evaluator->count, ordered);
    values->words = ordered;
    return CUBE_OK;
}

static cube_status test_range(vector values, data_type type, bounds range, evaluator *evaluator,
                              uint8_t *truths)
{
    size_t count = evaluator->count;
    TRY(vector_nulls(&values, count, evaluator->scratch, &values.nulls));
    if (type.kind == CUBE_FLOAT && !values.dictionary)
        kernels()->compare_float_range(values.words, range, count, truths);
    else
        kernels()->compare_range(values.words, range, count, truths);
    if (values.nulls)
        kernels()->set_flagged(truths, values.nulls, TRUTH_UNKNOWN, count);
    return CUBE_OK;
}

static bool has_short_constant(const expr *call)
{
    for (size_t side = 0; side < call->argument_count; side++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no argument is a null pointer */
        if (call->arguments[side]->kind == EXPR_CONSTANT &&
            call->arguments[side]->value->length <= TEXT_INLINE)
            return true;
    return false;
}

static void test_equal_texts(const vector *sides, size_t count, uint8_t *truths)
{
    for (size_t i = 0; i < count; i++) {
        text a = vector_text(&sides[0], i);
        text b = vector_text(&sides[1], i);
        size_t length = text_length(a.second);
        bool equal =
            length == text_length(b.second) &&
            (text_is_long(a.second) ? memcmp(text_pointer(a.first), text_pointer(b.first), length) == 0
                                    : a.first == b.first && a.second == b.second);
        truths[i] = equal ? TRUTH_TRUE : TRUTH_FALSE;
    }
}

static void test_order(data_type type, comparison wanted, const vector *sides, size_t count, uint8_t *truths)
{
    bool are_texts = type.kind == CUBE_TEXT && sides[0].seconds && sides[1].seconds;
    for (size_t i = 0; i < count; i++) {
        int order = are_texts ? text_compare(vector_text(&sides[0], i), vector_text(&sides[1], i))
                              : vector_compare(type, &sides[0], i, &sides[1], i);
        int outcome = (order < 0) * IF_LESS + (order == 0) * IF_EQUAL + (order > 0) * IF_GREATER;
        truths[i] = wanted & outcome ? TRUTH_TRUE : TRUTH_FALSE;
    }
}

cube_status compare_sides(const expr *call, comparison wanted, vector *sides, evaluator *evaluator,
                          uint8_t *truths)
{
    data_type type = call->arguments[0]->type;
    size_t count = evaluator->count;
    bool by_words = type.kind == CUBE_TEXT && wanted == IF_EQUAL && has_short_constant(call);
    if (type.kind == CUBE_TEXT && wanted == IF_EQUAL && !by_words) {
        test_equal_texts(sides, count, truths);
        return CUBE_OK;
    }
    if ((sides[0].seconds || sides[1].seconds) && !by_words) {
        test_order(type, wanted, sides, count, truths);
        return CUBE_OK;
    }
    TRY(order_if_floats(&sides[0], type, evaluator));
    TRY(order_if_floats(&sides[1], type, evaluator));
    kernels()->compare(wanted, sides[0].words, sides[1].words, count, truths);
    if (by_words) {
        uint8_t *others;
        ALLOCATE(others, evaluator->scratch, count);
        kernels()->compare(wanted, sides[0].seconds, sides[1].seconds, count, others);
        kernels()->combine_truths(false, truths, others, count);
    }
    return CUBE_OK;
}

static cube_status test_comparison(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    ALLOCATE(*truths, evaluator->scratch, evaluator->count);
    const expr *varying = compared_with_constant(call);
    vector sides[2];
    bounds range;
    for (size_t side = 0; side < 2; side++) {
        size_t next = varying == call->arguments[1] ? !side : side;
        TRY(expr_evaluate_coded(call->arguments[next], evaluator, &sides[next]));
        if (side == 0 && varying && !sides[next].seconds &&
            comparison_range(call, sides[next].dictionary, &range))
            return test_range(sides[next], varying->type, range, evaluator, *truths);
        TRY(vector_decode(&sides[next], evaluator->count, evaluator->scratch));
    }
    TRY(compare_sides(call, (comparison)call->function->variant, sides, evaluator, *truths));
    for (size_t side = 0; side < 2; side++)
        if (sides[side].nulls)
            kernels()->set_flagged(*truths, sides[side].nulls, TRUTH_UNKNOWN, evaluator->count);
    return CUBE_OK;
}

static cube_status test_distinct(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    vector sides[2];
    ALLOCATE(*truths, evaluator->scratch, evaluator->count);
    TRY(expr_evaluate_arguments(call, evaluator, sides));
    TRY(compare_sides(call, IF_LESS | IF_GREATER, sides, evaluator, *truths));
    for (size_t i = 0; i < evaluator->count; i++)
        if (vector_is_null(&sides[0], i) != vector_is_null(&sides[1], i))
            (*truths)[i] = TRUTH_TRUE;
    return CUBE_OK;
}

static cube_status spell_out_list(workspace *work, const expr *call, const expr **replacement)
{
    const expr **cases;
    ALLOCATE(cases, work->arena, call->argument_count - 1);
    for (size_t i = 1; i < call->argument_count; i++)
        TRY(expr_binary(work, "=", call->arguments[0], call->arguments[i], &cases[i - 1]));
    return expr_call(work, "or", 0, cases, call->argument_count - 1, replacement);
}

/* The option says whether the list holds a NULL. */
static cube_status resolve_in(workspace *work, expr *call, const expr **replacement)
{
    size_t count = call->argument_count - 1;
    bool indexed = count > LISTED_UP_TO;
    for (size_t i = 1; i <= count; i++)
        indexed &= call->arguments[i]->kind == EXPR_CONSTANT;
    data_type *common;
    ALLOCATE(common, work->arena, 1);
    if (indexed)
        TRY(expr_unify(work, call->arguments, call->argument_count, 1, common));
    for (size_t i = 1; i <= count; i++)
        indexed &= call->arguments[i]->kind == EXPR_CONSTANT;
    if (!indexed)
        return spell_out_list(work, call, replacement);
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, true, true, work->arena));
    for (size_t i = 0; i < count; i++)
        buffer_set(&buffer, i, call->arguments[i + 1]->value);
    vector members = buffer_finish(&buffer, *common, count);
    const key_index *index;
    TRY(key_index_build(&members, common, 1, count, work->arena, &index));
    call->prepared = index;
    call->option = members.nulls != NULL;
    call->type = type_of(CUBE_BOOL);
    return CUBE_OK;
}

static cube_status test_in(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    size_t count = evaluator->count;
    vector values;
    uint32_t *rows;
    uint8_t *found;
    ALLOCATE(found, evaluator->scratch, count);
    ALLOCATE(rows, evaluator->scratch, count);
    TRY(expr_evaluate(call->arguments[0], evaluator, &values));
    TRY(key_index_find(call->prepared, &values, count, evaluator->scratch, rows));
    uint8_t otherwise = call->option ? TRUTH_UNKNOWN : TRUTH_FALSE;
    for (size_t i = 0; i < count; i++)
        found[i] = rows[i] ? TRUTH_TRUE : otherwise;
    if (values.nulls)
        kernels()->set_flagged(found, values.nulls, TRUTH_UNKNOWN, count);
    *truths = found;
    return CUBE_OK;
}

const function comparison_functions[] = {
    {"=", 2, 2, resolve_comparison, test_comparison, .variant = IF_EQUAL, .commutes = true},
    {"<=", 2, 2, resolve_comparison, test_comparison, .variant = IF_LESS | IF_EQUAL},
    {"<", 2, 2, resolve_comparison, test_comparison, .variant = IF_LESS},
    {">=", 2, 2, resolve_mirrored, .variant = IF_GREATER | IF_EQUAL},
    {">", 2, 2, resolve_mirrored, .variant = IF_GREATER},
    {"<>", 2, 2, .resolve = resolve_unequal},
    {"between", 3, 3, .resolve = resolve_between},
    {"in", 2, SIZE_MAX, resolve_in, test_in, .nulls = NULL_SOMETIMES, .costly = true},
    {"is distinct from", 2, 2, resolve_comparison, test_distinct, .nulls = NULL_NEVER, .commutes = true},
    {0},
};
