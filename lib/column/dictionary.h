/* Making dictionaries, and finding values in them. */
#ifndef COLUMN_DICTIONARY_H
#define COLUMN_DICTIONARY_H

#include "column/vector.h"

/* The distinct values of a vector that is not coded. Long texts are borrowed. `codes`, which may be NULL, is
 * filled with each row's code. */
cube_status dictionary_build(const vector *values, data_type type, size_t count, bool sorted, arena *arena,
                             const dictionary **built, uint32_t *codes);

/* Replaces a vector, coded or not, by codes into a sorted dictionary. */
cube_status vector_encode(vector *values, data_type type, size_t count, arena *arena);

/* In a sorted dictionary, the first code whose value is not less than `value`'s first row, or if `after` is
 * set, greater than it. It may be dictionary->count. */
size_t dictionary_search(const dictionary *dictionary, data_type type, const vector *value, bool after);

#endif
