/* A result's rows as a list of tuples. */
#include "native.h"

#include "column/calendar.h"

#include <xxhash.h>

enum {
    BLOCK_ROWS = 128,       /* the tuples of one block stay in cache while each column is filled in */
    MEMO_MINIMUM_ROWS = 24, /* below this, few values repeat */
    MEMO_MAXIMUM_SLOTS = 4096,
    EPOCH_ORDINAL = 719163 /* date(1970, 1, 1).toordinal() */
};

/* The object last made for a value with this hash. A dimension's column repeats few values many times, and
 * sharing their objects saves both time and memory. */
typedef struct memo_slot {
    PyObject *object; /* borrowed from a tuple */
    int64_t integer;
    const char *text;
    size_t length;
} memo_slot;

typedef struct converter {
    PyObject *module;
    const native_hooks *hooks;
    const cube_result *result;
    size_t column_count;
    memo_slot *memos; /* slots_per_column for each column; or NULL */
    size_t slots_per_column;
} converter;

PyObject *value_to_text(const cube_value *value)
{
    if (value->type == CUBE_TEXT)
        return PyUnicode_DecodeUTF8(value->length ? value->text : "", (Py_ssize_t)value->length, NULL);
    char text[64];
    return PyUnicode_FromStringAndSize(text, (Py_ssize_t)cube_value_format(value, text, sizeof text));
}

/* Calls `function` on `argument`, which it takes, and which may be NULL after a failure. */
static PyObject *call_taking(PyObject *function, PyObject *argument)
{
    if (!argument)
        return NULL;
    PyObject *object = PyObject_CallFunctionObjArgs(function, argument, NULL);
    Py_DECREF(argument);
    return object;
}

/* The stable ABI has no datetime calls. The quickest constructor takes the ten bytes of a pickle, whose
 * layout is as fixed. It does not check the year. */
static PyObject *make_datetime(const native_hooks *hooks, int64_t microseconds)
{
    int64_t days = divide_down(microseconds, MICROSECONDS_PER_DAY);
    civil_date date = calendar_date(days);
    if (date.year < 1 || date.year > 9999)
        return PyErr_Format(PyExc_ValueError, "year %d is out of range", date.year);
    int64_t time_of_day = microseconds - days * MICROSECONDS_PER_DAY;
    int64_t seconds = time_of_day / MICROSECONDS_PER_SECOND;
    int64_t fraction = time_of_day % MICROSECONDS_PER_SECOND;
    const uint8_t state[] = {
        (uint8_t)(date.year >> 8), (uint8_t)date.year,        (uint8_t)date.month,
        (uint8_t)date.day,         (uint8_t)(seconds / 3600), (uint8_t)(seconds / 60 % 60),
        (uint8_t)(seconds % 60),   (uint8_t)(fraction >> 16), (uint8_t)(fraction >> 8),
        (uint8_t)fraction,
    };
    return call_taking(hooks->datetime, PyBytes_FromStringAndSize((const char *)state, sizeof state));
}

static PyObject *make_object(const native_hooks *hooks, const cube_value *value)
{
    switch (value->type) {
    case CUBE_BOOL:
        return PyBool_FromLong(value->integer != 0);
    case CUBE_INT:
        return value->carry ? call_taking((PyObject *)&PyLong_Type, value_to_text(value))
                            : PyLong_FromLongLong(value->integer);
    case CUBE_FLOAT:
        return PyFloat_FromDouble(value->real);
    case CUBE_DECIMAL:
        return call_taking(hooks->decimal, value_to_text(value));
    case CUBE_TEXT:
        return value_to_text(value);
    case CUBE_DATE:
        return call_taking(hooks->date_from_ordinal, PyLong_FromLongLong(value->integer + EPOCH_ORDINAL));
    case CUBE_TIMESTAMP:
        return make_datetime(hooks, value->integer);
    case CUBE_NULL:
        break;
    }
    return Py_NewRef(Py_None);
}

/* Ints and floats cost less to make than to look up. */
static bool is_worth_sharing(const cube_value *value)
{
    return value->type == CUBE_TEXT || value->type == CUBE_DATE || value->type == CUBE_TIMESTAMP ||
           (value->type == CUBE_DECIMAL && !value->carry);
}

static PyObject *share_object(const converter *converter, size_t column, const cube_value *value)
{
    uint64_t hash = value->length ? XXH3_64bits(value->text, value->length)
                                  : XXH3_64bits(&value->integer, sizeof value->integer);
    memo_slot *slot =
        &converter->memos[column * converter->slots_per_column + (hash & (converter->slots_per_column - 1))];
    /* Text keeps its hash in place of the integer, which spares a miss the comparison of bytes. */
    int64_t integer = value->length ? (int64_t)hash : value->integer;
    if (slot->object && slot->integer == integer && slot->length == value->length &&
        (!value->length || memcmp(slot->text, value->text, value->length) == 0))
        return Py_NewRef(slot->object);
    *slot = (memo_slot){make_object(converter->hooks, value), integer, value->text, value->length};
    return slot->object;
}

static void explain_failure(const converter *converter, size_t column, const cube_value *value)
{
    if (PyErr_ExceptionMatches(PyExc_MemoryError))
        return;
    PyErr_Clear();
    char message[400];
    (void)snprintf(message, sizeof message, "column \"%.200s\" holds %s",
                   cube_result_column_name(converter->result, column),
                   value->type == CUBE_TEXT
                       ? "text that is not UTF-8; correct the source, or name its encoding"
                       : "a year outside Python's 1 to 9999; cast it to text, or read the result as Arrow");
    raise_status(converter->module, CUBE_ERROR_QUERY, message);
}

static bool fill_column(const converter *converter, size_t first_row, size_t count, size_t column,
                        PyObject *const *tuples)
{
    cube_value values[BLOCK_ROWS];
    cube_result_values(converter->result, first_row, count, column, values);
    for (size_t i = 0; i < count; i++) {
        PyObject *object = converter->memos && is_worth_sharing(&values[i])
                               ? share_object(converter, column, &values[i])
                               : make_object(converter->hooks, &values[i]);
        if (!object) {
            explain_failure(converter, column, &values[i]);
            return false;
        }
        PyTuple_SetItem(tuples[i], (Py_ssize_t)column, object);
    }
    return true;
}

static bool fill_block(const converter *converter, size_t first_row, size_t count, PyObject *list,
                       size_t position)
{
    PyObject *tuples[BLOCK_ROWS];
    for (size_t i = 0; i < count; i++) {
        tuples[i] = PyTuple_New((Py_ssize_t)converter->column_count);
        if (!tuples[i])
            return false;
        /* A row cannot be part of a cycle, so the collector need never visit it. */
        PyObject_GC_UnTrack(tuples[i]);
        PyList_SetItem(list, (Py_ssize_t)(position + i), tuples[i]);
    }
    for (size_t column = 0; column < converter->column_count; column++)
        if (!fill_column(converter, first_row, count, column, tuples))
            return false;
    return true;
}

/* Without memory for the memos, the rows are only made more slowly. */
static void add_memos(converter *converter, size_t row_count)
{
    if (row_count < MEMO_MINIMUM_ROWS)
        return;
    size_t slots = 1;
    while (slots < row_count / 2 && slots < MEMO_MAXIMUM_SLOTS)
        slots *= 2;
    converter->slots_per_column = slots;
    converter->memos = PyMem_Calloc(converter->column_count * slots, sizeof(memo_slot));
}

static PyObject *make_rows(converter *converter, size_t first_row, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    add_memos(converter, count);
    /* Every 700 tuples would start a collection, and some of those would walk the whole list. */
    bool was_collecting = PyGC_Disable();
    for (size_t done = 0; list && done < count; done += BLOCK_ROWS)
        if (!fill_block(converter, first_row + done, MIN(count - done, BLOCK_ROWS), list, done))
            Py_CLEAR(list);
    if (was_collecting)
        PyGC_Enable();
    PyMem_Free(converter->memos);
    return list;
}

PyObject *native_rows(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    const cube_result *result = expect_arguments(count, 3) ? result_unwrap(arguments[0]) : NULL;
    if (!result)
        return NULL;
    size_t end = cube_result_row_count(result);
    size_t start = PyLong_AsSize_t(arguments[1]);
    size_t stop = arguments[2] == Py_None ? end : PyLong_AsSize_t(arguments[2]);
    if (PyErr_Occurred())
        return NULL;
    stop = MIN(stop, end);
    converter converter = {.module = module,
                           .hooks = PyModule_GetState(module),
                           .result = result,
                           .column_count = cube_result_column_count(result)};
    return make_rows(&converter, start, stop - MIN(start, stop));
}
