/* silt/optimize.h. */
#include "binding.h"

static PyObject *wrap_sizes(silt_file_sizes sizes) {
    return Py_BuildValue("LLLL", (long long)sizes.files, (long long)sizes.bytes,
                         (long long)sizes.smallest, (long long)sizes.largest);
}

FUNCTION(optimize) {
    silt_optimize_options what = SILT_OPTIMIZE_OPTIONS_INIT;
    SCOPED(binding_drop_list) const char **columns = NULL;
    int full, purge;
    READ_TABLE_ARGUMENTS("zO&dpp", &what.where, binding_read_list, &columns, &what.deleted_share,
                         &full, &purge);
    what.zorder_by = columns;
    what.full = full;
    what.purge = purge;
    silt_optimize_result *result;
    CALL(silt_table_optimize(table, &what, &options, &result, &error));
    PyObject *counts =
        Py_BuildValue("NNLLL", wrap_sizes(result->added), wrap_sizes(result->removed),
                      (long long)result->considered_files, (long long)result->partitions,
                      (long long)result->bins);
    silt_free(result);
    return counts;
}

FUNCTION(repartition) {
    SCOPED(binding_drop_list) const char **columns = NULL;
    READ_TABLE_ARGUMENTS("O&", binding_read_list, &columns);
    CALL(silt_table_repartition(table, columns, &options, &error));
    Py_RETURN_NONE;
}

FUNCTION(analyze) {
    READ_TABLE_ARGUMENTS("", NULL);
    CALL(silt_table_analyze(table, &options, &error));
    Py_RETURN_NONE;
}

PyMethodDef binding_optimize_methods[] = {
    METHOD(optimize), METHOD(repartition), METHOD(analyze), {0}};
