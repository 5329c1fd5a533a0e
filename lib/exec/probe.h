/* Expressions that look for each row's matches among the rows of another pipeline. Subqueries become these,
 * so that they can stand wherever a value can, and over a cuboid too. */
#ifndef EXEC_PROBE_H
#define EXEC_PROBE_H

#include "exec/join.h"

typedef enum probe_kind {
    PROBE_EXISTS, /* whether there is a match */
    PROBE_VALUE   /* the right side's last output in the one match, or NULL; several matches are an error */
} probe_kind;

/* Reads the join's right side. `arguments` take the place of the left side's outputs. */
cube_status probe_make(workspace *work, probe_kind kind, const join *join, const expr_list *arguments,
                       const expr **made);

/* Fails as PROBE_VALUE does. */
cube_status probe_refuse_several(cube_error *error);

#endif
