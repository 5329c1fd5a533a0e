/* Numbers, strings, dates and intervals. */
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

/* The text between the next token's quotes. A doubled quote stays doubled: no date or number has one. */
static span string_contents(const sql_parser *parser)
{
    span text = parser_text(parser, parser->token);
    return (span){text.data + 1, text.length - 2};
}

cube_status parser_read_typed_literal(sql_parser *parser, ast **literal)
{
    uint32_t start = parser->token.start;
    bool is_date = parser_at_word(parser, "date");
    if (!is_date && !parser_at_word(parser, "timestamp") && !parser_at_word(parser, "datetime"))
        return FAIL_HERE(parser,
                         "%.*s '...' is not supported yet; only DATE, TIMESTAMP and INTERVAL can "
                         "stand before a string",
                         SPAN_ARGUMENTS(parser_text(parser, parser->token)));
    parser_advance(parser);
    cube_value value = {0};
    if (!value_parse(string_contents(parser), type_of(is_date ? CUBE_DATE : CUBE_TIMESTAMP), &value))
        return FAIL_HERE(parser, "this is not a valid %s",
                         is_date ? "date; write it as '2026-01-31'"
                                 : "timestamp; write it as '2026-01-31 14:30:00'");
    parser_advance(parser);
    return parser_make_literal(parser, start, value, 0, literal);
}

/* The unit's name, from its singular or plural, or NULL. */
static const char *find_unit(span text)
{
    static const char *const units[] = {"year", "quarter", "month",  "week",
                                        "day",  "hour",    "minute", "second"};
    if (text.length && (text.data[text.length - 1] == 's' || text.data[text.length - 1] == 'S'))
        text.length--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_is_word(text, units[i]))
            return units[i];
    return NULL;
}

bool parser_at_interval(const sql_parser *parser)
{
    if (!parser_at_word(parser, "interval"))
        return false;
    sql_token next = parser_peek(parser);
    if (next.kind == TOKEN_MINUS) {
        /* Without a unit, interval - 3 subtracts from a column. */
        sql_token number = parser_token_after(parser, next);
        return number.kind == TOKEN_INTEGER &&
               find_unit(parser_text(parser, parser_token_after(parser, number)));
    }
    return (next.kind >= TOKEN_INTEGER && next.kind <= TOKEN_STRING) || next.kind == TOKEN_PARAMETER ||
           next.kind == TOKEN_OPEN;
}

/* Cuts the unit off the end of '3 days'. NULL if there is none. */
static const char *split_unit(span *text)
{
    size_t end = text->length;
    while (end && text->data[end - 1] == ' ')
        end--;
    size_t start = end;
    while (start && !strchr(" 0123456789", text->data[start - 1]))
        start--;
    const char *unit = find_unit((span){text->data + start, end - start});
    if (unit)
        text->length = start;
    return unit;
}

/* A count that is written out: 3, -3, '3' or '3 days'. */
static cube_status read_written_count(sql_parser *parser, ast **count, const char **unit)
{
    uint32_t start = parser->token.start;
    bool negative = parser_accept(parser, TOKEN_MINUS);
    span text = parser_text(parser, parser->token);
    if (parser_at(parser, TOKEN_STRING)) {
        text = string_contents(parser);
        *unit = split_unit(&text);
    }
    cube_value value = {0};
    if (!value_parse(text, type_of(CUBE_INT), &value))
        return FAIL_HERE(parser, "an interval is a whole number of one unit, from second to year, such as "
                                 "INTERVAL 3 DAY; for several units, add intervals one after another");
    value.integer = negative ? -value.integer : value.integer;
    parser_advance(parser);
    return parser_make_literal(parser, start, value, 0, count);
}

static cube_status read_unit(sql_parser *parser, const char **unit)
{
    const char *written = find_unit(parser_text(parser, parser->token));
    if (written && *unit)
        return FAIL_HERE(parser, "the interval has a unit already; if this is an alias, put AS before it");
    if (!written && !*unit)
        return FAIL_EXPECTING(parser, "YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND");
    if (written) {
        *unit = written;
        parser_advance(parser);
    }
    return parser_at_word(parser, "to") ? REFUSE(parser, "INTERVAL ... TO") : CUBE_OK;
}

cube_status parser_read_interval(sql_parser *parser, ast **interval)
{
    uint32_t start = parser->token.start;
    parser_advance(parser);
    ast *count;
    const char *unit = NULL;
    if (parser_at(parser, TOKEN_OPEN) || parser_at(parser, TOKEN_PARAMETER))
        TRY(parser_read_primary(parser, &count));
    else
        TRY(read_written_count(parser, &count, &unit));
    TRY(read_unit(parser, &unit));
    TRY(parser_make_node(parser, AST_INTERVAL, start, interval));
    (*interval)->name = unit;
    return parser_add_argument(parser, *interval, count);
}
