/* The largest table streams past the others, which are joined to it one at a time. Each condition is tested
 * as early as it can be. */
#include "query/join_plan.h"

#include "exec/join.h"
#include "exec/scans.h"
#include "expr/cast.h"

/* What is done as one more relation is joined to those before it. */
typedef struct join_step {
    const relation *relation;
    uint64_t earlier;
    expr_list own;     /* conditions on its rows alone */
    expr_list keys[2]; /* the earlier relations', and its own */
    expr_list matches; /* what else a pair must meet to match, in a LEFT JOIN */
    expr_list after;   /* conditions on the joined rows */
} join_step;

static uint64_t relations_read(const from *from, const expr *node)
{
    if (node->column != MANY_COLUMNS)
        return node->column == NO_COLUMN
                   ? 0
                   : UINT64_C(1) << (from_relation_of(from, node->column) - from->relations);
    uint64_t read = 0;
    for (size_t i = 0; i < node->argument_count; i++)
        read |= relations_read(from, node->arguments[i]);
    return read;
}

/* Which argument of an equality is the joined relation's key; 2 if it is no such equality. */
static size_t key_side(const from *from, const expr *condition, uint64_t earlier, uint64_t joined)
{
    for (size_t side = 0; side < 2 && expr_is_call(condition, "="); side++) {
        uint64_t other = relations_read(from, condition->arguments[!side]);
        if (relations_read(from, condition->arguments[side]) == joined && other && (other & ~earlier) == 0)
            return side;
    }
    return 2;
}

static uint64_t rows_in(const relation *relation)
{
    if (relation->table)
        return relation->table->rows;
    uint64_t rows =
        relation->kind == RELATION_LOOKUP ? lookups_rows(&relation->cube->lookups, relation->role) : 0;
    for (size_t i = 0; relation->kind != RELATION_LOOKUP && i < relation->cube->segment_count; i++)
        rows += relation->cube->held[i].rows->entry->rows;
    return rows;
}

static bool is_left_joined(const from *from, size_t index)
{
    return from->relations[index].written->join == AST_JOIN_LEFT;
}

static bool has_key(const from *from, size_t index, uint64_t earlier)
{
    for (size_t i = 0; i < from->conditions.count; i++)
        if (key_side(from, from->conditions.items[i], earlier, UINT64_C(1) << index) < 2)
            return true;
    return false;
}

/* A LEFT JOIN needs only the tables that its ON reads. */
static bool can_be_left_joined(const from *from, size_t index, uint64_t earlier)
{
    uint64_t read = 0;
    for (size_t i = 0; i < from->left_joins[index].count; i++)
        read |= relations_read(from, from->left_joins[index].items[i]);
    return earlier && (read & ~earlier & ~(UINT64_C(1) << index)) == 0;
}

/* An inner join by a key, or else a LEFT JOIN, or else the largest table. */
static size_t choose_next(const from *from, uint64_t earlier)
{
    size_t left = SIZE_MAX;
    size_t largest = SIZE_MAX;
    for (size_t i = 0; i < from->count; i++) {
        if (earlier >> i & 1)
            continue;
        if (is_left_joined(from, i))
            left = left == SIZE_MAX && can_be_left_joined(from, i, earlier) ? i : left;
        else if (has_key(from, i, earlier))
            return i;
        else if (largest == SIZE_MAX || rows_in(&from->relations[i]) > rows_in(&from->relations[largest]))
            largest = i;
    }
    return left != SIZE_MAX ? left : largest;
}

static cube_status place_condition(const from *from, join_step *step, const expr *condition,
                                   expr_list *otherwise)
{
    workspace *work = &from->query->work;
    uint64_t joined = UINT64_C(1) << (step->relation - from->relations);
    size_t side = key_side(from, condition, step->earlier, joined);
    if (side == 2)
        return expr_list_append(
            work, relations_read(from, condition) & step->earlier ? otherwise : &step->own, condition);
    TRY(expr_list_append(work, &step->keys[0], condition->arguments[!side]));
    return expr_list_append(work, &step->keys[1], condition->arguments[side]);
}

static cube_status plan_steps(const from *from, join_step *steps)
{
    uint64_t earlier = 0;
    for (join_step *step = steps; step < steps + from->count; step++) {
        size_t index = choose_next(from, earlier);
        uint64_t joined = UINT64_C(1) << index % MAX_RELATIONS;
        *step = (join_step){&from->relations[index], .earlier = earlier};
        for (size_t i = 0; i < from->left_joins[index].count; i++)
            TRY(place_condition(from, step, from->left_joins[index].items[i], &step->matches));
        for (size_t i = 0; i < from->conditions.count; i++) {
            const expr *condition = from->conditions.items[i];
            uint64_t read = relations_read(from, condition);
            if (read & ~(earlier | joined) || (earlier && !(read & joined)))
                continue;
            TRY(step->relation->written->join == AST_JOIN_LEFT
                    ? expr_list_append(&from->query->work, &step->after, condition)
                    : place_condition(from, step, condition, &step->after));
        }
        earlier |= joined;
    }
    return CUBE_OK;
}

/* What the two sides of a join give: their keys, and then the columns that are read above it. */
typedef struct join_sides {
    const from *from;
    const relation *right;
    expr_list outputs[2];
} join_sides;

static cube_status note_column(void *context, const expr *node, const expr **replacement)
{
    (void)replacement;
    join_sides *sides = context;
    size_t position;
    if (node->kind != EXPR_COLUMN)
        return CUBE_OK;
    bool is_right = from_relation_of(sides->from, node->column) == sides->right;
    return expr_list_intern(&sides->from->query->work, &sides->outputs[is_right], node, &position);
}

static cube_status to_joined_column(void *context, const expr *node, const expr **replacement)
{
    const join_sides *sides = context;
    if (node->kind != EXPR_COLUMN)
        return CUBE_OK;
    bool is_right = from_relation_of(sides->from, node->column) == sides->right;
    size_t position =
        expr_list_find(&sides->outputs[is_right], node) + (is_right ? sides->outputs[0].count : 0);
    return expr_column(&sides->from->query->work, position, node->type, replacement);
}

static cube_status open_step(const from *from, const join_step *step, const expr *const *outputs,
                             size_t count, pipeline *rows)
{
    query *query = from->query;
    workspace *work = &query->work;
    if (!step->earlier)
        return relation_scan(query, step->relation, &step->own, outputs, count, rows);
    join_sides sides = {from, step->relation, {step->keys[0], step->keys[1]}};
    expr_list above[] = {{(const expr **)outputs, count}, step->after, step->matches};
    const expr **unchanged;
    for (size_t i = 0; i < COUNT_OF(above); i++)
        TRY(expr_rewrite_each(work, above[i].items, above[i].count, note_column, &sides, &unchanged));
    for (size_t i = 0; i < COUNT_OF(above); i++)
        TRY(expr_rewrite_each(work, above[i].items, above[i].count, to_joined_column, &sides,
                              &above[i].items));

    pipeline *inputs;
    data_type *key_types;
    ALLOCATE(inputs, work->arena, 2);
    ALLOCATE(key_types, work->arena, step->keys[0].count);
    for (size_t i = 0; i < step->keys[0].count; i++)
        (void)common_type(step->keys[0].items[i]->type, step->keys[1].items[i]->type, &key_types[i]);
    TRY(open_step(from, step - 1, sides.outputs[0].items, sides.outputs[0].count, &inputs[0]));
    TRY(relation_scan(query, step->relation, &step->own, sides.outputs[1].items, sides.outputs[1].count,
                      &inputs[1]));
    join join = {&inputs[0],
                 &inputs[1],
                 step->keys[0].count,
                 key_types,
                 step->relation->written->join == AST_JOIN_LEFT,
                 NULL};
    if (above[2].count)
        TRY(expr_call(work, "and", 0, above[2].items, above[2].count, &join.condition));
    EXPLAIN(query, "Join \"%s\" on %zu equal key%s", step->relation->name, join.key_count,
            join.key_count == 1 ? "" : "s");
    scan *scan;
    TRY(join_scan_open(work, &join, &scan));
    return pipeline_open(work, scan, &above[1], above[0].items, count, rows);
}

cube_status join_plan_open(const from *from, const expr *const *outputs, size_t count, pipeline *rows)
{
    workspace *work = &from->query->work;
    if (from->count == 0) {
        scan *one_row;
        TRY(frame_scan_open(work, &(frame){.rows = 1}, NULL, NULL, 0, &one_row));
        return pipeline_open(work, one_row, &from->conditions, outputs, count, rows);
    }
    join_step *steps;
    ALLOCATE(steps, work->arena, from->count);
    TRY(plan_steps(from, steps));
    return open_step(from, &steps[from->count - 1], outputs, count, rows);
}
