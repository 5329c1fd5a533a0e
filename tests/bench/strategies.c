/* Nanoseconds a row for each way of grouping, on one thread, with the kernels that CUBE_KERNELS names. It
 * prints nothing if the processor lacks them. */
#include "draws.h"

#include "column/dictionary.h"
#include "exec/aggregate.h"
#include "exec/scans.h"

enum {
    ROWS = 4 << 20,
    RUNS = 5
};

typedef struct key_shape {
    const char *name;
    uint64_t distinct;
    bool is_sparse;
    bool is_sorted; /* as a cuboid's parent is */
} key_shape;

static const key_shape shapes[] = {
    {"100 keys", 100, false, false},           {"100,000 keys", 100000, false, false},
    {"100 sparse keys", 100, true, false},     {"20,000 sparse keys", 20000, true, false},
    {"all distinct", UINT64_MAX, true, false}, {"sorted codes", ROWS / 2, false, true},
};

static cube_status fill_rows(const key_shape *shape, arena *arena, vector *columns, column_facts *facts)
{
    int64_t *keys;
    int64_t *amounts;
    ALLOCATE(keys, arena, ROWS);
    ALLOCATE(amounts, arena, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        uint64_t key = shape->is_sorted ? i / (ROWS / shape->distinct) : draw(i) % shape->distinct;
        keys[i] = (int64_t)(shape->is_sparse ? draw(key) : key);
        amounts[i] = (int64_t)(draw(~i) % 1000);
    }
    columns[0] = (vector){.words = keys};
    columns[1] = (vector){.words = amounts};
    if (shape->is_sorted)
        TRY(vector_encode(&columns[0], type_of(CUBE_INT), ROWS, arena));
    for (size_t i = 0; i < 2; i++)
        facts[i] = facts_of_vector(type_of(CUBE_INT), &columns[i], ROWS);
    return CUBE_OK;
}

static cube_status count_groups(void *context, cursor *cursor)
{
    vector *columns;
    *(size_t *)context += cursor->evaluator.count;
    return cursor_outputs(cursor, false, &columns);
}

static cube_status sum_by_key(workspace *work, const frame *rows, const column_facts *facts, bool is_sorted,
                              const char **strategy, size_t *count)
{
    aggregate_call sum = {AGGREGATE_SUM, .type = {CUBE_INT, WIDE_DIGITS, 0}};
    scan *scan;
    pipeline input;
    pipeline groups;
    TRY(frame_scan_open(work, rows, NULL, facts, 2, &scan));
    TRY(pipeline_open_whole(work, scan, &input));
    TRY(aggregate(work, &(aggregation){&input, 1, 1, &sum, 1, is_sorted, is_sorted}, &scan));
    TRY(pipeline_open_whole(work, scan, &groups));
    *strategy = aggregate_strategy(scan);
    *count = 0;
    return pipeline_run(work, &groups, count_groups, count);
}

static void time_shape(const key_shape *shape, runtime *runtime)
{
    arena data = {0};
    vector columns[2];
    column_facts facts[2];
    cube_error error;
    require(fill_rows(shape, &data, columns, facts), &error);
    const char *strategy = NULL;
    size_t groups = 0;
    double best = 1e9;
    for (int run = 0; run < RUNS; run++) {
        arena own = {.budget = runtime->budget};
        double start = clock_seconds();
        require(sum_by_key(&(workspace){&own, runtime, .error = &error}, &(frame){columns, ROWS}, facts,
                           shape->is_sorted, &strategy, &groups),
                &error);
        double seconds = clock_seconds() - start;
        best = MIN(best, seconds);
        arena_free(&own);
    }
    printf("%-7s %-20s %-7s %8zu groups %6.2f\n", cube_library_kernels(), shape->name, strategy, groups,
           best / ROWS * 1e9);
    arena_free(&data);
}

int main(void)
{
    const char *wanted = getenv("CUBE_KERNELS");
    memory_budget budget = {0};
    runtime runtime;
    runtime_start(&runtime, 1, &budget);
    for (size_t i = 0; i < COUNT_OF(shapes) && (!wanted || strcmp(wanted, cube_library_kernels()) == 0); i++)
        time_shape(&shapes[i], &runtime);
    memory_trim(&budget, 0);
    return 0;
}
