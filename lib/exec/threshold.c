#include "exec/threshold.h"

enum {
    MOST_TESTED_KEYS = 3
};

/* Whether the output comes before the constant or, with `or_ties`, does not come after it. */
static cube_status comes_before(workspace *work, const sort_key *key, const expr *output,
                                const expr *constant, bool or_ties, const expr **test)
{
    static const char *const comparisons[2][2] = {{"<", "<="}, {">", ">="}};
    const expr *is_null;
    TRY(expr_unary(work, "is null", output, &is_null));
    if (constant->value->type != CUBE_NULL) {
        TRY(expr_binary(work, comparisons[key->descending][or_ties], output, constant, test));
        return key->nulls_first ? expr_binary(work, "or", *test, is_null, test) : CUBE_OK;
    }
    *test = is_null;
    if (key->nulls_first != or_ties)
        return expr_constant(work, &(cube_value){CUBE_BOOL, .integer = or_ties}, type_of(CUBE_BOOL), test);
    return or_ties ? CUBE_OK : expr_unary(work, "not", is_null, test);
}

cube_status threshold_make(workspace *work, const pipeline *pipeline, const ordering *ordering,
                           const frame *rows, size_t row, bool keeps_ties, expr_list *conditions)
{
    const expr *wins = NULL; /* by an earlier key */
    *conditions = (expr_list){0};
    for (size_t i = 0; i < MIN(ordering->key_count, MOST_TESTED_KEYS); i++) {
        const sort_key *key = &ordering->keys[i];
        const expr *output = pipeline->outputs[ordering->outputs[i]];
        const expr *constant;
        const expr *tests[2];
        TRY(constant_at(work, &rows->columns[ordering->outputs[i]], row, key->type, &constant));
        for (size_t or_ties = 0; or_ties < 2; or_ties++) {
            TRY(comes_before(work, key, output, constant, or_ties, &tests[or_ties]));
            if (wins)
                TRY(expr_binary(work, "or", wins, tests[or_ties], &tests[or_ties]));
        }
        TRY(expr_list_append(work, conditions, tests[keeps_ties || i + 1 < ordering->key_count]));
        wins = tests[0];
    }
    return CUBE_OK;
}
