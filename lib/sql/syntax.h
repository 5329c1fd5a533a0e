/* What the parts of the parser share: the place in the text, ways to fail, and making nodes. */
#ifndef SQL_SYNTAX_H
#define SQL_SYNTAX_H

#include "column/scanner.h"
#include "sql/lexer.h"
#include "sql/parser.h"

typedef struct sql_parser {
    const char *sql;
    sql_token token;       /* the next one, not yet taken */
    uint32_t taken_end;    /* of the last one taken */
    uint32_t item_start;   /* of the current select item, where alone a star may stand */
    unsigned nesting;      /* of the parser's recursion */
    bool takes_parameters; /* false in a model */
    size_t parameter_count;
    size_t node_count;
    uint32_t deepest;          /* of the trees in the current SELECT */
    const ast_common *commons; /* the last name that WITH has put in scope */
    size_t common_count;
    const ast *last_column;
    bool reads_every_column;
    arena *arena;
    cube_error *error;
} sql_parser;

/* Checks the text's length and encoding, and reads its first token. */
cube_status parser_start(sql_parser *parser, const char *sql, arena *arena, cube_error *error);

static inline void parser_advance(sql_parser *parser)
{
    parser->taken_end = parser->token.end;
    lexer_read(parser->sql, parser->token.end, &parser->token);
}

static inline bool parser_at(const sql_parser *parser, token_kind kind)
{
    return parser->token.kind == kind;
}

static inline bool parser_at_name(const sql_parser *parser)
{
    return parser_at(parser, TOKEN_WORD) || parser_at(parser, TOKEN_QUOTED_NAME);
}

static inline bool parser_accept(sql_parser *parser, token_kind kind)
{
    if (!parser_at(parser, kind))
        return false;
    parser_advance(parser);
    return true;
}

static inline span parser_text(const sql_parser *parser, sql_token token)
{
    return (span){parser->sql + token.start, token.end - token.start};
}

/* The text between the next token's quotes. A doubled quote stays doubled: no date or number has one. */
static inline span parser_string_contents(const sql_parser *parser)
{
    span text = parser_text(parser, parser->token);
    return (span){text.data + 1, text.length - 2};
}

static inline sql_token parser_token_after(const sql_parser *parser, sql_token token)
{
    sql_token next = {0};
    lexer_read(parser->sql, token.end, &next);
    return next;
}

static inline sql_token parser_peek(const sql_parser *parser)
{
    return parser_token_after(parser, parser->token);
}

static inline bool parser_is_word(const sql_parser *parser, sql_token token, const char *word)
{
    return token.kind == TOKEN_WORD && span_is_word(parser_text(parser, token), word);
}

static inline bool parser_at_word(const sql_parser *parser, const char *word)
{
    return parser_is_word(parser, parser->token, word);
}

bool parser_accept_word(sql_parser *parser, const char *word);

/* The one of `words`, a list that ends in NULL, that comes next. */
const char *parser_next_word_among(const sql_parser *parser, const char *const *words);

/* Whether a reserved word stands where its author may have meant a name: no operand or clause follows it. */
bool parser_at_reserved_name(const sql_parser *parser);

/* These fail with CUBE_ERROR_QUERY. They are macros so that analysers see that they do. */
#define FAIL_AT(parser, position, ...)                          \
    (error_set((parser)->error, CUBE_ERROR_QUERY, __VA_ARGS__), \
     (void)sql_point_at(CUBE_ERROR_QUERY, (parser)->sql, position, (parser)->error), CUBE_ERROR_QUERY)
#define FAIL_HERE(parser, ...) FAIL_AT(parser, (parser)->token.start, __VA_ARGS__)
#define REFUSE(parser, feature) FAIL_HERE(parser, "%s is not supported yet", feature)
#define FAIL_EXPECTING(parser, wanted) (parser_explain_token(parser, wanted), CUBE_ERROR_QUERY)

/* Says why the next token cannot stand here: it is malformed, starts what is not supported, or is not
 * `wanted`. */
void parser_explain_token(const sql_parser *parser, const char *wanted);

static inline cube_status parser_expect(sql_parser *parser, token_kind kind, const char *wanted)
{
    return parser_accept(parser, kind) ? CUBE_OK : FAIL_EXPECTING(parser, wanted);
}

/* `word` is in upper case, as the message shows it. */
static inline cube_status parser_expect_word(sql_parser *parser, const char *word)
{
    return parser_accept_word(parser, word) ? CUBE_OK : FAIL_EXPECTING(parser, word);
}

/* Takes the next token, a word or anything in quotes, and copies it without them. */
cube_status parser_take_text(sql_parser *parser, char **text, size_t *length);

cube_status parser_take_name(sql_parser *parser, const char *wanted, const char **name);

/* The same where a reserved word is a name too: after AS or a dot. */
cube_status parser_take_label(sql_parser *parser, const char *wanted, const char **name);

/* Counts a level of recursion, which the caller ends by lowering `nesting`. */
cube_status parser_descend(sql_parser *parser);

static inline void parser_note_column(sql_parser *parser, ast *column)
{
    column->previous_column = parser->last_column;
    parser->last_column = column;
}

/* Counts nodes against MAX_SQL_NODES. */
cube_status parser_count_nodes(sql_parser *parser, size_t count);

/* A node that reaches from `start` to the last token taken. */
cube_status parser_make_node(sql_parser *parser, ast_kind kind, uint32_t start, ast **node);

/* Counts a part of the node toward its depth, and extends the node to the last token taken. */
cube_status parser_nest(sql_parser *parser, ast *node, const ast *part);

/* Takes the token that ends the node. */
cube_status parser_close_node(sql_parser *parser, ast *node, token_kind closer, const char *wanted);

/* Nests an argument, and adds it. */
cube_status parser_add_argument(sql_parser *parser, ast *node, ast *argument);

/* A call with its first argument, or with none if that is NULL. */
cube_status parser_make_call(sql_parser *parser, const char *name, uint32_t start, ast *first, ast **call);

/* A literal of `value`'s type, which for a decimal has `digits` digits. */
cube_status parser_make_literal(sql_parser *parser, uint32_t start, cube_value value, unsigned digits,
                                ast **literal);
cube_status parser_make_integer(sql_parser *parser, uint32_t start, int64_t number, ast **literal);

/* position.c: how many of the first bytes are whole UTF-8 characters. */
size_t whole_characters_length(span text);

/* literal.c */
cube_status parser_read_literal(sql_parser *parser, ast **literal);
cube_status parser_read_typed_literal(sql_parser *parser, ast **literal);
/* TIMESTAMP WITH TIME ZONE '...', or WITHOUT. */
bool parser_at_zoned_literal(const sql_parser *parser);
cube_status parser_read_zoned_literal(sql_parser *parser, ast **literal);
cube_status parser_negate_number(sql_parser *parser, uint32_t start, const ast *number, ast **negated);
cube_status parser_read_moment(sql_parser *parser, uint32_t start, cube_type type, ast **literal);

/* interval.c */
bool parser_at_interval(const sql_parser *parser);
cube_status parser_read_interval(sql_parser *parser, ast **interval);

/* call.c */
cube_status parser_read_call(sql_parser *parser, ast **call);

/* primary.c. A column may be a star where a select item starts. */
cube_status parser_read_column(sql_parser *parser, ast **column);
cube_status parser_read_type(sql_parser *parser, ast *cast);
cube_status parser_read_primary(sql_parser *parser, ast **primary);
cube_status parser_read_cast_type(sql_parser *parser, uint32_t start, ast *operand, ast **cast);

/* subquery.c. `*left` is what stands before IN or the comparison, and becomes the whole. */
cube_status parser_read_scalar_query(sql_parser *parser, uint32_t start, ast **subquery);
cube_status parser_finish_scalar_query(sql_parser *parser, ast *subquery);
cube_status parser_read_exists(sql_parser *parser, uint32_t start, ast **exists);
cube_status parser_make_any(sql_parser *parser, const char *comparison, uint32_t start, ast_select *query,
                            ast **left);
bool parser_at_quantifier(const sql_parser *parser);
cube_status parser_read_quantified(sql_parser *parser, const char *comparison, uint32_t start, ast **left);

/* over.c */
cube_status parser_read_over(sql_parser *parser, ast *call);
cube_status parser_read_named_windows(sql_parser *parser, ast_select *select);

/* distinct_on.c. In turn: after ON, after the clauses, and after any ORDER BY. */
cube_status parser_read_distinct_on(sql_parser *parser, ast_select *select);
cube_status parser_finish_distinct_on(sql_parser *parser, ast_select *select);
cube_status parser_order_distinct_on(sql_parser *parser, ast_select *select);

/* grouping.c */
cube_status parser_read_groups(sql_parser *parser, ast_select *select);

/* tables.c */
cube_status parser_read_tables(sql_parser *parser, ast_select *select);
cube_status parser_read_table_name(sql_parser *parser, ast_table **table);
cube_status parser_read_names(sql_parser *parser, ast **names);
cube_status parser_make_derived(sql_parser *parser, uint32_t start, ast_select *query, ast_table **table);

/* select.c. The clauses are those from the items to QUALIFY, and the ending is ORDER BY and the limits. */
cube_status parser_read_clauses(sql_parser *parser, ast_select *select);
cube_status parser_read_ending(sql_parser *parser, ast_select *select);
cube_status parser_read_orders(sql_parser *parser, ast_order **orders, size_t *count);

/* Takes a comma, and tells whether the list goes on: as in DuckDB, a comma may also end it. */
bool parser_continues_list(sql_parser *parser);

/* query.c */
bool parser_at_query(const sql_parser *parser);
cube_status parser_read_query(sql_parser *parser, ast_select **query);
cube_status parser_read_enclosed_query(sql_parser *parser, ast_select **query);

/* Reads whatever set operators and ending follow a first operand. */
cube_status parser_finish_query(sql_parser *parser, ast_select **query);

/* Counts a query toward the depth of the one around it. */
cube_status parser_nest_query(sql_parser *parser, const ast_select *query);

/* expression.c */
cube_status parser_read_expression(sql_parser *parser, ast **expression);
cube_status parser_read_argument(sql_parser *parser, ast *call);
cube_status parser_read_argument_before_in(sql_parser *parser, ast *call);

#endif
