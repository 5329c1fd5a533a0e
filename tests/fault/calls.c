#include "calls.h"

#include "base/error.h"
#include "disk.h"
#include "support.h"

#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

#define MODEL(fact, lookup, rest)                                                                 \
    "{\"name\": \"sales\", \"fact\": {\"name\": \"orders\", " fact "},"                           \
    " \"lookups\": [{\"name\": \"product\", \"on\": {\"orders.product_id\": \"id\"}" lookup "}]," \
    " \"dimensions\": [\"shop\", \"brand\"],"                                                     \
    " \"measures\": {\"units\": \"sum(units)\", \"dearest\": \"max(price)\","                     \
    " \"products\": \"count(distinct product_id)\"},"                                             \
    " \"aggregation_groups\": [{\"include\": [\"shop\", \"brand\"], \"mandatory\": [\"brand\"]}]" rest "}"
#define CUT_BY(period) "\"partition\": {\"column\": \"day\", \"by\": \"" period "\"}"
#define KEYED CUT_BY("month") ", \"key\": [\"id\"], \"watermark\": \"changed\", \"adjustable\": [\"units\"]"

const char PLAIN_MODEL[] = MODEL(CUT_BY("month"), "", "");
const char KEYED_MODEL[] = MODEL(KEYED, "", "");
const char FROZEN_MODEL[] = MODEL(KEYED, ", \"history\": \"as_loaded\"", "");
const char DAILY_MODEL[] = MODEL(CUT_BY("day"), "", "");
const char CUBOIDS_MODEL[] = MODEL(CUT_BY("month"), "", ", \"keep\": \"aggregates\"");
const char REGROUPED_MODEL[] = MODEL(CUT_BY("month"), "", ", \"cuboids\": [[\"shop\"]]");
const char WIDENED_MODEL[] = MODEL(
    KEYED
    ", \"columns\": {\"changed\": \"decimal(9,1)\", \"tax\": \"int\"}, \"computed\": {\"big\": \"size > 1\"}",
    "", ", \"tables\": [{\"name\": \"chart\", \"source\": \"chart.csv\"}]");
const char KINDS_MODEL[] =
    "{\"name\": \"sales\", \"measures\": {\"units\": \"sum(units)\"},"
    " \"fact\": {\"name\": \"orders\", \"cleansing\": {\"not_null\": [\"orders.id\"],"
    " \"ranges\": {\"units\": [2, 100], \"day\": [\"2020-01-01\", null]}, \"bad_rows\": \"set_aside\"}},"
    " \"lookups\": [{\"name\": \"product\", \"on\": {\"orders.product_id\": \"id\"}},"
    " {\"name\": \"shops\", \"kind\": \"junk\", \"flags\": {\"shop\": [\"north\", \"south\"]}}],"
    " \"tables\": [{\"name\": \"days\", \"kind\": \"date\", \"start\": \"2020-01-01\", \"end\": "
    "\"2020-01-03\","
    " \"holidays\": {\"01-01\": \"New Year\"}},"
    " {\"name\": \"chart\", \"kind\": \"hierarchy\", \"source\": \"chart.csv\", \"id\": \"id\","
    " \"parent\": \"parent\", \"sign\": \"sign\", \"levels\": 2},"
    " {\"name\": \"goals\", \"kind\": \"custom\", \"columns\": {\"goal\": \"int\"}, \"rows\": [[1]],"
    " \"guard\": \"execution\"},"
    " {\"name\": \"brands\", \"kind\": \"aggregate\", \"dimensions\": [\"brand\"],"
    " \"measures\": [\"units\"]}]}";

#define ORDERS "id,day,shop,product_id,units,price,changed\n"
#define PRODUCTS "id,brand\n"
#define JANUARY                        \
    "1,2020-01-05,north,1,1,1.50,10\n" \
    "2,2020-01-06,north,1,2,2.50,10\n" \
    "3,2020-01-20,south,2,4,3.50,11\n" \
    "4,2020-01-21,south,3,8,4.50,11\n"
#define FEBRUARY                        \
    "5,2020-02-01,north,1,16,5.50,12\n" \
    "6,2020-02-02,north,2,32,6.50,12\n"

enum {
    MANY_DAYS = 34 /* more segments than one step makes */
};

/* Units are powers of two, so their sum tells which rows a cube holds. Product 3 comes late. */
static const struct {
    const char *name;
    const char *text;
} SOURCES[] = {
    {"first.csv", ORDERS JANUARY FEBRUARY},
    {"second.csv", ORDERS JANUARY "7,2020-03-01,a shop with a very long name,2,64,7.50,13\n"},
    {"late.csv", ORDERS "8,2020-01-22,east,2,128,8.50,14\n"},
    {"later.csv", ORDERS "9,2020-01-23,east,3,256,9.50,15\n"},
    {"latest.csv", ORDERS "10,2020-01-24,west,1,512,0.50,16\n"},
    {"changed.csv", ORDERS "2,2020-02-07,west,2,1024,9.75,17\n11,2020-02-08,west,1,2048,1.25,17\n"},
    {"grown.csv", ORDERS JANUARY "5,2020-02-01,north,1,4096,5.50,18\n6,2020-02-02,north,2,32,6.50,12\n"
                                 "12,2020-02-09,east,1,8192,1.00,18\n"},
    {"amounts.csv", "id,units\n1,16384\n6,32768\n"},
    {"taxed.csv", "id,day,shop,product_id,units,price,changed,tax\n6,2020-02-02,north,2,32,6.50,12,1\n"},
    {"taxed_later.csv",
     "id,day,shop,product_id,units,price,changed,tax\n5,2020-02-01,north,1,16,5.50,12,2\n"},
    {"sized.csv", "id,size\n1,2\n"},
    {"chart.csv", "id,parent,sign\n1,,+\n2,1,-\n"},
    {"products.csv", PRODUCTS "1,acme\n2,zenith\n"},
    {"rebranded.csv", PRODUCTS "1,acme\n2,apex\n3,a brand with a very long name\n"},
};

void sources_write(void)
{
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
        write_file(SOURCES[i].name, SOURCES[i].text, strlen(SOURCES[i].text));
    char days[4096] = ORDERS;
    for (int i = 0; i < MANY_DAYS; i++)
        (void)snprintf(days + strlen(days), sizeof days - strlen(days),
                       "%d,2021-%02d-%02d,north,1,100,1.00,20\n", 100 + i, 1 + i / 28, 1 + i % 28);
    write_file("days.csv", days, strlen(days));
}

bool is_text(cube_value value, const char *text)
{
    return value.length == strlen(text) && memcmp(value.text, text, value.length) == 0;
}

cube_status find_failed_job(cube_store *store, int64_t *id, cube_error *error)
{
    cube_result *jobs;
    *id = 0;
    TRY(cube_store_list_jobs(store, "sales", &jobs, error));
    for (size_t row = 0; row < cube_result_row_count(jobs); row++)
        if (is_text(cube_result_value(jobs, row, 2), "failed"))
            *id = cube_result_value(jobs, row, 0).integer;
    cube_result_free(jobs);
    return CUBE_OK;
}

static bool break_disk_at_commit(void *context, const cube_progress *progress)
{
    (void)context;
    if (strcmp(progress->step, "committing") == 0)
        disk_start((disk_plan){.fault = DISK_FAILS_ONCE});
    return true;
}

static cube_status finish_job(cube_job *job, const call *call, cube_error *error)
{
    if (call->materialises)
        cube_job_materialise(job);
    cube_status status = cube_job_run(job, call->breaks_down ? break_disk_at_commit : NULL, NULL, error);
    cube_job_free(job);
    if (call->breaks_down)
        disk_stop();
    return status;
}

cube_status resume_job(cube_store *store, int64_t id, cube_error *error)
{
    cube_job *job;
    TRY(cube_job_resume(store, id, NULL, &job, error));
    return finish_job(job, &(call){CALL_RESUME, .materialises = false}, error);
}

static cube_status create_alter(const char *json, cube_store *store, cube_tables *tables, cube_job **job,
                                cube_error *error)
{
    cube_model *model;
    TRY(cube_model_parse(json, NULL, &model, error));
    cube_status status = cube_job_create_alter(store, "sales", model, tables, 0, job, error);
    cube_model_free(model);
    return status;
}

static cube_status create_job(const call *call, cube_store *store, cube_tables *tables, cube_job **job,
                              cube_error *error)
{
    switch (call->kind) {
    case CALL_REFRESH:
        return cube_job_create_refresh(store, "sales", call->text, call->end, tables, job, error);
    case CALL_APPEND:
        return cube_job_create_append(store, "sales", tables, call->text, job, error);
    case CALL_UPDATE:
        return cube_job_create_update(store, "sales", tables, NULL, job, error);
    case CALL_ADJUST:
        return cube_job_create_adjust(store, "sales", tables, call->text, job, error);
    case CALL_DELETE:
        return cube_job_create_delete(store, "sales", call->text, NULL, 0, job, error);
    case CALL_RELOAD:
        return cube_job_create_reload(store, "sales", "product", tables, job, error);
    case CALL_MERGE:
        return cube_job_create_merge(store, "sales", NULL, NULL, job, error);
    case CALL_ALTER:
        return create_alter(call->text, store, tables, job, error);
    case CALL_PURGE:
        return cube_job_create_purge(store, "sales", job, error);
    default:
        return cube_job_create_build(store, "sales", tables, job, error);
    }
}

static cube_status run_job_on(cube_tables *tables, const call *call, cube_store *store, cube_error *error)
{
    cube_job *job;
    if (call->orders)
        TRY(cube_tables_add_source(tables, "orders", call->orders, error));
    if (call->products)
        TRY(cube_tables_add_source(tables, "product", call->products, error));
    TRY(create_job(call, store, tables, &job, error));
    return finish_job(job, call, error);
}

static cube_status run_job(const call *call, cube_store *store, cube_error *error)
{
    cube_tables *tables;
    TRY(cube_tables_create(&tables, error));
    cube_status status = run_job_on(tables, call, store, error);
    cube_tables_free(tables);
    return status;
}

static cube_status create_cube(cube_store *store, const char *json, cube_error *error)
{
    cube_model *model;
    TRY(cube_model_parse(json, NULL, &model, error));
    cube_status status = cube_store_create_cube(store, model, false, error);
    cube_model_free(model);
    return status;
}

static void downgrade(cube_store **store)
{
    /* Takes out of the schema every table that format 1 lacks. */
    static const char SCRIPT[] = "ALTER TABLE cubes DROP disabled;"
                                 "ALTER TABLE files DROP dead_count; ALTER TABLE files DROP loose;"
                                 "ALTER TABLE jobs DROP steps; ALTER TABLE jobs DROP request;"
                                 "ALTER TABLE jobs DROP checksum;"
                                 "PRAGMA user_version = 1; PRAGMA writable_schema = ON;"
                                 "DELETE FROM sqlite_schema WHERE tbl_name NOT IN"
                                 " ('cubes', 'files', 'jobs', 'sqlite_sequence');"
                                 "PRAGMA writable_schema = RESET; VACUUM";
    cube_store_close(*store);
    *store = NULL;
    sqlite3 *catalog;
    require(sqlite3_open(STORE_PATH "/catalog.db", &catalog) == SQLITE_OK &&
                sqlite3_exec(catalog, SCRIPT, NULL, NULL, NULL) == SQLITE_OK &&
                sqlite3_close(catalog) == SQLITE_OK,
            "cannot downgrade the catalog");
}

cube_status call_make(const call *call, const cube_options *options, cube_store **store, cube_error *error)
{
    int64_t failed;
    if (!*store)
        TRY(cube_store_open(STORE_PATH, options, store, error));
    switch (call->kind) {
    case CALL_CREATE:
        TRY(create_cube(*store, call->text, error));
        return run_job(call, *store, error);
    case CALL_RESUME:
        TRY(find_failed_job(*store, &failed, error));
        return resume_job(*store, failed, error);
    case CALL_DISCARD:
        TRY(find_failed_job(*store, &failed, error));
        return cube_store_discard_job(*store, failed, error);
    case CALL_ENABLE:
        return cube_store_enable_cube(*store, "sales", error);
    case CALL_DISABLE:
        return cube_store_disable_cube(*store, "sales", error);
    case CALL_CLONE:
        return cube_store_clone_cube(*store, "sales", "twin", error);
    case CALL_DROP:
        return cube_store_drop_cube(*store, "sales", error);
    case CALL_VACUUM:
        return cube_store_vacuum(*store, error);
    case CALL_BACKUP:
        return cube_store_backup(*store, COPY_PATH, error);
    case CALL_DOWNGRADE:
        downgrade(store);
        return CUBE_OK;
    default:
        return run_job(call, *store, error);
    }
}
