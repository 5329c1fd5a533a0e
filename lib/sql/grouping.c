/* GROUP BY. ROLLUP, CUBE and GROUPING SETS are written out as a list of sets. */
#include "sql/syntax.h"

/* Each set has a bit for each of the select's `groups`. */
typedef struct set_list {
    uint64_t *sets;
    size_t count;
} set_list;

static cube_status add_set(sql_parser *parser, set_list *list, uint64_t set)
{
    if (list->count == MAX_GROUPING_SETS)
        return FAIL_HERE(parser, "GROUP BY passes the limit of %d grouping sets", MAX_GROUPING_SETS);
    APPEND(list->sets, list->count, parser->arena, set);
    return CUBE_OK;
}

static cube_status add_key(sql_parser *parser, ast_select *select, ast *key, uint64_t *set)
{
    for (size_t i = 0; i < MIN(select->group_count, MAX_GROUPING_KEYS); i++) {
        if (ast_written_alike(parser->sql, select->groups[i], key)) {
            *set |= UINT64_C(1) << i;
            return CUBE_OK;
        }
    }
    *set |= UINT64_C(1) << select->group_count % MAX_GROUPING_KEYS;
    APPEND(select->groups, select->group_count, parser->arena, key);
    return CUBE_OK;
}

/* A key, or any number of them in parentheses. */
static cube_status read_set(sql_parser *parser, ast_select *select, uint64_t *set)
{
    *set = 0;
    if (parser_at(parser, TOKEN_OPEN) && parser_peek(parser).kind == TOKEN_CLOSE) {
        parser_advance(parser);
        parser_advance(parser);
        return CUBE_OK;
    }
    ast *keys;
    TRY(parser_read_expression(parser, &keys));
    if (keys->kind != AST_ROW)
        return add_key(parser, select, keys, set);
    for (size_t i = 0; i < keys->argument_count; i++)
        TRY(add_key(parser, select, keys->arguments[i], set));
    return CUBE_OK;
}

/* Adds the union of each pair of sets from two lists. */
static cube_status add_products(sql_parser *parser, set_list *list, set_list firsts, set_list seconds)
{
    for (size_t i = 0; i < firsts.count; i++)
        for (size_t j = 0; j < seconds.count; j++)
            TRY(add_set(parser, list, firsts.sets[i] | seconds.sets[j]));
    return CUBE_OK;
}

static cube_status read_lattice(sql_parser *parser, ast_select *select, bool is_cube, set_list *list)
{
    set_list own = {0};
    TRY(add_set(parser, &own, 0));
    do {
        uint64_t next;
        TRY(read_set(parser, select, &next));
        set_list extended = is_cube ? own : (set_list){&own.sets[own.count - 1], 1};
        TRY(add_products(parser, &own, extended, (set_list){&next, 1}));
    } while (parser_accept(parser, TOKEN_COMMA));
    for (size_t i = own.count; i-- > 0;)
        TRY(add_set(parser, list, own.sets[i]));
    return CUBE_OK;
}

static bool at_sets(const sql_parser *parser)
{
    if (parser_at_word(parser, "rollup") || parser_at_word(parser, "cube"))
        return parser_peek(parser).kind == TOKEN_OPEN;
    return parser_at_word(parser, "grouping") && parser_is_word(parser, parser_peek(parser), "sets");
}

static cube_status read_sets(sql_parser *parser, ast_select *select, set_list *list)
{
    if (!at_sets(parser)) {
        uint64_t set;
        TRY(read_set(parser, select, &set));
        return add_set(parser, list, set);
    }
    bool is_cube = parser_at_word(parser, "cube");
    bool is_list = parser_accept_word(parser, "grouping");
    parser_advance(parser);
    TRY(parser_descend(parser));
    TRY(parser_expect(parser, TOKEN_OPEN, "\"(\""));
    do
        TRY(is_list ? read_sets(parser, select, list) : read_lattice(parser, select, is_cube, list));
    while (parser_accept(parser, TOKEN_COMMA));
    parser->nesting--;
    return parser_expect(parser, TOKEN_CLOSE, "\",\" or \")\"");
}

static cube_status multiply_by_next(sql_parser *parser, ast_select *select, set_list *list)
{
    set_list earlier = *list;
    set_list next = {0};
    TRY(read_sets(parser, select, &next));
    *list = earlier.count ? (set_list){0} : next;
    return add_products(parser, list, earlier, next);
}

cube_status parser_read_groups(sql_parser *parser, ast_select *select)
{
    TRY(parser_expect_word(parser, "BY"));
    select->group_by_all = parser_accept(parser, TOKEN_ALL);
    if (select->group_by_all)
        return CUBE_OK;
    set_list list = {0};
    uint64_t in_every_set = 0;
    do {
        uint64_t set = 0;
        TRY(at_sets(parser) ? multiply_by_next(parser, select, &list) : read_set(parser, select, &set));
        in_every_set |= set;
    } while (parser_continues_list(parser));
    if (parser_at(parser, TOKEN_WITH))
        return FAIL_HERE(parser, "WITH ROLLUP and WITH CUBE are not supported yet; write ROLLUP (a, b)");
    if (list.count && select->group_count > MAX_GROUPING_KEYS)
        return FAIL_HERE(parser, "GROUP BY passes the limit of %d keys in grouping sets", MAX_GROUPING_KEYS);
    for (size_t i = 0; i < list.count; i++)
        list.sets[i] |= in_every_set;
    select->sets = list.sets;
    select->set_count = list.count;
    select->group_by_nothing = select->group_count == 0;
    return CUBE_OK;
}
