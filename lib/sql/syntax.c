#include "sql/syntax.h"

#include "base/name.h"
#include "base/utf8.h"

#include <string.h>

cube_status parser_start(sql_parser *parser, const char *sql, arena *arena, cube_error *error)
{
    *parser = (sql_parser){.sql = sql, .item_start = UINT32_MAX, .arena = arena, .error = error};
    size_t length = strnlen(sql, (size_t)MAX_SQL_LENGTH + 1);
    if (length > MAX_SQL_LENGTH)
        return FAIL(error, CUBE_ERROR_QUERY, "the SQL is longer than the limit of %d MiB",
                    MAX_SQL_LENGTH >> 20);
    span text = {sql, length};
    if (!text_is_ascii(text) && !text_is_utf8(text))
        return FAIL_AT(parser, (uint32_t)whole_characters_length(text), "the SQL is not valid UTF-8");
    bool has_byte_order_mark = strncmp(sql, "\xEF\xBB\xBF", 3) == 0;
    lexer_read(sql, has_byte_order_mark ? 3 : 0, &parser->token);
    return CUBE_OK;
}

bool parser_accept_word(sql_parser *parser, const char *word)
{
    return parser_at_word(parser, word) && parser_accept(parser, TOKEN_WORD);
}

const char *parser_next_word_among(const sql_parser *parser, const char *const *words)
{
    while (*words && !parser_at_word(parser, *words))
        words++;
    return *words;
}

static void describe_found(const sql_parser *parser, const char *wanted)
{
    error_set(parser->error, CUBE_ERROR_QUERY, "expected %s, but found ", wanted);
    if (parser_at(parser, TOKEN_EOF))
        error_append(parser->error, "the end of the SQL");
    else if (parser_at(parser, TOKEN_STRING))
        error_append(parser->error, "a string");
    else if (parser_at(parser, TOKEN_QUOTED_NAME))
        error_append(parser->error, "a quoted name");
    else
        error_append(parser->error, "\"%.*s\"", SPAN_ARGUMENTS(parser_text(parser, parser->token)));
}

bool parser_at_reserved_name(const sql_parser *parser)
{
    token_kind next = parser_peek(parser).kind;
    return parser->token.kind > TOKEN_WORD &&
           (token_is_operator(next) || next == TOKEN_FROM || next == TOKEN_AS || next == TOKEN_EOF);
}

void parser_explain_token(const sql_parser *parser, const char *wanted)
{
    const sql_token *token = &parser->token;
    if (token->kind == TOKEN_INVALID)
        error_set(parser->error, CUBE_ERROR_QUERY, "%s", token->problem);
    else if (token->kind == TOKEN_UNSUPPORTED)
        error_set(parser->error, CUBE_ERROR_QUERY, "%s is not supported yet", token->problem);
    else
        describe_found(parser, wanted);
    if (parser_at_reserved_name(parser))
        error_append(parser->error, "; to use a reserved word as a name, put it in double quotes");
    (void)sql_point_at(CUBE_ERROR_QUERY, parser->sql, token->start, parser->error);
}

/* Drops the second of each pair of quotes, and returns the length that is left. */
static size_t undouble_quotes(char *text, size_t length, char quote)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i += text[i] == quote ? 2 : 1)
        text[kept++] = text[i];
    text[kept] = '\0';
    return kept;
}

cube_status parser_take_text(sql_parser *parser, char **text, size_t *length)
{
    span written = parser_text(parser, parser->token);
    size_t quotes = parser->token.kind < TOKEN_WORD;
    *length = written.length - 2 * quotes;
    TRY_MEMORY(*text = arena_copy_text(parser->arena, written.data + quotes, *length));
    if (quotes)
        *length = undouble_quotes(*text, *length, written.data[0]);
    parser_advance(parser);
    return CUBE_OK;
}

cube_status parser_take_label(sql_parser *parser, const char *wanted, const char **name)
{
    if (parser->token.kind < TOKEN_WORD && !parser_at(parser, TOKEN_QUOTED_NAME))
        return FAIL_EXPECTING(parser, wanted);
    char *text;
    size_t length;
    TRY(parser_take_text(parser, &text, &length));
    *name = text;
    return CUBE_OK;
}

cube_status parser_take_name(sql_parser *parser, const char *wanted, const char **name)
{
    return parser_at_name(parser) ? parser_take_label(parser, wanted, name) : FAIL_EXPECTING(parser, wanted);
}

cube_status parser_descend(sql_parser *parser)
{
    /* Each level of a tree may have its own parentheses. */
    if (++parser->nesting > 2 * MAX_SQL_DEPTH + 1)
        return FAIL_HERE(parser, "the SQL is more than %d levels deep", MAX_SQL_DEPTH);
    return CUBE_OK;
}

cube_status parser_count_nodes(sql_parser *parser, size_t count)
{
    parser->node_count += count;
    if (parser->node_count > MAX_SQL_NODES)
        return FAIL_HERE(
            parser,
            "the SQL has more than %d values and operators, where the x of CASE x counts once for "
            "each WHEN, and a query in WITH once for each use; put long lists in a table, and join it",
            MAX_SQL_NODES);
    return CUBE_OK;
}

cube_status parser_make_node(sql_parser *parser, ast_kind kind, uint32_t start, ast **node)
{
    TRY(parser_count_nodes(parser, 1));
    ALLOCATE(*node, parser->arena, 1);
    **node = (ast){.kind = kind, .start = start, .end = parser->taken_end, .depth = 1};
    return CUBE_OK;
}

cube_status parser_nest(sql_parser *parser, ast *node, const ast *part)
{
    if (part->kind == AST_STAR)
        return FAIL_AT(parser, part->start, "* stands for all columns, and cannot be part of an expression");
    if (part->depth >= MAX_SQL_DEPTH)
        return FAIL_HERE(parser,
                         "the expression is more than %d levels deep; group long chains in parentheses",
                         MAX_SQL_DEPTH);
    node->depth = MAX(node->depth, part->depth + 1);
    parser->deepest = MAX(parser->deepest, node->depth);
    node->end = parser->taken_end;
    return CUBE_OK;
}

cube_status parser_add_argument(sql_parser *parser, ast *node, ast *argument)
{
    TRY(parser_nest(parser, node, argument));
    APPEND(node->arguments, node->argument_count, parser->arena, argument);
    return CUBE_OK;
}

cube_status parser_close_node(sql_parser *parser, ast *node, token_kind closer, const char *wanted)
{
    TRY(parser_expect(parser, closer, wanted));
    node->end = parser->taken_end;
    return CUBE_OK;
}

cube_status parser_make_call(sql_parser *parser, const char *name, uint32_t start, ast *first, ast **call)
{
    TRY(parser_make_node(parser, AST_CALL, start, call));
    (*call)->name = name;
    return first ? parser_add_argument(parser, *call, first) : CUBE_OK;
}

cube_status parser_make_literal(sql_parser *parser, uint32_t start, cube_value value, unsigned digits,
                                ast **literal)
{
    cube_value *kept;
    ALLOCATE(kept, parser->arena, 1);
    *kept = value;
    TRY(parser_make_node(parser, AST_LITERAL, start, literal));
    (*literal)->value = kept;
    (*literal)->type = type_of(value.type);
    if (value.type == CUBE_DECIMAL)
        (*literal)->type = type_decimal(digits, (unsigned)value.scale);
    else if (value.carry)
        (*literal)->type.precision = WIDE_DIGITS;
    return CUBE_OK;
}

cube_status parser_make_integer(sql_parser *parser, uint32_t start, int64_t number, ast **literal)
{
    return parser_make_literal(parser, start, (cube_value){.type = CUBE_INT, .integer = number}, 0, literal);
}
