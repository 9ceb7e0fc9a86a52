/* silt/maintenance.h, and checkpoints. */
#include "binding.h"

/* Takes over a list of paths from the library. */
static PyObject *take_paths(char **paths) {
    PyObject *list = binding_list_of((void *)paths);
    silt_free((void *)paths);
    return list;
}

FUNCTION(vacuum) {
    silt_vacuum_options vacuum = SILT_VACUUM_OPTIONS_INIT;
    int has_retention, skip_check, lite, dry_run;
    Py_ssize_t kept_size;
    char **files;
    READ_TABLE_ARGUMENTS("pdpppy#", &has_retention, &vacuum.retention_hours, &skip_check, &lite,
                         &dry_run, &vacuum.keep_versions, &kept_size);
    vacuum.has_retention = has_retention;
    vacuum.skip_retention_check = skip_check;
    vacuum.lite = lite;
    vacuum.dry_run = dry_run;
    vacuum.keep_version_count = (size_t)kept_size / sizeof *vacuum.keep_versions;
    CALL(silt_table_vacuum(table, &vacuum, &options, &files, &error));
    return take_paths(files);
}

FUNCTION(restore) {
    silt_point to = {0};
    int ignore_missing_files;
    silt_restore_result *result;
    READ_TABLE_ARGUMENTS("O&p", binding_read_point, &to, &ignore_missing_files);
    CALL(silt_table_restore(table, to, ignore_missing_files, &options, &result, &error));
    PyObject *counts =
        Py_BuildValue("LL", (long long)result->removed_files, (long long)result->restored_files);
    silt_free(result);
    return counts;
}

FUNCTION(repair) {
    int dry_run;
    char **files;
    READ_TABLE_ARGUMENTS("p", &dry_run);
    CALL(silt_table_repair(table, dry_run, &options, &files, &error));
    return take_paths(files);
}

static PyObject *call_on_table(PyObject *arguments,
                               silt_status (*function)(silt_table *, silt_error *)) {
    silt_table *table;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&", binding_read_table, &table)) return NULL;
    CALL(function(table, &error));
    Py_RETURN_NONE;
}

FUNCTION(generate_manifest) { return call_on_table(arguments, silt_table_generate_manifest); }

FUNCTION(checkpoint) { return call_on_table(arguments, silt_table_checkpoint); }

FUNCTION(clean_log) { return call_on_table(arguments, silt_table_clean_log); }

FUNCTION(compact_log) {
    silt_table *table;
    long long first, last;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&LL", binding_read_table, &table, &first, &last))
        return NULL;
    CALL(silt_table_compact_log(table, first, last, &error));
    Py_RETURN_NONE;
}

PyMethodDef binding_maintenance_methods[] = {
    METHOD(vacuum),     METHOD(restore),   METHOD(repair),      METHOD(generate_manifest),
    METHOD(checkpoint), METHOD(clean_log), METHOD(compact_log), {0}};
