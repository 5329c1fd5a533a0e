#include "expr/expr.h"

#include "expr/function.h"

#include <xxhash.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

cube_status expr_constant(workspace *work, const cube_value *value, data_type type, const expr **made)
{
    expr *node;
    cube_value *copy;
    ALLOCATE(node, work->arena, 1);
    ALLOCATE(copy, work->arena, 1);
    *copy = value->type == CUBE_NULL ? (cube_value){.type = CUBE_NULL} : *value;
    uint64_t hash = mix(mix(copy->type, (uint64_t)copy->integer), (uint64_t)word_of(copy->real));
    if (copy->type == CUBE_TEXT) {
        TRY_MEMORY(copy->text = arena_copy_text(work->arena, value->text, value->length));
        hash = XXH3_64bits(copy->text, copy->length);
    }
    *node = (expr){EXPR_CONSTANT, type, copy, .column = NO_COLUMN, .hash = hash, .size = 1, .depth = 1};
    *made = node;
    return CUBE_OK;
}

cube_status expr_integer(workspace *work, int64_t number, const expr **made)
{
    return expr_constant(work, &(cube_value){.type = CUBE_INT, .integer = number}, type_of(CUBE_INT), made);
}

cube_status expr_text(workspace *work, const char *text, const expr **made)
{
    return expr_constant(work, &(cube_value){.type = CUBE_TEXT, .text = text, .length = strlen(text)},
                         type_of(CUBE_TEXT), made);
}

cube_status expr_null(workspace *work, data_type type, const expr **made)
{
    return expr_constant(work, &(cube_value){.type = CUBE_NULL}, type, made);
}

cube_status expr_column(workspace *work, size_t column, data_type type, const expr **made)
{
    expr *node;
    ALLOCATE(node, work->arena, 1);
    *node =
        (expr){EXPR_COLUMN, type, .column = column, .hash = mix(EXPR_COLUMN, column), .size = 1, .depth = 1};
    *made = node;
    return CUBE_OK;
}

/* A call that fails on its constants is left as it is: it may stand where no row reaches it. */
static cube_status fold(workspace *work, const expr *call, const expr **made)
{
    vector result;
    text room;
    cube_status status = expr_evaluate_frame(work, call, &(frame){.rows = 1}, &result);
    if (status != CUBE_OK)
        return status == CUBE_ERROR_MEMORY || status == CUBE_CANCELLED ? status : CUBE_OK;
    cube_value value = vector_value(&result, call->type, 0, &room);
    return expr_constant(work, &value, call->type, made);
}

cube_status expr_finish_call(workspace *work, const expr *call, const expr **made)
{
    expr *node;
    ALLOCATE(node, work->arena, 1);
    *node = *call;
    *made = node;
    const expr **arguments = node->arguments;
    if (node->function->commutes && arguments[0]->hash > arguments[1]->hash) {
        const expr *first = arguments[1];
        arguments[1] = arguments[0];
        arguments[0] = first;
    }
    size_t size = 1;
    bool constant = !node->function->aggregate && !node->subject;
    node->kind = EXPR_CALL;
    node->column = NO_COLUMN;
    node->depth = 1;
    node->hash =
        mix(mix((uintptr_t)node->function->name[0], (uintptr_t)node->subject), (uint64_t)node->option);
    node->aggregates = node->function->aggregate != NOT_AGGREGATE;
    node->costly = node->function->costly;
    for (size_t i = 0; i < node->argument_count; i++) {
        const expr *argument = arguments[i];
        size += argument->size;
        constant &= argument->kind == EXPR_CONSTANT;
        if (argument->column != NO_COLUMN && argument->column != node->column)
            node->column = node->column == NO_COLUMN ? argument->column : MANY_COLUMNS;
        node->depth = MAX(node->depth, (uint16_t)(argument->depth + 1));
        node->hash = mix(node->hash, argument->hash);
        node->aggregates |= argument->aggregates;
        node->costly |= argument->costly;
    }
    if (size > MAX_EXPR_SIZE || node->depth > MAX_EXPR_DEPTH)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "written out in full, the expression passes the limit of %d parts or of %d levels",
                    MAX_EXPR_SIZE, MAX_EXPR_DEPTH);
    node->size = (uint32_t)size;
    return constant ? fold(work, node, made) : CUBE_OK;
}

cube_status expr_copy_call(workspace *work, expr call, const expr *const *arguments, size_t count,
                           const expr **made)
{
    call.argument_count = count;
    ALLOCATE(call.arguments, work->arena, count);
    memcpy(call.arguments, arguments, count * sizeof(const expr *));
    return expr_finish_call(work, &call, made);
}

cube_status expr_call(workspace *work, const char *name, int option, const expr *const *arguments,
                      size_t count, const expr **made)
{
    expr call = {.argument_count = count, .option = option};
    TRY(function_find(name, &call.function, work->error));
    if (count < call.function->fewest || count > call.function->most)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" cannot take %zu argument%s", name, count,
                    count == 1 ? "" : "s");
    ALLOCATE(call.arguments, work->arena, count);
    for (size_t i = 0; i < count; i++)
        call.arguments[i] = arguments[i];
    const expr *replacement = NULL;
    TRY(call.function->resolve(work, &call, &replacement));
    *made = replacement;
    return replacement ? CUBE_OK : expr_finish_call(work, &call, made);
}

cube_status expr_unary(workspace *work, const char *name, const expr *a, const expr **made)
{
    return expr_call(work, name, 0, &a, 1, made);
}

cube_status expr_binary(workspace *work, const char *name, const expr *a, const expr *b, const expr **made)
{
    return expr_call(work, name, 0, (const expr *[]){a, b}, 2, made);
}

cube_status expr_ternary(workspace *work, const char *name, const expr *a, const expr *b, const expr *c,
                         const expr **made)
{
    return expr_call(work, name, 0, (const expr *[]){a, b, c}, 3, made);
}

static bool same_value(const cube_value *a, const cube_value *b)
{
    if (a->type == CUBE_TEXT && b->type == CUBE_TEXT)
        return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
    return a->type == b->type && a->integer == b->integer && a->carry == b->carry &&
           word_of(a->real) == word_of(b->real);
}

bool expr_equal(const expr *a, const expr *b)
{
    if (a == b)
        return true;
    if (a->hash != b->hash || a->kind != b->kind || a->column != b->column || !type_equal(a->type, b->type))
        return false;
    if (a->kind == EXPR_CONSTANT)
        return same_value(a->value, b->value);
    if (a->function != b->function || a->option != b->option || a->subject != b->subject ||
        a->argument_count != b->argument_count)
        return false;
    for (size_t i = 0; i < a->argument_count; i++)
        if (!expr_equal(a->arguments[i], b->arguments[i]))
            return false;
    return true;
}

bool expr_is_call(const expr *node, const char *name)
{
    return node->kind == EXPR_CALL && node->function->name[0] == name[0] &&
           strcmp(node->function->name, name) == 0;
}

cube_status expr_rewrite(workspace *work, const expr *root, expr_rewriter rewriter, void *context,
                         const expr **rewritten)
{
    const expr *replacement = NULL;
    if (root->kind != EXPR_CONSTANT)
        TRY(rewriter(context, root, &replacement));
    *rewritten = replacement ? replacement : root;
    if (replacement || root->kind != EXPR_CALL)
        return CUBE_OK;
    const expr **arguments = NULL;
    for (size_t i = 0; i < root->argument_count; i++) {
        const expr *argument;
        TRY(expr_rewrite(work, root->arguments[i], rewriter, context, &argument));
        if (argument != root->arguments[i] && !arguments) {
            ALLOCATE(arguments, work->arena, root->argument_count);
            memcpy(arguments, root->arguments, root->argument_count * sizeof(const expr *));
        }
        if (arguments)
            arguments[i] = argument;
    }
    if (!arguments)
        return CUBE_OK;
    expr call = *root;
    call.arguments = arguments;
    return expr_finish_call(work, &call, rewritten);
}

cube_status expr_rewrite_each(workspace *work, const expr *const *roots, size_t count, expr_rewriter rewriter,
                              void *context, const expr ***rewritten)
{
    ALLOCATE(*rewritten, work->arena, count);
    for (size_t i = 0; i < count; i++)
        TRY(expr_rewrite(work, roots[i], rewriter, context, &(*rewritten)[i]));
    return CUBE_OK;
}

size_t expr_list_find(const expr_list *list, const expr *wanted)
{
    size_t position = 0;
    while (position < list->count &&
           (list->items[position]->hash != wanted->hash || !expr_equal(list->items[position], wanted)))
        position++;
    return position;
}

cube_status expr_list_append(workspace *work, expr_list *list, const expr *item)
{
    APPEND(list->items, list->count, work->arena, item);
    return CUBE_OK;
}

cube_status expr_list_intern(workspace *work, expr_list *list, const expr *item, size_t *position)
{
    *position = expr_list_find(list, item);
    return *position < list->count ? CUBE_OK : expr_list_append(work, list, item);
}

cube_status expr_list_conjuncts(workspace *work, expr_list *list, const expr *condition)
{
    if (condition->kind == EXPR_CONSTANT && condition->value->integer)
        return CUBE_OK;
    if (!expr_is_call(condition, "and"))
        return expr_list_append(work, list, condition);
    for (size_t i = 0; i < condition->argument_count; i++)
        TRY(expr_list_conjuncts(work, list, condition->arguments[i]));
    return CUBE_OK;
}

cube_status expr_list_columns(workspace *work, expr_list *list, const expr *root)
{
    size_t position;
    if (root->kind == EXPR_COLUMN)
        return expr_list_intern(work, list, root, &position);
    for (size_t i = 0; i < root->argument_count; i++)
        TRY(expr_list_columns(work, list, root->arguments[i]));
    return CUBE_OK;
}
