#include "query/own_texts.h"

enum {
    ALWAYS_UNITED = 1 << 14, /* entries, over all segments */
    ROWS_PER_ENTRY = 4,      /* that are decoded in the time that uniting takes */
    SHARED_OUT_FROM_ROWS = 1 << 14
};

bool own_texts_suit(const star_reader *reader, uint32_t field)
{
    const held_cube *cube = reader->request->cube;
    if (!reader->query->may_decode_texts || cube->segment_count < 2 ||
        cube->dictionaries[LIST_OF_FIELD][field])
        return false;
    uint64_t entries = 0;
    for (size_t i = 0; i < cube->segment_count; i++)
        entries += dictionary_stored_count(&cube->segments[i], LIST_OF_FIELD, field);
    return entries > ALWAYS_UNITED &&
           entries * ROWS_PER_ENTRY > cube->rows_decoded[field] + star_reader_size(reader);
}

typedef struct loading {
    const star_reader *reader;
    const scan *scan;
    uint32_t field;
    part_column *columns;
} loading;

static cube_status load_dictionary(void *context, size_t table, unsigned worker, cube_error *error)
{
    (void)worker;
    const loading *own = context;
    held_file *file = own->reader->request->cube->held[own->reader->segments[table]].file;
    return stored_scan_reads(own->scan, table)
               ? held_file_dictionary(file, own->field, &own->columns[table].own, error)
               : CUBE_OK;
}

cube_status own_texts_load(const star_reader *reader, const scan *scan)
{
    workspace *work = &reader->query->work;
    for (size_t i = 0; !work->dry && i < reader->reader_count; i++) {
        size_t column = reader->readers[i]->column;
        if (scan->columns[column].type.kind != CUBE_TEXT || scan->columns[column].dictionary)
            continue;
        loading own = {reader, scan, reader->ids[i], (part_column *)reader->parts.columns[column]};
        reader->request->cube->rows_decoded[own.field] += scan->rows;
        TRY((scan->rows >= SHARED_OUT_FROM_ROWS ? parallel_for : serial_for)(
            work->runtime, reader->parts.table_count, load_dictionary, &own, work->error));
    }
    return CUBE_OK;
}
