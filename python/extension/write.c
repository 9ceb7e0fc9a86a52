/* silt/write.h, silt/edit.h and silt/convert.h */
#include "binding.h"

int binding_read_write_options(PyObject *tuple, void *out) {
    silt_write_options *options = out;
    int mode, codec, truncate_timestamps, skip_checkpoint, merge_schema, overwrite_schema;
    int replace_partitions, deltalake_dialect, null_if_unfit, always_clean_log, never_clean_log;
    long long target_file_size;
    if (!PyArg_ParseTuple(
            tuple, "iO&O&zzzzzLiippppO&zpppO&pp", &mode, binding_read_list, &options->partition_by,
            binding_read_list, &options->properties, &options->name, &options->description,
            &options->user_metadata, &options->commit_info, &options->time_zone, &target_file_size,
            &codec, &options->codec_level, &truncate_timestamps, &skip_checkpoint, &merge_schema,
            &overwrite_schema, binding_read_list, &options->storage, &options->replace_where,
            &replace_partitions, &deltalake_dialect, &null_if_unfit, binding_read_list,
            &options->app_transactions, &always_clean_log, &never_clean_log))
        return 0;
    options->mode = (silt_write_mode)mode;
    options->codec = (silt_write_codec)codec;
    options->target_file_size = target_file_size;
    options->truncate_timestamps = truncate_timestamps;
    options->skip_checkpoint = skip_checkpoint;
    options->merge_schema = merge_schema;
    options->overwrite_schema = overwrite_schema;
    options->replace_partitions = replace_partitions;
    options->deltalake_dialect = deltalake_dialect;
    options->null_if_unfit = null_if_unfit;
    options->always_clean_log = always_clean_log;
    options->never_clean_log = never_clean_log;
    options->progress = binding_progress;
    return 1;
}

void binding_drop_write_options(silt_write_options *options) {
    PyMem_Free((void *)options->partition_by);
    PyMem_Free((void *)options->properties);
    PyMem_Free((void *)options->storage);
    PyMem_Free((void *)options->app_transactions);
}

int binding_read_target(PyObject *object, void *out) {
    binding_target *target = out;
    return PyUnicode_Check(object) ? PyArg_Parse(object, "s", &target->path)
                                   : binding_read_table(object, (void *)&target->table);
}

FUNCTION(write_rows) {
    binding_target target = {0};
    PyObject *capsule;
    SCOPED(binding_drop_write_options) silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    struct ArrowArrayStream rows;
    int64_t version;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&OO&", binding_read_target, &target, &capsule,
                          binding_read_write_options, &options) ||
        !binding_take_stream(capsule, &rows))
        return NULL;
    CALL(target.table ? silt_table_write(target.table, &rows, &options, &version, &error)
                      : silt_write(target.path, &rows, &options, &version, &error));
    return PyLong_FromLongLong(version);
}

FUNCTION(write_parquet) {
    const char *path;
    PyObject *capsule;
    SCOPED(binding_drop_write_options) silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    struct ArrowArrayStream rows;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "sOO&", &path, &capsule, binding_read_write_options,
                          &options) ||
        !binding_take_stream(capsule, &rows))
        return NULL;
    CALL(silt_write_parquet(path, &rows, &options, &error));
    Py_RETURN_NONE;
}

FUNCTION(commit_files) {
    binding_target target = {0};
    const char *schema, *actions;
    SCOPED(binding_drop_write_options) silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "O&ssO&", binding_read_target, &target, &schema, &actions,
                          binding_read_write_options, &options))
        return NULL;
    CALL(target.table
             ? silt_table_commit_files(target.table, schema, actions, &options, NULL, &error)
             : silt_commit_files(target.path, schema, actions, &options, NULL, &error));
    Py_RETURN_NONE;
}

/* Deletes if there is nothing to set. */
FUNCTION(edit_rows) {
    SCOPED(binding_drop_list) const char **set = NULL;
    const char *where;
    READ_TABLE_ARGUMENTS("O&z", binding_read_list, &set, &where);
    silt_edit_result *result;
    CALL(set ? silt_table_update(table, set, where, &options, &result, &error)
             : silt_table_delete(table, where, &options, &result, &error));
    PyObject *counts =
        Py_BuildValue("LLLLLLL", (long long)result->affected_rows, (long long)result->copied_rows,
                      (long long)result->added_files, (long long)result->removed_files,
                      (long long)result->scan_millis, (long long)result->rewrite_millis,
                      (long long)result->total_millis);
    silt_free(result);
    return counts;
}

FUNCTION(create) {
    const char *path, *schema;
    SCOPED(binding_drop_write_options) silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    silt_error error;
    if (!PyArg_ParseTuple(arguments, "ssO&", &path, &schema, binding_read_write_options, &options))
        return NULL;
    CALL(silt_create(path, schema, &options, &error));
    Py_RETURN_NONE;
}

silt_convert_options binding_convert_options(const silt_write_options *commit,
                                             bool has_statistics) {
    return (silt_convert_options){
        .struct_size = sizeof(silt_convert_options),
        .name = commit->name,
        .description = commit->description,
        .properties = commit->properties,
        .commit_info = commit->commit_info,
        .skip_checkpoint = commit->skip_checkpoint,
        .progress = commit->progress,
        .storage = commit->storage,
        .time_zone = commit->time_zone,
        .statistics = has_statistics ? SILT_STATISTICS_FULL : SILT_STATISTICS_NONE,
    };
}

FUNCTION(convert) {
    const char *path;
    PyObject *partitions;
    int collect_statistics;
    SCOPED(binding_drop_write_options) silt_write_options commit = SILT_WRITE_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "sOpO&", &path, &partitions, &collect_statistics,
                          binding_read_write_options, &commit))
        return NULL;
    silt_convert_options options = binding_convert_options(&commit, collect_statistics);
    if (partitions != Py_None &&
        !binding_read_schema(partitions, (void *)&options.partition_schema))
        return NULL;
    silt_convert_result *result;
    silt_error error;
    CALL(silt_convert(path, &options, &result, &error));
    bool was_converted = !result->was_delta;
    silt_free(result);
    return PyBool_FromLong(was_converted);
}

PyMethodDef binding_write_methods[] = {METHOD(write_rows),
                                       METHOD(write_parquet),
                                       METHOD(commit_files),
                                       METHOD(edit_rows),
                                       METHOD(create),
                                       METHOD(convert),
                                       {0}};
