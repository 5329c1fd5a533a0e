#include "query/from.h"

const relation *from_relation_of(const from *from, size_t column)
{
    const relation *relation = from->relations;
    while (column >= relation->first_column + relation->column_count)
        relation++;
    return relation;
}

const char *from_column_name(const from *from, size_t column)
{
    const relation *relation = from_relation_of(from, column);
    return relation_field(relation, column - relation->first_column).name;
}

static cube_status column_of(const from *from, const relation *relation, size_t column, const expr **made)
{
    return expr_column(&from->query->work, relation->first_column + column,
                       relation_field(relation, column).type, made);
}

static bool names_relation(const from *from, const char *name)
{
    for (size_t i = 0; i < from->visible; i++)
        if (name_equal(from->relations[i].name, name))
            return true;
    return false;
}

/* `role` is set only for a flat view. `column` is SIZE_MAX if none has the name. */
static cube_status find_in(const relation *relation, const char *role, const char *name, size_t *column,
                           cube_error *error)
{
    if (relation->kind == RELATION_FLAT)
        return star_find_column(&relation->cube->star, role, name, column, error);
    *column = SIZE_MAX;
    for (size_t i = 0; i < relation->shown_count && !role; i++) {
        const char *own = relation->table ? relation->table->fields[i].name
                                          : relation_star_column(relation, relation->role, i)->name;
        if (!name_equal(own, name))
            continue;
        if (*column != SIZE_MAX)
            return FAIL(error, CUBE_ERROR_QUERY, "the table \"%s\" has two columns called \"%s\"",
                        relation->name, name);
        *column = i;
    }
    return CUBE_OK;
}

cube_status from_find_column(const from *from, const ast *name, const expr **found)
{
    cube_error *error = from->query->work.error;
    bool by_relation = name->table && names_relation(from, name->table);
    const relation *owner = NULL;
    *found = NULL;
    for (const relation *each = from->relations; each < from->relations + from->visible; each++) {
        if ((by_relation && !name_equal(each->name, name->table)) ||
            (name->cube && !(each->cube && name_equal(each->cube->record.name, name->cube))))
            continue;
        size_t column;
        TRY(find_in(each, by_relation ? NULL : name->table, name->name, &column, error));
        if (column == SIZE_MAX || (!by_relation && each->merged && each->merged[column]))
            continue;
        if (owner)
            return FAIL(error, CUBE_ERROR_QUERY, "the column \"%s\" is ambiguous; write %s.%s or %s.%s",
                        name->name, owner->name, name->name, each->name, name->name);
        owner = each;
        TRY(column_of(from, each, column, found));
    }
    return CUBE_OK;
}

static bool names_role(const from *from, const char *name)
{
    for (const relation *each = from->relations; each < from->relations + from->visible; each++)
        for (size_t role = 0; each->kind == RELATION_FLAT && role < each->cube->model->role_count; role++)
            if (name_equal(each->cube->model->roles[role].name, name))
                return true;
    return false;
}

cube_status from_refuse_column(const from *from, const ast *name)
{
    cube_error *error = from->query->work.error;
    suggestion nearest = {.wanted = name->name};
    bool by_relation = name->table && names_relation(from, name->table);
    bool is_measure = false;
    for (const relation *each = from->relations; each < from->relations + from->visible; each++) {
        size_t measure;
        is_measure |=
            each->cube && star_find_measure(&each->cube->star, name->name, &measure, error) == CUBE_OK;
        for (size_t i = 0; i < each->shown_count && (!by_relation || name_equal(each->name, name->table));
             i++)
            suggestion_consider(&nearest, relation_field(each, i).name);
    }
    error_set(error, CUBE_ERROR_QUERY, "there is no column \"%s%s%s\"", name->table ? name->table : "",
              name->table ? "." : "", name->name);
    if (name->table && !by_relation && !names_role(from, name->table))
        error_append(error, ", as no table in FROM is called \"%s\"", name->table);
    else if (is_measure)
        error_append(error, "; for the measure, write measure(%s)", name->name);
    else
        suggestion_append(&nearest, error);
    return CUBE_ERROR_QUERY;
}

typedef struct shifter {
    workspace *work;
    size_t first_column;
} shifter;

static cube_status shift_column(void *context, const expr *node, const expr **replacement)
{
    const shifter *by = context;
    return node->kind == EXPR_COLUMN
               ? expr_column(by->work, node->column + by->first_column, node->type, replacement)
               : CUBE_OK;
}

cube_status from_find_measure(const from *from, const char *name, const expr **found)
{
    workspace *work = &from->query->work;
    const relation *fact = NULL;
    size_t facts = 0;
    for (const relation *each = from->relations; each < from->relations + from->visible; each++) {
        if (each->kind == RELATION_FLAT || each->kind == RELATION_FACT) {
            fact = each;
            facts++;
        }
    }
    if (facts != 1)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "measure(%s) needs one cube, or one cube's fact table, in FROM", name);
    size_t measure;
    TRY(star_find_measure(&fact->cube->star, name, &measure, work->error));
    return expr_rewrite(work, fact->cube->star.measures[measure], shift_column,
                        &(shifter){work, fact->first_column}, found);
}

cube_status from_list_star(const from *from, const ast *star, expr_list *columns)
{
    workspace *work = &from->query->work;
    size_t before = columns->count;
    bool by_relation = star->table && names_relation(from, star->table);
    for (const relation *each = from->relations; each < from->relations + from->count; each++) {
        for (size_t i = 0; i < each->shown_count; i++) {
            const char *owner = each->name;
            if (star->table && !by_relation && each->kind == RELATION_FLAT)
                owner = each->cube->model->roles[each->cube->star.columns[i].role].name;
            if (star->table ? !name_equal(owner, star->table) : each->merged && each->merged[i])
                continue;
            const expr *column;
            TRY(column_of(from, each, i, &column));
            TRY(expr_list_append(work, columns, column));
        }
    }
    if (columns->count > before)
        return CUBE_OK;
    return star->table ? FAIL(work->error, CUBE_ERROR_QUERY, "there is no table \"%s\" in FROM", star->table)
                       : FAIL(work->error, CUBE_ERROR_QUERY, "* needs a table in FROM");
}

static cube_status find_existing(binder *binder, const ast *name, const expr **found)
{
    TRY(from_find_column(binder->context, name, found));
    return *found ? CUBE_OK : from_refuse_column(binder->context, name);
}

/* The other side is looked for first among the tables since the last comma. */
static cube_status bind_using(from *from, binder *binder, relation *own, const ast *name,
                              expr_list *conditions)
{
    workspace *work = binder->work;
    const expr *sides[2];
    struct from scopes[2] = {*from, *from};
    for (scopes[0].relations = own - 1; scopes[0].relations->written->join != AST_JOIN_CROSS;)
        scopes[0].relations--;
    scopes[0].visible = (size_t)(own - scopes[0].relations);
    scopes[1].relations = own;
    scopes[1].visible = 1;
    for (size_t i = 0; i < 2; i++) {
        TRY(from_find_column(&scopes[i], name, &sides[i]));
        if (!sides[i] && i == 0)
            TRY(from_find_column(
                &(struct from){from->query, from->relations, from->count, .visible = from->visible - 1}, name,
                &sides[i]));
        if (!sides[i])
            return from_refuse_column(&scopes[i], name);
    }
    if (!own->merged)
        ALLOCATE_ZEROED(own->merged, work->arena, own->column_count);
    own->merged[sides[1]->column - own->first_column] = true;
    TRY(expr_binary(work, "=", sides[0], sides[1], &sides[0]));
    return expr_list_conjuncts(work, conditions, sides[0]);
}

static cube_status bind_join(from *from, size_t index)
{
    query *query = from->query;
    relation *own = &from->relations[index];
    const ast_table *written = own->written;
    binder binder = {&query->work, query->select->sql, query->options->parameters, find_existing,
                     .context = from};
    expr_list *conditions = written->join == AST_JOIN_LEFT ? &from->left_joins[index] : &from->conditions;
    const expr *condition = NULL;
    from->visible = index + 1;
    if (written->on) {
        TRY(bind_scalar(&binder, written->on, "ON", &condition));
        TRY(bind_as_condition(&binder, written->on, &condition));
        TRY(expr_list_conjuncts(&query->work, conditions, condition));
    }
    for (size_t i = 0; i < written->using_count; i++) {
        TRY(bind_point_at(&binder, written->using[i],
                          bind_using(from, &binder, own, written->using[i], conditions)));
    }
    return CUBE_OK;
}

cube_status from_open(query *query, from *from)
{
    size_t count = query->select->table_count;
    *from = (struct from){.query = query};
    if (count > MAX_RELATIONS)
        return FAIL(query->work.error, CUBE_ERROR_QUERY, "FROM passes the limit of %d tables", MAX_RELATIONS);
    ALLOCATE_ZEROED(from->relations, query->work.arena, count);
    ALLOCATE_ZEROED(from->left_joins, query->work.arena, count);
    from->count = count;
    TRY(relations_open(query, from->relations));
    for (size_t i = 0; i < count; i++)
        TRY(bind_join(from, i));
    return CUBE_OK;
}

void from_close(from *from)
{
    relations_close(from->relations, from->count);
}
