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

enum {
    BYTES_AT_ONCE = 7 /* the eighth says how many of them the text has */
};

/* Some bytes of a text from `depth` on, which is not past its end. Digits are in the order of the texts. */
static inline uint64_t text_digit(text value, size_t depth)
{
    span bytes = text_span(&value);
    size_t length = MIN(bytes.length - depth, BYTES_AT_ONCE);
    uint64_t word = 0;
    memcpy(&word, bytes.data + depth, length);
    return __builtin_bswap64(word) | length;
}

/* Sorts a list of rows by their texts, which are distinct, not NULL and not coded. */
cube_status order_texts(const vector *texts, uint32_t *rows, size_t count, arena *scratch);

#endif
