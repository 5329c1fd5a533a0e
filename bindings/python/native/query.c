/* Running a query, with Python's values as its parameters and Python's time zones. */
#include "interrupt.h"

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
    COMMON_ARGUMENT_COUNT,
    ARGUMENT_USER = COMMON_ARGUMENT_COUNT, /* this and the scope may be left out, and so may the tables */
    ARGUMENT_SCOPE,
    STORE_ARGUMENT_COUNT,
    ARGUMENT_TABLES = STORE_ARGUMENT_COUNT,
    ARGUMENT_RESOURCES = COMMON_ARGUMENT_COUNT,
    TABLES_ARGUMENT_COUNT
};

typedef struct request {
    const char *sql;
    store_call call; /* in place of the query; or NULL */
    void *context;
    cube_query_options options;
    PyObject *parameters; /* a tuple, which no other thread can change while the engine reads its text */
    PyObject *names;      /* a list of the request's own, if the parameters have names */
    cube_value *allocated_values;
    cube_scope *scope;
    volatile bool cancelled;
    bool is_long;
    bool watching; /* for Ctrl-C */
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

bool values_from_tuple(PyObject *module, PyObject *tuple, cube_value *values)
{
    for (Py_ssize_t i = 0, count = PyTuple_Size(tuple); i < count; i++)
        if (!encode_parameter(PyModule_GetState(module), PyTuple_GetItem(tuple, i), &values[i]))
            return false;
    return true;
}

/* Notes the names, and gives the values in their order. */
static PyObject *take_named(PyObject *mapping, request *request)
{
    PyObject *copy = PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, mapping, NULL);
    request->names = copy ? PyDict_Keys(copy) : NULL;
    PyObject *values = request->names ? PyDict_Values(copy) : NULL;
    Py_XDECREF(copy);
    if (!values)
        return NULL;
    const char **names = PyMem_Calloc(PyList_Size(values) + 1, sizeof *names);
    request->options.parameter_names = names;
    bool is_read = names || PyErr_NoMemory();
    for (Py_ssize_t i = 0; is_read && i < PyList_Size(values); i++)
        is_read = PyArg_Parse(PyList_GetItem(request->names, i), "s;the name of a parameter must be a str",
                              &names[i]);
    PyObject *tuple = is_read ? PyList_AsTuple(values) : NULL;
    Py_DECREF(values);
    return tuple;
}

static PyObject *take_values(const native_hooks *hooks, PyObject *given, request *request)
{
    int is_named =
        PyList_Check(given) || PyTuple_Check(given) ? 0 : PyObject_IsInstance(given, hooks->mapping);
    if (is_named)
        return is_named > 0 ? take_named(given, request) : NULL;
    if (PySequence_Check(given) && !PyUnicode_Check(given) && !PyBytes_Check(given))
        return PySequence_Tuple(given);
    return PyErr_Format(PyExc_TypeError, "params must be a list or tuple, with one value for each ? in the "
                                         "SQL, or a dict with one for each :name");
}

static bool read_parameters(PyObject *module, PyObject *given, request *request)
{
    request->parameters = take_values(PyModule_GetState(module), given, request);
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
    return values_from_tuple(module, request->parameters, values);
}

static bool read_scope_entry(PyObject *module, PyObject *pair, cube_scope *entry)
{
    PyObject *tuple;
    if (!PyArg_ParseTuple(pair, "sO!", &entry->column, &PyTuple_Type, &tuple))
        return false;
    entry->value_count = PyTuple_Size(tuple);
    cube_value *values = PyMem_Calloc(entry->value_count, sizeof *values);
    entry->values = values;
    return values ? values_from_tuple(module, tuple, values) : PyErr_NoMemory() != NULL;
}

/* The scope is a tuple of (column, tuple of values). */
static bool read_viewer(PyObject *module, PyObject *user, PyObject *scope, request *request)
{
    Py_ssize_t count = PyTuple_Size(scope);
    if (count < 0 || !PyArg_Parse(user, "z", &request->options.user))
        return false;
    request->options.scope = request->scope = PyMem_Calloc(count, sizeof *request->scope);
    if (!request->scope)
        return PyErr_NoMemory() != NULL;
    request->options.scope_count = count;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_scope_entry(module, PyTuple_GetItem(scope, i), &request->scope[i]))
            return false;
    return true;
}

static void cancel_request(void *target)
{
    ((request *)target)->cancelled = true;
}

/* Watching takes two system calls, which would add a fifth to the time of a small query. */
static void watch_long_query(void *context)
{
    request *request = context;
    if (request->is_long)
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    request->is_long = true;
    request->watching = interrupt_watch(cancel_request, request);
    PyGILState_Release(state);
}

/* The engine calls this from any of its threads, without the GIL. */
bool zone_offset_in_python(void *context, const char *zone, int64_t seconds, int32_t *offset)
{
    if (context)
        watch_long_query(context); /* or a KeyboardInterrupt would be taken for an unknown zone */
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *values = PyImport_ImportModule("libcube._values");
    PyObject *found =
        values ? PyObject_CallMethod(values, "zone_offset", "sL", zone, (long long)seconds) : NULL;
    bool known = found && PyArg_Parse(found, "i", offset);
    Py_XDECREF(values);
    Py_XDECREF(found);
    PyErr_Clear();
    PyGILState_Release(state);
    return known;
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
    request->parameters = request->names = NULL;
    request->allocated_values = NULL;
    request->scope = NULL;
    request->cancelled = request->is_long = request->watching = false;
    request->options.on_long_query = watch_long_query;
    request->options.context = request;
    request->options.cancelled = &request->cancelled;
    request->options.zone_offset = zone_offset_in_python;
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
    if (request->options.tables)
        tables_free(request->options.tables);
    Py_XDECREF(request->parameters);
    Py_XDECREF(request->names);
    PyMem_Free((void *)request->options.parameter_names);
    PyMem_Free(request->allocated_values);
    for (size_t i = 0; i < request->options.scope_count; i++)
        PyMem_Free((void *)request->scope[i].values);
    PyMem_Free(request->scope);
}

static PyObject *ask_store(PyObject *module, PyObject *const *arguments, const request *request)
{
    engine_call call;
    if (!engine_call_begin(module, arguments[ARGUMENT_TARGET], &call))
        return NULL;
    cube_result *result = NULL;
    cube_status status =
        request->call ? request->call(call.store, request->sql, &request->options, request->context, &result,
                                      &call.error)
                      : cube_store_query(call.store, request->sql, &request->options, &result, &call.error);
    if (!engine_call_end(module, &call, status))
        return NULL;
    return result ? result_capsule(result) : Py_NewRef(Py_None);
}

static PyObject *ask_tables(PyObject *module, PyObject *const *arguments, const request *request)
{
    cube_options resources = CUBE_OPTIONS_INIT;
    if (!read_resources(arguments[ARGUMENT_RESOURCES], &resources))
        return NULL;
    cube_tables *tables = tables_from_list(module, arguments[ARGUMENT_TARGET]);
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

static PyObject *answer(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                        PyObject *(*ask)(PyObject *, PyObject *const *, const request *), store_call call,
                        void *context)
{
    request request;
    request.call = call;
    request.context = context;
    PyObject *result = NULL;
    if (request_read(module, arguments, &request) &&
        (count <= ARGUMENT_SCOPE ||
         read_viewer(module, arguments[ARGUMENT_USER], arguments[ARGUMENT_SCOPE], &request)) &&
        (count <= ARGUMENT_TABLES ||
         (request.options.tables = tables_from_list(module, arguments[ARGUMENT_TABLES])))) {
        if (ask == ask_tables || request.options.tables) /* whose streams may run Python code */
            watch_long_query(&request);
        result = ask(module, arguments, &request);
        if (request.watching && interrupt_finish())
            Py_CLEAR(result);
    }
    request_free(&request);
    return result;
}

PyObject *native_query_store(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return count == STORE_ARGUMENT_COUNT || count == ARGUMENT_TABLES + 1 ||
                   expect_arguments(count, COMMON_ARGUMENT_COUNT)
               ? answer(module, arguments, count, ask_store, NULL, NULL)
               : NULL;
}

PyObject *call_as_query(PyObject *module, PyObject *const *arguments, Py_ssize_t count, store_call call,
                        void *context)
{
    return expect_arguments(count, STORE_ARGUMENT_COUNT)
               ? answer(module, arguments, count, ask_store, call, context)
               : NULL;
}

PyObject *native_query_tables(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    return expect_arguments(count, TABLES_ARGUMENT_COUNT)
               ? answer(module, arguments, count, ask_tables, NULL, NULL)
               : NULL;
}
