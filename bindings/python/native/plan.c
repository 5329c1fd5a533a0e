/* Planning a build. */
#include "native.h"

/* Python runs between the steps, so Ctrl-C stops the plan there. */
static bool is_wanted(void *context, const cube_progress *progress)
{
    (void)progress;
    PyThreadState **thread = context;
    PyEval_RestoreThread(*thread);
    bool goes_on = PyErr_CheckSignals() == 0;
    *thread = PyEval_SaveThread();
    return goes_on;
}

PyObject *native_plan_build(PyObject *module, PyObject *arguments)
{
    cube_options resources = CUBE_OPTIONS_INIT;
    const char *given; /* a path, or a JSON document */
    int is_path;
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "ypO!O&", &given, &is_path, &PyList_Type, &list, read_resources,
                          &resources))
        return NULL;
    cube_tables *tables = tables_from_list(module, list);
    if (!tables)
        return NULL;
    cube_model *model;
    cube_build_plan *plan = NULL;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_plan_options options = CUBE_PLAN_OPTIONS_INIT;
    options.progress = is_wanted;
    options.read_parquet = parquet_read;
    options.context = &thread;
    cube_status status = model_load(given, is_path, &model, &error);
    if (status == CUBE_OK)
        status = cube_model_plan(model, tables, &resources, &options, &plan, &error);
    cube_model_free(model);
    PyEval_RestoreThread(thread);
    tables_free(tables);
    PyObject *texts = NULL;
    if (status == CUBE_OK)
        texts = Py_BuildValue("ss", cube_build_plan_json(plan), cube_build_plan_text(plan));
    else if (!PyErr_Occurred())
        raise_error(module, &error);
    cube_build_plan_free(plan);
    return texts;
}
