/* The operands of an expression: columns, CASE, CAST, escapes and parentheses. */
#include "sql/syntax.h"

#include <stdlib.h>

enum {
    SECOND_DIGITS = 6
};

#include <string.h>

static cube_status read_parameter(sql_parser *parser, ast **parameter)
{
    if (!parser->takes_parameters)
        return FAIL_HERE(parser, "a parameter cannot be used here; write the value in its place");
    uint32_t start = parser->token.start;
    parser_advance(parser);
    TRY(parser_make_node(parser, AST_PARAMETER, start, parameter));
    (*parameter)->index = parser->parameter_count++;
    return CUBE_OK;
}

static cube_status read_parenthesised(sql_parser *parser, ast **inner)
{
    uint32_t start = parser->token.start;
    parser_advance(parser);
    TRY(parser_at_query(parser) ? parser_read_scalar_query(parser, start, inner)
                                : parser_read_expression(parser, inner));
    if ((*inner)->kind == AST_SUBQUERY)
        TRY(parser_finish_scalar_query(parser, *inner));
    if (parser_at(parser, TOKEN_COMMA)) {
        ast *first = *inner;
        TRY(parser_make_node(parser, AST_ROW, start, inner));
        TRY(parser_add_argument(parser, *inner, first));
        while (parser_accept(parser, TOKEN_COMMA))
            TRY(parser_read_argument(parser, *inner));
    }
    TRY(parser_expect(parser, TOKEN_CLOSE, "\")\""));
    (*inner)->start = start;
    (*inner)->end = parser->taken_end;
    return CUBE_OK;
}

cube_status parser_read_column(sql_parser *parser, ast **column)
{
    TRY(parser_make_node(parser, AST_COLUMN, parser->token.start, column));
    ast *node = *column;
    do {
        if (node->cube)
            return FAIL_AT(parser, node->start, "a name has at most three parts: cube.table.column");
        node->cube = node->table;
        node->table = node->name;
        node->name = NULL;
        if (node->start == parser->item_start && parser_accept(parser, TOKEN_STAR))
            node->kind = AST_STAR;
        else
            TRY(parser_take_label(parser, node->table ? "a column's name" : "an expression", &node->name));
    } while (node->kind == AST_COLUMN && parser_accept(parser, TOKEN_DOT));
    node->end = parser->taken_end;
    if (node->kind == AST_COLUMN)
        parser_note_column(parser, node);
    if (parser_at(parser, TOKEN_OPEN))
        return REFUSE(parser, "a function name that is quoted or qualified");
    return CUBE_OK;
}

/* Finds where the type's name ends. What it means is for type_parse to say. */
static cube_status skip_type(sql_parser *parser)
{
    if (parser_at_word(parser, "interval"))
        return FAIL_HERE(parser, "a cast to an interval is not supported yet; write INTERVAL '1 day'");
    TRY(parser_expect(parser, TOKEN_WORD, "a type"));
    if (!parser_accept_word(parser, "precision"))
        (void)parser_accept_word(parser, "varying");
    if (parser_accept(parser, TOKEN_OPEN)) {
        do
            TRY(parser_expect(parser, TOKEN_INTEGER, "a whole number"));
        while (parser_accept(parser, TOKEN_COMMA));
        TRY(parser_expect(parser, TOKEN_CLOSE, "\")\""));
    }
    if (!parser_is_word(parser, parser_peek(parser), "time"))
        return CUBE_OK;
    if (span_is_word(parser_text(parser, parser->token), "with"))
        return REFUSE(parser, "WITH TIME ZONE");
    if (!parser_accept_word(parser, "without"))
        return CUBE_OK;
    parser_advance(parser);
    return parser_expect_word(parser, "ZONE");
}

/* Of the six after the second's point, by timestamp(p). */
static uint8_t count_dropped_digits(span type)
{
    const char *open = memchr(type.data, '(', type.length);
    long kept = open ? strtol(open + 1, NULL, 10) : SECOND_DIGITS;
    return (uint8_t)(SECOND_DIGITS - MIN(kept, SECOND_DIGITS));
}

cube_status parser_read_type(sql_parser *parser, ast *cast)
{
    uint32_t start = parser->token.start;
    TRY(skip_type(parser));
    span name = {parser->sql + start, parser->taken_end - start};
    TRY(sql_point_at(type_parse(name, CUBE_ERROR_QUERY, &cast->type, parser->error), parser->sql, start,
                     parser->error));
    cast->dropped_digits = cast->type.kind == CUBE_TIMESTAMP ? count_dropped_digits(name) : 0;
    return CUBE_OK;
}

cube_status parser_read_cast_type(sql_parser *parser, uint32_t start, ast *operand, ast **cast)
{
    TRY(parser_make_node(parser, AST_CAST, start, cast));
    TRY(parser_read_type(parser, *cast));
    return parser_add_argument(parser, *cast, operand);
}

static cube_status read_cast(sql_parser *parser, ast **cast)
{
    uint32_t start = parser->token.start;
    parser_advance(parser);
    TRY(parser_expect(parser, TOKEN_OPEN, "\"(\""));
    ast *operand;
    TRY(parser_read_expression(parser, &operand));
    TRY(parser_expect(parser, TOKEN_AS, "AS"));
    TRY(parser_read_cast_type(parser, start, operand, cast));
    return parser_close_node(parser, *cast, TOKEN_CLOSE, "\")\"");
}

/* Reads what follows one WHEN. `operand` is the x of CASE x, or NULL. */
static cube_status read_branch(sql_parser *parser, ast *operand, ast *choice)
{
    if (operand) {
        ast *equality;
        TRY(parser_make_call(parser, "=", operand->start, operand, &equality));
        TRY(parser_read_argument(parser, equality));
        TRY(parser_add_argument(parser, choice, equality));
    } else {
        TRY(parser_read_argument(parser, choice));
    }
    TRY(parser_expect(parser, TOKEN_THEN, "THEN"));
    return parser_read_argument(parser, choice);
}

static cube_status read_else(sql_parser *parser, ast *choice)
{
    if (parser_accept(parser, TOKEN_ELSE))
        return parser_read_argument(parser, choice);
    ast *null;
    TRY(parser_make_literal(parser, parser->taken_end, (cube_value){.type = CUBE_NULL}, 0, &null));
    return parser_add_argument(parser, choice, null);
}

static cube_status read_case(sql_parser *parser, ast **choice)
{
    TRY(parser_make_call(parser, "case", parser->token.start, NULL, choice));
    parser_advance(parser);
    ast *operand = NULL;
    size_t nodes_before = parser->node_count;
    if (!parser_at(parser, TOKEN_WHEN))
        TRY(parser_read_expression(parser, &operand));
    size_t operand_nodes = parser->node_count - nodes_before;
    TRY(parser_expect(parser, TOKEN_WHEN, "WHEN"));
    TRY(read_branch(parser, operand, *choice));
    while (parser_accept(parser, TOKEN_WHEN)) {
        /* Whoever walks the tree visits the shared operand again, which nesting would make exponential. */
        TRY(parser_count_nodes(parser, operand_nodes));
        TRY(read_branch(parser, operand, *choice));
    }
    TRY(read_else(parser, *choice));
    return parser_close_node(parser, *choice, TOKEN_END, "END");
}

/* ODBC means by two names something else than DuckDB does. */
static cube_status read_odbc_call(sql_parser *parser, ast **call)
{
    TRY(parser_read_expression(parser, call));
    if (ast_is_call(*call, "log") && (*call)->argument_count == 1)
        (*call)->name = "ln";
    if (!ast_is_call(*call, "dayofweek"))
        return CUBE_OK;
    ast *one;
    TRY(parser_make_integer(parser, (*call)->start, 1, &one));
    TRY(parser_make_call(parser, "+", (*call)->start, *call, call));
    return parser_add_argument(parser, *call, one);
}

/* ODBC's escapes: {fn f(x)}, {d '...'}, {ts '...'} and {interval ...}. */
static cube_status read_escape(sql_parser *parser, ast **inner)
{
    uint32_t start = parser->token.start;
    parser_advance(parser);
    if (parser_accept_word(parser, "d"))
        TRY(parser_read_moment(parser, start, CUBE_DATE, inner));
    else if (parser_accept_word(parser, "ts"))
        TRY(parser_read_moment(parser, start, CUBE_TIMESTAMP, inner));
    else if (parser_accept_word(parser, "fn"))
        TRY(read_odbc_call(parser, inner));
    else if (parser_at_interval(parser))
        TRY(parser_read_interval(parser, inner));
    else
        return REFUSE(parser, "an escape other than {fn ...}, {d ...}, {ts ...} and {interval ...}");
    (*inner)->start = start;
    return parser_close_node(parser, *inner, TOKEN_CLOSE_BRACE, "\"}\"");
}

/* The name of the function that the next word calls without parentheses, or NULL. */
static const char *bare_function(const sql_parser *parser)
{
    static const char *const names[] = {"current_date", "current_timestamp", "localtimestamp", "current_user",
                                        "session_user"};
    size_t length = parser->token.end - parser->token.start;
    for (size_t i = 0; length >= strlen(names[0]) && i < COUNT_OF(names); i++)
        if (parser_at_word(parser, names[i]))
            return names[i];
    return NULL;
}

static cube_status read_from_word(sql_parser *parser, ast **primary)
{
    if (parser_at_interval(parser))
        return parser_read_interval(parser, primary);
    if (parser_at_zoned_literal(parser))
        return parser_read_zoned_literal(parser, primary);
    /* Most words are columns, and this spares reading the token after each of them twice. */
    char follower = parser->sql[parser->token.end];
    token_kind next = follower == '.' || follower == ',' ? TOKEN_DOT : parser_peek(parser).kind;
    if (next == TOKEN_OPEN)
        return parser_read_call(parser, primary);
    const char *function = follower == '.' ? NULL : bare_function(parser);
    if (function) {
        uint32_t start = parser->token.start;
        parser_advance(parser);
        return parser_make_call(parser, function, start, NULL, primary);
    }
    return next == TOKEN_STRING ? parser_read_typed_literal(parser, primary)
                                : parser_read_column(parser, primary);
}

cube_status parser_read_primary(sql_parser *parser, ast **primary)
{
    switch (parser->token.kind) {
    case TOKEN_WORD:
        return read_from_word(parser, primary);
    case TOKEN_QUOTED_NAME:
    case TOKEN_STAR:
        return parser_read_column(parser, primary);
    case TOKEN_INTEGER:
    case TOKEN_DECIMAL:
    case TOKEN_FLOAT:
    case TOKEN_STRING:
    case TOKEN_TRUE:
    case TOKEN_FALSE:
    case TOKEN_NULL:
        return parser_read_literal(parser, primary);
    case TOKEN_PARAMETER:
        return read_parameter(parser, primary);
    case TOKEN_OPEN:
        return read_parenthesised(parser, primary);
    case TOKEN_OPEN_BRACE:
        return read_escape(parser, primary);
    case TOKEN_CASE:
        return read_case(parser, primary);
    case TOKEN_CAST:
        return read_cast(parser, primary);
    case TOKEN_SELECT:
        return FAIL_HERE(parser, "a subquery needs parentheses around it");
    default:
        if ((parser_at(parser, TOKEN_LEFT) || parser_at(parser, TOKEN_RIGHT) ||
             span_is_word(parser_text(parser, parser->token), "isnull")) &&
            parser_peek(parser).kind == TOKEN_OPEN)
            return parser_read_call(parser, primary);
        return FAIL_EXPECTING(parser, "an expression");
    }
}
