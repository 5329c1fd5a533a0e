/* Stores: their lifetime across threads and forks, their cubes and their listings. */
#include "native.h"

#include <pthread.h>

static const char STORE_CAPSULE[] = "libcube.store";

/* Cheaper to read on each query than getpid. */
static unsigned fork_depth;

static void note_fork(void)
{
    fork_depth++;
}

bool store_watch_forks(void)
{
    if (pthread_atfork(NULL, NULL, note_fork) == 0)
        return true;
    PyErr_NoMemory();
    return false;
}

/* A store that came through a fork is never closed: other threads of the parent may have held its locks. */
static void close_if_unused(store_handle *handle)
{
    if (!handle->closed || handle->users || handle->fork_depth != fork_depth)
        return;
    cube_store_close(handle->store);
    handle->store = NULL;
}

store_handle *store_enter(PyObject *module, PyObject *capsule)
{
    store_handle *handle = PyCapsule_GetPointer(capsule, STORE_CAPSULE);
    if (!handle)
        return NULL;
    if (handle->closed || handle->fork_depth != fork_depth) {
        raise_status(module, CUBE_ERROR_STORE,
                     handle->closed ? "the store is closed; open it again"
                                    : "the store was opened before a fork; open it again in this process");
        return NULL;
    }
    handle->users++;
    return handle;
}

void store_leave(store_handle *handle)
{
    handle->users--;
    close_if_unused(handle);
}

bool engine_call_begin(PyObject *module, PyObject *capsule, engine_call *call)
{
    call->handle = store_enter(module, capsule);
    if (!call->handle)
        return false;
    call->store = call->handle->store;
    call->thread = PyEval_SaveThread();
    return true;
}

bool engine_call_end(PyObject *module, engine_call *call, cube_status status)
{
    PyEval_RestoreThread(call->thread);
    store_leave(call->handle);
    return status == CUBE_OK || raise_error(module, &call->error);
}

static void destroy_store(PyObject *capsule)
{
    store_handle *handle = PyCapsule_GetPointer(capsule, STORE_CAPSULE);
    handle->closed = true;
    close_if_unused(handle);
    PyMem_Free(handle);
}

static PyObject *wrap_store(cube_store *store)
{
    store_handle *handle = PyMem_Malloc(sizeof *handle);
    PyObject *capsule = handle ? PyCapsule_New(handle, STORE_CAPSULE, destroy_store) : NULL;
    if (!capsule) {
        PyMem_Free(handle);
        cube_store_close(store);
        return PyErr_NoMemory();
    }
    *handle = (store_handle){.store = store, .fork_depth = fork_depth};
    return capsule;
}

PyObject *native_open(PyObject *module, PyObject *arguments)
{
    const char *path;
    int read_only;
    cube_options options = CUBE_OPTIONS_INIT;
    unsigned long long result_cache = options.result_cache;
    if (!PyArg_ParseTuple(arguments, "ypO&|K", &path, &read_only, read_resources, &options, &result_cache))
        return NULL;
    options.result_cache = result_cache;
    options.read_only = read_only;
    cube_store *store;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_store_open(path, &options, &store, &error);
    if (status == CUBE_OK)
        status = cube_store_set_parquet_reader(store, parquet_read, NULL, &error);
    PyEval_RestoreThread(thread);
    return status == CUBE_OK ? wrap_store(store) : raise_error(module, &error);
}

PyObject *native_close(PyObject *module, PyObject *capsule)
{
    (void)module;
    store_handle *handle = PyCapsule_GetPointer(capsule, STORE_CAPSULE);
    if (!handle)
        return NULL;
    handle->closed = true;
    close_if_unused(handle);
    return Py_NewRef(Py_None);
}

static cube_status perform(cube_store *store, const char *action, const char *first, const char *second,
                           cube_error *error)
{
    if (strcmp(action, "enable") == 0)
        return cube_store_enable_cube(store, first, error);
    if (strcmp(action, "disable") == 0)
        return cube_store_disable_cube(store, first, error);
    if (strcmp(action, "clone") == 0)
        return cube_store_clone_cube(store, first, second, error);
    if (strcmp(action, "connect") == 0)
        return cube_store_set_connection(store, second, first, error);
    if (strcmp(action, "drop") == 0)
        return cube_store_drop_cube(store, first, error);
    *error = (cube_error){CUBE_ERROR_USAGE, "there is no such action"};
    return error->status;
}

/* The calls that take only names and paths, and give nothing. */
PyObject *native_perform(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *action;
    const char *first = NULL; /* as bytes, since a path need not be UTF-8 */
    const char *second = NULL;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "Os|ys", &capsule, &action, &first, &second) ||
        !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_status status = perform(call.store, action, first, second, &call.error);
    return engine_call_end(module, &call, status) ? Py_NewRef(Py_None) : NULL;
}

cube_status model_load(const char *text, bool is_path, cube_model **model, cube_error *error)
{
    return is_path ? cube_model_read(text, model, error) : cube_model_parse(text, NULL, model, error);
}

PyObject *native_read_model(PyObject *module, PyObject *arguments)
{
    const char *text;
    int is_path;
    cube_model *model;
    cube_error error;
    if (!PyArg_ParseTuple(arguments, "yp", &text, &is_path))
        return NULL;
    if (model_load(text, is_path, &model, &error) != CUBE_OK)
        return raise_error(module, &error);
    PyObject *json = PyUnicode_FromString(cube_model_json(model));
    cube_model_free(model);
    return json;
}

PyObject *native_create_cube(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *model_text;
    int is_path;
    int exist_ok;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "Oypp", &capsule, &model_text, &is_path, &exist_ok) ||
        !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_model *model;
    cube_status status = model_load(model_text, is_path, &model, &call.error);
    if (status == CUBE_OK)
        status = cube_store_create_cube(call.store, model, exist_ok, &call.error);
    PyObject *name =
        engine_call_end(module, &call, status) ? PyUnicode_FromString(cube_model_name(model)) : NULL;
    cube_model_free(model);
    return name;
}

typedef cube_status (*listing)(cube_store *store, const char *cube, cube_result **result, cube_error *error);

static cube_status list_cubes(cube_store *store, const char *cube, cube_result **result, cube_error *error)
{
    (void)cube;
    return cube_store_list_cubes(store, result, error);
}

static listing find_listing(const char *name)
{
    static const struct {
        const char *name;
        listing list;
    } listings[] = {
        {"cubes", list_cubes},
        {"segments", cube_store_list_segments},
        {"cuboids", cube_store_list_cuboids},
        {"jobs", cube_store_list_jobs},
    };
    for (size_t i = 0; i < sizeof listings / sizeof *listings; i++)
        if (strcmp(listings[i].name, name) == 0)
            return listings[i].list;
    PyErr_Format(PyExc_ValueError, "no listing is called %s", name);
    return NULL;
}

PyObject *native_listing(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *name;
    const char *cube = NULL;
    if (!PyArg_ParseTuple(arguments, "Os|s", &capsule, &name, &cube))
        return NULL;
    listing list = find_listing(name);
    engine_call call;
    if (!list || !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_result *result;
    cube_status status = list(call.store, cube, &result, &call.error);
    return engine_call_end(module, &call, status) ? result_capsule(result) : NULL;
}

PyObject *native_describe(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *cube;
    const char *picture;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "Osz", &capsule, &cube, &picture) ||
        !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_result *svg;
    cube_status status = cube_store_describe(call.store, cube, picture, &svg, &call.error);
    return engine_call_end(module, &call, status) ? result_capsule(svg) : NULL;
}
