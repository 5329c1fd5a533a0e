/* The first byte of an input chooses the options, the second a column's kept type, and the rest is the file.
 * It must be read or refused as a bad source. What opens must read to its end, and give only UTF-8. */
#include "fuzz.h"

#include "base/utf8.h"
#include "source/notes.h"

#include <sys/mman.h>
#include <unistd.h>

static const char *const options[] = {
    "",
    ", \"header\": false",
    ", \"header\": 2, \"skip\": 1, \"footer\": 1",
    ", \"delimiter\": \";\", \"decimal\": \",\", \"thousands\": \".\"",
    ", \"thousands\": \" \", \"unit\": [\"$\", \"kg\"], \"null\": [\"NA\", \"-\"]",
    ", \"date_format\": \"%d/%m/%y\", \"trim\": true",
    ", \"date_format\": \"excel\", \"skip_total\": true",
    ", \"encoding\": \"windows-1252\", \"delimiter\": \" \"",
};

static void check_texts(const table *rows)
{
    for (const table_chunk *chunk = rows->chunks; chunk && chunk < rows->chunks + rows->chunk_count;
         chunk++) {
        for (const array *column = chunk->columns; column < chunk->columns + rows->field_count; column++) {
            REQUIRE(column->length == chunk->rows);
            const int32_t *offsets = column->values;
            for (size_t row = 0; column->layout == LAYOUT_TEXT32 && row < chunk->rows; row++)
                REQUIRE(text_is_utf8(
                    (span){column->bytes + offsets[row], (size_t)(offsets[row + 1] - offsets[row])}));
        }
    }
}

static void read_all(source *opened, runtime *runtime)
{
    json_t *notes = NULL;
    REQUIRE(notes_collect(&notes, opened, "t") == CUBE_OK);
    json_decref(notes);
    table rows = {0};
    cube_error error;
    REQUIRE(source_read(opened, SIZE_MAX, runtime, &rows, &error) == CUBE_OK);
    check_texts(&rows);
    table_free(&rows);
}

static void read_file(const char *spec, data_type type)
{
    cube_tables *tables;
    REQUIRE(cube_tables_create(&tables, NULL) == CUBE_OK);
    REQUIRE(cube_tables_add_source(tables, "t", spec, NULL) == CUBE_OK);
    runtime runtime;
    runtime_start(&runtime, 1, NULL);
    source_request request = {.kept = &(field){"a", type}, .kept_count = 1, .is_for_job = true};
    source *opened;
    cube_error error;
    cube_status status = source_open_table(tables, "t", &request, &runtime, &opened, &error);
    REQUIRE(status == CUBE_OK || (status == CUBE_ERROR_SOURCE && error.message[0]));
    if (status == CUBE_OK)
        read_all(opened, &runtime);
    source_close(opened);
    runtime_stop(&runtime);
    cube_tables_free(tables);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    int file = memfd_create("fuzz", 0);
    REQUIRE(file >= 0 && write(file, data + 2, size - 2) == (ssize_t)size - 2);
    char spec[200];
    (void)snprintf(spec, sizeof spec, "{\"csv\": \"/proc/self/fd/%d\"%s}", file,
                   options[data[0] % COUNT_OF(options)]);
    cube_type kind = (cube_type)(data[1] % (CUBE_TIMESTAMP + 1));
    read_file(spec, kind == CUBE_DECIMAL ? type_decimal(9, 2) : type_of(kind));
    (void)close(file);
    return 0;
}
