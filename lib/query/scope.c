#include "query/scope.h"

#include "exec/aggregate.h"
#include "expr/bind.h"
#include "query/pairing.h"
#include "query/star_scan.h"

enum {
    LONGEST_ROLE_NAME = 255
};

/* `column` or `role.column`. A name that could mean several columns means none. */
static const star_column *find_column(const held_cube *cube, const char *name)
{
    cube_error unused;
    size_t column = SIZE_MAX;
    const char *dot = strchr(name, '.');
    if (star_find_column(&cube->star, NULL, name, &column, &unused) != CUBE_OK)
        return NULL;
    if (column == SIZE_MAX && dot && dot - name <= LONGEST_ROLE_NAME) {
        char role[LONGEST_ROLE_NAME + 1] = {0};
        memcpy(role, name, (size_t)(dot - name));
        if (star_find_column(&cube->star, role, dot + 1, &column, &unused) != CUBE_OK)
            return NULL;
    }
    return column == SIZE_MAX ? NULL : &cube->star.columns[column];
}

bool scope_admits(const query *query, const held_cube *cube)
{
    cube_error unused;
    for (size_t i = 0; i < query->options->scope_count; i++)
        if (held_cube_check(cube, &unused) != CUBE_OK || !find_column(cube, query->options->scope[i].column))
            return false;
    return true;
}

static cube_status make_condition(workspace *work, const cube_scope *scope, const expr *column,
                                  const expr **condition)
{
    const expr **arguments;
    if (scope->value_count == 0)
        return tree_truth(work, false, condition);
    ALLOCATE(arguments, work->arena, scope->value_count + 1);
    arguments[0] = column;
    for (size_t i = 1; i <= scope->value_count; i++) {
        TRY(bind_value(work, &scope->values[i - 1], &arguments[i]));
        if (!arguments[i])
            return FAIL(work->error, CUBE_ERROR_QUERY, "a value is past the limits of its type");
    }
    return expr_call(work, "in", 0, arguments, scope->value_count + 1, condition);
}

cube_status scope_confine_facts(query *query, const held_cube *cube, expr_list *conditions)
{
    workspace *work = &query->work;
    for (size_t i = 0; i < query->options->scope_count; i++) {
        const cube_scope *scope = &query->options->scope[i];
        const expr *condition = NULL;
        TRY(error_locate(work->error,
                         make_condition(work, scope, find_column(cube, scope->column)->meaning, &condition),
                         "the scope of \"%s\"", scope->column));
        TRY(expr_list_conjuncts(work, conditions, condition));
    }
    return CUBE_OK;
}

/* The distinct values that the scope's facts have for these expressions. */
static cube_status open_used_keys(query *query, held_cube *cube, expr_list foreign, stream *keys)
{
    workspace *work = &query->work;
    star_request request = {cube, .outputs = foreign.items, .value_count = foreign.count};
    aggregation distinct = {.key_count = foreign.count};
    pipeline *inputs;
    scan *scan;
    expr_list columns;
    TRY(scope_confine_facts(query, cube, &request.conditions));
    TRY(query_note_aggregate(query, &request));
    TRY(star_scan_groups(query, &request, &inputs, &distinct.input_count));
    distinct.inputs = inputs;
    TRY(aggregate(work, &distinct, &scan));
    TRY(list_number(work, foreign, query_number_columns(query, foreign.count).first, &columns));
    return stream_open(work, scan, columns, keys);
}

static cube_status is_used_in_role(query *query, held_cube *cube, size_t role, size_t first_column,
                                   const expr **is_used)
{
    workspace *work = &query->work;
    const star_role *own = &cube->star.roles[role];
    stream used;
    expr_list star_columns = {0};
    expr_list columns;
    for (size_t i = 0; i < own->column_count; i++)
        TRY(expr_list_append(work, &star_columns, cube->star.columns[own->first_column + i].reference));
    TRY(list_number(work, star_columns, first_column, &columns));
    /* A fact that keeps an old version of a row does not use the present one, which may be another tenant's.
     */
    bool by_values = cube->model->roles[role].as_loaded &&
                     lookups_current_rows(&cube->lookups, role) < lookups_rows(&cube->lookups, role);
    size_t key_count = cube->model->roles[role].key_count;
    expr_list keys = by_values ? star_columns : list_of(own->keys, key_count);
    TRY(open_used_keys(query, cube, by_values ? star_columns : list_of(own->foreign_keys, key_count), &used));
    TRY(list_substitute(work, &keys, star_columns, columns.items));
    for (size_t i = 0; i < keys.count; i++)
        TRY(by_values ? tree_same(work, keys.items[i], used.meanings.items[i], &keys.items[i])
                      : expr_binary(work, "=", keys.items[i], used.meanings.items[i], &keys.items[i]));
    return stream_has_match(work, &used, keys, is_used);
}

cube_status scope_confine_lookup(query *query, held_cube *cube, size_t role, size_t first_column,
                                 expr_list *conditions)
{
    const cube_model *model = cube->model;
    expr_list uses = {0};
    const expr *is_used;
    if (query->options->scope_count == 0)
        return CUBE_OK;
    for (size_t each = 1; each < model->role_count; each++) {
        if (model->roles[each].table != model->roles[role].table)
            continue;
        TRY(is_used_in_role(query, cube, each, first_column, &is_used));
        TRY(expr_list_append(&query->work, &uses, is_used));
    }
    TRY(expr_call(&query->work, "or", 0, uses.items, uses.count, &is_used));
    return expr_list_append(&query->work, conditions, is_used);
}
