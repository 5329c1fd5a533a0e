/* The operands of an expression: columns, calls, CASE, CAST and parentheses. */
#include "base/name.h"
#include "sql/syntax.h"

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
    TRY(parser_read_expression(parser, inner));
    if (parser_at(parser, TOKEN_COMMA))
        return REFUSE(parser, "a row of values, such as (a, b),");
    TRY(parser_expect(parser, TOKEN_CLOSE, "\")\""));
    (*inner)->start = start;
    (*inner)->end = parser->taken_end;
    return CUBE_OK;
}

/* Reads a column, or a star where a select item starts. */
static cube_status read_column(sql_parser *parser, ast **column)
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
    if (parser_at(parser, TOKEN_OPEN))
        return REFUSE(parser, "a function name that is quoted or qualified");
    return CUBE_OK;
}

/* Finds where the type's name ends. What it means is for type_parse to say. */
static cube_status skip_type(sql_parser *parser)
{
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
    if (text_is_word(parser_text(parser, parser->token), "with"))
        return REFUSE(parser, "WITH TIME ZONE");
    if (!parser_accept_word(parser, "without"))
        return CUBE_OK;
    parser_advance(parser);
    return parser_expect_word(parser, "ZONE");
}

cube_status parser_read_cast_type(sql_parser *parser, uint32_t start, ast *operand, ast **cast)
{
    uint32_t type_start = parser->token.start;
    TRY(skip_type(parser));
    TRY(parser_make_node(parser, AST_CAST, start, cast));
    span name = {parser->sql + type_start, parser->taken_end - type_start};
    cube_status status = type_parse(name, CUBE_ERROR_QUERY, &(*cast)->type, parser->error);
    TRY(sql_point_at(status, parser->sql, type_start, parser->error));
    return parser_add_argument(parser, *cast, operand);
}

static cube_status close_node(sql_parser *parser, ast *node, token_kind closer, const char *wanted)
{
    TRY(parser_expect(parser, closer, wanted));
    node->end = parser->taken_end;
    return CUBE_OK;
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
    return close_node(parser, *cast, TOKEN_CLOSE, "\")\"");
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
    return close_node(parser, *choice, TOKEN_END, "END");
}

static cube_status take_in_lower_case(sql_parser *parser, span *lower)
{
    char *text;
    TRY(parser_take_text(parser, &text, &lower->length));
    for (char *letter = text; *letter; letter++)
        *letter = ascii_lower(*letter);
    lower->data = text;
    return CUBE_OK;
}

static cube_status read_extract_arguments(sql_parser *parser, ast *call)
{
    uint32_t start = parser->token.start;
    if (!parser_at(parser, TOKEN_WORD) && !parser_at(parser, TOKEN_STRING))
        return FAIL_EXPECTING(parser, "a part of a date, such as YEAR");
    span name;
    TRY(take_in_lower_case(parser, &name));
    ast *part;
    cube_value value = {.type = CUBE_TEXT, .text = name.data, .length = name.length};
    TRY(parser_make_literal(parser, start, value, 0, &part));
    call->name = "date_part";
    TRY(parser_add_argument(parser, call, part));
    TRY(parser_expect(parser, TOKEN_FROM, "FROM"));
    return parser_read_argument(parser, call);
}

static cube_status read_arguments(sql_parser *parser, ast *call)
{
    if (parser_at(parser, TOKEN_CLOSE) ||
        (strcmp(call->name, "count") == 0 && parser_accept(parser, TOKEN_STAR)))
        return CUBE_OK;
    call->distinct = parser_accept(parser, TOKEN_DISTINCT);
    if (!call->distinct)
        (void)parser_accept(parser, TOKEN_ALL);
    do
        TRY(parser_read_argument(parser, call));
    while (parser_accept(parser, TOKEN_COMMA));
    if (parser_at(parser, TOKEN_ORDER))
        return REFUSE(parser, "ORDER BY inside a call");
    if (parser_at(parser, TOKEN_FROM))
        return REFUSE(parser, "FROM between a call's arguments");
    return CUBE_OK;
}

/* These words are not reserved, and must not pass for the call's alias. */
static cube_status refuse_call_suffix(sql_parser *parser)
{
    if (!parser_at(parser, TOKEN_WORD))
        return CUBE_OK;
    if (parser_at_word(parser, "over"))
        return REFUSE(parser, "a window function (OVER)");
    if (parser_at_word(parser, "filter") && parser_peek(parser).kind == TOKEN_OPEN)
        return FAIL_HERE(parser, "FILTER is not supported yet; aggregate a CASE expression instead");
    if (parser_at_word(parser, "within") && parser_peek(parser).kind == TOKEN_GROUP)
        return REFUSE(parser, "WITHIN GROUP");
    return CUBE_OK;
}

static cube_status read_call(sql_parser *parser, ast **call)
{
    uint32_t start = parser->token.start;
    span name;
    TRY(take_in_lower_case(parser, &name));
    /* The only operator in ast.h whose name is an ordinary word. */
    if (text_is_word(name, "negate"))
        return FAIL_AT(parser, start, "there is no function \"negate\"; write a minus sign");
    if (text_is_word(name, "exists"))
        return FAIL_AT(parser, start, "a subquery (EXISTS) is not supported yet");
    parser_advance(parser);
    TRY(parser_make_call(parser, name.data, start, NULL, call));
    TRY(text_is_word(name, "extract") ? read_extract_arguments(parser, *call)
                                      : read_arguments(parser, *call));
    TRY(close_node(parser, *call, TOKEN_CLOSE, "\")\""));
    return refuse_call_suffix(parser);
}

static cube_status read_from_word(sql_parser *parser, ast **primary)
{
    if (parser_at_interval(parser))
        return parser_read_interval(parser, primary);
    /* Most words are columns, and this spares reading the token after each of them twice. */
    char follower = parser->sql[parser->token.end];
    token_kind next = follower == '.' || follower == ',' ? TOKEN_DOT : parser_peek(parser).kind;
    if (next == TOKEN_OPEN)
        return read_call(parser, primary);
    return next == TOKEN_STRING ? parser_read_typed_literal(parser, primary) : read_column(parser, primary);
}

cube_status parser_read_primary(sql_parser *parser, ast **primary)
{
    switch (parser->token.kind) {
    case TOKEN_WORD:
        return read_from_word(parser, primary);
    case TOKEN_QUOTED_NAME:
    case TOKEN_STAR:
        return read_column(parser, primary);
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
    case TOKEN_CASE:
        return read_case(parser, primary);
    case TOKEN_CAST:
        return read_cast(parser, primary);
    case TOKEN_SELECT:
        return REFUSE(parser, "a subquery");
    case TOKEN_ALL:
        return REFUSE(parser, "ALL in an expression");
    default:
        if ((parser_at(parser, TOKEN_LEFT) || parser_at(parser, TOKEN_RIGHT)) &&
            parser_peek(parser).kind == TOKEN_OPEN)
            return read_call(parser, primary);
        return FAIL_EXPECTING(parser, "an expression");
    }
}
