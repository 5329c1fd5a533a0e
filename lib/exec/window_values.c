/* The window functions that number rows, or pick another row's value. */
#include "exec/window_rows.h"

#define NO_ROW UINT32_MAX

SPECIALISED void rank_rows(const window_rows *rows, window_kind kind, int64_t *words)
{
    const row_runs partitions = rows->partitions;
    const row_runs peers = rows->peers;
    double *shares = (double *)words;
    for (size_t i = 0, count = rows->count; i < count; i++) {
        uint32_t start = run_start(&partitions, i);
        uint32_t size = run_end(&partitions, i) - start;
        if (kind == WINDOW_ROW_NUMBER)
            words[i] = (int64_t)i - start + 1;
        else if (kind == WINDOW_RANK)
            words[i] = run_start(&peers, i) - start + 1;
        else if (kind == WINDOW_DENSE_RANK)
            words[i] = peers.numbers[i] - peers.numbers[start] + 1;
        else if (kind == WINDOW_PERCENT_RANK)
            shares[i] = (double)(run_start(&peers, i) - start) / MAX(size - 1, 1);
        else
            shares[i] = (double)(run_end(&peers, i) - start) / size;
    }
}

static cube_status compute_ranks(window_rows *rows, const window_call *call, vector *values)
{
    int64_t *words;
    ALLOCATE(words, rows->work->arena, rows->count);
    if (call->kind == WINDOW_ROW_NUMBER)
        rank_rows(rows, WINDOW_ROW_NUMBER, words);
    else
        rank_rows(rows, call->kind, words);
    *values = (vector){.words = words};
    return CUBE_OK;
}

/* The first tiles take a row more, where the rows do not divide evenly. */
static uint32_t tile_of(uint32_t place, uint32_t rows, uint32_t tiles)
{
    uint32_t size = rows / tiles;
    uint32_t larger = rows % tiles;
    return place < larger * (size + 1) ? place / (size + 1) : (place - larger) / size;
}

static cube_status compute_tiles(window_rows *rows, const window_call *call, vector *values)
{
    vector tiles;
    int64_t *words;
    TRY(window_rows_read(rows, call->arguments[0], &tiles));
    ALLOCATE_ZEROED(words, rows->work->arena, rows->count);
    for (uint32_t i = 0; i < rows->count; i++) {
        uint32_t start = run_start(&rows->partitions, i);
        uint32_t size = run_end(&rows->partitions, i) - start;
        if (tiles.words[i] > 0)
            words[i] = tile_of(i - start, size, (uint32_t)MIN(tiles.words[i], size)) + 1;
        else if (!vector_is_null(&tiles, i))
            return FAIL(rows->work->error, CUBE_ERROR_QUERY, "ntile takes a number of tiles above 0");
    }
    *values = (vector){.words = words, .nulls = tiles.nulls};
    return CUBE_OK;
}

/* The rows that may be picked. Without arrays that is every row. */
typedef struct candidates {
    uint32_t *rows;
    uint32_t *before; /* how many precede each row, and then how many there are */
} candidates;

static cube_status list_candidates(const uint8_t *skipped, size_t count, arena *arena, candidates *listed)
{
    ALLOCATE(listed->rows, arena, count);
    ALLOCATE(listed->before, arena, count + 1);
    listed->before[0] = 0;
    for (uint32_t i = 0; i < count; i++) {
        listed->rows[listed->before[i]] = i;
        listed->before[i + 1] = listed->before[i] + !skipped[i];
    }
    return CUBE_OK;
}

/* The candidate that is `number`th among the rows from `start` to just before `end`: from 1 at the start, or
 * from -1 at the end. */
static inline uint32_t pick(const candidates *all, uint32_t start, uint32_t end, int64_t number)
{
    int64_t first = all->before ? all->before[start] : start;
    int64_t past = all->before ? all->before[end] : end;
    int64_t place = number > 0 ? first + number - 1 : past + number;
    if (place < first || place >= past)
        return NO_ROW;
    return all->rows ? all->rows[place] : (uint32_t)place;
}

static inline int64_t step_count(const vector *steps, size_t row)
{
    return steps->words ? MAX(MIN(steps->words[row], UINT32_MAX), -(int64_t)UINT32_MAX) : 1;
}

static void pick_neighbours(const window_rows *rows, const window_call *call, const candidates *all,
                            const vector *steps, uint32_t *picked)
{
    const row_runs partitions = rows->partitions;
    int64_t direction = call->kind == WINDOW_LEAD ? 1 : -1;
    for (uint32_t i = 0; i < rows->count; i++) {
        int64_t number = direction * step_count(steps, i);
        picked[i] = number > 0   ? pick(all, i + 1, run_end(&partitions, i), number)
                    : number < 0 ? pick(all, run_start(&partitions, i), i, number)
                                 : i;
    }
}

static cube_status pick_from_frames(window_rows *rows, const window_call *call, const candidates *all,
                                    const vector *steps, uint32_t *picked)
{
    row_frames frames;
    TRY(window_rows_frame(rows, &call->frame, &frames));
    for (size_t i = 0; i < rows->count; i++) {
        int64_t number = call->kind == WINDOW_LAST_VALUE ? -1 : MAX(step_count(steps, i), 0);
        picked[i] = pick(all, frames.starts[i], frames.ends[i], number);
    }
    return CUBE_OK;
}

/* `fallback` may be NULL, and then a row that picks none gets zeros. So may `source`, which is all zeros. */
static void copy_words(const int64_t *source, const int64_t *fallback, const uint32_t *picked, size_t count,
                       int64_t *words)
{
    for (size_t i = 0; i < count; i++)
        words[i] = picked[i] == NO_ROW ? (fallback ? fallback[i] : 0) : source ? source[picked[i]] : 0;
}

static cube_status copy_picked(window_rows *rows, const window_call *call, const vector *source,
                               const uint32_t *picked, const uint8_t *voided, vector *values)
{
    size_t count = rows->count;
    vector fallback = {0};
    vector_buffer buffer;
    if (call->argument_count == 3)
        TRY(window_rows_read(rows, call->arguments[2], &fallback));
    TRY(buffer_allocate(&buffer, count, source->seconds || fallback.seconds, true, rows->work->arena));
    copy_words(source->words, fallback.words, picked, count, buffer.words);
    if (buffer.seconds)
        copy_words(source->seconds, fallback.seconds, picked, count, buffer.seconds);
    for (size_t i = 0; i < count; i++)
        buffer.nulls[i] = picked[i] == NO_ROW ? !fallback.words || vector_is_null(&fallback, i)
                                              : vector_is_null(source, picked[i]);
    for (size_t i = 0; voided && i < count; i++)
        if (voided[i])
            buffer_set(&buffer, i, &(cube_value){.type = CUBE_NULL});
    *values = buffer_finish(&buffer, call->type, count);
    return CUBE_OK;
}

static cube_status compute_picks(window_rows *rows, const window_call *call, vector *values)
{
    vector source;
    vector steps = {0};
    candidates all = {0};
    uint32_t *picked;
    ALLOCATE(picked, rows->work->arena, rows->count);
    TRY(window_rows_read(rows, call->arguments[0], &source));
    if (call->argument_count > 1)
        TRY(window_rows_read(rows, call->arguments[1], &steps));
    if (call->ignores_nulls && source.nulls)
        TRY(list_candidates(source.nulls, rows->count, rows->work->arena, &all));
    if (call->kind < WINDOW_FIRST_VALUE)
        pick_neighbours(rows, call, &all, &steps, picked);
    else
        TRY(pick_from_frames(rows, call, &all, &steps, picked));
    return copy_picked(rows, call, &source, picked, steps.nulls, values);
}

cube_status window_compute(window_rows *rows, const window_call *call, vector *values)
{
    if (call->kind < WINDOW_NTILE)
        return compute_ranks(rows, call, values);
    if (call->kind == WINDOW_NTILE)
        return compute_tiles(rows, call, values);
    return call->kind < WINDOW_COUNT ? compute_picks(rows, call, values)
                                     : window_aggregate(rows, call, values);
}
