#include "exec/filter.h"

#include "expr/comparison.h"
#include "expr/evaluate.h"
#include "expr/lookup.h"

static const double UNKNOWN_SHARE = 0.5;

static bounds bounds_overlap(bounds a, bounds b)
{
    return (bounds){MAX(a.min, b.min), MIN(a.max, b.max)};
}

void restriction_set_members(restriction *restriction, uint8_t *truths, int64_t first, size_t count)
{
    uint8_t *start = memchr(truths, TRUTH_TRUE, count);
    uint8_t *last = memrchr(truths, TRUTH_TRUE, count);
    restriction->range = start ? (bounds){first + (start - truths), first + (last - truths)} : NO_BOUNDS;
    restriction->members = start && memchr(start, TRUTH_FALSE, (size_t)(last - start)) ? start : NULL;
    if (last)
        last[1] = TRUTH_FALSE;
}

void restriction_test(const restriction *restriction, const vector *values, size_t count, uint8_t *truths)
{
    if (restriction->members)
        kernels()->test_members(restriction->members, restriction->range, values->words, count, truths);
    else
        kernels()->compare_range(values->words, restriction->range, count, truths);
    if (values->nulls)
        kernels()->set_flagged(truths, values->nulls, restriction->passes_null ? TRUTH_TRUE : TRUTH_FALSE,
                               count);
}

static cube_status intersect(workspace *work, restriction *kept, const restriction *other)
{
    bounds range = bounds_overlap(kept->range, other->range);
    kept->passes_null &= other->passes_null;
    if (range.min > range.max || (!kept->members && !other->members)) {
        kept->range = range;
        kept->members = NULL;
        return CUBE_OK;
    }
    size_t count = bounds_spread(range) + 1;
    uint8_t *truths;
    ALLOCATE(truths, work->arena, count + 1);
    memset(truths, TRUTH_TRUE, count);
    for (const restriction *side = kept; side; side = side == kept ? other : NULL)
        if (side->members)
            kernels()->combine_truths(false, truths, side->members + (range.min - side->range.min), count);
    restriction_set_members(kept, truths, range.min, count);
    return CUBE_OK;
}

static cube_status add_restriction(workspace *work, filter *filter, const restriction *added)
{
    for (size_t i = 0; i < filter->restriction_count; i++)
        if (filter->restrictions[i].column == added->column)
            return intersect(work, &filter->restrictions[i], added);
    APPEND(filter->restrictions, filter->restriction_count, work->arena, *added);
    return CUBE_OK;
}

static bool is_range(const expr *condition, const column_facts *columns, bounds *range)
{
    const expr *varying = compared_with_constant(condition);
    if (!varying || varying->kind != EXPR_COLUMN)
        return false;
    const column_facts *column = &columns[varying->column];
    if (!column->dictionary && (column->wide || column->type.kind == CUBE_FLOAT))
        return false;
    return comparison_range(condition, column->dictionary, range);
}

static cube_status add_condition(workspace *work, filter *filter, const expr *condition,
                                 const column_facts *columns, size_t rows)
{
    restriction added = {.column = condition->column};
    if (condition->kind == EXPR_CONSTANT) {
        filter->passes_nothing |= !condition->value->integer;
        return CUBE_OK;
    }
    if (is_range(condition, columns, &added.range))
        return add_restriction(work, filter, &added);
    tabulation table;
    TRY(expr_tabulate(work, condition, columns, rows, &table));
    if (table.count == 0) {
        TRY(expr_use_tables(work, condition, columns, rows, &condition));
        filter->share *= UNKNOWN_SHARE;
        return expr_list_append(work, &filter->others, condition);
    }
    uint8_t *truths;
    ALLOCATE(truths, work->arena, table.count + 1);
    TRY(vector_decode(&table.values, table.count, work->arena));
    kernels()->compare_range(table.values.words, (bounds){1, 1}, table.count, truths);
    if (columns[added.column].dictionary) {
        restriction_set_members(&added, truths, 0, table.count);
    } else {
        added.passes_null = truths[0] == TRUTH_TRUE;
        restriction_set_members(&added, truths + 1, table.first, table.count - 1);
    }
    return add_restriction(work, filter, &added);
}

/* As if every word in the column's range were as common. */
static double guess_share(const restriction *restriction, const column_facts *column)
{
    bounds range = bounds_overlap(restriction->range, column->range);
    if (!column->bounded || restriction->passes_null)
        return UNKNOWN_SHARE;
    if (range.min > range.max)
        return 0;
    double passing = (double)bounds_spread(range) + 1;
    if (restriction->members) {
        size_t trues = 0;
        for (size_t i = 0, spread = bounds_spread(restriction->range); i <= spread; i++)
            trues += restriction->members[i] >> 1;
        passing = MIN(passing, (double)trues);
    }
    return passing / ((double)bounds_spread(column->range) + 1);
}

cube_status filter_plan(workspace *work, const expr_list *conditions, const column_facts *columns,
                        size_t rows, filter *filter)
{
    *filter = (struct filter){.share = 1};
    for (size_t i = 0; conditions && i < conditions->count; i++)
        TRY(add_condition(work, filter, conditions->items[i], columns, rows));
    restriction *restrictions = filter->restrictions;
    for (size_t i = 0; i < filter->restriction_count; i++) {
        restriction next = restrictions[i];
        next.share = guess_share(&next, &columns[next.column]);
        filter->share *= next.share;
        filter->passes_nothing |= next.range.min > next.range.max && !next.passes_null;
        size_t place = i;
        for (; place > 0 && restrictions[place - 1].share > next.share; place--)
            restrictions[place] = restrictions[place - 1];
        restrictions[place] = next;
    }
    return CUBE_OK;
}

cube_status filter_narrow_facts(workspace *work, const filter *filter, const column_facts *columns,
                                size_t count, const column_facts **narrowed)
{
    *narrowed = columns;
    if (filter->restriction_count == 0)
        return CUBE_OK;
    column_facts *copy;
    ALLOCATE(copy, work->arena, count);
    *narrowed = memcpy(copy, columns, count * sizeof *copy);
    for (size_t i = 0; i < filter->restriction_count; i++) {
        const restriction *restriction = &filter->restrictions[i];
        column_facts *column = &copy[restriction->column];
        bounds range =
            column->bounded ? bounds_overlap(column->range, restriction->range) : restriction->range;
        column->nullable &= column->dictionary ? range.min == 0 : restriction->passes_null;
        if (range.min <= range.max) {
            column->bounded = true;
            column->range = range;
        }
    }
    return CUBE_OK;
}
