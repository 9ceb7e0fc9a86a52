/* silt/alter.h. Each function takes the table, the commit's options, then its own arguments. */
#include "binding.h"

FUNCTION(alter) {
    const char *change;
    READ_TABLE_ARGUMENTS("s", &change);
    CALL(silt_table_alter(table, change, &options, NULL, &error));
    Py_RETURN_NONE;
}

FUNCTION(add_columns) {
    const char *schema;
    READ_TABLE_ARGUMENTS("s", &schema);
    CALL(silt_table_add_columns(table, schema, &options, NULL, &error));
    Py_RETURN_NONE;
}

FUNCTION(add_constraints) {
    SCOPED(binding_drop_list) const char **constraints = NULL;
    READ_TABLE_ARGUMENTS("O&", binding_read_list, &constraints);
    CALL(silt_table_add_constraints(table, constraints, true, &options, NULL, &error));
    Py_RETURN_NONE;
}

FUNCTION(add_features) {
    SCOPED(binding_drop_list) const char **features = NULL;
    int may_raise_versions;
    READ_TABLE_ARGUMENTS("O&p", binding_read_list, &features, &may_raise_versions);
    CALL(silt_table_add_features(table, features, may_raise_versions, &options, NULL, &error));
    Py_RETURN_NONE;
}

FUNCTION(set_column_metadata) {
    SCOPED(binding_drop_list) const char **metadata = NULL;
    const char *column;
    READ_TABLE_ARGUMENTS("sO&", &column, binding_read_list, &metadata);
    CALL(silt_table_set_column_metadata(table, column, metadata, &options, NULL, &error));
    Py_RETURN_NONE;
}

FUNCTION(set_name) {
    const char *name;
    READ_TABLE_ARGUMENTS("s", &name);
    CALL(silt_table_set_name(table, name, &options, NULL, &error));
    Py_RETURN_NONE;
}

PyMethodDef binding_alter_methods[] = {METHOD(alter),
                                       METHOD(add_columns),
                                       METHOD(add_constraints),
                                       METHOD(add_features),
                                       METHOD(set_column_metadata),
                                       METHOD(set_name),
                                       {0}};
