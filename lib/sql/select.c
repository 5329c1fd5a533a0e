/* A SELECT statement and its clauses. */
#include "sql/syntax.h"

/* The one of `words`, a list that ends in NULL, that comes next. */
static const char *next_word_among(const sql_parser *parser, const char *const *words)
{
    while (*words && !parser_at_word(parser, *words))
        words++;
    return *words;
}

/* Takes a comma, and tells whether the list goes on: as in DuckDB, a comma may also end it. */
static bool continues_list(sql_parser *parser)
{
    if (!parser_accept(parser, TOKEN_COMMA))
        return false;
    switch (parser->token.kind) {
    case TOKEN_HAVING:
    case TOKEN_ORDER:
    case TOKEN_LIMIT:
        return parser_at_reserved_name(parser);
    case TOKEN_FROM:
    case TOKEN_SEMICOLON:
    case TOKEN_EOF:
        return false;
    default:
        return true;
    }
}

static cube_status read_item(sql_parser *parser, ast_item *item)
{
    static const char *const star_modifiers[] = {"EXCLUDE", "REPLACE", "RENAME", NULL};
    parser->item_start = parser->token.start;
    TRY(parser_read_expression(parser, &item->expression));
    if (item->expression->kind == AST_STAR) {
        const char *modifier = next_word_among(parser, star_modifiers);
        return modifier ? REFUSE(parser, modifier) : CUBE_OK;
    }
    if (parser_accept(parser, TOKEN_AS) || parser_at_name(parser))
        return parser_take_label(parser, "an alias", &item->alias);
    return CUBE_OK;
}

static cube_status read_items(sql_parser *parser, ast_select *select)
{
    select->distinct = parser_accept(parser, TOKEN_DISTINCT);
    if (!select->distinct)
        (void)parser_accept(parser, TOKEN_ALL);
    else if (parser_at(parser, TOKEN_ON))
        return REFUSE(parser, "DISTINCT ON");
    if (parser_at_word(parser, "top") && parser_peek(parser).kind == TOKEN_INTEGER)
        return FAIL_HERE(parser, "TOP is not supported yet; use LIMIT");
    do {
        ast_item item = {0};
        TRY(read_item(parser, &item));
        APPEND(select->items, select->item_count, parser->arena, item);
    } while (continues_list(parser));
    return CUBE_OK;
}

static cube_status refuse_derived_table(sql_parser *parser)
{
    if (parser_at(parser, TOKEN_STRING))
        return FAIL_HERE(parser,
                         "a file in FROM is not supported yet; pass it as a table, and use that name");
    bool opened = parser_accept(parser, TOKEN_OPEN);
    if (parser_at_word(parser, "values") && parser_peek(parser).kind == TOKEN_OPEN)
        return REFUSE(parser, "VALUES");
    return opened ? REFUSE(parser, "a subquery or a join in parentheses") : CUBE_OK;
}

static cube_status read_table(sql_parser *parser, ast_table *table)
{
    table->start = parser->token.start;
    TRY(refuse_derived_table(parser));
    TRY(parser_take_name(parser, "a table's name", &table->name));
    if (parser_accept(parser, TOKEN_DOT)) {
        table->cube = table->name;
        TRY(parser_take_label(parser, "a table's name", &table->name));
    }
    if (parser_accept(parser, TOKEN_AS) || parser_at_name(parser))
        TRY(parser_take_name(parser, "an alias", &table->alias));
    if (parser_at(parser, TOKEN_OPEN))
        return REFUSE(parser, table->alias ? "renaming a table's columns" : "a table function");
    return parser_count_nodes(parser, 1);
}

static cube_status read_join_condition(sql_parser *parser, ast_table *table)
{
    if (parser_accept(parser, TOKEN_ON))
        return parser_read_expression(parser, &table->on);
    TRY(parser_expect(parser, TOKEN_USING, "ON or USING"));
    TRY(parser_expect(parser, TOKEN_OPEN, "\"(\""));
    do {
        ast *column;
        TRY(parser_make_node(parser, AST_COLUMN, parser->token.start, &column));
        TRY(parser_take_name(parser, "a column's name", &column->name));
        column->end = parser->taken_end;
        APPEND(table->using, table->using_count, parser->arena, column);
    } while (parser_accept(parser, TOKEN_COMMA));
    return parser_expect(parser, TOKEN_CLOSE, "\",\" or \")\"");
}

/* Reads what stands between two tables, if another follows. */
static cube_status read_join(sql_parser *parser, bool *found, ast_join *join)
{
    *found = true;
    *join = AST_JOIN_CROSS;
    if (parser_accept(parser, TOKEN_COMMA))
        return CUBE_OK;
    if (parser_at(parser, TOKEN_RIGHT))
        return FAIL_HERE(parser, "RIGHT JOIN is not supported yet; swap the tables and use LEFT JOIN");
    if (parser_accept(parser, TOKEN_LEFT)) {
        *join = AST_JOIN_LEFT;
        (void)parser_accept(parser, TOKEN_OUTER);
    } else if (parser_accept(parser, TOKEN_INNER) || parser_at(parser, TOKEN_JOIN)) {
        *join = AST_JOIN_INNER;
    } else {
        *found = parser_accept(parser, TOKEN_CROSS);
    }
    return *found ? parser_expect(parser, TOKEN_JOIN, "JOIN") : CUBE_OK;
}

static cube_status read_tables(sql_parser *parser, ast_select *select)
{
    ast_join join = AST_JOIN_CROSS;
    for (bool found = true; found;) {
        ast_table table = {.join = join};
        TRY(read_table(parser, &table));
        if (join != AST_JOIN_CROSS)
            TRY(read_join_condition(parser, &table));
        APPEND(select->tables, select->table_count, parser->arena, table);
        TRY(read_join(parser, &found, &join));
    }
    return CUBE_OK;
}

static cube_status read_group(sql_parser *parser, ast_select *select)
{
    static const char *const lattices[] = {"ROLLUP", "CUBE", NULL};
    const char *lattice = next_word_among(parser, lattices);
    if (lattice && parser_peek(parser).kind == TOKEN_OPEN)
        return REFUSE(parser, lattice);
    if (parser_at_word(parser, "grouping") && parser_is_word(parser, parser_peek(parser), "sets"))
        return REFUSE(parser, "GROUPING SETS");
    if (parser_at(parser, TOKEN_OPEN) && parser_peek(parser).kind == TOKEN_CLOSE) {
        parser_advance(parser);
        parser_advance(parser);
        return CUBE_OK;
    }
    ast *group;
    TRY(parser_read_expression(parser, &group));
    APPEND(select->groups, select->group_count, parser->arena, group);
    return CUBE_OK;
}

static cube_status read_groups(sql_parser *parser, ast_select *select)
{
    TRY(parser_expect_word(parser, "BY"));
    select->group_by_all = parser_accept(parser, TOKEN_ALL);
    if (select->group_by_all)
        return CUBE_OK;
    do
        TRY(read_group(parser, select));
    while (continues_list(parser));
    select->group_by_nothing = select->group_count == 0;
    if (parser_at(parser, TOKEN_UNSUPPORTED) && parser_is_word(parser, parser_peek(parser), "rollup"))
        return REFUSE(parser, "WITH ROLLUP");
    return CUBE_OK;
}

static cube_status read_direction(sql_parser *parser, ast_order *order)
{
    if (!parser_accept(parser, TOKEN_ASC))
        order->descending = parser_accept(parser, TOKEN_DESC);
    if (!parser_accept_word(parser, "nulls"))
        return CUBE_OK;
    order->nulls_first = parser_accept_word(parser, "first");
    if (!order->nulls_first && !parser_accept_word(parser, "last"))
        return FAIL_EXPECTING(parser, "FIRST or LAST");
    return CUBE_OK;
}

static cube_status read_orders(sql_parser *parser, ast_select *select)
{
    TRY(parser_expect_word(parser, "BY"));
    select->order_by_all = parser_accept(parser, TOKEN_ALL);
    do {
        ast_order order = {0};
        if (!select->order_by_all)
            TRY(parser_read_expression(parser, &order.expression));
        TRY(read_direction(parser, &order));
        APPEND(select->orders, select->order_count, parser->arena, order);
    } while (!select->order_by_all && parser_accept(parser, TOKEN_COMMA));
    return CUBE_OK;
}

static bool accept_rows(sql_parser *parser)
{
    return parser_accept_word(parser, "rows") || parser_accept_word(parser, "row");
}

static cube_status read_fetch(sql_parser *parser, ast_select *select)
{
    if (!parser_accept_word(parser, "first") && !parser_accept_word(parser, "next"))
        return FAIL_EXPECTING(parser, "FIRST or NEXT");
    uint32_t start = parser->token.start;
    if (accept_rows(parser)) {
        TRY(parser_make_integer(parser, start, 1, &select->limit));
    } else {
        TRY(parser_read_expression(parser, &select->limit));
        if (!accept_rows(parser))
            return FAIL_EXPECTING(parser, "ROWS");
    }
    if (parser_is_word(parser, parser_peek(parser), "ties"))
        return REFUSE(parser, "WITH TIES");
    return parser_expect_word(parser, "ONLY");
}

static cube_status read_offset(sql_parser *parser, ast_select *select)
{
    if (select->offset || !parser_accept(parser, TOKEN_OFFSET))
        return CUBE_OK;
    TRY(parser_read_expression(parser, &select->offset));
    (void)accept_rows(parser);
    return CUBE_OK;
}

/* OFFSET may come before or after the limit. */
static cube_status read_limits(sql_parser *parser, ast_select *select)
{
    TRY(read_offset(parser, select));
    if (parser_accept(parser, TOKEN_FETCH))
        TRY(read_fetch(parser, select));
    else if (parser_accept(parser, TOKEN_LIMIT) && !parser_accept(parser, TOKEN_ALL))
        TRY(parser_read_expression(parser, &select->limit));
    if (select->limit && parser_at(parser, TOKEN_COMMA))
        return FAIL_HERE(parser, "LIMIT m, n is not supported yet; write LIMIT n OFFSET m");
    return read_offset(parser, select);
}

static cube_status read_clauses(sql_parser *parser, ast_select *select)
{
    TRY(read_items(parser, select));
    if (parser_accept(parser, TOKEN_FROM))
        TRY(read_tables(parser, select));
    if (parser_accept(parser, TOKEN_WHERE))
        TRY(parser_read_expression(parser, &select->where));
    if (parser_accept(parser, TOKEN_GROUP))
        TRY(read_groups(parser, select));
    if (parser_accept(parser, TOKEN_HAVING))
        TRY(parser_read_expression(parser, &select->having));
    if (parser_accept(parser, TOKEN_ORDER))
        TRY(read_orders(parser, select));
    return read_limits(parser, select);
}

static cube_status expect_select(sql_parser *parser)
{
    static const char *const statements[] = {"ALTER",  "ANALYZE", "ATTACH",   "BEGIN",    "CALL", "COMMIT",
                                             "COPY",   "CREATE",  "DELETE",   "DESCRIBE", "DROP", "INSERT",
                                             "MERGE",  "PRAGMA",  "ROLLBACK", "SET",      "SHOW", "TRUNCATE",
                                             "UPDATE", "USE",     "VACUUM",   "VALUES",   NULL};
    if (parser_accept(parser, TOKEN_SELECT))
        return CUBE_OK;
    const char *statement = next_word_among(parser, statements);
    if (statement)
        return FAIL_HERE(parser, "%s is not supported yet; a query starts with SELECT", statement);
    if (parser_at(parser, TOKEN_OPEN))
        return REFUSE(parser, "a query in parentheses");
    if (parser_at(parser, TOKEN_FROM))
        return REFUSE(parser, "FROM before SELECT");
    return FAIL_EXPECTING(parser, "SELECT");
}

static cube_status expect_end(sql_parser *parser)
{
    if (parser_at(parser, TOKEN_USING) && parser_is_word(parser, parser_peek(parser), "sample"))
        return REFUSE(parser, "USING SAMPLE");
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
    ALLOCATE(*select, arena, 1);
    **select = (ast_select){.sql = sql, .explain = parser_accept_word(&parser, "explain")};
    TRY(expect_select(&parser));
    TRY(read_clauses(&parser, *select));
    (*select)->parameter_count = parser.parameter_count;
    return expect_end(&parser);
}
