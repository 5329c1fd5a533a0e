#include "segment/writer.h"

#include "base/file.h"

#include <fcntl.h>
#include <lz4.h>
#include <unistd.h>

enum {
    WRITTEN_BACK_FROM = 256 << 10,
    HEAD_SIZE = 480 << 10,
    HEADS_OF_ROOM = 32 /* that the budget must have, for one to be worth its memory */
};

static char *put(char *to, const void *from, size_t size)
{
    return size ? (char *)memcpy(to, from, size) + size : to;
}

cube_status segment_writer_open(segment_writer *writer, const char *path, memory_budget *budget,
                                cube_error *error)
{
    *writer = (segment_writer){.file.path = path, .lock = PTHREAD_MUTEX_INITIALIZER, .arena.budget = budget};
    writer->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, SEGMENT_FILE_MODE);
    if (writer->descriptor < 0)
        return file_failure(error, CUBE_ERROR_STORE, path, "create");
    if (memory_has_room(budget, (size_t)HEADS_OF_ROOM * HEAD_SIZE))
        TRY_MEMORY(writer->head = memory_acquire(budget, HEAD_SIZE, false));
    segment_header header = {.version = SEGMENT_VERSION};
    memcpy(header.magic, SEGMENT_MAGIC, sizeof header.magic);
    uint64_t offset;
    return segment_writer_append(writer, &header, sizeof header, &offset, error);
}

static cube_status write_out(const segment_writer *writer, const void *bytes, size_t size, uint64_t offset,
                             cube_error *error)
{
    TRY(file_write(writer->descriptor, writer->file.path, bytes, size, offset, error));
    if (size >= WRITTEN_BACK_FROM)
        file_start_writeback(writer->descriptor, offset, size);
    return CUBE_OK;
}

cube_status segment_writer_append(segment_writer *writer, const void *bytes, size_t size, uint64_t *offset,
                                  cube_error *error)
{
    size_t padded = round_up(size, SEGMENT_ALIGNMENT);
    *offset = atomic_fetch_add(&writer->size, padded);
    if (!writer->head || *offset + padded > HEAD_SIZE)
        return write_out(writer, bytes, size, *offset, error);
    memset(put(writer->head + *offset, bytes, size), 0, padded - size);
    atomic_fetch_add(&writer->head_size, padded);
    return CUBE_OK;
}

/* `end` is where the file ends, which may be within the head's last padding. */
static cube_status write_head(segment_writer *writer, uint64_t end, cube_error *error)
{
    if (writer->head)
        TRY(write_out(writer, writer->head, MIN(writer->head_size, end), 0, error));
    memory_release(writer->head);
    writer->head = NULL;
    return CUBE_OK;
}

static void unmap(segment_writer *writer)
{
    if (writer->file.bytes.data != writer->head)
        file_unmap(writer->file.bytes);
    writer->file.bytes = (span){0};
}

/* A long text's first word becomes the offset of its bytes. */
static cube_status flatten(const vector *values, list_entry *list, arena *scratch, char **flat)
{
    size_t count = list->count;
    size_t end = count * sizeof(int64_t) * (list->has_seconds ? 2 : 1);
    list->full_size = end;
    for (size_t i = 0; list->is_text && i < count; i++)
        list->full_size += text_is_long(values->seconds[i]) ? text_length(values->seconds[i]) : 0;
    ALLOCATE(*flat, scratch, list->full_size);
    int64_t *words = (int64_t *)*flat;
    buffer_write(&(vector_buffer){words, list->has_seconds ? words + count : NULL, NULL}, 0, values, count);
    for (size_t i = 0; list->is_text && i < count; i++) {
        if (text_is_long(values->seconds[i])) {
            memcpy(*flat + end, text_pointer(words[i]), text_length(values->seconds[i]));
            words[i] = (int64_t)end;
            end += text_length(values->seconds[i]);
        }
    }
    return CUBE_OK;
}

/* Each piece is compressed into a room of its own, after its size. */
typedef struct compression {
    span flat;
    char *packed;
    size_t room;
} compression;

static cube_status compress_piece(void *context, size_t piece, unsigned worker, cube_error *error)
{
    (void)worker;
    (void)error;
    const compression *own = context;
    size_t done = piece * COMPRESSED_PIECE;
    char *room = own->packed + piece * own->room;
    int32_t size = LZ4_compress_default(own->flat.data + done, room + sizeof(int32_t),
                                        (int)MIN(own->flat.length - done, COMPRESSED_PIECE),
                                        (int)(own->room - sizeof(int32_t)));
    memcpy(room, &size, sizeof size);
    return CUBE_OK;
}

static cube_status write_list(segment_writer *writer, runtime *runtime, const vector *values,
                              list_entry *list, arena *scratch, cube_error *error)
{
    char *flat;
    TRY(flatten(values, list, scratch, &flat));
    size_t pieces = divide_up(list->full_size, COMPRESSED_PIECE);
    compression own = {{flat, list->full_size},
                       .room = sizeof(int32_t) +
                               (size_t)LZ4_compressBound((int)MIN(list->full_size, COMPRESSED_PIECE))};
    ALLOCATE(own.packed, scratch, pieces * own.room);
    TRY(parallel_for(runtime, pieces, compress_piece, &own, error));
    size_t size = 0;
    for (const char *room = own.packed; room < own.packed + pieces * own.room; room += own.room) {
        int32_t piece;
        memcpy(&piece, room, sizeof piece);
        memmove(own.packed + size, room, sizeof piece + (size_t)piece);
        size += sizeof piece + (size_t)piece;
    }
    list->bytes = (extent){.size = size, .checksum = kernels()->checksum(own.packed, size)};
    return segment_writer_append(writer, own.packed, size, &list->bytes.offset, error);
}

static cube_status record_list(segment_writer *writer, const list_entry *list)
{
    APPEND(writer->lists, writer->list_count, &writer->arena, *list);
    return CUBE_OK;
}

cube_status segment_writer_enter_list(segment_writer *writer, const list_entry *list)
{
    pthread_mutex_lock(&writer->lock);
    cube_status status = record_list(writer, list);
    pthread_mutex_unlock(&writer->lock);
    return status;
}

cube_status segment_writer_add_list(segment_writer *writer, runtime *runtime, list_entry list,
                                    const vector *values, cube_error *error)
{
    list.has_seconds = values->seconds != NULL;
    list.is_text &= list.has_seconds;
    arena scratch = {.budget = writer->arena.budget};
    cube_status status = write_list(writer, runtime, values, &list, &scratch, error);
    arena_free(&scratch);
    return status == CUBE_OK ? segment_writer_enter_list(writer, &list) : status;
}

const list_entry *segment_writer_find_list(const segment_writer *writer, uint32_t first_id,
                                           uint32_t second_id)
{
    for (size_t i = 0; i < writer->list_count; i++)
        if (writer->lists[i].id[0] == first_id && writer->lists[i].id[1] == second_id)
            return &writer->lists[i];
    return NULL;
}

static cube_status record_table(segment_writer *writer, const table_entry *entry, const column_entry *columns,
                                const stored_table **added)
{
    stored_table *table;
    table_entry *own_entry;
    stored_column *stored;
    column_entry *own_columns;
    ALLOCATE(table, &writer->arena, 1);
    ALLOCATE(own_entry, &writer->arena, 1);
    ALLOCATE(stored, &writer->arena, entry->column_count);
    ALLOCATE(own_columns, &writer->arena, entry->column_count);
    *own_entry = *entry;
    for (size_t i = 0; i < entry->column_count; i++) {
        own_columns[i] = columns[i];
        stored[i] = (stored_column){.file = &writer->file, .entry = &own_columns[i]};
    }
    *table = (stored_table){own_entry, stored};
    *added = table;
    APPEND(writer->tables, writer->table_count, &writer->arena, table);
    return CUBE_OK;
}

cube_status segment_writer_add_table(segment_writer *writer, const table_entry *entry,
                                     const column_entry *columns, const stored_table **added)
{
    pthread_mutex_lock(&writer->lock);
    cube_status status = record_table(writer, entry, columns, added);
    pthread_mutex_unlock(&writer->lock);
    return status;
}

cube_status segment_writer_map(segment_writer *writer, cube_error *error)
{
    /* Vector loops read a little past the last block. */
    static const char padding[MEMORY_PADDING];
    uint64_t offset;
    TRY(segment_writer_append(writer, padding, sizeof padding, &offset, error));
    unmap(writer);
    if (writer->head && writer->head_size == writer->size) {
        writer->file.bytes = (span){writer->head, writer->head_size};
        return CUBE_OK;
    }
    TRY(write_head(writer, writer->size, error));
    return file_map(writer->file.path, CUBE_ERROR_STORE, &writer->file.bytes, error);
}

cube_status segment_writer_finish(segment_writer *writer, const uint64_t notes[SEGMENT_NOTES], uint64_t *size,
                                  cube_error *error)
{
    segment_trailer trailer = {.table_count = writer->table_count, .list_count = writer->list_count};
    memcpy(trailer.notes, notes, sizeof trailer.notes);
    for (size_t i = 0; i < writer->table_count; i++)
        trailer.column_count += writer->tables[i]->entry->column_count;
    size_t length = trailer.table_count * sizeof(table_entry) + trailer.column_count * sizeof(column_entry) +
                    trailer.list_count * sizeof(list_entry);
    char *directory;
    ALLOCATE(directory, &writer->arena, length + sizeof trailer);
    char *next = directory;
    for (size_t i = 0; i < writer->table_count; i++)
        next = put(next, writer->tables[i]->entry, sizeof(table_entry));
    for (size_t i = 0; i < writer->table_count; i++)
        for (size_t c = 0; c < writer->tables[i]->entry->column_count; c++)
            next = put(next, writer->tables[i]->columns[c].entry, sizeof(column_entry));
    next = put(next, writer->lists, writer->list_count * sizeof(list_entry));
    trailer.directory = (extent){writer->size, length, kernels()->checksum(directory, length)};
    trailer.checksum = kernels()->checksum(&trailer, offsetof(segment_trailer, checksum));
    memcpy(next, &trailer, sizeof trailer);
    TRY(segment_writer_append(writer, directory, length + sizeof trailer, size, error));
    *size += length + sizeof trailer;
    unmap(writer);
    return write_head(writer, *size, error);
}

void segment_writer_close(segment_writer *writer)
{
    if (writer->file.path && writer->descriptor >= 0)
        (void)close(writer->descriptor);
    unmap(writer);
    memory_release(writer->head);
    arena_free(&writer->arena);
    *writer = (segment_writer){0};
}
