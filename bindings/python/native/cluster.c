/* Tasks, and the rounds of jobs and queries, which a Python callable runs. */
#include "native.h"

#include <cube/cluster.h>
#include <stdio.h>

/* Bytes borrowed from a tuple, which no other thread can change. */
typedef struct bytes_list {
    PyObject *tuple;
    cube_bytes *items;
    size_t count;
} bytes_list;

/* The list needs bytes_list_free whether this succeeds or not. */
static bool bytes_list_read(PyObject *iterable, bytes_list *list)
{
    *list = (bytes_list){.tuple = iterable ? PySequence_Tuple(iterable) : NULL};
    if (!list->tuple)
        return false;
    list->count = PyTuple_Size(list->tuple);
    list->items = PyMem_Calloc(list->count, sizeof *list->items);
    if (!list->items)
        return PyErr_NoMemory() != NULL;
    for (size_t i = 0; i < list->count; i++) {
        char *data;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(list->tuple, (Py_ssize_t)i), &data, &size) < 0)
            return false;
        list->items[i] = (cube_bytes){data, size};
    }
    return true;
}

static void bytes_list_free(bytes_list *list)
{
    Py_XDECREF(list->tuple);
    PyMem_Free(list->items);
}

static PyObject *to_bytes(cube_bytes bytes)
{
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

static PyObject *run_task(PyObject *module, const cube_task *task, const cube_options *resources)
{
    cube_outputs *outputs;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_task_run(task, resources, &outputs, &error);
    PyEval_RestoreThread(thread);
    if (status != CUBE_OK)
        return raise_error(module, &error);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < cube_outputs_count(outputs); i++)
        list = list_with(list, to_bytes(cube_outputs_get(outputs, i)));
    cube_outputs_free(outputs);
    return list;
}

PyObject *native_run_task(PyObject *module, PyObject *arguments)
{
    cube_task task = CUBE_TASK_INIT;
    cube_options resources = CUBE_OPTIONS_INIT;
    PyObject *given;
    PyObject *tables;
    Py_ssize_t sizes[3];
    if (!PyArg_ParseTuple(arguments, "y#OO!nnO&", &task.plan.data, &sizes[0], &given, &PyList_Type, &tables,
                          &sizes[1], &sizes[2], read_resources, &resources))
        return NULL;
    task.plan.size = sizes[0];
    task.number = sizes[1];
    task.count = sizes[2];
    task.zone_offset = zone_offset_in_python;
    task.read_parquet = parquet_read;
    bytes_list inputs;
    task.rows = bytes_list_read(given, &inputs) ? tables_from_list(module, tables) : NULL;
    task.inputs = inputs.items;
    task.input_count = inputs.count;
    PyObject *outputs = task.rows ? run_task(module, &task, &resources) : NULL;
    tables_free(task.rows);
    bytes_list_free(&inputs);
    return outputs;
}

/* Calls `workers` with the round's fields. The list needs bytes_list_free whether this succeeds or not. */
static bool run_round(PyObject *workers, const cube_round *round, bytes_list *outputs)
{
    static const char *const kinds[] = {
        [CUBE_ROUND_SAMPLE] = "sample", [CUBE_ROUND_LOAD] = "load", [CUBE_ROUND_SHARES] = "shares"};
    PyObject *columns = PyList_New(0);
    for (size_t i = 0; columns && i < round->hash_column_count; i++)
        columns = list_with(columns, PyUnicode_FromString(round->hash_columns[i]));
    PyObject *shares = columns ? PyList_New(0) : NULL;
    for (size_t i = 0; shares && i < round->share_count; i++)
        shares = list_with(shares, to_bytes(round->shares[i]));
    PyObject *given = shares ? PyObject_CallFunction(workers, "sy#OOOn", kinds[round->kind], round->plan.data,
                                                     (Py_ssize_t)round->plan.size, columns,
                                                     round->is_one_task ? Py_True : Py_False, shares,
                                                     (Py_ssize_t)round->bucket_count)
                             : NULL;
    Py_XDECREF(columns);
    Py_XDECREF(shares);
    bool is_read = bytes_list_read(given, outputs);
    Py_XDECREF(given);
    return is_read;
}

/* Records the exception, which stays set, as the job's error. Ctrl-C discards a job. */
static void fail_job(cube_job *job)
{
    cube_error failure = {PyErr_ExceptionMatches(PyExc_Exception) ? CUBE_ERROR_SOURCE : CUBE_CANCELLED,
                          "a task failed"};
    exception_to_text(PyObject_Str, failure.message, sizeof failure.message);
    foreign_call call = foreign_call_begin();
    cube_job_fail(job, &failure);
    foreign_call_end(call);
}

bool job_run_round(PyObject *module, cube_job *job, PyObject *workers)
{
    cube_round round = cube_job_round(job);
    if (round.kind == CUBE_ROUND_NONE)
        return true;
    bytes_list outputs;
    cube_error error;
    bool is_attached = run_round(workers, &round, &outputs) &&
                       (cube_job_attach(job, outputs.items, outputs.count, &error) == CUBE_OK ||
                        raise_error(module, &error));
    bytes_list_free(&outputs);
    if (!is_attached)
        fail_job(job);
    return is_attached;
}

static PyObject *step_to_result(PyObject *module, cube_cluster_query *query, PyObject *workers)
{
    for (;;) {
        cube_round round;
        cube_result *result;
        cube_error error;
        PyThreadState *thread = PyEval_SaveThread();
        cube_status status = cube_cluster_query_step(query, &round, &result, &error);
        PyEval_RestoreThread(thread);
        if (status != CUBE_OK || result)
            return result_wrap(module, status, result, &error);
        bytes_list outputs;
        bool is_attached =
            run_round(workers, &round, &outputs) &&
            (cube_cluster_query_attach(query, outputs.items, outputs.count, &error) == CUBE_OK ||
             raise_error(module, &error));
        bytes_list_free(&outputs);
        if (!is_attached)
            return NULL;
    }
}

static PyObject *ask_workers(PyObject *module, PyObject *capsule, const char *sql,
                             const cube_query_options *options, size_t tasks, PyObject *workers)
{
    store_handle *handle = store_enter(module, capsule);
    if (!handle)
        return NULL;
    cube_cluster_query *query;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_cluster_query_create(handle->store, sql, options, tasks, &query, &error);
    PyEval_RestoreThread(thread);
    PyObject *result =
        status == CUBE_OK ? step_to_result(module, query, workers) : raise_error(module, &error);
    cube_cluster_query_free(query);
    store_leave(handle);
    return result;
}

PyObject *native_query_cluster(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    PyObject *parameters;
    PyObject *workers;
    const char *sql;
    int rows_only;
    Py_ssize_t tasks;
    if (!PyArg_ParseTuple(arguments, "OsO!pnO", &capsule, &sql, &PyTuple_Type, &parameters, &rows_only,
                          &tasks, &workers))
        return NULL;
    cube_query_options options = CUBE_QUERY_OPTIONS_INIT;
    options.rows_only = rows_only;
    options.zone_offset = zone_offset_in_python;
    options.parameter_count = PyTuple_Size(parameters);
    cube_value *values = PyMem_Calloc(options.parameter_count, sizeof *values);
    if (!values)
        return PyErr_NoMemory();
    options.parameters = values;
    PyObject *result = values_from_tuple(module, parameters, values)
                           ? ask_workers(module, capsule, sql, &options, tasks, workers)
                           : NULL;
    PyMem_Free(values);
    return result;
}
