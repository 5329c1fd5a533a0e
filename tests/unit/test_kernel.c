/* Each kernel against a plain loop, at sizes around every vector width. CUBE_KERNELS picks the table. */
#include "kernel/key_table.h"
#include "kernel/partitions.h"
#include "kernel/small_dictionary.h"
#include "kernel/sort.h"
#include "kernel/text.h"
#include "kernel/text_pattern.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <xxhash.h>

static const kernel_table *kernel;
static size_t count; /* of the rows in this round */
static arena scratch;
static void *blocks[4096];
static size_t block_count;

static uint64_t draw(void)
{
    static uint64_t state;
    uint64_t bits = state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Random bytes that end exactly, so that the sanitizer sees any overrun. They last for the round. */
__attribute__((noinline)) static void *unpadded(size_t size)
{
    uint8_t *bytes = malloc(MAX(size, 1));
    if (!bytes || block_count == COUNT_OF(blocks))
        abort();
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)draw();
    return blocks[block_count++] = bytes;
}

#define EACH_ROW for (size_t i = 0; i < count; i++)
#define ARRAY(type, length) ((type *)unpadded((length) * sizeof(type) + MEMORY_PADDING))
#define COLUMN(type, name, value)                                             \
    type *name = ARRAY(type, count); /* NOLINT(bugprone-macro-parentheses) */ \
    EACH_ROW(name)[i] = (type)(value)
#define ASSERT_ROWS(actual, expected) EACH_ROW assert_int_equal(actual, expected)
#define ANY_SET(flags) (memchr(flags, 1, count) != NULL)
#define OK(call) assert_int_equal(call, CUBE_OK)

static int64_t draw_word(void)
{
    static const int64_t edges[] = {0, 1, -1, INT64_MAX, INT64_MIN, INT64_C(0x7ff0000000000000)};
    return draw() % 4 ? (int64_t)draw() >> draw() % 64 : edges[draw() % COUNT_OF(edges)];
}

/* None, about one, half or all are set. */
static uint8_t *draw_flags(void)
{
    size_t share = (size_t[]){0, 1, count / 2, count}[draw() % 4];
    COLUMN(uint8_t, flags, draw() % count < share);
    return flags;
}

/* A fresh copy of the text that a number stands for. */
static text numbered_text(uint64_t number, int length)
{
    char written[64];
    size_t size = (size_t)snprintf(written, sizeof written, "%0*u", length, (unsigned)number);
    return text_from((span){arena_copy_text(&scratch, written, size), size});
}

static void numbers_load(void)
{
    int64_t *words = ARRAY(int64_t, count);
    for (unsigned bytes = 1, form = 0; bytes <= 8; bytes <<= form++ % 2) {
        const char *values = (char *)unpadded(count * bytes + 1) + 1;
        kernel->widen(values, bytes, form % 2, count, words);
        for (size_t i = 0; i < count; i++) {
            int64_t high = 0;
            memcpy((char *)&high + 8 - bytes, values + i * bytes, bytes);
            assert_int_equal(words[i], (high >> (64 - 8 * bytes)) & low_bits(form % 2 ? 64 : 8 * bytes));
        }
    }
    const uint8_t *flags = draw_flags();
    int128 *numbers = unpadded(count * sizeof *numbers);
    EACH_ROW numbers[i] = draw_word() + (flags[i] ? (int128)1 << (64 + draw() % 60) : 0);
    int64_t *carries = ARRAY(int64_t, count);
    int128 *joined = ARRAY(int128, count);
    assert_int_equal(kernel->split_wide(numbers, count, words, carries), ANY_SET(flags));
    kernel->join_wide(words, ANY_SET(flags) ? carries : NULL, count, joined);
    ASSERT_ROWS(words[i] == (int64_t)numbers[i] && joined[i] == numbers[i], true);
    unsigned shift = draw() % 128;
    int64_t mask = draw_word();
    int64_t *taken = ARRAY(int64_t, count);
    kernel->take_bits(words, ANY_SET(flags) ? carries : NULL, shift, mask, count, taken);
    ASSERT_ROWS(taken[i], (int64_t)(numbers[i] >> shift) & mask);

    size_t first = draw() % 20;
    uint8_t *bits = unpadded(divide_up(first + count, 8));
    uint8_t *clear = ARRAY(uint8_t, count);
    EACH_ROW bits[(first + i) / 8] =
        (uint8_t)((bits[(first + i) / 8] | 1 << (first + i) % 8) ^ flags[i] << (first + i) % 8);
    assert_int_equal(kernel->flag_clear_bits(bits, first, count, clear), ANY_SET(flags));
    ASSERT_ROWS(clear[i], flags[i]);
}

static void texts_load_and_store(void)
{
    size_t limit = (size_t[]){2, 9, 13, 16, 40}[draw() % 5];
    int64_t *offsets = unpadded((count + 1) * sizeof *offsets);
    int32_t *narrow = unpadded((count + 1) * sizeof *narrow);
    offsets[0] = narrow[0] = 3;
    EACH_ROW offsets[i + 1] = narrow[i + 1] = narrow[i] + (int32_t)(draw() % limit);
    const char *bytes = unpadded((size_t)offsets[count]);
    uint32_t *views = memset(unpadded(16 * count), 0, 16 * count);
    COLUMN(size_t, lengths, offsets[i + 1] - offsets[i]);
    for (size_t i = 0; i < count; i++) {
        views[4 * i] = (uint32_t)lengths[i];
        views[4 * i + 3] = lengths[i] > 12 ? (uint32_t)offsets[i] : 0;
        memcpy(&views[4 * i + 1], bytes + offsets[i], lengths[i] > 12 ? 4 : lengths[i]);
    }
    for (int form = 0; form < 3; form++) {
        int64_t *first = ARRAY(int64_t, count);
        int64_t *second = ARRAY(int64_t, count);
        uint64_t longest = form == 0   ? kernel->load_texts(offsets, 8, bytes, count, first, second)
                           : form == 1 ? kernel->load_texts(narrow, 4, bytes, count, first, second)
                                       : kernel->load_views(views, &bytes, NULL, count, first, second);
        assert_true(longest < 1 << TEXT_HASH_SHIFT);
        ASSERT_ROWS(second[i], text_from((span){bytes + offsets[i], lengths[i]}).second);
        ASSERT_ROWS(first[i], text_from((span){bytes + offsets[i], lengths[i]}).first);
        assert_int_equal(kernel->total_length(second, count), offsets[count] - 3);
        char *stored = unpadded((size_t)offsets[count] + 16);
        int32_t *ends = ARRAY(int32_t, count);
        kernel->store_texts(first, second, count, stored, 3, ends);
        ASSERT_ROWS(ends[i], offsets[i + 1]);
        assert_memory_equal(stored + 3, bytes + 3, (size_t)offsets[count] - 3);
    }
}

static void flags_and_truths_pick_rows(void)
{
    const uint8_t *flags = draw_flags();
    COLUMN(int64_t, words, draw_word() | 2);
    COLUMN(int64_t, changed, words[i]);
    uint8_t *found = ARRAY(uint8_t, count);
    kernel->zero_flagged(changed, flags, count);
    ASSERT_ROWS(changed[i], flags[i] ? 0 : words[i]);
    assert_int_equal(kernel->flag_zeros(changed, count, found), ANY_SET(flags));
    ASSERT_ROWS(found[i], flags[i]);
    const int64_t *others = ARRAY(int64_t, count);
    kernel->copy_flagged(changed, others, flags, count);
    ASSERT_ROWS(changed[i], flags[i] ? others[i] : words[i]);

    COLUMN(uint8_t, truths, flags[i] ? TRUTH_TRUE : draw() % 2);
    uint32_t *rows = ARRAY(uint32_t, count);
    const uint8_t *nulls = draw_flags();
    size_t selected = kernel->select_true(truths, count, rows);
    kernel->compress(words, truths, count, changed);
    kernel->compress_flags(nulls, truths, count, found);
    size_t next = 0;
    for (size_t i = 0; i < count; next += flags[i++])
        assert_true(!flags[i] || (rows[next] == i && changed[next] == words[i] && found[next] == nulls[i]));
    assert_int_equal(selected, next);

    bool any = draw() % 2;
    COLUMN(uint8_t, before, draw() % 3);
    COLUMN(uint8_t, combined, before[i]);
    kernel->combine_truths(any, combined, truths, count);
    ASSERT_ROWS(combined[i], any ? MAX(before[i], truths[i]) : MIN(before[i], truths[i]));
    kernel->set_flagged(truths, flags, TRUTH_UNKNOWN, count);
    ASSERT_ROWS(truths[i] == TRUTH_TRUE || (flags[i] && truths[i] != TRUTH_UNKNOWN), false);
}

static void rows_move_by_number(void)
{
    const int64_t *words = ARRAY(int64_t, 3 * count);
    const uint8_t *flags = draw_flags();
    COLUMN(uint32_t, rows, draw() % count);
    COLUMN(uint32_t, reversed, count - 1 - i);
    COLUMN(int64_t, codes, rows[i]);
    COLUMN(uint8_t, expected, flags[rows[i]]);
    int64_t *moved = ARRAY(int64_t, count);
    uint8_t *moved_flags = ARRAY(uint8_t, count);
    uint32_t *narrowed = ARRAY(uint32_t, count);
    kernel->gather(words, rows, count, moved);
    ASSERT_ROWS(moved[i], words[rows[i]]);
    kernel->scatter(words, reversed, count, moved);
    ASSERT_ROWS(moved[reversed[i]], words[i]);
    kernel->gather_strided(words, 3, count, moved);
    ASSERT_ROWS(moved[i], words[3 * i]);
    assert_int_equal(kernel->gather_flags(flags, rows, count, moved_flags), ANY_SET(expected));
    ASSERT_ROWS(moved_flags[i], expected[i]);
    kernel->translate(reversed, codes, count, moved);
    ASSERT_ROWS(moved[i], reversed[rows[i]]);
    kernel->narrow(codes, 5, count, narrowed);
    ASSERT_ROWS(narrowed[i], 5 * rows[i]);
}

/* Where a range is at an end of the words, a step from its start wraps around. */
static bounds draw_range(void)
{
    int64_t spread = (int64_t[]){0, 5, 62, 63, 64, 300}[draw() % 6];
    int64_t least = (int64_t[]){0, -3, INT64_MIN, INT64_MAX - spread}[draw() % 4];
    return (bounds){least, least + spread};
}

#define WITHIN(range, word) ((word) >= (range).min && (word) <= (range).max)

static int64_t *draw_near(bounds range)
{
    const uint8_t *far = draw_flags();
    uint64_t size = bounds_spread(range) + 1;
    COLUMN(int64_t, words,
           (uint64_t)range.min + (far[i] ? (uint64_t[]){size, -1, draw() << 32}[draw() % 3] : draw() % size));
    return words;
}

static void words_compare(void)
{
    bounds range = draw_range();
    size_t size = bounds_spread(range) + 1;
    const int64_t *a = draw_near(range);
    const int64_t *b = draw_near(range);
    uint8_t *truths = ARRAY(uint8_t, count);
    for (int wanted = IF_LESS; wanted <= (IF_EQUAL | IF_GREATER); wanted++) {
        kernel->compare((comparison)wanted, a, b, count, truths);
        ASSERT_ROWS(truths[i], wanted & (a[i] < b[i]   ? IF_LESS
                                         : a[i] > b[i] ? IF_GREATER
                                                       : IF_EQUAL)
                                   ? TRUTH_TRUE
                                   : 0);
    }
    const bounds ranges[] = {range, NO_BOUNDS, {INT64_MIN, INT64_MAX}, {draw_word(), draw_word()}};
    for (size_t r = 0; r < COUNT_OF(ranges); r++) {
        kernel->compare_range(a, ranges[r], count, truths);
        ASSERT_ROWS(truths[i], WITHIN(ranges[r], a[i]) ? TRUTH_TRUE : TRUTH_FALSE);
    }
    uint8_t *members = ARRAY(uint8_t, size + 1);
    uint32_t *map = ARRAY(uint32_t, size + 1);
    uint32_t *rows = ARRAY(uint32_t, count);
    for (size_t i = 0; i < size; i++)
        members[i] &= TRUTH_TRUE;
    map[size] = members[size] = 0;
    kernel->test_members(members, range, a, count, truths);
    ASSERT_ROWS(truths[i], WITHIN(range, a[i]) ? members[a[i] - range.min] : TRUTH_FALSE);
    kernel->find_dense(map, range, a, count, rows);
    ASSERT_ROWS(rows[i], WITHIN(range, a[i]) ? map[a[i] - range.min] : 0);
}

static void numbers_compute(void)
{
    unsigned bits = (unsigned[]){3, 31, 51, 52, 53, 62}[draw() % 6];
    COLUMN(int64_t, a, draw_word() >> (63 - bits));
    COLUMN(int64_t, b, draw_word() >> (63 - bits));
    int64_t *results = ARRAY(int64_t, count);
    bounds range = NO_BOUNDS;
    EACH_ROW range = bounds_join(range, (bounds){a[i], a[i]});
    assert_int_equal(kernel->find_bounds(a, count).min, range.min);
    assert_int_equal(kernel->find_bounds(a, count).max, range.max);
    assert_int_equal(kernel->magnitude(a, count), bit_width((uint64_t)MAX(range.max, ~range.min)));
    kernel->fill(results, a[0], count);
    ASSERT_ROWS(results[i], a[0]);
    const uint8_t *flags = draw() % 2 ? draw_flags() : NULL;
    kernel->flip(a, b[0], flags, count, results);
    ASSERT_ROWS(results[i], flags && flags[i] ? 0 : a[i] ^ b[0]);
    for (int remainder = 0; remainder < 2; remainder++) {
        kernel->divide_integers(remainder, a, b, bits + 1, count, results);
        EACH_ROW assert_true(b[i] == 0 || results[i] == (remainder ? a[i] % b[i] : a[i] / b[i]));
    }
    double *x = ARRAY(double, count);
    double *floats = ARRAY(double, count);
    COLUMN(double, y, b[i] | 1);
    kernel->integers_to_floats(a, 100, count, x);
    EACH_ROW assert_true(x[i] == (double)a[i] / 100);
    for (arithmetic each = ARITHMETIC_ADD; each <= ARITHMETIC_DIVIDE; each++) {
        kernel->compute_floats(each, x, y, count, floats);
        ASSERT_ROWS((floats[i] == (double[]){x[i] + y[i], x[i] - y[i], x[i] * y[i], x[i] / y[i]}[each]),
                    true);
    }
    for (arithmetic each = ARITHMETIC_ADD; each <= ARITHMETIC_MULTIPLY; each++) {
        kernel->compute_integers(each, a, b, count, results);
        ASSERT_ROWS(results[i], ((uint64_t[]){a[i] + b[i], a[i] - b[i], (uint64_t)a[i] * b[i]}[each]));
    }
    COLUMN(int64_t, patterns, draw_word());
    memcpy(x, patterns, count * sizeof *x);
    kernel->order_floats(patterns, count, results);
    ASSERT_ROWS(results[i] < results[0], x[i] < x[0] || (x[i] == x[i] && x[0] != x[0]));
    ASSERT_ROWS(results[i] == results[0], x[i] == x[0] || (x[i] != x[i] && x[0] != x[0]));
}

/* The layout and the checksum are in files, so every table must give these very bytes. */
static void bits_pack_at_every_width(void)
{
    COLUMN(uint32_t, rows, draw() % count);
    int64_t *words = ARRAY(int64_t, count);
    int64_t *unpacked = ARRAY(int64_t, count);
    for (unsigned width = (unsigned)draw() % 5; width <= 64; width += 5) {
        int64_t base = draw_word();
        size_t size = packed_words(count, width) * sizeof(uint64_t);
        uint64_t *packed = ARRAY(uint64_t, packed_words(count, width));
        uint64_t *expected = memset(unpadded(size), 0, size);
        for (size_t i = 0; i < count; i++) {
            uint64_t value = draw() & low_bits(width);
            words[i] = (int64_t)(value + (uint64_t)base);
            for (size_t bit = 0, at = i / PACK_LANES * width; bit < width; bit++, at++)
                expected[at / 64 * PACK_LANES + i % PACK_LANES] |= (value >> bit & 1) << at % 64;
        }
        kernel->pack_bits(words, base, width, count, packed);
        assert_memory_equal(packed, expected, size);
        assert_int_equal(kernel->checksum(expected, size), XXH3_64bits(expected, size));
        kernel->unpack_bits(packed, base, width, count, unpacked);
        ASSERT_ROWS(unpacked[i], words[i]);
        kernel->unpack_rows(packed, base, width, rows, count, unpacked);
        ASSERT_ROWS(unpacked[i], words[rows[i]]);
    }
}

/* Its keys hold 5 below the field. */
static key_target draw_target(void)
{
    COLUMN(int64_t, key, 5);
    COLUMN(uint8_t, misfits, 0);
    return (key_target){key, draw() % 2, 3 + (unsigned)draw() % 29, misfits};
}

/* A code of -1 stands for a misfit. */
static void assert_packed(bool any, const key_target *target, const uint8_t *nulls, int64_t *codes)
{
    EACH_ROW codes[i] = nulls && nulls[i] ? 0 : codes[i];
    ASSERT_ROWS(target->misfits[i], codes[i] < 0);
    assert_int_equal(any, ANY_SET(target->misfits));
    int64_t *fields = ARRAY(int64_t, count);
    kernel->unpack_field(target->key, target->shift, 32, -7, count, fields);
    EACH_ROW assert_true(codes[i] < 0 ||
                         (fields[i] == codes[i] - 7 &&
                          target->key[i] == (codes[i] << target->shift) + (target->first ? 0 : 5)));
}

static void ranges_pack(void)
{
    bounds range = draw_range();
    const int64_t *words = draw_near(range);
    const uint8_t *nulls = draw() % 2 ? draw_flags() : NULL;
    key_target target = draw_target();
    COLUMN(int64_t, codes, WITHIN(range, words[i]) ? words[i] - range.min + !!nulls : -1);
    assert_packed(kernel->pack_range(words, nulls, range, !!nulls, count, &target), &target, nulls, codes);
}

static void halves_pack(void)
{
    bounds range = draw_range();
    const int64_t *near = draw_near(range);
    size_t whole = count / PACK_LANES * PACK_LANES;
    if (whole == 0)
        return;
    count = whole;
    int32_t *halves = unpadded(count * sizeof *halves);
    EACH_ROW halves[i] = (int32_t)near[i];
    key_target target = draw_target();
    COLUMN(int64_t, codes, WITHIN(range, halves[i]) ? halves[i] - range.min + 1 : -1);
    assert_packed(kernel->pack_halves(halves, range, 1, count, &target), &target, NULL, codes);
}

static void dictionaries_pack(void)
{
    size_t size = (size_t[]){2, 9, 100, 200}[draw() % 4];
    int length = (int[]){0, 1, 7, 8, 15}[draw() % 5]; /* 0 for numbers */
    int64_t values[2][DICTIONARY_CODES];
    for (size_t code = 0; code < size; code++) {
        text value = length ? numbered_text(code, length) : (text){(int64_t)((code - 1) << 40), 0};
        values[0][code] = value.first;
        values[1][code] = value.second;
    }
    const small_dictionary *dictionary;
    OK(small_dictionary_build(values[0], length ? values[1] : NULL, size, &scratch, &dictionary));
    assert_non_null(dictionary);
    const uint8_t *odd = draw_flags();
    const uint8_t *nulls = draw() % 2 ? draw_flags() : NULL;
    COLUMN(int64_t, codes, 1 + draw() % (size - 1));
    COLUMN(int64_t, first, values[0][codes[i]]);
    COLUMN(int64_t, second, values[1][codes[i]]);
    for (size_t i = 0; i < count; i++) {
        if (odd[i] && length && length < TEXT_INLINE && draw() % 2)
            second[i] += INT64_C(1) << TEXT_LENGTH_SHIFT; /* the same text, and a NUL */
        else if (odd[i])
            first[i] ^= 0x40;
        codes[i] = odd[i] ? -1 : codes[i];
    }
    key_target target = draw_target();
    bool any = kernel->pack_dictionary(first, length ? second : NULL, nulls, dictionary, count, &target);
    assert_packed(any, &target, nulls, codes);
}

/* Between all zeros and all nines, a text's code is the number that it spells. */
static void patterns_pack(void)
{
    int length = 9 + (int)(draw() % 7);
    uint64_t greatest = (uint64_t[]){9, 9999, 999999999}[draw() % 3];
    text ends[] = {numbered_text(0, length), numbered_text(greatest, length), numbered_text(0, 20)};
    const int64_t sample[2][3] = {{ends[0].first, ends[1].first, ends[2].first},
                                  {ends[0].second, ends[1].second, ends[2].second}};
    text_pattern pattern;
    assert_false(text_pattern_find(sample[0], sample[1], NULL, 3, &pattern));
    assert_true(text_pattern_find(sample[0], sample[1], (uint8_t[]){0, 0, 1}, 3, &pattern));
    assert_int_equal(pattern.code_count, greatest + 1);
    const uint8_t *odd = draw_flags();
    const uint8_t *nulls = draw() % 2 ? draw_flags() : NULL;
    COLUMN(int64_t, numbers, draw() % 9 ? draw() % (greatest + 1) : greatest);
    COLUMN(int64_t, codes, odd[i] ? -1 : numbers[i] + !!nulls);
    COLUMN(int64_t, first, numbers[i]);
    int64_t *second = ARRAY(int64_t, count);
    kernel->unpack_pattern(&pattern, count, first, second);
    for (size_t i = 0; i < count; i++) {
        text value = numbered_text((uint64_t)numbers[i], length);
        assert_true(first[i] == value.first && second[i] == value.second);
        if (odd[i])
            ((char *)&value)[draw() % sizeof value] = draw() % 2 ? '0' - 1 : '9' + 1;
        first[i] = value.first;
        second[i] = value.second;
    }
    key_target target = draw_target();
    assert_packed(kernel->pack_pattern(first, second, nulls, &pattern, !!nulls, count, &target), &target,
                  nulls, codes);
}

/* The keys that the numbers stand for: perhaps a text, which is NULL for 0, and then words. */
static void make_keys(const key_table *table, const uint32_t *numbers, int64_t *const *words)
{
    for (size_t w = 0; w < table->key_words; w++)
        EACH_ROW words[w][i] =
            (int64_t)((uint64_t)(w + 1 == table->key_words ? numbers[i] : numbers[i] % 3) << 40);
    if (!table->text_count)
        return;
    COLUMN(uint8_t, nulls, numbers[i] == 0);
    int64_t *second = ARRAY(int64_t, count);
    for (size_t i = 0; i < count; i++) {
        text value = nulls[i] ? (text){0, 0} : numbered_text(numbers[i], (int)(numbers[i] % 50));
        words[0][i] = value.first;
        second[i] = value.second;
    }
    kernel->seal_texts(words[0], second, nulls, count, words[1]);
    int64_t *unsealed = ARRAY(int64_t, count);
    COLUMN(uint8_t, found, 0);
    assert_int_equal(kernel->unseal_texts(words[1], count, unsealed, found), ANY_SET(nulls));
    ASSERT_ROWS(unsealed[i] == second[i] && found[i] == nulls[i], true);
}

static void key_tables_give_each_key_one_entry(void)
{
    size_t texts = draw() % 2;
    size_t key_words = 1 + texts + draw() % 4;
    size_t range = (size_t[]){3, 200, 20000}[draw() % 3];
    key_table table = {NULL, key_words, texts, .stride = key_words + 1};
    uint32_t *known = ARRAY(uint32_t, range);
    uint32_t *offsets = ARRAY(uint32_t, count);
    int64_t *words[5];
    for (size_t w = 0; w < COUNT_OF(words); w++)
        words[w] = ARRAY(int64_t, count);
    for (size_t batch = 0, distinct = 0; batch < 12; batch++) {
        if (batch % 9 == 0) {
            key_table_clear(&table);
            memset(known, 0xff, range * sizeof *known);
            distinct = 0;
        }
        COLUMN(uint32_t, numbers, draw() % range);
        make_keys(&table, numbers, words);
        key_table_find(&table, (const int64_t *const *)words, count, offsets);
        ASSERT_ROWS(offsets[i], known[numbers[i]]);
        OK(key_table_insert(&table, (const int64_t *const *)words, count, batch % 2 ? &scratch : NULL,
                            offsets));
        for (size_t i = 0; i < count; i++) {
            bool is_new = known[numbers[i]] == KEY_ABSENT;
            assert_true(is_new || offsets[i] == known[numbers[i]]);
            assert_int_equal(table.entries[offsets[i] + key_words], is_new ? 0 : numbers[i] + 1);
            table.entries[offsets[i] + key_words] = numbers[i] + 1;
            known[numbers[i]] = offsets[i];
            distinct += is_new;
        }
        assert_int_equal(table.count, distinct);
    }
    key_table_free(&table);
}

static void lanes_update(void)
{
    size_t lane_count = 1 + draw() % 9;
    size_t groups = (size_t[]){1, 5, 20000}[draw() % 3];
    size_t repeats = draw() % 2 ? 1 : 40;
    int64_t *states = arena_zeroed(&scratch, groups * lane_count, sizeof *states);
    uint64_t *expected = arena_zeroed(&scratch, groups * lane_count, sizeof *expected);
    COLUMN(uint32_t, offsets, i % repeats ? offsets[i - 1] : draw() % groups * lane_count);
    uint8_t operations[9];
    const int64_t *columns[9];
    bool reduces = groups == 1 && repeats == 1;
    lane_run run = {states, operations, columns, lane_count, 0};
    for (size_t lane = 0; lane < lane_count; lane++) {
        lane_operation operation = (lane_operation)(draw() % (LANE_MAX_UNSIGNED + 1));
        bool as_halves = operation == LANE_ADD && !reduces && draw() % 2;
        COLUMN(int32_t, halves, draw_word());
        COLUMN(uint64_t, inputs, as_halves ? halves[i] : draw_word());
        operations[lane] = (uint8_t)operation;
        columns[lane] = as_halves ? (const void *)halves : inputs;
        run.halves |= (uint64_t)as_halves << lane;
        for (size_t i = 0; i < count; i++) {
            uint64_t *state = &expected[offsets[i] + lane];
            if (operation == LANE_ADD_FLOAT) /* quarters, whose sum is the same in any order */
                *(double *)state += ((double *)inputs)[i] = (double)(draw() % 999) / 4;
            else
                *state = operation == LANE_ADD ? *state + inputs[i] : MAX(*state, inputs[i]);
        }
    }
    for (size_t lane = 0; reduces && lane < lane_count; lane++)
        kernel->reduce_lane((lane_operation)operations[lane], states + lane, columns[lane], count, NULL);
    if (!reduces)
        kernel->update_lanes(&run, offsets, count, NULL);
    assert_memory_equal(states, expected, groups * lane_count * sizeof *states);
}

static void words_sort_and_rank(void)
{
    count *= draw() % 4 ? 1 : 20;
    uint64_t mask = (uint64_t[]){0, 0xf, 0xfff, 0xff00ff00, UINT64_C(0xf) << 60, UINT64_MAX}[draw() % 6];
    uint64_t step = draw() % 2 << 12; /* with it, narrow keys are in order but for their low bits */
    COLUMN(uint64_t, keys, (draw() & mask) + i / 50 * step);
    COLUMN(uint64_t, sorted, keys[i]);
    COLUMN(uint32_t, rows, i);
    sort_words(sorted, rows, count, ARRAY(uint64_t, count), ARRAY(uint32_t, count));
    ASSERT_ROWS(rows[i] < count && keys[rows[i]] == sorted[i], true);
    ASSERT_ROWS(i == 0 || sorted[i - 1] < sorted[i] + (uint128)(rows[i - 1] < rows[i]), true);

    /* The same keys, whole, and cut into two or three words. */
    COLUMN(uint32_t, places, i ? places[i - 1] + (sorted[i] != sorted[i - 1]) : 0);
    COLUMN(int64_t, high, keys[i] >> 62 << 62);
    COLUMN(int64_t, middle, keys[i] >> 2 << 4);
    COLUMN(int64_t, low, keys[i] & 3);
    const int64_t *const forms[3][3] = {{(int64_t *)keys}, {high, (int64_t *)keys}, {high, middle, low}};
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        uint32_t *ranks = ARRAY(uint32_t, count);
        size_t distinct;
        OK(rank_keys(forms[form], form + 1, count, &scratch, ranks, &distinct));
        assert_int_equal(distinct, places[count - 1] + 1);
        ASSERT_ROWS(ranks[rows[i]], places[i]);
    }
}

static void partitions_keep_their_rows_in_order(void)
{
    size_t partition_count = 1 + draw() % 20;
    size_t row_words = 1 + draw() % 8;
    COLUMN(uint32_t, targets, draw() % partition_count);
    const int64_t *words[8];
    for (size_t w = 0; w < row_words; w++)
        words[w] = ARRAY(int64_t, count);
    partitions set = {0};
    OK(partitions_start(&set, partition_count, row_words, draw() % 9000, &scratch));
    for (int batch = 0; batch < 2; batch++)
        OK(partitions_add(&set, targets, words, count, &scratch));
    for (size_t p = 0; p < partition_count; p++) {
        const partition_page *page = partitions_first_page(&set, p);
        size_t rows = 0;
        for (size_t i = 0, row = 0; i < 2 * count; i++) {
            if (targets[i % count] != p)
                continue;
            for (size_t w = 0; w < row_words; w++)
                assert_int_equal(page->words[row * row_words + w], words[w][i % count]);
            rows++;
            if (++row == partitions_page_rows(&set, p, page)) {
                page = page->newer;
                row = 0;
            }
        }
        assert_null(page);
        assert_int_equal(partitions_rows(&set, p), rows);
    }
}

static void dates_come_apart_as_in_libc(void)
{
    COLUMN(int64_t, days, (int32_t)draw_word() ^ (draw() % 8 ? 0 : INT32_MIN));
    int64_t *parts = ARRAY(int64_t, count);
    for (date_part part = PART_YEAR; part <= PART_DAY_OF_YEAR; part++) {
        kernel->take_date_parts(part, days, count, parts);
        for (size_t i = 0; i < count; i++) {
            struct tm date;
            assert_non_null(gmtime_r(&(time_t){days[i] * 86400}, &date));
            int expected[] = {[PART_YEAR] = date.tm_year + 1900,
                              [PART_QUARTER] = date.tm_mon / 3 + 1,
                              [PART_MONTH] = date.tm_mon + 1,
                              [PART_DAY] = date.tm_mday,
                              [PART_DAY_OF_YEAR] = date.tm_yday + 1};
            assert_int_equal(parts[i], expected[part]);
        }
    }
}

static void run_rounds(void **state)
{
    static const size_t counts[] = {1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 200, 1023, 1024};
    for (size_t round = 0; round < 24 * COUNT_OF(counts); round++) {
        count = counts[round % COUNT_OF(counts)];
        (*(void (**)(void)) * state)();
        arena_free(&scratch);
        while (block_count)
            free(blocks[--block_count]);
    }
}

#define ROUNDS(test) ((struct CMUnitTest){#test, run_rounds, .initial_state = &(void (*)(void)){test}})

int main(void)
{
    kernel = kernels();
    const struct CMUnitTest tests[] = {
        ROUNDS(numbers_load),
        ROUNDS(texts_load_and_store),
        ROUNDS(flags_and_truths_pick_rows),
        ROUNDS(rows_move_by_number),
        ROUNDS(words_compare),
        ROUNDS(numbers_compute),
        ROUNDS(dates_come_apart_as_in_libc),
        ROUNDS(bits_pack_at_every_width),
        ROUNDS(ranges_pack),
        ROUNDS(halves_pack),
        ROUNDS(dictionaries_pack),
        ROUNDS(patterns_pack),
        ROUNDS(key_tables_give_each_key_one_entry),
        ROUNDS(lanes_update),
        ROUNDS(words_sort_and_rank),
        ROUNDS(partitions_keep_their_rows_in_order),
    };
    return cmocka_run_group_tests_name(kernel->name, tests, NULL, NULL);
}
