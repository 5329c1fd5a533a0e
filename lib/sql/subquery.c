/* Queries that stand in expressions. */
#include "sql/syntax.h"

static cube_status set_query(sql_parser *parser, ast *node, ast_select *query)
{
    node->query = query;
    TRY(parser_nest_query(parser, query));
    return parser_nest(parser, node, &(ast){.depth = query->depth});
}

cube_status parser_read_scalar_query(sql_parser *parser, uint32_t start, ast **subquery)
{
    ast_select *query;
    TRY(parser_read_query(parser, &query));
    TRY(parser_make_node(parser, AST_SUBQUERY, start, subquery));
    return set_query(parser, *subquery, query);
}

/* What began as a value may be the first operand in ((SELECT ...) UNION ...). */
cube_status parser_finish_scalar_query(sql_parser *parser, ast *subquery)
{
    TRY(parser_finish_query(parser, &subquery->query));
    return set_query(parser, subquery, subquery->query);
}

cube_status parser_read_exists(sql_parser *parser, uint32_t start, ast **exists)
{
    ast_select *query;
    TRY(parser_read_enclosed_query(parser, &query));
    TRY(parser_make_node(parser, AST_EXISTS, start, exists));
    return set_query(parser, *exists, query);
}

cube_status parser_make_any(sql_parser *parser, const char *comparison, uint32_t start, ast_select *query,
                            ast **left)
{
    TRY(parser_make_call(parser, comparison, start, *left, left));
    (*left)->kind = AST_ANY;
    return set_query(parser, *left, query);
}

bool parser_at_quantifier(const sql_parser *parser)
{
    return parser_at(parser, TOKEN_ANY) || parser_at(parser, TOKEN_ALL);
}

cube_status parser_read_quantified(sql_parser *parser, const char *comparison, uint32_t start, ast **left)
{
    static const char *const opposites[][2] = {{"=", "<>"}, {"<>", "="}, {"<", ">="},
                                               {">=", "<"}, {">", "<="}, {"<=", ">"}};
    bool is_all = parser_at(parser, TOKEN_ALL);
    ast_select *query;
    parser_advance(parser);
    TRY(parser_read_enclosed_query(parser, &query));
    if (!is_all)
        return parser_make_any(parser, comparison, start, query, left);
    size_t own = 0;
    while (own + 1 < COUNT_OF(opposites) && strcmp(opposites[own][0], comparison) != 0)
        own++;
    TRY(parser_make_any(parser, opposites[own][1], start, query, left));
    return parser_make_call(parser, "not", start, *left, left);
}
