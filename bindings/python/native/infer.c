/* Drafting a model. */
#include "native.h"

#include "interrupt.h"

bool texts_from_tuple(PyObject *tuple, const char *const **list)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = PyMem_Calloc(count + 1, sizeof *texts);
    *list = texts;
    if (!texts)
        return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &texts[i]))
            return false;
    return true;
}

/* The document and the notes. These are bytes, because one may quote text that is not UTF-8. */
static PyObject *inference_to_tuple(const cube_inference *inference)
{
    PyObject *notes = PyList_New(0);
    for (size_t i = 0; notes && cube_inference_note(inference, i); i++)
        notes = list_with(notes, PyBytes_FromString(cube_inference_note(inference, i)));
    return notes ? Py_BuildValue("sN", cube_inference_json(inference), notes) : NULL;
}

static PyObject *infer(PyObject *module, PyObject *list, const cube_options *resources,
                       cube_infer_options options)
{
    cube_tables *tables = tables_from_list(module, list);
    if (!tables)
        return NULL;
    bool cancelled = false;
    options.cancelled = &cancelled;
    options.read_parquet = parquet_read;
    bool watching = interrupt_watch(interrupt_set_flag, &cancelled);
    cube_inference *inference;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_model_infer(tables, resources, &options, &inference, &error);
    cube_tables_free(tables);
    PyEval_RestoreThread(thread);
    PyObject *outcome = NULL;
    if (!watching || !interrupt_finish())
        outcome = status == CUBE_OK ? inference_to_tuple(inference) : raise_error(module, &error);
    cube_inference_free(inference);
    return outcome;
}

PyObject *native_infer(PyObject *module, PyObject *arguments)
{
    cube_options resources = CUBE_OPTIONS_INIT;
    cube_infer_options options = CUBE_INFER_OPTIONS_INIT;
    PyObject *tables;
    PyObject *paths;
    PyObject *joins;
    PyObject *columns;
    if (!PyArg_ParseTuple(arguments, "OO!O!O!yzzzO&", &tables, &PyTuple_Type, &paths, &PyTuple_Type, &joins,
                          &PyTuple_Type, &columns, &options.csv, &options.name, &options.fact, &options.date,
                          read_resources, &resources))
        return NULL;
    bool ready = texts_from_tuple(paths, &options.paths) && texts_from_tuple(joins, &options.joins) &&
                 texts_from_tuple(columns, &options.columns);
    PyObject *outcome = ready ? infer(module, tables, &resources, options) : NULL;
    PyMem_Free((void *)options.paths);
    PyMem_Free((void *)options.joins);
    PyMem_Free((void *)options.columns);
    return outcome;
}
