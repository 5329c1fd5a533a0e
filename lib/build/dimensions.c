/* Coding a segment's dimensions, finding those that follow from others, and ordering them. */
#include "build/builder.h"

#include "build/rows.h"
#include "column/dictionary.h"
#include "query/schema.h"

enum {
    SMALL_LOOKUP_ROWS = 256
};

static size_t role_of(const segment_builder *builder, const expr *meaning)
{
    return meaning->kind == EXPR_COLUMN ? builder->lookups->star->columns[meaning->column].role : 0;
}

/* A lookup's column is coded in the lookup, unless the segment has fewer rows to look through. */
static cube_status code_value(segment_builder *builder, workspace *work, const expr *meaning,
                              coded_value *coded)
{
    size_t role = role_of(builder, meaning);
    *coded = (coded_value){0};
    if (meaning->kind == EXPR_COLUMN && role == 0 && builder->field_dictionaries[meaning->column]) {
        *coded = (coded_value){builder->field_dictionaries[meaning->column], .is_field = true};
        return CUBE_OK;
    }
    if (role && lookups_rows(builder->lookups, role) <= MAX(builder->rows->entry->rows, SMALL_LOOKUP_ROWS)) {
        const lookup_column *stored;
        lookup_column *column;
        TRY(lookups_column(builder->lookups, meaning->column, &stored, work->error));
        ALLOCATE(column, work->arena, 1);
        column->values = stored->values;
        TRY(vector_encode(&column->values, meaning->type, lookups_rows(builder->lookups, role) + 1,
                          work->arena));
        column->facts = facts_of_codes(meaning->type, column->values.dictionary, true);
        *coded = (coded_value){column->values.dictionary, .in_lookup = column};
        return CUBE_OK;
    }
    row_reader reader;
    const expr *value;
    pipeline rows;
    TRY(row_reader_start(&reader, builder, work));
    TRY(lower(&reader.lowering, meaning, &value));
    TRY(row_reader_open(&reader, NULL, 0, &rows));
    return distinct_values(work, &rows, value, &coded->dictionary);
}

/* Leaves `map` NULL if some code of `from` stands beside two of `to`. */
static cube_status find_derivation(const coded_value *from, const coded_value *to, size_t rows, arena *arena,
                                   const code_map **map)
{
    uint32_t *codes;
    ALLOCATE(codes, arena, from->dictionary->count);
    memset(codes, 0xff, from->dictionary->count * sizeof *codes);
    const int64_t *sources = from->in_lookup->values.words;
    const int64_t *targets = to->in_lookup->values.words;
    for (size_t row = 0; row <= rows; row++) {
        uint32_t *code = &codes[sources[row]];
        if (*code != targets[row] && *code != UINT32_MAX)
            return CUBE_OK;
        *code = (uint32_t)targets[row];
    }
    return code_map_make(codes, from->dictionary->count, arena, map);
}

static size_t cardinality(const segment_builder *builder, size_t dimension)
{
    return builder->dimensions[dimension].coded.dictionary->count;
}

/* Of two that follow from each other, only the later is taken to. */
static cube_status find_derivations(segment_builder *builder)
{
    const star *star = builder->lookups->star;
    for (size_t to = 0; to < star->dimension_count; to++) {
        built_dimension *target = &builder->dimensions[to];
        size_t role = role_of(builder, star->dimensions[to].meaning);
        ALLOCATE_ZEROED(target->derivations, &builder->arena, star->dimension_count);
        for (size_t from = 0; target->coded.in_lookup && from < star->dimension_count; from++) {
            bool is_finer = cardinality(builder, from) + (from < to) > cardinality(builder, to);
            if (!is_finer || role_of(builder, star->dimensions[from].meaning) != role)
                continue;
            TRY(find_derivation(&builder->dimensions[from].coded, &target->coded,
                                lookups_rows(builder->lookups, role), &builder->arena,
                                &target->derivations[from]));
            if (target->derivations[from])
                target->follows_from |= dimension_bit(from);
        }
    }
    return CUBE_OK;
}

/* A filter on a leading column skips the most, and a child that drops a trailing one is the cheapest to make.
 * So those with the most values lead, each with those that follow from it. Values that are only counted come
 * last. */
static void order_dimensions(segment_builder *builder)
{
    const star *star = builder->lookups->star;
    uint128 weights[MAX_DIMENSIONS];
    for (size_t i = 0; i < star->dimension_count; i++) {
        size_t finest = i;
        for (size_t from = 0; from < star->named_count; from++)
            if (dimension_set_has(builder->dimensions[i].follows_from, from) &&
                cardinality(builder, from) > cardinality(builder, finest))
                finest = from;
        weights[i] = i < star->named_count
                         ? (uint128)cardinality(builder, finest) << 64 |
                               (uint128)(MAX_DIMENSIONS - finest) << 48 | cardinality(builder, i)
                         : 0;
        size_t place = i;
        for (; place > 0 && weights[builder->order[place - 1]] < weights[i]; place--)
            builder->order[place] = builder->order[place - 1];
        builder->order[place] = i;
    }
}

static cube_status describe_part(segment_builder *builder, workspace *work, size_t part)
{
    const expr *call = builder->lookups->star->parts[part].meaning;
    builder->stores_part[part] = true;
    if (call->type.kind == CUBE_TEXT)
        return code_value(builder, work, call->arguments[0], &builder->part_codings[part]);
    if (call->function->aggregate != AGGREGATE_COUNT || call->argument_count == 0)
        return CUBE_OK;
    row_reader reader;
    const expr *value;
    TRY(row_reader_start(&reader, builder, work));
    TRY(lower(&reader.lowering, call->arguments[0], &value));
    builder->stores_part[part] = expr_facts(value, reader.parts.facts).nullable;
    return CUBE_OK;
}

static cube_status code_from_rows(segment_builder *builder, workspace *work)
{
    const star *star = builder->lookups->star;
    for (size_t i = 0; i < star->dimension_count; i++) {
        const expr *meaning = star->dimensions[i].meaning;
        coded_value *coded = &builder->dimensions[i].coded;
        TRY(error_locate(work->error, code_value(builder, work, meaning, coded), "dimension %s",
                         star->dimensions[i].sql));
    }
    for (size_t i = 0; i < star->part_count; i++)
        TRY(error_locate(work->error, describe_part(builder, work, i), "measure %s", star->parts[i].sql));
    return CUBE_OK;
}

cube_status builder_code_dimensions(segment_builder *builder, runtime *runtime, cube_error *error)
{
    const star *star = builder->lookups->star;
    workspace work = {&builder->arena, runtime, .error = error};
    ALLOCATE_ZEROED(builder->dimensions, &builder->arena, star->dimension_count);
    ALLOCATE_ZEROED(builder->part_codings, &builder->arena, star->part_count);
    ALLOCATE(builder->stores_part, &builder->arena, star->part_count);
    TRY(builder->cells ? cells_code_dimensions(builder, error) : code_from_rows(builder, &work));
    TRY(find_derivations(builder));
    order_dimensions(builder);
    return CUBE_OK;
}

static cube_status store_derivation(segment_builder *builder, workspace *work, uint32_t from, uint32_t to)
{
    const code_map *map = builder->dimensions[to].derivations[from];
    int64_t *words;
    ALLOCATE(words, work->arena, map->count);
    kernels()->widen(map->codes, sizeof *map->codes, false, map->count, words);
    return segment_writer_add_list(&builder->writer, work->runtime,
                                   (list_entry){{LIST_OF_DERIVED + from, to}, .count = map->count},
                                   &(vector){.words = words}, work->error);
}

/* A field's dictionary that the file has already gets a second entry, for the same bytes. */
static cube_status store_coding(segment_builder *builder, workspace *work, uint32_t kind, uint32_t number,
                                const coded_value *coded, const expr *value)
{
    const list_entry *stored =
        coded->is_field ? segment_writer_find_list(&builder->writer, LIST_OF_FIELD, (uint32_t)value->column)
                        : NULL;
    if (!stored)
        return store_dictionary(work, &builder->writer, kind, number, coded->dictionary, value->type);
    list_entry entry = *stored;
    entry.id[0] = kind;
    entry.id[1] = number;
    return segment_writer_enter_list(&builder->writer, &entry);
}

cube_status builder_store_codings(segment_builder *builder, runtime *runtime, cube_error *error)
{
    const star *star = builder->lookups->star;
    workspace work = {&builder->arena, runtime, .error = error};
    dimension_set used = 0;
    for (size_t i = 0; i < builder->cuboid_count; i++)
        used |= builder->cuboids[i].dimensions;
    for (uint32_t i = 0; i < star->dimension_count; i++) {
        if (!dimension_set_has(used, i))
            continue;
        TRY(store_coding(builder, &work, LIST_OF_DIMENSION, i, &builder->dimensions[i].coded,
                         star->dimensions[i].meaning));
        for (uint32_t from = 0; from < star->dimension_count; from++)
            if (dimension_set_has(builder->dimensions[i].follows_from & used, from))
                TRY(store_derivation(builder, &work, from, i));
    }
    for (uint32_t i = 0; used && i < star->part_count; i++)
        if (builder->part_codings[i].dictionary)
            TRY(store_coding(builder, &work, LIST_OF_PART, i, &builder->part_codings[i],
                             star->parts[i].meaning->arguments[0]));
    return CUBE_OK;
}

dimension_set builder_stored_dimensions(const segment_builder *builder, dimension_set dimensions)
{
    dimension_set stored = dimensions;
    for (dimension_set left = dimensions; left; left &= left - 1) {
        size_t dimension = dimension_set_first(left);
        if (builder->dimensions[dimension].follows_from & dimensions)
            stored &= ~dimension_bit(dimension);
    }
    return stored;
}
