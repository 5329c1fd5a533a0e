#include "query/conditions.h"

#include "query/subquery.h"

enum {
    LARGEST_CLASS = 8,
    MOST_CLASSES = 256
};

static bool tests_null(const expr *test, const expr *value)
{
    return expr_is_call(test, "is null") && expr_equal(test->arguments[0], value);
}

/* The equality in `a = b OR a IS NULL AND b IS NULL`, or NULL. */
static const expr *equality_of_nulls(const expr *either)
{
    for (size_t i = 0; either->argument_count == 2 && i < 2; i++) {
        const expr *equality = either->arguments[i];
        const expr *both = either->arguments[!i];
        if (!expr_is_call(equality, "=") || !expr_is_call(both, "and") || both->argument_count != 2)
            continue;
        for (size_t j = 0; j < 2; j++)
            if (tests_null(both->arguments[0], equality->arguments[j]) &&
                tests_null(both->arguments[1], equality->arguments[!j]))
                return equality;
    }
    return NULL;
}

static cube_status add_shared(workspace *work, const expr_list *branches, size_t count, expr_list *deduced)
{
    for (size_t i = 0; i < branches->count; i++) {
        size_t having = 1;
        while (having < count && list_has(&branches[having], branches->items[i]))
            having++;
        if (having == count)
            TRY(expr_list_append(work, deduced, branches->items[i]));
    }
    return CUBE_OK;
}

static cube_status add_for_relation(const from *from, uint64_t relation, const expr_list *branches,
                                    size_t count, expr_list *deduced)
{
    workspace *work = &from->query->work;
    expr_list choices = {0};
    for (const expr_list *branch = branches; branch < branches + count; branch++) {
        expr_list own = {0};
        const expr *choice;
        for (size_t i = 0; i < branch->count; i++)
            if (from_relations_read(from, branch->items[i]) == relation)
                TRY(expr_list_append(work, &own, branch->items[i]));
        TRY(list_conjoin(work, own, &choice));
        if (!choice)
            return CUBE_OK;
        TRY(expr_list_append(work, &choices, choice));
    }
    const expr *any;
    TRY(expr_call(work, "or", 0, choices.items, choices.count, &any));
    return expr_list_append(work, deduced, any);
}

static cube_status deduce_from_or(const from *from, const expr *either, expr_list *deduced)
{
    workspace *work = &from->query->work;
    uint64_t read = from_relations_read(from, either);
    const expr *equality = equality_of_nulls(either);
    if (equality) {
        TRY(tree_same(work, equality->arguments[0], equality->arguments[1], &equality));
        return expr_list_append(work, deduced, equality);
    }
    if ((read & (read - 1)) && !tree_any(either, is_subquery, NULL)) {
        expr_list *branches;
        ALLOCATE_ZEROED(branches, work->arena, either->argument_count);
        for (size_t i = 0; i < either->argument_count; i++)
            TRY(expr_list_conjuncts(work, &branches[i], either->arguments[i]));
        TRY(add_shared(work, branches, either->argument_count, deduced));
        for (; read; read &= read - 1)
            TRY(add_for_relation(from, read & -read, branches, either->argument_count, deduced));
    }
    return expr_list_append(work, deduced, either);
}

cube_status conditions_deduce(const from *from, expr_list *conditions)
{
    expr_list written = *conditions;
    *conditions = (expr_list){0};
    for (size_t i = 0; i < written.count; i++)
        TRY(expr_is_call(written.items[i], "or")
                ? deduce_from_or(from, written.items[i], conditions)
                : expr_list_append(&from->query->work, conditions, written.items[i]));
    return CUBE_OK;
}

/* The number of the column's class, which is a new one if it has none. */
static cube_status find_class(workspace *work, const expr *column, expr_list **classes, size_t *count,
                              size_t *found)
{
    for (*found = 0; *found < *count; ++*found)
        if (list_has(&(*classes)[*found], column))
            return CUBE_OK;
    APPEND(*classes, *count, work->arena, (expr_list){0});
    return expr_list_append(work, &(*classes)[*found], column);
}

cube_status conditions_take_classes(const from *from, uint64_t ignored, expr_list *conditions,
                                    expr_list **classes, size_t *class_count)
{
    workspace *work = &from->query->work;
    expr_list written = *conditions;
    *conditions = (expr_list){0};
    for (size_t i = 0; i < written.count; i++) {
        const expr *test = written.items[i];
        size_t found[2];
        bool joins = expr_is_call(test, "=") && test->column == MANY_COLUMNS &&
                     is_column(NULL, test->arguments[0]) && is_column(NULL, test->arguments[1]) &&
                     !(from_relations_read(from, test) & ignored) && *class_count < MOST_CLASSES;
        for (size_t side = 0; joins && side < 2; side++)
            TRY(find_class(work, test->arguments[side], classes, class_count, &found[side]));
        if (!joins || (*classes)[found[0]].count + (*classes)[found[1]].count > LARGEST_CLASS) {
            TRY(expr_list_append(work, conditions, test));
        } else if (found[0] != found[1]) {
            TRY(list_extend(work, &(*classes)[found[0]], (*classes)[found[1]]));
            (*classes)[found[1]].count = 0;
        }
    }
    return CUBE_OK;
}
