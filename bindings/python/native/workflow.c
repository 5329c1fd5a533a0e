/* Workflows, with a Python object as their host. libcube/_workflow.py has its methods. */
#include "interrupt.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct python_host {
    PyObject *module;
    PyObject *object;
    volatile bool cancelled;
    foreign_call raised; /* the first exception that left a method; it stops the call */
} python_host;

typedef struct workflow_request {
    const char *action;
    const char *name; /* these three may be NULL */
    const char *json;
    const char *directory;
    int exist_ok;
    long long now;
    long long run_id; /* the one to list, or 0 for all */
} workflow_request;

static void keep_exception(python_host *host)
{
    host->cancelled = true;
    if (!host->raised.type)
        PyErr_Fetch(&host->raised.type, &host->raised.exception, &host->raised.traceback);
    PyErr_Clear();
}

/* The format makes a tuple. Gives NULL, and leaves no exception set, if the method raised one. */
static PyObject *call_method(python_host *host, const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *method = arguments ? PyObject_GetAttrString(host->object, name) : NULL;
    PyObject *answer = method ? PyObject_CallObject(method, arguments) : NULL;
    if (!answer)
        keep_exception(host);
    Py_XDECREF(arguments);
    Py_XDECREF(method);
    return answer;
}

static bool find_offset(void *context, const char *zone, int64_t seconds, int32_t *offset)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answer = call_method(context, "zone_offset", "(sL)", zone, (long long)seconds);
    bool is_known = answer && PyLong_Check(answer);
    *offset = is_known ? (int32_t)PyLong_AsLong(answer) : 0;
    Py_XDECREF(answer);
    PyGILState_Release(state);
    return is_known;
}

/* Takes the exception that is set, and gives its message as bytes, or NULL. */
static PyObject *word_exception(python_host *host)
{
    foreign_call raised;
    PyErr_Fetch(&raised.type, &raised.exception, &raised.traceback);
    PyErr_NormalizeException(&raised.type, &raised.exception, &raised.traceback);
    Py_XDECREF(raised.type);
    Py_XDECREF(raised.traceback);
    return call_method(host, "word", "(N)", raised.exception);
}

/* The method answers with a list of tables, or with the bytes of a failure. */
static bool hand_tables(void *context, const cube_task_call *call, cube_tables *tables, cube_error *error)
{
    python_host *host = context;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answer = call_method(host, "call", "(OssssLLL)", tables ? Py_True : Py_False, call->name,
                                   call->argument, call->variables, call->workflow, (long long)call->run_id,
                                   (long long)call->task, (long long)call->due);
    if (answer && PyList_Check(answer) && !tables_add_list(host->module, tables, answer)) {
        Py_DECREF(answer);
        answer = word_exception(host);
    }
    bool succeeded = answer && PyList_Check(answer);
    if (!succeeded)
        (void)snprintf(error->message, sizeof error->message, "%s",
                       answer && PyBytes_Check(answer) ? PyBytes_AsString(answer) : "the run was cancelled");
    Py_XDECREF(answer);
    PyGILState_Release(state);
    return succeeded;
}

static bool call_back(void *context, const cube_task_call *call, cube_error *error)
{
    return hand_tables(context, call, NULL, error);
}

static void tell_end(void *context, const char *workflow, int64_t run_id, const char *failure)
{
    (void)failure;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_XDECREF(call_method(context, "tell_end", "(sL)", workflow, (long long)run_id));
    PyGILState_Release(state);
}

static bool tell_step(void *context, const cube_progress *progress)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answer =
        call_method(context, "tell_step", "(sKdO)", progress->step, (unsigned long long)progress->rows,
                    progress->fraction, progress->done ? Py_True : Py_False);
    bool goes_on = answer == Py_True;
    Py_XDECREF(answer);
    PyGILState_Release(state);
    return goes_on;
}

static void cancel(void *host)
{
    ((python_host *)host)->cancelled = true;
}

/* A listing gives a result, and any other action a number. */
static cube_status perform(cube_store *store, const workflow_request *request, const cube_workflow_host *host,
                           int64_t *number, cube_result **result, cube_error *error)
{
    const char *action = request->action;
    const char *name = request->name;
    if (strcmp(action, "tick") == 0)
        return cube_tick(store, request->now, host, number, error);
    if (strcmp(action, "create") == 0)
        return cube_workflow_create(store, request->json, request->directory, request->exist_ok, host, error);
    if (strcmp(action, "alter") == 0)
        return cube_workflow_alter(store, name, request->json, request->directory, host, error);
    if (strcmp(action, "run") == 0)
        return cube_workflow_run(store, name, request->json, request->now, host, number, error);
    if (strcmp(action, "resume") == 0)
        return cube_workflow_resume(store, name, request->now, host, number, error);
    if (strcmp(action, "signal") == 0)
        return cube_workflow_signal(store, name, error);
    if (strcmp(action, "enable") == 0)
        return cube_workflow_enable(store, name, error);
    if (strcmp(action, "disable") == 0)
        return cube_workflow_disable(store, name, error);
    if (strcmp(action, "drop") == 0)
        return cube_workflow_drop(store, name, error);
    if (strcmp(action, "runs") == 0)
        return request->run_id ? cube_store_list_run(store, name, request->run_id, result, error)
                               : cube_store_list_runs(store, name, result, error);
    if (strcmp(action, "workflow") == 0)
        return cube_store_list_workflow(store, name, request->now, host, result, error);
    return cube_store_list_workflows(store, request->now, host, result, error);
}

static PyObject *serve(cube_store *store, const workflow_request *request, python_host *python)
{
    cube_workflow_host host = CUBE_WORKFLOW_HOST_INIT;
    host.zone_offset = find_offset;
    host.callback = call_back;
    host.hand_tables = hand_tables;
    host.on_run_end = tell_end;
    host.progress = tell_step;
    host.cancelled = &python->cancelled;
    host.context = python;
    int64_t number = 0;
    cube_result *result = NULL;
    cube_error error;
    bool watching = interrupt_watch(cancel, python);
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = perform(store, request, &host, &number, &result, &error);
    PyEval_RestoreThread(thread);
    if (python->raised.type)
        PyErr_Restore(python->raised.type, python->raised.exception, python->raised.traceback);
    if ((watching && interrupt_finish()) || python->raised.type) {
        cube_result_free(result);
        return NULL;
    }
    return status != CUBE_OK || result ? result_wrap(python->module, status, result, &error)
                                       : PyLong_FromLongLong(number);
}

PyObject *native_workflow(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    python_host host = {.module = module};
    workflow_request request = {0};
    if (!PyArg_ParseTuple(arguments, "OOsLLs|yyp", &capsule, &host.object, &request.action, &request.now,
                          &request.run_id, &request.name, &request.json, &request.directory,
                          &request.exist_ok))
        return NULL;
    store_handle *handle = store_enter(module, capsule);
    if (!handle)
        return NULL;
    PyObject *answer = serve(handle->store, &request, &host);
    store_leave(handle);
    return answer;
}
