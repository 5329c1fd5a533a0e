/* Statements, and the queries that are made of other queries: WITH, UNION and its kin, and VALUES. */
#include "base/name.h"
#include "sql/syntax.h"

static cube_status make_query(sql_parser *parser, ast_form form, uint32_t start, ast_select **query)
{
    TRY(parser_count_nodes(parser, 1));
    ALLOCATE(*query, parser->arena, 1);
    **query = (ast_select){.form = form, .start = start};
    return CUBE_OK;
}

cube_status parser_nest_query(sql_parser *parser, const ast_select *query)
{
    if (query->depth >= MAX_SQL_DEPTH)
        return FAIL_AT(parser, query->start,
                       "the query is more than %d levels deep, where each table counts as one",
                       MAX_SQL_DEPTH);
    parser->deepest = MAX(parser->deepest, query->depth + 1);
    return CUBE_OK;
}

static cube_status add_operand(sql_parser *parser, ast_select *whole, ast_select *operand)
{
    TRY(parser_nest_query(parser, operand));
    whole->depth = MAX(whole->depth, operand->depth + 1);
    APPEND(whole->operands, whole->operand_count, parser->arena, operand);
    return CUBE_OK;
}

static cube_status select_all_from(sql_parser *parser, ast_table *table, ast_select **select)
{
    ast *star;
    TRY(parser_make_node(parser, AST_STAR, table->start, &star));
    TRY(make_query(parser, FORM_SELECT, table->start, select));
    APPEND((*select)->items, (*select)->item_count, parser->arena, (ast_item){star, NULL});
    (*select)->from = table;
    (*select)->table_count = 1;
    return CUBE_OK;
}

static bool at_values(const sql_parser *parser)
{
    return parser_at_word(parser, "values") && parser_peek(parser).kind == TOKEN_OPEN;
}

bool parser_at_query(const sql_parser *parser)
{
    return parser_at(parser, TOKEN_SELECT) || parser_at(parser, TOKEN_WITH) || at_values(parser);
}

static bool at_ending(const sql_parser *parser)
{
    return parser_at(parser, TOKEN_ORDER) || parser_at(parser, TOKEN_LIMIT) ||
           parser_at(parser, TOKEN_OFFSET) || parser_at(parser, TOKEN_FETCH);
}

static cube_status read_values(sql_parser *parser, ast_select **values)
{
    TRY(make_query(parser, FORM_VALUES, parser->token.start, values));
    parser_advance(parser);
    do {
        ast *row;
        TRY(parser_make_node(parser, AST_ROW, parser->token.start, &row));
        TRY(parser_expect(parser, TOKEN_OPEN, "\"(\""));
        do
            TRY(parser_read_argument(parser, row));
        while (parser_accept(parser, TOKEN_COMMA));
        TRY(parser_close_node(parser, row, TOKEN_CLOSE, "\",\" or \")\""));
        if ((*values)->row_count && row->argument_count != (*values)->rows[0]->argument_count)
            return FAIL_AT(parser, row->start, "each row of VALUES must have as many values as the first");
        APPEND((*values)->rows, (*values)->row_count, parser->arena, row);
        (*values)->depth = MAX((*values)->depth, row->depth);
    } while (parser_accept(parser, TOKEN_COMMA));
    return CUBE_OK;
}

static void explain_statement(sql_parser *parser)
{
    static const char *const statements[] = {
        "ALTER",  "ANALYZE", "ATTACH", "BEGIN",    "CALL", "COMMIT",   "COPY",   "CREATE", "DELETE", "DROP",
        "INSERT", "MERGE",   "PRAGMA", "ROLLBACK", "SET",  "TRUNCATE", "UPDATE", "USE",    "VACUUM", NULL};
    const char *statement = parser_next_word_among(parser, statements);
    if (statement)
        (void)FAIL_HERE(parser, "%s is not supported yet; a query starts with SELECT", statement);
    else if (parser_at(parser, TOKEN_FROM))
        (void)REFUSE(parser, "FROM before SELECT");
    else
        parser_explain_token(parser, "SELECT");
}

static cube_status read_operand(sql_parser *parser, ast_select **query)
{
    if (parser_at(parser, TOKEN_OPEN))
        return parser_read_enclosed_query(parser, query);
    if (at_values(parser))
        return read_values(parser, query);
    if (!parser_at(parser, TOKEN_SELECT)) {
        explain_statement(parser);
        return CUBE_ERROR_QUERY;
    }
    uint32_t deepest = parser->deepest;
    parser->deepest = 1;
    TRY(make_query(parser, FORM_SELECT, parser->token.start, query));
    parser_advance(parser);
    TRY(parser_read_clauses(parser, *query));
    (*query)->depth = parser->deepest + (uint32_t)(*query)->table_count;
    parser->deepest = deepest;
    return CUBE_OK;
}

/* Takes the operator, and makes `*left` a query to which the right operand can be added. */
static cube_status read_set_operator(sql_parser *parser, ast_select **left)
{
    ast_form form = parser_at(parser, TOKEN_UNION)    ? FORM_UNION
                    : parser_at(parser, TOKEN_EXCEPT) ? FORM_EXCEPT
                                                      : FORM_INTERSECT;
    uint32_t start = parser->token.start;
    parser_advance(parser);
    bool distinct = !parser_accept(parser, TOKEN_ALL);
    if (distinct)
        (void)parser_accept(parser, TOKEN_DISTINCT);
    if (parser_at_word(parser, "by") || parser_at_word(parser, "corresponding"))
        return REFUSE(parser, "matching columns by name");
    if (form == FORM_UNION && (*left)->form == FORM_UNION && (*left)->distinct == distinct)
        return CUBE_OK;
    ast_select *first = *left;
    TRY(make_query(parser, form, start, left));
    (*left)->distinct = distinct;
    return add_operand(parser, *left, first);
}

static cube_status read_intersections(sql_parser *parser, ast_select **query)
{
    while (parser_at(parser, TOKEN_INTERSECT)) {
        ast_select *right;
        TRY(read_set_operator(parser, query));
        TRY(read_operand(parser, &right));
        TRY(add_operand(parser, *query, right));
    }
    return CUBE_OK;
}

/* Only a SELECT has ORDER BY and LIMIT, so any other query gets one around it. */
static cube_status read_ending(sql_parser *parser, ast_select **query)
{
    ast_select *inner = *query;
    uint32_t deepest = parser->deepest;
    parser->deepest = 1;
    if (inner->form != FORM_SELECT || inner->order_count || inner->offset ||
        (inner->limit && !(inner->has_top && parser_at(parser, TOKEN_ORDER)))) {
        ast_table *table;
        TRY(parser_make_derived(parser, inner->start, inner, &table));
        TRY(select_all_from(parser, table, query));
    }
    TRY(parser_read_ending(parser, *query));
    (*query)->depth = MAX((*query)->depth, parser->deepest + (uint32_t)(*query)->table_count);
    parser->deepest = deepest;
    return CUBE_OK;
}

cube_status parser_finish_query(sql_parser *parser, ast_select **query)
{
    TRY(read_intersections(parser, query));
    while (parser_at(parser, TOKEN_UNION) || parser_at(parser, TOKEN_EXCEPT)) {
        ast_select *right;
        TRY(read_set_operator(parser, query));
        TRY(read_operand(parser, &right));
        TRY(read_intersections(parser, &right));
        TRY(add_operand(parser, *query, right));
    }
    return at_ending(parser) ? read_ending(parser, query) : CUBE_OK;
}

/* `outer` is the last name of the WITH clauses around this one. */
static cube_status read_common(sql_parser *parser, const ast_common *outer)
{
    ast_common *common;
    ALLOCATE(common, parser->arena, 1);
    *common = (ast_common){.number = parser->common_count++, .previous = parser->commons};
    uint32_t start = parser->token.start;
    if (parser->common_count > MAX_COMMON_TABLES)
        return FAIL_HERE(parser, "the query passes the limit of %d names in WITH", MAX_COMMON_TABLES);
    TRY(parser_take_name(parser, "a name for the query", &common->name));
    for (const ast_common *each = parser->commons; each != outer; each = each->previous)
        if (name_equal(each->name, common->name))
            return FAIL_AT(parser, start, "WITH has two queries called \"%s\"", common->name);
    if (parser_at(parser, TOKEN_OPEN))
        TRY(parser_read_names(parser, &common->columns));
    TRY(parser_expect(parser, TOKEN_AS, "AS"));
    if (parser_accept(parser, TOKEN_NOT) || parser_at_word(parser, "materialized"))
        TRY(parser_expect_word(parser, "MATERIALIZED"));
    size_t nodes_before = parser->node_count;
    TRY(parser_read_enclosed_query(parser, &common->query));
    common->node_count = parser->node_count - nodes_before;
    parser->commons = common;
    return CUBE_OK;
}

cube_status parser_read_query(sql_parser *parser, ast_select **query)
{
    const ast_common *outer = parser->commons;
    TRY(parser_descend(parser));
    if (parser_accept(parser, TOKEN_WITH)) {
        if (parser_at_word(parser, "recursive") && parser_peek(parser).kind != TOKEN_AS)
            return REFUSE(parser, "WITH RECURSIVE");
        do
            TRY(read_common(parser, outer));
        while (parser_accept(parser, TOKEN_COMMA));
    }
    TRY(read_operand(parser, query));
    TRY(parser_finish_query(parser, query));
    parser->commons = outer;
    parser->nesting--;
    return CUBE_OK;
}

cube_status parser_read_enclosed_query(sql_parser *parser, ast_select **query)
{
    TRY(parser_expect(parser, TOKEN_OPEN, "a query in parentheses"));
    TRY(parser_read_query(parser, query));
    (*query)->has_top = false;
    return parser_expect(parser, TOKEN_CLOSE, "the next clause or \")\"");
}

static cube_status read_describe(sql_parser *parser, uint32_t start, ast_select **statement)
{
    ast_select *described;
    if (parser_at_query(parser) || parser_at(parser, TOKEN_OPEN)) {
        TRY(parser_read_query(parser, &described));
    } else {
        ast_table *table;
        if (parser_at_word(parser, "table") && parser_peek(parser).kind >= TOKEN_QUOTED_NAME &&
            !token_is_operator(parser_peek(parser).kind))
            parser_advance(parser);
        TRY(parser_read_table_name(parser, &table));
        TRY(select_all_from(parser, table, &described));
        parser->reads_every_column = true;
    }
    TRY(make_query(parser, FORM_DESCRIBE, start, statement));
    return add_operand(parser, *statement, described);
}

static cube_status read_statement(sql_parser *parser, ast_select **statement)
{
    uint32_t start = parser->token.start;
    if (parser_accept_word(parser, "describe") || parser_accept(parser, TOKEN_DESC))
        return read_describe(parser, start, statement);
    if (!parser_accept_word(parser, "show"))
        return parser_read_query(parser, statement);
    if (!parser_accept_word(parser, "tables"))
        return REFUSE(parser, "SHOW, other than SHOW TABLES,");
    return make_query(parser, FORM_SHOW_TABLES, start, statement);
}

static cube_status expect_end(sql_parser *parser)
{
    if (parser_at(parser, TOKEN_USING) && parser_is_word(parser, parser_peek(parser), "sample"))
        return REFUSE(parser, "USING SAMPLE");
    if (parser_at(parser, TOKEN_FOR))
        return REFUSE(parser, "FOR UPDATE and its kin");
    bool ended = false;
    while (parser_accept(parser, TOKEN_SEMICOLON))
        ended = true;
    if (ended && !parser_at(parser, TOKEN_EOF) && !parser_at(parser, TOKEN_INVALID))
        return FAIL_HERE(parser, "several statements at once are not supported; run them one at a time");
    return parser_expect(parser, TOKEN_EOF, "the next clause or the end of the query");
}

cube_status sql_parse_select(const char *sql, arena *arena, ast_select **select, cube_error *error)
{
    sql_parser parser;
    TRY(parser_start(&parser, sql, arena, error));
    parser.takes_parameters = true;
    bool explain = parser_accept_word(&parser, "explain");
    if (explain && parser_at_word(&parser, "plan") && parser_peek(&parser).kind == TOKEN_FOR) {
        parser_advance(&parser);
        parser_advance(&parser);
    }
    TRY(read_statement(&parser, select));
    (*select)->sql = sql;
    (*select)->explain = explain;
    (*select)->parameter_count = parser.parameter_count;
    (*select)->common_count = parser.common_count;
    (*select)->last_column = parser.last_column;
    (*select)->reads_every_column = parser.reads_every_column;
    return expect_end(&parser);
}
