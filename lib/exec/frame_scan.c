#include "exec/scans.h"

typedef struct frame_scan {
    scan scan;
    const vector *columns;
    const uint32_t *listed;
    size_t morsel_rows;
} frame_scan;

static cube_status read_morsel(const scan *base, size_t morsel, cursor *cursor)
{
    const frame_scan *scan = (const frame_scan *)base;
    size_t end = MIN((morsel + 1) * scan->morsel_rows, base->rows);
    for (size_t row = morsel * scan->morsel_rows; row < end && cursor->blocks_left; row += BATCH_ROWS)
        TRY(cursor_push(cursor, &row, MIN(end - row, BATCH_ROWS), 0));
    return CUBE_OK;
}

static cube_status fetch_column(const scan *base, cursor *cursor, size_t column, const uint32_t *rows,
                                size_t count, vector *values)
{
    (void)rows;
    const frame_scan *scan = (const frame_scan *)base;
    size_t first_row = *(const size_t *)cursor->block;
    if (scan->listed)
        return vector_gather(&scan->columns[column], scan->listed + first_row, count, &cursor->scratch,
                             values);
    *values = vector_from(&scan->columns[column], first_row);
    return CUBE_OK;
}

cube_status frame_scan_open(workspace *work, const frame *rows, const uint32_t *listed,
                            const column_facts *columns, size_t column_count, scan **opened)
{
    static const scan_kind kind = {read_morsel, .fetch = fetch_column};
    size_t size = morsel_rows(work, rows->rows);
    frame_scan *scan;
    column_facts *kept;
    ALLOCATE(scan, work->arena, 1);
    ALLOCATE(kept, work->arena, column_count);
    for (size_t i = 0; i < column_count; i++) {
        kept[i] = columns[i];
        kept[i].fleeting = false;
    }
    *scan = (frame_scan){
        {&kind, kept, column_count, rows->rows, divide_up(rows->rows, size)}, rows->columns, listed, size};
    *opened = &scan->scan;
    return CUBE_OK;
}

cube_status scan_columns(workspace *work, const scan *scan, const expr ***columns)
{
    ALLOCATE(*columns, work->arena, scan->column_count);
    for (size_t i = 0; i < scan->column_count; i++)
        TRY(expr_column(work, i, scan->columns[i].type, &(*columns)[i]));
    return CUBE_OK;
}

cube_status pipeline_open_whole(workspace *work, scan *scan, pipeline *rows)
{
    const expr **columns;
    TRY(scan_columns(work, scan, &columns));
    return pipeline_open(work, scan, NULL, columns, scan->column_count, rows);
}
