/* Rewording conditions so that joins can use them. */
#ifndef QUERY_CONDITIONS_H
#define QUERY_CONDITIONS_H

#include "query/from.h"

/* Adds what each OR implies: the conditions that all its branches share, and for each relation what they ask
 * of that one. `a = b OR a IS NULL AND b IS NULL` becomes the equality that it is. */
cube_status conditions_deduce(const from *from, expr_list *conditions);

/* Takes the equalities of columns out of the conditions, except those that read the relations in `ignored`,
 * and lists each class of columns that they make equal. Some classes may be empty. */
cube_status conditions_take_classes(const from *from, uint64_t ignored, expr_list *conditions,
                                    expr_list **classes, size_t *class_count);

#endif
