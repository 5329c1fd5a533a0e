#include "job/job.h"

#include "query/schema.h"

#include <inttypes.h>
#include <stdlib.h>

cube_status job_begin(cube_job *job, catalog *catalog, int64_t cube, cube_tables *tables, cube_error *error)
{
    load *load = &job->load;
    load->arena.budget = job->budget;
    load->tables = tables;
    TRY(catalog_writer_begin(catalog, cube, "build", &load->writer, error));
    job->progress.job_id = catalog_writer_job(load->writer);
    catalog_cube *cubes;
    size_t count;
    uint64_t stamp;
    TRY(catalog_read(catalog, &load->arena, &cubes, &count, &stamp, error));
    for (size_t i = 0; i < count; i++)
        job->before = cubes[i].id == cube ? &cubes[i] : job->before;
    if (!job->before)
        return FAIL(error, CUBE_ERROR_STORE, "the cube is no longer in the store");
    TRY(model_parse(job->before->model, NULL, &job->model, error));
    load->model = job->model;
    table_fields *kept = NULL;
    if (job->before->schema)
        TRY(schema_read_tables(&(workspace){&load->arena, .error = error}, job->model, job->before->schema,
                               &kept));
    load->kept = kept;
    load_start(load);
    return CUBE_OK;
}

static uint64_t rows_of(const catalog_file *files, size_t count, const char *table)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++)
        if (table && files[i].table ? name_equal(files[i].table, table) : table == files[i].table)
            rows += files[i].rows;
    return rows;
}

static cube_status refuse_emptying(const cube_job *job, cube_error *error)
{
    for (size_t i = 0; i < job->model->table_count; i++) {
        const char *name = job->model->tables[i].name;
        uint64_t before = rows_of(job->before->files, job->before->file_count, i ? name : NULL);
        if (before && !rows_of(job->load.files, job->load.file_count, i ? name : NULL))
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "table \"%s\" gives no rows, and a build does not replace %" PRIu64
                        " rows with none; check its source%s",
                        name, before, i ? "" : " and the filter");
    }
    return CUBE_OK;
}

/* The caller frees it. NULL if memory ran out. */
static char *write_summary(const load *load)
{
    json_t *unmatched = json_object();
    int failed = 0;
    for (size_t role = 1; role < load->model->role_count; role++)
        if (load->unmatched[role])
            failed |= json_object_set_new(unmatched, load->model->roles[role].name,
                                          json_integer((json_int_t)load->unmatched[role]));
    json_t *summary = json_pack("{sIsIsIso}", "rows_read", (json_int_t)load->rows_read, "rows_left_out",
                                (json_int_t)(load->rows_read - load->rows), "segments",
                                (json_int_t)load->segment_count, "unmatched", unmatched);
    char *written = failed ? NULL : json_dumps(summary, 0);
    json_decref(summary);
    return written;
}

static cube_status commit(cube_job *job, cube_error *error)
{
    load *load = &job->load;
    catalog_commit changes = {.files = load->files, .file_count = load->file_count, .rows = load->rows};
    TRY(refuse_emptying(job, error));
    TRY(schema_write(&load->star, &load->arena, &changes.schema));
    char *summary = write_summary(load);
    TRY_MEMORY(changes.summary = summary);
    cube_status status = catalog_writer_commit(load->writer, &changes, error);
    free(summary);
    job->progress.done = status == CUBE_OK;
    return status;
}

cube_status job_step(cube_job *job)
{
    load *load = &job->load;
    if (!load->writer)
        return job->failure.status;
    runtime runtime;
    cube_error error;
    runtime_start(&runtime, job->threads, job->budget);
    runtime.cancelled = (const volatile bool *)&job->cancelled;
    cube_status status = runtime_check(&runtime, &error);
    if (status == CUBE_OK)
        status = load->stage ? load_step(load, &runtime, &error) : commit(job, &error);
    runtime_stop(&runtime);
    job->progress.rows = load->rows_read;
    job->progress.step = job->progress.done ? "done" : load->stage ? load->stage->name : "committing";
    job->progress.fraction = job->progress.done ? 1 : MAX(job->progress.fraction, 0.99 * load_fraction(load));
    if (error_publish(status, &error, &job->failure) != CUBE_OK || job->progress.done)
        job_end(job, status == CUBE_OK || status == CUBE_CANCELLED ? NULL : job->failure.message);
    return status;
}

void job_end(cube_job *job, const char *failure)
{
    catalog_writer *writer = job->load.writer;
    load_close(&job->load);
    job->load = (load){0};
    if (writer)
        catalog_writer_end(writer, failure);
    cube_model_free(job->model);
    job->model = NULL;
    memory_trim(job->budget, 0);
}
