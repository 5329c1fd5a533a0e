/* The Python package's side of the C API. ctypes spends about a microsecond on a call, and so on a cell,
 * which is more than a cube query can afford. These files give Python builtin functions instead. They use
 * only CPython's stable ABI, so one build serves every version.
 *
 * Each function is called with the GIL held, and releases it while the engine works. A function that returns
 * NULL or false has set an exception. libcube/_native.py lists the signatures. */
#ifndef NATIVE_NATIVE_H
#define NATIVE_NATIVE_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <cube/cube.h>

/* The module's state: what Python handed to cube_python_load. */
typedef struct native_hooks {
    PyObject *make_error;       /* (status, message) to an exception */
    PyObject *encode_parameter; /* a value to the fields of a cube_value */
    PyObject *decimal;
    PyObject *date_from_ordinal;
    PyObject *datetime;
    PyObject *mapping; /* collections.abc.Mapping */
} native_hooks;

/* The two functions that ctypes calls. The first makes the module. The second is the cube command, and is
 * called without the GIL. */
CUBE_API PyObject *cube_python_load(PyObject *hooks);
CUBE_API int cube_python_command(int count, char **words);

/* These raise the exception for a status, and return NULL. */
PyObject *raise_status(PyObject *module, cube_status status, const char *message);
PyObject *raise_error(PyObject *module, const cube_error *error);

bool expect_arguments(Py_ssize_t count, Py_ssize_t expected);

/* An "O&" converter from Resources to the fields of a cube_options, which borrows the directory. */
int read_resources(PyObject *tuple, void *options);

/* An open store, shared by the calls that are using it. The GIL guards it. */
typedef struct store_handle {
    cube_store *store;
    size_t users;
    bool closed;
    unsigned fork_depth; /* of the process that opened it */
} store_handle;

/* Keeps the store open, whichever thread closes it, until store_leave. */
store_handle *store_enter(PyObject *module, PyObject *capsule);
void store_leave(store_handle *handle);
bool store_watch_forks(void);

/* The same around one piece of the engine's work: between these two the GIL is free as well. */
typedef struct engine_call {
    store_handle *handle;
    cube_store *store;
    PyThreadState *thread;
    cube_error error;
} engine_call;

bool engine_call_begin(PyObject *module, PyObject *capsule, engine_call *call);
/* False, with the exception raised, unless `status` is CUBE_OK. */
bool engine_call_end(PyObject *module, engine_call *call, cube_status status);

/* Releasing someone's stream can run Python code, or wait for a thread that does. Between these two calls the
 * GIL is free and the exception, if one is set, is put aside. */
typedef struct foreign_call {
    PyThreadState *thread;
    PyObject *type;
    PyObject *exception;
    PyObject *traceback;
} foreign_call;

foreign_call foreign_call_begin(void);
void foreign_call_end(foreign_call call);

/* Writes the words of the exception that is set, as `spell` gives them, unless it has none. It stays set. */
void exception_to_text(PyObject *(*spell)(PyObject *), char *text, size_t size);

/* Appends the item, which it takes. If that is NULL or cannot be added, it drops the list and gives NULL. */
PyObject *list_with(PyObject *list, PyObject *item);

/* `text` is a path, or a JSON document. */
cube_status model_load(const char *text, bool is_path, cube_model **model, cube_error *error);

/* From a list of (name, source or Arrow stream capsule) and, for connections, (name, (path,)). */
cube_tables *tables_from_list(PyObject *module, PyObject *list);
bool tables_add_list(PyObject *module, cube_tables *tables, PyObject *list);
void tables_free(cube_tables *tables);

/* A cube_parquet_reader. It takes the GIL itself. */
cube_status parquet_read(void *context, const char *path, struct ArrowArrayStream *stream, cube_error *error);

/* The outcome of a call that gives a result: a capsule that owns it, or the error. */
PyObject *result_wrap(PyObject *module, cube_status status, cube_result *result, const cube_error *error);
PyObject *result_capsule(cube_result *result);
const cube_result *result_unwrap(PyObject *capsule);

/* Encodes each item as a query's parameter. Texts point into the tuple's items. */
bool values_from_tuple(PyObject *module, PyObject *tuple, cube_value *values);

/* A call that takes a text and a query's options. It may give no result. */
typedef cube_status (*store_call)(cube_store *store, const char *text, const cube_query_options *options,
                                  void *context, cube_result **result, cube_error *error);

/* Makes it with all the arguments of query_store, and gives the result or None. */
PyObject *call_as_query(PyObject *module, PyObject *const *arguments, Py_ssize_t count, store_call call,
                        void *context);

/* A cube_zone_offset. Its context is NULL, or query.c's own. */
bool zone_offset_in_python(void *context, const char *zone, int64_t seconds, int32_t *offset);

/* If the job waits for a round: has the callable run it, and attaches what that returns, or fails the job. */
bool job_run_round(PyObject *module, cube_job *job, PyObject *workers);
/* The texts of a tuple of bytes, which it borrows, and then a NULL. PyMem_Free it after a failure too. */
bool texts_from_tuple(PyObject *tuple, const char *const **list);

/* The value as a cast to text would give it. */
PyObject *value_to_text(const cube_value *value);

#define STREAM_CAPSULE "arrow_array_stream"

/* A capsule that owns a stream, which is released until the caller fills it. */
PyObject *stream_capsule_create(struct ArrowArrayStream **stream);

PyObject *native_open(PyObject *module, PyObject *arguments);
PyObject *native_close(PyObject *module, PyObject *capsule);
PyObject *native_perform(PyObject *module, PyObject *arguments);
PyObject *native_upkeep(PyObject *module, PyObject *arguments);

/* Tells `report` of a step. False if that raises. An answer of False sets `is_stopped`. */
bool progress_report(PyObject *report, const cube_progress *progress, bool *is_stopped);
PyObject *native_create_cube(PyObject *module, PyObject *arguments);
PyObject *native_listing(PyObject *module, PyObject *arguments);
PyObject *native_describe(PyObject *module, PyObject *arguments);
PyObject *native_list_history(PyObject *module, PyObject *arguments);
PyObject *native_control_history(PyObject *module, PyObject *arguments);
PyObject *native_run_job(PyObject *module, PyObject *arguments);
PyObject *native_read_model(PyObject *module, PyObject *arguments);
PyObject *native_discard_job(PyObject *module, PyObject *arguments);
PyObject *native_query_store(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *native_query_tables(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *native_saved(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *native_claim_message(PyObject *module, PyObject *arguments);
PyObject *native_settle_message(PyObject *module, PyObject *arguments);
PyObject *native_format_message(PyObject *module, PyObject *arguments);
PyObject *native_post_message(PyObject *module, PyObject *arguments);
PyObject *native_query_cluster(PyObject *module, PyObject *arguments);
PyObject *native_run_task(PyObject *module, PyObject *arguments);
PyObject *native_infer(PyObject *module, PyObject *arguments);
PyObject *native_workflow(PyObject *module, PyObject *arguments);
PyObject *native_plan_build(PyObject *module, PyObject *arguments);
PyObject *native_advise(PyObject *module, PyObject *arguments);
PyObject *native_columns(PyObject *module, PyObject *capsule);
PyObject *native_row_count(PyObject *module, PyObject *capsule);
PyObject *native_plan(PyObject *module, PyObject *capsule);
PyObject *native_export(PyObject *module, PyObject *capsule);
PyObject *native_stream_batches(PyObject *module, PyObject *arguments);
PyObject *native_rows(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *native_cell_text(PyObject *module, PyObject *arguments);

#endif
