/* silt/merge.h */
#include "binding.h"

static void drop_clauses(silt_merge_spec *spec) {
    for (size_t i = 0; i < spec->clause_count; i++) {
        PyMem_Free((void *)spec->clauses[i].set);
        PyMem_Free((void *)spec->clauses[i].except);
    }
    PyMem_Free((void *)spec->clauses);
}

/* From a tuple of the tuples that the package calls Clause. The caller drops them. */
static int read_clauses(PyObject *tuple, void *out) {
    silt_merge_spec *spec = out;
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return 0;
    silt_merge_clause *clauses = PyMem_Calloc((size_t)count, sizeof *clauses);
    if (!clauses) return PyErr_NoMemory() != NULL;
    spec->clauses = clauses;
    spec->clause_count = (size_t)count;
    for (Py_ssize_t i = 0; i < count; i++) {
        int action;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "izO&O&", &action, &clauses[i].condition,
                              binding_read_list, &clauses[i].set, binding_read_list,
                              &clauses[i].except))
            return 0;
        clauses[i].action = (silt_merge_action)action;
    }
    return 1;
}

FUNCTION(merge_rows) {
    PyObject *capsule;
    SCOPED(drop_clauses) silt_merge_spec spec = SILT_MERGE_SPEC_INIT;
    READ_TABLE_ARGUMENTS("OszzO&", &capsule, &spec.on, &spec.source_alias, &spec.target_alias,
                         read_clauses, &spec);
    struct ArrowArrayStream source;
    if (!binding_take_stream(capsule, &source)) return NULL;
    silt_merge_result *result;
    CALL(silt_table_merge(table, &source, &spec, &options, &result, &error));
    silt_merge_result got = *result;
    silt_free(result);
    const struct {
        const char *name;
        long long value;
    } metrics[] = {{"num_source_rows", got.source_rows},
                   {"num_target_rows_inserted", got.inserted_rows},
                   {"num_target_rows_updated", got.updated_rows},
                   {"num_target_rows_deleted", got.deleted_rows},
                   {"num_target_rows_copied", got.copied_rows},
                   {"num_output_rows", got.inserted_rows + got.updated_rows + got.copied_rows},
                   {"num_target_files_scanned", got.scanned_files},
                   {"num_target_files_skipped_during_scan", got.skipped_files},
                   {"num_target_files_added", got.added_files},
                   {"num_target_files_removed", got.removed_files},
                   {"execution_time_ms", got.total_millis},
                   {"scan_time_ms", got.scan_millis},
                   {"rewrite_time_ms", got.rewrite_millis}};
    SCOPED(binding_drop) PyObject *named = PyDict_New();
    for (size_t i = 0; named && i < sizeof metrics / sizeof *metrics; i++) {
        SCOPED(binding_drop) PyObject *value = PyLong_FromLongLong(metrics[i].value);
        if (!value || PyDict_SetItemString(named, metrics[i].name, value) < 0) return NULL;
    }
    return Py_XNewRef(named);
}

PyMethodDef binding_merge_methods[] = {METHOD(merge_rows), {0}};
