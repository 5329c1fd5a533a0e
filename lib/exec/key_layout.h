/* How a group's keys are packed into words. Sealed texts come first, then whole words, then words of fields.
 */
#ifndef EXEC_KEY_LAYOUT_H
#define EXEC_KEY_LAYOUT_H

#include "base/workspace.h"
#include "column/vector.h"

typedef enum key_form {
    KEY_RANGE,      /* a field: the value less the range's least */
    KEY_DICTIONARY, /* a field: its code among a few values */
    KEY_PATTERN,    /* a field: its number among the texts of one format */
    KEY_WORDS       /* one or two whole words, and perhaps a field that says NULL */
} key_form;

typedef struct key_part {
    key_form form;
    column_facts facts; /* of the keys that fit */
    size_t field_word;
    unsigned shift;
    unsigned bits;
    size_t first_word;
    size_t word_count;
    const dictionary *values;
    const small_dictionary *codes;
    const text_pattern *pattern;
} key_part;

typedef struct key_layout {
    key_part *parts;
    size_t count;
    size_t words; /* at least 1 */
    size_t texts;
    size_t first_field_word;
    unsigned
        leading_bits; /* used in that word. An earlier key has higher bits, so words order as codes do. */
} key_layout;

/* Whether a sample might give this key a better form. */
bool key_needs_sample(const column_facts *key);

/* Every key fits a layout that is made without a sample. */
cube_status key_layout_make(workspace *work, const column_facts *keys, size_t count, const frame *sample,
                            key_layout *layout);

/* A batch of one key. */
typedef struct key_values {
    vector vector;
    const int32_t *halves; /* if set, it stands for the vector; only for KEY_RANGE */
} key_values;

/* Sets the layout's words, and `misfits` to a flag for each row or, if all fit, NULL. */
cube_status key_layout_pack(const key_layout *layout, const key_values *keys, size_t count, arena *scratch,
                            const int64_t **words, const uint8_t **misfits);

cube_status key_layout_unpack(const key_layout *layout, size_t key, const int64_t *const *words, size_t count,
                              arena *scratch, vector *values);

#endif
