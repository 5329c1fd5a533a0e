/* SQL text to a syntax tree. Every failure is a CUBE_ERROR_QUERY that points into the text. */
#ifndef SQL_PARSER_H
#define SQL_PARSER_H

#include "base/memory.h"
#include "sql/ast.h"

enum {
    MAX_SQL_LENGTH = 16 << 20,
    MAX_SQL_NODES = 1 << 20, /* in one text; the x of CASE x WHEN is shared, and counts once for each WHEN */
    MAX_SQL_DEPTH = 200,     /* of a tree of expressions and queries, so that recursion over it is safe */
    MAX_JOINED_TABLES = 64,
    MAX_COMMON_TABLES = 4096,
    MAX_GROUPING_SETS = 4096,
    MAX_GROUPING_KEYS = 64,
    MAX_NAMED_WINDOWS = 256
};

/* One statement, perhaps ending in a semicolon. The tree points into `sql`, which must outlive it. */
cube_status sql_parse_select(const char *sql, arena *arena, ast_select **select, cube_error *error);

/* One expression with no parameters, as a model has them. */
cube_status sql_parse_expression(const char *sql, arena *arena, ast **expression, cube_error *error);

/* The same, but it may have parameters. */
cube_status sql_parse_condition(const char *sql, arena *arena, ast **condition, size_t *parameter_count,
                                cube_error *error);

/* Appends the line and column of `position` to a CUBE_ERROR_QUERY, then that line of the SQL with a caret
 * under the place. Leaves any other status alone. Returns `status`. */
cube_status sql_point_at(cube_status status, const char *sql, uint32_t position, cube_error *error);

#endif
