#include "exec/key_layout.h"

#include "column/dictionary.h"
#include "column/index.h"
#include "kernel/small_dictionary.h"
#include "kernel/text_pattern.h"

enum {
    SMALL_RANGE_BITS = 12, /* a dictionary would not beat it */
    WIDEST_FIELD = 48,
    SMALLEST_SAMPLE = 32,
    NEW_VALUES_IN = 8, /* one in this many may first show in the second half of a sample */
    RANGE_MARGIN = 16, /* a range is taken to be wider than its sample by one part in this many */
};

/* A coded key's range covers NULL already. */
static unsigned null_codes(const column_facts *key)
{
    return key->nullable && !key->dictionary;
}

static unsigned range_bits(const column_facts *key)
{
    uint64_t spread = bounds_spread(key->range);
    return key->bounded && spread >> WIDEST_FIELD == 0 ? bit_width(spread + null_codes(key)) : 64;
}

bool key_needs_sample(const column_facts *key)
{
    return !key->dictionary && range_bits(key) > SMALL_RANGE_BITS;
}

/* Widens the sample's range to fill the bits that it needs anyway. */
static void guess_range(column_facts *key, const vector *sample, size_t rows)
{
    column_facts seen = facts_of_vector(key->type, sample, rows);
    uint64_t spread = bounds_spread(seen.range);
    key->wide = seen.wide;
    if (!seen.bounded || spread >> (WIDEST_FIELD - 1) || bounds_magnitude(seen.range) > 62)
        return;
    unsigned bits = bit_width(spread + spread / RANGE_MARGIN + null_codes(key));
    if (range_bits(key) <= bits + 1)
        return;
    int64_t slack = (int64_t)(low_bits(bits) - null_codes(key) - spread);
    key->bounded = true;
    key->range = (bounds){seen.range.min - slack / 2, seen.range.max + (slack - slack / 2)};
}

static cube_status hash_perfectly(workspace *work, key_part *part, const dictionary *values)
{
    data_type type = part->facts.type;
    const int64_t *words[2] = {values->values.words, type.kind == CUBE_TEXT ? values->values.seconds : NULL};
    if (type.kind == CUBE_FLOAT)
        TRY(key_words_of(&values->values, type, values->count, work->arena, words));
    TRY(small_dictionary_build(words[0], words[1], values->count, work->arena, &part->codes));
    if (part->codes) {
        part->form = KEY_DICTIONARY;
        part->bits = bit_width(values->count - 1);
        part->values = values;
    }
    return CUBE_OK;
}

static cube_status guess_dictionary(workspace *work, key_part *part, const vector *sample, size_t rows)
{
    data_type type = part->facts.type;
    for (size_t i = 0; type.kind == CUBE_TEXT && i < rows; i++)
        if (text_is_long(sample->seconds[i]))
            return CUBE_OK;
    /* If the second half of the sample adds many values, the rest of the input will too. */
    const dictionary *values = NULL;
    size_t in_half = 0;
    size_t lengths[] = {MIN(rows / 2, 2 * DICTIONARY_CODES), rows / 2, rows};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        in_half = values ? values->count : 0;
        TRY(dictionary_build(sample, type, lengths[i], false, work->arena, &values, NULL));
        /* A pattern is quicker, and takes values that the sample missed, so it may have a bit more. */
        if (values->count > DICTIONARY_CODES ||
            (part->form == KEY_PATTERN && part->bits <= bit_width(values->count - 1) + 1))
            return CUBE_OK;
    }
    bool is_whole = values->count > 1 && values->count - in_half <= values->count / NEW_VALUES_IN;
    return is_whole ? hash_perfectly(work, part, values) : CUBE_OK;
}

static cube_status guess_pattern(workspace *work, key_part *part, const vector *sample, size_t rows)
{
    text_pattern *pattern;
    ALLOCATE(pattern, work->arena, 1);
    if (!text_pattern_find(sample->words, sample->seconds, sample->nulls, rows, pattern))
        return CUBE_OK;
    part->form = KEY_PATTERN;
    part->bits = bit_width(pattern->code_count - 1 + null_codes(&part->facts));
    part->pattern = pattern;
    return CUBE_OK;
}

static cube_status choose_form(workspace *work, key_part *part, const vector *sample, size_t rows)
{
    column_facts *key = &part->facts;
    if (sample && key_needs_sample(key))
        guess_range(key, sample, rows);
    part->form = range_bits(key) < 64 ? KEY_RANGE : KEY_WORDS;
    part->bits = part->form == KEY_RANGE ? range_bits(key) : key->nullable && key->type.kind != CUBE_TEXT;
    if (sample && key->type.kind == CUBE_TEXT)
        TRY(guess_pattern(work, part, sample, rows));
    if (sample && key_needs_sample(key) && !key->wide)
        TRY(guess_dictionary(work, part, sample, rows));
    if (part->form == KEY_WORDS)
        part->word_count = key->type.kind == CUBE_TEXT || key->wide ? 2 : 1;
    return CUBE_OK;
}

static void place_whole_words(key_layout *layout, bool texts)
{
    for (key_part *part = layout->parts; part < layout->parts + layout->count; part++) {
        if (part->form == KEY_WORDS && (part->facts.type.kind == CUBE_TEXT) == texts) {
            part->first_word = layout->words;
            layout->words += part->word_count;
            layout->texts += texts;
        }
    }
}

static void place_fields(key_layout *layout)
{
    layout->first_field_word = layout->words;
    for (size_t first = 0, end = 0; first < layout->count; first = end) {
        unsigned bits = 0;
        for (; end < layout->count && bits + layout->parts[end].bits <= 64; end++)
            bits += layout->parts[end].bits;
        if (first == 0)
            layout->leading_bits = bits;
        for (size_t i = first, shift = bits; i < end; i++) {
            shift -= layout->parts[i].bits;
            layout->parts[i].field_word = layout->words;
            layout->parts[i].shift = (unsigned)shift % 64;
        }
        layout->words += bits > 0;
    }
    layout->words = MAX(layout->words, 1);
}

cube_status key_layout_make(workspace *work, const column_facts *keys, size_t count, const frame *sample,
                            key_layout *layout)
{
    *layout = (key_layout){.count = count};
    ALLOCATE(layout->parts, work->arena, count);
    for (size_t i = 0; i < count; i++) {
        bool is_sampled = sample && sample->rows >= SMALLEST_SAMPLE && !sample->columns[i].dictionary;
        layout->parts[i] = (key_part){.facts = keys[i]};
        TRY(choose_form(work, &layout->parts[i], is_sampled ? &sample->columns[i] : NULL,
                        is_sampled ? sample->rows : 0));
    }
    place_whole_words(layout, true);
    place_whole_words(layout, false);
    place_fields(layout);
    return CUBE_OK;
}

/* Returns through `misfit` whether it flagged any row. */
static cube_status pack_part(const key_part *part, const vector *key, size_t count, arena *scratch,
                             const key_target *target, const int64_t **words, bool *misfit)
{
    const column_facts *facts = &part->facts;
    bool is_text = facts->type.kind == CUBE_TEXT;
    for (size_t i = 0; key->seconds && !is_text && part->word_count < 2 && i < count; i++)
        *misfit |= target->misfits[i] |= key->seconds[i] != 0;
    if (part->form == KEY_RANGE) {
        *misfit |=
            kernels()->pack_range(key->words, key->nulls, facts->range, null_codes(facts), count, target);
        return CUBE_OK;
    }
    if (part->form == KEY_PATTERN) {
        *misfit |= kernels()->pack_pattern(key->words, key->seconds, key->nulls, part->pattern,
                                           null_codes(facts), count, target);
        return CUBE_OK;
    }
    const int64_t *own[2] = {key->words, is_text ? key->seconds : NULL};
    if (part->form == KEY_WORDS || facts->type.kind == CUBE_FLOAT)
        TRY(key_words_of(key, facts->type, count, scratch, own));
    if (part->form == KEY_DICTIONARY) {
        *misfit |= kernels()->pack_dictionary(own[0], own[1], key->nulls, part->codes, count, target);
        return CUBE_OK;
    }
    for (size_t w = 0; w < MIN(part->word_count, COUNT_OF(own)); w++)
        words[part->first_word + w] = own[w];
    if (part->bits)
        (void)kernels()->pack_range(zero_words, key->nulls, (bounds){0, 0}, 1, count, target);
    return CUBE_OK;
}

cube_status key_layout_pack(const key_layout *layout, const key_values *keys, size_t count, arena *scratch,
                            const int64_t **words, const uint8_t **misfits)
{
    key_target target;
    bool misfit = false;
    ALLOCATE_ZEROED(target.misfits, scratch, count);
    for (size_t w = layout->first_field_word; w < layout->words; w++)
        words[w] = NULL;
    for (size_t i = 0; i < layout->count; i++) {
        const key_part *part = &layout->parts[i];
        /* A field of no bits is still checked, into words that are thrown away. */
        target.first = !part->bits || !words[part->field_word];
        target.shift = part->shift;
        if (target.first)
            ALLOCATE(target.key, scratch, count);
        else
            target.key = (int64_t *)words[part->field_word];
        if (part->bits)
            words[part->field_word] = target.key;
        if (keys[i].halves)
            misfit |= kernels()->pack_halves(keys[i].halves, part->facts.range, null_codes(&part->facts),
                                             count, &target);
        else
            TRY(pack_part(part, &keys[i].vector, count, scratch, &target, words, &misfit));
    }
    if (!words[layout->words - 1])
        words[layout->words - 1] = zero_words;
    *misfits = misfit ? target.misfits : NULL;
    return CUBE_OK;
}

cube_status key_layout_unpack(const key_layout *layout, size_t key, const int64_t *const *words, size_t count,
                              arena *scratch, vector *values)
{
    const key_part *part = &layout->parts[key];
    const column_facts *facts = &part->facts;
    const int64_t *field_word = words[part->bits ? part->field_word : 0];
    vector_buffer field = {0};
    if (part->form != KEY_WORDS || part->bits)
        TRY(buffer_allocate(&field, count, part->form == KEY_PATTERN, null_codes(facts), scratch));
    bool has_nulls = false;
    if (field.words && (field.nulls || part->form == KEY_DICTIONARY))
        kernels()->unpack_field(field_word, part->shift, part->bits, 0, count, field.words);
    if (part->form == KEY_DICTIONARY) {
        *values = (vector){.words = field.words, .dictionary = part->values};
        return vector_decode(values, count, scratch);
    }
    if (field.nulls)
        has_nulls = kernels()->flag_zeros(field.words, count, field.nulls);
    if (part->form == KEY_WORDS) {
        const int64_t *own[2] = {words[part->first_word],
                                 part->word_count > 1 ? words[part->first_word + 1] : NULL};
        TRY(key_words_to_vector(own, facts->type, count, scratch, values));
    } else {
        int64_t base = (int64_t)((uint64_t)(field.seconds ? 0 : facts->range.min) - null_codes(facts));
        kernels()->unpack_field(field_word, part->shift, part->bits, base, count, field.words);
        if (field.seconds)
            kernels()->unpack_pattern(part->pattern, count, field.words, field.seconds);
        if (has_nulls)
            kernels()->zero_flagged(field.words, field.nulls, count);
        if (has_nulls && field.seconds)
            kernels()->zero_flagged(field.seconds, field.nulls, count);
        *values = (vector){field.words, field.seconds, .dictionary = facts->dictionary};
    }
    if (has_nulls)
        values->nulls = field.nulls;
    return CUBE_OK;
}
