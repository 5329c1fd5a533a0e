#include "query/estimates.h"

#include "column/dictionary.h"
#include "exec/collect.h"

enum {
    COUNTED_BLOCKS = 16,
    KEYED_BLOCKS = 2,
    REPEATS_OF_FEW_KEYS = 16
};

static cube_status count_rows(void *context, cursor *cursor)
{
    *(size_t *)context += cursor->evaluator.count;
    return CUBE_OK;
}

/* A row that fails in a sample may be one that the query never reaches. */
static cube_status excuse(cube_status status)
{
    return status == CUBE_ERROR_QUERY ? CUBE_OK : status;
}

cube_status estimate_rows(workspace *work, stream *rows)
{
    pipeline *own = &rows->rows;
    size_t total = own->scan->rows;
    size_t blocks = MIN(own->scan->morsel_count, COUNTED_BLOCKS);
    size_t passed = 0;
    if (work->dry || blocks == 0 || total == 0 ||
        (own->filter.restriction_count == 0 && own->filter.others.count == 0))
        return CUBE_OK;
    cube_status status = pipeline_run_sample(work, own, blocks, count_rows, &passed);
    if (status == CUBE_OK)
        own->rows = MIN(
            total, (size_t)((double)(passed + 1) / (double)MIN(blocks * BATCH_ROWS, total) * (double)total));
    return excuse(status);
}

cube_status estimate_distinct(workspace *work, const stream *rows, const expr *key, double *distinct)
{
    stream keys = *rows;
    frame sample;
    const dictionary *values;
    TRY(stream_project(work, &keys, list_of(&key, 1)));
    cube_status status = collect_sample(work, &keys.rows, KEYED_BLOCKS, &sample);
    if (status != CUBE_OK || sample.rows == 0)
        return excuse(status);
    TRY(vector_decode(sample.columns, sample.rows, work->arena));
    TRY(dictionary_build(sample.columns, key->type, sample.rows, false, work->arena, &values, NULL));
    if (values->count * REPEATS_OF_FEW_KEYS < sample.rows)
        *distinct = MIN(*distinct, (double)values->count);
    return CUBE_OK;
}
