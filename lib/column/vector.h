/* Values of one type as arrays of words: the form that all computing is done in. */
#ifndef COLUMN_VECTOR_H
#define COLUMN_VECTOR_H

#include "base/memory.h"
#include "column/type.h"
#include "kernel/kernel.h"
#include "kernel/text.h"

typedef struct dictionary dictionary;

/* A vector does not know its length or type, and owns nothing. Under a NULL its words are 0. */
typedef struct vector {
    const int64_t *words;         /* a number, a float's bits, a text's first word, or a code */
    const int64_t *seconds;       /* a text's second word, or carries; NULL where every carry is 0 */
    const uint8_t *nulls;         /* 1 for a NULL; may be left out where there is none */
    const dictionary *dictionary; /* if set, `words` holds codes, and there are no seconds or nulls */
    unsigned magnitude;           /* at least what the kernel's `magnitude` gives for `words`; 0: not known */
} vector;

/* Distinct values. Code 0, and no other, is NULL. */
struct dictionary {
    vector values;
    size_t count; /* with code 0 */
    bool sorted;  /* codes from 1 on are in the values' order */
};

/* Columns of any length, whole in memory. */
typedef struct frame {
    vector *columns;
    size_t rows;
} frame;

/* What holds for every vector of a column, and is known before any is read. */
typedef struct column_facts {
    data_type type;
    bool nullable;
    bool wide;     /* it may have carries */
    bool fleeting; /* its long texts last only as long as their batch */
    bool bounded;
    unsigned magnitude;           /* as in a vector */
    bounds range;                 /* if bounded: of the values that are not NULL, or of all the codes */
    const dictionary *dictionary; /* if set, every vector is coded by it; else none is coded */
} column_facts;

/* A vector being written. */
typedef struct vector_buffer {
    int64_t *words;
    int64_t *seconds;
    uint8_t *nulls;
} vector_buffer;

column_facts facts_of_type(data_type type);
column_facts facts_of_codes(data_type type, const dictionary *dictionary, bool nullable);

/* Looks at every value. */
column_facts facts_of_vector(data_type type, const vector *values, size_t count);

/* What holds for both. They may differ in their dictionaries, and then it holds for their decoded values. */
column_facts facts_join(const column_facts *a, const column_facts *b);

unsigned bounds_magnitude(bounds range);

static inline text vector_text(const vector *values, size_t row)
{
    return (text){values->words[row], values->seconds[row]};
}

static inline bool vector_is_null(const vector *values, size_t row)
{
    return values->nulls && values->nulls[row];
}

vector vector_from(const vector *values, size_t first_row);

/* One value of a vector that is not coded. A short text is put in `room`. */
static inline cube_value vector_value(const vector *values, data_type type, size_t row, text *room)
{
    if (vector_is_null(values, row))
        return (cube_value){.type = CUBE_NULL};
    cube_value value = {.type = type.kind, .scale = type.scale};
    if (type.kind == CUBE_TEXT) {
        *room = vector_text(values, row);
        span bytes = text_span(room);
        value.text = bytes.data;
        value.length = bytes.length;
    } else if (type.kind == CUBE_FLOAT) {
        value.real = float_of(values->words[row]);
    } else {
        value.integer = values->words[row];
        value.carry = values->seconds ? values->seconds[row] : 0;
    }
    return value;
}

/* Orders two values that are not NULL, in vectors that are not coded. */
int vector_compare(data_type type, const vector *a, size_t a_row, const vector *b, size_t b_row);

/* The results of these live in `arena`, and may be written over the vector that was passed. */
cube_status vector_repeat(const cube_value *value, data_type type, size_t count, arena *arena,
                          vector *repeated);
cube_status vector_copy(const vector *values, size_t count, arena *arena, vector *copy);
cube_status vector_gather(const vector *values, const uint32_t *rows, size_t count, arena *arena,
                          vector *gathered);
cube_status vector_compress(const vector *values, const uint8_t *truths, size_t count, arena *arena,
                            vector *kept);
cube_status vector_decode(vector *values, size_t count, arena *arena);

/* Copies the bytes of the long texts to `texts`. */
cube_status vector_keep_texts(vector *values, size_t count, arena *scratch, arena *texts);

/* Joins vectors of one type, which are all coded alike or not at all, after a NULL if `null_row` is set. */
cube_status vector_concatenate(data_type type, const vector *parts, const size_t *counts, size_t part_count,
                               bool null_row, arena *arena, vector *whole);

/* Flags the NULLs, also of a coded vector, or gives NULL if there are none. */
cube_status vector_nulls(const vector *values, size_t count, arena *arena, const uint8_t **nulls);

/* Flags the rows in which any of the vectors is NULL, or gives NULL if none can be. */
cube_status vectors_nulls(const vector *vectors, size_t vector_count, size_t count, arena *arena,
                          const uint8_t **nulls);

/* Lists the rows whose flag is `wanted`. */
cube_status flags_select(const uint8_t *flags, bool wanted, size_t count, arena *arena, uint32_t **rows,
                         size_t *selected);

cube_status buffer_allocate(vector_buffer *buffer, size_t count, bool seconds, bool nulls, arena *arena);

/* The buffer must have what the value needs. A long text is borrowed. */
static inline void buffer_set(const vector_buffer *buffer, size_t row, const cube_value *value)
{
    text words = {0, 0};
    if (value->type == CUBE_TEXT)
        words = text_from((span){value->text, value->length});
    else if (value->type == CUBE_FLOAT)
        words.first = word_of(value->real);
    else if (value->type != CUBE_NULL)
        words = (text){value->integer, value->carry};
    buffer->words[row] = words.first;
    if (buffer->seconds)
        buffer->seconds[row] = words.second;
    if (buffer->nulls)
        buffer->nulls[row] = value->type == CUBE_NULL;
}

/* Fills each array that the buffer has, with zeros where `values` lacks it. */
void buffer_write(const vector_buffer *buffer, size_t first_row, const vector *values, size_t count);

/* Leaves out the nulls and the carries if they are all zero. */
vector buffer_finish(const vector_buffer *buffer, data_type type, size_t count);

#endif
