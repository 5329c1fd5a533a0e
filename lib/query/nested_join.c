/* Preparing a FROM, and the joins that stand in one as a single relation. */
#include "query/conditions.h"
#include "query/groups.h"
#include "query/join_plan.h"
#include "query/pairing.h"
#include "query/star_join.h"
#include "query/subquery_plan.h"

/* Whether the condition seeks the values of one small table in a far larger subquery, which they can narrow.
 */
static bool seeks_few_in_many(const from *from, const expr *condition)
{
    const subquery *own = condition->subject;
    return is_subquery(NULL, condition) && own->kind == AST_ANY && strcmp(own->comparison, "=") == 0 &&
           from->count == 1 && (from->relations->table || from->relations->kind == RELATION_LOOKUP) &&
           is_worth_narrowing(from_rows(from), block_rows(own->block));
}

/* The first of the conditions that may wait. Any before it may guard one that could fail and does not wait.
 */
static size_t first_to_wait(const from *from)
{
    const expr *const *conditions = from->conditions.items;
    size_t first = from->conditions.count;
    while (first && (seeks_few_in_many(from, conditions[first - 1]) ||
                     !tree_any(conditions[first - 1], may_fail, NULL)))
        first--;
    return first;
}

static cube_status run_in_where(from *from, subquery_choice choice)
{
    workspace *work = &from->query->work;
    expr_list lists[2] = {{0}}; /* for now, and for later */
    for (size_t i = 0, first = first_to_wait(from); i < from->conditions.count; i++) {
        const expr *condition = from->conditions.items[i];
        TRY(expr_list_append(work, &lists[i >= first && seeks_few_in_many(from, condition)], condition));
    }
    from->conditions = lists[0];
    TRY(subqueries_run_in_conditions(from->query, choice, &from->conditions));
    return list_extend(work, &from->conditions, lists[1]);
}

cube_status from_prepare(from *from, expr_list *const *values, size_t list_count)
{
    query *query = from->query;
    if (!query->has_subqueries)
        return star_join_recognise(from, false);
    /* On plain tables a correlated subquery waits for the outer rows, which may narrow it. On a cube it goes
     * first, so that it is a function of columns that a cuboid may have. */
    subquery_choice choice = query->snapshot ? SUBQUERIES_WITHOUT_DOMAIN : UNCORRELATED_SUBQUERIES;
    TRY(from_copy(from, from));
    TRY(run_in_where(from, choice));
    for (size_t i = 0; i < from->count; i++)
        TRY(subqueries_run_in_conditions(query, SUBQUERIES_WITHOUT_DOMAIN, &from->relations[i].on));
    bool waits = list_any(from->conditions, is_subquery, NULL);
    for (size_t i = 0; i < list_count; i++) {
        TRY(subqueries_run(query, choice, values[i]));
        waits |= list_any(*values[i], is_subquery, NULL);
    }
    return star_join_recognise(from, waits);
}

cube_status nested_join_open(const from *from, expr_list conditions, expr_list wanted, stream *rows)
{
    struct from own;
    TRY(from_copy(from, &own));
    TRY(list_extend(&own.query->work, &own.conditions, conditions));
    TRY(from_prepare(&own, NULL, 0));
    rows->meanings = wanted;
    return rows_open(&own, wanted.items, wanted.count, &rows->rows);
}

static cube_status open_side(const from *side, const stream_join *join, stream *rows)
{
    workspace *work = &side->query->work;
    expr_list needed = {0};
    relation nested = {RELATION_NESTED, .sides = {side}};
    TRY(list_parts(work, join->above, is_column_of, &nested, &needed));
    TRY(list_parts(work, join->conditions, is_column_of, &nested, &needed));
    return nested_join_open(side, (expr_list){0}, needed, rows);
}

cube_status full_join_open(query *query, const relation *full, expr_list conditions, expr_list wanted,
                           stream *rows)
{
    workspace *work = &query->work;
    stream_join join = {{full->sides[0]->relations->name, full->name}, full->matches, .keeps = {true, true}};
    stream right;
    TRY(subqueries_run_in_conditions(query, SUBQUERIES_WITHOUT_DOMAIN, &join.conditions));
    TRY(conditions_deduce(full->sides[0], &join.conditions));
    TRY(list_parts(work, wanted, is_column, NULL, &join.above));
    TRY(list_parts(work, conditions, is_column, NULL, &join.above));
    TRY(open_side(full->sides[0], &join, rows));
    TRY(open_side(full->sides[1], &join, &right));
    TRY(streams_join(query, rows, &right, &join));
    TRY(stream_filter(work, rows, conditions));
    return stream_project(work, rows, wanted);
}
