/* Running a job of any kind, with progress and Ctrl-C. */
#include "interrupt.h"

/* What any kind of job may be given. Each takes the part that it needs. */
typedef struct job_request {
    cube_store *store;
    const char *kind;
    const char *cube;
    const char *first; /* the kind's text arguments, in the order of cube/job.h; or NULL */
    const char *second;
    long long resumed_id;
    cube_tables *tables; /* NULL if none were given */
    cube_value *parameters;
    size_t parameter_count;
    int materialise;
    int dry_run;
    int rebuild;
    int add_recommended;
    PyObject *report;  /* a callable, or None */
    PyObject *workers; /* a callable that runs each round of a distributed job, or NULL */
    int keys_are_apart;
} job_request;

static cube_status create_alter(const job_request *request, cube_job **job, cube_error *error)
{
    cube_model *model;
    unsigned how = (request->dry_run ? CUBE_ALTER_DRY_RUN : 0) | (request->rebuild ? CUBE_ALTER_REBUILD : 0);
    cube_status status = cube_model_parse(request->first, NULL, &model, error);
    if (status == CUBE_OK)
        status =
            cube_job_create_alter(request->store, request->cube, model, request->tables, how, job, error);
    cube_model_free(model);
    return status;
}

static cube_status create_job(const job_request *request, cube_job **job, cube_error *error)
{
    cube_store *store = request->store;
    const char *kind = request->kind;
    const char *cube = request->cube;
    const char *first = request->first;
    cube_tables *tables = request->tables;
    if (strcmp(kind, "build") == 0)
        return cube_job_create_build(store, cube, tables, job, error);
    if (strcmp(kind, "refresh") == 0)
        return cube_job_create_refresh(store, cube, first, request->second, tables, job, error);
    if (strcmp(kind, "append") == 0)
        return cube_job_create_append(store, cube, tables, first, job, error);
    if (strcmp(kind, "update") == 0)
        return cube_job_create_update(store, cube, tables, first, job, error);
    if (strcmp(kind, "adjust") == 0)
        return cube_job_create_adjust(store, cube, tables, first, job, error);
    if (strcmp(kind, "delete") == 0)
        return cube_job_create_delete(store, cube, first, request->parameters, request->parameter_count, job,
                                      error);
    if (strcmp(kind, "reload") == 0)
        return cube_job_create_reload(store, cube, first, tables, job, error);
    if (strcmp(kind, "merge") == 0)
        return cube_job_create_merge(store, cube, first, request->second, job, error);
    if (strcmp(kind, "vacuum") == 0)
        return cube_job_create_vacuum(store, cube, job, error);
    if (strcmp(kind, "purge") == 0)
        return cube_job_create_purge(store, cube, job, error);
    if (strcmp(kind, "alter") == 0)
        return create_alter(request, job, error);
    if (strcmp(kind, "resume") == 0)
        return cube_job_resume(store, request->resumed_id, tables, job, error);
    *error = (cube_error){CUBE_ERROR_USAGE, "there is no such kind of job"};
    return error->status;
}

bool progress_report(PyObject *report, const cube_progress *progress, bool *is_stopped)
{
    PyObject *answer =
        PyObject_CallFunction(report, "sKdO", progress->step, (unsigned long long)progress->rows,
                              progress->fraction, progress->done ? Py_True : Py_False);
    if (!answer)
        return false;
    *is_stopped = answer == Py_False;
    Py_DECREF(answer);
    return true;
}

static bool step_to_end(PyObject *module, cube_job *job, const job_request *request, cube_progress *progress)
{
    while (!progress->done) {
        cube_error error;
        PyThreadState *thread = PyEval_SaveThread();
        cube_status status = cube_job_step(job, progress, &error);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() < 0)
            return false;
        if (status != CUBE_OK)
            return raise_error(module, &error) != NULL;
        bool is_stopped = false;
        if (request->report != Py_None && !progress_report(request->report, progress, &is_stopped))
            return false;
        if (is_stopped)
            cube_job_cancel(job);
        if (!job_run_round(module, job, request->workers))
            return false;
    }
    return true;
}

static void cancel_job(void *job)
{
    cube_job_cancel(job);
}

static PyObject *list_job(PyObject *module, cube_store *store, int64_t id)
{
    cube_result *result;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_store_list_job(store, id, &result, &error);
    PyEval_RestoreThread(thread);
    return result_wrap(module, status, result, &error);
}

/* Gives the job's record. It is listed here, since another thread may close the store while the job runs. */
static PyObject *run_job(PyObject *module, const job_request *request)
{
    cube_job *job;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = create_job(request, &job, &error);
    PyEval_RestoreThread(thread);
    if (status != CUBE_OK)
        return raise_error(module, &error);
    if (request->workers && cube_job_distribute(job, request->keys_are_apart, &error) != CUBE_OK) {
        cube_job_free(job);
        return raise_error(module, &error);
    }
    if (request->materialise)
        cube_job_materialise(job);
    if (request->add_recommended)
        cube_job_add_recommended(job);
    cube_progress progress = {0};
    bool watching = interrupt_watch(cancel_job, job);
    bool done = step_to_end(module, job, request, &progress);
    bool interrupted = watching && interrupt_finish();
    foreign_call call = foreign_call_begin();
    cube_job_free(job);
    foreign_call_end(call);
    return done && !interrupted ? list_job(module, request->store, progress.job_id) : NULL;
}

static bool read_inputs(PyObject *module, PyObject *tables, PyObject *parameters, job_request *request)
{
    request->parameter_count = PyTuple_Size(parameters);
    request->parameters = PyMem_Calloc(request->parameter_count, sizeof *request->parameters);
    if (!request->parameters)
        return PyErr_NoMemory() != NULL;
    if (!values_from_tuple(module, parameters, request->parameters))
        return false;
    if (PyList_Size(tables) == 0)
        return true;
    request->tables = tables_from_list(module, tables);
    return request->tables != NULL;
}

PyObject *native_run_job(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    PyObject *tables;
    PyObject *parameters;
    job_request request = {0};
    if (!PyArg_ParseTuple(arguments, "OsszzLO!O!(pppp)O|Op", &capsule, &request.kind, &request.cube,
                          &request.first, &request.second, &request.resumed_id, &PyList_Type, &tables,
                          &PyTuple_Type, &parameters, &request.materialise, &request.dry_run,
                          &request.rebuild, &request.add_recommended, &request.report, &request.workers,
                          &request.keys_are_apart))
        return NULL;
    store_handle *handle = store_enter(module, capsule);
    if (!handle)
        return NULL;
    request.store = handle->store;
    PyObject *record = read_inputs(module, tables, parameters, &request) ? run_job(module, &request) : NULL;
    tables_free(request.tables);
    PyMem_Free(request.parameters);
    store_leave(handle);
    return record;
}

PyObject *native_discard_job(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    long long id;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "OL", &capsule, &id) || !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_result *record = NULL;
    cube_status status = cube_store_discard_job(call.store, id, &call.error);
    if (status == CUBE_OK)
        status = cube_store_list_job(call.store, id, &record, &call.error);
    return engine_call_end(module, &call, status) ? result_capsule(record) : NULL;
}
