/* What the model says of a fact's rows, bound to a star, and the columns that a segment stores for each. */
#ifndef JOB_RULES_H
#define JOB_RULES_H

#include "job/partition.h"
#include "query/lookups.h"

typedef struct row_rules {
    const star *star;
    partitioning partitioning;
    size_t keys[MAX_KEY_COLUMNS]; /* fields */
    data_type key_types[MAX_KEY_COLUMNS];
    size_t key_count;
    const expr *watermark; /* over the star; may be NULL */
    size_t *adjustable;    /* fields */
    size_t adjustable_count;
    uint32_t *ids; /* of the stored columns: the fields, and then the hidden ones */
    size_t id_count;
} row_rules;

/* Failures are CUBE_ERROR_MODEL. */
cube_status row_rules_bind(workspace *work, const star *star, row_rules *rules);

bool row_rules_store(const row_rules *rules, uint32_t id);

/* What a hidden column holds for a fact that is loaded now. */
cube_status row_rules_derive(const row_rules *rules, lowering *lowering, uint32_t id, const expr **value);

/* Adds the row's key to a message. */
void row_rules_show_key(const row_rules *rules, const vector *keys, size_t row, cube_error *error);

#endif
