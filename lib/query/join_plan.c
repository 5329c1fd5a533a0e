/* Each relation is opened with its own conditions, and is a part. Then the two parts whose join promises the
 * fewest rows are joined, with the smaller in memory, until one is left. Each condition is tested as early as
 * it can be, and correlated subqueries last. */
#include "query/join_plan.h"

#include "exec/scans.h"
#include "query/block.h"
#include "query/conditions.h"
#include "query/estimates.h"
#include "query/pairing.h"
#include "query/subquery_plan.h"

enum {
    HELD_UP_TO_ROWS = 16 * BATCH_ROWS
};

typedef struct part {
    stream stream;
    uint64_t relations; /* 0 once it is joined into another, and for an outer relation */
    const char *name;
    double all_rows; /* of a single relation, before its conditions */
} part;

/* Sets of relations are masks. */
typedef struct condition {
    const expr *test;
    uint64_t reads;
    uint64_t side_reads[2]; /* of an equality */
    double distinct;        /* a guess of the values that an equality's sides have */
    double most_distinct;   /* the rows of the smaller of its tables */
    const expr_list *class; /* of equal columns, if it equates two of them */
    bool is_met;
} condition;

typedef struct join_planner {
    const from *from;
    query *query;
    part *parts; /* one for each relation */
    condition *conditions;
    size_t condition_count;
    expr_list outputs;
    expr_list waiting; /* the conditions that hold a subquery */
    uint64_t unjoined; /* outer relations */
} join_planner;

static uint64_t bit_of(size_t index)
{
    return UINT64_C(1) << index;
}

static cube_status add_condition(join_planner *planner, const expr *test, const expr_list *class)
{
    workspace *work = &planner->query->work;
    if (planner->query->has_subqueries && tree_any(test, is_subquery, NULL))
        return expr_list_append(work, &planner->waiting, test);
    condition added = {test, .reads = from_relations_read(planner->from, test), .class = class};
    const expr *sides[2];
    bool nulls_match;
    for (size_t i = 0; i < 2 && equality_sides(test, sides, &nulls_match); i++)
        added.side_reads[i] = from_relations_read(planner->from, sides[i]);
    APPEND(planner->conditions, planner->condition_count, work->arena, added);
    return CUBE_OK;
}

/* Any two columns of a class can be joined, whether or not the query compares them. */
static cube_status add_class(join_planner *planner, const expr_list *class)
{
    for (size_t i = 0; i < class->count; i++) {
        for (size_t j = 0; j < i; j++) {
            const expr *test;
            TRY(expr_binary(&planner->query->work, "=", class->items[i], class->items[j], &test));
            TRY(add_condition(planner, test, class));
        }
    }
    return CUBE_OK;
}

static cube_status add_conditions(join_planner *planner)
{
    expr_list conditions = planner->from->conditions;
    expr_list *classes = NULL;
    size_t class_count = 0;
    TRY(conditions_deduce(planner->from, &conditions));
    TRY(conditions_take_classes(planner->from, planner->unjoined, &conditions, &classes, &class_count));
    for (size_t i = 0; i < conditions.count; i++)
        TRY(add_condition(planner, conditions.items[i], NULL));
    for (size_t i = 0; i < class_count; i++)
        TRY(add_class(planner, &classes[i]));
    return CUBE_OK;
}

/* Marks as met, and lists, the conditions that read only these relations. */
static cube_status take_conditions(join_planner *planner, uint64_t relations, expr_list *taken)
{
    for (size_t i = 0; i < planner->condition_count; i++) {
        condition *each = &planner->conditions[i];
        if (each->is_met || each->reads & ~relations)
            continue;
        each->is_met = true;
        TRY(expr_list_append(&planner->query->work, taken, each->test));
    }
    return CUBE_OK;
}

/* The trees that are still to be computed. */
static cube_status list_remaining(const join_planner *planner, expr_list *trees)
{
    workspace *work = &planner->query->work;
    TRY(list_extend(work, trees, planner->outputs));
    TRY(list_extend(work, trees, planner->waiting));
    for (size_t i = 0; i < planner->condition_count; i++)
        if (!planner->conditions[i].is_met)
            TRY(expr_list_append(work, trees, planner->conditions[i].test));
    for (size_t i = 0; i < planner->from->count; i++)
        if (planner->unjoined & bit_of(i))
            TRY(list_extend(work, trees, planner->from->relations[i].on));
    return CUBE_OK;
}

static cube_status open_relation(const join_planner *planner, const relation *relation, expr_list conditions,
                                 stream *rows)
{
    expr_list remaining = {0};
    expr_list columns = {0};
    TRY(list_remaining(planner, &remaining));
    TRY(list_parts(&planner->query->work, remaining, is_column_of, relation, &columns));
    TRY(relation_open(planner->query, relation, conditions, columns, rows));
    /* A plan that is not run has no groups to count. */
    if (planner->query->work.dry && relation->block)
        rows->rows.rows = relation_rows(relation);
    return CUBE_OK;
}

static cube_status open_part(join_planner *planner, size_t index)
{
    workspace *work = &planner->query->work;
    const relation *relation = &planner->from->relations[index];
    part *own = &planner->parts[index];
    expr_list conditions = {0};
    *own = (part){.relations = bit_of(index), .name = relation->name};
    TRY(take_conditions(planner, own->relations, &conditions));
    TRY(open_relation(planner, relation, conditions, &own->stream));
    const pipeline *rows = &own->stream.rows;
    size_t all_rows = rows->scan->rows;
    bool is_grouped = relation->block && relation->block->is_grouped;
    if (!work->dry && (is_grouped || (conditions.count && all_rows <= HELD_UP_TO_ROWS)))
        TRY(stream_hold(work, &own->stream));
    else if (!relation->block && !relation->sides[0])
        TRY(estimate_rows(work, &own->stream));
    own->all_rows = (double)(is_grouped ? rows->rows : all_rows) + 1;
    return CUBE_OK;
}

static bool is_key(const condition *condition, uint64_t a, uint64_t b)
{
    const uint64_t *sides = condition->side_reads;
    return !condition->is_met && sides[0] && sides[1] &&
           ((!(sides[0] & ~a) && !(sides[1] & ~b)) || (!(sides[0] & ~b) && !(sides[1] & ~a)));
}

/* A key is taken to be unique in the smaller of its tables, unless a sample shows otherwise. */
static cube_status weigh_key(const join_planner *planner, condition *key)
{
    const expr *sides[2];
    bool nulls_match;
    key->distinct = key->most_distinct = 1;
    if (!key->side_reads[0] || !key->side_reads[1] || key->reads & planner->unjoined || key->is_met ||
        !equality_sides(key->test, sides, &nulls_match))
        return CUBE_OK;
    const part *parts[] = {&planner->parts[__builtin_ctzll(key->side_reads[0])],
                           &planner->parts[__builtin_ctzll(key->side_reads[1])]};
    size_t smaller = parts[1]->all_rows < parts[0]->all_rows;
    key->distinct = key->most_distinct = parts[smaller]->all_rows;
    if (planner->from->count <= 2 || key->side_reads[smaller] != parts[smaller]->relations)
        return CUBE_OK;
    return estimate_distinct(&planner->query->work, &parts[smaller]->stream, sides[smaller], &key->distinct);
}

typedef struct candidate {
    part *sides[2]; /* NULL if there is none */
    bool has_key;
    double rows;
} candidate;

static candidate weigh_join(const join_planner *planner, part *a, part *b)
{
    double distinct = 1;
    double most_distinct = 0;
    const expr_list *class = NULL;
    for (size_t i = 0; i < planner->condition_count; i++) {
        const condition *each = &planner->conditions[i];
        if (is_key(each, a->relations, b->relations) && (!class || each->class != class)) {
            class = each->class;
            distinct *= each->distinct;
            most_distinct = MAX(most_distinct, each->most_distinct);
        }
    }
    double pairs = ((double)a->stream.rows.rows + 1) * ((double)b->stream.rows.rows + 1);
    return (candidate){{a, b}, most_distinct > 0, pairs / MAX(MIN(distinct, most_distinct), 1)};
}

static candidate choose_inner_join(const join_planner *planner)
{
    candidate best = {0};
    for (part *a = planner->parts; a < planner->parts + planner->from->count; a++) {
        for (part *b = a + 1; a->relations && b < planner->parts + planner->from->count; b++) {
            if (!b->relations)
                continue;
            candidate next = weigh_join(planner, a, b);
            if (!best.sides[0] || (next.has_key == best.has_key ? next.rows < best.rows : next.has_key))
                best = next;
        }
    }
    return best;
}

static cube_status finish_join(join_planner *planner, part *joined, expr_list conditions, double rows)
{
    joined->stream.rows.rows = (size_t)MIN(rows, (double)joined->stream.rows.scan->rows);

    return stream_filter(&planner->query->work, &joined->stream, conditions);
}

static cube_status join_inner(join_planner *planner, const candidate *chosen)
{
    stream_join join = {.names = {chosen->sides[0]->name, chosen->sides[1]->name}};
    uint64_t added = chosen->sides[1]->relations;
    const expr_list *class = NULL;
    for (size_t i = 0; i < planner->condition_count; i++) {
        condition *each = &planner->conditions[i];
        if (!is_key(each, chosen->sides[0]->relations, added))
            continue;
        each->is_met = true;
        /* Within each side a class's columns are equal already, so one of its keys will do. */
        if (!class || each->class != class)
            TRY(expr_list_append(&planner->query->work, &join.conditions, each->test));
        class = each->class;
    }
    TRY(list_remaining(planner, &join.above));
    chosen->sides[0]->relations |= added;
    TRY(take_conditions(planner, chosen->sides[0]->relations, &join.later));
    if (chosen->sides[0]->stream.rows.rows < chosen->sides[1]->stream.rows.rows)
        chosen->sides[0]->name = chosen->sides[1]->name;
    TRY(streams_join(planner->query, &chosen->sides[0]->stream, &chosen->sides[1]->stream, &join));
    chosen->sides[1]->relations = 0;
    return finish_join(planner, chosen->sides[0], join.later, chosen->rows);
}

/* An outer relation can be joined to a part that has all the others that its ON reads. */
static part *choose_outer_join(const join_planner *planner, size_t *index)
{
    const from *from = planner->from;
    for (*index = 0; *index < from->count; ++*index) {
        const expr_list *on = &from->relations[*index].on;
        uint64_t needed = 0;
        if (!(planner->unjoined & bit_of(*index)))
            continue;
        for (size_t i = 0; i < on->count; i++)
            needed |= from_relations_read(from, on->items[i]) & ~bit_of(*index);
        for (part *each = planner->parts; each < planner->parts + from->count; each++)
            if (each->relations && !(needed & ~each->relations))
                return each;
    }
    return NULL;
}

static cube_status join_outer(join_planner *planner, part *left, size_t index)
{
    workspace *work = &planner->query->work;
    const relation *relation = &planner->from->relations[index];
    stream_join join = {{left->name, relation->name}, .keeps = {true, false}};
    expr_list on = relation->on;
    expr_list own = {0};
    stream right;
    TRY(conditions_deduce(planner->from, &on));
    for (size_t i = 0; i < on.count; i++) {
        bool reads_left = from_relations_read(planner->from, on.items[i]) & ~bit_of(index);
        TRY(expr_list_append(work, reads_left ? &join.conditions : &own, on.items[i]));
    }
    /* A table can just as well stream past the few rows. */
    if (relation->block || relation->sides[0])
        TRY(stream_narrow_others(work, &left->stream, join.conditions, relation_rows(relation), &own));
    TRY(open_relation(planner, relation, own, &right));
    planner->unjoined &= ~bit_of(index);
    TRY(list_remaining(planner, &join.above));
    size_t rows = MAX(left->stream.rows.rows, right.rows.rows);
    TRY(streams_join(planner->query, &left->stream, &right, &join));
    expr_list later = {0};
    left->relations |= bit_of(index);
    TRY(take_conditions(planner, left->relations, &later));
    return finish_join(planner, left, later, (double)rows);
}

/* An inner join by a key goes first, then an outer join, and only then one with no key. */
static cube_status join_parts(join_planner *planner, stream *rows)
{
    for (;;) {
        size_t outer;
        candidate inner = choose_inner_join(planner);
        part *left = inner.has_key ? NULL : choose_outer_join(planner, &outer);
        if (!left && !inner.sides[0])
            break;
        TRY(left ? join_outer(planner, left, outer) : join_inner(planner, &inner));
    }
    for (size_t i = 0; i < planner->from->count; i++)
        if (planner->parts[i].relations)
            *rows = planner->parts[i].stream;
    return CUBE_OK;
}

static cube_status open_one_row(join_planner *planner, stream *rows)
{
    workspace *work = &planner->query->work;
    expr_list conditions = {0};
    scan *one_row;
    rows->meanings = (expr_list){0};
    TRY(take_conditions(planner, 0, &conditions));
    TRY(frame_scan_open(work, &(frame){.rows = 1}, NULL, NULL, 0, &one_row));
    return pipeline_open(work, one_row, &conditions, NULL, 0, &rows->rows);
}

static cube_status open_joined(join_planner *planner, stream *rows)
{
    const from *from = planner->from;
    for (size_t i = 0; i < from->count; i++)
        planner->unjoined |= from->relations[i].is_outer ? bit_of(i) : 0;
    TRY(add_conditions(planner));
    if (from->count == 0)
        return open_one_row(planner, rows);
    ALLOCATE_ZEROED(planner->parts, planner->query->work.arena, from->count);
    for (size_t i = 0; i < from->count; i++)
        if (!from->relations[i].is_outer)
            TRY(open_part(planner, i));
    for (size_t i = 0; i < planner->condition_count; i++)
        TRY(weigh_key(planner, &planner->conditions[i]));
    return join_parts(planner, rows);
}

cube_status join_plan_open(const from *from, const expr *const *outputs, size_t count, pipeline *rows)
{
    query *query = from->query;
    join_planner planner = {from, query, .outputs = list_of(outputs, count)};
    bool waits = query->has_subqueries && (list_any(from->conditions, is_subquery, NULL) ||
                                           list_any(planner.outputs, is_subquery, NULL));
    stream joined = {0};
    if (from->count == 1 && !waits) {
        TRY(relation_open(query, from->relations, from->conditions, planner.outputs, &joined));
    } else {
        TRY(open_joined(&planner, &joined));
        TRY(subqueries_apply(query, &joined, planner.waiting, &planner.outputs));
        TRY(stream_project(&query->work, &joined, planner.outputs));
    }
    *rows = joined.rows;
    return CUBE_OK;
}
