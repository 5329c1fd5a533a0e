/* Expressions that read tables in memory. A join to a lookup is a find and then a fetch for each column, so
 * it costs nothing until a column is used, and is done only for the rows that got that far. */
#ifndef EXPR_LOOKUP_H
#define EXPR_LOOKUP_H

#include "column/index.h"
#include "expr/expr.h"

/* A column in memory, with a row 0 for "none". */
typedef struct lookup_column {
    vector values;
    column_facts facts;
} lookup_column;

/* The row that has these keys, or 0. The keys' words mean what those of the index do. */
cube_status expr_find(workspace *work, const key_index *index, const expr *const *keys, const expr **made);

/* The column's value in a row. */
cube_status expr_fetch(workspace *work, const lookup_column *column, const expr *row, const expr **made);

/* The value as a code. The dictionary must hold every value that comes. */
cube_status expr_encode(workspace *work, const expr *value, const dictionary *coding, const expr **made);

/* An expression of one column, computed for each word that the column can hold. */
typedef struct tabulation {
    vector values; /* row 0 is for NULL, and row 1 for the word `first` */
    size_t count;
    int64_t first;
} tabulation;

/* Leaves `count` 0 if that would cost more than computing it for `rows` rows, or if it fails for some word.
 */
cube_status expr_tabulate(workspace *work, const expr *node, const column_facts *columns, size_t rows,
                          tabulation *table);

/* Replaces each part that can be tabulated by a fetch from its table. */
cube_status expr_use_tables(workspace *work, const expr *root, const column_facts *columns, size_t rows,
                            const expr **made);

#endif
