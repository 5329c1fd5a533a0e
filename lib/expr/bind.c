#include "expr/bind.h"

#include "column/value.h"
#include "expr/cast.h"
#include "expr/dates.h"
#include "expr/function.h"
#include "sql/parser.h"

cube_status bind_point_at(const binder *binder, const ast *tree, cube_status status)
{
    return sql_point_at(status, binder->sql, tree->start, binder->work->error);
}

/* Copies just the fields that the value's type uses. False if it is not a value of that type. */
static bool read_parameter(const cube_value *given, cube_value *value, data_type *type)
{
    *value = (cube_value){.type = given->type, .integer = given->integer};
    *type = type_of(given->type);
    switch (given->type) {
    case CUBE_BOOL:
        value->integer = given->integer != 0;
        return true;
    case CUBE_INT:
        type->precision = given->carry ? WIDE_DIGITS : 0;
        value->carry = given->carry;
        return true;
    case CUBE_DECIMAL:
        value->scale = given->scale;
        *type = type_decimal((unsigned)MAX(given->scale, 1), (unsigned)given->scale);
        while (given->scale >= 0 && given->scale <= WIDE_DIGITS && type->precision <= WIDE_DIGITS) {
            if (value_set_exact(value, wide_join(given->integer, given->carry), *type))
                return true;
            type->precision++;
        }
        return false;
    case CUBE_FLOAT:
        *value = (cube_value){.type = CUBE_FLOAT, .real = given->real};
        return true;
    case CUBE_TEXT:
        *value = (cube_value){.type = CUBE_TEXT, .text = given->text, .length = given->length};
        return given->length <= MAX_TEXT_LENGTH && (given->text || !given->length);
    case CUBE_DATE:
        return given->integer == (int32_t)given->integer;
    default:
        return given->type == CUBE_NULL || given->type == CUBE_TIMESTAMP;
    }
}

static cube_status bind_leaf(binder *binder, const ast *tree, const expr **bound)
{
    workspace *work = binder->work;
    if (tree->kind == AST_COLUMN)
        return binder->find_column(binder, tree, bound);
    if (tree->kind == AST_LITERAL)
        return expr_constant(work, tree->value, tree->type, bound);
    if (tree->kind == AST_INTERVAL)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "an interval can only be added to, or taken from, a date or timestamp");
    if (tree->kind == AST_STAR)
        return FAIL(work->error, CUBE_ERROR_QUERY, "* cannot stand here");
    cube_value value;
    data_type type;
    if (!read_parameter(&binder->parameters[tree->index], &value, &type))
        return FAIL(work->error, CUBE_ERROR_QUERY, "parameter %zu is past the limits of its type",
                    tree->index + 1);
    return expr_constant(work, &value, type, bound);
}

static cube_status bind_measure(binder *binder, const ast *call, const expr **bound)
{
    if (call->argument_count != 1 || call->arguments[0]->kind != AST_COLUMN || call->distinct)
        return FAIL(binder->work->error, CUBE_ERROR_QUERY,
                    "measure takes the name of one of the cube's measures");
    if (!binder->find_measure)
        return FAIL(binder->work->error, CUBE_ERROR_QUERY, "no cube's measures are in scope here");
    return binder->find_measure(binder, call->arguments[0]->name, bound);
}

/* Which argument of a sum or difference is an interval that it can take; 2 if none. */
static size_t interval_side(const ast *call)
{
    bool adds = strcmp(call->name, "+") == 0;
    if ((adds || strcmp(call->name, "-") == 0) && call->arguments[1]->kind == AST_INTERVAL)
        return 1;
    return adds && call->arguments[0]->kind == AST_INTERVAL ? 0 : 2;
}

static cube_status make_call(binder *binder, const ast *call, const expr **arguments, const expr **bound)
{
    workspace *work = binder->work;
    if (call->kind == AST_CAST)
        return expr_cast(work, arguments[0], call->type, CAST_ROUNDING, bound);
    size_t side = interval_side(call);
    if (side < 2)
        return expr_add_interval(work, arguments[!side], call->name[0] == '-', arguments[side],
                                 call->arguments[side]->name, bound);
    if (call->distinct && !is_aggregate_name(call->name))
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" is no aggregate, and takes no DISTINCT",
                    call->name);
    return expr_call(work, call->name, call->distinct ? CALL_DISTINCT : 0, arguments, call->argument_count,
                     bound);
}

cube_status bind_expression(binder *binder, const ast *tree, const expr **bound)
{
    if (tree->kind != AST_CALL && tree->kind != AST_CAST)
        return bind_point_at(binder, tree, bind_leaf(binder, tree, bound));
    if (tree->kind == AST_CALL && strcmp(tree->name, "measure") == 0)
        return bind_point_at(binder, tree, bind_measure(binder, tree, bound));
    size_t side = tree->kind == AST_CALL ? interval_side(tree) : 2;
    const expr **arguments;
    ALLOCATE(arguments, binder->work->arena, tree->argument_count);
    bool was_within = binder->within_aggregate;
    binder->within_aggregate |= tree->kind == AST_CALL && is_aggregate_name(tree->name);
    for (size_t i = 0; i < tree->argument_count; i++) {
        const ast *argument = tree->arguments[i];
        TRY(bind_expression(binder, side < 2 && i == side ? argument->arguments[0] : argument,
                            &arguments[i]));
    }
    binder->within_aggregate = was_within;
    return bind_point_at(binder, tree, make_call(binder, tree, arguments, bound));
}

cube_status bind_scalar(binder *binder, const ast *tree, const char *place, const expr **bound)
{
    TRY(bind_expression(binder, tree, bound));
    if (!(*bound)->aggregates)
        return CUBE_OK;
    return bind_point_at(binder, tree,
                         FAIL(binder->work->error, CUBE_ERROR_QUERY, "%s cannot hold an aggregate", place));
}

cube_status bind_as_condition(binder *binder, const ast *tree, const expr **bound)
{
    data_type type = (*bound)->type;
    if (type.kind != CUBE_TEXT && !type_is_temporal(type))
        return expr_promote(binder->work, bound, type_of(CUBE_BOOL));
    return bind_point_at(binder, tree,
                         FAIL(binder->work->error, CUBE_ERROR_QUERY,
                              "a condition is needed here, and this is a %s", cube_type_name(type.kind)));
}
