/* Putting rows in order. */
#ifndef COLUMN_ORDER_H
#define COLUMN_ORDER_H

#include "column/vector.h"

typedef struct sort_key {
    vector values;
    data_type type;
    bool descending;
    bool nulls_first;
} sort_key;

/* Lists at least the first `wanted` of the rows, in order. Rows that tie keep their order. */
cube_status order_rows(const sort_key *keys, size_t key_count, size_t count, size_t wanted, arena *arena,
                       uint32_t **ordered);

/* Sorts a list of rows by their texts, which are distinct, not NULL and not coded. */
cube_status order_texts(const vector *texts, uint32_t *rows, size_t count, arena *scratch);

#endif
