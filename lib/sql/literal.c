/* Numbers, strings and dates. */
#include "column/value.h"
#include "sql/syntax.h"

#include <math.h>
#include <string.h>

static cube_status read_number(sql_parser *parser, cube_value *value, unsigned *digits)
{
    span text = parser_text(parser, parser->token);
    *digits = (unsigned)text.length - 1;
    if (parser_at(parser, TOKEN_INTEGER)) {
        if (!value_parse_decimal(text, value))
            return FAIL_HERE(parser, "an integer can have at most %d digits; add e0 to make it a float",
                             WIDE_DIGITS);
        value->type = CUBE_INT;
    } else if (parser_at(parser, TOKEN_DECIMAL) && *digits <= WIDE_DIGITS &&
               value_parse_decimal(text, value)) {
        value->type = CUBE_DECIMAL;
    } else if (!value_parse(text, type_of(CUBE_FLOAT), value) || isinf(value->real)) {
        return FAIL_HERE(parser, "this number is too large for a float");
    }
    parser_advance(parser);
    return CUBE_OK;
}

static cube_status read_string(sql_parser *parser, cube_value *value)
{
    char *text;
    size_t length;
    TRY(parser_take_text(parser, &text, &length));
    *value = (cube_value){.type = CUBE_TEXT, .text = text, .length = length};
    if (parser_at(parser, TOKEN_STRING))
        return FAIL_HERE(parser, "one string follows another; put a comma or || between them");
    return CUBE_OK;
}

cube_status parser_read_literal(sql_parser *parser, ast **literal)
{
    uint32_t start = parser->token.start;
    cube_value value = {0};
    unsigned digits = 0;
    if (parser_at(parser, TOKEN_STRING))
        TRY(read_string(parser, &value));
    else if (parser_accept(parser, TOKEN_TRUE))
        value = (cube_value){.type = CUBE_BOOL, .integer = 1};
    else if (parser_accept(parser, TOKEN_FALSE))
        value = (cube_value){.type = CUBE_BOOL};
    else if (!parser_accept(parser, TOKEN_NULL))
        TRY(read_number(parser, &value, &digits));
    return parser_make_literal(parser, start, value, digits, literal);
}

cube_status parser_negate_number(sql_parser *parser, uint32_t start, const ast *number, ast **negated)
{
    cube_value value = *number->value;
    if (value.type == CUBE_FLOAT) {
        value.real = -value.real;
    } else {
        int128 exact = -wide_join(value.integer, value.carry);
        value.integer = (int64_t)exact;
        value.carry = wide_carry(exact);
    }
    return parser_make_literal(parser, start, value, number->type.precision, negated);
}

cube_status parser_read_moment(sql_parser *parser, uint32_t start, cube_type type, ast **literal)
{
    cube_value value = {0};
    if (!parser_at(parser, TOKEN_STRING))
        return FAIL_EXPECTING(parser, "a string");
    if (!value_parse(parser_string_contents(parser), type_of(type), &value))
        return FAIL_HERE(parser, "this is not a valid %s",
                         type == CUBE_DATE ? "date; write it as '2026-01-31'"
                                           : "timestamp; write it as '2026-01-31 14:30:00'");
    parser_advance(parser);
    return parser_make_literal(parser, start, value, 0, literal);
}

cube_status parser_read_zoned_literal(sql_parser *parser, ast **literal)
{
    uint32_t start = parser->token.start;
    parser_advance(parser);
    parser_advance(parser);
    parser_advance(parser);
    TRY(parser_expect_word(parser, "ZONE"));
    return parser_read_moment(parser, start, CUBE_TIMESTAMP, literal);
}

bool parser_at_zoned_literal(const sql_parser *parser)
{
    if (!parser_at_word(parser, "timestamp"))
        return false;
    sql_token next = parser_peek(parser);
    return (next.kind == TOKEN_WITH || parser_is_word(parser, next, "without")) &&
           parser_is_word(parser, parser_token_after(parser, next), "time");
}

cube_status parser_read_typed_literal(sql_parser *parser, ast **literal)
{
    uint32_t start = parser->token.start;
    if (parser_at_word(parser, "n") && parser->sql[parser->token.end] == '\'') {
        parser_advance(parser);
        TRY(parser_read_literal(parser, literal));
        (*literal)->start = start;
        return CUBE_OK;
    }
    bool is_date = parser_at_word(parser, "date");
    if (!is_date && !parser_at_word(parser, "timestamp") && !parser_at_word(parser, "datetime"))
        return FAIL_HERE(parser,
                         "%.*s '...' is not supported yet; only DATE, TIMESTAMP and INTERVAL can "
                         "stand before a string",
                         SPAN_ARGUMENTS(parser_text(parser, parser->token)));
    parser_advance(parser);
    return parser_read_moment(parser, start, is_date ? CUBE_DATE : CUBE_TIMESTAMP, literal);
}
