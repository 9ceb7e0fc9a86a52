#include "table/write/write.h"

#include "log/features.h"
#include "log/properties.h"
#include "table/define/evolve.h"
#include "table/define/identity.h"
#include "table/define/stored.h"
#include "table/optimize/optimize.h"
#include "table/write/steps.h"

silt_file_options silt_file_options_for(const silt_transaction *transaction,
                                        const silt_file_options *options) {
    silt_file_options result = options ? *options : (silt_file_options){0};
    result.stores_partitions =
        silt_protocol_has(silt_transaction_protocol(transaction), "materializePartitionColumns") ||
        silt_property_flag(silt_transaction_metadata(transaction),
                           "delta.writePartitionColumnsToParquet");
    return result;
}

silt_status silt_write_stage(silt_transaction *transaction, const silt_file_action *files,
                             size_t count, silt_error *err) {
    /* Even after a failure the transaction must learn of every file, to remove it. */
    silt_status status = SILT_OK;
    for (size_t i = 0; i < count; i++) {
        silt_status added = silt_transaction_add(transaction, &files[i], SILT_FILE_WRITTEN, err);
        if (added != SILT_OK) status = added;
    }
    return status;
}

silt_status silt_write_files(silt_transaction *transaction, silt_stream *rows,
                             const silt_file_options *options, silt_write_totals *out,
                             silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_written_files files;
    silt_file_options complete = silt_file_options_for(transaction, options);
    TRY(silt_write_data(silt_transaction_store(transaction), silt_transaction_root(transaction),
                        silt_transaction_metadata(transaction), rows, &complete, &arena, &files,
                        err));
    if (out) *out = files.totals;
    TRY(silt_write_stage(transaction, files.adds, files.count, err));
    for (size_t i = 0; i < silt_transaction_metadata(transaction)->schema->field_count; i++)
        TRY(silt_identity_advance(transaction, i, files.identity_counts[i], err));
    return SILT_OK;
}

static void write_partitioning(silt_buffer *out, const silt_metadata *metadata) {
    silt_buffer_byte(out, '[');
    for (size_t i = 0; i < metadata->partition_count; i++) {
        if (i) silt_buffer_byte(out, ',');
        silt_json_write_string(out, silt_bytes_of(silt_partition_field(metadata, i)->name));
    }
    silt_buffer_byte(out, ']');
}

static silt_status check_partitioning(const silt_metadata *metadata, const silt_names *wanted,
                                      silt_error *err) {
    if (!wanted || silt_is_partitioned_by(metadata, *wanted)) return SILT_OK;
    SCOPED(silt_buffer_release) silt_buffer actual = {0};
    write_partitioning(&actual, metadata);
    return silt_fail_as(err, SILT_INVALID, "DELTA_METADATA_MISMATCH",
                        "the partition columns given do not match the table's, which are %s; "
                        "leave them out, or overwrite the schema too",
                        silt_buffer_string(&actual));
}

static silt_status check_setting(const char *setting, const char *wanted, const char *actual,
                                 silt_error *err) {
    if (!wanted || (actual && strcmp(wanted, actual) == 0)) return SILT_OK;
    return silt_fail(
        err, SILT_INVALID,
        "the table exists, and its %s is not '%s'; a write does not change that, so leave it out",
        setting, wanted);
}

/* A job may give the same definition on every run, but none of it may be silently ignored. */
static silt_status check_definition(const silt_snapshot *base, const silt_write_request *request,
                                    silt_error *err) {
    const silt_metadata *metadata = silt_snapshot_metadata(base);
    if (request->schema_action != SILT_OVERWRITE_SCHEMA)
        TRY(check_partitioning(metadata, request->partition_by, err));
    TRY(check_setting("name", request->name, metadata->name, err));
    TRY(check_setting("description", request->description, metadata->description, err));

    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_properties wanted, protocol_requests;
    TRY(silt_properties_check(request->properties, &arena, &wanted, &protocol_requests, err));
    for (size_t i = 0; i < wanted.count; i++) {
        silt_property given = wanted.items[i];
        TRY(check_setting(given.key, given.value,
                          silt_properties_get(metadata->configuration, given.key), err));
    }
    if (protocol_requests.count == 0) return SILT_OK;
    const silt_protocol *current = silt_snapshot_protocol(base);
    silt_protocol needed;
    TRY(silt_protocol_upgrade(current, metadata, protocol_requests, &arena, &needed, err));
    if (silt_protocol_covers(current, &needed)) return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "the table exists, and lacks a version or feature that the properties ask "
                     "for; a write does not add it, so leave them out");
}

static silt_status define_table(silt_transaction *transaction, const silt_type *schema,
                                const silt_write_request *request, silt_error *err) {
    silt_table_definition definition = {.schema = schema,
                                        .properties = request->properties,
                                        .name = request->name,
                                        .description = request->description};
    if (request->partition_by) definition.partition_by = *request->partition_by;
    TRY(silt_transaction_define(transaction, &definition, err));
    return silt_stored_validate(silt_transaction_metadata(transaction), err);
}

silt_status silt_writing_commit(silt_writing *writing, const silt_write_request *request,
                                int64_t *version, silt_error *err) {
    static const char *const MODES[] = {[SILT_SAVE_ERROR] = "ErrorIfExists",
                                        [SILT_SAVE_APPEND] = "Append",
                                        [SILT_SAVE_OVERWRITE] = "Overwrite",
                                        [SILT_SAVE_IGNORE] = "Ignore"};
    enum { WRITE_METRICS = 3, OVERWRITE_METRICS = 5, MOST_PARAMETERS = 4 };
    SCOPED(silt_buffer_release) silt_buffer partitioning = {0};
    SCOPED(silt_buffer_release) silt_buffer predicate = {0};
    write_partitioning(&partitioning, silt_transaction_metadata(writing->transaction));
    if (request->replace_where) silt_expr_write_sql(&predicate, request->replace_where);
    silt_property parameters[MOST_PARAMETERS] = {
        {"mode", MODES[request->mode]}, {"partitionBy", silt_buffer_string(&partitioning)}};
    size_t parameter_count = 2;
    if (request->replace_where)
        parameters[parameter_count++] =
            (silt_property){"predicate", silt_buffer_string(&predicate)};
    else if (silt_overwrites_partly(request))
        parameters[parameter_count++] = (silt_property){"isDynamicPartitionOverwrite", "true"};
    if (request->schema_action != SILT_KEEP_SCHEMA)
        parameters[parameter_count++] = (silt_property){
            request->schema_action == SILT_MERGE_SCHEMA ? "canMergeSchema" : "canOverwriteSchema",
            "true"};
    TRY_ALLOC(!partitioning.failed && !predicate.failed);
    silt_write_totals totals = writing->totals;
    silt_modify_metrics old = writing->overwrite.metrics;
    silt_metric metrics[] = {{"numFiles", totals.files + old.added_files},
                             {"numOutputRows", totals.rows + old.copied_rows},
                             {"numOutputBytes", totals.bytes + old.added_bytes},
                             {"numRemovedFiles", old.removed_files},
                             {"numRemovedBytes", old.removed_bytes},
                             {"numCopiedRows", old.copied_rows},
                             {"numAddedChangeFiles", old.change_files},
                             {"numDeletedRows", old.deleted_rows}};
    size_t metric_count = writing->overwrites ? OVERWRITE_METRICS : WRITE_METRICS;
    if (writing->overwrites && request->replace_where)
        metric_count = COUNT_OF(metrics) - (old.deleted_rows < 0);
    silt_operation operation = {
        .name = "WRITE",
        .parameters = {parameters, parameter_count},
        .metrics = metrics,
        .metric_count = metric_count,
        .extras = request->extras,
    };
    return silt_transaction_commit(writing->transaction, &operation, version, err);
}

void silt_writing_release(silt_writing *writing) {
    silt_transaction_drop(&writing->transaction);
    silt_overwrite_release(&writing->overwrite);
}

silt_status silt_writing_begin(silt_store *store, const char *root, silt_snapshot *base,
                               const silt_type *schema, const silt_write_request *request,
                               silt_writing *out, silt_error *err) {
    if (base && request->mode == SILT_SAVE_ERROR)
        return silt_fail_as(
            err, SILT_EXISTS, "DELTA_PATH_EXISTS",
            "a table already exists at '%s'; write with the mode append or overwrite", root);
    if (base && request->mode == SILT_SAVE_IGNORE) return SILT_OK;
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(silt_transaction_begin(store, root, base, &transaction, err));
    bool repeats;
    TRY(silt_transaction_repeats(transaction, &request->extras, &repeats, err));
    if (repeats) return SILT_OK;
    TRY(base ? check_definition(base, request, err)
             : define_table(transaction, schema, request, err));
    if (base) TRY(silt_write_evolve(transaction, schema, request, err));
    if (request->has_read_table) silt_transaction_read_all(transaction);
    TRY(silt_overwrite_start(&out->overwrite, transaction, base, request, err));
    out->overwrites = base && request->mode == SILT_SAVE_OVERWRITE;
    out->transaction = MOVE(transaction);
    return SILT_OK;
}

silt_status silt_write_commit(silt_store *store, const char *root, silt_snapshot *base,
                              const silt_type *schema, silt_file_adder add_files, void *context,
                              const silt_write_request *request, int64_t *version,
                              silt_error *err) {
    SCOPED(silt_writing_release) silt_writing writing = {0};
    TRY(silt_writing_begin(store, root, base, schema, request, &writing, err));
    if (!writing.transaction) {
        if (version) *version = silt_snapshot_version(base);
        return SILT_OK;
    }
    TRY(add_files(context, writing.transaction, request, &writing.totals, err));
    TRY(silt_overwrite_finish(&writing.overwrite, writing.transaction, base, request, err));
    TRY(silt_writing_commit(&writing, request, version, err));
    silt_compact_after(writing.transaction, &request->files);
    return SILT_OK;
}

typedef struct last_rows {
    silt_stream stream, *rows;
    silt_transaction *transaction;
} last_rows;

static silt_status next_of_last_rows(silt_stream *stream, silt_array **batch, silt_error *err) {
    last_rows *self = (last_rows *)stream;
    TRY(self->rows->next(self->rows, batch, err));
    if (!*batch) silt_transaction_expect_commit(self->transaction);
    return SILT_OK;
}

static silt_status add_stream(void *rows, silt_transaction *transaction,
                              const silt_write_request *request, silt_write_totals *out,
                              silt_error *err) {
    last_rows last = {{((silt_stream *)rows)->schema, next_of_last_rows}, rows, transaction};
    return silt_write_files(transaction, &last.stream, &request->files, out, err);
}

silt_status silt_write_table(silt_store *store, const char *root, silt_snapshot *base,
                             silt_stream *rows, const silt_write_request *request, int64_t *version,
                             silt_error *err) {
    return silt_write_commit(store, root, base, rows->schema, add_stream, rows, request, version,
                             err);
}
