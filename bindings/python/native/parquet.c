/* Reading a source's Parquet files, which pyarrow does for the engine. */
#include "native.h"

cube_status parquet_read(void *context, const char *path, struct ArrowArrayStream *stream, cube_error *error)
{
    (void)context;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *reader = PyImport_ImportModule("libcube._parquet");
    PyObject *capsule = reader ? PyObject_CallMethod(reader, "stream", "y", path) : NULL;
    struct ArrowArrayStream *made = capsule ? PyCapsule_GetPointer(capsule, STREAM_CAPSULE) : NULL;
    if (made) {
        *stream = *made;
        made->release = NULL;
    } else {
        exception_to_text(PyObject_Str, error->message, sizeof error->message);
        PyErr_Clear();
    }
    Py_XDECREF(capsule);
    Py_XDECREF(reader);
    PyGILState_Release(state);
    return made ? CUBE_OK : CUBE_ERROR_SOURCE;
}
