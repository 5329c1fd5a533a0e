/* Recognising written joins as those of a cube's model, so that cuboids can serve them. */
#ifndef QUERY_STAR_JOIN_H
#define QUERY_STAR_JOIN_H

#include "query/from.h"

/* Once every condition is bound: sets is_star and, if it holds, the roles and the request's conditions. If
 * there are other relations, or with `must_join`, each fact and its lookups become one nested relation. */
cube_status star_join_recognise(from *from, bool must_join);

/* From the query's columns to the star's. */
cube_status star_join_translate(const from *from, const expr *const *nodes, size_t count,
                                const expr ***translated);

#endif
