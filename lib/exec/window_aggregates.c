/* Aggregates over frames, each in time that does not depend on the frames' sizes. */
#include "column/dictionary.h"
#include "column/value.h"
#include "exec/window_rows.h"
#include "expr/cast.h"
#include "expr/moments.h"
#include "kernel/moments.h"

typedef struct framed_values {
    workspace *work;
    data_type type;
    size_t count;
    vector values;
    row_frames frames;
} framed_values;

/* How many values that are not NULL each frame has. */
static cube_status count_values(const framed_values *input, int64_t *counts)
{
    const uint32_t *starts = input->frames.starts;
    const uint32_t *ends = input->frames.ends;
    size_t count = input->count;
    for (size_t i = 0; i < count; i++)
        counts[i] = ends[i] - starts[i];
    if (!input->values.nulls)
        return CUBE_OK;
    uint32_t *missing;
    ALLOCATE(missing, input->work->arena, count + 1);
    missing[0] = 0;
    for (size_t i = 0; i < count; i++)
        missing[i + 1] = missing[i] + input->values.nulls[i];
    for (size_t i = 0; i < count; i++)
        counts[i] -= missing[ends[i]] - missing[starts[i]];
    return CUBE_OK;
}

/* Keeps a tally of each value in the frame, and moves its edges from one row's to the next's. */
static cube_status count_distinct(const framed_values *input, int64_t *counts)
{
    arena *arena = input->work->arena;
    const dictionary *distinct;
    uint32_t *codes;
    uint32_t *tallies;
    ALLOCATE(codes, arena, input->count);
    TRY(dictionary_build(&input->values, input->type, input->count, false, arena, &distinct, codes));
    ALLOCATE_ZEROED(tallies, arena, distinct->count);
    tallies[0] = 1; /* so that NULL never comes or goes */
    int64_t present = 0;
    for (size_t i = 0, start = 0, end = 0; i < input->count; i++) {
        while (end < input->frames.ends[i])
            present += tallies[codes[end++]]++ == 0;
        while (start > input->frames.starts[i])
            present += tallies[codes[--start]]++ == 0;
        while (end > input->frames.ends[i])
            present -= --tallies[codes[--end]] == 0;
        while (start < input->frames.starts[i])
            present -= --tallies[codes[start++]] == 0;
        counts[i] = present;
    }
    return CUBE_OK;
}

/* A frame's sum is the difference of two running totals. */
static cube_status sum_narrow(const framed_values *input, int64_t *sums)
{
    int64_t *totals;
    ALLOCATE(totals, input->work->arena, input->count + 1);
    int64_t total = totals[0] = 0;
    for (size_t i = 0, count = input->count; i < count; i++)
        totals[i + 1] = total += input->values.words[i];
    for (size_t i = 0, count = input->count; i < count; i++)
        sums[i] = totals[input->frames.ends[i]] - totals[input->frames.starts[i]];
    return CUBE_OK;
}

/* The low words and the carries have running totals of their own, which cannot overflow. */
static cube_status sum_wide(const framed_values *input, data_type type, vector_buffer *sums)
{
    const vector *values = &input->values;
    struct {
        int128 low;
        int128 carry;
    } * totals;
    ALLOCATE(totals, input->work->arena, input->count + 1);
    ALLOCATE(sums->seconds, input->work->arena, input->count);
    totals[0].low = totals[0].carry = 0;
    for (size_t i = 0; i < input->count; i++) {
        totals[i + 1].low = totals[i].low + values->words[i];
        totals[i + 1].carry = totals[i].carry + (values->seconds ? values->seconds[i] : 0);
    }
    for (size_t i = 0; i < input->count; i++) {
        uint32_t start = input->frames.starts[i];
        uint32_t end = input->frames.ends[i];
        int128 low = totals[end].low - totals[start].low;
        int128 carry = totals[end].carry - totals[start].carry + wide_carry(low);
        int128 number = wide_join((int64_t)low, (int64_t)carry);
        cube_value sum;
        if (carry != (int64_t)carry || (carry && (carry < 0) != (number < 0)) ||
            !value_set_exact(&sum, number, type))
            return FAIL(input->work->error, CUBE_ERROR_QUERY,
                        "overflow: a sum over a window passes %d digits; CAST its argument to float",
                        WIDE_DIGITS);
        sums->words[i] = sum.integer;
        sums->seconds[i] = sum.carry;
    }
    return CUBE_OK;
}

typedef enum merging {
    MERGE_FLOAT_SUMS,
    MERGE_MAXIMA,
    MERGE_MOMENTS
} merging;

/* A state is `width` words. `merged` is neither of the others. */
SPECIALISED void merge(merging how, size_t width, const int64_t *a, const int64_t *b, int64_t *merged)
{
    if (how != MERGE_MOMENTS) {
        *merged = how == MERGE_MAXIMA ? MAX(*a, *b) : word_of(float_of(*a) + float_of(*b));
        return;
    }
    const int64_t *words[MOMENTS_OF_TWO];
    for (size_t w = 0; w < width; w++) {
        merged[w] = a[w];
        words[w] = &b[w];
    }
    moments_merge(merged, 1, width, words, NULL, 1);
}

/* Merges the states of each frame's rows. That cannot be undone, so a frame is cut at a pivot: `partial`
 * holds the result from each row before the pivot up to it, and from it to each later row. A frame that does
 * not span the pivot sets a new one at its end. */
SPECIALISED cube_status slide(const framed_values *input, merging how, size_t width, const int64_t *states,
                              int64_t *results)
{
    size_t size = width * sizeof *states;
    size_t lowest = 0;
    size_t pivot = 0;
    size_t reached = 0;
    int64_t *partial;
    ALLOCATE(partial, input->work->arena, input->count * width);
    for (size_t i = 0, count = input->count; i < count; i++, results += width) {
        size_t start = input->frames.starts[i] * width;
        size_t end = input->frames.ends[i] * width;
        if (start == end) {
            memset(results, 0, size);
            continue;
        }
        if (start < lowest || start >= pivot || end < pivot) {
            memcpy(&partial[end - width], &states[end - width], size);
            for (size_t at = end - width; at > start; at -= width)
                merge(how, width, &partial[at], &states[at - width], &partial[at - width]);
            lowest = start;
            pivot = reached = end;
        }
        for (; reached < end; reached += width)
            if (reached == pivot)
                memcpy(&partial[reached], &states[reached], size);
            else
                merge(how, width, &partial[reached - width], &states[reached], &partial[reached]);
        if (end == pivot)
            memcpy(results, &partial[start], size);
        else
            merge(how, width, &partial[start], &partial[end - width], results);
    }
    return CUBE_OK;
}

static cube_status compute_sums(const framed_values *input, data_type type, vector_buffer *sums)
{
    size_t count = input->count;
    if (type.kind == CUBE_FLOAT)
        return slide(input, MERGE_FLOAT_SUMS, 1, input->values.words, sums->words);
    unsigned most_bits = 62 - bit_width(count);
    bool fits = !input->values.seconds && vector_magnitude(&input->values, count, most_bits) <= most_bits;
    return fits ? sum_narrow(input, sums->words) : sum_wide(input, type, sums);
}

/* Values of two words are ranked, and then the extremes are codes of `coding`. The least word is the
 * complement of the greatest complement. */
static cube_status compute_extremes(const framed_values *input, bool least, int64_t *extremes,
                                    const dictionary **coding)
{
    arena *arena = input->work->arena;
    size_t count = input->count;
    bool is_float = input->type.kind == CUBE_FLOAT;
    int64_t mask = least ? -1 : 0;
    vector values = input->values;
    int64_t *words;
    ALLOCATE(words, arena, count);
    if (values.seconds)
        TRY(vector_encode(&values, input->type, count, arena));
    *coding = values.dictionary;
    for (size_t i = 0; i < count; i++) {
        int64_t word = is_float ? order_float(values.words[i]) : values.words[i];
        words[i] = vector_is_null(&input->values, i) ? INT64_MIN : word ^ mask;
    }
    TRY(slide(input, MERGE_MAXIMA, 1, words, extremes));
    for (size_t i = 0; i < count; i++)
        extremes[i] = is_float ? unorder_float(extremes[i] ^ mask) : extremes[i] ^ mask;
    return CUBE_OK;
}

static cube_status list_moments(window_rows *rows, const window_call *call, size_t width, int64_t **states)
{
    const expr *arguments[] = {call->arguments[0], call->arguments[call->argument_count - 1]};
    function word = *call->aggregate;
    expr written = {.function = &word, .arguments = arguments, .argument_count = call->argument_count};
    vector values;
    ALLOCATE(*states, rows->work->arena, rows->count * width);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        TRY(window_rows_read(rows, arguments[i], &values));
    for (word.variant = 0; word.variant < (int)width; word.variant++) {
        const expr *argument;
        TRY(moment_argument(rows->work, &written, &argument));
        TRY(expr_evaluate_frame(rows->work, argument, &(frame){rows->ordered, rows->count}, &values));
        for (size_t i = 0; i < rows->count; i++)
            (*states)[i * width + word.variant] = values.words[i];
    }
    /* A row that lacks one of two values is no row at all. */
    for (size_t at = 0; at < rows->count * width; at += width)
        if (!(*states)[at + MOMENT_COUNT])
            memset(*states + at, 0, width * sizeof **states);
    return CUBE_OK;
}

static cube_status compute_moment(window_rows *rows, const window_call *call, vector *values)
{
    size_t width = call->argument_count == 1 ? MOMENTS_OF_ONE : MOMENTS_OF_TWO;
    window_call sibling = *call;
    sibling.aggregate = rows->moments ? rows->moments_call->aggregate : NULL;
    if (!rows->moments || !window_call_equal(&sibling, rows->moments_call)) {
        framed_values input = {rows->work, .count = rows->count};
        int64_t *states;
        rows->moments_call = call;
        ALLOCATE(rows->moments, rows->kept, rows->count * width);
        TRY(window_rows_frame(rows, &call->frame, &input.frames));
        TRY(list_moments(rows, call, width, &states));
        TRY(slide(&input, MERGE_MOMENTS, width, states, rows->moments));
    }
    int64_t *words;
    ALLOCATE(words, rows->work->arena, rows->count);
    kernels()->gather_strided(rows->moments + call->aggregate->variant, width, rows->count, words);
    *values = (vector){.words = words};
    return CUBE_OK;
}

cube_status window_aggregate(window_rows *rows, const window_call *call, vector *values)
{
    if (call->kind == WINDOW_MOMENT)
        return compute_moment(rows, call, values);
    arena *arena = rows->work->arena;
    size_t count = rows->count;
    framed_values input = {rows->work, .count = count};
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, false, call->kind >= WINDOW_SUM, arena));
    TRY(window_rows_frame(rows, &call->frame, &input.frames));
    if (call->argument_count) {
        input.type = call->arguments[0]->type;
        TRY(window_rows_read(rows, call->arguments[0], &input.values));
    }
    TRY((call->kind == WINDOW_COUNT_DISTINCT ? count_distinct : count_values)(&input, buffer.words));
    *values = (vector){.words = buffer.words};
    if (call->kind < WINDOW_SUM)
        return CUBE_OK;
    const dictionary *coding = NULL;
    bool some_are_empty = kernels()->flag_zeros(buffer.words, count, buffer.nulls);
    TRY(call->kind == WINDOW_SUM ? compute_sums(&input, call->type, &buffer)
                                 : compute_extremes(&input, call->kind == WINDOW_MIN, buffer.words, &coding));
    if (some_are_empty)
        kernels()->zero_flagged(buffer.words, buffer.nulls, count);
    *values = coding ? (vector){.words = buffer.words, .dictionary = coding}
                     : buffer_finish(&buffer, call->type, count);
    return vector_decode(values, count, arena);
}
