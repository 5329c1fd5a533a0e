/* Running a query, with Python's values as its parameters. */
#include "native.h"

enum {
    INLINE_PARAMETERS = 16
};

/* The arguments that both kinds of query start with. */
enum {
    ARGUMENT_TARGET,
    ARGUMENT_SQL,
    ARGUMENT_PARAMETERS,
    ARGUMENT_TIMEOUT,
    ARGUMENT_ROWS_ONLY,
    ARGUMENT_EXPLAIN,
    STORE_ARGUMENT_COUNT,
    ARGUMENT_THREADS = STORE_ARGUMENT_COUNT,
    ARGUMENT_MEMORY_LIMIT,
    TABLES_ARGUMENT_COUNT
};

typedef struct request {
    const char *sql;
    cube_query_options options;
    PyObject *parameters; /* a tuple, which no other thread can change while the engine reads its text */
    cube_value *allocated_values;
    cube_value inline_values[INLINE_PARAMETERS];
} request;

static bool encode_in_python(const native_hooks *hooks, PyObject *object, cube_value *value)
{
    PyObject *fields = PyObject_CallFunctionObjArgs(hooks->encode_parameter, object, NULL);
    if (!fields)
        return false;
    int type;
    long long integer;
    long long carry;
    bool parsed = PyArg_ParseTuple(fields, "iiLLd", &type, &value->scale, &integer, &carry, &value->real);
    Py_DECREF(fields);
    if (!parsed)
        return false;
    value->type = (cube_type)type;
    value->integer = integer;
    value->carry = carry;
    return true;
}

static bool encode_parameter(const native_hooks *hooks, PyObject *object, cube_value *value)
{
    *value = (cube_value){0};
    if (PyUnicode_Check(object)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(object, &length);
        *value = (cube_value){.type = CUBE_TEXT, .text = text, .length = length};
        return text != NULL;
    }
    if (PyLong_Check(object)) {
        int overflow;
        value->type = PyBool_Check(object) ? CUBE_BOOL : CUBE_INT;
        value->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
        return !overflow || encode_in_python(hooks, object, value);
    }
    if (PyFloat_Check(object)) {
        *value = (cube_value){.type = CUBE_FLOAT, .real = PyFloat_AsDouble(object)};
        return true;
    }
    return object == Py_None || encode_in_python(hooks, object, value);
}

static bool read_parameters(PyObject *module, PyObject *sequence, request *request)
{
    if (!PySequence_Check(sequence) || PyUnicode_Check(sequence) || PyBytes_Check(sequence)) {
        PyErr_SetString(PyExc_TypeError,
                        "params must be a list or tuple, with one value for each ? in the SQL");
        return false;
    }
    request->parameters = PySequence_Tuple(sequence);
    if (!request->parameters)
        return false;
    Py_ssize_t count = PyTuple_Size(request->parameters);
    cube_value *values = request->inline_values;
    if (count > INLINE_PARAMETERS)
        values = request->allocated_values = PyMem_Calloc(count, sizeof *values);
    if (!values) {
        PyErr_NoMemory();
        return false;
    }
    request->options.parameters = values;
    request->options.parameter_count = count;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!encode_parameter(PyModule_GetState(module), PyTuple_GetItem(request->parameters, i), &values[i]))
            return false;
    return true;
}

static bool read_sql(PyObject *module, PyObject *text, request *request)
{
    if (!PyUnicode_Check(text)) {
        PyErr_Format(PyExc_TypeError, "the SQL must be a str, not %R", Py_TYPE(text));
        return false;
    }
    Py_ssize_t length;
    request->sql = PyUnicode_AsUTF8AndSize(text, &length);
    if (!request->sql)
        return false;
    if (!memchr(request->sql, '\0', length))
        return true;
    raise_status(module, CUBE_ERROR_QUERY, "the SQL holds a NUL character; pass such text as a parameter");
    return false;
}

static bool read_timeout(PyObject *module, PyObject *seconds, request *request)
{
    request->options.timeout = PyFloat_AsDouble(seconds);
    if (request->options.timeout > 0)
        return true;
    if (!PyErr_Occurred())
        raise_status(module, CUBE_ERROR_USAGE, "timeout must be a positive number of seconds, or None");
    return false;
}

static bool read_flag(PyObject *object, bool *flag)
{
    int truth = PyObject_IsTrue(object);
    *flag = truth > 0;
    return truth >= 0;
}

/* The request needs request_free whether this succeeds or not. */
static bool request_read(PyObject *module, PyObject *const *arguments, request *request)
{
    request->options = (cube_query_options)CUBE_QUERY_OPTIONS_INIT;
    request->parameters = NULL;
    request->allocated_values = NULL;
    PyObject *timeout = arguments[ARGUMENT_TIMEOUT];
    PyObject *parameters = arguments[ARGUMENT_PARAMETERS];
    return read_sql(module, arguments[ARGUMENT_SQL], request) &&
           read_flag(arguments[ARGUMENT_ROWS_ONLY], &request->options.rows_only) &&
           read_flag(arguments[ARGUMENT_EXPLAIN], &request->options.explain) &&
           (timeout == Py_None || read_timeout(module, timeout, request)) &&
           (parameters == Py_None || read_parameters(module, parameters, request));
}

static void request_free(request *request)
{
    Py_XDECREF(request->parameters);
    PyMem_Free(request->allocated_values);
}

static PyObject *ask_store(PyObject *module, PyObject *const *arguments, const request *request)
{
    store_handle *handle = store_enter(module, arguments[ARGUMENT_TARGET]);
    if (!handle)
        return NULL;
    cube_result *result;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_store_query(handle->store, request->sql, &request->options, &result, &error);
    PyEval_RestoreThread(thread);
    store_leave(handle);
    return result_wrap(module, status, result, &error);
}

static PyObject *ask_tables(PyObject *module, PyObject *const *arguments, const request *request)
{
    cube_options resources = CUBE_OPTIONS_INIT;
    resources.threads = (uint32_t)PyLong_AsUnsignedLong(arguments[ARGUMENT_THREADS]);
    resources.memory_limit = PyLong_AsUnsignedLongLong(arguments[ARGUMENT_MEMORY_LIMIT]);
    cube_tables *tables = PyErr_Occurred() ? NULL : tables_from_list(module, arguments[ARGUMENT_TARGET]);
    if (!tables)
        return NULL;
    cube_result *result;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status =
        cube_tables_query(tables, request->sql, &resources, &request->options, &result, &error);
    cube_tables_free(tables);
    PyEval_RestoreThread(thread);
    return result_wrap(module, status, result, &error);
}

static PyObject *answer(PyObject *module, PyObject *const *arguments,
                        PyObject *(*ask)(PyObject *, PyObject *const *, const request *))
{
    request request;
    PyObject *result = request_read(module, arguments, &request) ? ask(module, arguments, &request) : NULL;
    request_free(&request);
    return result;
}

PyObject *native_query_store(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return expect_arguments(count, STORE_ARGUMENT_COUNT) ? answer(module, arguments, ask_store) : NULL;
}

PyObject *native_query_tables(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return expect_arguments(count, TABLES_ARGUMENT_COUNT) ? answer(module, arguments, ask_tables) : NULL;
}
