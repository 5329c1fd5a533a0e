#include "query/held_file.h"

#include "query/dictionaries.h"
#include "query/schema.h"

#include <stdlib.h>
#include <string.h>

static int compare_cells(const void *a, const void *b)
{
    const held_cuboid *left = a;
    const held_cuboid *right = b;
    if (left->table->entry->rows != right->table->entry->rows)
        return left->table->entry->rows < right->table->entry->rows ? -1 : 1;
    return (left->dimensions > right->dimensions) - (left->dimensions < right->dimensions);
}

static cube_status map_file(held_file *file, const catalog_file *record, cube_error *error)
{
    segment *segment = &file->segment;
    const char *path = arena_copy_text(&file->arena, record->path, strlen(record->path));
    TRY_MEMORY(path);
    TRY(segment_open(segment, path, &file->arena, error));
    size_t count = segment->trailer->table_count;
    if (segment->file.bytes.length != record->bytes || count == 0 ||
        segment->tables->entry->rows + segment->trailer->notes[NOTE_UNKEPT_ROWS] != record->rows)
        return segment_damaged(&segment->file, "it is not the file that the catalog lists", error);
    file->rows = segment->tables;
    ALLOCATE_ZEROED(file->dictionaries, &file->arena, file->rows->entry->column_count);
    ALLOCATE(file->cuboids, &file->arena, count);
    for (const stored_table *table = segment->tables + 1; table < segment->tables + count; table++) {
        if (table->entry->kind == TABLE_KEYS)
            file->keys = table;
        else
            file->cuboids[file->cuboid_count++] =
                (held_cuboid){(dimension_set)table->entry->tag[1] << 64 | table->entry->tag[0], table};
    }
    qsort(file->cuboids, file->cuboid_count, sizeof *file->cuboids, compare_cells);
    return CUBE_OK;
}

cube_status held_file_open(const catalog_file *record, held_file **opened, cube_error *error)
{
    TRY_MEMORY(*opened = malloc(sizeof **opened));
    **opened = (held_file){.references = 1, .cache.lock = PTHREAD_MUTEX_INITIALIZER};
    cube_status status = map_file(*opened, record, error);
    if (status != CUBE_OK) {
        held_file_release(*opened);
        *opened = NULL;
    }
    return status;
}

held_file *held_file_share(held_file *file)
{
    atomic_fetch_add(&file->references, 1);
    return file;
}

void held_file_release(held_file *file)
{
    if (!file || atomic_fetch_sub(&file->references, 1) > 1)
        return;
    segment_close(&file->segment);
    arena_free(&file->cache.arena);
    arena_free(&file->arena);
    free(file);
}

uint64_t held_file_waiting_roles(const held_file *file)
{
    const uint64_t *notes = file->segment.trailer->notes;
    return notes[NOTE_UNMATCHED_ROLES] & ~notes[NOTE_KEYLESS_ROLES];
}

cube_status held_file_column(const held_file *file, uint32_t id, const stored_column **column,
                             cube_error *error)
{
    bool is_in_place = id < file->rows->entry->column_count && file->rows->columns[id].entry->id == id;
    *column = is_in_place ? &file->rows->columns[id] : stored_table_find(file->rows, id);
    return *column ? CUBE_OK : segment_damaged(&file->segment.file, "its rows lack a column", error);
}

typedef struct wanted_dictionary {
    const segment *segment;
    uint32_t id;
} wanted_dictionary;

static cube_status read_dictionary(workspace *work, const void *context, const void **made)
{
    const wanted_dictionary *wanted = context;
    return dictionary_read(work, wanted->segment, LIST_OF_FIELD, wanted->id, type_of(CUBE_TEXT),
                           (const dictionary **)made);
}

cube_status held_file_dictionary(held_file *file, uint32_t id, const dictionary **found, cube_error *error)
{
    const stored_column *column;
    TRY(held_file_column(file, id, &column, error));
    return cache_get(&file->cache, &file->dictionaries[column - file->rows->columns], read_dictionary,
                     &(wanted_dictionary){&file->segment, id}, (const void **)found, error);
}

static cube_status read_pick(const picked_rows *pick, uint32_t id, data_type type,
                             const vector_buffer *buffer, size_t place, arena *scratch, cube_error *error)
{
    const stored_column *column;
    const block_entry *blocks;
    const dictionary *coding = NULL;
    TRY(held_file_column(pick->file, id, &column, error));
    TRY(stored_column_blocks(column, &blocks, error));
    if (type.kind == CUBE_TEXT)
        TRY(held_file_dictionary(pick->file, id, &coding, error));
    for (size_t block = 0, first_row = 0, done = 0; done < pick->count; first_row += blocks[block++].rows) {
        uint32_t rows[BATCH_ROWS + PACK_LANES];
        size_t count = pick->rows ? 0 : blocks[block].rows;
        for (; pick->rows && done + count < pick->count &&
               pick->rows[done + count] < first_row + blocks[block].rows;
             count++)
            rows[count] = pick->rows[done + count] - (uint32_t)first_row;
        if (count == 0)
            continue;
        vector values;
        memset(rows + count, 0, PACK_LANES * sizeof *rows);
        arena_reset(scratch);
        TRY(stored_column_read(column, block, pick->rows ? rows : NULL, count, scratch, &values, error));
        values.dictionary = coding;
        TRY(vector_decode(&values, count, scratch));
        buffer_write(buffer, place + done, &values, count);
        done += count;
    }
    return CUBE_OK;
}

cube_status picked_rows_read(workspace *work, const picked_rows *picks, size_t pick_count, uint32_t id,
                             data_type type, vector *values)
{
    size_t total = 0;
    for (size_t i = 0; i < pick_count; i++)
        total += picks[i].count;
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, total, type.kind == CUBE_TEXT || type_may_be_wide(type), true, work->arena));
    arena scratch = {.budget = work->arena->budget};
    cube_status status = CUBE_OK;
    for (size_t i = 0, place = 0; i < pick_count && status == CUBE_OK; place += picks[i++].count)
        if (picks[i].count)
            status = read_pick(&picks[i], id, type, &buffer, place, &scratch, work->error);
    arena_free(&scratch);
    TRY(status);
    *values = buffer_finish(&buffer, type, total);
    return CUBE_OK;
}

static int compare_rows(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

void sort_rows_ascending(uint32_t *rows, size_t count)
{
    if (count > 1)
        qsort(rows, count, sizeof *rows, compare_rows);
}

cube_status flag_rows(const held_file *file, const uint32_t *rows, size_t count, arena *arena,
                      uint8_t **flags)
{
    ALLOCATE_ZEROED(*flags, arena, divide_up(file->rows->entry->rows, 8));
    flags_set(*flags, rows, count);
    return CUBE_OK;
}
