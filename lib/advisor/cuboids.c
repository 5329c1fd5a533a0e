/* With no queries to go by, each set of up to three dimensions is taken to be asked as often. A cuboid then
 * saves about the same, a scan of the rows, so the smallest give the most for each byte. */
#include "advisor/defaults.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_PICKED = 64,
    TRIPLES_UP_TO = 32, /* dimensions */
    BITS_PER_PART = 64,
    BITS_PER_COMPANION_PART = 8, /* a small count, or a rank */
    BYTES_PER_COLUMN = sizeof(column_entry) + sizeof(block_entry) + 2 * SEGMENT_ALIGNMENT + VALIDITY_SIZE
};

typedef struct candidate {
    dimension_set dimensions;
    double cells;
    double bytes;
} candidate;

/* As if the dimensions were independent and even, which gives the most cells. */
static candidate estimate_table(const segment_builder *builder, dimension_set dimensions, size_t part_count,
                                size_t part_bits)
{
    dimension_set stored = builder_stored_dimensions(builder, dimensions);
    double rows = (double)builder->rows->entry->rows;
    double keys = 1;
    double bits = (double)(part_count * part_bits);
    for (size_t i = 0; i < builder->lookups->star->dimension_count; i++) {
        size_t codes = dimension_set_has(stored, i) ? builder->dimensions[i].coded.dictionary->count : 1;
        keys = MIN(keys * (double)codes, 1e30);
        bits += bit_width(codes - 1);
    }
    double cells = -keys * expm1(-rows / keys);
    double columns = (double)(dimension_set_size(stored) + part_count);
    return (candidate){dimensions, cells, cells * (bits + columns) / 8 + columns * BYTES_PER_COLUMN};
}

static cube_status consider(const segment_builder *builder, dimension_set dimensions, arena *arena,
                            candidate **candidates, size_t *count)
{
    const star *star = builder->lookups->star;
    /* Those that follow from its own cost nothing more. */
    if (builder_stored_dimensions(builder, dimensions) != dimensions)
        return CUBE_OK;
    dimension_set whole = dimensions;
    for (size_t i = 0; i < star->named_count; i++)
        whole |= builder->dimensions[i].follows_from & dimensions ? dimension_bit(i) : 0;
    size_t part_count = 0;
    for (size_t i = 0; i < star->part_count; i++)
        part_count += builder->stores_part[i];
    candidate own = estimate_table(builder, whole, part_count, BITS_PER_PART);

    if (own.cells <= (double)builder->rows->entry->rows / 2)
        APPEND(*candidates, *count, arena, own);
    return CUBE_OK;
}

static cube_status list_candidates(const segment_builder *builder, arena *arena, candidate **candidates,
                                   size_t *count)
{
    size_t named = builder->lookups->star->named_count;
    for (size_t a = 0; a < named; a++)
        for (size_t b = a; b < named; b++)
            for (size_t c = b; c < (a < b && named <= TRIPLES_UP_TO ? named : b + 1); c++)
                TRY(consider(builder, dimension_bit(a) | dimension_bit(b) | dimension_bit(c), arena,
                             candidates, count));
    return CUBE_OK;
}

static int compare_bytes(const void *a, const void *b)
{
    const candidate *left = a;
    const candidate *right = b;
    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? -1 : 1;
    return (left->dimensions > right->dimensions) - (left->dimensions < right->dimensions);
}

/* Takes their bytes off `left`. */
static cube_status pick_within(const segment_builder *builder, double *left, arena *arena,
                               dimension_set **cuboids, size_t *count)
{
    candidate *candidates = NULL;
    size_t candidate_count = 0;
    dimension_set all = 0;
    for (size_t i = 0; i < builder->lookups->star->named_count; i++)
        all |= dimension_bit(i);
    /* The cuboid of every dimension serves every query, so it goes first if it leaves room for others. */
    if (all)
        TRY(consider(builder, builder_stored_dimensions(builder, all), arena, &candidates, &candidate_count));
    if (candidate_count && candidates[0].bytes <= *left / 2) {
        APPEND(*cuboids, *count, arena, all);
        *left -= candidates[0].bytes;
    }
    TRY(list_candidates(builder, arena, &candidates, &candidate_count));
    if (candidate_count)
        qsort(candidates, candidate_count, sizeof *candidates, compare_bytes);
    for (size_t i = 0; i < candidate_count && *count < MOST_PICKED && candidates[i].bytes <= *left; i++) {
        if ((*count && candidates[i].dimensions == (*cuboids)[0]) ||
            (i && candidates[i].dimensions == candidates[i - 1].dimensions))
            continue;
        APPEND(*cuboids, *count, arena, candidates[i].dimensions);
        *left -= candidates[i].bytes;
    }
    return CUBE_OK;
}

/* Each cuboid has its companions, and so has the grand total. The smallest are kept. */
static cube_status decline_companions(segment_builder *builder, double left, arena *arena,
                                      const dimension_set *cuboids, size_t count)
{
    const star *star = builder->lookups->star;
    candidate *tables = NULL;
    size_t table_count = 0;
    for (const companion *each = star->companions; each < star->companions + star->companion_count; each++)
        for (size_t i = 0; i <= count; i++)
            APPEND(tables, table_count, arena,
                   estimate_table(builder, (i < count ? cuboids[i] : 0) | each->values, each->part != NO_PART,
                                  BITS_PER_COMPANION_PART));
    if (table_count)
        qsort(tables, table_count, sizeof *tables, compare_bytes);
    for (size_t i = 0; i < table_count; i++) {
        if (i && tables[i].dimensions == tables[i - 1].dimensions && builder->declined_count == 0)
            continue;
        if (tables[i].bytes <= left)
            left -= tables[i].bytes;
        else
            APPEND(builder->declined, builder->declined_count, &builder->arena, tables[i].dimensions);
    }
    return CUBE_OK;
}

cube_status advisor_pick_cuboids(segment_builder *builder, uint64_t budget, arena *arena,
                                 dimension_set **cuboids, size_t *count)
{
    bool has_companions = builder->lookups->star->companion_count > 0;
    double reserved = has_companions ? (double)budget / 2 : 0;
    double left = (double)budget - reserved;
    *cuboids = NULL;
    *count = 0;
    TRY(pick_within(builder, &left, arena, cuboids, count));
    return has_companions && *count ? decline_companions(builder, left + reserved, arena, *cuboids, *count)
                                    : CUBE_OK;
}
