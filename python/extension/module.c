/* The module, its errors, and the arguments that many functions take. */
#include "binding.h"

#include <time.h>
#include <unistd.h>

/* What a signal handler raised during an operation. Only the main thread touches it. */
static struct { PyObject *type, *value, *traceback; } interruption;

static bool is_main_thread(void) { return gettid() == getpid(); }

/* Gives -1 with the exception set, if there is one. */
static int raise_interruption(void *unused) {
    (void)unused;
    if (!is_main_thread() || !interruption.type) return 0;
    PyErr_Restore(interruption.type, interruption.value, interruption.traceback);
    interruption.type = NULL;
    return -1;
}

static int64_t now_nanos(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static bool check_signals(void) {
    /* Waiting for the GIL behind busy threads takes at most a tenth of an operation's time. */
    enum { WORK_PER_WAIT = 10, LONGEST_PAUSE_NANOS = 100000000 };
    static int64_t next_check;
    if (!is_main_thread()) return true;
    int64_t start = now_nanos();
    if (start < next_check) return true;
    PyGILState_STATE state = PyGILState_Ensure();
    int64_t pause = (now_nanos() - start) * WORK_PER_WAIT;
    next_check = start + (pause < LONGEST_PAUSE_NANOS ? pause : LONGEST_PAUSE_NANOS);
    if (!interruption.type && PyErr_CheckSignals() < 0) {
        PyErr_Fetch(&interruption.type, &interruption.value, &interruption.traceback);
        /* Another library that is reading our stream would report only that it failed. */
        Py_AddPendingCall(raise_interruption, NULL);
    }
    bool go_on = !interruption.type;
    PyGILState_Release(state);
    return go_on;
}

static bool report(void *data, const char *unit, uint64_t done, uint64_t total) {
    (void)data, (void)unit, (void)done, (void)total;
    return check_signals();
}

const silt_progress binding_progress = {.report = report};

PyObject *binding_raise(const silt_error *error) {
    if (raise_interruption(NULL) < 0) return NULL;
    SCOPED(binding_drop) PyObject *exceptions = PyImport_ImportModule("silt.exceptions");
    if (!exceptions) return NULL;
    SCOPED(binding_drop)
    PyObject *exception = PyObject_CallMethod(exceptions, "_from_library", "iyy", error->status,
                                              error->class_name, error->message);
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    return NULL;
}

int binding_read_list(PyObject *tuple, void *list) {
    if (tuple == Py_None) return 1;
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return 0;
    const char **items = PyMem_Calloc((size_t)count + 1, sizeof *items);
    *(const char ***)list = items;
    if (!items) return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &items[i])) return 0;
    return 1;
}

void binding_drop_list(const char ***list) { PyMem_Free((void *)*list); }

void binding_drop(PyObject **object) { Py_XDECREF(*object); }

bool binding_append_text(PyObject *list, const char *text, size_t size) {
    SCOPED(binding_drop)
    PyObject *item = PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "surrogateescape");
    return item && PyList_Append(list, item) == 0;
}

PyObject *binding_list_of(void *texts) {
    SCOPED(binding_drop) PyObject *list = PyList_New(0);
    for (const char *const *text = texts; list && *text; text++)
        if (!binding_append_text(list, *text, strlen(*text))) return NULL;
    return Py_XNewRef(list);
}

PyObject *binding_take_text(char *text) {
    PyObject *string = PyUnicode_FromString(text);
    silt_free(text);
    return string;
}

FUNCTION(set_threads) {
    unsigned count;
    if (!PyArg_ParseTuple(arguments, "I", &count)) return NULL;
    silt_set_threads(count);
    Py_RETURN_NONE;
}

FUNCTION(set_memory_limit) {
    const char *size;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "z", &size)) return NULL;
    CALL(silt_set_memory_limit(size, &error));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {METHOD(set_threads), METHOD(set_memory_limit), {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "silt._native", NULL, -1, methods};

PyMODINIT_FUNC PyInit__native(void) {
    SCOPED(binding_drop) PyObject *module = PyModule_Create(&definition);
    if (!module || PyModule_AddStringConstant(module, "version", silt_version()) < 0 ||
        PyModule_AddFunctions(module, binding_stream_methods) < 0 ||
        PyModule_AddFunctions(module, binding_table_methods) < 0 ||
        PyModule_AddFunctions(module, binding_write_methods) < 0 ||
        PyModule_AddFunctions(module, binding_alter_methods) < 0 ||
        PyModule_AddFunctions(module, binding_maintenance_methods) < 0 ||
        PyModule_AddFunctions(module, binding_optimize_methods) < 0 ||
        PyModule_AddFunctions(module, binding_merge_methods) < 0 ||
        PyModule_AddFunctions(module, binding_plan_methods) < 0 ||
        PyModule_AddFunctions(module, binding_sql_methods) < 0)
        return NULL;
    silt_set_interrupt_check(check_signals);
    return Py_NewRef(module);
}
