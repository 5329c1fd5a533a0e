/* The schema keeps an item as the SQL of the aggregate that needs it, and its place among that aggregate's
 * pieces. So the order in which list_pieces gives them is part of the stored format. */
#include "query/measures.h"

#include "expr/aggregates.h"

static cube_status add_pieces_of(workspace *work, const expr *call, expr_list *pieces)
{
    first_step step;
    size_t position;
    TRY(aggregate_first_step(work, call, &step));
    for (size_t i = 0; step.is_stored && i < step.value_count; i++)
        TRY(expr_list_intern(work, pieces, step.values[i], &position));
    if (step.value_count)
        return step.is_stored && step.call ? expr_list_intern(work, pieces, step.call, &position) : CUBE_OK;
    TRY(expr_list_intern(work, pieces, call, &position));
    if (call->function->aggregate != AGGREGATE_SUM)
        return CUBE_OK;
    /* The count takes no room unless the argument has NULLs, and lets a sum serve an average. */
    const expr *count;
    TRY(expr_unary(work, "count", call->arguments[0], &count));
    return expr_list_intern(work, pieces, count, &position);
}

/* Those that aggregate are parts, and the others dimensions. */
static cube_status list_pieces(workspace *work, const expr *aggregate, expr_list *pieces)
{
    expr_list calls = {0};
    *pieces = (expr_list){0};
    TRY(expr_list_aggregates(work, &calls, aggregate));
    for (size_t i = 0; i < calls.count; i++)
        TRY(add_pieces_of(work, calls.items[i], pieces));
    return CUBE_OK;
}

cube_status measures_bind_item(workspace *work, const star *star, star_item *item)
{
    TRY(star_bind_sql(work, star, item->sql, &item->meaning));
    if (item->piece == 0)
        return CUBE_OK;
    expr_list pieces;
    TRY(list_pieces(work, item->meaning, &pieces));
    if (item->piece > pieces.count)
        return FAIL(work->error, CUBE_ERROR_STORE, "the cube \"%s\" stores an unknown part of %s",
                    star->model->name, item->sql);
    item->meaning = pieces.items[item->piece - 1];
    return CUBE_OK;
}

static cube_status item_of_tree(workspace *work, const star *star, const char *sql, const ast *tree,
                                star_item *item)
{
    *item = (star_item){.sql = arena_copy_text(work->arena, sql + tree->start, tree->end - tree->start)};
    TRY_MEMORY(item->sql);
    return measures_bind_item(work, star, item);
}

static cube_status add_piece(workspace *work, star *star, star_item item)
{
    size_t position;
    if (!item.meaning->aggregates)
        return star_add_dimension(work, star, item, &position);
    if (star_item_find(star->parts, star->part_count, item.meaning) == star->part_count)
        APPEND(star->parts, star->part_count, work->arena, item);
    return CUBE_OK;
}

/* A piece that is the aggregate itself, or its first argument, keeps that plainer SQL. */
static cube_status add_aggregate(workspace *work, star *star, const char *sql, const ast *tree)
{
    star_item whole;
    star_item argument = {0};
    expr_list pieces;
    TRY(item_of_tree(work, star, sql, tree, &whole));
    if (tree->distinct && tree->argument_count == 1)
        TRY(item_of_tree(work, star, sql, tree->arguments[0], &argument));
    TRY(list_pieces(work, whole.meaning, &pieces));
    for (size_t i = 0; i < pieces.count; i++) {
        star_item item = {.sql = whole.sql, .meaning = pieces.items[i], .piece = i + 1};
        if (expr_equal(item.meaning, whole.meaning))
            item = whole;
        else if (argument.meaning && expr_equal(item.meaning, argument.meaning))
            item = argument;
        TRY(add_piece(work, star, item));
    }
    return CUBE_OK;
}

static cube_status add_aggregates(workspace *work, star *star, const char *sql, const ast *tree)
{
    if (tree->kind == AST_CALL && is_aggregate_name(tree->name))
        return add_aggregate(work, star, sql, tree);
    for (size_t i = 0; i < tree->argument_count; i++)
        TRY(add_aggregates(work, star, sql, tree->arguments[i]));
    return CUBE_OK;
}

cube_status schema_add_measures(workspace *work, star *star)
{
    star_item rows = {.sql = "count(*)"};
    TRY(measures_bind_item(work, star, &rows));
    TRY(add_piece(work, star, rows));
    for (size_t i = 0; i < star->model->measure_count; i++)
        TRY(add_aggregates(work, star, star->model->measures[i].sql, star->model->measures[i].tree));
    return measures_find_companions(work, star);
}

static cube_status add_companion(workspace *work, star *star, const expr *call)
{
    first_step step;
    TRY(aggregate_first_step(work, call, &step));
    if (!step.is_stored)
        return CUBE_OK;
    companion added = {.part =
                           step.call ? star_item_find(star->parts, star->part_count, step.call) : NO_PART};
    for (size_t i = 0; i < step.value_count; i++) {
        size_t dimension = star_item_find(star->dimensions, star->dimension_count, step.values[i]);
        if (dimension == star->dimension_count)
            return CUBE_OK;
        added.values |= dimension_bit(dimension);
    }
    for (size_t i = 0; i < star->companion_count; i++)
        if (star->companions[i].values == added.values && star->companions[i].part == added.part)
            return CUBE_OK;
    if (added.part != star->part_count)
        APPEND(star->companions, star->companion_count, work->arena, added);
    return CUBE_OK;
}

cube_status measures_find_companions(workspace *work, star *star)
{
    expr_list calls = {0};
    for (size_t i = 0; i < star->model->measure_count; i++) {
        const expr *meaning;
        TRY(star_expand(work, star, star->measures[i], &meaning));
        TRY(expr_list_aggregates(work, &calls, meaning));
    }
    star->companions = NULL;
    star->companion_count = 0;
    for (size_t i = 0; i < calls.count; i++)
        TRY(add_companion(work, star, calls.items[i]));
    return CUBE_OK;
}
