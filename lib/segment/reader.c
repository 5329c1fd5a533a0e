#include "segment/reader.h"

#include "base/file.h"
#include "segment/soundness.h"

#include <inttypes.h>
#include <lz4.h>
#include <sys/stat.h>

cube_status segment_damaged(const mapped_file *file, const char *what, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_STORE,
                "%s is damaged: %s; build the cube again, or restore the file and open the store again",
                file->path, what);
}

static const segment_trailer *trailer_of(const mapped_file *file)
{
    return (const void *)(file->bytes.data + file->bytes.length - sizeof(segment_trailer));
}

static bool lies_within(const mapped_file *file, uint64_t offset, uint64_t size)
{
    size_t end = file->bytes.length - sizeof(segment_trailer);
    return offset <= end && size <= end - offset;
}

static cube_status check_extent(const mapped_file *file, extent part, cube_error *error)
{
    if (lies_within(file, part.offset, part.size) &&
        kernels()->checksum(file->bytes.data + part.offset, part.size) == part.checksum)
        return CUBE_OK;
    return segment_damaged(file, "a checksum does not hold", error);
}

/* The version comes first, as nothing else is known of a later format. */
static cube_status check_header(const mapped_file *file, cube_error *error)
{
    const segment_header *header = (const void *)file->bytes.data;
    if (file->bytes.length < offsetof(segment_header, unused))
        return segment_damaged(file, "it is cut short", error);
    if (memcmp(header->magic, SEGMENT_MAGIC, sizeof header->magic) != 0 || header->version == 0)
        return segment_damaged(file, "it does not start as a segment does", error);
    if (header->version > SEGMENT_VERSION)
        return FAIL(error, CUBE_ERROR_STORE,
                    "%s: the segment has format %" PRIu64 ", but libcube " CUBE_VERSION
                    " reads up to format %d; upgrade libcube",
                    file->path, header->version, SEGMENT_VERSION);
    return CUBE_OK;
}

static cube_status check_ends(segment *segment, cube_error *error)
{
    const mapped_file *file = &segment->file;
    TRY(check_header(file, error));
    if (file->bytes.length < sizeof(segment_header) + sizeof(segment_trailer) ||
        file->bytes.length % sizeof(uint64_t))
        return segment_damaged(file, "it is cut short", error);
    const segment_trailer *trailer = trailer_of(file);
    if (kernels()->checksum(trailer, offsetof(segment_trailer, checksum)) != trailer->checksum)
        return segment_damaged(file, "it is cut short, or its end has changed", error);
    segment->trailer = trailer;
    TRY(check_extent(file, trailer->directory, error));
    return directory_is_sound(file->bytes.data, trailer)
               ? CUBE_OK
               : segment_damaged(file, "its directory contradicts itself", error);
}

cube_status segment_open(segment *segment, const char *path, arena *arena, cube_error *error)
{
    *segment = (struct segment){.file.path = path};
    TRY(file_map(path, CUBE_ERROR_STORE, &segment->file.bytes, error));
    TRY(check_ends(segment, error));
    const segment_trailer *trailer = segment->trailer;
    const table_entry *tables = (const void *)(segment->file.bytes.data + trailer->directory.offset);
    const column_entry *entries = (const void *)(tables + trailer->table_count);
    segment->lists = (const void *)(entries + trailer->column_count);
    size_t flag_count = 0;
    for (size_t i = 0; i < trailer->table_count; i++)
        flag_count += (tables[i].block_count + 1) * tables[i].column_count;
    stored_column *columns;
    atomic_bool *checked;
    ALLOCATE(segment->tables, arena, trailer->table_count);
    ALLOCATE(columns, arena, trailer->column_count);
    ALLOCATE_ZEROED(checked, arena, flag_count);
    for (size_t i = 0; i < trailer->table_count; i++) {
        segment->tables[i] = (stored_table){&tables[i], columns};
        for (size_t c = 0; c < tables[i].column_count; c++, checked += tables[i].block_count + 1)
            *columns++ = (stored_column){&segment->file, entries++, checked, &segment->tables[i]};
    }
    return CUBE_OK;
}

void segment_close(segment *segment)
{
    file_unmap(segment->file.bytes);
    segment->file.bytes = (span){0};
}

static bool needs_check(const stored_column *column, size_t flag)
{
    return column->checked && !atomic_load_explicit(&column->checked[flag], memory_order_relaxed);
}

static const block_entry *blocks_of(const stored_column *column)
{
    return (const void *)(column->file->bytes.data + column->entry->blocks.offset);
}

static cube_status check_block_entries(const stored_column *column, cube_error *error)
{
    const mapped_file *file = column->file;
    TRY(check_extent(file, column->entry->blocks, error));
    return blocks_are_sound(blocks_of(column), blocks_of(column->table->columns), column->entry,
                            column->table->entry, trailer_of(file)->directory.offset)
               ? CUBE_OK
               : segment_damaged(file, "a column's blocks contradict its directory", error);
}

cube_status stored_column_blocks(const stored_column *column, const block_entry **blocks, cube_error *error)
{
    if (needs_check(column, 0)) {
        TRY(check_block_entries(column, error));
        atomic_store_explicit(&column->checked[0], true, memory_order_relaxed);
    }
    *blocks = blocks_of(column);
    return CUBE_OK;
}

static cube_status check_block(const mapped_file *file, const block_entry *block, cube_error *error)
{
    if ((uint32_t)kernels()->checksum(file->bytes.data + block->offset, block_size(block)) != block->checksum)
        return segment_damaged(file, "a block's checksum does not hold", error);
    return words_are_sound(file->bytes.data, block)
               ? CUBE_OK
               : segment_damaged(file, "a block's values contradict its bounds", error);
}

static cube_status check_column(const stored_column *column, cube_error *error)
{
    const block_entry *blocks = blocks_of(column);
    TRY(check_block_entries(column, error));
    for (size_t i = 0; i < column->table->entry->block_count; i++)
        TRY(check_block(column->file, &blocks[i], error));
    return CUBE_OK;
}

cube_status segment_check(const segment *segment, cube_error *error)
{
    const mapped_file *file = &segment->file;
    TRY(check_ends(&(struct segment){.file = *file}, error));
    for (size_t i = 0; i < segment->trailer->list_count; i++)
        TRY(segment_check_list(segment, &segment->lists[i], error));
    for (size_t i = 0; i < segment->trailer->table_count; i++) {
        const stored_table *table = &segment->tables[i];
        for (size_t c = 0; c < table->entry->column_count; c++)
            TRY(check_column(&table->columns[c], error));
    }
    return CUBE_OK;
}

cube_status segment_check_length(const segment *segment, cube_error *error)
{
    struct stat facts;
    if (stat(segment->file.path, &facts) != 0 || (size_t)facts.st_size >= segment->file.bytes.length)
        return CUBE_OK;
    return segment_damaged(&segment->file, "it is cut short", error);
}

const list_entry *segment_find_list(const segment *segment, uint32_t first, uint32_t second)
{
    for (size_t i = 0; i < segment->trailer->list_count; i++)
        if (segment->lists[i].id[0] == first && segment->lists[i].id[1] == second)
            return &segment->lists[i];
    return NULL;
}

static bool decompress(span packed, char *bytes, size_t full_size)
{
    for (size_t done = 0, next = 0; done < full_size; done += COMPRESSED_PIECE) {
        int32_t size;
        int wanted = (int)MIN(full_size - done, COMPRESSED_PIECE);
        if (packed.length - next < sizeof size)
            return false;
        memcpy(&size, packed.data + next, sizeof size);
        next += sizeof size;
        if ((size_t)size > packed.length - next ||
            LZ4_decompress_safe(packed.data + next, bytes + done, size, wanted) != wanted)
            return false;
        next += (size_t)size;
    }
    return true;
}

cube_status segment_check_list(const segment *segment, const list_entry *list, cube_error *error)
{
    return check_extent(&segment->file, list->bytes, error);
}

cube_status segment_read_list(const segment *segment, const list_entry *list, arena *arena, vector *values,
                              cube_error *error)
{
    const mapped_file *file = &segment->file;
    TRY(segment_check_list(segment, list, error));
    char *bytes;
    ALLOCATE(bytes, arena, list->full_size);
    if (!decompress((span){file->bytes.data + list->bytes.offset, list->bytes.size}, bytes, list->full_size))
        return segment_damaged(file, "a list cannot be decompressed", error);
    int64_t *words = (int64_t *)bytes;
    *values = (vector){.words = words, .seconds = list->has_seconds ? words + list->count : NULL};
    for (size_t i = 0; list->is_text && i < list->count; i++) {
        if (!text_is_sound(list, words[i], values->seconds[i]))
            return segment_damaged(file, "a text lies outside its list", error);
        if (text_is_long(values->seconds[i]))
            words[i] += (int64_t)(uintptr_t)bytes;
    }
    return CUBE_OK;
}

const stored_column *stored_table_find(const stored_table *table, uint32_t id)
{
    for (size_t i = 0; i < table->entry->column_count; i++)
        if (table->columns[i].entry->id == id)
            return &table->columns[i];
    return NULL;
}

cube_status stored_column_check_block(const stored_column *column, size_t index, cube_error *error)
{
    if (needs_check(column, index + 1)) {
        TRY(check_block(column->file, &blocks_of(column)[index], error));
        atomic_store_explicit(&column->checked[index + 1], true, memory_order_relaxed);
    }
    return CUBE_OK;
}

cube_status stored_column_read(const stored_column *column, size_t index, const uint32_t *rows, size_t count,
                               arena *arena, vector *values, cube_error *error)
{
    const block_entry *block = &blocks_of(column)[index];
    TRY(stored_column_check_block(column, index, error));
    const char *bytes = column->file->bytes.data + block->offset;
    int64_t *words;
    bool picks = rows && !block->flags;
    ALLOCATE(words, arena, picks ? count : block->rows);
    *values = (vector){.words = words, .magnitude = bounds_magnitude(block->range)};
    if (picks) {
        kernels()->unpack_rows((const uint64_t *)bytes, block->range.min, block_width(block), rows, count,
                               words);
        return CUBE_OK;
    }
    kernels()->unpack_bits((const uint64_t *)bytes, block->range.min, block_width(block), block->rows, words);
    bytes += block_packed_size(block);
    if (block->flags & HAS_NULLS) {
        uint8_t *nulls;
        ALLOCATE(nulls, arena, block->rows);
        (void)kernels()->flag_clear_bits((const uint8_t *)bytes, 0, block->rows, nulls);
        kernels()->zero_flagged(words, nulls, block->rows);
        values->nulls = nulls;
        bytes += VALIDITY_SIZE;
    }
    if (block->flags & HAS_CARRIES)
        values->seconds = (const int64_t *)bytes;
    return rows ? vector_gather(values, rows, count, arena, values) : CUBE_OK;
}

column_facts stored_column_facts(const stored_column *column, data_type type)
{
    const column_entry *entry = column->entry;
    return (column_facts){
        .type = type,
        .nullable = entry->flags & HAS_NULLS,
        .wide = entry->flags & HAS_CARRIES,
        .bounded = !(entry->flags & HAS_CARRIES) && type.kind != CUBE_FLOAT,
        .range = entry->range.min <= entry->range.max ? entry->range : (bounds){0, 0},
    };
}
