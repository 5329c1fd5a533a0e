/* Keys become unsigned fields of as few bits as they need, and fields are packed into words, so that most
 * orders take one radix sort. */
#include "column/order.h"

#include "column/dictionary.h"
#include "kernel/sort.h"

typedef struct packed_keys {
    size_t count;
    arena *arena;
    int64_t **words; /* the least significant first */
    size_t word_count;
    unsigned used_bits; /* of the last word */
} packed_keys;

/* Adds a field that counts more than those before it. */
static cube_status add_field(packed_keys *packed, const int64_t *words, bool descending)
{
    bounds range = kernels()->find_bounds(words, packed->count);
    unsigned bits = bit_width(bounds_spread(range));
    if (bits == 0)
        return CUBE_OK;
    if (packed->word_count == 0 || packed->used_bits + bits > 64) {
        ALLOCATE_ZEROED(packed->words[packed->word_count], packed->arena, packed->count);
        packed->word_count++;
        packed->used_bits = 0;
    }
    uint64_t *key = (uint64_t *)packed->words[packed->word_count - 1];
    uint64_t mask = descending ? UINT64_MAX : 0;
    uint64_t base = (uint64_t)(descending ? range.max : range.min) ^ mask;
    unsigned shift = packed->used_bits;
    for (size_t i = 0, count = packed->count; i < count; i++)
        key[i] |= (((uint64_t)words[i] ^ mask) - base) << shift;
    packed->used_bits += bits;
    return CUBE_OK;
}

static cube_status add_key(packed_keys *packed, const sort_key *key)
{
    size_t count = packed->count;
    vector values = key->values;
    int64_t *made;
    ALLOCATE(made, packed->arena, count);
    if (key->type.kind == CUBE_TEXT || values.dictionary) {
        TRY(vector_encode(&values, key->type, count, packed->arena));
        TRY(vector_nulls(&values, count, packed->arena, &values.nulls));
    } else if (key->type.kind == CUBE_FLOAT) {
        kernels()->order_floats(values.words, count, made);
        values.words = made;
    }
    /* The low word is signed, so numbers are in the order of their carry and then of it. */
    TRY(add_field(packed, values.words, key->descending));
    if (values.seconds)
        TRY(add_field(packed, values.seconds, key->descending));
    if (!values.nulls)
        return CUBE_OK;
    kernels()->widen(values.nulls, 1, false, count, made);
    return add_field(packed, made, key->nulls_first);
}

/* Keeps the rows that may be among the first `wanted`. The least words of `wanted` slices are as many rows,
 * so no row past the greatest of them is. */
static size_t keep_leaders(const uint64_t *words, size_t count, size_t wanted, uint32_t *rows)
{
    uint64_t threshold = 0;
    for (size_t slice = 0, size = count / wanted; slice < wanted; slice++) {
        uint64_t least = UINT64_MAX;
        for (size_t i = slice * size; i < (slice + 1) * size; i++)
            least = MIN(least, words[i]);
        threshold = MAX(threshold, least);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = (uint32_t)i;
        kept += words[i] <= threshold;
    }
    return kept;
}

cube_status order_rows(const sort_key *keys, size_t key_count, size_t count, size_t wanted, arena *arena,
                       uint32_t **ordered)
{
    if (count >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    packed_keys packed = {.count = count, .arena = arena};
    uint32_t *rows;
    ALLOCATE(packed.words, arena, 3 * key_count);
    ALLOCATE(rows, arena, count);
    *ordered = rows;
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)i;
    for (size_t i = key_count; count > 1 && i-- > 0;)
        TRY(add_key(&packed, &keys[i]));
    if (packed.word_count && wanted && wanted < count / 16)
        count = keep_leaders((uint64_t *)packed.words[packed.word_count - 1], count, wanted, rows);
    uint64_t *words;
    uint32_t *spare_rows;
    ALLOCATE(words, arena, 2 * count);
    ALLOCATE(spare_rows, arena, count);
    for (size_t w = 0; w < packed.word_count; w++) {
        kernels()->gather(packed.words[w], rows, count, (int64_t *)words);
        sort_words(words, rows, count, words + count, spare_rows);
    }
    return CUBE_OK;
}

/* Rows whose texts are alike before `depth`. */
typedef struct text_run {
    size_t first;
    size_t count;
    size_t depth;
} text_run;

cube_status order_texts(const vector *texts, uint32_t *rows, size_t count, arena *scratch)
{
    uint64_t *digits;
    uint32_t *spare_rows;
    text_run *pending;
    ALLOCATE(digits, scratch, 2 * count);
    ALLOCATE(spare_rows, scratch, count);
    ALLOCATE(pending, scratch, count / 2 + 1);
    size_t pending_count = 0;
    pending[pending_count++] = (text_run){0, count, 0};
    while (pending_count) {
        text_run run = pending[--pending_count];
        for (size_t i = 0; i < run.count; i++)
            digits[i] = text_digit(vector_text(texts, rows[run.first + i]), run.depth);
        sort_words(digits, rows + run.first, run.count, digits + count, spare_rows);
        for (size_t start = 0, end = 1; start < run.count; start = end++) {
            while (end < run.count && digits[end] == digits[start])
                end++;
            if (end - start > 1)
                pending[pending_count++] =
                    (text_run){run.first + start, end - start, run.depth + BYTES_AT_ONCE};
        }
    }
    return CUBE_OK;
}
