/* Typed expressions over numbered columns. A node never changes, and trees may share nodes. */
#ifndef EXPR_EXPR_H
#define EXPR_EXPR_H

#include "base/workspace.h"
#include "column/type.h"

enum {
    MAX_EXPR_DEPTH = 600,
    MAX_EXPR_SIZE = 1 << 21 /* nodes, counting a shared one each time */
};

#define NO_COLUMN SIZE_MAX
#define MANY_COLUMNS (SIZE_MAX - 1)

typedef struct function function;

typedef enum expr_kind {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_CALL
} expr_kind;

typedef struct expr {
    expr_kind kind;
    data_type type;
    const cube_value *value; /* of a constant; it has the node's type, or is NULL */
    const function *function;
    const struct expr **arguments;
    size_t argument_count;
    int option;           /* the function's own; part of the meaning */
    const void *subject;  /* what a look-up reads; part of the meaning */
    const void *prepared; /* made from constant arguments, to save time */

    /* Of the whole tree. */
    size_t column; /* the one column that it reads, NO_COLUMN or MANY_COLUMNS */
    uint64_t hash;
    uint32_t size;
    uint16_t depth;
    bool aggregates;
    bool costly;
} expr;

typedef struct expr_list {
    const expr **items;
    size_t count;
} expr_list;

cube_status expr_constant(workspace *work, const cube_value *value, data_type type, const expr **made);
cube_status expr_integer(workspace *work, int64_t number, const expr **made);
cube_status expr_text(workspace *work, const char *text, const expr **made);
cube_status expr_null(workspace *work, data_type type, const expr **made);
cube_status expr_column(workspace *work, size_t column, data_type type, const expr **made);

/* Checks and casts the arguments, and folds a call on constants. Failures are CUBE_ERROR_QUERY. */
cube_status expr_call(workspace *work, const char *name, int option, const expr *const *arguments,
                      size_t count, const expr **made);
cube_status expr_unary(workspace *work, const char *name, const expr *a, const expr **made);
cube_status expr_binary(workspace *work, const char *name, const expr *a, const expr *b, const expr **made);
cube_status expr_ternary(workspace *work, const char *name, const expr *a, const expr *b, const expr *c,
                         const expr **made);

/* Makes a node of a call whose type and arguments are settled. It keeps the array of arguments. */
cube_status expr_finish_call(workspace *work, const expr *call, const expr **made);

/* Equal trees give equal values. The order of the operands of +, * and = does not count. */
bool expr_equal(const expr *a, const expr *b);

bool expr_is_call(const expr *node, const char *name);

/* Sets `replacement`, to an expression of the same type, or leaves it NULL to have the arguments visited. */
typedef cube_status (*expr_rewriter)(void *context, const expr *node, const expr **replacement);

/* Rewrites from the root down. */
cube_status expr_rewrite(workspace *work, const expr *root, expr_rewriter rewriter, void *context,
                         const expr **rewritten);

/* The same for each of an array, into a new one. */
cube_status expr_rewrite_each(workspace *work, const expr *const *roots, size_t count, expr_rewriter rewriter,
                              void *context, const expr ***rewritten);

/* Appends each column that the tree reads and the list lacks. */
cube_status expr_list_columns(workspace *work, expr_list *list, const expr *root);

/* The position of an equal expression, or list->count. */
size_t expr_list_find(const expr_list *list, const expr *wanted);

cube_status expr_list_append(workspace *work, expr_list *list, const expr *item);

/* Appends unless an equal one is there, and gives the position. */
cube_status expr_list_intern(workspace *work, expr_list *list, const expr *item, size_t *position);

/* Appends the conditions that AND joins. */
cube_status expr_list_conjuncts(workspace *work, expr_list *list, const expr *condition);

#endif
