#include "query/star_join.h"

#define NO_ROLE SIZE_MAX

static const expr *star_meaning(const from *from, size_t column)
{
    const relation *relation = from_relation_of(from, column);
    size_t role = from->roles[relation - from->relations];
    return role == NO_ROLE ? NULL
                           : relation_star_column(relation, role, column - relation->first_column)->meaning;
}

static cube_status to_star_column(void *context, const expr *node, const expr **replacement)
{
    if (node->kind == EXPR_COLUMN)
        *replacement = star_meaning(context, node->column);
    return CUBE_OK;
}

cube_status star_join_translate(const from *from, const expr *const *nodes, size_t count,
                                const expr ***translated)
{
    return expr_rewrite_each(&from->query->work, nodes, count, to_star_column, (void *)from, translated);
}

/* Whether a node in the query's columns is, with the roles known so far, this one in the star's. */
static bool means(const from *from, const expr *node, const expr *meaning)
{
    if (node->kind == EXPR_COLUMN) {
        const expr *own = star_meaning(from, node->column);
        return own && expr_equal(own, meaning);
    }
    if (node->kind == EXPR_CONSTANT || node->function != meaning->function ||
        node->option != meaning->option || node->argument_count != meaning->argument_count ||
        !type_equal(node->type, meaning->type))
        return node->kind == EXPR_CONSTANT && expr_equal(node, meaning);
    if (node->function->commutes && means(from, node->arguments[0], meaning->arguments[1]))
        return means(from, node->arguments[1], meaning->arguments[0]);
    for (size_t i = 0; i < node->argument_count; i++)
        if (!means(from, node->arguments[i], meaning->arguments[i]))
            return false;
    return true;
}

static bool reads_relation(const expr *node, const relation *relation)
{
    if (node->column != MANY_COLUMNS)
        return node->column - relation->first_column < relation->column_count;
    for (size_t i = 0; i < node->argument_count; i++)
        if (reads_relation(node->arguments[i], relation))
            return true;
    return false;
}

/* Whether the conditions join a lookup by all of a role's key. A LEFT JOIN must have no other. */
static bool joins_as(from *from, size_t index, size_t role, bool *used)
{
    const relation *relation = &from->relations[index];
    const star *star = &relation->cube->star;
    bool is_left = relation->written->join == AST_JOIN_LEFT;
    const expr_list *conditions = is_left ? &from->left_joins[index] : &from->conditions;
    size_t key_count = star->model->roles[role].key_count;
    size_t found[MAX_KEY_COLUMNS];
    if (star->model->roles[role].table != star->model->roles[relation->role].table ||
        (is_left && conditions->count != key_count))
        return false;
    from->roles[index] = role;
    for (size_t key = 0; key < key_count; key++) {
        for (found[key] = 0; found[key] < conditions->count; found[key]++)
            if (reads_relation(conditions->items[found[key]], relation) &&
                means(from, conditions->items[found[key]], star->roles[role].equalities[key]))
                break;
        if (found[key] == conditions->count) {
            from->roles[index] = NO_ROLE;
            return false;
        }
    }
    for (size_t key = 0; !is_left && key < key_count; key++)
        used[found[key]] = true;
    from->request.joined_roles |= (uint64_t)!is_left << role;
    return true;
}

/* There must be one fact, which no LEFT JOIN can make NULL, and only its own cube's lookups. */
static bool find_fact(from *from)
{
    size_t facts = 0;
    for (size_t i = 0; i < from->count; i++) {
        const relation *each = &from->relations[i];
        bool is_fact = each->kind != RELATION_LOOKUP;
        if (!each->cube || each->cube != from->relations[0].cube ||
            (is_fact && each->written->join == AST_JOIN_LEFT))
            return false;
        from->roles[i] = is_fact ? 0 : NO_ROLE;
        facts += is_fact;
    }
    return facts == 1;
}

cube_status star_join_recognise(from *from)
{
    workspace *work = &from->query->work;
    bool *used;
    ALLOCATE(from->roles, work->arena, from->count);
    ALLOCATE_ZEROED(used, work->arena, from->conditions.count);
    if (!find_fact(from))
        return CUBE_OK;
    held_cube *cube = from->request.cube = from->relations[0].cube;
    /* A role's key is in earlier roles, so one pass in the model's order finds them all. */
    size_t placed = 1;
    for (size_t role = 1; role < cube->model->role_count; role++)
        for (size_t i = 0; i < from->count; i++)
            placed += from->roles[i] == NO_ROLE && joins_as(from, i, role, used);
    from->is_star = placed == from->count;
    for (size_t i = 0; from->is_star && i < from->conditions.count; i++) {
        const expr *condition;
        if (used[i])
            continue;
        TRY(expr_rewrite(work, from->conditions.items[i], to_star_column, from, &condition));
        TRY(expr_list_append(work, &from->request.conditions, condition));
    }
    return CUBE_OK;
}
