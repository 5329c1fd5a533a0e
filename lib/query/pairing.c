#include "query/pairing.h"

#include "exec/probe.h"
#include "exec/scans.h"
#include "expr/cast.h"

enum {
    NARROWED_FROM_ROWS = 16 * BATCH_ROWS,
    OTHERS_PER_NARROWING_ROW = 8,
    ROWS_PER_SWAPPED_ROW = 2
};

bool equality_sides(const expr *condition, const expr *sides[2], bool *nulls_match)
{
    *nulls_match =
        expr_is_call(condition, "not") && expr_is_call(condition->arguments[0], "is distinct from");
    if (!*nulls_match && !expr_is_call(condition, "="))
        return false;
    const expr *comparison = *nulls_match ? condition->arguments[0] : condition;
    sides[0] = comparison->arguments[0];
    sides[1] = comparison->arguments[1];
    return true;
}

/* An equality of something that the stream gives, which goes to sides[1], and something that it has no part
 * in. */
static bool is_key(const stream *rows, const expr *condition, const expr *sides[2], bool *nulls_match)
{
    if (!equality_sides(condition, sides, nulls_match))
        return false;
    if (stream_is_read(rows, sides[0])) {
        const expr *own = sides[0];
        sides[0] = sides[1];
        sides[1] = own;
    }
    return !stream_is_read(rows, sides[0]) && stream_is_read(rows, sides[1]) && stream_gives(rows, sides[1]);
}

/* A join as lib/exec takes it, and what each side must give: its keys, and then the rest. */
typedef struct pairing {
    join join;
    expr_list outputs[2];
    expr_list others; /* the conditions that are no keys */
    expr_list later;
} pairing;

static cube_status find_keys(workspace *work, const stream *right, expr_list conditions, pairing *pairing)
{
    *pairing = (struct pairing){0};
    for (size_t i = 0; i < conditions.count; i++) {
        const expr *sides[2];
        bool nulls_match;
        if (!is_key(right, conditions.items[i], sides, &nulls_match)) {
            TRY(expr_list_append(work, &pairing->others, conditions.items[i]));
            continue;
        }
        for (size_t side = 0; side < 2; side++)
            TRY(nulls_match ? join_add_nullable_key(work, sides[side], &pairing->outputs[side])
                            : expr_list_append(work, &pairing->outputs[side], sides[side]));
    }
    data_type *types;
    pairing->join.key_count = pairing->outputs[0].count;
    ALLOCATE(types, work->arena, pairing->join.key_count);
    for (size_t i = 0; i < pairing->join.key_count; i++)
        (void)common_type(pairing->outputs[0].items[i]->type, pairing->outputs[1].items[i]->type, &types[i]);
    pairing->join.key_types = types;
    return CUBE_OK;
}

static cube_status open_side(workspace *work, const stream *side, expr_list outputs, const pipeline **rows)
{
    stream *own;
    ALLOCATE(own, work->arena, 1);
    *own = *side;
    *rows = &own->rows;
    return stream_project(work, own, outputs);
}

/* Once both lists of outputs are whole. `meanings` are those of the pairs' columns. */
static cube_status finish_pairing(workspace *work, const stream *right, pairing *pairing, expr_list *meanings)
{
    expr_list columns;
    *meanings = (expr_list){0};
    TRY(list_extend(work, meanings, pairing->outputs[0]));
    TRY(list_extend(work, meanings, pairing->outputs[1]));
    TRY(list_number(work, *meanings, 0, &columns));
    TRY(list_substitute(work, &pairing->others, *meanings, columns.items));
    TRY(list_substitute(work, &pairing->later, *meanings, columns.items));
    TRY(list_conjoin(work, pairing->others, &pairing->join.condition));
    TRY(list_extend(work, &pairing->join.conditions_met, pairing->others));
    TRY(list_extend(work, &pairing->join.conditions_met, pairing->later));
    return open_side(work, right, pairing->outputs[1], &pairing->join.right);
}

/* Appends the unmatched right rows to the joined ones, with NULLs for the left columns. */
static cube_status add_unmatched(workspace *work, scan *unmatched, expr_list meanings, stream *joined)
{
    stream right;
    expr_list outputs = {0};
    TRY(stream_open(work, unmatched, meanings, &right));
    TRY(list_extend(work, &outputs, joined->meanings));
    for (size_t i = 0; i < outputs.count; i++)
        if (!list_has(&meanings, outputs.items[i]))
            TRY(expr_null(work, outputs.items[i]->type, &outputs.items[i]));
    TRY(stream_project(work, &right, outputs));
    pipeline *parts;
    scan *both;
    ALLOCATE(parts, work->arena, 2);
    parts[0] = joined->rows;
    parts[1] = right.rows;
    TRY(union_scan_open(work, parts, 2, &both));
    return stream_open(work, both, joined->meanings, joined);
}

/* The left side will be read twice, and its conditions may cost more than keeping the rows that pass. */
static cube_status hold_if_filtered(workspace *work, expr_list outputs, stream *left)
{
    expr_list needed = {0};
    if (left->rows.filter.others.count == 0)
        return CUBE_OK;
    TRY(stream_needs(work, left, outputs, &needed));
    TRY(stream_project(work, left, needed));
    return stream_hold(work, left);
}

static cube_status join_in_order(query *query, stream *left, const stream *right, const stream_join *join)
{
    workspace *work = &query->work;
    const stream *sides[] = {left, right};
    pairing own;
    TRY(find_keys(work, right, join->conditions, &own));
    expr_list needed = {0};
    for (size_t side = 0; side < 2; side++) {
        TRY(stream_needs(work, sides[side], own.others, &own.outputs[side]));
        TRY(stream_needs(work, sides[side], join->above, &own.outputs[side]));
        TRY(stream_needs(work, sides[side], join->above, &needed));
    }
    expr_list meanings;
    scan *pairs;
    scan *unmatched = NULL;
    own.join.keeps_unmatched = join->keeps[0];
    own.later = join->later;
    TRY(finish_pairing(work, right, &own, &meanings));
    if (join->keeps[1])
        TRY(hold_if_filtered(work, own.outputs[0], left));
    TRY(open_side(work, left, own.outputs[0], &own.join.left));
    EXPLAIN(query, "Join \"%s\" on %zu equal key%s%s", join->names[1], own.join.key_count,
            own.join.key_count == 1 ? "" : "s", join->keeps[1] ? ", and keep all its rows" : "");
    TRY(join_scan_open(work, &own.join, &pairs, join->keeps[1] ? &unmatched : NULL));
    TRY(stream_open(work, pairs, meanings, left));
    /* A computed key must not pass for the same expression above, where its columns may be NULL. */
    TRY(stream_project(work, left, needed));
    return unmatched && unmatched->rows ? add_unmatched(work, unmatched, own.outputs[1], left) : CUBE_OK;
}

cube_status streams_join(query *query, stream *left, const stream *right, const stream_join *join)
{
    /* Keeping the unmatched rows of the side in memory costs another pass over the other. */
    size_t favour = join->keeps[0] && !join->keeps[1] ? ROWS_PER_SWAPPED_ROW : 1;
    if (left->rows.rows >= right->rows.rows / favour)
        return join_in_order(query, left, right, join);
    stream held = *left;
    *left = *right;
    return join_in_order(query, left, &held,
                         &(stream_join){{join->names[1], join->names[0]},
                                        join->conditions,
                                        {join->keeps[1], join->keeps[0]},
                                        join->above,
                                        join->later});
}

static bool is_outside(const void *context, const expr *node)
{
    return !stream_is_read(context, node);
}

static cube_status make_probe(workspace *work, const stream *rows, expr_list conditions, const expr *value,
                              const expr **made)
{
    pairing own;
    expr_list meanings;
    TRY(find_keys(work, rows, conditions, &own));
    TRY(list_parts(work, own.others, is_outside, rows, &own.outputs[0]));
    TRY(stream_needs(work, rows, own.others, &own.outputs[1]));
    if (value)
        TRY(expr_list_append(work, &own.outputs[1], value));
    TRY(finish_pairing(work, rows, &own, &meanings));
    return probe_make(work, value ? PROBE_VALUE : PROBE_EXISTS, &own.join, &own.outputs[0], made);
}

cube_status stream_has_match(workspace *work, const stream *rows, expr_list conditions, const expr **made)
{
    return make_probe(work, rows, conditions, NULL, made);
}

cube_status stream_matched_value(workspace *work, const stream *rows, expr_list conditions, const expr *value,
                                 const expr **made)
{
    return make_probe(work, rows, conditions, value, made);
}

bool is_worth_narrowing(size_t few_rows, size_t other_rows)
{
    return other_rows >= NARROWED_FROM_ROWS && few_rows <= other_rows / OTHERS_PER_NARROWING_ROW;
}

cube_status stream_narrow_others(workspace *work, stream *few, expr_list conditions, size_t other_rows,
                                 expr_list *filters)
{
    if (work->dry || !is_worth_narrowing(few->rows.rows, other_rows))
        return CUBE_OK;
    expr_list keys = {0};
    for (size_t i = 0; i < conditions.count; i++) {
        const expr *sides[2];
        bool nulls_match;
        if (is_key(few, conditions.items[i], sides, &nulls_match) && sides[0]->column != NO_COLUMN)
            TRY(expr_list_append(work, &keys, conditions.items[i]));
    }
    if (keys.count == 0)
        return CUBE_OK;
    const expr *filter;
    TRY(stream_hold(work, few));
    TRY(stream_has_match(work, few, keys, &filter));
    return expr_list_append(work, filters, filter);
}
