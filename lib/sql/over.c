/* Windows: what follows OVER, and the WINDOW clause. */
#include "sql/syntax.h"

static bool at_frame(const sql_parser *parser)
{
    return parser_at_word(parser, "rows") || parser_at_word(parser, "range") ||
           parser_at_word(parser, "groups");
}

static cube_status read_edge(sql_parser *parser, ast_edge *edge)
{
    if (parser_accept_word(parser, "current")) {
        edge->direction = 0;
        return parser_expect_word(parser, "ROW");
    }
    if (!parser_accept_word(parser, "unbounded"))
        TRY(parser_read_expression(parser, &edge->offset));
    edge->direction = parser_accept_word(parser, "preceding") ? -1 : 1;
    if (edge->direction > 0 && !parser_accept_word(parser, "following"))
        return FAIL_EXPECTING(parser, "PRECEDING or FOLLOWING");
    return CUBE_OK;
}

static cube_status read_frame(sql_parser *parser, ast_window *window)
{
    window->frame = parser_at_word(parser, "rows")    ? AST_FRAME_ROWS
                    : parser_at_word(parser, "range") ? AST_FRAME_RANGE
                                                      : AST_FRAME_GROUPS;
    parser_advance(parser);
    bool has_end = parser_accept(parser, TOKEN_BETWEEN);
    TRY(read_edge(parser, &window->edges[0]));
    if (has_end) {
        TRY(parser_expect(parser, TOKEN_AND, "AND"));
        TRY(read_edge(parser, &window->edges[1]));
    }
    return parser_at_word(parser, "exclude") ? REFUSE(parser, "EXCLUDE in a window's frame") : CUBE_OK;
}

static cube_status read_window(sql_parser *parser, ast_window *window)
{
    TRY(parser_expect(parser, TOKEN_OPEN, "\"(\""));
    if (parser_at_name(parser) && !parser_at_word(parser, "partition") && !at_frame(parser))
        TRY(parser_take_name(parser, "a window's name", &window->base));
    if (parser_accept_word(parser, "partition")) {
        TRY(parser_expect_word(parser, "BY"));
        TRY(parser_make_node(parser, AST_ROW, parser->token.start, &window->partition));
        do
            TRY(parser_read_argument(parser, window->partition));
        while (parser_accept(parser, TOKEN_COMMA));
    }
    if (parser_accept(parser, TOKEN_ORDER)) {
        TRY(parser_expect_word(parser, "BY"));
        TRY(parser_read_orders(parser, &window->orders, &window->order_count));
    }
    if (at_frame(parser))
        TRY(read_frame(parser, window));
    return parser_expect(parser, TOKEN_CLOSE, "\")\"");
}

cube_status parser_read_over(sql_parser *parser, ast *call)
{
    ALLOCATE_ZEROED(call->window, parser->arena, 1);
    uint32_t deepest = parser->deepest;
    parser->deepest = 1;
    TRY(parser_at_name(parser) ? parser_take_name(parser, "a window's name", &call->window->base)
                               : read_window(parser, call->window));
    TRY(parser_nest(parser, call, &(ast){.depth = parser->deepest}));
    parser->deepest = MAX(parser->deepest, deepest);
    return CUBE_OK;
}

cube_status parser_read_named_windows(sql_parser *parser, ast_select *select)
{
    do {
        ast_window window = {0};
        if (select->window_count == MAX_NAMED_WINDOWS)
            return FAIL_HERE(parser, "WINDOW passes the limit of %d names", MAX_NAMED_WINDOWS);
        TRY(parser_take_name(parser, "a window's name", &window.name));
        TRY(parser_expect(parser, TOKEN_AS, "AS"));
        TRY(read_window(parser, &window));
        APPEND(select->windows, select->window_count, parser->arena, window);
    } while (parser_accept(parser, TOKEN_COMMA));
    return CUBE_OK;
}
