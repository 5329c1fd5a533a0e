#include "view.h"

#include "calls.h"
#include "support.h"

#include <stdio.h>
#include <string.h>

static const char *const QUERIES[] = {
    [VIEW_TOTALS] = "SELECT count(*), sum(units) FROM sales",
    [VIEW_GROUPS] = ("SELECT brand, shop, count(*), sum(units), max(price), count(DISTINCT product_id)"
                     " FROM sales GROUP BY ALL ORDER BY 1, 2"),
    [VIEW_ROWS] = "SELECT id, day, shop, brand, units, price, changed FROM sales ORDER BY id",
    [VIEW_LOOKUP] = "SELECT id, brand FROM product ORDER BY id",
};

/* Columns of the listings, as bits: those that hold no size, time or id. */
enum {
    EVERY_COLUMN = -1,
    CUBE_COLUMNS = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 5,
    SEGMENT_COLUMNS = 1 << 0 | 1 << 1 | 1 << 2,
    JOB_COLUMNS = 1 << 1 | 1 << 2 | 1 << 3
};

static void add_row(view_text *seen, const cube_result *result, size_t row, int columns)
{
    size_t length = strlen(seen->text);
    char separator = '\n';
    for (size_t column = 0; column < cube_result_column_count(result); column++) {
        if (!(columns >> column & 1))
            continue;
        cube_value value = cube_result_value(result, row, column);
        if (length)
            seen->text[length++] = separator;
        length += cube_value_format(&value, seen->text + length, sizeof seen->text - length);
        require(length + 1 < sizeof seen->text, "an answer is too long for a view");
        separator = ' ';
    }
}

void view_format(const cube_result *result, view_text *seen)
{
    seen->text[0] = '\0';
    for (size_t row = 0; row < cube_result_row_count(result); row++)
        add_row(seen, result, row, EVERY_COLUMN);
}

/* Until its first build "sales" holds nothing, and may as well not be there. */
static void add_cubes(view_text *seen, const cube_result *cubes)
{
    for (size_t row = 0; row < cube_result_row_count(cubes); row++)
        if (cube_result_value(cubes, row, 1).integer || !is_text(cube_result_value(cubes, row, 0), "sales"))
            add_row(seen, cubes, row, CUBE_COLUMNS);
}

static void add_jobs(view_text *seen, const cube_result *jobs, int64_t last_old_job)
{
    for (size_t row = 0; row < cube_result_row_count(jobs); row++) {
        cube_value state = cube_result_value(jobs, row, 2);
        bool has_come_to_nothing = is_text(state, "failed") || is_text(state, "discarded");
        if (!has_come_to_nothing || cube_result_value(jobs, row, 0).integer <= last_old_job)
            add_row(seen, jobs, row, JOB_COLUMNS);
    }
}

void view_take_part(cube_store *store, view_part part, int64_t last_old_job, view_text *seen)
{
    cube_result *result = NULL;
    seen->text[0] = '\0';
    seen->error.status = CUBE_OK;
    seen->error.message[0] = '\0';
    if (part == VIEW_CUBES) {
        if (cube_store_list_cubes(store, &result, &seen->error) == CUBE_OK)
            add_cubes(seen, result);
    } else if (part == VIEW_SEGMENTS) {
        if (cube_store_list_segments(store, "sales", &result, &seen->error) == CUBE_OK)
            for (size_t row = 0; row < cube_result_row_count(result); row++)
                add_row(seen, result, row, SEGMENT_COLUMNS);
    } else if (part == VIEW_JOBS) {
        if (cube_store_list_jobs(store, "sales", &result, &seen->error) == CUBE_OK)
            add_jobs(seen, result, last_old_job);
    } else if (cube_store_query(store, QUERIES[part], NULL, &result, &seen->error) == CUBE_OK) {
        view_format(result, seen);
    }
    cube_result_free(result);
}

void view_take(cube_store *store, int64_t last_old_job, view *view)
{
    for (view_part part = 0; part < VIEW_PARTS; part++)
        view_take_part(store, part, last_old_job, &view->parts[part]);
}

bool view_equal(const view *a, const view *b, view_part part_count)
{
    for (view_part part = 0; part < part_count; part++)
        if (strcmp(a->parts[part].text, b->parts[part].text) != 0)
            return false;
    return true;
}

void view_print_differences(const view *seen, const view *expected, const char *expected_name)
{
    for (view_part part = 0; part < VIEW_PARTS; part++) {
        const view_text *own = &seen->parts[part];
        if (strcmp(own->text, expected->parts[part].text) != 0)
            (void)fprintf(stderr, "-- the store shows\n%s\n-- but %s\n%s\n",
                          own->error.status == CUBE_OK ? own->text : own->error.message, expected_name,
                          expected->parts[part].text);
    }
}
