#include "query/block.h"

#include "expr/cast.h"
#include "query/listings.h"
#include "query/select.h"
#include "sql/parser.h"

static cube_status point_at(query *query, const ast_select *tree, cube_status status)
{
    return sql_point_at(status, query->select->sql, tree->start, query->work.error);
}

static cube_status unify_column(workspace *work, block *values, size_t column)
{
    const expr **cells = values->cells.items + column;
    size_t count = values->cells.count - column;
    field *field = &values->fields[column];
    TRY_MEMORY(field->name = arena_format(work->arena, "col%zu", column));
    TRY(expr_unify(work, cells, count, values->field_count, &field->type));
    for (size_t i = 0; i < count; i += values->field_count)
        TRY(expr_cast(work, cells[i], field->type, CAST_ROUNDING, &cells[i]));
    return CUBE_OK;
}

static cube_status bind_values(query *query, const ast_select *tree, correlation *correlation, block *values)
{
    workspace *work = &query->work;
    names names = names_start(query, &values->from, correlation);
    values->field_count = tree->rows[0]->argument_count;
    if (values->field_count > MAX_LIST_LENGTH)
        return FAIL(work->error, CUBE_ERROR_QUERY, "the query passes the limit of %d result columns",
                    MAX_LIST_LENGTH);
    for (size_t row = 0; row < tree->row_count; row++) {
        for (size_t i = 0; i < values->field_count; i++) {
            const expr *cell;
            TRY(bind_scalar(&names.binder, tree->rows[row]->arguments[i], "VALUES", &cell));
            TRY(expr_list_append(work, &values->cells, cell));
        }
    }
    ALLOCATE(values->fields, work->arena, values->field_count);
    for (size_t i = 0; i < values->field_count; i++)
        TRY(point_at(query, tree, unify_column(work, values, i)));
    return CUBE_OK;
}

static cube_status widen_fields(block *whole, const block *operand, cube_error *error)
{
    if (operand->field_count != whole->field_count)
        return FAIL(error, CUBE_ERROR_QUERY, "this query has %zu column%s, and the one before it has %zu",
                    operand->field_count, operand->field_count == 1 ? "" : "s", whole->field_count);
    for (size_t i = 0; i < whole->field_count; i++) {
        data_type types[] = {whole->fields[i].type, operand->fields[i].type};
        char names[2][TYPE_NAME_SIZE];
        if (!common_type(types[0], types[1], &whole->fields[i].type))
            return FAIL(error, CUBE_ERROR_QUERY, "cannot mix %s with %s in the column \"%s\"; add a CAST",
                        type_format(types[0], names[0]), type_format(types[1], names[1]),
                        whole->fields[i].name);
    }
    return CUBE_OK;
}

/* Where repeats do not count, an operand that drops its own is a grouping, which a cuboid may serve. */
static void drop_repeats_early(block *operand)
{
    if (!block_is_plain(operand) || operand->order_values.count)
        return;
    for (size_t i = 0; i < operand->from.count; i++)
        operand->is_distinct |= relation_is_fact(&operand->from.relations[i]);
}

static cube_status bind_set_operation(query *query, const ast_select *tree, correlation *correlation,
                                      block *whole)
{
    arena *arena = query->work.arena;
    ALLOCATE(whole->operands, arena, whole->operand_count = tree->operand_count);
    for (size_t i = 0; i < tree->operand_count; i++)
        TRY(block_bind(query, tree->operands[i], correlation, &whole->operands[i]));
    for (size_t i = 0; tree->distinct && i < tree->operand_count; i++)
        drop_repeats_early(whole->operands[i]);
    ALLOCATE(whole->fields, arena, whole->field_count = whole->operands[0]->field_count);
    memcpy(whole->fields, whole->operands[0]->fields, whole->field_count * sizeof(field));
    for (size_t i = 1; i < tree->operand_count; i++)
        TRY(point_at(query, tree->operands[i], widen_fields(whole, whole->operands[i], query->work.error)));
    return CUBE_OK;
}

static cube_status bind_form(query *query, const ast_select *tree, correlation *correlation, block *own)
{
    block *described;
    switch (tree->form) {
    case FORM_SELECT:
        return select_bind(query, tree, correlation, own);
    case FORM_VALUES:
        return bind_values(query, tree, correlation, own);
    case FORM_SHOW_TABLES:
        return list_tables(query, own);
    case FORM_DESCRIBE:
        TRY(block_bind(query, tree->operands[0], NULL, &described));
        return list_fields(&query->work, described, own);
    default:
        return bind_set_operation(query, tree, correlation, own);
    }
}

cube_status block_bind(query *query, const ast_select *tree, correlation *correlation, block **bound)
{
    const held_cube *preferred = query->preferred_cube;
    ALLOCATE(*bound, query->work.arena, 1);
    **bound = (block){tree->form, .is_distinct = tree->distinct, .limit = SIZE_MAX, .from.query = query};
    TRY(bind_form(query, tree, correlation, *bound));
    query->preferred_cube = preferred;
    return CUBE_OK;
}

bool block_is_plain(const block *block)
{
    return block->form == FORM_SELECT && !block->is_grouped && !block->is_distinct && !block->windows.count &&
           block->limit == SIZE_MAX && !block->offset;
}

relation block_as_relation(query *query, block *block, const char *name)
{
    block->uses++;
    return (relation){RELATION_DERIVED, name, .columns = query_number_columns(query, block->field_count),
                      .shown_count = block->field_count, .block = block};
}

cube_status block_add_item(workspace *work, block *block, const char *name, const expr *item)
{
    APPEND(block->fields, block->field_count, work->arena, (field){name, item->type});
    return expr_list_append(work, &block->items, item);
}

size_t block_rows(const block *block)
{
    size_t rows = block->form == FORM_SELECT ? from_rows(&block->from)
                                             : block->cells.count / MAX(block->field_count, 1);
    for (size_t i = 0; i < block->operand_count; i++)
        rows += block_rows(block->operands[i]);
    return MIN(rows, block->limit);
}
