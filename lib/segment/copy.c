#include "segment/copy.h"

#include "kernel/kernel.h"

#include <string.h>

enum {
    BUFFER_SIZE = 480 << 10 /* stays in the cache until the system has copied it */
};

typedef struct table_copy {
    segment_writer *writer;
    const stored_column *const *from;
    column_entry *columns;
    size_t block_count;
    atomic_uint_least64_t bytes;
} table_copy;

/* Gathers a column's blocks into large writes, and points their entries at the copies. */
static cube_status copy_blocks(table_copy *copy, const stored_column *from, block_entry *blocks, char *buffer,
                               cube_error *error)
{
    for (size_t first = 0, end = 0; first < copy->block_count; first = end) {
        size_t filled = 0;
        uint64_t offset;
        for (; end < copy->block_count && filled + block_size(&blocks[end]) <= BUFFER_SIZE; end++) {
            TRY(stored_column_check_block(from, end, error));
            memcpy(buffer + filled, from->file->bytes.data + blocks[end].offset, block_size(&blocks[end]));
            blocks[end].offset = filled;
            filled += block_size(&blocks[end]);
        }
        TRY(segment_writer_append(copy->writer, buffer, filled, &offset, error));
        copy->bytes += filled;
        for (size_t i = first; i < end; i++)
            blocks[i].offset += offset;
    }
    return CUBE_OK;
}

static cube_status copy_column(table_copy *copy, size_t column, arena *scratch, cube_error *error)
{
    extent *entries = &copy->columns[column].blocks;
    const block_entry *old;
    block_entry *blocks;
    char *buffer;
    ALLOCATE(blocks, scratch, copy->block_count);
    ALLOCATE(buffer, scratch, BUFFER_SIZE);
    TRY(stored_column_blocks(copy->from[column], &old, error));
    memcpy(blocks, old, entries->size);
    TRY(copy_blocks(copy, copy->from[column], blocks, buffer, error));
    entries->checksum = kernels()->checksum(blocks, entries->size);
    copy->bytes += entries->size;
    return segment_writer_append(copy->writer, blocks, entries->size, &entries->offset, error);
}

static cube_status run_column(void *context, size_t column, unsigned worker, cube_error *error)
{
    (void)worker;
    table_copy *copy = context;
    arena scratch = {.budget = copy->writer->arena.budget};
    cube_status status = copy_column(copy, column, &scratch, error);
    arena_free(&scratch);
    return status;
}

cube_status segment_copy_table(workspace *work, segment_writer *writer, const stored_table *from,
                               const stored_column *const *columns, const uint32_t *ids, table_entry entry,
                               const stored_table **added)
{
    table_copy copy = {writer, columns, .block_count = from->entry->block_count};
    ALLOCATE(copy.columns, work->arena, entry.column_count);
    for (size_t i = 0; i < entry.column_count; i++) {
        copy.columns[i] = *columns[i]->entry;
        copy.columns[i].id = ids[i];
    }
    TRY((from->entry->bytes > BUFFER_SIZE ? parallel_for : serial_for)(work->runtime, entry.column_count,
                                                                       run_column, &copy, work->error));
    entry.rows = from->entry->rows;
    entry.block_count = copy.block_count;
    entry.bytes = copy.bytes;
    return segment_writer_add_table(writer, &entry, copy.columns, added);
}

cube_status segment_copy_list(segment_writer *writer, const segment *from, const list_entry *list,
                              cube_error *error)
{
    list_entry copy = *list;
    TRY(segment_check_list(from, list, error));
    TRY(segment_writer_append(writer, from->file.bytes.data + list->bytes.offset, list->bytes.size,
                              &copy.bytes.offset, error));
    return segment_writer_enter_list(writer, &copy);
}
