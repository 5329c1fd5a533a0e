/* Binding rewrites much, so what is written here is bound again, and kept only if it means the same. */
#include "query/wording.h"

#include "column/value.h"
#include "expr/date_units.h"
#include "sql/parser.h"

enum {
    LARGEST_WORDED = 200 /* nodes */
};

/* How a call is written around its arguments. Any other is written as a function. */
typedef struct call_form {
    const char *name;
    const char *before;
    const char *between;
    const char *after;
} call_form;

#define INFIX(name, sign)          \
    {                              \
        name, "", " " sign " ", "" \
    }

static const call_form forms[] = {
    INFIX("+", "+"),
    INFIX("-", "-"),
    INFIX("*", "*"),
    INFIX("/", "/"),
    INFIX("//", "//"),
    INFIX("%", "%"),
    INFIX("||", "||"),
    INFIX("=", "="),
    INFIX("<", "<"),
    INFIX("<=", "<="),
    INFIX("and", "AND"),
    INFIX("or", "OR"),
    INFIX("like", "LIKE"),
    INFIX("is distinct from", "IS DISTINCT FROM"),
    INFIX("&", "&"),
    INFIX("|", "|"),
    INFIX("<<", "<<"),
    INFIX(">>", ">>"),
    {"~", "~", "", ""},
    {"not", "NOT ", "", ""},
    {"is null", "", "", " IS NULL"},
};

/* Their option is the unit, which is written first. */
static const char *const unit_takers[] = {"date_part", "date_trunc", "date_diff", "timestampdiff"};

static bool is_zero(const cube_value *value)
{
    return !value->integer && value->real == 0;
}

bool wording_keeps_constant(const expr *call, size_t argument)
{
    const expr *constant = call->arguments[argument];
    const cube_value *value = constant->value;
    if (value->type == CUBE_NULL || value->type == CUBE_BOOL)
        return expr_is_call(call, "case");
    if (!type_is_numeric(constant->type) || value->carry ||
        !(is_zero(value) || value->real == 1 || value->integer == power_of_ten(constant->type.scale)))
        return false;
    return call->type.kind != CUBE_BOOL ||
           (is_zero(value) && (expr_is_call(call, "<") || expr_is_call(call, "<=")));
}

/* SIZE_MAX if none means the same. */
static size_t find_computed(const star *star, const expr *call)
{
    size_t first = star->tables[0].count;
    for (size_t i = first; i < first + star->model->computed_count; i++)
        if (star->columns[i].meaning->hash == call->hash && expr_equal(star->columns[i].meaning, call))
            return i;
    return SIZE_MAX;
}

/* A part, or a dimension that only a measure needs; else NULL. */
static const star_item *find_item(const star *star, const expr *call)
{
    const star_item *items = call->aggregates ? star->parts : star->dimensions + star->named_count;
    size_t count = call->aggregates ? star->part_count : star->dimension_count - star->named_count;
    size_t place = star_item_find(items, count, call);
    return place < count ? &items[place] : NULL;
}

bool wording_is_in_model(const star *star, const expr *call)
{
    return find_computed(star, call) != SIZE_MAX || find_item(star, call);
}

static cube_status word_name(arena *arena, const char *name, const char **sql)
{
    ast *tree;
    cube_error unused;
    cube_status status = sql_parse_expression(name, arena, &tree, &unused);
    bool is_plain = status == CUBE_OK && tree->kind == AST_COLUMN && strcmp(tree->name, name) == 0;
    TRY_MEMORY(status != CUBE_ERROR_MEMORY);
    TRY_MEMORY(*sql = is_plain ? arena_copy_text(arena, name, strlen(name)) : sql_quote(arena, name, '"'));
    return CUBE_OK;
}

cube_status wording_of_column(workspace *work, const star *star, size_t column, const char **sql)
{
    const star_column *own = &star->columns[column];
    const char *role;
    size_t found;
    cube_error unused;
    TRY(word_name(work->arena, own->name, sql));
    if (star_find_column(star, NULL, own->name, &found, &unused) == CUBE_OK && found == column)
        return CUBE_OK;
    TRY(word_name(work->arena, star->model->roles[own->role].name, &role));
    TRY_MEMORY(*sql = arena_format(work->arena, "%s.%s", role, *sql));
    return CUBE_OK;
}

typedef struct writer {
    workspace *work;
    const star *star;
    bool shows_constants;
    bool shows_casts; /* most were added by binding, which will add them again */
    bool has_failed;
    const char *text;
} writer;

static cube_status put(writer *writer, const char *text)
{
    TRY_MEMORY(writer->text = arena_format(writer->work->arena, "%s%s", writer->text, text));
    return CUBE_OK;
}

static cube_status put_constant(writer *writer, const cube_value *value)
{
    if (value->type == CUBE_BOOL)
        return put(writer, value->integer ? "true" : "false");
    return put(writer, value->type == CUBE_NULL ? "NULL" : is_zero(value) ? "0" : "1");
}

/* Binding widened a decimal to the scale of what it stands beside, and will do so again. */
static span without_end_zeros(span number)
{
    if (!memchr(number.data, '.', number.length))
        return number;
    while (number.data[number.length - 1] == '0')
        number.length--;
    number.length -= number.data[number.length - 1] == '.';
    return number;
}

static cube_status put_literal(writer *writer, const cube_value *value)
{
    char buffer[VALUE_TEXT_SIZE];
    span written = value_format(value, buffer);
    if (value->type == CUBE_DECIMAL && !writer->shows_casts)
        written = without_end_zeros(written);
    const char *text = arena_copy_text(writer->work->arena, written.data, written.length);
    TRY_MEMORY(text);
    if (value->type == CUBE_TEXT)
        TRY_MEMORY(text = sql_quote(writer->work->arena, text, '\''));
    return put(writer, text);
}

static cube_status put_node(writer *writer, const expr *node, bool is_operand);

static cube_status put_argument(writer *writer, const expr *call, size_t index, bool is_operand)
{
    const expr *argument = call->arguments[index];
    if (argument->kind != EXPR_CONSTANT)
        return put_node(writer, argument, is_operand);
    if (wording_keeps_constant(call, index))
        return put_constant(writer, argument->value);
    bool is_literal = argument->value->type != CUBE_NULL &&
                      (argument->type.kind == CUBE_TEXT || type_is_numeric(argument->type));
    writer->has_failed |= !writer->shows_constants || !is_literal;
    return writer->has_failed ? CUBE_OK : put_literal(writer, argument->value);
}

static cube_status put_case(writer *writer, const expr *call)
{
    TRY(put(writer, "CASE"));
    for (size_t i = 0; i < call->argument_count; i++) {
        TRY(put(writer, i % 2 ? " THEN " : i + 1 < call->argument_count ? " WHEN " : " ELSE "));
        TRY(put_argument(writer, call, i, false));
    }
    return put(writer, " END");
}

static cube_status put_cast(writer *writer, const expr *call)
{
    char type[TYPE_NAME_SIZE];
    TRY(put(writer, expr_is_call(call, "cast") ? "CAST(" : "TRY_CAST("));
    TRY(put_argument(writer, call, 0, false));
    TRY(put(writer, " AS "));
    TRY(put(writer, type_format(call->type, type)));
    return put(writer, ")");
}

static cube_status put_unit(writer *writer, const expr *call)
{
    for (size_t i = 0; i < COUNT_OF(unit_takers); i++) {
        if (!expr_is_call(call, unit_takers[i]))
            continue;
        TRY(put(writer, "'"));
        TRY(put(writer, date_units[call->option].name));
        TRY(put(writer, "', "));
    }
    return CUBE_OK;
}

/* Binding takes them from the arguments, and keeps them as the option. */
static cube_status put_digits(writer *writer, const expr *call)
{
    if (!writer->shows_constants || !call->option ||
        !(expr_is_call(call, "round") || expr_is_call(call, "trunc")))
        return CUBE_OK;
    TRY(put(writer, ", "));
    return put_literal(writer, &(cube_value){CUBE_INT, .integer = call->option});
}

static cube_status put_call(writer *writer, const expr *call, bool is_operand)
{
    const call_form *form = forms;
    while (form < forms + COUNT_OF(forms) && !expr_is_call(call, form->name))
        form++;
    bool is_operator = form < forms + COUNT_OF(forms);
    bool has_brackets = !is_operator || is_operand;
    TRY(put(writer, is_operator ? "" : call->function->name));
    TRY(put(writer, has_brackets ? "(" : ""));
    TRY(is_operator ? put(writer, form->before) : put_unit(writer, call));
    for (size_t i = 0; i < call->argument_count; i++) {
        TRY(put(writer, i == 0 ? "" : is_operator ? form->between : ", "));
        TRY(put_argument(writer, call, i, is_operator));
    }
    TRY(is_operator ? put(writer, form->after) : put_digits(writer, call));
    return put(writer, has_brackets ? ")" : "");
}

static cube_status put_node(writer *writer, const expr *node, bool is_operand)
{
    size_t column = node->kind == EXPR_COLUMN ? node->column : find_computed(writer->star, node);
    const char *name;
    if (column != SIZE_MAX) {
        TRY(wording_of_column(writer->work, writer->star, column, &name));
        return put(writer, name);
    }
    const star_item *item = find_item(writer->star, node);
    if (item && item->piece == 0 && !is_operand)
        return put(writer, item->sql);
    writer->has_failed |= node->subject || node->size > LARGEST_WORDED;
    if (writer->has_failed)
        return CUBE_OK;
    if (expr_is_call(node, "cast") && !writer->shows_casts)
        return put_argument(writer, node, 0, is_operand);
    if (expr_is_call(node, "cast") || expr_is_call(node, "try_cast"))
        return put_cast(writer, node);
    return expr_is_call(node, "case") ? put_case(writer, node) : put_call(writer, node, is_operand);
}

static cube_status word_value(workspace *work, const star *star, const expr *value, bool shows_constants,
                              const char **sql)
{
    *sql = NULL;
    if (value->kind == EXPR_COLUMN)
        return wording_of_column(work, star, value->column, sql);
    cube_error unused;
    workspace trial = {work->arena, work->runtime, .error = &unused};
    for (int shows_casts = 0; value->kind == EXPR_CALL && !*sql && shows_casts < 2; shows_casts++) {
        writer writer = {work, star, shows_constants, shows_casts, .text = ""};
        const expr *again;
        TRY(put_node(&writer, value, false));
        if (writer.has_failed)
            break;
        cube_status status = star_bind_sql(&trial, star, writer.text, &again);
        TRY_MEMORY(status != CUBE_ERROR_MEMORY);
        *sql = status == CUBE_OK && expr_equal(again, value) ? writer.text : NULL;
    }
    return CUBE_OK;
}

cube_status wording_of_value(workspace *work, const star *star, const expr *value, const char **sql)
{
    return word_value(work, star, value, false, sql);
}

cube_status wording_with_constants(workspace *work, const star *star, const expr *value, const char **sql)
{
    return word_value(work, star, value, true, sql);
}
