/* Preparing a FROM, and the joins that stand in one as a single relation. */
#include "exec/scans.h"
#include "query/conditions.h"
#include "query/groups.h"
#include "query/join_plan.h"
#include "query/pairing.h"
#include "query/star_join.h"
#include "query/subquery_plan.h"

cube_status from_prepare(from *from, expr_list *const *values, size_t list_count)
{
    query *query = from->query;
    if (!query->has_subqueries)
        return star_join_recognise(from, false);
    /* On plain tables a correlated subquery waits for the outer rows, which may narrow it. On a cube it goes
     * first, so that it is a function of columns that a cuboid may have. */
    subquery_choice choice = query->snapshot ? SUBQUERIES_WITHOUT_DOMAIN : UNCORRELATED_SUBQUERIES;
    TRY(from_copy(from, from));
    TRY(subqueries_run_in_conditions(query, choice, &from->conditions));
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

static bool is_column_of(const void *context, const expr *node)
{
    return node->kind == EXPR_COLUMN && from_relation_of(context, node->column);
}

static cube_status hold_side(const from *side, expr_list columns, expr_list matches, stream *rows)
{
    workspace *work = &side->query->work;
    expr_list needed = {0};
    TRY(list_parts(work, columns, is_column_of, side, &needed));
    TRY(list_parts(work, matches, is_column_of, side, &needed));
    TRY(nested_join_open(side, (expr_list){0}, needed, rows));
    return stream_hold(work, rows);
}

/* Keeps the rows of `right` that match none of `left`, with NULLs for the columns of that. */
static cube_status keep_unmatched(workspace *work, const stream *left, expr_list matches, expr_list columns,
                                  stream *right)
{
    const expr *unmatched;
    const expr **nulls;
    TRY(stream_has_match(work, left, matches, &unmatched));
    TRY(expr_unary(work, "not", unmatched, &unmatched));
    TRY(stream_filter(work, right, list_of(&unmatched, 1)));
    ALLOCATE(nulls, work->arena, left->meanings.count);
    for (size_t i = 0; i < left->meanings.count; i++)
        TRY(tree_null(work, left->meanings.items[i]->type, &nulls[i]));
    TRY(list_substitute(work, &columns, left->meanings, nulls));
    return stream_project(work, right, columns);
}

/* A LEFT JOIN, and then the right rows that it left out. */
cube_status full_join_open(query *query, const relation *full, expr_list conditions, expr_list wanted,
                           stream *rows)
{
    workspace *work = &query->work;
    stream_join join = {full->name, full->matches, .keeps_unmatched = true};
    stream sides[2];
    pipeline *parts;
    scan *scan;
    TRY(subqueries_run_in_conditions(query, SUBQUERIES_WITHOUT_DOMAIN, &join.conditions));
    TRY(conditions_deduce(full->sides[0], &join.conditions));
    TRY(list_parts(work, wanted, is_column, NULL, &join.above));
    TRY(list_parts(work, conditions, is_column, NULL, &join.above));
    for (size_t i = 0; i < 2; i++)
        TRY(hold_side(full->sides[i], join.above, join.conditions, &sides[i]));
    *rows = sides[0];
    TRY(streams_join(query, rows, &sides[1], &join));
    TRY(stream_project(work, rows, join.above));
    EXPLAIN(query, "Add the rows of \"%s\" that match none", full->name);
    TRY(keep_unmatched(work, &sides[0], join.conditions, join.above, &sides[1]));
    ALLOCATE(parts, work->arena, 2);
    parts[0] = rows->rows;
    parts[1] = sides[1].rows;
    TRY(union_scan_open(work, parts, 2, &scan));
    TRY(stream_open(work, scan, join.above, rows));
    TRY(stream_filter(work, rows, conditions));
    return stream_project(work, rows, wanted);
}
