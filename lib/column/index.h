/* From the values of some key columns to the rows that hold them. Rows count from 1, so that 0 can mean none.
 * A key with a NULL in it equals nothing. */
#ifndef COLUMN_INDEX_H
#define COLUMN_INDEX_H

#include "column/vector.h"
#include "kernel/key_table.h"

typedef struct key_index {
    const data_type *types;
    size_t key_count;
    const uint32_t *firsts; /* at row - 1: the first row with the same key, or 0 if it has a NULL */
    const uint32_t *dense;  /* by key - range.min, where the one key is a number of small range */
    bounds range;
    key_table table; /* elsewhere */
} key_index;

/* All of the index lives in `arena`. It borrows `types` and the keys' long texts. */
cube_status key_index_build(const vector *keys, const data_type *types, size_t key_count, size_t count,
                            arena *arena, const key_index **built);

/* Gives the first row of each key in a batch, or 0. Many threads may do this at once. */
cube_status key_index_find(const key_index *index, const vector *keys, size_t count, arena *scratch,
                           uint32_t *rows);

/* The same for any number of rows. */
cube_status key_index_find_all(const key_index *index, const vector *keys, size_t count, arena *arena,
                               uint32_t **rows);

/* The words that are equal just where the values are: two for a text or a type that may be wide, else one. A
 * NULL text gets words of its own. The vector is not coded. */
cube_status key_words_of(const vector *values, data_type type, size_t count, arena *scratch,
                         const int64_t *words[2]);

/* Undoes key_words_of. */
cube_status key_words_to_vector(const int64_t *const words[2], data_type type, size_t count, arena *scratch,
                                vector *values);

#endif
