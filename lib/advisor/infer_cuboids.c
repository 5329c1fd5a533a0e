/* Cuboids for the first questions that anyone asks: each dimension, by month. The build picks others by their
 * size alone, which favours flags and passes over such dimensions as a product's category. */
#include "advisor/inference.h"

#include "base/json.h"

enum {
    ROWS_PER_CELL = 4 /* at least, or the cuboid saves too little */
};

static json_t *with_levels(json_t *cuboid, json_t *levels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cuboid = json_with(cuboid, NULL, json_incref(json_array_get(levels, i)));
    return cuboid;
}

static bool is_worthwhile(const inference *inference, size_t cells)
{
    return cells * ROWS_PER_CELL <= inference->roles->table->rows.rows;
}

static cube_status count_values(const inference *inference, json_t *dimension, size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < inference->grouped_count; i++) {
        const char *name = infer_column_name(inference, inference->grouped[i]);
        TRY_MEMORY(name);
        if (strcmp(name, json_string_value(dimension)) == 0)
            *count = inference->grouped[i].column->distinct;
    }
    return CUBE_OK;
}

/* As many levels by month as are worth it and, if that is not all, as many on their own. */
static cube_status add_cuboids_of(inference *inference, json_t *levels)
{
    json_t *time = json_object_get(inference->parts, "dimensions");
    size_t by_month = 0;
    size_t alone = 0;
    for (size_t i = 0; i < json_array_size(levels); i++) {
        size_t values;
        TRY(count_values(inference, json_array_get(levels, i), &values));
        by_month += inference->month_levels && is_worthwhile(inference, values * inference->months);
        alone += is_worthwhile(inference, values * MAX(inference->periods, 1));
    }
    if (by_month)
        TRY(infer_add_part(
            inference, "cuboids", NULL,
            with_levels(with_levels(json_array(), time, inference->month_levels), levels, by_month)));
    return alone > by_month
               ? infer_add_part(inference, "cuboids", NULL, with_levels(json_array(), levels, alone))
               : CUBE_OK;
}

static bool is_level(json_t *hierarchies, json_t *dimension)
{
    for (void *at = json_object_iter(hierarchies); at; at = json_object_iter_next(hierarchies, at))
        for (size_t i = 0; i < json_array_size(json_object_iter_value(at)); i++)
            if (json_equal(json_array_get(json_object_iter_value(at), i), dimension))
                return true;
    return false;
}

static cube_status add_cuboids_of_one(inference *inference, json_t *dimension)
{
    json_t *levels = json_with(json_array(), NULL, json_incref(dimension));
    cube_status status = levels ? add_cuboids_of(inference, levels) : CUBE_ERROR_MEMORY;
    json_decref(levels);
    return status;
}

cube_status infer_cuboids(inference *inference)
{
    json_t *hierarchies = json_object_get(inference->parts, "hierarchies");
    json_t *dimensions = json_object_get(inference->parts, "dimensions");
    for (void *at = json_object_iter(hierarchies); at; at = json_object_iter_next(hierarchies, at)) {
        json_t *levels = json_object_iter_value(at);
        if (!inference->month_levels || !json_equal(json_array_get(levels, 0), json_array_get(dimensions, 0)))
            TRY(add_cuboids_of(inference, levels));
        else if (is_worthwhile(inference, inference->days))
            TRY(infer_add_part(inference, "cuboids", NULL, json_incref(levels)));
    }
    for (size_t i = 0; i < json_array_size(dimensions); i++)
        if (!is_level(hierarchies, json_array_get(dimensions, i)))
            TRY(add_cuboids_of_one(inference, json_array_get(dimensions, i)));
    return CUBE_OK;
}
