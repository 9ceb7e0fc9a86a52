/* silt/session.h and silt/schema.h */
#include "binding.h"

static const char SESSION[] = "silt.session";

static void free_session(PyObject *capsule) {
    silt_session_free(PyCapsule_GetPointer(capsule, SESSION));
}

static int read_session(PyObject *capsule, void *session) {
    return (*(silt_session **)session = PyCapsule_GetPointer(capsule, SESSION)) != NULL;
}

FUNCTION(session_open) {
    silt_session_options options = SILT_SESSION_OPTIONS_INIT;
    int truncate_timestamps;
    silt_session *session;
    silt_error error;
    SCOPED(binding_drop_list) const char **storage = NULL;
    if (!PyArg_ParseTuple(arguments, "zzpO&", &options.warehouse, &options.time_zone,
                          &truncate_timestamps, binding_read_list, &storage))
        return NULL;
    options.storage = storage;
    options.truncate_timestamps = truncate_timestamps;
    CALL(silt_session_open(&options, &session, &error));
    PyObject *capsule = PyCapsule_New(session, SESSION, free_session);
    if (!capsule) silt_session_free(session);
    return capsule;
}

FUNCTION(session_run) {
    silt_session *session;
    const char *statement;
    silt_statement_options options = {.struct_size = sizeof options, .progress = binding_progress};
    struct ArrowArrayStream rows;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&s", read_session, &session, &statement)) return NULL;
    CALL(silt_session_run(session, statement, &options, &rows, NULL, &error));
    return binding_wrap_rows(&rows);
}

FUNCTION(session_keep) {
    silt_session *session;
    const char *name, *statement;
    silt_statement_options options = {.struct_size = sizeof options, .progress = binding_progress};
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&ss", read_session, &session, &name, &statement))
        return NULL;
    CALL(silt_session_keep(session, name, statement, &options, &error));
    Py_RETURN_NONE;
}

FUNCTION(session_register) {
    silt_session *session;
    const char *name;
    PyObject *capsule;
    struct ArrowArrayStream rows;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&sO", read_session, &session, &name, &capsule) ||
        !binding_take_stream(capsule, &rows))
        return NULL;
    CALL(silt_session_register(session, name, &rows, &error));
    Py_RETURN_NONE;
}

FUNCTION(session_locate) {
    silt_session *session;
    const char *name;
    char *location;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&s", read_session, &session, &name)) return NULL;
    CALL(silt_session_locate(session, name, &location, &error));
    return binding_take_text(location);
}

FUNCTION(session_time_zone) {
    silt_session *session;
    char *zone;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&", read_session, &session)) return NULL;
    CALL(silt_session_time_zone(session, &zone, &error));
    return binding_take_text(zone);
}

static PyObject *rewrite(PyObject *arguments,
                         silt_status (*function)(const char *, char **, silt_error *)) {
    const char *text;
    char *result;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    CALL(function(text, &result, &error));
    return binding_take_text(result);
}

FUNCTION(schema_to_json) { return rewrite(arguments, silt_schema_to_json); }

FUNCTION(type_to_json) { return rewrite(arguments, silt_type_to_json); }

FUNCTION(schema_to_arrow) {
    const char *text;
    struct ArrowSchema schema;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    CALL(silt_schema_to_arrow(text, &schema, &error));
    return binding_wrap_schema(&schema);
}

FUNCTION(schema_from_arrow) {
    struct ArrowSchema *schema;
    char *json;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&", binding_read_schema, &schema)) return NULL;
    CALL(silt_schema_from_arrow(schema, &json, &error));
    return binding_take_text(json);
}

FUNCTION(quote) {
    const char *text;
    Py_ssize_t size;
    int is_name;
    char *quoted;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "s#p", &text, &size, &is_name)) return NULL;
    silt_quoting quoting = is_name ? SILT_QUOTE_NAME : SILT_QUOTE_STRING;
    if (silt_quote(quoting, text, (size_t)size, &quoted, &error) != SILT_OK)
        return binding_raise(&error);
    return binding_take_text(quoted);
}

PyMethodDef binding_sql_methods[] = {
    METHOD(session_open),      METHOD(session_run),    METHOD(session_keep),
    METHOD(session_register),  METHOD(session_locate), METHOD(session_time_zone),
    METHOD(schema_to_json),    METHOD(type_to_json),   METHOD(schema_to_arrow),
    METHOD(schema_from_arrow), METHOD(quote),          {0},
};
