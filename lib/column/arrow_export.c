#include "column/arrow.h"

#include "column/value.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

cube_status shared_table_create(table *table, shared_table **shared)
{
    *shared = malloc(sizeof **shared);
    if (!*shared) {
        table_free(table);
        return CUBE_ERROR_MEMORY;
    }
    memory_budget *budget = table->arena.budget;
    arena_leave_budget(&table->arena);
    atomic_init(&(*shared)->references, 1);
    (*shared)->table = *table;
    *table = (struct table){.arena.budget = budget};
    return CUBE_OK;
}

void shared_table_release(shared_table *shared)
{
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    table_free(&shared->table);
    free(shared);
}

static shared_table *shared_table_retain(shared_table *shared)
{
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

typedef union exported_column {
    struct {
        struct ArrowSchema schema;
        char format[sizeof "d:255,255"];
    };
    struct {
        struct ArrowArray array;
        const void *buffers[3];
    };
} exported_column;

/* The memory behind one exported schema or batch. A consumer may move a child out and release the parent
 * first, so the parent and each child hold a reference. */
typedef struct export_block {
    atomic_size_t references;
    shared_table *shared;
    void *children;          /* the parent's list of pointers, which follows `columns` */
    const void *no_validity; /* the parent's only buffer */
    exported_column columns[];
} export_block;

static export_block *block_create(shared_table *shared)
{
    size_t count = shared->table.field_count;
    export_block *block = calloc(1, sizeof *block + count * (sizeof(exported_column) + sizeof(void *)));
    if (!block)
        return NULL;
    atomic_init(&block->references, count + 1);
    block->shared = shared_table_retain(shared);
    block->children = block->columns + count;
    return block;
}

static void block_release(export_block *block)
{
    if (atomic_fetch_sub(&block->references, 1) > 1)
        return;
    shared_table_release(block->shared);
    free(block);
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    schema->release = NULL;
    block_release(schema->private_data);
}

static void release_array(struct ArrowArray *exported)
{
    for (int64_t i = 0; i < exported->n_children; i++)
        if (exported->children[i]->release)
            exported->children[i]->release(exported->children[i]);
    exported->release = NULL;
    block_release(exported->private_data);
}

static bool has_wide_integers(const table *table, size_t index)
{
    return table->fields[index].type.kind == CUBE_INT && table->chunk_count &&
           table->chunks[0].columns[index].layout == LAYOUT_INT128;
}

static const char *column_format(const table *table, size_t index, exported_column *column)
{
    static const char *const formats[] = {
        [CUBE_NULL] = "n", [CUBE_BOOL] = "b",   [CUBE_INT] = "l",          [CUBE_FLOAT] = "g",
        [CUBE_TEXT] = "u", [CUBE_DATE] = "tdD", [CUBE_TIMESTAMP] = "tsu:",
    };
    data_type type = table->fields[index].type;
    if (has_wide_integers(table, index))
        return "d:38,0";
    if (type.kind != CUBE_DECIMAL)
        return formats[type.kind];
    (void)snprintf(column->format, sizeof column->format, "d:%d,%d", type.precision, type.scale);
    return column->format;
}

static size_t count_nulls(const array *column)
{
    if (!column->validity)
        return column->layout == LAYOUT_NULL ? column->length : 0;
    size_t valid = 0;
    for (size_t i = column->offset, end = i + column->length; i < end;) {
        bool whole_byte = i % 8 == 0 && i + 8 <= end;
        valid += whole_byte ? (size_t)__builtin_popcount(column->validity[i / 8])
                            : bit_is_set(column->validity, i);
        i += whole_byte ? 8 : 1;
    }
    return column->length - valid;
}

static struct ArrowArray *export_array(const array *column, export_block *block, exported_column *exported)
{
    exported->buffers[0] = column->validity;
    exported->buffers[1] = column->values;
    exported->buffers[2] = column->bytes ? column->bytes : "";
    exported->array = (struct ArrowArray){
        .length = (int64_t)column->length,
        .null_count = (int64_t)count_nulls(column),
        .offset = (int64_t)column->offset,
        .n_buffers = column->layout == LAYOUT_NULL ? 0 : 2 + (column->layout == LAYOUT_TEXT32),
        .buffers = exported->buffers,
        .release = release_array,
        .private_data = block,
    };
    return &exported->array;
}

typedef struct stream_state {
    shared_table *shared;
    size_t next_chunk;
} stream_state;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    const stream_state *state = stream->private_data;
    const table *table = &state->shared->table;
    export_block *block = block_create(state->shared);
    if (!block)
        return ENOMEM;
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .n_children = (int64_t)table->field_count,
                                   .children = block->children,
                                   .release = release_schema,
                                   .private_data = block};
    for (size_t i = 0; i < table->field_count; i++) {
        exported_column *column = &block->columns[i];
        column->schema = (struct ArrowSchema){.format = column_format(table, i, column),
                                              .name = table->fields[i].name,
                                              .flags = ARROW_FLAG_NULLABLE,
                                              .release = release_schema,
                                              .private_data = block};
        schema->children[i] = &column->schema;
    }
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    stream_state *state = stream->private_data;
    const table *table = &state->shared->table;
    *batch = (struct ArrowArray){0};
    if (state->next_chunk == table->chunk_count)
        return 0;
    export_block *block = block_create(state->shared);
    if (!block)
        return ENOMEM;
    const table_chunk *chunk = &table->chunks[state->next_chunk++];
    *batch = (struct ArrowArray){.length = (int64_t)chunk->rows,
                                 .n_buffers = 1,
                                 .n_children = (int64_t)table->field_count,
                                 .buffers = &block->no_validity,
                                 .children = block->children,
                                 .release = release_array,
                                 .private_data = block};
    for (size_t i = 0; i < table->field_count; i++)
        batch->children[i] = export_array(&chunk->columns[i], block, &block->columns[i]);
    return 0;
}

/* Nothing else can fail. */
static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream_state *state = stream->private_data;
    shared_table_release(state->shared);
    free(state);
    stream->release = NULL;
}

/* 128 bits hold some numbers of 39 digits, and decimal128 may not. */
static cube_status check_digits(const table *table, size_t index, cube_error *error)
{
    int128 bound = power_of_ten(WIDE_DIGITS);
    for (const table_chunk *chunk = table->chunks; chunk < table->chunks + table->chunk_count; chunk++) {
        const int128 *numbers = (const int128 *)chunk->columns[index].values + chunk->columns[index].offset;
        for (size_t row = 0; row < chunk->rows; row++)
            if (numbers[row] >= bound || numbers[row] <= -bound)
                return FAIL(error, CUBE_ERROR_QUERY,
                            "column \"%s\" has an integer of over %d digits, which Arrow cannot hold; CAST "
                            "it to text or float",
                            table->fields[index].name, WIDE_DIGITS);
    }
    return CUBE_OK;
}

cube_status arrow_export(shared_table *shared, struct ArrowArrayStream *stream, cube_error *error)
{
    *stream = (struct ArrowArrayStream){0};
    for (size_t i = 0; i < shared->table.field_count; i++)
        if (has_wide_integers(&shared->table, i))
            TRY(check_digits(&shared->table, i, error));
    stream_state *state = malloc(sizeof *state);
    TRY_MEMORY(state);
    *state = (stream_state){.shared = shared_table_retain(shared)};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, state};
    return CUBE_OK;
}
