/* The table of vectorised loops. Arrays of words and of flags may be read and written up to MEMORY_PADDING
 * bytes past their end; arrays passed as `const void *` or as offsets are the host's, and are not. */
#ifndef KERNEL_KERNEL_H
#define KERNEL_KERNEL_H

#include "base/common.h"
#include "kernel/read_ahead.h"

#include <string.h>

enum {
    BATCH_ROWS = 1024,
    PACK_LANES = 8 /* bit-packed values are dealt to this many words in turn, whatever the vector width */
};

/* SQL's three truth values, ordered so that AND is the minimum, OR the maximum, and NOT is TRUE minus it. */
enum {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE
};

typedef struct bounds {
    int64_t min;
    int64_t max;
} bounds;

/* Which outcomes make a comparison true. */
typedef enum comparison {
    IF_LESS = 1,
    IF_EQUAL = 2,
    IF_GREATER = 4
} comparison;

typedef enum arithmetic {
    ARITHMETIC_ADD,
    ARITHMETIC_SUBTRACT,
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_DIVIDE /* floats only */
} arithmetic;

/* Where a field of a packed key goes. */
typedef struct key_target {
    int64_t *key; /* overwritten if `first`, else added to */
    bool first;
    unsigned shift;
    uint8_t *misfits; /* set to 1 for each row that the field cannot hold */
} key_target;

enum {
    DICTIONARY_CODES = 256
};

/* A perfect hash of at most 255 values of one or two words; see small_dictionary.h. */
typedef struct small_dictionary {
    uint64_t multiplier; /* odd, so that no two words have one hash */
    unsigned slot_bits;  /* the hash's top bits pick the slot; at least 8 */
    bool folds;          /* every value is a text of at most 7 bytes, which takes one word */
    uint64_t *entries;   /* the hash shifted left by slot_bits, plus the code; or 0 */
    uint64_t seconds[DICTIONARY_CODES];
} small_dictionary;

enum {
    PATTERN_BITS = 31
};

typedef struct pattern_digit {
    uint32_t place; /* of a byte in a text's two words */
    uint32_t radix;
} pattern_digit;

/* The range of each byte; see text_pattern.h. */
typedef struct text_pattern {
    uint64_t least[2];
    uint64_t spreads[2];
    pattern_digit digits[16]; /* the most significant first */
    size_t digit_count;
    uint64_t code_count;
} text_pattern;

typedef enum lane_operation {
    LANE_ADD,
    LANE_ADD_FLOAT,
    LANE_MAX_UNSIGNED
} lane_operation;

/* Lanes that lie side by side in each state. */
typedef struct lane_run {
    int64_t *states;
    const uint8_t *operations;
    const int64_t *const *inputs;
    size_t count;
    uint64_t halves; /* a bit for each input that is an array of int32_t */
} lane_run;

typedef enum word_map {
    MAP_HASH,
    MAP_REGISTER,
    MAP_RANK,
    MAP_TERM,
    MAP_BUCKET,
    MAP_BUCKET_VALUE
} word_map;

typedef enum date_part {
    PART_YEAR = 1,
    PART_QUARTER,
    PART_MONTH,
    PART_DAY,
    PART_DAY_OF_YEAR
} date_part;

/* The page that a partition is filling. */
typedef struct partition_cursor {
    int64_t *next;
    int64_t *end;
} partition_cursor;

/* A batch of each. */
extern const int64_t zero_words[BATCH_ROWS + PACK_LANES];
extern const uint32_t zero_offsets[BATCH_ROWS];

typedef struct key_table key_table;

typedef struct kernel_table {
    const char *name;

    /* load.c: from Arrow's layouts to words and flags */
    void (*widen)(const void *values, unsigned bytes, bool is_signed, size_t count, int64_t *words);
    /* Returns whether any carry is not zero, and else writes none. */
    bool (*split_wide)(const void *values, size_t count, int64_t *words, int64_t *carries);
    /* Sets each flag to 1 where the bit is clear. Returns whether any is. */
    bool (*flag_clear_bits)(const uint8_t *bits, size_t first, size_t count, uint8_t *flags);
    void (*join_wide)(const int64_t *words, const int64_t *carries, size_t count, int128 *numbers);
    /* These give a number that is above MAX_TEXT_LENGTH only if some length is. */
    uint64_t (*load_texts)(const void *offsets, unsigned offset_size, const char *bytes, size_t count,
                           int64_t *first, int64_t *second);
    uint64_t (*load_views)(const void *views, const char *const *buffers, const uint8_t *nulls, size_t count,
                           int64_t *first, int64_t *second);
    /* Appends the bytes at `end` and writes each text's end offset. May write 16 bytes too many. */
    void (*store_texts)(const int64_t *first, const int64_t *second, size_t count, char *bytes, int32_t end,
                        int32_t *offsets);
    uint64_t (*total_length)(const int64_t *second, size_t count);

    /* select.c: picking rows */
    void (*zero_flagged)(int64_t *words, const uint8_t *flags, size_t count);
    void (*copy_flagged)(int64_t *words, const int64_t *from, const uint8_t *flags, size_t count);
    /* Sets each flag to whether the word is 0. Returns whether any is. */
    bool (*flag_zeros)(const int64_t *words, size_t count, uint8_t *flags);
    size_t (*select_true)(const uint8_t *truths, size_t count, uint32_t *rows);
    /* Lists the set bits of as many of the words as a batch has room for, numbered from `first`. Returns how
     * many words it read. */
    size_t (*list_set_bits)(const uint64_t *bits, size_t count, int64_t first, int64_t *numbers,
                            size_t *listed);
    /* These keep the items whose truth is TRUTH_TRUE. */
    void (*compress)(const int64_t *words, const uint8_t *truths, size_t count, int64_t *kept);
    void (*compress_flags)(const uint8_t *flags, const uint8_t *truths, size_t count, uint8_t *kept);
    /* Keeps the words in the range and returns how many, and adds to `below` the number of those under it. */
    size_t (*sift)(const int64_t *words, bounds range, size_t count, int64_t *below, int64_t *kept);
    void (*gather)(const int64_t *words, const uint32_t *rows, size_t count, int64_t *gathered);
    void (*scatter)(const int64_t *words, const uint32_t *rows, size_t count, int64_t *scattered);
    /* Returns whether any that it gathered is set. */
    bool (*gather_flags)(const uint8_t *flags, const uint32_t *rows, size_t count, uint8_t *gathered);
    void (*gather_strided)(const int64_t *words, size_t stride, size_t count, int64_t *gathered);
    void (*translate)(const uint32_t *map, const int64_t *codes, size_t count, int64_t *translated);
    /* rows[i] = map[words[i] - range.min], or 0 outside the range. map[range.max - range.min + 1] must be 0.
     */
    void (*find_dense)(const uint32_t *map, bounds range, const int64_t *words, size_t count, uint32_t *rows);
    /* Gives each row the value of its run. A run starts at each TRUTH_TRUE, and the first row starts one. */
    void (*repeat_runs)(const uint32_t *values, const uint8_t *starts, size_t count, uint32_t *repeated);
    void (*narrow)(const int64_t *words, uint32_t factor, size_t count, uint32_t *narrowed);

    /* compute.c: arithmetic and comparisons */
    bounds (*find_bounds)(const int64_t *words, size_t count);
    /* The fewest bits b for which every word is within -2^b to 2^b. */
    unsigned (*magnitude)(const int64_t *words, size_t count);
    void (*fill)(int64_t *words, int64_t value, size_t count);
    void (*compute_integers)(arithmetic operation, const int64_t *a, const int64_t *b, size_t count,
                             int64_t *results);
    /* Any number where b is 0. `magnitude` is less than 64, and bounds a and b with a bit to spare. */
    void (*divide_integers)(bool remainder, const int64_t *a, const int64_t *b, unsigned magnitude,
                            size_t count, int64_t *results);
    void (*compute_floats)(arithmetic operation, const double *a, const double *b, size_t count,
                           double *results);
    void (*integers_to_floats)(const int64_t *words, double divisor, size_t count, double *floats);
    void (*order_floats)(const int64_t *floats, size_t count, int64_t *ordered);
    /* The bits from `shift` on of each wide number, within `mask`. `carries` may be NULL. */
    void (*take_bits)(const int64_t *words, const int64_t *carries, unsigned shift, int64_t mask,
                      size_t count, int64_t *taken);
    /* words ^ mask, and 0 where flagged. `flags` may be NULL. */
    void (*flip)(const int64_t *words, int64_t mask, const uint8_t *flags, size_t count, int64_t *flipped);
    void (*compare)(comparison wanted, const int64_t *a, const int64_t *b, size_t count, uint8_t *truths);
    void (*compare_range)(const int64_t *words, bounds range, size_t count, uint8_t *truths);
    /* The same for the ordered words of floats. */
    void (*compare_float_range)(const int64_t *floats, bounds range, size_t count, uint8_t *truths);
    /* truths[i] = members[words[i] - range.min], or false outside the range. `members` ends with a false. */
    void (*test_members)(const uint8_t *members, bounds range, const int64_t *words, size_t count,
                         uint8_t *truths);
    void (*combine_truths)(bool any, uint8_t *truths, const uint8_t *others, size_t count);
    void (*set_flagged)(uint8_t *truths, const uint8_t *flags, uint8_t truth, size_t count);

    /* bitpack.c: `packed` takes packed_words(count, width) words */
    void (*pack_bits)(const int64_t *words, int64_t base, unsigned width, size_t count, uint64_t *packed);
    void (*unpack_bits)(const uint64_t *packed, int64_t base, unsigned width, size_t count, int64_t *words);
    void (*unpack_rows)(const uint64_t *packed, int64_t base, unsigned width, const uint32_t *rows,
                        size_t count, int64_t *words);
    uint64_t (*checksum)(const void *bytes, size_t size);

    /* keys.c: making keys. Those that pack return whether any row misfits. */
    /* A value's code is value - range.min + null_codes, and a NULL's is 0. */
    bool (*pack_range)(const int64_t *words, const uint8_t *nulls, bounds range, unsigned null_codes,
                       size_t count, const key_target *target);
    /* The same for a host's array with no NULLs, of a multiple of PACK_LANES values. */
    bool (*pack_halves)(const int32_t *halves, bounds range, unsigned null_codes, size_t count,
                        const key_target *target);
    /* `second` and `nulls` may be NULL. A NULL's code is 0. */
    bool (*pack_dictionary)(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                            const small_dictionary *dictionary, size_t count, const key_target *target);
    /* A text's code is its number plus null_codes, and a NULL's is 0. */
    bool (*pack_pattern)(const int64_t *first, const int64_t *second, const uint8_t *nulls,
                         const text_pattern *pattern, unsigned null_codes, size_t count,
                         const key_target *target);
    /* `first` comes holding the numbers. */
    void (*unpack_pattern)(const text_pattern *pattern, size_t count, int64_t *first, int64_t *second);
    void (*unpack_field)(const int64_t *key, unsigned shift, unsigned bits, int64_t base, size_t count,
                         int64_t *words);
    /* Copies `second`, adding a hash to each long text and the sign bit to each NULL. */
    void (*seal_texts)(const int64_t *first, const int64_t *second, const uint8_t *nulls, size_t count,
                       int64_t *sealed);
    /* Returns whether any is NULL. */
    bool (*unseal_texts)(const int64_t *sealed, size_t count, int64_t *second, uint8_t *nulls);
    /* The first 2 * text_count words are sealed texts. */
    void (*hash_keys)(const int64_t *const *words, size_t word_count, size_t text_count, size_t count,
                      uint64_t *hashes);

    /* probe.c: see key_table.h */
    void (*find_keys)(key_table *table, const int64_t *const *words, const uint64_t *hashes, size_t count,
                      bool insert, uint32_t *offsets);
    void (*place_keys)(key_table *table, const uint64_t *hashes, size_t first_entry, size_t count);

    /* rank.c: numbers the distinct keys in ascending order and returns how many there are, or 0 if they are
     * too sparse for `scratch_words`. `scratch` holds 2 * scratch_words words. */
    size_t (*rank_dense)(const int64_t *keys, size_t count, uint64_t *scratch, size_t scratch_words,
                         uint32_t *ranks);

    /* update.c: states[offsets[i] + l] takes in inputs[l][i]. `ahead` may be NULL. */
    void (*update_lanes)(const lane_run *run, const uint32_t *offsets, size_t count, read_ahead *ahead);
    /* Updates a lane where every offset is 0. */
    void (*reduce_lane)(lane_operation operation, int64_t *state, const int64_t *inputs, size_t count,
                        read_ahead *ahead);
    /* Appends rows from `first` on to their partitions, and returns the first that finds its page full. */
    size_t (*scatter_rows)(partition_cursor *cursors, const uint32_t *partitions, const int64_t *const *words,
                           size_t word_count, size_t first, size_t count);

    /* moments.c: merges input i into the state whose word w is states[offsets[i] + w * step]; see moments.h.
     * `offsets` and `ahead` may be NULL, and an input that is all zeros too, or zero_words. */
    void (*merge_moments)(int64_t *states, size_t step, size_t word_count, const int64_t *const *inputs,
                          const uint32_t *offsets, size_t count, read_ahead *ahead);

    /* dates.c: see civil_date.h */
    void (*take_date_parts)(date_part part, const int64_t *days, size_t count, int64_t *parts);

    /* sketch.c: see sketch.h. `mapped` may be `words`. */
    void (*map_words)(word_map map, const int64_t *words, size_t count, int64_t *mapped);
} kernel_table;

/* The best table that the processor can run, or the one that CUBE_KERNELS names. */
const kernel_table *kernels(void);

/* Each table that the processor can run, best first; NULL past the last. */
const kernel_table *kernels_available(size_t index);

static inline size_t packed_words(size_t count, unsigned width)
{
    return divide_up(divide_up(count, PACK_LANES) * width, 64) * PACK_LANES;
}

/* Reads a byte of each cache line. Memory gives long runs twice as fast as the short ones that a batch reads.
 */
static inline void touch_lines(const void *bytes, size_t size)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += 64)
        (void)((const volatile char *)bytes)[at];
}

/* max - min, which may pass INT64_MAX. */
static inline uint64_t bounds_spread(bounds range)
{
    return (uint64_t)range.max - (uint64_t)range.min;
}

static inline bounds bounds_join(bounds a, bounds b)
{
    return (bounds){MIN(a.min, b.min), MAX(a.max, b.max)};
}

#define NO_BOUNDS ((bounds){INT64_MAX, INT64_MIN})

static inline double float_of(int64_t word)
{
    double number;
    memcpy(&number, &word, sizeof number);
    return number;
}

static inline int64_t word_of(double number)
{
    int64_t word;
    memcpy(&word, &number, sizeof word);
    return word;
}

/* To a word that compares as SQL compares floats: both zeros alike, and every NaN alike and greatest. */
static inline int64_t order_float(int64_t bits)
{
    int64_t size = bits & INT64_MAX;
    int64_t ordered = bits < 0 && size != 0 ? ~size : size;
    return size > INT64_C(0x7ff0000000000000) ? INT64_C(0x7ff8000000000000) : ordered;
}

static inline int64_t unorder_float(int64_t ordered)
{
    return ordered ^ (int64_t)((uint64_t)(ordered >> 63) >> 1);
}

#endif
