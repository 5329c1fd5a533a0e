#include "column/scanner.h"
#include "column/value.h"
#include "remove_tree.h"
#include "source/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* The tests run in a directory of their own, and compare a source with its rendering:
 * "name:type name:type|value value|value value", where NULL is ~. A failure is rendered as its message. */
static char root[] = "/tmp/cube-source-XXXXXX";
static char *rendered;
static memory_budget budget;

static cube_value value_at(const array *column, data_type type, size_t row)
{
    cube_value value = {.type = (cube_type)type.kind, .scale = type.scale};
    if (column->layout == LAYOUT_NULL || (column->validity && !bit_is_set(column->validity, row)))
        return (cube_value){.type = CUBE_TEXT, .text = "~", .length = 1};
    const int32_t *narrow = column->values;
    if (column->layout == LAYOUT_TEXT32) {
        value.text = column->bytes + narrow[row];
        value.length = (size_t)(narrow[row + 1] - narrow[row]);
    } else if (column->layout == LAYOUT_FLOAT64) {
        value.real = ((const double *)column->values)[row];
    } else if (column->layout == LAYOUT_INT64) {
        value.integer = ((const int64_t *)column->values)[row];
    } else {
        value.integer = column->layout == LAYOUT_BIT ? bit_is_set(column->values, row) : narrow[row];
    }
    return value;
}

static void render_chunk(FILE *out, const table *rows, const table_chunk *chunk)
{
    for (size_t row = 0; row < chunk->rows; row++) {
        for (size_t i = 0; i < rows->field_count; i++) {
            char buffer[VALUE_TEXT_SIZE];
            cube_value value = value_at(&chunk->columns[i], rows->fields[i].type, row);
            span text = value_format(&value, buffer);
            (void)fprintf(out, "%c%.*s", i ? ' ' : '|', (int)text.length, text.data);
        }
    }
}

static cube_status render_source(FILE *out, source *opened, runtime *runtime, cube_error *error)
{
    size_t count;
    const field *fields = source_fields(opened, &count);
    char name[TYPE_NAME_SIZE];
    for (size_t i = 0; i < count; i++)
        (void)fprintf(out, "%s%s:%s", i ? " " : "", fields[i].name, type_format(fields[i].type, name));
    for (bool more = true; more;) {
        table rows = {.arena.budget = &budget};
        cube_status status = source_read(opened, 2, runtime, &rows, error);
        for (size_t i = 0; i < rows.chunk_count; i++)
            render_chunk(out, &rows, &rows.chunks[i]);
        more = rows.rows > 0;
        table_free(&rows);
        TRY(status);
    }
    assert_true(source_fraction_read(opened) == 1);
    return CUBE_OK;
}

/* Frees the set. */
static const char *render_table(cube_tables *tables, const source_request *request)
{
    free(rendered);
    size_t size;
    FILE *out = open_memstream(&rendered, &size);
    runtime runtime;
    runtime_start(&runtime, 2, &budget);
    source *opened;
    cube_error error;
    if (source_open_table(tables, "t", request, &runtime, &opened, &error) != CUBE_OK ||
        render_source(out, opened, &runtime, &error) != CUBE_OK)
        (void)fprintf(out, "!%s", error.message);
    source_close(opened);
    runtime_stop(&runtime);
    cube_tables_free(tables);
    assert_int_equal(fclose(out), 0);
    memory_trim(&budget, 0);
    assert_int_equal(budget.used, 0);
    return rendered;
}

static const char *render(const char *spec, const source_request *request)
{
    static cube_error error;
    cube_tables *tables;
    assert_int_equal(cube_tables_create(&tables, NULL), CUBE_OK);
    if (cube_tables_add_source(tables, "t", spec, &error) == CUBE_OK)
        return render_table(tables, request);
    cube_tables_free(tables);
    return error.message;
}

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected <%s> in <%.300s>", part, text);
}

static void write_file(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static const char *render_csv(const char *text, const char *options, const source_request *request)
{
    char spec[200];
    (void)snprintf(spec, sizeof spec, "{\"csv\": \"a.csv\"%s%s}", options ? ", " : "",
                   options ? options : "");
    write_text("a.csv", text);
    return render(spec, request);
}

static void files_are_read_as_people_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "code,amount\n007,1.10\nNA,2.2\n",
        "\uFEFFcode;amount\r\n007;1.10\r\n\r\nNA;2.2\r\n;\r\n",
        "code|amount\r007|1.10\rNA|2.2",
        "Sales export\n\n code \tamount\n\"007\"\t1.10\nNA\t2.2",
        "Sales export,\ncode,amount\n007,1.10\nNA,2.2\n",
        "sep=:\r\ncode:amount\n007:1.10\nNA:2.2\n",
        "\"code\", \"amount\"\n \"007\" , 1.10\n\"NA\",\"2.2\"",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(render_csv(texts[i], NULL, NULL),
                            "code:text amount:decimal(18,2)|007 1.10|NA 2.20");
}

static void types_come_from_every_row(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"a,b\n\"\",\n\"x\"\"\ny\",\n5\" pipe,\n", "a:text b:null| ~|x\"\ny ~|5\" pipe ~"},
        {"a,b\n9223372036854775807,9223372036854775808\n",
         "a:int b:text|9223372036854775807 9223372036854775808"},
        {"a,b\n1,123456789012345678\n1e3,0.5\n", "a:float b:text|1.0 123456789012345678|1000.0 0.5"},
        {"a,b\nTRUE,true\nfalse,1\n", "a:bool b:text|true true|false 1"},
        {"a\n2026-01-02\n2026-01-02T03:04Z\n", "a:timestamp|2026-01-02 00:00:00|2026-01-02 03:04:00"},
        {"a,b\n1/2/2026,1.2.2026\n1/13/2026,13.1.2026\n",
         "a:date b:date|2026-01-02 2026-02-01|2026-01-13 2026-01-13"},
        {",a\n", "column0:null a:null"},
        {"a\n01/02/26\n", "a:date|2026-02-01", "\"date_format\": \"%d/%m/%y\""},
        {"a;b\n1.234,5;1.5\n", "a:decimal(18,1) b:text|1234.5 1.5",
         "\"decimal\": \",\", \"thousands\": \".\""},
        {"a;b\n1,5;x\n", "a:text b:text|1,5 x", "\"decimal\": \".\""},
        {"a,b\nNA,\"NA\"\n1,-\n", "a:int b:text|~ NA|1 ~", "\"null\": [\"NA\", \"-\"]"},
        {"x,y\n1,2\n", "column0:int column1:int|1 2", "\"skip\": 1, \"header\": false"},
        {"a\nZ\xFCrich\n", "a:text|Z\xC3\xBCrich", "\"encoding\": \"latin1\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(render_csv(cases[i][0], cases[i][2], NULL), cases[i][1]);
}

static void bad_and_ambiguous_files_are_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"a,b\n\"1\r\n\",2\r\n3\n", "a.csv:4: the row has 1 field, not 2"},
        {"a,b\n1,2,3\n4,5,6\n", "a.csv:2: the row has 3 fields, not 2"},
        {"amount\n1,5\n2,5\n", "a.csv:2: the row has 2 fields, not 1"},
        {"a,b\n1,2\n3,\"4\n5,6\n", "a.csv:3: a quote opens here"},
        {"a,b\n1,\"2\"3\n", "a.csv:2: text follows"},
        {"a\n01/01/2026\n01/02/2026\n",
         "a.csv:3: column \"a\": \"01/02/2026\" may have the day or the month"},
        {"a;b\n1;2\n1;2,50\n", "a.csv:3: column \"b\": \"2,50\" may be a number"},
        {"a,b\n1,Z\xFCrich\n", "a.csv:2: column \"b\": the text is not UTF-8; set \"encoding\""},
        {"a\nb\n\xFF\n", "a.csv:3: the bytes are not ascii", "\"encoding\": \"ascii\""},
        {"a\n", "unknown \"encoding\"", "\"encoding\": \"runes\""},
        {"a,b;c\n", "set \"delimiter\""},
        {"a,A\n1,2\n", "columns 1 and 2 are both named"},
        {"\n", "a.csv is empty"},
        {"PK\x03\x04", "spreadsheet"},
        {"a\n", "did you mean \"delimiter\"", "\"delimeter\": \";\""},
        {"a\n", "\"skip\" must be", "\"skip\": -1"},
        {"a\n", "\"encoding\" must be a string", "\"encoding\": \"\""},
        {"a\n", "\"encoding\" must be a plain name", "\"encoding\": \"ascii//IGNORE\""},
        {"a\n", "\"null\" must be", "\"null\": [1]"},
        {"a\n", "\"unit\" must be", "\"unit\": \"1kg\""},
        {"a\n", "\"date_format\" must be", "\"date_format\": \"%d\""},
        {"a\n", "\"thousands\" must be different", "\"thousands\": \".\""},
        {"a;b\n1;1,250\n", "set \"decimal\": \",\" or \"thousands\": \",\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_holds(render_csv(cases[i][0], cases[i][2], NULL), cases[i][1]);
    assert_holds(render("none.csv", NULL), "none.csv: cannot open");
    assert_holds(render(".", NULL), "not a regular file");
    assert_holds(render("{", NULL), "not valid JSON");
    assert_holds(render("{\"sqlite\": \"a.db\"}", NULL), "either \"table\" or \"query\"");
    assert_holds(render("a.parquet", NULL), "nothing here reads those");
    assert_int_equal(symlink("loop", "loop"), 0);
    assert_holds(render("loop/*.csv", NULL), "cannot read a directory");
    assert_holds(render("none*.csv", NULL), "no file matches");
    assert_holds(render("{\"store\": \"s\", \"query\": \"q\"}", NULL), "cannot be the source here");
}

static bool wants_all_but_b(const void *context, const char *column)
{
    (void)context;
    return strcmp(column, "b") != 0;
}

static void a_request_chooses_columns_and_types(void **state)
{
    (void)state;
    const field price = {"PRICE", type_decimal(4, 2)};
    const field kept[] = {{"gone", type_of(CUBE_INT)}, {"id", type_of(CUBE_TEXT)}};
    source_request request = {&price, 1, kept, 2, .wants = wants_all_but_b};
    assert_string_equal(render_csv("id,b,b,price\n1,\xFF,2,3\n2,3,4,\"\"\n", NULL, &request),
                        "id:text b:null b:null price:decimal(4,2)|1 ~ ~ 3.00|2 ~ ~ ~");
    assert_holds(render_csv("price\n1\n100\n", NULL, &request), ":3: column \"price\": cannot read \"100\"");
    assert_holds(render_csv("price;a\n12,50;1\n", NULL, &request), "set \"decimal\": \",\"");
    assert_holds(render_csv("price\n1.234\n", NULL, &request), "if its point marks thousands");
    assert_holds(render_csv("n\n99999999999999999999\n", NULL,
                            &(source_request){&(field){"n", type_decimal(38, 0)}, .declared_count = 1}),
                 "must fit 64 bits");
    assert_holds(render_csv("prize\n1\n", NULL, &request), "did you mean \"prize\"");
    assert_string_equal(render_csv("1\n", "\"header\": false", &request), "PRICE:decimal(4,2)|1.00");
}

static void a_glob_joins_files_by_column_name(void **state)
{
    (void)state;
    assert_int_equal(mkdir("d [1]", 0700), 0);
    write_text("d [1]/1.csv", "a,b\n1,x\n");
    write_text("d [1]/2.csv", "");
    write_file("d [1]/3.csv",
               "\xFF\xFE"
               "B\0;\0A\0\n\0y\0;\0"
               "2\0",
               16);
    gzFile packed = gzopen("d [1]/4.csv.gz", "wb");
    assert_true(gzputs(packed, "a,b\n0.5,z\n") > 0);
    assert_int_equal(gzclose(packed), Z_OK);
    assert_string_equal(render("d [1]/*", NULL), "a:decimal(18,1) b:text|1.0 x|2.0 y|0.5 z");
    write_text("d [1]/2.csv", "a,c\n");
    assert_holds(render("d [1]/*", NULL), "1.csv has no column \"c\"");
    assert_int_equal(truncate("d [1]/4.csv.gz", 20), 0);
    assert_holds(render("d [1]/*.gz", NULL), "damaged");
}

/* Nearly every line break is inside quotes, so pieces guess their starts wrongly. Under the second limit most
 * pieces cannot be kept. */
static void a_long_file_with_quoted_breaks_and_a_late_fraction(void **state)
{
    (void)state;
    char *expected;
    size_t size;
    FILE *rendering = open_memstream(&expected, &size);
    FILE *file = fopen("long.csv", "w");
    (void)fputs("n,t\n", file);
    (void)fputs("n:decimal(18,1) t:text", rendering);
    for (int i = 0; i < 100000; i++) {
        (void)fprintf(file, "%d,\"\n1,x\n2,\"\"\n3,\n4,yyyyyyyyyy\n\"\n", i * 997 - 5000);
        (void)fprintf(rendering, "|%d.0 \n1,x\n2,\"\n3,\n4,yyyyyyyyyy\n", i * 997 - 5000);
    }
    (void)fputs("0.5,", file);
    (void)fputs("|0.5 ~", rendering);
    assert_int_equal(fclose(file) | fclose(rendering), 0);
    assert_true(strcmp(render("long.csv", NULL), expected) == 0);
    budget.limit = 8 << 20;
    assert_true(strcmp(render("long.csv", NULL), expected) == 0);
    budget.limit = 0;
    free(expected);
}

static void run_script(const char *script)
{
    sqlite3 *database;
    assert_int_equal(sqlite3_open("a.db", &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, script, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_close(database), SQLITE_OK);
}

static const char *render_query(const char *sql)
{
    char spec[200];
    (void)snprintf(spec, sizeof spec, "{\"sqlite\": \"a.db\", \"query\": \"%s\"}", sql);
    return render(spec, NULL);
}

static void sqlite_values_are_never_cut_to_their_declared_type(void **state)
{
    (void)state;
    assert_holds(render_query("SELECT 1"), "unable to open");
    run_script("CREATE TABLE \"a\"\"b\" (i INTEGER, m DECIMAL(5,1), d DATE, b BOOLEAN, x, e TEXT);"
               "INSERT INTO \"a\"\"b\" VALUES (1, 2, '2026-01-02', 1, 7, NULL),"
               "(1.5, 0.25, NULL, 0, 'a', NULL), (NULL, NULL, NULL, NULL, NULL, NULL)");
    const char *spec = "{\"sqlite\": \"a.db\", \"table\": \"a\\\"b\"}";
    assert_string_equal(render(spec, NULL), "i:float m:decimal(18,2) d:date b:bool x:text e:text"
                                            "|1.0 2.00 2026-01-02 true 7 ~|1.5 0.25 ~ false a ~|~ ~ ~ ~ ~ ~");
    assert_holds(
        render(spec, &(source_request){.declared = &(field){"i", type_of(CUBE_INT)}, .declared_count = 1}),
        "row 2: column \"i\": cannot read \"1.5\" as int");
    assert_holds(render_query("SELECT 0.5 AS v UNION ALL SELECT 9007199254740993"), "as float");
    assert_holds(render_query("SELECT x'00' AS v"), "column \"v\": blobs");
    assert_holds(render_query("SELECT 1; SELECT 2"), "one SELECT");
    assert_holds(render_query("CREATE TABLE u (v)"), "one SELECT");
}

static void sqlite_declares_types_by_its_own_rules(void **state)
{
    (void)state;
    run_script(
        "CREATE TABLE u (a UNSIGNED BIG INT, b VARCHAR2(9), c DOUBLE(5,2), d BLOB, e DECIMAL(9,6), f DATE);"
        "INSERT INTO u (e, f) VALUES (0.00001, '31-Mar-2026');"
        "CREATE TABLE v (i INTEGER, b, d DATE); INSERT INTO v VALUES ('', x'00', 2461042.5), (2, 1, NULL);"
        "CREATE INDEX by_i ON v (i, d); CREATE VIEW w AS SELECT b, i FROM v ORDER BY rowid");
    assert_string_equal(render_query("SELECT * FROM u"),
                        "a:int b:text c:float d:null e:decimal(18,6) f:text|~ ~ ~ ~ 0.000010 31-Mar-2026");
    field listed[] = {{"i", type_of(CUBE_INT)}, {"d", type_of(CUBE_DATE)}};
    source_request request = {listed, 1, .wants = wants_all_but_b};
    assert_string_equal(render("{\"sqlite\": \"a.db\", \"table\": \"v\"}", &request),
                        "i:int b:null d:float|~ ~ 2461042.5|2 ~ ~");
    assert_string_equal(render("{\"sqlite\": \"a.db\", \"table\": \"w\"}", &request), "b:null i:int|~ ~|~ 2");
    request.declared_count = 2;
    assert_holds(render("{\"sqlite\": \"a.db\", \"table\": \"v\"}", &request),
                 "datetime(x) reads a Julian day");
    assert_holds(render_query("SELECT nothing FROM u"), "syntax error");
    assert_holds(render_query("SELECT CAST(x'ff' AS TEXT) AS v"), "not UTF-8");
}

static void plain_arrays_keep_their_types(void **state)
{
    (void)state;
    const cube_column columns[] = {
        {"m", CUBE_DECIMAL, 2, (int64_t[]){150, INT64_MAX, -5}, (bool[]){false, true, false}},
        {"t", CUBE_TEXT, 0, (const char *[]){"a", "", NULL}, NULL},
        {"b", CUBE_BOOL, 0, (bool[]){true, false, true}, NULL},
        {"d", CUBE_DATE, 0, (int32_t[]){0, 1, -1}, NULL},
    };
    cube_tables *tables;
    assert_int_equal(cube_tables_create(&tables, NULL), CUBE_OK);
    assert_int_equal(cube_tables_add_columns(tables, "t", columns, COUNT_OF(columns), 3, NULL), CUBE_OK);
    assert_int_equal(cube_tables_add_columns(tables, "T", columns, 1, 3, NULL), CUBE_ERROR_USAGE);
    assert_string_equal(render_table(tables, NULL),
                        "m:decimal(18,2) t:text b:bool d:date|1.50 a true 1970-01-01"
                        "|~  false 1970-01-02|-0.05 ~ true 1969-12-31");
}

static void bad_arrays_are_named(void **state)
{
    (void)state;
    const struct {
        cube_column column;
        const char *words;
    } cases[] = {
        {{.type = CUBE_NULL}, "columns[0]: it has no name"},
        {{"a", .type = (cube_type)99}, "its type is not a cube_type"},
        {{"a", CUBE_INT, .scale = 1}, "only a decimal has a scale"},
        {{"a", .type = CUBE_INT}, "it has no values"},
        {{"a", CUBE_TEXT, .values = (const char *[]){"\xFF"}}, "row 1: the text is not UTF-8"},
        {{"a", CUBE_DECIMAL, .values = (int64_t[]){INT64_MAX}}, "row 1: the decimal has more than 18 digits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cube_tables *tables;
        cube_error error;
        assert_int_equal(cube_tables_create(&tables, NULL), CUBE_OK);
        if (cube_tables_add_columns(tables, "t", &cases[i].column, 1, 1, &error) == CUBE_OK) {
            assert_holds(render_table(tables, NULL), cases[i].words);
        } else {
            assert_holds(error.message, cases[i].words);
            cube_tables_free(tables);
        }
    }
}

static void count_release(struct ArrowArrayStream *stream)
{
    ++*(int *)stream->private_data;
    stream->release = NULL;
}

static void a_set_refuses_what_is_missing_and_still_takes_the_streams(void **state)
{
    (void)state;
    cube_tables *tables;
    int released = 0;
    struct ArrowArrayStream first = {.release = count_release, .private_data = &released};
    struct ArrowArrayStream second = first;
    assert_int_equal(cube_tables_create(&tables, NULL), CUBE_OK);
    assert_int_equal(cube_tables_add_stream(tables, "", &first, NULL), CUBE_ERROR_USAGE);
    assert_int_equal(cube_tables_add_stream(tables, "t", &first, NULL), CUBE_ERROR_USAGE);
    assert_int_equal(cube_tables_add_column_streams(tables, "t", (const char *[]){"a", "b"},
                                                    (struct ArrowArrayStream *[]){&first, &second}, 2, NULL),
                     CUBE_ERROR_USAGE);
    assert_int_equal(released, 2);
    assert_int_equal(cube_tables_add_columns(tables, "t", NULL, 0, 0, NULL), CUBE_ERROR_USAGE);
    assert_int_equal(cube_tables_add_source(tables, "t", NULL, NULL), CUBE_ERROR_USAGE);
    assert_int_equal(cube_tables_set_connection(tables, "", "/data", NULL), CUBE_ERROR_USAGE);
    assert_int_equal(cube_tables_set_connection(tables, "\xFF", "/data", NULL), CUBE_ERROR_USAGE);
    assert_null(tables_name(tables, 0));
    cube_tables_free(tables);
}

static void a_spec_is_written_with_its_whole_path(void **state)
{
    (void)state;
    arena memory = {0};
    const source_spec *spec;
    cube_error error;
    json_t *given = json_string("a.csv");
    assert_int_equal(source_spec_parse(given, "/data", &memory, &spec, &error), CUBE_OK);
    json_t *written = source_spec_to_json(spec);
    assert_string_equal(json_string_value(json_object_get(written, "csv")), "/data/a.csv");
    json_decref(given);
    json_decref(written);
    arena_free(&memory);
}

static int enter_directory(void **state)
{
    (void)state;
    return mkdtemp(root) ? chdir(root) : -1;
}

static int remove_directory(void **state)
{
    (void)state;
    free(rendered);
    return try_remove_tree(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(types_come_from_every_row),
        cmocka_unit_test(bad_and_ambiguous_files_are_named),
        cmocka_unit_test(a_request_chooses_columns_and_types),
        cmocka_unit_test(a_glob_joins_files_by_column_name),
        cmocka_unit_test(a_long_file_with_quoted_breaks_and_a_late_fraction),
        cmocka_unit_test(sqlite_values_are_never_cut_to_their_declared_type),
        cmocka_unit_test(sqlite_declares_types_by_its_own_rules),
        cmocka_unit_test(plain_arrays_keep_their_types),
        cmocka_unit_test(bad_arrays_are_named),
        cmocka_unit_test(a_set_refuses_what_is_missing_and_still_takes_the_streams),
        cmocka_unit_test(a_spec_is_written_with_its_whole_path),
    };
    return cmocka_run_group_tests(tests, enter_directory, remove_directory);
}
