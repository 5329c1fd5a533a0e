#include "source/csv_padding.h"

enum {
    MOST_PADDED_TRIED = 8, /* a column with more is prose */
    COMMON_COUNT = 8,      /* a text is common if it stands this often, or in one row of this many: */
    COMMON_SHARE = 200
};

static inline bool has_outer_space(span text)
{
    return text.length && (text.data[0] == ' ' || text.data[text.length - 1] == ' ');
}

static inline span text_at(const array_builder *texts, size_t row)
{
    const int32_t *offsets = texts->values;
    return (span){texts->bytes + offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
}

static inline bool are_equal(span a, span b)
{
    return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

static bool is_common(span text, const array_builder *texts, size_t rows)
{
    size_t count = 0;
    for (size_t row = 0; row < rows && count < COMMON_COUNT; row++)
        count += are_equal(text_at(texts, row), text);
    return count == COMMON_COUNT || count * COMMON_SHARE >= rows;
}

static cube_status refuse_padded(csv_grid *grid, span text, bool is_key, cube_error *error)
{
    grid->end = text.data;
    error_set(error, CUBE_ERROR_SOURCE, "%s ", is_key ? "the key" : "only spaces tell");
    profile_quote(text, error);
    error_append(error, is_key ? " would not match " : " from ");
    profile_quote(span_trim(text), error);
    error_append(error, "%s; set \"trim\" to true to drop the spaces, or to false to keep them",
                 is_key ? "" : " in other rows");
    return CUBE_ERROR_SOURCE;
}

cube_status csv_check_padding(csv_grid *grid, size_t position, const array_builder *texts, csv_column *column,
                              cube_error *error)
{
    value_profile *profile = &column->profile;
    span tried[MOST_PADDED_TRIED];
    size_t count = 0;
    for (size_t row = 0; row < grid->rows && count < MOST_PADDED_TRIED; row++) {
        if (!has_outer_space(text_at(texts, row)))
            continue;
        span text = csv_raw_field(grid, row, position);
        bool is_known = csv_unquote(&text);
        for (size_t i = 0; i < count; i++)
            is_known |= are_equal(tried[i], text);
        if (is_known)
            continue;
        tried[count++] = text;
        if (span_trim(text).length && (column->is_key || is_common(span_trim(text), texts, grid->rows)))
            return refuse_padded(grid, text, column->is_key, error);
    }
    if (count && !profile->examples[EXAMPLE_PADDED].data)
        profile->examples[EXAMPLE_PADDED] = tried[0];
    return CUBE_OK;
}
