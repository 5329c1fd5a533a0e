/* The digest of a fact, which stays the same when its columns are widened. It is taken in the earliest of the
 * types that the fact has had in which all its values fit. */
#ifndef BUILD_FACT_DIGEST_H
#define BUILD_FACT_DIGEST_H

#include "query/star.h"

/* How many fields it had before it gained any. */
static inline size_t fact_first_field_count(const star *star)
{
    return star->earlier_fact_count ? star->earlier_facts->count : star->tables->count;
}

/* Of the fact's first `count` fields, in their present types. */
cube_status fact_digest(workspace *work, const star *star, const expr *const *fields, size_t count,
                        const expr **digest);

/* Of all its fields. Without a key, a fact that is NULL in the columns that were gained keeps the digest that
 * it had before, by which its row in the source can still be told. */
cube_status fact_whole_digest(workspace *work, const star *star, const expr *const *fields,
                              const expr **digest);

#endif
