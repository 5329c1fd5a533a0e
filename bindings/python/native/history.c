/* The history of queries. */
#include "native.h"

PyObject *native_list_history(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *cube;
    long long since;
    long long until;
    cube_history_filter filter = CUBE_HISTORY_FILTER_INIT;
    if (!PyArg_ParseTuple(arguments, "OsLLzd", &capsule, &cube, &since, &until, &filter.user,
                          &filter.min_seconds))
        return NULL;
    filter.since = since;
    filter.until = until;
    engine_call call;
    if (!engine_call_begin(module, capsule, &call))
        return NULL;
    cube_result *result;
    cube_status status = cube_store_list_history(call.store, cube, &filter, &result, &call.error);
    return engine_call_end(module, &call, status) ? result_capsule(result) : NULL;
}

static cube_status act(cube_store *store, const char *action, const char *cube, cube_error *error)
{
    if (strcmp(action, "clear") == 0)
        return cube_store_clear_history(store, cube, error);
    if (strcmp(action, "on") == 0 || strcmp(action, "off") == 0)
        return cube_store_switch_history(store, strcmp(action, "on") == 0, error);
    if (strcmp(action, "share") == 0)
        cube_store_share_history(store);
    return CUBE_OK;
}

/* Gives whether it is on afterwards. */
PyObject *native_control_history(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *action;
    const char *cube = NULL;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "Os|s", &capsule, &action, &cube) ||
        !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_status status = act(call.store, action, cube, &call.error);
    bool is_on = cube_store_history_is_on(call.store);
    return engine_call_end(module, &call, status) ? PyBool_FromLong(is_on) : NULL;
}
