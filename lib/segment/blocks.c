#include "segment/blocks.h"

#include "base/turn.h"

enum {
    LARGEST_BLOCK = 2 * BATCH_ROWS * sizeof(int64_t) + VALIDITY_SIZE,
    BUFFER_SIZE = 480 << 10 /* stays in the cache until the system has copied it */
};

struct block_group {
    turn turn;
    block_entry *blocks;
};

static cube_status write_buffer(block_writer *writer, cube_error *error)
{
    uint64_t offset;
    TRY(segment_writer_append(writer->segment, writer->buffer, writer->buffered, &offset, error));
    for (; writer->groups_written < writer->group_count; writer->groups_written++)
        for (size_t i = 0; i < writer->column_count; i++)
            writer->groups[writer->groups_written].blocks[i].offset += offset;
    writer->buffered = 0;
    return CUBE_OK;
}

/* Gives each NULL the word of some value, so that it does not widen the block. */
static const int64_t *fill_nulls(const vector *values, size_t count, int64_t *filled)
{
    const uint8_t *present = memchr(values->nulls, 0, count);
    _Alignas(64) int64_t some[BATCH_ROWS];
    kernels()->fill(some, present ? values->words[present - values->nulls] : 0, count);
    kernels()->copy_flagged(memcpy(filled, values->words, count * sizeof *filled), some, values->nulls,
                            count);
    return filled;
}

static void encode_block(const vector *values, size_t count, char *bytes, block_entry *block)
{
    _Alignas(64) int64_t filled[BATCH_ROWS];
    const int64_t *words = values->nulls ? fill_nulls(values, count, filled) : values->words;
    block->range = kernels()->find_bounds(words, count);
    block->rows = (uint16_t)count;
    block->flags = (values->nulls ? HAS_NULLS : 0) | (values->seconds ? HAS_CARRIES : 0);
    kernels()->pack_bits(words, block->range.min, block_width(block), count, (uint64_t *)bytes);
    uint8_t *rest = (uint8_t *)bytes + block_packed_size(block);
    memset(rest, 0, block_size(block) - block_packed_size(block));
    if (values->nulls) {
        for (size_t i = 0; i < count; i++)
            rest[i / 8] |= (uint8_t)(!values->nulls[i] << i % 8);
        rest += VALIDITY_SIZE;
    }
    if (values->seconds)
        memcpy(rest, values->seconds, count * sizeof(int64_t));
    block->checksum = (uint32_t)kernels()->checksum(bytes, block_size(block));
}

/* From `columns` or, without them, from the rows that wait. */
static cube_status add_group(block_writer *writer, const vector *columns, size_t count, cube_error *error)
{
    if (writer->buffered > BUFFER_SIZE)
        TRY(write_buffer(writer, error));
    if (!writer->buffer)
        ALLOCATE(writer->buffer, &writer->arena, BUFFER_SIZE + writer->column_count * LARGEST_BLOCK);
    block_entry *blocks;
    ALLOCATE(blocks, &writer->arena, writer->column_count);
    for (size_t i = 0; i < writer->column_count; i++) {
        vector_buffer all = columns
                                ? (vector_buffer){(int64_t *)columns[i].words, (int64_t *)columns[i].seconds,
                                                  (uint8_t *)columns[i].nulls}
                                : writer->waiting[i];
        vector needed = buffer_finish(&all, type_of(CUBE_INT), count);
        encode_block(&needed, count, writer->buffer + writer->buffered, &blocks[i]);
        blocks[i].offset = writer->buffered;
        writer->buffered += block_size(&blocks[i]);
    }
    APPEND(writer->groups, writer->group_count, &writer->arena,
           (block_group){{writer->place, writer->group_count}, blocks});
    return CUBE_OK;
}

static cube_status add_waiting(block_writer *writer, cube_error *error)
{
    size_t count = writer->waiting_rows;
    writer->waiting_rows = 0;
    return count ? add_group(writer, NULL, count, error) : CUBE_OK;
}

static cube_status keep_waiting(block_writer *writer, const vector *columns, size_t first, size_t count)
{
    if (!writer->waiting)
        ALLOCATE_ZEROED(writer->waiting, &writer->arena, writer->column_count);
    for (size_t i = 0; i < writer->column_count; i++) {
        vector_buffer *waiting = &writer->waiting[i];
        vector rest = vector_from(&columns[i], first);
        if (!waiting->words)
            ALLOCATE(waiting->words, &writer->arena, BATCH_ROWS);
        if (rest.seconds && !waiting->seconds)
            ALLOCATE_ZEROED(waiting->seconds, &writer->arena, BATCH_ROWS);
        if (rest.nulls && !waiting->nulls)
            ALLOCATE_ZEROED(waiting->nulls, &writer->arena, BATCH_ROWS);
        buffer_write(waiting, writer->waiting_rows, &rest, count);
    }
    writer->waiting_rows += count;
    return CUBE_OK;
}

cube_status block_writer_add(block_writer *writer, const vector *columns, size_t count, size_t place,
                             cube_error *error)
{
    if (place != writer->place)
        TRY(add_waiting(writer, error));
    writer->place = place;
    if (count == BATCH_ROWS && writer->waiting_rows == 0)
        return add_group(writer, columns, count, error);
    size_t fitting = MIN(count, BATCH_ROWS - writer->waiting_rows);
    TRY(keep_waiting(writer, columns, 0, fitting));
    if (writer->waiting_rows < BATCH_ROWS)
        return CUBE_OK;
    TRY(add_waiting(writer, error));
    return keep_waiting(writer, columns, fitting, count - fitting);
}

cube_status block_writer_flush(block_writer *writer, cube_error *error)
{
    TRY(add_waiting(writer, error));
    return writer->groups_written < writer->group_count ? write_buffer(writer, error) : CUBE_OK;
}

cube_status block_writers_finish(block_writer *writers, size_t writer_count, table_entry entry,
                                 const uint32_t *ids, const stored_table **table, cube_error *error)
{
    arena *arena = &writers->arena;
    entry.column_count = (uint32_t)writers->column_count;
    for (size_t i = 0; i < writer_count; i++)
        entry.block_count += writers[i].group_count;
    block_group *groups;
    block_entry *blocks;
    column_entry *columns;
    ALLOCATE(groups, arena, entry.block_count);
    ALLOCATE(blocks, arena, entry.block_count * entry.column_count);
    ALLOCATE(columns, arena, entry.column_count);
    for (size_t i = 0, next = 0; i < writer_count; i++)
        for (size_t j = 0; j < writers[i].group_count; j++)
            groups[next++] = writers[i].groups[j];
    sort_by_turn(groups, entry.block_count, sizeof *groups);
    size_t size = entry.block_count * sizeof *blocks;
    for (size_t c = 0; c < entry.column_count; c++) {
        block_entry *own = blocks + c * entry.block_count;
        columns[c] = (column_entry){.id = ids[c], .range = NO_BOUNDS};
        for (size_t i = 0; i < entry.block_count; i++) {
            own[i] = groups[i].blocks[c];
            columns[c].flags |= own[i].flags;
            columns[c].range = bounds_join(columns[c].range, own[i].range);
            entry.rows += c == 0 ? own[i].rows : 0;
            entry.bytes += block_size(&own[i]) + sizeof *own;
        }
        columns[c].blocks = (extent){c * size, size, kernels()->checksum(own, size)};
    }
    uint64_t offset;
    TRY(segment_writer_append(writers->segment, blocks, entry.column_count * size, &offset, error));
    for (size_t c = 0; c < entry.column_count; c++)
        columns[c].blocks.offset += offset;
    return segment_writer_add_table(writers->segment, &entry, columns, table);
}
