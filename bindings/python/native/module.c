/* The module itself: its functions, its hooks and its errors. */
#include "native.h"

#include "../../../cli/cli.h"

#define FAST_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))

PyObject *raise_status(PyObject *module, cube_status status, const char *message)
{
    const native_hooks *hooks = PyModule_GetState(module);
    /* As bytes, because a message may quote text that is not UTF-8. */
    PyObject *exception = PyObject_CallFunction(hooks->make_error, "iy", (int)status, message);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

PyObject *raise_error(PyObject *module, const cube_error *error)
{
    return raise_status(module, error->status, error->message);
}

void exception_to_text(PyObject *(*spell)(PyObject *), char *text, size_t size)
{
    foreign_call raised;
    PyErr_Fetch(&raised.type, &raised.exception, &raised.traceback);
    PyErr_NormalizeException(&raised.type, &raised.exception, &raised.traceback);
    PyObject *words = spell(raised.exception);
    Py_ssize_t whole = 0;
    const char *bytes = words ? PyUnicode_AsUTF8AndSize(words, &whole) : NULL;
    size_t length = (size_t)whole < size ? (size_t)whole : size - 1;
    while (bytes && length && (bytes[length] & 0xC0) == 0x80) /* no character is cut in two */
        length--;
    if (bytes && length)
        (void)snprintf(text, size, "%.*s", (int)length, bytes);
    Py_XDECREF(words);
    PyErr_Restore(raised.type, raised.exception, raised.traceback);
}

PyObject *list_with(PyObject *list, PyObject *item)
{
    if (!item || PyList_Append(list, item) < 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

bool expect_arguments(Py_ssize_t count, Py_ssize_t expected)
{
    if (count != expected)
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, not %zd", expected, count);
    return count == expected;
}

int read_resources(PyObject *tuple, void *options)
{
    cube_options *own = options;
    unsigned long long memory_limit;
    const char *directory;
    if (!PyArg_ParseTuple(tuple, "IKy", &own->threads, &memory_limit, &directory))
        return 0;
    own->memory_limit = memory_limit;
    own->spill_directory = *directory ? directory : NULL;
    return 1;
}

static PyObject *native_library(PyObject *module, PyObject *nothing)
{
    (void)module;
    (void)nothing;
    return Py_BuildValue("ss", cube_library_version(), cube_library_kernels());
}

int cube_python_command(int count, char **words)
{
    return cube_cli_main(count, words, parquet_read);
}

static PyMethodDef functions[] = {
    {"library", native_library, METH_NOARGS, NULL},
    {"open", native_open, METH_VARARGS, NULL},
    {"close", native_close, METH_O, NULL},
    {"upkeep", native_upkeep, METH_VARARGS, NULL},
    {"perform", native_perform, METH_VARARGS, NULL},
    {"create_cube", native_create_cube, METH_VARARGS, NULL},
    {"listing", native_listing, METH_VARARGS, NULL},
    {"describe", native_describe, METH_VARARGS, NULL},
    {"list_history", native_list_history, METH_VARARGS, NULL},
    {"control_history", native_control_history, METH_VARARGS, NULL},
    {"run_job", native_run_job, METH_VARARGS, NULL},
    {"read_model", native_read_model, METH_VARARGS, NULL},
    {"discard_job", native_discard_job, METH_VARARGS, NULL},
    {"query_store", FAST_FUNCTION(native_query_store), METH_FASTCALL, NULL},
    {"query_tables", FAST_FUNCTION(native_query_tables), METH_FASTCALL, NULL},
    {"saved", FAST_FUNCTION(native_saved), METH_FASTCALL, NULL},
    {"claim_message", native_claim_message, METH_VARARGS, NULL},
    {"settle_message", native_settle_message, METH_VARARGS, NULL},
    {"format_message", native_format_message, METH_VARARGS, NULL},
    {"post_message", native_post_message, METH_VARARGS, NULL},
    {"query_cluster", native_query_cluster, METH_VARARGS, NULL},
    {"run_task", native_run_task, METH_VARARGS, NULL},
    {"infer", native_infer, METH_VARARGS, NULL},
    {"workflow", native_workflow, METH_VARARGS, NULL},
    {"plan_build", native_plan_build, METH_VARARGS, NULL},
    {"advise", native_advise, METH_VARARGS, NULL},
    {"columns", native_columns, METH_O, NULL},
    {"row_count", native_row_count, METH_O, NULL},
    {"plan", native_plan, METH_O, NULL},
    {"export", native_export, METH_O, NULL},
    {"stream_batches", native_stream_batches, METH_VARARGS, NULL},
    {"rows", FAST_FUNCTION(native_rows), METH_FASTCALL, NULL},
    {"cell_text", native_cell_text, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "libcube._native",
    .m_size = sizeof(native_hooks),
    .m_methods = functions,
};

PyObject *cube_python_load(PyObject *hooks)
{
    native_hooks state;
    if (!PyArg_ParseTuple(hooks, "OOOOOO", &state.make_error, &state.encode_parameter, &state.decimal,
                          &state.date_from_ordinal, &state.datetime, &state.mapping))
        return NULL;
    if (!store_watch_forks())
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (!module)
        return NULL;
    /* The state borrows from the tuple, so the module keeps that alive. */
    *(native_hooks *)PyModule_GetState(module) = state;
    if (PyModule_AddObjectRef(module, "hooks", hooks) < 0)
        Py_CLEAR(module);
    return module;
}
