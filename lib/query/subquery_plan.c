#include "query/subquery_plan.h"

#include "exec/collect.h"
#include "exec/probe.h"
#include "query/block_plan.h"
#include "query/pairing.h"

typedef struct runner {
    query *query;
    subquery_choice choice;
    stream *outer;      /* if set, all are chosen */
    const expr *filter; /* a node whose unknown may pass for false, or NULL */
} runner;

static cube_status run_chosen(void *context, const expr *node, const expr **replacement);

static cube_status fail_unknown(const expr *call, evaluator *evaluator, vector *result)
{
    (void)call;
    (void)result;
    return FAIL(evaluator->error, CUBE_ERROR_QUERY, "a plan does not run its subqueries");
}

/* For EXPLAIN: a value from which nothing can be concluded. */
static cube_status make_unknown(workspace *work, const expr *node, expr_list arguments, const expr **made)
{
    static const function unknown = {"unknown", .compute = fail_unknown, .nulls = NULL_SOMETIMES};
    return tree_make(work, &unknown, node->type, node->subject, arguments, made);
}

static cube_status read_answer(workspace *work, const subquery *own, const stream *rows, const expr **answer)
{
    frame first;
    TRY(collect_first(work, &rows->rows, own->kind == AST_EXISTS ? 1 : 2, &first));
    if (own->kind == AST_EXISTS)
        return tree_truth(work, first.rows > 0, answer);
    if (first.rows > 1)
        return probe_refuse_several(work->error);
    data_type type = own->block->fields[0].type;
    return first.rows ? constant_at(work, first.columns, 0, type, answer) : expr_null(work, type, answer);
}

static cube_status make_value(runner *runner, const subquery *own, const stream *rows, expr_list arguments,
                              expr_list matches, const expr **value)
{
    workspace *work = &runner->query->work;
    TRY(stream_matched_value(work, rows, matches, own->columns.items[0], value));
    expr_list fallback = list_of(&own->fallback, 1);
    if (!own->fallback || (own->fallback->kind == EXPR_CONSTANT && own->fallback->value->type == CUBE_NULL))
        return CUBE_OK;
    const expr *has_match;
    TRY(list_substitute(work, &fallback, own->outer, arguments.items));
    TRY(list_rewrite(work, &fallback, run_chosen, runner));
    TRY(stream_has_match(work, rows, matches, &has_match));
    return tree_choose(work, has_match, *value, fallback.items[0], value);
}

/* A value is less than some of a set, or unequal to some, just if it is to the least or the greatest. */
static cube_status compare_with_extremes(workspace *work, const subquery *own, const stream *rows,
                                         const expr *tested, const expr **any)
{
    enum {
        LEAST,
        GREATEST,
        MISSING
    };
    frame all;
    size_t kept[MISSING + 1] = {0};
    TRY(collect_frame(work, &rows->rows, false, &all));
    if (all.rows == 0)
        return tree_truth(work, false, any);
    vector values = all.columns[0];
    data_type type = rows->rows.facts[0].type;
    TRY(vector_decode(&values, all.rows, work->arena));
    for (size_t i = 0; i < all.rows; i++) {
        if (vector_is_null(&values, i))
            kept[MISSING] = i;
        else if (vector_is_null(&values, kept[LEAST]))
            kept[LEAST] = kept[GREATEST] = i;
        else if (vector_compare(type, &values, i, &values, kept[LEAST]) < 0)
            kept[LEAST] = i;
        else if (vector_compare(type, &values, i, &values, kept[GREATEST]) > 0)
            kept[GREATEST] = i;
    }
    const expr *tests[COUNT_OF(kept)];
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        TRY(constant_at(work, &values, kept[i], type, &tests[i]));
        TRY(expr_binary(work, own->comparison, tested, tests[i], &tests[i]));
    }
    return expr_call(work, "or", 0, tests, COUNT_OF(tests), any);
}

static cube_status any_is_null(workspace *work, expr_list values, const expr **any)
{
    const expr **tests;
    ALLOCATE(tests, work->arena, values.count);
    for (size_t i = 0; i < values.count; i++)
        TRY(expr_unary(work, "is null", values.items[i], &tests[i]));
    return expr_call(work, "or", 0, tests, values.count, any);
}

/* Whether the test is unknown for some row. Unless a tested value is NULL, only a row with a NULL can be one.
 */
static cube_status has_unknown(workspace *work, const subquery *own, const stream *rows, expr_list tested,
                               expr_list matches, const expr **made)
{
    expr_list tests = {0};
    expr_list conditions = {0};
    const expr *test;
    TRY(subquery_tests(work, own, tested.items, &tests));
    TRY(list_conjoin(work, tests, &test));
    TRY(expr_unary(work, "is null", test, &test));
    TRY(list_extend(work, &conditions, matches));
    TRY(expr_list_append(work, &conditions, test));
    stream null_rows = *rows;
    const expr *among[2];
    TRY(any_is_null(work, list_of(own->columns.items, tested.count), &test));
    TRY(stream_filter(work, &null_rows, list_of(&test, 1)));
    TRY(stream_has_match(work, rows, conditions, &among[0]));
    TRY(stream_has_match(work, &null_rows, conditions, &among[1]));
    TRY(any_is_null(work, tested, &test));
    return tree_choose(work, test, among[0], among[1], made);
}

static cube_status make_any(workspace *work, const subquery *own, stream *rows, expr_list tested,
                            expr_list matches, bool is_filter, const expr **any)
{
    expr_list conditions = {0};
    if (matches.count == 0 && strcmp(own->comparison, "=") != 0)
        return compare_with_extremes(work, own, rows, tested.items[0], any);
    if (!is_filter)
        TRY(stream_hold(work, rows));
    TRY(list_extend(work, &conditions, matches));
    TRY(subquery_tests(work, own, tested.items, &conditions));
    TRY(stream_has_match(work, rows, conditions, any));
    if (is_filter)
        return CUBE_OK;
    const expr *parts[5] = {*any};
    TRY(tree_truth(work, true, &parts[1]));
    TRY(has_unknown(work, own, rows, tested, matches, &parts[2]));
    TRY(expr_null(work, type_of(CUBE_BOOL), &parts[3]));
    TRY(tree_truth(work, false, &parts[4]));
    return expr_call(work, "case", 0, parts, COUNT_OF(parts), any);
}

static cube_status fill_domain(workspace *work, const subquery *own, const stream *outer, expr_list arguments)
{
    *own->domain = *outer;
    TRY(stream_project(work, own->domain, list_of(arguments.items, own->outer.count)));
    TRY(stream_drop_duplicates(work, own->domain));
    own->domain->meanings = own->outer;
    return stream_hold(work, own->domain);
}

/* Where unknown passes for false, the rows that equal no tested value do not count either. */
static cube_status open_rows(const runner *runner, const subquery *own, expr_list arguments,
                             expr_list matches, bool is_filter, stream *rows)
{
    query *query = runner->query;
    expr_list filters = {0};
    expr_list needed = {0};
    TRY(list_extend(&query->work, &needed, matches));
    if (is_filter && own->kind == AST_ANY)
        TRY(subquery_tests(&query->work, own, arguments.items + own->outer.count, &needed));
    if (runner->outer && own->domain)
        TRY(fill_domain(&query->work, own, runner->outer, arguments));
    else if (runner->outer)
        TRY(stream_narrow_others(&query->work, runner->outer, needed, block_rows(own->block), &filters));
    TRY(block_open(query, own->block, own->first_column, filters, own->columns, rows));
    EXPLAIN(query, "Keep the result of a subquery");
    return CUBE_OK;
}

static cube_status run_subquery(runner *runner, const expr *node, const expr **made)
{
    workspace *work = &runner->query->work;
    subquery *own = (subquery *)node->subject;
    bool is_filter = node == runner->filter;
    expr_list arguments = list_of(node->arguments, node->argument_count);
    expr_list matches = own->matches;
    stream rows;
    runner->filter = NULL;
    TRY(list_rewrite(work, &arguments, run_chosen, runner));
    TRY(list_substitute(work, &matches, own->outer, arguments.items));
    TRY(open_rows(runner, own, arguments, matches, is_filter, &rows));
    if (work->dry)
        return make_unknown(work, node, arguments, made);
    if (arguments.count == 0)
        return read_answer(work, own, &rows, made);
    if (own->kind == AST_EXISTS)
        return stream_has_match(work, &rows, matches, made);
    if (own->kind == AST_SUBQUERY)
        return make_value(runner, own, &rows, arguments, matches, made);
    return make_any(work, own, &rows, list_of(arguments.items + own->outer.count, own->tested_count), matches,
                    is_filter, made);
}

static cube_status run_chosen(void *context, const expr *node, const expr **replacement)
{
    runner *runner = context;
    if (!is_subquery(NULL, node))
        return CUBE_OK;
    subquery *own = (subquery *)node->subject;
    if (!runner->outer &&
        (runner->choice == UNCORRELATED_SUBQUERIES ? own->outer.count > 0 : own->domain != NULL))
        return CUBE_OK;
    *replacement = own->answer;
    if (!own->answer)
        TRY(run_subquery(runner, node, replacement));
    own->answer = node->argument_count ? NULL : *replacement;
    return CUBE_OK;
}

cube_status subqueries_run(query *query, subquery_choice choice, expr_list *values)
{
    return query->has_subqueries
               ? list_rewrite(&query->work, values, run_chosen, &(runner){query, .choice = choice})
               : CUBE_OK;
}

static cube_status run_in_condition(runner *runner, const expr *condition, expr_list *conditions)
{
    workspace *work = &runner->query->work;
    runner->filter = condition;
    TRY(expr_rewrite(work, condition, run_chosen, runner, &condition));
    runner->filter = NULL;
    return expr_list_conjuncts(work, conditions, condition);
}

cube_status subqueries_run_in_conditions(query *query, subquery_choice choice, expr_list *conditions)
{
    expr_list written = *conditions;
    if (!query->has_subqueries)
        return CUBE_OK;
    *conditions = (expr_list){0};
    for (size_t i = 0; i < written.count; i++)
        TRY(run_in_condition(&(runner){query, .choice = choice}, written.items[i], conditions));
    return CUBE_OK;
}

cube_status subqueries_apply(query *query, stream *rows, expr_list conditions, expr_list *values)
{
    workspace *work = &query->work;
    runner own = {query, .outer = rows};
    for (size_t i = 0; i < conditions.count; i++) {
        expr_list ready = {0};
        TRY(run_in_condition(&own, conditions.items[i], &ready));
        TRY(stream_filter(work, rows, ready));
    }
    return query->has_subqueries ? list_rewrite(work, values, run_chosen, &own) : CUBE_OK;
}
