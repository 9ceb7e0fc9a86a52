#include "table/optimize/repartition.h"

#include "log/features.h"
#include "query/operator.h"
#include "table/optimize/rows.h"

typedef struct emptiness_check {
    silt_operator base;
    const silt_metadata *metadata;
} emptiness_check;

/* Readers take an empty partition value for a null, which would change the row. */
static silt_status check_not_empty(const silt_array *values, const char *name, silt_error *err) {
    for (size_t row = 0; values->offsets && row < values->length; row++)
        if (silt_array_bytes(values, row).size == 0 && !silt_array_is_null(values, row))
            return silt_fail(err, SILT_BAD_VALUE,
                             "`%s` holds an empty value, which a partition column would turn into "
                             "null; UPDATE those rows first",
                             name);
    return SILT_OK;
}

static silt_status next_checked(silt_stream *stream, silt_array **out, silt_error *err) {
    emptiness_check *self = (emptiness_check *)stream;
    SCOPED(silt_array_drop) silt_array *batch = NULL;
    TRY(self->base.input->next(self->base.input, &batch, err));
    for (size_t i = 0; batch && i < self->metadata->partition_count; i++) {
        size_t column = self->metadata->partition_columns[i];
        TRY(check_not_empty(batch->children[column], stream->schema->fields[column].name, err));
    }
    *out = MOVE(batch);
    return SILT_OK;
}

static silt_status remove_files(silt_snapshot *table, silt_transaction *transaction,
                                silt_arena *arena, silt_file_set *out, silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(table, SILT_FILES_WHOLE, &list, err));
    size_t count = silt_file_list_count(list);
    silt_file_action *files = ARENA_NEW(arena, silt_file_action, count);
    TRY_ALLOC(files);
    silt_transaction_read_all(transaction);
    for (size_t i = 0; i < count; i++) {
        files[i] = silt_file_list_get(list, i);
        TRY(silt_transaction_remove(transaction, &files[i], false, err));
    }
    *out = (silt_file_set){silt_snapshot_root(table), silt_snapshot_metadata(table), files, count};
    return SILT_OK;
}

static silt_status move_rows(const silt_file_set *old, silt_transaction *transaction,
                             const silt_file_options *given, silt_arena *arena, size_t *file_count,
                             silt_error *err) {
    silt_store *store = silt_transaction_store(transaction);
    silt_file_options options = silt_file_options_for(transaction, given);
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    TRY(silt_moved_rows_read(store, old, &options, &rows, err));
    emptiness_check *check = silt_operator_new(sizeof *check, next_checked, &rows, NULL);
    TRY_ALLOC(check);
    check->metadata = silt_transaction_metadata(transaction);
    silt_file_action *adds;
    TRY(silt_moved_rows_write(store, old->root, check->metadata, rows, &options, arena, &adds,
                              file_count, err));
    return silt_write_stage(transaction, adds, *file_count, err);
}

silt_status silt_repartition_table(silt_snapshot *table, silt_names columns,
                                   const silt_file_options *options,
                                   const silt_commit_extras *extras, silt_error *err) {
    if (columns.count && silt_protocol_has(silt_snapshot_protocol(table), "clustering"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY",
                            "a clustered table cannot be partitioned; choose its layout with "
                            "ALTER TABLE ... CLUSTER BY");
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_transaction_drop) silt_transaction *transaction = NULL;
    TRY(silt_transaction_begin(silt_snapshot_store(table), silt_snapshot_root(table), table,
                               &transaction, err));
    silt_metadata_change change = {.repartitions = true, .partition_by = columns};
    TRY(silt_transaction_alter(transaction, &change, err));
    if (silt_metadata_equal(silt_snapshot_metadata(table), silt_transaction_metadata(transaction)))
        return SILT_OK;
    silt_file_set old;
    size_t added;
    TRY(remove_files(table, transaction, &arena, &old, err));
    TRY(move_rows(&old, transaction, options, &arena, &added, err));

    SCOPED(silt_buffer_release) silt_buffer names = {0};
    silt_json_write_names(&names, columns.items, columns.count);
    silt_property parameter = {"partitionBy", silt_buffer_string(&names)};
    TRY_ALLOC(!names.failed);
    silt_metric metrics[] = {{"numAddedFiles", (int64_t)added},
                             {"numRemovedFiles", (int64_t)old.count}};
    silt_operation operation = {
        "REPARTITION", {&parameter, 1}, metrics, COUNT_OF(metrics), .extras = *extras};
    return silt_transaction_commit(transaction, &operation, NULL, err);
}
