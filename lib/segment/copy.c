#include "segment/copy.h"

#include "kernel/kernel.h"

#include <string.h>

enum {
    BUFFER_SIZE = 1 << 20
};

/* Gathers a column's blocks into large writes, and points their entries at the copies. */
static cube_status copy_blocks(segment_writer *writer, const mapped_file *from, block_entry *blocks,
                               size_t count, char *buffer, cube_error *error)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t filled = 0;
        uint64_t offset;
        for (; end < count && filled + block_size(&blocks[end]) <= BUFFER_SIZE; end++) {
            memcpy(buffer + filled, from->bytes.data + blocks[end].offset, block_size(&blocks[end]));
            blocks[end].offset = filled;
            filled += block_size(&blocks[end]);
        }
        TRY(segment_writer_append(writer, buffer, filled, &offset, error));
        for (size_t i = first; i < end; i++)
            blocks[i].offset += offset;
    }
    return CUBE_OK;
}

static cube_status copy_columns(segment_writer *writer, const stored_column *const *columns,
                                const uint32_t *ids, table_entry *entry, arena *scratch,
                                const stored_table **added, cube_error *error)
{
    size_t size = entry->block_count * sizeof(block_entry);
    column_entry *copies;
    block_entry *blocks;
    char *buffer;
    ALLOCATE(copies, scratch, entry->column_count);
    ALLOCATE(blocks, scratch, entry->block_count);
    ALLOCATE(buffer, scratch, BUFFER_SIZE);
    for (size_t i = 0; i < entry->column_count; i++) {
        const block_entry *old;
        TRY(stored_column_blocks(columns[i], &old, error));
        memcpy(blocks, old, size);
        TRY(copy_blocks(writer, columns[i]->file, blocks, entry->block_count, buffer, error));
        copies[i] = *columns[i]->entry;
        copies[i].id = ids[i];
        copies[i].blocks.checksum = kernels()->checksum(blocks, size);
        TRY(segment_writer_append(writer, blocks, size, &copies[i].blocks.offset, error));
        for (size_t block = 0; block < entry->block_count; block++)
            entry->bytes += block_size(&blocks[block]) + sizeof *blocks;
    }
    return segment_writer_add_table(writer, entry, copies, added);
}

cube_status segment_copy_table(segment_writer *writer, const stored_table *from,
                               const stored_column *const *columns, const uint32_t *ids, table_entry entry,
                               const stored_table **added, cube_error *error)
{
    arena scratch = {.budget = writer->arena.budget};
    entry.rows = from->entry->rows;
    entry.block_count = from->entry->block_count;
    entry.bytes = 0;
    cube_status status = copy_columns(writer, columns, ids, &entry, &scratch, added, error);
    arena_free(&scratch);
    return status;
}

cube_status segment_copy_list(segment_writer *writer, const segment *from, const list_entry *list,
                              cube_error *error)
{
    list_entry copy = *list;
    TRY(segment_writer_append(writer, from->file.bytes.data + list->bytes.offset, list->bytes.size,
                              &copy.bytes.offset, error));
    return segment_writer_enter_list(writer, &copy);
}
