/* Describes a cube, builds it from plain arrays and asks it a prepared question.
 *
 *   cc quickstart.c $(pkg-config --cflags --libs cube) -o quickstart
 *   ./quickstart shop.cube
 */
#include <cube/cube.h>

#include <stdio.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static const char *const order_shops[] = {"north", "north", "north", "south", "south"};
static const int64_t order_products[] = {1, 1, 2, 2, 3};
static const int64_t order_cents[] = {1250, 2500, 399, 798, 10000};
static const cube_column orders[] = {
    {.name = "shop", .type = CUBE_TEXT, .values = order_shops},
    {.name = "product_id", .type = CUBE_INT, .values = order_products},
    {.name = "price", .type = CUBE_DECIMAL, .scale = 2, .values = order_cents},
};

static const int64_t product_ids[] = {1, 2, 3};
static const char *const product_brands[] = {"acme", "zenith", "acme"};
static const cube_column products[] = {
    {.name = "id", .type = CUBE_INT, .values = product_ids},
    {.name = "brand", .type = CUBE_TEXT, .values = product_brands},
};

static cube_status create_cube(cube_store *store, cube_error *error)
{
    cube_model_draft *draft = cube_model_begin("sales", "orders");
    cube_model_add_lookup(draft, "product", NULL);
    cube_model_add_join_key(draft, "product", "orders.product_id", "id");
    cube_model_add_dimensions(draft, CUBE_NAMES("shop", "brand"));
    cube_model_add_measure(draft, "revenue", "sum(price)");
    cube_model_add_group(draft, CUBE_NAMES("shop", "brand"));

    cube_model *model;
    cube_status status = cube_model_finish(draft, NULL, &model, error);
    if (status == CUBE_OK)
        status = cube_store_create_cube(store, model, true, error);
    cube_model_free(model);
    return status;
}

static cube_status build_cube(cube_store *store, cube_error *error)
{
    cube_tables *tables;
    cube_job *job = NULL;
    cube_status status = cube_tables_create(&tables, error);
    if (status == CUBE_OK)
        status =
            cube_tables_add_columns(tables, "orders", orders, COUNT_OF(orders), COUNT_OF(order_shops), error);
    if (status == CUBE_OK)
        status = cube_tables_add_columns(tables, "product", products, COUNT_OF(products),
                                         COUNT_OF(product_ids), error);
    if (status == CUBE_OK)
        status = cube_job_create_build(store, "sales", tables, &job, error);
    if (status == CUBE_OK)
        status = cube_job_run(job, NULL, NULL, error);
    cube_job_free(job);
    cube_tables_free(tables);
    return status;
}

static cube_status print_revenue(cube_statement *statement, const char *shop, cube_error *error)
{
    cube_value parameter = {.type = CUBE_TEXT, .text = shop, .length = strlen(shop)};
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.parameters = &parameter;
    options.parameter_count = 1;

    cube_result *result;
    cube_status status = cube_statement_run(statement, &options, &result, error);
    if (status != CUBE_OK)
        return status;
    for (size_t row = 0; row < cube_result_row_count(result); row++) {
        cube_value brand = cube_result_value(result, row, 0);
        printf("%s %.*s %.2f\n", shop, (int)brand.length, brand.text, cube_result_float(result, row, 1));
    }
    cube_result_free(result);
    return CUBE_OK;
}

static cube_status query_cube(cube_store *store, cube_error *error)
{
    const char *sql = "SELECT brand, sum(price) FROM sales WHERE shop = ? GROUP BY brand ORDER BY brand";
    cube_statement *statement;
    cube_status status = cube_statement_prepare(store, sql, &statement, error);
    if (status == CUBE_OK)
        status = print_revenue(statement, "north", error);
    if (status == CUBE_OK)
        status = print_revenue(statement, "south", error);
    cube_statement_free(statement);
    return status;
}

int main(int argument_count, char **arguments)
{
    cube_store *store;
    cube_error error;
    cube_status status =
        cube_store_open(argument_count > 1 ? arguments[1] : "shop.cube", NULL, &store, &error);
    if (status == CUBE_OK)
        status = create_cube(store, &error);
    if (status == CUBE_OK)
        status = build_cube(store, &error);
    if (status == CUBE_OK)
        status = query_cube(store, &error);
    cube_store_close(store);
    if (status != CUBE_OK)
        (void)fprintf(stderr, "quickstart: %s\n", error.message);
    return status != CUBE_OK;
}
