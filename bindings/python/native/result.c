/* Results as capsules, and what is asked of one besides its rows. */
#include "native.h"

static const char RESULT_CAPSULE[] = "libcube.result";

static void destroy_result(PyObject *capsule)
{
    cube_result_free(PyCapsule_GetPointer(capsule, RESULT_CAPSULE));
}

PyObject *result_capsule(cube_result *result)
{
    PyObject *capsule = PyCapsule_New(result, RESULT_CAPSULE, destroy_result);
    if (!capsule)
        cube_result_free(result);
    return capsule;
}

PyObject *result_wrap(PyObject *module, cube_status status, cube_result *result, const cube_error *error)
{
    return status == CUBE_OK ? result_capsule(result) : raise_error(module, error);
}

const cube_result *result_unwrap(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, RESULT_CAPSULE);
}

PyObject *native_columns(PyObject *module, PyObject *capsule)
{
    (void)module;
    const cube_result *result = result_unwrap(capsule);
    if (!result)
        return NULL;
    Py_ssize_t count = cube_result_column_count(result);
    PyObject *columns = PyList_New(count);
    for (Py_ssize_t i = 0; columns && i < count; i++) {
        const char *type = cube_type_name(cube_result_column_type(result, i));
        PyObject *column = Py_BuildValue("ss", cube_result_column_name(result, i), type);
        if (column)
            PyList_SetItem(columns, i, column);
        else
            Py_CLEAR(columns);
    }
    return columns;
}

PyObject *native_row_count(PyObject *module, PyObject *capsule)
{
    (void)module;
    const cube_result *result = result_unwrap(capsule);
    return result ? PyLong_FromSize_t(cube_result_row_count(result)) : NULL;
}

PyObject *native_plan(PyObject *module, PyObject *capsule)
{
    (void)module;
    const cube_result *result = result_unwrap(capsule);
    if (!result)
        return NULL;
    cube_plan plan = cube_result_plan(result);
    return Py_BuildValue("KKK", (unsigned long long)plan.rows_read, (unsigned long long)plan.cells_read,
                         (unsigned long long)plan.segments_read);
}

/* A consumer that took the stream has marked it released. */
static void destroy_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

PyObject *stream_capsule_create(struct ArrowArrayStream **stream)
{
    *stream = PyMem_Calloc(1, sizeof **stream);
    PyObject *capsule = *stream ? PyCapsule_New(*stream, STREAM_CAPSULE, destroy_stream) : NULL;
    if (capsule)
        return capsule;
    PyMem_Free(*stream);
    return PyErr_NoMemory();
}

PyObject *native_export(PyObject *module, PyObject *capsule)
{
    const cube_result *result = result_unwrap(capsule);
    if (!result)
        return NULL;
    struct ArrowArrayStream *stream;
    PyObject *exported = stream_capsule_create(&stream);
    if (!exported)
        return NULL;
    cube_error error;
    if (cube_result_export(result, stream, &error) == CUBE_OK)
        return exported;
    Py_DECREF(exported);
    return raise_error(module, &error);
}

PyObject *native_cell_text(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *capsule;
    Py_ssize_t row;
    Py_ssize_t column;
    const cube_result *result =
        PyArg_ParseTuple(arguments, "Onn", &capsule, &row, &column) ? result_unwrap(capsule) : NULL;
    if (!result)
        return NULL;
    cube_value value = cube_result_value(result, row, column);
    return value.type == CUBE_NULL ? Py_NewRef(Py_None) : value_to_text(&value);
}
