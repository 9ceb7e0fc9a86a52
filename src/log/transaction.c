/* Gathering a transaction's actions, and taking back its files if it fails. */
#include "log/features.h"
#include "log/properties.h"
#include "log/segment.h"
#include "log/transaction_state.h"
#include "store/location.h"

silt_status silt_transaction_begin(silt_store *store, const char *root, silt_snapshot *base,
                                   silt_transaction **out, silt_error *err) {
    SCOPED(silt_transaction_drop) silt_transaction *transaction = calloc(1, sizeof *transaction);
    TRY_ALLOC(transaction);
    transaction->store = silt_store_retain(store);
    transaction->base = silt_snapshot_retain(base);
    TRY_ALLOC(transaction->root = silt_arena_text(&transaction->arena, root));
    TRY(silt_uuid_new(transaction->id, err));
    if (base) {
        transaction->existing_folder = transaction->root;
        transaction->protocol = *silt_snapshot_protocol(base);
        transaction->metadata = *silt_snapshot_metadata(base);
        silt_status status =
            silt_check_writable(&transaction->protocol, &transaction->metadata, err);
        if (status != SILT_OK) silt_error_prefix(err, "cannot write to '%s': ", root);
        TRY(status);
    } else {
        TRY(silt_store_existing_folder(store, transaction->root, &transaction->arena,
                                       &transaction->existing_folder, err));
    }
    *out = MOVE(transaction);
    return SILT_OK;
}

static void take_back(silt_transaction *transaction) {
    silt_store *store = transaction->store;
    if (!transaction->base && transaction->has_tried) {
        /* No file has this name: it stands for the folders that the attempt made. */
        const char *path = silt_log_path(&transaction->arena, transaction->root, transaction->id);
        if (path) silt_store_discard(store, transaction->existing_folder, (silt_names){&path, 1});
    }
    if (transaction->written.size)
        silt_store_discard(store, transaction->existing_folder,
                           silt_transaction_written(transaction));
}

void silt_transaction_drop(silt_transaction **transaction) {
    silt_transaction *dropped = MOVE(*transaction);
    if (!dropped) return;
    if (!dropped->may_have_landed) take_back(dropped);
    silt_buffer_release(&dropped->written);
    silt_buffer_release(&dropped->file_lines);
    silt_snapshot_drop(&dropped->base);
    silt_store_drop(&dropped->store);
    silt_arena_release(&dropped->arena);
    free(dropped);
}

silt_status silt_transaction_define(silt_transaction *transaction,
                                    const silt_table_definition *definition, silt_error *err) {
    const silt_protocol *current =
        transaction->base ? silt_snapshot_protocol(transaction->base) : NULL;
    silt_metadata metadata;
    silt_protocol protocol;
    TRY(silt_definition_resolve(definition, current, &transaction->arena, &metadata, &protocol,
                                err));
    transaction->metadata = metadata;
    transaction->protocol = protocol;
    transaction->footprint.changes_metadata = true;
    transaction->footprint.changes_protocol = !current || !silt_protocol_covers(current, &protocol);
    return SILT_OK;
}

silt_store *silt_transaction_store(const silt_transaction *transaction) {
    return transaction->store;
}

const char *silt_transaction_root(const silt_transaction *transaction) { return transaction->root; }

const silt_metadata *silt_transaction_metadata(const silt_transaction *transaction) {
    return &transaction->metadata;
}

static silt_status add_line(silt_transaction *transaction, const silt_file_action *action,
                            const silt_metadata *layout, silt_error *err) {
    silt_buffer *lines = &transaction->file_lines;
    size_t start = lines->size;
    silt_file_action_write(lines, action, layout);
    silt_buffer_byte(lines, '\n');
    TRY_ALLOC(!lines->failed);
    if (silt_utf8_is_valid((silt_bytes){lines->data + start, lines->size - start})) return SILT_OK;
    lines->size = start;
    return silt_fail(err, SILT_BAD_VALUE,
                     "the name or a partition value of '%.*s' is not UTF-8, so the log cannot hold "
                     "it; rename it",
                     BYTES_ARGS(action->path));
}

silt_status silt_transaction_add(silt_transaction *transaction, const silt_file_action *add,
                                 silt_file_origin origin, silt_error *err) {
    if (origin == SILT_FILE_WRITTEN) {
        const char *path;
        TRY(silt_location_from_uri(transaction->root, add->path, &transaction->arena, &path, err));
        silt_buffer_append(&transaction->written, (const void *)&path, sizeof path);
        if (transaction->written.failed)
            silt_store_discard(transaction->store, transaction->existing_folder,
                               (silt_names){&path, 1});
        TRY_ALLOC(!transaction->written.failed);
    }
    TRY(add_line(transaction, add, &transaction->metadata, err));
    transaction->may_add_live_path |= origin == SILT_FILE_EXISTING && transaction->base;
    transaction->added_files++;
    transaction->added_size += add->size;
    return SILT_OK;
}

silt_status silt_transaction_remove_all(silt_transaction *transaction, int64_t *files,
                                        int64_t *bytes, silt_error *err) {
    *files = *bytes = 0;
    if (!transaction->base || transaction->removes_all) return SILT_OK;
    const silt_metadata *layout = silt_snapshot_metadata(transaction->base);
    if (silt_property_flag(layout, "delta.appendOnly"))
        return silt_fail_as(err, SILT_INVALID, "DELTA_CANNOT_MODIFY_APPEND_ONLY",
                            "'%s' allows only appends, as its property delta.appendOnly is true; "
                            "append instead, or set that property to false",
                            transaction->root);
    const silt_file_list *list;
    TRY(silt_snapshot_files(transaction->base, SILT_FILES_WHOLE, &list, err));
    int64_t now = silt_now_millis();
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        silt_file_action remove = silt_file_list_get(list, i);
        remove.kind = SILT_FILE_REMOVE;
        remove.time_millis = now;
        remove.data_change = true;
        /* Spark wants the row count of any file that has a vector. */
        if (!remove.vector) remove.stats.size = 0;
        TRY(add_line(transaction, &remove, layout, err));
    }
    transaction->removes_all = transaction->footprint.reads_whole_table = true;
    *files = (int64_t)silt_file_list_count(list);
    *bytes = silt_file_list_total_size(list);
    return SILT_OK;
}
