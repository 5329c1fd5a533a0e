/* The kernels behind variances, sketches and quantiles, in every table that the processor can run. */
#include "kernel/moments.h"
#include "kernel/selection.h"
#include "kernel/sketch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

enum {
    ROOM = BATCH_ROWS + 2 * PACK_LANES
};

static const size_t counts[] = {1, 2, 7, 8, 9, 31, 33, 64, 65, 200, 1023, 1024};

static int64_t draw(void)
{
    static uint64_t state;
    return (int64_t)scramble(state++);
}

static void draw_words(int64_t *words, unsigned bits)
{
    for (size_t i = 0; i < ROOM; i++)
        words[i] = draw() >> (64 - bits);
}

/* Of the rows that count, whose values are small numbers added to 1e15. */
static double exact_products(int64_t (*rows)[ROOM], size_t count)
{
    int64_t present = 0;
    int64_t sums[3] = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t x = rows[0][i] * (int64_t)(float_of(rows[1][i]) - 1e15);
        int64_t y = rows[0][i] * (int64_t)(float_of(rows[2][i]) - 1e15);
        present += rows[0][i];
        sums[0] += x;
        sums[1] += y;
        sums[2] += x * y;
    }
    return (double)(present * sums[2] - sums[0] * sums[1]) / (double)present;
}

static void moments_round_alike_in_every_table(void **state)
{
    (void)state;
    int64_t rows[3][ROOM];
    const int64_t *inputs[MOMENTS_OF_TWO] = {rows[0], rows[1], [MOMENT_OTHER_ORIGIN] = rows[2]};
    for (size_t round = 0; round < 2 * COUNT_OF(counts); round++) {
        size_t count = counts[round / 2];
        for (size_t i = 0; i < ROOM; i++) {
            rows[0][i] = i + 1 == count || draw() % 4;
            rows[1][i] = word_of(rows[0][i] ? 1e15 + (double)(draw() % 100) : 0);
            rows[2][i] = word_of(1e15 + (double)(draw() % 100));
        }
        int64_t best[MOMENTS_OF_TWO] = {0};
        kernels_available(0)->merge_moments(best, 1, MOMENTS_OF_TWO, inputs, round % 2 ? zero_offsets : NULL,
                                            count, NULL);
        for (size_t table = 0; kernels_available(table); table++) {
            int64_t own[MOMENTS_OF_TWO] = {0};
            kernels_available(table)->merge_moments(own, 1, MOMENTS_OF_TWO, inputs,
                                                    round % 2 ? zero_offsets : NULL, count, NULL);
            assert_memory_equal(own, best, sizeof own);
        }
        double sums = float_of(best[MOMENT_SUM]) * float_of(best[MOMENT_OTHER_SUM]);
        double products = float_of(best[MOMENT_PRODUCTS]) - sums / (double)best[MOMENT_COUNT];
        assert_true(fabs(products - exact_products(rows, count)) < 1e-6);
    }
}

static void words_map_alike_in_every_table(void **state)
{
    (void)state;
    int64_t words[ROOM];
    int64_t best[ROOM];
    int64_t own[ROOM];
    for (word_map map = MAP_HASH; map <= MAP_BUCKET_VALUE; map++) {
        draw_words(words, map == MAP_BUCKET_VALUE ? 17 : map == MAP_TERM ? 5 : 64);
        for (size_t i = 0; map == MAP_RANK && i < BATCH_ROWS; i++)
            words[i] = (int64_t)((uint64_t)(words[i] | 1) << i % 64);
        kernels_available(0)->map_words(map, words, BATCH_ROWS, best);
        for (size_t table = 0; kernels_available(table); table++) {
            kernels_available(table)->map_words(map, words, BATCH_ROWS, own);
            assert_memory_equal(own, best, BATCH_ROWS * sizeof *own);
        }
        for (size_t i = 0; map == MAP_RANK && i < BATCH_ROWS; i++)
            assert_int_equal(best[i], MIN(i % 64 + 1, GREATEST_RANK));
    }
}

static void check_sifting(const kernel_table *kernel, size_t count)
{
    int64_t words[ROOM];
    int64_t kept[ROOM];
    int64_t below = 0;
    bounds range = {draw() % 64 - 64, draw() % 64 + 64};
    draw_words(words, 9);
    size_t within = kernel->sift(words, range, count, &below, kept);
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        below -= words[i] < range.min;
        if (words[i] >= range.min && words[i] <= range.max)
            assert_int_equal(kept[next++], words[i]);
    }
    assert_int_equal(next, within);
    assert_int_equal(below, 0);
}

static void check_listing(const kernel_table *kernel, size_t count)
{
    int64_t words[ROOM];
    int64_t numbers[ROOM];
    size_t listed;
    draw_words(words, 1 + count % 64);
    size_t read = kernel->list_set_bits((const uint64_t *)words, count, 640, numbers, &listed);
    size_t next = 0;
    for (size_t bit = 0; bit < read * 64; bit++)
        if ((uint64_t)words[bit / 64] >> bit % 64 & 1)
            assert_int_equal(numbers[next++], 640 + bit);
    assert_int_equal(next, listed);
    assert_true(listed <= BATCH_ROWS && (read == count || listed > BATCH_ROWS - 64));
}

static void words_are_sifted_and_bits_listed(void **state)
{
    (void)state;
    for (size_t table = 0; kernels_available(table); table++) {
        for (const size_t *count = counts; count < counts + COUNT_OF(counts); count++) {
            check_sifting(kernels_available(table), *count);
            check_listing(kernels_available(table), *count);
        }
    }
}

static void assert_rank(weighted_words all, int64_t word, int64_t rank)
{
    int64_t before = 0;
    int64_t equal = 0;
    for (size_t i = 0; i < all.count; i++) {
        int64_t weight = all.weights ? all.weights[i] : 1;
        before += all.words[i] < word ? weight : 0;
        equal += all.words[i] == word ? weight : 0;
    }
    assert_true(before <= rank && rank < before + equal);
}

static void ranks_are_selected(void **state)
{
    (void)state;
    int64_t arrays[4][ROOM];
    for (unsigned bits = 1; bits <= 64; bits++) {
        for (const size_t *count = counts; count < counts + COUNT_OF(counts); count++) {
            weighted_words all = {arrays[0], bits % 2 ? arrays[1] : NULL, *count};
            int64_t total = 0;
            draw_words(all.words, bits);
            for (size_t i = 0; i < all.count; i++)
                total += arrays[1][i] = all.weights ? 1 + llabs(draw() % 5) : 1;
            int64_t rank = llabs(draw() % total);
            int64_t next;
            weighted_words room = {arrays[2], arrays[3], 0};
            assert_rank(all, select_rank(all, rank, room, rank + 1 < total ? &next : NULL), rank);
            if (rank + 1 < total)
                assert_rank(all, next, rank + 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_round_alike_in_every_table),
        cmocka_unit_test(words_map_alike_in_every_table),
        cmocka_unit_test(words_are_sifted_and_bits_listed),
        cmocka_unit_test(ranks_are_selected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
