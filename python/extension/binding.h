/* What the files of the extension share. Handles cross as capsules; the classes are in Python. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <silt/silt.h>

/* Calls the library without the GIL. If that fails, raises the `error` in scope and returns. */
#define CALL(call)                                                                                 \
    do {                                                                                           \
        PyThreadState *thread_ = PyEval_SaveThread();                                              \
        silt_status status_ = (call);                                                              \
        PyEval_RestoreThread(thread_);                                                             \
        if (status_ != SILT_OK) return binding_raise(&error);                                      \
    } while (0)

#define SCOPED(release) __attribute__((cleanup(release)))
#define FUNCTION(name)                                                                             \
    static PyObject *name(__attribute__((unused)) PyObject *module, PyObject *arguments)
#define METHOD(name)                                                                               \
    { #name, name, METH_VARARGS, NULL }

/* Reads `table`, the commit's `options`, and then a function's own arguments. */
#define READ_TABLE_ARGUMENTS(format, ...)                                                          \
    silt_table *table;                                                                             \
    silt_error error;                                                                              \
    SCOPED(binding_drop_write_options) silt_write_options options = SILT_WRITE_OPTIONS_INIT;       \
    if (!PyArg_ParseTuple(arguments, "O&O&" format, binding_read_table, &table,                    \
                          binding_read_write_options, &options, __VA_ARGS__))                      \
    return NULL

extern PyMethodDef binding_maintenance_methods[], binding_stream_methods[], binding_table_methods[],
    binding_write_methods[], binding_sql_methods[], binding_merge_methods[],
    binding_optimize_methods[], binding_alter_methods[], binding_plan_methods[];

/* Raises the interruption that cancelled the call, or else the package's exception. Gives NULL. */
PyObject *binding_raise(const silt_error *error);
/* Cancels an operation on the main thread when a signal handler raises, as Ctrl-C's does. */
extern const silt_progress binding_progress;

/* A converter for "O&", from a tuple of strings to a list that ends with NULL. None gives NULL. */
int binding_read_list(PyObject *tuple, void *list);
void binding_drop_list(const char ***list);
void binding_drop(PyObject **object);
/* The same from the tuple that the package calls WriteOptions, to silt_write_options. */
int binding_read_write_options(PyObject *tuple, void *out);
void binding_drop_write_options(silt_write_options *options);
/* A converter from None, a version or a timestamp to a silt_point. */
int binding_read_point(PyObject *object, void *out);
/* The same from the tuple that the package calls a Request, to silt_scan_options. */
int binding_read_scan(PyObject *request, void *out);
void binding_drop_scan(silt_scan_options *options);
/* What a conversion takes of a commit's options, which it borrows from. */
silt_convert_options binding_convert_options(const silt_write_options *commit, bool has_statistics);
/* A list of the strings in `texts`, which end with NULL. It is a converter for Py_BuildValue. */
PyObject *binding_list_of(void *texts);
bool binding_append_text(PyObject *list, const char *text, size_t size);
/* Takes over text from the library. */
PyObject *binding_take_text(char *text);

/* Converters for "O&" that borrow from a capsule. */
int binding_read_table(PyObject *capsule, void *table);
int binding_read_schema(PyObject *capsule, void *schema);
/* The same from a path or a table. It starts as zero. */
typedef struct binding_target {
    const char *path;
    silt_table *table;
} binding_target;
int binding_read_target(PyObject *object, void *out);
/* Moves the stream out of an Arrow capsule; false with an exception if there is none. */
bool binding_take_stream(PyObject *capsule, struct ArrowArrayStream *out);

/* Both take over their argument, after a failure too. */
PyObject *binding_wrap_schema(struct ArrowSchema *schema);
PyObject *binding_wrap_rows(struct ArrowArrayStream *stream);
