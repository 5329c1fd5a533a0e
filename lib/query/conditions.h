/* Rewording conditions so that joins can use them. */
#ifndef QUERY_CONDITIONS_H
#define QUERY_CONDITIONS_H

#include "query/from.h"

/* Adds what each OR implies: the conditions that all its branches share, and for each relation what they ask
 * of that one. `a = b OR a IS NULL AND b IS NULL` becomes the equality that it is. */
cube_status conditions_deduce(const from *from, expr_list *conditions);

#endif
