#include "column/vector.h"

#include "column/value.h"

column_facts facts_of_type(data_type type)
{
    return (column_facts){
        .type = type,
        .nullable = true,
        .wide = type_may_be_wide(type),
        .bounded = type.kind == CUBE_BOOL || type.kind == CUBE_NULL,
        .range = {0, 1},
    };
}

column_facts facts_of_codes(data_type type, const dictionary *dictionary, bool nullable)
{
    int64_t last = (int64_t)dictionary->count - 1;
    return (column_facts){
        .type = type,
        .nullable = nullable,
        .wide = type.kind != CUBE_TEXT && dictionary->values.seconds,
        .bounded = true,
        .range = {nullable ? 0 : MIN(1, last), last},
        .dictionary = dictionary,
    };
}

column_facts facts_of_vector(data_type type, const vector *values, size_t count)
{
    if (values->dictionary)
        return facts_of_codes(type, values->dictionary,
                              kernels()->find_bounds(values->words, count).min == 0);
    column_facts facts = {.type = type, .range = NO_BOUNDS};
    facts.nullable = values->nulls && memchr(values->nulls, 1, count);
    facts.wide = type.kind != CUBE_TEXT && values->seconds;
    if (values->seconds || type.kind == CUBE_FLOAT)
        return facts;
    if (!facts.nullable)
        facts.range = kernels()->find_bounds(values->words, count);
    for (size_t i = 0; facts.nullable && i < count; i++)
        if (!values->nulls[i])
            facts.range = bounds_join(facts.range, (bounds){values->words[i], values->words[i]});
    facts.bounded = facts.range.min <= facts.range.max;
    return facts;
}

column_facts facts_join(const column_facts *a, const column_facts *b)
{
    bool alike = a->dictionary == b->dictionary;
    return (column_facts){
        .type = a->type,
        .nullable = a->nullable || b->nullable,
        .wide = a->wide || b->wide,
        .fleeting = a->fleeting || b->fleeting,
        .magnitude = alike && a->magnitude && b->magnitude ? MAX(a->magnitude, b->magnitude) : 0,
        .bounded = alike && a->bounded && b->bounded,
        .range = bounds_join(a->range, b->range),
        .dictionary = alike ? a->dictionary : NULL,
    };
}

unsigned bounds_magnitude(bounds range)
{
    return bit_width((uint64_t)((range.min ^ range.min >> 63) | (range.max ^ range.max >> 63)) | 1);
}

vector vector_from(const vector *values, size_t first_row)
{
    vector rest = *values;
    rest.words += first_row;
    rest.seconds = rest.seconds ? rest.seconds + first_row : NULL;
    rest.nulls = rest.nulls ? rest.nulls + first_row : NULL;
    return rest;
}

static int128 comparable_number(data_type type, const vector *values, size_t row)
{
    if (type.kind == CUBE_FLOAT)
        return order_float(values->words[row]);
    return wide_join(values->words[row], values->seconds ? values->seconds[row] : 0);
}

int vector_compare(data_type type, const vector *a, size_t a_row, const vector *b, size_t b_row)
{
    if (type.kind == CUBE_TEXT)
        return text_compare(vector_text(a, a_row), vector_text(b, b_row));
    int128 left = comparable_number(type, a, a_row);
    int128 right = comparable_number(type, b, b_row);
    return (left > right) - (left < right);
}

static vector buffer_view(const vector_buffer *buffer, const vector *like)
{
    return (vector){buffer->words, buffer->seconds, buffer->nulls, like->dictionary, like->magnitude};
}

cube_status vector_repeat(const cube_value *value, data_type type, size_t count, arena *arena,
                          vector *repeated)
{
    vector_buffer buffer;
    bool is_null = value->type == CUBE_NULL;
    TRY(buffer_allocate(&buffer, MAX(count, 1), type.kind == CUBE_TEXT || value->carry, is_null, arena));
    buffer_set(&buffer, 0, value);
    kernels()->fill(buffer.words, buffer.words[0], count);
    if (buffer.seconds)
        kernels()->fill(buffer.seconds, buffer.seconds[0], count);
    if (is_null)
        memset(buffer.nulls, 1, count);
    *repeated = buffer_view(&buffer, &(vector){.magnitude = bounds_magnitude((bounds){buffer.words[0], 0})});
    return CUBE_OK;
}

cube_status vector_copy(const vector *values, size_t count, arena *arena, vector *copy)
{
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, values->seconds, values->nulls, arena));
    buffer_write(&buffer, 0, values, count);
    *copy = buffer_view(&buffer, values);
    return CUBE_OK;
}

cube_status vector_gather(const vector *values, const uint32_t *rows, size_t count, arena *arena,
                          vector *gathered)
{
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, values->seconds, values->nulls, arena));
    kernels()->gather(values->words, rows, count, buffer.words);
    if (values->seconds)
        kernels()->gather(values->seconds, rows, count, buffer.seconds);
    if (values->nulls && !kernels()->gather_flags(values->nulls, rows, count, buffer.nulls))
        buffer.nulls = NULL;
    *gathered = buffer_view(&buffer, values);
    return CUBE_OK;
}

cube_status vector_compress(const vector *values, const uint8_t *truths, size_t count, arena *arena,
                            vector *kept)
{
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, values->seconds, values->nulls, arena));
    kernels()->compress(values->words, truths, count, buffer.words);
    if (values->seconds)
        kernels()->compress(values->seconds, truths, count, buffer.seconds);
    if (values->nulls)
        kernels()->compress_flags(values->nulls, truths, count, buffer.nulls);
    *kept = buffer_view(&buffer, values);
    return CUBE_OK;
}

cube_status vector_nulls(const vector *values, size_t count, arena *arena, const uint8_t **nulls)
{
    *nulls = values->nulls;
    if (values->dictionary) {
        uint8_t *zeros;
        ALLOCATE(zeros, arena, count);
        *nulls = kernels()->flag_zeros(values->words, count, zeros) ? zeros : NULL;
    }
    return CUBE_OK;
}

/* Their bytes are about to be read one text at a time. Processors drop most of so long a run of prefetches.
 */
static void touch_long_texts(const vector *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (text_is_long(texts->seconds[i])) {
            const volatile char *bytes = text_pointer(texts->words[i]);
            (void)bytes[0];
            (void)bytes[text_length(texts->seconds[i]) - 1];
        }
    }
}

cube_status vector_decode(vector *values, size_t count, arena *arena)
{
    enum {
        CACHED_ENTRIES = 1 << 14
    };
    if (!values->dictionary)
        return CUBE_OK;
    uint32_t *codes;
    const uint8_t *nulls;
    ALLOCATE(codes, arena, count);
    kernels()->narrow(values->words, 1, count, codes);
    TRY(vector_nulls(values, count, arena, &nulls));
    vector entries = values->dictionary->values;
    entries.nulls = NULL;
    bool is_far = values->dictionary->count > CACHED_ENTRIES;
    TRY(vector_gather(&entries, codes, count, arena, values));
    if (is_far && values->seconds && count <= BATCH_ROWS)
        touch_long_texts(values, count);
    values->nulls = nulls;
    return CUBE_OK;
}

cube_status vector_keep_texts(vector *values, size_t count, arena *scratch, arena *texts)
{
    int64_t *words;
    ALLOCATE(words, scratch, count);
    for (size_t i = 0; i < count; i++) {
        words[i] = values->words[i];
        if (text_is_long(values->seconds[i])) {
            char *copy = arena_copy_text(texts, text_pointer(words[i]), text_length(values->seconds[i]));
            TRY_MEMORY(copy);
            words[i] = (int64_t)(uintptr_t)copy;
        }
    }
    values->words = words;
    return CUBE_OK;
}

cube_status vector_concatenate(data_type type, const vector *parts, const size_t *counts, size_t part_count,
                               bool null_row, arena *arena, vector *whole)
{
    const dictionary *coding = part_count ? parts[0].dictionary : NULL;
    size_t rows = null_row;
    bool seconds = !coding && type.kind == CUBE_TEXT;
    bool nulls = !coding && null_row;
    for (size_t i = 0; i < part_count; i++) {
        rows += counts[i];
        seconds |= parts[i].seconds != NULL;
        nulls |= parts[i].nulls != NULL;
    }
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, rows, seconds, nulls, arena));
    if (null_row)
        buffer_set(&buffer, 0, &(cube_value){.type = CUBE_NULL});
    for (size_t i = 0, row = null_row; i < part_count; row += counts[i++])
        buffer_write(&buffer, row, &parts[i], counts[i]);
    *whole = buffer_view(&buffer, &(vector){.dictionary = coding});
    return CUBE_OK;
}

cube_status vectors_nulls(const vector *vectors, size_t vector_count, size_t count, arena *arena,
                          const uint8_t **nulls)
{
    *nulls = NULL;
    for (size_t i = 0; i < vector_count; i++) {
        if (!vectors[i].nulls || !*nulls) {
            *nulls = *nulls ? *nulls : vectors[i].nulls;
            continue;
        }
        uint8_t *either;
        ALLOCATE(either, arena, count);
        kernels()->combine_truths(true, memcpy(either, *nulls, count), vectors[i].nulls, count);
        *nulls = either;
    }
    return CUBE_OK;
}

cube_status flags_select(const uint8_t *flags, bool wanted, size_t count, arena *arena, uint32_t **rows,
                         size_t *selected)
{
    uint8_t *truths;
    ALLOCATE(truths, arena, count);
    ALLOCATE(*rows, arena, count);
    memset(truths, wanted ? TRUTH_FALSE : TRUTH_TRUE, count);
    kernels()->set_flagged(truths, flags, wanted ? TRUTH_TRUE : TRUTH_FALSE, count);
    *selected = kernels()->select_true(truths, count, *rows);
    return CUBE_OK;
}

cube_status buffer_allocate(vector_buffer *buffer, size_t count, bool seconds, bool nulls, arena *arena)
{
    *buffer = (vector_buffer){0};
    ALLOCATE(buffer->words, arena, count);
    if (seconds)
        ALLOCATE(buffer->seconds, arena, count);
    if (nulls)
        ALLOCATE(buffer->nulls, arena, count);
    return CUBE_OK;
}

static void copy_or_zero(void *to, const void *from, size_t size)
{
    if (from && size)
        memcpy(to, from, size);
    else
        memset(to, 0, size);
}

void buffer_write(const vector_buffer *buffer, size_t first_row, const vector *values, size_t count)
{
    copy_or_zero(buffer->words + first_row, values->words, count * sizeof(int64_t));
    if (buffer->seconds)
        copy_or_zero(buffer->seconds + first_row, values->seconds, count * sizeof(int64_t));
    if (buffer->nulls)
        copy_or_zero(buffer->nulls + first_row, values->nulls, count);
}

vector buffer_finish(const vector_buffer *buffer, data_type type, size_t count)
{
    vector values = buffer_view(buffer, &(vector){0});
    if (values.nulls && !memchr(values.nulls, 1, count))
        values.nulls = NULL;
    if (values.seconds && type.kind != CUBE_TEXT) {
        bounds carries = kernels()->find_bounds(values.seconds, count);
        if (carries.min >= 0 && carries.max <= 0)
            values.seconds = NULL;
    }
    return values;
}
