/* Operators, read by precedence climbing. The levels are DuckDB's, which are PostgreSQL's. */
#include "sql/syntax.h"

typedef enum precedence {
    LEVEL_NONE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_IS,
    LEVEL_COMPARISON,
    LEVEL_MEMBERSHIP,
    LEVEL_CONCATENATION,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_POWER,
    LEVEL_ZONE,
    LEVEL_SIGN,
    LEVEL_CAST
} precedence;

typedef struct infix_operator infix_operator;

/* Called at the operator. It replaces the left operand, which began at `start`, with the whole. */
typedef cube_status infix_reader(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left);

struct infix_operator {
    precedence level;
    const char *name;
    infix_reader *read;
};

static infix_reader read_binary, read_comparison, read_chain, read_is, read_negated, read_between, read_in,
    read_like, read_mismatch, read_cast, read_zone;

static const infix_operator infix_operators[TOKEN_KIND_COUNT] = {
    [TOKEN_OR] = {LEVEL_OR, "or", read_chain},
    [TOKEN_AND] = {LEVEL_AND, "and", read_chain},
    [TOKEN_IS] = {LEVEL_IS, "is distinct from", read_is},
    [TOKEN_EQUAL] = {LEVEL_COMPARISON, "=", read_comparison},
    [TOKEN_NOT_EQUAL] = {LEVEL_COMPARISON, "<>", read_comparison},
    [TOKEN_LESS] = {LEVEL_COMPARISON, "<", read_comparison},
    [TOKEN_LESS_EQUAL] = {LEVEL_COMPARISON, "<=", read_comparison},
    [TOKEN_GREATER] = {LEVEL_COMPARISON, ">", read_comparison},
    [TOKEN_GREATER_EQUAL] = {LEVEL_COMPARISON, ">=", read_comparison},
    [TOKEN_NOT] = {LEVEL_MEMBERSHIP, "not", read_negated},
    [TOKEN_BETWEEN] = {LEVEL_MEMBERSHIP, "between", read_between},
    [TOKEN_IN] = {LEVEL_MEMBERSHIP, "in", read_in},
    [TOKEN_LIKE] = {LEVEL_MEMBERSHIP, "like", read_like},
    [TOKEN_ILIKE] = {LEVEL_MEMBERSHIP, "ilike", read_like},
    [TOKEN_CONCATENATE] = {LEVEL_CONCATENATION, "||", read_binary},
    [TOKEN_BIT_AND] = {LEVEL_CONCATENATION, "&", read_binary},
    [TOKEN_BIT_OR] = {LEVEL_CONCATENATION, "|", read_binary},
    [TOKEN_SHIFT_LEFT] = {LEVEL_CONCATENATION, "<<", read_binary},
    [TOKEN_SHIFT_RIGHT] = {LEVEL_CONCATENATION, ">>", read_binary},
    [TOKEN_MATCH] = {LEVEL_CONCATENATION, "regexp_matches", read_binary},
    [TOKEN_NOT_MATCH] = {LEVEL_CONCATENATION, "regexp_matches", read_mismatch},
    [TOKEN_PLUS] = {LEVEL_SUM, "+", read_binary},
    [TOKEN_MINUS] = {LEVEL_SUM, "-", read_binary},
    [TOKEN_STAR] = {LEVEL_PRODUCT, "*", read_binary},
    [TOKEN_SLASH] = {LEVEL_PRODUCT, "/", read_binary},
    [TOKEN_DOUBLE_SLASH] = {LEVEL_PRODUCT, "//", read_binary},
    [TOKEN_PERCENT] = {LEVEL_PRODUCT, "%", read_binary},
    [TOKEN_POWER] = {LEVEL_POWER, "power", read_binary},
    [TOKEN_DOUBLE_COLON] = {LEVEL_CAST, NULL, read_cast},
};

static cube_status read_above(sql_parser *parser, precedence level, ast **expression);

static cube_status read_operand(sql_parser *parser, precedence level, ast *call)
{
    ast *operand;
    TRY(read_above(parser, level, &operand));
    return parser_add_argument(parser, call, operand);
}

static cube_status read_binary(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    TRY(parser_make_call(parser, infix->name, start, *left, left));
    parser_advance(parser);
    return read_operand(parser, infix->level, *left);
}

static cube_status read_comparison(sql_parser *parser, const infix_operator *infix, uint32_t start,
                                   ast **left)
{
    parser_advance(parser);
    if (parser_at_quantifier(parser)) {
        TRY(parser_read_quantified(parser, infix->name, start, left));
    } else {
        TRY(parser_make_call(parser, infix->name, start, *left, left));
        TRY(read_operand(parser, infix->level, *left));
    }
    if (infix_operators[parser->token.kind].level == LEVEL_COMPARISON)
        return FAIL_HERE(parser, "comparisons cannot be chained; join them with AND, or add parentheses");
    return CUBE_OK;
}

static cube_status read_chain(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    token_kind link = parser->token.kind;
    TRY(parser_make_call(parser, infix->name, start, *left, left));
    while (parser_accept(parser, link))
        TRY(read_operand(parser, infix->level, *left));
    return CUBE_OK;
}

static cube_status read_is(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    parser_advance(parser);
    bool negated = parser_accept(parser, TOKEN_NOT);
    if (parser_accept(parser, TOKEN_NULL) || parser_accept_word(parser, "unknown")) {
        TRY(parser_make_call(parser, "is null", start, *left, left));
    } else if (parser_at(parser, TOKEN_TRUE) || parser_at(parser, TOKEN_FALSE)) {
        ast *truth;
        TRY(parser_read_literal(parser, &truth));
        TRY(parser_make_call(parser, infix->name, start, *left, left));
        TRY(parser_add_argument(parser, *left, truth));
        negated = !negated;
    } else {
        TRY(parser_expect(parser, TOKEN_DISTINCT, "NULL, TRUE, FALSE or DISTINCT FROM"));
        if (!parser_at(parser, TOKEN_FROM))
            return FAIL_EXPECTING(parser, "FROM");
        TRY(read_binary(parser, infix, start, left));
    }
    return negated ? parser_make_call(parser, "not", start, *left, left) : CUBE_OK;
}

static cube_status read_negated(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    parser_advance(parser);
    const infix_operator *plain = &infix_operators[parser->token.kind];
    if (plain->level != LEVEL_MEMBERSHIP || plain == infix)
        return FAIL_EXPECTING(parser, "BETWEEN, IN, LIKE or ILIKE");
    TRY(plain->read(parser, plain, start, left));
    return parser_make_call(parser, infix->name, start, *left, left);
}

static cube_status read_between(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    if (parser_is_word(parser, parser_peek(parser), "symmetric"))
        return REFUSE(parser, "BETWEEN SYMMETRIC");
    TRY(read_binary(parser, infix, start, left));
    TRY(parser_expect(parser, TOKEN_AND, "AND"));
    return read_operand(parser, infix->level, *left);
}

static cube_status read_in(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    ast *first;
    parser_advance(parser);
    TRY(parser_expect(parser, TOKEN_OPEN, "a list in parentheses"));
    bool is_query = parser_at_query(parser);
    TRY(is_query ? parser_read_scalar_query(parser, start, &first) : parser_read_expression(parser, &first));
    if (first->kind == AST_SUBQUERY && (is_query || !parser_at(parser, TOKEN_COMMA))) {
        TRY(parser_finish_scalar_query(parser, first));
        TRY(parser_make_any(parser, "=", start, first->query, left));
    } else {
        TRY(parser_make_call(parser, infix->name, start, *left, left));
        TRY(parser_add_argument(parser, *left, first));
        while (parser_accept(parser, TOKEN_COMMA) && !parser_at(parser, TOKEN_CLOSE))
            TRY(parser_read_argument(parser, *left));
    }
    return parser_close_node(parser, *left, TOKEN_CLOSE, "\",\" or \")\"");
}

static cube_status read_like(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    TRY(read_binary(parser, infix, start, left));
    bool in_braces = parser_accept(parser, TOKEN_OPEN_BRACE);
    if (!parser_accept_word(parser, "escape"))
        return in_braces ? FAIL_EXPECTING(parser, "ESCAPE") : CUBE_OK;
    TRY(read_operand(parser, infix->level, *left));
    return in_braces ? parser_close_node(parser, *left, TOKEN_CLOSE_BRACE, "\"}\"") : CUBE_OK;
}

static cube_status read_mismatch(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    TRY(read_binary(parser, infix, start, left));
    return parser_make_call(parser, "not", start, *left, left);
}

static cube_status read_zone(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    ast *moment = *left;
    parser_advance(parser);
    parser_advance(parser);
    TRY(parser_expect_word(parser, "ZONE"));
    TRY(parser_make_call(parser, infix->name, start, NULL, left));
    TRY(read_operand(parser, infix->level, *left));
    return parser_add_argument(parser, *left, moment);
}

static const infix_operator *next_infix(const sql_parser *parser)
{
    static const infix_operator at_time_zone = {LEVEL_ZONE, "timezone", read_zone};
    if (parser_at_word(parser, "at") && parser_is_word(parser, parser_peek(parser), "time"))
        return &at_time_zone;
    return &infix_operators[parser->token.kind];
}

static cube_status read_cast(sql_parser *parser, const infix_operator *infix, uint32_t start, ast **left)
{
    (void)infix;
    parser_advance(parser);
    return parser_read_cast_type(parser, start, *left, left);
}

static cube_status read_prefixed(sql_parser *parser, ast **expression)
{
    uint32_t start = parser->token.start;
    if (parser_accept(parser, TOKEN_NOT)) {
        TRY(read_above(parser, LEVEL_NOT, expression));
        return parser_make_call(parser, "not", start, *expression, expression);
    }
    if (parser_accept(parser, TOKEN_MATCH)) {
        TRY(read_above(parser, LEVEL_CONCATENATION, expression));
        return parser_make_call(parser, "~", start, *expression, expression);
    }
    if (parser_accept(parser, TOKEN_PLUS))
        return read_above(parser, LEVEL_SIGN, expression);
    if (!parser_accept(parser, TOKEN_MINUS))
        return parser_read_primary(parser, expression);
    TRY(read_above(parser, LEVEL_SIGN, expression));
    if ((*expression)->kind == AST_LITERAL && type_is_numeric((*expression)->type))
        return parser_negate_number(parser, start, *expression, expression);
    return parser_make_call(parser, "negate", start, *expression, expression);
}

/* Reads an expression whose operators all bind more tightly than `level`. All recursion passes through here.
 */
static cube_status read_above(sql_parser *parser, precedence level, ast **expression)
{
    TRY(parser_descend(parser));
    uint32_t start = parser->token.start;
    TRY(read_prefixed(parser, expression));
    for (const infix_operator *infix = next_infix(parser); infix->level > level; infix = next_infix(parser))
        TRY(infix->read(parser, infix, start, expression));
    parser->nesting--;
    return CUBE_OK;
}

cube_status parser_read_expression(sql_parser *parser, ast **expression)
{
    return read_above(parser, LEVEL_NONE, expression);
}

cube_status parser_read_argument(sql_parser *parser, ast *call)
{
    return read_operand(parser, LEVEL_NONE, call);
}

cube_status parser_read_argument_before_in(sql_parser *parser, ast *call)
{
    return read_operand(parser, LEVEL_MEMBERSHIP, call);
}

static cube_status read_whole(sql_parser *parser, ast **expression)
{
    TRY(parser_read_expression(parser, expression));
    return parser_expect(parser, TOKEN_EOF, "an operator or the end of the expression");
}

cube_status sql_parse_expression(const char *sql, arena *arena, ast **expression, cube_error *error)
{
    sql_parser parser;
    TRY(parser_start(&parser, sql, arena, error));
    return read_whole(&parser, expression);
}

cube_status sql_parse_condition(const char *sql, arena *arena, ast **condition, size_t *parameter_count,
                                cube_error *error)
{
    sql_parser parser;
    TRY(parser_start(&parser, sql, arena, error));
    parser.takes_parameters = true;
    TRY(read_whole(&parser, condition));
    *parameter_count = parser.parameter_count;
    return CUBE_OK;
}
