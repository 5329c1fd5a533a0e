/* From a syntax tree to a typed expression. */
#ifndef EXPR_BIND_H
#define EXPR_BIND_H

#include "expr/expr.h"
#include "sql/ast.h"

typedef struct binder binder;

struct binder {
    workspace *work;
    const char *sql; /* that the trees were read from */
    const cube_value *parameters;
    /* These fail with CUBE_ERROR_QUERY, and the binder adds the place. `find_measure` may be NULL. */
    cube_status (*find_column)(binder *binder, const ast *name, const expr **found);
    cube_status (*find_measure)(binder *binder, const char *name, const expr **found);
    void *context;
    bool within_aggregate; /* while the arguments of one are bound */
    /* Binds subqueries, window functions and grouping(), and adds the place to its failures. May be NULL. */
    cube_status (*bind_relational)(binder *binder, const ast *tree, const expr **bound);
};

cube_status bind_expression(binder *binder, const ast *tree, const expr **bound);

/* A value that the host gave. `bound` is NULL if it is past the limits of its type. */
cube_status bind_value(workspace *work, const cube_value *given, const expr **bound);

/* Binds each argument of a call or a row. The array has room for one more. */
cube_status bind_arguments(binder *binder, const ast *tree, const expr ***arguments);

/* bind_expression for a place, such as "WHERE", that cannot hold an aggregate. */
cube_status bind_scalar(binder *binder, const ast *tree, const char *place, const expr **bound);

/* Makes a bound expression a bool, or points at its tree. */
cube_status bind_as_condition(binder *binder, const ast *tree, const expr **bound);

/* Adds the place of `tree` to a failure. */
cube_status bind_point_at(const binder *binder, const ast *tree, cube_status status);

#endif
