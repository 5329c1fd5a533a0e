#include "column/arrow.h"
#include "source/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <string.h>

/* A batch of one column, "x". */
typedef struct test_batch {
    struct ArrowSchema column_schema;
    struct ArrowSchema *column_schemas;
    struct ArrowSchema schema;
    const void *buffers[3];
    const void *parent_validity;
    struct ArrowArray column;
    struct ArrowArray *columns;
    struct ArrowArray parent;
    int releases;
} test_batch;

static table rows;
static cube_error error;

static void count_release(struct ArrowArray *released)
{
    ((test_batch *)released->private_data)->releases++;
    released->release = NULL;
}

static void describe(test_batch *batch, const char *format, const void *values, int64_t length)
{
    *batch = (test_batch){
        .column_schema = {.format = format, .name = "x"},
        .column_schemas = &batch->column_schema,
        .schema = {.format = "+s", .n_children = 1, .children = &batch->column_schemas},
        .buffers = {NULL, values},
        .column = {.length = length, .null_count = -1, .n_buffers = 2, .buffers = batch->buffers},
        .columns = &batch->column,
        .parent = {length, -1, 0, 1, 1, &batch->parent_validity, &batch->columns, NULL, count_release, batch},
    };
}

static cube_status import(test_batch *batch)
{
    struct ArrowArray moved = batch->parent;
    cube_status status = arrow_import_batch(&rows, &batch->schema, &(bool){true}, &moved, &error);
    assert_null(moved.release);
    return status;
}

static const array *imported(size_t chunk)
{
    assert_true(chunk < rows.chunk_count);
    return rows.chunks[chunk].columns;
}

static void offsets_add_up_and_the_parent_hides_rows(void **state)
{
    (void)state;
    static const int32_t values[16] = {[10] = 7};
    test_batch batch;
    describe(&batch, "i", values, 7);
    batch.buffers[0] = (uint8_t[]){0xFF, 0xF7};
    batch.column.offset = 9;
    batch.parent.offset = 1;
    batch.parent.length = 3;
    batch.parent_validity = (uint8_t[]){0xF7};
    assert_int_equal(import(&batch), CUBE_OK);
    const array *column = imported(0);
    assert_ptr_equal((const int32_t *)column->values + column->offset, &values[10]);
    for (size_t row = 0; row < 3; row++)
        assert_int_equal(bit_is_set(column->validity, column->offset + row), row == 0);
    table_free(&rows);
    assert_int_equal(batch.releases, 1);
}

static void nanoseconds_are_converted_or_named(void **state)
{
    (void)state;
    test_batch batch;
    describe(&batch, "tsn:Europe/Berlin", (int64_t[]){-2000, 1}, 2);
    batch.buffers[0] = (uint8_t[]){1};
    assert_int_equal(import(&batch), CUBE_OK);
    assert_int_equal(*(const int64_t *)imported(0)->values, -2);
    batch.column.null_count = 0;
    assert_int_equal(import(&batch), CUBE_ERROR_SOURCE);
    assert_non_null(strstr(error.message, "column \"x\", row 4"));
    table_free(&rows);
    assert_int_equal(batch.releases, 2);
}

static void half_floats_are_widened(void **state)
{
    (void)state;
    test_batch batch;
    describe(&batch, "e", (uint16_t[]){0xC100, 0x0001, 0x7BFF}, 3);
    assert_int_equal(import(&batch), CUBE_OK);
    const float expected[] = {-2.5F, 0x1p-24F, 65504};
    assert_memory_equal(imported(0)->values, expected, sizeof expected);
    table_free(&rows);
}

static void dictionaries_are_shared_and_indices_checked(void **state)
{
    (void)state;
    int8_t indices[600] = {1};
    test_batch entries;
    test_batch batch;
    describe(&entries, "l", (int64_t[]){10, 20}, 2);
    describe(&batch, "c", indices, COUNT_OF(indices));
    batch.column_schema.dictionary = &entries.column_schema;
    batch.column.dictionary = &entries.column;
    assert_int_equal(import(&batch), CUBE_OK);
    assert_int_equal(import(&batch), CUBE_OK);
    assert_non_null(imported(0)->dictionary);
    assert_ptr_equal(imported(0)->dictionary, imported(1)->dictionary);
    indices[300] = -1;
    assert_int_equal(import(&batch), CUBE_ERROR_SOURCE);
    assert_non_null(strstr(error.message, "row 1501"));
    table_free(&rows);
}

static void other_types_are_problems_of_their_column(void **state)
{
    (void)state;
    static const char *const formats[] = {"+l", "z", "ttu", "tDs", "d:40,2,256", "d:5,-1", "ts", ""};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        test_batch batch;
        describe(&batch, formats[i], NULL, 0);
        field *fields;
        const char **problems;
        assert_int_equal(arrow_import_schema(&batch.schema, &rows.arena, &fields, &problems, &error),
                         CUBE_OK);
        assert_non_null(problems[0]);
        assert_int_equal(fields[0].type.kind, CUBE_NULL);
    }
    table_free(&rows);
}

static void assert_refused(test_batch *batch, const char *cause)
{
    assert_int_equal(import(batch), CUBE_ERROR_SOURCE);
    assert_non_null(strstr(error.message, cause));
    table_free(&rows);
    assert_int_equal(batch->releases, 1);
}

static void batches_that_contradict_their_schema_are_refused(void **state)
{
    (void)state;
    test_batch batch;
    describe(&batch, "l", (int64_t[]){1, 2}, 2);
    batch.parent.length = 3;
    assert_refused(&batch, "does not match its schema");
    describe(&batch, "l", (int64_t[]){1, 2}, 2);
    batch.parent.n_children = 0;
    assert_refused(&batch, "does not match its stream's schema");
    describe(&batch, "c", (int8_t[]){0}, 1);
    batch.column_schema.dictionary = &(struct ArrowSchema){.format = "l"};
    assert_refused(&batch, "lacks its dictionary");
}

static const int64_t numbers[] = {1, 2, 3, 4, 5};

/* A stream of `numbers`, of which the second is NULL, that outlives the table's owner. */
static struct ArrowArrayStream export_numbers(void)
{
    static const field fields[] = {{"x", {CUBE_INT, 0, 0}}};
    static const uint8_t validity[] = {0xFD};
    static array column = {LAYOUT_INT64, COUNT_OF(numbers), .validity = validity, .values = numbers};
    rows = (table){.fields = fields, .field_count = 1};
    assert_int_equal(table_add_chunk(&rows, &column, column.length), CUBE_OK);
    shared_table *shared;
    struct ArrowArrayStream stream;
    assert_int_equal(shared_table_create(&rows, &shared), CUBE_OK);
    assert_int_equal(arrow_export(shared, &stream, &(cube_error){0}), CUBE_OK);
    shared_table_release(shared);
    return stream;
}

static void an_exported_child_outlives_its_parent(void **state)
{
    (void)state;
    struct ArrowArrayStream stream = export_numbers();
    struct ArrowArray batch;
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    stream.release(&stream);
    struct ArrowArray child = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    assert_int_equal(child.null_count, 1);
    assert_ptr_equal(child.buffers[1], numbers);
    child.release(&child);
}

static void a_long_batch_is_sliced_and_a_stream_is_read_once(void **state)
{
    (void)state;
    struct ArrowArrayStream stream = export_numbers();
    cube_tables *tables;
    source *opened;
    runtime runtime = {.threads = 1};
    assert_int_equal(cube_tables_create(&tables, NULL), CUBE_OK);
    assert_int_equal(cube_tables_add_stream(tables, "t", &stream, NULL), CUBE_OK);
    assert_null(stream.release);
    assert_int_equal(source_open_table(tables, "T", NULL, &runtime, &opened, &error), CUBE_OK);
    for (size_t first = 0; first < COUNT_OF(numbers); first += 2) {
        table_free(&rows);
        assert_int_equal(source_read(opened, 2, &runtime, &rows, &error), CUBE_OK);
        assert_int_equal(rows.rows, MIN(2, COUNT_OF(numbers) - first));
        assert_int_equal(imported(0)->offset, first);
    }
    source_close(opened);
    assert_int_equal(source_open_table(tables, "t", NULL, &runtime, &opened, &error), CUBE_ERROR_SOURCE);
    cube_tables_free(tables);
    assert_string_equal(rows.fields[0].name, "x");
    table_free(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_add_up_and_the_parent_hides_rows),
        cmocka_unit_test(nanoseconds_are_converted_or_named),
        cmocka_unit_test(half_floats_are_widened),
        cmocka_unit_test(dictionaries_are_shared_and_indices_checked),
        cmocka_unit_test(other_types_are_problems_of_their_column),
        cmocka_unit_test(batches_that_contradict_their_schema_are_refused),
        cmocka_unit_test(an_exported_child_outlives_its_parent),
        cmocka_unit_test(a_long_batch_is_sliced_and_a_stream_is_read_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
