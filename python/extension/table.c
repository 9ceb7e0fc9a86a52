/* silt/table.h */
#include "binding.h"

static const char TABLE[] = "silt.table";

static void free_table(PyObject *capsule) { silt_table_free(PyCapsule_GetPointer(capsule, TABLE)); }

static PyObject *wrap_table(silt_table *table) {
    PyObject *capsule = PyCapsule_New(table, TABLE, free_table);
    if (!capsule) silt_table_free(table);
    return capsule;
}

int binding_read_table(PyObject *capsule, void *table) {
    return (*(silt_table **)table = PyCapsule_GetPointer(capsule, TABLE)) != NULL;
}

int binding_read_point(PyObject *object, void *out) {
    silt_point *point = out;
    if (object == Py_None) return 1;
    if (PyUnicode_Check(object)) return PyArg_Parse(object, "s", &point->timestamp);
    point->has_version = true;
    point->version = PyLong_AsLongLong(object);
    return !PyErr_Occurred();
}

int binding_read_scan(PyObject *request, void *out) {
    silt_scan_options *options = out;
    int deltalake_dialect;
    long long limit;
    PyObject *files;
    if (!PyArg_ParseTuple(request, "O&zpzLO", binding_read_list, &options->columns, &options->where,
                          &deltalake_dialect, &options->time_zone, &limit, &files))
        return 0;
    options->deltalake_dialect = deltalake_dialect;
    options->has_limit = limit >= 0;
    options->limit = limit >= 0 ? (uint64_t)limit : 0;
    options->progress = binding_progress;
    if (files == Py_None) return 1;
    Py_ssize_t size;
    if (!PyArg_Parse(files, "y#", &options->files, &size)) return 0;
    options->file_count = (size_t)size / sizeof *options->files;
    return 1;
}

void binding_drop_scan(silt_scan_options *options) { PyMem_Free((void *)options->columns); }

FUNCTION(table_open) {
    const char *path;
    silt_open_options options = {.struct_size = sizeof options, .allow_later_timestamp = true};
    silt_table *table;
    silt_error error;
    SCOPED(binding_drop_list) const char **storage = NULL;
    if (!PyArg_ParseTuple(arguments, "sO&O&", &path, binding_read_point, &options.as_of,
                          binding_read_list, &storage))
        return NULL;
    options.storage = storage;
    CALL(silt_table_open(path, &options, &table, &error));
    return wrap_table(table);
}

FUNCTION(table_refresh) {
    silt_table *table, *newer;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&", binding_read_table, &table)) return NULL;
    CALL(silt_table_refresh(table, &newer, &error));
    return wrap_table(newer);
}

FUNCTION(table_exists) {
    const char *path;
    bool exists;
    silt_error error;
    SCOPED(binding_drop_list) const char **storage = NULL;
    if (!PyArg_ParseTuple(arguments, "sO&", &path, binding_read_list, &storage)) return NULL;
    CALL(silt_table_exists(path, storage, &exists, &error));
    return PyBool_FromLong(exists);
}

FUNCTION(table_describe) {
    silt_table *table;
    if (!PyArg_ParseTuple(arguments, "O&", binding_read_table, &table)) return NULL;
    const silt_table_info *info = silt_table_describe(table);
    return Py_BuildValue("sLzzzsO&O&LiiO&O&", info->location, (long long)info->version, info->id,
                         info->name, info->description, info->schema, binding_list_of,
                         info->partition_columns, binding_list_of, info->properties,
                         (long long)info->created_millis, info->reader_version,
                         info->writer_version, binding_list_of, info->reader_features,
                         binding_list_of, info->writer_features);
}

FUNCTION(table_app_version) {
    silt_table *table;
    const char *app_id;
    bool found;
    int64_t version;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&s", binding_read_table, &table, &app_id)) return NULL;
    CALL(silt_table_app_version(table, app_id, &found, &version, &error));
    return found ? PyLong_FromLongLong(version) : Py_NewRef(Py_None);
}

FUNCTION(table_history) {
    silt_table *table;
    unsigned long long limit;
    char *json;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&K", binding_read_table, &table, &limit)) return NULL;
    CALL(silt_table_history(table, limit, &json, &error));
    return binding_take_text(json);
}

/* Reads `table`, a scan's `options`, and then a function's own arguments. */
#define READ_SCAN_ARGUMENTS(format, ...)                                                           \
    silt_table *table;                                                                             \
    silt_error error;                                                                              \
    SCOPED(binding_drop_scan) silt_scan_options options = SILT_SCAN_OPTIONS_INIT;                  \
    if (!PyArg_ParseTuple(arguments, "O&O&" format, binding_read_table, &table, binding_read_scan, \
                          &options, __VA_ARGS__))                                                  \
    return NULL

FUNCTION(table_scan) {
    READ_SCAN_ARGUMENTS("", NULL);
    struct ArrowArrayStream rows;
    CALL(silt_table_scan(table, &options, &rows, &error));
    return binding_wrap_rows(&rows);
}

/* The number of rows in a scan if the log alone tells it, else -1. */
FUNCTION(table_logged_count) {
    READ_SCAN_ARGUMENTS("", NULL);
    silt_scan_estimate *estimate;
    CALL(silt_table_estimate(table, &options, &estimate, &error));
    PyObject *count = PyLong_FromLongLong(estimate->exact_rows);
    silt_free(estimate);
    return count;
}

FUNCTION(table_files) {
    int report;
    READ_SCAN_ARGUMENTS("i", &report);
    struct ArrowArrayStream rows;
    CALL(silt_table_files(table, (silt_file_report)report, &options, &rows, &error));
    return binding_wrap_rows(&rows);
}

static void drop_stream(struct ArrowArrayStream *stream) {
    if (stream->release) stream->release(stream);
}

static void drop_batch(struct ArrowArray *batch) {
    if (batch->release) batch->release(batch);
}

static silt_status next_batch(struct ArrowArrayStream *rows, struct ArrowArray *batch,
                              silt_error *error) {
    return rows->get_next(rows, batch) == 0 ? SILT_OK : silt_stream_error(rows, error);
}

/* Straight to a list, since importing pyarrow would take longer than reading most logs. */
FUNCTION(table_locations) {
    READ_SCAN_ARGUMENTS("", NULL);
    SCOPED(drop_stream) struct ArrowArrayStream rows = {0};
    CALL(silt_table_files(table, SILT_REPORT_LOCATIONS, &options, &rows, &error));
    SCOPED(binding_drop) PyObject *list = PyList_New(0);
    while (list) {
        SCOPED(drop_batch) struct ArrowArray batch = {0};
        CALL(next_batch(&rows, &batch, &error));
        if (!batch.release) break;
        const struct ArrowArray *column = batch.children[0];
        const int32_t *offsets = (const int32_t *)column->buffers[1] + column->offset;
        const char *text = column->buffers[2];
        for (int64_t i = 0; i < column->length; i++)
            if (!binding_append_text(list, text + offsets[i],
                                     (size_t)(offsets[i + 1] - offsets[i])))
                return NULL;
    }
    return Py_XNewRef(list);
}

FUNCTION(table_changes) {
    silt_changes_options range = SILT_CHANGES_OPTIONS_INIT;
    int allow_out_of_range;
    READ_SCAN_ARGUMENTS("O&O&p", binding_read_point, &range.start, binding_read_point, &range.end,
                        &allow_out_of_range);
    struct ArrowArrayStream rows;
    range.allow_out_of_range = allow_out_of_range;
    CALL(silt_table_changes(table, &range, &options, &rows, &error));
    return binding_wrap_rows(&rows);
}

PyMethodDef binding_table_methods[] = {
    METHOD(table_open),      METHOD(table_refresh),      METHOD(table_exists),
    METHOD(table_describe),  METHOD(table_history),      METHOD(table_app_version),
    METHOD(table_scan),      METHOD(table_logged_count), METHOD(table_files),
    METHOD(table_locations), METHOD(table_changes),      {0},
};
