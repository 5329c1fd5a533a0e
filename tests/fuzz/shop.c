#include "shop.h"

#include "../unit/remove_tree.h"
#include "base/common.h"

#include <unistd.h>

enum {
    MOST_FACTS = 1100
};

static const char MODEL[] =
    "{\"name\": \"sales\", \"fact\": {\"name\": \"orders\", \"key\": [\"id\"]},"
    " \"lookups\": [{\"name\": \"items\", \"on\": {\"orders.item\": \"code\"}, \"history\": \"as_loaded\"}],"
    " \"dimensions\": [\"day\", \"shop\", \"item\", \"brand\", \"paid\"],"
    " \"measures\": {\"total\": \"sum(price)\", \"mean\": \"avg(weight)\", \"last\": \"max(shop)\","
    " \"buyers\": \"count(DISTINCT buyer)\"},"
    " \"cuboids\": [[\"day\", \"shop\"], [\"item\", \"brand\", \"paid\"]]}";

static const char *const NAMES[] = {"north", "a name that is too long for two words", "Zoë", "", NULL};

static char directory[64];

static void remove_directory(void)
{
    (void)try_remove_tree(directory);
}

static void add_orders(cube_tables *tables, size_t count)
{
    static int64_t ids[MOST_FACTS], items[MOST_FACTS], buyers[MOST_FACTS], prices[MOST_FACTS],
        times[MOST_FACTS];
    static int32_t days[MOST_FACTS];
    static double weights[MOST_FACTS];
    static const char *shops[MOST_FACTS];
    static bool paid[MOST_FACTS], nulls[MOST_FACTS];
    REQUIRE(count <= MOST_FACTS);
    for (int i = 0; i < (int)count; i++) {
        ids[i] = i;
        items[i] = i % 6;
        buyers[i] = i * 7 % 9;
        prices[i] = i * 37 % 1000 - 100;
        times[i] = i * INT64_C(40000000000);
        days[i] = 20000 + i % 3 * 20;
        weights[i] = i / 8.0;
        shops[i] = NAMES[i % COUNT_OF(NAMES)];
        paid[i] = i % 4 == 0;
        nulls[i] = i % 7 == 3;
    }
    const cube_column columns[] = {{"id", CUBE_INT, .values = ids},
                                   {"item", CUBE_INT, .values = items},
                                   {"buyer", CUBE_INT, 0, buyers, nulls},
                                   {"price", CUBE_DECIMAL, 2, prices, nulls},
                                   {"moment", CUBE_TIMESTAMP, .values = times},
                                   {"day", CUBE_DATE, .values = days},
                                   {"weight", CUBE_FLOAT, .values = weights},
                                   {"shop", CUBE_TEXT, .values = shops},
                                   {"paid", CUBE_BOOL, .values = paid}};
    REQUIRE(cube_tables_add_columns(tables, "orders", columns, COUNT_OF(columns), count, NULL) == CUBE_OK);
}

/* `count` rows from the `first` name on. */
static cube_tables *make_items(size_t first, size_t count)
{
    static const int64_t codes[] = {0, 1, 2, 3, 4};
    const cube_column columns[] = {{"code", CUBE_INT, .values = codes},
                                   {"brand", CUBE_TEXT, .values = NAMES + first}};
    cube_tables *tables;
    REQUIRE(cube_tables_create(&tables, NULL) == CUBE_OK);
    REQUIRE(cube_tables_add_columns(tables, "items", columns, COUNT_OF(columns), count, NULL) == CUBE_OK);
    return tables;
}

static void run(cube_job *job, cube_tables *tables)
{
    REQUIRE(cube_job_run(job, NULL, NULL, NULL) == CUBE_OK);
    cube_job_free(job);
    cube_tables_free(tables);
}

static void load(cube_store *store, size_t fact_count)
{
    cube_job *job;
    cube_tables *tables = make_items(0, COUNT_OF(NAMES));
    add_orders(tables, fact_count);
    REQUIRE(cube_job_create_build(store, "sales", tables, &job, NULL) == CUBE_OK);
    run(job, tables);
    tables = make_items(1, 2);
    REQUIRE(cube_job_create_reload(store, "sales", "items", tables, &job, NULL) == CUBE_OK);
    run(job, tables);
    REQUIRE(cube_job_create_delete(store, "sales", "id = 5", NULL, 0, &job, NULL) == CUBE_OK);
    run(job, NULL);
}

const char *shop_create(size_t fact_count)
{
    (void)snprintf(directory, sizeof directory, "%s/cube-fuzz-XXXXXX",
                   access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    REQUIRE(mkdtemp(directory) && atexit(remove_directory) == 0);
    cube_model *model;
    cube_store *store = shop_open(directory);
    REQUIRE(cube_store_switch_history(store, false, NULL) == CUBE_OK);
    REQUIRE(cube_model_parse(MODEL, NULL, &model, NULL) == CUBE_OK);
    REQUIRE(cube_store_create_cube(store, model, false, NULL) == CUBE_OK);
    cube_model_free(model);
    load(store, fact_count);
    cube_store_close(store);
    return directory;
}

cube_store *shop_open(const char *path)
{
    cube_options options = CUBE_OPTIONS_INIT;
    options.threads = 1;
    options.memory_limit = 64 << 20;
    options.result_cache = 0;
    cube_store *store;
    REQUIRE(cube_store_open(path, &options, &store, NULL) == CUBE_OK);
    return store;
}

void shop_consume(cube_result *result)
{
    for (size_t row = 0; row < MIN(cube_result_row_count(result), MOST_FACTS); row++) {
        for (size_t column = 0; column < cube_result_column_count(result); column++) {
            char text[64];
            cube_value value = cube_result_value(result, row, column);
            (void)cube_value_format(&value, text, sizeof text);
        }
    }
    cube_result_free(result);
}
