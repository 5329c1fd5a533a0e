#include "query/calls.h"

#include "exec/aggregate.h"
#include "expr/cast.h"

cube_status call_argument(workspace *work, const expr *call, const expr **argument)
{
    *argument = call->argument_count ? call->arguments[0] : NULL;
    return call->function->aggregate == AGGREGATE_COUNT ? count_argument(work, *argument, argument) : CUBE_OK;
}

size_t call_part(const star *star, const expr *node)
{
    if (node->kind != EXPR_CALL || !node->function->aggregate)
        return NO_PART;
    size_t part = star_item_find(star->parts, star->part_count, node);
    return part < star->part_count ? part : NO_PART;
}

/* A call that is no stored part is over dimensions, and each cell stands for as many rows as it counts. */
cube_status call_cell_argument(workspace *work, const held_cube *cube, const expr *call,
                               const expr **argument)
{
    *argument = call;
    if (call_part(&cube->star, call) != NO_PART)
        return CUBE_OK;
    TRY(call_argument(work, call, argument));
    if (call->function->aggregate > AGGREGATE_SUM)
        return CUBE_OK;
    TRY(expr_cast(work, *argument, call->type, CAST_ROUNDING, argument));
    return expr_binary(work, "*", *argument, cube->star.parts[0].meaning, argument);
}

bool call_subtracts(const expr *call)
{
    return call->function->aggregate <= AGGREGATE_SUM && type_is_exact(call->type);
}
