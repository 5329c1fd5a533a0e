#include "advisor/infer.h"
#include "api/handles.h"
#include "source/host.h"

#include <stdlib.h>

struct cube_inference {
    arena arena;
    inferred_model model;
};

static cube_status infer(cube_tables *tables, const cube_options *resources, const cube_infer_options *given,
                         memory_budget *budget, cube_inference **inference, cube_error *error)
{
    cube_options limits;
    cube_infer_options options = CUBE_INFER_OPTIONS_INIT;
    TRY(require_arguments(inference, "cube_model_infer", error));
    *inference = NULL;
    TRY(options_read(resources, &limits, error));
    if (given && (given->version < 1 || given->version > options.version))
        return FAIL(error, CUBE_ERROR_USAGE,
                    "the options have version %u; start from CUBE_INFER_OPTIONS_INIT", given->version);
    if (given)
        memcpy(&options, given,
               given->version < 2 ? offsetof(cube_infer_options, read_parquet) : sizeof options);
    cube_inference *made = calloc(1, sizeof *made);
    TRY_MEMORY(made);

    *budget = options_budget(&limits);
    arena scratch = {.budget = budget};
    runtime runtime;
    runtime_start(&runtime, limits.threads, budget);
    runtime.cancelled = options.cancelled;
    runtime.host = &(source_host){.read_parquet = options.read_parquet, .parquet_context = options.context};
    cube_status status = infer_model(&(workspace){&scratch, &runtime, .error = error}, tables, &options,
                                     &made->arena, &made->model);
    runtime_stop(&runtime);
    arena_free(&scratch);
    memory_trim(budget, 0);
    if (status == CUBE_OK)
        *inference = made;
    else
        cube_inference_free(made);
    return status;
}

cube_status cube_model_infer(cube_tables *tables, const cube_options *resources,
                             const cube_infer_options *options, cube_inference **inference, cube_error *error)
{
    cube_error own;
    memory_budget budget = {0};
    return budget_publish(&budget, infer(tables, resources, options, &budget, inference, &own), &own, error);
}

const char *cube_inference_json(const cube_inference *inference)
{
    return inference->model.json;
}

const char *cube_inference_name(const cube_inference *inference)
{
    return inference->model.name;
}

const char *cube_inference_summary(const cube_inference *inference)
{
    return inference->model.summary;
}

const char *cube_inference_note(const cube_inference *inference, size_t index)
{
    return index < inference->model.note_count ? inference->model.notes[index] : NULL;
}

void cube_inference_free(cube_inference *inference)
{
    if (inference)
        arena_free(&inference->arena);
    free(inference);
}
