/* The connections that the host has pointed elsewhere for one job. */
#include "job/stages.h"

/* A resumed job keeps those that it started with, unless they are set anew. */
cube_status source_connections_take(cube_job *job, const cube_tables *tables, cube_error *error)
{
    json_t *given = tables_connections(tables);
    if (given && !job->request.connections)
        TRY_MEMORY(json_object_set_new(job->document, "connections", json_object()) == 0);
    job->request.connections = json_object_get(job->document, "connections");
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        TRY(connections_set(&job->request.connections, json_object_iter_key(at),
                            json_string_value(json_object_iter_value(at)), error));
    job->host.connections = job->request.connections;
    return CUBE_OK;
}

static bool is_used(const cube_job *job, const char *connection)
{
    const cube_model *model = job->draft.model;
    const cube_tables *tables = job->inputs.origins.tables;
    for (size_t i = 0; i < model->table_count; i++)
        if (source_spec_uses(model->tables[i].source, connection))
            return true;
    for (size_t i = 0; tables_name(tables, i); i++)
        if (source_spec_uses(tables_spec(tables, i), connection))
            return true;
    return false;
}

/* A mistyped name would load the model's own path without a word. */
cube_status source_connections_check(const cube_job *job, cube_error *error)
{
    json_t *given = tables_connections(job->inputs.origins.tables);
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at))
        if (!is_used(job, json_object_iter_key(at)))
            return FAIL(error, CUBE_ERROR_SOURCE, "no source of the cube \"%s\" names the connection \"%s\"",
                        job->draft.model->name, json_object_iter_key(at));
    return CUBE_OK;
}
