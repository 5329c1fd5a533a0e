/* An Arrow stream over a Python iterator of batches. A batch is a tuple of columns, and a column is a tuple
 * of its length and its Arrow buffers as bytes. The bytes are copied, so that an array is released without
 * the GIL. */
#include "native.h"

#include <errno.h>

enum {
    MOST_BUFFERS = 3
};

typedef struct batch_stream {
    PyObject *fields; /* a tuple of (name, Arrow format) */
    PyObject *batches;
    char failure[500];
} batch_stream;

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free((void *)schema->name);
    free((void *)schema->format);
    free(schema->children);
    free(schema->private_data);
    schema->release = NULL;
}

static bool start_schema(struct ArrowSchema *schema, const char *name, const char *format, size_t children)
{
    *schema = (struct ArrowSchema){.format = strdup(format),
                                   .name = strdup(name),
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .children = calloc(children + 1, sizeof(struct ArrowSchema *)),
                                   .release = release_schema,
                                   .private_data = calloc(children + 1, sizeof *schema)};
    return (schema->format && schema->name && schema->children && schema->private_data) || PyErr_NoMemory();
}

static bool fill_schema(PyObject *fields, struct ArrowSchema *schema)
{
    Py_ssize_t count = PyTuple_Size(fields);
    bool filled = start_schema(schema, "", "+s", count);
    for (Py_ssize_t i = 0; filled && i < count; i++) {
        const char *name;
        const char *format;
        schema->children[schema->n_children++] = (struct ArrowSchema *)schema->private_data + i;
        filled = PyArg_ParseTuple(PyTuple_GetItem(fields, i), "ss", &name, &format) &&
                 start_schema(schema->children[i], name, format, 0);
    }
    if (!filled)
        release_schema(schema);
    return filled;
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    for (int64_t i = 0; i < array->n_buffers; i++)
        free((void *)array->buffers[i]);
    free(array->buffers);
    free(array->children);
    free(array->private_data);
    array->release = NULL;
}

static bool start_array(struct ArrowArray *array, size_t children)
{
    *array = (struct ArrowArray){.buffers = calloc(MOST_BUFFERS, sizeof(void *)),
                                 .children = calloc(children + 1, sizeof(struct ArrowArray *)),
                                 .release = release_array,
                                 .private_data = calloc(children + 1, sizeof *array)};
    return (array->buffers && array->children && array->private_data) || PyErr_NoMemory();
}

static bool fill_column(PyObject *column, struct ArrowArray *array)
{
    const char *bytes[MOST_BUFFERS] = {0};
    Py_ssize_t sizes[MOST_BUFFERS];
    Py_ssize_t length;
    if (!PyArg_ParseTuple(column, "n|y#y#y#", &length, &bytes[0], &sizes[0], &bytes[1], &sizes[1], &bytes[2],
                          &sizes[2]) ||
        !start_array(array, 0))
        return false;
    array->length = length;
    array->null_count = -1;
    for (size_t i = 0; i < MOST_BUFFERS && bytes[i]; i++) {
        void *copy = malloc(sizes[i] + 1);
        if (!copy)
            return PyErr_NoMemory() != NULL;
        array->buffers[array->n_buffers++] = memcpy(copy, bytes[i], sizes[i]);
    }
    return true;
}

static bool fill_batch(PyObject *columns, struct ArrowArray *batch)
{
    Py_ssize_t count = PyTuple_Size(columns);
    if (count < 0)
        return false;
    bool filled = start_array(batch, count);
    batch->n_buffers = filled;
    for (Py_ssize_t i = 0; filled && i < count; i++) {
        batch->children[batch->n_children++] = (struct ArrowArray *)batch->private_data + i;
        filled = fill_column(PyTuple_GetItem(columns, i), batch->children[i]);
        batch->length = batch->children[i]->length;
    }
    if (!filled)
        release_array(batch);
    return filled;
}

/* Turns the exception, if there is one, into the stream's error. */
static int leave_python(batch_stream *own, PyGILState_STATE lock)
{
    int code = PyErr_Occurred() ? EIO : 0;
    if (code)
        exception_to_text(PyObject_Repr, own->failure, sizeof own->failure);
    PyErr_Clear();
    PyGILState_Release(lock);
    return code;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    batch_stream *own = stream->private_data;
    PyGILState_STATE lock = PyGILState_Ensure();
    fill_schema(own->fields, schema);
    return leave_python(own, lock);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    batch_stream *own = stream->private_data;
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *columns = PyIter_Next(own->batches);
    batch->release = NULL;
    if (columns)
        fill_batch(columns, batch);
    Py_XDECREF(columns);
    return leave_python(own, lock);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((const batch_stream *)stream->private_data)->failure;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    batch_stream *own = stream->private_data;
    PyGILState_STATE lock = PyGILState_Ensure();
    Py_DECREF(own->fields);
    Py_DECREF(own->batches);
    PyGILState_Release(lock);
    free(own);
    stream->release = NULL;
}

PyObject *native_stream_batches(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *fields;
    PyObject *batches;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &fields, &batches))
        return NULL;
    if (!PyIter_Check(batches))
        return PyErr_Format(PyExc_TypeError, "the batches must be an iterator");
    struct ArrowArrayStream *stream;
    PyObject *capsule = stream_capsule_create(&stream);
    batch_stream *own = capsule ? malloc(sizeof *own) : NULL;
    if (!own) {
        Py_XDECREF(capsule);
        return PyErr_NoMemory();
    }
    *own = (batch_stream){
        .fields = Py_NewRef(fields), .batches = Py_NewRef(batches), .failure = "Python raised an exception"};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, own};
    return capsule;
}
