/* Python's tables as a cube_tables. */
#include "native.h"

static bool add_table(PyObject *module, cube_tables *tables, PyObject *pair)
{
    const char *name;
    PyObject *table;
    if (!PyArg_ParseTuple(pair, "sO", &name, &table))
        return false;
    cube_error error;
    cube_status status;
    if (PyCapsule_CheckExact(table)) {
        struct ArrowArrayStream *stream = PyCapsule_GetPointer(table, STREAM_CAPSULE);
        if (!stream)
            return false;
        PyThreadState *thread = PyEval_SaveThread();
        status = cube_tables_add_stream(tables, name, stream, &error);
        PyEval_RestoreThread(thread);
    } else {
        const char *source;
        if (!PyArg_Parse(table, "y", &source))
            return false;
        status = cube_tables_add_source(tables, name, source, &error);
    }
    if (status != CUBE_OK)
        raise_error(module, &error);
    return status == CUBE_OK;
}

foreign_call foreign_call_begin(void)
{
    foreign_call call;
    PyErr_Fetch(&call.type, &call.exception, &call.traceback);
    call.thread = PyEval_SaveThread();
    return call;
}

void foreign_call_end(foreign_call call)
{
    PyEval_RestoreThread(call.thread);
    PyErr_Restore(call.type, call.exception, call.traceback);
}

void tables_free(cube_tables *tables)
{
    foreign_call call = foreign_call_begin();
    cube_tables_free(tables);
    foreign_call_end(call);
}

cube_tables *tables_from_list(PyObject *module, PyObject *list)
{
    Py_ssize_t count = PyList_Size(list);
    if (count < 0)
        return NULL;
    cube_tables *tables;
    cube_error error;
    if (cube_tables_create(&tables, &error) != CUBE_OK) {
        raise_error(module, &error);
        return NULL;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!add_table(module, tables, PyList_GetItem(list, i))) {
            tables_free(tables);
            return NULL;
        }
    }
    return tables;
}
