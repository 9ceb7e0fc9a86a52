/* Arrow capsules. The library's streams are lent to consumers rather than given away, so that one
 * may ask for the schema alone, and so that the cause of a failure can be fetched afterwards. */
#include "binding.h"

#include <errno.h>
#include <stdatomic.h>

static const char SCHEMA[] = "arrow_schema", STREAM[] = "arrow_array_stream", ROWS[] = "silt.rows";

static void drop_schema(struct ArrowSchema *schema) {
    if (schema->release) schema->release(schema);
}

static void free_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, SCHEMA);
    drop_schema(schema);
    free(schema);
}

PyObject *binding_wrap_schema(struct ArrowSchema *schema) {
    struct ArrowSchema *moved = malloc(sizeof *moved);
    if (moved) *moved = *schema;
    PyObject *capsule = moved ? PyCapsule_New(moved, SCHEMA, free_schema) : PyErr_NoMemory();
    if (capsule) return capsule;
    drop_schema(schema);
    free(moved);
    return NULL;
}

int binding_read_schema(PyObject *capsule, void *schema) {
    struct ArrowSchema *found = PyCapsule_GetPointer(capsule, SCHEMA);
    if (found && !found->release) PyErr_SetString(PyExc_ValueError, "the schema was released");
    *(struct ArrowSchema **)schema = found;
    return found && found->release;
}

bool binding_take_stream(PyObject *capsule, struct ArrowArrayStream *out) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);
    if (stream && !stream->release) PyErr_SetString(PyExc_ValueError, "the stream was released");
    if (!stream || !stream->release) return false;
    *out = *stream;
    stream->release = NULL;
    return true;
}

typedef struct shared_rows {
    struct ArrowArrayStream stream;
    atomic_size_t references;
    atomic_bool is_claimed; /* By the first loan that asks for a batch, which alone gets any. */
    atomic_bool has_failed;
    silt_error error;
} shared_rows;

typedef struct loan {
    shared_rows *rows;
    bool is_reader;
    const char *refusal;
} loan;

static void release_rows(shared_rows *rows) {
    if (atomic_fetch_sub(&rows->references, 1) > 1) return;
    rows->stream.release(&rows->stream);
    free(rows);
}

static void free_rows(PyObject *capsule) {
    shared_rows *rows = PyCapsule_GetPointer(capsule, ROWS);
    PyThreadState *thread = PyEval_SaveThread();
    release_rows(rows);
    PyEval_RestoreThread(thread);
}

PyObject *binding_wrap_rows(struct ArrowArrayStream *stream) {
    shared_rows *rows = malloc(sizeof *rows);
    if (rows) *rows = (shared_rows){.stream = *stream, .references = 1};
    PyObject *capsule = rows ? PyCapsule_New(rows, ROWS, free_rows) : PyErr_NoMemory();
    if (capsule) return capsule;
    stream->release(stream);
    free(rows);
    return NULL;
}

static int read_rows(PyObject *capsule, void *rows) {
    return (*(shared_rows **)rows = PyCapsule_GetPointer(capsule, ROWS)) != NULL;
}

static int loan_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    shared_rows *rows = ((loan *)stream->private_data)->rows;
    return rows->stream.get_schema(&rows->stream, out);
}

static int loan_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    loan *self = stream->private_data;
    shared_rows *rows = self->rows;
    if (!self->is_reader && atomic_exchange(&rows->is_claimed, true)) {
        self->refusal = "these rows have been read already; keep them with read_all()";
        return EINVAL;
    }
    self->is_reader = true;
    int code = rows->stream.get_next(&rows->stream, out);
    if (code != 0 && !rows->has_failed) {
        silt_stream_error(&rows->stream, &rows->error);
        rows->has_failed = true;
    }
    return code;
}

static const char *loan_error(struct ArrowArrayStream *stream) {
    loan *self = stream->private_data;
    return self->refusal ? self->refusal : self->rows->stream.get_last_error(&self->rows->stream);
}

static void loan_release(struct ArrowArrayStream *stream) {
    loan *self = stream->private_data;
    release_rows(self->rows);
    free(self);
    stream->release = NULL;
}

static void free_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);
    if (stream->release) stream->release(stream);
    free(stream);
}

FUNCTION(rows_lend) {
    shared_rows *rows;
    if (!PyArg_ParseTuple(arguments, "O&", read_rows, &rows)) return NULL;
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    loan *lent = calloc(1, sizeof *lent);
    PyObject *capsule = stream && lent ? PyCapsule_New(stream, STREAM, free_stream) : NULL;
    if (!capsule) {
        free(stream);
        free(lent);
        return PyErr_NoMemory();
    }
    rows->references++;
    lent->rows = rows;
    *stream = (struct ArrowArrayStream){loan_schema, loan_next, loan_error, loan_release, lent};
    return capsule;
}

FUNCTION(rows_schema) {
    shared_rows *rows;
    struct ArrowSchema schema;
    if (!PyArg_ParseTuple(arguments, "O&", read_rows, &rows)) return NULL;
    if (rows->stream.get_schema(&rows->stream, &schema) != 0) return PyErr_NoMemory();
    return binding_wrap_schema(&schema);
}

FUNCTION(rows_raise_failure) {
    shared_rows *rows;
    if (!PyArg_ParseTuple(arguments, "O&", read_rows, &rows)) return NULL;
    if (rows->has_failed) return binding_raise(&rows->error);
    Py_RETURN_NONE;
}

FUNCTION(rows_as_text) {
    PyObject *capsule;
    silt_text_options options = SILT_TEXT_OPTIONS_INIT;
    struct ArrowArrayStream rows, texts;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "Os", &capsule, &options.time_zone) ||
        !binding_take_stream(capsule, &rows))
        return NULL;
    CALL(silt_rows_as_text(&rows, &options, &texts, &error));
    return binding_wrap_rows(&texts);
}

PyMethodDef binding_stream_methods[] = {
    METHOD(rows_lend), METHOD(rows_schema), METHOD(rows_raise_failure), METHOD(rows_as_text), {0}};
