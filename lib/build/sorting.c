/* Words are dealt to piles by their leading bits, and each pile is then sorted within the cache. */
#include "build/sorting.h"

#include "column/order.h"
#include "kernel/kernel.h"
#include "kernel/sort.h"

#include <string.h>

enum {
    PILE_BITS = 8,
    PILES = 1 << PILE_BITS,
    SHARE_ROWS = 64 << 10 /* that a thread takes at a time */
};

typedef struct share {
    size_t number;
    size_t first;
    size_t end;
    arena *scratch;
} share;

typedef struct sharing {
    cube_status (*visit)(void *context, share share);
    void *context;
    size_t count;
    size_t share_size;
    memory_budget *budget;
} sharing;

static cube_status visit_share(void *context, size_t item, unsigned worker, cube_error *error)
{
    (void)worker;
    (void)error;
    const sharing *all = context;
    arena scratch = {.budget = all->budget};
    size_t first = item * all->share_size;
    cube_status status =
        all->visit(all->context, (share){item, first, MIN(first + all->share_size, all->count), &scratch});
    arena_free(&scratch);
    return status;
}

static cube_status share_out(workspace *work, sharing all)
{
    all.budget = work->arena->budget;
    return parallel_for(work->runtime, divide_up(all.count, all.share_size), visit_share, &all, work->error);
}

typedef struct dealing {
    const int64_t *given;
    uint64_t least;
    unsigned shift;
    uint32_t (*places)[PILES]; /* for each share: its counts, and then where its next word goes */
    size_t starts[PILES + 1];
    uint64_t *words; /* less the least, until their pile is sorted */
    uint32_t *rows;
} dealing;

static cube_status count_piles(void *context, share share)
{
    const dealing *own = context;
    uint32_t *counts = own->places[share.number];
    for (size_t i = share.first; i < share.end; i++)
        counts[((uint64_t)own->given[i] - own->least) >> own->shift]++;
    return CUBE_OK;
}

static void place_piles(dealing *own, size_t share_count)
{
    uint32_t next = 0;
    for (size_t pile = 0; pile < PILES; pile++) {
        for (size_t i = 0; i < share_count; i++) {
            uint32_t count = own->places[i][pile];
            own->places[i][pile] = next;
            next += count;
        }
        own->starts[pile + 1] = next;
    }
}

static cube_status deal(void *context, share share)
{
    const dealing *own = context;
    uint32_t *places = own->places[share.number];
    for (size_t i = share.first; i < share.end; i++) {
        uint64_t word = (uint64_t)own->given[i] - own->least;
        uint32_t place = places[word >> own->shift]++;
        own->words[place] = word;
        own->rows[place] = (uint32_t)i;
    }
    return CUBE_OK;
}

static cube_status sort_piles(void *context, share piles)
{
    const dealing *own = context;
    size_t first = own->starts[piles.first];
    size_t count = own->starts[piles.end] - first;
    uint64_t *spare_words;
    uint32_t *spare_rows;
    ALLOCATE(spare_words, piles.scratch, count);
    ALLOCATE(spare_rows, piles.scratch, count);
    sort_words(own->words + first, own->rows + first, count, spare_words, spare_rows);
    for (size_t i = first; i < first + count; i++)
        own->words[i] += own->least;
    return CUBE_OK;
}

cube_status words_sort(workspace *work, const int64_t *words, size_t count, sorted_words *sorted)
{
    size_t in_order = 1;
    while (in_order < count && words[in_order - 1] <= words[in_order])
        in_order++;
    *sorted = (sorted_words){words, .count = count};
    if (in_order >= count)
        return CUBE_OK;
    if (count >= UINT32_MAX)
        return CUBE_ERROR_MEMORY;
    bounds range = kernels()->find_bounds(words, count);
    size_t share_count = divide_up(count, SHARE_ROWS);
    dealing own = {words, (uint64_t)range.min,
                   .shift = MAX(bit_width(bounds_spread(range)), PILE_BITS) - PILE_BITS};
    ALLOCATE_ZEROED(own.places, work->arena, share_count);
    ALLOCATE(own.words, work->arena, count);
    ALLOCATE(own.rows, work->arena, count);
    TRY(share_out(work, (sharing){count_piles, &own, count, .share_size = SHARE_ROWS}));
    place_piles(&own, share_count);
    TRY(share_out(work, (sharing){deal, &own, count, .share_size = SHARE_ROWS}));
    *sorted = (sorted_words){(const int64_t *)own.words, own.rows, count};
    return share_out(work, (sharing){sort_piles, &own, PILES, .share_size = share_count > 1 ? 1 : PILES});
}

typedef struct text_sorting {
    const vector *texts;
    size_t depth; /* of the start that all have */
    int64_t *digits;
    sorted_words order; /* of those */
    vector_buffer sorted;
    arena *bytes; /* of the long texts, for each share */
} text_sorting;

static size_t common_start(const vector *texts, size_t count)
{
    text first = {0};
    size_t length = SIZE_MAX;
    for (size_t i = 0; i < count && length; i++) {
        if (vector_is_null(texts, i))
            continue;
        text value = vector_text(texts, i);
        first = length == SIZE_MAX ? value : first;
        span own = text_span(&value);
        length = MIN(length, own.length);
        while (memcmp(own.data, text_span(&first).data, length) != 0)
            length /= 2;
    }
    return length;
}

/* A digit ends in a length, so the least word is free for NULL if every other is raised by one. */
static cube_status take_digits(void *context, share share)
{
    const text_sorting *own = context;
    for (size_t i = share.first; i < share.end; i++) {
        uint64_t digit =
            vector_is_null(own->texts, i) ? 0 : text_digit(vector_text(own->texts, i), own->depth) + 1;
        own->digits[i] = (int64_t)(digit ^ (uint64_t)INT64_MIN);
    }
    return CUBE_OK;
}

/* A tie belongs to the share in which it starts. */
static cube_status break_ties(void *context, share share)
{
    const text_sorting *own = context;
    const int64_t *digits = own->order.words;
    size_t first = share.first;
    while (first && first < share.end && digits[first] == digits[first - 1])
        first++;
    for (size_t end = first + 1; first < share.end; first = end++) {
        while (end < own->order.count && digits[end] == digits[first])
            end++;
        if (end - first == 1)
            continue;
        arena_reset(share.scratch);
        TRY(order_texts(own->texts, own->order.rows + first, end - first, share.scratch));
    }
    return CUBE_OK;
}

static cube_status copy_in_order(void *context, share share)
{
    const text_sorting *own = context;
    vector texts;
    TRY(vector_gather(own->texts, own->order.rows + share.first, share.end - share.first, share.scratch,
                      &texts));
    TRY(vector_keep_texts(&texts, share.end - share.first, share.scratch, &own->bytes[share.number]));
    buffer_write(&own->sorted, 1 + share.first, &texts, share.end - share.first);
    return CUBE_OK;
}

/* The order leaves out NULL. */
static cube_status order_distinct(workspace *work, text_sorting *own, size_t count)
{
    sorted_words *order = &own->order;
    ALLOCATE(own->digits, work->arena, count);
    TRY(share_out(work, (sharing){take_digits, own, count, .share_size = SHARE_ROWS}));
    TRY(words_sort(work, own->digits, count, order));
    if (!order->rows) {
        ALLOCATE(order->rows, work->arena, count);
        for (uint32_t i = 0; i < count; i++)
            order->rows[i] = i;
    }
    if (count && order->words[0] == INT64_MIN)
        *order = (sorted_words){order->words + 1, order->rows + 1, count - 1};
    return share_out(work, (sharing){break_ties, own, order->count, .share_size = SHARE_ROWS});
}

cube_status texts_sort(workspace *work, const vector *texts, size_t count, arena *kept,
                       const dictionary **sorted)
{
    text_sorting own = {texts, .depth = common_start(texts, count)};
    dictionary *made;
    TRY(order_distinct(work, &own, count));
    size_t share_count = divide_up(own.order.count, SHARE_ROWS);
    ALLOCATE(made, kept, 1);
    ALLOCATE(own.bytes, work->arena, share_count);
    TRY(buffer_allocate(&own.sorted, 1 + own.order.count, true, true, kept));
    own.sorted.words[0] = own.sorted.seconds[0] = 0;
    own.sorted.nulls[0] = 1;
    *made = (dictionary){.values = {own.sorted.words, own.sorted.seconds, .nulls = own.sorted.nulls},
                         .count = 1 + own.order.count,
                         .sorted = true};
    *sorted = made;
    for (size_t i = 0; i < share_count; i++)
        own.bytes[i] = (arena){.budget = kept->budget};
    cube_status status =
        share_out(work, (sharing){copy_in_order, &own, own.order.count, .share_size = SHARE_ROWS});
    for (size_t i = 0; i < share_count; i++)
        arena_adopt(kept, &own.bytes[i]);
    return status;
}
