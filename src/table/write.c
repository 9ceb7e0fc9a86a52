#include "table/write.h"

silt_status silt_write_files(silt_transaction *transaction, silt_stream *rows,
                             const silt_file_options *options, silt_write_totals *out,
                             silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_written_files files;
    TRY(silt_write_data(silt_transaction_store(transaction), silt_transaction_root(transaction),
                        silt_transaction_metadata(transaction), rows, options, &arena, &files,
                        err));
    /* Even after a failure the transaction must learn of every file, to remove it. */
    silt_status status = SILT_OK;
    for (size_t i = 0; i < files.count; i++) {
        silt_status added =
            silt_transaction_add(transaction, &files.adds[i], SILT_FILE_WRITTEN, err);
        if (added != SILT_OK) status = added;
    }
    if (out) *out = files.totals;
    return status;
}

static const char *partition_name(const silt_metadata *metadata, size_t index) {
    return metadata->schema->fields[metadata->partition_columns[index]].name;
}

static void write_partitioning(silt_buffer *out, const silt_metadata *metadata) {
    silt_buffer_byte(out, '[');
    for (size_t i = 0; i < metadata->partition_count; i++) {
        if (i) silt_buffer_byte(out, ',');
        silt_json_write_string(out, silt_bytes_of(partition_name(metadata, i)));
    }
    silt_buffer_byte(out, ']');
}

static silt_status check_partitioning(const silt_metadata *metadata, const silt_names *wanted,
                                      silt_error *err) {
    if (!wanted) return SILT_OK;
    bool same = wanted->count == metadata->partition_count;
    for (size_t i = 0; same && i < wanted->count; i++)
        same = silt_name_equal(wanted->items[i], partition_name(metadata, i));
    if (same) return SILT_OK;
    SCOPED(silt_buffer_release) silt_buffer actual = {0};
    write_partitioning(&actual, metadata);
    return silt_fail_as(err, SILT_INVALID, "DELTA_METADATA_MISMATCH",
                        "the partition columns given do not match the table's, which are %s; "
                        "leave them out, or replace the table",
                        silt_buffer_string(&actual));
}

static silt_status define_table(silt_transaction *transaction, const silt_type *schema,
                                const silt_write_request *request, silt_error *err) {
    silt_table_definition definition = {.schema = schema,
                                        .properties = request->properties,
                                        .name = request->name,
                                        .description = request->description};
    if (request->partition_by) definition.partition_by = *request->partition_by;
    return silt_transaction_define(transaction, &definition, err);
}

static silt_status write_and_commit(silt_transaction *transaction, bool replaces_rows,
                                    silt_stream *rows, const silt_write_request *request,
                                    int64_t *version, silt_error *err) {
    static const char *const MODES[] = {[SILT_SAVE_ERROR] = "ErrorIfExists",
                                        [SILT_SAVE_APPEND] = "Append",
                                        [SILT_SAVE_OVERWRITE] = "Overwrite",
                                        [SILT_SAVE_IGNORE] = "Ignore"};
    enum { REMOVAL_METRICS = 2 };
    int64_t removed_files = 0, removed_bytes = 0;
    if (replaces_rows)
        TRY(silt_transaction_remove_all(transaction, &removed_files, &removed_bytes, err));
    silt_write_totals totals;
    TRY(silt_write_files(transaction, rows, &request->files, &totals, err));

    SCOPED(silt_buffer_release) silt_buffer partitioning = {0};
    write_partitioning(&partitioning, silt_transaction_metadata(transaction));
    silt_property parameters[] = {{"mode", MODES[request->mode]},
                                  {"partitionBy", silt_buffer_string(&partitioning)}};
    TRY_ALLOC(!partitioning.failed);
    silt_metric metrics[] = {{"numFiles", totals.files},
                             {"numOutputRows", totals.rows},
                             {"numOutputBytes", totals.bytes},
                             {"numRemovedFiles", removed_files},
                             {"numRemovedBytes", removed_bytes}};
    silt_operation operation = {
        .name = "WRITE",
        .parameters = {parameters, COUNT_OF(parameters)},
        .metrics = metrics,
        .metric_count = COUNT_OF(metrics) - (replaces_rows ? 0 : REMOVAL_METRICS),
        .extras = request->extras,
    };
    return silt_transaction_commit(transaction, &operation, version, err);
}

silt_status silt_write_table(silt_store *store, const char *root, silt_snapshot *base,
                             silt_stream *rows, const silt_write_request *request, int64_t *version,
                             silt_error *err) {
    if (base && request->mode == SILT_SAVE_ERROR)
        return silt_fail_as(
            err, SILT_EXISTS, "DELTA_PATH_EXISTS",
            "a table already exists at '%s'; write with the mode append or overwrite", root);
    if (base && request->mode == SILT_SAVE_IGNORE) {
        if (version) *version = silt_snapshot_version(base);
        return SILT_OK;
    }
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(silt_transaction_begin(store, root, base, &transaction, err));
    TRY(base ? check_partitioning(silt_snapshot_metadata(base), request->partition_by, err)
             : define_table(transaction, rows->schema, request, err));
    return write_and_commit(transaction, base && request->mode == SILT_SAVE_OVERWRITE, rows,
                            request, version, err);
}
