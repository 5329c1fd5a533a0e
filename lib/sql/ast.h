/* The syntax tree of a query. Names are NUL-terminated and unquoted, in the case they were written in. */
#ifndef SQL_AST_H
#define SQL_AST_H

#include "column/type.h"

#include <string.h>

typedef enum ast_kind {
    AST_LITERAL,   /* value, type */
    AST_PARAMETER, /* index, from 0 */
    AST_COLUMN,    /* [[cube.]table.]name */
    AST_STAR,      /* [table.]*, only as a whole select item */
    AST_CALL,      /* name(arguments); see below */
    AST_CAST,      /* arguments[0], type; it has a name if it is TRY_CAST */
    AST_ROW,       /* (arguments), two or more */
    AST_INTERVAL   /* arguments[0] times the unit in `name`, from "microsecond" to "year" */
} ast_kind;

/* Operators are calls too, under these names. Function names are in lower case.
 *
 *   + - * / // % ||  = <> < <= > >=  "is distinct from"    two arguments; != is <>, and == is =
 *   negate, not, "is null"                                 one; a minus before a number joins the literal
 *   and, or                                                two or more: a chain is one call
 *   between                                                value, low, high
 *   in                                                     value, then the list
 *   like, ilike                                            value, pattern, and perhaps the escape
 *   case                                                   condition, result, ..., and always an else result;
 *                                                          CASE x WHEN y has the condition x = y
 *   date_part                                              from EXTRACT: the part as a text literal, value
 *   timezone                                               from AT TIME ZONE: zone, value
 *   count                                                  no arguments for count(*)
 *
 * NOT BETWEEN, NOT IN, NOT LIKE, IS NOT NULL and IS NOT DISTINCT FROM are `not` around the plain form.
 * x IS TRUE is not(x is distinct from TRUE), and likewise for FALSE. */
typedef struct ast {
    ast_kind kind;
    uint32_t start; /* the bytes of the SQL that it was read from */
    uint32_t end;
    bool distinct; /* f(DISTINCT ...) */
    data_type type;
    uint32_t depth; /* of the tree that starts here: 1 for a leaf */
    const char *name;
    const char *table;
    const char *cube;
    size_t index;
    const cube_value *value;
    struct ast **arguments;
    size_t argument_count;
    struct ast *filter; /* f(...) FILTER (WHERE filter), or NULL */
} ast;

static inline bool ast_is_call(const ast *tree, const char *name)
{
    return tree->kind == AST_CALL && tree->name[0] == name[0] && strcmp(tree->name, name) == 0;
}

typedef struct ast_item {
    ast *expression;
    const char *alias; /* or NULL */
} ast_item;

typedef enum ast_join {
    AST_JOIN_CROSS, /* the first table, a comma, or CROSS JOIN */
    AST_JOIN_INNER,
    AST_JOIN_LEFT
} ast_join;

typedef struct ast_table {
    uint32_t start;
    const char *cube; /* or NULL */
    const char *name;
    const char *alias; /* or NULL */
    ast_join join;
    ast *on;     /* or NULL */
    ast **using; /* AST_COLUMNs */
    size_t using_count;
} ast_table;

typedef struct ast_order {
    ast *expression;
    bool descending;
    bool nulls_first; /* only if written so */
} ast_order;

typedef struct ast_select {
    const char *sql; /* what positions refer to */
    bool explain;
    bool distinct;
    ast_item *items;
    size_t item_count;
    ast_table *tables; /* none without FROM */
    size_t table_count;
    ast *where;
    ast **groups;
    size_t group_count;
    bool group_by_all;
    bool group_by_nothing; /* GROUP BY (): the query aggregates, even with no aggregate function */
    ast *having;
    ast_order *orders;
    size_t order_count;
    bool order_by_all; /* orders[0] then has the direction and no expression */
    ast *limit;
    ast *offset;
    size_t parameter_count;
} ast_select;

#endif
