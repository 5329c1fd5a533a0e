/* Running a job, with progress and Ctrl-C. */
#include "native.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* Python only notes a signal, and acts on it between steps. While the main thread runs a job, this handler
 * goes before Python's, so that Ctrl-C also stops the step that is under way. */
static struct {
    cube_job *_Atomic job;
    atomic_int handlers_running;
    atomic_bool seen;
    struct sigaction pythons;
} interrupt;

static void cancel_on_interrupt(int signal_number)
{
    interrupt.handlers_running++;
    cube_job *job = interrupt.job;
    if (job)
        cube_job_cancel(job);
    interrupt.seen = true;
    interrupt.handlers_running--;
    interrupt.pythons.sa_handler(signal_number);
}

/* False inside another job's progress callback, or where the program that embeds Python handles the signal.
 */
static bool watch_interrupt(cube_job *job)
{
    if (interrupt.job || sigaction(SIGINT, NULL, &interrupt.pythons) != 0)
        return false;
    struct sigaction ours = interrupt.pythons;
    if (ours.sa_flags & SA_SIGINFO || ours.sa_handler == SIG_DFL || ours.sa_handler == SIG_IGN)
        return false;
    ours.sa_handler = cancel_on_interrupt;
    interrupt.job = job;
    interrupt.seen = false;
    sigaction(SIGINT, &ours, NULL);
    return true;
}

/* Returns whether Ctrl-C was pressed. */
static bool stop_watching_interrupt(void)
{
    struct sigaction current;
    if (sigaction(SIGINT, NULL, &current) == 0 && current.sa_handler == cancel_on_interrupt)
        sigaction(SIGINT, &interrupt.pythons, NULL);
    interrupt.job = NULL;
    while (interrupt.handlers_running)
        sched_yield();
    return interrupt.seen;
}

/* Tells `report` of a step. An answer of False cancels the job. */
static bool report_step(cube_job *job, PyObject *report, const cube_progress *progress)
{
    PyObject *answer =
        PyObject_CallFunction(report, "sKdO", progress->step, (unsigned long long)progress->rows,
                              progress->fraction, progress->done ? Py_True : Py_False);
    if (!answer)
        return false;
    if (answer == Py_False)
        cube_job_cancel(job);
    Py_DECREF(answer);
    return true;
}

/* Returns the job's id. */
static PyObject *step_to_end(PyObject *module, cube_job *job, PyObject *report)
{
    cube_progress progress = {0};
    while (!progress.done) {
        cube_error error;
        PyThreadState *thread = PyEval_SaveThread();
        cube_status status = cube_job_step(job, &progress, &error);
        PyEval_RestoreThread(thread);
        if (PyErr_CheckSignals() < 0)
            return NULL;
        if (status != CUBE_OK)
            return raise_error(module, &error);
        if (!report_step(job, report, &progress))
            return NULL;
    }
    return PyLong_FromLongLong(progress.job_id);
}

/* Takes the job. */
static PyObject *run_job(PyObject *module, cube_job *job, PyObject *report, bool interruptible)
{
    bool watching = interruptible && watch_interrupt(job);
    PyObject *id = step_to_end(module, job, report);
    bool interrupted = watching && stop_watching_interrupt();
    /* A stream written in Python may have met the KeyboardInterrupt, and passed it on as a mere message. */
    bool lost_interrupt = interrupted && !id && !PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    if (lost_interrupt)
        PyErr_SetNone(PyExc_KeyboardInterrupt);
    foreign_call call = foreign_call_begin();
    cube_job_free(job);
    foreign_call_end(call);
    return id;
}

static PyObject *build(PyObject *module, cube_store *store, const char *cube, PyObject *table_list,
                       PyObject *report, bool interruptible)
{
    cube_tables *tables = tables_from_list(module, table_list);
    if (!tables)
        return NULL;
    cube_job *job;
    cube_error error;
    PyThreadState *thread = PyEval_SaveThread();
    cube_status status = cube_job_create_build(store, cube, tables, &job, &error);
    PyEval_RestoreThread(thread);
    PyObject *id =
        status == CUBE_OK ? run_job(module, job, report, interruptible) : raise_error(module, &error);
    tables_free(tables);
    return id;
}

PyObject *native_build(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *cube;
    PyObject *table_list;
    PyObject *report;
    int interruptible;
    if (!PyArg_ParseTuple(arguments, "OsOOp", &capsule, &cube, &table_list, &report, &interruptible))
        return NULL;
    store_handle *handle = store_enter(module, capsule);
    if (!handle)
        return NULL;
    PyObject *id = build(module, handle->store, cube, table_list, report, interruptible);
    /* Listed here, since another thread may have closed the store while the job ran. */
    PyObject *jobs = id ? store_list(module, handle->store, cube_store_list_jobs, cube) : NULL;
    store_leave(handle);
    PyObject *outcome = jobs ? PyTuple_Pack(2, id, jobs) : NULL;
    Py_XDECREF(id);
    Py_XDECREF(jobs);
    return outcome;
}
