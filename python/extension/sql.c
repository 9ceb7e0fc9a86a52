/* silt/session.h and silt/schema.h */
#include "binding.h"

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
    METHOD(schema_to_json),
    METHOD(type_to_json),
    METHOD(schema_to_arrow),
    METHOD(schema_from_arrow),
    METHOD(quote),
    {0},
};
