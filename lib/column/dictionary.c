#include "column/dictionary.h"

#include "column/index.h"
#include "column/order.h"

/* Lists the first row of each distinct value, in the values' order if `sorted`. */
static cube_status list_distinct(const vector *values, data_type type, size_t count, const uint32_t *firsts,
                                 bool sorted, arena *scratch, uint32_t **listed, size_t *distinct)
{
    uint32_t *rows;
    ALLOCATE(rows, scratch, count + 1);
    *listed = rows;
    *distinct = 0;
    for (size_t i = 0; i < count; i++) {
        rows[*distinct] = (uint32_t)i;
        *distinct += firsts[i] == i + 1;
    }
    if (!sorted)
        return CUBE_OK;
    if (type.kind == CUBE_TEXT)
        return order_texts(values, rows, *distinct, scratch);
    sort_key key = {.type = type};
    uint32_t *order;
    TRY(vector_gather(values, rows, *distinct, scratch, &key.values));
    TRY(order_rows(&key, 1, *distinct, *distinct, scratch, &order));
    for (size_t i = 0; i < *distinct; i++)
        order[i] = rows[order[i]];
    *listed = order;
    return CUBE_OK;
}

static cube_status fill_dictionary(const vector *values, data_type type, size_t count, arena *scratch,
                                   arena *arena, dictionary *built, uint32_t *codes)
{
    const key_index *index;
    uint32_t *rows;
    size_t distinct;
    vector picked;
    TRY(key_index_build(values, &type, 1, count, scratch, &index));
    TRY(list_distinct(values, type, count, index->firsts, built->sorted, scratch, &rows, &distinct));
    TRY(vector_gather(values, rows, distinct, scratch, &picked));
    TRY(vector_concatenate(type, &picked, &distinct, 1, true, arena, &built->values));
    built->count = distinct + 1;
    for (size_t i = 0; codes && i < distinct; i++)
        codes[rows[i]] = (uint32_t)i + 1;
    for (size_t i = 0; codes && i < count; i++)
        codes[i] = index->firsts[i] ? codes[index->firsts[i] - 1] : 0;
    return CUBE_OK;
}

cube_status dictionary_build(const vector *values, data_type type, size_t count, bool sorted, arena *arena,
                             const dictionary **built, uint32_t *codes)
{
    dictionary *made;
    ALLOCATE_ZEROED(made, arena, 1);
    made->sorted = sorted;
    *built = made;
    struct arena scratch = {.budget = arena->budget};
    cube_status status = fill_dictionary(values, type, count, &scratch, arena, made, codes);
    arena_free(&scratch);
    return status;
}

cube_status vector_encode(vector *values, data_type type, size_t count, arena *arena)
{
    if (values->dictionary && values->dictionary->sorted)
        return CUBE_OK;
    uint32_t *codes;
    int64_t *words;
    const dictionary *built;
    ALLOCATE(codes, arena, count);
    ALLOCATE(words, arena, count);
    TRY(vector_decode(values, count, arena));
    TRY(dictionary_build(values, type, count, true, arena, &built, codes));
    kernels()->widen(codes, sizeof *codes, false, count, words);
    *values = (vector){.words = words, .dictionary = built};
    return CUBE_OK;
}

size_t dictionary_search(const dictionary *dictionary, data_type type, const vector *value, bool after)
{
    size_t low = 1;
    size_t high = dictionary->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (vector_compare(type, &dictionary->values, middle, value, 0) < after)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
