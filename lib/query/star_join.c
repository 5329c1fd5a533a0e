#include "query/star_join.h"

#include "query/scope.h"

#define NO_ROLE SIZE_MAX

static const expr *star_meaning(const from *from, size_t column)
{
    const relation *relation = from_relation_of(from, column);
    size_t role = from->roles[relation - from->relations];
    return role == NO_ROLE ? NULL
                           : relation_star_column(relation, role, column - relation->columns.first)->meaning;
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

/* Whether the conditions join a lookup by all of a role's key. A LEFT JOIN must have no other. */
static bool joins_as(from *from, size_t index, size_t role, bool *used)
{
    const relation *relation = &from->relations[index];
    const star *star = &relation->cube->star;
    bool is_left = relation->is_outer;
    const expr_list *conditions = is_left ? &relation->on : &from->conditions;
    size_t key_count = star->model->roles[role].key_count;
    size_t found[MAX_KEY_COLUMNS];
    if (star->model->roles[role].table != star->model->roles[relation->role].table ||
        (is_left && conditions->count != key_count))
        return false;
    from->roles[index] = role;
    for (size_t key = 0; key < key_count; key++) {
        for (found[key] = 0; found[key] < conditions->count; found[key]++)
            if (tree_any(conditions->items[found[key]], is_column_in, &relation->columns) &&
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

/* Gives roles to a fact and to the lookups that are joined to it as its model says, and counts them. */
static size_t find_roles(from *from, size_t fact, bool *used)
{
    held_cube *cube = from->relations[fact].cube;
    size_t placed = 1;
    from->request = (star_request){.cube = cube};
    for (size_t i = 0; i < from->count; i++)
        from->roles[i] = i == fact ? 0 : NO_ROLE;
    /* A role's key is in earlier roles, so one pass in the model's order finds them all. */
    for (size_t role = 1; placed < from->count && role < cube->model->role_count; role++)
        for (size_t i = 0; i < from->count; i++)
            placed += from->roles[i] == NO_ROLE && from->relations[i].kind == RELATION_LOOKUP &&
                      from->relations[i].cube == cube && joins_as(from, i, role, used);
    return placed;
}

static cube_status make_request(from *from, const bool *used)
{
    workspace *work = &from->query->work;
    from->is_star = true;
    TRY(scope_confine_facts(from->query, from->request.cube, &from->request.conditions));
    for (size_t i = 0; i < from->conditions.count; i++) {
        const expr *condition;
        if (used[i])
            continue;
        TRY(expr_rewrite(work, from->conditions.items[i], to_star_column, from, &condition));
        TRY(expr_list_append(work, &from->request.conditions, condition));
    }
    return CUBE_OK;
}

/* Makes the relations that have roles into one, in the place of their fact. */
static cube_status nest_star(from *from, size_t fact, const bool *used)
{
    workspace *work = &from->query->work;
    struct from rest = {.query = from->query};
    struct from *star;
    ALLOCATE(star, work->arena, 1);
    *star = rest;
    for (size_t i = 0; i < from->count; i++) {
        if (i == fact)
            TRY(from_add(&rest, &(relation){RELATION_NESTED, from->relations[i].name, .sides = {star}}));
        TRY(from_add(from->roles[i] == NO_ROLE ? &rest : star, &from->relations[i]));
    }
    for (size_t i = 0; i < from->conditions.count; i++)
        TRY(expr_list_append(work, used[i] ? &star->conditions : &rest.conditions,
                             from->conditions.items[i]));
    *from = rest;
    return CUBE_OK;
}

/* Whether `key` is the key of a lookup that keeps old rows, and `foreign` what its model joins to that. */
static bool joins_history(const from *from, const expr *foreign, const expr *key)
{
    const relation *owners[2];
    for (size_t i = 0; i < 2; i++) {
        size_t column = (i ? key : foreign)->column;
        const relation *holder = column < MANY_COLUMNS ? from_relation_of(from, column) : NULL;
        if (!holder)
            return false;
        owners[i] = relation_owner(holder, column);
    }
    const held_cube *cube = owners[1]->cube;
    if (owners[1]->kind != RELATION_LOOKUP || !relation_is_fact(owners[0]) || owners[0]->cube != cube ||
        lookups_current_rows(&cube->lookups, owners[1]->role) ==
            lookups_rows(&cube->lookups, owners[1]->role))
        return false;
    size_t foreign_column =
        relation_star_column(owners[0], 0, foreign->column - owners[0]->columns.first)->meaning->column;
    for (size_t role = 1; role < cube->model->role_count; role++) {
        const model_role *written = &cube->model->roles[role];
        const star_role *own = &cube->star.roles[role];
        if (written->as_loaded && written->table == cube->model->roles[owners[1]->role].table &&
            own->foreign_keys[0]->column == foreign_column &&
            own->keys[0]->column - own->first_column == key->column - owners[1]->columns.first)
            return true;
    }
    return false;
}

static bool equates_history(const void *context, const expr *node)
{
    const expr *const *sides = node->arguments;
    return (expr_is_call(node, "=") || expr_is_call(node, "is distinct from")) &&
           (joins_history(context, sides[0], sides[1]) || joins_history(context, sides[1], sides[0]));
}

/* Only the star knows which version of a row each fact kept. */
static cube_status check_history(const from *from, expr_list conditions)
{
    if (!from->query->snapshot || !list_any(conditions, equates_history, from))
        return CUBE_OK;
    return FAIL(from->query->work.error, CUBE_ERROR_QUERY,
                "this join to a lookup whose history is \"as_loaded\" is not supported yet; put the fact "
                "first, and join the lookup by = on its key alone");
}

cube_status star_join_recognise(from *from, bool must_join)
{
    workspace *work = &from->query->work;
    for (size_t fact = 0; fact < from->count; fact++) {
        if (!relation_is_fact(&from->relations[fact]) || from->relations[fact].is_outer)
            continue;
        bool *used;
        ALLOCATE(from->roles, work->arena, from->count);
        ALLOCATE_ZEROED(used, work->arena, from->conditions.count);
        size_t placed = find_roles(from, fact, used);
        if (placed == from->count && !must_join)
            return make_request(from, used);
        if (placed > 1) {
            TRY(nest_star(from, fact, used));
            return star_join_recognise(from, must_join);
        }
    }
    for (size_t i = 0; i < from->count; i++) {
        TRY(check_history(from, from->relations[i].on));
        TRY(check_history(from, from->relations[i].matches));
    }
    return check_history(from, from->conditions);
}
