#include "exec/window_rows.h"

#include "column/dictionary.h"
#include "column/order.h"

/* Only equality counts, so any codes will do. */
static cube_status partition_key(const window_rows *rows, const expr *column, sort_key *key)
{
    arena *arena = rows->work->arena;
    *key = (sort_key){rows->input.columns[column->column], .type = column->type};
    if (key->values.dictionary) {
        *key = (sort_key){{.words = key->values.words}, .type = type_of(CUBE_INT)};
    } else if (key->type.kind == CUBE_TEXT) {
        const dictionary *unused;
        uint32_t *codes;
        int64_t *words;
        ALLOCATE(codes, arena, rows->count);
        ALLOCATE(words, arena, rows->count);
        TRY(dictionary_build(&key->values, key->type, rows->count, false, arena, &unused, codes));
        kernels()->widen(codes, sizeof *codes, false, rows->count, words);
        *key = (sort_key){{.words = words}, .type = type_of(CUBE_INT)};
    }
    return CUBE_OK;
}

static cube_status order_key(const window_rows *rows, const window_key *given, sort_key *key)
{
    *key = (sort_key){rows->input.columns[given->value->column], given->value->type, given->descending,
                      given->nulls_first};
    return key->type.kind == CUBE_TEXT
               ? vector_encode(&key->values, key->type, rows->count, rows->work->arena)
               : CUBE_OK;
}

static void flag_changed_words(const int64_t *words, const uint32_t *order, size_t count, bool floats,
                               uint8_t *changes)
{
    int64_t last = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t word = floats ? order_float(words[order[i]]) : words[order[i]];
        changes[i] |= word != last;
        last = word;
    }
}

/* Adds a flag to each row in which a key differs from the row before. */
static void flag_changes(const window_rows *rows, const sort_key *keys, size_t key_count, uint8_t *changes)
{
    const uint32_t *order = rows->order;
    for (const sort_key *key = keys; key < keys + key_count; key++) {
        const vector *values = &key->values;
        flag_changed_words(values->words, order, rows->count,
                           key->type.kind == CUBE_FLOAT && !values->dictionary, changes);
        if (values->seconds)
            flag_changed_words(values->seconds, order, rows->count, false, changes);
        for (size_t i = 1; values->nulls && i < rows->count; i++)
            changes[i] |= values->nulls[order[i]] != values->nulls[order[i - 1]];
    }
    changes[0] = 1;
}

static cube_status list_runs(const uint8_t *changes, size_t count, arena *arena, row_runs *runs)
{
    uint32_t *numbers;
    uint32_t *starts;
    ALLOCATE(numbers, arena, count);
    ALLOCATE(starts, arena, count + 1);
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        starts[found] = i;
        found += changes[i];
        numbers[i] = found - 1;
    }
    starts[found] = (uint32_t)count;
    *runs = (row_runs){numbers, starts, found};
    return CUBE_OK;
}

static bool looks_at_peers(const window *window)
{
    for (const window_call *call = window->calls; call < window->calls + window->call_count; call++)
        if (call->kind >= WINDOW_FIRST_VALUE ? call->frame.measure != WINDOW_ROWS
                                             : call->kind >= WINDOW_RANK && call->kind <= WINDOW_CUME_DIST)
            return true;
    return false;
}

cube_status window_rows_sort(window_rows *rows, size_t column_count)
{
    const window *window = rows->window;
    arena *arena = rows->work->arena;
    size_t count = rows->count = rows->input.rows;
    size_t key_count = window->partition_count + window->order_count;
    sort_key *keys;
    uint32_t *order;
    uint8_t *changes;
    ALLOCATE(keys, arena, key_count);
    ALLOCATE_ZEROED(rows->ordered, rows->kept, column_count);
    sort_key *order_keys = keys + window->partition_count;
    for (size_t i = 0; i < window->partition_count; i++)
        TRY(partition_key(rows, window->partition[i], &keys[i]));
    for (size_t i = 0; i < window->order_count; i++)
        TRY(order_key(rows, &window->order[i], &order_keys[i]));
    TRY(order_rows(keys, key_count, count, count, arena, &order));
    ALLOCATE(rows->order, rows->kept, count);
    memcpy(rows->order, order, count * sizeof *order);
    ALLOCATE_ZEROED(changes, arena, count);
    flag_changes(rows, keys, window->partition_count, changes);
    TRY(list_runs(changes, count, rows->kept, &rows->partitions));
    rows->peers = rows->partitions;
    if (!window->order_count || !looks_at_peers(window))
        return CUBE_OK;
    flag_changes(rows, order_keys, window->order_count, changes);
    return list_runs(changes, count, rows->kept, &rows->peers);
}

cube_status window_rows_read(window_rows *rows, const expr *value, vector *values)
{
    if (value->kind == EXPR_CONSTANT)
        return vector_repeat(value->value, value->type, rows->count, rows->work->arena, values);
    vector *ordered = &rows->ordered[value->column];
    if (!ordered->words) {
        TRY(vector_gather(&rows->input.columns[value->column], rows->order, rows->count, rows->kept,
                          ordered));
        TRY(vector_decode(ordered, rows->count, rows->kept));
    }
    *values = *ordered;
    return CUBE_OK;
}

static inline uint32_t clamp(int64_t number, int64_t least, int64_t greatest)
{
    return (uint32_t)MIN(MAX(number, least), greatest);
}

/* How many rows or groups lie between a row's own and the one that starts at the edge. */
static int64_t steps_to(const window_edge *edge, bool is_end)
{
    int64_t offset = edge->kind == EDGE_CURRENT_ROW ? 0 : MIN(edge->offset->value->integer, UINT32_MAX);
    return (edge->kind == EDGE_PRECEDING ? -offset : offset) + is_end;
}

static void count_rows(const window_rows *rows, int64_t steps, uint32_t *edges)
{
    const row_runs partitions = rows->partitions;
    for (size_t i = 0, count = rows->count; i < count; i++)
        edges[i] = clamp((int64_t)i + steps, run_start(&partitions, i), run_end(&partitions, i));
}

static void count_groups(const window_rows *rows, int64_t steps, uint32_t *edges)
{
    const row_runs partitions = rows->partitions;
    const row_runs peers = rows->peers;
    for (size_t i = 0, count = rows->count; i < count; i++) {
        uint32_t group = clamp(peers.numbers[i] + steps, 0, (int64_t)peers.count);
        edges[i] = clamp(peers.starts[group], run_start(&partitions, i), run_end(&partitions, i));
    }
}

typedef struct range_search {
    const window_key *key;
    data_type type;
    vector keys;
    vector limits;
    bool is_end;
} range_search;

static inline bool is_before_edge(const range_search *search, size_t other, size_t row)
{
    if (vector_is_null(&search->keys, other))
        return search->key->nulls_first;
    int order;
    if (search->type.kind == CUBE_FLOAT || search->keys.seconds || search->limits.seconds) {
        order = vector_compare(search->type, &search->keys, other, &search->limits, row);
    } else {
        int64_t key = search->keys.words[other];
        order = (key > search->limits.words[row]) - (key < search->limits.words[row]);
    }
    return (search->key->descending ? -order : order) < search->is_end;
}

/* Each edge is sought from the last. It can lie before that: a month after noon on January 30 is later than a
 * month after the midnight that follows. */
static cube_status measure_range(window_rows *rows, const window_edge *edge, bool is_end, uint32_t *edges)
{
    range_search search = {rows->window->order, .is_end = is_end};
    const expr *pair[2];
    TRY(window_range_limit(rows->work, search.key, edge, pair));
    TRY(window_rows_read(rows, search.key->value, &search.keys));
    TRY(expr_evaluate_frame(rows->work, pair[0], &(frame){rows->ordered, rows->count}, &search.keys));
    TRY(expr_evaluate_frame(rows->work, pair[1], &(frame){rows->ordered, rows->count}, &search.limits));
    search.type = pair[0]->type;
    for (size_t partition = 0; partition < rows->partitions.count; partition++) {
        uint32_t start = rows->partitions.starts[partition];
        uint32_t end = rows->partitions.starts[partition + 1];
        for (uint32_t i = start, found = start; i < end; i++) {
            if (vector_is_null(&search.keys, i)) {
                edges[i] = is_end ? run_end(&rows->peers, i) : run_start(&rows->peers, i);
                continue;
            }
            while (found < end && is_before_edge(&search, found, i))
                found++;
            while (edge->unit && found > start && !is_before_edge(&search, found - 1, i))
                found--;
            edges[i] = found;
        }
    }
    return CUBE_OK;
}

static cube_status find_edges(window_rows *rows, const window_frame *frame, bool is_end, uint32_t **edges)
{
    const window_edge *edge = is_end ? &frame->end : &frame->start;
    ALLOCATE(*edges, rows->work->arena, rows->count);
    if (edge->kind == EDGE_UNBOUNDED_PRECEDING || edge->kind == EDGE_UNBOUNDED_FOLLOWING)
        count_rows(rows, is_end ? UINT32_MAX : -(int64_t)UINT32_MAX, *edges);
    else if (frame->measure == WINDOW_ROWS)
        count_rows(rows, steps_to(edge, is_end), *edges);
    else if (frame->measure == WINDOW_GROUPS || edge->kind == EDGE_CURRENT_ROW)
        count_groups(rows, steps_to(edge, is_end), *edges);
    else
        return measure_range(rows, edge, is_end, *edges);
    return CUBE_OK;
}

cube_status window_rows_frame(window_rows *rows, const window_frame *frame, row_frames *frames)
{
    TRY(find_edges(rows, frame, false, &frames->starts));
    TRY(find_edges(rows, frame, true, &frames->ends));
    for (size_t i = 0, count = rows->count; i < count; i++)
        frames->ends[i] = MAX(frames->starts[i], frames->ends[i]);
    return CUBE_OK;
}
