#include "query/star.h"

#include "expr/bind.h"
#include "expr/cast.h"
#include "sql/parser.h"

enum {
    MOST_NESTED_FORMULAS = 32
};

/* Formulas are bound on first use, since each may name others. */
typedef struct star_binder {
    binder binder;
    const star *star;
    const struct star_binder *outer;
    const model_formula *formula;
    size_t depth;
} star_binder;

static bool role_has_name(const star *star, size_t role, const char *name, bool by_table)
{
    const model_role *written = &star->model->roles[role];
    return name_equal(by_table ? star->model->tables[written->table].name : written->name, name);
}

cube_status star_find_column(const star *star, const char *role, const char *name, size_t *column,
                             cube_error *error)
{
    *column = SIZE_MAX;
    bool by_table = role != NULL;
    for (size_t r = 0; by_table && r < star->model->role_count; r++)
        by_table = !role_has_name(star, r, role, false);
    for (size_t i = 0; i < star->column_count; i++) {
        const star_column *each = &star->columns[i];
        if (!name_equal(each->name, name) || (role && !role_has_name(star, each->role, role, by_table)))
            continue;
        if (*column != SIZE_MAX)
            return FAIL(error, CUBE_ERROR_QUERY, "the column \"%s\" is ambiguous; write %s.%s or %s.%s", name,
                        star->model->roles[star->columns[*column].role].name, name,
                        star->model->roles[each->role].name, name);
        *column = i;
        if (each->role == 0)
            break;
    }
    return CUBE_OK;
}

static cube_status find_existing(const star *star, const char *role, const char *name, size_t *column,
                                 cube_error *error)
{
    TRY(star_find_column(star, role, name, column, error));
    if (*column != SIZE_MAX)
        return CUBE_OK;
    suggestion nearest = {.wanted = name};
    for (size_t i = 0; i < star->column_count; i++)
        if (!role || role_has_name(star, star->columns[i].role, role, false))
            suggestion_consider(&nearest, star->columns[i].name);
    error_set(error, CUBE_ERROR_QUERY, "there is no column \"%s%s%s\"", role ? role : "", role ? "." : "",
              name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_QUERY;
}

static cube_status as_model_error(cube_status status, cube_error *error)
{
    return status == CUBE_ERROR_QUERY ? error->status = CUBE_ERROR_MODEL : status;
}

cube_status star_resolve(const star *star, const column_name *name, size_t *column, cube_error *error)
{
    return as_model_error(find_existing(star, name->role, name->column, column, error), error);
}

cube_status star_find_measure(const star *star, const char *name, size_t *measure, cube_error *error)
{
    suggestion nearest = {.wanted = name};
    for (*measure = 0; *measure < star->model->measure_count; ++*measure)
        if (name_equal(star->model->measures[*measure].name, name))
            return CUBE_OK;
    for (size_t i = 0; i < star->model->measure_count; i++)
        suggestion_consider(&nearest, star->model->measures[i].name);
    error_set(error, CUBE_ERROR_QUERY, "the cube \"%s\" has no measure \"%s\"", star->model->name, name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_QUERY;
}

static cube_status put_meaning(void *context, const expr *node, const expr **replacement)
{
    const star *star = context;
    if (node->kind == EXPR_COLUMN)
        *replacement = star->columns[node->column].meaning;
    return CUBE_OK;
}

cube_status star_expand(workspace *work, const star *star, const expr *root, const expr **expanded)
{
    return expr_rewrite(work, root, put_meaning, (void *)star, expanded);
}

static cube_status find_column(binder *binder, const ast *name, const expr **found);
static cube_status find_measure(binder *binder, const char *name, const expr **found);

/* `kind` is what the model calls it. `outer` is NULL unless another formula names this one. */
static cube_status bind_formula(workspace *work, const star *star, const star_binder *outer, const char *kind,
                                const model_formula *formula, const expr **bound)
{
    star_binder own = {{work, formula->sql, NULL, find_column, .find_measure = find_measure},
                       star,
                       outer,
                       formula,
                       outer ? outer->depth + 1 : 1};
    for (const star_binder *user = outer; user; user = user->outer)
        if (user->formula == formula)
            return FAIL(work->error, CUBE_ERROR_MODEL, "%s \"%s\" is defined by itself", kind, formula->name);
    if (own.depth > MOST_NESTED_FORMULAS)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "%s \"%s\" passes the limit of %d formulas that wait on later ones", kind, formula->name,
                    MOST_NESTED_FORMULAS);
    cube_status status = strcmp(kind, "measure") == 0 ? bind_expression(&own.binder, formula->tree, bound)
                                                      : bind_scalar(&own.binder, formula->tree, "it", bound);
    if (status == CUBE_OK && formula == &star->model->filter)
        status = bind_as_condition(&own.binder, formula->tree, bound);
    if (status != CUBE_ERROR_QUERY)
        return status;
    if (formula == &star->model->filter)
        return error_locate(work->error, CUBE_ERROR_MODEL, "%s", kind);
    return error_locate(work->error, CUBE_ERROR_MODEL, "%s \"%s\"", kind, formula->name);
}

static cube_status bind_computed(workspace *work, const star *star, const star_binder *outer, size_t index)
{
    star_column *column = &star->columns[index];
    const expr *bound;
    if (column->reference)
        return CUBE_OK;
    TRY(bind_formula(work, star, outer, "computed column",
                     &star->model->computed[index - star->tables[0].count], &bound));
    TRY(star_expand(work, star, bound, &column->meaning));
    return expr_column(work, index, bound->type, &column->reference);
}

static cube_status find_column(binder *binder, const ast *name, const expr **found)
{
    const star_binder *own = (const star_binder *)binder;
    size_t column;
    TRY(find_existing(own->star, name->table, name->name, &column, binder->work->error));
    TRY(bind_computed(binder->work, own->star, own, column));
    *found = own->star->columns[column].reference;
    return CUBE_OK;
}

static const expr *column_outside_aggregates(const expr *node)
{
    const expr *found = node->kind == EXPR_COLUMN ? node : NULL;
    for (size_t i = 0; !found && i < node->argument_count && !node->function->aggregate; i++)
        found = column_outside_aggregates(node->arguments[i]);
    return found;
}

static cube_status bind_measure(workspace *work, const star *star, const star_binder *outer, size_t index)
{
    const model_formula *formula = &star->model->measures[index];
    const expr *bound;
    if (star->measures[index])
        return CUBE_OK;
    TRY(bind_formula(work, star, outer, "measure", formula, &bound));
    if (!bound->aggregates || column_outside_aggregates(bound))
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "measure \"%s\" must hold an aggregate, such as sum(x), and no column outside one",
                    formula->name);
    star->measures[index] = bound;
    return CUBE_OK;
}

static cube_status find_measure(binder *binder, const char *name, const expr **found)
{
    const star_binder *own = (const star_binder *)binder;
    size_t measure;
    TRY(star_find_measure(own->star, name, &measure, binder->work->error));
    TRY(bind_measure(binder->work, own->star, own, measure));
    *found = own->star->measures[measure];
    return CUBE_OK;
}

cube_status star_bind_sql(workspace *work, const star *star, const char *sql, const expr **meaning)
{
    ast *tree;
    TRY(as_model_error(sql_parse_expression(sql, work->arena, &tree, work->error), work->error));
    TRY(bind_formula(work, star, NULL, "measure", &(model_formula){sql, sql, tree}, meaning));
    return star_expand(work, star, *meaning, meaning);
}

static cube_status add_computed_columns(workspace *work, star *star)
{
    for (size_t i = 0; i < star->model->computed_count; i++) {
        const char *name = star->model->computed[i].name;
        for (size_t f = 0; f < star->tables[0].count; f++)
            if (name_equal(star->tables[0].fields[f].name, name))
                return FAIL(work->error, CUBE_ERROR_MODEL,
                            "computed column \"%s\" has the name of a column of the fact; give it another",
                            name);
        APPEND(star->columns, star->column_count, work->arena, (star_column){name, 0, .field = SIZE_MAX});
    }
    return CUBE_OK;
}

static cube_status list_columns(workspace *work, star *star)
{
    ALLOCATE_ZEROED(star->roles, work->arena, star->model->role_count);
    for (size_t r = 0; r < star->model->role_count; r++) {
        const table_fields *table = &star->tables[star->model->roles[r].table];
        star->roles[r].first_column = star->column_count;
        for (size_t i = 0; i < table->count; i++) {
            const expr *column;
            TRY(expr_column(work, star->column_count, table->fields[i].type, &column));
            APPEND(star->columns, star->column_count, work->arena,
                   (star_column){table->fields[i].name, r, i, column, column});
        }
        if (r == 0)
            TRY(add_computed_columns(work, star));
        star->roles[r].column_count = star->column_count - star->roles[r].first_column;
    }
    return CUBE_OK;
}

/* A bare name is looked for among the earlier roles only. */
static cube_status bind_foreign_key(workspace *work, const star *star, size_t role, size_t part,
                                    const expr **key)
{
    struct star earlier = *star;
    earlier.column_count = star->roles[role].first_column;
    size_t column;
    expr_list used = {0};
    TRY(star_resolve(&earlier, &star->model->roles[role].foreign_keys[part], &column, work->error));
    *key = star->columns[column].meaning;
    TRY(expr_list_columns(work, &used, *key));
    for (size_t i = 0; i < used.count; i++)
        if (used.items[i]->column >= earlier.column_count)
            return FAIL(work->error, CUBE_ERROR_MODEL, "\"%s\" is computed from this lookup or a later one",
                        star->columns[column].name);
    return CUBE_OK;
}

static cube_status bind_join(workspace *work, star *star, size_t index)
{
    const model_role *written = &star->model->roles[index];
    star_role *role = &star->roles[index];
    ALLOCATE(role->foreign_keys, work->arena, written->key_count);
    ALLOCATE(role->keys, work->arena, written->key_count);
    ALLOCATE(role->equalities, work->arena, written->key_count);
    ALLOCATE(role->key_types, work->arena, written->key_count);
    for (size_t i = 0; i < written->key_count; i++) {
        const expr *sides[2];
        size_t key;
        TRY(bind_foreign_key(work, star, index, i, &sides[0]));
        TRY(find_existing(star, written->name, written->keys[i], &key, work->error));
        sides[1] = star->columns[key].meaning;
        if (i == 0)
            TRY(expr_unary(work, "is null", sides[1], &role->unmatched));
        if (!common_type(sides[0]->type, sides[1]->type, &role->key_types[i]))
            return FAIL(work->error, CUBE_ERROR_MODEL,
                        "%s is %s, but %s is %s; give both one type in \"columns\"",
                        written->foreign_keys[i].text, cube_type_name(sides[0]->type.kind), written->keys[i],
                        cube_type_name(sides[1]->type.kind));
        TRY(expr_unify(work, sides, 2, 1, &role->key_types[i]));
        TRY(expr_binary(work, "=", sides[0], sides[1], &role->equalities[i]));
        role->foreign_keys[i] = sides[0];
        role->keys[i] = sides[1];
    }
    star->inner_roles |= (uint64_t)written->inner << index;
    return CUBE_OK;
}

static cube_status check_view(const star *star, const model_table *view, cube_error *error)
{
    size_t column;
    for (size_t i = 0; i < view->groups_by.count; i++)
        TRY(error_locate(error, star_resolve(star, &view->groups_by.names[i], &column, error),
                         "table \"%s\": \"dimensions\"", view->name));
    return CUBE_OK;
}

cube_status star_bind(workspace *work, const cube_model *model, const table_fields *tables, star *star)
{
    *star = (struct star){.model = model, .tables = tables};
    ALLOCATE_ZEROED(star->measures, work->arena, model->measure_count);
    TRY(list_columns(work, star));
    for (size_t i = 0; i < model->computed_count; i++)
        TRY(as_model_error(bind_computed(work, star, NULL, tables[0].count + i), work->error));
    for (size_t i = 1; i < model->role_count; i++)
        TRY(error_locate(work->error, as_model_error(bind_join(work, star, i), work->error),
                         "lookup \"%s\": \"on\"", model->roles[i].name));
    for (size_t i = 0; i < model->measure_count; i++)
        TRY(bind_measure(work, star, NULL, i));
    for (size_t i = 0; i < model->view_count; i++)
        TRY(check_view(star, &model->views[i], work->error));
    if (!model->filter.tree)
        return CUBE_OK;
    TRY(bind_formula(work, star, NULL, "the filter", &model->filter, &star->filter));
    return star_expand(work, star, star->filter, &star->filter);
}

size_t star_item_find(const star_item *items, size_t count, const expr *meaning)
{
    size_t position = 0;
    while (position < count &&
           (items[position].meaning->hash != meaning->hash || !expr_equal(items[position].meaning, meaning)))
        position++;
    return position;
}

cube_status star_add_dimension(workspace *work, star *star, star_item item, size_t *dimension)
{
    *dimension = star_item_find(star->dimensions, star->dimension_count, item.meaning);
    if (*dimension == star->dimension_count)
        APPEND(star->dimensions, star->dimension_count, work->arena, item);
    if (star->dimension_count > MAX_DIMENSIONS)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "the dimensions and the values that measures count distinctly pass the limit of %d",
                    MAX_DIMENSIONS);
    star->named_count = item.name ? star->dimension_count : star->named_count;
    return CUBE_OK;
}
