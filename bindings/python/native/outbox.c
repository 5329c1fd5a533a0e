/* The outbox and its messages. */
#include "native.h"

static const char MESSAGE_CAPSULE[] = "libcube.message";

static void destroy_message(PyObject *capsule)
{
    cube_message_free(PyCapsule_GetPointer(capsule, MESSAGE_CAPSULE));
}

static PyObject *wrap_message(cube_message *message)
{
    PyObject *capsule = PyCapsule_New(message, MESSAGE_CAPSULE, destroy_message);
    if (!capsule) {
        cube_message_free(message);
        return NULL;
    }
    PyObject *to = PyList_New(0);
    for (size_t i = 0; to && i < message->to_count; i++)
        to = list_with(to, PyUnicode_FromString(message->to[i]));
    PyObject *attachments = to ? PyList_New(0) : NULL;
    for (size_t i = 0; attachments && i < message->attachment_count; i++)
        attachments = list_with(
            attachments, Py_BuildValue("ss", message->attachments[i].name, message->attachments[i].text));
    return Py_BuildValue("NLLLsNssN", capsule, (long long)message->id, (long long)message->attempt,
                         (long long)message->created, message->kind, to, message->subject, message->body,
                         attachments);
}

PyObject *native_claim_message(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    long long now;
    double seconds;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "OLd", &capsule, &now, &seconds) ||
        !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_message *message;
    cube_status status = cube_outbox_claim(call.store, now, seconds, &message, &call.error);
    if (!engine_call_end(module, &call, status))
        return NULL;
    return message ? wrap_message(message) : Py_NewRef(Py_None);
}

/* It confirms the message, unless it is given the attempt to release. */
PyObject *native_settle_message(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    long long id;
    long long attempt = 0;
    long long now = 0;
    const char *reason = NULL;
    engine_call call;
    if (!PyArg_ParseTuple(arguments, "OL|LLy", &capsule, &id, &attempt, &now, &reason) ||
        !engine_call_begin(module, capsule, &call))
        return NULL;
    cube_status status =
        reason ? cube_outbox_release(call.store, id, attempt, now, *reason ? reason : NULL, &call.error)
               : cube_outbox_confirm(call.store, id, &call.error);
    return engine_call_end(module, &call, status) ? Py_NewRef(Py_None) : NULL;
}

/* The GIL is kept, since a message serves one thread at a time. */
PyObject *native_format_message(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    const char *from;
    cube_message *message = PyArg_ParseTuple(arguments, "Os", &capsule, &from)
                                ? PyCapsule_GetPointer(capsule, MESSAGE_CAPSULE)
                                : NULL;
    if (!message)
        return NULL;
    const char *text;
    cube_error error;
    return cube_message_format(message, from, &text, &error) == CUBE_OK ? PyBytes_FromString(text)
                                                                        : raise_error(module, &error);
}

PyObject *native_post_message(PyObject *module, PyObject *arguments)
{
    PyObject *capsule;
    PyObject *addresses;
    const char *subject;
    const char *body;
    PyObject *attached;
    if (!PyArg_ParseTuple(arguments, "OO!ssO", &capsule, &PyTuple_Type, &addresses, &subject, &body,
                          &attached))
        return NULL;
    Py_ssize_t count = PyTuple_Size(addresses);
    const char **to = PyMem_Calloc(count + 1, sizeof *to);
    if (!to)
        return PyErr_NoMemory();
    const cube_result *rows = attached == Py_None ? NULL : result_unwrap(attached);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        (void)PyArg_Parse(PyTuple_GetItem(addresses, i), "s", &to[i]);
    engine_call call;
    bool is_posted =
        !PyErr_Occurred() && engine_call_begin(module, capsule, &call) &&
        engine_call_end(module, &call,
                        cube_outbox_post(call.store, to, count, subject, body, rows, &call.error));
    PyMem_Free(to);
    return is_posted ? Py_NewRef(Py_None) : NULL;
}
