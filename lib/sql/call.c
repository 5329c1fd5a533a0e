/* Calls: their arguments, the functions that have words between those, and what may follow them. */
#include "base/name.h"
#include "sql/syntax.h"

#include <string.h>

static cube_status make_text(sql_parser *parser, uint32_t start, const char *text, ast **literal)
{
    cube_value value = {.type = CUBE_TEXT, .text = text, .length = strlen(text)};
    return parser_make_literal(parser, start, value, 0, literal);
}

static cube_status take_in_lower_case(sql_parser *parser, const char **lower)
{
    char *text;
    size_t length;
    TRY(parser_take_text(parser, &text, &length));
    for (char *letter = text; *letter; letter++)
        *letter = ascii_lower(*letter);
    *lower = text;
    return CUBE_OK;
}

/* Makes the last argument the first, where there are two. */
static void swap_arguments(ast *call)
{
    ast *first = call->arguments[0];
    call->arguments[0] = call->arguments[1];
    call->arguments[1] = first;
}

static cube_status read_more_arguments(sql_parser *parser, ast *call)
{
    while (parser_accept(parser, TOKEN_COMMA))
        TRY(parser_read_argument(parser, call));
    if (parser_at(parser, TOKEN_ORDER))
        return REFUSE(parser, "ORDER BY inside a call");
    if (parser_at(parser, TOKEN_FROM))
        return REFUSE(parser, "FROM between a call's arguments");
    return CUBE_OK;
}

static cube_status read_arguments(sql_parser *parser, ast *call)
{
    if (parser_at(parser, TOKEN_CLOSE))
        return CUBE_OK;
    call->distinct = parser_accept(parser, TOKEN_DISTINCT);
    if (!call->distinct)
        (void)parser_accept(parser, TOKEN_ALL);
    TRY(parser_read_argument(parser, call));
    return read_more_arguments(parser, call);
}

/* A row counts even if it holds NULLs. The TRUE before its values is what FILTER makes NULL. */
static cube_status read_count(sql_parser *parser, ast *call)
{
    if (parser_accept(parser, TOKEN_STAR))
        return CUBE_OK;
    TRY(read_arguments(parser, call));
    if (call->distinct && call->argument_count == 1 && call->arguments[0]->kind == AST_ROW) {
        const ast *row = call->arguments[0];
        call->name = "count rows";
        TRY(parser_make_literal(parser, row->start, (cube_value){.type = CUBE_BOOL, .integer = 1}, 0,
                                call->arguments));
        for (size_t i = 0; i < row->argument_count; i++)
            TRY(parser_add_argument(parser, call, row->arguments[i]));
    }
    return CUBE_OK;
}

static cube_status read_unit(sql_parser *parser, ast *call)
{
    static const char prefix[] = "sql_tsi_";
    uint32_t start = parser->token.start;
    if (!parser_at(parser, TOKEN_WORD) && !parser_at(parser, TOKEN_STRING))
        return FAIL_EXPECTING(parser, "a part of a date, such as YEAR");
    const char *name;
    ast *unit;
    TRY(take_in_lower_case(parser, &name));
    if (strncmp(name, prefix, sizeof prefix - 1) == 0)
        name += sizeof prefix - 1;
    TRY(make_text(parser, start, name, &unit));
    return parser_add_argument(parser, call, unit);
}

static cube_status read_extract(sql_parser *parser, ast *call)
{
    call->name = "date_part";
    TRY(read_unit(parser, call));
    TRY(parser_expect(parser, TOKEN_FROM, "FROM"));
    return parser_read_argument(parser, call);
}

/* The first of three arguments is a unit, even if a column has its name. */
static cube_status read_with_unit(sql_parser *parser, ast *call)
{
    sql_parser before = *parser;
    TRY(read_arguments(parser, call));
    if (call->argument_count != 3 || call->arguments[0]->kind != AST_COLUMN || call->arguments[0]->table ||
        !parser_at(&before, TOKEN_WORD))
        return CUBE_OK;
    TRY(read_unit(&before, call));
    call->arguments[0] = call->arguments[--call->argument_count];
    return CUBE_OK;
}

static cube_status read_date_shift(sql_parser *parser, ast *call)
{
    TRY(read_with_unit(parser, call));
    if (call->argument_count == 2 && call->arguments[1]->kind == AST_INTERVAL)
        call->name = strcmp(call->name, "date_sub") == 0 ? "-" : "+";
    return CUBE_OK;
}

static cube_status read_rounding(sql_parser *parser, ast *call)
{
    TRY(read_arguments(parser, call));
    if (call->argument_count != 1 || !parser_accept_word(parser, "to"))
        return CUBE_OK;
    call->name = strcmp(call->name, "floor") == 0 ? "date_trunc" : "date_ceil";
    TRY(read_unit(parser, call));
    swap_arguments(call);
    return CUBE_OK;
}

static cube_status read_position(sql_parser *parser, ast *call)
{
    call->name = "strpos";
    TRY(parser_read_argument_before_in(parser, call));
    if (!parser_accept(parser, TOKEN_COMMA))
        TRY(parser_expect(parser, TOKEN_IN, "IN"));
    TRY(parser_read_argument(parser, call));
    swap_arguments(call);
    return CUBE_OK;
}

/* [FROM start] [FOR count] */
static cube_status read_stretch(sql_parser *parser, ast *call)
{
    if (parser_accept(parser, TOKEN_FROM)) {
        TRY(parser_read_argument(parser, call));
    } else if (parser_at(parser, TOKEN_FOR)) {
        ast *one;
        TRY(parser_make_integer(parser, parser->token.start, 1, &one));
        TRY(parser_add_argument(parser, call, one));
    } else {
        return read_more_arguments(parser, call);
    }
    return parser_accept(parser, TOKEN_FOR) ? parser_read_argument(parser, call) : CUBE_OK;
}

static cube_status read_substring(sql_parser *parser, ast *call)
{
    TRY(parser_read_argument(parser, call));
    return read_stretch(parser, call);
}

static cube_status read_overlay(sql_parser *parser, ast *call)
{
    TRY(parser_read_argument(parser, call));
    if (parser_accept_word(parser, "placing"))
        TRY(parser_read_argument(parser, call));
    return read_stretch(parser, call);
}

static cube_status read_trim(sql_parser *parser, ast *call)
{
    static const char *const sides[][2] = {{"leading", "ltrim"}, {"trailing", "rtrim"}, {"both", "trim"}};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        if (parser_at_word(parser, sides[i][0]) && !token_is_operator(parser_peek(parser).kind)) {
            call->name = sides[i][1];
            parser_advance(parser);
            break;
        }
    }
    (void)parser_accept(parser, TOKEN_FROM);
    TRY(parser_read_argument(parser, call));
    if (!parser_accept(parser, TOKEN_FROM))
        return read_more_arguments(parser, call);
    TRY(parser_read_argument(parser, call));
    swap_arguments(call);
    return CUBE_OK;
}

/* ODBC's convert(x, SQL_TYPE). */
static cube_status read_convert(sql_parser *parser, ast *call)
{
    static const char *const others[][2] = {{"SQL_BIT", "bool"},
                                            {"SQL_WCHAR", "text"},
                                            {"SQL_WVARCHAR", "text"},
                                            {"SQL_LONGVARCHAR", "text"},
                                            {"SQL_WLONGVARCHAR", "text"},
                                            {"SQL_TYPE_DATE", "date"},
                                            {"SQL_TYPE_TIMESTAMP", "timestamp"}};
    TRY(parser_read_argument(parser, call));
    TRY(parser_expect(parser, TOKEN_COMMA, "\",\""));
    call->kind = AST_CAST;
    call->name = NULL;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (parser_accept_word(parser, others[i][0]))
            return type_parse((span){others[i][1], strlen(others[i][1])}, CUBE_ERROR_QUERY, &call->type,
                              parser->error);
    span name = parser_text(parser, parser->token);
    if (name.length > strlen("sql_") && span_is_word((span){name.data, strlen("sql_")}, "sql_"))
        parser->token.start += (uint32_t)strlen("sql_");
    return parser_read_type(parser, call);
}

static cube_status read_try_cast(sql_parser *parser, ast *call)
{
    call->kind = AST_CAST;
    TRY(parser_read_argument(parser, call));
    TRY(parser_expect(parser, TOKEN_AS, "AS"));
    return parser_read_type(parser, call);
}

static cube_status read_joined_order(sql_parser *parser, ast *call)
{
    uint32_t start = parser->taken_end;
    ast_order *orders = NULL;
    size_t count = 0;
    ast *made;
    TRY(parser_expect_word(parser, "BY"));
    TRY(parser_read_orders(parser, &orders, &count));
    if (count > 1)
        return FAIL_AT(parser, start, "ORDER BY with several keys inside a call is not supported yet");
    if (call->argument_count == 1) {
        TRY(make_text(parser, start, ",", &made));
        TRY(parser_add_argument(parser, call, made));
    }
    TRY(parser_add_argument(parser, call, orders->expression));
    TRY(parser_make_integer(
        parser, start,
        (orders->descending ? AST_DESCENDING : 0) | (orders->nulls_first ? AST_NULLS_FIRST : 0), &made));
    return parser_add_argument(parser, call, made);
}

static cube_status read_joined(sql_parser *parser, ast *call)
{
    call->name = "string_agg";
    call->distinct = parser_accept(parser, TOKEN_DISTINCT);
    TRY(parser_read_argument(parser, call));
    if (parser_accept(parser, TOKEN_COMMA))
        TRY(parser_read_argument(parser, call));
    return parser_accept(parser, TOKEN_ORDER) ? read_joined_order(parser, call) : CUBE_OK;
}

/* The only operator in ast.h whose name is an ordinary word. */
static cube_status refuse_negate(sql_parser *parser, ast *call)
{
    return FAIL_AT(parser, call->start, "there is no function \"negate\"; write a minus sign");
}

static const struct {
    const char *name;
    cube_status (*read)(sql_parser *parser, ast *call);
} special_forms[] = {
    {"ceil", read_rounding},       {"ceiling", read_rounding},       {"convert", read_convert},
    {"count", read_count},         {"date_add", read_date_shift},    {"date_diff", read_with_unit},
    {"date_sub", read_date_shift}, {"dateadd", read_with_unit},      {"datediff", read_with_unit},
    {"extract", read_extract},     {"floor", read_rounding},         {"negate", refuse_negate},
    {"overlay", read_overlay},     {"position", read_position},      {"substr", read_substring},
    {"substring", read_substring}, {"timestampadd", read_with_unit}, {"timestampdiff", read_with_unit},
    {"trim", read_trim},           {"try_cast", read_try_cast},      {"string_agg", read_joined},
    {"group_concat", read_joined}, {"listagg", read_joined},
};

static cube_status read_contents(sql_parser *parser, ast *call)
{
    for (size_t i = 0; i < COUNT_OF(special_forms); i++)
        if (special_forms[i].name[0] == call->name[0] && strcmp(special_forms[i].name, call->name) == 0)
            return special_forms[i].read(parser, call);
    return read_arguments(parser, call);
}

/* percentile_cont(p) WITHIN GROUP (ORDER BY x) is quantile_cont(x, p). */
static cube_status read_within_group(sql_parser *parser, ast *call)
{
    bool is_continuous = strcmp(call->name, "percentile_cont") == 0;
    bool is_mode = strcmp(call->name, "mode") == 0 && call->argument_count == 0;
    if (!is_mode &&
        ((!is_continuous && strcmp(call->name, "percentile_disc") != 0) || call->argument_count != 1))
        return REFUSE(parser,
                      "WITHIN GROUP, except after percentile_cont(p), percentile_disc(p) and mode(),");
    call->name = is_mode ? call->name : is_continuous ? "quantile_cont" : "quantile_disc";
    parser_advance(parser);
    parser_advance(parser);
    TRY(parser_expect(parser, TOKEN_OPEN, "\"(\""));
    TRY(parser_expect(parser, TOKEN_ORDER, "ORDER BY"));
    TRY(parser_expect_word(parser, "BY"));
    TRY(parser_read_argument(parser, call));
    if (!is_mode)
        swap_arguments(call);
    if (!is_mode && parser_accept(parser, TOKEN_DESC)) {
        ast *from_end;
        TRY(parser_make_call(parser, "negate", call->start, call->arguments[--call->argument_count],
                             &from_end));
        TRY(parser_add_argument(parser, call, from_end));
    } else {
        (void)parser_accept(parser, TOKEN_ASC);
    }
    return parser_close_node(parser, call, TOKEN_CLOSE, "\")\"");
}

static cube_status read_filter(sql_parser *parser, ast *call)
{
    parser_advance(parser);
    parser_advance(parser);
    (void)parser_accept(parser, TOKEN_WHERE);
    TRY(parser_read_expression(parser, &call->filter));
    TRY(parser_nest(parser, call, call->filter));
    return parser_close_node(parser, call, TOKEN_CLOSE, "\")\"");
}

static void read_null_treatment(sql_parser *parser, ast *call)
{
    bool ignores = parser_at_word(parser, "ignore");
    if ((ignores || parser_at_word(parser, "respect")) &&
        parser_is_word(parser, parser_peek(parser), "nulls")) {
        call->ignores_nulls = ignores;
        parser_advance(parser);
        parser_advance(parser);
    }
}

/* These words are not reserved, and must not pass for the call's alias. */
static cube_status read_suffixes(sql_parser *parser, ast *call)
{
    if (!parser_at(parser, TOKEN_WORD) || call->kind != AST_CALL)
        return CUBE_OK;
    if (parser_at_word(parser, "within") && parser_peek(parser).kind == TOKEN_GROUP)
        TRY(read_within_group(parser, call));
    if (parser_at_word(parser, "filter") && parser_peek(parser).kind == TOKEN_OPEN)
        TRY(read_filter(parser, call));
    read_null_treatment(parser, call);
    return parser_accept_word(parser, "over") ? parser_read_over(parser, call) : CUBE_OK;
}

cube_status parser_read_call(sql_parser *parser, ast **call)
{
    uint32_t start = parser->token.start;
    const char *name;
    TRY(take_in_lower_case(parser, &name));
    if (strcmp(name, "exists") == 0)
        return parser_read_exists(parser, start, call);
    parser_advance(parser);
    TRY(parser_make_call(parser, name, start, NULL, call));
    TRY(read_contents(parser, *call));
    read_null_treatment(parser, *call);
    TRY(parser_close_node(parser, *call, TOKEN_CLOSE, "\")\""));
    TRY(read_suffixes(parser, *call));
    if ((*call)->window && ast_is_call(*call, "string_agg"))
        return FAIL_AT(parser, start, "string_agg with OVER is not supported yet");
    if ((*call)->ignores_nulls && !(*call)->window)
        return FAIL_AT(parser, start, "IGNORE NULLS needs OVER");
    return CUBE_OK;
}
